/* How long an operation takes alone, and how much of it hides behind computation. compare.py runs
 * it.
 *
 *     overlap mpi|allocated|ordinary RUNS RUN_MS still|touched OPERATION:BYTES:COMPUTE_US...
 *
 * A step posts the operation, spins without a call into either library, and waits. Each case is
 * timed with no computation, with as much as that took, and with COMPUTE_US; a COMPUTE_US of zero
 * asks for the first only. With `touched`, the program writes and reads its buffers between steps.
 * Prints a line of JSON for each run, with times in microseconds averaged over steps and ranks.
 */
#include <dirent.h>
#include <sched.h>
#include <sidewire/collective.h>
#include <sidewire/mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MOST_BYTES = 64 << 20, TIMEOUT_MS = 30000, FEWEST_STEPS = 3, MOST_STEPS = 2000 };

typedef enum { EXCHANGE, ALLREDUCE, ALLTOALL, OPERATIONS } operation_t;
static const char *const names[] = {"exchange", "allreduce", "alltoall"};

typedef struct {
    double total, exposed; /* a step, and the part of it that was not computation */
} timing_t;

static int rank, ranks;
static sw_worker_t *worker;
static sw_domain_t *domain;
static sw_queue_t *queue; /* NULL when MPI does the work */
static float *out, *in;
static bool touched;

static void require(bool holds, const char *problem)
{
    if (!holds) {
        fprintf(stderr, "overlap: rank %d: %s\n", rank, problem);
        MPI_Abort(MPI_COMM_WORLD, 1);
        exit(1);
    }
}

static void check(sw_status_t status)
{
    if (status != SW_OK)
        require(false, sw_error());
}

static double now_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

/* Each rank has two CPUs: its program's, and one for a worker or for MPI's threads. */
static int cpu_for(const cpu_set_t *allowed, bool helper)
{
    int skip = (2 * rank + helper) % CPU_COUNT(allowed);
    int cpu = 0;
    while (!CPU_ISSET(cpu, allowed) || skip-- > 0)
        cpu++;
    return cpu;
}

static void pin_threads(const cpu_set_t *allowed)
{
    DIR *threads = opendir("/proc/self/task");
    require(threads, "cannot list this process's threads");
    for (const struct dirent *entry; (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(cpu_for(allowed, thread != getpid()), &one);
        if (thread > 0)
            sched_setaffinity(thread, sizeof one, &one);
    }
    closedir(threads);
}

static void start_sidewire(int cpu)
{
    char cpus[16];
    snprintf(cpus, sizeof cpus, "%d", cpu);
    sw_worker_options_t options = {.size = sizeof options, .cpus = cpus};
    check(sw_worker_create(&options, &worker));
    check(sw_domain_join_mpi(worker, MPI_COMM_WORLD, &domain));
    check(sw_queue_create(worker, NULL, &queue));
}

static float *make_buffer(bool allocated)
{
    sw_region_t *region;
    if (!allocated)
        return aligned_alloc(4096, MOST_BYTES);
    check(sw_region_alloc(worker, MOST_BYTES, NULL, &region));
    return sw_region_address(region);
}

/* Both return how many requests they made. */
static int post_mpi(operation_t operation, int count, MPI_Request *requests)
{
    if (operation == EXCHANGE) {
        MPI_Irecv(in, count, MPI_FLOAT, rank ^ 1, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, count, MPI_FLOAT, rank ^ 1, 0, MPI_COMM_WORLD, &requests[1]);
        return 2;
    }
    if (operation == ALLREDUCE)
        MPI_Iallreduce(out, in, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, requests);
    else
        MPI_Ialltoall(out, count / ranks, MPI_FLOAT, in, count / ranks, MPI_FLOAT, MPI_COMM_WORLD,
                      requests);
    return 1;
}

static int post_sidewire(operation_t operation, size_t count)
{
    if (operation == EXCHANGE) {
        sw_peer_t other = sw_domain_peer(domain, (uint32_t)rank ^ 1);
        check(sw_recv(queue, other, 0, SW_TAG_EXACT, in, count * sizeof *in, 0, 0));
        check(sw_send(queue, other, 0, out, count * sizeof *out, 0, 0));
        return 2;
    }
    if (operation == ALLREDUCE)
        check(sw_allreduce(queue, sw_team_all(domain), out, in, count, SW_FLOAT, SW_SUM, 0, 0));
    else
        check(sw_alltoall(queue, sw_team_all(domain), out, in, count / (size_t)ranks, SW_FLOAT, 0,
                          0));
    return 1;
}

static timing_t step(operation_t operation, int count, double compute)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    for (int i = 0; touched && i < count; i += 64 / sizeof *in) {
        ((volatile float *)out)[i] = out[i];
        (void)((volatile float *)in)[i];
    }
    MPI_Barrier(MPI_COMM_WORLD);

    double start = now_us();
    int open =
        queue ? post_sidewire(operation, (size_t)count) : post_mpi(operation, count, requests);
    double posted = now_us();
    double computed = posted;
    while (computed - posted < compute)
        computed = now_us();
    if (!queue)
        MPI_Waitall(open, requests, statuses);
    for (sw_completion_t done; queue && open > 0; open--) {
        check(sw_wait(queue, TIMEOUT_MS, &done));
        check(done.status);
    }
    double total = now_us() - start;
    return (timing_t){total, total - (computed - posted)};
}

