/* The collective plugin's entry points. */
#include "plugins/collective/collective.h"

#include "base/system.h"
#include "plugins/builtin.h"
#include "ring/collective_commands.h"

#include <stdlib.h>

/* How long a rank that leaves its domain lets a collective wait for the others. */
#define LEAVING_PATIENCE (250 * SW_MS)

static sw_status_t on_command(void *state, sw_command_t *command)
{
    sw_collectives_t *plugin = state;
    const sw_collective_args_t *args = command->args;
    if (sw_unlikely(command->args_length != sizeof *args || command->contact))
        return sw_fail(SW_ERR_INVALID, "a collective takes a sw_collective_args_t, and no peer");
    sw_team_state_t *team = plugin->recent;
    if (sw_unlikely(!team || memcmp(&plugin->recent_value, &args->team, sizeof args->team) != 0)) {
        sw_status_t status = sw_team_find(plugin, args->team, &team);
        if (status != SW_OK)
            return status;
    }
    sw_list_enlist(&plugin->busy, &team->busy);
    ((sw_operation_t *)command->scratch)->team = team;
    if (sw_unlikely(command->op == SW_COLLECTIVE_SHRINK))
        return sw_shrink_post(team, command);
    sw_operation_post(team, command);
    return SW_PENDING;
}

static void on_cancel(void *state, sw_command_t *command)
{
    (void)state;
    const sw_operation_t *op = (const sw_operation_t *)command->scratch;
    sw_team_state_t *team = op->team;
    sw_status_t status = sw_fail(SW_ERR_CANCELED, "it was canceled");
    if (command->op == SW_COLLECTIVE_SHRINK)
        sw_shrink_end(team, status);
    else
        sw_team_fail(team, op->sequence, sw_team_blame(team, status), SW_ONLY_THIS);
}

static sw_status_t on_frame(void *state, sw_contact_t *contact, const sw_frame_t *frame)
{
    sw_head_t head;
    sw_team_state_t *team;
    if (frame->kind >= SW_COLLECTIVE_FRAMES || frame->head_length != sizeof head)
        return sw_collective_malformed();
    memcpy(&head, frame->head, sizeof head);
    if (head.rank == SW_UNKNOWN_RANK && frame->kind != SW_COLLECTIVE_MAPPED)
        return sw_collective_malformed();
    sw_status_t status = sw_team_hear_of(state, contact->peer, &head, &team);
    if (status != SW_OK)
        return status;
    if (frame->kind == SW_COLLECTIVE_SEGMENT)
        return sw_segment_hear(team, contact, &head);
    if (frame->kind == SW_COLLECTIVE_MAPPED)
        return sw_segment_hear_answer(team, contact, &head);
    if (!team)
        return SW_OK;

    switch (frame->kind) {
    case SW_COLLECTIVE_DATA:
        return sw_stream_hear(team, contact, &head, frame);
    case SW_COLLECTIVE_CREDIT:
        return sw_stream_hear_credit(team, contact->peer, &head);
    case SW_COLLECTIVE_CHECK:
        sw_team_hear_check(team, &head);
        return SW_OK;
    case SW_COLLECTIVE_COUNTS:
        return sw_runner_hear_counts(team, &head, frame);
    case SW_COLLECTIVE_FAILED:
        return sw_team_hear_failure(team, &head, frame);
    case SW_COLLECTIVE_PROBE:
        sw_deadlock_hear(team, contact->peer, &head);
        return SW_OK;
    default:
        return sw_shrink_hear(team, &head, frame);
    }
}

/* What a team may have to do beside its collectives. Whoever adds to that sets `chores`. */
SW_RARE void do_chores(sw_team_state_t *team)
{
    team->chores = false;
    sw_team_offer_segment(team);
    if (team->shrink && sw_shrink_advance(team))
        team->chores = true;
    /* A team of one has no contact to say when its domain is left, and no order to remember. */
    if (team->freed || team->name.ranks == 1) {
        team->chores = true;
        if (sw_list_empty(&team->ops) && !sw_shrink_waits(team))
            sw_team_destroy(team);
    }
}

