/* Rank 0 waits in one of the MPI's own calls for rank 1, which waits for an offloaded send to it.
 * The helper would get them out of that too, so this program stands in front of sw_poll() to see
 * that the layer itself works inside the call. Link it with -rdynamic. */
#define _GNU_SOURCE
#include "check.h"

#include <dlfcn.h>

static long polls;

int sw_poll(void *queue, void *completion)
{
    static int (*real)(void *, void *);
    if (!real)
        *(void **)&real = dlsym(dlopen("libsidewire.so.0", RTLD_NOW | RTLD_NOLOAD), "sw_poll");
    polls++;
    return real(queue, completion);
}

int main(int argc, char **argv)
{
    int me;
    int word = 0;
    MPI_Comm pair;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - me, 0, &pair);
    if (me == 0) {
        MPI_Irecv(&word, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, &request);
        long before = polls;
        MPI_Send(NULL, 0, MPI_INT, 0, 0, pair);
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, pair, MPI_STATUS_IGNORE);
        CHECK(polls > before);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(word == 7);
        puts("finished");
    } else {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, pair, MPI_STATUS_IGNORE);
        MPI_Ssend(&(int){7}, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, pair);
    }
    MPI_Comm_free(&pair);
    return MPI_Finalize();
}
