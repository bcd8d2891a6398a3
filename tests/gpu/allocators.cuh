/* Memory from each of CUDA's allocators, through the driver's own interface. */
#ifndef TESTS_GPU_ALLOCATORS_CUH
#define TESTS_GPU_ALLOCATORS_CUH

#include "rig.cuh"

#include <dlfcn.h>

/* By name, so that the same call reaches the real driver and the stand-in. */
template <typename... Arguments> int driver(const char *name, Arguments... arguments)
{
    static void *library = dlopen("libcuda.so.1", RTLD_NOW);
    void *call = dlsym(library, name);
    assert_non_null(call);
    return ((int (*)(Arguments...))call)(arguments...);
}

#define assert_driver(...) assert_int_equal(driver(__VA_ARGS__), 0)

enum allocator { PLAIN, CHUNKS, POOL, PRIVATE_CHUNKS, DEFAULT_POOL, MANAGED, ALLOCATORS };

constexpr const char *allocator_names[] = {"cudaMalloc",     "chunks",           "a pool",
                                           "private chunks", "the default pool", "managed"};

inline bool is_exportable(int kind)
{
    return kind <= POOL;
}

enum : size_t { CHUNK = 2 << 20 };

/* On the first GPU, which must be the thread's. It lasts as long as the process, and chunks are
 * followed by a gap. */
inline uint8_t *allocate_by(int kind, size_t length)
{
    const int pinned = 1, on_device = 1, read_write = 3;
    int properties[32] = {pinned, is_exportable(kind), on_device, 0};
    uint64_t address = 0;
    void *stream = stream_create(), *pool;
    if (kind == PLAIN) {
        address = (uintptr_t)device_malloc(length);
    } else if (kind == POOL) {
        assert_driver("cuMemPoolCreate", &pool, (const int *)properties);
        assert_driver("cuMemAllocFromPoolAsync", &address, length, pool, stream);
    } else if (kind == DEFAULT_POOL) {
        assert_driver("cuMemAllocAsync", &address, length, stream);
    } else if (kind == MANAGED) {
        assert_driver("cuMemAllocManaged", &address, length, 1u);
    } else {
        const uint64_t none = 0;
        assert_driver("cuMemAddressReserve", &address, length + CHUNK, none, none, none);
        for (size_t at = 0; at < length; at += CHUNK) {
            uint64_t chunk;
            assert_driver("cuMemCreate", &chunk, (size_t)CHUNK, (const int *)properties, none);
            assert_driver("cuMemMap", address + at, (size_t)CHUNK, none, chunk, none);
            assert_driver("cuMemRelease", chunk);
        }
        const int access[] = {on_device, 0, read_write};
        assert_driver("cuMemSetAccess", address, length, (const int *)access, (size_t)1);
    }
    stream_finish(stream);
    return (uint8_t *)address;
}

inline sw_region_t *register_memory(rank_t *self, void *address, size_t length)
{
    sw_region_t *region;
    assert_ok(sw_region_register(self->worker, address, length, nullptr, &region));
    return region;
}

#endif
