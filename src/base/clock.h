/* Time, in nanoseconds of the monotonic clock. */
#ifndef SW_BASE_CLOCK_H
#define SW_BASE_CLOCK_H

#include <limits.h>
#include <stdint.h>
#include <time.h>

#define SW_US 1000ull
#define SW_MS 1000000ull
#define SW_NEVER UINT64_MAX

typedef uint64_t sw_deadline_t;

static inline uint64_t sw_clock(clockid_t id)
{
    struct timespec time;
    clock_gettime(id, &time);
    return (uint64_t)time.tv_sec * 1000 * SW_MS + (uint64_t)time.tv_nsec;
}

static inline uint64_t sw_now(void)
{
    return sw_clock(CLOCK_MONOTONIC);
}

/* Moves once in a few milliseconds, and is cheap enough to read in every pass of a worker. */
static inline uint64_t sw_now_coarse(void)
{
    return sw_clock(CLOCK_MONOTONIC_COARSE);
}

static inline sw_deadline_t sw_deadline_ms(int64_t timeout_ms)
{
    return timeout_ms < 0 ? SW_NEVER : sw_now() + (uint64_t)timeout_ms * SW_MS;
}

/* As poll() takes it: rounded up, so that a wait never ends early, and -1 for never. */
static inline int sw_remaining_ms(sw_deadline_t deadline)
{
    if (deadline == SW_NEVER)
        return -1;
    uint64_t now = sw_now();
    uint64_t left = now >= deadline ? 0 : (deadline - now + SW_MS - 1) / SW_MS;
    return left > INT_MAX ? INT_MAX : (int)left;
}

static inline struct timespec sw_timespec(uint64_t time)
{
    return (struct timespec){(time_t)(time / (1000 * SW_MS)), (long)(time % (1000 * SW_MS))};
}

static inline void sw_nap(uint64_t duration)
{
    struct timespec time = sw_timespec(duration);
    nanosleep(&time, NULL);
}

#endif
