/* Copies for which memcpy is not the fastest. */
#ifndef SW_BASE_COPY_H
#define SW_BASE_COPY_H

#include "base/util.h"

void sw_copy_claiming(void *to, const void *from, size_t length);

/* Into memory that another core has probably read last, such as a link's ring. */
SW_ALWAYS_INLINE void sw_copy_to_shared(void *to, const void *from, size_t length)
{
    if (sw_likely(length >= 8 && length <= 16) || length <= 64)
        sw_copy(to, from, length);
    else
        sw_copy_claiming(to, from, length);
}

/* One piece of a copy of `total` bytes. memcpy bypasses the cache when a copy would not fit it, but
 * cannot know that of a piece. A piece that is already in its place is not touched. */
void sw_copy_piece(void *to, const void *from, size_t length, uint64_t total);

#endif
