/* What a worker shows to `sidewire ps`. The stats page lies in the page that the worker shares with
 * its program, and counters live there and nowhere else, so it is current even when the worker is
 * stopped or nobody polls it. Each field has one writer. Readers take no lock and distrust it all.
 */
#ifndef SW_ENGINE_CORE_STATS_H
#define SW_ENGINE_CORE_STATS_H

#include "base/error.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/util.h"

#include <stdalign.h>

#define SW_STATS_FILE "sidewire-worker" /* the memfd's name, by which readers find it */

/* Untouched rows cost no memory. Row 0 sums up closed peers, and those that found no row. */
enum { SW_STATS_PEERS = 8192, SW_STATS_PLUGINS = 32, SW_STATS_GPU_QUEUES = 16 };

typedef struct {
    uint64_t sent, received; /* bytes of frames */
    sw_peer_t peer;          /* SW_PEER_NONE for a free row */
    uint32_t next_free;
    sw_status_t status;
    uint32_t state; /* of the endpoint when it was last described */
    char transport[64];
    char name[95];
    uint8_t encrypted;
} sw_peer_stats_t;

/* A GPU queue, whose program keeps no record of its commands. */
typedef struct {
    uint64_t depth, posted, pending;
    uint64_t sequence, since; /* of the oldest, and when it was first seen to be that */
    uint32_t label;
    sw_peer_t peer;
} sw_gpu_queue_stats_t;

typedef struct {
    /* Written once by the process that holds the page's descriptor. */
    alignas(SW_APART) _Atomic uint64_t layout; /* sw_stats_layout(), once the rest is there */
    uint64_t handle; /* the address of the sw_worker_t, which its queues hold too */
    uint64_t id, group;
    int64_t owner_pid, pid, program_pid;
    uint32_t placement;
    sw_status_t lost; /* and later, this one */
    char service[128];
    char worker_host[128], program_host[128]; /* empty for this host */
    char cpus[SW_CPU_LIST_MAX];

    /* The engine's. */
    uint64_t errors;
    uint64_t paths[SW_DATA_PATHS]; /* bytes */
    char last_error[SW_ERROR_MAX];
    char plugins[SW_STATS_PLUGINS][SW_NAME_MAX];
    uint32_t kernel_count;
    sw_gpu_queue_stats_t kernels[SW_STATS_GPU_QUEUES];
    uint32_t rows_used, first_free; /* both leave out row 0 */
    alignas(SW_APART) sw_peer_stats_t rows[SW_STATS_PEERS];
} sw_stats_t;

/* A peer's row, from its creation to its end. */
sw_peer_stats_t *sw_stats_add_peer(sw_stats_t *stats, sw_peer_t peer);
void sw_stats_remove_peer(sw_stats_t *stats, sw_peer_stats_t *counters);

/* Counts a failed command, whose reason is in sw_error(). */
void sw_stats_fail(sw_stats_t *stats, sw_status_t status) __attribute__((cold));

#endif
