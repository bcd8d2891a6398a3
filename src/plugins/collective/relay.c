/* The schedules of two levels. A host's ranks put a round into its window, one of them carries that
 * between the hosts, and all take their results from it. The ranks take turns to be the carrier,
 * and talk only to those of the same local index. Where every host has one rank, its own buffers
 * can stand in for the window.
 *
 * Between hosts there are four patterns, each for any number of them:
 * - Doubling spreads every host's part to all (Bruck's allgather), or to one.
 * - Halving is its reverse. It leaves each host with its part of the reduction, or of the root's.
 * - A transposition leaves it with that part of every rank's vector, to combine in rank order.
 * - A tree, binomial or a line, spreads one host's whole window. */
#include "plugins/collective/schedule.h"

static uint32_t carrier(const sw_step_t *step)
{
    return (uint32_t)(step->round % step->plan->topology->lanes);
}

/* From one piece in the window to the next. Between hosts they lie close, to go as one. */
static uint64_t stride(const sw_step_t *step)
{
    return step->plan->topology->hosts == 1 ? step->plan->pitch : step->length;
}

static sw_place_t piece_at(const sw_step_t *step, uint64_t index)
{
    return sw_in_window(step, index * stride(step));
}

/* The piece that becomes the result, or that a broadcast spreads. */
static sw_place_t main_piece(const sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    if (!plan->windowless)
        return piece_at(step, 0);
    return plan->kind == SW_BROADCAST && plan->rank == plan->root ? sw_in_send(step->at)
                                                                  : sw_in_recv(step->at);
}

static sw_place_t piece_of_rank(const sw_step_t *step, uint32_t rank)
{
    return piece_at(step, step->plan->topology->position[rank]);
}

/* The bytes of a window that holds one vector, which for a reduce-scatter has all the blocks. */
static uint64_t span(const sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    return step->length * (plan->kind == SW_REDUCE_SCATTER ? plan->topology->ranks : 1);
}

/* How many whole vectors the window ends up with, if they are still to be combined. */
static uint32_t vectors(const sw_plan_t *plan)
{
    if (!sw_kind_combines(plan->kind))
        return 0;
    if (plan->relay.input == SW_ALL_WRITE && !plan->relay.transposes)
        return plan->topology->ranks;
    return plan->relay.parts == SW_BY_HOST ? plan->topology->hosts : 0;
}

static uint64_t share_bytes(const sw_step_t *step)
{
    uint32_t row = step->plan->unit * step->plan->topology->hosts;
    return (uint64_t)(((uint32_t)step->length + row - 1) / row) * step->plan->unit;
}

/* The part of the round's piece that a host combines. */
static sw_extent_t share_of(const sw_step_t *step, uint32_t host)
{
    uint64_t bytes = share_bytes(step);
    uint64_t offset = sw_min(host * bytes, step->length);
    return (sw_extent_t){offset, sw_min(bytes, step->length - offset)};
}

/* A transposition's slots follow the main piece. Each holds one share of a host's vectors. */
static sw_place_t in_slot(const sw_step_t *step, uint32_t index, uint64_t offset)
{
    uint64_t pitch = share_bytes(step) * step->plan->topology->most;
    return sw_in_window(step, step->length + index * pitch + offset);
}

/* ---- Into the window ------------------------------------------------------------------------ */

static bool add_own(sw_step_t *step, bool first, sw_extent_t own, sw_place_t total, sw_place_t also)
{
    sw_place_t sources[] = {total, sw_in_send(own.offset)};
    return sw_step_fold(step, sources + first, 2 - first, total, also, own.count);
}

static bool add_to_total(sw_step_t *step, bool first, sw_place_t total)
{
    const sw_plan_t *plan = step->plan;
    sw_extent_t own = {step->at, step->length};
    if (plan->kind == SW_REDUCE_SCATTER) {
        for (uint32_t rank = 0; rank < plan->topology->ranks; rank++)
            if (!add_own(step, first, sw_piece_to(step, rank), piece_of_rank(step, rank),
                         SW_NOWHERE))
                return false;
        return true;
    }
    if (plan->kind != SW_EXSCAN || first)
        return add_own(step, first, own, total,
                       plan->kind == SW_SCAN ? sw_in_recv(step->at) : SW_NOWHERE);
    /* By way of a second piece, since `recv` may be `send`. */
    return sw_step_copy(step, total, piece_at(step, 1), own.count) &&
           add_own(step, false, own, total, SW_NOWHERE) &&
           sw_step_copy(step, piece_at(step, 1), sw_in_recv(step->at), own.count);
}

