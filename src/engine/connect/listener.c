/* Listeners, and their end of each handshake. */
#include "engine/connect/handshake.h"
#include "engine/queue/wq.h"

enum { MAX_BACKLOG = 1024 };

/* ---- Handshakes ------------------------------------------------------------------------------ */

static sw_deadline_t worker_deadline(const sw_handshake_t *shake)
{
    return sw_now() + sw_engine_timeout(shake->engine);
}

static void greet(sw_door_t *door, sw_stream_t *stream, sw_message_t *first)
{
    sw_handshake_t *shake = sw_handshake_create(door->engine, &door->venue);
    if (!shake) {
        sw_stream_close(stream);
        return;
    }
    shake->door = door;
    door->backlog++;
    sw_handshake_take_stream(shake, stream);
    sw_handshake_enter(shake, SW_SHAKE_GREETED, worker_deadline(shake));

    sw_status_t status = sw_greeting_check(first, SW_HANDSHAKE_MAGIC, "a listener for peers");
    sw_take_exact(first, &shake->theirs, sizeof shake->theirs);
    if (status == SW_OK)
        status = sw_message_check(first);
    if (status == SW_OK && door->backlog > MAX_BACKLOG)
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

sw_status_t sw_door_hear_request(sw_handshake_t *shake, sw_message_t *request)
{
    sw_status_t status = sw_handshake_take_card_and_data(shake, request);
    if (status == SW_OK) {
        sw_handshake_enter(shake, SW_SHAKE_OFFERED, SW_NEVER);
        sw_list_append(&shake->door->offers, &shake->offer);
    }
    return status;
}

sw_status_t sw_door_answer(sw_handshake_t *shake, bool accept, const void *data, size_t length)
{
    sw_handshake_poll(shake);
    if (shake->peer->status != SW_OK)
        return accept ? sw_fail(shake->peer->status, "%s", sw_node_reason(shake->peer)) : SW_OK;
    if (shake->state != SW_SHAKE_OFFERED)
        return sw_fail(SW_ERR_INVALID, "peer %u is not a request that awaits an answer",
                       shake->peer->peer);

    sw_message_t reply = {0};
    sw_reply_begin(&reply);
    sw_add_number(&reply, accept);
    sw_status_t status = SW_OK;
    if (!accept)
        sw_add_bytes(&reply, NULL, 0);
    else if ((status = sw_handshake_add_card(shake, &reply)) == SW_OK)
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
    return accept ? sw_node_open(shake->peer) : SW_OK;
}

/* ---- Listeners ------------------------------------------------------------------------------- */

static sw_command_t *first_waiter(sw_door_t *door)
{
    return &sw_list_first(&door->waiters, sw_request_t, lane)->command;
}

void sw_door_deliver(sw_door_t *door)
{
    while (!sw_list_empty(&door->waiters) && !sw_list_empty(&door->offers)) {
        sw_handshake_t *shake = sw_list_first(&door->offers, sw_handshake_t, offer);
        sw_status_t status = sw_handshake_adopt(shake);
        if (status == SW_OK)
            sw_host_complete(first_waiter(door), SW_OK, &(sw_result_t){.peer = shake->peer->peer},
                             NULL, 0);
        else
            sw_handshake_fail(shake, status);
    }
}

static void on_gate(sw_watch_t *watch)
{
    sw_door_t *door = sw_container(watch, sw_door_t, watch);
    sw_stream_t *stream;
    sw_message_t first = {0};
    while (sw_gate_take(door->gate, 0, &stream, &first) == SW_OK)
        greet(door, stream, &first);
    sw_message_free(&first);
}

void sw_door_close(sw_door_t *door)
{
    sw_list_each (shake, &door->engine->switchboard->handshakes, sw_handshake_t, node)
        if (shake->door == door)
            sw_handshake_fail(shake, sw_fail(SW_ERR_REFUSED, "it has stopped listening"));
    while (!sw_list_empty(&door->waiters))
        sw_host_complete(first_waiter(door), sw_fail(SW_ERR_CANCELED, "the listener was destroyed"),
                         NULL, NULL, 0);
    sw_poller_remove(&door->engine->poller, &door->watch);
    sw_gate_close(door->gate);
    sw_list_remove(&door->node);
    explicit_bzero(&door->venue.key, sizeof door->venue.key);
    free(door);
}

sw_status_t sw_door_open(sw_engine_t *engine, const sw_venue_t *venue, const sw_pipe_ops_t *kind,
                         sw_message_t *reply)
{
    sw_door_t *door = malloc(sizeof *door);
    if (!door)
        return sw_fail_memory();
    *door = (sw_door_t){.engine = engine, .venue = *venue, .watch = {-1, on_gate}};
    sw_list_init(&door->offers);
    sw_list_init(&door->waiters);
    sw_list_append(&engine->switchboard->listeners, &door->node);
    sw_status_t status = sw_gate_open(kind, &venue->addresses, &venue->key, &door->gate);
    if (status == SW_OK) {
        door->watch.fd = sw_gate_fd(door->gate);
        status = sw_poller_add(&engine->poller, &door->watch, EPOLLIN);
    }
    if (status != SW_OK) {
        sw_door_close(door);
        return status;
    }
    door->id = ++engine->switchboard->last_listener;
    sw_add_number(reply, door->id);
    sw_add_number(reply, sw_gate_port(door->gate));
    return SW_OK;
}

sw_door_t *sw_door_find(sw_engine_t *engine, uint64_t id)
{
    if (engine->switchboard) {
        sw_list_each (door, &engine->switchboard->listeners, sw_door_t, node)
            if (door->id == id)
                return door;
    }
    return NULL;
}
