#include "remote/tunnel.h"

#include "base/system.h"
#include "engine/engine.h"

#include <poll.h>
#include <stdlib.h>

enum { LONGEST_BEAT_MS = 500, NAP_MS = 2 };

void sw_tunnel_open(sw_tunnel_t *tunnel)
{
    sw_list_init(&tunnel->replicas);
    sw_tunnel_set_timeout(tunnel, SW_TUNNEL_STARTING_MS);
}

void sw_tunnel_close(sw_tunnel_t *tunnel)
{
    sw_list_each (replica, &tunnel->replicas, sw_replica_t, node)
        sw_replica_free(replica);
    sw_map_free(&tunnel->by_handle);
    sw_message_free(&tunnel->outgoing);
}

void sw_tunnel_set_timeout(sw_tunnel_t *tunnel, uint32_t timeout_ms)
{
    tunnel->limit_ms = timeout_ms;
    tunnel->beat_ms = (uint32_t)sw_min(timeout_ms / SW_BEATS + 1, LONGEST_BEAT_MS);
    tunnel->silent_ms = 0;
    tunnel->next_beat = 0;
}

void sw_tunnel_fail(sw_tunnel_t *tunnel, sw_status_t status)
{
    if (status != SW_OK && sw_tunnel_ok(tunnel))
        sw_failure_keep(&tunnel->failure, status);
}

/* ---- Queues ------------------------------------------------------------------------------- */

sw_status_t sw_replica_create(int file, int event, uint64_t depth, bool for_program,
                              sw_replica_t **out)
{
    sw_replica_t *replica = calloc(1, sizeof *replica);
    if (!replica) {
        sw_close(&event);
        return sw_fail_memory();
    }
    replica->event = event;
    sw_list_init(&replica->node);
    sw_status_t status = sw_segment_map(file, sw_queue_bytes(depth), &replica->memory);
    if (status != SW_OK) {
        sw_replica_free(replica);
        return status;
    }
    sw_queue_memory_t queue = sw_queue_attach(replica->memory.data, depth);
    replica->in = for_program ? queue.completions : queue.commands;
    replica->out = for_program ? queue.commands : queue.completions;
    replica->doorbell = for_program ? queue.doorbell : NULL;
    *out = replica;
    return SW_OK;
}

void sw_replica_free(sw_replica_t *replica)
{
    if (!replica)
        return;
    sw_list_remove(&replica->node);
    sw_segment_unmap(&replica->memory);
    sw_close(&replica->event);
    free(replica);
}

void sw_tunnel_add(sw_tunnel_t *tunnel, uint64_t handle, sw_replica_t *replica)
{
    replica->handle = handle;
    sw_list_append(&tunnel->replicas, &replica->node);
    sw_tunnel_fail(tunnel, handle == 0 || sw_map_get(&tunnel->by_handle, handle)
                               ? sw_fail(SW_ERR_PROTOCOL, "two queues have one handle")
                               : sw_map_put(&tunnel->by_handle, handle, replica));
}

void sw_tunnel_remove(sw_tunnel_t *tunnel, uint64_t handle)
{
    if (sw_map_get(&tunnel->by_handle, handle))
        sw_replica_free(sw_map_take(&tunnel->by_handle, handle));
}

/* ---- Sending ------------------------------------------------------------------------------ */

void sw_tunnel_flush(sw_tunnel_t *tunnel)
{
    sw_message_t batch = sw_message_view(tunnel->batch, tunnel->used);
    if (tunnel->used > 0 && sw_tunnel_ok(tunnel))
        sw_tunnel_fail(tunnel, sw_conn_send(tunnel->conn, &batch, 0));
    tunnel->used = 0;
}

void *sw_tunnel_reserve(sw_tunnel_t *tunnel, size_t length)
{
    if (tunnel->used + sizeof(sw_item_t) + length > sizeof tunnel->batch)
        sw_tunnel_flush(tunnel);
    return tunnel->batch + tunnel->used + sizeof(sw_item_t);
}

