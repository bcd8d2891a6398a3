/* The plugin's entry points: sending commands, and taking their answers. */
#include "plugins/builtin.h"
#include "plugins/remote_memory/remote_memory.h"

#include <inttypes.h>
#include <stdlib.h>

/* Gathered bytes that one peer may owe us, and so may have to hold in its memory. */
enum { WINDOW = 2 << 20 };

/* A contact's state. */
typedef struct {
    sw_list_t unanswered;
    uint64_t owed;
} partner_t;

/* In a command's scratch space, once its `progress`, which counts the frames sent, is not zero. */
typedef struct {
    sw_list_t node;
    sw_remote_args_t args;
    uint64_t extent, answers;
    uint32_t per_frame; /* items */
    bool all_sent;
    sw_status_t status;
    char *reason;
} errand_t;

_Static_assert(sizeof(errand_t) <= SW_SCRATCH_BYTES, "an errand must fit in a command");

static sw_command_t *command_of(errand_t *errand)
{
    return sw_container(errand, sw_command_t, scratch);
}

static uint64_t items_in(const errand_t *errand, uint64_t frame)
{
    return sw_min(errand->args.layout.count - frame * errand->per_frame, errand->per_frame);
}

/* The part of the program's buffer that a frame is about. */
static sw_piece_t piece_of(const errand_t *errand, uint64_t frame)
{
    uint64_t item_bytes = errand->args.layout.item_bytes;
    return (sw_piece_t){errand->args.buffer + frame * errand->per_frame * item_bytes,
                        items_in(errand, frame) * item_bytes, 0};
}

static sw_status_t read_offsets(sw_host_t *host, const sw_layout_t *layout, uint64_t first,
                                uint64_t count, void *to)
{
    uint64_t address = (uintptr_t)layout->offsets + first * sizeof(uint64_t);
    return sw_host_read(host, &(sw_piece_t){address, count * sizeof(uint64_t), 0}, to);
}

/* Saturates, so that the target refuses what would overflow. */
static sw_status_t find_extent(sw_host_t *host, const sw_layout_t *layout, uint64_t *extent)
{
    enum { BATCH = 2048 };
    uint64_t last = 0;
    if (!layout->offsets && __builtin_mul_overflow(layout->count - 1, layout->stride, &last))
        last = UINT64_MAX;
    for (uint64_t done = 0; layout->offsets && done < layout->count; done += BATCH) {
        uint64_t offsets[BATCH];
        uint64_t count = sw_min(layout->count - done, BATCH);
        sw_status_t status = read_offsets(host, layout, done, count, offsets);
        if (status != SW_OK)
            return status;
        for (uint64_t i = 0; i < count; i++)
            last = sw_max(last, offsets[i]);
    }
    *extent =
        layout->count ? sw_min(last, UINT64_MAX - layout->item_bytes) + layout->item_bytes : 0;
    return SW_OK;
}

static sw_status_t check(const sw_command_t *command)
{
    const sw_layout_t *layout = &((const sw_remote_args_t *)command->args)->layout;
    if (command->op > SW_REMOTE_GATHER || command->args_length != sizeof(sw_remote_args_t) ||
        !command->contact ||
        (command->op == SW_REMOTE_APPEND && (layout->count != 1 || layout->offsets)))
        return sw_fail(SW_ERR_INVALID, "remote_memory has no such command");
    int most = command->op == SW_REMOTE_APPEND ? SW_MAX_RECORD : SW_MAX_ITEM;
    if (layout->item_bytes > (uint64_t)most)
        return sw_fail(SW_ERR_LIMIT, "%s has at most %d bytes, not %" PRIu64,
                       command->op == SW_REMOTE_APPEND ? "a record" : "an item", most,
                       layout->item_bytes);
    if (layout->count > SW_MAX_ITEMS)
        return sw_fail(SW_ERR_LIMIT, "a layout has at most %d items, not %" PRIu64, SW_MAX_ITEMS,
                       layout->count);
    return SW_OK;
}

static sw_status_t begin(sw_host_t *host, sw_command_t *command, errand_t *errand)
{
    sw_status_t status = check(command);
    if (status != SW_OK)
        return status;
    sw_contact_t *contact = command->contact;
    if (!contact->state) {
        partner_t *partner = contact->state = calloc(1, sizeof *partner);
        if (!partner)
            return sw_fail_memory();
        sw_list_init(&partner->unanswered);
    }
    *errand = (errand_t){.args = *(const sw_remote_args_t *)command->args};
    const sw_layout_t *layout = &errand->args.layout;
    uint64_t each = layout->item_bytes + (layout->offsets ? sizeof(uint64_t) : 0);
    errand->per_frame = (uint32_t)(contact->max_data / sw_max(each, 1));
    return find_extent(host, layout, &errand->extent);
}

