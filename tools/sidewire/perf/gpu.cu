/* The tests that a kernel starts. They are a module, so that the tool itself needs no CUDA. */
#include "perf/perf.h"

#include <sidewire/device.cuh>

#include <algorithm>
#include <sched.h>
#include <stdio.h>
#include <thread>
#include <vector>

enum : uint64_t { SAMPLES = 1 << 20, RATE_SLOTS = 1 << 16 };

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

static gpu_test_t *state_of(const perf_run_t *run)
{
    return (gpu_test_t *)run->state;
}

static void must(const perf_run_t *run, cudaError_t error)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "sidewire perf: rank %u: CUDA: %s\n", run->rank, cudaGetErrorString(error));
    exit(1);
}

/* Numbers rise from round to round, so that none is left over from an earlier one. */
static uint64_t base_of(const perf_run_t *run)
{
    return run->seed << 40;
}

static void setup(perf_run_t *run, bool has_kernel, perf_memory_t out, size_t out_bytes,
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

static void teardown(perf_run_t *run)
{
    gpu_test_t *state = state_of(run);
    if (state && state->queue) {
        sw_gpu_queue_destroy(state->queue);
        cudaFreeHost(state->report);
        cudaFree(state->samples);
    }
}

static job_t job_of(const perf_run_t *run, uint32_t rank, uint64_t count)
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

static void finish(perf_run_t *run)
{
    const gpu_test_t *state = state_of(run);
    must(run, cudaGetLastError());
    must(run, cudaDeviceSynchronize());
    perf_must(run, sw_gpu_queue_check(state->queue), "a kernel's command failed");
    if (state->report->status != SW_OK)
        perf_fail(run, "a kernel's call gave %s", sw_status_name(state->report->status));
}

static double seconds_since(uint64_t ticks)
{
    return (double)(perf_ticks() - ticks) / perf_ticks_per_second();
}

/* ---- Latency ------------------------------------------------------------------------------ */

/* A message is a word of data and then its signal. */
enum : uint64_t { SIGNAL = 8, MESSAGE_BYTES = 128 };

/* Runs `step(number)` for each iteration, by the kernel's own clock. */
template <typename Step> static __device__ void time_steps(const job_t &job, Step step)
{
    uint64_t start = sw_detail::now_ns(), first = clock64(), last = first;
    sw_status_t status = SW_OK;
    for (uint64_t i = 0; i < job.count && status == SW_OK; i++) {
        status = step(job.base + i + 1);
        uint64_t now = clock64();
        job.samples[i % SAMPLES] = (uint32_t)(now - last);
        last = now;
    }
    job.report->nanoseconds = sw_detail::now_ns() - start;
    job.report->cycles = last - first;
    job.report->status = status == SW_OK ? sw_dev_flush(job.queue) : status;
}

static void take_samples(perf_run_t *run, uint64_t count)
{
    const gpu_test_t *state = state_of(run);
    finish(run);
    std::vector<uint32_t> samples(std::min<uint64_t>(count, SAMPLES));
    must(run, cudaMemcpy(samples.data(), state->samples, samples.size() * sizeof samples[0],
                         cudaMemcpyDeviceToHost));
    run->seconds = (double)state->report->nanoseconds * 1e-9;
    double ticks_per_cycle = run->seconds * perf_ticks_per_second() / (double)state->report->cycles;
    for (uint64_t i = 0; i < count; i++)
        perf_sample(run, (uint64_t)(samples[i % SAMPLES] * ticks_per_cycle));
}

static __device__ sw_status_t tell(const job_t &job, uint64_t offset, uint64_t number)
{
    uint64_t data = ~number;
    return sw_dev_put_signal(job.queue, job.peer, sw_remote_at(job.target, offset), &data,
                             sizeof data, sw_remote_at(job.target, offset + SIGNAL), number);
}

static __device__ sw_status_t hear(const job_t &job, uint64_t offset, uint64_t number)
{
    return sw_dev_signal_wait(job.queue, job.peer, (const uint64_t *)(job.in + offset + SIGNAL),
                              SW_CMP_EQ, number);
}

static __global__ void ping(job_t job)
{
    time_steps(job, [&](uint64_t number) {
        sw_status_t status = tell(job, 0, number);
        return status == SW_OK ? hear(job, 0, number) : status;
    });
    /* Only the last reply's data, since reading host memory would take half a round trip more. */
    job.report->wrong = *(const uint64_t *)job.in != ~(job.base + job.count);
}

static void verify_latency(perf_run_t *run, uint64_t)
{
    const report_t *report = state_of(run)->report;
    if (report && report->wrong)
        perf_fail(run, "wrong data: a kernel received the wrong number");
}

static void await_number(perf_run_t *run, const uint8_t *word, uint64_t number, sw_peer_t from)
{
    uint64_t patience = perf_ticks() + (uint64_t)(perf_ticks_per_second() / 100);
    sw_completion_t done;
    for (unsigned turn = 0; __atomic_load_n((const uint64_t *)word, __ATOMIC_ACQUIRE) != number;) {
        if (run->crowded)
            sched_yield();
        /* Moves an inline worker, and takes the replies' quiet completions. */
        if (sw_poll(run->queue, &done) == SW_OK)
            perf_must(run, done.status, "a reply failed");
        if (++turn % 1024 == 0 && perf_ticks() > patience) {
            /* The worker would notice the peer's death, which spinning never does. */
            while (perf_refused(run, sw_signal_wait(run->queue, from, (const uint64_t *)word,
                                                    SW_CMP_EQ, number, 0, 0))) {
            }
            perf_wait(run, &done);
        }
    }
}

static void setup_latency(perf_run_t *run)
{
    bool pings = run->rank % 2 == 0;
    perf_memory_t reply = run->receive_memory == PERF_CUDA ? PERF_CUDA : PERF_PINNED;
    setup(run, pings, PERF_HOST, MESSAGE_BYTES, pings ? reply : PERF_HOST, MESSAGE_BYTES);
}

static void round_latency(perf_run_t *run, uint64_t count)
{
    const gpu_test_t *state = state_of(run);
    uint32_t other = run->rank ^ 1;
    if (state->queue) {
        ping<<<1, 1>>>(job_of(run, other, count));
        take_samples(run, count);
        return;
    }
    sw_peer_t peer = run->first_peer + other;
    sw_remote_t target = state->in->starts[other];
    uint64_t *reply = (uint64_t *)state->out->address;
    for (uint64_t number = base_of(run) + 1; number <= base_of(run) + count; number++) {
        await_number(run, state->in->address + SIGNAL, number, peer);
        *reply = *(const uint64_t *)state->in->address;
        while (
            perf_refused(run, sw_put_signal(run->queue, peer, target, reply, sizeof *reply,
                                            sw_remote_at(target, SIGNAL), number, SW_QUIET, 0))) {
        }
        if (*reply != ~number)
            perf_fail(run, "wrong data: a message does not bear its number");
    }
    perf_flush(run);
}

/* Two blocks, because kernels of two processes on one GPU take turns that last milliseconds. */
static __global__ void ping_pong(job_t job)
{
    uint64_t mine = blockIdx.x * MESSAGE_BYTES, theirs = MESSAGE_BYTES - mine;
    auto receive = [&](uint64_t number) {
        sw_status_t status = hear(job, mine, number);
        if (status == SW_OK && *(const uint64_t *)(job.in + mine) != ~number)
            job.report->wrong = 1;
        return status;
    };
    if (blockIdx.x == 0) {
        time_steps(job, [&](uint64_t number) {
            sw_status_t status = tell(job, theirs, number);
            return status == SW_OK ? receive(number) : status;
        });
        return;
    }
    for (uint64_t number = job.base + 1; number <= job.base + job.count; number++)
        if (receive(number) != SW_OK || tell(job, theirs, number) != SW_OK)
            return;
}

static void map_target(perf_run_t *run, uint32_t rank)
{
    gpu_test_t *state = state_of(run);
    sw_path_t path = SW_PATH_WORKER;
    perf_must(
        run, sw_gpu_queue_map(state->queue, run->first_peer + rank, state->in->starts[rank], &path),
        "cannot map the target");
    state->direct = path == SW_PATH_DIRECT;
    perf_figure(run, "direct", state->direct);
}

static void setup_solo(perf_run_t *run)
{
    setup(run, true, PERF_PINNED, 2 * MESSAGE_BYTES, PERF_CUDA, 2 * MESSAGE_BYTES);
}

static void connect_direct(perf_run_t *run)
{
    map_target(run, run->rank);
}

static void round_direct(perf_run_t *run, uint64_t count)
{
    ping_pong<<<2, 1>>>(job_of(run, run->rank, count));
    take_samples(run, count);
}

/* ---- The floor ---------------------------------------------------------------------------- */

static __global__ void ping_bare(job_t job)
{
    time_steps(job, [&](uint64_t number) {
        *(volatile uint64_t *)job.out = number;
        for (unsigned turn = 0; turn < 1u << 24; turn++)
            if (*(volatile uint64_t *)(job.out + MESSAGE_BYTES) == number)
                return SW_OK;
        return SW_ERR_TIMEOUT;
    });
}

static __global__ void do_nothing()
{
}

static void round_floor(perf_run_t *run, uint64_t count)
{
    const gpu_test_t *state = state_of(run);
    volatile uint64_t *words = (uint64_t *)state->out->address;
    job_t job = job_of(run, run->rank, count);
    /* Another thread answers, in case launches block. */
    std::thread echo([=] {
        for (uint64_t number = job.base + 1; number <= job.base + count; number++) {
            while (words[0] != number)
                if (words[1] == job.base)
                    return;
            words[MESSAGE_BYTES / 8] = number;
        }
    });
    ping_bare<<<1, 1>>>(job);
    must(run, cudaDeviceSynchronize());
    words[1] = job.base;
    echo.join();
    take_samples(run, count);
}

static void verify_floor(perf_run_t *run, uint64_t)
{
    enum { STEPS = 2000 };
    const gpu_test_t *state = state_of(run);
    uint64_t start = 0;
    for (int i = -1; i < STEPS && run->timed; i++) {
        start = i == 0 ? perf_ticks() : start;
        do_nothing<<<1, 1>>>();
        must(run, cudaMemcpyAsync(state->out->address, state->in->address, 8, cudaMemcpyDefault));
        must(run, cudaStreamSynchronize(nullptr));
    }
    if (run->timed)
        perf_figure(run, "host_driven_step_us", seconds_since(start) / STEPS * 1e6);
}

/* ---- Rate and bandwidth ------------------------------------------------------------------- */

static void spread_time(perf_run_t *run, uint64_t count)
{
    finish(run);
    run->bins[perf_bin((perf_ticks() - run->last_tick) / count)] += count;
    run->ticked += count;
}

static __global__ void put_words(job_t job)
{
    sw_status_t status = SW_OK;
    for (uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < job.count && status == SW_OK;
         i += gridDim.x * blockDim.x)
        status = sw_dev_put_value(job.queue, job.peer, sw_remote_at(job.target, i % RATE_SLOTS * 8),
                                  job.base + i);
    sw_status_t flushed = sw_dev_flush<SW_BLOCK>(job.queue);
    if (status != SW_OK || flushed != SW_OK)
        job.report->status = status != SW_OK ? status : flushed;
}

static void setup_stream(perf_run_t *run, size_t out_bytes, size_t in_bytes)
{
    bool sends = run->target_count > 0;
    if (!run->paired)
        perf_fail(run, "this test runs in pairs only");
    setup(run, sends, sends ? PERF_CUDA : PERF_HOST, sends ? out_bytes : 1,
          sends ? PERF_HOST : run->receive_memory, sends ? 1 : in_bytes);
}

static void setup_rate(perf_run_t *run)
{
    setup_stream(run, 1, RATE_SLOTS * 8);
}

static void round_rate(perf_run_t *run, uint64_t count)
{
    if (run->target_count == 0)
        return;
    /* Their number divides the slots', so that each slot has one writer. */
    put_words<<<8, 256>>>(job_of(run, run->targets[0], count));
    spread_time(run, count);
}

static void verify_rate(perf_run_t *run, uint64_t count)
{
    const perf_buffer_t *in = state_of(run)->in;
    if (run->source_count == 0)
        return;
    perf_download(run, in);
    for (uint64_t i = count - std::min<uint64_t>(count, RATE_SLOTS); i < count; i++)
        if (((const uint64_t *)in->view)[i % RATE_SLOTS] != base_of(run) + i)
            perf_fail(run, "wrong data: put %llu is missing", (unsigned long long)i);
}

/* Each block puts every gridDim.x-th piece of each message. */
static __global__ void __launch_bounds__(512) put_pieces(job_t job, uint64_t piece)
{
    sw_status_t status = SW_OK;
    for (uint64_t i = 0; i < job.count; i++)
        for (uint64_t at = blockIdx.x * piece; at < job.size && status == SW_OK;
             at += gridDim.x * piece)
            status = sw_dev_put<SW_BLOCK>(job.queue, job.peer, sw_remote_at(job.target, at),
                                          job.out + at, min(piece, job.size - at));
    if (status == SW_OK)
        status = sw_dev_flush<SW_BLOCK>(job.queue);
    if (status != SW_OK)
        job.report->status = status;
}

static void setup_bandwidth(perf_run_t *run)
{
    setup_stream(run, run->size, run->size);
}

static void connect_bandwidth(perf_run_t *run)
{
    if (run->target_count > 0)
        map_target(run, run->targets[0]);
}

static void prepare_bandwidth(perf_run_t *run)
{
    const perf_buffer_t *out = state_of(run)->out;
    if (run->target_count == 0)
        return;
    perf_fill(run, run->rank, out->view, run->size);
    must(run, cudaMemcpy(out->address, out->view, run->size, cudaMemcpyHostToDevice));
    must(run, cudaDeviceSynchronize());
}

static void round_bandwidth(perf_run_t *run, uint64_t count)
{
    if (run->target_count == 0)
        return;
    job_t job = job_of(run, run->targets[0], count);
    if (!state_of(run)->direct) {
        put_pieces<<<1, 1>>>(job, run->size);
    } else {
        /* A launch for each message: blocks that went on by themselves would put the same pieces
         * again and again, from the cache. */
        const uint64_t piece = 128 * 1024;
        job.count = 1;
        for (uint64_t i = 0; i < count; i++)
            put_pieces<<<(unsigned)(run->size / piece + (run->size % piece || !run->size)), 512>>>(
                job, piece);
    }
    spread_time(run, count);
}

/* The same number of copies by the copy engine, into the same kind of memory. */
static void time_copy_engine(perf_run_t *run, uint64_t count)
{
    bool to_gpu = run->receive_memory == PERF_CUDA;
    void *to;
    must(run, to_gpu ? cudaMalloc(&to, run->size) : cudaMallocHost(&to, run->size));
    uint64_t start = 0;
    for (uint64_t copies : {(uint64_t)1, count}) {
        start = perf_ticks();
        for (uint64_t i = 0; i < copies; i++)
            must(run,
                 cudaMemcpyAsync(to, state_of(run)->out->address, run->size, cudaMemcpyDefault));
        must(run, cudaDeviceSynchronize());
    }
    perf_figure(run, "cuda_memcpy_mb_per_s",
                (double)(run->size * count) / seconds_since(start) / (1 << 20));
    must(run, to_gpu ? cudaFree(to) : cudaFreeHost(to));
}

static void verify_bandwidth(perf_run_t *run, uint64_t count)
{
    const gpu_test_t *state = state_of(run);
    if (run->timed && state->direct && run->size > 0)
        time_copy_engine(run, count);
    /* After that, so that the receiver's copies do not slow it. */
    perf_barrier(run, 0);
    if (run->source_count > 0) {
        perf_download(run, state->in);
        perf_expect(run, run->sources[0], state->in->view, 0, run->size);
    }
}

static uint64_t depth_of_window(const perf_run_t *run)
{
    return std::max<uint64_t>(run->window, 2);
}

/* clang-format off */
static const perf_test_t
    latency = {"gpu_put_lat", "a kernel's put with signal by the worker, and a CPU's reply",
               PERF_ROUND_TRIP | PERF_WORD, 1, 0, nullptr,
               setup_latency, nullptr, nullptr, round_latency, verify_latency, teardown},
    direct = {"gpu_direct_lat", "put with signal between two blocks, on the direct path",
              PERF_ROUND_TRIP | PERF_WORD | PERF_SOLO, 1, 0, nullptr,
              setup_solo, connect_direct, nullptr, round_direct, verify_latency, teardown},
    bare = {"gpu_floor_lat", "a bare word from a kernel to a CPU and back",
            PERF_ROUND_TRIP | PERF_WORD | PERF_SOLO, 1, 0, nullptr,
            setup_solo, nullptr, nullptr, round_floor, verify_floor, teardown},
    rate = {"gpu_put_rate", "inline puts from 2,048 GPU threads, by the worker",
            PERF_STREAM | PERF_WORD, 4096, 0, depth_of_window,
            setup_rate, nullptr, nullptr, round_rate, verify_rate, teardown},
    bandwidth = {"gpu_put_bw", "a kernel's puts from GPU memory, direct where that can be",
                 PERF_STREAM, 32, 0, depth_of_window,
                 setup_bandwidth, connect_bandwidth, prepare_bandwidth, round_bandwidth,
                 verify_bandwidth, teardown};
/* clang-format on */

PERF_TEST(latency)
PERF_TEST(direct)
PERF_TEST(bare)
PERF_TEST(rate)
PERF_TEST(bandwidth)
