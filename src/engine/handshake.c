#include "engine/handshake.h"

#include "base/system.h"

#include <stdio.h>
#include <sys/timerfd.h>

#define MAGIC 0x6c6169645753u /* "SWdial" */

enum { MAX_BACKLOG = 1024, SHORTEST_PAUSE_MS = 2, LONGEST_PAUSE_MS = 100 };

static void on_stream(sw_watch_t *watch);

static sw_end_t our_end(const sw_engine_t *engine)
{
    return (sw_end_t){engine->host, engine->config.link};
}

static void set_alarm(sw_switchboard_t *board, sw_deadline_t deadline)
{
    if (deadline >= board->alarm)
        return;
    const uint64_t second = 1000 * SW_MS;
    struct itimerspec when = {.it_value = {(time_t)(deadline / second), (long)(deadline % second)}};
    timerfd_settime(board->timer.fd, TFD_TIMER_ABSTIME, &when, NULL);
    board->alarm = deadline;
}

static void enter(sw_handshake_t *shake, sw_shake_state_t state, sw_deadline_t deadline)
{
    shake->state = state;
    shake->deadline = sw_min(deadline, shake->last);
    set_alarm(shake->engine->switchboard, shake->deadline);
}

static sw_deadline_t worker_deadline(const sw_handshake_t *shake)
{
    return sw_now() + sw_engine_timeout(shake->engine);
}

/* ---- Beginning and ending ----------------------------------------------------------------- */

static sw_handshake_t *create(sw_engine_t *engine, const sw_venue_t *venue)
{
    sw_handshake_t *shake = malloc(sizeof *shake);
    if (!shake)
        return NULL;
    *shake = (sw_handshake_t){.engine = engine,
                              .venue = *venue,
                              .watch = {-1, on_stream},
                              .address = venue->addresses.each[0],
                              .last = SW_NEVER};
    sw_list_init(&shake->offer);
    sw_list_append(&engine->switchboard->handshakes, &shake->node);
    return shake;
}

static void take_stream(sw_handshake_t *shake, sw_stream_t *stream)
{
    const sw_pipe_t *pipe = sw_stream_pipe(stream);
    shake->stream = stream;
    shake->watch.fd = pipe->fd;
    shake->address = pipe->remote;
    if (pipe->ops == &sw_tcp)
        sw_tcp_expire(pipe, shake->engine->config.timeout_ms);
}

static void drop_stream(sw_handshake_t *shake)
{
    sw_poller_remove(&shake->engine->poller, &shake->watch);
    shake->watch.fd = -1;
    sw_stream_close(shake->stream);
    shake->stream = NULL;
}

static void leave_door(sw_handshake_t *shake)
{
    if (shake->door)
        shake->door->backlog--;
    shake->door = NULL;
    sw_list_remove(&shake->offer);
}

static void end(sw_handshake_t *shake)
{
    shake->state = SW_SHAKE_OVER;
    drop_stream(shake);
    leave_door(shake);
    sw_list_remove(&shake->node);
    sw_message_free(&shake->their_card);
    sw_message_free(&shake->our_data);
    explicit_bzero(&shake->venue.key, sizeof shake->venue.key);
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
        sw_node_abandon(shake->peer, listener ? SW_ERR_CLOSED : status);
    if (listener)
        sw_stream_answer(shake->stream, status);
    end(shake);
    sw_failure_raise(&failure);
}

void sw_handshake_forget(sw_handshake_t *shake)
{
    shake->peer = NULL;
    if (shake->state == SW_SHAKE_OFFERED)
        sw_handshake_fail(shake, sw_fail(SW_ERR_REFUSED, "it closed the request unanswered"));
    else if (shake->state != SW_SHAKE_ANSWERED)
        end(shake);
}

sw_status_t sw_handshake_adopt(sw_handshake_t *shake)
{
    sw_group_t *group;
    sw_status_t status =
        sw_group_add(shake->engine, 0, 0, shake->venue.flags & SW_PEER_STRICT, "", &group);
    if (status == SW_OK) {
        shake->peer = &group->nodes[0];
        shake->peer->handshake = shake;
        leave_door(shake);
    }
    return status;
}

