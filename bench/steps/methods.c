/* The ways of timing. In each, every message carries a new value and its reader checks every
 * element. Times are in microseconds. */
#include "steps.h"

#include <mpi.h>
#include <stdio.h>
#include <time.h>

/* A longer gap between two readings of the clock means that something else had the CPU. */
#define INTERRUPTION_US 0.5

static int serial;

static double now_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static double over_ranks(double value, MPI_Op reduction)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, reduction, MPI_COMM_WORLD);
    return value;
}

static void print_runs(const char *name, const double *values, int runs)
{
    if (rank != 0)
        return;
    printf(", \"%s\": [", name);
    for (int run = 0; run < runs; run++)
        printf("%s%.4f", run ? ", " : "", values[run]);
    printf("]");
}

/* ---- Using the buffers ---- */

/* Small enough for sums to be exact. */
static float value_of(int owner)
{
    return (float)(serial % 1000 + owner);
}

static void fill(float *restrict to, int count, float value)
{
    for (int i = 0; i < count; i++)
        to[i] = value;
}

static int differs(const float *from, int count, float value)
{
    int wrong = 0;
    for (int i = 0; i < count; i++)
        wrong |= from[i] != value;
    return wrong;
}

static void write_data(const cell_t *cell)
{
    serial++;
    if (cell->operation == ALLTOALL)
        fill(out, block_of(cell) * ranks, value_of(rank));
    else if (cell->operation == ALLGATHER)
        fill(out, block_of(cell), value_of(rank));
    else if (cell->operation != BROADCAST || rank == 0)
        fill(out, cell->count, value_of(rank));
}

static bool result_is_right(const cell_t *cell)
{
    if (cell->operation == EXCHANGE)
        return !differs(in, cell->count, value_of(rank ^ 1));
    if (cell->operation == ALLREDUCE)
        return !differs(in, cell->count, (value_of(0) + value_of(ranks - 1)) * (float)ranks / 2);
    if (cell->operation == BROADCAST)
        return rank == 0 || !differs(in, cell->count, value_of(0));
    int block = block_of(cell);
    int wrong = 0;
    for (int from = 0; from < ranks; from++)
        wrong |= differs(in + (ptrdiff_t)from * block, block, value_of(from));
    return !wrong;
}

/* ---- Loops that are timed as a whole, so that a cache miss moved into the program counts ---- */

typedef void turn_fn(const cell_t *cell);

static void take_step(const cell_t *cell)
{
    write_data(cell);
    communicate(cell);
    require(result_is_right(cell), "the result is wrong");
}

static void take_step_without_communication(const cell_t *cell)
{
    write_data(cell);
    __asm__ volatile("" : : : "memory");
    __asm__ volatile("" : : "r"(result_is_right(cell)));
}

static void take_round_trip(const cell_t *cell)
{
    serial++;
    for (int sender = 0; sender < 2; sender++) {
        if (rank % 2 == sender) {
            fill(out, cell->count, value_of(rank));
            transmit(out, cell->count, rank ^ 1);
        } else {
            receive(in, cell->count, rank ^ 1);
            require(result_is_right(cell), "the message is wrong");
        }
    }
}

/* Each message has its own buffers, and the receiver confirms the window. */
static void take_window(const cell_t *cell)
{
    ptrdiff_t count = cell->count;
    serial++;
    if (rank % 2 == 0) {
        for (int i = 0; i < WINDOW; i++) {
            fill(out + i * count, cell->count, value_of(i));
            post_send(out + i * count, cell->count, rank ^ 1);
        }
        wait_for_all();
        receive(in, 0, rank ^ 1);
        return;
    }
    for (int i = 0; i < WINDOW; i++)
        post_receive(in + i * count, cell->count, rank ^ 1);
    wait_for_all();
    for (int i = 0; i < WINDOW; i++)
        require(!differs(in + i * count, cell->count, value_of(i)), "a message is wrong");
    transmit(out, 0, rank ^ 1);
}

/* The time of one turn on the slowest rank. */
static double time_turns(turn_fn *turn, const cell_t *cell, int turns)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now_us();
    for (int i = 0; i < turns; i++)
        turn(cell);
    return over_ranks((now_us() - start) / turns, MPI_MAX);
}

/* Warms up, and finds how many turns fill a run. */
static int count_turns(turn_fn *turn, const cell_t *cell, double run_us)
{
    time_turns(turn, cell, 2);
    int turns = 2 + (int)(run_us / time_turns(turn, cell, 4));
    /* Four short turns say little, and have not yet been round a library's rings. */
    return turns < 40 ? turns : 2 + (int)(run_us / time_turns(turn, cell, turns / 4));
}

static int measure_turns(turn_fn *turn, int parts, const cell_t *cell, int runs, double run_us)
{
    double us[MOST_RUNS];
    int turns = count_turns(turn, cell, run_us);
    for (int run = 0; run < runs; run++)
        us[run] = time_turns(turn, cell, turns) / parts;
    print_runs("us", us, runs);
    return turns;
}

