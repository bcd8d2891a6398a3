/* A plugin that uses each part of the interface. */
#include "../exerciser.h"

#include <sidewire/format.h>
#include <sidewire/plugin.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_HELD = 1024 };
enum { FRAME_DATA, FRAME_END, FRAME_COUNT };

typedef struct {
    sw_host_t *host;
    sw_command_t *held[MAX_HELD];
    size_t held_count;
    sw_command_t *counting, *streaming;
    uint64_t frames_seen;
} exerciser_t;

static sw_status_t reply(sw_command_t *command, const void *bytes, size_t length)
{
    sw_host_complete(command, SW_OK, NULL, bytes, length);
    return SW_PENDING;
}

static size_t frame_length(uint64_t index)
{
    return index * 2654435761u % (SW_MIN_FRAME_DATA + 1);
}

/* Fills a frame with what the next slots of a shared-memory link will hold as stamps, and abandons
 * it. A frame's bytes begin 16 into its record, whose first word is the stamp. */
static void abandon_stamps(sw_contact_t *contact, const uint8_t *last_frame)
{
    enum { SLOTS = 8 };
    uint32_t stamp;
    memcpy(&stamp, last_frame - 16, sizeof stamp);
    uint8_t *room = sw_host_reserve(contact, FRAME_DATA, 0, SW_SLOT_BYTES * SLOTS, false);
    for (uint64_t slot = 1; room && slot <= SLOTS; slot++)
        memcpy(room + SW_SLOT_BYTES * slot - 16, &(uint64_t){stamp + 1 + slot}, 8);
}

static sw_status_t stream(exerciser_t *self, sw_command_t *command, uint64_t count)
{
    for (; command->progress < count; command->progress++) {
        size_t length = command->op == STREAM ? frame_length(command->progress) : 0;
        uint8_t *room = sw_host_reserve(command->contact, FRAME_DATA, 8, length, false);
        if (!room)
            return SW_ERR_AGAIN;
        memcpy(room, &command->progress, 8);
        memset(room + 8, (int)command->progress, length);
        sw_host_commit(command->contact);
        if (command->op == ABANDON)
            abandon_stamps(command->contact, room);
    }
    sw_host_send(command->contact, FRAME_END, NULL, 0, NULL, 0);
    self->streaming = command;
    return SW_PENDING;
}

static sw_status_t on_command(void *state, sw_command_t *command)
{
    static uint8_t bytes[SW_MAX_CALL + 1];
    exerciser_t *self = state;
    const exercise_t *args = command->args;
    command->scratch[0] = (uint64_t)args->number;
    switch (command->op) {
    case HOLD:
        self->held[self->held_count++] = command;
        return SW_PENDING;
    case RELEASE:
        while (self->held_count > 0) {
            sw_command_t *held = self->held[--self->held_count];
            reply(held, held->scratch, 8);
        }
        return SW_OK;
    case FILL:
        for (int64_t i = 0; i < args->number; i++)
            bytes[i] = (uint8_t)i;
        return reply(command, bytes, (size_t)args->number);
    case COUNTDOWN:
        self->counting = command;
        return SW_PENDING;
    case RETURN:
        return sw_fail((sw_status_t)args->number, "%s", args->text);
    case GETENV: {
        const char *value = getenv(args->text);
        return value ? reply(command, value, strlen(value) + 1)
                     : sw_fail(SW_ERR_NOT_FOUND, "%s is not set", args->text);
    }
    case CRASH:
        abort();
    case HANG:
        for (;;)
            pause();
    case BLOB: {
        const void *blob;
        size_t length;
        sw_status_t status = sw_host_blob(self->host, (sw_peer_t)args->number, &blob, &length);
        return status == SW_OK ? reply(command, blob, length) : status;
    }
    case ABANDON:
    case STREAM:
        return stream(self, command, (uint64_t)args->number);
    case OVERSIZE:
        sw_host_reserve(command->contact, FRAME_DATA, 0, command->contact->max_data + 1, true);
        return SW_ERR_AGAIN;
    default:
        return sw_fail(SW_ERR_INVALID, "exerciser has no command %u", command->op);
    }
}

static void on_cancel(void *state, sw_command_t *command)
{
    exerciser_t *self = state;
    for (size_t i = 0; i < self->held_count; i++) {
        if (self->held[i] == command) {
            memmove(self->held + i, self->held + i + 1, (--self->held_count - i) * sizeof command);
            sw_host_complete(command, sw_fail(SW_ERR_CANCELED, "exerciser let go"), NULL, NULL, 0);
            return;
        }
    }
}

static sw_status_t on_frame(void *state, sw_contact_t *contact, const sw_frame_t *frame)
{
    exerciser_t *self = state;
    uint64_t number = 0;
    memcpy(&number, frame->head, frame->head_length);
    if (frame->kind == FRAME_END) {
        sw_host_send(contact, FRAME_COUNT, &self->frames_seen, 8, NULL, 0);
        self->frames_seen = 0;
    } else if (frame->kind == FRAME_COUNT) {
        sw_host_complete(self->streaming, SW_OK, &(sw_result_t){.value = number}, NULL, 0);
        self->streaming = NULL;
    } else {
        bool right = number == self->frames_seen++ &&
                     (frame->data_length == 0 || frame->data_length == frame_length(number));
        for (size_t i = 0; i < frame->data_length; i++)
            right &= ((const uint8_t *)frame->data)[i] == (uint8_t)number;
        return right ? SW_OK : sw_fail(SW_ERR_PROTOCOL, "a frame is wrong or out of order");
    }
    return SW_OK;
}

static sw_activity_t on_poll(void *state)
{
    exerciser_t *self = state;
    if (self->counting && --self->counting->scratch[0] == 0) {
        reply(self->counting, NULL, 0);
        self->counting = NULL;
    }
    return self->counting ? SW_BUSY : SW_IDLE;
}

static sw_status_t on_peer(void *state, sw_contact_t *contact, sw_peer_event_t event)
{
    exerciser_t *self = state;
    if (event == SW_PEER_GONE && self->streaming && self->streaming->contact == contact) {
        sw_host_complete(self->streaming, sw_fail(contact->status, "%s", contact->reason), NULL,
                         NULL, 0);
        self->streaming = NULL;
    }
    return SW_OK;
}

/* The largest that is allowed. */
static sw_status_t on_publish(void *state, void *blob, size_t *length)
{
    (void)state;
    if (getenv("EXERCISER_WITHHOLDS"))
        return sw_fail(SW_ERR_UNSUPPORTED, "it was told not to");
    for (size_t at = 0; at < *length; at += sizeof(pid_t))
        memcpy((char *)blob + at, &(pid_t){getpid()}, sizeof(pid_t));
    return SW_OK;
}

static sw_status_t on_open(sw_host_t *host, void **state)
{
    if (getenv("EXERCISER_STAYS_SHUT"))
        return sw_fail(SW_ERR_UNSUPPORTED, "it was told not to");
    exerciser_t *self = *state = calloc(1, sizeof *self);
    if (!self)
        return sw_fail(SW_ERR_NO_MEMORY, "out of memory");
    self->host = host;
    return SW_OK;
}

const sw_plugin_t sw_plugin = {.size = sizeof sw_plugin,
                               .name = "exerciser",
                               .version = EXERCISER_VERSION,
                               .open = on_open,
                               .close = free,
                               .command = on_command,
                               .cancel = on_cancel,
                               .frame = on_frame,
                               .poll = on_poll,
                               .peer = on_peer,
                               .publish = on_publish};
