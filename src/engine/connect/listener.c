/* Listeners, and their end of each handshake. */
#include "engine/connect/handshake.h"
#include "engine/queue/wq.h"

enum { MAX_BACKLOG = 1024 };

/* ---- Handshakes ------------------------------------------------------------------------------ */

static sw_deadline_t worker_deadline(const sw_handshake_t *shake)
{
    return sw_now() + sw_engine_timeout(shake->engine);
}

static void greet(sw_cm_listener_t *listener, sw_conn_t *conn, sw_message_t *first)
{
    sw_handshake_t *shake = sw_handshake_create(listener->engine, &listener->params);
    if (!shake) {
        sw_conn_close(conn);
        return;
    }
    shake->listener = listener;
    listener->backlog++;
    sw_handshake_take_conn(shake, conn);
    sw_handshake_enter(shake, SW_SHAKE_GREETED, worker_deadline(shake));

    sw_status_t status = sw_greeting_check(first, SW_HANDSHAKE_MAGIC, "a listener for peers");
    sw_take_exact(first, &shake->theirs, sizeof shake->theirs);
    if (status == SW_OK)
        status = sw_message_check(first);
    if (status == SW_OK && listener->backlog > MAX_BACKLOG)
        status = sw_fail(SW_ERR_LIMIT, "%d requests are waiting there already", MAX_BACKLOG);
    if (status == SW_OK) {
        sw_end_t ours = sw_engine_end(shake->engine);
        sw_message_t reply = {0};
        sw_reply_begin(&reply);
        sw_add_bytes(&reply, &ours, sizeof ours);
        status = sw_handshake_say(shake, &reply);
    }
    if (status != SW_OK)
        sw_handshake_fail(shake, status);
}

sw_status_t sw_cm_listener_hear_request(sw_handshake_t *shake, sw_message_t *request)
{
    sw_status_t status = sw_handshake_take_address_and_data(shake, request);
    if (status == SW_OK) {
        sw_handshake_enter(shake, SW_SHAKE_OFFERED, SW_NEVER);
        sw_list_append(&shake->listener->offers, &shake->offer);
    }
    return status;
}

sw_status_t sw_cm_listener_answer(sw_handshake_t *shake, bool accept, const void *data,
                                  size_t length)
{
    sw_handshake_poll(shake);
    if (shake->peer->status != SW_OK)
        return accept ? sw_fail(shake->peer->status, "%s", sw_ep_reason(shake->peer)) : SW_OK;
    if (shake->state != SW_SHAKE_OFFERED)
        return sw_fail(SW_ERR_INVALID, "peer %u is not a request that awaits an answer",
                       shake->peer->peer);

    sw_message_t reply = {0};
    sw_reply_begin(&reply);
    sw_add_number(&reply, accept);
    sw_status_t status = SW_OK;
    if (!accept)
        sw_add_bytes(&reply, NULL, 0);
    else if ((status = sw_handshake_add_address(shake, &reply)) == SW_OK)
        status = sw_handshake_meet(shake);
    sw_add_bytes(&reply, data, length);
    if (status == SW_OK)
        status = sw_handshake_say(shake, &reply);
    sw_message_free(&reply);
    if (status != SW_OK) {
        sw_handshake_fail(shake, status);
        return accept ? status : SW_OK;
    }
    sw_handshake_enter(shake, SW_SHAKE_ANSWERED, worker_deadline(shake));
    sw_handshake_poll(shake);
    return accept ? sw_ep_open(shake->peer) : SW_OK;
}

/* ---- Listeners ------------------------------------------------------------------------------- */

static sw_command_t *first_waiter(sw_cm_listener_t *listener)
{
    return &sw_list_first(&listener->waiters, sw_request_t, pending)->command;
}

void sw_cm_listener_deliver(sw_cm_listener_t *listener)
{
    while (!sw_list_empty(&listener->waiters) && !sw_list_empty(&listener->offers)) {
        sw_handshake_t *shake = sw_list_first(&listener->offers, sw_handshake_t, offer);
        sw_status_t status = sw_handshake_adopt(shake);
        if (status == SW_OK)
            sw_host_complete(first_waiter(listener), SW_OK,
                             &(sw_result_t){.peer = shake->peer->peer}, NULL, 0);
        else
            sw_handshake_fail(shake, status);
    }
}

static void on_acceptor(sw_watch_t *watch)
{
    sw_cm_listener_t *listener = sw_container(watch, sw_cm_listener_t, watch);
    sw_conn_t *conn;
    sw_message_t first = {0};
    while (sw_acceptor_take(listener->acceptor, 0, &conn, &first) == SW_OK)
        greet(listener, conn, &first);
    sw_message_free(&first);
}

void sw_cm_listener_close(sw_cm_listener_t *listener)
{
    sw_list_each (shake, &listener->engine->cm->handshakes, sw_handshake_t, node)
        if (shake->listener == listener)
            sw_handshake_fail(shake, sw_fail(SW_ERR_REFUSED, "it has stopped listening"));
    while (!sw_list_empty(&listener->waiters))
        sw_host_complete(first_waiter(listener),
                         sw_fail(SW_ERR_CANCELED, "the listener was destroyed"), NULL, NULL, 0);
    sw_poller_remove(&listener->engine->poller, &listener->watch);
    sw_acceptor_close(listener->acceptor);
    sw_list_remove(&listener->node);
    explicit_bzero(&listener->params, sizeof listener->params);
    free(listener);
}

sw_status_t sw_cm_listener_open(sw_engine_t *engine, const sw_conn_params_t *params,
                                const sw_pipe_ops_t *kind, sw_message_t *reply)
{
    sw_cm_listener_t *listener = malloc(sizeof *listener);
    if (!listener)
        return sw_fail_memory();
    *listener = (sw_cm_listener_t){.engine = engine, .params = *params, .watch = {-1, on_acceptor}};
    sw_list_init(&listener->offers);
    sw_list_init(&listener->waiters);
    sw_list_append(&engine->cm->listeners, &listener->node);
    sw_status_t status =
        sw_acceptor_open(kind, &params->addresses, &params->key, &listener->acceptor);
    if (status == SW_OK) {
        listener->watch.fd = sw_acceptor_fd(listener->acceptor);
        status = sw_poller_add(&engine->poller, &listener->watch, EPOLLIN);
    }
    if (status != SW_OK) {
        sw_cm_listener_close(listener);
        return status;
    }
    listener->id = ++engine->cm->last_listener;
    sw_add_number(reply, listener->id);
    sw_add_number(reply, sw_acceptor_port(listener->acceptor));
    return SW_OK;
}

sw_cm_listener_t *sw_cm_listener_find(sw_engine_t *engine, uint64_t id)
{
    if (engine->cm) {
        sw_list_each (listener, &engine->cm->listeners, sw_cm_listener_t, node)
            if (listener->id == id)
                return listener;
    }
    return NULL;
}
