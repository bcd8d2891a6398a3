/* For ranks 0 and 1 on one host, and rank 2 on another. The MPI must move while rank 0 waits in
 * Sidewire, although a message lies unreceived. */
#include "check.h"

int main(int argc, char **argv)
{
    int me;
    MPI_Comm host;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_split(MPI_COMM_WORLD, me / 2, 0, &host);
    if (me == 0) {
        MPI_Probe(2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(NULL, 0, MPI_INT, 2, 1, MPI_COMM_WORLD, &request);
        MPI_Send(NULL, 0, MPI_INT, 2, 1, MPI_COMM_WORLD);
        MPI_Recv(NULL, 0, MPI_INT, 1, 1, host, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Recv(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        puts("finished");
    } else if (me == 1) {
        MPI_Recv(NULL, 0, MPI_INT, 2, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_INT, 0, 1, host);
    } else {
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Recv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Ssend(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD);
        MPI_Send(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD);
    }
    MPI_Comm_free(&host);
    return MPI_Finalize();
}
