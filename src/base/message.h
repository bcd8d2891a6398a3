/* Control messages: numbers, strings and descriptors, written and read in the same order.
 *
 * A failure sticks: later reads give zeros and empty strings, and one sw_message_check() at the
 * end covers them all. All zeros is an empty message. */
#ifndef SW_BASE_MESSAGE_H
#define SW_BASE_MESSAGE_H

#include "base/clock.h"

#include <sidewire/sidewire.h>

#define SW_MESSAGE_MAX (128 * 1024)
#define SW_MESSAGE_FDS 4

/* Of control messages, descriptors and link frames together. */
#define SW_PROTOCOL_VERSION 3

typedef struct {
    uint8_t *data;
    size_t length;
    size_t capacity; /* zero when `data` is borrowed */
    size_t cursor;
    sw_status_t status;
    int fds[SW_MESSAGE_FDS]; /* its own copies */
    unsigned fd_count, fd_cursor;
} sw_message_t;

/* A message to read from bytes that stay the caller's. */
static inline sw_message_t sw_message_view(const void *bytes, size_t length)
{
    return (sw_message_t){.data = (uint8_t *)bytes, .length = length};
}

void sw_message_free(sw_message_t *message);
sw_status_t sw_message_check(const sw_message_t *message);

void sw_add_number(sw_message_t *message, uint64_t number);
void sw_add_bytes(sw_message_t *message, const void *bytes, size_t length);
void sw_add_string(sw_message_t *message, const char *string); /* NULL goes as "" */
void sw_add_strings(sw_message_t *message, const char *const *strings);
void sw_add_fd(sw_message_t *message, int fd); /* the caller keeps its own */

/* What these return lives as long as the message. */
uint64_t sw_take_number(sw_message_t *message);
const void *sw_take_bytes(sw_message_t *message, size_t *length);
const char *sw_take_string(sw_message_t *message);

/* Bytes that must be exactly `length` long. */
void sw_take_exact(sw_message_t *message, void *bytes, size_t length);

/* The caller closes it; -1 if there is none. */
int sw_take_fd(sw_message_t *message);

/* A reply begins with its status, and a failed one holds only the reason after that. */
void sw_reply_begin(sw_message_t *reply);
void sw_reply_end(sw_message_t *reply, sw_status_t status);
sw_status_t sw_reply_open(sw_message_t *reply);

/* Over a SOCK_SEQPACKET socket. SW_ERR_CLOSED at its end, SW_ERR_TIMEOUT at the deadline, which may
 * be zero for "do not wait". Receiving replaces what the message held. */
sw_status_t sw_message_send(int socket, const sw_message_t *message, sw_deadline_t deadline);
sw_status_t sw_message_receive(int socket, sw_message_t *message, sw_deadline_t deadline);

#endif
