/* How a worker moves data between a GPU and its own memory: through two pinned buffers each way, so
 * that the GPU's copy engine works on one while the worker works on the other. */
#ifndef SW_MEMORY_FERRY_H
#define SW_MEMORY_FERRY_H

#include "memory/gpu.h"

#include <sidewire/plugin.h>

typedef struct sw_ferry sw_ferry_t;

sw_status_t sw_ferry_create(sw_gpu_t *gpu, sw_ferry_t **ferry);
void sw_ferry_destroy(sw_ferry_t *ferry);

/* A piece's address is where this process sees the GPU's memory. Reads fetch the bytes ahead, for a
 * read that carries on from this one; writes land by the next with none ahead. */
sw_status_t sw_ferry_read(sw_ferry_t *ferry, sw_piece_t from, void *to);
sw_status_t sw_ferry_write(sw_ferry_t *ferry, sw_piece_t to, const void *from);

/* Lands every write, and forgets what was read ahead. */
sw_status_t sw_ferry_settle(sw_ferry_t *ferry);

/* Only the former. */
sw_status_t sw_ferry_land(sw_ferry_t *ferry);

#endif
