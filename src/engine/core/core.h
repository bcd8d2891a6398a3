/* The engine's state. Each of its folders has a struct in it, which only that folder writes. */
#ifndef SW_ENGINE_CORE_CORE_H
#define SW_ENGINE_CORE_CORE_H

#include "base/error.h"
#include "base/list.h"
#include "base/pool.h"
#include "base/settings.h"
#include "engine/engine.h"
#include "link/link.h"
#include "memory/space.h"

enum { SW_MAX_TRANSPORTS = 15 }; /* shared memory, and TCP and RDMA on 7 devices */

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

typedef struct {
    cpu_set_t all; /* of the program and the worker together */
    sw_binding_t binding;
} sw_cpu_use_t;

struct sw_ep;

/* What the folders that build on `peer` do about an endpoint. engine.c fills it in. */
typedef struct {
    void (*heard)(struct sw_ep *ep);        /* its hello has come */
    bool (*needed)(const struct sw_ep *ep); /* whether commands still wait to start for it */
    void (*gone)(struct sw_ep *ep);         /* after the plugins have been told */
    void (*freed)(struct sw_ep *ep);
} sw_ep_events_t;

/* The state of src/engine/peer. */
typedef struct {
    struct sw_ep *recent; /* the last that a command was addressed to */
    sw_list_t dirty;      /* with frames to flush */
    sw_list_t unsettled;  /* failing or closing */

    bool networked; /* a transport is not shared memory */
    unsigned transport_count;
    sw_transport_entry_t transports[SW_MAX_TRANSPORTS];

    sw_map_t eps;    /* by sw_peer_t */
    sw_map_t groups; /* by the start of their secret */
    sw_list_t unopened, linked;
    sw_peer_t last_peer;
    unsigned live_others; /* peers, this worker aside, that are not gone */
    unsigned open_others;
    bool expects_any;
    struct sw_ep *last_gone; /* set while no peer is left */
    size_t changes;          /* since the stats page and the spin limit were updated */
    bool changed;            /* enough for that to be due; see sw_ep_note_change() */

    const sw_ep_events_t *events;
    sw_link_events_t link_events;
} sw_peers_t;

/* The state of src/engine/queue. */
typedef struct {
    sw_list_t all;
    sw_list_t dirty;       /* with completions to write */
    sw_list_t pending_eps; /* endpoints with commands in their pending queue */
    unsigned gpu_count;    /* queues whose producers cannot wake a sleeper */
    bool in_call;          /* the program drives the engine, from a call on one of the queues */
    sw_map_t by_handle;
    uint64_t last_handle;
    /* Starts one of the engine's commands that is not in <sidewire/format.h>, or returns false. */
    bool (*start_other)(sw_command_t *command, uint64_t subject);
    /* Tells a peer that the program's kernels have let go of its region. */
    sw_status_t (*return_import)(sw_engine_t *engine, sw_peer_t peer, uint64_t key);
} sw_queues_t;

/* A worker inside its program takes these from the 65,530 mappings that a process may have. */
enum { SW_MAX_IMPORTS = 8192 };

/* The state of src/engine/share. */
typedef struct {
    sw_list_t mappings;     /* of peers' regions, from the longest unused */
    unsigned mapping_count; /* with those that have been asked for */
    sw_list_t orphans;      /* exports to peers that are gone, but may still write */
    /* How long a lack of room for descriptors is waited out, and when a further one is new. */
    sw_deadline_t patience, lack_forgotten;
} sw_shares_t;

/* The state of loop.c. */
typedef struct {
    sw_activity_t activity;
    uint32_t requests_seen;
    uint32_t busy_passes;
    uint32_t idle_passes; /* in a row */
    bool armed;
    bool slept;         /* since the last upkeep */
    unsigned unwatched; /* this many of the first transports are out of the poller */
    sw_watch_t wake_event, timer, control;
    bool control_ready;
    uint64_t next_beat;
    uint32_t program_beats, program_missed; /* the page's at the last beat; beats since it moved */
    uint64_t work_time, work_seen;          /* when upkeep last found that `work` had moved */
} sw_loop_t;

struct sw_engine {
    uint64_t work; /* counts what it does for the program, as opposed to upkeep */
    sw_page_t *page;
    uint64_t upkeep_time;
    sw_loop_t loop;
    sw_queues_t queues;
    sw_peers_t peers;
    struct sw_cm *cm; /* the state of src/engine/connect, once it has any */

    sw_pool_t pool;
    sw_space_t space;
    sw_poller_t poller;

    unsigned host_count;
    uint32_t pollers; /* a bit for each host that has a `poll` */
    sw_host_t hosts[SW_MAX_PLUGINS];

    sw_engine_config_t config;
    uint64_t machine, host;
    sw_cpu_use_t cpus;
    cpu_set_t bound_cpus; /* by the ranks on this host */
    sw_segment_t page_memory;
    uint64_t generation; /* see sw_engine_generation() */
    bool stopping, finished, closed;
    sw_shares_t shares;
};

static inline uint64_t sw_engine_timeout(const sw_engine_t *engine)
{
    return engine->config.timeout_ms * SW_MS;
}

/* Whether a program's own calls drive a worker of this placement. */
static inline bool sw_runs_in_calls(uint32_t placement)
{
    return placement != SW_WORKER_PROCESS && placement != SW_WORKER_THREAD;
}

/* plugins.c */
sw_status_t sw_plugins_open(sw_engine_t *engine, const sw_plugin_t *const *builtins,
                            sw_message_t *names, const char *plugin_path);
void sw_plugin_describe(const sw_plugin_t *plugin, sw_message_t *list);
void sw_plugins_beat(sw_engine_t *engine);
void sw_plugins_close(sw_engine_t *engine);
int sw_plugin_number(const sw_engine_t *engine, const char *name); /* -1 if not loaded */

#endif
