/* Choosing a collective's plan, and taking its stages in turn. */
#include "plugins/collective/run.h"

#include "base/clock.h"
#include "plugins/collective/reduce.h"
#include "plugins/common/mover.h"

#include <stdlib.h>

enum {
    TURN_BYTES = 128 << 10,
    COPIED_WHOLE = 128 << 10, /* the longest buffers that are read and written in one call */
    COARSE_FROM = 128 << 10,  /* beyond which it pays to ask how the other ranks are placed */
    MAPPED_FROM = 32 << 10,
    MAPPED_RANKS = 32,      /* each needs a link to all the others */
    PULLED_FROM = 64 << 10, /* the shortest block that is worth a copy by the kernel */
    SLICES_BEAT_MAPPING = 256 << 10,
    SLICES_BEAT_PULLS = SW_CACHED_BUFFER, /* the kernel pins each page that it copies from */
    LONGEST_BACKOFF = 10, /* the logarithm of how many collectives do without pulls */
    LOCAL_STAGES = 4      /* the most that a plan within a host has */
};

#define CHECK_AFTER (20 * SW_MS)

static const sw_kind_t *kind_of(const sw_operation_t *op)
{
    return &sw_kinds[op->signature.kind];
}

static bool on_one_host(const sw_team_state_t *team)
{
    return team->topology.hosts == 1;
}

/* About what each rank moves. All ranks must come to the same answer. */
static uint64_t volume(const sw_operation_t *op)
{
    uint32_t even = kind_of(op)->even;
    return op->bytes * (sw_kind_deals(even) || sw_kind_collects(even) ? op->team->name.ranks : 1);
}

static bool waives(const sw_operation_t *op)
{
    return sw_signature_has(&op->signature, SW_NO_AGREEMENT) && !kind_of(op)->paired &&
           op->signature.kind != SW_BARRIER;
}

/* ---- Beginning ------------------------------------------------------------------------------ */

static bool locate(sw_host_t *host, sw_buffer_t buffer, sw_remote_t *place)
{
    return buffer.length == 0 || sw_host_locate(host, buffer.address, buffer.length, place);
}

/* Where the program's own core copies and every rank both gives and takes, slices of short buffers
 * beat one copy. The buffers then stay in that core's cache, and nobody waits to hand them back. */
static bool prefers_slices(const sw_operation_t *op, uint64_t up_to)
{
    const sw_host_t *host = sw_team_host(op->team);
    return (op->signature.kind == SW_ALLREDUCE || op->signature.kind == SW_ALLTOALL) &&
           volume(op) <= up_to && sw_host_is_inline(host) && !sw_host_has_spare_cpu(host) &&
           !sw_host_is_crowded(host);
}

static bool is_mappable(const sw_runner_t *run, const sw_operation_t *op, sw_offer_t *offer)
{
    const sw_team_state_t *team = op->team;
    uint32_t kind = op->signature.kind;
    sw_host_t *host = sw_team_host(team);
    return on_one_host(team) && team->locals > 1 && team->locals <= MAPPED_RANKS && !op->blocks &&
           volume(op) >= MAPPED_FROM && !sw_kind_scans(kind) && !run->finishes &&
           !prefers_slices(op, SLICES_BEAT_MAPPING) && !run->cannot_map &&
           !(kind == SW_ALLTOALL && op->send.address == op->recv.address) &&
           locate(host, op->send, &offer->send) &&
           (kind != SW_ALLREDUCE || locate(host, op->recv, &offer->recv));
}

static bool is_pullable(const sw_runner_t *run, const sw_operation_t *op, sw_offer_t *offer)
{
    const sw_team_state_t *team = op->team;
    if (op->signature.kind != SW_ALLTOALL || op->bytes < PULLED_FROM || !on_one_host(team) ||
        team->locals == 1 || team->locals > MAPPED_RANKS || op->send.address == op->recv.address ||
        op->sequence < run->pulls_from || prefers_slices(op, SLICES_BEAT_PULLS))
        return false;
    offer->send = sw_mover_offer(sw_team_host(team), op->send.address, op->send.length);
    return offer->send.key != 0;
}

