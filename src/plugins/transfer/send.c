/* Sending a message: at once if it is short enough and the peer has room, and otherwise as an RTS.
 */
#include "plugins/transfer/transfer.h"

/* The longest messages that go at once. Past each, it is faster for the receiver to pull. */
enum {
    EAGER_MAPPED = 2048,       /* from a shared region */
    EAGER_LOCAL = 8192,        /* from other memory */
    EAGER_NETWORK = 64 * 1024, /* past this, the round trip is small beside the data */
    /* Between workers that run on their programs' cores, both copies stay in cache. */
    FRAGMENTED_MAPPED = 64 * 1024,
    FRAGMENTED_LOCAL = SW_MAX_EAGER,
    /* A helper would first have to fetch the data from the program's core. */
    FRAGMENTED_HELPED = SW_FRAGMENT_BYTES
};

enum { CREDIT_KEPT = 1 << 20 }; /* for puts with immediate, which cannot wait at the sender */

static sw_status_t send_rts(sw_transfer_ep_t *ep, sw_command_t *command, sw_message_head_t *head,
                            const sw_payload_t *data)
{
    sw_host_t *host = ep->transfer->host;
    if (ep->sends_open == SW_MAX_RTS)
        return SW_ERR_AGAIN;
    sw_op_t *op = sw_op_of(command);
    sw_op_begin(op, SW_STAGE_RTS_SENT, ep);
    op->key.tag = head->tag;
    op->data = *data;
    sw_status_t status = sw_rendezvous_open(op);
    if (status != SW_OK)
        return status;
    head->id = op->moving.id;

    sw_remote_t place = {0};
    sw_payload_t where = {.bytes = &place, .length = sizeof place, .carried = true};
    if (head->flags & SW_MESSAGE_LARGE) {
        if (!data->bytes && ep->contact->maps)
            place = sw_mover_offer(host, data->address, data->length);
        data = &where;
        status = sw_payload_keep(host, &op->data);
    }
    if (status == SW_OK)
        status = sw_payload_send(host, ep->contact, SW_FRAME_MESSAGE, head, sizeof *head, data, 0,
                                 data->length, data->length);
    if (status == SW_OK && ep->closing)
        sw_rendezvous_retract(op);
    if (status == SW_OK)
        return SW_PENDING;
    sw_rendezvous_abandon(op);
    return status;
}

static uint64_t eager_limit(const sw_transfer_ep_t *ep, const sw_payload_t *data, bool answered)
{
    if (!ep->contact->maps)
        return sw_min(EAGER_NETWORK, ep->contact->max_data);
    if (data->bytes)
        return EAGER_LOCAL;
    sw_host_t *host = ep->transfer->host;
    bool mapped = sw_host_locate(host, data->address, data->length, &(sw_remote_t){0});
    if (!answered && sw_host_both_inline(ep->contact) &&
        sw_host_pointer(host, data->address, data->length))
        return sw_host_is_helped(host) ? FRAGMENTED_HELPED
               : mapped                ? FRAGMENTED_MAPPED
                                       : FRAGMENTED_LOCAL;
    return mapped ? EAGER_MAPPED : EAGER_LOCAL;
}

static sw_status_t send_frame(sw_transfer_ep_t *ep, const sw_message_head_t *head,
                              const sw_payload_t *data)
{
    bool plain = head->flags == SW_MESSAGE_CHARGED;
    return sw_payload_send(
        ep->transfer->host, ep->contact, plain ? SW_FRAME_EAGER : SW_FRAME_MESSAGE, head,
        plain ? sizeof head->tag : sizeof *head, data, 0, data->length, data->length);
}

SW_RARE sw_status_t send_slowly(sw_transfer_ep_t *ep, sw_command_t *command)
{
    const sw_send_args_t *args = command->args;
    sw_contact_t *contact = ep->contact;
    sw_payload_t data;
    sw_status_t status = sw_payload_parse(command, sizeof *args, &data);
    if (sw_unlikely(status != SW_OK))
        return status;
    if (ep->short_below == 0 && !(contact->flags & SW_PEER_STRICT))
        ep->short_below = 1 + (sw_host_both_inline(contact) ? SW_POST_BYTES : EAGER_MAPPED);

    bool answered = (contact->flags & SW_PEER_STRICT) || (command->flags & SW_SYNC);
    uint64_t cost = SW_MESSAGE_COST + data.length;
    bool charged = command->progress > 0 || (data.length <= eager_limit(ep, &data, answered) &&
                                             ep->credit >= cost + CREDIT_KEPT);
    sw_message_head_t head = {.tag = args->tag,
                              .length = data.length,
                              .immediate = (uint32_t)args->immediate,
                              .flags = command->flags & SW_HAS_IMMEDIATE ? SW_GOT_IMMEDIATE : 0};
    if (charged)
        head.flags |= SW_MESSAGE_CHARGED;
    else if (data.length > SW_UNCHARGED_MAX)
        head.flags |= SW_MESSAGE_LARGE;

    if (charged && sw_left_to_pass(command, data.length))
        return SW_ERR_AGAIN;
    if (charged && contact->maps && data.length > SW_FRAGMENT_BYTES)
        return sw_fragments_send(ep, command, &head, (const void *)(uintptr_t)data.address);
    status =
        charged && !answered ? send_frame(ep, &head, &data) : send_rts(ep, command, &head, &data);
    if (sw_likely(charged && status >= SW_OK))
        ep->credit -= cost;
    return status;
}

SW_HOT bool sw_eager_allowed(const sw_contact_t *contact, size_t length)
{
    const sw_transfer_ep_t *ep = contact->state;
    return sw_likely(ep && length < ep->short_below &&
                     ep->credit >= SW_MESSAGE_COST + SW_POST_BYTES + CREDIT_KEPT);
}

SW_HOT void *sw_eager_begin(sw_contact_t *contact, void *room, uint64_t tag, size_t length)
{
    ((sw_transfer_ep_t *)contact->state)->credit -= SW_MESSAGE_COST + length;
    memcpy(room, &tag, sizeof tag);
    return (uint8_t *)room + sizeof tag;
}

SW_HOT bool sw_transfer_send(sw_contact_t *contact, uint64_t tag, const void *data, size_t length)
{
    void *room = sw_eager_allowed(contact, length)
                     ? sw_host_reserve(contact, SW_FRAME_EAGER, sizeof tag, length, false)
                     : NULL;
    if (sw_unlikely(!room))
        return false;
    sw_copy_to_shared(sw_eager_begin(contact, room, tag, length), data, length);
    sw_host_commit(contact);
    return true;
}

sw_status_t sw_send_start(sw_transfer_ep_t *ep, sw_command_t *command)
{
    const sw_send_args_t *args = command->args;
    size_t length;
    const void *data = sw_data_in_place(ep, command, sizeof *args, &length);
    if (data && !(command->flags & (SW_HAS_IMMEDIATE | SW_SYNC)) &&
        sw_transfer_send(ep->contact, args->tag, data, length))
        return SW_OK;
    return send_slowly(ep, command);
}
