/* Round trips that a kernel starts, and their floor. */
#include "perf/gpu.cuh"

#include <sched.h>
#include <thread>
#include <vector>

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
            setup_solo, nullptr, nullptr, round_floor, verify_floor, teardown};
/* clang-format on */

PERF_TEST(latency)
PERF_TEST(direct)
PERF_TEST(bare)
