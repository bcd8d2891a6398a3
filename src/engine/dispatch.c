/* Handing each frame that arrives to the plugin, or the part of the engine, that it is for. */
#include "engine/parts.h"
#include "engine/queue/wq.h"
#include "engine/share/share.h"
#include "plugins/builtin.h"
#include "plugins/transfer/frames.h"

static sw_status_t receive_own(sw_ep_t *ep, const sw_frame_t *frame)
{
    if (frame->kind == SW_FRAME_PING) {
        /* If the link is full, the frames in it will do for an answer. */
        if (sw_host_reserve(sw_ep_contact(ep), SW_FRAME_PONG, 0, 0, false))
            sw_host_commit(sw_ep_contact(ep));
    } else if (frame->kind != SW_FRAME_PONG) {
        return sw_share_frame(ep, frame);
    }
    return SW_OK;
}

static const sw_host_t *host_for(const sw_ep_t *ep, sw_frame_header_t header)
{
    unsigned number = header.plugin < SW_MAX_PLUGINS ? ep->plugins[header.plugin] : UINT8_MAX;
    return number < ep->engine->host_count ? &ep->engine->hosts[number] : NULL;
}

static sw_contact_t *contact_for(const sw_ep_t *ep, const sw_host_t *host)
{
    return &ep->plugin_eps[host - ep->engine->hosts].contact;
}

SW_ALWAYS_INLINE void account(sw_ep_t *ep, sw_frame_header_t header)
{
    ep->engine->work++;
    ep->counters->received += sw_frame_bytes(header);
}

SW_RARE sw_status_t dispatch_rare(sw_ep_t *ep, sw_frame_header_t header, const void *head,
                                  const void *data)
{
    sw_frame_t frame = {header.kind, header.head_length, head, data, header.data_length};
    if (header.plugin == SW_PLUGIN_ENGINE && header.kind == SW_FRAME_BYE)
        sw_ep_bye(ep, &frame);
    if (ep->discarding)
        return SW_OK;
    if (header.plugin == SW_PLUGIN_ENGINE)
        return receive_own(ep, &frame);
    const sw_host_t *host = host_for(ep, header);
    if (!host || !host->plugin.frame)
        return sw_fail(SW_ERR_NOT_FOUND, "a frame went to a plugin that only one end has loaded");
    account(ep, header);
    if (sw_unlikely(ep->engine->space.deferring))
        sw_space_land(&ep->engine->space); /* the puts that came before it */
    return host->plugin.frame(host->state, contact_for(ep, host), &frame);
}

/* Every frame but a run of small messages comes through here. SW_ERR_AGAIN asks for a break, and
 * SW_PENDING, which only a link that `keeps` frames is told, for the frame to stay in it. */
SW_ALWAYS_INLINE sw_status_t dispatch(sw_ep_t *ep, sw_frame_header_t header, const void *head,
                                      const void *data, bool keeps)
{
    sw_status_t status;
    /* The transfer plugin has the same number everywhere. */
    if (sw_likely(header.plugin == SW_PLUGIN_TRANSFER && !ep->discarding)) {
        sw_contact_t *contact = &ep->plugin_eps[SW_PLUGIN_TRANSFER].contact;
        sw_frame_t frame = {header.kind, header.head_length, head, data, header.data_length};
        /* Only a link within a host can keep a frame, and a lost peer's are wanted at once. */
        if (keeps && header.kind <= SW_FRAME_FRAGMENT && contact->maps && !ep->answered &&
            sw_transfer_defers(contact, &frame, ep->engine->upkeep_time))
            return SW_PENDING;
        account(ep, header);
        status = sw_transfer_frame(ep->engine->hosts[SW_PLUGIN_TRANSFER].state, contact, &frame);
    } else {
        status = dispatch_rare(ep, header, head, data);
        status = status > SW_OK ? SW_ERR_AGAIN : status;
    }
    if (sw_unlikely(status < SW_ERR_AGAIN)) {
        ep->discarding = true;
        sw_ep_fail(ep, status);
    }
    return status;
}

static bool receive(void *owner, sw_frame_header_t header, const void *head, const void *data)
{
    sw_ep_t *ep = owner;
    ep->frames_in++;
    return dispatch(ep, header, head, data, false) == SW_OK;
}

static bool is_collective(const sw_host_t *host)
{
    return host->plugin.frame == sw_collective_plugin.frame;
}

static void *land(void *owner, sw_frame_header_t header, const void *head, uint64_t *ahead)
{
    sw_ep_t *ep = owner;
    sw_engine_t *engine = ep->engine;
    const sw_host_t *host = host_for(ep, header);
    if (ep->discarding || !host || !host->plugin.land)
        return NULL;
    /* A NIC would go on writing after the collective had given its memory up. */
    if (is_collective(host) && ep->transport->kind != SW_LINK_TCP)
        return NULL;
    sw_frame_t frame = {header.kind, header.head_length, head, NULL, header.data_length};
    sw_piece_t piece;
    if (!host->plugin.land(host->state, contact_for(ep, host), &frame, &piece) ||
        piece.length != header.data_length)
        return NULL;
    *ahead = piece.ahead;
    return sw_space_pointer(&engine->space, piece.address, piece.length + piece.ahead);
}

static uint32_t grain(void *owner, sw_frame_header_t header)
{
    const sw_host_t *host = host_for(owner, header);
    return host && is_collective(host) ? sw_collective_grain(header.kind) : 0;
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
 * returns where they end. */
SW_ALWAYS_INLINE const uint8_t *match_run(sw_ep_t *ep, const uint8_t *start, const uint8_t *end,
                                          bool *more)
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
    /* Looking for the next record is a cache miss, which the program would have to wait for. */
    if (sw_run_end(&run, ep->engine->upkeep_time) && ep->engine->queues.in_call)
        *more = false;
    ep->engine->work += run.count > 0;
    ep->counters->received += run.count * sizeof front + run.bytes;
    return at;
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
        const uint8_t *head = bytes + at + sizeof header;
        status = dispatch(ep, header, head, head + header.head_length, true);
        if (sw_unlikely(status == SW_PENDING))
            break;
        at += sw_round_up(sw_frame_bytes(header), 8);
        if (header.kind == SW_FRAME_EAGER && status == SW_OK && !ep->discarding)
            at = (size_t)(match_run(ep, bytes + at, bytes + length, more) - bytes);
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
    *more = true;
    size_t at = ep->discarding ? 0 : (size_t)(match_run(ep, bytes, bytes + length, more) - bytes);
    if (at < length)
        return unpack(ep, bytes, at, length, more);
    /* A lone message may be a request. An inline worker's program would answer it in about the time
     * that it takes to get the line for the answer. */
    if (engine->queues.in_call && length < SW_SLOT_BYTES && ep->out)
        sw_claim_line(ep->out->cursor);
    return at;
}

static void lose(void *owner, sw_status_t status)
{
    sw_ep_t *ep = owner;
    ep->share.hung_up |= status == SW_ERR_PEER_LOST;
    sw_ep_fail(ep, status);
}

sw_link_events_t sw_dispatch_events(sw_engine_t *engine)
{
    return (sw_link_events_t){engine, sw_hello_receive, receive, lose, receive_packed, land, grain};
}
