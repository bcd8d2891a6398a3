/* Taking a run of packed frames apart. */
#include "engine/peer/endpoint.h"
#include "engine/queue/wq.h"
#include "plugins/transfer/frames.h"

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

/* The common cases of sw_frame_receive(); the transfer plugin has the same number everywhere.
 * SW_PENDING if the frame is to stay in the link. */
SW_ALWAYS_INLINE sw_status_t take(sw_ep_t *ep, sw_frame_header_t header, const uint8_t *head)
{
    const uint8_t *data = head + header.head_length;
    if (sw_unlikely(header.plugin != SW_PLUGIN_TRANSFER || ep->discarding))
        return sw_frame_receive(ep, header, head, data) ? SW_OK : SW_ERR_AGAIN;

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

size_t sw_frames_unpack(void *owner, const uint8_t *bytes, size_t length, bool *more)
{
    sw_ep_t *ep = owner;
    const sw_engine_t *engine = ep->engine;
    ep->frames_in++;
    /* A completion is likely to follow, and most workers have one queue. */
    if (engine->config.placement != SW_WORKER_INLINE && !sw_list_empty(&engine->wqs)) {
        const sw_ring_t *ring = &sw_list_first(&engine->wqs, sw_wq_t, node)->shared.completions;
        if (sw_likely(ring->slots)) /* a GPU queue has none */
            sw_claim_line(sw_ring_word(ring, ring->position));
    }
    size_t at = ep->discarding ? 0 : (size_t)(match_run(ep, bytes, bytes + length) - bytes);
    if (at < length)
        return unpack(ep, bytes, at, length, more);
    /* A lone message may be a request. An inline worker's program would answer it in about the time
     * that it takes to get the line for the answer. */
    if (engine->config.placement == SW_WORKER_INLINE && length < SW_SLOT_BYTES && ep->out)
        sw_claim_line(ep->out->cursor);
    *more = true;
    return at;
}
