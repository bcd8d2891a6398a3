/* Two ranks' kernels write into each other's GPU memory and wait on signals, round after round,
 * with no host call in between.
 *
 *     nvcc gpu_write.cu $(pkg-config --cflags --libs-only-L sidewire) -lsidewire -o gpu_write
 *     sidewire run -n 2 ./gpu_write
 */
#include <sidewire/device.cuh>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 20, WORDS = 64 * 1024, THREADS = 256 };

/* In GPU memory. A rank can run one round ahead of its peer, so there are two of each. */
struct buffers {
    uint32_t out[2][WORDS], in[2][WORDS];
};

/* In pinned memory, which both the kernel and the host can see. */
struct mailbox {
    uint64_t arrived; /* the peer's signal: the last round that it has written */
    sw_status_t status;
    int wrong;
};

struct job {
    sw_dev_queue_t *queue;
    uint32_t rank;
    sw_peer_t peer;
    buffers *data;
    mailbox *box;
    sw_remote_t their_data, their_box;
};

static __device__ uint32_t word_of(uint32_t rank, int round, int index)
{
    return (uint32_t)index * 2654435761u + (uint32_t)round * 2 + rank;
}

static __global__ void exchange(job job)
{
    sw_status_t status = SW_OK;
    for (int round = 1; round <= ROUNDS && status == SW_OK; round++) {
        uint32_t *out = job.data->out[round % 2], *in = job.data->in[round % 2];
        for (int i = threadIdx.x; i < WORDS; i += THREADS)
            out[i] = word_of(job.rank, round, i);

        /* The whole block makes these calls together. */
        sw_remote_t target = sw_remote_at(job.their_data, (char *)in - (char *)job.data);
        status = sw_dev_put_signal<SW_BLOCK>(job.queue, job.peer, target, out, WORDS * sizeof *out,
                                             job.their_box, round);
        if (status == SW_OK)
            status = sw_dev_signal_wait<SW_BLOCK>(job.queue, job.peer, &job.box->arrived, SW_CMP_GE,
                                                  round);
        for (int i = threadIdx.x; i < WORDS && status == SW_OK; i += THREADS)
            if (in[i] != word_of(1 - job.rank, round, i))
                job.box->wrong = 1;
    }
    if (status == SW_OK)
        status = sw_dev_flush<SW_BLOCK>(job.queue);
    if (threadIdx.x == 0)
        job.box->status = status;
}

static void fail(const char *what, const char *why)
{
    fprintf(stderr, "gpu_write: %s: %s\n", what, why);
    exit(1); /* the worker ends with its program, however that ends */
}

static void check(sw_status_t status, const char *what)
{
    if (status != SW_OK)
        fail(what, sw_error());
}

/* Allocates a region on each rank, and learns where the other rank's is. */
static void *allocate(sw_worker_t *worker, sw_domain_t *domain, sw_memory_t memory, size_t length,
                      sw_remote_t *theirs)
{
    sw_region_options_t options = {};
    options.size = sizeof options;
    options.memory = memory;
    sw_region_t *region;
    sw_remote_t starts[2];
    check(sw_region_alloc(worker, length, &options, &region), "allocate memory");
    check(sw_domain_share(domain, region, starts), "share it");
    *theirs = starts[1 - sw_domain_rank(domain)];
    return sw_region_address(region);
}

static void run(sw_domain_t *domain, sw_gpu_queue_t *queue, const job &job, sw_path_t path)
{
    job.box->arrived = 0;
    check(sw_domain_exchange(domain, NULL, NULL, 0), "wait for the other rank");
    exchange<<<1, THREADS>>>(job);
    cudaError_t error = cudaGetLastError();
    if (error != cudaSuccess || (error = cudaDeviceSynchronize()) != cudaSuccess)
        fail("run the kernel", cudaGetErrorString(error));
    check(sw_gpu_queue_check(queue), "the kernel's commands");
    if (job.box->status != SW_OK || job.box->wrong)
        fail("the kernel", job.box->wrong ? "wrong data" : sw_status_name(job.box->status));
    printf("rank %u: %d rounds %s, data verified\n", job.rank, ROUNDS,
           path == SW_PATH_DIRECT ? "by the kernel's own threads" : "through the worker");
}

int main()
{
    sw_worker_t *worker;
    sw_domain_t *domain;
    sw_gpu_queue_t *queue;
    check(sw_worker_create(NULL, &worker), "start a worker");
    check(sw_domain_join(worker, NULL, &domain), "join the domain");
    if (sw_domain_size(domain) != 2)
        fail("needs two ranks", "sidewire run -n 2 gpu_write");
    check(sw_gpu_queue_create(worker, NULL, &queue), "create a GPU queue");

    job job = {};
    job.queue = sw_gpu_queue_device(queue);
    job.rank = sw_domain_rank(domain);
    job.peer = sw_domain_peer(domain, 1 - job.rank);
    job.data = (buffers *)allocate(worker, domain, SW_MEMORY_GPU, sizeof(buffers), &job.their_data);
    job.box =
        (mailbox *)allocate(worker, domain, SW_MEMORY_PINNED, sizeof(mailbox), &job.their_box);
    run(domain, queue, job, SW_PATH_WORKER);

    /* Where the peer's memory can be mapped, the same kernel now copies into it by itself. */
    sw_path_t path;
    check(sw_gpu_queue_map(queue, job.peer, job.their_data, &path), "map the peer's memory");
    if (path == SW_PATH_DIRECT)
        check(sw_gpu_queue_map(queue, job.peer, job.their_box, NULL), "map the peer's signal");
    run(domain, queue, job, path);

    sw_gpu_queue_destroy(queue);
    check(sw_domain_exchange(domain, NULL, NULL, 0), "wait for the other rank");
    sw_worker_destroy(worker);
    return 0;
}
