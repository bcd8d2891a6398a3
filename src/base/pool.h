/* Free lists by size, so that steady traffic never calls malloc. One thread's; zero is empty. */
#ifndef SW_BASE_POOL_H
#define SW_BASE_POOL_H

#include "base/util.h"

#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#define SW_POOL_KEEP 0 /* reuse would hide a use after free */
#else
#define SW_POOL_KEEP (256u << 20)
#endif

enum { SW_POOL_SMALLEST = 64, SW_POOL_CLASSES = 14 };

typedef struct {
    void *free[SW_POOL_CLASSES];
    size_t kept;
} sw_pool_t;

static inline unsigned sw_pool_class(size_t length)
{
    return length <= SW_POOL_SMALLEST ? 0 : 58 - (unsigned)__builtin_clzll(length - 1);
}

static inline void *sw_pool_get(sw_pool_t *pool, size_t length)
{
    unsigned size_class = sw_pool_class(length);
    if (size_class >= SW_POOL_CLASSES)
        return malloc(length);
    size_t bytes = (size_t)SW_POOL_SMALLEST << size_class;
    void *block = pool->free[size_class];
    if (sw_unlikely(!block))
        return malloc(bytes);
    void *next = pool->free[size_class] = *(void **)block;
    sw_claim_line(next); /* a long list is out of the cache */
    pool->kept -= bytes;
    return block;
}

static inline void sw_pool_put(sw_pool_t *pool, void *block, size_t length)
{
    unsigned size_class = sw_pool_class(length);
    if (sw_unlikely(size_class >= SW_POOL_CLASSES || pool->kept + length >= SW_POOL_KEEP + 1)) {
        free(block);
        return;
    }
    *(void **)block = pool->free[size_class];
    pool->free[size_class] = block;
    pool->kept += (size_t)SW_POOL_SMALLEST << size_class;
}

static inline void sw_pool_empty(sw_pool_t *pool)
{
    for (unsigned size_class = 0; size_class < SW_POOL_CLASSES; size_class++) {
        while (pool->free[size_class]) {
            void *block = pool->free[size_class];
            pool->free[size_class] = *(void **)block;
            free(block);
        }
    }
    pool->kept = 0;
}

#endif
