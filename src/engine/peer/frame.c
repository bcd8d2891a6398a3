/* Frames to and from peers. */
#include "engine/share/export.h"

/* A frame that had to be sent while its link was full. */
typedef struct sw_parked {
    sw_list_t node;
    size_t length;
    uint8_t bytes[];
} sw_parked_t;

static void free_parked(sw_node_t *node, sw_parked_t *parked)
{
    sw_pool_put(&node->engine->pool, parked, sizeof *parked + parked->length);
}

static void drop_draft(sw_node_t *node)
{
    if (sw_unlikely(node->draft)) {
        free_parked(node, node->draft);
        node->draft = NULL;
    }
}

static void mark_written(sw_node_t *node)
{
    node->wrote = true;
    sw_list_enlist(&node->engine->dirty_nodes, &node->dirty);
}

static void *start_draft(sw_node_t *node, size_t bytes)
{
    node->draft = sw_pool_get(&node->engine->pool, sizeof *node->draft + bytes);
    if (!node->draft) {
        sw_node_fail(node, sw_fail_memory());
        return NULL;
    }
    node->draft->length = bytes;
    return node->draft->bytes;
}

static bool fits(sw_tie_t *tie, uint32_t kind, size_t head_length, size_t data_length)
{
    if (sw_likely(kind <= UINT8_MAX && head_length <= SW_MAX_FRAME_HEAD && head_length % 8 == 0 &&
                  data_length <= tie->contact.max_data))
        return true;
    sw_node_fail(tie->node, sw_fail(SW_ERR_LIMIT,
                                    "a plugin tried to send it a frame of kind %u with "
                                    "%zu and %zu bytes, which no link can carry",
                                    kind, head_length, data_length));
    return false;
}

SW_RARE void *reserve_slowly(sw_contact_t *contact, uint32_t kind, size_t head_length,
                             size_t data_length, bool always)
{
    sw_tie_t *tie = sw_tie_of(contact);
    sw_node_t *node = tie->node;
    if (sw_unlikely(!node->out || !fits(tie, kind, head_length, data_length)))
        return NULL;
    sw_frame_header_t header = {tie->plugin, (uint8_t)kind, (uint16_t)head_length,
                                (uint32_t)data_length};
    drop_draft(node);
    node->out->pending = NULL;
    node->reserved = sw_frame_bytes(header);
    uint8_t *room =
        sw_list_empty(&node->parked) ? node->out->ops->reserve(node->out, node->reserved) : NULL;
    if (sw_unlikely(!room)) {
        room = always ? start_draft(node, node->reserved) : NULL;
        if (!room)
            return NULL;
    }
    memcpy(room, &header, sizeof header);
    return room + sizeof header;
}

/* Room for a frame among those that the link is packing, or NULL. */
SW_ALWAYS_INLINE uint8_t *reserve_quickly(sw_link_t *out, sw_frame_header_t header, uint8_t **end)
{
    size_t bytes = sw_round_up(header.data_length, 8) + header.head_length + sizeof header;
    uint8_t *room = out->cursor;
    if (sw_unlikely(bytes > (size_t)(out->limit - room)))
        return NULL;
    *end = room + bytes;
    sw_claim_line(room + SW_CLAIM_AHEAD);
    for (size_t at = SW_SLOT_BYTES; sw_unlikely(at < bytes); at += SW_SLOT_BYTES)
        sw_claim_line(room + SW_CLAIM_AHEAD + at);
    if (header.data_length % 8 != 0)
        memset(room + bytes - 8, 0, 8); /* padding must not carry old memory off the host */
    memcpy(room, &header, sizeof header);
    return room + sizeof header;
}

SW_ALWAYS_INLINE void commit_quickly(sw_node_t *node, sw_link_t *out, uint8_t *end)
{
    node->row->sent += (size_t)(end - out->cursor);
    out->cursor = end;
}

SW_HOT void *sw_host_reserve(sw_contact_t *contact, uint32_t kind, size_t head_length,
                             size_t data_length, bool always)
{
    const sw_tie_t *tie = sw_tie_of(contact);
    sw_link_t *out = tie->node->out;
    sw_frame_header_t header = {tie->plugin, (uint8_t)kind, (uint16_t)head_length,
                                (uint32_t)data_length};
    bool small = kind <= UINT8_MAX && head_length <= SW_MAX_FRAME_HEAD && head_length % 8 == 0 &&
                 data_length <= SW_MIN_FRAME_DATA;
    void *room = out && small ? reserve_quickly(out, header, &out->pending) : NULL;
    return sw_likely(room) ? room : reserve_slowly(contact, kind, head_length, data_length, always);
}

SW_HOT void *sw_frame_pack(sw_node_t *node, sw_frame_header_t header)
{
    sw_link_t *out = node->out;
    uint8_t *end;
    void *room = sw_likely(out) ? reserve_quickly(out, header, &end) : NULL;
    if (sw_likely(room))
        commit_quickly(node, out, end);
    return room;
}

SW_RARE void commit_slowly(sw_contact_t *contact)
{
    sw_tie_t *tie = sw_tie_of(contact);
    sw_node_t *node = tie->node;
    if (sw_likely(!node->draft)) {
        node->out->ops->commit(node->out, node->reserved);
    } else {
        sw_list_append(&node->parked, &node->draft->node);
        node->draft = NULL;
    }
    node->engine->work += tie->plugin != SW_PLUGIN_ENGINE;
    node->row->sent += tie->plugin != SW_PLUGIN_ENGINE ? node->reserved : 0;
    mark_written(node);
}

