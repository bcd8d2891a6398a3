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

/* A step that only says which bytes of the blocks some rounds cover. */
static sw_step_t span_of(const sw_plan_t *plan, uint64_t first, uint64_t rounds)
{
    uint64_t at = first * plan->piece;
    return (sw_step_t){plan, .at = at, .length = sw_min(rounds * plan->piece, plan->bytes - at)};
}

/* Between hosts, a bundle is sent in its first round and taken in its last. */
static sw_step_t bundle_of(const sw_step_t *step, sw_side_t side)
{
    const sw_plan_t *plan = step->plan;
    if (plan->bundle == 1)
        return *step;
    uint64_t first = step->round - step->round % plan->bundle;
    uint64_t round = side == SW_RECEIVING ? sw_min(first + plan->bundle, plan->rounds) - 1 : first;
    return span_of(plan, first, step->round == round ? plan->bundle : 0);
}

static bool give(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    sw_step_t far = bundle_of(step, SW_SENDING);
    uint32_t ranks = plan->topology->ranks;
    for (uint32_t turn = 1; turn < ranks; turn++) {
        uint32_t rank = sw_wrap(plan->rank + turn, ranks);
        sw_extent_t out = sw_piece_to(is_near(plan, rank) ? step : &far, rank);
        sw_place_t from = sw_in_send(out.offset);
        if (!(is_near(plan, rank)
                  ? sw_step_copy(step, from, between(step, plan->rank, rank), out.count)
                  : sw_step_send(step, rank, from, out.count)))
            return false;
    }
    return true;
}

/* If they replace nothing, all at once, so that none comes too early to go to its place. */
static bool expect_blocks(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    if (!plan->expects || (!plan->in_place && step->round > 0))
        return true;
    sw_step_t far = plan->in_place ? bundle_of(step, SW_EXPECTING) : span_of(plan, 0, plan->rounds);
    for (uint32_t rank = 0; rank < plan->topology->ranks; rank++) {
        sw_extent_t in = sw_piece_from(&far, rank);
        if (!is_near(plan, rank) && !sw_step_expect(step, rank, 0, sw_in_recv(in.offset), in.count))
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
    sw_step_t far = bundle_of(step, SW_RECEIVING);
    for (uint32_t turn = ranks - 1; turn > 0; turn--) {
        uint32_t rank = sw_wrap(plan->rank + turn, ranks);
        in = sw_piece_from(is_near(plan, rank) ? step : &far, rank);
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

/* Straight from rank to rank. In place, a piece has left before the one that replaces it may come.
 * A reduce-scatter comes here only on one host. */
bool sw_stage_exchange(sw_step_t *step)
{
    if (step->stage == 0)
        return step->plan->in_place ? give(step) && expect_blocks(step)
                                    : expect_blocks(step) && give(step);
    return step->plan->kind == SW_REDUCE_SCATTER ? fold_blocks(step) : take_blocks(step);
}

/* ---- Transposing ---------------------------------------------------------------------------- */

bool sw_transpose(sw_step_t *step, const sw_transposition_t *how, uint32_t index, uint32_t stage,
                  sw_side_t side)
{
    const sw_plan_t *plan = step->plan;
    uint32_t hosts = plan->topology->hosts;
    bool sending = side == SW_SENDING;
    uint32_t weight = 1;
    while (index-- > 0)
        weight *= plan->radix;
    uint64_t period = (uint64_t)weight * plan->radix;
    for (uint64_t distance = (how->lane + 1) * (uint64_t)weight; distance < sw_min(period, hosts);
         distance += (uint64_t)how->lanes * weight) {
        uint32_t host =
            sw_wrap(plan->host + (uint32_t)(sending ? distance : hosts - distance), hosts);
        uint32_t rank = sw_topology_rank(plan->topology, host, plan->local);
        for (uint64_t first = distance; first < hosts; first += period) {
            uint32_t to =
                sw_wrap(plan->host + (uint32_t)(sending ? first : first - distance), hosts);
            for (uint32_t j = (uint32_t)first; j < sw_min(first + weight, hosts); j++) {
                sw_slot_t slot = how->slot(step, j, to, sending && j == first);
                if (!sw_step_move(step, side, rank, stage, slot.place, slot.length))
                    return false;
            }
        }
    }
    return true;
}

/* ---- Short blocks, which go from host to host together -------------------------------------- */

/* It holds the pieces for one host's ranks, in the order of their senders. */
static sw_slot_t host_slot(const sw_step_t *step, uint32_t index, uint32_t to, bool fresh)
{
    (void)fresh;
    const sw_topology_t *topology = step->plan->topology;
    uint32_t from = sw_wrap(to + topology->hosts - index, topology->hosts);
    return (sw_slot_t){sw_in_window(step, step->length * index * topology->most * topology->most),
                       step->length * sw_topology_locals(topology, from) *
                           sw_topology_locals(topology, to)};
}

static sw_place_t in_host_slot(const sw_step_t *step, uint32_t from, uint32_t to)
{
    const sw_topology_t *topology = step->plan->topology;
    uint32_t host = topology->host_of[to];
    uint32_t index = sw_wrap(host + topology->hosts - topology->host_of[from], topology->hosts);
    uint64_t pair =
        (uint64_t)sw_topology_local(topology, from) * sw_topology_locals(topology, host) +
        sw_topology_local(topology, to);
    return sw_place_after(host_slot(step, index, host, false).place, pair * step->length);
}

/* Between the first stage and the last, each step has one for sending and one for receiving. A
 * host's ranks share out its messages. */
bool sw_stage_host_exchange(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    const sw_topology_t *topology = plan->topology;
    uint32_t stage = step->stage;
    if (stage % 2 == 1 && !sw_step_await(step, SW_ALL_LOCALS, stage - 1))
        return false;
    if (stage > 0 && stage < plan->stages - 1) {
        sw_transposition_t how = {host_slot, plan->local, topology->lanes};
        return plan->local >= topology->lanes ||
               sw_transpose(step, &how, (stage - 1) / 2, (stage - 1) | 1,
                            stage % 2 ? SW_SENDING : SW_RECEIVING);
    }

    for (uint32_t rank = 0; rank < topology->ranks; rank++) {
        uint64_t offset = rank * plan->bytes + step->at;
        if (!(stage == 0 ? sw_step_copy(step, sw_in_send(offset),
                                        in_host_slot(step, plan->rank, rank), step->length)
                         : sw_step_copy(step, in_host_slot(step, rank, plan->rank),
                                        sw_in_recv(offset), step->length)))
            return false;
    }
    return true;
}
