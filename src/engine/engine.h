/* The engine: one single-threaded loop that serves a program's queues. This is all that the
 * program's side of the library sees of it, wherever it runs. */
#ifndef SW_ENGINE_ENGINE_H
#define SW_ENGINE_ENGINE_H

#include "base/message.h"
#include "engine/core/stats.h"
#include "memory/program.h"
#include "net/encryption.h"
#include "net/route.h"
#include "ring/doorbell.h"

#include <sidewire/format.h>
#include <stdalign.h>
#include <sys/types.h>

#define SW_MAX_PLUGINS 32
#define SW_MAX_RANKS (1u << 16)
#define SW_MAX_QUEUES 1024

/* Liveness is checked this many times per timeout. */
#define SW_BEATS 8

typedef struct sw_engine sw_engine_t;
typedef struct sw_wq sw_wq_t; /* the engine's side of a queue */

/* A page that the program and its worker share. */
typedef struct {
    alignas(SW_APART) sw_doorbell_t doorbell; /* the worker's */
    _Atomic uint32_t requests; /* moves with each control request, which a spinner would miss */
    _Atomic uint32_t spin_ns;  /* how long either side spins before it sleeps */
    _Atomic uint32_t helper_spin_ns; /* the same for an adaptive worker's helper */
    _Atomic uint32_t placements;     /* moves when sw_engine_helper_cpus() may have changed */
    alignas(SW_APART) _Atomic uint64_t heartbeat; /* moves at least once a beat */
    _Atomic uint32_t program_beats; /* likewise, while a process worker's program is not stopped */
    sw_stats_t stats;
} sw_page_t;

/* The CPUs that a launcher has bound a program to, each plus one; zeros if there are more than two.
 */
typedef struct {
    uint32_t cpus[2];
} sw_binding_t;

/* The request that creates an engine is: the protocol version, this struct, the program's CPU set,
 * the plugins' names; and as descriptors the page and the worker's eventfd. */
typedef struct {
    uint64_t id, group, program_pid;
    uint32_t placement, link;
    uint32_t timeout_ms;
    uint32_t timeout_given; /* only then does it apply to peers with inline workers */
    uint64_t spin_ns;
    uint64_t spin_given;           /* then it holds even when cores are short */
    uint64_t token, token_address; /* see fetch.c; a token of zero forbids process_vm_readv */
    sw_binding_t binding;
} sw_engine_config_t;

/* A request is one of these and its arguments; the reply's fields follow the arrow. Those marked
 * "repeat" answer SW_ERR_AGAIN until they are done, so that the engine never waits. */
typedef enum {
    SW_CONTROL_STAGE = 1,     /* socket, memfd */
    SW_CONTROL_PROBE,         /* address, value */
    SW_CONTROL_PLUGIN,        /* name -> number */
    SW_CONTROL_QUEUE_ADD,     /* depth, memfd, eventfd -> handle; in the program, sw_wq_t * */
    SW_CONTROL_QUEUE_REMOVE,  /* handle */
    SW_CONTROL_REGION_ADD,    /* see sw_space_add() */
    SW_CONTROL_REGION_REVOKE, /* key; repeat */
    SW_CONTROL_REGION_REMOVE, /* key; repeat */
    SW_CONTROL_GROUP_ADD,     /* ranks (0: a connection), rank, flags, device or "", with a device
                                 sw_encryption_t -> first peer, worker address */
    SW_CONTROL_GROUP_MEET,  /* first peer, whether it is a domain, a rank, the worker addresses from
                               there on */
    SW_CONTROL_GROUP_CLOSE, /* first peer, whether it is a domain; repeat */
    SW_CONTROL_CONNECT,     /* a sw_connect_op_t and its fields */
    SW_CONTROL_PEER_QUERY,  /* peer -> sw_peer_info_t */
    SW_CONTROL_IMPORT,      /* peer, key -> sw_export_info_t, and host memory's memfd; repeat */
    SW_CONTROL_UNIMPORT,    /* peer, key */
    SW_CONTROL_STOP,        /* repeat */
    SW_CONTROL_TEAM_RANKS,  /* a domain's peer, ranks in all, handle or 0, the next ranks -> handle
                             */
    SW_CONTROL_TEAM_FREE    /* sw_team_t */
} sw_control_op_t;

/* Commands of the engine that kernels never post. They take a listener, and a peer. */
enum { SW_OP_NEXT_REQUEST = 0x80, SW_OP_AWAIT };

/* What follows SW_CONTROL_CONNECT. Keys travel in these requests, and never in commands. */
typedef enum {
    SW_CONNECT_LISTEN,   /* sw_conn_params_t -> listener, port */
    SW_CONNECT_UNLISTEN, /* listener */
    SW_CONNECT_DIAL,     /* sw_conn_params_t, private data -> peer */
    SW_CONNECT_ACCEPT,   /* peer, private data */
    SW_CONNECT_REJECT    /* peer, private data */
} sw_connect_op_t;

/* Where and how to listen or to call. */
typedef struct {
    sw_addresses_t addresses;
    sw_key_t key;
    sw_encryption_t encryption; /* for the link */
    uint32_t flags;
    uint32_t retry_ms, timeout_ms;
    char device[SW_DEVICE_MAX]; /* for the link; empty for the one that routes to the other end */
} sw_conn_params_t;

static inline sw_message_t sw_control_request(sw_control_op_t ask)
{
    sw_message_t request = {0};
    sw_add_number(&request, ask);
    return request;
}

/* Differs between releases that could not read each other's stats pages and queues. */
static inline uint64_t sw_stats_layout(void)
{
    uint64_t parts[] = {sw_hash(SW_VERSION, sizeof SW_VERSION), SW_FORMAT_VERSION,
                        sizeof(sw_page_t)};
    return sw_hash(parts, sizeof parts) | 1;
}

