/* Sidewire from inside a CUDA kernel. The calls mirror sidewire.h, where their meaning is given.
 *
 * - `queue` comes from sw_gpu_queue_device(). Any number of threads, blocks and kernels share it.
 * - A call is one thread's. As sw_dev_put<SW_WARP>() or <SW_BLOCK>() it is made by all 32 threads
 *   of a warp or all of a block, with the same arguments: they do it once, share the copying, and
 *   all get the result. It synchronizes them.
 * - Outgoing data of up to SW_DEV_INLINE (256) bytes is copied during the call and may be anywhere,
 *   even a local variable. Every other buffer lies in a GPU or pinned region, and belongs to
 *   Sidewire until the command completes.
 * - A post with a ticket gets its completion from sw_dev_wait() or sw_dev_test(), which one thread
 *   or group must call until it has come. Without one, sw_dev_flush() says when it is complete and
 *   whether it failed.
 * - A ticket (sw_dev_ticket_t) is a plain value. At most the queue's `depth` are out at once, and a
 *   flush holds one while it waits.
 * - A post waits for room, and for its ticket. No call waits past its timeout, the end of the
 *   worker, or sw_gpu_queue_stop(). Timing out on room or in a flush stops the queue.
 * - A timeout is in milliseconds: -1 is none, and SW_DEV_TIMEOUT the queue's own.
 * - Order holds within a path: see sw_gpu_queue_map(). What took the direct path also comes before
 *   the caller's later commands to the worker, but the other way round needs a flush.
 *
 * A C++ compiler builds this header too, for CPU threads, which is how its logic is tested.
 */
#ifndef SIDEWIRE_DEVICE_CUH
#define SIDEWIRE_DEVICE_CUH

#include <sidewire/device/paths.cuh>

/** SW_OK, or why the queue has stopped: for a loop that never waits to check now and then. */
template <sw_scope_t scope = SW_THREAD> SW_DEVICE sw_status_t sw_dev_status(sw_dev_queue_t *queue)
{
    sw_status_t status = SW_OK;
    if (sw_detail::group_rank<scope>() == 0)
        status = sw_detail::queue_status(queue, sw_detail::now_ns());
    sw_detail::group_share<scope>(status);
    return status;
}

/** The path that a put to `place` takes. */
SW_DEVICE sw_path_t sw_dev_path(sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t place)
{
    bool mapped = sw_detail::look_up<SW_THREAD>(queue, peer, place, 0, SW_ACCESS_WRITE).data;
    return mapped ? SW_PATH_DIRECT : SW_PATH_WORKER;
}

/* ---- One-sided operations ----------------------------------------------------------------- */

/** On the direct path a ticket says that the buffer is free, and a flush that the data is visible.
 */
template <sw_scope_t scope = SW_THREAD>
SW_DEVICE sw_status_t sw_dev_put(sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t target,
                                 const void *buffer, size_t length,
                                 sw_dev_ticket_t *ticket = nullptr)
{
    using namespace sw_detail;
    if (!is_sound(peer, buffer, length))
        return SW_ERR_INVALID;
    if (put_directly<scope>(queue, peer, target, buffer, length))
        return done_directly(ticket, peer, length);
    return post<scope>(queue,
                       transfer(SW_OP_PUT, peer, 0, {target.key, target.offset}, buffer, length),
                       length, ticket);
}

/** One thread's inline put: the value travels in the command. Its type gives the length. */
template <typename T>
SW_DEVICE sw_status_t sw_dev_put_value(sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t target,
                                       T value, sw_dev_ticket_t *ticket = nullptr)
{
    static_assert(sizeof value <= SW_DEV_INLINE, "too large to travel in a command");
    return sw_dev_put(queue, peer, target, &value, sizeof value, ticket);
}

/** The signal follows the caller's earlier puts. It says nothing of the kernel's own stores to
 * other memory, unless __threadfence_system() comes between. `flags` is 0 or SW_SIGNAL_ADD. */
template <sw_scope_t scope = SW_THREAD>
SW_DEVICE sw_status_t sw_dev_put_signal(sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t target,
                                        const void *buffer, size_t length, sw_remote_t signal,
                                        uint64_t value, unsigned flags = 0,
                                        sw_dev_ticket_t *ticket = nullptr)
{
    using namespace sw_detail;
    if (!is_sound(peer, buffer, length) || (flags & ~(unsigned)SW_SIGNAL_ADD))
        return SW_ERR_INVALID;
    size_t left = length;
    if (put_signal_directly<scope>(queue, peer, target, buffer, left, signal, value, flags))
        return done_directly(ticket, peer, length);
    return post<scope>(queue, put_signal_command(peer, target, buffer, left, signal, value, flags),
                       length, ticket);
}

