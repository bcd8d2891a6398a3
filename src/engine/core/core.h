/* The engine's state, and the calls between its files. */
#ifndef SW_ENGINE_CORE_CORE_H
#define SW_ENGINE_CORE_CORE_H

#include "base/error.h"
#include "base/list.h"
#include "base/pool.h"
#include "base/settings.h"
#include "engine/engine.h"
#include "link/link.h"
#include "memory/space.h"

enum { SW_MAX_TRANSPORTS = 8 };

struct sw_host {
    sw_engine_t *engine;
    void *state;
    uint64_t *paths; /* the stats page's */
    sw_plugin_t plugin;
    void *library; /* NULL for a built-in one */
};

typedef struct {
    sw_transport_t *transport;
    char device[SW_DEVICE_MAX]; /* as it was asked for; empty for shared memory */
    sw_watch_t watch;
} sw_transport_entry_t;

struct sw_engine {
    uint64_t work; /* counts what it does for the program, as opposed to upkeep */
    sw_activity_t activity;
    sw_page_t *page;
    uint32_t requests_seen;
    uint32_t busy_passes;
    uint64_t upkeep_time;
    bool armed;

    sw_list_t wqs, dirty_wqs;
    unsigned gpu_wqs;      /* queues whose producers cannot wake a sleeper */
    sw_list_t dirty_eps;   /* with frames to flush */
    sw_list_t pending_eps; /* with commands in their pending queue */
    sw_list_t unsettled;   /* failing or closing */

    bool networked;     /* a transport is not shared memory */
    bool slept;         /* since the last upkeep */
    unsigned unwatched; /* this many of the first transports are out of the poller */
    unsigned transport_count;
    sw_transport_entry_t transports[SW_MAX_TRANSPORTS];

    sw_pool_t pool;
    sw_space_t space;

    struct sw_ep *recent; /* the last that a command was addressed to */
    sw_map_t eps;         /* by sw_peer_t */
    sw_map_t groups;      /* by the start of their secret */
    sw_list_t unopened, linked;
    sw_peer_t last_peer;
    unsigned live_others; /* peers, this worker aside, that are not gone */
    unsigned open_others;
    bool expects_any;
    struct sw_ep *last_gone; /* set while no peer is left */
    bool peers_changed;
    struct sw_cm *cm; /* listeners and handshakes, once there have been any */

    sw_map_t wq_handles;
    uint64_t last_wq;

    unsigned host_count;
    uint32_t pollers; /* a bit for each host that has a `poll` */
    sw_host_t hosts[SW_MAX_PLUGINS];

    sw_engine_config_t config;
    uint64_t machine, host;
    cpu_set_t cpus; /* of the program and the worker together */
    sw_segment_t page_memory;
    sw_poller_t poller;
    sw_watch_t wake_event, timer, control;
    bool control_ready, stopping, finished;
    uint64_t next_beat;
    uint64_t work_time, work_seen; /* when upkeep last found that `work` had moved */
};

static inline uint64_t sw_engine_timeout(const sw_engine_t *engine)
{
    return engine->config.timeout_ms * SW_MS;
}

/* loop.c */
void sw_engine_run(sw_engine_t *engine, int control);

/* dispatch.c: the `frames` event of a link. */
size_t sw_frames_unpack(void *owner, const uint8_t *bytes, size_t length, bool *more);

/* control.c */
void sw_control_serve(sw_engine_t *engine);

/* plugins.c */
sw_status_t sw_plugins_open(sw_engine_t *engine, sw_message_t *names, const char *plugin_path);
void sw_plugins_beat(sw_engine_t *engine);
void sw_plugins_close(sw_engine_t *engine);
int sw_plugin_number(const sw_engine_t *engine, const char *name); /* -1 if not loaded */

/* transports.c. An empty device means shared memory. */
sw_status_t sw_transport_get(sw_engine_t *engine, const char *device, sw_transport_t **transport);
bool sw_transports_use(const sw_engine_t *engine, const void *data, size_t length);
void sw_transports_close(sw_engine_t *engine);

#endif
