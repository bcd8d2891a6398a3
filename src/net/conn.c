#include "net/conn.h"

#include "base/error.h"
#include "base/system.h"
#include "base/util.h"
#include "net/tls.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

enum { MAX_QUEUED = 4 << 20, RETRY_MS = 20 };

/* On the wire a message is its length, in 32 bits, and then its bytes. */
struct sw_conn {
    sw_tls_t tls;
    sw_failure_t failure;
    uint8_t *out;
    size_t out_length, out_done;
    uint32_t in_length;
    uint8_t *in;
    size_t head_done, in_done;
};

sw_status_t sw_conn_open(sw_pipe_t *pipe, const sw_key_t *key, bool server, sw_conn_t **out)
{
    sw_conn_t *conn = calloc(1, sizeof *conn);
    if (!conn) {
        pipe->ops->close(pipe);
        return sw_fail_memory();
    }
    sw_status_t status = sw_tls_start(&conn->tls, pipe, key, server);
    if (status == SW_OK)
        *out = conn;
    else
        sw_conn_close(conn);
    return status;
}

void sw_conn_close(sw_conn_t *conn)
{
    if (!conn)
        return;
    sw_tls_stop(&conn->tls);
    free(conn->out);
    free(conn->in);
    free(conn);
}

const sw_pipe_t *sw_conn_pipe(const sw_conn_t *conn)
{
    return conn->tls.pipe;
}

const sw_key_t *sw_conn_key(const sw_conn_t *conn)
{
    return &conn->tls.key;
}

uint32_t sw_conn_events(const sw_conn_t *conn)
{
    if (!conn->tls.secured)
        return (uint32_t)conn->tls.wants;
    return (uint32_t)(POLLIN | (conn->out ? conn->tls.pipe->ops->room : 0));
}

static sw_status_t push(sw_conn_t *conn)
{
    sw_status_t status = sw_tls_secure(&conn->tls);
    while (status == SW_OK && conn->out_done < conn->out_length)
        status = sw_tls_write(&conn->tls, conn->out + conn->out_done,
                              conn->out_length - conn->out_done, &conn->out_done);
    if (status != SW_ERR_AGAIN) {
        free(conn->out);
        conn->out = NULL;
        conn->out_length = conn->out_done = 0;
    }
    return status;
}

static sw_status_t fill(sw_conn_t *conn, void *bytes, size_t length, size_t *done)
{
    sw_status_t status = SW_OK;
    while (status == SW_OK && *done < length)
        status = sw_tls_read(&conn->tls, (char *)bytes + *done, length - *done, done);
    return status;
}

static sw_status_t pull(sw_conn_t *conn, sw_message_t *message)
{
    /* An end that no longer reads may still have left its reason. */
    sw_status_t status = push(conn);
    if (!conn->tls.secured || (status < SW_ERR_AGAIN && status != SW_ERR_CLOSED))
        return status;
    status = fill(conn, &conn->in_length, sizeof conn->in_length, &conn->head_done);
    if (status != SW_OK)
        return status;
    size_t length = conn->in_length;
    if (length > SW_MESSAGE_MAX)
        return sw_fail(SW_ERR_PROTOCOL, "a control message of %zu bytes exceeds %d", length,
                       SW_MESSAGE_MAX);
    if (!conn->in && !(conn->in = malloc(length + 1)))
        return sw_fail_memory();
    status = fill(conn, conn->in, length, &conn->in_done);
    if (status == SW_OK) {
        *message = (sw_message_t){.data = conn->in, .length = length, .capacity = length + 1};
        conn->in = NULL;
        conn->head_done = conn->in_done = 0;
    }
    return status;
}

static sw_status_t await(const sw_conn_t *conn, uint32_t events, sw_deadline_t deadline)
{
    const sw_pipe_t *pipe = conn->tls.pipe;
    if (deadline == 0)
        return SW_ERR_TIMEOUT;
    if (sw_fd_wait(pipe->fd, (short)events, deadline))
        return SW_OK;
    char who[SW_ADDRESS_TEXT];
    return sw_fail(SW_ERR_TIMEOUT, "%s did not answer in time",
                   sw_address_text(&pipe->remote, who));
}

sw_status_t sw_conn_flush(sw_conn_t *conn, sw_deadline_t deadline)
{
    sw_status_t status = sw_failure_raise(&conn->failure);
    while (status == SW_OK && (status = push(conn)) == SW_ERR_AGAIN)
        status = await(conn, (uint32_t)conn->tls.wants, deadline);
    if (status != SW_OK && status != SW_ERR_TIMEOUT &&
        (!conn->tls.secured || status != SW_ERR_CLOSED))
        sw_failure_keep(&conn->failure, status);
    return status;
}

