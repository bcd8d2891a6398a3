/* Telling a program that can only wait from one that may yet post something. In doubt it is the
 * second: polling, a kernel, and a queue that nobody waits on all leave that open. */
#include "engine/queue/wq.h"

/* Zero unless the program is in a long wait. It changes with the wait and with each completion. */
static uint64_t wait_of(const sw_wq_t *wq)
{
    uint32_t waits = wq->gpu ? 0 : *sw_queue_waits(&wq->shared);
    return waits % 2 ? waits | (wq->shared.completions.position + wq->done_count) << 32 : 0;
}

void sw_wqs_beat(sw_engine_t *engine)
{
    sw_list_each (wq, &engine->queues.all, sw_wq_t, node) {
        uint64_t wait = wait_of(wq);
        wq->wait_beats = wait != 0 && wait == wq->wait_seen ? wq->wait_beats + 1 : 0;
        wq->wait_seen = wait;
    }
}

static bool waits_only_for(const sw_wq_t *wq, unsigned plugin)
{
    uint64_t own = 0;
    const sw_list_t *lists[] = {&wq->local, &wq->addressed};
    for (size_t i = 0; i < sw_count(lists); i++)
        sw_list_each (request, lists[i], sw_request_t, open)
            own += request->plugin == plugin;
    for (uint64_t id = 0; id < wq->depth; id++)
        if (wq->descs[id].wq)
            return false;
    return own > 0 && own == wq->open_count;
}

bool sw_host_blocked(sw_host_t *host)
{
    sw_engine_t *engine = host->engine;
    sw_list_each (wq, &engine->queues.all, sw_wq_t, node)
        if (wq->wait_beats < SW_BEATS || wait_of(wq) != wq->wait_seen ||
            !waits_only_for(wq, (unsigned)(host - engine->hosts)))
            return false;
    return !sw_list_empty(&engine->queues.all);
}
