/* One pass over everything, and what to do when a pass finds nothing. */
#include "base/spin.h"
#include "engine/parts.h"
#include "engine/peer/endpoint.h"
#include "engine/queue/wq.h"

#include <malloc.h>
#include <sys/timerfd.h>

enum { SHORTEST_NAP_MS = 1, LONGEST_NAP_MS = 8, POOL_KEPT_IDLE = 1 << 20 };

/* A long wait may be for a new link, which would otherwise lie unanswered until the next tick. */
enum { IDLE_PASSES_PER_LOOK = 512 };

/* When a whole job is suspended, peers that have to stage their programs' memory, or that run
 * inside them, fall silent. That is no death, and nobody is here to be told of one anyway. */
static bool program_is_stopped(sw_engine_t *engine)
{
    /* Relaxed: only its movement matters. It stays zero unless a thread watches this process. */
    uint32_t beats = atomic_load_explicit(&engine->page->program_beats, memory_order_relaxed);
    engine->loop.program_missed =
        beats != 0 && beats == engine->loop.program_beats ? engine->loop.program_missed + 1 : 0;
    engine->loop.program_beats = beats;
    return engine->loop.program_missed >= 2; /* the two clocks drift, so one miss means nothing */
}

/* Once per tick of the coarse clock, so that a busy worker still notices connections and deaths. */
static void upkeep(sw_engine_t *engine, uint64_t now, bool polled)
{
    engine->upkeep_time = now;
    if (!polled)
        sw_poller_run(&engine->poller, 0);
    /* A watched socket makes every packet climb through nested epolls, on the sender's time. That
     * is wasted on a worker that has stopped sleeping. */
    while (!engine->loop.slept && engine->loop.unwatched < engine->peers.transport_count)
        sw_poller_remove(&engine->poller,
                         &engine->peers.transports[engine->loop.unwatched++].watch);
    engine->loop.slept = false;
    /* Relaxed: it orders nothing, and only has to move. */
    if (!engine->finished)
        atomic_store_explicit(&engine->page->heartbeat, now, memory_order_relaxed);
    if (engine->work != engine->loop.work_seen) {
        engine->loop.work_seen = engine->work;
        engine->loop.work_time = now;
    }
    if (now >= engine->loop.next_beat) {
        engine->loop.next_beat = now + sw_engine_timeout(engine) / SW_BEATS;
        if (!program_is_stopped(engine))
            sw_eps_beat(engine);
        engine->peers.changed |= engine->peers.changes > 0;
        sw_wqs_beat(engine);
        sw_plugins_beat(engine);
        /* What a burst left on the free lists goes back once the burst is long over. */
        if (engine->pool.kept > POOL_KEPT_IDLE && now - engine->loop.work_time > 1000 * SW_MS) {
            sw_pool_empty(&engine->pool);
            malloc_trim(0);
        }
    }
    if (engine->queues.gpu_count || engine->page->stats.kernel_count)
        sw_stats_note_gpu_queues(engine, now);
    if (engine->peers.changed)
        sw_oversubscription_update(engine);
}

static void flush_links(sw_engine_t *engine)
{
    sw_list_each (ep, &engine->peers.dirty, sw_ep_t, dirty)
        sw_frames_flush(ep);
}

/* True if a transport was stirred, even by something that was no work. */
SW_ALWAYS_INLINE bool look_around(sw_engine_t *engine)
{
    if (engine->config.placement != SW_WORKER_INLINE) {
        sw_list_each (wq, &engine->queues.all, sw_wq_t, node)
            if (!wq->in_call)
                sw_wq_intake(wq);
    }
    /* Before reading, so that two ends of an exchange both copy in and then both copy out. */
    if (!sw_list_empty(&engine->queues.pending_eps))
        sw_pending_retry(engine);
    /* Before polling, which on a network takes a system call that these should not wait for. */
    flush_links(engine);

    bool stirred = false;
    for (unsigned i = 0; i < engine->peers.transport_count; i++) {
        sw_transport_t *transport = engine->peers.transports[i].transport;
        stirred |= transport->ops->poll(transport);
    }
    return stirred;
}

