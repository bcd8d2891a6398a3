/* Copying the state of peers and GPU queues to the stats page. */
#include "engine/parts.h"
#include "engine/queue/wq.h"

#include <stdio.h>

void sw_stats_describe(sw_engine_t *engine)
{
    sw_stats_t *stats = &engine->page->stats;
    for (unsigned i = 0; i < engine->host_count; i++)
        if (!stats->plugins[i][0])
            snprintf(stats->plugins[i], SW_NAME_MAX, "%s", engine->hosts[i].plugin.name);

    for (uint32_t i = 1; i <= stats->rows_used && i < SW_STATS_PEERS; i++) {
        const sw_ep_t *ep = sw_map_get(&engine->peers.eps, stats->rows[i].peer);
        if (ep)
            sw_ep_describe(ep);
    }
}

static const sw_request_t *oldest_of(const sw_wq_t *wq)
{
    const sw_list_t *lists[] = {&wq->addressed, &wq->local, &wq->flushes, &wq->behind};
    const sw_request_t *oldest = NULL;
    for (size_t i = 0; i < sw_count(lists); i++) {
        if (sw_list_empty(lists[i]))
            continue;
        const sw_request_t *first = sw_list_first(lists[i], sw_request_t, open);
        if (!oldest || first->sequence < oldest->sequence)
            oldest = first;
    }
    return oldest;
}

void sw_stats_note_gpu_queues(sw_engine_t *engine, uint64_t now)
{
    sw_stats_t *stats = &engine->page->stats;
    uint32_t count = 0;
    sw_list_each (wq, &engine->queues.all, sw_wq_t, node) {
        if (!wq->gpu || count == SW_STATS_GPU_QUEUES)
            continue;
        sw_gpu_queue_stats_t *counters = &stats->kernels[count++];
        const sw_request_t *oldest = oldest_of(wq);
        if (oldest && (oldest->sequence != counters->sequence || counters->pending == 0))
            *counters = (sw_gpu_queue_stats_t){
                .sequence = oldest->sequence,
                .since = now,
                .label = SW_LABEL((uint32_t)oldest->plugin, oldest->command.op),
                .peer = oldest->peer};
        counters->depth = wq->depth;
        counters->posted = wq->sequence;
        counters->pending = wq->open_count;
    }
    stats->kernel_count = count;
}