/* Each rank adds its piece to the total of those before it, which is how rank order is kept. */
static bool team_chain(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    const uint32_t *host_of = plan->topology->host_of;
    uint32_t rank = plan->rank;
    sw_place_t total = piece_at(step, 0);
    if (rank > 0 &&
        !(host_of[rank - 1] == plan->host
              ? sw_step_await(step, plan->local - 1, 0)
              : (!plan->expects || sw_step_expect(step, rank - 1, 0, total, span(step))) &&
                    sw_step_receive(step, rank - 1, 0, total, span(step), false)))
        return false;
    return add_to_total(step, rank == 0, total) &&
           (rank + 1 == plan->topology->ranks || host_of[rank + 1] == plan->host ||
            sw_step_send(step, rank + 1, total, span(step)));
}

static bool root_writes(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    if (plan->kind == SW_BROADCAST)
        return sw_step_copy(step, sw_in_send(step->at), piece_at(step, 0), step->length);
    for (uint32_t rank = 0; rank < plan->topology->ranks; rank++) {
        sw_extent_t out = sw_piece_to(step, rank);
        sw_place_t to = rank == plan->rank ? sw_in_recv(step->at) : piece_of_rank(step, rank);
        if (!sw_step_copy(step, sw_in_send(out.offset), to, out.count))
            return false;
    }
    return true;
}

static bool all_write(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    sw_extent_t own = sw_piece_to(step, plan->root);
    sw_extent_t back = sw_piece_from(step, plan->rank);
    sw_place_t from = sw_in_send(own.offset);
    return sw_step_fold(step, &from, 1, piece_of_rank(step, plan->rank),
                        sw_kind_collects(plan->kind) && back.count > 0 ? sw_in_recv(back.offset)
                                                                       : SW_NOWHERE,
                        own.count);
}

static bool write_shares(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    uint32_t hosts = plan->topology->hosts;
    for (uint32_t index = 0; index < hosts; index++) {
        sw_extent_t share = share_of(step, sw_wrap(plan->host + index, hosts));
        if (!sw_step_copy(step, sw_in_send(step->at + share.offset),
                          in_slot(step, index, plan->local * share.count), share.count))
            return false;
    }
    return true;
}

static bool put_in(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    if (plan->relay.transposes)
        return plan->locals == 1 || write_shares(step);
    if (plan->windowless)
        return true;
    switch (plan->relay.input) {
    case SW_ROOT_WRITES:
        return plan->rank != plan->root || root_writes(step);
    case SW_ALL_WRITE:
        return all_write(step);
    case SW_HOST_CHAIN:
        return (plan->local == 0 || sw_step_await(step, plan->local - 1, 0)) &&
               add_to_total(step, plan->local == 0,
                            piece_at(step, plan->relay.parts == SW_BY_HOST ? plan->host : 0));
    default:
        return team_chain(step);
    }
}

static bool await_input(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    /* Only now, so that the first stage is free to announce the receives of many rounds. */
    if (plan->windowless && plan->kind != SW_BROADCAST && !plan->relay.transposes)
        return plan->in_place ||
               sw_step_copy(step, sw_in_send(step->at),
                            sw_in_recv(sw_piece_from(step, plan->rank).offset), step->length);
    if (plan->relay.input == SW_ALL_WRITE || plan->proves)
        return sw_step_await(step, SW_ALL_LOCALS, 0);
    if (plan->relay.input == SW_HOST_CHAIN)
        return sw_step_await(step, plan->locals - 1, 0);
    return plan->topology->host_of[plan->relay.source] != plan->host ||
           sw_step_await(step, sw_topology_local(plan->topology, plan->relay.source), 0);
}

/* ---- Between hosts -------------------------------------------------------------------------- */