void sw_runner_find_buffers(sw_runner_t *run, const sw_operation_t *op)
{
    sw_host_t *host = sw_team_host(op->team);
    if (run->phase == SW_TALLYING) {
        run->send = run->recv = (uint8_t *)&op->tally;
    } else if (run->copy) {
        run->send = run->copy;
        run->recv = run->copy + op->send.length;
    } else {
        run->send = sw_host_pointer(host, op->send.address, op->send.length);
        run->recv = sw_host_pointer(host, op->recv.address, op->recv.length);
    }
}

static bool is_indirect(const sw_runner_t *run, const sw_operation_t *op)
{
    return (!run->send && op->send.length > 0) || (!run->recv && op->recv.length > 0);
}

sw_status_t sw_runner_begin(sw_operation_t *op, sw_shared_slot_t *slot)
{
    sw_team_state_t *team = op->team;
    const sw_signature_t *signature = &op->signature;
    if (!team->run)
        team->run = calloc(1, sizeof(sw_runner_t) + team->name.ranks * sizeof(sw_place_t));
    sw_runner_t *run = team->run;
    if (!run)
        return sw_fail_memory();
    run->op = op;
    run->phase = SW_CHOOSING;
    run->checked = run->pulls = false;
    run->waiting_since = 0;
    run->finishes = sw_reduction_finishes(signature, team->name.ranks);
    sw_runner_find_buffers(run, op);

    sw_offer_t offer = {op->tally, .coarse = is_indirect(run, op)};
    /* All ranks meet in each round of an alltoall. */
    offer.coarse |= signature->kind == SW_ALLTOALL && sw_host_is_crowded(sw_team_host(team));
    offer.mappable = is_mappable(run, op, &offer);
    offer.pullable = is_pullable(run, op, &offer);
    slot->offer = offer;
    uint32_t stages = on_one_host(team) ? LOCAL_STAGES << offer.pullable : SW_STREAMS;
    /* Relaxed: the slot's turn publishes them. */
    for (uint32_t stage = 0; stage < stages; stage++)
        atomic_store_explicit(&slot->rounds[stage], 0, memory_order_relaxed);
    if (!on_one_host(team))
        team->begun[op->sequence % sw_count(team->begun)] =
            (sw_begun_t){op->sequence + 1, *signature};
    return SW_OK;
}

void sw_runner_stop(sw_team_state_t *team)
{
    sw_runner_t *run = team->run;
    if (run->copy)
        sw_host_free(sw_team_host(team), run->copy, run->op->send.length + run->op->recv.length);
    run->copy = NULL;
}

/* ---- Choosing ------------------------------------------------------------------------------- */

static void follow(sw_runner_t *run, const sw_operation_t *op, uint32_t first_stage)
{
    const sw_team_state_t *team = op->team;
    run->plan.topology = &team->topology;
    run->plan.rank = team->rank;
    run->plan.arena_uses = op->sequence / 2;
    run->plan.sources = run->sources;
    run->plan.unit = sw_type_bytes(run->type);
    sw_plan_choose(&run->plan);
    run->first_stage = first_stage;
    run->arena = team->arena + op->sequence % 2 * sw_team_arena_bytes(team);
    memset(run->cursors, 0, run->plan.stages * sizeof run->cursors[0]);
}

/* An allreduce of the tallies, which is also how ranks on several hosts know that all have posted.
 */
static void begin_tally(sw_runner_t *run, const sw_operation_t *op)
{
    run->phase = SW_TALLYING;
    run->type = SW_TALLY;
    run->reduction = SW_SUM;
    run->widens = run->finishes = false;
    run->plan = (sw_plan_t){.kind = SW_ALLREDUCE, .bytes = sizeof op->tally};
    follow(run, op, SW_MAX_STAGES);
    run->arena += sw_arena_bytes(&op->team->topology);
}

static bool is_proving_broadcast(const sw_operation_t *op)
{
    return op->signature.kind == SW_BROADCAST && !on_one_host(op->team) && !waives(op) &&
           sw_broadcast_proves(&op->team->topology, op->bytes);
}

/* A rank whose result has a part of every other's needs no more proof of their agreement. */
static bool needs_tally(const sw_operation_t *op)
{
    uint32_t kind = op->signature.kind;
    bool proves = kind == SW_ALLREDUCE || kind == SW_REDUCE_SCATTER || kind == SW_ALLGATHER ||
                  kind == SW_ALLTOALL || is_proving_broadcast(op);
    return !waives(op) && !(proves && op->bytes > 0);
}

