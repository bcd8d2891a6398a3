/* Taking completions, and waiting for them. */
#include "base/spin.h"
#include "base/system.h"
#include "client/queue/show.h"

#include <errno.h>
#include <poll.h>

static inline void free_slot(sw_queue_t *queue, uint32_t id)
{
    sw_slot_t *slot = &queue->slots[id];
    queue->fences -= (slot->flags & SW_SLOT_FENCE) != 0;
    slot->flags = 0;
    queue->free_ids[queue->free_count++] = id;
}

static inline void count_received(sw_queue_t *queue, const sw_slot_t *slot, uint64_t length)
{
    if (slot->flags >> SW_SLOT_LABEL_SHIFT == SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_RECV))
        queue->bytes_in += length;
}

/* Written straight from registers, 16 bytes at a time. A load stalls unless one earlier store holds
 * all of it, and compilers copy structs in pieces of that size. */
static inline void write_completion(sw_completion_t *completion, uint64_t cookie,
                                    sw_status_t status, sw_peer_t peer, uint64_t length,
                                    uint64_t value, uint32_t immediate, uint32_t flags)
{
    typedef uint64_t pair_t __attribute__((vector_size(16), aligned(8), may_alias));
    _Static_assert(sizeof *completion == 4 * sizeof(pair_t), "the pairs are the struct's fields");
    pair_t *pairs = (pair_t *)completion;
    pairs[0] = (pair_t){cookie, (uint32_t)status | (uint64_t)peer << 32};
    pairs[1] = (pair_t){length, value};
    pairs[2] = (pair_t){value, immediate | (uint64_t)flags << 32};
    pairs[3] = (pair_t){(uintptr_t) "", 0};
}

static inline void succeed(sw_completion_t *completion, const sw_slot_t *slot, uint64_t length)
{
    write_completion(completion, slot->cookie, SW_OK, slot->peer, length, slot->tag, 0, 0);
}

static inline bool peek(const sw_queue_t *queue, sw_record_t *record)
{
    const sw_ring_t *ring = &queue->shared.completions;
    return (!queue->wq || ring->position != *queue->settled) && sw_ring_peek(ring, record);
}

static inline void consume(sw_queue_t *queue, const sw_record_t *record)
{
    sw_ring_t *ring = &queue->shared.completions;
    sw_ring_consume(ring, record);
    if (ring->position - ring->seen >= ring->capacity / 4)
        sw_ring_release(ring);
}

static inline bool in_flight(const sw_queue_t *queue, uint32_t id)
{
    return id < queue->depth && (queue->slots[id].flags & SW_SLOT_BUSY);
}

static inline void fill(const sw_slot_t *slot, const sw_result_record_t *result, size_t extra,
                        sw_completion_t *completion)
{
    const char *bytes = (const char *)(result + 1);
    write_completion(completion, slot->cookie, (sw_status_t)result->status,
                     result->peer ? result->peer : slot->peer, result->length, result->value,
                     result->immediate, result->id_flags >> SW_ID_BITS);
    size_t room = slot->reply ? slot->length : 0;
    if (sw_likely(result->status == SW_OK)) {
        sw_copy(slot->reply, bytes, sw_min(extra, room));
        if (sw_likely(extra <= room))
            return;
        completion->status = sw_fail(
            SW_ERR_TRUNCATED, "a reply of %zu bytes did not fit a buffer of %zu", extra, room);
    } else {
        sw_fail(completion->status, "%.*s", (int)extra, bytes);
    }
    completion->message = sw_error();
}

/* Takes the next id of the batch, whose slot this is, and returns the length of its transfer. */
SW_ALWAYS_INLINE uint64_t take_entry(sw_queue_t *queue, sw_slot_t *slot, uint32_t word)
{
    const uint32_t *extra = queue->batch + ++queue->batch_next;
    uint32_t length = word >> SW_ID_BITS;
    if (length == 0)
        return slot->length;
    queue->batch_next += sw_done_extra(word);
    if (length == SW_DONE_SHORT)
        return *extra;
    if (length == SW_DONE_WILDCARD) {
        const sw_done_match_t *match = (const sw_done_match_t *)extra;
        slot->peer = match->peer;
        slot->tag = match->tag;
        return match->length;
    }
    if (sw_likely(slot->reply && length <= slot->length))
        sw_copy(slot->reply, extra, length);
    return length;
}

