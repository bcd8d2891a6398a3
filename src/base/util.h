/* Small things that C lacks. */
#ifndef SW_BASE_UTIL_H
#define SW_BASE_UTIL_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define sw_likely(x) __builtin_expect(!!(x), 1)
#define sw_unlikely(x) __builtin_expect(!!(x), 0)
#define sw_count(array) (sizeof(array) / sizeof((array)[0]))
#define sw_container(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define SW_ALWAYS_INLINE static inline __attribute__((always_inline))

/* A message costs a few hundred instructions, so calls and saved registers show. The common case of
 * a hot function is marked SW_HOT, which link-time optimization inlines across files, and hands the
 * rest to one marked SW_RARE. */
#define SW_HOT inline __attribute__((always_inline))
#define SW_RARE static __attribute__((noinline))

/* Two cache lines, because CPUs fetch them in pairs. */
#define SW_APART 128

/* With more commands in flight than this, their records are worth prefetching. */
#define SW_CACHED_COMMANDS 4096

static inline uint64_t sw_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t sw_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* `unit` is a power of two. */
static inline uint64_t sw_round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) & ~(unit - 1);
}

static inline uint64_t sw_power_of_two(uint64_t at_least)
{
    return at_least <= 1 ? 1 : 1ull << (64 - __builtin_clzll(at_least - 1));
}

/* Whether `length` bytes at `offset` lie within `limit`, with no sum that could overflow. */
static inline int sw_within(uint64_t offset, uint64_t length, uint64_t limit)
{
    return offset <= limit && length <= limit - offset;
}

static inline int sw_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* memcpy, without the call for the few bytes that most commands carry; null is fine when empty. */
SW_ALWAYS_INLINE void sw_copy(void *to, const void *from, size_t length)
{
    char *t = (char *)to;
    const char *f = (const char *)from;
    if (sw_likely(length >= 8 && length <= 16)) {
        memcpy(t, f, 8);
        memcpy(t + length - 8, f + length - 8, 8);
    } else if (length > 16 && length <= 32) {
        memcpy(t, f, 16);
        memcpy(t + length - 16, f + length - 16, 16);
    } else if (length > 32 && length <= 64) {
        memcpy(t, f, 32);
        memcpy(t + length - 32, f + length - 32, 32);
    } else if (length != 0 && to != from) { /* an RDMA link may have put it there already */
        memcpy(t, f, length);
    }
}

/* Starts taking a cache line for writing. Any address will do. */
static inline void sw_claim_line(const void *line)
{
#if defined(__x86_64__)
    __asm__ volatile("prefetchw (%0)" : : "r"(line)); /* the builtin needs -mprfchw */
#else
    __builtin_prefetch(line, 1);
#endif
}

/* For a spinner that nobody waits for: leaves the core to its other hardware thread for a moment.
 */
static inline void sw_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* For a waiter that has polled so many times in vain. The rank that it waits for may be computing
 * on the same core, and these pauses add about a hundredth to the wait. Returns their number. */
static inline unsigned sw_back_off(unsigned turns)
{
    enum { TURNS_PER_PAUSE = 64, MOST_PAUSES = 8 };
    unsigned pauses = (unsigned)sw_min(turns / TURNS_PER_PAUSE, MOST_PAUSES);
    for (unsigned i = 0; i < pauses; i++)
        sw_relax();
    return pauses;
}

/* FNV-1a: it catches damage and spreads names, and is no defence against forgery. */
static inline uint64_t sw_hash(const void *bytes, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325u;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3u;
    return hash;
}

#endif