/* ---- Messages ----------------------------------------------------------------------------- */

/* Frees the message. */
static sw_status_t say(sw_handshake_t *shake, sw_message_t *message)
{
    sw_status_t status = sw_stream_send(shake->stream, message, 0);
    sw_message_free(message);
    return status == SW_OK ? sw_poller_add(&shake->engine->poller, &shake->watch,
                                           sw_stream_events(shake->stream))
                           : status;
}

static sw_status_t add_card(sw_handshake_t *shake, sw_message_t *message)
{
    sw_engine_t *engine = shake->engine;
    sw_group_t *group = shake->peer->group;
    sw_end_t ours = our_end(engine);
    sw_message_t card = {0};
    char device[SW_DEVICE_MAX];
    sw_status_t status =
        sw_route_choose(&ours, &shake->theirs, shake->venue.device, &shake->address, device);
    if (status == SW_OK && *device)
        status = sw_carrier_get(engine, device, &group->network);
    if (status == SW_OK)
        status = sw_group_card(engine, group, false, &card);
    sw_add_bytes(message, card.data, card.length);
    sw_message_free(&card);
    return status;
}

static sw_status_t take_card_and_data(sw_handshake_t *shake, sw_message_t *message)
{
    size_t length;
    const void *bytes = sw_take_bytes(message, &length);
    sw_add_bytes(&shake->their_card, bytes, sw_min(length, SW_MAX_HELLO));
    bytes = sw_take_bytes(message, &length);
    sw_add_bytes(&shake->their_data, bytes, sw_min(length, SW_MAX_PRIVATE_DATA));
    return shake->their_card.status || shake->their_data.status ? sw_fail_memory()
                                                                : sw_message_check(message);
}

static sw_status_t meet(sw_handshake_t *shake)
{
    size_t length;
    const void *card = sw_take_bytes(&shake->their_card, &length);
    return sw_node_meet(shake->peer, card, length);
}

/* ---- The caller --------------------------------------------------------------------------- */

static sw_status_t attempt(sw_handshake_t *shake)
{
    const sw_venue_t *venue = &shake->venue;
    uint32_t count = venue->addresses.count;
    const sw_pipe_ops_t *kind;
    sw_pipe_t *pipe;
    sw_stream_t *stream;
    /* An address that swallows packets must leave time for the others. */
    uint64_t wait =
        venue->timeout_ms ? venue->timeout_ms * SW_MS : sw_engine_timeout(shake->engine);
    enter(shake, SW_SHAKE_GREETING, sw_now() + wait / count);
    shake->address = venue->addresses.each[shake->attempt++ % count];
    sw_status_t status = sw_pipe_kind(venue, &kind);
    if (status == SW_OK)
        status = kind->connect(&shake->address, &pipe);
    if (status == SW_OK)
        status = sw_stream_open(pipe, &venue->key, false, &stream);
    if (status != SW_OK)
        return status;
    take_stream(shake, stream);
    sw_end_t ours = our_end(shake->engine);
    sw_message_t greeting = sw_greeting(MAGIC);
    sw_add_bytes(&greeting, &ours, sizeof ours);
    return say(shake, &greeting);
}

/* A listener drops a caller that is slow to begin, as one with an inline worker may be. */
static bool worth_retrying(const sw_handshake_t *shake, sw_status_t status)
{
    uint32_t count = shake->venue.addresses.count;
    uint64_t now = sw_now();
    return shake->state == SW_SHAKE_GREETING && now < shake->last &&
           (status == SW_ERR_NOT_FOUND || status == SW_ERR_CLOSED || status == SW_ERR_TIMEOUT) &&
           (shake->attempt % count != 0 || now < shake->patience ||
            (status == SW_ERR_CLOSED && shake->attempt <= count));
}

