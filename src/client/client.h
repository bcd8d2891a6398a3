/* The program's side of services and workers. */
#ifndef SW_CLIENT_CLIENT_H
#define SW_CLIENT_CLIENT_H

#include "base/error.h"
#include "base/launcher.h"
#include "base/list.h"
#include "base/segment.h"
#include "base/settings.h"
#include "engine/engine.h"
#include "net/route.h"

#include <pthread.h>

/* Moves in the child at each fork, so an object that remembers another value is inherited. */
extern unsigned sw_generation;

/* Guards what the whole program shares, and is never held across a fork. */
void sw_global_lock(void);
void sw_global_unlock(void);

static inline sw_status_t sw_fail_forked(void)
{
    sw_fail(SW_ERR_FORKED, "this object belongs to the process that forked this one");
    return SW_ERR_FORKED;
}

/* Something that a worker frees if the program has not. */
typedef struct sw_owned {
    sw_list_t node;
    void (*release)(struct sw_owned *owned); /* after the worker has stopped */
    int event;                               /* raised if the worker dies, or -1 */
    /* Optional: called then too, on any thread, for those who cannot wait on a descriptor. */
    void (*lose)(struct sw_owned *owned, sw_status_t status);
    _Atomic uint32_t *revoked; /* set if the worker dies, or NULL */
} sw_owned_t;

/* The least range that holds every region of some kind. It may hold other memory too, so it only
 * ever chooses between two ways that are both right. */
typedef struct {
    _Atomic uintptr_t low, high;
} sw_bounds_t;

#define SW_ARMED_MAX 8

/* How one placement differs from the others. placement.c has the table. */
typedef struct {
    sw_status_t (*start)(sw_worker_t *worker, const sw_worker_options_t *options);
    /* Optional: answers a control request on the caller's thread, in place of the socket. */
    void (*answer)(sw_worker_t *worker, sw_message_t *request, sw_message_t *reply);
    /* Optional: keeps the engine moving while a request is repeated. True if it did some work. */
    bool (*advance)(sw_worker_t *worker);
    void (*stop)(sw_worker_t *worker); /* also after a start that failed */
    bool in_program;                   /* it shares the program's address space */
    bool remote;                       /* it shares no memory with the program at all */
    bool serves_kernels;
} sw_placement_ops_t;

struct sw_worker {
    unsigned generation;
    _Atomic sw_status_t status; /* SW_OK until it is lost; `failure` is written first */
    sw_page_t *page;
    sw_engine_t *engine;          /* for an inline worker */
    struct sw_adaptive *adaptive; /* for an adaptive one */
    int wake_event;
    sw_bounds_t mapped, gpu;

    const sw_placement_ops_t *placement; /* once it is being started */
    sw_engine_config_t config;
    _Atomic uint64_t token; /* the config's, until the worker is lost: peers read it */
    uint32_t max_inflight;
    pid_t pid;
    char cpus[SW_CPU_LIST_MAX];
    char device[SW_DEVICE_MAX];
    const char *memory_path;
    char memory_reason[SW_ERROR_MAX];
    sw_failure_t failure;

    pthread_mutex_t control_lock; /* one request at a time */
    int control;
    pthread_mutex_t owned_lock;
    sw_list_t owned;
    sw_queue_t *armed[SW_ARMED_MAX]; /* the latest first: see queue/descriptor.c */
    sw_segment_t page_memory;
    int page_file; /* kept open for `sidewire ps` */

    /* A thread worker's own, an adaptive worker's helper, or the one that watches over a process.
     */
    pthread_t thread;
    bool has_thread;

    sw_service_t *service;
    int lifeline, stage_socket, stage_file;
    uint64_t host; /* sw_host_identity() where the worker runs */
};

static inline sw_status_t sw_worker_check(const sw_worker_t *worker)
{
    if (sw_unlikely(worker->generation != sw_generation))
        return sw_fail_forked();
    /* Pairs with sw_worker_lose(). */
    if (sw_likely(atomic_load_explicit(&worker->status, memory_order_acquire) == SW_OK))
        return SW_OK;
    return sw_failure_raise(&worker->failure);
}

static inline bool sw_bounds_hold(const sw_bounds_t *bounds, const void *address)
{
    /* Relaxed: whoever has a region's address has synchronized with its creation. */
    return (uintptr_t)address < atomic_load_explicit(&bounds->high, memory_order_relaxed) &&
           (uintptr_t)address >= atomic_load_explicit(&bounds->low, memory_order_relaxed);
}

/* worker.c */
void sw_worker_own(sw_worker_t *worker, sw_owned_t *owned);
void sw_worker_disown(sw_worker_t *worker, sw_owned_t *owned);
void sw_worker_widen(sw_worker_t *worker, sw_bounds_t *bounds, const void *address, size_t length);

/* control.c. A request starts as sw_control_request(). These free it, and open `reply` unless that
 * is NULL.
 */
sw_status_t sw_worker_control(sw_worker_t *worker, sw_message_t *request, sw_message_t *reply);

/* The engine itself gives up on a closing peer after two: one to drain, one to say goodbye. */
#define SW_CLOSE_TIMEOUTS 3

/* Asks until the answer is not SW_ERR_AGAIN, for at most this many of the worker's timeouts. */
sw_status_t sw_worker_control_retry(sw_worker_t *worker, sw_message_t *request, unsigned timeouts);

void sw_worker_lose(sw_worker_t *worker, sw_status_t status); /* with the reason in sw_error() */

/* local.c: the same, for an engine inside the program that has ended. It first closes `engine`,
 * which is NULL if that could not be created. */
void sw_worker_lose_engine(sw_worker_t *worker, sw_engine_t *engine, const char *placement)
    __attribute__((cold));

/* The request that creates the worker's engine, once its id and CPUs are known. */
sw_status_t sw_engine_request(sw_worker_t *worker, const sw_worker_options_t *options,
                              sw_message_t *request);

/* placement.c: chooses the worker's row of the table, and starts it. */
sw_status_t sw_placement_start(sw_worker_t *worker, const sw_worker_options_t *options);

/* process.c, for a worker that holds its service; and local.c. */
sw_status_t sw_process_start(sw_worker_t *worker, const sw_worker_options_t *options);
sw_status_t sw_remote_start(sw_worker_t *worker, const sw_worker_options_t *options);
sw_status_t sw_thread_worker_start(sw_worker_t *worker, const sw_worker_options_t *options);
sw_status_t sw_inline_start(sw_worker_t *worker, const sw_worker_options_t *options);
sw_status_t sw_adaptive_worker_start(sw_worker_t *worker, const sw_worker_options_t *options);

/* domain.c */
sw_worker_t *sw_domain_worker(const sw_domain_t *domain);

/* peer.c: a domain's peers, or with `ranks` of zero a connection's. The reply is left at the worker
 * address.
 */
sw_status_t sw_peers_add(sw_worker_t *worker, uint32_t ranks, uint32_t rank, uint64_t flags,
                         const char *device, sw_peer_t *first, sw_message_t *reply);
sw_status_t sw_peers_close(sw_worker_t *worker, sw_peer_t first, bool domain);

#endif