SW_ALWAYS_INLINE bool serve(sw_collectives_t *plugin)
{
    bool moved = false;
    sw_list_each (team, &plugin->busy, sw_team_state_t, busy) {
        sw_team_advance(team);
        moved |= team->moved;
        if (sw_unlikely(team->leaving) && team->moved)
            team->leaving = sw_now();
        team->moved = false;
        if (sw_unlikely(team->chores))
            do_chores(team);
        else if (sw_list_empty(&team->ops))
            sw_list_remove(&team->busy);
    }
    return moved;
}

/* A rank that was asked to wake this one may have made its change just before: so look again. */
SW_RARE bool serve_before_sleep(sw_collectives_t *plugin)
{
    bool moved;
    plugin->arming = true;
    do {
        plugin->asked_to_wake = false;
        moved = serve(plugin);
    } while (plugin->asked_to_wake && !moved);
    plugin->arming = false;
    return moved;
}

SW_RARE sw_activity_t work(sw_collectives_t *plugin)
{
    if (sw_unlikely(sw_host_is_about_to_sleep(plugin->host)) ? serve_before_sleep(plugin)
                                                             : serve(plugin)) {
        sw_host_worked(plugin->host);
        return SW_BUSY;
    }
    return sw_list_empty(&plugin->busy) ? SW_IDLE : SW_WATCHING;
}

static sw_activity_t on_poll(void *state)
{
    sw_collectives_t *plugin = state;
    return sw_likely(sw_list_empty(&plugin->busy)) ? SW_IDLE : work(plugin);
}

static void give_up(sw_team_state_t *team)
{
    sw_status_t status = sw_fail(SW_ERR_CLOSED, "it left the domain");
    sw_shrink_end(team, status);
    if (!sw_list_empty(&team->ops))
        sw_team_fail(team, team->finished, sw_team_blame(team, status), SW_ALL_LATER);
}

/* What moves, or what every rank has posted, is finished first; the rest might wait for ever. */
static bool wind_down(sw_team_state_t *team)
{
    if (!team->leaving)
        team->leaving = sw_now();
    bool all_posted = team->started && team->compared == team->name.ranks;
    if (!all_posted && sw_now() - team->leaving > LEAVING_PATIENCE)
        give_up(team);
    return sw_list_empty(&team->ops) && !sw_shrink_waits(team);
}

static sw_status_t on_peer(void *state, sw_contact_t *contact, sw_peer_event_t event)
{
    sw_collectives_t *plugin = state;
    sw_status_t status = SW_OK;
    sw_list_each (team, &plugin->teams, sw_team_state_t, node) {
        if (contact->peer - team->domain >= team->domain_ranks)
            continue;
        if (event == SW_PEER_CLOSING && !wind_down(team)) {
            status = SW_ERR_AGAIN;
        } else if (event == SW_PEER_GONE && !sw_host_leaving(contact)) {
            sw_team_count_losses(team);
        } else if (event == SW_PEER_FORGOTTEN) {
            give_up(team);
            sw_team_destroy(team);
        }
    }
    if (event == SW_PEER_FORGOTTEN)
        sw_rank_lists_free(plugin, contact->peer);
    return status;
}

static sw_status_t on_open(sw_host_t *host, void **state)
{
    sw_collectives_t *plugin = calloc(1, sizeof *plugin);
    if (!plugin)
        return sw_fail_memory();
    plugin->host = host;
    sw_list_init(&plugin->teams);
    sw_list_init(&plugin->busy);
    sw_status_t status = sw_random(&plugin->token, sizeof plugin->token);
    if (status == SW_OK)
        *state = plugin;
    else
        free(plugin);
    return status;
}

static void on_close(void *state)
{
    sw_collectives_t *plugin = state;
    sw_list_each (team, &plugin->teams, sw_team_state_t, node) {
        give_up(team);
        sw_team_destroy(team);
    }
    sw_rank_lists_free(plugin, SW_PEER_NONE);
    sw_map_free(&plugin->lists);
    sw_map_free(&plugin->by_name);
    sw_map_free(&plugin->generations);
    sw_host_waker_close(plugin->waker);
    free(plugin->scratch);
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
                                          .land = sw_stream_land,
                                          .poll = on_poll,
                                          .peer = on_peer,
                                          .beat = sw_deadlock_beat};
