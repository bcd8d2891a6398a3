/* Preloaded, this serves a program's large allocations from the shared heap. Small ones, and those
 * for which the heap has no room, go to the allocator that the program would have used. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <sidewire/heap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Below this, mapping saves little, and whole pages would waste much. */
    LEAST_SHARED = 64 << 10,
    /* From here on, calloc() drops pages instead of writing them, so that they cost nothing yet. */
    LEAST_DROPPED = 4 << 20,
    SMALLEST_PAGE = 4096
};

typedef void handler_fn(void);

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void (*free)(void *);
    void *(*memalign)(size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    size_t (*malloc_usable_size)(void *);
} next;

/* These are set while the program is being loaded, before it has threads. */
static bool found, serving;

/* False within the search, for which glibc may ask for memory and can do without. */
static bool find_next(void)
{
    static bool searching;
    if (found || searching)
        return found;
    searching = true;
#define FIND(name) (*(void **)&next.name = dlsym(RTLD_NEXT, #name))
    FIND(malloc);
    FIND(calloc);
    FIND(realloc);
    FIND(free);
    FIND(memalign);
    FIND(aligned_alloc);
    FIND(posix_memalign);
    FIND(malloc_usable_size);
    return found = true;
}

/* Making the heap calls malloc(), so no malloc() may be what makes it. */
__attribute__((constructor)) static void start(void)
{
    static bool started;
    if (started)
        return;
    started = true;
    int earlier = errno;
    void *first;
    if (sw_heap_alloc(0, 0, &first) == SW_OK) {
        sw_heap_free(first);
        serving = true;
    } else {
        dprintf(STDERR_FILENO, "sidewire: malloc goes on without the shared heap: %s\n",
                sw_error());
    }
    errno = earlier;
}

/* What pthread_atfork() calls. The heap's handlers must be registered first: it is then copied
 * after all others have prepared, and is in place before any runs in the child. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
SW_API int __register_atfork(handler_fn *prepare, handler_fn *parent, handler_fn *child, void *dso)
{
    int (*forward)(handler_fn *, handler_fn *, handler_fn *, void *);
    *(void **)&forward = dlsym(RTLD_NEXT, "__register_atfork");
    start();
    return forward(prepare, parent, child, dso);
}

static void *from_heap(size_t size, size_t alignment)
{
    void *address = NULL;
    if (size >= LEAST_SHARED && serving) {
        int earlier = errno;
        sw_heap_alloc(size, alignment, &address);
        errno = earlier;
    }
    return address;
}

static size_t heap_size(const void *address)
{
    return (uintptr_t)address % SMALLEST_PAGE == 0 ? sw_heap_size(address) : 0;
}

SW_API void *malloc(size_t size)
{
    void *address = from_heap(size, 0);
    return address || !find_next() ? address : next.malloc(size);
}

SW_API void free(void *ptr)
{
    if (heap_size(ptr)) {
        int earlier = errno;
        sw_heap_free(ptr);
        errno = earlier;
    } else if (find_next()) {
        next.free(ptr);
    }
}

SW_API void *calloc(size_t nmemb, size_t size)
{
    size_t bytes;
    void *address = __builtin_mul_overflow(nmemb, size, &bytes) ? NULL : from_heap(bytes, 0);
    if (!address)
        return find_next() ? next.calloc(nmemb, size) : NULL;
    if (bytes < LEAST_DROPPED || madvise(address, bytes, MADV_REMOVE) != 0)
        memset(address, 0, bytes);
    return address;
}

SW_API size_t malloc_usable_size(void *ptr)
{
    size_t size = heap_size(ptr);
    return size || !find_next() ? size : next.malloc_usable_size(ptr);
}

SW_API void *realloc(void *ptr, size_t size)
{
    if (!ptr)
        return malloc(size);
    size_t held = heap_size(ptr);
    if (size <= held && size > held / 2)
        return ptr;
    /* Room to grow, which costs nothing until it is used, spares a copy at each small step. */
    size_t wanted = held && size > held && size < held + held / 2 ? held + held / 2 : size;
    void *address = from_heap(wanted, 0);
    if (!address && !held)
        return find_next() ? next.realloc(ptr, size) : NULL;
    if (!address && size > 0 && !(address = malloc(size)))
        return NULL;
    size_t old = malloc_usable_size(ptr);
    if (address)
        memcpy(address, ptr, old < size ? old : size);
    free(ptr);
    return address;
}

SW_API void *memalign(size_t alignment, size_t size)
{
    void *address = from_heap(size, alignment);
    return address || !find_next() ? address : next.memalign(alignment, size);
}

SW_API void *aligned_alloc(size_t alignment, size_t size)
{
    void *address = alignment ? from_heap(size, alignment) : NULL;
    return address || !find_next() ? address : next.aligned_alloc(alignment, size);
}

SW_API int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    void *address = alignment >= sizeof(void *) ? from_heap(size, alignment) : NULL;
    if (!address)
        return find_next() ? next.posix_memalign(memptr, alignment, size) : ENOMEM;
    *memptr = address;
    return 0;
}

SW_API void *valloc(size_t size)
{
    return memalign((size_t)sysconf(_SC_PAGESIZE), size);
}
