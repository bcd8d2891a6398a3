/* What the GPU tests share. Each is built twice: by nvcc for a GPU, and by a C++ compiler with CPU
 * threads for kernels and the stand-in driver. The second tests the logic and is no GPU result. */
#ifndef TESTS_GPU_RIG_CUH
#define TESTS_GPU_RIG_CUH

#include <sidewire/device.cuh>

#include <atomic>
#include <stdio.h>
#include <stdlib.h>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

extern "C" {
#include "support/harness.h"
}

#ifdef __CUDACC__

#define KERNEL [=] __device__
#define assert_cuda(call) assert_string_equal(cudaGetErrorName(call), "cudaSuccess")
constexpr bool on_gpu = true;

template <sw_scope_t scope, typename Body> __global__ void run_groups(unsigned groups, Body body)
{
    unsigned group = (blockIdx.x * blockDim.x + threadIdx.x) / sw_detail::group_size<scope>();
    if (group < groups)
        body(group);
}

/* Runs `body(group)` on so many threads, warps or blocks, while the host goes on. */
template <sw_scope_t scope = SW_THREAD, typename Body>
void launch(unsigned groups, Body body, void *stream = nullptr)
{
    unsigned per_block = scope == SW_THREAD ? 128 : scope == SW_WARP ? 4 : 1;
    run_groups<scope>
        <<<(groups + per_block - 1) / per_block, 128, 0, (cudaStream_t)stream>>>(groups, body);
    assert_cuda(cudaGetLastError());
}

inline void await_kernels()
{
    assert_cuda(cudaDeviceSynchronize());
}

inline void *device_malloc(size_t length)
{
    void *memory;
    assert_cuda(cudaMalloc(&memory, length));
    return memory;
}

inline void device_free(void *memory)
{
    assert_cuda(cudaFree(memory));
}

inline void copy(void *to, const void *from, size_t length)
{
    assert_cuda(cudaMemcpy(to, from, length, cudaMemcpyDefault));
    await_kernels();
}

inline void *stream_create()
{
    cudaStream_t stream;
    assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

inline void stream_finish(void *stream)
{
    assert_cuda(cudaStreamSynchronize((cudaStream_t)stream));
    assert_cuda(cudaStreamDestroy((cudaStream_t)stream));
}

#else

#define KERNEL [=]
constexpr bool on_gpu = false;

extern "C" {
#include "memory/gpu/driver.h"
#define DECLARE(name, ...) int name(__VA_ARGS__);
SW_DRIVER_CALLS(DECLARE)
extern std::atomic<int> stand_in_kernels;
}

inline std::vector<std::thread> kernel_threads;

template <sw_scope_t = SW_THREAD, typename Body>
void launch(unsigned groups, Body body, void * = nullptr)
{
    stand_in_kernels += (int)groups;
    for (unsigned group = 0; group < groups; group++)
        kernel_threads.emplace_back([=] {
            body(group);
            stand_in_kernels--;
        });
}

inline void await_kernels()
{
    for (std::thread &thread : kernel_threads)
        thread.join();
    kernel_threads.clear();
}

inline void *device_malloc(size_t length)
{
    uint64_t address;
    assert_int_equal(cuMemAlloc_v2(&address, length), 0);
    return (void *)address;
}

inline void device_free(void *memory)
{
    await_kernels();
    assert_int_equal(cuMemFree_v2((uintptr_t)memory), 0);
}

inline void copy(void *to, const void *from, size_t length)
{
    memcpy(to, from, length);
}

inline void *stream_create()
{
    void *stream;
    cuStreamCreate(&stream, 0);
    return stream;
}

inline void stream_finish(void *stream)
{
    cuStreamDestroy_v2(stream);
}

#endif

/* A kernel's assertions, on a world `w`. All of a group must agree on a REQUIRE. */
#define EXPECT(condition) ((condition) ? (void)0 : (void)(w.notes[FAILED_LINE] = __LINE__))
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            w.notes[FAILED_LINE] = __LINE__;                                                       \
            return;                                                                                \
        }                                                                                          \
    } while (0)

enum { FAILED_LINE, STARTED, NOTE, NOTES = 16 };
enum : size_t { HALF = 4 << 20, BYTES = 2 * HALF, DEPTH = 64, REPLY_BYTES = 1024 };

/* Each rank has two regions of BYTES, zeroed before every scene. */
struct world {
    rank_t *self;
    sw_gpu_queue_t *host_queue;
    sw_dev_queue_t *queue;
    uint32_t rank;
    sw_peer_t peer;
    bool direct;
    uint8_t *gpu, *pinned;
    sw_remote_t their_gpu, their_pinned;
    sw_region_t *gpu_region;
    uint64_t *notes; /* pinned, between the kernels and the host */
};

inline sw_region_t *allocate(rank_t *self, sw_memory_t memory, size_t length, uint32_t access = 0)
{
    sw_region_options_t options = {sizeof options, access, memory, nullptr};
    sw_region_t *region;
    assert_ok(sw_region_alloc(self->worker, length, &options, &region));
    return region;
}

inline void open_queue(world &w, uint32_t timeout_ms = PATIENCE_MS)
{
    sw_gpu_queue_options_t options = {sizeof options, nullptr, DEPTH, REPLY_BYTES, timeout_ms};
    assert_ok(sw_gpu_queue_create(w.self->worker, &options, &w.host_queue));
    w.queue = sw_gpu_queue_device(w.host_queue);
}