sw_status_t sw_conn_receive(sw_conn_t *conn, sw_message_t *message, sw_deadline_t deadline)
{
    sw_message_free(message);
    sw_status_t status = sw_failure_raise(&conn->failure);
    while (status == SW_OK && (status = pull(conn, message)) == SW_ERR_AGAIN)
        status = await(conn, sw_conn_events(conn), deadline);
    if (status != SW_OK && status != SW_ERR_TIMEOUT)
        sw_failure_keep(&conn->failure, status);
    return status;
}

sw_status_t sw_conn_send(sw_conn_t *conn, const sw_message_t *message, sw_deadline_t deadline)
{
    sw_status_t status = sw_message_check(message);
    if (status != SW_OK)
        return status;
    uint32_t length = (uint32_t)message->length;
    size_t waiting = conn->out_length - conn->out_done;
    if (waiting > MAX_QUEUED)
        return sw_fail(SW_ERR_LIMIT, "the other end has stopped reading control messages");
    if (conn->out_done > 0)
        memmove(conn->out, conn->out + conn->out_done, waiting);
    conn->out_done = 0;
    conn->out_length = waiting;
    uint8_t *out = realloc(conn->out, waiting + sizeof length + length);
    if (!out)
        return sw_fail_memory();
    memcpy(out + waiting, &length, sizeof length);
    sw_copy(out + waiting + sizeof length, message->data, length);
    conn->out = out;
    conn->out_length += sizeof length + length;
    status = sw_conn_flush(conn, deadline);
    return status == SW_ERR_TIMEOUT && deadline == 0 ? SW_OK : status;
}

sw_status_t sw_conn_answer(sw_conn_t *conn, sw_status_t status)
{
    sw_message_t reply = {0};
    sw_reply_begin(&reply);
    sw_reply_end(&reply, status);
    status = sw_conn_send(conn, &reply, 0);
    sw_message_free(&reply);
    return status;
}

sw_status_t sw_conn_ask(sw_conn_t *conn, sw_message_t *message, sw_deadline_t deadline)
{
    sw_status_t status = sw_conn_send(conn, message, deadline);
    if (status == SW_OK)
        status = sw_conn_receive(conn, message, deadline);
    return status == SW_OK ? sw_reply_open(message) : status;
}

sw_message_t sw_greeting(uint64_t magic)
{
    sw_message_t message = {0};
    sw_add_number(&message, magic);
    sw_add_number(&message, SW_PROTOCOL_VERSION);
    return message;
}

sw_status_t sw_greeting_check(sw_message_t *first, uint64_t magic, const char *what)
{
    if (sw_take_number(first) != magic)
        return sw_fail(SW_ERR_PROTOCOL, "that port belongs to %s", what);
    uint64_t version = sw_take_number(first);
    if (version != SW_PROTOCOL_VERSION)
        return sw_fail(SW_ERR_PROTOCOL,
                       "the caller speaks protocol version %" PRIu64 ", and %s version %d", version,
                       what, SW_PROTOCOL_VERSION);
    return SW_OK;
}

static sw_status_t dial_one(const sw_address_t *address, const sw_key_t *key,
                            sw_deadline_t deadline, sw_conn_t **out)
{
    sw_pipe_t *pipe;
    sw_conn_t *conn = NULL;
    sw_status_t status = sw_tcp.connect(address, &pipe);
    if (status == SW_OK)
        status = sw_conn_open(pipe, key, false, &conn);
    if (status == SW_OK)
        status = sw_conn_flush(conn, deadline);
    if (status == SW_OK)
        *out = conn;
    else
        sw_conn_close(conn);
    return status;
}

/* A listener that is closing or crowded drops a caller before the handshake ends. */
static bool nobody_there(sw_status_t status)
{
    return status == SW_ERR_NOT_FOUND || status == SW_ERR_CLOSED;
}

sw_status_t sw_conn_dial(const char *host, uint16_t port, const sw_key_t *key,
                         sw_deadline_t patience, sw_deadline_t deadline, sw_conn_t **conn)
{
    sw_addresses_t addresses;
    sw_status_t status = sw_address_resolve(host, port, &addresses);
    if (status != SW_OK)
        return status;
    for (;; sw_nap(RETRY_MS * SW_MS)) {
        for (uint32_t i = 0; i < addresses.count; i++) {
            /* An address that swallows packets must leave time for the others. */
            uint64_t now = sw_now();
            uint64_t share = (sw_max(deadline, now) - now) / (addresses.count - i);
            status = dial_one(&addresses.each[i], key, now + share, conn);
            if (!nobody_there(status) && status != SW_ERR_TIMEOUT)
                return status;
        }
        if (sw_now() >= sw_min(patience, deadline))
            return status;
    }
}
