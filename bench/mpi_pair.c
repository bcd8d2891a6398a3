/* The tag_lat, tag_bw and overlap tests of `sidewire perf`, between two MPI ranks:
 *
 *     bench-mpi SECONDS TEST:SIZE...
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW = 32, MOST = 1000000 };

static int rank, size;
static char *out, *in;
static double samples[MOST], overlap;

static void ping_pong(int count)
{
    double last = MPI_Wtime();
    for (int i = 0; i < count; i++) {
        if (rank == 0)
            MPI_Send(out, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(in, size, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) {
            MPI_Send(out, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        } else {
            double now = MPI_Wtime();
            samples[i] = (now - last) / 2;
            last = now;
        }
    }
}

/* An iteration is a window. Like the OSU benchmarks, it receives them all into one buffer. */
static void stream(int count)
{
    MPI_Request requests[WINDOW];
    MPI_Status statuses[WINDOW];
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < WINDOW; k++) {
            if (rank == 0)
                MPI_Isend(out, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[k]);
            else
                MPI_Irecv(in, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[k]);
        }
        MPI_Waitall(WINDOW, requests, statuses);
    }
}

static double exchange(double compute)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    MPI_Irecv(in, size, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, size, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, &requests[1]);
    for (double posted = MPI_Wtime(); MPI_Wtime() - posted < compute;) {
    }
    MPI_Waitall(2, requests, statuses);
    return MPI_Wtime() - start;
}

static void hide(int count)
{
    double alone = 0;
    double both = 0;
    double compute;
    for (int i = 0; i < count; i++)
        alone += (samples[i] = exchange(0)) / count;
    MPI_Allreduce(&alone, &compute, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    for (int i = 0; i < count; i++)
        both += exchange(compute) / count;
    overlap = both - compute < alone ? 100 * (1 - (both - compute) / alone) : 0;
}

/* Returns the slower rank's seconds, having checked every byte that was left in the buffer. */
static double play(void (*test)(int), int count)
{
    static int round;
    round++;
    for (int i = 0; i < size; i++)
        out[i] = (char)(i % 251 + round + rank);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    test(count);
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = MPI_Wtime() - start;
    for (int i = 0; i < size && (test != stream || rank == 1); i++) {
        if (in[i] != (char)(i % 251 + round + !rank)) {
            fprintf(stderr, "bench-mpi: byte %d is wrong\n", i);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const char *name, double wanted)
{
    void (*test)(int) = !strcmp(name, "tag_lat")  ? ping_pong
                        : !strcmp(name, "tag_bw") ? stream
                                                  : hide;
    int count = 2;
    play(test, count);
    double seconds;
    while ((seconds = play(test, count)) < wanted / 8 && count < MOST / 4)
        count *= 4;
    count = count * wanted / seconds < MOST ? (int)(count * wanted / seconds) + 2 : MOST;
    count = count < MOST ? count : MOST;
    seconds = play(test, count);
    if (rank == 1)
        return;
    printf("{\"test\": \"%s\", \"size\": %d", name, size);
    if (test == stream) {
        double rate = (double)count * WINDOW / seconds;
        printf(", \"msg_per_s\": %.1f, \"mb_per_s\": %.3f", rate, rate * size / (1 << 20));
    } else {
        qsort(samples, (size_t)count, sizeof *samples, ascending);
        printf(", \"latency_us_p50\": %.4f", samples[count / 2] * 1e6);
    }
    if (test == hide)
        printf(", \"overlap_percent\": %.1f", overlap);
    puts("}");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 2; i < argc; i++) {
        char *colon = strchr(argv[i], ':');
        size = colon ? (int)strtol(colon + 1, NULL, 10) : 0;
        size_t room = ((size_t)size + 4095) / 4096 * 4096;
        out = size > 0 ? aligned_alloc(4096, 2 * room) : NULL;
        if (!out) {
            fprintf(stderr, "bench-mpi: cannot run %s\n", argv[i]);
            return MPI_Abort(MPI_COMM_WORLD, 2);
        }
        in = out + room;
        *colon = '\0';
        measure(argv[i], strtod(argv[1], NULL));
        free(out);
    }
    return MPI_Finalize();
}
