/* Part of <sidewire/device.cuh>, and no API: all that differs between a GPU and a CPU thread.
 * On a CPU a warp or a block is one thread. */
#ifndef SIDEWIRE_DEVICE_MACHINE_CUH
#define SIDEWIRE_DEVICE_MACHINE_CUH

#include <stdint.h>
#include <string.h>

/** Who makes a call together. */
enum sw_scope_t { SW_THREAD, SW_WARP, SW_BLOCK };

#ifdef __CUDACC__

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error                                                                                             \
    "Sidewire needs compute capability 7.0 or later, where a warp's threads can wait on each other"
#endif

#define SW_DEVICE __device__ __forceinline__
#define SW_DEVICE_COLD inline __device__ __noinline__
#define SW_UNROLL _Pragma("unroll")

namespace sw_detail
{

/* Relaxed unless named otherwise, and coherent with the host and with other GPUs. */
SW_DEVICE uint64_t load(const uint64_t *word)
{
    return *(const volatile uint64_t *)word;
}

SW_DEVICE uint64_t load_acquire(const uint64_t *word)
{
    uint64_t value;
    asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
    return value;
}

SW_DEVICE void store(uint64_t *word, uint64_t value)
{
    *(volatile uint64_t *)word = value;
}

/* One write on the bus, instead of two. */
SW_DEVICE void store_pair(uint64_t *words, uint64_t first, uint64_t second)
{
    asm volatile("st.volatile.v2.u64 [%0], {%1, %2};" ::"l"(words), "l"(first), "l"(second));
}

SW_DEVICE uint64_t fetch_add(uint64_t *word, uint64_t value)
{
    return atomicAdd_system((unsigned long long *)word, value);
}

SW_DEVICE uint64_t exchange(uint64_t *word, uint64_t value)
{
    return atomicExch_system((unsigned long long *)word, value);
}

SW_DEVICE uint64_t compare_swap(uint64_t *word, uint64_t expected, uint64_t value)
{
    return atomicCAS_system((unsigned long long *)word, expected, value);
}

SW_DEVICE void fence()
{
    asm volatile("fence.acq_rel.sys;" ::: "memory");
}

SW_DEVICE uint64_t now_ns()
{
    uint64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

SW_DEVICE void nap()
{
    __nanosleep(200);
}

template <sw_scope_t scope> SW_DEVICE unsigned group_size()
{
    return scope == SW_THREAD ? 1 : scope == SW_WARP ? 32 : blockDim.x * blockDim.y * blockDim.z;
}

template <sw_scope_t scope> SW_DEVICE unsigned group_rank()
{
    unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    return scope == SW_THREAD ? 0 : scope == SW_WARP ? thread % 32 : thread;
}

template <sw_scope_t scope> SW_DEVICE void group_sync()
{
    if (scope == SW_WARP)
        __syncwarp();
    else if (scope == SW_BLOCK)
        __syncthreads();
}

/* Gives everyone the first thread's value, and synchronizes as group_sync() does. */
template <sw_scope_t scope, typename T> SW_DEVICE void group_share(T &value)
{
    uint32_t words[sizeof(T) / 4];
    memcpy(words, &value, sizeof value);
    if (scope == SW_WARP) {
        __syncwarp();
        for (uint32_t &word : words)
            word = __shfl_sync(~0u, word, 0);
    } else if (scope == SW_BLOCK) {
        __shared__ uint32_t common[sizeof(T) / 4];
        if (group_rank<scope>() == 0)
            memcpy(common, words, sizeof words);
        __syncthreads();
        memcpy(words, common, sizeof words);
        __syncthreads();
    }
    memcpy(&value, words, sizeof value);
}

template <sw_scope_t scope, typename T>
SW_DEVICE void copy_as(uint8_t *to, const uint8_t *from, size_t length)
{
    size_t rank = group_rank<scope>(), step = group_size<scope>();
    size_t lead = -(uintptr_t)to % sizeof(T) < length ? -(uintptr_t)to % sizeof(T) : length;
    size_t count = (length - lead) / sizeof(T), at = rank;
    T *out = (T *)(to + lead);
    const T *in = (const T *)(from + lead);
    /* Four loads in flight for each thread, since latency bounds a small group's rate. */
    for (; at + 3 * step < count; at += 4 * step) {
        T a = in[at], b = in[at + step], c = in[at + 2 * step], d = in[at + 3 * step];
        out[at] = a, out[at + step] = b, out[at + 2 * step] = c, out[at + 3 * step] = d;
    }
    for (; at < count; at += step)
        out[at] = in[at];
    for (at = rank; at < lead; at += step)
        to[at] = from[at];
    for (at = lead + count * sizeof(T) + rank; at < length; at += step)
        to[at] = from[at];
}

/* In the widest units that both sides' alignment allows. */
template <sw_scope_t scope> SW_DEVICE void group_copy(void *to, const void *from, size_t length)
{
    uintptr_t skew = (uintptr_t)to ^ (uintptr_t)from;
    asm volatile("" ::: "memory"); /* the caller knows these bytes by another type */
    if (length >= 16 && skew % 16 == 0)
        copy_as<scope, uint4>((uint8_t *)to, (const uint8_t *)from, length);
    else if (skew % 8 == 0)
        copy_as<scope, uint64_t>((uint8_t *)to, (const uint8_t *)from, length);
    else if (skew % 4 == 0)
        copy_as<scope, uint32_t>((uint8_t *)to, (const uint8_t *)from, length);
    else
        copy_as<scope, uint8_t>((uint8_t *)to, (const uint8_t *)from, length);
    asm volatile("" ::: "memory");
}

} // namespace sw_detail

#else

#include <time.h>

#define SW_DEVICE inline
#define SW_DEVICE_COLD inline
#define SW_UNROLL

namespace sw_detail
{

/* Stronger than on a GPU, which never runs ahead of a branch as a CPU does. */
inline uint64_t load(const uint64_t *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

inline uint64_t load_acquire(const uint64_t *word)
{
    return load(word);
}

inline void store(uint64_t *word, uint64_t value)
{
    __atomic_store_n(word, value, __ATOMIC_RELAXED);
}

inline void store_pair(uint64_t *words, uint64_t first, uint64_t second)
{
    store(words, first);
    store(words + 1, second);
}

inline uint64_t fetch_add(uint64_t *word, uint64_t value)
{
    return __atomic_fetch_add(word, value, __ATOMIC_ACQ_REL);
}

inline uint64_t exchange(uint64_t *word, uint64_t value)
{
    return __atomic_exchange_n(word, value, __ATOMIC_ACQ_REL);
}

inline uint64_t compare_swap(uint64_t *word, uint64_t expected, uint64_t value)
{
    __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return expected;
}

inline void fence()
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

inline uint64_t now_ns()
{
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* A sleep, since the worker may be waiting for this core. */
inline void nap()
{
    timespec time = {0, 20000};
    nanosleep(&time, nullptr);
}

template <sw_scope_t> inline unsigned group_size()
{
    return 1;
}

template <sw_scope_t> inline unsigned group_rank()
{
    return 0;
}

template <sw_scope_t> inline void group_sync()
{
}

template <sw_scope_t, typename T> inline void group_share(T &)
{
}

template <sw_scope_t> inline void group_copy(void *to, const void *from, size_t length)
{
    if (length > 0)
        memcpy(to, from, length);
}

} // namespace sw_detail

#endif
#endif
