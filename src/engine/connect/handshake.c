/* What both ends of a handshake do: its life, its messages, and waiting for the next one. */
#include "engine/connect/handshake.h"

#include "base/system.h"

#include <sys/timerfd.h>

static void on_conn(sw_watch_t *watch);

sw_end_t sw_engine_end(const sw_engine_t *engine)
{
    return (sw_end_t){engine->host, engine->config.link};
}

static void set_alarm(sw_cm_t *stats, sw_deadline_t deadline)
{
    if (deadline >= stats->alarm)
        return;
    const uint64_t second = 1000 * SW_MS;
    struct itimerspec when = {.it_value = {(time_t)(deadline / second), (long)(deadline % second)}};
    timerfd_settime(stats->timer.fd, TFD_TIMER_ABSTIME, &when, NULL);
    stats->alarm = deadline;
}

void sw_handshake_enter(sw_handshake_t *shake, sw_shake_state_t state, sw_deadline_t deadline)
{
    shake->state = state;
    shake->deadline = sw_min(deadline, shake->last);
    set_alarm(shake->engine->cm, shake->deadline);
}

/* ---- Beginning and ending ----------------------------------------------------------------- */

sw_handshake_t *sw_handshake_create(sw_engine_t *engine, const sw_conn_params_t *params)
{
    sw_handshake_t *shake = malloc(sizeof *shake);
    if (!shake)
        return NULL;
    *shake = (sw_handshake_t){.engine = engine,
                              .params = *params,
                              .watch = {-1, on_conn},
                              .address = params->addresses.each[0],
                              .last = SW_NEVER};
    sw_list_init(&shake->offer);
    sw_list_append(&engine->cm->handshakes, &shake->node);
    return shake;
}

void sw_handshake_take_conn(sw_handshake_t *shake, sw_conn_t *conn)
{
    const sw_pipe_t *pipe = sw_conn_pipe(conn);
    shake->conn = conn;
    shake->watch.fd = pipe->fd;
    shake->address = pipe->remote;
    if (pipe->ops == &sw_tcp)
        sw_tcp_expire(pipe, shake->engine->config.timeout_ms);
}

void sw_handshake_drop_conn(sw_handshake_t *shake)
{
    sw_poller_remove(&shake->engine->poller, &shake->watch);
    shake->watch.fd = -1;
    sw_conn_close(shake->conn);
    shake->conn = NULL;
}

static void leave_listener(sw_handshake_t *shake)
{
    if (shake->listener)
        shake->listener->backlog--;
    shake->listener = NULL;
    sw_list_remove(&shake->offer);
}

void sw_handshake_end(sw_handshake_t *shake)
{
    shake->state = SW_SHAKE_OVER;
    sw_handshake_drop_conn(shake);
    leave_listener(shake);
    sw_list_remove(&shake->node);
    sw_message_free(&shake->their_addr);
    sw_message_free(&shake->our_data);
    explicit_bzero(&shake->params.key, sizeof shake->params.key);
    explicit_bzero(&shake->params.encryption, sizeof shake->params.encryption);
    if (!shake->peer) {
        sw_message_free(&shake->their_data);
        free(shake);
    }
}

void sw_handshake_fail(sw_handshake_t *shake, sw_status_t status)
{
    bool listener = shake->state == SW_SHAKE_GREETED || shake->state == SW_SHAKE_OFFERED;
    sw_failure_t failure;
    sw_failure_keep(&failure, status);
    /* As an orderly end, since a caller that never got in must not fail a server's receives. */
    if (shake->peer)
        sw_ep_abandon(shake->peer, listener ? SW_ERR_CLOSED : status);
    if (listener)
        sw_conn_answer(shake->conn, status);
    sw_handshake_end(shake);
    sw_failure_raise(&failure);
}

void sw_handshake_forget(sw_handshake_t *shake)
{
    shake->peer = NULL;
    if (shake->state == SW_SHAKE_OFFERED)
        sw_handshake_fail(shake, sw_fail(SW_ERR_REFUSED, "it closed the request unanswered"));
    else if (shake->state != SW_SHAKE_ANSWERED)
        sw_handshake_end(shake);
}

sw_status_t sw_handshake_adopt(sw_handshake_t *shake)
{
    sw_group_t *group;
    sw_status_t status =
        sw_group_add(shake->engine, 0, 0, shake->params.flags & SW_PEER_STRICT, &group);
    if (status == SW_OK) {
        shake->peer = &group->eps[0];
        shake->peer->connect.handshake = shake;
        leave_listener(shake);
    }
    return status;
}

/* ---- Messages ----------------------------------------------------------------------------- */