static sw_status_t send_frame(sw_host_t *host, sw_command_t *command, const errand_t *errand)
{
    partner_t *partner = command->contact->state;
    const sw_layout_t *layout = &errand->args.layout;
    uint64_t first = command->progress * errand->per_frame;
    uint64_t count = items_in(errand, command->progress);
    sw_piece_t piece = piece_of(errand, command->progress);
    uint64_t owed = command->op == SW_REMOTE_GATHER ? piece.length : 0;
    if (partner->owed + owed > WINDOW)
        return SW_ERR_AGAIN;

    sw_items_head_t head = {errand->args.place,     errand->extent,  first * layout->stride,
                            layout->stride,         (uint32_t)count, (uint16_t)layout->item_bytes,
                            layout->offsets != NULL};
    size_t list_bytes = head.listed ? count * sizeof(uint64_t) : 0;
    uint8_t *room = sw_host_reserve(command->contact, command->op, sizeof head,
                                    list_bytes + piece.length - owed, false);
    if (!room)
        return SW_ERR_AGAIN;
    memcpy(room, &head, sizeof head);
    sw_status_t status =
        head.listed ? read_offsets(host, layout, first, count, room + sizeof head) : SW_OK;
    if (status == SW_OK && command->op != SW_REMOTE_GATHER)
        status = sw_host_read(host, &piece, room + sizeof head + list_bytes);
    if (status == SW_OK) {
        sw_host_commit(command->contact);
        partner->owed += owed;
    }
    return status;
}

static void spoil(errand_t *errand, sw_status_t status)
{
    if (errand->status == SW_OK && status != SW_OK) {
        errand->status = status;
        errand->reason = strdup(sw_error());
    }
}

static void finish(errand_t *errand, uint64_t value)
{
    sw_command_t *command = command_of(errand);
    const sw_layout_t *layout = &errand->args.layout;
    sw_result_t result = {.peer = command->contact->peer, .value = value};
    if (errand->status == SW_OK)
        result.length = layout->count * layout->item_bytes;
    else
        sw_fail(errand->status, "%s", errand->reason ? errand->reason : "out of memory");
    free(errand->reason);
    sw_list_remove(&errand->node);
    sw_host_complete(command, errand->status, &result, NULL, 0);
}

static sw_status_t on_command(void *host, sw_command_t *command)
{
    errand_t *errand = (errand_t *)command->scratch;
    if (command->progress == 0) {
        sw_status_t status = begin(host, command, errand);
        if (status == SW_OK)
            status = send_frame(host, command, errand);
        if (status != SW_OK)
            return status;
        command->progress = 1;
        sw_list_append(&((partner_t *)command->contact->state)->unanswered, &errand->node);
    }
    while (errand->status == SW_OK &&
           command->progress * errand->per_frame < errand->args.layout.count) {
        sw_status_t status = send_frame(host, command, errand);
        if (status == SW_ERR_AGAIN)
            return status;
        spoil(errand, status);
        command->progress += status == SW_OK;
    }
    errand->all_sent = true;
    if (errand->answers == command->progress)
        finish(errand, 0);
    return SW_PENDING;
}

static sw_status_t take_answer(sw_host_t *host, sw_contact_t *contact, const sw_frame_t *frame)
{
    partner_t *partner = contact->state;
    sw_answer_head_t head;
    if (!partner || sw_list_empty(&partner->unanswered) || frame->head_length != sizeof head)
        return sw_remote_malformed();
    memcpy(&head, frame->head, sizeof head);
    errand_t *errand = sw_list_first(&partner->unanswered, errand_t, node);
    const sw_command_t *command = command_of(errand);
    sw_piece_t piece = piece_of(errand, errand->answers);
    piece.length = command->op == SW_REMOTE_GATHER ? piece.length : 0;
    if (errand->answers == command->progress ||
        (head.status == SW_OK && frame->data_length != piece.length))
        return sw_remote_malformed();

    partner->owed -= piece.length;
    if (head.status != SW_OK)
        spoil(errand,
              sw_fail(sw_foreign_failure(head.status), "%s refused it: %.*s", contact->name,
                      (int)sw_min(frame->data_length, SW_ERROR_MAX), (const char *)frame->data));
    else if (errand->status == SW_OK && piece.length > 0)
        spoil(errand, sw_host_write(host, &piece, frame->data));
    if (++errand->answers == command->progress && errand->all_sent)
        finish(errand, head.value);
    return SW_OK;
}

static sw_status_t on_frame(void *host, sw_contact_t *contact, const sw_frame_t *frame)
{
    return frame->kind == SW_REMOTE_ANSWER ? take_answer(host, contact, frame)
                                           : sw_remote_serve(host, contact, frame);
}

static sw_status_t on_peer(void *host, sw_contact_t *contact, sw_peer_event_t event)
{
    (void)host;
    partner_t *partner = contact->state;
    if (partner && event == SW_PEER_CLOSING && !sw_list_empty(&partner->unanswered))
        return SW_ERR_AGAIN;
    if (partner && event == SW_PEER_GONE) {
        sw_list_each (errand, &partner->unanswered, errand_t, node) {
            spoil(errand, sw_fail(contact->status, "%s", contact->reason));
            finish(errand, 0);
        }
        free(partner);
        contact->state = NULL;
    }
    return SW_OK;
}

const sw_plugin_t sw_remote_memory_plugin = {.size = sizeof(sw_plugin_t),
                                             .name = "remote_memory",
                                             .version = 1,
                                             .command = on_command,
                                             .frame = on_frame,
                                             .peer = on_peer};
