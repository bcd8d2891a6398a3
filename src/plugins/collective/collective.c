/* The collective plugin's entry points. */
#include "plugins/collective/collective.h"

#include "plugins/builtin.h"

#include <stdlib.h>

static sw_operation_t **op_of(sw_command_t *command)
{
    return (sw_operation_t **)command->scratch;
}

/* A team of one has no contact to say when its domain is left, and no order to remember. */
static void release_if_alone(sw_team_state_t *team)
{
    if (team->spec.ranks == 1 && sw_list_empty(&team->ops))
        sw_team_state_free(team);
}

static sw_status_t on_command(void *state, sw_command_t *command)
{
    const sw_collective_args_t *args = command->args;
    if (command->args_length != sizeof *args || command->contact)
        return sw_fail(SW_ERR_INVALID, "a collective takes a sw_collective_args_t, and no peer");
    sw_team_state_t *team;
    sw_operation_t *op;
    sw_status_t status = sw_team_state_get(state, args->team, &team);
    if (status == SW_OK)
        status = sw_operation_get(team, team->posted, &op);
    if (status != SW_OK)
        return status;
    team->posted++;
    op->command = command;
    *op_of(command) = op;

    sw_signature_t signature;
    status = sw_signature_take(op, command->op, args, &signature);
    if (status == SW_OK)
        sw_announce(op, &signature);
    else
        sw_operation_fail_here(op, status);
    sw_operation_settle(op);
    release_if_alone(team);
    return SW_PENDING;
}

static void on_cancel(void *state, sw_command_t *command)
{
    (void)state;
    sw_operation_t *op = *op_of(command);
    if (!op->said_done) {
        sw_operation_fail_here(op, sw_fail(SW_ERR_CANCELED, "it was canceled"));
        sw_operation_settle(op);
    }
}

static sw_status_t hear_part(sw_team_state_t *team, uint32_t rank, const sw_part_head_t *head,
                             const sw_frame_t *frame)
{
    sw_operation_t *op;
    sw_status_t status = sw_operation_get(team, head->label.sequence, &op);
    if (!op)
        return status;
    if (frame->kind == SW_COLLECTIVE_DONE || frame->kind == SW_COLLECTIVE_DEADLOCK)
        status = sw_operation_hear_done(op, rank, head->status, frame);
    else if (frame->kind == SW_COLLECTIVE_READ)
        status = sw_serve_read(op, rank, head);
    else if (frame->kind == SW_COLLECTIVE_WRITE)
        status = sw_serve_write(op, head, frame);
    else
        status = sw_bulk_data(op, rank, head, frame);
    sw_operation_settle(op);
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
    sw_team_t spec = head.label.team;
    if (spec.first >= ranks || spec.ranks < 2)
        return sw_collective_malformed();

    spec.first += domain;
    sw_team_state_t *team;
    sw_status_t status = sw_team_state_get(plugin, spec, &team);
    if (status != SW_OK)
        return status;
    if (!sw_team_state_rank(team, contact->peer, &rank))
        return sw_collective_malformed();
    if (frame->kind == SW_COLLECTIVE_PROBE) {
        sw_deadlock_hear(team, rank, &head.probe);
        return SW_OK;
    }
    return frame->kind == SW_COLLECTIVE_ANNOUNCE ? sw_announce_hear(team, &head.announce, frame)
                                                 : hear_part(team, rank, &head.part, frame);
}

static __attribute__((noinline)) sw_activity_t work(sw_collectives_t *plugin)
{
    bool moved = sw_serve_poll(plugin);
    sw_list_each (team, &plugin->busy, sw_team_state_t, busy) {
        if (!sw_list_empty(&team->ready))
            moved |= sw_bulk_advance(sw_list_first(&team->ready, sw_operation_t, ready));
        if (sw_list_empty(&team->ready)) {
            sw_list_remove(&team->busy);
            release_if_alone(team);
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
static bool wind_down(sw_team_state_t *team)
{
    bool over = true;
    sw_list_each (op, &team->ops, sw_operation_t, node) {
        over &= !op->command;
        if (op->command && op->announced < team->spec.ranks) {
            sw_operation_fail_here(op, sw_fail(SW_ERR_CLOSED, "it left the domain"));
            sw_operation_settle(op);
        }
    }
    return over;
}

static void count_losses(sw_team_state_t *team)
{
    sw_list_each (op, &team->ops, sw_operation_t, node) {
        if (op->command) {
            sw_operation_count_losses(op);
            sw_operation_settle(op);
        }
    }
}

static void disband(sw_team_state_t *team)
{
    sw_list_each (op, &team->ops, sw_operation_t, node) {
        sw_operation_fail_here(op, sw_fail(SW_ERR_CLOSED, "it left the domain"));
        sw_operation_end(op);
    }
    sw_team_state_free(team);
}

static sw_status_t on_peer(void *state, sw_contact_t *contact, sw_peer_event_t event)
{
    sw_collectives_t *plugin = state;
    sw_status_t status = SW_OK;
    sw_list_each (team, &plugin->teams, sw_team_state_t, node) {
        uint32_t rank;
        if (!sw_team_state_rank(team, contact->peer, &rank))
            continue;
        if (event == SW_PEER_CLOSING && !wind_down(team))
            status = SW_ERR_AGAIN;
        else if (event == SW_PEER_GONE)
            count_losses(team);
        else if (event == SW_PEER_FORGOTTEN)
            disband(team);
    }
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
    sw_list_each (team, &plugin->teams, sw_team_state_t, node)
        disband(team);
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