static bool is_skewed(const sw_operation_t *op)
{
    uint64_t total = 0;
    for (uint32_t rank = 0; op->signature.kind == SW_ALLGATHERV && rank < op->team->name.ranks;
         rank++)
        total += op->blocks[rank].recv_count;
    return op->blocks && total < volume(op) - volume(op) / 4;
}

static sw_status_t copy_whole(sw_runner_t *run, const sw_operation_t *op)
{
    sw_host_t *host = sw_team_host(op->team);
    if (!is_indirect(run, op) || op->blocks || op->bytes == 0 ||
        sw_max(op->send.length, op->recv.length) > COPIED_WHOLE)
        return SW_OK;
    run->copy = sw_host_alloc(host, op->send.length + op->recv.length);
    sw_status_t status =
        run->copy
            ? sw_host_read(host, &(sw_piece_t){op->send.address, op->send.length, 0}, run->copy)
            : sw_fail_memory();
    return status == SW_OK ? SW_OK : sw_team_blame(op->team, status);
}

static sw_status_t begin_moving(sw_runner_t *run, sw_operation_t *op, bool mapped, bool coarse)
{
    const sw_signature_t *signature = &op->signature;
    const sw_kind_t *kind = kind_of(op);
    bool fixed = sw_signature_has(signature, SW_FIXED_ORDER);
    bool narrow = kind->reduces && (signature->type == SW_HALF || signature->type == SW_BFLOAT16);
    run->phase = SW_MOVING;
    sw_runner_find_buffers(run, op);
    run->finishes = sw_reduction_finishes(signature, op->team->name.ranks);
    /* Where a total goes from rank to rank, it must not be rounded on the way. */
    run->widens = narrow && (run->finishes || sw_kind_scans(signature->kind) ||
                             (!on_one_host(op->team) && !fixed));
    run->type = run->widens ? SW_FLOAT : signature->type;
    run->reduction = signature->reduction == SW_AVERAGE ? SW_SUM : signature->reduction;
    for (uint32_t rank = 0; run->widens && op->blocks && rank < op->team->name.ranks; rank++) {
        op->blocks[rank].send_offset *= 2;
        op->blocks[rank].send_count *= 2;
        op->blocks[rank].recv_count *= 2;
    }
    run->plan = (sw_plan_t){.kind = kind->even,
                            .root = signature->root,
                            .bytes = op->bytes << run->widens,
                            .ordered = !fixed && sw_types[signature->type].rounds,
                            .one_fold = narrow,
                            .skewed = is_skewed(op),
                            .proves = is_proving_broadcast(op),
                            .mapped = mapped,
                            .coarse = coarse,
                            .blocks = op->blocks,
                            .in_place = sw_buffers_overlap(op->send, op->recv),
                            .reads_recv = !run->widens && !run->finishes && !is_indirect(run, op)};
    follow(run, op, 0);
    return mapped ? SW_OK : copy_whole(run, op);
}

/* The counts do not pair up. Each rank shows its own to the other end of each block, and waits for
 * one of them to say where. */
static sw_status_t take_tally(sw_runner_t *run, sw_operation_t *op)
{
    sw_team_state_t *team = op->team;
    if (kind_of(op)->paired)
        op->bytes = sw_min(op->tally.largest, SW_MAX_BUFFER);
    if (op->tally.balance == 0)
        return SW_OK;
    run->phase = SW_UNBALANCED;
    sw_head_t head = sw_team_head(team, op->sequence);
    head.signature = op->signature;
    for (uint32_t rank = 0; op->blocks && rank < team->name.ranks; rank++)
        if (rank != team->rank && (op->blocks[rank].send_count || op->blocks[rank].recv_count))
            sw_team_tell(team, rank, SW_COLLECTIVE_COUNTS, &head, &op->blocks[rank],
                         sizeof *op->blocks);
    return SW_PENDING;
}

