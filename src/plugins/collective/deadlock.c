/* Finding ranks that wait for each other in different teams.
 *
 * No announcement shows that, since either rank might yet post the other's collective. So once a
 * program has done nothing but wait for a collective for the worker's timeout, a probe goes each
 * beat to a rank that has not posted it. That rank passes it on in the same way if it is stalled
 * too, and one that comes home has gone round a circle. A rank whose program may yet post drops it,
 * and is waited for. */
#include "plugins/collective/collective.h"

#include "base/system.h"

#include <stdio.h>
#include <stdlib.h>

static bool has_waited(const sw_operation_t *op, unsigned beats)
{
    return op->beats > beats && op->status == SW_OK && op->announced < op->team->spec.ranks;
}

/* The operation that the program cannot get past; or NULL. That is its team's earliest, since
 * whoever holds that up holds up the later ones too. With operations in two teams, either might let
 * it go on. */
static sw_operation_t *find_stalled(sw_collectives_t *plugin)
{
    sw_operation_t *earliest = NULL;
    sw_list_each (team, &plugin->teams, sw_team_state_t, node) {
        sw_list_each (op, &team->ops, sw_operation_t, node) {
            if (!op->command)
                continue;
            if (earliest)
                return NULL;
            earliest = op;
            break;
        }
    }
    return earliest && has_waited(earliest, plugin->timeout) && sw_host_blocked(plugin->host)
               ? earliest
               : NULL;
}

/* A rank that the operation waits for. By chance, since a probe that took every way would multiply,
 * and one that always took the same could miss the circle for ever. */
static uint32_t choose(const sw_operation_t *op)
{
    uint32_t chosen = 0;
    uint64_t seen = 0;
    for (uint32_t rank = 0; rank < op->team->spec.ranks; rank++)
        if (!op->members[rank].announced && (uint64_t)nrand48(op->team->plugin->dice) % ++seen == 0)
            chosen = rank;
    return chosen;
}

static void pass_on(sw_collectives_t *plugin, sw_probe_head_t probe)
{
    const sw_operation_t *op = find_stalled(plugin);
    /* Enough for a circle of all the ranks. It stops a probe that has run into another's circle. */
    if (!op || ++probe.hops > 2 * (uint64_t)op->team->domain_ranks)
        return;
    probe.label = sw_operation_label(op);
    sw_team_state_send(op->team, choose(op), SW_COLLECTIVE_PROBE, &probe, sizeof probe, NULL, 0);
}

sw_status_t sw_deadlock_init(sw_collectives_t *plugin)
{
    sw_status_t status = sw_random(&plugin->token, sizeof plugin->token);
    memcpy(plugin->dice, &plugin->token, sizeof plugin->dice);
    return status;
}

void sw_deadlock_beat(void *state, uint32_t per_timeout)
{
    sw_collectives_t *plugin = state;
    plugin->timeout = per_timeout;
    sw_list_each (team, &plugin->teams, sw_team_state_t, node)
        sw_list_each (op, &team->ops, sw_operation_t, node)
            op->beats += op->beats < UINT32_MAX;
    pass_on(plugin, (sw_probe_head_t){.token = plugin->token});
}

/* Also what others wait for here, or the program's next post could complete what is about to fail
 * there. Half the time will do, since the ranks do not beat in step. */
void sw_deadlock_break(sw_collectives_t *plugin)
{
    sw_failure_t failure;
    sw_failure_keep(&failure, SW_ERR_INVALID);
    sw_list_each (team, &plugin->teams, sw_team_state_t, node) {
        sw_list_each (op, &team->ops, sw_operation_t, node) {
            if (has_waited(op, plugin->timeout / 2)) {
                op->deadlocked = true;
                sw_operation_fail(op, sw_failure_raise(&failure));
                sw_operation_settle(op);
            }
        }
    }
}

typedef struct {
    char text[80];
} words_t;

static words_t describe(const sw_team_state_t *team)
{
    sw_team_t spec = team->spec;
    uint32_t first = spec.first - team->domain;
    words_t words;
    char *end = words.text;
    end += sprintf(end, "ranks %u to %u", first, first + (spec.ranks - 1) * spec.stride);
    if (spec.stride != 1)
        end += sprintf(end, " in steps of %u", spec.stride);
    if (spec.channel != 0)
        sprintf(end, " on channel %u", spec.channel);
    return words;
}

static uint32_t rank_in_domain(const sw_team_state_t *team, uint32_t rank)
{
    return team->spec.first - team->domain + rank * team->spec.stride;
}

void sw_deadlock_hear(sw_team_state_t *team, uint32_t rank, const sw_probe_head_t *probe)
{
    sw_collectives_t *plugin = team->plugin;
    if (probe->label.sequence < team->posted)
        return;
    if (probe->token != plugin->token) {
        pass_on(plugin, *probe);
        return;
    }
    const sw_operation_t *ours = find_stalled(plugin);
    if (!ours)
        return;
    sw_fail(SW_ERR_INVALID,
            "the ranks disagree on the team: rank %u waits in that of %s, and rank %u waits for it "
            "in that of %s%s, both for longer than their timeout",
            rank_in_domain(ours->team, ours->team->rank), describe(ours->team).text,
            rank_in_domain(team, rank), describe(team).text,
            team->domain == ours->team->domain ? "" : " of another domain");
    sw_deadlock_break(plugin);
}