void sw_tunnel_commit(sw_tunnel_t *tunnel, sw_item_t item)
{
    memcpy(tunnel->batch + tunnel->used, &item, sizeof item);
    tunnel->used += sizeof item + item.length;
    tunnel->work += item.kind != SW_ITEM_BEAT && item.kind != SW_ITEM_STATS;
}

void sw_tunnel_put(sw_tunnel_t *tunnel, sw_item_t item, const void *bytes)
{
    void *room = sw_tunnel_reserve(tunnel, item.length);
    if (bytes)
        memcpy(room, bytes, item.length);
    sw_tunnel_commit(tunnel, item);
}

bool sw_tunnel_congested(const sw_tunnel_t *tunnel)
{
    return sw_conn_events(tunnel->conn) & POLLOUT;
}

/* Whether the writer at the other end may be waiting for room. */
static bool is_tight(const sw_replica_t *replica)
{
    return replica->in.position - replica->reported + SW_RECORD_SLOTS(SW_RECORD_MAX) >
           replica->in.capacity;
}

/* False if the socket filled up first. */
static bool pump_replica(sw_tunnel_t *tunnel, sw_replica_t *replica)
{
    sw_record_t record;
    bool more = sw_ring_peek(&replica->out, &record);
    /* Pairs with sw_ring_release(). A command's room must be free by the time it completes. */
    uint64_t released = atomic_load_explicit(replica->in.released, memory_order_acquire);
    if (released != replica->reported &&
        (more || is_tight(replica) || released - replica->reported >= replica->in.capacity / 8)) {
        sw_tunnel_put(tunnel, (sw_item_t){SW_ITEM_ROOM, 0, replica->handle, released}, NULL);
        replica->reported = released;
    }
    for (; more && !sw_tunnel_congested(tunnel); more = sw_ring_peek(&replica->out, &record)) {
        if (record.length > SW_RECORD_MAX) {
            sw_tunnel_fail(tunnel, sw_fail(SW_ERR_PROTOCOL, "a queue's ring was overwritten"));
            break;
        }
        sw_tunnel_put(tunnel,
                      (sw_item_t){SW_ITEM_RECORD, record.length, replica->handle, record.label},
                      record.body);
        sw_ring_consume(&replica->out, &record);
    }
    return !more;
}

void sw_tunnel_pump(sw_tunnel_t *tunnel)
{
    bool drained = true;
    sw_list_each (replica, &tunnel->replicas, sw_replica_t, node) {
        drained = pump_replica(tunnel, replica);
        if (!drained) {
            /* The others go first next time. */
            sw_list_remove(&replica->node);
            sw_list_append(&tunnel->replicas, &replica->node);
            break;
        }
    }
    sw_message_t *control = &tunnel->outgoing;
    if (drained && control->length > 0) {
        for (size_t done = 0; done < control->length; done += SW_ITEM_MAX) {
            uint32_t length = (uint32_t)sw_min(control->length - done, SW_ITEM_MAX);
            sw_tunnel_put(tunnel,
                          (sw_item_t){SW_ITEM_CONTROL, length, done + length == control->length, 0},
                          control->data + done);
        }
        sw_message_free(control);
    }
    sw_tunnel_flush(tunnel);
}

/* ---- Receiving ---------------------------------------------------------------------------- */

static sw_status_t malformed(void)
{
    return sw_fail(SW_ERR_PROTOCOL, "the other end sent something malformed");
}

static sw_status_t take_record(sw_replica_t *replica, const sw_item_t *item, const void *bytes)
{
    void *body = item->length <= SW_RECORD_MAX ? sw_ring_reserve(&replica->in, item->length) : NULL;
    if (!body || item->b > UINT16_MAX)
        return malformed();
    memcpy(body, bytes, item->length);
    sw_ring_publish(&replica->in, item->length, (uint32_t)item->b);
    if (replica->doorbell && sw_doorbell_ring(replica->doorbell, SW_DOORBELL_ASLEEP))
        sw_event_raise(replica->event);
    return SW_OK;
}

