#ifndef TESTS_MPI_CHECK_H
#define TESTS_MPI_CHECK_H

#include <mpi.h>
#include <stdio.h>

#define COUNT(array) (int)(sizeof(array) / sizeof((array)[0]))

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition),       \
                    (void)MPI_Abort(MPI_COMM_WORLD, 1)))

#endif
