/* TLS 1.3 with a pre-shared key, over a pipe. Nothing here waits. */
#ifndef SW_NET_TLS_H
#define SW_NET_TLS_H

#include "net/key.h"
#include "net/pipe.h"
#include "net/records.h"

/* Must not move once started. */
typedef struct {
    sw_pipe_t *pipe;
    struct ssl_st *ssl;
    sw_key_t key;
    bool secured; /* the other end has proved that it holds the key */
    bool early;   /* data may travel before the handshake is over */
    bool ended;   /* the pipe has, with `error` if that is not zero */
    bool one_way, has_traffic;
    sw_key_t traffic; /* the client's first traffic secret */
    int error;
    uint32_t records; /* written with the current key */
    short wants;      /* the poll() event that the last SW_ERR_AGAIN waits for */
} sw_tls_t;

/* Takes the pipe over. Stopping is due even if starting failed. */
sw_status_t sw_tls_start(sw_tls_t *tls, sw_pipe_t *pipe, const sw_key_t *key, bool server);
void sw_tls_stop(sw_tls_t *tls);

/* On both ends, straight after starting. The client may then write until it first calls
 * sw_tls_secure(), and the server only reads, until that has secured it. Whoever recorded such data
 * can send it again, so the key must admit only one session. */
sw_status_t sw_tls_go_one_way(sw_tls_t *tls);

/* Once such a session is secured, `records` carries the rest, and only stopping is left to do. */
sw_status_t sw_tls_hand_over(sw_tls_t *tls, sw_records_t *records);

/* Each may return SW_ERR_AGAIN. The last two are for a secured session, and add to `*done`. */
sw_status_t sw_tls_secure(sw_tls_t *tls);
sw_status_t sw_tls_read(sw_tls_t *tls, void *bytes, size_t capacity, size_t *done);
sw_status_t sw_tls_write(sw_tls_t *tls, const void *bytes, size_t length, size_t *done);

#endif
