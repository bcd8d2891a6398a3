/* How a worker moves data between a GPU and its own memory: through pinned buffers, so
 * that the GPU's copy engine works on one while the worker works on the other. */
#ifndef SW_MEMORY_GPU_STAGING_H
#define SW_MEMORY_GPU_STAGING_H

#include "memory/gpu/gpu.h"

#include <sidewire/plugin.h>

typedef struct sw_ferry sw_ferry_t;

sw_status_t sw_ferry_create(sw_gpu_t *gpu, sw_ferry_t **ferry);
void sw_ferry_destroy(sw_ferry_t *ferry);

/* A piece's address is where this process sees the GPU's memory. Reads fetch the bytes ahead, for a
 * read that carries on from this one; writes land by the next with none ahead. */
sw_status_t sw_ferry_read(sw_ferry_t *ferry, sw_piece_t from, void *to);
sw_status_t sw_ferry_write(sw_ferry_t *ferry, sw_piece_t to, const void *from);

/* Whether a link is still sending from some of the worker's memory. */
struct sw_engine;
typedef bool sw_borrows_fn(const struct sw_engine *engine, const void *data, size_t length);

/* A read that leaves the bytes where they landed, for a link to send from, or else NULL. It counts
 * as made only after sw_ferry_advance(), so it can be tried again. */
const void *sw_ferry_stage(sw_ferry_t *ferry, sw_piece_t from, sw_borrows_fn *borrows,
                           const struct sw_engine *engine);
void sw_ferry_advance(sw_ferry_t *ferry, uint64_t length);

/* Lands every write; forgets what was read ahead. */
sw_status_t sw_ferry_land(sw_ferry_t *ferry);
void sw_ferry_forget(sw_ferry_t *ferry);

#endif