/* Over steps and ranks, so the same on every rank. */
static double mean(double sum, int steps)
{
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum / steps / ranks;
}

static double measure(operation_t operation, int count, double compute, int steps)
{
    double sum = 0;
    for (int i = 0; i < steps; i++)
        sum += step(operation, count, compute).total;
    return mean(sum, steps);
}

/* The time alone, and what shows of it beside as much computation. The two kinds of step alternate,
 * and a rank computes for as long as its own last one took: cores differ in speed, from each other
 * and from one millisecond to the next, and a common mean would count that as lost overlap. */
static timing_t measure_overlap(operation_t operation, int count, int steps)
{
    timing_t sums = {0, 0};
    for (int i = 0; i < steps; i++) {
        double alone = step(operation, count, 0).total;
        sums.total += alone;
        sums.exposed += step(operation, count, alone).exposed;
    }
    sums.total = mean(sums.total, steps);
    sums.exposed = mean(sums.exposed, steps);
    return sums;
}

/* Small enough for sums to be exact. */
static int value(int owner, int index, int run)
{
    return ((index ^ index >> 12) & 0xfff) + 5 * owner + run;
}

static bool verify(operation_t operation, int count, int run)
{
    int block = operation == ALLTOALL ? count / ranks : count;
    int wrong = 0;
    for (int from = 0; from < (operation == ALLTOALL ? ranks : 1); from++) {
        for (int i = 0; i < block; i++) {
            int expected = operation == EXCHANGE ? value(rank ^ 1, i, run)
                           : operation == ALLTOALL
                               ? value(from, rank * block + i, run)
                               : (value(0, i, run) + value(ranks - 1, i, run)) * ranks / 2;
            wrong |= in[from * block + i] != (float)expected;
        }
    }
    return !wrong;
}

static void run_case(const char *text, int runs, double run_us)
{
    size_t name_length = strcspn(text, ":");
    operation_t operation = 0;
    while (operation < OPERATIONS && strncmp(names[operation], text, name_length) != 0)
        operation++;
    require(operation < OPERATIONS && text[name_length], "a case is OPERATION:BYTES:COMPUTE_US");
    char *rest;
    long bytes = strtol(text + name_length + 1, &rest, 10);
    require(*rest == ':' && bytes >= 4 && bytes <= MOST_BYTES, "a case has 4 bytes to 64 MiB");
    double compute = strtod(rest + 1, NULL);
    int count = (int)(bytes / (long)sizeof *out);

    int steps = FEWEST_STEPS;
    for (int run = 0; run < runs; run++) {
        for (int i = 0; i < count; i++)
            out[i] = (float)value(rank, i, run);
        measure(operation, count, 0, run == 0 ? 2 : 1);
        if (run == 0) {
            double fitting = run_us / measure(operation, count, 0, 2);
            steps = fitting < steps ? steps : fitting > MOST_STEPS ? MOST_STEPS : (int)fitting;
        }
        timing_t alone = compute > 0 ? measure_overlap(operation, count, steps)
                                     : (timing_t){measure(operation, count, 0, steps), 0};
        double stepped = compute > 0 ? measure(operation, count, compute, steps) : 0;
        require(verify(operation, count, run), "the result is wrong");
        if (rank == 0)
            printf("{\"operation\": \"%s\", \"bytes\": %ld, \"steps\": %d, \"alone\": %.3f, "
                   "\"exposed\": %.3f, \"step\": %.3f}\n",
                   names[operation], bytes, steps, alone.total, alone.exposed, stepped);
    }
}

int main(int argc, char **argv)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(argc > 5 && ranks % 2 == 0,
            "usage, on an even number of ranks: overlap mpi|allocated|ordinary RUNS RUN_MS "
            "still|touched OPERATION:BYTES:COMPUTE_US...");
    if (strcmp(argv[1], "mpi") != 0)
        start_sidewire(cpu_for(&allowed, true));
    pin_threads(&allowed);

    bool allocated = strcmp(argv[1], "allocated") == 0;
    out = make_buffer(allocated);
    in = make_buffer(allocated);
    require(out && in, "out of memory");
    touched = strcmp(argv[4], "touched") == 0;
    for (int i = 5; i < argc; i++)
        run_case(argv[i], (int)strtol(argv[2], NULL, 10), strtod(argv[3], NULL) * 1e3);

    sw_worker_destroy(worker);
    if (!allocated) {
        free(out);
        free(in);
    }
    return MPI_Finalize();
}
