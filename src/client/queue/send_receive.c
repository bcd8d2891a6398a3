/* Posting sends and receives. Each rarer case is a function of its own, reached by a jump, so that
 * the common ones save few registers. */
#include "client/queue/post.h"

enum { FIRST_SLOT_DATA = SW_FIRST_SLOT - sizeof(sw_command_header_t) - sizeof(sw_send_args_t) };

/* Whether admit() would let it through. A lost worker's commands all go by the ring. */
SW_ALWAYS_INLINE bool is_plain(const sw_queue_t *queue, const void *buffer, unsigned flags)
{
    return sw_likely(queue && buffer && !(flags & ~(unsigned)SW_QUIET) &&
                     queue->free_count > queue->packed &&
                     queue->worker->generation == sw_generation);
}

/* Whether it can go in the ring's next slot, and is for one peer and from host memory. */
SW_ALWAYS_INLINE bool suits_ring(const sw_queue_t *queue, sw_peer_t peer, const void *buffer)
{
    const sw_ring_t *ring = &queue->shared.commands;
    /* Relaxed: any other status sends the caller on to admit(). */
    return sw_likely(ring->position - ring->seen < ring->capacity && peer != SW_PEER_NONE &&
                     peer != SW_PEER_ANY && !sw_bounds_hold(&queue->worker->gpu, buffer) &&
                     atomic_load_explicit(&queue->worker->status, memory_order_relaxed) == SW_OK);
}

/* Takes the next free id for an inline worker's command. */
SW_ALWAYS_INLINE uint32_t record_plain(sw_queue_t *queue, uint32_t op, sw_peer_t peer, uint64_t tag,
                                       size_t length, unsigned flags, uint64_t cookie)
{
    queue->refused = false;
    return take_id(queue, &(parts_t){.label = SW_LABEL(SW_PLUGIN_TRANSFER, op), .flags = flags},
                   &(sw_slot_t){.cookie = cookie, .length = length, .tag = tag, .peer = peer});
}

SW_RARE sw_status_t post_send(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, const void *buffer,
                              size_t length, unsigned flags, uint64_t cookie)
{
    sw_send_args_t args = {tag, 0};
    return transfer(queue, SW_OP_SEND, peer, &args, sizeof args, buffer, length, flags, 0, cookie);
}

SW_RARE sw_status_t send_inline(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, const void *buffer,
                                size_t length, unsigned flags, uint64_t cookie)
{
    sw_wq_t *wq = queue->wq;
    sw_wq_anticipate(wq, peer);
    const void *data = sw_wq_pointer(wq, (uintptr_t)buffer, length);
    if (!data || !sw_wq_send(wq, queue->free_ids[queue->free_count - 1], peer, tag, data, length))
        return post_send(queue, peer, tag, buffer, length, flags, cookie);
    record_plain(queue, SW_OP_SEND, peer, tag, length, flags, cookie);
    return SW_OK;
}

SW_RARE sw_status_t send_by_ring(sw_queue_t *queue, sw_peer_t peer, uint64_t tag,
                                 const void *buffer, size_t length, unsigned flags, uint64_t cookie)
{
    if (!suits_ring(queue, peer, buffer) || length - 8 > FIRST_SLOT_DATA - 8 || queue->fences > 0)
        return post_send(queue, peer, tag, buffer, length, flags, cookie);
    sw_send_args_t args = {tag, 0};
    parts_t parts;
    sw_slot_t slot;
    describe(SW_OP_SEND, peer, &args, sizeof args, flags | SW_CARRIED, cookie, &parts, &slot);
    parts.tail = buffer;
    parts.tail_length = slot.length = length;
    return post_to_ring(queue, &parts, &slot);
}

SW_ALWAYS_INLINE sw_status_t send_directly(sw_queue_t *queue, sw_peer_t peer, uint64_t tag,
                                           const void *buffer, size_t length, unsigned flags,
                                           uint64_t cookie)
{
    sw_wq_t *wq = queue->wq;
    void *room = flags == SW_QUIET && !sw_bounds_hold(&queue->worker->gpu, buffer)
                     ? sw_wq_pack(wq, peer, tag, length)
                     : NULL;
    if (!room)
        return send_inline(queue, peer, tag, buffer, length, flags, cookie);
    queue->refused = false;
    queue->packed++;
    queue->posted++;
    queue->bytes_out += length;
    sw_copy(room, buffer, length);
    return SW_OK;
}

SW_ALWAYS_INLINE sw_status_t send_adaptively(sw_queue_t *queue, sw_peer_t peer, uint64_t tag,
                                             const void *buffer, size_t length, unsigned flags,
                                             uint64_t cookie)
{
    if (sw_unlikely(!sw_queue_enter(queue))) {
        sw_driver_note_ring_post(&queue->driver);
        return send_by_ring(queue, peer, tag, buffer, length, flags, cookie);
    }
    sw_status_t status = send_directly(queue, peer, tag, buffer, length, flags, cookie);
    sw_queue_leave(queue, true);
    return status;
}

