/* Taking a run of packed frames apart. */
#include "engine/peer.h"
#include "engine/port.h"
#include "plugins/transfer/frames.h"

/* Delivers the small messages at the front for as long as plain receives are waiting for them, and
 * returns where they end. A loop of its own, since it then fits the registers. */
SW_RARE const uint8_t *match_run(sw_node_t *node, const uint8_t *at, const uint8_t *end)
{
    static const sw_frame_header_t eager = {SW_PLUGIN_TRANSFER, SW_FRAME_EAGER, sizeof(uint64_t), 0};
    struct {
        sw_frame_header_t header;
        uint64_t tag;
    } front;
    sw_run_t run;
    if (!sw_run_begin(&run, &node->ties[SW_PLUGIN_TRANSFER].contact))
        return at;
    while (end - at >= (ptrdiff_t)sizeof front) {
        memcpy(&front, at, sizeof front);
        const uint8_t *data = at + sizeof front;
        size_t length = front.header.data_length;
        if (sw_unlikely(memcmp(&front.header, &eager, offsetof(sw_frame_header_t, data_length)) ||
                        length > (size_t)(end - data) ||
                        !sw_run_match(&run, front.tag, data, length)))
            break;
        at = data + sw_round_up(length, 8);
    }
    sw_run_end(&run);
    node->engine->work += run.count > 0;
    node->row->received += run.count * sizeof front + run.bytes;
    return at;
}

/* The common cases of sw_frame_receive(); the transfer plugin has the same number everywhere.
 * SW_PENDING if the frame is to stay in the link. */
SW_ALWAYS_INLINE sw_status_t take(sw_node_t *node, sw_frame_header_t header, const uint8_t *head)
{
    const uint8_t *data = head + header.head_length;
    if (sw_unlikely(header.plugin != SW_PLUGIN_TRANSFER || node->deaf))
        return sw_frame_receive(node, header, head, data) ? SW_OK : SW_ERR_AGAIN;

    sw_contact_t *contact = &node->ties[SW_PLUGIN_TRANSFER].contact;
    sw_frame_t frame = {header.kind, header.head_length, head, data, header.data_length};
    /* Only a link within a host can keep a frame, and a lost peer's are wanted at once. */
    if (header.kind == SW_FRAME_EAGER && contact->maps && !node->answered &&
        sw_transfer_defers(contact, &frame))
        return SW_PENDING;
    node->engine->work++;
    node->row->received += sw_frame_bytes(header);
    return sw_transfer_frame(node->engine->hosts[SW_PLUGIN_TRANSFER].state, contact, &frame);
}

SW_RARE size_t unpack(sw_node_t *node, const uint8_t *bytes, size_t at, size_t length, bool *more)
{
    sw_status_t status = SW_OK;
    while (at < length && status == SW_OK) {
        sw_frame_header_t header;
        if (sw_unlikely(length - at < sizeof header))
            return SW_MALFORMED;
        memcpy(&header, bytes + at, sizeof header);
        if (sw_unlikely(sw_frame_bytes(header) > length - at))
            return SW_MALFORMED;
        status = take(node, header, bytes + at + sizeof header);
        if (sw_unlikely(status == SW_PENDING))
            break;
        at += sw_round_up(sw_frame_bytes(header), 8);
        if (header.kind == SW_FRAME_EAGER && status == SW_OK && !node->deaf)
            at = (size_t)(match_run(node, bytes + at, bytes + length) - bytes);
    }
    if (sw_unlikely(status < SW_ERR_AGAIN)) {
        node->deaf = true;
        sw_node_fail(node, status);
    }
    *more = status == SW_OK;
    return at;
}

size_t sw_frames_unpack(void *owner, const uint8_t *bytes, size_t length, bool *more)
{
    sw_node_t *node = owner;
    const sw_engine_t *engine = node->engine;
    node->frames_in++;
    /* A completion is likely to follow, and most workers have one queue. */
    if (engine->config.placement != SW_WORKER_INLINE && !sw_list_empty(&engine->ports)) {
        const sw_ring_t *ring = &sw_list_first(&engine->ports, sw_port_t, node)->shared.completions;
        sw_claim_line(sw_ring_word(ring, ring->position));
    }
    size_t at = node->deaf ? 0 : (size_t)(match_run(node, bytes, bytes + length) - bytes);
    *more = true;
    return at >= length ? at : unpack(node, bytes, at, length, more);
}
