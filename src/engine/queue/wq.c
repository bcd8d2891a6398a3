#include "engine/queue/wq.h"

#include "base/system.h"

static void free_wq(sw_wq_t *wq)
{
    sw_list_t *lists[] = {&wq->addressed, &wq->local, &wq->flushes, &wq->behind};
    for (size_t i = 0; i < sw_count(lists); i++) {
        sw_list_each (request, lists[i], sw_request_t, open) {
            if (lists[i] == &wq->flushes)
                sw_flush_forget(request);
            sw_request_free(request);
        }
    }
    sw_completions_drop(wq);
    if (wq->gpu)
        sw_gpu_wq_close(wq);
    sw_list_remove(&wq->node);
    sw_list_remove(&wq->dirty);
    sw_segment_unmap(&wq->memory);
    sw_close(&wq->event);
    free(wq->fault.text);
    free(wq->by_id);
    free(wq->desc_memory);
    free(wq);
}

sw_status_t sw_wq_add(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    if (engine->queues.by_handle.count == SW_MAX_QUEUES)
        return sw_fail(SW_ERR_LIMIT, "a worker serves at most %d queues", SW_MAX_QUEUES);
    sw_wq_t *wq = calloc(1, sizeof *wq);
    if (!wq)
        return sw_fail_memory();
    sw_list_t *lists[] = {&wq->addressed, &wq->local, &wq->flushes, &wq->behind,
                          &wq->overflow,  &wq->dirty, &wq->node};
    for (size_t i = 0; i < sw_count(lists); i++)
        sw_list_init(lists[i]);
    wq->engine = engine;
    wq->in_call = engine->config.placement == SW_WORKER_INLINE;
    wq->depth = sw_take_number(request);
    int memory = sw_take_fd(request);
    bool for_kernels = request->cursor < request->length;
    wq->event = for_kernels ? -1 : sw_take_fd(request);

    sw_status_t status = sw_message_check(request);
    if (status == SW_OK && (wq->depth == 0 || wq->depth > SW_MAX_DEPTH))
        status = sw_fail(SW_ERR_LIMIT, "a queue's depth is 1 to %u", SW_MAX_DEPTH);
    if (status == SW_OK)
        status = for_kernels ? sw_gpu_wq_open(wq, memory, request)
                             : sw_segment_map(memory, sw_queue_bytes(wq->depth), &wq->memory);
    sw_close(&memory);
    if (status == SW_OK && !(wq->by_id = calloc(wq->depth + 1, sizeof(sw_request_t *))))
        status = sw_fail_memory();
    if (status == SW_OK && !for_kernels)
        status = sw_recv_descs_create(wq);
    if (status == SW_OK)
        status = sw_map_put(&engine->queues.by_handle, ++engine->queues.last_handle, wq);
    if (status != SW_OK) {
        free_wq(wq);
        return status;
    }
    if (!for_kernels)
        wq->shared = sw_queue_attach(wq->memory.data, wq->depth);
    sw_list_append(&engine->queues.all, &wq->node);
    sw_add_number(reply, engine->queues.last_handle);
    if (engine->space.direct)
        sw_add_number(reply, (uintptr_t)wq);
    return SW_OK;
}

void sw_wq_remove(sw_engine_t *engine, uint64_t handle)
{
    sw_wq_t *wq = sw_map_take(&engine->queues.by_handle, handle);
    if (!wq)
        return;
    wq->removed = true;
    sw_completions_drop(wq);
    sw_requests_cancel(wq, SW_ID_NONE);
    sw_list_enlist(&engine->queues.dirty, &wq->dirty);
}

void sw_wqs_free(sw_engine_t *engine)
{
    sw_list_each (wq, &engine->queues.all, sw_wq_t, node)
        free_wq(wq);
    sw_map_free(&engine->queues.by_handle);
}

const uint64_t *sw_wq_settled(const sw_wq_t *wq)
{
    return &wq->settled;
}

