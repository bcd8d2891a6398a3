/* Joins a domain over an MPI communicator. Header-only, so the library itself links no MPI. */
#ifndef SIDEWIRE_MPI_H
#define SIDEWIRE_MPI_H

#include <limits.h>
#include <mpi.h>
#include <sidewire/sidewire.h>
#include <string.h>

static inline int sw_mpi_allgather(void *context, const void *mine, void *all, size_t length)
{
    if (length > INT_MAX)
        return MPI_ERR_COUNT;
    return MPI_Allgather(mine, (int)length, MPI_BYTE, all, (int)length, MPI_BYTE,
                         MPI_Comm_f2c((MPI_Fint)(intptr_t)context));
}

/** Collective over `comm`, which must outlive the domain. Ranks are the communicator's. */
static inline sw_status_t sw_domain_join_mpi(sw_worker_t *worker, MPI_Comm comm,
                                             sw_domain_t **domain)
{
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);

    sw_domain_options_t options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.allgather = sw_mpi_allgather;
    /* The Fortran handle is an integer in every MPI, so it fits in a pointer. */
    options.context = (void *)(intptr_t)MPI_Comm_c2f(comm);
    options.rank = (uint32_t)rank;
    options.ranks = (uint32_t)ranks;
    return sw_domain_join(worker, &options, domain);
}

#endif
