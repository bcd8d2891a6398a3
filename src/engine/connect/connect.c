/* The program's requests and commands that concern connecting by address. */
#include "base/system.h"
#include "engine/connect/handshake.h"
#include "engine/queue/wq.h"

#include <inttypes.h>
#include <sys/timerfd.h>

sw_status_t sw_pipe_kind(const sw_venue_t *venue, const sw_pipe_ops_t **kind)
{
    void *ops = (void *)&sw_tcp;
    if ((venue->flags & SW_CONNECT_RDMA_CM) &&
        sw_module_load("pipe-rdmacm.so", "sw_rdma_cm", &ops) != SW_OK)
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "RDMA CM needs librdmacm (Debian: librdmacm1, and librdmacm-dev when "
                       "building Sidewire): %s",
                       sw_error());
    *kind = ops;
    return SW_OK;
}

static sw_status_t open_switchboard(sw_engine_t *engine)
{
    if (engine->switchboard)
        return SW_OK;
    sw_switchboard_t *board = malloc(sizeof *board);
    if (!board)
        return sw_fail_memory();
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    *board = (sw_switchboard_t){.timer = {timer, sw_handshakes_expire}, .alarm = SW_NEVER};
    sw_list_init(&board->listeners);
    sw_list_init(&board->handshakes);
    engine->switchboard = board;
    sw_status_t status = timer >= 0 ? sw_poller_add(&engine->poller, &board->timer, EPOLLIN)
                                    : sw_fail_errno("cannot create a timer");
    if (status != SW_OK)
        sw_connect_close(engine);
    return status;
}

void sw_connect_close(sw_engine_t *engine)
{
    sw_switchboard_t *board = engine->switchboard;
    if (!board)
        return;
    sw_list_each (door, &board->listeners, sw_door_t, node)
        sw_door_close(door);
    sw_list_each (shake, &board->handshakes, sw_handshake_t, node)
        sw_handshake_fail(shake, SW_ERR_CLOSED);
    sw_poller_drop(&engine->poller, &board->timer);
    free(board);
    engine->switchboard = NULL;
}

/* ---- Requests ----------------------------------------------------------------------------- */

static sw_status_t listen_or_dial(sw_engine_t *engine, bool dial, sw_message_t *request,
                                  sw_message_t *reply)
{
    sw_venue_t venue;
    sw_take_exact(request, &venue, sizeof venue);
    venue.device[sizeof venue.device - 1] = '\0';
    size_t length = 0;
    const void *data = dial ? sw_take_bytes(request, &length) : NULL;
    if (venue.addresses.count == 0 || venue.addresses.count > sw_count(venue.addresses.each))
        return sw_fail(SW_ERR_PROTOCOL, "a control message is malformed");

    const sw_pipe_ops_t *kind = NULL;
    sw_route_t route;
    sw_status_t status = sw_pipe_kind(&venue, &kind);
    if (status == SW_OK && *venue.device)
        status = sw_route_device(venue.device, &route);
    if (status == SW_OK)
        status = open_switchboard(engine);
    if (status != SW_OK || !dial)
        return status == SW_OK ? sw_door_open(engine, &venue, kind, reply) : status;
    sw_peer_t peer = SW_PEER_NONE;
    status = sw_caller_dial(engine, &venue, data, length, &peer);
    sw_add_number(reply, peer);
    return status;
}

void sw_connect_describe(const sw_handshake_t *shake, sw_peer_info_t *info)
{
    info->port = sw_address_port(&shake->address);
    sw_address_host(&shake->address, info->address);
    sw_message_t kept = sw_message_view(shake->their_data.data, shake->their_data.length);
    const void *data = sw_take_bytes(&kept, &info->data_length);
    memcpy(info->data, data, info->data_length);
}

sw_status_t sw_connect_answer(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    uint64_t ask = sw_take_number(request);
    if (ask == SW_CONNECT_LISTEN || ask == SW_CONNECT_DIAL)
        return listen_or_dial(engine, ask == SW_CONNECT_DIAL, request, reply);
    uint64_t subject = sw_take_number(request);
    if (ask == SW_CONNECT_UNLISTEN) {
        sw_door_t *door = sw_door_find(engine, subject);
        if (door)
            sw_door_close(door);
        return SW_OK;
    }

    sw_node_t *node;
    sw_status_t status = sw_node_find(engine, subject, &node);
    if (status != SW_OK)
        return status;
    if (!node->handshake)
        return sw_fail(SW_ERR_INVALID, "peer %" PRIu64 " came from neither a listener nor dialing",
                       subject);
    size_t length;
    const void *data = sw_take_bytes(request, &length);
    return sw_door_answer(node->handshake, ask == SW_CONNECT_ACCEPT, data, length);
}

/* ---- Commands ----------------------------------------------------------------------------- */

static void keep_waiting(sw_command_t *command, sw_list_t *waiters)
{
    sw_request_t *request = sw_request_of(command);
    sw_request_keep(request, &request->port->local, SW_REQUEST_PENDING);
    sw_list_append(waiters, &request->lane);
}

/* Those who await a peer stand among its watchers, and so hear of its failure too. */
void sw_node_announce(sw_node_t *node)
{
    if (!node->heard || (node->handshake && !sw_handshake_poll(node->handshake)))
        return;
    node->established = true;
    sw_list_each (request, &node->watchers, sw_request_t, lane)
        if (request->command.op == SW_OP_AWAIT)
            sw_host_complete(&request->command, SW_OK, &(sw_result_t){.peer = node->peer}, NULL, 0);
}

void sw_connect_start(sw_command_t *command, uint64_t subject)
{
    sw_engine_t *engine = sw_request_of(command)->port->engine;
    sw_status_t status;
    if (command->op == SW_OP_NEXT_REQUEST) {
        sw_door_t *door = sw_door_find(engine, subject);
        if (door) {
            keep_waiting(command, &door->waiters);
            sw_door_deliver(door);
            return;
        }
        status = sw_fail(SW_ERR_CANCELED, "the listener was destroyed");
    } else {
        sw_node_t *node;
        status = sw_node_use(engine, subject, &node);
        if (status == SW_OK && !node->established && (status = sw_node_raise(node)) == SW_OK) {
            keep_waiting(command, &node->watchers);
            return;
        }
    }
    sw_host_complete(command, status, NULL, NULL, 0);
}
