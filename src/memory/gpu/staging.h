/* How a worker moves data between a GPU and its own memory: through pinned buffers, so
 * that the GPU's copy engine works on one while the worker works on the other. */
#ifndef SW_MEMORY_GPU_STAGING_H
#define SW_MEMORY_GPU_STAGING_H

#include "memory/gpu/copier.h"

#include <sidewire/plugin.h>

typedef struct sw_staging sw_staging_t;

sw_status_t sw_staging_create(const sw_copier_site_t *site, sw_staging_t **staging);
void sw_staging_destroy(sw_staging_t *staging);

/* A piece's address is where the copier sees the GPU's memory. Reads fetch the bytes ahead, for a
 * read that carries on from this one; writes land by the next with none ahead. */
sw_status_t sw_staging_read(sw_staging_t *staging, sw_piece_t from, void *to);
sw_status_t sw_staging_write(sw_staging_t *staging, sw_piece_t to, const void *from);

/* Writes a piece of up to SW_COPY_LONG bytes and then a word, and lands both. */
sw_status_t sw_staging_write_with_word(sw_staging_t *staging, sw_piece_t to, const void *from,
                                       uint64_t word, uint64_t value);

/* Whether a link is still sending from some of the worker's memory. */
struct sw_engine;
typedef bool sw_in_use_fn(const struct sw_engine *engine, const void *data, size_t length);

/* A read that leaves the bytes where they landed, for a link to send from, or else NULL. It counts
 * as made only after sw_staging_advance(), so it can be tried again. */
const void *sw_staging_stage(sw_staging_t *staging, sw_piece_t from, sw_in_use_fn *in_use,
                             const struct sw_engine *engine);
void sw_staging_advance(sw_staging_t *staging, uint64_t length);

/* Lands every write; forgets what was read ahead. */
sw_status_t sw_staging_land(sw_staging_t *staging);
void sw_staging_forget(sw_staging_t *staging);

#endif