/** Always by the worker, like the message that it ends in. */
template <sw_scope_t scope = SW_THREAD>
SW_DEVICE sw_status_t sw_dev_put_imm(sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t target,
                                     const void *buffer, size_t length, uint64_t tag,
                                     uint32_t immediate, sw_dev_ticket_t *ticket = nullptr)
{
    using namespace sw_detail;
    if (!is_sound(peer, buffer, length))
        return SW_ERR_INVALID;
    return post<scope>(queue,
                       transfer(SW_OP_PUT_IMM, peer, 0, {target.key, target.offset, tag, immediate},
                                buffer, length),
                       length, ticket);
}

template <sw_scope_t scope = SW_THREAD>
SW_DEVICE sw_status_t sw_dev_get(sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t source,
                                 void *buffer, size_t length, sw_dev_ticket_t *ticket = nullptr)
{
    using namespace sw_detail;
    if (!is_sound(peer, buffer, length))
        return SW_ERR_INVALID;
    if (const uint8_t *from = look_up<scope>(queue, peer, source, length, SW_ACCESS_READ).data) {
        /* Pairs with the fence or release after the data was written: without it the cache could
         * answer with what an earlier get saw. */
        fence();
        copy_directly<scope>(buffer, from, length);
        return done_directly(ticket, peer, length);
    }
    return post<scope>(queue,
                       transfer(SW_OP_GET, peer, 0, {source.key, source.offset}, buffer, length),
                       length, ticket);
}

/** The completion's `value` is what the word held. On GPU memory, atomics and adding signals are
 * atomic only with those that take the same path. */
template <sw_scope_t scope = SW_THREAD>
SW_DEVICE sw_status_t sw_dev_atomic(sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t target,
                                    sw_atomic_op_t op, uint64_t operand, uint64_t compare = 0,
                                    sw_dev_ticket_t *ticket = nullptr)
{
    using namespace sw_detail;
    if (peer == SW_PEER_NONE || (unsigned)op > SW_ATOMIC_CSWAP)
        return SW_ERR_INVALID;
    uint64_t rights = (uint64_t)SW_ACCESS_ATOMIC | SW_WINDOW_NATIVE;
    if (uint64_t *word = look_up<scope>(queue, peer, {}, 0, 0, target, rights).word) {
        uint64_t old = 0;
        if (group_rank<scope>() == 0) {
            /* Pairs with the acquire of whoever reads the word: the puts before it are visible. */
            fence();
            old = op == SW_ATOMIC_ADD    ? fetch_add(word, operand)
                  : op == SW_ATOMIC_SWAP ? exchange(word, operand)
                                         : compare_swap(word, compare, operand);
        }
        group_share<scope>(old);
        return done_directly(ticket, peer, sizeof old, old);
    }
    command c = bare(SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_ATOMIC), peer,
                     {target.key, target.offset, operand, compare, (uint64_t)op});
    return post<scope>(queue, c, sizeof operand, ticket);
}

/* ---- Messages and plugins ----------------------------------------------------------------- */

template <sw_scope_t scope = SW_THREAD>
SW_DEVICE sw_status_t sw_dev_send(sw_dev_queue_t *queue, sw_peer_t peer, uint64_t tag,
                                  const void *buffer, size_t length,
                                  sw_dev_ticket_t *ticket = nullptr)
{
    using namespace sw_detail;
    if (!is_sound(peer, buffer, length))
        return SW_ERR_INVALID;
    return post<scope>(queue, transfer(SW_OP_SEND, peer, 0, {tag, 0}, buffer, length), length,
                       ticket);
}

template <sw_scope_t scope = SW_THREAD>
SW_DEVICE sw_status_t sw_dev_send_imm(sw_dev_queue_t *queue, sw_peer_t peer, uint64_t tag,
                                      uint32_t immediate, const void *buffer, size_t length,
                                      sw_dev_ticket_t *ticket = nullptr)
{
    using namespace sw_detail;
    if (!is_sound(peer, buffer, length))
        return SW_ERR_INVALID;
    return post<scope>(
        queue, transfer(SW_OP_SEND, peer, SW_HAS_IMMEDIATE, {tag, immediate}, buffer, length),
        length, ticket);
}

