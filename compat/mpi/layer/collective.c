/* Posting collectives, and the teams that they run in. */
#include "collective.h"

enum { SHORT_COPY = 256 << 10 };

static sw_status_t post(sw_collective_t kind, const sw_collective_args_t *args, uint64_t cookie)
{
    /* MPI fixes no order for a sum, and leaves ranks that disagree undefined. */
    const unsigned moves = SW_NO_AGREEMENT;
    const unsigned reduces = SW_NO_AGREEMENT | SW_FIXED_ORDER;
    sw_queue_t *queue = layer.queue;
    const sw_team_t team = args->team;
    const void *send = args->send;
    void *recv = args->recv;
    const sw_extent_t *extents = (const sw_extent_t *)args->blocks;
    size_t count = args->count;
    switch (kind) {
    case SW_BARRIER:
        return sw_barrier(queue, team, 0, cookie);
    case SW_BROADCAST:
        return sw_broadcast(queue, team, recv, count, SW_BYTE, args->root, moves, cookie);
    case SW_GATHER:
        return sw_team_gather(queue, team, send, recv, count, SW_BYTE, args->root, moves, cookie);
    case SW_SCATTER:
        return sw_team_scatter(queue, team, send, recv, count, SW_BYTE, args->root, moves, cookie);
    case SW_GATHERV:
        return sw_team_gatherv(queue, team, send, recv, count, extents, SW_BYTE, args->root, moves,
                               cookie);
    case SW_SCATTERV:
        return sw_team_scatterv(queue, team, send, recv, count, extents, SW_BYTE, args->root, moves,
                                cookie);
    case SW_ALLGATHER:
        return sw_allgather(queue, team, send, recv, count, SW_BYTE, moves, cookie);
    case SW_ALLGATHERV:
        return sw_allgatherv(queue, team, send, recv, extents, SW_BYTE, moves, cookie);
    case SW_ALLTOALL:
        return sw_alltoall(queue, team, send, recv, count, SW_BYTE, moves, cookie);
    case SW_ALLTOALLV:
        return sw_alltoallv(queue, team, send, recv, args->blocks, SW_BYTE, moves, cookie);
    case SW_REDUCE:
        return sw_reduce(queue, team, send, recv, count, args->type, args->reduction, args->root,
                         reduces, cookie);
    case SW_ALLREDUCE:
        return sw_allreduce(queue, team, send, recv, count, args->type, args->reduction, reduces,
                            cookie);
    case SW_REDUCE_SCATTER:
        return sw_reduce_scatter(queue, team, send, recv, count, args->type, args->reduction,
                                 reduces, cookie);
    case SW_REDUCE_SCATTERV:
        return sw_reduce_scatterv(queue, team, send, recv, extents, args->type, args->reduction,
                                  reduces, cookie);
    case SW_SCAN:
        return sw_scan(queue, team, send, recv, count, args->type, args->reduction, reduces,
                       cookie);
    default:
        return sw_exscan(queue, team, send, recv, count, args->type, args->reduction, reduces,
                         cookie);
    }
}

SW_RARE int make_team(const comm_t *comm, uint32_t channel, sw_team_t *team)
{
    lock();
    sw_status_t status =
        sw_team_create(layer.domain, comm->members, (uint32_t)comm->size, channel, team);
    unlock();
    return status == SW_OK ? MPI_SUCCESS : explain_failure(sw_error());
}

/* In a team of the communicator's, unless `args` name another. A team runs its collectives in turn,
 * so nonblocking ones have their own: a barrier must not wait for an allreduce in the background.
 */
static int start(request_t *request, sw_collective_t kind, sw_collective_args_t *args)
{
    comm_t *comm = request->comm;
    if (sw_likely(args->team.ranks == 0)) {
        bool second = request->state & NONBLOCKING;
        sw_team_t *team = &comm->teams[second];
        int error = team->ranks ? MPI_SUCCESS : make_team(comm, 2 * comm->context + second, team);
        if (sw_unlikely(error != MPI_SUCCESS))
            return error;
        args->team = *team;
        comm->runs[second]++;
    }
    return POST(request, post(kind, args, (uintptr_t)request));
}

int collective_start(request_t *request)
{
    return start(request, request->collective.kind, &request->collective.args);
}

int collective_skip(request_t *request)
{
    (void)request;
    return MPI_SUCCESS;
}

int vote_start(request_t *request, vote_t *vote)
{
    return start(request, SW_ALLREDUCE,
                 &(sw_collective_args_t){.send = vote,
                                         .recv = vote,
                                         .count = VOTE_WORDS,
                                         .type = SW_INT64,
                                         .reduction = SW_MAX});
}

__attribute__((noinline)) request_t *collective_begin(MPI_Comm comm, request_t *local,
                                                      const MPI_Request *handle, int *result)
{
    return call_begin(local ? BLOCKING : IMMEDIATE, comm_use(comm), local, handle, result);
}

__attribute__((noinline)) int collective_finish(request_t *request, int result, MPI_Request *handle)
{
    request->state |= handle ? NONBLOCKING : 0;
    if (!handle && result == MPI_SUCCESS)
        direct_consider(request);
    bool barrier = !handle && request->collective.kind == SW_BARRIER;
    /* The others need no more from a rank that only sends, once a pass has copied its data out. */
    bool hastens = handle && request->in.length == 0 && request->out.length - 1 < SHORT_COPY;
    result = call_finish(handle ? IMMEDIATE : BLOCKING, request, request->start, result,
                         MPI_STATUS_IGNORE, handle);
    /* Programs expect the MPI to have seen by now what other ranks did to windows before it. */
    if (barrier)
        poke();
    while (hastens && progress())
        ;
    return result;
}

request_t *persistent_begin(MPI_Comm handle, MPI_Request native, int *result)
{
    comm_t *comm = comm_use(handle);
    if (!comm) {
        count_native(FOR_COMMUNICATOR, handle);
        return NULL;
    }
    request_t *request = request_create(comm, native);
    if (!request) {
        *result = comm_raise(comm, MPI_ERR_NO_MEM);
        comm_release(comm);
    }
    return request;
}

/* Ranks may start their persistent collectives in different orders, so each needs its own team. */
int persistent_finish(request_t *request, int result)
{
    comm_t *comm = request->comm;
    bool willing = result == MPI_SUCCESS;
    vote_t vote = vote_cast(comm->rank, willing);
    int error = vote_start(request, &vote);
    request_wait(request);
    error = error == MPI_SUCCESS ? request->error : error;
    if (error == MPI_SUCCESS && !vote.refusal)
        error = make_team(comm, 2 * (uint32_t)vote.context, &request->collective.args.team);
    if (error == MPI_SUCCESS && !vote.refusal) {
        request->state |= REUSABLE | OWNS_TEAM;
        count_offloaded();
        return MPI_SUCCESS;
    }
    if (willing)
        vote_release();
    count_native(result < 0 ? result : FOR_LIMIT, comm->handle);
    comm_raise(comm, error);
    request_disown(request);
    return error;
}

static int describe_barrier(request_t *request)
{
    collective_describe(request, SW_BARRIER);
    return MPI_SUCCESS;
}

COLLECTIVE(Barrier, Ibarrier, Barrier_init, (MPI_Comm comm), (comm), describe_barrier(request))
