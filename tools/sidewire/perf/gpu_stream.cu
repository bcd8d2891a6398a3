/* Rate and bandwidth of the puts that a kernel starts. */
#include "perf/gpu.cuh"

enum : uint64_t { RATE_SLOTS = 1 << 16 };

static __global__ void put_words(job_t job)
{
    sw_status_t status = SW_OK;
    for (uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < job.count && status == SW_OK;
         i += gridDim.x * blockDim.x)
        status = sw_dev_put_value(job.queue, job.peer, sw_remote_at(job.target, i % RATE_SLOTS * 8),
                                  job.base + i);
    flush_and_report(job, status);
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

/* clang-format off */
static const perf_test_t
    rate = {"gpu_put_rate", "inline puts from 2,048 GPU threads, by the worker",
            PERF_STREAM | PERF_WORD, 4096, 0, depth_of_window,
            setup_rate, nullptr, nullptr, round_rate, verify_rate, teardown},
    bandwidth = {"gpu_put_bw", "a kernel's puts from GPU memory, direct where that can be",
                 PERF_STREAM, 32, 0, depth_of_window,
                 setup_bandwidth, connect_bandwidth, prepare_bandwidth, round_bandwidth,
                 verify_bandwidth, teardown};
/* clang-format on */

PERF_TEST(rate)
PERF_TEST(bandwidth)
