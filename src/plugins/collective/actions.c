/* Carrying out a schedule's actions. Memory that the worker can touch is used where it lies. The
 * rest, and whatever has to be converted, passes through scratch space. */
#include "plugins/collective/run.h"

#include "base/copy.h"
#include "plugins/collective/reduce.h"
#include "plugins/common/mover.h"

enum {
    LONG_COPY = 8192,
    CROWD = 12 /* so many ranks fill the cache that they share with buffers of half the length */
};

static sw_runner_t *run_of(sw_step_t *step)
{
    return sw_container(step, sw_runner_t, step);
}

bool sw_step_reached(sw_step_t *step, uint32_t local, uint32_t stage, uint64_t rounds)
{
    sw_runner_t *run = run_of(step);
    sw_team_state_t *team = run->op->team;
    sw_cursor_t *known = &run->cursors[stage];
    if (known->slowest >= rounds)
        return true;
    /* Until then, a slot's counters may be those of an earlier collective. */
    if (team->compared < team->locals)
        return false;
    const sw_shared_slot_t *slots = sw_team_slot(team, 0);
    stage += run->first_stage;
    uint32_t slowest = local;
    uint64_t least = UINT64_MAX;
    /* With no early end, so that the cache misses overlap. */
    for (uint32_t other = local == SW_ALL_LOCALS ? 0 : local;
         other < (local == SW_ALL_LOCALS ? team->locals : local + 1); other++) {
        uint64_t theirs = atomic_load_explicit(&slots[other].rounds[stage], memory_order_acquire);
        slowest = theirs < least ? other : slowest;
        least = sw_min(least, theirs);
    }
    if (local == SW_ALL_LOCALS)
        known->slowest = least;
    if (least < rounds && slowest != team->local)
        sw_slots_wait_for(team, slowest);
    return least >= rounds;
}

/* ---- Places --------------------------------------------------------------------------------- */

static bool succeeds(sw_runner_t *run, sw_status_t status)
{
    if (status != SW_OK && status != SW_PENDING)
        run->status = status;
    return status == SW_OK;
}

static bool succeeds_here(sw_runner_t *run, sw_status_t status)
{
    return status == SW_OK || succeeds(run, sw_team_blame(run->op->team, status));
}

/* NULL if the range must go through load() or store(). */
SW_ALWAYS_INLINE uint8_t *own_memory(const sw_runner_t *run, sw_place_t place)
{
    if (place.in == SW_IN_ARENA)
        return run->arena + place.offset;
    uint8_t *buffer = place.in == SW_IN_SEND ? run->send : run->finishes ? NULL : run->recv;
    return buffer && !run->widens ? buffer + place.offset : NULL;
}

static bool find_offer(sw_runner_t *run, sw_place_t place, sw_contact_t **contact,
                       sw_remote_t *remote)
{
    sw_team_state_t *team = run->op->team;
    const sw_offer_t *offer = &sw_team_slot(team, place.rank)->offer;
    *remote = sw_remote_at(place.in == SW_IN_PEER_SEND ? offer->send : offer->recv, place.offset);
    sw_status_t status = sw_team_reach(team, place.rank, contact);
    team->lost = status != SW_OK;
    team->blocker = place.rank;
    return succeeds(run, status);
}

/* NULL if the action must wait, or has failed. */
static const uint8_t *peer_memory(sw_runner_t *run, sw_place_t place, uint64_t length)
{
    sw_team_state_t *team = run->op->team;
    sw_contact_t *contact;
    sw_remote_t remote;
    void *memory = NULL;
    if (!find_offer(run, place, &contact, &remote))
        return NULL;
    sw_status_t status = sw_host_map(contact, remote, length, 0, &memory);
    if (status == SW_OK)
        return memory;
    /* A rank that has handed its buffers back has said why, or will be reported gone. */
    if (status == SW_ERR_AGAIN ||
        atomic_load(&sw_team_shared(team, place.rank)->finished) > team->finished)
        return NULL;
    run->cannot_map = status == SW_ERR_UNSUPPORTED;
    succeeds_here(run, sw_fail(status,
                               "it cannot map the buffer of rank %u, which may have been "
                               "revoked or destroyed",
                               place.rank));
    return NULL;
}

/* Three ranges as long as the action. */
typedef struct {
    uint8_t *in, *out, *narrow;
} scratch_t;

static bool get_scratch(sw_runner_t *run, uint64_t length, scratch_t *scratch)
{
    length = sw_round_up(length, SW_LINE);
    uint8_t *memory = sw_team_scratch(run->op->team, 3 * length);
    if (!memory)
        return succeeds_here(run, sw_fail_memory());
    *scratch = (scratch_t){memory, memory + length, memory + 2 * length};
    return true;
}

static bool load(sw_runner_t *run, const scratch_t *scratch, uint64_t offset, uint64_t length,
                 uint8_t *to)
{
    const sw_operation_t *op = run->op;
    sw_piece_t piece = {op->send.address + (offset >> run->widens), length >> run->widens, 0};
    const uint8_t *narrow = run->send ? run->send + offset / 2 : scratch->narrow;
    if (!run->send && !succeeds_here(run, sw_host_read(sw_team_host(op->team), &piece,
                                                       run->widens ? scratch->narrow : to)))
        return false;
    if (run->widens)
        sw_widen(op->signature.type, narrow, to, length / sizeof(float));
    return true;
}

