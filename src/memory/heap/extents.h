/* The heap's allocator: cuts a range of pages into extents, and joins free ones again. Its records
 * lie outside the range, where no peer can reach them, and it never calls malloc(). */
#ifndef SW_MEMORY_HEAP_EXTENTS_H
#define SW_MEMORY_HEAP_EXTENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SW_NO_EXTENT UINT32_MAX

typedef enum {
    SW_EXTENT_NONE,   /* no extent begins at this page */
    SW_EXTENT_EMPTY,  /* free, and its pages are the system's */
    SW_EXTENT_CACHED, /* free, and its pages are kept for the next allocation */
    SW_EXTENT_USED
} sw_extent_state_t;

typedef struct {
    uint32_t state, pages;
    uint32_t before;         /* the extent that ends where this one begins */
    uint32_t next, previous; /* in its bin, if it is free */
} sw_extent_t;

typedef struct {
    uint8_t *base;
    size_t page_size;
    uint32_t pages, cached_pages;
    sw_extent_t *at;                   /* one for each page, zeroed at first */
    uint32_t bins[SW_EXTENT_USED][32]; /* by state, and by the logarithm of the length */
} sw_extents_t;

/* The caller has set `base`, `page_size`, `pages` and `at`. */
void sw_extents_init(sw_extents_t *extents);

/* The extent's first page, or SW_NO_EXTENT. `alignment` is in pages. */
uint32_t sw_extents_take(sw_extents_t *extents, uint64_t pages, uint64_t alignment);
void sw_extents_give(sw_extents_t *extents, uint32_t first);

#endif
