/* A collective from its post to its completion. */
#include "plugins/collective/collective.h"

#include <stdlib.h>

enum { OPS_PER_TURN = 16 };

_Static_assert(sizeof(sw_operation_t) <= SW_SCRATCH_BYTES, "an operation lives in its command");

sw_status_t sw_team_blame(const sw_team_state_t *team, sw_status_t status)
{
    return sw_fail(status, "rank %u of the team: %s", team->rank, sw_error());
}

uint8_t *sw_team_scratch(sw_team_state_t *team, size_t bytes)
{
    sw_collectives_t *plugin = team->plugin;
    if (bytes > plugin->scratch_bytes) {
        free(plugin->scratch);
        plugin->scratch = malloc(bytes);
        plugin->scratch_bytes = plugin->scratch ? bytes : 0;
    }
    return plugin->scratch;
}

SW_ALWAYS_INLINE void move_on(sw_team_state_t *team)
{
    uint64_t before = team->finished;
    team->finished = sw_list_empty(&team->ops) ? team->posted : sw_team_first(team)->sequence;
    team->started = false;
    team->compared = 0;
    team->moved = true;
    if (sw_likely(team->slots)) {
        /* Pairs with sw_slots_await_finished(). */
        atomic_store_explicit(&sw_team_shared(team, team->local)->finished, team->finished,
                              memory_order_release);
        team->changed = true;
    }
    if (sw_unlikely(team->failures.count > 0))
        sw_team_forget_failures(team, before, team->finished);
}

SW_ALWAYS_INLINE void retire(sw_operation_t *op)
{
    sw_team_state_t *team = op->team;
    sw_list_unlink(&op->node);
    if (sw_unlikely(op->blocks))
        sw_host_free(sw_team_host(team), op->blocks, team->name.ranks * sizeof *op->blocks);
    if (sw_likely(op->sequence == team->finished)) {
        if (team->started && !op->small)
            sw_runner_stop(team);
        move_on(team);
    }
}

void sw_operation_fail(sw_operation_t *op, sw_status_t status, const char *reason)
{
    sw_team_state_t *team = op->team;
    /* The reason first, which may be forgotten as the team moves on. */
    sw_failure_t failure;
    sw_failure_keep(&failure, sw_fail(status, "the collective failed: %s", reason));
    retire(op);
    sw_streams_purge(team);
    if (team->changed)
        sw_slots_wake(team);
    sw_host_complete(sw_operation_command(op), sw_failure_raise(&failure), NULL, NULL, 0);
}

SW_ALWAYS_INLINE sw_status_t start(sw_team_state_t *team, sw_operation_t *op)
{
    sw_status_t status;
    if (sw_unlikely(!team->slots) && (status = sw_team_open_segment(team)) != SW_OK)
        return status;
    if (sw_unlikely(op->sequence >= team->all_finished + SW_SLOTS) &&
        (status = sw_slots_await_finished(team, op->sequence + 1 - SW_SLOTS)) != SW_OK)
        return status;

    sw_shared_slot_t *slot = sw_team_slot(team, team->local);
    status = op->small ? sw_small_begin(op, slot) : sw_runner_begin(op, slot);
    if (sw_unlikely(status != SW_OK))
        return sw_team_blame(team, status);
    slot->signature = op->signature;
    /* Pairs with sw_slots_compare(). */
    atomic_store_explicit(&slot->turn, op->sequence + 1, memory_order_release);
    team->started = team->changed = team->moved = true;
    return SW_OK;
}

void sw_team_fail_first(sw_team_state_t *team, sw_status_t status)
{
    sw_reach_t reach = team->lost ? SW_ALL_LATER : SW_ONLY_THIS;
    team->lost = false;
    sw_team_fail(team, team->finished, status, reach);
}

/* True if the operation has failed before it began. */
SW_RARE bool is_refused(sw_operation_t *op, sw_status_t status)
{
    sw_team_state_t *team = op->team;
    const sw_cause_t *cause = sw_team_cause(team, op->sequence);
    if (!cause && status == SW_OK && !team->counted)
        status = sw_team_count(team);
    if (cause)
        sw_operation_fail(op, cause->status, cause->reason);
    else if (status != SW_OK)
        sw_team_fail(team, op->sequence, sw_team_blame(team, status), SW_ONLY_THIS);
    return cause || status != SW_OK;
}

SW_HOT void sw_operation_post(sw_team_state_t *team, sw_command_t *command)
{
    sw_operation_t *op = (sw_operation_t *)command->scratch;
    op->sequence = team->posted++;
    op->blocks = NULL;
    op->beats = 0;
    sw_list_append(&team->ops, &op->node);
    sw_status_t status = sw_signature_take(op, command->op, command->args);
    if (sw_unlikely(status != SW_OK || !team->counted || team->failures.count > 0 ||
                    op->sequence >= team->broken_from) &&
        is_refused(op, status))
        return;

    op->small = sw_small_suits(op);
    if (op->sequence != team->finished || (op->small && op->send.length > SW_MOST_IN_A_POST))
        return;
    status = start(team, op);
    if (!op->small && status == SW_OK && team->topology.hosts > 1)
        status = sw_runner_set_out(op);
    if (sw_likely(status == SW_OK))
        sw_slots_wake(team);
    else if (status != SW_PENDING)
        sw_team_fail_first(team, status);
}

SW_HOT void sw_team_advance(sw_team_state_t *team)
{
    for (int left = OPS_PER_TURN; left > 0 && !sw_list_empty(&team->ops); left--) {
        sw_operation_t *op = sw_team_first(team);
        sw_status_t status = team->started ? SW_OK : start(team, op);
        if (sw_likely(status == SW_OK))
            status = op->small ? sw_small_advance(op) : sw_runner_advance(op);
        if (status == SW_PENDING)
            break;
        left = op->small ? left : 0;
        if (sw_likely(status == SW_OK)) {
            /* Pairs with sw_team_count_losses(). */
            atomic_store_explicit(&sw_team_shared(team, team->local)->served, op->sequence + 1,
                                  memory_order_release);
            retire(op);
            sw_host_complete(sw_operation_command(op), SW_OK, NULL, NULL, 0);
        } else {
            sw_team_fail_first(team, status);
        }
    }
    if (team->changed)
        sw_slots_wake(team);
}
