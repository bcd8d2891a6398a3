/* An adaptive worker's helper thread, which drives the engine while the program does not.
 *
 * At every moment it holds the engine, or sleeps on the armed engine, or looks at the program at
 * least once a tick, and takes over from one that is away or makes no passes. That alone guarantees
 * progress; the rest only makes it prompt. */
#include "base/spin.h"
#include "base/system.h"
#include "client/worker/adaptive.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/timerfd.h>

/* A program that has made no call for this long is not just between two of them. */
#define AWAY_NS (3 * SW_US)

/* Between looks at a program that has just taken the engine back. Each costs it a cache miss. */
#define LOOK_NS (10 * SW_US)

/* Longer than any tick of the coarse clock, by which the heartbeat moves. */
#define NEGLECTED_NS (11 * SW_MS)

typedef struct {
    sw_adaptive_t *adaptive;
    uint32_t seen;
    uint32_t placements;
    int cpu; /* the spare one that it chose, or -1 */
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

static bool is_summoned(sw_adaptive_t *adaptive)
{
    sw_helper_order_t order = SW_HELPER_TAKE;
    return adaptive->order == order &&
           atomic_compare_exchange_strong(&adaptive->order, &order, SW_HELPER_FREE);
}

static bool is_misplaced(const helper_t *helper)
{
    const sw_adaptive_t *adaptive = helper->adaptive;
    return adaptive->finds_cpus &&
           helper->placements !=
               atomic_load_explicit(&adaptive->worker->page->placements, memory_order_relaxed);
}

static void pause_for(const sw_adaptive_t *adaptive, uint64_t duration)
{
    for (uint64_t end = sw_now() + duration; sw_now() < end && adaptive->order != SW_HELPER_TAKE;)
        sw_relax();
}

/* Only a helper with a CPU of its own can tell this: any other has stopped the program to look. */
static bool has_left_work(helper_t *helper)
{
    sw_adaptive_t *adaptive = helper->adaptive;
    if (!spin_limit(adaptive))
        return false;
    pause_for(adaptive, AWAY_NS);
    uint32_t presence = sw_lock_observe(adaptive, &helper->seen);
    return (presence & SW_PRESENCE_OUTSTANDING) ||
           ((presence & SW_PRESENCE_AWAY) && adaptive->sleepers);
}

/* A program that only posts is never away, and yet sends no packed frame and answers no peer. The
 * heartbeat also stops when the engine ends, which only the helper reports. */
static bool is_neglected(const sw_adaptive_t *adaptive)
{
    /* Relaxed: it is a hint. */
    return atomic_load_explicit(&adaptive->worker->page->heartbeat, memory_order_relaxed) +
               NEGLECTED_NS <
           sw_now_coarse();
}

/* False if the program has wanted the helper since it was last alerted. */
static bool may_doze(sw_adaptive_t *adaptive)
{
    if (!spin_limit(adaptive) ||
        atomic_exchange(&adaptive->alertness, SW_HELPER_DOZING) != SW_HELPER_WANTED)
        return true;
    adaptive->alertness = SW_HELPER_ALERT;
    return false;
}

/* Returns with the lock, or false when the worker stops. */
static bool watch(helper_t *helper)
{
    sw_adaptive_t *adaptive = helper->adaptive;
    /* A program that has overlapped is likely to do so again soon. */
    for (sw_deadline_t alert = sw_now() + spin_limit(adaptive); !adaptive->stopping;) {
        sw_lock_observe(adaptive, &helper->seen);
        bool due = has_left_work(helper) || is_summoned(adaptive) || is_misplaced(helper);
        if (due && take(adaptive))
            return true;
        uint64_t now = sw_now();
        if (now >= alert && !may_doze(adaptive))
            alert = now + spin_limit(adaptive);
        if (now < alert) {
            pause_for(adaptive, LOOK_NS);
            sched_yield();
            continue;
        }
        sleep_until(adaptive, -1, sw_helper_next_tick(adaptive));
        bool away = sw_lock_observe(adaptive, &helper->seen) != SW_PRESENCE_IN_CALL;
        if ((away || is_neglected(adaptive)) && take(adaptive))
            return true;
    }
    return false;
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

/* The kernel leaves a thread that mostly sleeps where it began, which is on its rank's CPU. */
static void move_to_spare_cpu(helper_t *helper)
{
    const sw_adaptive_t *adaptive = helper->adaptive;
    helper->placements = adaptive->worker->page->placements;
    cpu_set_t cpus;
    sw_cpus_parse(adaptive->worker->cpus, &cpus);
    int first = sw_engine_helper_cpus(adaptive->engine, &cpus);
    helper->cpu = first;
    if (first < 0)
        return;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(first, &one);
    sched_setaffinity(0, sizeof one, &one);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

/* Returns without the lock, unless the engine has ended. */
static void drive(helper_t *helper)
{
    sw_adaptive_t *adaptive = helper->adaptive;
    adaptive->streak = 0;
    /* A virtual CPU that sleeps may not look idle, so the kernel wakes a helper on another's. */
    bool strayed = helper->cpu >= 0 && spin_limit(adaptive) && sched_getcpu() != helper->cpu;
    if (strayed || is_misplaced(helper))
        move_to_spare_cpu(helper);
    for (sw_spin_t spin = {0}; !sw_engine_finished(adaptive->engine);) {
        bool worked = sw_engine_pass(adaptive->engine);
        if (is_dismissed(adaptive)) {
            sw_lock_release(adaptive, SW_LOCK_OUTSTANDING);
            atomic_thread_fence(memory_order_seq_cst); /* pairs with sw_helper_summon() */
            return;
        }
        if (worked) {
            spin = (sw_spin_t){0};
        } else if (spin_limit(adaptive) && sw_spin(&spin, spin_limit(adaptive))) {
            sw_relax();
        } else if (!park(adaptive)) {
            return;
        }
    }
    sw_worker_lose_engine(adaptive->worker, adaptive->engine, "adaptive");
}

static void *run(void *adaptive)
{
    helper_t helper = {.adaptive = adaptive, .cpu = -1};
    while (helper.adaptive->worker->status == SW_OK && watch(&helper))
        drive(&helper);
    return NULL;
}

/* ---- Its life ------------------------------------------------------------------------------- */

sw_status_t sw_adaptive_start(sw_worker_t *worker, sw_engine_t *engine, bool finds_cpus)
{
    sw_adaptive_t *adaptive = aligned_alloc(alignof(sw_adaptive_t), sizeof *adaptive);
    if (!adaptive) {
        sw_engine_destroy(engine);
        return sw_fail_memory();
    }
    *adaptive = (sw_adaptive_t){.worker = worker, .engine = engine, .finds_cpus = finds_cpus};
    worker->adaptive = adaptive;
    sw_lock_init(adaptive);
    sw_lock_try(adaptive, 0); /* so that the helper narrows its CPUs only after it has them */
    sw_doorbell_reset(&worker->page->doorbell, SW_DOORBELL_SOON);
    adaptive->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    sw_status_t status = adaptive->timer < 0
                             ? sw_fail_errno("cannot create a timer")
                             : sw_thread_start(&worker->thread, "sidewire-helper", run, adaptive);
    worker->has_thread = status == SW_OK;
    if (status == SW_OK)
        status = sw_thread_move(worker->thread, worker->cpus);
    sw_lock_release(adaptive, 0);
    return status;
}

void sw_adaptive_stop(sw_worker_t *worker)
{
    sw_adaptive_t *adaptive = worker->adaptive;
    if (!adaptive)
        return;
    if (worker->has_thread) {
        adaptive->stopping = true;
        sw_helper_wake_at(adaptive, 1);
        pthread_join(worker->thread, NULL);
    }
    sw_engine_destroy(adaptive->engine);
    sw_close(&adaptive->timer);
    pthread_mutex_destroy(&adaptive->bias_lock);
    free(adaptive);
}
