/* Handing each frame that arrives to the plugin, or the part of the engine, that it is for. */
#include "engine/parts.h"
#include "engine/queue/wq.h"
#include "engine/share/export.h"
#include "engine/share/mapping.h"
#include "plugins/transfer/frames.h"

static sw_status_t receive_own(sw_ep_t *ep, const sw_frame_t *frame)
{
    if (frame->kind == SW_FRAME_PING) {
        /* If the link is full, the frames in it will do for an answer. */
        if (sw_host_reserve(sw_ep_contact(ep), SW_FRAME_PONG, 0, 0, false))
            sw_host_commit(sw_ep_contact(ep));
    } else if (frame->kind >= SW_FRAME_IMPORT) {
        return sw_export_frame(ep, frame);
    } else if (frame->kind != SW_FRAME_PONG) {
        return sw_mapping_frame(ep, frame);
    }
    return SW_OK;
}

static bool receive(void *owner, sw_frame_header_t header, const void *head, const void *data)
{
    sw_ep_t *ep = owner;
    sw_engine_t *engine = ep->engine;
    sw_frame_t frame = {header.kind, header.head_length, head, data, header.data_length};
    ep->frames_in++;
    if (sw_unlikely(header.plugin == SW_PLUGIN_ENGINE && header.kind == SW_FRAME_BYE))
        sw_ep_bye(ep, &frame);
    if (sw_unlikely(ep->discarding))
        return true;

    unsigned number = header.plugin < SW_MAX_PLUGINS ? ep->plugins[header.plugin] : UINT8_MAX;
    sw_status_t status;
    if (sw_likely(number < engine->host_count && engine->hosts[number].plugin.frame)) {
        sw_host_t *host = &engine->hosts[number];
        engine->work++;
        ep->counters->received += sw_frame_bytes(header);
        status = host->plugin.frame(host->state, &ep->plugin_eps[number].contact, &frame);
    } else if (header.plugin == SW_PLUGIN_ENGINE) {
        status = receive_own(ep, &frame);
    } else {
        status = sw_fail(SW_ERR_NOT_FOUND, "a frame went to a plugin that only one end has loaded");
    }
    if (sw_unlikely(status < SW_ERR_AGAIN)) {
        ep->discarding = true;
        sw_ep_fail(ep, status);
    }
    return status == SW_OK;
}

static void *land(void *owner, sw_frame_header_t header, const void *head, uint64_t *ahead)
{
    sw_ep_t *ep = owner;
    sw_engine_t *engine = ep->engine;
    unsigned number = header.plugin < SW_MAX_PLUGINS ? ep->plugins[header.plugin] : UINT8_MAX;
    if (ep->discarding || number >= engine->host_count || !engine->hosts[number].plugin.land)
        return NULL;
    const sw_host_t *host = &engine->hosts[number];
    sw_frame_t frame = {header.kind, header.head_length, head, NULL, header.data_length};
    sw_piece_t piece;
    if (!host->plugin.land(host->state, &ep->plugin_eps[number].contact, &frame, &piece) ||
        piece.length != header.data_length)
        return NULL;
    *ahead = piece.ahead;
    return sw_space_pointer(&engine->space, piece.address, piece.length + piece.ahead);
}

typedef struct {
    sw_frame_header_t header;
    uint64_t tag;
} eager_t;

/* Whether a whole SW_FRAME_EAGER lies at `at`, which may be past the end. */
SW_ALWAYS_INLINE bool read_eager(const uint8_t *at, const uint8_t *end, eager_t *front)
{
    static const sw_frame_header_t eager = {SW_PLUGIN_TRANSFER, SW_FRAME_EAGER, sizeof front->tag,
                                            0};
    ptrdiff_t room = end - at - (ptrdiff_t)sizeof *front;
    if (room < 0)
        return false;
    memcpy(front, at, sizeof *front);
    return sw_likely(memcmp(front, &eager, offsetof(sw_frame_header_t, data_length)) == 0 &&
                     front->header.data_length <= room);
}

SW_ALWAYS_INLINE const uint8_t *after(const uint8_t *at, const eager_t *front)
{
    return at + sizeof *front + sw_round_up(front->header.data_length, 8);
}

/* Delivers the small messages at the front for as long as plain receives are waiting for them, and
 * returns where they end. A loop of its own, since it then fits the registers. */
