#include "base/spin.h"

#include "base/util.h"

enum {
    SELFISH_NS = 30 * SW_US,
    CROWDED_TURNS = 6,
    LONG_YIELD_NS = SW_MS,
    SHY_FACTOR = 50,
    LONGEST_SHYNESS_NS = 1000 * SW_MS
};

/* Yielding to another poller is several times faster than being woken by it. But yielding to a
 * thread that computes loses a whole time slice, which a sleeper would have cut short: after that,
 * this thread sleeps instead for a while. */
static bool give_way(uint64_t now)
{
    static _Thread_local uint64_t shy_until;
    if (now < shy_until)
        return false;
    sched_yield();
    uint64_t away = sw_now() - now;
    if (away >= LONG_YIELD_NS)
        shy_until = now + sw_min(away * SHY_FACTOR, LONGEST_SHYNESS_NS);
    return true;
}

bool sw_spin_look(sw_spin_t *spin, uint64_t limit)
{
    if (limit == 0)
        return spin->turns <= CROWDED_TURNS && give_way(sw_now());
    uint64_t now = sw_now();
    if (spin->since == 0)
        spin->since = now;
    /* Even with cores to spare, whoever we wait for may have been put on this one. */
    return now - spin->since < limit && (now - spin->since < SELFISH_NS || give_way(now));
}
