/* How an MPI message's communicator and tag become a Sidewire tag. */
#ifndef SW_MPI_MESSAGE_H
#define SW_MPI_MESSAGE_H

#include "request.h"

static inline uint64_t tag_of(const comm_t *comm, int tag)
{
    return (uint64_t)comm->context << 32 | (tag == MPI_ANY_TAG ? 0 : (uint32_t)tag);
}

/* No MPI tag has this bit, and MPI_ANY_TAG does not cover it. */
static inline uint64_t collective_tag_of(const comm_t *comm)
{
    return tag_of(comm, 0) | 1u << 31;
}

static inline uint64_t mask_of(int tag)
{
    return tag == MPI_ANY_TAG ? ~(uint64_t)INT32_MAX : SW_TAG_EXACT;
}

static inline bool can_send(const comm_t *comm, int rank, int tag)
{
    return ((unsigned)rank < (unsigned)comm->size || rank == MPI_PROC_NULL) &&
           (unsigned)tag <= (unsigned)layer.tag_limit;
}

static inline bool can_receive(const comm_t *comm, int rank, int tag)
{
    return can_send(comm, rank == MPI_ANY_SOURCE ? 0 : rank, tag == MPI_ANY_TAG ? 0 : tag);
}

#endif