/* Frees the quiet transfers at the front of the batch, which is all of it in a stream of them. */
static inline void skip_quiet(sw_queue_t *queue)
{
    sw_slot_t *slots = queue->slots;
    uint32_t *free_id = queue->free_ids + queue->free_count;
    const uint32_t *next = queue->batch + queue->batch_next;
    const uint32_t *end = queue->batch + queue->batch_count;
    for (uint32_t depth = queue->depth; next < end && *next < depth; next++) {
        uint32_t id = *next;
        if ((uint16_t)slots[id].flags != (SW_SLOT_BUSY | SW_SLOT_QUIET))
            break;
        count_received(queue, &slots[id], slots[id].length);
        slots[id].flags = 0;
        *free_id++ = id;
    }
    queue->free_count = (uint32_t)(free_id - queue->free_ids);
    queue->batch_next = (uint32_t)(next - queue->batch);
}

static inline void expect_batch(const sw_queue_t *queue)
{
    /* A word that is no id only wastes a prefetch. */
    for (uint32_t i = 0; sw_unlikely(sw_queue_exceeds_cache(queue)) && i < queue->batch_count; i++)
        sw_claim_line(&queue->slots[sw_min(queue->batch[i] & SW_ID_NONE, queue->depth)].flags);
}

static inline void take_batch(sw_queue_t *queue, const sw_record_t *record)
{
    queue->batch_next = 0;
    queue->batch_count = (uint32_t)sw_min(record->length / sizeof(uint32_t), SW_IDS_PER_RECORD);
    /* By whole lines: for a bounded length, compilers choose a string instruction, which is slow.
     */
    memcpy(queue->batch, record->body, SW_FIRST_SLOT);
#pragma GCC unroll 3
    for (size_t at = SW_FIRST_SLOT; at < SW_IDS_PER_RECORD * sizeof(uint32_t); at += SW_SLOT_BYTES)
        if (at < record->length)
            memcpy((char *)queue->batch + at, (const char *)record->body + at, SW_SLOT_BYTES);
    consume(queue, record);
    /* The worker has probably written the next by the time that these are dealt with. */
    const sw_ring_t *ring = &queue->shared.completions;
    __builtin_prefetch(sw_ring_word(ring, ring->position));
    expect_batch(queue);
}

/* Finds the next completion that the program must see, and takes it unless `completion` is NULL. */
SW_ALWAYS_INLINE bool take(sw_queue_t *queue, sw_completion_t *completion)
{
    for (;;) {
        for (skip_quiet(queue); queue->batch_next < queue->batch_count;) {
            uint32_t word = queue->batch[queue->batch_next];
            uint32_t id = word & SW_ID_NONE;
            if (sw_unlikely(!in_flight(queue, id))) {
                queue->batch_next += 1 + sw_done_extra(word);
                continue;
            }
            sw_slot_t *slot = &queue->slots[id];
            bool visible = !(slot->flags & SW_SLOT_QUIET);
            if (visible && !completion)
                return true;
            uint64_t length = take_entry(queue, slot, word);
            count_received(queue, slot, length);
            if (visible)
                succeed(completion, slot, slot->flags & SW_SLOT_CALL ? 0 : length);
            free_slot(queue, id);
            if (visible)
                return true;
        }

        sw_record_t record;
        if (!peek(queue, &record))
            return false;
        if (record.label == SW_DONE_IDS) {
            take_batch(queue, &record);
            continue;
        }

        const sw_result_record_t *result = record.body;
        uint32_t id = result->id_flags & SW_ID_NONE;
        size_t extra = record.length - sizeof *result;
        bool visible = false;
        if (sw_likely(in_flight(queue, id) && extra <= SW_MAX_CALL)) {
            const sw_slot_t *slot = &queue->slots[id];
            visible =
                !(slot->flags & SW_SLOT_QUIET) || result->status != SW_OK || extra > slot->length;
            if (visible && !completion)
                return true;
            sw_completion_t unseen;
            count_received(queue, slot, result->length);
            fill(slot, result, extra, visible ? completion : &unseen);
            free_slot(queue, id);
        }
        consume(queue, &record);
        if (visible)
            return true;
    }
}

