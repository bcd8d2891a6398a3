/* An adaptive worker's helper thread, which drives the engine while the program does not.
 *
 * At every moment it holds the engine, or sleeps on the armed engine, or looks at the program at
 * least once a tick. That alone guarantees progress; the rest only makes it prompt. */
#include "base/spin.h"
#include "base/system.h"
#include "client/worker/adaptive.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/timerfd.h>

/* A program that has made no call for this long is not just between two posts. The second is for a
 * program that has shown no overlap so far, where a mistake costs more. */
enum { AWAY_NS = 400, SURELY_AWAY_NS = 3000 };

/* How many times in a row the engine may be taken in vain before the helper stops spinning. */
enum { CREDIT = 8 };

typedef struct {
    sw_adaptive_t *adaptive;
    uint32_t seen;
    unsigned credit;
} helper_t;

/* Zero unless the helper has a CPU that no rank needs. */
static uint64_t spin_limit(const sw_adaptive_t *adaptive)
{
    return atomic_load_explicit(&adaptive->worker->page->helper_spin_ns, memory_order_relaxed);
}

static bool take(sw_adaptive_t *adaptive)
{
    if (sw_driver_must_yield(adaptive) || !sw_lock_try(adaptive, SW_LOCK_HELPER))
        return false;
    adaptive->order = SW_HELPER_FREE;
    return true;
}

/* `engine` is a descriptor, or -1. */
static void sleep_until(const sw_adaptive_t *adaptive, int engine, sw_deadline_t deadline)
{
    struct pollfd fds[] = {{adaptive->timer, POLLIN, 0}, {engine, POLLIN, 0}};
    struct timespec left = sw_timespec(deadline - sw_min(deadline, sw_now()));
    if (ppoll(fds, sw_count(fds), deadline == SW_NEVER ? NULL : &left, NULL) > 0 && fds[0].revents)
        sw_event_clear(adaptive->timer);
}

/* ---- Without the engine --------------------------------------------------------------------- */

static bool has_left_work(helper_t *helper, uint64_t away_ns)
{
    for (uint64_t end = sw_now() + away_ns; sw_now() < end;)
        sw_relax();
    uint32_t presence = sw_lock_observe(helper->adaptive, &helper->seen);
    return (presence & SW_PRESENCE_OUTSTANDING) ||
           ((presence & SW_PRESENCE_AWAY) && helper->adaptive->sleepers);
}

static bool is_summoned(sw_adaptive_t *adaptive)
{
    sw_helper_order_t order = SW_HELPER_TAKE;
    return adaptive->order == order &&
           atomic_compare_exchange_strong(&adaptive->order, &order, SW_HELPER_FREE);
}

/* For a program that overlaps. One that only calls and waits soon has the lock biased, which ends
 * this, so the helper does not keep taking a line that is written for each message. */
static bool watch_closely(helper_t *helper)
{
    sw_adaptive_t *adaptive = helper->adaptive;
    uint64_t limit = helper->credit ? spin_limit(adaptive) : 0;
    for (sw_spin_t spin = {0}; limit && !(adaptive->lock & SW_LOCK_BIASED) && !adaptive->stopping &&
                               sw_spin(&spin, limit);)
        if ((is_summoned(adaptive) || has_left_work(helper, AWAY_NS)) && take(adaptive))
            return true;
    return false;
}

/* Returns with the lock, or false when the worker stops. */
static bool watch(helper_t *helper)
{
    sw_adaptive_t *adaptive = helper->adaptive;
    if (watch_closely(helper))
        return true;
    for (;;) {
        sw_lock_observe(adaptive, &helper->seen);
        if (adaptive->order != SW_HELPER_TAKE && !adaptive->stopping)
            sleep_until(adaptive, -1, sw_helper_next_tick(adaptive));
        if (adaptive->stopping)
            return false;
        bool due = is_summoned(adaptive) ||
                   sw_lock_observe(adaptive, &helper->seen) != SW_PRESENCE_IN_CALL ||
                   (spin_limit(adaptive) && has_left_work(helper, SURELY_AWAY_NS));
        if (due && take(adaptive))
            return true;
    }
}

/* ---- With the engine ------------------------------------------------------------------------ */