void measure_step(const cell_t *cell, int runs, double run_us)
{
    int first = serial;
    int turns = measure_turns(take_step, 1, cell, runs, run_us);
    print_runs("all_steps", &(double){serial - first}, 1); /* the untimed ones too */
    double floor_us = time_turns(take_step_without_communication, cell, turns);
    print_runs("floor", &floor_us, 1);
}

void measure_latency(const cell_t *cell, int runs, double run_us)
{
    measure_turns(take_round_trip, 2, cell, runs, run_us);
}

void measure_rate(const cell_t *cell, int runs, double run_us)
{
    measure_turns(take_window, WINDOW, cell, runs, run_us);
}

/* ---- Communication beside computation ---- */

typedef struct {
    double span;    /* from the first call until the last returns */
    double exposed; /* the part of the span that was not computation */
    double whole;   /* the span, and the writing and reading around it */
} timing_t;

static timing_t time_computing_step(const cell_t *cell, double compute_us, bool blocking)
{
    double begun = now_us();
    write_data(cell);
    double writing = now_us() - begun;
    MPI_Barrier(MPI_COMM_WORLD);

    double start = now_us();
    (blocking ? communicate : post)(cell);
    double posted = now_us();
    double computed = posted;
    while (computed - posted < compute_us)
        computed = now_us();
    if (!blocking)
        wait_for_all();
    double span = now_us() - start;

    require(result_is_right(cell), "the result is wrong");
    return (timing_t){span, span - (computed - posted), writing + now_us() - start};
}

static double mean(double sum, int steps)
{
    return over_ranks(sum, MPI_SUM) / steps / ranks;
}

static timing_t time_computing_steps(const cell_t *cell, double compute_us, bool blocking,
                                     int steps)
{
    timing_t sums = {0, 0, 0};
    for (int i = 0; i < steps; i++) {
        timing_t timing = time_computing_step(cell, compute_us, blocking);
        sums.span += timing.span;
        sums.whole += timing.whole;
    }
    sums.span = mean(sums.span, steps);
    sums.whole = mean(sums.whole, steps);
    return sums;
}

/* MPI may also block and then compute, which is often its faster way. */
static timing_t time_faster_way(const cell_t *cell, double compute_us, int steps)
{
    timing_t posting = time_computing_steps(cell, compute_us, false, steps);
    if (uses_sidewire())
        return posting;
    timing_t blocking = time_computing_steps(cell, compute_us, true, steps);
    return blocking.span < posting.span ? blocking : posting;
}

/* The share of an operation that hides behind as much computation. The two kinds of step alternate,
 * and a rank computes for as long as its own last one took: cores differ in speed, from each other
 * and from one millisecond to the next, and a common mean would count that as lost overlap. */
static double hidden_share(const cell_t *cell, int steps)
{
    double alone = 0;
    double exposed = 0;
    for (int i = 0; i < steps; i++) {
        double span = time_computing_step(cell, 0, false).span;
        alone += span;
        exposed += time_computing_step(cell, span, false).exposed;
    }
    alone = mean(alone, steps);
    return 1 - mean(exposed, steps) / alone;
}

/* Without `compute_us`, gives only the time of the operation alone. */
void measure_overlap(const cell_t *cell, int runs, double run_us)
{
    double span[MOST_RUNS];
    double whole[MOST_RUNS];
    double hidden[MOST_RUNS];
    int steps = count_turns(take_step, cell, run_us / 3);
    time_computing_steps(cell, cell->compute_us, false, 2);
    for (int run = 0; run < runs; run++) {
        timing_t timing = time_faster_way(cell, cell->compute_us, steps);
        span[run] = timing.span;
        whole[run] = timing.whole;
        hidden[run] = cell->compute_us > 0 ? hidden_share(cell, steps) : 0;
    }
    print_runs("us", span, runs);
    print_runs("whole", whole, runs);
    print_runs("hidden", hidden, runs);
}

/* How long 1,000 us of computation take while a receive waits for its message. The loop adds up the
 * time for which it lost the CPU, which a change of the clock rate does not disturb. */
void measure_idle(const cell_t *cell, int runs, double run_us)
{
    double us[MOST_RUNS];
    for (int run = 0; run < runs; run++) {
        write_data(cell);
        post_receive(in, cell->count, rank ^ 1);
        MPI_Barrier(MPI_COMM_WORLD);
        double start = now_us();
        double last = start;
        double lost = 0;
        while (last - start - lost < 4 * run_us) {
            double time = now_us();
            lost += time - last > INTERRUPTION_US ? time - last : 0;
            last = time;
        }
        us[run] = mean(1000 * (last - start) / (last - start - lost), 1);
        post_send(out, cell->count, rank ^ 1);
        wait_for_all();
        require(result_is_right(cell), "the message is wrong");
    }
    print_runs("us", us, runs);
}