inline world make_world(rank_t *self)
{
    world w = {};
    w.self = self;
    w.rank = self->rank;
    w.peer = self->other;
    open_queue(w);
    w.gpu_region = allocate(self, SW_MEMORY_GPU, BYTES);
    sw_region_t *pinned = allocate(self, SW_MEMORY_PINNED, BYTES);
    w.gpu = (uint8_t *)sw_region_address(w.gpu_region);
    w.pinned = (uint8_t *)sw_region_address(pinned);
    w.their_gpu = share(self, w.gpu_region);
    w.their_pinned = share(self, pinned);
    w.notes = (uint64_t *)sw_region_address(allocate(self, SW_MEMORY_PINNED, NOTES * 8));
    return w;
}

/* Waits for the kernels, and fails if one of their assertions has. */
inline void join(const world &w)
{
    await_kernels();
    if (w.notes[FAILED_LINE] != 0) {
        sw_status_t status = sw_gpu_queue_check(w.host_queue);
        fail_msg("rank %u: a kernel's assertion failed on line %d; the queue says %s %s", w.rank,
                 (int)w.notes[FAILED_LINE], sw_status_name(status), status ? sw_error() : "");
    }
}

inline void await_note(const world &w, unsigned note, uint64_t least = 1)
{
    for (int ms = 0; __atomic_load_n(&w.notes[note], __ATOMIC_ACQUIRE) < least; ms++) {
        assert_int_equal(__atomic_load_n(&w.notes[FAILED_LINE], __ATOMIC_RELAXED), 0);
        assert_true(ms < PATIENCE_MS);
        usleep(1000);
    }
}

inline bool gpu_has_pattern(const void *gpu, size_t length, uint64_t seed)
{
    std::vector<uint8_t> bytes(length);
    copy(bytes.data(), gpu, length);
    return has_pattern(bytes.data(), length, seed);
}

inline void gpu_fill_pattern(void *gpu, size_t length, uint64_t seed)
{
    std::vector<uint8_t> bytes(length);
    fill_pattern(bytes.data(), length, seed);
    copy(gpu, bytes.data(), length);
}

/* A kernel's own pattern, which all of a group write or check together. */
SW_INLINE uint8_t byte_of(uint64_t seed, size_t at)
{
    return (uint8_t)((at + seed * 977) * 0x9e3779b97f4a7c15u >> 56);
}

template <sw_scope_t scope> SW_DEVICE void paint(uint8_t *bytes, size_t length, uint64_t seed)
{
    for (size_t at = sw_detail::group_rank<scope>(); at < length;
         at += sw_detail::group_size<scope>())
        bytes[at] = byte_of(seed, at);
}

template <sw_scope_t scope>
SW_DEVICE bool painted(const uint8_t *bytes, size_t length, uint64_t seed)
{
    bool right = true;
    /* From the end, which arrives last. */
    for (size_t at = sw_detail::group_rank<scope>(); at < length;
         at += sw_detail::group_size<scope>())
        right &= bytes[length - 1 - at] == byte_of(seed, length - 1 - at);
    return right;
}

/* The completion's status, or the wait's. */
template <sw_scope_t scope = SW_THREAD>
SW_DEVICE sw_status_t outcome(const world &w, const sw_dev_ticket_t &ticket, sw_completion_t &done)
{
    sw_status_t status = sw_dev_wait<scope>(w.queue, ticket, &done);
    return status == SW_OK ? done.status : status;
}

struct setting {
    const char *name;
    void (*body)(rank_t *);
    sw_placement_t placement;
    sw_link_kind_t link;
    const char *gpu = nullptr; /* one that it needs beside the first */
};

#define SETTING(test, where, how)                                                                  \
    {                                                                                              \
#test " (" #where ", " #how ")", test, SW_WORKER_##where, SW_LINK_##how                    \
    }

/* In a child, since a process that has started CUDA cannot fork ranks that use it. */
inline bool has_gpu(const char *name = nullptr)
{
    pid_t child = fork();
    if (child == 0) {
        sw_status_t status = sw_gpu_select(name, nullptr);
        if (status != SW_OK)
            fprintf(stderr, "skipped: %s\n", sw_error());
        _exit(status != SW_OK);
    }
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

inline void run_setting(void **state)
{
    const setting *how = (const setting *)*state;
    if (how->gpu && !has_gpu(how->gpu))
        skip();
    sw_worker_options_t options = {};
    options.size = sizeof options;
    options.placement = how->placement;
    options.link = how->link;
    run_ranks(2, &options, how->body);
}

/* Runs each on two ranks. */
template <size_t count> int run_settings(const setting (&settings)[count], int argc, char **argv)
{
#ifdef __CUDACC__
    if (!has_gpu())
        return 77;
#else
    const char *rest = getenv("LD_LIBRARY_PATH"); /* for worker processes */
    std::string path = BUILD_DIR "/tests/gpu/driver";
    setenv("LD_LIBRARY_PATH", (rest ? path + ":" + rest : path).c_str(), 1);
#endif
    CMUnitTest tests[count];
    for (size_t i = 0; i < count; i++)
        tests[i] = {settings[i].name, run_setting, nullptr, nullptr, (void *)&settings[i]};
    return RUN_TESTS(tests);
}

#endif
