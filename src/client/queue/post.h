/* What every post is made of. It is inlined into each call, where most of it folds away. */
#ifndef SW_CLIENT_QUEUE_POST_H
#define SW_CLIENT_QUEUE_POST_H

#include "base/system.h"
#include "client/queue/show.h"

#include <sys/uio.h>

/* Data this small rides in the ring: where the worker can read it in place that only saves a cache
 * miss, and elsewhere it saves a system call. */
enum { CARRY_MAPPED = 256, CARRY_ORDINARY = 8192 };

_Static_assert(sizeof(struct iovec) == sizeof(sw_span_t), "a list is passed on as it is");

typedef struct {
    uint32_t label;
    sw_peer_t peer; /* that it is addressed to */
    unsigned flags;
    const void *args, *tail;
    size_t args_length, tail_length;
} parts_t;

sw_status_t sw_fail_flags(unsigned flags) __attribute__((cold));

SW_ALWAYS_INLINE sw_status_t admit(sw_queue_t *queue, unsigned flags, unsigned allowed)
{
    if (sw_unlikely(!queue))
        return sw_fail_null("a post");
    if (sw_unlikely(flags & ~(allowed | SW_QUIET)))
        return sw_fail_flags(flags);
    sw_status_t status = sw_worker_check(queue->worker);
    if (sw_likely(status != SW_OK || queue->free_count > queue->packed))
        return status;
    sw_queue_reclaim(queue);
    queue->refused = queue->free_count == 0;
    queue->cramped = false;
    return queue->refused ? SW_ERR_AGAIN : SW_OK;
}

SW_ALWAYS_INLINE void write_args(uint8_t *to, const parts_t *parts)
{
    if (__builtin_constant_p(parts->args_length) && parts->args_length % 8 == 0) {
        /* By words, which the compiler then takes from registers rather than through the stack. */
#pragma GCC unroll 8
        for (size_t at = 0; at < parts->args_length; at += 8)
            memcpy(to + at, (const uint8_t *)parts->args + at, 8);
    } else {
        sw_copy(to, parts->args, parts->args_length);
    }
    sw_copy(to + parts->args_length, parts->tail, parts->tail_length);
}

SW_ALWAYS_INLINE uint32_t take_id(sw_queue_t *queue, const parts_t *parts, const sw_slot_t *slot)
{
    uint32_t id = queue->free_ids[--queue->free_count];
    uint32_t label = parts->label;
    sw_slot_t *kept = &queue->slots[id];
    kept->cookie = slot->cookie;
    kept->reply = slot->reply;
    kept->length = slot->length;
    kept->tag = slot->tag;
    kept->peer = slot->peer;
    kept->flags = slot->flags | SW_SLOT_BUSY | (parts->flags & SW_QUIET ? SW_SLOT_QUIET : 0) |
                  label << SW_SLOT_LABEL_SHIFT;
    queue->newest[queue->posted % SW_NEWEST_KEPT] = id;
    kept->sequence = (uint32_t)queue->posted++;
    /* Relaxed: it only dates the command. */
    kept->tick = atomic_load_explicit(&sw_tick, memory_order_relaxed);
    if (label == SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_GET))
        queue->bytes_in += slot->length;
    else if (label < SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_GET) &&
             label != SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_RECV))
        queue->bytes_out += slot->length;
    return id;
}

SW_ALWAYS_INLINE sw_command_header_t header_of(sw_queue_t *queue, const parts_t *parts,
                                               const sw_slot_t *slot)
{
    queue->refused = false;
    uint32_t id = slot ? take_id(queue, parts, slot) : SW_ID_NONE;
    return (sw_command_header_t){id | parts->flags << SW_ID_BITS, parts->peer};
}

/* The ring has room for it. */
SW_ALWAYS_INLINE sw_status_t post_to_ring(sw_queue_t *queue, const parts_t *parts,
                                          const sw_slot_t *slot)
{
    sw_ring_t *ring = &queue->shared.commands;
    uint8_t *body = sw_ring_body(ring);
    sw_claim_line(body);
    sw_command_header_t header = header_of(queue, parts, slot);
    memcpy(body, &header, sizeof header);
    write_args(body + sizeof header, parts);
    sw_ring_publish(ring, sizeof header + parts->args_length + parts->tail_length, parts->label);
    sw_ring_claim_ahead(ring);
    if (sw_doorbell_ring_unfenced(&queue->worker->page->doorbell))
        sw_event_raise(queue->worker->wake_event);
    return SW_OK;
}

/* Takes an id for the command unless `slot` is NULL; see admit(). */
SW_ALWAYS_INLINE sw_status_t post(sw_queue_t *queue, const parts_t *parts, const sw_slot_t *slot)
{
    size_t length = parts->args_length + parts->tail_length;
    bool entered = !queue->wq && queue->adaptive && sw_queue_enter(queue);
    if (queue->wq) {
        write_args((uint8_t *)queue->staging, parts);
        sw_wq_submit(queue->wq, parts->label, header_of(queue, parts, slot), queue->staging,
                     length);
        if (entered)
            sw_queue_leave(queue, true);
        return SW_OK;
    }
    if (queue->adaptive)
        sw_driver_note_ring_post(&queue->driver);
    if (sw_likely(sw_ring_reserve(&queue->shared.commands, sizeof(sw_command_header_t) + length)))
        return post_to_ring(queue, parts, slot);
    queue->refused = queue->cramped = true;
    return SW_ERR_AGAIN;
}