/** Needs a ticket, since no flush waits for a receive. */
template <sw_scope_t scope = SW_THREAD>
SW_DEVICE sw_status_t sw_dev_recv(sw_dev_queue_t *queue, sw_peer_t peer, uint64_t tag,
                                  uint64_t mask, void *buffer, size_t length,
                                  sw_dev_ticket_t *ticket)
{
    using namespace sw_detail;
    if (!is_sound(peer, buffer, length) || !ticket)
        return SW_ERR_INVALID;
    /* The kernel takes a small message from the mailbox sooner than a worker could deliver it. */
    uint32_t flags = length <= queue->reply_bytes ? SW_CARRY_BACK : 0;
    return post<scope>(queue,
                       transfer(SW_OP_RECV, SW_PEER_NONE, flags, {tag, mask, peer}, buffer, length),
                       {0, peer, length, buffer, length}, ticket);
}

/** `args` is copied at once, and `reply` is written when the completion is taken, so both may be
 * anywhere. A reply longer than the queue's `reply_bytes` is truncated. */
template <sw_scope_t scope = SW_THREAD>
SW_DEVICE sw_status_t sw_dev_call(sw_dev_queue_t *queue, sw_peer_t peer, uint32_t plugin,
                                  uint32_t op, const void *args, size_t args_length, void *reply,
                                  size_t reply_capacity, sw_dev_ticket_t *ticket = nullptr)
{
    if ((!args && args_length > 0) || ((!reply || !ticket) && reply_capacity > 0) ||
        plugin == SW_PLUGIN_TRANSFER || plugin >= SW_PLUGIN_ENGINE || op > UINT8_MAX)
        return SW_ERR_INVALID;
    if (args_length > SW_MAX_CALL)
        return SW_ERR_LIMIT;
    size_t room = reply_capacity < queue->reply_bytes ? reply_capacity : queue->reply_bytes;
    sw_detail::command c = {};
    c.label = SW_LABEL(plugin, op);
    c.peer = peer;
    c.tail = args;
    c.tail_length = (uint32_t)args_length;
    c.names_memory = true; /* for all we know */
    return sw_detail::post<scope>(queue, c, sw_dev_ticket_t{0, peer, 0, reply, room}, ticket);
}

/* ---- Waiting ------------------------------------------------------------------------------ */

/** SW_OK: the command is over, its own result is `completion->status`, and the ticket is used up.
 * After SW_ERR_TIMEOUT the ticket is still good. `completion` must not be null. */
template <sw_scope_t scope = SW_THREAD>
SW_DEVICE sw_status_t sw_dev_wait(sw_dev_queue_t *queue, const sw_dev_ticket_t &ticket,
                                  sw_completion_t *completion, int timeout_ms = SW_DEV_TIMEOUT)
{
    struct {
        sw_completion_t done;
        sw_status_t status;
    } outcome = {};
    if (sw_detail::group_rank<scope>() == 0)
        outcome.status = sw_detail::collect(queue, ticket, timeout_ms, outcome.done);
    sw_detail::group_share<scope>(outcome);
    if (outcome.status == SW_OK)
        *completion = outcome.done;
    return outcome.status;
}

/** As sw_dev_wait(), but SW_ERR_AGAIN instead of waiting. */
template <sw_scope_t scope = SW_THREAD>
SW_DEVICE sw_status_t sw_dev_test(sw_dev_queue_t *queue, const sw_dev_ticket_t &ticket,
                                  sw_completion_t *completion)
{
    sw_status_t status = sw_dev_wait<scope>(queue, ticket, completion, 0);
    if (status != SW_ERR_TIMEOUT)
        return status;
    status = sw_dev_status<scope>(queue);
    return status == SW_OK ? SW_ERR_AGAIN : status;
}

/** Asks to withdraw the command. Its completion must still be taken. */
template <sw_scope_t scope = SW_THREAD>
SW_DEVICE sw_status_t sw_dev_cancel(sw_dev_queue_t *queue, const sw_dev_ticket_t &ticket)
{
    using namespace sw_detail;
    if (ticket.id == SW_ID_NONE)
        return SW_OK;
    return post<scope>(queue, engine_command(SW_OP_CANCEL, ticket.id), 0, nullptr);
}

/** Waits, without the worker, until the word compares true; `seen` gets its value. The word is in
 * GPU or pinned memory. `from` is as for sw_signal_wait(). */
