/* The adaptive worker: one engine in the program, which whoever is free drives.
 *
 * A call that gets the engine's lock works as an inline worker's does. One that finds it taken uses
 * the queue's rings, as a thread worker's does, so no post ever waits. A helper thread takes the
 * lock once the program has been away for a while, and gives it back to a call that waits.
 *
 * An atomic instruction would cost a small message more than all the rest, so the lock becomes
 * biased toward a queue that keeps taking it. That queue then only says when it enters and leaves,
 * and whoever else wants the lock pays for the fence, with membarrier(). */
#ifndef SW_CLIENT_WORKER_ADAPTIVE_H
#define SW_CLIENT_WORKER_ADAPTIVE_H

#include "client/client.h"

enum {
    SW_PRESENCE_IN_CALL = 1,
    SW_PRESENCE_AWAY = 2,
    SW_PRESENCE_OUTSTANDING = 4, /* with AWAY: it left commands in flight */
    SW_PRESENCE_SEEN = 8         /* with AWAY: the helper has looked since */
};

/* A queue's claim on the engine. Only the first two fields are for other threads. */
typedef struct {
    _Atomic uint32_t presence; /* kept up while the lock is biased toward it */
    _Atomic bool biased;
    bool holds; /* the lock, other than by bias */
    bool asleep;
    uint32_t empty_polls; /* in a row, without the engine */
    uint32_t patience;    /* waits that it will yet leave to the helper */
    bool posted;          /* since it last asked for the engine */
    uint64_t posted_at;   /* when, if that was to the ring */
    sw_wq_t *wq;
} sw_driver_t;

/* The lock's word. The bits above these count its releases. */
enum {
    SW_LOCK_HELD = 1,
    SW_LOCK_BIASED = 2,      /* with HELD */
    SW_LOCK_HELPER = 4,      /* with HELD */
    SW_LOCK_OUTSTANDING = 8, /* the program left commands in flight */
    SW_LOCK_PARKED = 16,     /* the helper sleeps on the armed engine, and not on a tick */
    SW_LOCK_FLAGS = 31
};

typedef enum { SW_HELPER_FREE, SW_HELPER_GIVE, SW_HELPER_TAKE } sw_helper_order_t;

/* A helper with a CPU of its own looks at the program every few microseconds, or dozes between
 * ticks. A program that has said that it will compute keeps it from dozing. */
typedef enum { SW_HELPER_ALERT, SW_HELPER_WANTED, SW_HELPER_DOZING } sw_alertness_t;

typedef struct sw_adaptive {
    alignas(SW_APART) _Atomic uint32_t lock;
    sw_driver_t *last; /* these two under the lock */
    uint32_t streak;

    alignas(SW_APART) _Atomic sw_helper_order_t order;
    _Atomic uint32_t controls; /* threads that wait for the lock with a control request */
    _Atomic uint32_t sleepers; /* queues that sleep with commands in flight */
    _Atomic bool stopping;
    _Atomic sw_alertness_t alertness;

    alignas(SW_APART) sw_worker_t *worker;
    sw_engine_t *engine;
    int timer; /* ends the helper's sleep */
    _Atomic bool may_bias;
    bool finds_cpus;
    pthread_mutex_t bias_lock;
    sw_driver_t *owner; /* of the bias */
} sw_adaptive_t;

/* ---- engine_lock.c -------------------------------------------------------------------------- */

void sw_lock_init(sw_adaptive_t *adaptive);

/* Never waits for a holder. `as` is SW_LOCK_HELPER or zero. */
bool sw_lock_try(sw_adaptive_t *adaptive, uint32_t as);
void sw_lock_release(sw_adaptive_t *adaptive, uint32_t flags);

/* What the program has done since the helper last asked: SW_PRESENCE_IN_CALL for any call at all.
 * `*seen` is the helper's memory of that. */
uint32_t sw_lock_observe(sw_adaptive_t *adaptive, uint32_t *seen);

/* How long the helper may sleep while the program could leave work behind at any moment. */
sw_deadline_t sw_helper_next_tick(const sw_adaptive_t *adaptive);

void sw_helper_wake_at(sw_adaptive_t *adaptive, sw_deadline_t when);

/* Has the helper take the engine now, rather than notice that the program is away. */
void sw_helper_summon(sw_adaptive_t *adaptive);

/* Takes the lock for as long as it takes, answers, and makes a pass. */
void sw_adaptive_answer(sw_worker_t *worker, sw_message_t *request, sw_message_t *reply);

