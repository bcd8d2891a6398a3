/* A list of scattered blocks beside one contiguous transfer of as many bytes.
 *
 *     sidewire run -n 2 bench-blocks malloc|region|gpu [BLOCKS [BLOCK_BYTES]]
 *
 * The blocks are shuffled at both ends. Rank 0 puts and gets, by turns with and without a list, and
 * stamps and checks the first word of every block. It prints the median and range of five runs. */
#include <dlfcn.h>
#include <sidewire/gpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { RUNS = 5 };

#define MUST(condition) ((condition) ? (void)0 : die(#condition))
#define TRY(call) MUST((call) == SW_OK)

static sw_queue_t *queue;
static sw_peer_t other;
static uint8_t *bytes;
static size_t count, block_bytes;
static sw_block_t *blocks;
static sw_remote_t theirs;
static uint64_t *stamps;

/* The CUDA driver's CUDA_MEMCPY2D, and the call that takes it; NULL for host memory. */
typedef struct {
    struct {
        uint64_t x, y, memory, host, address, array, pitch;
    } from, to;
    uint64_t width, height;
} rows_t;

static int (*copy_rows)(const rows_t *);

static _Noreturn void die(const char *what)
{
    fprintf(stderr, "bench-blocks: not %s: %s\n", what, sw_error());
    exit(1);
}

static double seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void finish(void)
{
    sw_completion_t done;
    TRY(sw_wait(queue, -1, &done));
    TRY(done.status);
}

static void shuffle_blocks(void)
{
    unsigned short random[3] = {1};
    for (size_t i = 0; i < count; i++) {
        sw_block_t *local = &blocks[(size_t)nrand48(random) % (i + 1)];
        sw_block_t *remote = &blocks[(size_t)nrand48(random) % (i + 1)];
        blocks[i] = (sw_block_t){local->local, remote->remote, block_bytes};
        local->local = bytes + i * block_bytes;
        remote->remote = sw_remote_at(theirs, i * block_bytes);
    }
}

/* Between `stamps` and the first word of each block. */
static void copy_stamps(bool to_blocks)
{
    enum { ANY_MEMORY = 4 };
    rows_t rows = {.width = sizeof *stamps, .height = count};
    rows.from.memory = rows.to.memory = ANY_MEMORY;
    (to_blocks ? &rows.from : &rows.to)->address = (uintptr_t)stamps;
    (to_blocks ? &rows.from : &rows.to)->pitch = sizeof *stamps;
    (to_blocks ? &rows.to : &rows.from)->address = (uintptr_t)bytes;
    (to_blocks ? &rows.to : &rows.from)->pitch = block_bytes;
    if (copy_rows)
        MUST(copy_rows(&rows) == 0);
    for (size_t i = 0; i < count && !copy_rows; i++)
        memcpy((void *)(rows.to.address + i * rows.to.pitch),
               (void *)(rows.from.address + i * rows.from.pitch), sizeof *stamps);
}

/* Puts everything and gets it back, and stores both rates in MB/s. */
static void round_trip(bool listed, double *put_rate, double *get_rate)
{
    static uint64_t serial;
    size_t total = count * block_bytes;
    serial += count;
    for (int get = 0; get < 2; get++) {
        for (size_t i = 0; i < count; i++)
            stamps[i] = get ? 0 : serial + i;
        copy_stamps(true);
        double start = seconds();
        if (listed)
            TRY((get ? sw_get_list : sw_put_list)(queue, other, blocks, count, (sw_remote_t){0}, 0,
                                                  0, 0));
        else
            TRY(get ? sw_get(queue, other, theirs, bytes, total, 0, 0)
                    : sw_put(queue, other, theirs, bytes, total, 0, 0));
        finish();
        *(get ? get_rate : put_rate) = (double)total / (1 << 20) / (seconds() - start);
    }
    copy_stamps(false);
    for (size_t i = 0; i < count; i++)
        MUST(stamps[i] == serial + i);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(void)
{
    double rates[2][2][RUNS]; /* by get, and then by list */
    shuffle_blocks();
    for (int run = -1; run < RUNS; run++) /* the first maps the pages, and is overwritten */
        for (int listed = run < 0, at = run < 0 ? 0 : run; listed < 2; listed++)
            round_trip(listed, &rates[0][listed][at], &rates[1][listed][at]);
    for (int get = 0; get < 2; get++) {
        double *whole = rates[get][0];
        double *list = rates[get][1];
        qsort(whole, RUNS, sizeof *whole, ascending);
        qsort(list, RUNS, sizeof *list, ascending);
        printf("%s: list %.0f MB/s (%.0f to %.0f), contiguous %.0f (%.0f to %.0f), ratio %.2f\n",
               get ? "get" : "put", list[RUNS / 2], list[0], list[RUNS - 1], whole[RUNS / 2],
               whole[0], whole[RUNS - 1], list[RUNS / 2] / whole[RUNS / 2]);
    }
}

int main(int argc, char **argv)
{
    MUST(argc > 1);
    bool on_gpu = strcmp(argv[1], "gpu") == 0;
    bool shared = on_gpu || strcmp(argv[1], "region") == 0;
    count = argc > 2 ? strtoul(argv[2], NULL, 10) : 100000;
    block_bytes = argc > 3 ? strtoul(argv[3], NULL, 10) : 16384;
    MUST((shared || strcmp(argv[1], "malloc") == 0) && count > 0 && block_bytes > 0 &&
         block_bytes % 8 == 0);

    sw_worker_t *worker;
    sw_domain_t *domain;
    sw_region_t *region;
    sw_remote_t starts[2];
    size_t total = count * block_bytes;
    TRY(sw_worker_create(NULL, &worker));
    TRY(sw_domain_join(worker, NULL, &domain));
    MUST(sw_domain_size(domain) == 2);
    TRY(sw_queue_create(worker, NULL, &queue));
    sw_region_options_t options = {.size = sizeof options,
                                   .memory = on_gpu ? SW_MEMORY_GPU : SW_MEMORY_HOST};
    TRY(shared ? sw_region_alloc(worker, total, &options, &region)
               : sw_region_register(worker, malloc(total), total, NULL, &region));
    bytes = sw_region_address(region);
    if (on_gpu) {
        TRY(sw_gpu_select(NULL, NULL));
        MUST(*(void **)&copy_rows = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemcpy2D_v2"));
    } else {
        memset(bytes, 1, total);
    }
    MUST(stamps = calloc(count, sizeof *stamps));
    MUST(blocks = calloc(count, sizeof *blocks));
    TRY(sw_domain_share(domain, region, starts));
    uint32_t rank = sw_domain_rank(domain);
    other = sw_domain_peer(domain, 1 - rank);
    theirs = starts[1 - rank];

    if (rank == 0)
        measure();
    TRY(rank == 0 ? sw_send(queue, other, 0, NULL, 0, 0, 0)
                  : sw_recv(queue, other, 0, 0, NULL, 0, 0, 0));
    finish();
    sw_worker_destroy(worker);
    return 0;
}