void sw_queue_reclaim(sw_queue_t *queue)
{
    /* One batch will do: looking for another is a cache miss. */
    sw_record_t record;
    if (!queue->wq && queue->batch_next >= queue->batch_count && peek(queue, &record) &&
        record.label == SW_DONE_IDS) {
        take_batch(queue, &record);
        skip_quiet(queue);
        if (queue->free_count > 0)
            return;
    }
    if (take(queue, NULL) || !queue->engine || queue->free_count > queue->packed)
        return;
    bool entered = !queue->wq && sw_queue_enter(queue);
    if (queue->wq)
        sw_engine_pass(queue->engine);
    if (entered)
        sw_queue_leave(queue, true);
    queue->packed = 0; /* or whoever has the engine sends them */
    take(queue, NULL);
}

/* The worker is dead, so what it did complete is all in the ring, and the rest is ours to fail. */
__attribute__((cold)) static sw_status_t poll_lost(sw_queue_t *queue, sw_completion_t *completion)
{
    if (take(queue, completion))
        return SW_OK;
    sw_status_t status = sw_worker_check(queue->worker);
    if (queue->free_count == queue->depth)
        return status;
    while (!in_flight(queue, queue->search))
        queue->search = (queue->search + 1) % queue->depth;
    const sw_slot_t *slot = &queue->slots[queue->search];
    *completion = (sw_completion_t){
        .cookie = slot->cookie, .status = status, .peer = slot->peer, .message = sw_error()};
    free_slot(queue, queue->search);
    return SW_OK;
}

/* The common case of take(): the next of a batch of plain successes. */
SW_ALWAYS_INLINE bool take_quickly(sw_queue_t *queue, sw_completion_t *completion)
{
    if (!queue || !completion || queue->batch_next >= queue->batch_count ||
        queue->worker->generation != sw_generation)
        return false;
    uint32_t word = queue->batch[queue->batch_next];
    uint32_t id = word & SW_ID_NONE;
    if (id >= queue->depth || (uint16_t)queue->slots[id].flags != SW_SLOT_BUSY)
        return false;
    /* Longer data would take a call, and so saved registers, on every way through here. */
    uint32_t carried = word >> SW_ID_BITS;
    if (carried && carried < SW_DONE_WILDCARD && carried - 8 > 32 - 8)
        return false;
    sw_slot_t *slot = &queue->slots[id];
    uint64_t length = take_entry(queue, slot, word);
    count_received(queue, slot, length);
    succeed(completion, slot, length);
    slot->flags = 0;
    queue->free_ids[queue->free_count++] = id;
    return true;
}

SW_RARE bool take_any(sw_queue_t *queue, sw_completion_t *completion)
{
    return take(queue, completion);
}

SW_ALWAYS_INLINE bool take_slowly(sw_queue_t *queue, sw_completion_t *completion)
{
    sw_record_t record;
    return (queue->batch_next < queue->batch_count || peek(queue, &record)) &&
           take_any(queue, completion);
}

SW_ALWAYS_INLINE sw_status_t poll_once(sw_queue_t *queue, sw_completion_t *completion)
{
    sw_worker_t *worker = queue->worker;
    if (take_slowly(queue, completion))
        return SW_OK;
    if (queue->wq) {
        sw_handover_t handover = {queue->shared.completions.position, queue->batch, 0};
        sw_wq_pass(queue->wq, &handover);
        queue->packed = queue->batch_next = 0;
        queue->batch_count = handover.count;
        expect_batch(queue);
        if (take_quickly(queue, completion) || take_slowly(queue, completion))
            return SW_OK;
        /* An inline worker has no thread that would notice this. */
        if (!queue->adaptive && sw_unlikely(sw_engine_finished(queue->engine)))
            sw_worker_lose_engine(worker, queue->engine, "inline");
    }
    /* Pairs with sw_worker_lose(). */
    if (sw_unlikely(atomic_load_explicit(&worker->status, memory_order_acquire) != SW_OK))
        return poll_lost(queue, completion);
    return SW_ERR_AGAIN;
}