/* Hands a queue's plain successes straight to its poller, if nothing has to come before them. */
SW_ALWAYS_INLINE void hand_over(sw_wq_t *wq, sw_handover_t *handover)
{
    if (wq->done_count == 0 || wq->shared.completions.position != handover->position ||
        !sw_list_empty(&wq->overflow) || !sw_list_empty(&wq->flushes))
        return;
    if (wq->done_count == 1)
        handover->ids[0] = wq->done_ids[0];
    else
        sw_copy(handover->ids, wq->done_ids, wq->done_count * sizeof(uint32_t));
    handover->count = wq->done_count;
    wq->done_count = 0;
    sw_list_remove(&wq->dirty);
}

SW_ALWAYS_INLINE bool pass(sw_engine_t *engine, sw_wq_t *polled, sw_handover_t *handover)
{
    bool stirred = look_around(engine);
    /* Answers that let a peer start copying must not wait for our own copies. On a network they
     * wait for company instead. */
    if (!engine->peers.networked)
        flush_links(engine);

    sw_activity_t activity = engine->queues.gpu_count ? SW_WATCHING : SW_IDLE;
    activity =
        (sw_activity_t)sw_max(activity, sw_transfer_poll(engine->hosts[SW_PLUGIN_TRANSFER].state));
    for (uint32_t others = engine->pollers & ~(1u << SW_PLUGIN_TRANSFER); others;
         others &= others - 1) {
        const sw_host_t *host = &engine->hosts[__builtin_ctz(others)];
        activity = (sw_activity_t)sw_max(activity, host->plugin.poll(host->state));
    }
    if (sw_unlikely(!sw_list_empty(&engine->peers.unsettled))) {
        sw_space_settle(&engine->space); /* a failing peer may be part way through a put */
        sw_eps_settle(engine);
    }

    /* Links first: a program may exit the moment that it sees a completion. */
    flush_links(engine);
    if (polled)
        hand_over(polled, handover);
    sw_list_each (wq, &engine->queues.dirty, sw_wq_t, dirty)
        sw_wq_tend(wq);
    flush_links(engine); /* what a fence has just let go */

    /* Nothing announces room in a completion ring, or a deadline. */
    if (!sw_list_empty(&engine->queues.dirty) || !sw_list_empty(&engine->peers.unsettled))
        activity = (sw_activity_t)sw_max(activity, SW_WATCHING);
    engine->loop.activity = activity;
    return stirred;
}

static void disarm(sw_engine_t *engine)
{
    engine->loop.armed = false;
    for (unsigned i = 0; i < engine->peers.transport_count; i++)
        engine->peers.transports[i].transport->ops->disarm(engine->peers.transports[i].transport);
}

/* Asks to be woken, and takes the last look. True if there is still nothing to do. */
static bool arm(sw_engine_t *engine)
{
    sw_activity_t activity = engine->loop.activity;
    bool quiet = activity != SW_BUSY;
    engine->loop.armed = engine->loop.slept = true;
    for (; engine->loop.unwatched > 0 && quiet; engine->loop.unwatched -= quiet)
        quiet = sw_poller_add(&engine->poller,
                              &engine->peers.transports[engine->loop.unwatched - 1].watch,
                              EPOLLIN) == SW_OK;
    for (unsigned i = 0; i < engine->peers.transport_count && quiet; i++) {
        sw_transport_t *transport = engine->peers.transports[i].transport;
        quiet = transport->ops->arm(transport, activity == SW_WATCHING);
    }
    uint64_t work = engine->work;
    return quiet && !pass(engine, NULL, NULL) && engine->work == work &&
           engine->loop.activity <= activity;
}

static uint64_t sleep_ms(const sw_engine_t *engine)
{
    uint64_t now = sw_now_coarse();
    /* The coarse clock lags, so waking by it exactly could find that nothing is due yet. */
    uint64_t until_beat =
        (engine->loop.next_beat - sw_min(now, engine->loop.next_beat)) / SW_MS + 2;
    if (engine->loop.activity == SW_IDLE)
        return until_beat;
    /* Longer naps the longer nothing happens, which keeps an idle watcher under 1% of a core. */
    uint64_t idle_ms =
        engine->work != engine->loop.work_seen ? 0 : (now - engine->loop.work_time) / SW_MS;
    return sw_min(until_beat, sw_min(SHORTEST_NAP_MS + idle_ms / 32, LONGEST_NAP_MS));
}

