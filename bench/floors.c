/* What the hardware and the kernel allow, as lines of JSON.
 *
 *     bench-floors memcpy SECONDS SIZE...
 *     bench-floors cache-line|futex SECONDS CPU CPU
 */
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void require(bool good, const char *what)
{
    if (!good) {
        perror(what);
        exit(1);
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void *map(size_t size, int sharing)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    require(bytes != MAP_FAILED, "mmap");
    return bytes;
}

static void copy(double seconds, size_t size)
{
    char *from = memset(map(size, MAP_PRIVATE), 1, size);
    char *to = memcpy(map(size, MAP_PRIVATE), from, size);
    size_t batch = (1 << 22) / size + 1; /* between looks at the clock */
    size_t count = 0;
    double start = now();
    for (; count < 5 || now() - start < seconds; count += batch) {
        for (size_t i = 0; i < batch; i++) {
            memcpy(to, from, size);
            __asm__ volatile("" : : "r"(to) : "memory");
        }
    }
    printf("{\"size\": %zu, \"mb_per_s\": %.1f}\n", size,
           (double)(count * size) / (now() - start) / (1 << 20));
    munmap(from, size);
    munmap(to, size);
}

enum { STOP = -1 };

static void post(atomic_int *word, int value, bool sleeps)
{
    atomic_store_explicit(word, value, memory_order_release);
    if (sleeps)
        syscall(SYS_futex, word, FUTEX_WAKE, 1);
}

static int await_change(atomic_int *word, int old, bool sleeps)
{
    int value;
    while ((value = atomic_load_explicit(word, memory_order_acquire)) == old)
        if (sleeps)
            syscall(SYS_futex, word, FUTEX_WAIT, old, NULL);
    return value;
}

static void pin(pid_t pid, const char *cpu)
{
    cpu_set_t set = {0};
    CPU_SET(strtoul(cpu, NULL, 10), &set);
    require(sched_setaffinity(pid, sizeof set, &set) == 0, "sched_setaffinity");
}

static void bounce(double seconds, bool sleeps, char **cpus)
{
    atomic_int *there = map(4096, MAP_SHARED);
    atomic_int *back = there + 64;
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (int value = 0; (value = await_change(there, value, sleeps)) != STOP;)
            post(back, value, sleeps);
        _exit(0);
    }
    pin(child, cpus[1]);
    pin(0, cpus[0]);
    enum { WARMUP = 256 };
    int count = 0;
    for (double start = now();; count++) {
        if (count == WARMUP)
            start = now();
        if (count > WARMUP && count % WARMUP == 0 && now() - start >= seconds) {
            printf("{\"round_trip_us\": %.4f}\n", (now() - start) / (count - WARMUP) * 1e6);
            break;
        }
        post(there, count + 1, sleeps);
        await_change(back, count, sleeps);
    }
    post(there, STOP, sleeps);
    waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
    double seconds = argc > 3 ? strtod(argv[2], NULL) : 0;
    if (seconds > 0 && strcmp(argv[1], "memcpy") == 0) {
        for (int i = 3; i < argc; i++)
            copy(seconds, strtoull(argv[i], NULL, 10));
    } else if (seconds > 0 && argc == 5) {
        bounce(seconds, strcmp(argv[1], "futex") == 0, argv + 3);
    } else {
        fputs("Usage: bench-floors memcpy SECONDS SIZE... | cache-line|futex SECONDS CPU CPU\n",
              stderr);
        return 2;
    }
    return 0;
}
