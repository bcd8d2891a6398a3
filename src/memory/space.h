/* A worker's view of its program's memory: what peers may name, and how to get at an address. */
#ifndef SW_MEMORY_SPACE_H
#define SW_MEMORY_SPACE_H

#include "base/map.h"
#include "base/message.h"
#include "memory/reach.h"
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

/* The worker's record of a region. */
typedef struct {
    uint64_t key, address, length;
    uint32_t access;
    bool revoked;
    sw_block_t *block; /* NULL for registered memory */
} sw_area_t;

typedef struct {
    bool direct; /* the worker runs inside the program */
    sw_reach_t reach;
    sw_map_t areas;      /* by key */
    sw_block_t **blocks; /* by address */
    size_t block_count;
    const sw_block_t *recent;
} sw_space_t;

void sw_space_init(sw_space_t *space, bool direct);
void sw_space_free(sw_space_t *space);

/* The request holds the key, address, length and access, and an allocated region's memfd. */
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

#endif
