/* Preloaded, counts glibc's allocations in a process, and prints the count on standard error. */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static atomic_ulong allocations;

EXPORTED void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
    allocations++;
    return __libc_calloc(count, size);
}

EXPORTED void *realloc(void *old, size_t size)
{
    allocations++;
    return __libc_realloc(old, size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    allocations++;
    return __libc_memalign(alignment, size);
}

EXPORTED int posix_memalign(void **bytes, size_t alignment, size_t size)
{
    *bytes = aligned_alloc(alignment, size);
    return *bytes ? 0 : ENOMEM;
}

__attribute__((destructor)) static void report(void)
{
    fprintf(stderr, "allocations: %lu\n", (unsigned long)allocations);
}