bool sw_driver_enter_slowly(sw_adaptive_t *adaptive, sw_driver_t *driver);
void sw_driver_leave_slowly(sw_adaptive_t *adaptive, sw_driver_t *driver, bool outstanding);

/* For a call that waits without the engine: asks the helper for it, unless the program has lately
 * computed between posting and waiting. Each change of hands moves the engine to another cache. */
void sw_driver_ask(sw_adaptive_t *adaptive, sw_driver_t *driver);

/* Around a queue's sleep, which begins without the engine. Entering ends it too. */
void sw_driver_sleep(sw_adaptive_t *adaptive, sw_driver_t *driver);
void sw_driver_wake(sw_adaptive_t *adaptive, sw_driver_t *driver);

/* Before a queue's memory goes, since other threads read the driver that has the bias. */
void sw_driver_forget(sw_adaptive_t *adaptive, sw_driver_t *driver);

/* True if the queue has the engine until sw_driver_leave(). */
SW_ALWAYS_INLINE bool sw_driver_enter(sw_adaptive_t *adaptive, sw_driver_t *driver)
{
    /* Relaxed, both: the membarrier() in unbias() stands for a fence between them. */
    atomic_store_explicit(&driver->presence, SW_PRESENCE_IN_CALL, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return sw_likely(atomic_load_explicit(&driver->biased, memory_order_relaxed)) ||
           sw_driver_enter_slowly(adaptive, driver);
}

SW_ALWAYS_INLINE void sw_driver_leave(sw_adaptive_t *adaptive, sw_driver_t *driver,
                                      bool outstanding)
{
    /* Pairs with unbias(), whose caller goes on with the engine as this call left it. */
    atomic_store_explicit(&driver->presence,
                          SW_PRESENCE_AWAY | (outstanding ? SW_PRESENCE_OUTSTANDING : 0),
                          memory_order_release);
    if (sw_unlikely(driver->holds))
        sw_driver_leave_slowly(adaptive, driver, outstanding);
}

/* For a program that is about to compute with commands in flight. A short transfer would otherwise
 * be over before the helper's next tick. */
static inline void sw_helper_alert(sw_adaptive_t *adaptive)
{
    /* Relaxed: it is a hint. */
    if (sw_unlikely(atomic_load_explicit(&adaptive->alertness, memory_order_relaxed) !=
                    SW_HELPER_WANTED) &&
        atomic_exchange(&adaptive->alertness, SW_HELPER_WANTED) == SW_HELPER_DOZING)
        sw_helper_wake_at(adaptive, 1);
}

static inline void sw_driver_note_ring_post(sw_driver_t *driver)
{
    driver->posted = true;
    driver->posted_at = sw_now();
}

/* Judges, at the first wait after some posts, whether the program computed in between. */
static inline void sw_driver_note_wait(sw_driver_t *driver)
{
    enum { COMPUTED_NS = 2000, PATIENCE = 4 };
    if (!driver->posted)
        return;
    driver->posted = false;
    if (sw_now() - driver->posted_at > COMPUTED_NS)
        driver->patience = PATIENCE;
    else if (driver->patience > 0)
        driver->patience--;
}

/* Whether a call that has the engine and could keep it for long must let go. */
static inline bool sw_driver_must_yield(const sw_adaptive_t *adaptive)
{
    /* Relaxed, here and below: these are hints, and the lock orders the engine's state. */
    return atomic_load_explicit(&adaptive->controls, memory_order_relaxed) != 0;
}

static inline bool sw_helper_parked(const sw_adaptive_t *adaptive)
{
    return atomic_load_explicit(&adaptive->lock, memory_order_relaxed) & SW_LOCK_PARKED;
}

/* Whether the helper has had the engine since the program last did. */
static inline bool sw_helper_has_driven(const sw_adaptive_t *adaptive)
{
    return atomic_load_explicit(&adaptive->lock, memory_order_relaxed) &
           (SW_LOCK_HELPER | SW_LOCK_PARKED);
}

/* ---- helper.c ------------------------------------------------------------------------------- */

/* Takes the engine over, even on failure. With `finds_cpus` the helper keeps off the ranks' CPUs.
 */
sw_status_t sw_adaptive_start(sw_worker_t *worker, sw_engine_t *engine, bool finds_cpus);
void sw_adaptive_stop(sw_worker_t *worker); /* destroys the engine too */

#endif
