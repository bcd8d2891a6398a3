#include "base/message.h"

#include "base/error.h"
#include "base/socket.h"
#include "base/system.h"
#include "base/util.h"

#include <fcntl.h>
#include <stdlib.h>

void sw_message_free(sw_message_t *message)
{
    if (message->capacity)
        free(message->data);
    for (unsigned i = message->fd_cursor; i < message->fd_count; i++)
        sw_close(&message->fds[i]);
    *message = (sw_message_t){0};
}

sw_status_t sw_message_check(const sw_message_t *message)
{
    switch (message->status) {
    case SW_OK:
        return SW_OK;
    case SW_ERR_NO_MEMORY:
        return sw_fail_memory();
    case SW_ERR_LIMIT:
        return sw_fail(SW_ERR_LIMIT, "a control message may hold at most %d bytes", SW_MESSAGE_MAX);
    case SW_ERR_SYSTEM:
        return sw_fail(SW_ERR_LIMIT, "too many open files (raise the limit with `ulimit -n`)");
    default:
        return sw_fail(SW_ERR_PROTOCOL, "a control message is malformed");
    }
}

static void spoil(sw_message_t *message, sw_status_t status)
{
    if (message->status == SW_OK)
        message->status = status;
}

static uint8_t *extend(sw_message_t *message, size_t length)
{
    if (!sw_within(message->length, length, SW_MESSAGE_MAX))
        spoil(message, SW_ERR_LIMIT);
    if (message->status != SW_OK)
        return NULL;
    if (message->length + length >= message->capacity) {
        size_t capacity = sw_power_of_two(message->length + length + 128);
        uint8_t *data = realloc(message->data, capacity);
        if (!data) {
            spoil(message, SW_ERR_NO_MEMORY);
            return NULL;
        }
        message->data = data;
        message->capacity = capacity;
    }
    message->length += length;
    return message->data + message->length - length;
}

void sw_add_number(sw_message_t *message, uint64_t number)
{
    uint8_t *room = extend(message, sizeof number);
    if (room)
        memcpy(room, &number, sizeof number);
}

void sw_add_bytes(sw_message_t *message, const void *bytes, size_t length)
{
    sw_add_number(message, length);
    uint8_t *room = extend(message, length);
    if (room && length)
        memcpy(room, bytes, length);
}

void sw_add_string(sw_message_t *message, const char *string)
{
    string = string ? string : "";
    sw_add_bytes(message, string, strlen(string) + 1);
}

void sw_add_strings(sw_message_t *message, const char *const *strings)
{
    size_t count = 0;
    while (strings && strings[count])
        count++;
    sw_add_number(message, count);
    for (size_t i = 0; i < count; i++)
        sw_add_string(message, strings[i]);
}

void sw_add_fd(sw_message_t *message, int fd)
{
    sw_streams_hold();
    int copy = message->fd_count < SW_MESSAGE_FDS ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        spoil(message, SW_ERR_SYSTEM);
    else
        message->fds[message->fd_count++] = copy;
}

static const uint8_t *advance(sw_message_t *message, uint64_t length)
{
    if (!sw_within(message->cursor, length, message->length))
        spoil(message, SW_ERR_PROTOCOL);
    if (message->status != SW_OK)
        return NULL;
    message->cursor += length;
    return message->data + message->cursor - length;
}

uint64_t sw_take_number(sw_message_t *message)
{
    uint64_t number = 0;
    const uint8_t *bytes = advance(message, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    return number;
}

const void *sw_take_bytes(sw_message_t *message, size_t *length)
{
    uint64_t stated = sw_take_number(message);
    const uint8_t *bytes = advance(message, stated);
    *length = bytes ? stated : 0;
    return bytes ? (const void *)bytes : "";
}

const char *sw_take_string(sw_message_t *message)
{
    size_t length;
    const char *string = sw_take_bytes(message, &length);
    if (length > 0 && string[length - 1] == '\0')
        return string;
    spoil(message, SW_ERR_PROTOCOL);
    return "";
}

void sw_take_exact(sw_message_t *message, void *bytes, size_t length)
{
    size_t found;
    const void *source = sw_take_bytes(message, &found);
    if (found == length) {
        memcpy(bytes, source, length);
    } else {
        memset(bytes, 0, length);
        spoil(message, SW_ERR_PROTOCOL);
    }
}

int sw_take_fd(sw_message_t *message)
{
    if (message->fd_cursor < message->fd_count)
        return message->fds[message->fd_cursor++];
    spoil(message, SW_ERR_PROTOCOL);
    return -1;
}

void sw_reply_begin(sw_message_t *reply)
{
    sw_add_number(reply, SW_OK);
}

void sw_reply_end(sw_message_t *reply, sw_status_t status)
{
    if (status == SW_OK)
        status = sw_message_check(reply);
    if (status != SW_OK) {
        sw_message_free(reply);
        sw_add_number(reply, (uint64_t)(int64_t)status);
        sw_add_string(reply, sw_error());
    }
}

sw_status_t sw_reply_open(sw_message_t *reply)
{
    int64_t status = (int64_t)sw_take_number(reply);
    if (status == SW_OK)
        return sw_message_check(reply);
    if (status == SW_ERR_AGAIN)
        return sw_fail(SW_ERR_AGAIN, "%s", sw_take_string(reply));
    return sw_fail(sw_foreign_failure(status), "%s", sw_take_string(reply));
}

sw_status_t sw_message_send(int socket, const sw_message_t *message, sw_deadline_t deadline)
{
    sw_status_t status = sw_message_check(message);
    if (status != SW_OK)
        return status;
    return sw_packet_send(socket, message->data, message->length, message->fds, message->fd_count,
                          deadline);
}

sw_status_t sw_message_receive(int socket, sw_message_t *message, sw_deadline_t deadline)
{
    sw_message_free(message);
    size_t length;
    sw_status_t status = sw_packet_peek(socket, deadline, &length);
    if (status != SW_OK)
        return status;
    if (!extend(message, length))
        return sw_message_check(message);
    status = sw_packet_receive(socket, message->data, length, message->fds, SW_MESSAGE_FDS,
                               &message->fd_count);
    /* The bytes arrived without their descriptors: the reader can still answer with the reason. */
    if (status == SW_ERR_LIMIT) {
        spoil(message, SW_ERR_SYSTEM);
        return SW_OK;
    }
    return status;
}
