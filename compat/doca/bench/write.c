/* The bandwidth of 64 KiB writes between two processes: through the DOCA layer, and by sw_put().
 *
 *     bench-doca-write [--untouched] [WRITES [RUNS]]
 *
 * The writer fills each of a window of buffers before it writes it, and the target reads and checks
 * every word before that buffer is used again. The two count in a shared page, so the target makes
 * no call. With --untouched, one buffer is written again and again and checked only at the end.
 * Runs of each way alternate, with the same kind of worker. Prints a JSON line for each way. */
#include "base/clock.h"

#include <doca_buf_inventory.h>
#include <doca_dev.h>
#include <doca_log.h>
#include <doca_mmap.h>
#include <doca_pe.h>
#include <doca_rdma.h>
#include <sched.h>
#include <sidewire/sidewire.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 64 * 1024, WINDOW = 32, MEMORY = BYTES * WINDOW, MAX_RUNS = 99 };
enum way { DOCA, NATIVE, NATIVE_ALLOCATED, WAYS };

/* Both libraries' success is zero. */
#define MUST(call) ((call) == 0 ? (void)0 : die(#call))

static bool untouched;

/* Writes that have completed, and writes that the target has read. */
static struct {
    _Alignas(128) _Atomic uint64_t written;
    _Alignas(128) _Atomic uint64_t read;
} * counts;

typedef struct {
    enum way way;
    int socket;
    uint8_t *bytes;
    uint64_t posted, finished;

    sw_queue_t *queue;
    sw_peer_t peer;
    sw_remote_t target;

    struct doca_pe *pe;
    struct doca_rdma_task_write *tasks[WINDOW];
} side_t;

static void die(const char *what)
{
    fprintf(stderr, "bench-doca-write: %s failed: %s\n", what, sw_error());
    _exit(1);
}

static size_t offset_of(uint64_t write)
{
    return untouched ? 0 : write % WINDOW * BYTES;
}

static void fill(uint8_t *bytes, uint64_t write)
{
    for (uint64_t i = 0; i < BYTES / sizeof i; i++)
        ((uint64_t *)bytes)[i] = write + i;
}

static void check(const uint8_t *bytes, uint64_t write)
{
    uint64_t wrong = 0;
    for (uint64_t i = 0; i < BYTES / sizeof i; i++)
        wrong |= ((const uint64_t *)bytes)[i] ^ (write + i);
    MUST(wrong);
}

static size_t swap(const side_t *side, const void *mine, size_t length, void *theirs, size_t room)
{
    MUST(send(side->socket, mine, length, MSG_NOSIGNAL) < 0);
    ssize_t got = recv(side->socket, theirs, room, 0);
    MUST(got <= 0);
    return (size_t)got;
}

static void open_native(side_t *side)
{
    sw_worker_t *worker;
    sw_region_t *region;
    MUST(sw_worker_create(NULL, &worker));
    MUST(sw_queue_create(worker, NULL, &side->queue));
    MUST(side->way == NATIVE ? sw_region_register(worker, side->bytes, MEMORY, NULL, &region)
                             : sw_region_alloc(worker, MEMORY, NULL, &region));
    side->bytes = sw_region_address(region);
    struct {
        sw_peer_desc_t peer;
        sw_region_desc_t region;
    } mine, theirs;
    sw_region_info_t info = {.size = sizeof info};
    MUST(sw_peer_create(worker, NULL, &side->peer, &mine.peer));
    MUST(sw_region_export(region, &mine.region));
    swap(side, &mine, sizeof mine, &theirs, sizeof theirs);
    MUST(sw_peer_connect(worker, side->peer, &theirs.peer));
    MUST(sw_region_import(&theirs.region, &info));
    side->target = info.start;
}

static void submit(side_t *side)
{
    size_t offset = offset_of(side->posted);
    struct doca_rdma_task_write *task = side->tasks[side->posted % WINDOW];
    if (!untouched)
        fill(side->bytes + offset, side->posted);
    side->posted++;
    if (side->way != DOCA) {
        MUST(sw_put(side->queue, side->peer, sw_remote_at(side->target, offset),
                    side->bytes + offset, BYTES, 0, 0));
        return;
    }
    MUST(doca_buf_reset_data_len(doca_rdma_task_write_get_dst_buf(task)));
    MUST(doca_task_submit(doca_rdma_task_write_as_task(task)));
}

