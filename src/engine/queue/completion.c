/* Writing completions. Plain successes are gathered, so that many share one cache line. */
#include "base/system.h"
#include "engine/queue/wq.h"

typedef struct {
    sw_list_t node;
    uint32_t label, length;
    uint8_t body[];
} waiting_t;

static void write_record(sw_port_t *port, uint32_t label, const void *head, size_t head_length,
                         const void *tail, size_t tail_length)
{
    sw_ring_t *ring = &port->shared.completions;
    size_t length = head_length + tail_length;
    uint8_t *body = sw_list_empty(&port->overflow) ? sw_ring_reserve(ring, length) : NULL;
    if (sw_likely(body)) {
        memcpy(body, head, head_length);
        sw_copy(body + head_length, tail, tail_length);
        sw_ring_publish(ring, length, label);
        return;
    }

    waiting_t *waiting = sw_pool_get(&port->engine->pool, sizeof *waiting + length);
    if (!waiting) {
        /* Ending the worker is the one way left to give the command its completion. */
        port->engine->finished = true;
        return;
    }
    *waiting = (waiting_t){.label = label, .length = (uint32_t)length};
    memcpy(waiting->body, head, head_length);
    sw_copy(waiting->body + head_length, tail, tail_length);
    sw_list_append(&port->overflow, &waiting->node);
}

void sw_done_write(sw_port_t *port)
{
    write_record(port, SW_DONE_IDS, port->done_ids, port->done_count * sizeof(uint32_t), NULL, 0);
    port->done_count = 0;
}

void sw_completion_post(sw_port_t *port, uint32_t id, sw_status_t status, const sw_result_t *result,
                        const void *reply, size_t reply_length)
{
    port->engine->work++;
    sw_list_enlist(&port->engine->dirty_ports, &port->dirty);
    if (sw_unlikely(status != SW_OK))
        sw_space_settle(&port->engine->space);
    if (sw_unlikely(port->kernel)) {
        if (status != SW_OK || id != SW_ID_NONE)
            sw_kernel_complete(port, id, status, result, reply, reply_length);
        return;
    }
    if (sw_unlikely(id == SW_ID_NONE || port->removed))
        return;
    if (status == SW_OK && !result && reply_length == 0) {
        *sw_done_room(port, 1) = id;
        return;
    }

    if (port->done_count > 0)
        sw_done_write(port);
    sw_result_record_t record = sw_result_record(id, status, result, reply_length);
    if (sw_unlikely(status != SW_OK)) {
        reply = sw_error();
        reply_length = strlen(reply);
    }
    write_record(port, SW_DONE_RESULT, &record, sizeof record, reply, reply_length);
}

static void forget(sw_port_t *port, waiting_t *waiting)
{
    sw_list_remove(&waiting->node);
    sw_pool_put(&port->engine->pool, waiting, sizeof *waiting + waiting->length);
}

bool sw_completions_flush(sw_port_t *port)
{
    sw_ring_t *ring = &port->shared.completions;
    if (sw_unlikely(port->kernel))
        return true;
    if (port->done_count > 0)
        sw_done_write(port);
    sw_list_each (waiting, &port->overflow, waiting_t, node) {
        void *body = sw_ring_reserve(ring, waiting->length);
        if (!body)
            break;
        memcpy(body, waiting->body, waiting->length);
        sw_ring_publish(ring, waiting->length, waiting->label);
        forget(port, waiting);
        port->engine->work++;
    }

    if (port->settled != ring->position) {
        port->settled = ring->position;
        if (port->engine->config.placement != SW_WORKER_INLINE) {
            if (sw_bell_ring(port->shared.bell, SW_BELL_ASLEEP))
                sw_event_raise(port->event);
        } else if (*port->shared.bell && sw_bell_claim(port->shared.bell)) {
            /* Polling one queue has filled another, on whose descriptor the program may sleep. */
            sw_event_raise(port->event);
        }
    }
    return sw_list_empty(&port->overflow);
}

void sw_completions_drop(sw_port_t *port)
{
    if (!port->kernel)
        port->done_count = 0;
    sw_list_each (waiting, &port->overflow, waiting_t, node)
        forget(port, waiting);
}
