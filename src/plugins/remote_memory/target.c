/* Carrying out peers' requests. Answers never wait for room, since initiators bound them. */
#include "plugins/remote_memory/remote_memory.h"

typedef struct {
    sw_host_t *host;
    const sw_items_head_t *head;
    const uint8_t *list;
    uint64_t address;
} items_t;

static uint64_t offset_of(const items_t *items, uint32_t index)
{
    uint64_t offset = items->head->first + index * items->head->stride;
    if (items->head->listed)
        memcpy(&offset, items->list + index * sizeof offset, sizeof offset);
    return offset;
}

/* Items that lie end to end go as one, which matters where each copy is a system call. */
static sw_status_t copy_items(const items_t *items, uint8_t *packed, bool inward)
{
    const sw_items_head_t *head = items->head;
    uint8_t *memory = sw_host_pointer(items->host, items->address, head->extent);
    sw_status_t status = SW_OK;
    for (uint32_t index = 0; index < head->count && status == SW_OK;) {
        uint64_t offset = offset_of(items, index++);
        uint64_t length = head->item_bytes;
        for (; !memory && index < head->count && offset_of(items, index) == offset + length;
             index++)
            length += head->item_bytes;
        if (!sw_within(offset, length, head->extent))
            return sw_fail(SW_ERR_RANGE, "an offset changed after the command was posted");

        sw_piece_t piece = {items->address + offset, length, 0};
        if (memory)
            sw_copy(inward ? memory + offset : packed, inward ? packed : memory + offset, length);
        else if (inward)
            status = sw_host_write(items->host, &piece, packed);
        else
            status = sw_host_read(items->host, &piece, packed);
        packed += length;
    }
    return status;
}

static void answer(sw_contact_t *contact, sw_status_t status, uint64_t value)
{
    const char *reason = status == SW_OK ? "" : sw_error();
    sw_host_send(contact, SW_REMOTE_ANSWER, &(sw_answer_head_t){status, value},
                 sizeof(sw_answer_head_t), reason, strlen(reason));
}

static sw_status_t gather(const items_t *items, sw_contact_t *contact, size_t bytes)
{
    sw_answer_head_t head = {SW_OK, 0};
    uint8_t *room = sw_host_reserve(contact, SW_REMOTE_ANSWER, sizeof head, bytes, true);
    if (!room)
        return SW_OK;
    memcpy(room, &head, sizeof head);
    sw_status_t status = copy_items(items, room + sizeof head, false);
    if (status == SW_OK)
        sw_host_commit(contact);
    return status;
}

sw_status_t sw_remote_serve(sw_host_t *host, sw_contact_t *contact, const sw_frame_t *frame)
{
    sw_items_head_t head;
    if (frame->kind > SW_REMOTE_GATHER || frame->head_length != sizeof head)
        return sw_remote_malformed();
    memcpy(&head, frame->head, sizeof head);
    bool gathers = frame->kind == SW_REMOTE_GATHER;
    size_t list_bytes = head.listed ? head.count * sizeof(uint64_t) : 0;
    size_t bytes = (size_t)head.count * head.item_bytes;
    if (head.count > contact->max_data || bytes > contact->max_data ||
        frame->data_length != list_bytes + (gathers ? 0 : bytes))
        return sw_remote_malformed();

    if (frame->kind == SW_REMOTE_APPEND) {
        uint64_t number = 0;
        if (frame->data_length > SW_MAX_RECORD)
            return sw_remote_malformed();
        sw_status_t status =
            sw_inbox_append(host, head.place, frame->data, frame->data_length, &number);
        answer(contact, status, number);
        return SW_OK;
    }

    items_t items = {host, &head, frame->data, 0};
    sw_status_t status = sw_host_check(host, head.place, head.extent,
                                       gathers ? SW_ACCESS_READ : SW_ACCESS_WRITE, &items.address);
    if (status == SW_OK)
        status = gathers ? gather(&items, contact, bytes)
                         : copy_items(&items, (uint8_t *)frame->data + list_bytes, true);
    if (status != SW_OK || !gathers)
        answer(contact, status, 0);
    return SW_OK;
}