sw_status_t sw_runner_hear_counts(sw_team_state_t *team, const sw_head_t *head,
                                  const sw_frame_t *frame)
{
    sw_blocks_t theirs;
    if (frame->data_length != sizeof theirs)
        return sw_collective_malformed();
    memcpy(&theirs, frame->data, sizeof theirs);
    const sw_operation_t *op = sw_team_first(team);
    sw_status_t status = op && op->sequence == head->sequence && op->blocks
                             ? sw_blocks_compare(op, head->rank, &theirs)
                             : SW_OK;
    if (status != SW_OK)
        sw_team_fail(team, head->sequence, status, SW_ONLY_THIS);
    return SW_OK;
}

static sw_status_t choose_within_host(sw_runner_t *run, sw_operation_t *op)
{
    const sw_team_state_t *team = op->team;
    bool paired = kind_of(op)->paired;
    bool mapped = sw_team_slot(team, team->local)->offer.mappable;
    if (!paired && !mapped && volume(op) < COARSE_FROM)
        return begin_moving(run, op, false, false);
    if (team->compared < team->locals)
        return SW_PENDING;

    bool coarse = false;
    bool pullable = true;
    op->tally = (sw_tally_t){0};
    for (uint32_t local = 0; local < team->locals; local++) {
        const sw_offer_t *offer = &sw_team_slot(team, local)->offer;
        mapped &= offer->mappable != 0;
        pullable &= offer->pullable != 0;
        coarse |= offer->coarse && (paired || volume(op) >= COARSE_FROM);
        op->tally.largest = sw_max(op->tally.largest, offer->tally.largest);
        op->tally.balance += offer->tally.balance;
    }
    sw_status_t status = take_tally(run, op);
    if (status == SW_OK)
        status = begin_moving(run, op, mapped || pullable, coarse);
    /* With counters of its own, since slices may have to follow. */
    run->pulls = pullable && !mapped;
    if (run->pulls)
        run->first_stage = LOCAL_STAGES;
    return status;
}

/* Once every rank has finished pulling: whether all must start again, with slices. A refusal may
 * only mean that a link had yet to open, so the pulls are tried again ever more rarely. */
static bool end_pulls(sw_runner_t *run, const sw_team_state_t *team)
{
    bool refused = false;
    for (uint32_t local = 0; local < team->locals; local++)
        refused |= sw_team_slot(team, local)->offer.refused != 0;
    run->refusals = sw_team_slot(team, team->local)->offer.refused ? run->refusals + 1 : 0;
    run->pulls_from = run->op->sequence + (1u << sw_min(run->refusals, LONGEST_BACKOFF)) / 2;
    run->pulls = false;
    return refused;
}

static sw_status_t choose(sw_runner_t *run, sw_operation_t *op)
{
    sw_team_state_t *team = op->team;
    /* The collective before the last one had this arena. */
    if (op->sequence > team->all_finished + 1 &&
        sw_slots_await_finished(team, op->sequence - 1) != SW_OK)
        return SW_PENDING;
    if (on_one_host(team))
        return choose_within_host(run, op);
    if (!needs_tally(op))
        return begin_moving(run, op, false, false);
    begin_tally(run, op);
    return SW_OK;
}

/* ---- Running -------------------------------------------------------------------------------- */

static bool take_round(sw_runner_t *run, uint32_t stage)
{
    sw_team_state_t *team = run->op->team;
    sw_cursor_t *cursor = &run->cursors[stage];
    if (cursor->rounds == (stage == 0 ? run->plan.rounds : cursor[-1].rounds))
        return false;
    run->cursor = cursor;
    run->action = 0;
    if (!sw_plan_step(&run->plan, stage, cursor->rounds, &run->step))
        return false;
    cursor->actions = 0;
    /* Pairs with sw_step_reached(). */
    atomic_store_explicit(&sw_team_slot(team, team->local)->rounds[run->first_stage + stage],
                          ++cursor->rounds, memory_order_release);
    team->changed = team->moved = true;
    run->budget -= SW_LINE;
    return true;
}

static void begin_turn(sw_runner_t *run)
{
    sw_runner_find_buffers(run, run->op);
    run->budget = TURN_BYTES;
    run->status = SW_OK;
    if (sw_unlikely(run->plan.windowless && is_indirect(run, run->op)))
        run->status = sw_team_blame(run->op->team,
                                    sw_fail(SW_ERR_INVALID, "its buffer's region was destroyed"));
}

