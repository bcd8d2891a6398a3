/* Links over TCP sockets. Each link has a socket of its own, so its caller never has unread data:
 * if it had, its exit would reset the connection and destroy what the kernel has yet to send.
 *
 * A caller sends, without waiting for any answer:
 *
 *     sw_tcp_greeting_t, and the hello sealed with the secret of the end that it calls
 *     packets, each a sw_tcp_packet_t and frames; within TLS 1.3 if the link is encrypted
 *
 * The other way go only the TLS handshake, and a sw_tcp_verdict_t before the socket closes. */
#ifndef SW_LINK_TCP_TCP_H
#define SW_LINK_TCP_TCP_H

#include "base/error.h"
#include "base/list.h"
#include "link/link.h"
#include "net/tls.h"

#include <sys/uio.h>

enum {
    SW_TCP_MAX_DATA = 256 * 1024,
    SW_TCP_MAX_PACKET = SW_TCP_MAX_DATA + 256,               /* after its header */
    SW_TCP_BUFFER = SW_TCP_MAX_PACKET + SW_RECORD_DATA + 64, /* leaves room for what TLS adds */
    SW_TCP_MAX_GAPS = 32,
    SW_TCP_TAG = 16,
    SW_TCP_SHORT_READ = 1024,
    SW_TCP_FIRST_READ = 17 * 1024, /* after a short one, since a large frame may be next */
    SW_TCP_MAX_TRIED = 2,          /* incoming links that a poll reads without asking epoll */
    SW_TCP_TICK_MS = 50
};

/* What a worker publishes. */
typedef struct {
    uint64_t listener; /* random, since a dead worker's port may go to another */
    sw_address_t address;
    uint32_t unused;
} sw_tcp_address_t;

typedef struct {
    uint64_t listener;
    uint64_t name; /* of the credential */
    uint8_t nonce[28];
    uint32_t hello_length;
    uint8_t tag[SW_TCP_TAG];
} sw_tcp_greeting_t;

typedef struct {
    uint32_t length; /* a multiple of 8 */
    uint32_t bulk;   /* it is one large frame, whose data may be read straight into place */
} sw_tcp_packet_t;

/* Why the end that was called is closing the socket. */
typedef uint64_t sw_tcp_verdict_t;
#define SW_TCP_REFUSED 0x6573756665725753u  /* "SWrefuse" */
#define SW_TCP_DROPPED 0x73706f72645753u    /* "SWdrops" */
#define SW_TCP_NO_FILES 0x656c69666f6e5753u /* "SWnofile" */

typedef struct {
    sw_transport_t base;
    sw_link_events_t events;
    sw_credentials_t credentials;
    sw_tcp_address_t address;
    uint32_t interface_index, timeout_ms;
    sw_poller_t poller;
    sw_watch_t listener, timer;
    int spare_fd; /* given up to hear a caller when the process has no descriptor left */
    bool ticking, listening;

    sw_list_t callers; /* that have proved nothing yet, oldest first */
    sw_list_t incoming;
    sw_list_t waiting; /* outgoing links that are connecting, or whose failure is to be reported */
    sw_list_t unsettled; /* incoming links whose sockets may not be empty */
    uint64_t first_due;  /* none of those is to be read again before this */
    unsigned caller_count, incoming_count;
    bool failures; /* one of `waiting` may be due for its report */

    uint64_t now;   /* by the coarse clock */
    unsigned polls; /* until the poller is next asked */
    bool stirred, armed;

    void *spare_buffers; /* each begins with a pointer to the next */
    unsigned spare_count;
    /* For the most that a link can have peeked at, and one more read. */
    uint8_t read_again[SW_TCP_SHORT_READ + 2 * SW_TCP_FIRST_READ];
} sw_tcp_t;

static inline sw_tcp_t *sw_tcp_of(const sw_link_t *link)
{
    return sw_container(link->transport, sw_tcp_t, base);
}

/* A TLS session that reads from and writes to memory, so that one system call moves many records.
 */
typedef struct {
    sw_tls_t tls;
    sw_records_t records; /* once `tls` is secured */
    uint8_t *partial;     /* room for the beginning of a record whose end has not come */
    size_t partial_length;
    sw_pipe_t pipe;
    const uint8_t *input;
    size_t input_length;
    uint8_t *output;
    size_t output_length, output_capacity;
} sw_tcp_session_t;

typedef struct sw_tcp_out {
    sw_link_t base;
    enum { SW_TCP_NO_SOCKET, SW_TCP_CONNECTING, SW_TCP_OPEN, SW_TCP_FAILED } state;
    sw_watch_t socket;
    sw_address_t address;
    sw_tcp_session_t *session; /* NULL unless it is encrypted */
    struct sw_tcp_in *in;      /* from the same peer */

    uint8_t *packet; /* the buffer that frames are being packed into */
    size_t budget;   /* bytes at which that packet leaves */
    size_t room;     /* bytes that the kernel is known to have room for */
    size_t early;    /* bytes that may still be sent before the TLS handshake ends */
    bool blocked;    /* it waits for the socket to drain */
    uint8_t *unsent; /* a buffer with what the kernel has not taken yet */
    size_t unsent_start, unsent_end;

    /* Parts of `packet` whose bytes are still in the program's memory. */
    struct {
        uint8_t *room;
        struct iovec data;
    } gaps[SW_TCP_MAX_GAPS];
    unsigned gap_count;

    sw_list_t node; /* in the transport's `waiting` */
    unsigned ticks;
    sw_status_t status;
    char *reason;
    sw_tcp_verdict_t verdict;
} sw_tcp_out_t;

