/* Taking a run of packed frames apart. */
#include "engine/peer.h"
#include "engine/port.h"
#include "plugins/transfer/entry.h"

size_t sw_frames_unpack(void *owner, const uint8_t *bytes, size_t length, bool *more)
{
    sw_node_t *node = owner;
    void *transfer = node->engine->hosts[SW_PLUGIN_TRANSFER].state;
    sw_contact_t *contact = &node->ties[SW_PLUGIN_TRANSFER].contact;
    node->frames_in++;
    /* A completion is likely to follow, and most workers have one queue. */
    if (!sw_list_empty(&node->engine->ports)) {
        const sw_ring_t *ring =
            &sw_list_first(&node->engine->ports, sw_port_t, node)->shared.completions;
        sw_claim_line(sw_ring_word(ring, ring->position));
    }

    bool go_on = true;
    size_t at = 0;
    size_t counted = 0;
    while (at < length && go_on) {
        sw_frame_header_t header;
        if (sw_unlikely(length - at < sizeof header))
            return SW_MALFORMED;
        memcpy(&header, bytes + at, sizeof header);
        const uint8_t *head = bytes + at + sizeof header;
        const uint8_t *data = head + header.head_length;
        at += sw_frame_bytes(header);
        if (sw_unlikely(at > length))
            return SW_MALFORMED;
        at = sw_round_up(at, 8);

        if (sw_unlikely(header.plugin != SW_PLUGIN_TRANSFER || node->deaf)) {
            go_on = sw_frame_receive(owner, header, head, data);
            continue;
        }
        /* The common case of sw_frame_receive(); that plugin has the same number everywhere. */
        sw_frame_t frame = {header.kind, header.head_length, head, data, header.data_length};
        counted += sw_frame_bytes(header);
        sw_status_t status = sw_transfer_frame(transfer, contact, &frame);
        go_on = status == SW_OK;
        if (sw_unlikely(status < SW_ERR_AGAIN)) {
            node->deaf = true;
            sw_node_fail(node, status);
        }
    }
    node->engine->work += counted > 0;
    node->row->received += counted;
    *more = go_on;
    return at;
}
