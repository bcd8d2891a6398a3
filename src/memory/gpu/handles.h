/* The descriptors by which the driver shares memory: one for a pool, or one for each chunk. They
 * are more than a message carries, so they travel inside a socket, which is one descriptor. */
#ifndef SW_MEMORY_GPU_HANDLES_H
#define SW_MEMORY_GPU_HANDLES_H

#include <sidewire/sidewire.h>

enum { SW_MAX_HANDLES = 1024 };

/* All zeros is none. */
typedef struct {
    size_t count;
    int *fds;
    uint64_t *sizes;
} sw_handles_t;

/* Takes the descriptor over, even if it fails. */
sw_status_t sw_handles_add(sw_handles_t *handles, int fd, uint64_t size);
void sw_handles_free(sw_handles_t *handles);

/* `extra` is one more descriptor, or -1. The caller keeps its own, and closes `*socket`. */
sw_status_t sw_handles_pack(const sw_handles_t *handles, int extra, int *socket);

/* Closes the socket. The caller frees the handles and closes `*extra`, even after a failure. */
sw_status_t sw_handles_unpack(int socket, sw_handles_t *handles, int *extra);

#endif
