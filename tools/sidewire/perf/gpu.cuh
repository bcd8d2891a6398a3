/* What the tests that a kernel starts share. They are a module, so the tool needs no CUDA. */
#ifndef SIDEWIRE_TOOL_PERF_GPU_CUH
#define SIDEWIRE_TOOL_PERF_GPU_CUH

#include "perf/perf.h"

#include <sidewire/device.cuh>

#include <algorithm>
#include <stdio.h>
#include <string.h>

enum : uint64_t { SAMPLES = 1 << 20 };

/* What a kernel leaves for the host, in pinned memory. */
struct report_t {
    sw_status_t status;
    uint64_t wrong, nanoseconds, cycles;
};

struct gpu_test_t {
    sw_gpu_queue_t *queue;
    perf_buffer_t *out, *in;
    report_t *report;
    uint32_t *samples; /* in GPU memory: the cycles that each iteration took */
    bool direct;
};

struct job_t {
    sw_dev_queue_t *queue;
    sw_peer_t peer;
    sw_remote_t target;
    uint8_t *out, *in;
    uint64_t size, count, base;
    report_t *report;
    uint32_t *samples;
};

inline gpu_test_t *state_of(const perf_run_t *run)
{
    return (gpu_test_t *)run->state;
}

inline void must(const perf_run_t *run, cudaError_t error)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "sidewire perf: rank %u: CUDA: %s\n", run->rank, cudaGetErrorString(error));
    exit(1);
}

/* Numbers rise from round to round, so that none is left over from an earlier one. */
inline uint64_t base_of(const perf_run_t *run)
{
    return run->seed << 40;
}

inline void setup(perf_run_t *run, bool has_kernel, perf_memory_t out, size_t out_bytes,
                  perf_memory_t in, size_t in_bytes)
{
    gpu_test_t *state = (gpu_test_t *)perf_state(run, sizeof *state);
    if (!state)
        return;
    if (has_kernel && sw_gpu_queue_create(run->worker, nullptr, &state->queue) != SW_OK)
        perf_fail(run, "%s", sw_error());
    state->out = perf_buffer(run, out, out_bytes);
    state->in = perf_buffer(run, in, in_bytes);
    if (state->queue) {
        must(run, cudaMallocHost(&state->report, sizeof *state->report));
        must(run, cudaMalloc(&state->samples, SAMPLES * sizeof *state->samples));
    }
}

inline void teardown(perf_run_t *run)
{
    gpu_test_t *state = state_of(run);
    if (state && state->queue) {
        sw_gpu_queue_destroy(state->queue);
        cudaFreeHost(state->report);
        cudaFree(state->samples);
    }
}

inline job_t job_of(const perf_run_t *run, uint32_t rank, uint64_t count)
{
    const gpu_test_t *state = state_of(run);
    *state->report = {};
    return {sw_gpu_queue_device(state->queue),
            run->first_peer + rank,
            state->in->starts[rank],
            state->out->address,
            state->in->address,
            run->size,
            count,
            base_of(run),
            state->report,
            state->samples};
}

inline void finish(perf_run_t *run)
{
    const gpu_test_t *state = state_of(run);
    must(run, cudaGetLastError());
    must(run, cudaDeviceSynchronize());
    perf_must(run, sw_gpu_queue_check(state->queue), "a kernel's command failed");
    if (state->report->status != SW_OK)
        perf_fail(run, "a kernel's call gave %s", sw_status_name(state->report->status));
}

inline double seconds_since(uint64_t ticks)
{
    return (double)(perf_ticks() - ticks) / perf_ticks_per_second();
}

inline void map_target(perf_run_t *run, uint32_t rank)
{
    gpu_test_t *state = state_of(run);
    sw_path_t path = SW_PATH_WORKER;
    perf_must(
        run, sw_gpu_queue_map(state->queue, run->first_peer + rank, state->in->starts[rank], &path),
        "cannot map the target");
    state->direct = path == SW_PATH_DIRECT;
    perf_figure(run, "direct", state->direct);
}

/* ---- For streams of puts ------------------------------------------------------------------ */

inline void spread_time(perf_run_t *run, uint64_t count)
{
    finish(run);
    run->bins[perf_bin((perf_ticks() - run->last_tick) / count)] += count;
    run->ticked += count;
}

inline void setup_stream(perf_run_t *run, size_t out_bytes, size_t in_bytes)
{
    bool sends = run->target_count > 0;
    if (!run->paired)
        perf_fail(run, "this test runs in pairs only");
    setup(run, sends, sends ? PERF_CUDA : PERF_HOST, sends ? out_bytes : 1,
          sends ? PERF_HOST : run->receive_memory, sends ? 1 : in_bytes);
}

inline uint64_t depth_of_window(const perf_run_t *run)
{
    return std::max<uint64_t>(run->window, 2);
}

inline __device__ void flush_and_report(const job_t &job, sw_status_t status)
{
    sw_status_t flushed = sw_dev_flush<SW_BLOCK>(job.queue);
    if (status != SW_OK || flushed != SW_OK)
        job.report->status = status != SW_OK ? status : flushed;
}

#endif