static uint32_t distance_from(const sw_plan_t *plan, uint32_t origin, uint32_t host)
{
    return sw_wrap(host + plan->topology->hosts - origin, plan->topology->hosts);
}

static uint32_t carrier_at(const sw_plan_t *plan, uint32_t distance)
{
    return sw_topology_rank(plan->topology, sw_wrap(plan->host + distance, plan->topology->hosts),
                            plan->local);
}

/* Where a host's part of the window begins. */
static uint64_t edge(const sw_step_t *step, uint32_t host)
{
    const sw_plan_t *plan = step->plan;
    if (plan->relay.parts == SW_BY_RANK)
        return plan->topology->start[host] * step->length;
    return plan->relay.parts == SW_BY_HOST ? host * step->length : share_of(step, host).offset;
}

/* One side of a step: with whom, and the parts of `count` hosts from `first`. */
typedef struct {
    sw_side_t side;
    bool fold;
    uint32_t rank, stage;
    uint32_t first, count;
} move_t;

static bool move_parts(sw_step_t *step, move_t move)
{
    const sw_plan_t *plan = step->plan;
    uint32_t hosts = plan->topology->hosts;
    bool apart = plan->windowless && plan->kind == SW_ALLGATHER && step->length < plan->bytes;
    while (move.count > 0) {
        uint32_t first = sw_wrap(move.first, hosts);
        uint32_t run = apart ? 1 : (uint32_t)sw_min(move.count, hosts - first);
        uint64_t offset = edge(step, first);
        uint64_t length = edge(step, first + run) - offset;
        sw_place_t place = sw_place_after(main_piece(step), apart ? first * plan->bytes : offset);
        if (!(move.fold ? sw_step_receive(step, move.rank, move.stage, place, length, true)
                        : sw_step_move(step, move.side, move.rank, move.stage, place, length)))
            return false;
        move.first = first + run;
        move.count -= run;
    }
    return true;
}

/* A broadcast takes the steps of a doubling, and a message that need not carry the data carries one
 * element, of any value. So each host hears from all. */
static bool move_proof(sw_step_t *step, move_t move, bool carries)
{
    sw_place_t spare = sw_in_window(step, step->plan->pitch);
    return sw_step_move(step, move.side, move.rank, move.stage, carries ? main_piece(step) : spare,
                        carries ? step->length : step->plan->unit);
}

static sw_slot_t share_slot(const sw_step_t *step, uint32_t index, uint32_t to, bool fresh)
{
    const sw_plan_t *plan = step->plan;
    sw_extent_t share = share_of(step, to);
    if (fresh && plan->locals == 1)
        return (sw_slot_t){sw_in_send(step->at + share.offset), share.count};
    return (sw_slot_t){in_slot(step, index, 0),
                       share.count *
                           sw_topology_locals(plan->topology, distance_from(plan, index, to))};
}

/* Both hosts put the lower one's total first, so that they come to the same bits. */
static bool trade_totals(sw_step_t *step, move_t move, bool theirs_first)
{
    sw_place_t own = piece_at(step, 0);
    sw_place_t theirs = piece_at(step, move.stage);
    sw_place_t sources[] = {theirs, own, theirs};
    return sw_step_move(step, move.side, move.rank, move.stage,
                        move.side == SW_SENDING ? own : theirs, step->length) &&
           (move.side != SW_RECEIVING ||
            sw_step_fold(step, sources + !theirs_first, 2, own, SW_NOWHERE, step->length));
}

/* Where the hosts are a power of two they trade in pairs, so that a message's parts never wrap
 * round and each step needs one link. */
static bool hop_in_pairs(sw_step_t *step, move_t move, bool halving)
{
    const sw_plan_t *plan = step->plan;
    uint32_t distance = move.count;
    uint32_t other = plan->host ^ distance;
    bool sending = move.side == SW_SENDING;
    move.rank = sw_topology_rank(plan->topology, other, plan->local);
    if (plan->relay.folds)
        return trade_totals(step, move, other < plan->host);
    move.first = (sending == halving ? other : plan->host) & -distance;
    return plan->proves
               ? move_proof(step, move,
                            (plan->topology->host_of[plan->root] & -distance) == move.first)
               : move_parts(step, move);
}

