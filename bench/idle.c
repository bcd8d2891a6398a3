/* What a process worker costs once it has nothing to do, as a line of JSON.
 * With `gpu`, it has a GPU queue to watch, and a GPU region. */
#include <sidewire/gpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static _Noreturn void fail(const char *why)
{
    fprintf(stderr, "bench-idle: %s\n", why);
    exit(1);
}

static void check(sw_status_t status)
{
    if (status != SW_OK)
        fail(sw_error());
}

static void read_proc(long pid, const char *name, char *text, size_t capacity)
{
    snprintf(text, capacity, "/proc/%ld/%s", pid, name);
    FILE *file = fopen(text, "re");
    if (!file)
        fail("cannot read the worker's files in /proc");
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
    if (!at)
        fail("cannot read the worker's CPU time");
    double user = strtod(at, &at);
    return (user + strtod(at, NULL)) / (double)sysconf(_SC_CLK_TCK);
}

int main(int argc, char **argv)
{
    bool gpu = argc == 3 && strcmp(argv[2], "gpu") == 0;
    double seconds = argc == 2 + gpu ? strtod(argv[1], NULL) : 0;
    if (!(seconds > 0 && seconds < 1000))
        fail("usage: bench-idle SECONDS [gpu]");
    sw_worker_options_t options = {.size = sizeof options, .placement = SW_WORKER_PROCESS};
    sw_worker_info_t info = {.size = sizeof info};
    sw_worker_t *worker;
    sw_domain_t *domain;
    sw_queue_t *queue;
    check(sw_worker_create(&options, &worker));
    check(sw_worker_query(worker, &info));
    check(sw_domain_join(worker, NULL, &domain));
    check(sw_queue_create(worker, NULL, &queue));

    /* It has carried a message, so its link is open, and has a receive still waiting. */
    sw_peer_t self = sw_domain_peer(domain, 0);
    sw_completion_t done;
    check(sw_recv(queue, self, 1, SW_TAG_EXACT, NULL, 0, 0, 0));
    check(sw_recv(queue, self, 2, SW_TAG_EXACT, NULL, 0, 0, 0));
    check(sw_send(queue, self, 1, NULL, 0, SW_QUIET, 0));
    check(sw_wait(queue, 10000, &done));
    check(done.status);
    if (gpu) {
        sw_region_options_t on_gpu = {.size = sizeof on_gpu, .memory = SW_MEMORY_GPU};
        sw_region_t *region;
        sw_gpu_queue_t *gpu_queue;
        check(sw_region_alloc(worker, 1, &on_gpu, &region));
        check(sw_gpu_queue_create(worker, NULL, &gpu_queue));
        usleep(200000); /* until its naps have grown to their full length */
    }

    double before = cpu_seconds(info.pid);
    usleep((useconds_t)(seconds * 1e6));
    double used = cpu_seconds(info.pid) - before;
    char text[4096];
    read_proc(info.pid, "status", text, sizeof text);
    const char *resident = strstr(text, "VmRSS:");
    if (!resident)
        fail("cannot read the worker's resident memory");
    printf("{\"cpu_percent\": %.4f, \"resident_mb\": %.2f}\n", 100 * used / seconds,
           strtod(resident + strlen("VmRSS:"), NULL) / 1024);
    sw_worker_destroy(worker);
    return 0;
}
