/* A list of scattered blocks beside one contiguous transfer of as many bytes.
 *
 *     sidewire run -n 2 bench-blocks malloc|region [BLOCKS [BLOCK_BYTES]]
 *
 * The blocks are shuffled at both ends. Rank 0 puts and gets, by turns with and without a list, and
 * stamps and checks the first word of every block. It prints the median and range of five runs. */
#include <sidewire/sidewire.h>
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

static uint64_t *stamp(size_t block)
{
    return (uint64_t *)(bytes + block * block_bytes);
}

/* Puts everything and gets it back, and stores both rates in MB/s. */
static void round_trip(bool listed, double *put_rate, double *get_rate)
{
    static uint64_t serial;
    size_t total = count * block_bytes;
    serial += count;
    for (int get = 0; get < 2; get++) {
        for (size_t i = 0; i < count; i++)
            *stamp(i) = get ? 0 : serial + i;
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
    for (size_t i = 0; i < count; i++)
        MUST(*stamp(i) == serial + i);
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
    bool shared = strcmp(argv[1], "region") == 0;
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
    TRY(shared ? sw_region_alloc(worker, total, NULL, &region)
               : sw_region_register(worker, malloc(total), total, NULL, &region));
    bytes = memset(sw_region_address(region), 1, total);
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
