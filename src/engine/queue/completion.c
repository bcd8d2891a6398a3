/* Writing completions. Plain successes are gathered, so that many share one cache line. */
#include "base/system.h"
#include "engine/queue/wq.h"

typedef struct {
    sw_list_t node;
    uint32_t label, length;
    uint8_t body[];
} waiting_t;

static void write_record(sw_wq_t *wq, uint32_t label, const void *head, size_t head_length,
                         const void *tail, size_t tail_length)
{
    sw_ring_t *ring = &wq->shared.completions;
    size_t length = head_length + tail_length;
    uint8_t *body = sw_list_empty(&wq->overflow) ? sw_ring_reserve(ring, length) : NULL;
    if (sw_likely(body)) {
        memcpy(body, head, head_length);
        sw_copy(body + head_length, tail, tail_length);
        sw_ring_publish(ring, length, label);
        return;
    }

    waiting_t *waiting = sw_pool_get(&wq->engine->pool, sizeof *waiting + length);
    if (!waiting) {
        /* Ending the worker is the one way left to give the command its completion. */
        wq->engine->finished = true;
        return;
    }
    *waiting = (waiting_t){.label = label, .length = (uint32_t)length};
    memcpy(waiting->body, head, head_length);
    sw_copy(waiting->body + head_length, tail, tail_length);
    sw_list_append(&wq->overflow, &waiting->node);
}

void sw_done_write(sw_wq_t *wq)
{
    write_record(wq, SW_DONE_IDS, wq->done_ids, wq->done_count * sizeof(uint32_t), NULL, 0);
    wq->done_count = 0;
}

void sw_completion_post(sw_wq_t *wq, uint32_t id, sw_status_t status, const sw_result_t *result,
                        const void *reply, size_t reply_length)
{
    wq->engine->work++;
    sw_list_enlist(&wq->engine->queues.dirty, &wq->dirty);
    if (sw_unlikely(status != SW_OK)) {
        wq->engine->generation++;
        sw_space_settle(&wq->engine->space);
    }
    /* The program's side fails what a closing engine leaves, and knows the cause. */
    if (sw_unlikely(wq->engine->closed))
        return;
    if (sw_unlikely(wq->gpu)) {
        if (status != SW_OK || id != SW_ID_NONE)
            sw_kernel_complete(wq, id, status, result, reply, reply_length);
        return;
    }
    if (sw_unlikely(id == SW_ID_NONE || wq->removed))
        return;
    if (status == SW_OK && !result && reply_length == 0) {
        *sw_done_room(wq, 1) = id;
        return;
    }

    if (wq->done_count > 0)
        sw_done_write(wq);
    sw_result_record_t record = sw_result_record(id, status, result, reply_length);
    if (sw_unlikely(status != SW_OK)) {
        reply = sw_error();
        reply_length = strlen(reply);
    }
    write_record(wq, SW_DONE_RESULT, &record, sizeof record, reply, reply_length);
}

static void forget(sw_wq_t *wq, waiting_t *waiting)
{
    sw_list_remove(&waiting->node);
    sw_pool_put(&wq->engine->pool, waiting, sizeof *waiting + waiting->length);
}

bool sw_completions_flush(sw_wq_t *wq)
{
    sw_ring_t *ring = &wq->shared.completions;
    if (sw_unlikely(wq->gpu))
        return true;
    if (wq->done_count > 0)
        sw_done_write(wq);
    sw_list_each (waiting, &wq->overflow, waiting_t, node) {
        void *body = sw_ring_reserve(ring, waiting->length);
        if (!body)
            break;
        memcpy(body, waiting->body, waiting->length);
        sw_ring_publish(ring, waiting->length, waiting->label);
        forget(wq, waiting);
        wq->engine->work++;
    }

    if (wq->settled != ring->position) {
        wq->settled = ring->position;
        if (!wq->in_call) {
            if (sw_doorbell_ring(wq->shared.doorbell, SW_DOORBELL_ASLEEP))
                sw_event_raise(wq->event);
        } else if (*wq->shared.doorbell && sw_doorbell_claim(wq->shared.doorbell)) {
            /* Polling one queue has filled another, on whose descriptor the program may sleep. */
            sw_event_raise(wq->event);
        }
    }
    return sw_list_empty(&wq->overflow);
}

void sw_completions_drop(sw_wq_t *wq)
{
    if (!wq->gpu)
        wq->done_count = 0;
    sw_list_each (waiting, &wq->overflow, waiting_t, node)
        forget(wq, waiting);
}