static bool is_dismissed(const sw_adaptive_t *adaptive)
{
    return atomic_load_explicit(&adaptive->order, memory_order_relaxed) == SW_HELPER_GIVE ||
           sw_driver_must_yield(adaptive) ||
           atomic_load_explicit(&adaptive->stopping, memory_order_relaxed);
}

/* Sleeps without the lock, if there is nothing to do. False if the program took it meanwhile. */
static bool park(sw_adaptive_t *adaptive)
{
    sw_doorbell_t *doorbell = &adaptive->worker->page->doorbell;
    bool held = true;
    sw_doorbell_set(doorbell, SW_DOORBELL_ASLEEP | SW_DOORBELL_SOON);
    if (sw_engine_arm(adaptive->engine)) {
        sw_lock_release(adaptive, SW_LOCK_PARKED);
        sleep_until(adaptive, sw_engine_fd(adaptive->engine), SW_NEVER);
        held = sw_helper_parked(adaptive) && sw_lock_try(adaptive, SW_LOCK_HELPER);
    } else if (!spin_limit(adaptive)) {
        sched_yield();
    }
    /* It stays SOON for good, so that posts to the ring always have their fence. */
    sw_doorbell_reset(doorbell, SW_DOORBELL_SOON);
    return held;
}

/* Returns without the lock, unless the engine has ended. */
static void drive(helper_t *helper)
{
    sw_adaptive_t *adaptive = helper->adaptive;
    adaptive->streak = 0;
    helper->credit -= helper->credit > 0;
    for (sw_spin_t spin = {0}; !sw_engine_finished(adaptive->engine);) {
        bool worked = sw_engine_pass(adaptive->engine);
        if (is_dismissed(adaptive)) {
            sw_lock_release(adaptive, SW_LOCK_OUTSTANDING);
            atomic_thread_fence(memory_order_seq_cst); /* pairs with sw_helper_summon() */
            return;
        }
        if (worked) {
            helper->credit = CREDIT; /* the program was not waiting for this */
            spin = (sw_spin_t){0};
        } else if (spin_limit(adaptive) && sw_spin(&spin, spin_limit(adaptive))) {
            sw_relax();
        } else if (!park(adaptive)) {
            return;
        }
    }
    sw_worker_t *worker = adaptive->worker;
    sw_worker_lose(worker, sw_fail(SW_ERR_WORKER_LOST, "worker %" PRIu64 " (adaptive) has ended",
                                   worker->config.id));
}

static void *run(void *adaptive)
{
    helper_t helper = {.adaptive = adaptive, .credit = CREDIT};
    while (helper.adaptive->worker->status == SW_OK && watch(&helper))
        drive(&helper);
    return NULL;
}

/* ---- Its life ------------------------------------------------------------------------------- */

sw_status_t sw_adaptive_start(sw_worker_t *worker, sw_engine_t *engine)
{
    sw_adaptive_t *adaptive = aligned_alloc(alignof(sw_adaptive_t), sizeof *adaptive);
    if (!adaptive) {
        sw_engine_destroy(engine);
        return sw_fail_memory();
    }
    *adaptive = (sw_adaptive_t){.worker = worker, .engine = engine};
    worker->adaptive = adaptive;
    sw_lock_init(adaptive);
    sw_doorbell_reset(&worker->page->doorbell, SW_DOORBELL_SOON);
    adaptive->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    sw_status_t status = adaptive->timer < 0
                             ? sw_fail_errno("cannot create a timer")
                             : sw_thread_start(&worker->thread, "sidewire-helper", run, adaptive);
    worker->has_thread = status == SW_OK;
    return status == SW_OK ? sw_thread_move(worker->thread, worker->cpus) : status;
}

void sw_adaptive_stop(sw_adaptive_t *adaptive)
{
    sw_worker_t *worker = adaptive->worker;
    if (worker->has_thread) {
        adaptive->stopping = true;
        sw_helper_wake_at(adaptive, 1);
        pthread_join(worker->thread, NULL);
        worker->has_thread = false;
    }
    sw_engine_destroy(adaptive->engine);
    sw_close(&adaptive->timer);
    pthread_mutex_destroy(&adaptive->bias_lock);
    free(adaptive);
}
