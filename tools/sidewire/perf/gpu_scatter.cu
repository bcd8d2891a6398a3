/* The rate of a kernel's inline puts that are not neighbours, or not alike. */
#include "perf/gpu.cuh"

constexpr uint64_t REGIONS = 4, SCATTER_SLOTS = 1 << 22, MIXED_SLOTS = 1 << 16;

struct layout_t {
    sw_remote_t regions[REGIONS];
    bool mixed;
};

struct put_t {
    uint64_t region, offset, length;
};

SW_INLINE uint64_t scramble(uint64_t number)
{
    number *= 0x9e3779b97f4a7c15;
    return (number ^ number >> 32) * 0xbf58476d1ce4e5b9;
}

/* Puts come back to a slot after a multiple of the threads, so that each slot has one writer. */
SW_INLINE put_t put_of(bool mixed, uint64_t index, uint64_t longest)
{
    if (!mixed)
        return {0, index * 0x9e3779b1 % SCATTER_SLOTS * 8, 8};
    uint64_t slot = index % MIXED_SLOTS;
    uint32_t random = (uint32_t)(scramble(slot) >> 32);
    return {random % REGIONS, slot * longest, 1 + random / (uint32_t)REGIONS % (uint32_t)longest};
}

SW_INLINE void fill(uint64_t *words, uint64_t length, uint64_t number)
{
    for (uint64_t i = 0; 8 * i < length; i++)
        words[i] = (scramble(number) >> 7) + i;
}

static __global__ void put_everywhere(job_t job, layout_t layout)
{
    sw_status_t status = SW_OK;
    for (uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < job.count && status == SW_OK;
         i += gridDim.x * blockDim.x) {
        put_t put = put_of(layout.mixed, i, job.size);
        uint64_t words[SW_DEV_INLINE / 8];
        fill(words, put.length, job.base + i);
        status =
            sw_dev_put(job.queue, job.peer, sw_remote_at(layout.regions[put.region], put.offset),
                       words, put.length);
    }
    flush_and_report(job, status);
}

/* The first buffer is the one that setup() makes to send from. */
static const perf_buffer_t *target_of(const perf_run_t *run, uint64_t region)
{
    return &run->buffers[1 + region];
}

template <bool mixed> static void setup_puts(perf_run_t *run)
{
    if (mixed && run->size == 0)
        perf_fail(run, "the size is that of the longest put, and at least 1");
    setup_stream(run, 1, mixed ? MIXED_SLOTS * run->size : SCATTER_SLOTS * 8);
    for (unsigned i = 1; mixed && i < REGIONS && !*run->failure; i++)
        perf_buffer(run, target_of(run, 0)->memory, target_of(run, 0)->length);
}

template <bool mixed> static void round_puts(perf_run_t *run, uint64_t count)
{
    if (run->target_count == 0)
        return;
    layout_t layout = {{}, mixed};
    for (unsigned i = 0; i < (mixed ? REGIONS : 1); i++)
        layout.regions[i] = target_of(run, i)->starts[run->targets[0]];
    put_everywhere<<<8, 256>>>(job_of(run, run->targets[0], count), layout);
    spread_time(run, count);
}

/* The warm-up is too short to touch every page of the targets. */
template <bool mixed> static void touch_all(perf_run_t *run)
{
    round_puts<mixed>(run, mixed ? MIXED_SLOTS : SCATTER_SLOTS / 64);
}

template <bool mixed> static void verify_puts(perf_run_t *run, uint64_t count)
{
    if (run->source_count == 0)
        return;
    for (unsigned i = 0; i < (mixed ? REGIONS : 1); i++)
        perf_download(run, target_of(run, i));
    uint64_t slots = mixed ? MIXED_SLOTS : SCATTER_SLOTS;
    for (uint64_t i = count - std::min(count, slots); i < count; i++) {
        put_t put = put_of(mixed, i, run->size);
        uint64_t words[SW_DEV_INLINE / 8];
        fill(words, put.length, base_of(run) + i);
        if (memcmp(target_of(run, put.region)->view + put.offset, words, put.length) != 0)
            perf_fail(run, "wrong data: put %llu is missing", (unsigned long long)i);
    }
}

/* clang-format off */
static const perf_test_t
    scatter = {"gpu_put_scatter", "inline puts from 2,048 GPU threads to places all over 32 MiB",
               PERF_STREAM | PERF_WORD, 4096, 0, depth_of_window,
               setup_puts<false>, touch_all<false>, nullptr, round_puts<false>,
               verify_puts<false>, teardown},
    mixed = {"gpu_put_mixed", "the same with any length up to the size, and to four regions",
             PERF_STREAM, 4096, SW_DEV_INLINE, depth_of_window,
             setup_puts<true>, touch_all<true>, nullptr, round_puts<true>, verify_puts<true>,
             teardown};
/* clang-format on */

PERF_TEST(scatter)
PERF_TEST(mixed)
