#include "client/worker/ticker.h"

#include "base/system.h"

#include <poll.h>

_Atomic uint32_t sw_tick;

/* Under the global lock. A forked child has the numbers but not the thread. */
static struct {
    unsigned users, generation;
    pthread_t thread;
    int stop;
} ticker;

static void tick(void)
{
    /* Relaxed: it only dates commands. */
    atomic_store_explicit(&sw_tick, (uint32_t)(sw_now() / SW_TICK_NS), memory_order_relaxed);
}

static void *run(void *unused)
{
    while (!sw_fd_wait(ticker.stop, POLLIN, (sw_now() / SW_TICK_NS + 1) * SW_TICK_NS))
        tick();
    return unused;
}

sw_status_t sw_ticker_hold(void)
{
    sw_status_t status = SW_OK;
    sw_global_lock();
    if (ticker.users > 0 && ticker.generation != sw_generation)
        ticker.users = 0;
    if (ticker.users == 0) {
        tick();
        ticker.generation = sw_generation;
        status = sw_event_create(&ticker.stop);
        if (status == SW_OK)
            status = sw_thread_start(&ticker.thread, "sidewire-tick", run, NULL);
        if (status != SW_OK)
            sw_close(&ticker.stop);
    }
    ticker.users += status == SW_OK;
    sw_global_unlock();
    return status;
}

void sw_ticker_release(void)
{
    sw_global_lock();
    if (--ticker.users == 0) {
        sw_event_raise(ticker.stop);
        pthread_join(ticker.thread, NULL);
        sw_close(&ticker.stop);
    }
    sw_global_unlock();
}
