/* What peers cost a process worker, as a line of JSON from rank 0:
 *
 *     sidewire run -n 64 bench-peers-memory      (SIDEWIRE_LINK chooses the link)
 *
 * Memory is the worker's resident private and shared memory, without its code; a ring that two
 * workers share counts in full for both. */
#include <sidewire/sidewire.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Enough each way to touch all of a link's ring. */
enum { MESSAGES = 24, BYTES = 4096, IDLE_SECONDS = 2 };

#define MUST(condition) ((condition) ? (void)0 : die(#condition))
#define TRY(call) MUST((call) == SW_OK)

static _Noreturn void die(const char *what)
{
    fprintf(stderr, "bench-peers-memory: not %s: %s\n", what, sw_error());
    exit(1);
}

static double resident_kb(pid_t pid)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", pid);
    FILE *file = fopen(line, "re");
    MUST(file);
    double total = 0;
    while (fgets(line, sizeof line, file))
        if (strncmp(line, "RssAnon:", 8) == 0 || strncmp(line, "RssShmem:", 9) == 0)
            total += strtod(strchr(line, ':') + 1, NULL);
    fclose(file);
    MUST(total > 0);
    return total;
}

static double idle_percent(pid_t pid)
{
    clockid_t clock;
    struct timespec start;
    struct timespec end;
    MUST(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &start) == 0);
    sleep(IDLE_SECONDS);
    MUST(clock_gettime(clock, &end) == 0);
    double used =
        (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
    return 100 * used / IDLE_SECONDS;
}

/* With the ranks that lie `first` to `last` places away, either way round. */
static void exchange(sw_domain_t *domain, sw_queue_t *queue, uint32_t first, uint32_t last)
{
    static uint32_t out[BYTES / 4];
    static uint32_t in[MESSAGES][BYTES / 4];
    uint32_t rank = sw_domain_rank(domain);
    uint32_t size = sw_domain_size(domain);
    out[BYTES / 4 - 1] = rank;
    for (uint32_t step = first; step <= last; step++) {
        uint32_t from = (rank + size - step) % size;
        for (int i = 0; i < MESSAGES; i++) {
            TRY(sw_recv(queue, sw_domain_peer(domain, from), 0, 0, in[i], BYTES, 0, 0));
            TRY(sw_send(queue, sw_domain_peer(domain, (rank + step) % size), 0, out, BYTES, 0, 0));
        }
        for (int i = 0; i < 2 * MESSAGES; i++) {
            sw_completion_t done;
            TRY(sw_wait(queue, 60000, &done));
            TRY(done.status);
        }
        for (int i = 0; i < MESSAGES; i++)
            MUST(in[i][BYTES / 4 - 1] == from);
    }
}

/* Between two barriers, so that no other rank is a stage ahead. */
static double settled_kb(sw_domain_t *domain, pid_t pid)
{
    TRY(sw_domain_exchange(domain, NULL, NULL, 0));
    double kb = resident_kb(pid);
    TRY(sw_domain_exchange(domain, NULL, NULL, 0));
    return kb;
}

int main(void)
{
    sw_worker_options_t options = {.size = sizeof options, .placement = SW_WORKER_PROCESS};
    sw_worker_info_t info = {.size = sizeof info};
    sw_worker_t *worker;
    sw_queue_t *queue;
    sw_domain_t *domain;
    sw_domain_t *unused;
    TRY(sw_worker_create(&options, &worker));
    TRY(sw_worker_query(worker, &info));
    TRY(sw_queue_create(worker, NULL, &queue));
    pid_t pid = (pid_t)info.pid;
    double alone = resident_kb(pid);

    /* The first domain and the first two neighbours pay for the transport, which the rest share. */
    TRY(sw_domain_join(worker, NULL, &domain));
    uint32_t size = sw_domain_size(domain);
    MUST(size >= 8);
    double joined = settled_kb(domain, pid);
    TRY(sw_domain_join(worker, NULL, &unused));
    double per_unused = (settled_kb(domain, pid) - joined) / size;
    exchange(domain, queue, 1, 1);
    exchange(domain, queue, size - 1, size - 1);
    double started = settled_kb(domain, pid);
    exchange(domain, queue, 2, size - 2);
    double all = settled_kb(domain, pid);

    sw_peer_info_t peer = {.size = sizeof peer};
    TRY(sw_peer_query(worker, sw_domain_peer(domain, 1), &peer));
    if (sw_domain_rank(domain) == 0)
        printf("{\"ranks\": %u, \"link\": \"%.*s\", \"alone_kb\": %.0f, \"two_peers_kb\": %.0f, "
               "\"all_peers_kb\": %.0f, \"used_peer_kb\": %.1f, \"unused_peer_kb\": %.1f, "
               "\"idle_cpu_percent\": %.4f}\n",
               size, (int)strcspn(peer.transport, "/"), peer.transport, alone, started, all,
               (all - started) / (size - 3), per_unused, idle_percent(pid));
    TRY(sw_domain_exchange(domain, NULL, NULL, 0));
    sw_worker_destroy(worker);
    return 0;
}