static bool store(sw_runner_t *run, const scratch_t *scratch, uint64_t offset, uint64_t length,
                  const uint8_t *from)
{
    const sw_operation_t *op = run->op;
    sw_piece_t piece = {op->recv.address + (offset >> run->widens), length >> run->widens, 0};
    if (run->finishes) {
        sw_copy(scratch->out, from, length);
        sw_reduction_finish(run->type, op->signature.reduction, op->team->name.ranks, scratch->out,
                            length);
        from = scratch->out;
    }
    if (run->widens) {
        sw_narrow(op->signature.type, from, scratch->narrow, length / sizeof(float));
        from = scratch->narrow;
    }
    if (!run->recv)
        return succeeds_here(run, sw_host_write(sw_team_host(op->team), &piece, from));
    memcpy(run->recv + (offset >> run->widens), from, piece.length);
    return true;
}

/* ---- Actions -------------------------------------------------------------------------------- */

static bool is_done(sw_runner_t *run, uint64_t length)
{
    return length == 0 || run->action++ < run->cursor->actions;
}

static void spend(sw_runner_t *run, uint64_t bytes)
{
    run->budget -= (int64_t)bytes + SW_LINE;
    run->op->team->moved = true;
}

/* A turn that has run out counts as work, so that the worker comes back for the rest. */
static bool may_act(sw_runner_t *run)
{
    run->op->team->moved |= run->budget <= 0;
    return run->budget > 0;
}

static void count_path(const sw_runner_t *run, const sw_place_t *sources, uint32_t count,
                       sw_place_t to, uint64_t length)
{
    const sw_team_state_t *team = run->op->team;
    if (run->plan.mapped)
        sw_host_count(sw_team_host(team), SW_BY_MAPPED,
                      length * (count - (count > 1 || sources[0].in == SW_IN_SEND)));
    else if (team->locals > 1 && to.in == SW_IN_ARENA && run->phase == SW_MOVING)
        sw_host_count(sw_team_host(team), SW_BY_SLICES, length);
}

/* At most one source is in `send`, and `missing` is its index. */
SW_RARE bool fold_slowly(sw_runner_t *run, sw_operands_t operands, const sw_place_t *sources,
                         uint32_t missing, const sw_place_t *result)
{
    scratch_t scratch = {0};
    if (!get_scratch(run, operands.length, &scratch))
        return false;
    const uint8_t **pointers = run->op->team->pointers;
    bool lone = operands.source_count == 1;
    if (missing < operands.source_count) {
        uint8_t *to = lone && operands.target_count > 0 ? operands.targets[0] : scratch.in;
        if (!load(run, &scratch, sources[missing].offset, operands.length, to))
            return false;
        pointers[missing] = to;
    }
    if (operands.target_count == 0 && !lone) {
        operands.targets = &scratch.out;
        operands.target_count = 1;
    }
    sw_reduce_operands(run->type, run->reduction, &operands);
    return !result || store(run, &scratch, result->offset, operands.length,
                            operands.target_count > 0 ? operands.targets[0] : pointers[0]);
}

/* After a refusal the plan runs on to its end with no more copies, and run.c starts again. It still
 * opens every link, for the next time. */
static bool pull(sw_runner_t *run, sw_place_t from, sw_place_t to, uint64_t length)
{
    sw_team_state_t *team = run->op->team;
    sw_offer_t *own = &sw_team_slot(team, team->local)->offer;
    sw_contact_t *contact;
    sw_remote_t remote;
    if (!find_offer(run, from, &contact, &remote))
        return false;
    if (!own->refused) {
        sw_piece_t piece = {run->op->recv.address + to.offset, length, 0};
        sw_status_t status =
            sw_mover_pull(sw_team_host(team), contact, remote, &piece, run->op->recv.length);
        if (status == SW_ERR_AGAIN)
            return false;
        if (status != SW_OK)
            own->refused = true;
        spend(run, length);
    }
    run->cursor->actions++;
    return true;
}

static bool is_in_its_place(const sw_runner_t *run, sw_place_t from, sw_place_t to)
{
    return run->plan.in_place && from.in == SW_IN_SEND && to.in == SW_IN_RECV && !run->copy &&
           !run->widens && !run->finishes &&
           run->op->send.address + from.offset == run->op->recv.address + to.offset;
}

/* In place, a slice's lines have just been read, so stores past the cache would only evict them. */
static uint64_t uncached_bytes(const sw_runner_t *run)
{
    const sw_operation_t *op = run->op;
    if (op->send.address == op->recv.address && !run->plan.mapped)
        return 0;
    return op->recv.length * (op->team->locals >= CROWD ? 2 : 1);
}