static void stumble(sw_handshake_t *shake, sw_status_t status)
{
    if (!worth_retrying(shake, status)) {
        bool hung_up = status == SW_ERR_CLOSED && shake->state <= SW_SHAKE_ASKING;
        sw_handshake_fail(shake, hung_up ? SW_ERR_PEER_LOST : status);
        return;
    }
    uint32_t count = shake->venue.addresses.count;
    uint64_t pause = sw_min(SHORTEST_PAUSE_MS * shake->attempt / count, LONGEST_PAUSE_MS);
    drop_stream(shake);
    enter(shake, SW_SHAKE_PAUSED, sw_now() + (shake->attempt % count ? 0 : pause * SW_MS));
}

sw_status_t sw_handshake_dial(sw_engine_t *engine, const sw_venue_t *venue, const void *data,
                              size_t length, sw_peer_t *peer)
{
    sw_handshake_t *shake = create(engine, venue);
    if (!shake)
        return sw_fail_memory();
    sw_add_bytes(&shake->our_data, data, length);
    sw_status_t status = sw_message_check(&shake->our_data);
    if (status == SW_OK)
        status = sw_handshake_adopt(shake);
    if (status != SW_OK) {
        end(shake);
        return status;
    }
    *peer = shake->peer->peer;
    shake->patience = sw_deadline_ms(venue->retry_ms);
    shake->last = venue->timeout_ms ? sw_deadline_ms(venue->timeout_ms) : SW_NEVER;
    status = attempt(shake);
    if (status != SW_OK)
        stumble(shake, status);
    return SW_OK;
}

static sw_status_t open_reply(const sw_handshake_t *shake, sw_message_t *reply)
{
    char who[SW_ADDRESS_TEXT];
    sw_status_t status = sw_reply_open(reply);
    if (status == SW_OK)
        return SW_OK;
    return sw_fail(sw_foreign_failure(status), "%s turned this end away: %s",
                   sw_address_text(&shake->address, who), sw_error());
}

static sw_status_t hear_greeting(sw_handshake_t *shake, sw_message_t *reply)
{
    enter(shake, SW_SHAKE_ASKING, SW_NEVER);
    sw_status_t status = open_reply(shake, reply);
    if (status != SW_OK)
        return status;
    sw_take_exact(reply, &shake->theirs, sizeof shake->theirs);
    sw_message_t request = {0};
    status = sw_message_check(reply);
    if (status == SW_OK)
        status = add_card(shake, &request);
    size_t length;
    const void *data = sw_take_bytes(&shake->our_data, &length);
    sw_add_bytes(&request, data, length);
    if (status == SW_OK)
        return say(shake, &request);
    sw_message_free(&request);
    return status;
}

static sw_status_t hear_answer(sw_handshake_t *shake, sw_message_t *reply)
{
    char who[SW_ADDRESS_TEXT];
    sw_status_t status = open_reply(shake, reply);
    bool accepted = sw_take_number(reply);
    if (status == SW_OK)
        status = take_card_and_data(shake, reply);
    if (status == SW_OK && !accepted)
        return sw_fail(SW_ERR_REFUSED, "%s rejected the request",
                       sw_address_text(&shake->address, who));
    if (status == SW_OK)
        status = meet(shake);
    if (status == SW_OK)
        status = sw_node_open(shake->peer);
    if (status == SW_OK)
        shake->state = SW_SHAKE_OVER;
    return status;
}

/* ---- The listener ------------------------------------------------------------------------- */

void sw_handshake_greet(sw_door_t *door, sw_stream_t *stream, sw_message_t *first)
{
    sw_handshake_t *shake = create(door->engine, &door->venue);
    if (!shake) {
        sw_stream_close(stream);
        return;
    }
    shake->door = door;
    door->backlog++;
    take_stream(shake, stream);
    enter(shake, SW_SHAKE_GREETED, worker_deadline(shake));

    sw_status_t status = sw_greeting_check(first, MAGIC, "a listener for peers");
    sw_take_exact(first, &shake->theirs, sizeof shake->theirs);
    if (status == SW_OK)
        status = sw_message_check(first);
    if (status == SW_OK && door->backlog > MAX_BACKLOG)
        status = sw_fail(SW_ERR_LIMIT, "%d requests are waiting there already", MAX_BACKLOG);
    if (status == SW_OK) {
        sw_end_t ours = our_end(shake->engine);
        sw_message_t reply = {0};
        sw_reply_begin(&reply);
        sw_add_bytes(&reply, &ours, sizeof ours);
        status = say(shake, &reply);
    }
    if (status != SW_OK)
        sw_handshake_fail(shake, status);
}