SW_RARE const uint8_t *match_run(sw_ep_t *ep, const uint8_t *start, const uint8_t *end)
{
    sw_run_t run;
    if (!sw_run_begin(&run, &ep->plugin_eps[SW_PLUGIN_TRANSFER].contact))
        return start;
    eager_t front;
    if (sw_unlikely(sw_run_exceeds_cache(&run))) {
        for (const uint8_t *at = start; read_eager(at, end, &front); at = after(at, &front))
            sw_run_expect(&run, front.tag);
    }
    const uint8_t *at = start;
    while (read_eager(at, end, &front) &&
           sw_run_match(&run, front.tag, at + sizeof front, front.header.data_length))
        at = after(at, &front);
    sw_run_end(&run);
    ep->engine->work += run.count > 0;
    ep->counters->received += run.count * sizeof front + run.bytes;
    return at;
}

/* The common cases of receive(); the transfer plugin has the same number everywhere.
 * SW_PENDING if the frame is to stay in the link. */
SW_ALWAYS_INLINE sw_status_t take(sw_ep_t *ep, sw_frame_header_t header, const uint8_t *head)
{
    const uint8_t *data = head + header.head_length;
    if (sw_unlikely(header.plugin != SW_PLUGIN_TRANSFER || ep->discarding))
        return receive(ep, header, head, data) ? SW_OK : SW_ERR_AGAIN;

    sw_contact_t *contact = &ep->plugin_eps[SW_PLUGIN_TRANSFER].contact;
    sw_frame_t frame = {header.kind, header.head_length, head, data, header.data_length};
    /* Only a link within a host can keep a frame, and a lost peer's are wanted at once. */
    if (header.kind == SW_FRAME_EAGER && contact->maps && !ep->answered &&
        sw_transfer_defers(contact, &frame, ep->engine->upkeep_time))
        return SW_PENDING;
    ep->engine->work++;
    ep->counters->received += sw_frame_bytes(header);
    return sw_transfer_frame(ep->engine->hosts[SW_PLUGIN_TRANSFER].state, contact, &frame);
}

SW_RARE size_t unpack(sw_ep_t *ep, const uint8_t *bytes, size_t at, size_t length, bool *more)
{
    sw_status_t status = SW_OK;
    while (at < length && status == SW_OK) {
        sw_frame_header_t header;
        if (sw_unlikely(length - at < sizeof header))
            return SW_MALFORMED;
        memcpy(&header, bytes + at, sizeof header);
        if (sw_unlikely(sw_frame_bytes(header) > length - at))
            return SW_MALFORMED;
        status = take(ep, header, bytes + at + sizeof header);
        if (sw_unlikely(status == SW_PENDING))
            break;
        at += sw_round_up(sw_frame_bytes(header), 8);
        if (header.kind == SW_FRAME_EAGER && status == SW_OK && !ep->discarding)
            at = (size_t)(match_run(ep, bytes + at, bytes + length) - bytes);
    }
    if (sw_unlikely(status < SW_ERR_AGAIN)) {
        ep->discarding = true;
        sw_ep_fail(ep, status);
    }
    *more = status == SW_OK;
    return at;
}

static size_t receive_packed(void *owner, const uint8_t *bytes, size_t length, bool *more)
{
    sw_ep_t *ep = owner;
    const sw_engine_t *engine = ep->engine;
    ep->frames_in++;
    /* A completion is likely to follow, and most workers have one queue. */
    if (!engine->queues.in_call && !sw_list_empty(&engine->queues.all)) {
        const sw_ring_t *ring =
            &sw_list_first(&engine->queues.all, sw_wq_t, node)->shared.completions;
        if (sw_likely(ring->slots)) /* a GPU queue has none */
            sw_claim_line(sw_ring_word(ring, ring->position));
    }
    size_t at = ep->discarding ? 0 : (size_t)(match_run(ep, bytes, bytes + length) - bytes);
    if (at < length)
        return unpack(ep, bytes, at, length, more);
    /* A lone message may be a request. An inline worker's program would answer it in about the time
     * that it takes to get the line for the answer. */
    if (engine->queues.in_call && length < SW_SLOT_BYTES && ep->out)
        sw_claim_line(ep->out->cursor);
    *more = true;
    return at;
}

sw_link_events_t sw_dispatch_events(sw_engine_t *engine)
{
    return (sw_link_events_t){engine, sw_hello_receive, receive, sw_ep_fail, receive_packed, land};
}
