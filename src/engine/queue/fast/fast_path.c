/* Small sends and plain receives, which go to the transfer plugin without a request. */
#include "engine/peer/endpoint.h"
#include "engine/queue/wq.h"
#include "plugins/transfer/frames.h"

SW_HOT void *sw_wq_pack(sw_wq_t *wq, sw_peer_t peer, uint64_t tag, size_t length)
{
    sw_ep_t *ep = sw_ep_ready(wq->engine, peer);
    if (sw_unlikely(!ep || wq->fenced))
        return NULL;
    sw_contact_t *contact = &ep->plugin_eps[SW_PLUGIN_TRANSFER].contact;
    if (!sw_eager_allowed(contact, length))
        return NULL;
    uint8_t *room = sw_frame_pack(
        ep, (sw_frame_header_t){SW_PLUGIN_TRANSFER, SW_FRAME_EAGER, sizeof tag, (uint32_t)length});
    return sw_likely(room) ? sw_eager_begin(contact, room, tag, length) : NULL;
}

bool sw_command_in_post(sw_command_t *command)
{
    const sw_request_t *request = sw_request_of(command);
    return request->state == SW_REQUEST_NEW && request->wq->engine->queues.in_call;
}

SW_HOT bool sw_wq_send(sw_wq_t *wq, uint32_t id, sw_peer_t peer, uint64_t tag, const void *data,
                       size_t length)
{
    sw_engine_t *engine = wq->engine;
    sw_ep_t *ep = sw_ep_ready(engine, peer);
    if (sw_unlikely(!ep || wq->fenced) ||
        !sw_transfer_send(&ep->plugin_eps[SW_PLUGIN_TRANSFER].contact, tag, data, length))
        return false;
    engine->work++;
    *sw_done_room(wq, 1) = id;
    return true;
}

SW_HOT void sw_wq_send_off(sw_wq_t *wq)
{
    sw_engine_t *engine = wq->engine;
    if (sw_unlikely(!sw_list_empty(&engine->queues.pending_eps))) {
        sw_transfer_renew_turn(engine->hosts[SW_PLUGIN_TRANSFER].state);
        sw_pending_retry(engine);
    }
    sw_list_each (ep, &engine->peers.dirty, sw_ep_t, dirty)
        sw_frames_flush(ep);
}

SW_HOT bool sw_wq_atomic(sw_wq_t *wq, uint32_t id, sw_peer_t peer, const sw_atomic_args_t *args,
                         uint64_t *old)
{
    sw_ep_t *ep = sw_ep_ready(wq->engine, peer);
    if (sw_unlikely(!ep || wq->fenced) ||
        !sw_transfer_atomic(&ep->plugin_eps[SW_PLUGIN_TRANSFER].contact, args, old))
        return false;
    wq->engine->work++;
    if (id == SW_ID_NONE)
        sw_frames_flush(ep); /* no pass may follow to wake the peer */
    else
        *sw_done_room(wq, 1) = id;
    return true;
}

/* NULL if the receive cannot have it. */
SW_ALWAYS_INLINE sw_recv_desc_t *take_desc(sw_wq_t *wq, uint32_t id_flags, uint64_t address,
                                           uint64_t length)
{
    sw_recv_desc_t *desc = &wq->descs[id_flags & SW_ID_NONE];
    if (sw_unlikely(wq->fenced || desc->wq))
        return NULL;
    desc->address = address;
    desc->length = (uint32_t)length;
    desc->id_flags = id_flags;
    wq->engine->work++;
    return desc;
}

/* Within one page, a buffer cannot leave the memory that it starts in. */
SW_ALWAYS_INLINE bool is_within_page(uint64_t address, uint64_t length)
{
    return sw_likely(length <= (~address & 4095));
}

SW_HOT void sw_wq_receive_masked(sw_wq_t *wq, uint32_t id_flags, sw_peer_t from, uint64_t tag,
                                 uint64_t mask, uint64_t address, uint64_t length)
{
    void *transfer = wq->engine->hosts[SW_PLUGIN_TRANSFER].state;
    /* Not too long for a receive descriptor, nor so high that the range might wrap. */
    bool plain = is_within_page(address, length) ||
                 ((length | address >> 31) >> 32 == 0 &&
                  sw_space_extent(&wq->engine->space, address, length) == length);
    sw_recv_desc_t *desc = plain ? take_desc(wq, id_flags, address, length) : NULL;
    if (desc) {
        desc->wq = wq;
        if ((mask == SW_TAG_EXACT && sw_transfer_post_quickly(transfer, desc, tag, from)) ||
            sw_transfer_post(transfer, desc, tag, mask, from))
            return;
        desc->wq = NULL;
    }
    sw_one_recv_t receive = {{tag, mask, from}, {address, length}};
    sw_wq_submit(wq, SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_RECV),
                 (sw_command_header_t){id_flags, SW_PEER_NONE}, &receive, sizeof receive);
}

SW_RARE sw_status_t receive_slowly(sw_wq_t *wq, uint32_t id_flags, sw_peer_t from, uint64_t tag,
                                   uint64_t address, uint64_t length)
{
    sw_wq_receive_masked(wq, id_flags, from, tag, SW_TAG_EXACT, address, length);
    return SW_OK;
}