/* Copies a loose record's body. False if a word of it is still on its way. */
static inline bool copy_loose(uint64_t *to, const sw_record_t *record)
{
    const _Atomic uint64_t *words = record->body;
    unsigned blank = 0;
#pragma GCC unroll 7
    for (unsigned i = 0; i < SW_FIRST_SLOT / 8; i++) {
        /* Relaxed: each word vouches for itself, and the record names no other memory. */
        to[i] = atomic_load_explicit(&words[i], memory_order_relaxed);
        blank |= (unsigned)(to[i] == SW_BLANK) << i;
    }
    return (blank & ((1u << (record->length + 7) / 8) - 1)) == 0;
}

SW_RARE bool send_first(sw_wq_t *wq, uint32_t id, sw_peer_t peer, const sw_send_args_t *send,
                        size_t length)
{
    sw_wq_anticipate(wq, peer);
    return sw_wq_send(wq, id, peer, send->tag, send + 1, length);
}

SW_RARE void receive_masked(sw_wq_t *wq, uint32_t id_flags, const sw_one_recv_t *receive)
{
    sw_wq_receive_masked(wq, id_flags, (sw_peer_t)receive->args.from, receive->args.tag,
                         receive->args.mask, receive->span.address, receive->span.length);
}

/* True if the command was a small send or a plain receive, and has been started. */
SW_ALWAYS_INLINE bool try_fast_path(sw_wq_t *wq, uint32_t label, sw_command_header_t header,
                                    const uint64_t *args, size_t length)
{
    uint32_t id = header.id_flags & SW_ID_NONE;
    uint32_t flags = header.id_flags >> SW_ID_BITS & ~(uint32_t)(SW_QUIET | SW_CARRY_BACK);
    if (sw_unlikely(id >= wq->depth))
        return false;
    if (label == SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_RECV)) {
        const sw_one_recv_t *receive = (const void *)args;
        if (flags != 0 || length != sizeof *receive)
            return false;
        sw_peer_t from = (sw_peer_t)receive->args.from;
        if (sw_likely(receive->args.mask == SW_TAG_EXACT))
            sw_wq_receive(wq, header.id_flags, from, receive->args.tag, receive->span.address,
                          receive->span.length);
        else
            receive_masked(wq, header.id_flags, receive);
        return true;
    }
    const sw_send_args_t *send = (const void *)args;
    if (label != SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_SEND) || flags != SW_CARRIED ||
        length < sizeof *send)
        return false;
    void *room = sw_wq_pack(wq, header.peer, send->tag, length - sizeof *send);
    if (sw_unlikely(!room))
        return send_first(wq, id, header.peer, send, length - sizeof *send);
    *sw_done_room(wq, 1) = id;
    sw_copy(room, send + 1, length - sizeof *send);
    return true;
}

/* Short turns keep the program and the worker busy at once. But a pass costs more with every peer,
 * and on a network it takes system calls. */
static unsigned turn_of(const sw_engine_t *engine)
{
    enum { PER_PEER = 12 };
    uint64_t turn = PER_PEER * sw_max(engine->peers.open_others, 1);
    return (unsigned)(engine->peers.networked ? SW_COMMANDS_PER_TURN
                                              : sw_min(turn, SW_COMMANDS_PER_TURN));
}

