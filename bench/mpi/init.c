/* The slowest rank's time in MPI_Init and in a first all-to-all, which opens every link. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
    double start = now_ms();
    MPI_Init(&argc, &argv);
    double times[2] = {now_ms() - start};
    int rank;
    int ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int *numbers = calloc((size_t)ranks, sizeof *numbers);
    MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, numbers, 1, MPI_INT, MPI_COMM_WORLD);
    times[1] = now_ms() - start;
    MPI_Allreduce(MPI_IN_PLACE, times, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("init %.2f first %.2f\n", times[0], times[1]);
    free(numbers);
    return MPI_Finalize();
}
