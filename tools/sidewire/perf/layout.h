/* The buffers of the tests between two ranks, and the stamps that number their messages.
 *
 * Each message in a window has a slot of its own, so that it can be written, and bear its number in
 * its first bytes. With --untouched, large ones share one buffer on each side, as in ucx_perftest.
 */
#ifndef SIDEWIRE_TOOL_PERF_LAYOUT_H
#define SIDEWIRE_TOOL_PERF_LAYOUT_H

#include "perf/perf.h"

typedef struct {
    perf_buffer_t *out, *in;
    size_t stamp;  /* how many of a message's first bytes hold its number */
    size_t stride; /* from one slot to the next */
    uint64_t mask; /* slots - 1 */
    size_t block;  /* what `in` has for each sender: its slots, then a signal word */
    bool touches;  /* every message is written and read beyond its stamp */
    bool batched;  /* the slots are few: the sender must flush before it comes round to the first */
} layout_t;

/* How many messages are in flight: one, or a window of those that the program writes or of gets. */
typedef enum { LAYOUT_SINGLE, LAYOUT_STREAM, LAYOUT_GETS } layout_kind_t;

/* Makes `run->state` a layout_t. */
layout_t *layout_create(perf_run_t *run, layout_kind_t kind);

/* Gives every slot of `out` this round's pattern, and clears `in`. */
void layout_prepare(perf_run_t *run);

/* Checks every byte that the last of `count` messages from `sender` left in its slots. */
void layout_expect(perf_run_t *run, uint32_t sender, uint64_t count);

/* The same, for each rank that sends to this one. */
void layout_verify(perf_run_t *run, uint64_t count);

/* A queue as deep as the window. */
uint64_t layout_depth(const perf_run_t *run);

static inline size_t layout_slot(const layout_t *layout, uint64_t number)
{
    return (number & layout->mask) * layout->stride;
}

static inline size_t layout_block(const perf_run_t *run, const layout_t *layout, uint32_t sender)
{
    return run->paired ? 0 : sender * layout->block;
}

/* The round's seed is part of a stamp, so that none is left over from an earlier round. */
static inline uint64_t stamp_of(const perf_run_t *run, uint64_t number)
{
    return number + run->seed * 0x0101010101010101;
}

static inline void stamp_write(const perf_run_t *run, size_t length, uint8_t *at, uint64_t number)
{
    uint64_t stamp = stamp_of(run, number);
    if (__builtin_expect(length == sizeof stamp, 1))
        memcpy(at, &stamp, sizeof stamp);
    else
        memcpy(at, &stamp, length);
}

static inline void stamp_check(perf_run_t *run, size_t length, const uint8_t *at, uint64_t number)
{
    uint64_t stamp = stamp_of(run, number);
    if (__builtin_expect(length == sizeof stamp, 1) ? memcmp(at, &stamp, sizeof stamp) != 0
                                                    : memcmp(at, &stamp, length) != 0)
        perf_fail(run, "wrong data: message %llu does not bear its number",
                  (unsigned long long)number);
}

static inline void message_write(const perf_run_t *run, const layout_t *layout, uint8_t *at,
                                 uint64_t number)
{
    if (layout->touches)
        perf_fill(run, run->rank, at, run->size);
    stamp_write(run, layout->stamp, at, number);
}

static inline void message_check(perf_run_t *run, const layout_t *layout, uint32_t sender,
                                 const uint8_t *at, uint64_t number)
{
    stamp_check(run, layout->stamp, at, number);
    if (layout->touches)
        perf_expect(run, sender, at, layout->stamp, run->size);
}

#endif