/* Taking the engine would cost more than taking what the helper has finished. */
static inline bool take_from_helper(sw_queue_t *queue, sw_completion_t *completion)
{
    if (sw_likely(!sw_helper_has_driven(queue->adaptive)))
        return false;
    sw_driver_note_wait(&queue->driver);
    if (!take_slowly(queue, completion))
        return false;
    queue->driver.empty_polls = 0;
    return true;
}

SW_RARE sw_status_t poll_adaptively(sw_queue_t *queue, sw_completion_t *completion)
{
    /* A program that polls now and then is computing, and one that keeps at it is waiting. */
    enum { WAITING_FROM = 16 };
    if (take_from_helper(queue, completion))
        return SW_OK;
    bool entered = sw_queue_enter(queue);
    sw_status_t status = poll_once(queue, completion);
    if (sw_likely(entered))
        sw_queue_leave(queue, sw_queue_outstanding(queue));
    else if (status != SW_OK && ++queue->driver.empty_polls >= WAITING_FROM)
        sw_driver_ask(queue->adaptive, &queue->driver);
    return status;
}

SW_RARE sw_status_t poll_slowly(sw_queue_t *queue, sw_completion_t *completion)
{
    if (sw_unlikely(!queue || !completion))
        return sw_fail_null("sw_poll");
    if (sw_unlikely(queue->worker->generation != sw_generation))
        return sw_fail_forked();
    return queue->adaptive ? poll_adaptively(queue, completion) : poll_once(queue, completion);
}

sw_status_t sw_poll(sw_queue_t *queue, sw_completion_t *completion)
{
    return take_quickly(queue, completion) ? SW_OK : poll_slowly(queue, completion);
}

static bool arm(sw_queue_t *queue)
{
    sw_event_clear(queue->owned.event);
    sw_doorbell_set(queue->shared.doorbell, SW_DOORBELL_ASLEEP);
    sw_record_t record;
    if ((queue->poll_fd >= 0 && !sw_queue_fd_arm(queue)) ||
        (queue->wq && (!sw_engine_arm(queue->engine) || sw_engine_finished(queue->engine))) ||
        queue->batch_next < queue->batch_count || peek(queue, &record) || queue->woken ||
        queue->worker->status != SW_OK) {
        sw_doorbell_reset(queue->shared.doorbell, 0);
        return false;
    }
    if (queue->adaptive && queue->free_count < queue->depth)
        sw_driver_sleep(queue->adaptive, &queue->driver);
    return true;
}

static inline bool take_wake(sw_queue_t *queue)
{
    return sw_unlikely(atomic_load_explicit(&queue->woken, memory_order_relaxed)) &&
           atomic_exchange(&queue->woken, false);
}

sw_status_t sw_queue_arm(sw_queue_t *queue)
{
    if (!queue)
        return sw_fail_null(__func__);
    if (queue->worker->generation != sw_generation)
        return sw_fail_forked();
    if (arm(queue))
        return SW_OK;
    take_wake(queue);
    return SW_ERR_AGAIN;
}

void sw_queue_wake(sw_queue_t *queue)
{
    if (!queue || queue->worker->generation != sw_generation)
        return;
    int kept = errno; /* for a signal handler */
    queue->woken = true;
    if (sw_doorbell_ring(queue->shared.doorbell, SW_DOORBELL_ASLEEP))
        sw_event_raise(queue->owned.event);
    errno = kept;
}

static inline void leave_if_entered(sw_queue_t *queue)
{
    if (queue->adaptive && queue->wq)
        sw_queue_leave(queue, sw_queue_outstanding(queue));
}

