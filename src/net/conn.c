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
struct sw_stream {
    sw_tls_t tls;
    sw_failure_t failure;
    uint8_t *out;
    size_t out_length, out_done;
    uint32_t in_length;
    uint8_t *in;
    size_t head_done, in_done;
};

sw_status_t sw_stream_open(sw_pipe_t *pipe, const sw_key_t *key, bool server, sw_stream_t **out)
{
    sw_stream_t *stream = calloc(1, sizeof *stream);
    if (!stream) {
        pipe->ops->close(pipe);
        return sw_fail_memory();
    }
    sw_status_t status = sw_tls_start(&stream->tls, pipe, key, server);
    if (status == SW_OK)
        *out = stream;
    else
        sw_stream_close(stream);
    return status;
}

void sw_stream_close(sw_stream_t *stream)
{
    if (!stream)
        return;
    sw_tls_stop(&stream->tls);
    free(stream->out);
    free(stream->in);
    free(stream);
}

const sw_pipe_t *sw_stream_pipe(const sw_stream_t *stream)
{
    return stream->tls.pipe;
}

uint32_t sw_stream_events(const sw_stream_t *stream)
{
    if (!stream->tls.secured)
        return (uint32_t)stream->tls.wants;
    return (uint32_t)(POLLIN | (stream->out ? stream->tls.pipe->ops->room : 0));
}

static sw_status_t push(sw_stream_t *stream)
{
    sw_status_t status = sw_tls_secure(&stream->tls);
    while (status == SW_OK && stream->out_done < stream->out_length)
        status = sw_tls_write(&stream->tls, stream->out + stream->out_done,
                              stream->out_length - stream->out_done, &stream->out_done);
    if (status != SW_ERR_AGAIN) {
        free(stream->out);
        stream->out = NULL;
        stream->out_length = stream->out_done = 0;
    }
    return status;
}

static sw_status_t fill(sw_stream_t *stream, void *bytes, size_t length, size_t *done)
{
    sw_status_t status = SW_OK;
    while (status == SW_OK && *done < length)
        status = sw_tls_read(&stream->tls, (char *)bytes + *done, length - *done, done);
    return status;
}

static sw_status_t pull(sw_stream_t *stream, sw_message_t *message)
{
    /* An end that no longer reads may still have left its reason. */
    sw_status_t status = push(stream);
    if (!stream->tls.secured || (status < SW_ERR_AGAIN && status != SW_ERR_CLOSED))
        return status;
    status = fill(stream, &stream->in_length, sizeof stream->in_length, &stream->head_done);
    if (status != SW_OK)
        return status;
    size_t length = stream->in_length;
    if (length > SW_MESSAGE_MAX)
        return sw_fail(SW_ERR_PROTOCOL, "a control message of %zu bytes exceeds %d", length,
                       SW_MESSAGE_MAX);
    if (!stream->in && !(stream->in = malloc(length + 1)))
        return sw_fail_memory();
    status = fill(stream, stream->in, length, &stream->in_done);
    if (status == SW_OK) {
        *message = (sw_message_t){.data = stream->in, .length = length, .capacity = length + 1};
        stream->in = NULL;
        stream->head_done = stream->in_done = 0;
    }
    return status;
}

static sw_status_t await(const sw_stream_t *stream, uint32_t events, sw_deadline_t deadline)
{
    const sw_pipe_t *pipe = stream->tls.pipe;
    if (deadline == 0)
        return SW_ERR_TIMEOUT;
    if (sw_fd_wait(pipe->fd, (short)events, deadline))
        return SW_OK;
    char who[SW_ADDRESS_TEXT];
    return sw_fail(SW_ERR_TIMEOUT, "%s did not answer in time",
                   sw_address_text(&pipe->remote, who));
}

sw_status_t sw_stream_flush(sw_stream_t *stream, sw_deadline_t deadline)
{
    sw_status_t status = sw_failure_raise(&stream->failure);
    while (status == SW_OK && (status = push(stream)) == SW_ERR_AGAIN)
        status = await(stream, (uint32_t)stream->tls.wants, deadline);
    if (status != SW_OK && status != SW_ERR_TIMEOUT &&
        (!stream->tls.secured || status != SW_ERR_CLOSED))
        sw_failure_keep(&stream->failure, status);
    return status;
}

sw_status_t sw_stream_receive(sw_stream_t *stream, sw_message_t *message, sw_deadline_t deadline)
{
    sw_message_free(message);
    sw_status_t status = sw_failure_raise(&stream->failure);
    while (status == SW_OK && (status = pull(stream, message)) == SW_ERR_AGAIN)
        status = await(stream, sw_stream_events(stream), deadline);
    if (status != SW_OK && status != SW_ERR_TIMEOUT)
        sw_failure_keep(&stream->failure, status);
    return status;
}

sw_status_t sw_stream_send(sw_stream_t *stream, const sw_message_t *message, sw_deadline_t deadline)
{
    sw_status_t status = sw_message_check(message);
    if (status != SW_OK)
        return status;
    uint32_t length = (uint32_t)message->length;
    size_t waiting = stream->out_length - stream->out_done;
    if (waiting > MAX_QUEUED)
        return sw_fail(SW_ERR_LIMIT, "the other end has stopped reading control messages");
    if (stream->out_done > 0)
        memmove(stream->out, stream->out + stream->out_done, waiting);
    stream->out_done = 0;
    stream->out_length = waiting;
    uint8_t *out = realloc(stream->out, waiting + sizeof length + length);
    if (!out)
        return sw_fail_memory();
    memcpy(out + waiting, &length, sizeof length);
    sw_copy(out + waiting + sizeof length, message->data, length);
    stream->out = out;
    stream->out_length += sizeof length + length;
    status = sw_stream_flush(stream, deadline);
    return status == SW_ERR_TIMEOUT && deadline == 0 ? SW_OK : status;
}

sw_status_t sw_stream_answer(sw_stream_t *stream, sw_status_t status)
{
    sw_message_t reply = {0};
    sw_reply_begin(&reply);
    sw_reply_end(&reply, status);
    status = sw_stream_send(stream, &reply, 0);
    sw_message_free(&reply);
    return status;
}

sw_status_t sw_stream_ask(sw_stream_t *stream, sw_message_t *message, sw_deadline_t deadline)
{
    sw_status_t status = sw_stream_send(stream, message, deadline);
    if (status == SW_OK)
        status = sw_stream_receive(stream, message, deadline);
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
                            sw_deadline_t deadline, sw_stream_t **out)
{
    sw_pipe_t *pipe;
    sw_stream_t *stream = NULL;
    sw_status_t status = sw_tcp.connect(address, &pipe);
    if (status == SW_OK)
        status = sw_stream_open(pipe, key, false, &stream);
    if (status == SW_OK)
        status = sw_stream_flush(stream, deadline);
    if (status == SW_OK)
        *out = stream;
    else
        sw_stream_close(stream);
    return status;
}

/* A listener that is closing or crowded drops a caller before the handshake ends. */
static bool nobody_there(sw_status_t status)
{
    return status == SW_ERR_NOT_FOUND || status == SW_ERR_CLOSED;
}

sw_status_t sw_stream_dial(const char *host, uint16_t port, const sw_key_t *key,
                           sw_deadline_t patience, sw_deadline_t deadline, sw_stream_t **stream)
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
            status = dial_one(&addresses.each[i], key, now + share, stream);
            if (!nobody_there(status) && status != SW_ERR_TIMEOUT)
                return status;
        }
        if (sw_now() >= sw_min(patience, deadline))
            return status;
    }
}
