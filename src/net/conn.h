/* Control messages between hosts, authenticated and encrypted. An acceptor accepts connections.
 *
 * As with local sockets, a deadline may be zero for "do not wait", and SW_ERR_TIMEOUT leaves the
 * connection usable. Any other failure is final and names the other end: SW_ERR_NOT_FOUND if nobody
 * was there, SW_ERR_REFUSED if the keys differ, SW_ERR_CLOSED at its end. Descriptors do not
 * travel. */
#ifndef SW_NET_CONN_H
#define SW_NET_CONN_H

#include "base/message.h"
#include "net/key.h"
#include "net/pipe.h"

typedef struct sw_conn sw_conn_t;

/* Takes the pipe over, even on failure. The handshake happens as the connection is used. */
sw_status_t sw_conn_open(sw_pipe_t *pipe, const sw_key_t *key, bool server, sw_conn_t **conn);

/* Connects over TCP and shakes hands. While nobody is there it keeps trying until `patience`. */
sw_status_t sw_conn_dial(const char *host, uint16_t port, const sw_key_t *key,
                         sw_deadline_t patience, sw_deadline_t deadline, sw_conn_t **conn);

/* Accepts NULL. Messages still queued are lost. */
void sw_conn_close(sw_conn_t *conn);

/* Queues a copy and waits for all that is queued to leave. With a deadline of zero, what does not
 * leave at once goes with later calls, up to 4 MiB of it, and that is no failure. */
sw_status_t sw_conn_send(sw_conn_t *conn, const sw_message_t *message, sw_deadline_t deadline);
sw_status_t sw_conn_flush(sw_conn_t *conn, sw_deadline_t deadline);

/* Replaces what the message held, and meanwhile sends what is queued. */
sw_status_t sw_conn_receive(sw_conn_t *conn, sw_message_t *message, sw_deadline_t deadline);

/* Replies with a bare status, and sw_error() if it is a failure. Does not wait. */
sw_status_t sw_conn_answer(sw_conn_t *conn, sw_status_t status);

/* Sends the message, and replaces it with the reply, opened. */
sw_status_t sw_conn_ask(sw_conn_t *conn, sw_message_t *message, sw_deadline_t deadline);

/* A connection's first message begins with its purpose and the protocol version, so that calling
 * the wrong kind of listener, or another release, is refused by name. `what` is this listener. */
sw_message_t sw_greeting(uint64_t magic);
sw_status_t sw_greeting_check(sw_message_t *first, uint64_t magic, const char *what);

/* For an event loop: receive until SW_ERR_TIMEOUT, then wait for these poll() or epoll events on
 * the pipe's `fd`. They may change with every call on the connection. */
uint32_t sw_conn_events(const sw_conn_t *conn);
const sw_pipe_t *sw_conn_pipe(const sw_conn_t *conn);
const sw_key_t *sw_conn_key(const sw_conn_t *conn);

#endif