SW_ALWAYS_INLINE bool intake(sw_wq_t *wq, bool from_kernels, bool past_depth)
{
    sw_ring_t *ring = &wq->shared.commands;
    sw_record_t record;
    unsigned count = 0;
    /* Thousands of threads fill a ring at once, and a longer turn packs more into each message. */
    const unsigned most = from_kernels ? 4 * SW_COMMANDS_PER_TURN : turn_of(wq->engine);
    /* Past its depth a queue waits in its ring: a kernel counts nothing and could post for ever. */
    while (count < most && sw_ring_peek(ring, &record) && !wq->removed &&
           (past_depth || wq->open_count <= wq->depth)) {
        union {
            struct {
                sw_command_header_t header;
                uint64_t args[(SW_RECORD_MAX - sizeof(sw_command_header_t)) / 8];
            };
            uint64_t words[SW_RECORD_MAX / 8];
        } copy;
        bool loose = from_kernels && record.length - SW_RECORD_LOOSE <= SW_FIRST_SLOT;
        record.length -= loose ? SW_RECORD_LOOSE : 0;
        if (sw_unlikely(record.length < sizeof copy.header || record.length > sizeof copy)) {
            /* Nothing after it can be trusted to be a record; a program that scribbles on its ring
             * learns of it from its worker's end. */
            wq->engine->finished = true;
            break;
        }
        /* The producer could change the ring between a check and a use, but not this copy. */
        if (loose) {
            if (!copy_loose(copy.words, &record))
                break;
        } else if (sw_likely(record.length <= SW_FIRST_SLOT)) {
            memcpy(&copy, record.body, SW_FIRST_SLOT);
        } else {
            memcpy(&copy, record.body, record.length);
        }
        sw_ring_consume(ring, &record);
        /* A thread is seldom far ahead, and must take back each line that was fetched too soon. */
        if (count++ > 0)
            sw_ring_prefetch(ring, from_kernels || count > 32 ? 12 : 4);
        if (from_kernels && !loose &&
            !sw_gpu_wq_admit(wq, record.label, copy.header, copy.args,
                             record.length - sizeof copy.header))
            continue;
        if (!from_kernels && try_fast_path(wq, record.label, copy.header, copy.args,
                                           record.length - sizeof copy.header))
            continue;
        unsigned gathered = from_kernels && record.label == SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_PUT)
                                ? sw_puts_coalesce(wq, &record, copy.words)
                                : 0;
        if (gathered > 0)
            count += gathered - 1;
        else
            sw_wq_submit(wq, record.label, copy.header, copy.args,
                         record.length - sizeof copy.header);
    }
    if (count == 0)
        return false;
    wq->engine->work++; /* packed sends count for none, and the ring may hold more */
    if (from_kernels)
        sw_kernel_blank(ring, ring->seen, ring->position);
    sw_ring_release(ring);
    return true;
}

SW_RARE bool intake_from_kernels(sw_wq_t *wq, bool past_depth)
{
    return intake(wq, true, past_depth);
}

bool sw_wq_intake(sw_wq_t *wq)
{
    if (sw_likely(!wq->gpu))
        return intake(wq, false, false);
    /* On a network each pass costs system calls that take as long as a turn of merged puts. */
    enum { NETWORK_TURNS = 16 };
    const sw_ring_t *ring = &wq->shared.commands;
    bool took = false;
    for (unsigned turns = wq->engine->peers.networked ? NETWORK_TURNS : 1; turns > 0; turns--) {
        uint64_t start = ring->position;
        took |= intake_from_kernels(wq, false);
        if (ring->position - start < SW_COMMANDS_PER_TURN)
            break;
    }
    if (!wq->removed)
        sw_gpu_wq_poll(wq);
    return took;
}

void sw_wq_take_all(sw_wq_t *wq)
{
    const sw_ring_t *ring = &wq->shared.commands;
    for (uint64_t end = ring->position + ring->capacity;
         intake_from_kernels(wq, true) && ring->position < end;) {
    }
}

void sw_wq_attach(sw_wq_t *wq)
{
    wq->in_call = wq->engine->queues.in_call = true;
    for (sw_record_t record; sw_ring_peek(&wq->shared.commands, &record) && sw_wq_intake(wq);) {
    }
}

void sw_wq_detach(sw_wq_t *wq)
{
    wq->in_call = wq->engine->queues.in_call = false;
}

/* At the end of a pass in which something completed. */
void sw_wq_tend(sw_wq_t *wq)
{
    if (sw_unlikely(!sw_list_empty(&wq->flushes)))
        sw_flushes_settle(wq);
    if (sw_unlikely(wq->removed) && wq->open_count == 0)
        free_wq(wq);
    else if (wq->removed || sw_completions_flush(wq))
        sw_list_remove(&wq->dirty);
}
