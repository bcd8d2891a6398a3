/* Finding ranks that wait for each other in different teams.
 *
 * No signature shows that, since either rank might yet post the other's collective. So once a
 * program has done nothing but wait for a collective for the worker's timeout, a probe goes each
 * beat to a rank that it waits for. That rank passes it on in the same way if it is stalled too,
 * and one that comes home to a rank that has not posted has gone round a circle. A rank whose
 * program may yet post drops it, and is waited for. */
#include "plugins/collective/collective.h"

#include <stdio.h>

/* The team whose first operation the program cannot get past; or NULL. With operations in two
 * teams, either might let it go on. */
static sw_team_state_t *find_stalled(sw_collectives_t *plugin)
{
    sw_team_state_t *only = NULL;
    sw_list_each (team, &plugin->busy, sw_team_state_t, busy) {
        if (sw_shrink_waits(team) || (only && sw_team_first(team)))
            return NULL;
        only = sw_team_first(team) ? team : only;
    }
    return only && sw_team_first(only)->beats > plugin->timeout && only->blocker != only->rank &&
                   sw_host_blocked(plugin->host)
               ? only
               : NULL;
}

/* A probe's value is the token of the worker that started it, and its stage counts its hops. */
static void pass_on(sw_collectives_t *plugin, uint64_t token, uint32_t hops)
{
    const sw_team_state_t *team = find_stalled(plugin);
    /* Enough for a circle of all the ranks. It stops a probe that has run into another's circle. */
    if (!team || hops >= 2 * team->domain_ranks)
        return;
    sw_head_t probe = sw_team_head(team, team->finished);
    probe.value = token;
    probe.stage = hops + 1;
    sw_team_tell(team, team->blocker, SW_COLLECTIVE_PROBE, &probe, NULL, 0);
}

void sw_deadlock_beat(void *state, uint32_t per_timeout)
{
    sw_collectives_t *plugin = state;
    plugin->timeout = per_timeout;
    sw_list_each (team, &plugin->busy, sw_team_state_t, busy)
        sw_list_each (op, &team->ops, sw_operation_t, node)
            op->beats += op->beats < UINT32_MAX;
    pass_on(plugin, plugin->token, 0);
}

/* Also what others wait for here, or the program's next post could complete what is about to fail
 * there. Half the time will do, since the ranks do not beat in step. */
void sw_deadlock_break(sw_collectives_t *plugin)
{
    sw_failure_t failure;
    sw_failure_keep(&failure, SW_ERR_INVALID);
    sw_list_each (team, &plugin->teams, sw_team_state_t, node) {
        if (team->probed > team->posted)
            sw_team_fail(team, team->probed - 1, sw_failure_raise(&failure), SW_ALL_STALLED);
        sw_list_each (op, &team->ops, sw_operation_t, node) {
            uint64_t broken_from = team->broken_from;
            if (op->beats > plugin->timeout / 2)
                sw_team_fail(team, op->sequence, sw_failure_raise(&failure), SW_ALL_STALLED);
            if (team->broken_from != broken_from)
                break; /* which has ended the later ones too */
        }
    }
}

typedef struct {
    char text[80];
} words_t;

static words_t describe(const sw_team_name_t *name)
{
    words_t words;
    char *end = words.text;
    if (name->list)
        end += sprintf(end, "%u listed ranks", name->ranks);
    else
        end += sprintf(end, "ranks %u to %u", name->first,
                       name->first + (name->ranks - 1) * name->stride);
    if (!name->list && name->stride != 1)
        end += sprintf(end, " in steps of %u", name->stride);
    if (name->channel != 0)
        sprintf(end, " on channel %u", name->channel);
    return words;
}

void sw_deadlock_hear(sw_team_state_t *team, sw_peer_t peer, const sw_head_t *probe)
{
    sw_collectives_t *plugin = team->plugin;
    bool posted = probe->sequence < team->posted;
    if (probe->sequence < team->finished || probe->sequence > INT64_MAX)
        return;
    if (!posted)
        team->probed = probe->sequence + 1;
    if (probe->value != plugin->token) {
        pass_on(plugin, probe->value, probe->stage);
        return;
    }
    const sw_team_state_t *ours = posted ? NULL : find_stalled(plugin);
    if (!ours)
        return;
    sw_fail(SW_ERR_INVALID,
            "the ranks disagree on the team: rank %u waits in that of %s, and rank %u waits for it "
            "in that of %s%s, both for longer than their timeout",
            ours->peers[ours->rank] - ours->domain, describe(&ours->name).text, peer - team->domain,
            describe(&team->name).text, team->domain == ours->domain ? "" : " of another domain");
    sw_deadlock_break(plugin);
}