static void on_write(struct doca_rdma_task_write *task, union doca_data unused,
                     union doca_data also_unused)
{
    (void)unused, (void)also_unused;
    MUST(doca_task_get_status(doca_rdma_task_write_as_task(task)));
}

static void open_doca(side_t *side)
{
    const uint32_t access = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_WRITE;
    struct doca_devinfo **list;
    struct doca_dev *dev;
    struct doca_rdma *rdma;
    MUST(doca_devinfo_create_list(&list, &(uint32_t){0}));
    MUST(doca_dev_open(list[0], &dev));
    MUST(doca_pe_create(&side->pe));
    MUST(doca_rdma_create(dev, &rdma));
    MUST(doca_rdma_set_permissions(rdma, access));
    MUST(doca_rdma_task_write_set_conf(rdma, on_write, on_write, WINDOW));
    MUST(doca_pe_connect_ctx(side->pe, doca_rdma_as_ctx(rdma)));
    MUST(doca_ctx_start(doca_rdma_as_ctx(rdma)));

    const void *mine;
    char theirs[1024];
    size_t length;
    struct doca_rdma_connection *connection;
    MUST(doca_rdma_export(rdma, &mine, &length, &connection));
    MUST(doca_rdma_connect(rdma, theirs, swap(side, mine, length, theirs, sizeof theirs),
                           connection));

    struct doca_mmap *local, *remote;
    void *target;
    MUST(doca_mmap_create(&local));
    MUST(doca_mmap_set_memrange(local, side->bytes, MEMORY));
    MUST(doca_mmap_set_permissions(local, access));
    MUST(doca_mmap_add_dev(local, dev));
    MUST(doca_mmap_start(local));
    MUST(doca_mmap_export_rdma(local, dev, &mine, &length));
    MUST(doca_mmap_create_from_export(NULL, theirs, swap(side, mine, length, theirs, sizeof theirs),
                                      dev, &remote));
    MUST(doca_mmap_get_memrange(remote, &target, &length));

    struct doca_buf_inventory *inventory;
    struct doca_buf *src, *dst;
    MUST(doca_buf_inventory_create(2ul * WINDOW, &inventory));
    MUST(doca_buf_inventory_start(inventory));
    for (unsigned i = 0; i < WINDOW; i++) {
        MUST(doca_buf_inventory_buf_get_by_data(inventory, local, side->bytes + offset_of(i), BYTES,
                                                &src));
        MUST(doca_buf_inventory_buf_get_by_addr(inventory, remote, (char *)target + offset_of(i),
                                                BYTES, &dst));
        MUST(doca_rdma_task_write_allocate_init(rdma, connection, src, dst, (union doca_data){0},
                                                &side->tasks[i]));
    }
}

/* True if a write has completed, which they do in order. */
static bool progress(side_t *side)
{
    if (side->way == DOCA)
        return doca_pe_progress(side->pe);
    sw_completion_t done;
    sw_status_t status = sw_poll(side->queue, &done);
    if (status == SW_ERR_AGAIN)
        return false;
    MUST(status || done.status);
    return true;
}

static void write_until(side_t *side, uint64_t total)
{
    for (uint64_t done; (done = untouched ? side->finished : counts->read) < total;) {
        bool room = side->posted < total && side->posted - done < WINDOW;
        if (room)
            submit(side);
        if (progress(side))
            atomic_store_explicit(&counts->written, ++side->finished, memory_order_release);
        else if (!room)
            sched_yield();
    }
}

static void read_until(const side_t *side, uint64_t total)
{
    for (uint64_t write = 0; write < total; write++) {
        /* The socket has something only if the writer has died. */
        for (unsigned spins = 1; counts->written <= write; spins++, sched_yield())
            MUST(spins % 65536 == 0 && recv(side->socket, &(char){0}, 1, MSG_DONTWAIT) == 0);
        check(side->bytes + offset_of(write), write);
        atomic_store_explicit(&counts->read, write + 1, memory_order_release);
    }
}

