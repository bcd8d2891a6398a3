/* How every waiter spends the time before it sleeps. */
#ifndef SW_BASE_SPIN_H
#define SW_BASE_SPIN_H

#include "base/clock.h"
#include "base/util.h"

#include <sched.h>
#include <stdbool.h>

/* Zero it whenever there is work. */
typedef struct {
    uint32_t turns;
    uint64_t since;
} sw_spin_t;

/* The slower part of sw_spin(). */
bool sw_spin_look(sw_spin_t *spin, uint64_t limit);

/* One idle turn. False when the caller should sleep: once `limit` has passed, or with a limit of
 * zero, which says that cores are short, after giving way a few times. */
static inline bool sw_spin(sw_spin_t *spin, uint64_t limit)
{
    enum { TURNS_PER_LOOK = 32 };
    return (++spin->turns % TURNS_PER_LOOK != 0 && limit != 0) || sw_spin_look(spin, limit);
}

#endif