SW_HOT sw_status_t sw_wq_receive(sw_wq_t *wq, uint32_t id_flags, sw_peer_t from, uint64_t tag,
                                 uint64_t address, uint64_t length)
{
    void *transfer = wq->engine->hosts[SW_PLUGIN_TRANSFER].state;
    sw_recv_desc_t *desc =
        is_within_page(address, length) ? take_desc(wq, id_flags, address, length) : NULL;
    if (sw_unlikely(!desc || !sw_transfer_post_quickly(transfer, desc, tag, from)))
        return receive_slowly(wq, id_flags, from, tag, address, length);
    desc->wq = wq;
    return SW_OK;
}

SW_HOT void sw_wq_expect(const sw_wq_t *wq, uint32_t id)
{
    sw_claim_line(&wq->descs[id]);
}

SW_HOT void *sw_wq_pointer(sw_wq_t *wq, uint64_t address, uint64_t length)
{
    return sw_space_pointer(&wq->engine->space, address, length);
}

/* ---- Receive descriptors ------------------------------------------------------------------ */

sw_status_t sw_recv_descs_create(sw_wq_t *wq)
{
    /* Not aligned_alloc: clearing would touch the pages of ids that are never used. */
    wq->desc_memory = calloc(wq->depth + 1, sizeof(sw_recv_desc_t));
    _Static_assert(sizeof(sw_recv_desc_t) == SW_SLOT_BYTES, "it is a cache line");
    wq->descs = (sw_recv_desc_t *)sw_round_up((uintptr_t)wq->desc_memory, sizeof(sw_recv_desc_t));
    return wq->desc_memory ? SW_OK : sw_fail_memory();
}

bool sw_recv_descs_cancel(sw_wq_t *wq, uint32_t id)
{
    bool all = id == SW_ID_NONE;
    bool any = false;
    uint64_t end = wq->descs ? sw_min(wq->depth, id + 1) : 0;
    for (uint64_t at = all ? 0 : id; at < end; at++) {
        if (wq->descs[at].wq) {
            sw_transfer_cancel(wq->engine->hosts[SW_PLUGIN_TRANSFER].state, &wq->descs[at]);
            any = true;
        }
    }
    return any;
}

SW_ALWAYS_INLINE sw_wq_t *release(sw_recv_desc_t *desc)
{
    sw_wq_t *wq = desc->wq;
    desc->wq = NULL;
    return wq;
}

SW_HOT bool sw_recv_desc_fill(sw_recv_desc_t *desc, const void *data, uint32_t length)
{
    void *buffer = sw_wq_pointer(desc->wq, desc->address, length);
    if (sw_unlikely(!buffer))
        return false;
    uint32_t id = desc->id_flags & SW_ID_NONE;
    if (sw_likely(length == desc->length)) {
        *sw_done_room(release(desc), 1) = id;
    } else {
        uint32_t *words = sw_done_room(release(desc), 2);
        words[0] = id | (uint32_t)SW_DONE_SHORT << SW_ID_BITS;
        words[1] = length;
    }
    sw_copy(buffer, data, length);
    return true;
}

SW_HOT bool sw_recv_desc_fill_wildcard(sw_recv_desc_t *desc, sw_peer_t from, uint64_t tag,
                                       const void *data, uint32_t length)
{
    void *buffer = sw_wq_pointer(desc->wq, desc->address, length);
    if (sw_unlikely(!buffer))
        return false;
    uint32_t first = (desc->id_flags & SW_ID_NONE) | (uint32_t)SW_DONE_WILDCARD << SW_ID_BITS;
    uint32_t *words = sw_done_room(release(desc), 1 + sw_done_extra(first));
    words[0] = first;
    *(sw_done_match_t *)(words + 1) = (sw_done_match_t){length, from, tag};
    sw_copy(buffer, data, length);
    return true;
}

SW_HOT void sw_recv_desc_carry(sw_recv_desc_t *desc, const void *data, uint32_t length)
{
    uint32_t first = (desc->id_flags & SW_ID_NONE) | length << SW_ID_BITS;
    uint32_t *words = sw_done_room(release(desc), 1 + (length + 3) / 4);
    words[0] = first;
    sw_copy(words + 1, data, length);
}

void sw_recv_desc_complete(sw_recv_desc_t *desc, sw_status_t status, const sw_result_t *result,
                           const void *reply, size_t reply_length)
{
    sw_wq_t *wq = release(desc);
    if (status != SW_OK)
        sw_stats_fail(&wq->engine->page->stats, status);
    sw_completion_post(wq, desc->id_flags & SW_ID_NONE, status, result, reply, reply_length);
}

sw_command_t *sw_recv_desc_expand(sw_recv_desc_t *desc)
{
    sw_request_t *request =
        sw_request_create(desc->wq, SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_RECV),
                          (sw_command_header_t){desc->id_flags, SW_PEER_NONE}, NULL, 0);
    sw_wq_t *wq = release(desc);
    if (!request)
        return NULL;
    sw_request_keep(request, &wq->local, SW_REQUEST_PENDING);
    return &request->command;
}