sw_status_t sw_send(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, const void *buffer,
                    size_t length, unsigned flags, uint64_t cookie)
{
    if (!is_plain(queue, buffer, flags))
        return post_send(queue, peer, tag, buffer, length, flags, cookie);
    if (queue->wq)
        return send_directly(queue, peer, tag, buffer, length, flags, cookie);
    if (queue->adaptive)
        return send_adaptively(queue, peer, tag, buffer, length, flags, cookie);
    return send_by_ring(queue, peer, tag, buffer, length, flags, cookie);
}

sw_status_t sw_send_imm(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, uint32_t immediate,
                        const void *buffer, size_t length, unsigned flags, uint64_t cookie)
{
    sw_send_args_t args = {tag, immediate};
    return transfer(queue, SW_OP_SEND, peer, &args, sizeof args, buffer, length, flags,
                    SW_HAS_IMMEDIATE, cookie);
}

SW_RARE sw_status_t post_receive(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, uint64_t mask,
                                 void *buffer, size_t length, unsigned flags, uint64_t cookie)
{
    sw_recv_args_t args = {tag, mask, peer};
    return transfer(queue, SW_OP_RECV, peer, &args, sizeof args, buffer, length, flags, 0, cookie);
}

SW_ALWAYS_INLINE void expect_later_posts(const sw_queue_t *queue)
{
    enum { AHEAD = 16 };
    if (queue->free_count > AHEAD) {
        uint32_t id = queue->free_ids[queue->free_count - AHEAD];
        sw_claim_line(&queue->slots[id]);
        sw_wq_expect(queue->wq, id);
    }
}

SW_RARE sw_status_t receive_by_ring(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, uint64_t mask,
                                    void *buffer, size_t length, unsigned flags, uint64_t cookie)
{
    if (!suits_ring(queue, peer, buffer) || length > CARRY_MAPPED || flags != 0)
        return post_receive(queue, peer, tag, mask, buffer, length, flags, cookie);
    sw_recv_args_t args = {tag, mask, peer};
    sw_span_t span = {(uintptr_t)buffer, length};
    parts_t parts;
    sw_slot_t slot;
    describe(SW_OP_RECV, peer, &args, sizeof args, SW_CARRY_BACK, cookie, &parts, &slot);
    parts.tail = &span;
    parts.tail_length = sizeof span;
    slot.length = length;
    slot.reply = buffer;
    return post_to_ring(queue, &parts, &slot);
}

SW_ALWAYS_INLINE sw_status_t receive_directly(sw_queue_t *queue, sw_peer_t peer, uint64_t tag,
                                              void *buffer, size_t length, unsigned flags,
                                              uint64_t cookie)
{
    sw_wq_t *wq = queue->wq;
    if (sw_unlikely(sw_queue_exceeds_cache(queue)))
        expect_later_posts(queue);
    uint32_t id = record_plain(queue, SW_OP_RECV, peer, tag, length, flags, cookie);
    return sw_wq_receive(wq, id, peer, tag, (uintptr_t)buffer, length);
}

SW_ALWAYS_INLINE sw_status_t receive_adaptively(sw_queue_t *queue, sw_peer_t peer, uint64_t tag,
                                                uint64_t mask, void *buffer, size_t length,
                                                unsigned flags, uint64_t cookie)
{
    if (sw_unlikely(!sw_queue_enter(queue))) {
        sw_driver_note_ring_post(&queue->driver);
        return receive_by_ring(queue, peer, tag, mask, buffer, length, flags, cookie);
    }
    sw_status_t status = receive_directly(queue, peer, tag, buffer, length, flags, cookie);
    sw_queue_leave(queue, true);
    return status;
}

SW_RARE sw_status_t receive_masked(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, uint64_t mask,
                                   void *buffer, size_t length, unsigned flags, uint64_t cookie)
{
    bool entered = !queue->wq && queue->adaptive && sw_queue_enter(queue);
    if (!queue->wq)
        return post_receive(queue, peer, tag, mask, buffer, length, flags, cookie);
    uint32_t id = record_plain(queue, SW_OP_RECV, peer, tag, length, flags, cookie);
    sw_wq_receive_masked(queue->wq, id, peer, tag, mask, (uintptr_t)buffer, length);
    if (entered)
        sw_queue_leave(queue, true);
    return SW_OK;
}

sw_status_t sw_recv(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, uint64_t mask, void *buffer,
                    size_t length, unsigned flags, uint64_t cookie)
{
    if (!is_plain(queue, buffer, flags) || peer == SW_PEER_NONE)
        return post_receive(queue, peer, tag, mask, buffer, length, flags, cookie);
    if (mask != SW_TAG_EXACT)
        return receive_masked(queue, peer, tag, mask, buffer, length, flags, cookie);
    if (queue->wq)
        return receive_directly(queue, peer, tag, buffer, length, flags, cookie);
    if (queue->adaptive)
        return receive_adaptively(queue, peer, tag, mask, buffer, length, flags, cookie);
    return receive_by_ring(queue, peer, tag, mask, buffer, length, flags, cookie);
}
