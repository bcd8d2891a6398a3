/* The side channel: a connection between two programs, with no worker involved. */
#include "client/connect/connect.h"
#include "net/acceptor.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAGIC 0x6e6168635753u /* "SWchan" */

enum { DEFAULT_TIMEOUT_MS = 60000, CHUNK = SW_MESSAGE_MAX / 2 };

struct sw_channel {
    unsigned generation;
    uint32_t timeout_ms;
    sw_acceptor_t *acceptor; /* one of these two */
    sw_conn_t *conn;
    sw_failure_t failure; /* after one, the two ends are out of step for good */
};

/* Takes over the acceptor or the connection. */
static sw_status_t wrap(sw_acceptor_t *acceptor, sw_conn_t *conn, uint32_t timeout_ms,
                        sw_channel_t **out)
{
    sw_channel_t *channel = malloc(sizeof *channel);
    if (!channel) {
        sw_acceptor_close(acceptor);
        sw_conn_close(conn);
        return sw_fail_memory();
    }
    *channel = (sw_channel_t){.generation = sw_generation,
                              .timeout_ms = timeout_ms ? timeout_ms : DEFAULT_TIMEOUT_MS,
                              .acceptor = acceptor,
                              .conn = conn};
    *out = channel;
    return SW_OK;
}

static sw_status_t check(const sw_channel_t *channel, bool listener)
{
    if (channel->generation != sw_generation)
        return sw_fail_forked();
    if (listener != (channel->acceptor != NULL))
        return sw_fail(SW_ERR_INVALID, "this channel is %sa listener", listener ? "not " : "");
    return sw_failure_raise(&channel->failure);
}

void sw_channel_close(sw_channel_t *channel)
{
    if (!channel || channel->generation != sw_generation)
        return;
    sw_acceptor_close(channel->acceptor);
    sw_conn_close(channel->conn);
    free(channel);
}

sw_status_t sw_channel_listen(const char *address, uint16_t port, const sw_connect_options_t *given,
                              sw_channel_t **listener)
{
    if (!listener)
        return sw_fail_null(__func__);
    sw_connect_options_t options;
    sw_key_t key;
    sw_addresses_t addresses;
    sw_acceptor_t *acceptor;
    sw_status_t status = sw_connect_options_read(given, SW_CONNECT_OPEN, &options, &key);
    if (status == SW_OK)
        status = sw_acceptor_addresses(address, port, &key, options.flags, &addresses);
    if (status == SW_OK)
        status = sw_acceptor_open(&sw_tcp, &addresses, &key, &acceptor);
    return status == SW_OK ? wrap(acceptor, NULL, options.timeout_ms, listener) : status;
}

uint16_t sw_channel_port(const sw_channel_t *listener)
{
    return listener && listener->acceptor ? sw_acceptor_port(listener->acceptor) : 0;
}

sw_status_t sw_channel_accept(sw_channel_t *listener, sw_channel_t **channel)
{
    if (!listener || !channel)
        return sw_fail_null(__func__);
    sw_status_t status = check(listener, true);
    if (status != SW_OK)
        return status;
    sw_deadline_t deadline = sw_deadline_ms(listener->timeout_ms);
    sw_conn_t *conn;
    sw_message_t first = {0};
    while (sw_acceptor_take(listener->acceptor, deadline, &conn, &first) == SW_OK) {
        status = sw_greeting_check(&first, MAGIC, "a side channel");
        sw_message_free(&first);
        if (sw_conn_answer(conn, status) == SW_OK && status == SW_OK)
            return wrap(NULL, conn, listener->timeout_ms, channel);
        sw_conn_close(conn);
    }
    return sw_fail(SW_ERR_TIMEOUT, "nobody with the key called port %u within %u ms",
                   sw_acceptor_port(listener->acceptor), listener->timeout_ms);
}

sw_status_t sw_channel_connect(const char *address, uint16_t port,
                               const sw_connect_options_t *given, sw_channel_t **channel)
{
    if (!address || !channel)
        return sw_fail_null(__func__);
    if (!port)
        return sw_fail(SW_ERR_INVALID, "there is no port 0 to connect to");
    sw_connect_options_t options;
    sw_key_t key;
    sw_status_t status = sw_connect_options_read(given, SW_CONNECT_OPEN, &options, &key);
    if (status != SW_OK)
        return status;
    sw_deadline_t deadline = sw_deadline_ms(
        options.timeout_ms ? options.timeout_ms : (int64_t)options.retry_ms + DEFAULT_TIMEOUT_MS);
    sw_conn_t *conn = NULL;
    sw_message_t message = sw_greeting(MAGIC);
    status = sw_conn_dial(address, port, &key, sw_deadline_ms(options.retry_ms), deadline, &conn);
    if (status == SW_OK)
        status = sw_conn_ask(conn, &message, deadline);
    sw_message_free(&message);
    if (status == SW_OK)
        return wrap(NULL, conn, options.timeout_ms, channel);
    sw_conn_close(conn);
    return status;
}