bool sw_step_fold(sw_step_t *step, const sw_place_t *sources, uint32_t count, sw_place_t to,
                  sw_place_t also, uint64_t length)
{
    sw_runner_t *run = run_of(step);
    if (is_done(run, length))
        return true;
    if (count == 1 && !also.in && is_in_its_place(run, sources[0], to)) {
        run->cursor->actions++;
        return true;
    }
    if (!may_act(run))
        return false;
    if (run->pulls && sources[0].in == SW_IN_PEER_SEND)
        return pull(run, sources[0], to, length);
    const uint8_t **pointers = run->op->team->pointers;
    uint32_t missing = count;
    for (uint32_t i = 0; i < count; i++) {
        bool own = sources[i].in <= SW_IN_ARENA;
        pointers[i] = own ? own_memory(run, sources[i]) : peer_memory(run, sources[i], length);
        if (!pointers[i] && !own)
            return false;
        missing = pointers[i] ? missing : i;
    }

    uint8_t *targets[] = {own_memory(run, to), also.in ? own_memory(run, also) : NULL};
    sw_operands_t operands = {pointers, targets, count, (targets[0] != NULL) + (targets[1] != NULL),
                              length};
    const sw_place_t *unreachable = !targets[0] ? &to : also.in && !targets[1] ? &also : NULL;
    bool direct = missing == count && !unreachable;
    bool copies = direct && count == 1 && !also.in && length >= LONG_COPY;
    if (copies && to.in == SW_IN_ARENA && step->plan->locals > 1)
        sw_copy_claiming(targets[0], pointers[0], length);
    else if (copies && to.in == SW_IN_RECV)
        sw_copy_piece(targets[0], pointers[0], length, uncached_bytes(run));
    else if (sw_likely(direct))
        sw_reduce_operands(run->type, run->reduction, &operands);
    else if (!fold_slowly(run, operands, sources, missing, unreachable))
        return false;
    count_path(run, sources, count, to, length);
    spend(run, count * length);
    run->cursor->actions++;
    return true;
}

static bool end_stream(sw_runner_t *run)
{
    run->cursor->bytes = 0;
    run->cursor->actions++;
    return true;
}

bool sw_step_send(sw_step_t *step, uint32_t rank, sw_place_t from, uint64_t length)
{
    sw_runner_t *run = run_of(step);
    if (is_done(run, length))
        return true;
    uint32_t stream = run->first_stage + step->stage;
    const uint8_t *source = own_memory(run, from);
    for (uint64_t *sent = &run->cursor->bytes; *sent < length;) {
        uint64_t part = length - *sent;
        uint8_t *room = NULL;
        scratch_t scratch = {0};
        if (!may_act(run) ||
            !succeeds(run, sw_stream_send(run->op, rank, stream, step->round,
                                          source ? source + *sent : NULL, &part, &room)))
            return false;
        if (room) {
            if (!get_scratch(run, part, &scratch) ||
                !load(run, &scratch, from.offset + *sent, part, room))
                return false;
            sw_stream_commit(run->op->team, rank, stream, part);
        }
        *sent += part;
        spend(run, part);
    }
    return end_stream(run);
}

bool sw_step_receive(sw_step_t *step, uint32_t rank, uint32_t stage, sw_place_t to, uint64_t length,
                     bool fold)
{
    sw_runner_t *run = run_of(step);
    if (is_done(run, length))
        return true;
    uint32_t stream = run->first_stage + stage;
    uint8_t *place = own_memory(run, to);
    for (uint64_t *taken = &run->cursor->bytes; *taken < length;) {
        sw_arrival_t arrival;
        scratch_t scratch = {0};
        if (!may_act(run) || !succeeds(run, sw_stream_peek(run->op, rank, stream, &arrival)))
            return false;
        uint64_t part = sw_min(arrival.length, length - *taken);
        if (part % run->plan.unit != 0)
            return succeeds(run, sw_fail(SW_ERR_PROTOCOL, "rank %u sent part of an element", rank));
        if (arrival.data && place) {
            uint8_t *target = place + *taken;
            const uint8_t *sources[] = {arrival.data, target};
            sw_reduce_operands(run->type, run->reduction,
                               &(sw_operands_t){sources, &target, 1 + fold, 1, part});
        } else if (arrival.data &&
                   (!get_scratch(run, part, &scratch) ||
                    !store(run, &scratch, to.offset + *taken, part, arrival.data))) {
            return false;
        }
        sw_stream_consume(run->op->team, rank, stream, part);
        *taken += part;
        spend(run, arrival.data ? part : 0);
    }
    return end_stream(run);
}

bool sw_step_expect(sw_step_t *step, uint32_t rank, uint32_t stage, sw_place_t to, uint64_t length)
{
    sw_runner_t *run = run_of(step);
    if (is_done(run, length))
        return true;
    if (!succeeds(run, sw_stream_expect(run->op, rank, run->first_stage + stage, to, length)))
        return false;
    run->cursor->actions++;
    return true;
}

uint8_t *sw_runner_pointer(sw_team_state_t *team, sw_place_t place)
{
    sw_runner_find_buffers(team->run, team->run->op);
    return own_memory(team->run, place);
}
