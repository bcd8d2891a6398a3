/* The schedules in which each pair of ranks has a block of its own. */
#include "plugins/collective/schedule.h"

static bool is_near(const sw_plan_t *plan, uint32_t rank)
{
    return plan->topology->host_of[rank] == plan->host;
}

/* Whether the round's window has had an odd number of uses, if all collectives are like this one.
 */
static bool is_odd_use(const sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    uint64_t earlier = step->round / plan->depth;
    uint64_t later = (plan->rounds - 1 - step->round) / plan->depth;
    return (plan->arena_uses * (earlier + 1 + later) + earlier) % 2 == 1;
}

/* Two ranks swap places each time, so that each writes lines that it was the last to read, and
 * which are therefore in its cache. */
static sw_place_t between(const sw_step_t *step, uint32_t from, uint32_t to)
{
    const sw_plan_t *plan = step->plan;
    bool swapped = is_odd_use(step);
    uint64_t pair =
        (uint64_t)sw_topology_local(plan->topology, swapped ? to : from) * plan->locals +
        sw_topology_local(plan->topology, swapped ? from : to);
    return sw_in_window(step, pair * plan->pitch);
}

static bool give(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    uint32_t ranks = plan->topology->ranks;
    for (uint32_t turn = 1; turn < ranks; turn++) {
        uint32_t rank = sw_wrap(plan->rank + turn, ranks);
        sw_extent_t out = sw_piece_to(step, rank);
        sw_place_t from = sw_in_send(out.offset);
        if (!(is_near(plan, rank)
                  ? sw_step_copy(step, from, between(step, plan->rank, rank), out.count)
                  : sw_step_send(step, rank, from, out.count)))
            return false;
    }
    return true;
}

static bool take_blocks(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    uint32_t ranks = plan->topology->ranks;
    sw_extent_t in = sw_piece_from(step, plan->rank);
    /* This rank's own first, while the others' are on their way. */
    if (!sw_step_copy(step, sw_in_send(sw_piece_to(step, plan->rank).offset), sw_in_recv(in.offset),
                      in.count) ||
        !sw_step_await(step, SW_ALL_LOCALS, 0))
        return false;
    for (uint32_t turn = ranks - 1; turn > 0; turn--) {
        uint32_t rank = sw_wrap(plan->rank + turn, ranks);
        in = sw_piece_from(step, rank);
        sw_place_t to = sw_in_recv(in.offset);
        if (!(is_near(plan, rank)
                  ? sw_step_copy(step, between(step, rank, plan->rank), to, in.count)
                  : sw_step_receive(step, rank, 0, to, in.count, false)))
            return false;
    }
    return true;
}

static bool fold_blocks(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    if (!sw_step_await(step, SW_ALL_LOCALS, 0))
        return false;
    for (uint32_t rank = 0; rank < plan->locals; rank++)
        plan->sources[rank] = between(step, rank, plan->rank);
    sw_extent_t own = sw_piece_to(step, plan->rank);
    plan->sources[plan->rank] = sw_in_send(own.offset);
    return sw_step_fold(step, plan->sources, plan->locals, sw_in_recv(step->at), SW_NOWHERE,
                        own.count);
}

/* Straight from rank to rank. A piece has left before the one that replaces it comes, so in place
 * is nothing special. A reduce-scatter comes here only on one host. */
bool sw_stage_exchange(sw_step_t *step)
{
    if (step->stage == 0)
        return give(step);
    return step->plan->kind == SW_REDUCE_SCATTER ? fold_blocks(step) : take_blocks(step);
}

/* ---- Short blocks, which go from host to host together -------------------------------------- */

/* The window holds this host's pieces by their receivers, and then what other hosts have sent. */
static sw_place_t outgoing(const sw_step_t *step, uint32_t position, uint32_t local)
{
    return sw_in_window(step, ((uint64_t)position * step->plan->locals + local) * step->length);
}

static sw_place_t incoming(const sw_step_t *step, uint32_t host, uint64_t index)
{
    const sw_plan_t *plan = step->plan;
    const sw_topology_t *topology = plan->topology;
    if (host == plan->host)
        return outgoing(step, topology->start[host], (uint32_t)index);
    uint64_t before = ((uint64_t)topology->ranks + topology->start[host]) * plan->locals;
    return sw_in_window(step, (before + index) * step->length);
}

/* Each of a host's ranks takes some of the distances to the other hosts. */
static bool carry(sw_step_t *step, bool sending)
{
    const sw_plan_t *plan = step->plan;
    const sw_topology_t *topology = plan->topology;
    uint32_t hosts = topology->hosts;
    if (plan->local >= topology->lanes)
        return true;
    for (uint32_t distance = plan->local + 1; distance < hosts; distance += topology->lanes) {
        uint32_t host = sw_wrap(plan->host + (sending ? distance : hosts - distance), hosts);
        uint32_t rank = sw_topology_rank(topology, host, plan->local);
        uint64_t length = step->length * plan->locals * sw_topology_locals(topology, host);
        if (!(sending ? sw_step_send(step, rank, outgoing(step, topology->start[host], 0), length)
                      : sw_step_receive(step, rank, 1, incoming(step, host, 0), length, false)))
            return false;
    }
    return true;
}

bool sw_stage_host_exchange(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    const sw_topology_t *topology = plan->topology;
    if (step->stage % 2 == 1 && !sw_step_await(step, SW_ALL_LOCALS, step->stage - 1))
        return false;
    if (step->stage == 1 || step->stage == 2)
        return carry(step, step->stage == 1);

    for (uint32_t rank = 0; rank < topology->ranks; rank++) {
        uint64_t offset = rank * plan->bytes + step->at;
        uint32_t host = topology->host_of[rank];
        uint64_t index = (uint64_t)plan->local * sw_topology_locals(topology, host) +
                         sw_topology_local(topology, rank);
        if (!(step->stage == 0 ? sw_step_copy(step, sw_in_send(offset),
                                              outgoing(step, topology->position[rank], plan->local),
                                              step->length)
                               : sw_step_copy(step, incoming(step, host, index), sw_in_recv(offset),
                                              step->length)))
            return false;
    }
    return true;
}
