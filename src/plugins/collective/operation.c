/* A collective's beginning and its end, in success or failure.
 *
 * A rank that fails says so to every other, and each answers in kind even if its program has not
 * posted the collective yet. So a rank that has shared its buffers always hears that they are free.
 */
#include "plugins/collective/collective.h"

#include <stdlib.h>

static size_t op_bytes(const sw_team_state_t *team)
{
    return sizeof(sw_operation_t) + team->spec.ranks * sizeof(sw_member_t);
}

static sw_operation_t *op_at(sw_list_t *node)
{
    return sw_container(node, sw_operation_t, node);
}

/* The first operation from `sequence` on, or the list itself. Searches from the nearer end. */
static sw_list_t *seek(sw_list_t *ops, uint64_t sequence)
{
    if (sw_list_empty(ops) || op_at(ops->prev)->sequence < sequence)
        return ops;
    sw_list_t *node = ops->next;
    if (sequence > op_at(ops->next)->sequence / 2 + op_at(ops->prev)->sequence / 2) {
        node = ops->prev;
        while (node->prev != ops && op_at(node->prev)->sequence >= sequence)
            node = node->prev;
    }
    while (op_at(node)->sequence < sequence)
        node = node->next;
    return node;
}

sw_status_t sw_operation_get(sw_team_state_t *team, uint64_t sequence, sw_operation_t **out)
{
    sw_list_t *next = seek(&team->ops, sequence);
    *out = next != &team->ops && op_at(next)->sequence == sequence ? op_at(next) : NULL;
    if (*out || sequence < team->posted)
        return SW_OK;

    sw_operation_t *op = sw_host_alloc(team->plugin->host, op_bytes(team));
    if (!op)
        return sw_fail_memory();
    memset(op, 0, op_bytes(team));
    op->team = team;
    op->sequence = sequence;
    sw_list_init(&op->ready);
    sw_list_append(next, &op->node);
    *out = op;
    return SW_OK;
}

void sw_operation_fail(sw_operation_t *op, sw_status_t status)
{
    /* A rank that has left in good order may have done so because another died. */
    if (op->status != SW_OK && !(op->status == SW_ERR_CLOSED && status == SW_ERR_PEER_LOST))
        return;
    op->status = status;
    free(op->reason);
    op->reason = strdup(sw_error());
    sw_list_remove(&op->ready);
}

void sw_operation_fail_here(sw_operation_t *op, sw_status_t status)
{
    sw_operation_fail(op, sw_fail(status, "rank %u of the team: %s", op->team->rank, sw_error()));
}

void sw_operation_fail_there(sw_operation_t *op, sw_status_t status, const sw_frame_t *frame)
{
    int length = (int)sw_min(frame->data_length, SW_ERROR_MAX);
    sw_operation_fail(
        op, sw_fail(sw_foreign_failure(status), "%.*s", length, (const char *)frame->data));
}

static const char *reason_of(const sw_operation_t *op)
{
    return op->status == SW_OK ? "" : op->reason ? op->reason : sw_status_name(op->status);
}

void sw_operation_say_done(sw_operation_t *op)
{
    const sw_team_state_t *team = op->team;
    sw_part_head_t head = {sw_operation_label(op), .status = op->status};
    const char *reason = reason_of(op);
    uint32_t kind = op->deadlocked ? SW_COLLECTIVE_DEADLOCK : SW_COLLECTIVE_DONE;
    for (uint32_t step = 1; step < team->spec.ranks; step++)
        sw_team_state_send(team, (team->rank + step) % team->spec.ranks, kind, &head, sizeof head,
                           reason, strlen(reason));
    op->said_done = true;
    sw_list_remove(&op->ready);
    sw_bulk_free(op);
}

static void mark_done(sw_operation_t *op, uint32_t rank)
{
    op->done += !op->members[rank].done;
    op->members[rank].done = true;
    sw_serve_forget(op, rank);
}

sw_status_t sw_operation_hear_done(sw_operation_t *op, uint32_t rank, sw_status_t status,
                                   const sw_frame_t *frame)
{
    if (op->members[rank].done || (status == SW_OK && !op->shared))
        return sw_collective_malformed();
    mark_done(op, rank);
    if (status != SW_OK)
        sw_operation_fail_there(op, status, frame);
    /* The rest of the circle is no circle any more, but would go on waiting. */
    if (status != SW_OK && frame->kind == SW_COLLECTIVE_DEADLOCK)
        sw_deadlock_break(op->team->plugin);
    return SW_OK;
}

/* A rank that has gone matters only if something was still to come from it: it may well have
 * finished this collective and left. */
void sw_operation_count_losses(sw_operation_t *op)
{
    const sw_team_state_t *team = op->team;
    for (uint32_t rank = 0; rank < team->spec.ranks; rank++) {
        sw_member_t *member = &op->members[rank];
        if (rank == team->rank || (!op->shared && (member->announced || op->status != SW_OK)))
            continue;
        sw_status_t status = sw_team_state_absence(team, sw_announce_bearer(op, rank));
        if (status == SW_OK)
            continue;
        if (!member->done || !op->said_done)
            sw_operation_fail(op, status);
        op->awaited -= member->awaited;
        member->awaited = 0;
        mark_done(op, rank);
    }
}

void sw_operation_settle(sw_operation_t *op)
{
    /* Not while data is on its way here: the sender's link may be reading its buffer. */
    if (op->status != SW_OK && !op->said_done && op->awaited == 0)
        sw_operation_say_done(op);
    if (op->command && op->said_done && (!op->shared || op->done == op->team->spec.ranks - 1))
        sw_operation_end(op);
}

void sw_operation_end(sw_operation_t *op)
{
    sw_host_t *host = sw_operation_host(op);
    uint32_t ranks = op->team->spec.ranks;
    if (op->status != SW_OK)
        sw_fail(op->status, "the collective failed: %s", reason_of(op));
    if (op->command)
        sw_host_complete(op->command, op->status, NULL, NULL, 0);

    for (uint32_t rank = 0; op->shared && rank < ranks; rank++)
        sw_serve_forget(op, rank);
    sw_bulk_free(op);
    sw_list_remove(&op->node);
    sw_list_remove(&op->ready);
    sw_host_free(host, op->contributions, ranks * op->contribution_bytes);
    sw_host_free(host, op->blocks, ranks * sizeof *op->blocks);
    free(op->reason);
    sw_host_free(host, op, op_bytes(op->team));
}