static sw_status_t take_item(sw_tunnel_t *tunnel, const sw_item_t *item, const void *bytes)
{
    tunnel->work += item->kind != SW_ITEM_BEAT && item->kind != SW_ITEM_STATS;
    /* A queue that has just been removed may still get items. */
    sw_replica_t *replica = sw_map_get(&tunnel->by_handle, item->a);
    switch (item->kind) {
    case SW_ITEM_BEAT:
        return SW_OK;
    case SW_ITEM_RECORD:
        return replica ? take_record(replica, item, bytes) : SW_OK;
    case SW_ITEM_ROOM:
        if (replica && item->b > replica->out.position)
            return malformed();
        if (replica) /* pairs with sw_ring_has_room() */
            atomic_store_explicit(replica->out.released, item->b, memory_order_release);
        return SW_OK;
    case SW_ITEM_CONTROL:
        if (tunnel->control_whole ||
            !sw_within(tunnel->control_length, item->length, sizeof tunnel->control))
            return malformed();
        memcpy(tunnel->control + tunnel->control_length, bytes, item->length);
        tunnel->control_length += item->length;
        tunnel->control_whole = item->a;
        return SW_OK;
    default:
        return tunnel->take(tunnel, item, bytes);
    }
}

bool sw_tunnel_receive(sw_tunnel_t *tunnel)
{
    sw_message_t message = {0};
    sw_status_t status =
        sw_tunnel_ok(tunnel) ? sw_conn_receive(tunnel->conn, &message, 0) : SW_ERR_TIMEOUT;
    if (status == SW_ERR_TIMEOUT)
        return false;
    tunnel->silent_ms = 0;
    for (size_t at = 0; at < message.length && status == SW_OK;) {
        sw_item_t item = {0};
        memcpy(&item, message.data + at, sw_min(sizeof item, message.length - at));
        at += sizeof item;
        status = item.length <= SW_ITEM_MAX && sw_within(at, item.length, message.length)
                     ? take_item(tunnel, &item, message.data + at)
                     : malformed();
        at += item.length;
    }
    sw_tunnel_fail(tunnel, status);
    sw_message_free(&message);
    return true;
}

bool sw_tunnel_take_control(sw_tunnel_t *tunnel, sw_message_t *control)
{
    if (!tunnel->control_whole)
        return false;
    *control = sw_message_view(tunnel->control, tunnel->control_length);
    tunnel->control_whole = false;
    tunnel->control_length = 0;
    return true;
}

/* ---- Waiting ------------------------------------------------------------------------------ */

bool sw_tunnel_beat(sw_tunnel_t *tunnel)
{
    uint64_t now = sw_now();
    if (now < tunnel->next_beat)
        return false;
    tunnel->next_beat = now + tunnel->beat_ms * SW_MS;
    /* Beats are counted rather than time, so that our own pause is not blamed on the other end. */
    if (tunnel->silent_ms > tunnel->limit_ms)
        sw_tunnel_fail(tunnel, sw_fail(SW_ERR_TIMEOUT, "was silent for %u ms", tunnel->limit_ms));
    tunnel->silent_ms += tunnel->beat_ms;
    if (!sw_tunnel_congested(tunnel))
        sw_tunnel_put(tunnel, (sw_item_t){.kind = SW_ITEM_BEAT}, NULL);
    return true;
}

void sw_tunnel_sleep(sw_tunnel_t *tunnel, int first, int second)
{
    sw_tunnel_flush(tunnel);
    uint64_t ms = (uint64_t)sw_remaining_ms(tunnel->next_beat);
    /* Nothing announces room in a ring. */
    sw_list_each (replica, &tunnel->replicas, sw_replica_t, node)
        if (is_tight(replica))
            ms = sw_min(ms, NAP_MS);
    struct pollfd fds[] = {
        {.fd = sw_conn_pipe(tunnel->conn)->fd, .events = (short)sw_conn_events(tunnel->conn)},
        {.fd = first, .events = POLLIN},
        {.fd = second, .events = POLLIN}};
    if (sw_tunnel_ok(tunnel))
        poll(fds, sw_count(fds), (int)ms);
}
