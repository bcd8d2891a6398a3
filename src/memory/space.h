/* A worker's view of its program's memory: what peers may name, and how to get at an address. */
#ifndef SW_MEMORY_SPACE_H
#define SW_MEMORY_SPACE_H

#include "base/error.h"
#include "base/list.h"
#include "base/map.h"
#include "base/message.h"
#include "memory/gpu/batches.h"
#include "memory/gpu/staging.h"
#include "memory/heap/heap.h"
#include "memory/program.h"
#include "memory/shared.h"

#include <sidewire/plugin.h>

/* Memory that the library allocated, which the worker has mapped. */
typedef struct {
    uint64_t address, length;
    uint8_t *data;
    uint64_t key; /* of the region that owns it; zero once that is revoked */
    int fd;
    sw_segment_t segment; /* none when the worker shares the program's address space */
} sw_mapping_t;

/* The pinned buffers for one GPU: for the memory that the worker reaches, or for the rest. */
typedef struct {
    sw_copier_site_t site;
    sw_staging_t *staging;
    sw_batches_t *batches; /* made when first wanted */
    bool batches_tried;
} sw_gpu_buffers_t;

/* GPU memory, which the worker can copy but not touch. */
typedef struct {
    sw_gpu_extent_t extent;
    uint64_t length;
    sw_gpu_view_t view; /* with no GPU if the program has to make the copies */
    sw_gpu_buffers_t *buffers;
    sw_handles_t handles; /* for peers */
    sw_segment_t state;   /* see shared.h */
    int state_file;
} sw_gpu_region_t;

typedef struct {
    uint64_t start, end;
    uint64_t furthest; /* the highest end of this and all earlier entries */
    sw_gpu_region_t *region;
} sw_gpu_entry_t;

/* The worker's record of a region. */
typedef struct {
    uint64_t key, address, length;
    uint32_t access;
    uint32_t unproven; /* rights that it has once the memory is known to allow them */
    bool revoked;
    sw_mapping_t *mapping; /* NULL for registered memory */
    sw_gpu_region_t *on_gpu;
} sw_space_region_t;

typedef struct {
    bool direct; /* the worker runs inside the program */
    sw_program_memory_t program;
    sw_map_t regions;        /* by key */
    sw_mapping_t **mappings; /* by address */
    size_t mapping_count;
    const sw_mapping_t *recent;
    bool awaits_heap; /* a direct one adds the shared heap itself, once that exists */
    sw_heap_slot_t heap;

    size_t gpu_count;
    sw_gpu_entry_t *gpu_regions; /* by start */
    sw_staging_t *staging;       /* the one that may have read ahead, or have writes to land */
    sw_batches_t *deferring;     /* those that may have writes to land */
    bool writing;                /* either may */
    /* The next read is for a peer. Nothing says that one such read carries on from another, or that
     * the memory has not changed in between, so there is no reading ahead. */
    bool for_peer;
    uint64_t checkpoint; /* a ticket of `deferring` */
    uint64_t losses;     /* of deferred writes; `loss` is the latest */
    sw_failure_t loss;
    sw_map_t gpu_buffers;
    sw_copier_home_t copiers;
} sw_space_t;

void sw_space_init(sw_space_t *space, bool direct);
void sw_space_close(sw_space_t *space); /* lets go of the program's memory */
void sw_space_free(sw_space_t *space);  /* once it is closed */

/* The request holds the key, address, length and access, and then a shared region's memfd or a
 * GPU region's extent, with any handles. */
sw_status_t sw_space_add(sw_space_t *space, sw_message_t *request);
void sw_space_revoke(sw_space_region_t *region);
void sw_space_remove(sw_space_t *space, sw_space_region_t *region);

/* The page of shared.h and the length of the data before it, or NULL if the region has none. */
static inline void *sw_space_state(const sw_space_region_t *region, uint64_t *length)
{
    *length = region->mapping ? region->length : 0;
    return region->mapping  ? region->mapping->data
           : region->on_gpu ? region->on_gpu->state.data
                            : NULL;
}

