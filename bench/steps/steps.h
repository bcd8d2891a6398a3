/* What the parts of the step benchmark share. */
#ifndef BENCH_STEPS_H
#define BENCH_STEPS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { EXCHANGE, ALLREDUCE, ALLTOALL, BROADCAST, ALLGATHER, OPERATIONS } operation_t;

typedef struct {
    operation_t operation;
    int count;         /* floats in the larger of the two buffers */
    double compute_us; /* for the methods that compute */
} cell_t;

enum { WINDOW = 64, MOST_RUNS = 64 };

extern int rank, ranks;
extern float *out, *in;

/* library.c: the same calls, made to Sidewire once it is started and to MPI otherwise. */
void require(bool holds, const char *problem);
void start_sidewire(const char *worker_cpus, bool relaxed);
void stop_sidewire(void);
bool uses_sidewire(void);
float *make_buffer(const char *memory, size_t bytes);
void post_receive(float *buffer, int count, int from);
void post_send(const float *buffer, int count, int to);
void post(const cell_t *cell);
void wait_for_all(void);
/* These block, which is MPI's fastest way. */
void receive(float *buffer, int count, int from);
void transmit(const float *buffer, int count, int to);
void communicate(const cell_t *cell);

/* The floats that go to each rank, or come from each, in an alltoall or an allgather. */
static inline int block_of(const cell_t *cell)
{
    return cell->count < ranks ? 1 : cell->count / ranks;
}

/* methods.c: each prints the fields of one line of JSON on rank 0. */
typedef void method_fn(const cell_t *cell, int runs, double run_us);
method_fn measure_step, measure_overlap, measure_latency, measure_rate, measure_idle;

#endif
