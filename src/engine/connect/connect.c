/* The program's requests and commands that concern connecting by address. */
#include "base/system.h"
#include "engine/connect/handshake.h"
#include "engine/queue/wq.h"

#include <inttypes.h>
#include <sys/timerfd.h>

sw_status_t sw_pipe_kind(const sw_conn_params_t *params, const sw_pipe_ops_t **kind)
{
    void *ops = (void *)&sw_tcp;
    if ((params->flags & SW_CONNECT_RDMA_CM) &&
        sw_module_load("pipe-rdmacm.so", "sw_rdma_cm", &ops) != SW_OK)
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "RDMA CM needs librdmacm (Debian: librdmacm1, and librdmacm-dev when "
                       "building Sidewire): %s",
                       sw_error());
    *kind = ops;
    return SW_OK;
}

static sw_status_t open_cm(sw_engine_t *engine)
{
    if (engine->cm)
        return SW_OK;
    sw_cm_t *cm = malloc(sizeof *cm);
    if (!cm)
        return sw_fail_memory();
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    *cm = (sw_cm_t){.timer = {timer, sw_handshakes_expire}, .alarm = SW_NEVER};
    sw_list_init(&cm->listeners);
    sw_list_init(&cm->handshakes);
    engine->cm = cm;
    sw_status_t status = timer >= 0 ? sw_poller_add(&engine->poller, &cm->timer, EPOLLIN)
                                    : sw_fail_errno("cannot create a timer");
    if (status != SW_OK)
        sw_connect_close(engine);
    return status;
}

void sw_connect_close(sw_engine_t *engine)
{
    sw_cm_t *cm = engine->cm;
    if (!cm)
        return;
    sw_list_each (listener, &cm->listeners, sw_cm_listener_t, node)
        sw_cm_listener_close(listener);
    sw_list_each (shake, &cm->handshakes, sw_handshake_t, node)
        sw_handshake_fail(shake, SW_ERR_CLOSED);
    sw_poller_drop(&engine->poller, &cm->timer);
    free(cm);
    engine->cm = NULL;
}

/* ---- Requests ----------------------------------------------------------------------------- */

static sw_status_t listen_or_dial(sw_engine_t *engine, bool dial, sw_message_t *request,
                                  sw_message_t *reply)
{
    sw_conn_params_t params;
    sw_take_exact(request, &params, sizeof params);
    params.device[sizeof params.device - 1] = '\0';
    size_t length = 0;
    const void *data = dial ? sw_take_bytes(request, &length) : NULL;
    if (params.addresses.count == 0 || params.addresses.count > sw_count(params.addresses.each))
        return sw_fail(SW_ERR_PROTOCOL, "a control message is malformed");

    const sw_pipe_ops_t *kind = NULL;
    sw_route_t route;
    sw_status_t status = sw_pipe_kind(&params, &kind);
    if (status == SW_OK && *params.device)
        status = sw_route_device(params.device, &route);
    if (status == SW_OK)
        status = open_cm(engine);
    if (status != SW_OK || !dial)
        return status == SW_OK ? sw_cm_listener_open(engine, &params, kind, reply) : status;
    sw_peer_t peer = SW_PEER_NONE;
    status = sw_connector_dial(engine, &params, data, length, &peer);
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
        sw_cm_listener_t *listener = sw_cm_listener_find(engine, subject);
        if (listener)
            sw_cm_listener_close(listener);
        return SW_OK;
    }

    sw_ep_t *ep;
    sw_status_t status = sw_ep_find(engine, subject, &ep);
    if (status != SW_OK)
        return status;
    if (!ep->connect.handshake)
        return sw_fail(SW_ERR_INVALID, "peer %" PRIu64 " came from neither a listener nor dialing",
                       subject);
    size_t length;
    const void *data = sw_take_bytes(request, &length);
    return sw_cm_listener_answer(ep->connect.handshake, ask == SW_CONNECT_ACCEPT, data, length);
}

/* ---- Commands ----------------------------------------------------------------------------- */

static void keep_waiting(sw_command_t *command, sw_list_t *waiters)
{
    sw_request_t *request = sw_request_of(command);
    sw_request_keep(request, &request->wq->local, SW_REQUEST_PENDING);
    sw_list_append(waiters, &request->pending);
}

/* Those who await a peer stand among its watchers, and so hear of its failure too. */
void sw_ep_announce(sw_ep_t *ep)
{
    if (!ep->heard || (ep->connect.handshake && !sw_handshake_poll(ep->connect.handshake)))
        return;
    ep->connect.established = true;
    sw_list_each (request, &ep->queue.watchers, sw_request_t, pending)
        if (request->command.op == SW_OP_AWAIT)
            sw_host_complete(&request->command, SW_OK, &(sw_result_t){.peer = ep->peer}, NULL, 0);
}

bool sw_connect_start(sw_command_t *command, uint64_t subject)
{
    if (command->op != SW_OP_NEXT_REQUEST && command->op != SW_OP_AWAIT)
        return false;
    sw_engine_t *engine = sw_request_of(command)->wq->engine;
    sw_status_t status;
    if (command->op == SW_OP_NEXT_REQUEST) {
        sw_cm_listener_t *listener = sw_cm_listener_find(engine, subject);
        if (listener) {
            keep_waiting(command, &listener->waiters);
            sw_cm_listener_deliver(listener);
            return true;
        }
        status = sw_fail(SW_ERR_CANCELED, "the listener was destroyed");
    } else {
        sw_ep_t *ep;
        status = sw_ep_use(engine, subject, &ep);
        if (status == SW_OK && !ep->connect.established && (status = sw_ep_raise(ep)) == SW_OK) {
            keep_waiting(command, &ep->queue.watchers);
            return true;
        }
    }
    sw_host_complete(command, status, NULL, NULL, 0);
    return true;
}
