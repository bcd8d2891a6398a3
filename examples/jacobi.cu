/* Jacobi relaxation on a grid whose rows are shared out among the ranks. Each launches one kernel,
 * which swaps halos with its neighbours between steps. The result must equal, bit for bit, that of
 * one rank working alone.
 *
 *     sidewire run -n 3 ./jacobi
 */
#include <cooperative_groups.h>
#include <sidewire/device.cuh>
#include <stdio.h>
#include <stdlib.h>
#include <vector>

enum { WIDTH = 1024, ROWS = 128 /* for each rank */, STEPS = 100, BLOCKS = 16, THREADS = 256 };
enum { UP, DOWN };

struct neighbour {
    sw_peer_t peer;  /* SW_PEER_NONE at the grid's edge */
    sw_array_t rows; /* its strip */
    sw_remote_t signal;
};

/* Two copies of a rank's rows, the old and the new, each with a halo row above and below. */
struct strip {
    float *cells;
    int height;
    sw_dev_queue_t *queue;
    neighbour sides[2];
    uint64_t *signals; /* the last step whose halo has come from each side */
    sw_status_t *status;
};

static __host__ __device__ int row_of(const strip &s, int step, int y)
{
    return step % 2 * (s.height + 2) + y;
}

/* By one block. The neighbour's answer to the next step shows that both rows are free again. */
static __device__ sw_status_t swap_halo(const strip &s, int side, int step)
{
    const neighbour &other = s.sides[side];
    const float *edge = s.cells + row_of(s, step, side == UP ? 1 : s.height) * WIDTH;
    sw_remote_t halo = sw_array_remote(other.rows, row_of(s, step, side == UP ? s.height + 1 : 0));
    sw_status_t status = sw_dev_put_signal<SW_BLOCK>(s.queue, other.peer, halo, edge,
                                                     WIDTH * sizeof *edge, other.signal, step);
    if (status == SW_OK)
        status =
            sw_dev_signal_wait<SW_BLOCK>(s.queue, other.peer, &s.signals[side], SW_CMP_GE, step);
    return status == SW_OK && step == STEPS ? sw_dev_flush<SW_BLOCK>(s.queue) : status;
}

static __global__ void relax(strip s)
{
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    for (int step = 1; step <= STEPS && *s.status == SW_OK; step++) {
        const float *old = s.cells + row_of(s, step - 1, 1) * WIDTH;
        float *next = s.cells + row_of(s, step, 1) * WIDTH;
        for (int i = grid.thread_rank(); i < s.height * WIDTH; i += grid.size())
            if (i % WIDTH > 0 && i % WIDTH < WIDTH - 1)
                next[i] = (old[i - 1] + old[i + 1] + old[i - WIDTH] + old[i + WIDTH]) / 4;
        grid.sync();
        if (blockIdx.x <= DOWN && s.sides[blockIdx.x].peer != SW_PEER_NONE)
            if (sw_status_t status = swap_halo(s, blockIdx.x, step))
                *s.status = status;
        grid.sync();
    }
}

static void fail(const char *what, const char *why)
{
    fprintf(stderr, "jacobi: %s: %s\n", what, why);
    exit(1);
}

static void check(sw_status_t status, const char *what)
{
    if (status != SW_OK)
        fail(what, sw_error());
}

static void check(cudaError_t error, const char *what)
{
    if (error != cudaSuccess)
        fail(what, cudaGetErrorString(error));
}

/* A strip with no neighbours yet, whose upper halo is row `top` of the whole grid. */
static strip make_strip(int top, int height)
{
    strip s = {};
    s.height = height;
    std::vector<float> cells(2 * (height + 2) * WIDTH);
    for (size_t i = 0; i < cells.size(); i++)
        cells[i] = (float)((top * WIDTH + i % (cells.size() / 2)) * 2654435761u % 1000);
    check(cudaMalloc(&s.cells, cells.size() * sizeof(float)), "allocate the grid");
    check(cudaMemcpy(s.cells, cells.data(), cells.size() * sizeof(float), cudaMemcpyDefault),
          "fill it");
    check(cudaMalloc(&s.status, sizeof *s.status), "allocate a status");
    check(cudaMemset(s.status, 0, sizeof *s.status), "clear it");
    check(cudaDeviceSynchronize(), "finish both");
    return s;
}

