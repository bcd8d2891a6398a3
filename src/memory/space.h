/* A worker's view of its program's memory: what peers may name, and how to get at an address. */
#ifndef SW_MEMORY_SPACE_H
#define SW_MEMORY_SPACE_H

#include "base/list.h"
#include "base/map.h"
#include "base/message.h"
#include "memory/gpu/staging.h"
#include "memory/program.h"
#include "memory/shared.h"

#include <sidewire/plugin.h>

/* Memory that the library allocated, which the worker has mapped. */
typedef struct {
    uint64_t address, length;
    uint8_t *data;
    uint64_t key; /* of the region that owns it; zero once that is revoked */
    int fd;
    sw_segment_t mapping; /* none when the worker shares the program's address space */
} sw_block_t;

/* GPU memory, which the worker can copy but not touch. */
typedef struct {
    sw_list_t node;
    sw_gpu_extent_t extent;
    uint64_t length;
    sw_gpu_view_t view;
    sw_ferry_t *ferry;
} sw_gpu_area_t;

/* One of our regions that a peer has borrowed, or one of a peer's that we have asked to. */
typedef struct {
    sw_list_t node;
    sw_peer_t peer;
    uint64_t key;
    bool lent;
    sw_status_t status; /* of the asking: SW_PENDING until it is answered */
    char *reason;
    sw_loan_terms_t terms;
    int fd;
} sw_loan_t;

/* The worker's record of a region. */
typedef struct {
    uint64_t key, address, length;
    uint32_t access;
    bool revoked;
    sw_block_t *block; /* NULL for registered memory */
    sw_gpu_area_t *on_gpu;
} sw_area_t;

typedef struct {
    bool direct; /* the worker runs inside the program */
    sw_reach_t reach;
    sw_map_t areas;      /* by key */
    sw_block_t **blocks; /* by address */
    size_t block_count;
    const sw_block_t *recent;

    sw_list_t gpu_areas, loans;
    sw_map_t ferries;  /* by GPU */
    sw_ferry_t *ferry; /* the one that may have read ahead, or have writes to land */
    bool writing;      /* the latter */
    /* The next read is for a peer. Nothing says that one such read carries on from another, or that
     * the memory has not changed in between, so there is no reading ahead. */
    bool for_peer;
} sw_space_t;

void sw_space_init(sw_space_t *space, bool direct);
void sw_space_free(sw_space_t *space);

/* The request holds the key, address, length and access, and then an allocated region's memfd or a
 * GPU region's extent. */
sw_status_t sw_space_add(sw_space_t *space, sw_message_t *request);
void sw_space_revoke(sw_area_t *area);
void sw_space_remove(sw_space_t *space, sw_area_t *area);

/* The block that holds the whole range, or NULL. */
const sw_block_t *sw_space_block(sw_space_t *space, uint64_t address, uint64_t length);

/* The one place that judges an access to a region, for its owner and for importers alike. `area` is
 * NULL for an unknown key. */
sw_status_t sw_area_refusal(const sw_area_t *area, sw_remote_t place, uint64_t length,
                            uint32_t access) __attribute__((cold));

static inline sw_status_t sw_area_check(const sw_area_t *area, sw_remote_t place, uint64_t length,
                                        uint32_t access)
{
    if (sw_likely(area && !area->revoked && !(access & ~area->access) &&
                  sw_within(place.offset, length, area->length)))
        return SW_OK;
    return sw_area_refusal(area, place, length, access);
}

/* As the sw_host_ calls of the same names. */
void *sw_space_pointer(sw_space_t *space, uint64_t address, uint64_t length);
sw_status_t sw_space_read(sw_space_t *space, const sw_piece_t *from, void *to);
sw_status_t sw_space_write(sw_space_t *space, const sw_piece_t *to, const void *from);

void sw_loan_free(sw_loan_t *loan);

/* space_gpu.c */
sw_status_t sw_space_add_gpu(sw_space_t *space, sw_area_t *area, sw_message_t *request);

/* The GPU region that holds the range, or else one that it touches, or NULL. */
const sw_gpu_area_t *sw_space_gpu_area(const sw_space_t *space, uint64_t address, uint64_t length);
sw_status_t sw_space_copy_gpu(sw_space_t *space, const sw_gpu_area_t *area, const sw_piece_t *piece,
                              void *local, bool to_program);

/* As sw_ferry_stage(), for `space->ferry`; NULL also if it is not GPU memory. */
const void *sw_space_stage(sw_space_t *space, const sw_piece_t *from, sw_borrows_fn *borrows,
                           const struct sw_engine *engine);

/* For when a transfer may have broken off: lands its writes, and drops what was read ahead. */
sw_status_t sw_space_settle(sw_space_t *space);

#endif
