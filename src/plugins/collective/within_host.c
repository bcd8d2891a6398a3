/* The schedules that only a team on one host takes, where a rank's local index is its rank. */
#include "plugins/collective/schedule.h"

/* A rank's share of the round's piece. No two ranks write to one cache line. */
static sw_extent_t share_of(const sw_step_t *step, uint32_t rank)
{
    uint32_t ranks = step->plan->locals;
    uint64_t share = sw_round_up(((uint32_t)step->length + ranks - 1) / ranks, SW_LINE);
    uint64_t offset = sw_min(rank * share, step->length);
    return (sw_extent_t){offset, sw_min(share, step->length - offset)};
}

/* Copies the whole piece but this rank's share. */
static bool copy_around(sw_step_t *step, sw_extent_t own, sw_place_t from, sw_place_t to)
{
    uint64_t end = own.offset + own.count;
    return sw_step_copy(step, (sw_place_t){from.in, 0, from.offset + end},
                        (sw_place_t){to.in, 0, to.offset + end}, step->length - end) &&
           sw_step_copy(step, from, to, own.offset);
}

static bool wants_result(const sw_plan_t *plan)
{
    return plan->kind == SW_ALLREDUCE || plan->rank == plan->root;
}

/* Where the shares of the result lie that `reader` takes from the others. Each of two ranks puts
 * its share over what it has just read, so that those lines change cores twice instead of four
 * times. */
static uint64_t result_for(const sw_plan_t *plan, uint32_t reader)
{
    return (plan->locals == 2 ? reader : plan->locals) * plan->pitch;
}

/* Reduce and allreduce in two hops: each rank combines one share of all the vectors. */
bool sw_stage_shares(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    sw_extent_t own = share_of(step, plan->rank);
    uint64_t result = result_for(plan, step->stage == 1 ? plan->rank ^ 1 : plan->rank);
    if (step->stage == 0)
        return copy_around(step, own, sw_in_send(step->at),
                           sw_in_window(step, plan->rank * plan->pitch));
    if (step->stage == 2)
        return !wants_result(plan) ||
               (sw_step_await(step, SW_ALL_LOCALS, 1) &&
                copy_around(step, own, sw_in_window(step, result), sw_in_recv(step->at)));

    if (!sw_step_await(step, SW_ALL_LOCALS, 0))
        return false;
    for (uint32_t rank = 0; rank < plan->locals; rank++)
        plan->sources[rank] = sw_in_window(step, rank * plan->pitch + own.offset);
    plan->sources[plan->rank] = sw_in_send(step->at + own.offset);
    return sw_step_fold(step, plan->sources, plan->locals, sw_in_window(step, result + own.offset),
                        wants_result(plan) ? sw_in_recv(step->at + own.offset) : SW_NOWHERE,
                        own.count);
}

/* ---- Buffers in shared regions, which each rank reads where they lie ------------------------ */

static sw_place_t send_of(const sw_plan_t *plan, uint32_t rank, uint64_t offset)
{
    return (sw_place_t){rank == plan->rank ? SW_IN_SEND : SW_IN_PEER_SEND, rank, offset};
}

static bool fold_sends(sw_step_t *step, uint64_t offset, sw_place_t to, uint64_t length)
{
    const sw_plan_t *plan = step->plan;
    for (uint32_t rank = 0; rank < plan->locals; rank++)
        plan->sources[rank] = send_of(plan, rank, offset);
    return sw_step_fold(step, plan->sources, plan->locals, to, SW_NOWHERE, length);
}

static bool read_sends(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    uint64_t offset = (sw_kind_deals(plan->kind) ? plan->rank * plan->bytes : 0) + step->at;
    if (plan->kind == SW_REDUCE_SCATTER)
        return fold_sends(step, offset, sw_in_recv(step->at), step->length);
    if (sw_kind_combines(plan->kind)) {
        sw_extent_t own = share_of(step, plan->rank);
        offset += own.offset;
        return fold_sends(step, offset,
                          wants_result(plan) ? sw_in_recv(offset) : sw_in_window(step, own.offset),
                          own.count);
    }
    /* In rotation, so that no rank is read by all at once. */
    for (uint32_t turn = 1; turn <= plan->locals; turn++) {
        uint32_t rank = sw_wrap(plan->rank + turn, plan->locals);
        sw_extent_t in = sw_piece_from(step, rank);
        if (!sw_step_copy(step, send_of(plan, rank, offset), sw_in_recv(in.offset), in.count))
            return false;
    }
    return true;
}

