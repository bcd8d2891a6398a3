/* Many scattered pieces of GPU memory at a time. Each batch is one job of a copier, and several are
 * under way at once, so that a worker process keeps going while it waits for its turn on the GPU.
 * Addresses are where the copier sees the memory. */
#ifndef SW_MEMORY_GPU_BATCHES_H
#define SW_MEMORY_GPU_BATCHES_H

#include "base/util.h"
#include "memory/gpu/copier.h"

enum {
    SW_BATCH_BYTES = 2 << 20,
    SW_BATCH_PIECES = 8192,
    SW_BATCH_ALIGNMENT = 128 /* of each piece, as the GPU reads host memory */
};

typedef struct sw_batches sw_batches_t;

sw_status_t sw_batches_create(const sw_copier_site_t *site, sw_batches_t **batches);
void sw_batches_destroy(sw_batches_t *batches); /* waits for what is under way */

/* Adds a write of up to half a batch. With `ordered`, it takes effect after every earlier one;
 * otherwise only after those before the last sw_batches_submit(). */
sw_status_t sw_batches_write(sw_batches_t *batches, uint64_t to, const void *from, size_t length,
                             bool ordered);

/* Adds a copy within the GPU, which is never ordered. */
sw_status_t sw_batches_copy(sw_batches_t *batches, uint64_t to, uint64_t from, size_t length);

/* Starts what has been added, and gives a ticket for all of it. SW_ERR_AGAIN until that lands. */
sw_status_t sw_batches_submit(sw_batches_t *batches, uint64_t *ticket);
sw_status_t sw_batches_poll(sw_batches_t *batches, uint64_t ticket);
sw_status_t sw_batches_land(sw_batches_t *batches);

/* Pieces that are read together. All zeros is a void one, and so is one that was left idle for long
 * while another needed its buffer. */
typedef struct {
    sw_batches_t *batches;
    uint32_t slot;
    uint64_t serial;
} sw_gather_t;

/* False if no buffer is free, or with `spare` if half are not. */
bool sw_gather_begin(sw_batches_t *batches, bool spare, sw_gather_t *gather);
bool sw_gather_add(const sw_gather_t *gather, uint64_t from, size_t length); /* false if full */
void sw_gather_start(const sw_gather_t *gather);

bool sw_gather_stands(const sw_gather_t *gather); /* it is not void */
void sw_gather_end(const sw_gather_t *gather);

/* Waits for one that stands. NULL if the read failed. */
const void *sw_gather_piece(const sw_gather_t *gather, size_t index);

/* Waits for every read. */
void sw_gathers_finish(sw_batches_t *batches);

#endif
