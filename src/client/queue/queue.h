/* The program's side of a queue. */
#ifndef SW_CLIENT_QUEUE_QUEUE_H
#define SW_CLIENT_QUEUE_QUEUE_H

#include "base/map.h"
#include "client/worker/adaptive.h"
#include "ring/queue_memory.h"

enum {
    SW_SLOT_BUSY = 1,
    SW_SLOT_QUIET = 2,
    SW_SLOT_FENCE = 4,
    SW_SLOT_CALL = 8,
    SW_SLOT_CANCELED = 16
};

#define SW_NEWEST_KEPT 16

/* A command in flight. The worker knows it only by its index, and reports even a quiet one, so that
 * the program can give each its completion when the worker is no longer there to. */
typedef struct {
    uint64_t cookie;
    void *reply;     /* where bytes that come back in the completion go */
    uint64_t length; /* of the transfer, or the room at `reply` */
    uint64_t tag;    /* or the value that a signal wait wants */
    sw_peer_t peer;
    uint32_t flags;

    /* Only `sidewire ps` reads these, and the label in `flags`. */
    uint32_t sequence, tick;
} sw_slot_t;

/* It lies in its own memfd with its slots, where `sidewire ps` reads it: see show.h. */
struct sw_queue {
    sw_worker_t *worker;
    sw_queue_memory_t shared;
    sw_slot_t *slots;
    uint32_t *free_ids;
    uint32_t free_count, depth;
    uint32_t packed; /* quiet sends since its own last pass, which took no id */
    uint32_t fences; /* in flight */
    bool refused;    /* a post, since the last that went through */
    bool cramped;    /* and for lack of room in the ring, rather than of depth */
    uint64_t posted, bytes_out, bytes_in; /* for `sidewire ps` */

    uint32_t batch_next, batch_count; /* in `batch` */

    sw_wq_t *wq; /* while this thread may drive the engine, as a living inline worker's may */
    sw_adaptive_t *adaptive;
    sw_driver_t driver;
    sw_engine_t *engine;
    _Atomic bool woken;      /* by sw_queue_wake() */
    const uint64_t *settled; /* see sw_wq_settled() */
    uint64_t *staging;       /* stands in for the command ring while `wq` is set */

    /* See cancel.c. */
    uint32_t newest[SW_NEWEST_KEPT]; /* ids, by `posted` */
    uint32_t search;                 /* where the last look through the slots ended */
    uint64_t searched;               /* slots, since `by_cookie` was made */
    sw_map_t by_cookie;

    uint64_t handle;
    int poll_fd; /* for an inline worker: see descriptor.c */
    sw_owned_t owned;
    sw_segment_t memory;
    int file;

    /* A SW_DONE_IDS record, with room for whatever its last id may claim to be followed by. */
    uint32_t batch[SW_IDS_PER_RECORD + (SW_DONE_SHORT + 3) / 4];
};

static inline bool sw_queue_exceeds_cache(const sw_queue_t *queue)
{
    return queue->depth - queue->free_count > SW_CACHED_COMMANDS;
}

/* Tries to get an adaptive worker's engine. If that is true, `wq` is set until sw_queue_leave().
 * The caller has made sure that the queue is not a forked parent's. */
SW_ALWAYS_INLINE bool sw_queue_enter(sw_queue_t *queue)
{
    if (!sw_driver_enter(queue->adaptive, &queue->driver))
        return false;
    queue->wq = queue->driver.wq;
    return true;
}

SW_ALWAYS_INLINE void sw_queue_leave(sw_queue_t *queue, bool outstanding)
{
    queue->wq = NULL;
    sw_driver_leave(queue->adaptive, &queue->driver, outstanding);
}

/* Whether the worker has more to do for the queue, as far as the batch in hand shows. */
static inline bool sw_queue_outstanding(const sw_queue_t *queue)
{
    return queue->depth - queue->free_count + queue->packed >
           queue->batch_count - queue->batch_next;
}

/* descriptor.c, for an inline worker's queues. After a failure to arm, the caller must not sleep.
 */
sw_status_t sw_queue_fd_open(sw_queue_t *queue);
bool sw_queue_fd_arm(sw_queue_t *queue);
void sw_queue_fd_forget(sw_queue_t *queue);

/* Takes completions of quiet commands, stopping at the first that the program must see. */
void sw_queue_reclaim(sw_queue_t *queue);

/* Posts one of the engine's own commands that waits for news of `subject`. */
sw_status_t sw_queue_expect(sw_queue_t *queue, uint32_t op, uint64_t subject, sw_peer_t peer,
                            unsigned flags, uint64_t cookie);

/* Asks the worker to withdraw one command, or with SW_ID_NONE all of them. */
sw_status_t sw_queue_withdraw(sw_queue_t *queue, uint32_t id);

#endif