typedef struct sw_tcp_in {
    sw_link_t base;
    sw_watch_t socket;
    sw_tcp_session_t *session;
    sw_tcp_out_t *out;
    sw_list_t node; /* in `callers`, or while it is being read in `incoming` */
    unsigned ticks;
    bool held, ended;
    bool no_files; /* the link back could not be opened for want of a descriptor */

    uint8_t *buffer; /* begins with the packet that is still incomplete */
    size_t length;
    bool landed;       /* the engine has been asked where that packet's data belongs */
    unsigned wariness; /* for so many more packets, a large frame is thought likely */

    size_t last_read;    /* bytes, from which the next read's are guessed */
    bool filled;         /* the last read had no room for more */
    bool settling;       /* this one is to empty the socket */
    size_t peeked;       /* bytes that were delivered and are still in the socket */
    unsigned packets;    /* in those */
    sw_list_t unsettled; /* in the transport's */
    uint64_t due;        /* when it is then read again */
    uint64_t acks_set;   /* when the kernel was last told to delay its acknowledgements */
} sw_tcp_in_t;

/* Whether every poll reads it. That takes the socket's lock, which would slow a stream's delivery.
 */
static inline bool sw_tcp_is_tried(const sw_tcp_in_t *in)
{
    enum { LONG_READ = 8192 };
    return sw_tcp_of(&in->base)->incoming_count <= SW_TCP_MAX_TRIED && in->last_read < LONG_READ;
}

/* transport.c. A buffer has SW_TCP_BUFFER bytes; putting it back clears the pointer. */
uint8_t *sw_tcp_buffer_get(sw_tcp_t *tcp);
void sw_tcp_buffer_put(sw_tcp_t *tcp, uint8_t **buffer);
void sw_tcp_tick_soon(sw_tcp_t *tcp);

/* secret.c. Both work on the hello behind the greeting, in place, and derive the link's TLS key. */
sw_status_t sw_tcp_seal(sw_tcp_greeting_t *greeting, const sw_key_t *secret, sw_key_t *key);
bool sw_tcp_unseal(sw_tcp_greeting_t *greeting, const sw_key_t *secret, sw_key_t *key);
sw_status_t sw_tcp_session_open(const sw_key_t *key, const sw_address_t *remote, bool server,
                                sw_tcp_session_t **session);
/* These take from its input and add to its output. A read gives one record at most. */
sw_status_t sw_tcp_session_shake(sw_tcp_session_t *session);
sw_status_t sw_tcp_session_write(sw_tcp_session_t *session, const struct iovec *parts,
                                 size_t count);
sw_status_t sw_tcp_session_read(sw_tcp_session_t *session, uint8_t *out, size_t *written);
void sw_tcp_session_close(sw_tcp_session_t **session);

/* dial.c */
sw_status_t sw_tcp_connect(sw_transport_t *base, const void *address, size_t address_length,
                           const void *hello, size_t hello_length, void *owner, sw_link_t **link);
void sw_tcp_out_fail(sw_tcp_out_t *out, sw_status_t status); /* the reason is in sw_error() */
void sw_tcp_out_broken(sw_tcp_out_t *out, int error);        /* by a failed system call */
void sw_tcp_out_hear(sw_tcp_out_t *out);                     /* reads what has come back */
void sw_tcp_out_report(sw_tcp_out_t *out);
void sw_tcp_out_tick(sw_tcp_out_t *out);

/* send.c */
void *sw_tcp_reserve(sw_link_t *base, size_t bytes);
void sw_tcp_commit(sw_link_t *base, size_t bytes);
bool sw_tcp_gather(sw_link_t *base, void *room, const void *data, size_t length);
void sw_tcp_flush(sw_link_t *base, bool frames);
sw_status_t sw_tcp_send_zero_copy(sw_link_t *base, sw_frame_header_t header, const void *head,
                                  const void *data, uint64_t ahead);
bool sw_tcp_encrypt(sw_tcp_out_t *out, const struct iovec *parts, size_t count); /* into `unsent` */
void sw_tcp_send_unsent(sw_tcp_out_t *out);
void sw_tcp_out_watch(sw_tcp_out_t *out, bool blocked);

/* accept.c */
void sw_tcp_accept(sw_watch_t *listener);
void sw_tcp_greet(sw_tcp_t *tcp, int fd); /* takes the socket over */
void sw_tcp_callers_tick(sw_tcp_t *tcp);
void sw_tcp_in_resume(sw_tcp_in_t *in); /* accepts NULL */
void sw_tcp_in_close(sw_link_t *base, bool dead);

/* read.c. A read fills `first` and then `second`, and gives zero if nothing has come or the link
 * has ended. Planning follows the last read of a turn. */
size_t sw_tcp_read(sw_tcp_in_t *in, struct iovec first, struct iovec second);
void sw_tcp_plan_read(sw_tcp_in_t *in);
void sw_tcp_settle(sw_tcp_t *tcp, bool all); /* reads the unsettled links that are due, or all */
void sw_tcp_in_broken(sw_tcp_in_t *in, int error); /* by a failed system call */

/* receive.c */
void sw_tcp_receive(sw_watch_t *socket);
void sw_tcp_in_end(sw_tcp_in_t *in, sw_status_t status); /* the reason is in sw_error() */

#endif