static bool read_shares(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    if (!sw_step_await(step, SW_ALL_LOCALS, 0))
        return false;
    for (uint32_t turn = 1; turn < plan->locals; turn++) {
        uint32_t rank = sw_wrap(plan->rank + turn, plan->locals);
        sw_extent_t share = share_of(step, rank);
        uint64_t offset = step->at + share.offset;
        sw_place_t from = plan->kind == SW_REDUCE ? sw_in_window(step, share.offset)
                                                  : (sw_place_t){SW_IN_PEER_RECV, rank, offset};
        if (!sw_step_copy(step, from, sw_in_recv(offset), share.count))
            return false;
    }
    return true;
}

/* No rank writes to another's buffers, since one that was stopped could not know that they had been
 * handed back meanwhile. Nor could it know that of a read, so the last two stages validate those:
 * a rank that gets past the first still held its buffers when everybody had finished reading. */
bool sw_stage_mapped(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    if (step->stage == 0)
        return read_sends(step);
    if (step->stage == 1)
        return !sw_kind_combines(plan->kind) || !wants_result(plan) || read_shares(step);
    return step->round + 1 < plan->rounds || sw_step_await(step, SW_ALL_LOCALS, step->stage - 1);
}

/* ---- Choosing ------------------------------------------------------------------------------- */

enum {
    SLICE = 16 << 10,         /* stays in the nearest cache between two copies */
    COARSE_SLICE = 128 << 10, /* is worth a system call */
    CHAIN_FROM = 256 << 10,   /* long enough to keep every rank of a chain busy */
    MAPPED_TURN = 256 << 10
};

static void choose_mapped(sw_plan_t *plan)
{
    sw_plan_take(plan, sw_stage_mapped, 4);
    plan->piece = plan->kind == SW_REDUCE_SCATTER ? sw_round_up(MAPPED_TURN / plan->locals, SW_LINE)
                                                  : MAPPED_TURN;
    /* Each rank reads only its share of a piece, and prefetching needs long runs. */
    if (plan->kind == SW_ALLREDUCE)
        plan->piece *= sw_clamp(plan->bytes / (8 * MAPPED_TURN), 1, plan->locals);
    plan->rounds = (plan->bytes + plan->piece - 1) / plan->piece;
    plan->depth = plan->kind == SW_REDUCE ? 2 : UINT32_MAX;
    plan->window = plan->kind == SW_REDUCE ? plan->piece : 0;
}

/* With many peers, a second window would push buffers out of the cache that would otherwise fit. */
static uint64_t exchange_depth(const sw_plan_t *plan)
{
    enum { MANY = 8 };
    uint64_t ranks = plan->locals;
    if (plan->kind == SW_ALLTOALL && ranks >= MANY && !plan->coarse &&
        ranks * plan->bytes <= SW_CACHED_BUFFER)
        return 1;
    return sw_clamp(MANY / ranks, 2, 4);
}

static void choose_slices(sw_plan_t *plan)
{
    uint64_t ranks = plan->locals;
    uint64_t slice = plan->coarse ? COARSE_SLICE : SLICE;
    /* Two ranks that both want the result trade their shares in place, which no chain beats. */
    uint64_t fewest = plan->kind == SW_ALLREDUCE ? 3 : 2;
    bool chains = plan->bytes >= sw_max(CHAIN_FROM, ranks * 3 * SLICE) && ranks >= fewest &&
                  !plan->one_fold && !plan->coarse;
    sw_relay_t *relay = &plan->relay;
    sw_plan_take(plan, sw_stage_relay, 2);
    if (plan->kind == SW_ALLTOALL || plan->kind == SW_REDUCE_SCATTER) {
        sw_plan_take(plan, sw_stage_exchange, 2);
        sw_plan_cut(plan, ranks * ranks, slice, exchange_depth(plan));
    } else if (plan->kind == SW_BROADCAST) {
        sw_plan_cut(plan, 1, plan->coarse ? slice : sw_clamp(plan->bytes / 8, SLICE / 2, 2 * SLICE),
                    8);
    } else if (!sw_kind_combines(plan->kind)) {
        relay->input = plan->kind == SW_SCATTER ? SW_ROOT_WRITES : SW_ALL_WRITE;
        sw_plan_cut(plan, ranks, slice, 4);
    } else if (sw_kind_scans(plan->kind) || chains) {
        relay->input = SW_TEAM_CHAIN;
        relay->source = (uint32_t)ranks - 1;
        sw_plan_cut(plan, plan->kind == SW_EXSCAN ? 2 : 1,
                    sw_clamp(plan->bytes / (4 * ranks), SLICE / 8, sw_max(slice, 4 * SLICE)),
                    4 * ranks);
    } else {
        sw_plan_take(plan, sw_stage_shares, 3);
        sw_plan_cut(plan, ranks + 1, sw_min(slice * ranks, 2 * COARSE_SLICE), 2);
    }
}

void sw_plan_within_host(sw_plan_t *plan)
{
    if (plan->mapped)
        choose_mapped(plan);
    else
        choose_slices(plan);
}
