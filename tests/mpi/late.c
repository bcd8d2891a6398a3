/* Built twice: as a module that uses MPI, and as a program that loads it as Python would. */
#ifdef MODULE
#include "check.h"

/* Open MPI 4 and 5 lack it, and programs tell by such a reference. */
extern int large_send(void) __asm__("MPI_Send_c") __attribute__((weak));

int run(void)
{
    int rank;
    int got;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Sendrecv(&rank, 1, MPI_INT, 1 - rank, 0, &got, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    CHECK(got == 1 - rank);
    if (rank == 0)
        puts(large_send ? "finished with large counts" : "finished without large counts");
    return MPI_Finalize();
}
#else
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *module = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
    if (!module) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    return ((int (*)(void))dlsym(module, "run"))();
}
#endif