template <sw_scope_t scope = SW_THREAD>
SW_DEVICE sw_status_t sw_dev_signal_wait(sw_dev_queue_t *queue, sw_peer_t from,
                                         const uint64_t *signal, sw_compare_t compare,
                                         uint64_t value, int timeout_ms = SW_DEV_TIMEOUT,
                                         uint64_t *seen = nullptr)
{
    using namespace sw_detail;
    if (!signal || (uintptr_t)signal % sizeof *signal != 0 || (unsigned)compare > SW_CMP_NE)
        return signal && (unsigned)compare <= SW_CMP_NE ? SW_ERR_RANGE : SW_ERR_INVALID;
    struct {
        uint64_t word;
        sw_status_t status;
    } outcome = {0, SW_OK};
    /* One more look follows a failure: signalling may have been the last thing the peer did. */
    for (patience wait(timeout_ms, from); group_rank<scope>() == 0;
         outcome.status = wait.turn(queue)) {
        /* Pairs with sw_word_signal(), or put_signal_directly(): the data before it is visible. */
        outcome.word = load_acquire(signal);
        bool over = compare == SW_CMP_GE ? outcome.word >= value
                                         : (outcome.word == value) == (compare == SW_CMP_EQ);
        if (over)
            outcome.status = SW_OK;
        if (over || outcome.status != SW_OK)
            break;
    }
    group_share<scope>(outcome);
    if (seen && outcome.status == SW_OK)
        *seen = outcome.word;
    return outcome.status;
}

/** Waits until the caller's direct puts are visible, and every command that any thread addressed to
 * a peer before this is complete. Once a command without a ticket has failed, every flush fails
 * with its status until the host calls sw_gpu_queue_check(). */
template <sw_scope_t scope = SW_THREAD> SW_DEVICE sw_status_t sw_dev_flush(sw_dev_queue_t *queue)
{
    sw_status_t status = SW_OK;
    sw_detail::group_sync<scope>();
    if (sw_detail::group_rank<scope>() == 0)
        status = sw_detail::flush(queue);
    sw_detail::group_share<scope>(status);
    return status;
}

/* ---- Batches ------------------------------------------------------------------------------ */

enum { SW_DEV_BATCH = 16 };

/** One thread's commands, which take their slots together and share one fence. Start with
 * `sw_dev_batch_t batch(queue)`. Buffers are read at any time until sw_dev_commit() returns, or as
 * for a post if they are large. A full batch commits itself. Each command takes the path that it
 * would take alone, and on the direct one it is done at once. */
struct sw_dev_batch_t {
    SW_DEVICE explicit sw_dev_batch_t(sw_dev_queue_t *on) : queue(on), count(0)
    {
    }

    sw_dev_queue_t *queue; /* the fields are private */
    unsigned count;
    sw_detail::command commands[SW_DEV_BATCH];
};

/** Posts the batch's commands in order, without tickets, and empties it. */
SW_DEVICE_COLD sw_status_t sw_dev_commit(sw_dev_batch_t *batch)
{
    unsigned count = batch->count;
    batch->count = 0;
    return sw_detail::write_all(batch->queue, batch->commands, count);
}

namespace sw_detail
{

SW_DEVICE sw_status_t gather(sw_dev_batch_t *batch, const command &c)
{
    batch->commands[batch->count++] = c;
    return batch->count == SW_DEV_BATCH ? sw_dev_commit(batch) : SW_OK;
}

} // namespace sw_detail

SW_DEVICE sw_status_t sw_dev_batch_put(sw_dev_batch_t *batch, sw_peer_t peer, sw_remote_t target,
                                       const void *buffer, size_t length)
{
    using namespace sw_detail;
    if (!is_sound(peer, buffer, length))
        return SW_ERR_INVALID;
    if (put_directly<SW_THREAD>(batch->queue, peer, target, buffer, length))
        return SW_OK;
    return gather(batch, transfer(SW_OP_PUT, peer, 0, {target.key, target.offset}, buffer, length));
}

SW_DEVICE sw_status_t sw_dev_batch_put_signal(sw_dev_batch_t *batch, sw_peer_t peer,
                                              sw_remote_t target, const void *buffer, size_t length,
                                              sw_remote_t signal, uint64_t value,
                                              unsigned flags = 0)
{
    using namespace sw_detail;
    if (!is_sound(peer, buffer, length) || (flags & ~(unsigned)SW_SIGNAL_ADD))
        return SW_ERR_INVALID;
    if (put_signal_directly<SW_THREAD>(batch->queue, peer, target, buffer, length, signal, value,
                                       flags))
        return SW_OK;
    return gather(batch, put_signal_command(peer, target, buffer, length, signal, value, flags));
}

SW_DEVICE sw_status_t sw_dev_batch_send(sw_dev_batch_t *batch, sw_peer_t peer, uint64_t tag,
                                        const void *buffer, size_t length)
{
    using namespace sw_detail;
    if (!is_sound(peer, buffer, length))
        return SW_ERR_INVALID;
    return gather(batch, transfer(SW_OP_SEND, peer, 0, {tag, 0}, buffer, length));
}

#endif
