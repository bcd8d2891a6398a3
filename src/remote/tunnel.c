#include "remote/tunnel.h"

#include "base/system.h"
#include "engine/engine.h"

#include <poll.h>
#include <stdlib.h>

enum { LONGEST_BEAT_MS = 500, NAP_MS = 2 };

void sw_tunnel_open(sw_tunnel_t *tunnel)
{
    sw_list_init(&tunnel->mirrors);
    sw_tunnel_set_timeout(tunnel, SW_TUNNEL_STARTING_MS);
}

void sw_tunnel_close(sw_tunnel_t *tunnel)
{
    sw_list_each (mirror, &tunnel->mirrors, sw_mirror_t, node)
        sw_mirror_free(mirror);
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

sw_status_t sw_mirror_create(int file, int event, uint64_t depth, bool for_program,
                             sw_mirror_t **out)
{
    sw_mirror_t *mirror = calloc(1, sizeof *mirror);
    if (!mirror) {
        sw_close(&event);
        return sw_fail_memory();
    }
    mirror->event = event;
    sw_list_init(&mirror->node);
    sw_status_t status = sw_segment_map(file, sw_queue_bytes(depth), &mirror->memory);
    if (status != SW_OK) {
        sw_mirror_free(mirror);
        return status;
    }
    sw_queue_memory_t queue = sw_queue_attach(mirror->memory.data, depth);
    mirror->in = for_program ? queue.completions : queue.commands;
    mirror->out = for_program ? queue.commands : queue.completions;
    mirror->bell = for_program ? queue.bell : NULL;
    *out = mirror;
    return SW_OK;
}

void sw_mirror_free(sw_mirror_t *mirror)
{
    if (!mirror)
        return;
    sw_list_remove(&mirror->node);
    sw_segment_unmap(&mirror->memory);
    sw_close(&mirror->event);
    free(mirror);
}

void sw_tunnel_add(sw_tunnel_t *tunnel, uint64_t handle, sw_mirror_t *mirror)
{
    mirror->handle = handle;
    sw_list_append(&tunnel->mirrors, &mirror->node);
    sw_tunnel_fail(tunnel, handle == 0 || sw_map_get(&tunnel->by_handle, handle)
                               ? sw_fail(SW_ERR_PROTOCOL, "two queues have one handle")
                               : sw_map_put(&tunnel->by_handle, handle, mirror));
}

void sw_tunnel_remove(sw_tunnel_t *tunnel, uint64_t handle)
{
    if (sw_map_get(&tunnel->by_handle, handle))
        sw_mirror_free(sw_map_take(&tunnel->by_handle, handle));
}

/* ---- Sending ------------------------------------------------------------------------------ */

void sw_tunnel_flush(sw_tunnel_t *tunnel)
{
    sw_message_t batch = sw_message_view(tunnel->batch, tunnel->used);
    if (tunnel->used > 0 && sw_tunnel_ok(tunnel))
        sw_tunnel_fail(tunnel, sw_stream_send(tunnel->stream, &batch, 0));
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
    tunnel->work += item.kind != SW_ITEM_BEAT && item.kind != SW_ITEM_BOARD;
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
    return sw_stream_events(tunnel->stream) & POLLOUT;
}

/* Whether the writer at the other end may be waiting for room. */
static bool is_tight(const sw_mirror_t *mirror)
{
    return mirror->in.position - mirror->reported + SW_RECORD_SLOTS(SW_RECORD_MAX) >
           mirror->in.capacity;
}

/* False if the socket filled up first. */
static bool pump_mirror(sw_tunnel_t *tunnel, sw_mirror_t *mirror)
{
    sw_record_t record;
    bool more = sw_ring_peek(&mirror->out, &record);
    /* Pairs with sw_ring_release(). A command's room must be free by the time it completes. */
    uint64_t released = atomic_load_explicit(mirror->in.released, memory_order_acquire);
    if (released != mirror->reported &&
        (more || is_tight(mirror) || released - mirror->reported >= mirror->in.capacity / 8)) {
        sw_tunnel_put(tunnel, (sw_item_t){SW_ITEM_ROOM, 0, mirror->handle, released}, NULL);
        mirror->reported = released;
    }
    for (; more && !sw_tunnel_congested(tunnel); more = sw_ring_peek(&mirror->out, &record)) {
        if (record.length > SW_RECORD_MAX) {
            sw_tunnel_fail(tunnel, sw_fail(SW_ERR_PROTOCOL, "a queue's ring was overwritten"));
            break;
        }
        sw_tunnel_put(tunnel,
                      (sw_item_t){SW_ITEM_RECORD, record.length, mirror->handle, record.label},
                      record.body);
        sw_ring_consume(&mirror->out, &record);
    }
    return !more;
}

void sw_tunnel_pump(sw_tunnel_t *tunnel)
{
    bool drained = true;
    sw_list_each (mirror, &tunnel->mirrors, sw_mirror_t, node) {
        drained = pump_mirror(tunnel, mirror);
        if (!drained) {
            /* The others go first next time. */
            sw_list_remove(&mirror->node);
            sw_list_append(&tunnel->mirrors, &mirror->node);
            break;
        }
    }
    sw_message_t *letter = &tunnel->outgoing;
    if (drained && letter->length > 0) {
        for (size_t done = 0; done < letter->length; done += SW_ITEM_MAX) {
            uint32_t length = (uint32_t)sw_min(letter->length - done, SW_ITEM_MAX);
            sw_tunnel_put(tunnel,
                          (sw_item_t){SW_ITEM_LETTER, length, done + length == letter->length, 0},
                          letter->data + done);
        }
        sw_message_free(letter);
    }
    sw_tunnel_flush(tunnel);
}

/* ---- Receiving ---------------------------------------------------------------------------- */

static sw_status_t malformed(void)
{
    return sw_fail(SW_ERR_PROTOCOL, "the other end sent something malformed");
}

static sw_status_t take_record(sw_mirror_t *mirror, const sw_item_t *item, const void *bytes)
{
    void *body = item->length <= SW_RECORD_MAX ? sw_ring_reserve(&mirror->in, item->length) : NULL;
    if (!body || item->b > UINT16_MAX)
        return malformed();
    memcpy(body, bytes, item->length);
    sw_ring_publish(&mirror->in, item->length, (uint32_t)item->b);
    if (mirror->bell && sw_bell_ring(mirror->bell, SW_BELL_ASLEEP))
        sw_event_raise(mirror->event);
    return SW_OK;
}

static sw_status_t take_item(sw_tunnel_t *tunnel, const sw_item_t *item, const void *bytes)
{
    tunnel->work += item->kind != SW_ITEM_BEAT && item->kind != SW_ITEM_BOARD;
    /* A queue that has just been removed may still get items. */
    sw_mirror_t *mirror = sw_map_get(&tunnel->by_handle, item->a);
    switch (item->kind) {
    case SW_ITEM_BEAT:
        return SW_OK;
    case SW_ITEM_RECORD:
        return mirror ? take_record(mirror, item, bytes) : SW_OK;
    case SW_ITEM_ROOM:
        if (mirror && item->b > mirror->out.position)
            return malformed();
        if (mirror) /* pairs with sw_ring_has_room() */
            atomic_store_explicit(mirror->out.released, item->b, memory_order_release);
        return SW_OK;
    case SW_ITEM_LETTER:
        if (tunnel->letter_whole ||
            !sw_within(tunnel->letter_length, item->length, sizeof tunnel->letter))
            return malformed();
        memcpy(tunnel->letter + tunnel->letter_length, bytes, item->length);
        tunnel->letter_length += item->length;
        tunnel->letter_whole = item->a;
        return SW_OK;
    default:
        return tunnel->take(tunnel, item, bytes);
    }
}

bool sw_tunnel_receive(sw_tunnel_t *tunnel)
{
    sw_message_t message = {0};
    sw_status_t status =
        sw_tunnel_ok(tunnel) ? sw_stream_receive(tunnel->stream, &message, 0) : SW_ERR_TIMEOUT;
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

bool sw_tunnel_letter(sw_tunnel_t *tunnel, sw_message_t *letter)
{
    if (!tunnel->letter_whole)
        return false;
    *letter = sw_message_view(tunnel->letter, tunnel->letter_length);
    tunnel->letter_whole = false;
    tunnel->letter_length = 0;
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
    sw_list_each (mirror, &tunnel->mirrors, sw_mirror_t, node)
        if (is_tight(mirror))
            ms = sw_min(ms, NAP_MS);
    struct pollfd fds[] = {{.fd = sw_stream_pipe(tunnel->stream)->fd,
                            .events = (short)sw_stream_events(tunnel->stream)},
                           {.fd = first, .events = POLLIN},
                           {.fd = second, .events = POLLIN}};
    if (sw_tunnel_ok(tunnel))
        poll(fds, sw_count(fds), (int)ms);
}