/* Fills in who the worker is, which makes readers list it. */
void sw_stats_publish(sw_stats_t *stats, const sw_engine_config_t *config, pid_t pid,
                      const char *cpus);

/* `plugin_path` and `placement` come from whoever runs the engine, never from the request. */
sw_status_t sw_engine_create(sw_message_t *request, const char *plugin_path,
                             sw_placement_t placement, sw_engine_t **engine);
void sw_engine_destroy(sw_engine_t *engine);

/* The life of a thread or process worker: moves to `cpus`, creates an engine from the first request
 * on `control`, and runs it until that socket closes. Returns the engine, if it got one. */
sw_engine_t *sw_engine_serve(int control, const char *plugin_path, const char *cpus,
                             sw_placement_t placement);

/* Appends the name and version of each built-in plugin, or of the one in a file. */
void sw_describe_builtins(sw_message_t *list);
sw_status_t sw_describe_plugin(const char *path, const char *name, sw_message_t *list);

/* ---- For a remote worker -------------------------------------------------------------------- */

/* Gives the engine its way to the program's memory. */
void sw_engine_set_remote_copy(sw_engine_t *engine, sw_remote_copy_fn *copy, void *context);

/* Moves whenever a transfer may have ended early: a command failed, a peer went or a region was
 * revoked. What was read ahead before that may be stale. */
uint64_t sw_engine_generation(const sw_engine_t *engine);

/* Whether the engine can go on no longer. */
bool sw_engine_finished(const sw_engine_t *engine);

/* Closes its links and lets go of the program's queues and memory, which must happen before any
 * buffer is handed back. It can then only be destroyed. Until then it keeps its descriptor, and its
 * own GPU buffers, since freeing those waits for every kernel of the process. */
void sw_engine_close(sw_engine_t *engine);

/* ---- For inline and adaptive workers, which make these calls in place of the loop ---------- */

void sw_engine_answer(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply);

/* True if it moved a command, a frame or a completion. */
bool sw_engine_pass(sw_engine_t *engine);

/* A count of all that, which tells a waiter whether spinning is paying. */
uint64_t sw_engine_work(const sw_engine_t *engine);

/* True if the caller may sleep until sw_engine_fd() is readable. The next pass disarms it. */
bool sw_engine_arm(sw_engine_t *engine);
int sw_engine_fd(const sw_engine_t *engine);

/* Narrows `cpus` to those that no rank on this host is bound to, or if none is left to the
 * program's own. Returns the one to start on, which differs from rank to rank as far as they go; or
 * -1, with `cpus` unchanged, if the program is not bound. */
int sw_engine_helper_cpus(const sw_engine_t *engine, cpu_set_t *cpus);

/* For an adaptive worker: between these two the queue's own thread drives the engine. The first
 * starts what waits in the command ring, so that later commands cannot overtake it. */
void sw_wq_attach(sw_wq_t *wq);
void sw_wq_detach(sw_wq_t *wq);

/* Starts a command as if it had come from the ring. `args` is aligned to 8. */
void sw_wq_submit(sw_wq_t *wq, uint32_t label, sw_command_header_t header, const void *args,
                  size_t args_length);

/* The same for an id below the queue's depth and a receive with a whole tag. It returns SW_OK, so
 * that a post can end with a jump to it. */
sw_status_t sw_wq_receive(sw_wq_t *wq, uint32_t id_flags, sw_peer_t from, uint64_t tag,
                          uint64_t address, uint64_t length);

/* The same with any mask. */
void sw_wq_receive_masked(sw_wq_t *wq, uint32_t id_flags, sw_peer_t from, uint64_t tag,
                          uint64_t mask, uint64_t address, uint64_t length);

/* Starts fetching what a receive with this id will need. */
void sw_wq_expect(const sw_wq_t *wq, uint32_t id);

/* A send of what the worker can read at `data`. False if it needs sw_wq_submit() after all. */
bool sw_wq_send(sw_wq_t *wq, uint32_t id, sw_peer_t peer, uint64_t tag, const void *data,
                size_t length);

/* The same for an atomic on a mapped word, whose old value the caller must give its completion.
 * With SW_ID_NONE, all of the completion is left to the caller. */
bool sw_wq_atomic(sw_wq_t *wq, uint32_t id, sw_peer_t peer, const sw_atomic_args_t *args,
                  uint64_t *old);

/* Cheaper still, for a send that follows another in the same pass: returns where its data must be
 * copied at once, or NULL. The send is then over, and has no completion. */
void *sw_wq_pack(sw_wq_t *wq, sw_peer_t peer, uint64_t tag, size_t length);

/* As sw_host_pointer(). */
void *sw_wq_pointer(sw_wq_t *wq, uint64_t address, uint64_t length);

/* Plain successes that skip the completion ring. */
typedef struct {
    uint64_t position; /* the reader's in that ring, which it must have emptied */
    uint32_t *ids;     /* room for those of one record */
    uint32_t count;
} sw_handover_t;

/* As sw_engine_pass(), for the poller of this queue. */
void sw_wq_pass(sw_wq_t *wq, sw_handover_t *handover);

/* The sending half of a pass: it reads no link, and hands over no completion. */
void sw_wq_send_off(sw_wq_t *wq);

/* Says that a command for the peer is coming, which is time enough to fetch the line it needs. */
void sw_wq_anticipate(const sw_wq_t *wq, sw_peer_t peer);

/* Where completions end that the program may take. The others belong to commands whose frames the
 * next pass has yet to send off, and a program that saw them might never poll again. */
const uint64_t *sw_wq_settled(const sw_wq_t *wq);

#endif
