/* Sending frames to peers. */
#include "base/copy.h"
#include "engine/peer/endpoint.h"

/* A frame that had to be sent while its link was full. */
typedef struct sw_backlog_frame {
    sw_list_t node;
    size_t length;
    uint8_t bytes[];
} sw_backlog_frame_t;

static void free_backlog_frame(sw_ep_t *ep, sw_backlog_frame_t *backlog)
{
    sw_pool_put(&ep->engine->pool, backlog, sizeof *backlog + backlog->length);
}

static void drop_draft(sw_ep_t *ep)
{
    if (sw_unlikely(ep->draft)) {
        free_backlog_frame(ep, ep->draft);
        ep->draft = NULL;
    }
}

static void mark_written(sw_ep_t *ep)
{
    ep->wrote = true;
    sw_list_enlist(&ep->engine->peers.dirty, &ep->dirty);
}

static void *start_draft(sw_ep_t *ep, size_t bytes)
{
    ep->draft = sw_pool_get(&ep->engine->pool, sizeof *ep->draft + bytes);
    if (!ep->draft) {
        sw_ep_fail(ep, sw_fail_memory());
        return NULL;
    }
    ep->draft->length = bytes;
    return ep->draft->bytes;
}

static bool fits(sw_plugin_ep_t *plugin_ep, uint32_t kind, size_t head_length, size_t data_length)
{
    if (sw_likely(kind <= UINT8_MAX && head_length <= SW_MAX_FRAME_HEAD && head_length % 8 == 0 &&
                  data_length <= plugin_ep->contact.max_data))
        return true;
    sw_ep_fail(plugin_ep->ep, sw_fail(SW_ERR_LIMIT,
                                      "a plugin tried to send it a frame of kind %u with "
                                      "%zu and %zu bytes, which no link can carry",
                                      kind, head_length, data_length));
    return false;
}

