/* Small sends and plain receives, which go to the transfer plugin without a request. */
#include "engine/peer/endpoint.h"
#include "engine/queue/wq.h"
#include "plugins/transfer/frames.h"

SW_HOT void *sw_port_pack(sw_port_t *port, sw_peer_t peer, uint64_t tag, size_t length)
{
    sw_node_t *node = sw_node_ready(port->engine, peer);
    if (sw_unlikely(!node || port->fenced))
        return NULL;
    sw_contact_t *contact = &node->ties[SW_PLUGIN_TRANSFER].contact;
    if (!sw_eager_allowed(contact, length))
        return NULL;
    uint8_t *room = sw_frame_pack(node, (sw_frame_header_t){SW_PLUGIN_TRANSFER, SW_FRAME_EAGER,
                                                            sizeof tag, (uint32_t)length});
    if (sw_unlikely(!room))
        return NULL;
    sw_eager_charge(contact, length);
    memcpy(room, &tag, sizeof tag);
    return room + sizeof tag;
}

SW_HOT bool sw_port_send(sw_port_t *port, uint32_t id, sw_peer_t peer, uint64_t tag,
                         const void *data, size_t length)
{
    sw_engine_t *engine = port->engine;
    sw_node_t *node = sw_node_ready(engine, peer);
    if (sw_unlikely(!node || port->fenced) ||
        !sw_transfer_send(&node->ties[SW_PLUGIN_TRANSFER].contact, tag, data, length))
        return false;
    engine->work++;
    *sw_done_room(port, 1) = id;
    return true;
}

/* NULL if the receive cannot have it. */
SW_ALWAYS_INLINE sw_slip_t *take_slip(sw_port_t *port, uint32_t id_flags, uint64_t address,
                                      uint64_t length)
{
    sw_slip_t *slip = &port->slips[id_flags & SW_ID_NONE];
    /* Too long for a slip, or so high that the range might wrap. */
    if (sw_unlikely(port->fenced || slip->port || (length | address >> 31) >> 32))
        return NULL;
    slip->address = address;
    slip->length = (uint32_t)length;
    slip->id_flags = id_flags;
    port->engine->work++;
    return slip;
}

SW_RARE sw_status_t receive_slowly(sw_port_t *port, uint32_t id_flags, sw_peer_t from, uint64_t tag,
                                   uint64_t address, uint64_t length)
{
    sw_slip_t *slip = take_slip(port, id_flags, address, length);
    if (slip) {
        slip->port = port;
        if (sw_transfer_post(port->engine->hosts[SW_PLUGIN_TRANSFER].state, slip, tag, from))
            return SW_OK;
        slip->port = NULL;
    }
    sw_one_recv_t receive = {{tag, SW_TAG_EXACT, from}, {address, length}};
    sw_port_submit(port, SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_RECV),
                   (sw_command_header_t){id_flags, SW_PEER_NONE}, &receive, sizeof receive);
    return SW_OK;
}

SW_HOT sw_status_t sw_port_receive(sw_port_t *port, uint32_t id_flags, sw_peer_t from, uint64_t tag,
                                   uint64_t address, uint64_t length)
{
    void *transfer = port->engine->hosts[SW_PLUGIN_TRANSFER].state;
    sw_slip_t *slip = take_slip(port, id_flags, address, length);
    if (sw_unlikely(!slip || !sw_transfer_post_quickly(transfer, slip, tag, from)))
        return receive_slowly(port, id_flags, from, tag, address, length);
    slip->port = port;
    return SW_OK;
}

SW_HOT void sw_port_expect(const sw_port_t *port, uint32_t id)
{
    sw_claim_line(&port->slips[id]);
}

SW_HOT void *sw_port_pointer(sw_port_t *port, uint64_t address, uint64_t length)
{
    return sw_space_pointer(&port->engine->space, address, length);
}

/* ---- Slips -------------------------------------------------------------------------------- */

sw_status_t sw_slips_create(sw_port_t *port)
{
    /* Not aligned_alloc: clearing would touch the pages of ids that are never used. */
    port->slip_memory = calloc(port->depth + 1, sizeof(sw_slip_t));
    _Static_assert(sizeof(sw_slip_t) == SW_SLOT_BYTES, "a slip is a cache line");
    port->slips = (sw_slip_t *)sw_round_up((uintptr_t)port->slip_memory, sizeof(sw_slip_t));
    return port->slip_memory ? SW_OK : sw_fail_memory();
}

bool sw_slips_cancel(sw_port_t *port, uint32_t id)
{
    bool all = id == SW_ID_NONE;
    bool any = false;
    uint64_t end = port->slips ? sw_min(port->depth, id + 1) : 0;
    for (uint64_t at = all ? 0 : id; at < end; at++) {
        if (port->slips[at].port) {
            sw_transfer_cancel(port->engine->hosts[SW_PLUGIN_TRANSFER].state, &port->slips[at]);
            any = true;
        }
    }
    return any;
}

SW_ALWAYS_INLINE sw_port_t *release(sw_slip_t *slip)
{
    sw_port_t *port = slip->port;
    slip->port = NULL;
    return port;
}

SW_HOT bool sw_slip_fill(sw_slip_t *slip, const void *data, uint32_t length)
{
    void *buffer = sw_port_pointer(slip->port, slip->address, length);
    if (sw_unlikely(!buffer))
        return false;
    uint32_t id = slip->id_flags & SW_ID_NONE;
    if (sw_likely(length == slip->length)) {
        *sw_done_room(release(slip), 1) = id;
    } else {
        uint32_t *words = sw_done_room(release(slip), 2);
        words[0] = id | (uint32_t)SW_DONE_SHORT << SW_ID_BITS;
        words[1] = length;
    }
    sw_copy(buffer, data, length);
    return true;
}

SW_HOT void sw_slip_carry(sw_slip_t *slip, const void *data, uint32_t length)
{
    uint32_t first = (slip->id_flags & SW_ID_NONE) | length << SW_ID_BITS;
    uint32_t *words = sw_done_room(release(slip), 1 + (length + 3) / 4);
    words[0] = first;
    sw_copy(words + 1, data, length);
}

void sw_slip_complete(sw_slip_t *slip, sw_status_t status, const sw_result_t *result,
                      const void *reply, size_t reply_length)
{
    sw_port_t *port = release(slip);
    if (status != SW_OK)
        sw_board_fail(&port->engine->page->board, status);
    sw_completion_post(port, slip->id_flags & SW_ID_NONE, status, result, reply, reply_length);
}

sw_command_t *sw_slip_expand(sw_slip_t *slip)
{
    sw_request_t *request =
        sw_request_create(slip->port, SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_RECV),
                          (sw_command_header_t){slip->id_flags, SW_PEER_NONE}, NULL, 0);
    sw_port_t *port = release(slip);
    if (!request)
        return NULL;
    sw_request_keep(request, &port->local, SW_REQUEST_PENDING);
    return &request->command;
}
