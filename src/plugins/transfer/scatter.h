/* Many small puts as one command, which the engine makes of what a kernel has posted. Its
 * arguments are also its frame's data: groups of puts that have one region and one length. A group
 * is the key, and for each put a word with its offset and then the data, padded to 8. The first of
 * those words also holds the length and the count.
 *
 * The puts take effect in order. One that is refused fails the command but stops no
 * other. */
#ifndef SW_TRANSFER_SCATTER_H
#define SW_TRANSFER_SCATTER_H

#include "base/util.h"

#include <stdbool.h>

enum {
    SW_OP_SCATTER = 128, /* clear of the operations in <sidewire/format.h> */
    SW_SCATTER_BYTES = 4096,
    SW_SCATTER_SHORT = 64,       /* puts up to here are copied without a branch on their length */
    SW_SCATTER_OFFSET_BITS = 47, /* more than any region has */
    SW_SCATTER_LENGTH_BITS = 9,
    SW_SCATTER_COUNT_SHIFT = SW_SCATTER_OFFSET_BITS + SW_SCATTER_LENGTH_BITS
};

typedef struct {
    uint64_t key;
    size_t length, stride; /* of each put's data, and from one put to the next */
    const uint8_t *first, *end;
} sw_scatter_group_t;

static inline size_t sw_scatter_stride(size_t length)
{
    return sizeof(uint64_t) + sw_round_up(length, 8);
}

static inline uint64_t sw_scatter_shape(uint64_t length, uint64_t count)
{
    return length << SW_SCATTER_OFFSET_BITS | count << SW_SCATTER_COUNT_SHIFT;
}

static inline uint64_t sw_scatter_offset(const uint8_t *put)
{
    uint64_t word;
    memcpy(&word, put, sizeof word);
    return word & ((1ull << SW_SCATTER_OFFSET_BITS) - 1);
}

/* As memcpy(). Among mixed lengths a mispredicted branch costs more than repeating some moves. */
SW_ALWAYS_INLINE void sw_scatter_copy(uint8_t *to, const uint8_t *from, size_t length)
{
    if (length == 8) {
        memcpy(to, from, 8);
    } else if (sw_likely(length - 8 <= SW_SCATTER_SHORT - 8)) {
#pragma GCC unroll 8
        for (size_t at = 0; at < SW_SCATTER_SHORT; at += 8)
            memcpy(to + sw_min(at, length - 8), from + sw_min(at, length - 8), 8);
    } else if (length - 1 < 7) {
#pragma GCC unroll 7
        for (size_t at = 0; at < 7; at++)
            to[sw_min(at, length - 1)] = from[sw_min(at, length - 1)];
    } else {
        memcpy(to, from, length);
    }
}

/* The regions that one command or frame names, so that each is looked up once. */
enum { SW_SCATTER_REGIONS = 32 };

typedef struct {
    uint64_t key, length;
    uint8_t *bytes;
} sw_scatter_region_t;

/* Regions that were made one after another do not collide. */
static inline size_t sw_scatter_index(uint64_t key)
{
    return (key >> 1) % SW_SCATTER_REGIONS;
}

/* Reads the group at `at`. False unless a whole one lies before `end`. */
static inline bool sw_scatter_group(const uint8_t *at, const uint8_t *end,
                                    sw_scatter_group_t *group)
{
    uint64_t words[2];
    if ((size_t)(end - at) < sizeof words)
        return false;
    memcpy(words, at, sizeof words);
    group->key = words[0];
    group->length = words[1] >> SW_SCATTER_OFFSET_BITS & ((1 << SW_SCATTER_LENGTH_BITS) - 1);
    group->stride = sw_scatter_stride(group->length);
    group->first = at + sizeof group->key;
    size_t bytes = (words[1] >> SW_SCATTER_COUNT_SHIFT) * group->stride;
    if (bytes == 0 || bytes > (size_t)(end - group->first))
        return false;
    group->end = group->first + bytes;
    return true;
}

#endif