SW_RARE void *reserve_slowly(sw_contact_t *contact, uint32_t kind, size_t head_length,
                             size_t data_length, bool always)
{
    sw_plugin_ep_t *plugin_ep = sw_plugin_ep_of(contact);
    sw_ep_t *ep = plugin_ep->ep;
    if (sw_unlikely(!ep->out || !fits(plugin_ep, kind, head_length, data_length)))
        return NULL;
    sw_frame_header_t header = {plugin_ep->plugin, (uint8_t)kind, (uint16_t)head_length,
                                (uint32_t)data_length};
    drop_draft(ep);
    ep->out->pending = NULL;
    ep->reserved = sw_frame_bytes(header);
    uint8_t *room =
        sw_list_empty(&ep->backlog) ? ep->out->ops->reserve(ep->out, ep->reserved) : NULL;
    if (sw_unlikely(!room)) {
        room = always ? start_draft(ep, ep->reserved) : NULL;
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

SW_ALWAYS_INLINE void commit_quickly(sw_ep_t *ep, sw_link_t *out, uint8_t *end)
{
    ep->counters->sent += (size_t)(end - out->cursor);
    out->cursor = end;
}

SW_HOT void *sw_host_reserve(sw_contact_t *contact, uint32_t kind, size_t head_length,
                             size_t data_length, bool always)
{
    const sw_plugin_ep_t *plugin_ep = sw_plugin_ep_of(contact);
    sw_link_t *out = plugin_ep->ep->out;
    sw_frame_header_t header = {plugin_ep->plugin, (uint8_t)kind, (uint16_t)head_length,
                                (uint32_t)data_length};
    bool small = kind <= UINT8_MAX && head_length <= SW_MAX_FRAME_HEAD && head_length % 8 == 0 &&
                 data_length <= SW_MIN_FRAME_DATA;
    void *room = out && small ? reserve_quickly(out, header, &out->pending) : NULL;
    return sw_likely(room) ? room : reserve_slowly(contact, kind, head_length, data_length, always);
}

SW_HOT void *sw_frame_pack(sw_ep_t *ep, sw_frame_header_t header)
{
    sw_link_t *out = ep->out;
    uint8_t *end;
    void *room = sw_likely(out) ? reserve_quickly(out, header, &end) : NULL;
    if (sw_likely(room))
        commit_quickly(ep, out, end);
    return room;
}

SW_RARE void commit_slowly(sw_contact_t *contact)
{
    sw_plugin_ep_t *plugin_ep = sw_plugin_ep_of(contact);
    sw_ep_t *ep = plugin_ep->ep;
    if (sw_likely(!ep->draft)) {
        ep->out->ops->commit(ep->out, ep->reserved);
    } else {
        sw_list_append(&ep->backlog, &ep->draft->node);
        ep->draft = NULL;
    }
    ep->engine->work += plugin_ep->plugin != SW_PLUGIN_ENGINE;
    ep->counters->sent += plugin_ep->plugin != SW_PLUGIN_ENGINE ? ep->reserved : 0;
    mark_written(ep);
}

SW_HOT void sw_host_commit(sw_contact_t *contact)
{
    sw_ep_t *ep = sw_plugin_ep_of(contact)->ep;
    sw_link_t *out = ep->out;
    if (out->pending)
        commit_quickly(ep, out, out->pending);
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

static sw_status_t fill(const sw_plugin_ep_t *plugin_ep, void *room, const sw_piece_t *data)
{
    enum { GATHERED_FROM = 8192 };
    sw_ep_t *ep = plugin_ep->ep;
    const void *source = sw_space_pointer(&ep->engine->space, data->address, data->length);
    if (!source)
        return sw_space_read(&ep->engine->space, data, room);
    if (plugin_ep->contact.maps)
        sw_copy_to_shared(room, source, data->length);
    /* The blocks of a list, each too short for a system call of its own. */
    else if (plugin_ep->plugin != SW_PLUGIN_TRANSFER || data->length < GATHERED_FROM || ep->draft ||
             !ep->out->ops->gather || !ep->out->ops->gather(ep->out, room, source, data->length))
        sw_copy(room, source, data->length);
    return SW_OK;
}

sw_status_t sw_host_stream(sw_contact_t *contact, uint32_t kind, const void *head,
                           size_t head_length, const sw_piece_t *data, bool always)
{
    sw_plugin_ep_t *plugin_ep = sw_plugin_ep_of(contact);
    sw_ep_t *ep = plugin_ep->ep;
    sw_space_t *space = &ep->engine->space;
    sw_link_t *out = ep->out;

    const void *source = NULL;
    const void *staged = NULL; /* GPU memory, in the pinned buffer that it came down to */
    if (out && data->length >= out->transport->zero_copy_from && sw_list_empty(&ep->backlog) &&
        fits(plugin_ep, kind, head_length, data->length)) {
        source = sw_space_pointer(space, data->address, data->length);
        if (!source)
            source = staged = sw_space_stage(space, data, sw_transports_use, ep->engine);
    }
    if (source) {
        sw_frame_header_t header = {plugin_ep->plugin, (uint8_t)kind, (uint16_t)head_length,
                                    (uint32_t)data->length};
        bool whole = sw_space_pointer(space, data->address, data->length + data->ahead);
        sw_status_t status =
            out->ops->send_zero_copy(out, header, head, source, whole ? data->ahead : 0);
        if (staged && status == SW_OK)
            sw_staging_advance(space->staging, data->length);
        if (status == SW_OK) {
            ep->engine->work++;
            ep->counters->sent += sw_frame_bytes(header);
            ep->engine->page->stats.paths[SW_BY_ZERO_COPY] += data->length;
        }
        if (status == SW_OK || (status == SW_ERR_AGAIN && !always))
            return status;
    }

    uint8_t *room = sw_host_reserve(contact, kind, head_length, data->length, always);
    if (!room)
        return SW_ERR_AGAIN;
    sw_copy(room, head, head_length);
    sw_status_t status = fill(plugin_ep, room + head_length, data);
    if (status == SW_OK)
        sw_host_commit(contact);
    return status;
}

SW_HOT void sw_host_nudge(sw_contact_t *contact)
{
    sw_ep_t *ep = sw_plugin_ep_of(contact)->ep;
    if (ep->out)
        sw_list_enlist(&ep->engine->peers.dirty, &ep->dirty);
}

void sw_frames_flush(sw_ep_t *ep)
{
    sw_link_t *out = ep->out;
    sw_list_each (backlog, &ep->backlog, sw_backlog_frame_t, node) {
        void *room = out->ops->reserve(out, backlog->length);
        if (!room)
            break;
        memcpy(room, backlog->bytes, backlog->length);
        out->ops->commit(out, backlog->length);
        sw_list_remove(&backlog->node);
        free_backlog_frame(ep, backlog);
        ep->wrote = true;
        ep->engine->work++;
    }
    out->ops->flush(out, ep->wrote);
    ep->wrote = false;
    if (sw_list_empty(&ep->backlog))
        sw_list_remove(&ep->dirty);
}

void sw_frames_drop(sw_ep_t *ep)
{
    drop_draft(ep);
    sw_list_each (backlog, &ep->backlog, sw_backlog_frame_t, node)
        free_backlog_frame(ep, backlog);
    sw_list_init(&ep->backlog);
    sw_list_remove(&ep->dirty);
}
