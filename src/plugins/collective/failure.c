/* How a failure reaches every rank. Each passes what is news to it on to its neighbours, whether or
 * not its program has posted that collective, and keeps it until then. */
#include "plugins/collective/collective.h"

#include <stdlib.h>

enum { REMEMBERED = 64 }; /* finished collectives, whose failures slower ranks may still need */

const sw_cause_t *sw_team_cause(const sw_team_state_t *team, uint64_t sequence)
{
    const sw_cause_t *own = sw_map_get(&team->failures, sequence + 1);
    return own || sequence < team->broken_from ? own : team->broken;
}

static void spread(const sw_team_state_t *team, uint64_t sequence, const sw_cause_t *cause)
{
    sw_head_t head = sw_team_head(team, sequence);
    head.status = cause->status;
    head.value = cause->reach;
    for (uint32_t i = 0; i < team->neighbour_count; i++)
        sw_team_tell(team, team->neighbours[i], SW_COLLECTIVE_FAILED, &head, cause->reason,
                     strlen(cause->reason));
}

void sw_team_spread_failures(const sw_team_state_t *team)
{
    const sw_cause_t *cause;
    for (size_t cursor = 0; (cause = sw_map_next(&team->failures, &cursor));)
        spread(team, cause->sequence, cause);
    if (team->broken)
        spread(team, team->broken_from, team->broken);
}

static bool is_news(const sw_team_state_t *team, uint64_t sequence, sw_status_t status,
                    sw_reach_t reach)
{
    if (reach != SW_ALL_LATER)
        return sequence + REMEMBERED >= team->finished && !sw_team_cause(team, sequence);
    /* A rank that has left in good order may have done so because another died. */
    return sequence < team->broken_from ||
           (sequence == team->broken_from && team->broken->status == SW_ERR_CLOSED &&
            status == SW_ERR_PEER_LOST);
}

/* Without the memory to remember a failure, a rank could not keep the team's order. */
static const sw_cause_t *remember(sw_team_state_t *team, uint64_t sequence, sw_status_t status,
                                  sw_reach_t reach)
{
    sw_cause_t *cause = reach == SW_ALL_LATER ? NULL : malloc(sizeof *cause);
    sw_failure_t failure;
    sw_failure_keep(&failure, status);
    if (!cause || sw_map_put(&team->failures, sequence + 1, cause) != SW_OK) {
        free(cause);
        cause = team->broken = &team->broken_cause;
        team->broken_from = sequence;
        reach = SW_ALL_LATER;
    }
    cause->sequence = sequence;
    cause->status = status;
    cause->reach = reach;
    memcpy(cause->reason, failure.text, sizeof cause->reason);
    return cause;
}

void sw_team_fail(sw_team_state_t *team, uint64_t sequence, sw_status_t status, sw_reach_t reach)
{
    if (!is_news(team, sequence, status, reach))
        return;
    /* A copy, since it may be forgotten as the team moves on. */
    sw_cause_t cause = *remember(team, sequence, status, reach);
    spread(team, sequence, &cause);
    if (cause.reach == SW_ALL_LATER) {
        sw_list_each (op, &team->ops, sw_operation_t, node)
            if (op->sequence >= sequence)
                sw_operation_fail(op, cause.status, cause.reason);
    } else if (sequence >= team->finished && sequence < team->posted) {
        /* From the nearer end, so that failing many in turn takes linear time. */
        bool forwards = sequence - team->finished < team->posted - sequence;
        for (sw_list_t *node = forwards ? team->ops.next : team->ops.prev; node != &team->ops;
             node = forwards ? node->next : node->prev) {
            sw_operation_t *op = sw_container(node, sw_operation_t, node);
            if (op->sequence == sequence) {
                sw_operation_fail(op, cause.status, cause.reason);
                break;
            }
        }
    }
}

sw_status_t sw_team_hear_failure(sw_team_state_t *team, const sw_head_t *head,
                                 const sw_frame_t *frame)
{
    if (head->value > SW_ALL_STALLED || head->sequence > INT64_MAX)
        return sw_collective_malformed();
    sw_reach_t reach = (sw_reach_t)head->value;
    sw_failure_t failure;
    sw_failure_keep(&failure, sw_fail(sw_foreign_failure(head->status), "%.*s",
                                      (int)sw_min(frame->data_length, SW_ERROR_MAX),
                                      (const char *)frame->data));
    bool news = is_news(team, head->sequence, failure.status, reach);
    sw_team_fail(team, head->sequence, failure.status, reach);
    /* The rest of the circle is no circle any more, but would go on waiting. */
    if (news && reach == SW_ALL_STALLED) {
        sw_failure_raise(&failure);
        sw_deadlock_break(team->plugin);
    }
    return SW_OK;
}

/* A rank that has gone matters only to the collectives after its last success: it may not have
 * lived to report a failure. The segment says which those are. Of a rank on another host, whoever
 * waits for its frames finds out. */
void sw_team_count_losses(sw_team_state_t *team)
{
    const sw_topology_t *topology = &team->topology;
    for (uint32_t i = 0; i < team->neighbour_count; i++) {
        uint32_t rank = team->neighbours[i];
        sw_contact_t *contact;
        sw_status_t status = sw_team_reach(team, rank, &contact);
        if (status == SW_OK || topology->host_of[rank] != topology->host_of[team->rank])
            continue;
        uint64_t served = team->finished;
        if (team->slots)
            served = atomic_load(&sw_team_shared(team, sw_topology_local(topology, rank))->served);
        sw_team_fail(team, served, status, SW_ALL_LATER);
    }
    if (team->shrink)
        sw_team_add_chore(team);
}

void sw_team_forget_failures(sw_team_state_t *team, uint64_t from, uint64_t to)
{
    for (uint64_t sequence = sw_max(from, REMEMBERED); sequence < to; sequence++)
        free(sw_map_take(&team->failures, sequence - REMEMBERED + 1));
}

void sw_team_free_failures(sw_team_state_t *team)
{
    sw_cause_t *cause;
    for (size_t cursor = 0; (cause = sw_map_next(&team->failures, &cursor));)
        free(cause);
    sw_map_free(&team->failures);
}

/* ---- Disagreement between hosts ------------------------------------------------------------- */

/* Every frame of data carries the signature. But ranks that disagree may each wait for a frame that
 * the other never sends, so one that has waited for long shows its neighbours what it has posted.
 */
void sw_team_check(sw_operation_t *op)
{
    const sw_team_state_t *team = op->team;
    sw_head_t head = sw_team_head(team, op->sequence);
    head.signature = op->signature;
    for (uint32_t i = 0; i < team->neighbour_count; i++)
        if (team->topology.host_of[team->neighbours[i]] != team->topology.host_of[team->rank])
            sw_team_tell(team, team->neighbours[i], SW_COLLECTIVE_CHECK, &head, NULL, 0);
}

void sw_team_hear_check(sw_team_state_t *team, const sw_head_t *head)
{
    const sw_begun_t *own = &team->begun[head->sequence % sw_count(team->begun)];
    if (own->turn != 0 && own->turn == head->sequence + 1 &&
        !sw_signature_equal(&own->signature, &head->signature))
        sw_team_fail(
            team, head->sequence,
            sw_signature_conflict(&own->signature, team->rank, &head->signature, head->rank),
            SW_ONLY_THIS);
}
