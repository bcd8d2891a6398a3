/* Posting every command but sends and receives. */
#include "client/queue/post.h"

sw_status_t sw_fail_flags(unsigned flags)
{
    return sw_fail(SW_ERR_INVALID, "0x%x is not a valid set of flags for this call", flags);
}

__attribute__((noinline)) sw_status_t sw_post_list(sw_queue_t *queue, uint32_t op, sw_peer_t peer,
                                                   const void *args, size_t args_length,
                                                   const struct iovec *list, size_t count,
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

/* The old value waits in the command's slot, so the completion needs no record of its own. A lone
 * atomic even skips the pass that would hand it over, though not so often that the worker's other
 * duties starve. */
SW_ALWAYS_INLINE bool apply_directly(sw_queue_t *queue, sw_peer_t peer,
                                     const sw_atomic_args_t *args, unsigned flags, uint64_t cookie)
{
    enum { PASS_EVERY = 16 };
    bool entered = !queue->wq && queue->adaptive && sw_queue_enter(queue);
    bool lone =
        queue->free_count == queue->depth && queue->packed == 0 && queue->posted % PASS_EVERY != 0;
    uint32_t id = queue->free_ids[queue->free_count - 1];
    uint64_t old;
    bool applied = queue->wq && sw_wq_atomic(queue->wq, lone ? SW_ID_NONE : id, peer, args, &old);
    if (applied)
        header_of(queue,
                  &(parts_t){.label = SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_ATOMIC), .flags = flags},
                  &(sw_slot_t){.cookie = cookie, .length = sizeof old, .tag = old, .peer = peer});
    if (applied && lone) {
        queue->batch[0] = id;
        queue->batch_next = 0;
        queue->batch_count = 1;
    }
    if (entered)
        sw_queue_leave(queue, !lone);
    return applied;
}

sw_status_t sw_atomic(sw_queue_t *queue, sw_peer_t peer, sw_remote_t target, sw_atomic_op_t op,
                      uint64_t operand, uint64_t compare, unsigned flags, uint64_t cookie)
{
    sw_atomic_args_t args = {target, operand, compare, op};
    sw_status_t status = admit(queue, flags, 0);
    if (sw_unlikely(status != SW_OK) || apply_directly(queue, peer, &args, flags, cookie))
        return status;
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

void sw_queue_submit(sw_queue_t *queue)
{
    if (sw_unlikely(!queue || queue->worker->generation != sw_generation))
        return;
    bool entered = !queue->wq && queue->adaptive && sw_queue_enter(queue);
    if (queue->wq)
        sw_wq_send_off(queue->wq);
    if (!entered)
        return;
    bool outstanding = sw_queue_outstanding(queue);
    sw_queue_leave(queue, outstanding);
    if (outstanding)
        sw_helper_alert(queue->adaptive);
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
