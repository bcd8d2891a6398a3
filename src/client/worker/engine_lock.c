/* The lock on an adaptive worker's engine, and what the program's threads do with it. */
#include "base/spin.h"
#include "client/worker/adaptive.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* Removing a bias costs about as much as this many uses of the plain lock. */
enum { BIAS_AFTER = 64 };

/* A tick on a rank's own CPU takes some microseconds from it. */
#define SHORT_TICK_NS (250 * SW_US)
#define LONG_TICK_NS (2 * SW_MS)

static bool membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

void sw_lock_init(sw_adaptive_t *adaptive)
{
    pthread_mutex_init(&adaptive->bias_lock, NULL);
    adaptive->may_bias = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

sw_deadline_t sw_helper_next_tick(const sw_adaptive_t *adaptive)
{
    uint64_t tick =
        adaptive->worker->page->helper_spin_ns || adaptive->sleepers ? SHORT_TICK_NS : LONG_TICK_NS;
    /* On the same instants in every rank, so that their delays to a collective do not add up. */
    return (sw_now() + tick + tick / 4) / tick * tick;
}

void sw_helper_wake_at(sw_adaptive_t *adaptive, sw_deadline_t when)
{
    struct itimerspec setting = {.it_value = sw_timespec(when)};
    timerfd_settime(adaptive->timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

void sw_helper_summon(sw_adaptive_t *adaptive)
{
    /* A helper that holds the lock looks at its order after releasing it. */
    adaptive->order = SW_HELPER_TAKE;
    if (!(adaptive->lock & SW_LOCK_HELPER))
        sw_helper_wake_at(adaptive, 1);
}

/* ---- The lock ------------------------------------------------------------------------------- */

void sw_lock_release(sw_adaptive_t *adaptive, uint32_t flags)
{
    /* Relaxed: only the holder changes the word. The release pairs with sw_lock_try(). */
    uint32_t word = atomic_load_explicit(&adaptive->lock, memory_order_relaxed);
    atomic_store_explicit(&adaptive->lock, ((word | SW_LOCK_FLAGS) + 1) | flags,
                          memory_order_release);
}

/* A program may enter a sandbox that refuses membarrier() after its worker has started. Then the
 * last bias ends by waiting far longer than any CPU keeps a store to itself. */
static void fence_all_threads(sw_adaptive_t *adaptive)
{
    if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
        return;
    adaptive->may_bias = false;
    for (uint64_t end = sw_now() + SW_MS; sw_now() < end;)
        sched_yield();
}

/* Releases the lock for its biased owner, unless that is in a call. It stays out of later ones. */
static void unbias(sw_adaptive_t *adaptive)
{
    pthread_mutex_lock(&adaptive->bias_lock);
    sw_driver_t *owner = adaptive->owner;
    if (owner && owner->biased) {
        owner->biased = false;
        fence_all_threads(adaptive);
    }
    uint32_t presence = owner ? owner->presence : SW_PRESENCE_IN_CALL;
    if (presence != SW_PRESENCE_IN_CALL) {
        sw_wq_detach(owner->wq);
        adaptive->owner = NULL;
        adaptive->streak = 0;
        sw_lock_release(adaptive, presence & SW_PRESENCE_OUTSTANDING ? SW_LOCK_OUTSTANDING : 0);
    }
    pthread_mutex_unlock(&adaptive->bias_lock);
}

static void bias(sw_adaptive_t *adaptive, sw_driver_t *driver)
{
    pthread_mutex_lock(&adaptive->bias_lock);
    adaptive->owner = driver;
    adaptive->lock |= SW_LOCK_BIASED;
    driver->biased = true;
    pthread_mutex_unlock(&adaptive->bias_lock);
}

bool sw_lock_try(sw_adaptive_t *adaptive, uint32_t as)
{
    if (adaptive->lock & SW_LOCK_BIASED)
        unbias(adaptive);
    uint32_t word = adaptive->lock;
    if ((word & SW_LOCK_HELD) ||
        !atomic_compare_exchange_strong(&adaptive->lock, &word,
                                        (word & ~(uint32_t)SW_LOCK_FLAGS) | SW_LOCK_HELD | as))
        return false;
    /* The caller is about to disarm the engine, and the helper must go back to watching. */
    if ((word & SW_LOCK_PARKED) && as != SW_LOCK_HELPER)
        sw_helper_wake_at(
            adaptive, adaptive->worker->page->helper_spin_ns ? 1 : sw_helper_next_tick(adaptive));
    return true;
}

uint32_t sw_lock_observe(sw_adaptive_t *adaptive, uint32_t *seen)
{
    uint32_t word = adaptive->lock;
    bool unchanged = word == *seen;
    *seen = word;
    if (!(word & SW_LOCK_BIASED)) {
        if (!unchanged || (word & SW_LOCK_HELD))
            return SW_PRESENCE_IN_CALL;
        return SW_PRESENCE_AWAY | (word & SW_LOCK_OUTSTANDING ? SW_PRESENCE_OUTSTANDING : 0);
    }
    pthread_mutex_lock(&adaptive->bias_lock);
    uint32_t presence = adaptive->owner ? adaptive->owner->presence : SW_PRESENCE_IN_CALL;
    if (presence != SW_PRESENCE_IN_CALL && !(presence & SW_PRESENCE_SEEN)) {
        atomic_compare_exchange_strong(&adaptive->owner->presence, &presence,
                                       presence | SW_PRESENCE_SEEN);
        presence = SW_PRESENCE_IN_CALL;
    }
    pthread_mutex_unlock(&adaptive->bias_lock);
    return presence;
}

/* ---- Queues --------------------------------------------------------------------------------- */

bool sw_driver_enter_slowly(sw_adaptive_t *adaptive, sw_driver_t *driver)
{
    /* The bias may be half removed, and waiting only for this. Pairs with unbias(). */
    atomic_store_explicit(&driver->presence, SW_PRESENCE_AWAY | SW_PRESENCE_OUTSTANDING,
                          memory_order_release);
    sw_driver_wake(adaptive, driver);
    if (sw_driver_must_yield(adaptive) || !sw_lock_try(adaptive, 0))
        return false;
    /* Should the helper have the engine at the next wait, that is since the program was away. */
    driver->posted = true;
    driver->posted_at = 0;
    adaptive->streak = adaptive->last == driver ? adaptive->streak + 1 : 0;
    adaptive->last = driver;
    driver->holds = true;
    driver->empty_polls = 0;
    sw_wq_attach(driver->wq);
    return true;
}

void sw_driver_leave_slowly(sw_adaptive_t *adaptive, sw_driver_t *driver, bool outstanding)
{
    driver->holds = false;
    if (adaptive->streak >= BIAS_AFTER && adaptive->may_bias) {
        bias(adaptive, driver);
        return;
    }
    sw_wq_detach(driver->wq);
    sw_lock_release(adaptive, outstanding ? SW_LOCK_OUTSTANDING : 0);
}

void sw_driver_ask(sw_adaptive_t *adaptive, sw_driver_t *driver)
{
    /* Relaxed, all: these are hints, and the caller asks again in its next turn. */
    if ((driver->patience == 0 ||
         !atomic_load_explicit(&adaptive->worker->page->helper_spin_ns, memory_order_relaxed)) &&
        (atomic_load_explicit(&adaptive->lock, memory_order_relaxed) & SW_LOCK_HELPER) &&
        atomic_load_explicit(&adaptive->order, memory_order_relaxed) != SW_HELPER_GIVE)
        atomic_store_explicit(&adaptive->order, SW_HELPER_GIVE, memory_order_relaxed);
}

void sw_driver_sleep(sw_adaptive_t *adaptive, sw_driver_t *driver)
{
    if (!driver->asleep)
        adaptive->sleepers++;
    driver->asleep = true;
    /* So that the next call enters slowly, and the helper has no fence to pay for. */
    if (driver->biased) {
        pthread_mutex_lock(&adaptive->bias_lock);
        driver->biased = false;
        pthread_mutex_unlock(&adaptive->bias_lock);
    }
    if (!sw_helper_parked(adaptive))
        sw_helper_summon(adaptive);
}

void sw_driver_wake(sw_adaptive_t *adaptive, sw_driver_t *driver)
{
    if (driver->asleep)
        adaptive->sleepers--;
    driver->asleep = false;
}

void sw_driver_forget(sw_adaptive_t *adaptive, sw_driver_t *driver)
{
    sw_driver_wake(adaptive, driver);
    unbias(adaptive);
}

/* ---- Control requests ----------------------------------------------------------------------- */

void sw_adaptive_answer(sw_worker_t *worker, sw_message_t *request, sw_message_t *reply)
{
    enum { NAP_US = 50 };
    sw_adaptive_t *adaptive = worker->adaptive;
    bool held;
    sw_spin_t spin = {0};
    adaptive->controls++;
    while (!(held = sw_lock_try(adaptive, 0)) && worker->status == SW_OK)
        if (!sw_spin(&spin, worker->page->spin_ns))
            sw_nap(NAP_US * SW_US);
    adaptive->controls--;
    if (!held) {
        sw_reply_begin(reply);
        sw_reply_end(reply, sw_worker_check(worker));
        return;
    }
    sw_engine_answer(adaptive->engine, request, reply);
    sw_engine_pass(adaptive->engine);
    adaptive->last = NULL;
    sw_lock_release(adaptive, 0);
}
