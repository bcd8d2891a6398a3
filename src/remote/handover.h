/* Passing an authenticated connection from the service to a helper process. A TLS session cannot
 * leave its process, so once the service has replied both ends drop theirs and shake hands anew on
 * the same socket. The client speaks first, so no byte of one session reaches the other. */
#ifndef SW_REMOTE_HANDOVER_H
#define SW_REMOTE_HANDOVER_H

#include "net/conn.h"

/* Frees the connection and leaves its TCP socket open, now the caller's. */
sw_pipe_t sw_conn_detach(sw_conn_t *conn);

/* Starts a new session on such a socket, which it takes over even on failure. */
sw_status_t sw_conn_resume(const sw_pipe_t *detached, const sw_key_t *key, bool server,
                           sw_conn_t **conn);

/* The service's side: a local socket for the helper, on which the connection and key are waiting.
 */
sw_status_t sw_handover_give(const sw_conn_t *conn, const sw_key_t *key, int *socket);
sw_status_t sw_handover_take(int socket, sw_conn_t **conn);

#endif