/* A fresh process for each side of each run, which ends without cleaning up. */
static void run_side(enum way way, int socket, bool writer, uint64_t writes, int results)
{
    side_t side = {.way = way, .socket = socket, .bytes = aligned_alloc(4096, MEMORY)};
    MUST(!side.bytes);
    way == DOCA ? open_doca(&side) : open_native(&side);
    memset(side.bytes, 0, MEMORY);
    if (writer)
        fill(side.bytes, 0);
    char word = 0;
    uint64_t warm_up = writes / 10 + 1;
    swap(&side, &word, 1, &word, 1);
    if (writer) {
        write_until(&side, warm_up);
        uint64_t start = sw_now();
        write_until(&side, warm_up + writes);
        double rate = (double)writes * BYTES / (1 << 20) / ((double)(sw_now() - start) / 1e9);
        MUST(write(results, &rate, sizeof rate) != sizeof rate);
    } else if (!untouched) {
        read_until(&side, warm_up + writes);
    }
    swap(&side, &word, 1, &word, 1);
    if (untouched)
        check(side.bytes, 0);
    _exit(0);
}

static double run(enum way way, uint64_t writes)
{
    int sockets[2], results[2];
    MUST(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) || pipe(results));
    counts->written = counts->read = 0;
    for (int i = 0; i < 2; i++) {
        pid_t child = fork();
        MUST(child < 0);
        if (child == 0) {
            if (i == 0)
                close(sockets[1]);
            run_side(way, sockets[i], i, writes, results[1]);
        }
        close(sockets[i]);
    }
    for (int i = 0, status; i < 2; i++)
        MUST(wait(&status) < 0 || status != 0);
    double rate;
    MUST(read(results[0], &rate, sizeof rate) != sizeof rate);
    close(results[0]);
    close(results[1]);
    return rate;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    untouched = argc > 1 && strcmp(argv[1], "--untouched") == 0;
    argc -= untouched;
    argv += untouched;
    long writes = argc > 1 ? strtol(argv[1], NULL, 10) : 50000;
    long runs = argc > 2 ? strtol(argv[2], NULL, 10) : 5;
    const char *asked = getenv("SIDEWIRE_WORKER");
    const char *worker = asked ? asked : "adaptive";
    if (argc > 3 || writes < 1 || runs < 1 || runs > MAX_RUNS ||
        (strcmp(worker, "adaptive") != 0 && strcmp(worker, "thread") != 0 &&
         strcmp(worker, "process") != 0)) {
        fputs("Usage: [SIDEWIRE_WORKER=adaptive|thread|process] bench-doca-write [--untouched] "
              "[WRITES [RUNS, at most 99]]\n",
              stderr);
        return 2;
    }
    setenv("SIDEWIRE_WORKER", worker, 0);
    doca_log_backend_create_standard();
    counts = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    MUST(counts == MAP_FAILED);

    static const char *const names[WAYS] = {"doca", "native", "native-allocated"};
    double rates[WAYS][MAX_RUNS];
    for (long i = 0; i < runs; i++)
        for (enum way way = 0; way < WAYS; way++)
            rates[way][i] = run(way, (uint64_t)writes);
    for (enum way way = 0; way < WAYS; way++) {
        qsort(rates[way], (size_t)runs, sizeof(double), ascending);
        printf("{\"way\": \"%s\", \"worker\": \"%s\", \"size\": %d, \"window\": %d, \"runs\": %ld, "
               "\"mb_per_s\": %.0f, \"least\": %.0f, \"most\": %.0f, \"doca_over_this\": %.3f, "
               "\"untouched\": %s, \"verified\": true}\n",
               names[way], worker, BYTES, WINDOW, runs, rates[way][runs / 2], rates[way][0],
               rates[way][runs - 1], rates[DOCA][runs / 2] / rates[way][runs / 2],
               untouched ? "true" : "false");
    }
    return 0;
}
