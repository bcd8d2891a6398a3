/* What a process worker costs once it has nothing to do, as a line of JSON: bench-idle SECONDS */
#include <sidewire/sidewire.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static inline void require(bool good, const char *why)
{
    if (!good) {
        fprintf(stderr, "bench-idle: %s\n", why ? why : sw_error());
        exit(1);
    }
}

static void read_proc(long pid, const char *name, char *text, size_t capacity)
{
    snprintf(text, capacity, "/proc/%ld/%s", pid, name);
    FILE *file = fopen(text, "re");
    require(file != NULL, "cannot read the worker's files in /proc");
    text[fread(text, 1, capacity - 1, file)] = '\0';
    fclose(file);
}

/* Some sandboxes lack other processes' CPU clocks, and then scheduler ticks must do. */
static double cpu_seconds(long pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid((pid_t)pid, &clock) == 0 && clock_gettime(clock, &used) == 0)
        return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
    char text[1024];
    read_proc(pid, "stat", text, sizeof text);
    char *at = strrchr(text, ')');
    for (int field = 2; at && field < 14; field++)
        at = strchr(at + 1, ' ');
    require(at != NULL, "cannot read the worker's CPU time");
    double user = strtod(at, &at);
    return (user + strtod(at, NULL)) / (double)sysconf(_SC_CLK_TCK);
}

int main(int argc, char **argv)
{
    double seconds = argc == 2 ? strtod(argv[1], NULL) : 0;
    require(seconds > 0 && seconds < 1000, "usage: bench-idle SECONDS");
    sw_worker_options_t options = {.size = sizeof options, .placement = SW_WORKER_PROCESS};
    sw_worker_info_t info = {.size = sizeof info};
    sw_worker_t *worker;
    sw_domain_t *domain;
    sw_queue_t *queue;
    require(sw_worker_create(&options, &worker) == SW_OK &&
                sw_worker_query(worker, &info) == SW_OK &&
                sw_domain_join(worker, NULL, &domain) == SW_OK &&
                sw_queue_create(worker, NULL, &queue) == SW_OK,
            NULL);

    /* It has carried a message, so its link is open, and has a receive still waiting. */
    sw_peer_t self = sw_domain_peer(domain, 0);
    sw_completion_t done;
    require(sw_recv(queue, self, 1, SW_TAG_EXACT, NULL, 0, 0, 0) == SW_OK &&
                sw_recv(queue, self, 2, SW_TAG_EXACT, NULL, 0, 0, 0) == SW_OK &&
                sw_send(queue, self, 1, NULL, 0, SW_QUIET, 0) == SW_OK &&
                sw_wait(queue, 10000, &done) == SW_OK && done.status == SW_OK,
            NULL);

    double before = cpu_seconds(info.pid);
    usleep((useconds_t)(seconds * 1e6));
    double used = cpu_seconds(info.pid) - before;
    char text[4096];
    read_proc(info.pid, "status", text, sizeof text);
    const char *resident = strstr(text, "VmRSS:");
    require(resident != NULL, "cannot read the worker's resident memory");
    printf("{\"cpu_percent\": %.4f, \"resident_mb\": %.2f}\n", 100 * used / seconds,
           strtod(resident + strlen("VmRSS:"), NULL) / 1024);
    sw_worker_destroy(worker);
    return 0;
}
