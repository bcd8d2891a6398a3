#include "engine/queue/wq.h"

#include "base/system.h"

static void free_port(sw_port_t *port)
{
    sw_list_t *lists[] = {&port->addressed, &port->local, &port->flushes, &port->behind};
    for (size_t i = 0; i < sw_count(lists); i++) {
        sw_list_each (request, lists[i], sw_request_t, open) {
            if (lists[i] == &port->flushes)
                sw_flush_forget(request);
            sw_request_free(request);
        }
    }
    sw_completions_drop(port);
    if (port->kernel)
        sw_kernel_close(port);
    sw_list_remove(&port->node);
    sw_list_remove(&port->dirty);
    sw_segment_unmap(&port->memory);
    sw_close(&port->event);
    free(port->fault.text);
    free(port->slip_memory);
    free(port);
}

sw_status_t sw_port_add(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    if (engine->port_handles.count == SW_MAX_QUEUES)
        return sw_fail(SW_ERR_LIMIT, "a worker serves at most %d queues", SW_MAX_QUEUES);
    sw_port_t *port = calloc(1, sizeof *port);
    if (!port)
        return sw_fail_memory();
    sw_list_t *lists[] = {&port->addressed, &port->local, &port->flushes, &port->behind,
                          &port->overflow,  &port->dirty, &port->node};
    for (size_t i = 0; i < sw_count(lists); i++)
        sw_list_init(lists[i]);
    port->engine = engine;
    port->depth = sw_take_number(request);
    int memory = sw_take_fd(request);
    bool for_kernels = request->cursor < request->length;
    port->event = for_kernels ? -1 : sw_take_fd(request);

    sw_status_t status = sw_message_check(request);
    if (status == SW_OK && (port->depth == 0 || port->depth > SW_MAX_DEPTH))
        status = sw_fail(SW_ERR_LIMIT, "a queue's depth is 1 to %u", SW_MAX_DEPTH);
    if (status == SW_OK)
        status = for_kernels ? sw_kernel_open(port, memory, request)
                             : sw_segment_map(memory, sw_queue_bytes(port->depth), &port->memory);
    sw_close(&memory);
    if (status == SW_OK && !for_kernels)
        status = sw_slips_create(port);
    if (status == SW_OK)
        status = sw_map_put(&engine->port_handles, ++engine->last_port, port);
    if (status != SW_OK) {
        free_port(port);
        return status;
    }
    if (!for_kernels)
        port->shared = sw_queue_attach(port->memory.data, port->depth);
    sw_list_append(&engine->ports, &port->node);
    sw_add_number(reply, engine->last_port);
    return SW_OK;
}

void sw_port_remove(sw_engine_t *engine, uint64_t handle)
{
    sw_port_t *port = sw_map_take(&engine->port_handles, handle);
    if (!port)
        return;
    port->removed = true;
    sw_completions_drop(port);
    sw_requests_cancel(port, SW_ID_NONE);
    sw_list_enlist(&engine->dirty_ports, &port->dirty);
}

void sw_ports_free(sw_engine_t *engine)
{
    sw_list_each (port, &engine->ports, sw_port_t, node)
        free_port(port);
    sw_map_free(&engine->port_handles);
}

sw_port_t *sw_engine_port(sw_engine_t *engine, uint64_t handle)
{
    return sw_map_get(&engine->port_handles, handle);
}

