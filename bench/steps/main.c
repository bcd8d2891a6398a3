/* Steps as programs take them: write the send buffer, communicate, read the result. run.py starts
 * this under each MPI, and rank 0 prints a line of JSON for each case.
 *
 *     steps [-s] [-d] [-f] [-m MEMORY] [-r RUNS] [-t RUN_MS] -c CPUS [-w CPUS] CASE...
 *
 * -s uses Sidewire, placed by $SIDEWIRE_WORKER, and -d denies it process_vm_readv and its twin.
 * -f gives its collectives the flags with which they promise only what MPI's do.
 * MEMORY is malloc, region or heap. -c lists a CPU for each rank, and -w one for each rank's worker
 * or MPI's threads; a short list starts over. A case is METHOD:OPERATION:BYTES:COMPUTE_US.
 */
#include "steps.h"

#include <dirent.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_BYTES = 1 << 30, LEAST_BUFFER = 16 << 20, METHODS = 5 };

static const char *const operation_names[] = {"exchange", "allreduce", "alltoall", "broadcast",
                                              "allgather"};
static const char *const method_names[] = {"step", "overlap", "latency", "rate", "idle"};
static method_fn *const methods[] = {measure_step, measure_overlap, measure_latency, measure_rate,
                                     measure_idle};

int rank, ranks;
float *out, *in;

/* This rank's entry of a list such as "0,2,4". */
static int own_cpu(const char *list)
{
    const char *entry = list;
    for (int i = 0; i < rank; i++) {
        const char *comma = strchr(entry, ',');
        entry = comma ? comma + 1 : list;
    }
    return (int)strtol(entry, NULL, 10);
}

static void pin(pid_t thread, int cpu)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    require(sched_setaffinity(thread, sizeof one, &one) == 0 || errno == ESRCH, "no such CPU");
}

static void pin_other_threads(int cpu)
{
    DIR *threads = opendir("/proc/self/task");
    require(threads, "cannot list this process's threads");
    for (const struct dirent *entry; (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread > 0 && thread != getpid())
            pin(thread, cpu);
    }
    closedir(threads);
}

/* As a container's default policy does. Threads and processes started later inherit it. */
static void deny_process_vm(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
            "cannot install a seccomp filter");
}

/* Finds which of the names begins the text, and moves past it and its colon. */
static int take_name(const char **text, const char *const *names, int count)
{
    size_t length = strcspn(*text, ":");
    int found = 0;
    while (found < count && (strncmp(names[found], *text, length) != 0 || names[found][length]))
        found++;
    require(found < count && (*text)[length], "a case is METHOD:OPERATION:BYTES:COMPUTE_US");
    *text += length + 1;
    return found;
}

static int parse_case(const char *text, cell_t *cell)
{
    int method = take_name(&text, method_names, METHODS);
    cell->operation = (operation_t)take_name(&text, operation_names, OPERATIONS);
    char *rest;
    long bytes = strtol(text, &rest, 10);
    require(*rest == ':' && bytes >= 4 && bytes <= MOST_BYTES, "a case has 4 bytes to 1 GiB");
    require(cell->operation != EXCHANGE || ranks % 2 == 0, "an exchange needs pairs of ranks");
    cell->count = (int)(bytes / (long)sizeof *out);
    cell->compute_us = strtod(rest + 1, NULL);
    return method;
}

static size_t buffer_bytes(char **cases)
{
    size_t most = LEAST_BUFFER;
    for (cell_t cell; *cases; cases++) {
        size_t copies = methods[parse_case(*cases, &cell)] == measure_rate ? WINDOW : 1;
        size_t bytes = copies * (size_t)cell.count * sizeof *out;
        most = bytes > most ? bytes : most;
    }
    return most;
}

static void run_cases(char **cases, int runs, double run_us)
{
    for (cell_t cell; *cases; cases++) {
        int method = parse_case(*cases, &cell);
        if (rank == 0)
            printf("{\"method\": \"%s\", \"operation\": \"%s\", \"bytes\": %zu, \"compute\": %.3f",
                   method_names[method], operation_names[cell.operation],
                   (size_t)cell.count * sizeof *out, cell.compute_us);
        methods[method](&cell, runs, run_us);
        if (rank == 0) {
            printf("}\n");
            fflush(stdout);
        }
    }
}

int main(int argc, char **argv)
{
    bool sidewire = false;
    bool deny = false;
    bool relaxed = false;
    const char *memory = "malloc";
    const char *cpus = NULL;
    const char *worker_cpus = NULL;
    int runs = 5;
    double run_ms = 15;
    for (int flag; (flag = getopt(argc, argv, "sdfm:r:t:c:w:")) != -1;) {
        require(flag != '?', "run.py starts this program");
        sidewire |= flag == 's';
        deny |= flag == 'd';
        relaxed |= flag == 'f';
        memory = flag == 'm' ? optarg : memory;
        cpus = flag == 'c' ? optarg : cpus;
        worker_cpus = flag == 'w' ? optarg : worker_cpus;
        runs = flag == 'r' ? (int)strtol(optarg, NULL, 10) : runs;
        run_ms = flag == 't' ? strtod(optarg, NULL) : run_ms;
    }
    require(cpus && runs > 0 && runs <= MOST_RUNS, "it needs -c, and 1 to 64 runs");
    char **cases = argv + optind;

    /* Before MPI starts, as a launcher would bind it, so that MPI's memory is near its CPU. */
    const char *launched = getenv("PMIX_RANK") ? getenv("PMIX_RANK") : getenv("PMI_RANK");
    rank = launched ? (int)strtol(launched, NULL, 10) : 0;
    pin(0, own_cpu(cpus));
    /* A launcher gives its ranks a terminal, whose small buffer would split a line. */
    setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    pin(0, own_cpu(cpus));

    char worker_cpu[16] = "";
    if (worker_cpus) {
        snprintf(worker_cpu, sizeof worker_cpu, "%d", own_cpu(worker_cpus));
        pin_other_threads(own_cpu(worker_cpus));
    }
    if (deny)
        deny_process_vm();
    if (sidewire)
        start_sidewire(worker_cpus ? worker_cpu : NULL, relaxed);
    out = make_buffer(memory, buffer_bytes(cases));
    in = make_buffer(memory, buffer_bytes(cases));
    run_cases(cases, runs, run_ms * 1e3);
    stop_sidewire();
    return MPI_Finalize();
}
