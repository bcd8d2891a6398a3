/* Posting commands. */
#include "base/system.h"
#include "client/show.h"

#include <inttypes.h>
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

static sw_status_t bad_flags(unsigned flags)
{
    return sw_fail(SW_ERR_INVALID, "0x%x is not a valid set of flags for this call", flags);
}

SW_ALWAYS_INLINE sw_status_t admit(sw_queue_t *queue, unsigned flags, unsigned allowed)
{
    if (sw_unlikely(!queue))
        return sw_fail_null("a post");
    if (sw_unlikely(flags & ~(allowed | SW_QUIET)))
        return bad_flags(flags);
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
    if (sw_bell_ring_unfenced(&queue->worker->page->bell))
        sw_event_raise(queue->worker->doorbell);
    return SW_OK;
}

/* Takes an id for the command unless `slot` is NULL; see admit(). */
SW_ALWAYS_INLINE sw_status_t post(sw_queue_t *queue, const parts_t *parts, const sw_slot_t *slot)
{
    size_t length = parts->args_length + parts->tail_length;
    if (queue->port) {
        write_args((uint8_t *)queue->staging, parts);
        sw_port_submit(queue->port, parts->label, header_of(queue, parts, slot), queue->staging,
                       length);
        return SW_OK;
    }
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
        worker->config.placement == SW_WORKER_THREAD || sw_bounds_hold(&worker->mapped, buffer);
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

SW_ALWAYS_INLINE void describe(uint32_t op, sw_peer_t peer, const void *args, size_t args_length,
                               unsigned flags, uint64_t cookie, parts_t *parts, sw_slot_t *slot)
{
    *slot = (sw_slot_t){.cookie = cookie, .peer = peer};
    if (op == SW_OP_SEND || op == SW_OP_RECV)
        memcpy(&slot->tag, args, sizeof slot->tag); /* both begin with it */
    *parts = (parts_t){.label = SW_LABEL(SW_PLUGIN_TRANSFER, op),
                       .peer = op == SW_OP_RECV ? SW_PEER_NONE : peer,
                       .flags = flags,
                       .args = args,
                       .args_length = args_length};
}

SW_RARE sw_status_t post_list(sw_queue_t *queue, uint32_t op, sw_peer_t peer, const void *args,
                              size_t args_length, const struct iovec *list, size_t count,
                              unsigned flags, uint64_t cookie)
{
    parts_t parts;
    sw_slot_t slot;
    describe(op, peer, args, args_length, flags, cookie, &parts, &slot);
    if (count > SW_MAX_IOV)
        return sw_fail(SW_ERR_LIMIT, "a list holds at most %d buffers, not %zu", SW_MAX_IOV, count);
    for (size_t i = 0; i < count; i++) {
        if (!list[i].iov_base && list[i].iov_len > 0)
            return sw_fail(SW_ERR_INVALID, "buffer %zu of the list is null", i);
        slot.length += list[i].iov_len;
    }
    parts.tail = list;
    parts.tail_length = count * sizeof *list;
    return post(queue, &parts, &slot);
}

/* Posts a command of the transfer plugin, whose arguments are followed by its data or their place.
 */
SW_ALWAYS_INLINE sw_status_t transfer(sw_queue_t *queue, uint32_t op, sw_peer_t peer,
                                      const void *args, size_t args_length, const void *buffer,
                                      size_t length, unsigned flags, unsigned own_flags,
                                      uint64_t cookie)
{
    bool inward = op == SW_OP_RECV || op == SW_OP_GET;
    if (sw_unlikely(!buffer && length > 0))
        return sw_fail(SW_ERR_INVALID, "a buffer of %zu bytes is null", length);
    if (sw_unlikely(peer == SW_PEER_NONE || (peer == SW_PEER_ANY && op != SW_OP_RECV)))
        return sw_fail(SW_ERR_INVALID, "this command needs one particular peer");
    sw_status_t status = admit(queue, flags, SW_IOV | (op == SW_OP_PUT_SIGNAL ? SW_SIGNAL_ADD : 0));
    if (sw_unlikely(status != SW_OK))
        return status;

    if (queue->port && !inward)
        sw_port_anticipate(queue->port);

    parts_t parts;
    sw_slot_t slot;
    describe(op, peer, args, args_length, flags | own_flags, cookie, &parts, &slot);
    if (sw_unlikely(flags & SW_IOV)) {
        uint64_t words[sizeof(sw_put_signal_args_t) / 8];
        write_args((uint8_t *)words, &parts);
        return post_list(queue, op, peer, words, args_length, buffer, length, parts.flags, cookie);
    }
    sw_span_t span = {(uintptr_t)buffer, length};
    parts.tail = &span;
    parts.tail_length = sizeof span;
    slot.length = length;
    if (queue->port)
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

/* Posts a command that has arguments only. */
static sw_status_t simple(sw_queue_t *queue, uint32_t label, sw_peer_t peer, const void *args,
                          size_t args_length, unsigned flags, sw_slot_t slot)
{
    sw_status_t status = admit(queue, flags, 0);
    if (sw_unlikely(status != SW_OK))
        return status;
    parts_t parts = {
        .label = label, .peer = peer, .flags = flags, .args = args, .args_length = args_length};
    return post(queue, &parts, &slot);
}

/* ---- Sends and receives, with their common cases -------------------------------------------
 *
 * Each case is a function of its own, reached by a jump, so that it saves few registers. */

enum { FIRST_SLOT_DATA = SW_SLOT_BYTES - 8 - sizeof(sw_command_header_t) - sizeof(sw_send_args_t) };

/* Whether admit() would let it through. Only a worker that is not inline can also be lost. */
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
    sw_port_t *port = queue->port;
    sw_port_anticipate(port);
    const void *data = sw_port_pointer(port, (uintptr_t)buffer, length);
    if (!data ||
        !sw_port_send(port, queue->free_ids[queue->free_count - 1], peer, tag, data, length))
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

sw_status_t sw_send(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, const void *buffer,
                    size_t length, unsigned flags, uint64_t cookie)
{
    if (!is_plain(queue, buffer, flags))
        return post_send(queue, peer, tag, buffer, length, flags, cookie);
    sw_port_t *port = queue->port;
    if (!port)
        return send_by_ring(queue, peer, tag, buffer, length, flags, cookie);
    void *room = flags == SW_QUIET && sw_port_reaches_all(port)
                     ? sw_port_pack(port, peer, tag, length)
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
        sw_port_expect(queue->port, id);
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

sw_status_t sw_recv(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, uint64_t mask, void *buffer,
                    size_t length, unsigned flags, uint64_t cookie)
{
    if (!is_plain(queue, buffer, flags) || mask != SW_TAG_EXACT || peer == SW_PEER_NONE)
        return post_receive(queue, peer, tag, mask, buffer, length, flags, cookie);
    sw_port_t *port = queue->port;
    if (!port)
        return receive_by_ring(queue, peer, tag, mask, buffer, length, flags, cookie);
    if (sw_unlikely(sw_queue_crowded(queue)))
        expect_later_posts(queue);
    uint32_t id = record_plain(queue, SW_OP_RECV, peer, tag, length, flags, cookie);
    return sw_port_receive(port, id, peer, tag, (uintptr_t)buffer, length);
}

/* ---- The other commands ------------------------------------------------------------------- */

sw_status_t sw_put(sw_queue_t *queue, sw_peer_t peer, sw_remote_t target, const void *buffer,
                   size_t length, unsigned flags, uint64_t cookie)
{
    return transfer(queue, SW_OP_PUT, peer, &target, sizeof target, buffer, length, flags, 0,
                    cookie);
}

sw_status_t sw_put_signal(sw_queue_t *queue, sw_peer_t peer, sw_remote_t target, const void *buffer,
                          size_t length, sw_remote_t signal, uint64_t value, unsigned flags,
                          uint64_t cookie)
{
    sw_put_signal_args_t args = {target, signal, value};
    return transfer(queue, SW_OP_PUT_SIGNAL, peer, &args, sizeof args, buffer, length, flags, 0,
                    cookie);
}

sw_status_t sw_put_imm(sw_queue_t *queue, sw_peer_t peer, sw_remote_t target, const void *buffer,
                       size_t length, uint64_t tag, uint32_t immediate, unsigned flags,
                       uint64_t cookie)
{
    sw_put_imm_args_t args = {target, {tag, immediate}};
    return transfer(queue, SW_OP_PUT_IMM, peer, &args, sizeof args, buffer, length, flags, 0,
                    cookie);
}

sw_status_t sw_get(sw_queue_t *queue, sw_peer_t peer, sw_remote_t source, void *buffer,
                   size_t length, unsigned flags, uint64_t cookie)
{
    return transfer(queue, SW_OP_GET, peer, &source, sizeof source, buffer, length, flags, 0,
                    cookie);
}

sw_status_t sw_atomic(sw_queue_t *queue, sw_peer_t peer, sw_remote_t target, sw_atomic_op_t op,
                      uint64_t operand, uint64_t compare, unsigned flags, uint64_t cookie)
{
    sw_atomic_args_t args = {target, operand, compare, op};
    return simple(queue, SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_ATOMIC), peer, &args, sizeof args,
                  flags, (sw_slot_t){.cookie = cookie, .peer = peer});
}

sw_status_t sw_signal_wait(sw_queue_t *queue, sw_peer_t from, const uint64_t *signal,
                           sw_compare_t compare, uint64_t value, unsigned flags, uint64_t cookie)
{
    if (!signal)
        return sw_fail_null(__func__);
    sw_wait_args_t args = {(uintptr_t)signal, value, from, compare};
    return simple(queue, SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_SIGNAL_WAIT), SW_PEER_NONE, &args,
                  sizeof args, flags, (sw_slot_t){.cookie = cookie, .peer = from, .tag = value});
}

sw_status_t sw_flush(sw_queue_t *queue, unsigned flags, uint64_t cookie)
{
    return simple(queue, SW_LABEL(SW_PLUGIN_ENGINE, SW_OP_FLUSH), SW_PEER_NONE, NULL, 0, flags,
                  (sw_slot_t){.cookie = cookie});
}

sw_status_t sw_fence(sw_queue_t *queue, unsigned flags, uint64_t cookie)
{
    sw_status_t status = simple(queue, SW_LABEL(SW_PLUGIN_ENGINE, SW_OP_FENCE), SW_PEER_NONE, NULL,
                                0, flags, (sw_slot_t){.cookie = cookie, .flags = SW_SLOT_FENCE});
    if (status == SW_OK)
        queue->fences++;
    return status;
}

sw_status_t sw_queue_expect(sw_queue_t *queue, uint32_t op, uint64_t subject, sw_peer_t peer,
                            unsigned flags, uint64_t cookie)
{
    sw_engine_args_t args = {subject};
    return simple(queue, SW_LABEL(SW_PLUGIN_ENGINE, op), SW_PEER_NONE, &args, sizeof args, flags,
                  (sw_slot_t){.cookie = cookie, .peer = peer});
}

sw_status_t sw_peer_watch(sw_queue_t *queue, sw_peer_t peer, unsigned flags, uint64_t cookie)
{
    return sw_queue_expect(queue, SW_OP_WATCH, peer, peer, flags, cookie);
}

sw_status_t sw_call(sw_queue_t *queue, sw_peer_t peer, uint32_t plugin, uint32_t op,
                    const void *args, size_t args_length, void *reply, size_t reply_capacity,
                    unsigned flags, uint64_t cookie)
{
    if ((!args && args_length > 0) || (!reply && reply_capacity > 0))
        return sw_fail_null(__func__);
    if (plugin == SW_PLUGIN_TRANSFER || plugin >= SW_MAX_PLUGINS || op > UINT8_MAX)
        return sw_fail(SW_ERR_INVALID, "command %u of plugin %u cannot be called", op, plugin);
    if (args_length > SW_MAX_CALL)
        return sw_fail(SW_ERR_LIMIT, "a command's arguments are at most %d bytes, not %zu",
                       SW_MAX_CALL, args_length);
    return simple(queue, SW_LABEL(plugin, op), peer, args, args_length, flags,
                  (sw_slot_t){.cookie = cookie,
                              .reply = reply,
                              .length = reply_capacity,
                              .peer = peer,
                              .flags = SW_SLOT_CALL});
}

sw_status_t sw_queue_withdraw(sw_queue_t *queue, uint32_t id)
{
    sw_engine_args_t args = {id};
    parts_t parts = {.label = SW_LABEL(SW_PLUGIN_ENGINE, SW_OP_CANCEL),
                     .args = &args,
                     .args_length = sizeof args};
    sw_status_t status = sw_worker_check(queue->worker);
    return status == SW_OK ? post(queue, &parts, NULL) : status;
}

sw_status_t sw_cancel(sw_queue_t *queue, uint64_t cookie)
{
    if (!queue)
        return sw_fail_null(__func__);
    /* From where the last search ended, so that canceling many in turn takes linear time. */
    for (uint32_t step = 0; step < queue->depth; step++) {
        uint32_t id = (queue->search + step) % queue->depth;
        if ((queue->slots[id].flags & SW_SLOT_BUSY) && queue->slots[id].cookie == cookie) {
            queue->search = id + 1;
            return sw_queue_withdraw(queue, id);
        }
    }
    return sw_fail(SW_ERR_NOT_FOUND, "no command with cookie %" PRIu64 " is in flight", cookie);
}
