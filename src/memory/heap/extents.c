#include "memory/heap/extents.h"

#include "base/util.h"

#include <sys/mman.h>

enum {
    /* Pages that go back to the system cost a fault in every process that touches them next, so a
     * program that frees and allocates in each step keeps this much. */
    CACHE_BYTES = 64 << 20,
    /* In the one bin whose extents may be too short. */
    MOST_TRIES = 16
};

static uint32_t *bin_of(sw_extents_t *extents, uint32_t state, uint32_t pages)
{
    return &extents->bins[state][31 - __builtin_clz(pages)];
}

static void shape(sw_extents_t *extents, uint32_t first, uint32_t pages, uint32_t state)
{
    extents->at[first].pages = pages;
    extents->at[first].state = state;
    if (first + pages < extents->pages)
        extents->at[first + pages].before = first;
}

static void add_free(sw_extents_t *extents, uint32_t first, uint32_t pages, uint32_t state)
{
    uint32_t *bin = bin_of(extents, state, pages);
    shape(extents, first, pages, state);
    extents->at[first].next = *bin;
    extents->at[first].previous = SW_NO_EXTENT;
    if (*bin != SW_NO_EXTENT)
        extents->at[*bin].previous = first;
    *bin = first;
    extents->cached_pages += state == SW_EXTENT_CACHED ? pages : 0;
}

static uint32_t remove_free(sw_extents_t *extents, uint32_t first)
{
    sw_extent_t *extent = &extents->at[first];
    if (extent->previous == SW_NO_EXTENT)
        *bin_of(extents, extent->state, extent->pages) = extent->next;
    else
        extents->at[extent->previous].next = extent->next;
    if (extent->next != SW_NO_EXTENT)
        extents->at[extent->next].previous = extent->previous;
    extents->cached_pages -= extent->state == SW_EXTENT_CACHED ? extent->pages : 0;
    extent->state = SW_EXTENT_NONE;
    return extent->pages;
}

static void join_free(sw_extents_t *extents, uint32_t first, uint32_t pages, uint32_t state)
{
    extents->at[first].state = SW_EXTENT_NONE;
    if (first + pages < extents->pages && extents->at[first + pages].state == state)
        pages += remove_free(extents, first + pages);
    if (first > 0 && extents->at[extents->at[first].before].state == state) {
        first = extents->at[first].before;
        pages += remove_free(extents, first);
    }
    add_free(extents, first, pages, state);
}

static void release(sw_extents_t *extents, uint32_t first, uint32_t pages)
{
    /* This frees the file's pages, where MADV_DONTNEED would only unmap them. It fails for locked
     * memory, which then stays as its owner asked. */
    madvise(extents->base + first * extents->page_size, pages * extents->page_size, MADV_REMOVE);
    join_free(extents, first, pages, SW_EXTENT_EMPTY);
}

static void release_cache(sw_extents_t *extents)
{
    for (size_t bin = 0; bin < sw_count(extents->bins[0]); bin++)
        for (uint32_t first; (first = extents->bins[SW_EXTENT_CACHED][bin]) != SW_NO_EXTENT;)
            release(extents, first, remove_free(extents, first));
}

void sw_extents_init(sw_extents_t *extents)
{
    memset(extents->bins, 0xff, sizeof extents->bins);
    add_free(extents, 0, extents->pages, SW_EXTENT_EMPTY);
}

static uint32_t find(sw_extents_t *extents, uint32_t state, uint32_t pages, uint32_t tries)
{
    const uint32_t *end = extents->bins[state] + sw_count(extents->bins[0]);
    for (const uint32_t *bin = bin_of(extents, state, pages); bin < end; bin++) {
        uint32_t first = *bin;
        for (uint32_t i = 0; i < tries && first != SW_NO_EXTENT; i++) {
            if (extents->at[first].pages >= pages)
                return first;
            first = extents->at[first].next;
        }
    }
    return SW_NO_EXTENT;
}

uint32_t sw_extents_take(sw_extents_t *extents, uint64_t pages, uint64_t alignment)
{
    if (pages + alignment - 1 > extents->pages)
        return SW_NO_EXTENT;
    uint32_t room = (uint32_t)(pages + alignment - 1);
    uint32_t first = find(extents, SW_EXTENT_CACHED, room, MOST_TRIES);
    if (first == SW_NO_EXTENT)
        first = find(extents, SW_EXTENT_EMPTY, room, MOST_TRIES);
    if (first == SW_NO_EXTENT) {
        release_cache(extents);
        first = find(extents, SW_EXTENT_EMPTY, room, UINT32_MAX);
    }
    if (first == SW_NO_EXTENT)
        return first;

    uint32_t state = extents->at[first].state;
    uint32_t whole = remove_free(extents, first);
    uint32_t lead =
        (uint32_t)(-((uintptr_t)extents->base / extents->page_size + first) % alignment);
    uint32_t used = lead + (uint32_t)pages;
    if (lead > 0)
        add_free(extents, first, lead, state);
    shape(extents, first + lead, (uint32_t)pages, SW_EXTENT_USED);
    if (used < whole)
        add_free(extents, first + used, whole - used, state);
    return first + lead;
}

void sw_extents_give(sw_extents_t *extents, uint32_t first)
{
    uint32_t pages = extents->at[first].pages;
    size_t most = CACHE_BYTES / extents->page_size;
    if (pages > most) {
        release(extents, first, pages);
        return;
    }
    if (extents->cached_pages + pages > most)
        release_cache(extents);
    join_free(extents, first, pages, SW_EXTENT_CACHED);
}