/* One side of a step. In doubling, a host passes the parts from its own on to the host `distance`
 * below it, and is passed the next ones by the host that far above. Halving is the reverse. */
static bool hop(sw_step_t *step, uint32_t index, sw_side_t side)
{
    const sw_plan_t *plan = step->plan;
    const sw_relay_t *relay = &plan->relay;
    uint32_t hosts = plan->topology->hosts;
    uint32_t root = plan->topology->host_of[plan->root];
    bool halving = index < relay->halvings;
    if (halving && relay->transposes)
        return sw_transpose(step, &(sw_transposition_t){share_slot, 0, 1}, index, index + 1, side);

    bool scatters = plan->kind == SW_SCATTER;
    bool above = (side == SW_SENDING) == halving;
    uint32_t distance = 1u << (halving ? relay->halvings - 1 - index : index - relay->halvings);
    uint32_t origin = scatters ? root : halving ? SW_ALL_HOSTS : relay->sink;
    move_t move = {side,
                   halving && !scatters && side == SW_RECEIVING,
                   carrier_at(plan, above ? distance : hosts - distance),
                   index + 1,
                   sw_wrap(plan->host + (above ? distance : 0), hosts),
                   (uint32_t)sw_min(distance, hosts - distance)};
    if (origin != SW_ALL_HOSTS) {
        uint32_t upper = distance_from(plan, origin, plan->host) + (above ? distance : 0);
        if (upper >= hosts || upper % (2 * distance) != distance)
            return true;
        move.count = (uint32_t)sw_min(distance, hosts - upper);
    } else if ((hosts & (hosts - 1)) == 0) {
        return hop_in_pairs(step, move, halving);
    }
    return plan->proves ? move_proof(step, move, distance_from(plan, move.first, root) < move.count)
                        : move_parts(step, move);
}

/* Whether the tree has to reach a host this far from its origin. */
static bool on_the_way(const sw_plan_t *plan, uint32_t origin, uint32_t distance)
{
    return plan->relay.sink == SW_ALL_HOSTS ||
           distance_from(plan, origin, plan->relay.sink) % sw_power_of_two(distance + 1) ==
               distance;
}

static bool tree(sw_step_t *step, sw_side_t side)
{
    const sw_plan_t *plan = step->plan;
    uint32_t hosts = plan->topology->hosts;
    uint32_t origin = plan->topology->host_of[plan->relay.source];
    uint32_t own = distance_from(plan, origin, plan->host);
    uint32_t next = plan->relay.pipeline ? 1 : (uint32_t)sw_power_of_two(own + 1);
    sw_place_t all = main_piece(step);
    if (!on_the_way(plan, origin, own))
        return true;
    if (own > 0 &&
        !sw_step_move(step, side, carrier_at(plan, hosts - (next + 1) / 2), 1, all, span(step)))
        return false;
    for (; side != SW_EXPECTING && own + next < hosts;
         next = plan->relay.pipeline ? hosts : 2 * next)
        if (on_the_way(plan, origin, own + next) &&
            !sw_step_send(step, carrier_at(plan, next), all, span(step)))
            return false;
    return true;
}

static bool fold_vectors(sw_step_t *step, uint32_t count, sw_place_t to)
{
    const sw_plan_t *plan = step->plan;
    for (uint32_t i = 0; i < count; i++)
        plan->sources[i] =
            plan->relay.parts == SW_BY_HOST ? piece_at(step, i) : piece_of_rank(step, i);
    return count == 0 || sw_step_fold(step, plan->sources, count, to, SW_NOWHERE, step->length);
}

static bool fold_shares(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    const sw_topology_t *topology = plan->topology;
    sw_extent_t share = share_of(step, plan->host);
    for (uint32_t rank = 0; share.count > 0 && rank < topology->ranks; rank++)
        plan->sources[rank] =
            in_slot(step, distance_from(plan, topology->host_of[rank], plan->host),
                    sw_topology_local(topology, rank) * share.count);
    if (plan->locals == 1)
        plan->sources[plan->rank] = sw_in_send(step->at + share.offset);
    return sw_step_fold(step, plan->sources, topology->ranks,
                        sw_place_after(main_piece(step), share.offset), SW_NOWHERE, share.count);
}