SW_ALWAYS_INLINE bool full_pass(sw_engine_t *engine, sw_wq_t *polled, sw_handover_t *handover)
{
    uint64_t work = engine->work;
    if (sw_unlikely(engine->loop.armed)) {
        disarm(engine);
        sw_poller_run(&engine->poller, 0);
    }
    pass(engine, polled, handover);
    if (engine->work != work) {
        engine->loop.idle_passes = 0;
        if (++engine->loop.busy_passes % 16 != 0)
            return true;
    } else if (sw_unlikely(++engine->loop.idle_passes % IDLE_PASSES_PER_LOOK == 0)) {
        sw_poller_run(&engine->poller, 0);
    }
    uint64_t now = sw_now_coarse();
    if (sw_unlikely(now != engine->upkeep_time))
        upkeep(engine, now, false);
    return engine->work != work;
}

bool sw_engine_pass(sw_engine_t *engine)
{
    return full_pass(engine, NULL, NULL);
}

SW_HOT void sw_wq_pass(sw_wq_t *wq, sw_handover_t *handover)
{
    full_pass(wq->engine, wq, handover);
}

bool sw_engine_arm(sw_engine_t *engine)
{
    /* A link accepted after arming would have its doorbell unset. */
    if (sw_poller_run(&engine->poller, 0) > 0 && sw_engine_pass(engine))
        return false;
    if (!arm(engine))
        return false;
    struct itimerspec when = {.it_value = sw_timespec(sleep_ms(engine) * SW_MS)};
    timerfd_settime(engine->loop.timer.fd, 0, &when, NULL);
    return true;
}

uint64_t sw_engine_work(const sw_engine_t *engine)
{
    return engine->work;
}

int sw_engine_fd(const sw_engine_t *engine)
{
    return engine->poller.fd;
}

static void on_control(sw_watch_t *watch)
{
    sw_container(watch, sw_engine_t, loop.control)->loop.control_ready = true;
}

static void sleep_once(sw_engine_t *engine, bool briefly)
{
    sw_doorbell_set(&engine->page->doorbell, SW_DOORBELL_ASLEEP | SW_DOORBELL_SOON);
    if (arm(engine) && !engine->loop.control_ready)
        sw_poller_run(&engine->poller, briefly ? SHORTEST_NAP_MS : (int)sleep_ms(engine));
    disarm(engine);
    sw_doorbell_reset(&engine->page->doorbell, SW_DOORBELL_SOON);
    uint64_t now = sw_now_coarse();
    if (now != engine->upkeep_time)
        upkeep(engine, now, true);
}

void sw_engine_run(sw_engine_t *engine, int control)
{
    engine->loop.control = (sw_watch_t){control, on_control};
    if (sw_poller_add(&engine->poller, &engine->loop.control, EPOLLIN) != SW_OK)
        return;

    sw_page_t *page = engine->page;
    sw_spin_t spin = {0};
    enum { ALERT, DROWSY, SLEPT } mood = ALERT; /* see sw_doorbell_ring_unfenced() */
    for (uint64_t work = engine->work; !engine->finished; work = engine->work) {
        /* Relaxed, both: the request itself comes through the socket, and the limit is a hint. */
        uint32_t requests = atomic_load_explicit(&page->requests, memory_order_relaxed);
        uint32_t spin_ns = atomic_load_explicit(&page->spin_ns, memory_order_relaxed);
        if (sw_unlikely(requests != engine->loop.requests_seen || engine->loop.control_ready)) {
            engine->loop.requests_seen = requests;
            sw_control_serve(engine);
        }

        sw_engine_pass(engine);
        if (engine->work == work && !sw_spin(&spin, spin_ns)) {
            if (engine->loop.activity == SW_BUSY) {
                sched_yield();
            } else if (mood == ALERT) {
                sw_doorbell_set(&page->doorbell, SW_DOORBELL_SOON);
                mood = DROWSY;
            } else {
                sleep_once(engine, mood == DROWSY);
                mood = SLEPT;
            }
        }
        if (engine->work != work) {
            spin = (sw_spin_t){0};
            if (mood != ALERT && spin_ns > 0) {
                sw_doorbell_reset(&page->doorbell, 0);
                mood = ALERT;
            }
        }
    }
    sw_poller_remove(&engine->poller, &engine->loop.control);
}