sw_status_t sw_handshake_say(sw_handshake_t *shake, sw_message_t *message)
{
    sw_status_t status = sw_conn_send(shake->conn, message, 0);
    sw_message_free(message);
    return status == SW_OK
               ? sw_poller_add(&shake->engine->poller, &shake->watch, sw_conn_events(shake->conn))
               : status;
}

sw_status_t sw_handshake_add_address(sw_handshake_t *shake, sw_message_t *message)
{
    sw_engine_t *engine = shake->engine;
    sw_group_t *group = shake->peer->group;
    sw_end_t ours = sw_engine_end(engine);
    sw_message_t addr = {0};
    char device[SW_DEVICE_MAX];
    sw_status_t status =
        sw_route_choose(&ours, &shake->theirs, shake->params.device,
                        &sw_conn_pipe(shake->conn)->local, &shake->address, device);
    if (status == SW_OK && *device)
        status = sw_group_attach(engine, group, device, &shake->params.encryption);
    if (status == SW_OK)
        status = sw_group_address(engine, group, false, &addr);
    sw_add_bytes(message, addr.data, addr.length);
    sw_message_free(&addr);
    return status;
}

sw_status_t sw_handshake_take_address_and_data(sw_handshake_t *shake, sw_message_t *message)
{
    size_t length;
    const void *bytes = sw_take_bytes(message, &length);
    sw_add_bytes(&shake->their_addr, bytes, sw_min(length, SW_MAX_HELLO));
    bytes = sw_take_bytes(message, &length);
    sw_add_bytes(&shake->their_data, bytes, sw_min(length, SW_MAX_PRIVATE_DATA));
    return shake->their_addr.status || shake->their_data.status ? sw_fail_memory()
                                                                : sw_message_check(message);
}

sw_status_t sw_handshake_meet(sw_handshake_t *shake)
{
    size_t length;
    const void *addr = sw_take_bytes(&shake->their_addr, &length);
    return sw_ep_meet(shake->peer, addr, length);
}

/* ---- Events ------------------------------------------------------------------------------- */

static sw_status_t hear(sw_handshake_t *shake, sw_message_t *message)
{
    switch (shake->state) {
    case SW_SHAKE_GREETING:
        return sw_connector_hear_greeting(shake, message);
    case SW_SHAKE_ASKING:
        return sw_connector_hear_answer(shake, message);
    case SW_SHAKE_GREETED:
        return sw_cm_listener_hear_request(shake, message);
    default:
        return sw_fail(SW_ERR_PROTOCOL, "the caller spoke out of turn");
    }
}

static void on_conn(sw_watch_t *watch)
{
    sw_handshake_t *shake = sw_container(watch, sw_handshake_t, watch);
    sw_cm_listener_t *listener = shake->listener;
    sw_message_t message = {0};
    sw_status_t status = SW_OK;
    if (shake->state == SW_SHAKE_ANSWERED && sw_conn_flush(shake->conn, 0) != SW_ERR_TIMEOUT)
        shake->state = SW_SHAKE_OVER;
    while (status == SW_OK && shake->state != SW_SHAKE_OVER) {
        status = sw_conn_receive(shake->conn, &message, 0);
        if (status == SW_ERR_TIMEOUT) {
            status = sw_poller_add(&shake->engine->poller, watch, sw_conn_events(shake->conn));
            break;
        }
        if (status == SW_OK)
            status = hear(shake, &message);
    }
    sw_message_free(&message);

    sw_ep_t *peer = shake->peer;
    if (status != SW_OK) {
        sw_connector_retry_or_fail(shake, status);
    } else if (shake->state == SW_SHAKE_OVER) {
        sw_handshake_end(shake);
        if (peer)
            sw_ep_announce(peer);
    } else if (listener) {
        sw_cm_listener_deliver(listener);
    }
}

bool sw_handshake_poll(sw_handshake_t *shake)
{
    if (shake->state >= SW_SHAKE_ASKING && shake->conn)
        on_conn(&shake->watch);
    return shake->state >= SW_SHAKE_ANSWERED;
}

void sw_handshakes_expire(sw_watch_t *timer)
{
    sw_cm_t *stats = sw_container(timer, sw_cm_t, timer);
    sw_event_clear(timer->fd);
    stats->alarm = SW_NEVER;
    uint64_t now = sw_now();
    sw_list_each (shake, &stats->handshakes, sw_handshake_t, node) {
        char who[SW_ADDRESS_TEXT];
        sw_status_t status = SW_OK;
        if (now < shake->deadline)
            set_alarm(stats, shake->deadline);
        else if (shake->state == SW_SHAKE_PAUSED)
            status = sw_connector_attempt(shake);
        else
            status = sw_fail(SW_ERR_TIMEOUT, "%s did not answer in time",
                             sw_address_text(&shake->address, who));
        if (status != SW_OK)
            sw_connector_retry_or_fail(shake, status);
    }
}
