/* The end of a handshake that dials. */
#include "engine/connect/handshake.h"

enum { SHORTEST_PAUSE_MS = 2, LONGEST_PAUSE_MS = 100 };

sw_status_t sw_connector_attempt(sw_handshake_t *shake)
{
    const sw_conn_params_t *params = &shake->params;
    uint32_t count = params->addresses.count;
    const sw_pipe_ops_t *kind;
    sw_pipe_t *pipe;
    sw_conn_t *conn;
    /* An address that swallows packets must leave time for the others. */
    uint64_t wait =
        params->timeout_ms ? params->timeout_ms * SW_MS : sw_engine_timeout(shake->engine);
    sw_handshake_enter(shake, SW_SHAKE_GREETING, sw_now() + wait / count);
    shake->address = params->addresses.each[shake->attempt++ % count];
    sw_status_t status = sw_pipe_kind(params, &kind);
    if (status == SW_OK)
        status = kind->connect(&shake->address, &pipe);
    if (status == SW_OK)
        status = sw_conn_open(pipe, &params->key, false, &conn);
    if (status != SW_OK)
        return status;
    sw_handshake_take_conn(shake, conn);
    sw_end_t ours = sw_engine_end(shake->engine);
    sw_message_t greeting = sw_greeting(SW_HANDSHAKE_MAGIC);
    sw_add_bytes(&greeting, &ours, sizeof ours);
    return sw_handshake_say(shake, &greeting);
}

/* A listener drops a caller that is slow to begin, as one with an inline worker may be. */
static bool worth_retrying(const sw_handshake_t *shake, sw_status_t status)
{
    uint32_t count = shake->params.addresses.count;
    uint64_t now = sw_now();
    return shake->state == SW_SHAKE_GREETING && now < shake->last &&
           (status == SW_ERR_NOT_FOUND || status == SW_ERR_CLOSED || status == SW_ERR_TIMEOUT) &&
           (shake->attempt % count != 0 || now < shake->patience ||
            (status == SW_ERR_CLOSED && shake->attempt <= count));
}

void sw_connector_retry_or_fail(sw_handshake_t *shake, sw_status_t status)
{
    if (!worth_retrying(shake, status)) {
        bool hung_up = status == SW_ERR_CLOSED && shake->state <= SW_SHAKE_ASKING;
        sw_handshake_fail(shake, hung_up ? SW_ERR_PEER_LOST : status);
        return;
    }
    uint32_t count = shake->params.addresses.count;
    uint64_t pause = sw_min(SHORTEST_PAUSE_MS * shake->attempt / count, LONGEST_PAUSE_MS);
    sw_handshake_drop_conn(shake);
    sw_handshake_enter(shake, SW_SHAKE_PAUSED,
                       sw_now() + (shake->attempt % count ? 0 : pause * SW_MS));
}

sw_status_t sw_connector_dial(sw_engine_t *engine, const sw_conn_params_t *params, const void *data,
                              size_t length, sw_peer_t *peer)
{
    sw_handshake_t *shake = sw_handshake_create(engine, params);
    if (!shake)
        return sw_fail_memory();
    sw_add_bytes(&shake->our_data, data, length);
    sw_status_t status = sw_message_check(&shake->our_data);
    if (status == SW_OK)
        status = sw_handshake_adopt(shake);
    if (status != SW_OK) {
        sw_handshake_end(shake);
        return status;
    }
    *peer = shake->peer->peer;
    shake->patience = sw_deadline_ms(params->retry_ms);
    shake->last = params->timeout_ms ? sw_deadline_ms(params->timeout_ms) : SW_NEVER;
    status = sw_connector_attempt(shake);
    if (status != SW_OK)
        sw_connector_retry_or_fail(shake, status);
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

sw_status_t sw_connector_hear_greeting(sw_handshake_t *shake, sw_message_t *reply)
{
    sw_handshake_enter(shake, SW_SHAKE_ASKING, SW_NEVER);
    sw_status_t status = open_reply(shake, reply);
    if (status != SW_OK)
        return status;
    sw_take_exact(reply, &shake->theirs, sizeof shake->theirs);
    sw_message_t request = {0};
    status = sw_message_check(reply);
    if (status == SW_OK)
        status = sw_handshake_add_address(shake, &request);
    size_t length;
    const void *data = sw_take_bytes(&shake->our_data, &length);
    sw_add_bytes(&request, data, length);
    if (status == SW_OK)
        return sw_handshake_say(shake, &request);
    sw_message_free(&request);
    return status;
}

sw_status_t sw_connector_hear_answer(sw_handshake_t *shake, sw_message_t *reply)
{
    char who[SW_ADDRESS_TEXT];
    sw_status_t status = open_reply(shake, reply);
    bool accepted = sw_take_number(reply);
    if (status == SW_OK)
        status = sw_handshake_take_address_and_data(shake, reply);
    if (status == SW_OK && !accepted)
        return sw_fail(SW_ERR_REFUSED, "%s rejected the request",
                       sw_address_text(&shake->address, who));
    if (status == SW_OK)
        status = sw_handshake_meet(shake);
    if (status == SW_OK)
        status = sw_ep_open(shake->peer);
    if (status == SW_OK)
        shake->state = SW_SHAKE_OVER;
    return status;
}