SW_HOT void sw_host_commit(sw_contact_t *contact)
{
    sw_node_t *node = sw_tie_of(contact)->node;
    sw_link_t *out = node->out;
    if (out->pending)
        commit_quickly(node, out, out->pending);
    else
        commit_slowly(contact);
}

void sw_host_send(sw_contact_t *contact, uint32_t kind, const void *head, size_t head_length,
                  const void *data, size_t data_length)
{
    uint8_t *room = sw_host_reserve(contact, kind, head_length, data_length, true);
    if (room) {
        sw_copy(room, head, head_length);
        sw_copy(room + head_length, data, data_length);
        sw_host_commit(contact);
    }
}

sw_status_t sw_host_stream(sw_contact_t *contact, uint32_t kind, const void *head,
                           size_t head_length, const sw_piece_t *data, bool always)
{
    sw_tie_t *tie = sw_tie_of(contact);
    sw_node_t *node = tie->node;
    sw_space_t *space = &node->engine->space;
    sw_link_t *out = node->out;

    const void *source = NULL;
    const void *staged = NULL; /* GPU memory, in the pinned buffer that it came down to */
    if (out && data->length >= out->transport->lend_from && sw_list_empty(&node->parked) &&
        fits(tie, kind, head_length, data->length)) {
        source = sw_space_pointer(space, data->address, data->length);
        if (!source)
            source = staged = sw_space_stage(space, data, sw_carriers_borrow, node->engine);
    }
    if (source) {
        sw_frame_header_t header = {tie->plugin, (uint8_t)kind, (uint16_t)head_length,
                                    (uint32_t)data->length};
        bool whole = sw_space_pointer(space, data->address, data->length + data->ahead);
        sw_status_t status = out->ops->lend(out, header, head, source, whole ? data->ahead : 0);
        if (staged && status == SW_OK)
            sw_ferry_advance(space->ferry, data->length);
        if (status == SW_OK) {
            node->engine->work++;
            node->row->sent += sw_frame_bytes(header);
            node->engine->page->board.paths[SW_BY_ZERO_COPY] += data->length;
        }
        if (status == SW_OK || (status == SW_ERR_AGAIN && !always))
            return status;
    }

    uint8_t *room = sw_host_reserve(contact, kind, head_length, data->length, always);
    if (!room)
        return SW_ERR_AGAIN;
    sw_copy(room, head, head_length);
    sw_status_t status = sw_space_read(space, data, room + head_length);
    if (status == SW_OK)
        sw_host_commit(contact);
    return status;
}

SW_HOT void sw_host_nudge(sw_contact_t *contact)
{
    sw_node_t *node = sw_tie_of(contact)->node;
    if (node->out)
        sw_list_enlist(&node->engine->dirty_nodes, &node->dirty);
}

void sw_frames_flush(sw_node_t *node)
{
    sw_link_t *out = node->out;
    sw_list_each (parked, &node->parked, sw_parked_t, node) {
        void *room = out->ops->reserve(out, parked->length);
        if (!room)
            break;
        memcpy(room, parked->bytes, parked->length);
        out->ops->commit(out, parked->length);
        sw_list_remove(&parked->node);
        free_parked(node, parked);
        node->wrote = true;
        node->engine->work++;
    }
    out->ops->flush(out, node->wrote);
    node->wrote = false;
    if (sw_list_empty(&node->parked))
        sw_list_remove(&node->dirty);
}

void sw_frames_drop(sw_node_t *node)
{
    drop_draft(node);
    sw_list_each (parked, &node->parked, sw_parked_t, node)
        free_parked(node, parked);
    sw_list_init(&node->parked);
    sw_list_remove(&node->dirty);
}

static sw_status_t receive_own(sw_node_t *node, const sw_frame_t *frame)
{
    if (frame->kind == SW_FRAME_PING) {
        /* If the link is full, the frames in it will do for an answer. */
        if (sw_host_reserve(sw_node_contact(node), SW_FRAME_PONG, 0, 0, false))
            sw_host_commit(sw_node_contact(node));
    } else if (frame->kind >= SW_FRAME_BORROW) {
        return sw_loan_frame(node, frame);
    } else if (frame->kind != SW_FRAME_PONG) {
        return sw_mapping_frame(node, frame);
    }
    return SW_OK;
}

bool sw_frame_receive(void *owner, sw_frame_header_t header, const void *head, const void *data)
{
    sw_node_t *node = owner;
    sw_engine_t *engine = node->engine;
    sw_frame_t frame = {header.kind, header.head_length, head, data, header.data_length};
    node->frames_in++;
    if (sw_unlikely(header.plugin == SW_PLUGIN_ENGINE && header.kind == SW_FRAME_BYE))
        sw_node_bye(node, &frame);
    if (sw_unlikely(node->deaf))
        return true;

    unsigned number = header.plugin < SW_MAX_PLUGINS ? node->plugins[header.plugin] : UINT8_MAX;
    sw_status_t status;
    if (sw_likely(number < engine->host_count && engine->hosts[number].plugin.frame)) {
        sw_host_t *host = &engine->hosts[number];
        engine->work++;
        node->row->received += sw_frame_bytes(header);
        status = host->plugin.frame(host->state, &node->ties[number].contact, &frame);
    } else if (header.plugin == SW_PLUGIN_ENGINE) {
        status = receive_own(node, &frame);
    } else {
        status = sw_fail(SW_ERR_NOT_FOUND, "a frame went to a plugin that only one end has loaded");
    }
    if (sw_unlikely(status < SW_ERR_AGAIN)) {
        node->deaf = true;
        sw_node_fail(node, status);
    }
    return status == SW_OK;
}