/* The mapping that holds the whole range, or NULL. */
const sw_mapping_t *sw_space_mapping(sw_space_t *space, uint64_t address, uint64_t length);

/* The one place that judges an access to a region, for its owner and for importers alike. `region`
 * is NULL for an unknown key. */
sw_status_t sw_access_refusal(const sw_space_region_t *region, sw_remote_t place, uint64_t length,
                              uint32_t access) __attribute__((cold));

static inline bool sw_access_allowed(const sw_space_region_t *region, sw_remote_t place,
                                     uint64_t length, uint32_t access)
{
    return sw_likely(region && !region->revoked && !(access & ~region->access) &&
                     sw_within(place.offset, length, region->length));
}

static inline sw_status_t sw_access_check(const sw_space_region_t *region, sw_remote_t place,
                                          uint64_t length, uint32_t access)
{
    return sw_access_allowed(region, place, length, access)
               ? SW_OK
               : sw_access_refusal(region, place, length, access);
}

/* The same, counting unproven rights once the kernel confirms them. A worker inside its program
 * would crash on memory that is registered but protected. */
sw_status_t sw_access_prove(sw_space_region_t *region, sw_remote_t place, uint64_t length,
                            uint32_t access) __attribute__((cold));

/* How much of a buffer is usable: all, unless it starts in a shared region and runs past its end.
 */
uint64_t sw_space_extent(sw_space_t *space, uint64_t address, uint64_t length);

/* As the sw_host_ calls of the same names. */
void *sw_space_pointer(sw_space_t *space, uint64_t address, uint64_t length);
sw_status_t sw_space_read(sw_space_t *space, const sw_piece_t *from, void *to);
sw_status_t sw_space_write(sw_space_t *space, const sw_piece_t *to, const void *from);

/* space_gpu.c */
sw_status_t sw_space_add_gpu(sw_space_t *space, sw_space_region_t *region, sw_message_t *request);
void sw_space_remove_gpu(sw_space_t *space, sw_gpu_region_t *region); /* also after a failure */
void sw_space_free_gpu(sw_space_t *space);                            /* once it has no regions */

/* Packs the region's handles for a peer, and with `with_state` the page of shared.h. */
sw_status_t sw_space_share_gpu(const sw_space_t *space, sw_gpu_region_t *region, bool with_state,
                               int *socket);

/* The GPU region that holds the range, or NULL; and that, or else one that it touches. */
const sw_gpu_region_t *sw_space_gpu_holder(const sw_space_t *space, uint64_t address,
                                           uint64_t length);
const sw_gpu_region_t *sw_space_gpu_region(const sw_space_t *space, uint64_t address,
                                           uint64_t length);

/* space_staging.c */
sw_status_t sw_space_copy_gpu(sw_space_t *space, const sw_gpu_region_t *region,
                              const sw_piece_t *piece, void *local, bool to_program);

sw_status_t sw_space_write_with_word(sw_space_t *space, const sw_piece_t *to, const void *from,
                                     uint64_t word, uint64_t value);

/* As sw_staging_stage(), for `space->staging`; NULL also if it is not GPU memory. */
const void *sw_space_stage(sw_space_t *space, const sw_piece_t *from, sw_in_use_fn *in_use,
                           const struct sw_engine *engine);

/* For when a transfer may have broken off: lands its writes, and drops what was read ahead. */
sw_status_t sw_space_settle(sw_space_t *space);

/* The batches that can copy the range, and its address for them. False if there are none. */
bool sw_space_locate_gpu(sw_space_t *space, uint64_t address, uint64_t length,
                         sw_batches_t **batches, uint64_t *seen);

/* Deferred writes: see plugins/common/gpu.h. Submitting returns a ticket for `checkpoint`. */
sw_status_t sw_space_defer(sw_space_t *space, const sw_piece_t *to, const void *from, bool ordered);
uint64_t sw_space_submit(sw_space_t *space);
bool sw_space_checkpoint_passed(sw_space_t *space);
void sw_space_land(sw_space_t *space);

#endif