/* A waiter keeps an adaptive worker's engine from turn to turn, and keeps asking if it lacks it. */
static inline void seek_engine(sw_queue_t *queue)
{
    if (!queue->wq && !sw_queue_enter(queue))
        sw_driver_ask(queue->adaptive, &queue->driver);
    else if (sw_unlikely(sw_driver_must_yield(queue->adaptive)))
        sw_queue_leave(queue, true);
}

static inline uint64_t work_of(const sw_queue_t *queue)
{
    return queue->wq ? sw_engine_work(queue->engine) : 0;
}

/* True if a post that found the ring full would now go through. Nothing announces that. */
static bool sleep_on(sw_queue_t *queue, sw_deadline_t deadline)
{
    leave_if_entered(queue);
    if (!arm(queue))
        return false;
    bool cramped = queue->refused && queue->cramped;
    bool woken = sw_fd_wait(sw_queue_fd(queue), POLLIN,
                            cramped ? sw_min(deadline, sw_deadline_ms(1)) : deadline);
    sw_doorbell_reset(queue->shared.doorbell, 0);
    if (woken || !cramped ||
        !sw_ring_has_room(&queue->shared.commands, SW_RECORD_SLOTS(SW_RECORD_MAX)))
        return false;
    queue->cramped = false;
    return true;
}

SW_ALWAYS_INLINE sw_status_t keep_waiting(sw_queue_t *queue, int timeout_ms,
                                          sw_completion_t *completion, bool *slept)
{
    enum { TURNS_PER_LOOK = 64 };
    uint32_t free_before = queue->free_count;
    sw_deadline_t deadline = 0; /* not read until needed, since most waits end at once */
    sw_spin_t spin = {0};
    for (uint64_t work = work_of(queue), turn = 1;; turn++) {
        if (queue->adaptive) {
            if (!queue->wq && take_from_helper(queue, completion))
                return SW_OK;
            seek_engine(queue);
        }
        sw_status_t status = poll_once(queue, completion);
        if (status != SW_ERR_AGAIN || (queue->refused && queue->free_count > free_before) ||
            take_wake(queue))
            return status;
        if (work != work_of(queue)) {
            work = work_of(queue);
            spin = (sw_spin_t){0};
        }
        if (queue->wq)
            sw_back_off(spin.turns);

        /* Relaxed: the limit is a hint. */
        bool sleepy = !sw_spin(
            &spin, atomic_load_explicit(&queue->worker->page->spin_ns, memory_order_relaxed));
        if (!sleepy && timeout_ms != 0 && turn % TURNS_PER_LOOK != 0)
            continue;
        if (deadline == 0)
            deadline = sw_deadline_ms(timeout_ms);
        if (sw_now() >= deadline)
            return sw_fail(SW_ERR_TIMEOUT, "nothing completed in %d ms, with %u commands in flight",
                           timeout_ms, queue->depth - queue->free_count);
        if (sleepy && !*slept) {
            *slept = true;
            ++*sw_queue_waits(&queue->shared);
        }
        if (sleepy && sleep_on(queue, deadline))
            return SW_ERR_AGAIN;
    }
}

SW_RARE sw_status_t wait_slowly(sw_queue_t *queue, int timeout_ms, sw_completion_t *completion)
{
    if (sw_unlikely(!queue || !completion))
        return sw_fail_null("sw_wait");
    if (sw_unlikely(queue->worker->generation != sw_generation))
        return sw_fail_forked();
    bool slept = false;
    sw_status_t status = keep_waiting(queue, timeout_ms, completion, &slept);
    leave_if_entered(queue);
    if (sw_unlikely(slept)) {
        ++*sw_queue_waits(&queue->shared);
        if (queue->adaptive)
            sw_driver_wake(queue->adaptive, &queue->driver);
    }
    return status;
}

sw_status_t sw_wait(sw_queue_t *queue, int timeout_ms, sw_completion_t *completion)
{
    return take_quickly(queue, completion) ? SW_OK : wait_slowly(queue, timeout_ms, completion);
}