static sw_status_t take_turn(sw_runner_t *run)
{
    const sw_plan_t *plan = &run->plan;
    if (plan->rounds == 0)
        return SW_OK;
    begin_turn(run);
    for (bool again = true; again && run->budget > 0;) {
        again = false;
        for (uint32_t stage = 0; stage < plan->stages && run->status == SW_OK; stage++)
            again |= take_round(run, stage);
        if (run->status != SW_OK)
            return run->status;
        if (run->cursors[plan->stages - 1].rounds == plan->rounds)
            return SW_OK;
    }
    return SW_PENDING;
}

void sw_runner_take(sw_operation_t *op, uint32_t stream)
{
    sw_team_state_t *team = op->team;
    sw_runner_t *run = team->run;
    if (op->small || (run->phase != SW_MOVING && run->phase != SW_TALLYING))
        return;
    begin_turn(run);
    /* The stage that takes a stream is the one that sends it, or the next. */
    uint32_t sender = stream - run->first_stage;
    for (uint32_t stage = sender; stage < run->plan.stages && stage - sender < 2; stage++)
        if (run->status == SW_OK)
            take_round(run, stage);
    if (run->status != SW_OK)
        sw_team_fail_first(team, run->status);
}

/* A worker reads its links before it polls its plugins. So the first short messages would wait for
 * that, and long ones that have come would find no place announced. */
sw_status_t sw_runner_set_out(sw_operation_t *op)
{
    sw_team_state_t *team = op->team;
    sw_runner_t *run = team->run;
    sw_status_t status = sw_slots_compare(op, 0, team->locals);
    if (status == SW_OK || status == SW_PENDING)
        status = choose(run, op);
    if (status != SW_OK || run->plan.rounds == 0)
        return status == SW_PENDING ? SW_OK : status;
    begin_turn(run);
    if (run->phase == SW_MOVING && volume(op) > SW_MOST_IN_A_POST)
        run->budget = 0;
    while (run->status == SW_OK && take_round(run, 0)) {
    }
    if (run->status == SW_OK && run->budget > 0)
        take_round(run, 1);
    return run->status;
}

static sw_status_t finish(sw_runner_t *run, const sw_operation_t *op)
{
    sw_team_state_t *team = op->team;
    /* A program that sees the completion may stop calling, or exit. */
    if ((team->compared < team->locals && !(waives(op) && team->met)) ||
        !sw_streams_have_left(team))
        return SW_PENDING;
    /* The root of a scatter in place has its block already, in memory that may be read-only. */
    if (!run->copy || (run->plan.kind == SW_SCATTER && run->plan.in_place))
        return SW_OK;
    sw_piece_t piece = {op->recv.address, op->recv.length, 0};
    sw_status_t status = sw_host_write(sw_team_host(team), &piece, run->copy + op->send.length);
    return status == SW_OK ? SW_OK : sw_team_blame(team, status);
}

static sw_status_t advance(sw_runner_t *run, sw_operation_t *op)
{
    sw_team_state_t *team = op->team;
    sw_status_t status =
        team->compared < team->locals ? sw_slots_compare(op, 0, team->locals) : SW_OK;
    if (status != SW_OK && status != SW_PENDING)
        return status;
    if (run->phase == SW_CHOOSING && (status = choose(run, op)) != SW_OK)
        return status;
    if (run->phase == SW_TALLYING &&
        ((status = take_turn(run)) != SW_OK || (status = take_tally(run, op)) != SW_OK ||
         (status = begin_moving(run, op, false, false)) != SW_OK))
        return status;
    status = run->phase == SW_MOVING ? take_turn(run) : SW_PENDING;
    if (status == SW_OK && run->pulls && end_pulls(run, team) &&
        (status = begin_moving(run, op, false, run->plan.coarse)) == SW_OK)
        status = take_turn(run);
    return status == SW_OK ? finish(run, op) : status;
}

sw_status_t sw_runner_advance(sw_operation_t *op)
{
    sw_team_state_t *team = op->team;
    sw_runner_t *run = team->run;
    sw_status_t status = advance(run, op);
    if (status != SW_PENDING || on_one_host(team) || run->checked)
        return status;
    uint64_t now = sw_now_coarse();
    if (team->moved || run->waiting_since == 0) {
        run->waiting_since = now;
    } else if (now - run->waiting_since >= CHECK_AFTER) {
        run->checked = true;
        sw_team_check(op);
    }
    return status;
}