const uint64_t *sw_port_settled(const sw_port_t *port)
{
    return &port->settled;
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

SW_RARE bool send_first(sw_port_t *port, uint32_t id, sw_peer_t peer, const sw_send_args_t *send,
                        size_t length)
{
    sw_port_anticipate(port);
    return sw_port_send(port, id, peer, send->tag, send + 1, length);
}

/* True if the command was a small send or a plain receive, and has been started. */
SW_ALWAYS_INLINE bool cut_short(sw_port_t *port, uint32_t label, sw_command_header_t header,
                                const uint64_t *args, size_t length)
{
    uint32_t id = header.id_flags & SW_ID_NONE;
    uint32_t flags = header.id_flags >> SW_ID_BITS & ~(uint32_t)(SW_QUIET | SW_CARRY_BACK);
    if (sw_unlikely(id >= port->depth))
        return false;
    if (label == SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_RECV)) {
        const sw_one_recv_t *receive = (const void *)args;
        if (flags != 0 || length != sizeof *receive || receive->args.mask != SW_TAG_EXACT)
            return false;
        sw_port_receive(port, header.id_flags, (sw_peer_t)receive->args.from, receive->args.tag,
                        receive->span.address, receive->span.length);
        return true;
    }
    const sw_send_args_t *send = (const void *)args;
    if (label != SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_SEND) || flags != SW_CARRIED ||
        length < sizeof *send)
        return false;
    void *room = sw_port_pack(port, header.peer, send->tag, length - sizeof *send);
    if (sw_unlikely(!room))
        return send_first(port, id, header.peer, send, length - sizeof *send);
    *sw_done_room(port, 1) = id;
    sw_copy(room, send + 1, length - sizeof *send);
    return true;
}

/* Short turns keep the program and the worker busy at once. But a pass costs more with every peer,
 * and on a network it takes system calls. */
static unsigned turn_of(const sw_engine_t *engine)
{
    enum { PER_PEER = 12 };
    uint64_t turn = PER_PEER * sw_max(engine->open_others, 1);
    return (unsigned)(engine->networked ? SW_COMMANDS_PER_TURN
                                        : sw_min(turn, SW_COMMANDS_PER_TURN));
}

SW_ALWAYS_INLINE bool intake(sw_port_t *port, bool from_kernels)
{
    sw_ring_t *ring = &port->shared.commands;
    sw_record_t record;
    unsigned count = 0;
    /* Thousands of threads fill a ring at once, and a longer turn packs more into each message. */
    const unsigned most = from_kernels ? 4 * SW_COMMANDS_PER_TURN : turn_of(port->engine);
    /* Past its depth a queue waits in its ring: a kernel counts nothing and could post for ever. */
    while (count < most && sw_ring_peek(ring, &record) && !port->removed &&
           port->open_count <= port->depth) {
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
            port->engine->finished = true;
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
            !sw_kernel_admit(port, record.label, copy.header, copy.args,
                             record.length - sizeof copy.header))
            continue;
        if (!from_kernels && cut_short(port, record.label, copy.header, copy.args,
                                       record.length - sizeof copy.header))
            continue;
        unsigned gathered = from_kernels && record.label == SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_PUT)
                                ? sw_kernel_gather(port, &record, copy.words, most - count)
                                : 0;
        count += gathered;
        if (gathered == 0)
            sw_port_submit(port, record.label, copy.header, copy.args,
                           record.length - sizeof copy.header);
    }
    if (count == 0)
        return false;
    port->engine->work++; /* packed sends count for none, and the ring may hold more */
    if (from_kernels)
        sw_kernel_blank(ring, ring->seen, ring->position);
    sw_ring_release(ring);
    return true;
}

SW_RARE bool intake_from_kernels(sw_port_t *port)
{
    return intake(port, true);
}

bool sw_port_intake(sw_port_t *port)
{
    if (sw_likely(!port->kernel))
        return intake(port, false);
    bool took = intake_from_kernels(port);
    if (!port->removed)
        sw_kernel_poll(port);
    return took;
}

void sw_port_take_all(sw_port_t *port)
{
    const sw_ring_t *ring = &port->shared.commands;
    for (uint64_t end = ring->position + ring->capacity;
         intake_from_kernels(port) && ring->position < end;) {
    }
}

/* At the end of a pass in which something completed. */
void sw_port_tend(sw_port_t *port)
{
    if (sw_unlikely(!sw_list_empty(&port->flushes)))
        sw_flushes_settle(port);
    if (sw_unlikely(port->removed) && port->open_count == 0)
        free_port(port);
    else if (port->removed || sw_completions_flush(port))
        sw_list_remove(&port->dirty);
}
