/* How every waiter spends the time before it sleeps. */
#ifndef SW_BASE_SPIN_H
#define SW_BASE_SPIN_H

#include "base/clock.h"

#include <sched.h>
#include <stdbool.h>

/* Zero it whenever there is work. */
typedef struct {
    uint32_t turns;
    uint64_t since;
} sw_spin_t;

static inline void sw_cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* One idle turn. False once `limit` has passed and the caller should sleep. */
static inline bool sw_spin(sw_spin_t *spin, uint64_t limit)
{
    enum { TURNS_PER_LOOK = 32, SELFISH_NS = 30 * SW_US };
    if (limit == 0)
        return false;
    if (++spin->turns % TURNS_PER_LOOK != 0)
        return true;

    uint64_t now = sw_now();
    if (spin->since == 0)
        spin->since = now;
    if (now - spin->since >= limit)
        return false;
    /* Whoever we wait for may want this core, for all we know. */
    if (now - spin->since >= SELFISH_NS)
        sched_yield();
    return true;
}

#endif
