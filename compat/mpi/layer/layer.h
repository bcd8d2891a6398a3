/* What the parts of the MPI layer share. It is compiled once for each MPI's binary interface.
 *
 * A communicator is adopted whole or not at all, since a receiver cannot know how its sender sent.
 * A call with a bad argument goes to the MPI, which raises the error as it always would. */
#ifndef SW_MPI_LAYER_H
#define SW_MPI_LAYER_H

#include "base/map.h"
#include "base/util.h"
#include "calls.h"

#include <mpi.h>
#include <pthread.h>
#include <sidewire/collective.h>
#include <stdlib.h>

#define WRAPPER(name, ...)                                                                         \
    SW_API int sidewire_MPI_##name(__VA_ARGS__);                                                   \
    int sidewire_MPI_##name(__VA_ARGS__)

/* The MPI's own call. Naming it would lead back here, if calls.h lists it. */
#define NATIVE(name) NATIVE_AS(name, sidewire_MPI_##name)
#define NATIVE_AS(name, like) ((__typeof__(&(like)))sidewire_mpi.native[CALL_##name])
#define OWN(name) NATIVE_AS(name, PMPI_##name)

#define UNWRAP(...) __VA_ARGS__

/* Handles are pointers in some MPIs, and integers in others. */
#define KEY(handle) ((uint64_t)(uintptr_t)(handle))

extern SW_API binding_t sidewire_mpi;

/* Why a call goes to the MPI. They are negative, to share a result with MPI's error codes. */
typedef enum {
    FOR_COMMUNICATOR = -1,
    FOR_REDUCTION = -2,
    FOR_ARGUMENT = -3,
    FOR_LIMIT = -4,
    FOR_ONE_RANK = -5, /* these two refine the first, for the report */
    FOR_INTERCOMMUNICATOR = -6,
    REASON_COUNT = 6
} reason_t;

typedef struct {
    MPI_Comm handle;
    int rank, size;
    unsigned users;
    uint32_t context;   /* the upper half of its messages' tags, and half of its teams' channels */
    sw_team_t teams[2]; /* for blocking collectives and for others; with no ranks until used */
    uint16_t runs[2];   /* how many collectives each has been given */
    uint32_t *members;  /* each rank's in the domain */
    uint64_t by_member[]; /* a member above its rank, ascending */
} comm_t;

typedef struct {
    sw_queue_t *queue; /* where commands are posted; NULL while nothing is offloaded */
    sw_peer_t first_peer;
    int tag_limit;
    bool threaded;
    bool crowded; /* there are more ranks than CPUs */
    atomic_int locking;
    uint64_t settled; /* commands that have completed */
    comm_t *world;
    sw_map_t comms, types, requests, messages;
    pthread_mutex_t mutex;
    sw_worker_t *worker;
    sw_domain_t *domain;
    MPI_Comm scope; /* the domain's ranks: the world, or our own for those on this host */
    MPI_Comm self;  /* our own, which returns its errors */
} layer_t;

extern layer_t layer;

/* Guards the queues, the maps and every count of users. The MPI is never called with it held, since
 * the MPI may call the program back with a lock of its own held. */
SW_ALWAYS_INLINE void lock(void)
{
    if (sw_unlikely(layer.threaded)) {
        layer.locking++;
        pthread_mutex_lock(&layer.mutex);
        layer.locking--;
    }
}

SW_ALWAYS_INLINE void unlock(void)
{
    if (sw_unlikely(layer.threaded))
        pthread_mutex_unlock(&layer.mutex);
}

SW_ALWAYS_INLINE void *look_up(const sw_map_t *map, uint64_t key)
{
    lock();
    void *value = sw_map_get(map, key);
    unlock();
    return value;
}

/* False without memory. */
static inline bool enter_in(sw_map_t *map, uint64_t key, void *value)
{
    lock();
    sw_status_t status = sw_map_put(map, key, value);
    unlock();
    return status == SW_OK;
}

/* ---- report.c ----------------------------------------------------------------------------- */

void report_call(int reason, MPI_Comm comm);

static inline void count_native(int reason, MPI_Comm comm)
{
    if (sw_unlikely(sidewire_mpi.reports))
        report_call(reason, comm);
}

static inline void count_offloaded(void)
{
    count_native(0, MPI_COMM_NULL);
}

void report_start(void);
void report_print(const char *restriction);

/* ---- comm.c ------------------------------------------------------------------------------- */

/* Collective over MPI_COMM_WORLD. */
void comms_start(void);
void comms_stop(void);

/* NULL unless it is adopted. */
SW_ALWAYS_INLINE comm_t *comm_use(MPI_Comm handle)
{
    lock();
    comm_t *comm = handle == MPI_COMM_WORLD ? layer.world : sw_map_get(&layer.comms, KEY(handle));
    if (comm)
        comm->users++;
    unlock();
    return comm;
}

void comm_destroy(comm_t *comm);

SW_ALWAYS_INLINE void comm_release(comm_t *comm)
{
    lock();
    if (sw_unlikely(--comm->users == 0))
        comm_destroy(comm);
    unlock();
}

SW_ALWAYS_INLINE sw_peer_t comm_peer(const comm_t *comm, int rank)
{
    return rank == MPI_ANY_SOURCE ? SW_PEER_ANY : layer.first_peer + comm->members[rank];
}

int comm_rank_of(const comm_t *comm, sw_peer_t peer);

/* Runs the communicator's error handler, unless `error` is MPI_SUCCESS. */
SW_ALWAYS_INLINE int comm_raise(const comm_t *comm, int error)
{
    if (sw_unlikely(error != MPI_SUCCESS))
        PMPI_Comm_call_errhandler(comm->handle == MPI_COMM_NULL ? MPI_COMM_WORLD : comm->handle,
                                  error);
    return error;
}

/* Ranks agree on a context that nobody has used by taking the maximum of their votes. */
typedef struct {
    int64_t context, refusal;
    int64_t history, not_history; /* of the teams that a rank offers, and its complement */
} vote_t;

enum { VOTE_WORDS = sizeof(vote_t) / sizeof(int64_t) };

vote_t vote_cast(int rank, bool willing);
void vote_release(void); /* once for each willing vote, when its context is out of use */

#endif
