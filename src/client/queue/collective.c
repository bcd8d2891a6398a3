/* The program's side. The worker checks the arguments, since it can tell the other ranks. */
#include "client/queue/post.h"
#include "ring/collective_commands.h"

#include <sidewire/collective.h>

sw_team_t sw_team_slice(sw_team_t team, uint32_t start, uint32_t stride, uint32_t ranks)
{
    if (ranks == 0 || stride == 0 || team.stride == 0 ||
        start + (uint64_t)stride * (ranks - 1) >= team.ranks)
        return (sw_team_t){0};
    return (sw_team_t){team.first + start * team.stride, ranks > 1 ? stride * team.stride : 1,
                       ranks, team.channel};
}

/* The worker is given a refused collective too, with no completion, and fails it on every rank.
 * Otherwise this rank's next one would pair with the others' present one. */
SW_RARE sw_status_t refuse(sw_queue_t *queue, const parts_t *parts, unsigned flags)
{
    sw_status_t status = post(queue, parts, NULL);
    if (status != SW_OK)
        return status;
    return sw_fail(SW_ERR_INVALID, "a collective takes no flags but its own, and was given 0x%x",
                   flags);
}

static sw_status_t start(sw_queue_t *queue, uint32_t kind, sw_collective_args_t *args,
                         unsigned flags, uint64_t cookie)
{
    sw_status_t status = admit(queue, 0, 0);
    if (sw_unlikely(status != SW_OK))
        return status;
    args->reserved = flags;
    parts_t parts = {.label = SW_LABEL(SW_PLUGIN_COLLECTIVE, kind),
                     .peer = SW_PEER_NONE,
                     .args = args,
                     .args_length = sizeof *args};
    if (sw_unlikely(flags & ~(unsigned)(SW_FIXED_ORDER | SW_NO_AGREEMENT)))
        return refuse(queue, &parts, flags);
    return post(queue, &parts, &(sw_slot_t){.cookie = cookie, .peer = SW_PEER_NONE});
}

sw_status_t sw_team_shrink(sw_queue_t *queue, sw_team_t team, sw_team_t *shrunk, uint32_t *ranks,
                           unsigned flags, uint64_t cookie)
{
    if (!shrunk)
        return sw_fail_null(__func__);
    if (flags != 0)
        return sw_fail_flags(flags);
    sw_collective_args_t args = {team, ranks, .recv = shrunk};
    return start(queue, SW_COLLECTIVE_SHRINK, &args, 0, cookie);
}

sw_status_t sw_barrier(sw_queue_t *queue, sw_team_t team, unsigned flags, uint64_t cookie)
{
    return start(queue, SW_BARRIER, &(sw_collective_args_t){.team = team}, flags, cookie);
}

sw_status_t sw_broadcast(sw_queue_t *queue, sw_team_t team, void *buffer, size_t count,
                         sw_type_t type, uint32_t root, unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {team, NULL, buffer, count, type, .root = root};
    return start(queue, SW_BROADCAST, &args, flags, cookie);
}

sw_status_t sw_reduce(sw_queue_t *queue, sw_team_t team, const void *send, void *recv, size_t count,
                      sw_type_t type, sw_reduction_t reduction, uint32_t root, unsigned flags,
                      uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, count, type, reduction, .root = root};
    return start(queue, SW_REDUCE, &args, flags, cookie);
}

sw_status_t sw_allreduce(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                         size_t count, sw_type_t type, sw_reduction_t reduction, unsigned flags,
                         uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, count, type, .reduction = reduction};
    return start(queue, SW_ALLREDUCE, &args, flags, cookie);
}

sw_status_t sw_reduce_scatter(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                              size_t count, sw_type_t type, sw_reduction_t reduction,
                              unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, count, type, .reduction = reduction};
    return start(queue, SW_REDUCE_SCATTER, &args, flags, cookie);
}

sw_status_t sw_allgather(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                         size_t count, sw_type_t type, unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, count, .type = type};
    return start(queue, SW_ALLGATHER, &args, flags, cookie);
}

sw_status_t sw_alltoall(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                        size_t count, sw_type_t type, unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, count, .type = type};
    return start(queue, SW_ALLTOALL, &args, flags, cookie);
}

sw_status_t sw_alltoallv(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                         const sw_blocks_t *blocks, sw_type_t type, unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, .type = type, .blocks = blocks};
    return start(queue, SW_ALLTOALLV, &args, flags, cookie);
}

sw_status_t sw_scan(sw_queue_t *queue, sw_team_t team, const void *send, void *recv, size_t count,
                    sw_type_t type, sw_reduction_t reduction, unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, count, type, .reduction = reduction};
    return start(queue, SW_SCAN, &args, flags, cookie);
}

sw_status_t sw_exscan(sw_queue_t *queue, sw_team_t team, const void *send, void *recv, size_t count,
                      sw_type_t type, sw_reduction_t reduction, unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, count, type, .reduction = reduction};
    return start(queue, SW_EXSCAN, &args, flags, cookie);
}

sw_status_t sw_team_gather(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                           size_t count, sw_type_t type, uint32_t root, unsigned flags,
                           uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, count, type, .root = root};
    return start(queue, SW_GATHER, &args, flags, cookie);
}

sw_status_t sw_team_scatter(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                            size_t count, sw_type_t type, uint32_t root, unsigned flags,
                            uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, count, type, .root = root};
    return start(queue, SW_SCATTER, &args, flags, cookie);
}

sw_status_t sw_team_gatherv(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                            size_t count, const sw_extent_t *extents, sw_type_t type, uint32_t root,
                            unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {
        team, send, recv, count, type, .root = root, .blocks = (const void *)extents};
    return start(queue, SW_GATHERV, &args, flags, cookie);
}

sw_status_t sw_team_scatterv(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                             size_t count, const sw_extent_t *extents, sw_type_t type,
                             uint32_t root, unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {
        team, send, recv, count, type, .root = root, .blocks = (const void *)extents};
    return start(queue, SW_SCATTERV, &args, flags, cookie);
}

sw_status_t sw_allgatherv(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                          const sw_extent_t *extents, sw_type_t type, unsigned flags,
                          uint64_t cookie)
{
    sw_collective_args_t args = {team, send, recv, .type = type, .blocks = (const void *)extents};
    return start(queue, SW_ALLGATHERV, &args, flags, cookie);
}

sw_status_t sw_reduce_scatterv(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                               const sw_extent_t *extents, sw_type_t type, sw_reduction_t reduction,
                               unsigned flags, uint64_t cookie)
{
    sw_collective_args_t args = {
        team, send, recv, .type = type, .reduction = reduction, .blocks = (const void *)extents};
    return start(queue, SW_REDUCE_SCATTERV, &args, flags, cookie);
}
