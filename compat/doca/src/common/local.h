/* Finding another process of this user by name, as a host and its DPU find each other over PCI. The
 * listener sends a peer descriptor down an abstract socket, and the rest goes through that peer. */
#ifndef SW_DOCA_LOCAL_H
#define SW_DOCA_LOCAL_H

#include "common/error.h"

enum { SD_LOCAL_NAME = 80 }; /* bytes, with the final zero */

/* The socket never blocks. DOCA_ERROR_ALREADY_EXIST if the name is taken. */
doca_error_t sd_local_listen(const char *name, int *listener);

/* Makes a peer for the next caller, or turns it away if `worker` is NULL. DOCA_ERROR_AGAIN if none
 * waits. */
doca_error_t sd_local_admit(int listener, sw_worker_t *worker, sw_peer_t *peer);

/* Blocks for up to `retry_ms` while nobody listens, and then gives DOCA_ERROR_CONNECTION_ABORTED.
 */
doca_error_t sd_local_dial(const char *name, unsigned retry_ms, int *caller);

/* Connects a new peer once the listener has admitted the caller, and gives DOCA_ERROR_AGAIN until
 * then. */
doca_error_t sd_local_join(int caller, sw_worker_t *worker, sw_peer_t *peer);

#endif
