/* The collective plugin's entry points. */
#include "plugins/collective/collective.h"

#include "plugins/builtin.h"

#include <stdlib.h>

static sw_job_t **job_of(sw_command_t *command)
{
    return (sw_job_t **)command->scratch;
}

/* A team of one has no contact to say when its domain is left, and no order to remember. */
static void release_if_alone(sw_crew_t *crew)
{
    if (crew->team.ranks == 1 && sw_list_empty(&crew->jobs))
        sw_crew_free(crew);
}

static sw_status_t on_command(void *state, sw_command_t *command)
{
    const sw_collective_args_t *args = command->args;
    if (command->args_length != sizeof *args || command->contact)
        return sw_fail(SW_ERR_INVALID, "a collective takes a sw_collective_args_t, and no peer");
    sw_crew_t *crew;
    sw_job_t *job;
    sw_status_t status = sw_crew_get(state, args->team, &crew);
    if (status == SW_OK)
        status = sw_job_get(crew, crew->posted, &job);
    if (status != SW_OK)
        return status;
    crew->posted++;
    job->command = command;
    *job_of(command) = job;

    sw_terms_t terms;
    status = sw_terms_take(job, command->op, args, &terms);
    if (status == SW_OK)
        sw_announce(job, &terms);
    else
        sw_job_fail_here(job, status);
    sw_job_settle(job);
    release_if_alone(crew);
    return SW_PENDING;
}

static void on_cancel(void *state, sw_command_t *command)
{
    (void)state;
    sw_job_t *job = *job_of(command);
    if (!job->said_done) {
        sw_job_fail_here(job, sw_fail(SW_ERR_CANCELED, "it was canceled"));
        sw_job_settle(job);
    }
}

static sw_status_t hear_part(sw_crew_t *crew, uint32_t rank, const sw_part_head_t *head,
                             const sw_frame_t *frame)
{
    sw_job_t *job;
    sw_status_t status = sw_job_get(crew, head->label.sequence, &job);
    if (!job)
        return status;
    if (frame->kind == SW_COLLECTIVE_DONE || frame->kind == SW_COLLECTIVE_DEADLOCK)
        status = sw_job_hear_done(job, rank, head->status, frame);
    else if (frame->kind == SW_COLLECTIVE_READ)
        status = sw_lend_read(job, rank, head);
    else if (frame->kind == SW_COLLECTIVE_WRITE)
        status = sw_lend_write(job, head, frame);
    else
        status = sw_bulk_data(job, rank, head, frame);
    sw_job_settle(job);
    return status;
}

static sw_status_t on_frame(void *state, sw_contact_t *contact, const sw_frame_t *frame)
{
    sw_collectives_t *plugin = state;
    union {
        sw_label_t label;
        sw_announce_head_t announce;
        sw_part_head_t part;
        sw_probe_head_t probe;
    } head;
    _Static_assert(sizeof head.announce == sizeof head.part &&
                       sizeof head.probe == sizeof head.part,
                   "all heads have one length");
    sw_peer_t domain;
    uint32_t rank;
    uint32_t ranks;
    if (frame->kind > SW_COLLECTIVE_DEADLOCK || frame->head_length != sizeof head ||
        sw_host_domain(plugin->host, contact->peer, &domain, &rank, &ranks) != SW_OK)
        return sw_collective_malformed();
    memcpy(&head, frame->head, sizeof head);
    sw_team_t team = head.label.team;
    if (team.first >= ranks || team.ranks < 2)
        return sw_collective_malformed();

    team.first += domain;
    sw_crew_t *crew;
    sw_status_t status = sw_crew_get(plugin, team, &crew);
    if (status != SW_OK)
        return status;
    if (!sw_crew_rank(crew, contact->peer, &rank))
        return sw_collective_malformed();
    if (frame->kind == SW_COLLECTIVE_PROBE) {
        sw_deadlock_hear(crew, rank, &head.probe);
        return SW_OK;
    }
    return frame->kind == SW_COLLECTIVE_ANNOUNCE ? sw_announce_hear(crew, &head.announce, frame)
                                                 : hear_part(crew, rank, &head.part, frame);
}

