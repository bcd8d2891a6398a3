#include "engine/core/stats.h"

#include "engine/engine.h"

#include <stdio.h>
#include <unistd.h>

_Static_assert(SW_STATS_PLUGINS >= SW_MAX_PLUGINS, "the page names every plugin");

sw_peer_stats_t *sw_stats_add_peer(sw_stats_t *stats, sw_peer_t peer)
{
    /* The program could scribble on these, so no index is used unchecked. */
    uint32_t index = stats->first_free % SW_STATS_PEERS;
    if (index != 0)
        stats->first_free = stats->rows[index].next_free;
    else if (stats->rows_used < SW_STATS_PEERS - 1)
        index = ++stats->rows_used % SW_STATS_PEERS;
    if (index != 0)
        stats->rows[index] = (sw_peer_stats_t){.peer = peer, .name = "an unconnected peer"};
    return &stats->rows[index];
}

void sw_stats_remove_peer(sw_stats_t *stats, sw_peer_stats_t *counters)
{
    if (counters == stats->rows)
        return;
    stats->rows[0].sent += counters->sent;
    stats->rows[0].received += counters->received;
    *counters = (sw_peer_stats_t){.next_free = stats->first_free};
    stats->first_free = (uint32_t)(counters - stats->rows);
}

void sw_stats_fail(sw_stats_t *stats, sw_status_t status)
{
    if (status == SW_ERR_CANCELED)
        return;
    stats->errors++;
    snprintf(stats->last_error, sizeof stats->last_error, "%s", sw_error());
}

void sw_stats_publish(sw_stats_t *stats, const sw_engine_config_t *config, pid_t pid,
                      const char *cpus)
{
    stats->id = config->id;
    stats->group = config->group;
    stats->placement = config->placement;
    stats->owner_pid = getpid();
    stats->pid = pid;
    stats->program_pid = (int64_t)config->program_pid;
    snprintf(stats->cpus, sizeof stats->cpus, "%s", cpus);
    /* Pairs with visit_stats() in the reader. */
    atomic_store_explicit(&stats->layout, sw_stats_layout(), memory_order_release);
}