SW_ALWAYS_INLINE size_t carry_limit(const sw_queue_t *queue, const void *buffer)
{
    const sw_worker_t *worker = queue->worker;
    if (sw_bounds_hold(&worker->gpu, buffer))
        return 0;
    bool mapped =
        worker->config.placement != SW_WORKER_PROCESS || sw_bounds_hold(&worker->mapped, buffer);
    return mapped ? CARRY_MAPPED : CARRY_ORDINARY;
}

SW_ALWAYS_INLINE bool may_carry(sw_queue_t *queue, const void *buffer, size_t length)
{
    /* Behind a fence, an earlier get may have yet to fill the buffer. */
    if (length > carry_limit(queue, buffer) || queue->fences > 0)
        return false;
    /* Carried data never takes the room that the queue's depth promises to other commands, nor that
     * of commands which have completed in a turn whose slots the worker has yet to hand back. */
    uint64_t kept = ((uint64_t)queue->depth + SW_COMMANDS_PER_TURN) * SW_SLOTS_PER_COMMAND;
    return length <= SW_SLOT_BYTES ||
           sw_ring_has_room(&queue->shared.commands, SW_RECORD_SLOTS(length) + 1 + kept);
}

SW_ALWAYS_INLINE bool is_receive(uint32_t op)
{
    return op == SW_OP_RECV || op == SW_OP_RECV_CLAIMED;
}

SW_ALWAYS_INLINE void describe(uint32_t op, sw_peer_t peer, const void *args, size_t args_length,
                               unsigned flags, uint64_t cookie, parts_t *parts, sw_slot_t *slot)
{
    *slot = (sw_slot_t){.cookie = cookie, .peer = peer};
    if (op == SW_OP_SEND || op == SW_OP_RECV)
        memcpy(&slot->tag, args, sizeof slot->tag); /* both begin with it */
    *parts = (parts_t){.label = SW_LABEL(SW_PLUGIN_TRANSFER, op),
                       .peer = is_receive(op) ? SW_PEER_NONE : peer,
                       .flags = flags,
                       .args = args,
                       .args_length = args_length};
}

sw_status_t sw_post_list(sw_queue_t *queue, uint32_t op, sw_peer_t peer, const void *args,
                         size_t args_length, const struct iovec *list, size_t count, unsigned flags,
                         uint64_t cookie);

/* Posts a command of the transfer plugin, whose arguments are followed by its data or their place.
 */
SW_ALWAYS_INLINE sw_status_t transfer(sw_queue_t *queue, uint32_t op, sw_peer_t peer,
                                      const void *args, size_t args_length, const void *buffer,
                                      size_t length, unsigned flags, unsigned own_flags,
                                      uint64_t cookie)
{
    bool inward = is_receive(op) || op == SW_OP_GET;
    if (sw_unlikely(!buffer && length > 0))
        return sw_fail(SW_ERR_INVALID, "a buffer of %zu bytes is null", length);
    if (sw_unlikely(peer == SW_PEER_NONE || (peer == SW_PEER_ANY && !is_receive(op))))
        return sw_fail(SW_ERR_INVALID, "this command needs one particular peer");
    sw_status_t status = admit(queue, flags,
                               SW_IOV | (op == SW_OP_PUT_SIGNAL ? SW_SIGNAL_ADD : 0) |
                                   (op == SW_OP_SEND ? SW_SYNC : 0));
    if (sw_unlikely(status != SW_OK))
        return status;

    if (queue->wq && !inward)
        sw_wq_anticipate(queue->wq, peer);

    parts_t parts;
    sw_slot_t slot;
    describe(op, peer, args, args_length, flags | own_flags, cookie, &parts, &slot);
    if (sw_unlikely(flags & SW_IOV)) {
        uint64_t words[sizeof(sw_put_signal_args_t) / 8];
        write_args((uint8_t *)words, &parts);
        return sw_post_list(queue, op, peer, words, args_length, buffer, length, parts.flags,
                            cookie);
    }
    sw_span_t span = {(uintptr_t)buffer, length};
    parts.tail = &span;
    parts.tail_length = sizeof span;
    slot.length = length;
    if (queue->wq)
        return post(queue, &parts, &slot);

    if (!inward && may_carry(queue, buffer, length)) {
        parts.flags |= SW_CARRIED;
        parts.tail = buffer;
        parts.tail_length = length;
        return post(queue, &parts, &slot);
    }
    if (op == SW_OP_RECV && !(flags & SW_QUIET)) {
        size_t limit = carry_limit(queue, buffer);
        if (limit == CARRY_ORDINARY || length <= limit) {
            parts.flags |= SW_CARRY_BACK;
            slot.reply = (void *)buffer;
        }
    }
    return post(queue, &parts, &slot);
}

#endif