static __attribute__((noinline)) sw_activity_t work(sw_collectives_t *plugin)
{
    bool moved = sw_lend_serve(plugin);
    sw_list_each (crew, &plugin->busy, sw_crew_t, busy) {
        if (!sw_list_empty(&crew->ready))
            moved |= sw_bulk_advance(sw_list_first(&crew->ready, sw_job_t, ready));
        if (sw_list_empty(&crew->ready)) {
            sw_list_remove(&crew->busy);
            release_if_alone(crew);
        }
    }
    return moved ? SW_BUSY : SW_IDLE;
}

static sw_activity_t on_poll(void *state)
{
    sw_collectives_t *plugin = state;
    if (sw_likely(sw_list_empty(&plugin->busy) && sw_list_empty(&plugin->reads)))
        return SW_IDLE;
    return work(plugin);
}

/* What every rank has posted is finished first; the rest might wait for ever. */
static bool wind_down(sw_crew_t *crew)
{
    bool over = true;
    sw_list_each (job, &crew->jobs, sw_job_t, node) {
        over &= !job->command;
        if (job->command && job->announced < crew->team.ranks) {
            sw_job_fail_here(job, sw_fail(SW_ERR_CLOSED, "it left the domain"));
            sw_job_settle(job);
        }
    }
    return over;
}

static void count_losses(sw_crew_t *crew)
{
    sw_list_each (job, &crew->jobs, sw_job_t, node) {
        if (job->command) {
            sw_job_count_losses(job);
            sw_job_settle(job);
        }
    }
}

static void disband(sw_crew_t *crew)
{
    sw_list_each (job, &crew->jobs, sw_job_t, node) {
        sw_job_fail_here(job, sw_fail(SW_ERR_CLOSED, "it left the domain"));
        sw_job_end(job);
    }
    sw_crew_free(crew);
}

static sw_status_t on_peer(void *state, sw_contact_t *contact, sw_peer_event_t event)
{
    sw_collectives_t *plugin = state;
    sw_status_t status = SW_OK;
    sw_list_each (crew, &plugin->crews, sw_crew_t, node) {
        uint32_t rank;
        if (!sw_crew_rank(crew, contact->peer, &rank))
            continue;
        if (event == SW_PEER_CLOSING && !wind_down(crew))
            status = SW_ERR_AGAIN;
        else if (event == SW_PEER_GONE)
            count_losses(crew);
        else if (event == SW_PEER_FORGOTTEN)
            disband(crew);
    }
    return status;
}

static sw_status_t on_open(sw_host_t *host, void **state)
{
    sw_collectives_t *plugin = calloc(1, sizeof *plugin);
    if (!plugin)
        return sw_fail_memory();
    plugin->host = host;
    sw_list_init(&plugin->crews);
    sw_list_init(&plugin->busy);
    sw_list_init(&plugin->reads);
    sw_status_t status = sw_deadlock_init(plugin);
    if (status == SW_OK)
        *state = plugin;
    else
        free(plugin);
    return status;
}

static void on_close(void *state)
{
    sw_collectives_t *plugin = state;
    sw_list_each (crew, &plugin->crews, sw_crew_t, node)
        disband(crew);
    free(plugin);
}

const sw_plugin_t sw_collective_plugin = {.size = sizeof(sw_plugin_t),
                                          .name = "collective",
                                          .version = 1,
                                          .open = on_open,
                                          .close = on_close,
                                          .command = on_command,
                                          .cancel = on_cancel,
                                          .frame = on_frame,
                                          .poll = on_poll,
                                          .peer = on_peer,
                                          .beat = sw_deadlock_beat};