/* Runs the kernel, and returns ROWS rows of its result from `top` on. */
static std::vector<float> solve(strip s, int top, sw_gpu_queue_t *queue)
{
    void *arguments[] = {&s};
    check(cudaLaunchCooperativeKernel((void *)relax, BLOCKS, THREADS, arguments), "launch");
    sw_status_t status;
    check(cudaMemcpy(&status, s.status, sizeof status, cudaMemcpyDefault), "run the kernel");
    check(sw_gpu_queue_check(queue), "the kernel's commands");
    if (status != SW_OK)
        fail("the kernel", sw_status_name(status));
    std::vector<float> rows(ROWS * WIDTH);
    check(cudaMemcpy(rows.data(), s.cells + row_of(s, STEPS, top + 1) * WIDTH,
                     rows.size() * sizeof(float), cudaMemcpyDefault),
          "fetch the result");
    return rows;
}

static void meet_neighbours(sw_worker_t *worker, sw_domain_t *domain, sw_gpu_queue_t *queue,
                            strip &s)
{
    uint32_t rank = sw_domain_rank(domain), ranks = sw_domain_size(domain);
    sw_region_options_t pinned = {sizeof pinned, 0, SW_MEMORY_PINNED, NULL};
    sw_region_t *cells, *signals;
    check(sw_region_register(worker, s.cells, 2 * (ROWS + 2) * WIDTH * sizeof(float), NULL, &cells),
          "register the grid");
    check(sw_region_alloc(worker, 2 * sizeof(uint64_t), &pinned, &signals), "allocate signals");
    s.signals = (uint64_t *)sw_region_address(signals);
    s.queue = sw_gpu_queue_device(queue);

    sw_region_desc_t mine;
    std::vector<sw_region_desc_t> descs(ranks);
    std::vector<sw_remote_t> words(ranks);
    check(sw_region_export(cells, &mine), "describe the grid");
    check(sw_domain_exchange(domain, &mine, descs.data(), sizeof mine), "share it");
    check(sw_domain_share(domain, signals, words.data()), "share the signals");
    for (int side : {UP, DOWN}) {
        uint32_t other = side == UP ? rank - 1 : rank + 1;
        if (other >= ranks)
            continue;
        neighbour &n = s.sides[side];
        n.peer = sw_domain_peer(domain, other);
        n.signal = sw_remote_at(words[other], (side == UP ? DOWN : UP) * sizeof(uint64_t));
        check(sw_array_cut(&descs[other], WIDTH * sizeof(float), &n.rows), "cut a grid into rows");
        /* Direct on this host; otherwise the same kernel goes through the worker. */
        check(sw_gpu_queue_map(queue, n.peer, n.rows.start, NULL), "map a neighbour's grid");
        check(sw_gpu_queue_map(queue, n.peer, n.signal, NULL), "map its signals");
    }
}

int main()
{
    sw_worker_t *worker;
    sw_domain_t *domain;
    sw_gpu_queue_t *queue;
    check(sw_worker_create(NULL, &worker), "start a worker");
    check(sw_domain_join(worker, NULL, &domain), "join the domain");
    int rank = (int)sw_domain_rank(domain), ranks = (int)sw_domain_size(domain), gpus;
    check(cudaGetDeviceCount(&gpus), "count the GPUs");
    check(cudaSetDevice(rank % gpus), "choose one");
    check(sw_gpu_queue_create(worker, NULL, &queue), "create a GPU queue");

    strip whole = make_strip(0, ranks * ROWS), part = make_strip(rank * ROWS, ROWS);
    std::vector<float> expected = solve(whole, rank * ROWS, queue);
    meet_neighbours(worker, domain, queue, part);
    if (solve(part, 0, queue) != expected)
        fail("the result", "it differs from a single rank's");
    printf("rank %d of %d: %d steps in one kernel, result verified\n", rank, ranks, STEPS);

    sw_gpu_queue_destroy(queue);
    check(sw_domain_exchange(domain, NULL, NULL, 0), "wait for the other ranks");
    sw_worker_destroy(worker);
    for (const strip &s : {whole, part}) {
        check(cudaFree(s.cells), "free a grid");
        check(cudaFree(s.status), "free a status");
    }
    return 0;
}