static sw_status_t hear_request(sw_handshake_t *shake, sw_message_t *request)
{
    sw_status_t status = take_card_and_data(shake, request);
    if (status == SW_OK) {
        enter(shake, SW_SHAKE_OFFERED, SW_NEVER);
        sw_list_append(&shake->door->offers, &shake->offer);
    }
    return status;
}

sw_status_t sw_handshake_answer(sw_handshake_t *shake, bool accept, const void *data, size_t length)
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
    else if ((status = add_card(shake, &reply)) == SW_OK)
        status = meet(shake);
    sw_add_bytes(&reply, data, length);
    if (status == SW_OK)
        status = say(shake, &reply);
    sw_message_free(&reply);
    if (status != SW_OK) {
        sw_handshake_fail(shake, status);
        return accept ? status : SW_OK;
    }
    enter(shake, SW_SHAKE_ANSWERED, worker_deadline(shake));
    sw_handshake_poll(shake);
    return accept ? sw_node_open(shake->peer) : SW_OK;
}

/* ---- Events ------------------------------------------------------------------------------- */

static sw_status_t hear(sw_handshake_t *shake, sw_message_t *message)
{
    switch (shake->state) {
    case SW_SHAKE_GREETING:
        return hear_greeting(shake, message);
    case SW_SHAKE_ASKING:
        return hear_answer(shake, message);
    case SW_SHAKE_GREETED:
        return hear_request(shake, message);
    default:
        return sw_fail(SW_ERR_PROTOCOL, "the caller spoke out of turn");
    }
}

static void on_stream(sw_watch_t *watch)
{
    sw_handshake_t *shake = sw_container(watch, sw_handshake_t, watch);
    sw_door_t *door = shake->door;
    sw_message_t message = {0};
    sw_status_t status = SW_OK;
    if (shake->state == SW_SHAKE_ANSWERED && sw_stream_flush(shake->stream, 0) != SW_ERR_TIMEOUT)
        shake->state = SW_SHAKE_OVER;
    while (status == SW_OK && shake->state != SW_SHAKE_OVER) {
        status = sw_stream_receive(shake->stream, &message, 0);
        if (status == SW_ERR_TIMEOUT) {
            status = sw_poller_add(&shake->engine->poller, watch, sw_stream_events(shake->stream));
            break;
        }
        if (status == SW_OK)
            status = hear(shake, &message);
    }
    sw_message_free(&message);

    sw_node_t *peer = shake->peer;
    if (status != SW_OK) {
        stumble(shake, status);
    } else if (shake->state == SW_SHAKE_OVER) {
        end(shake);
        if (peer)
            sw_node_announce(peer);
    } else if (door) {
        sw_door_deliver(door);
    }
}

bool sw_handshake_poll(sw_handshake_t *shake)
{
    if (shake->state >= SW_SHAKE_ASKING && shake->stream)
        on_stream(&shake->watch);
    return shake->state >= SW_SHAKE_ANSWERED;
}

void sw_handshakes_expire(sw_watch_t *timer)
{
    sw_switchboard_t *board = sw_container(timer, sw_switchboard_t, timer);
    sw_event_clear(timer->fd);
    board->alarm = SW_NEVER;
    uint64_t now = sw_now();
    sw_list_each (shake, &board->handshakes, sw_handshake_t, node) {
        char who[SW_ADDRESS_TEXT];
        sw_status_t status = SW_OK;
        if (now < shake->deadline)
            set_alarm(board, shake->deadline);
        else if (shake->state == SW_SHAKE_PAUSED)
            status = attempt(shake);
        else
            status = sw_fail(SW_ERR_TIMEOUT, "%s did not answer in time",
                             sw_address_text(&shake->address, who));
        if (status != SW_OK)
            stumble(shake, status);
    }
}
