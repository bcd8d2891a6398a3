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

static bool has_waited(const sw_job_t *job, unsigned beats)
{
    return job->beats > beats && job->status == SW_OK && job->announced < job->crew->team.ranks;
}

/* The job that the program cannot get past; or NULL. That is its team's earliest, since whoever
 * holds that up holds up the later ones too. With jobs in two teams, either might let it go on. */
static sw_job_t *find_stalled(sw_collectives_t *plugin)
{
    sw_job_t *earliest = NULL;
    sw_list_each (crew, &plugin->crews, sw_crew_t, node) {
        sw_list_each (job, &crew->jobs, sw_job_t, node) {
            if (!job->command)
                continue;
            if (earliest)
                return NULL;
            earliest = job;
            break;
        }
    }
    return earliest && has_waited(earliest, plugin->timeout) && sw_host_blocked(plugin->host)
               ? earliest
               : NULL;
}

/* A rank that the job waits for. By chance, since a probe that took every way would multiply, and
 * one that always took the same could miss the circle for ever. */
static uint32_t choose(const sw_job_t *job)
{
    uint32_t chosen = 0;
    uint64_t seen = 0;
    for (uint32_t rank = 0; rank < job->crew->team.ranks; rank++)
        if (!job->members[rank].announced &&
            (uint64_t)nrand48(job->crew->plugin->dice) % ++seen == 0)
            chosen = rank;
    return chosen;
}

static void pass_on(sw_collectives_t *plugin, sw_probe_head_t probe)
{
    const sw_job_t *job = find_stalled(plugin);
    /* Enough for a circle of all the ranks. It stops a probe that has run into another's circle. */
    if (!job || ++probe.hops > 2 * (uint64_t)job->crew->domain_ranks)
        return;
    probe.label = sw_job_label(job);
    sw_crew_send(job->crew, choose(job), SW_COLLECTIVE_PROBE, &probe, sizeof probe, NULL, 0);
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
    sw_list_each (crew, &plugin->crews, sw_crew_t, node)
        sw_list_each (job, &crew->jobs, sw_job_t, node)
            job->beats += job->beats < UINT32_MAX;
    pass_on(plugin, (sw_probe_head_t){.token = plugin->token});
}

/* Also what others wait for here, or the program's next post could complete what is about to fail
 * there. Half the time will do, since the ranks do not beat in step. */
void sw_deadlock_break(sw_collectives_t *plugin)
{
    sw_failure_t failure;
    sw_failure_keep(&failure, SW_ERR_INVALID);
    sw_list_each (crew, &plugin->crews, sw_crew_t, node) {
        sw_list_each (job, &crew->jobs, sw_job_t, node) {
            if (has_waited(job, plugin->timeout / 2)) {
                job->deadlocked = true;
                sw_job_fail(job, sw_failure_raise(&failure));
                sw_job_settle(job);
            }
        }
    }
}

typedef struct {
    char text[80];
} words_t;

static words_t describe(const sw_crew_t *crew)
{
    sw_team_t team = crew->team;
    uint32_t first = team.first - crew->domain;
    words_t words;
    char *end = words.text;
    end += sprintf(end, "ranks %u to %u", first, first + (team.ranks - 1) * team.stride);
    if (team.stride != 1)
        end += sprintf(end, " in steps of %u", team.stride);
    if (team.channel != 0)
        sprintf(end, " on channel %u", team.channel);
    return words;
}

static uint32_t rank_in_domain(const sw_crew_t *crew, uint32_t rank)
{
    return crew->team.first - crew->domain + rank * crew->team.stride;
}

void sw_deadlock_hear(sw_crew_t *crew, uint32_t rank, const sw_probe_head_t *probe)
{
    sw_collectives_t *plugin = crew->plugin;
    if (probe->label.sequence < crew->posted)
        return;
    if (probe->token != plugin->token) {
        pass_on(plugin, *probe);
        return;
    }
    const sw_job_t *ours = find_stalled(plugin);
    if (!ours)
        return;
    sw_fail(SW_ERR_INVALID,
            "the ranks disagree on the team: rank %u waits in that of %s, and rank %u waits for it "
            "in that of %s%s, both for longer than their timeout",
            rank_in_domain(ours->crew, ours->crew->rank), describe(ours->crew).text,
            rank_in_domain(crew, rank), describe(crew).text,
            crew->domain == ours->crew->domain ? "" : " of another domain");
    sw_deadlock_break(plugin);
}