/* Of the steps whose bytes are not combined as they come. What a step's place held before has left
 * by the time that its bytes come, since those depend on it. */
static bool expect_round(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    const sw_relay_t *relay = &plan->relay;
    if (relay->tree)
        return sw_kind_scans(plan->kind) || tree(step, SW_EXPECTING);
    if (relay->transposes && plan->locals == 1 && !hop(step, 0, SW_EXPECTING))
        return false;
    for (uint32_t index = relay->halvings; index < relay->halvings + relay->doublings; index++)
        if (!hop(step, index, SW_EXPECTING))
            return false;
    return true;
}

/* A step's receiving is in the stage after its sending, which can so run ahead. */
static bool carry_round(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    uint32_t steps = plan->relay.halvings + plan->relay.doublings;
    uint32_t index = step->stage - 1;
    if (plan->relay.tree && sw_kind_scans(plan->kind))
        return true;
    if (index == 0 ? !await_input(step) : !hop(step, index - 1, SW_RECEIVING))
        return false;
    if (plan->relay.tree)
        return tree(step, SW_RECEIVING);
    if (plan->relay.transposes && index == plan->relay.halvings && !fold_shares(step))
        return false;
    if (index < steps)
        return hop(step, index, SW_SENDING);
    bool needed = plan->relay.sink == SW_ALL_HOSTS || plan->relay.sink == plan->host;
    return !needed || sw_kind_scans(plan->kind) ||
           fold_vectors(step, vectors(plan), piece_at(step, vectors(plan)));
}

/* ---- Out of the window ---------------------------------------------------------------------- */

static bool has_output(const sw_plan_t *plan)
{
    if (plan->windowless)
        return false;
    if (plan->kind == SW_REDUCE || plan->kind == SW_GATHER)
        return plan->rank == plan->root;
    if (sw_kind_scans(plan->kind))
        return plan->relay.input == SW_ALL_WRITE;
    return plan->relay.input != SW_ROOT_WRITES || plan->proves || plan->rank != plan->root;
}

static bool collect(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    const sw_topology_t *topology = plan->topology;
    for (uint32_t rank = 0; rank < topology->ranks; rank++) {
        sw_extent_t in = sw_piece_from(step, rank);
        uint32_t first = rank;
        if (rank == plan->rank)
            continue;
        /* Whole even blocks of a host's neighbouring ranks lie in the window as they do in `recv`.
         */
        uint32_t last = topology->start[topology->host_of[rank] + 1] - 1;
        if (!plan->blocks && stride(step) == plan->bytes && plan->rounds == 1 &&
            topology->host_of[rank] != plan->host &&
            topology->rank_at[last] - rank == last - topology->position[rank])
            rank = topology->rank_at[last];
        if (!sw_step_copy(step, piece_of_rank(step, first), sw_in_recv(in.offset),
                          in.count * (rank - first + 1)))
            return false;
    }
    return true;
}

static bool take_out(sw_step_t *step)
{
    const sw_plan_t *plan = step->plan;
    if (!has_output(plan))
        return true;
    if (!(plan->topology->hosts == 1 ? await_input(step)
                                     : sw_step_await(step, carrier(step), step->stage - 1)))
        return false;
    if (sw_kind_collects(plan->kind))
        return collect(step);
    if (sw_kind_scans(plan->kind))
        return fold_vectors(step, plan->rank + (plan->kind == SW_SCAN), sw_in_recv(step->at));
    sw_place_t from =
        sw_kind_deals(plan->kind) ? piece_of_rank(step, plan->rank) : piece_at(step, vectors(plan));
    return sw_step_copy(step, from, sw_in_recv(step->at), sw_piece_from(step, plan->root).count);
}

bool sw_stage_relay(sw_step_t *step)
{
    if (step->stage == 0)
        return (!step->plan->expects || step->plan->local != carrier(step) || expect_round(step)) &&
               put_in(step);
    if (step->stage == step->plan->stages - 1)
        return take_out(step);
    return step->plan->local != carrier(step) || carry_round(step);
}