/* `status` is how this end has fared so far, which the other must hear of instead of waiting. */
static sw_status_t swap_chunk(sw_channel_t *channel, sw_status_t status, const void *mine,
                              void *theirs, size_t length, size_t total)
{
    sw_deadline_t deadline = sw_deadline_ms(channel->timeout_ms);
    if (status != SW_OK) {
        sw_failure_t failure;
        sw_failure_keep(&failure, status);
        sw_conn_answer(channel->conn, status);
        return sw_failure_raise(&failure);
    }
    sw_message_t message = {0};
    sw_reply_begin(&message);
    sw_add_number(&message, total);
    sw_add_bytes(&message, mine, length);
    /* Both ends send first, so neither may wait for room before it reads. */
    status = sw_conn_send(channel->conn, &message, 0);
    if (status == SW_OK || status == SW_ERR_CLOSED)
        status = sw_conn_receive(channel->conn, &message, deadline);
    if (status == SW_OK && (status = sw_reply_open(&message)) != SW_OK)
        sw_fail(status, "the other end failed: %s", sw_error());
    uint64_t their_total = sw_take_number(&message);
    if (status == SW_OK && their_total != total)
        status = sw_fail(SW_ERR_INVALID, "this end exchanges %zu bytes, but the other %" PRIu64,
                         total, their_total);
    if (status == SW_OK && length > 0) {
        sw_take_exact(&message, theirs, length);
        status = sw_message_check(&message);
    }
    sw_message_free(&message);
    return status == SW_OK ? sw_conn_flush(channel->conn, deadline) : status;
}

static sw_status_t exchange(sw_channel_t *channel, sw_status_t status, const char *mine,
                            char *theirs, size_t length)
{
    size_t done = sw_min(length, CHUNK);
    status = swap_chunk(channel, status, mine, theirs, done, length);
    for (; done < length && status == SW_OK; done += CHUNK)
        status = swap_chunk(channel, SW_OK, mine + done, theirs + done,
                            sw_min(length - done, CHUNK), length);
    sw_failure_keep(&channel->failure, status);
    return status;
}

sw_status_t sw_channel_exchange(sw_channel_t *channel, const void *mine, void *theirs,
                                size_t length)
{
    sw_status_t status = channel ? check(channel, false) : sw_fail_null(__func__);
    if (status != SW_OK)
        return status;
    if (length > 0 && (!mine || !theirs))
        status = sw_fail_null(__func__);
    if (length > SW_MAX_EXCHANGE)
        status =
            sw_fail(SW_ERR_LIMIT, "a channel exchanges at most %d bytes at once", SW_MAX_EXCHANGE);
    return exchange(channel, status, mine, theirs, length);
}

sw_status_t sw_channel_peer(sw_channel_t *channel, sw_worker_t *worker,
                            const sw_peer_options_t *given, sw_peer_t *out)
{
    sw_status_t status = channel && worker && out ? check(channel, false) : sw_fail_null(__func__);
    if (status != SW_OK)
        return status;
    sw_peer_options_t options;
    sw_end_t ours = sw_worker_end(worker);
    sw_end_t theirs = {0};
    status = sw_options_read(&options, sizeof options, given, "sw_peer_options_t");
    status = exchange(channel, status, (const char *)&ours, (char *)&theirs, sizeof ours);
    if (status != SW_OK)
        return status;

    char device[SW_DEVICE_MAX];
    sw_peer_t peer = SW_PEER_NONE;
    sw_peer_desc_t descs[2];
    const sw_pipe_t *pipe = sw_conn_pipe(channel->conn);
    status = sw_route_choose(&ours, &theirs, worker->device, &pipe->local, &pipe->remote, device);
    if (status == SW_OK)
        status = sw_peer_create_on(worker, device, sw_conn_key(channel->conn), options.flags, &peer,
                                   &descs[0]);
    status = exchange(channel, status, (const char *)&descs[0], (char *)&descs[1], sizeof *descs);
    if (status == SW_OK)
        status = exchange(channel, sw_peer_connect(worker, peer, &descs[1]), NULL, NULL, 0);
    if (status == SW_OK)
        *out = peer;
    else if (peer != SW_PEER_NONE)
        sw_peer_close(worker, peer);
    return sw_failure_raise(&channel->failure);
}
