/* The program's side. The worker checks the arguments, since it can tell the other ranks. */
#include <sidewire/collective.h>
#include <sidewire/plugin.h>

sw_team_t sw_team_slice(sw_team_t team, uint32_t start, uint32_t stride, uint32_t ranks)
{
    if (ranks == 0 || stride == 0 || start + (uint64_t)stride * (ranks - 1) >= team.ranks)
        return (sw_team_t){0};
    return (sw_team_t){team.first + start * team.stride, ranks > 1 ? stride * team.stride : 1,
                       ranks, team.channel};
}

static sw_status_t post(sw_queue_t *queue, sw_collective_t kind, const sw_collective_args_t *args,
                        unsigned flags, uint64_t cookie)
{
    if (flags != 0)
        return sw_fail(SW_ERR_INVALID, "a collective takes no flags, but was given 0x%x", flags);
    return sw_call(queue, SW_PEER_NONE, SW_PLUGIN_COLLECTIVE, kind, args, sizeof *args, NULL, 0, 0,
                   cookie);
}

sw_status_t sw_barrier(sw_queue_t *queue, sw_team_t team, unsigned flags, uint64_t cookie)
{
    return post(queue, SW_BARRIER, &(sw_collective_args_t){.team = team}, flags, cookie);
}

sw_status_t sw_broadcast(sw_queue_t *queue, sw_team_t team, void *buffer, size_t count,
                         sw_type_t type, uint32_t root, unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {team, NULL, buffer, count, type, .root = root};
    return post(queue, SW_BROADCAST, &args, flags, cookie);
}

sw_status_t sw_reduce(sw_queue_t *queue, sw_team_t team, const void *send, void *recv, size_t count,
                      sw_type_t type, sw_reduction_t reduction, uint32_t root, unsigned flags,
                      uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, count, type, reduction, .root = root};
    return post(queue, SW_REDUCE, &args, flags, cookie);
}

sw_status_t sw_allreduce(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                         size_t count, sw_type_t type, sw_reduction_t reduction, unsigned flags,
                         uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, count, type, .reduction = reduction};
    return post(queue, SW_ALLREDUCE, &args, flags, cookie);
}

sw_status_t sw_reduce_scatter(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                              size_t count, sw_type_t type, sw_reduction_t reduction,
                              unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, count, type, .reduction = reduction};
    return post(queue, SW_REDUCE_SCATTER, &args, flags, cookie);
}

sw_status_t sw_allgather(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                         size_t count, sw_type_t type, unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, count, .type = type};
    return post(queue, SW_ALLGATHER, &args, flags, cookie);
}

sw_status_t sw_alltoall(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                        size_t count, sw_type_t type, unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, count, .type = type};
    return post(queue, SW_ALLTOALL, &args, flags, cookie);
}

sw_status_t sw_alltoallv(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                         const sw_blocks_t *blocks, sw_type_t type, unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, .type = type, .blocks = blocks};
    return post(queue, SW_ALLTOALLV, &args, flags, cookie);
}
