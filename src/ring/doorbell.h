/* A shared word that tells a writer whether its reader needs waking, so that only sleepers cost a
 * system call.
 *
 * The reader sets it and then looks at the ring once more; the writer publishes and then looks at
 * it. With a full fence between the two steps on both sides, at least one sees the other. */
#ifndef SW_RING_DOORBELL_H
#define SW_RING_DOORBELL_H

#include "base/util.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef _Atomic uint32_t sw_bell_t;

enum {
    SW_BELL_ASLEEP = 1,
    SW_BELL_WATCHING = 2, /* with ASLEEP: also wake it after changing its mapped memory */
    SW_BELL_DROWSY = 4    /* it may sleep at any moment; see sw_bell_ring_unfenced() */
};

/* The reader, before its last look. Pairs with sw_bell_ring(). */
static inline void sw_bell_set(sw_bell_t *bell, uint32_t state)
{
    atomic_store_explicit(bell, state, memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst);
}

/* The reader, once awake. Relaxed: a writer that sees the old state only wakes it needlessly. */
static inline void sw_bell_reset(sw_bell_t *bell, uint32_t state)
{
    atomic_store_explicit(bell, state, memory_order_relaxed);
}

/* True for just one of the writers that find the reader asleep. */
static inline bool sw_bell_claim(sw_bell_t *bell)
{
    return atomic_fetch_and(bell, ~(uint32_t)(SW_BELL_ASLEEP | SW_BELL_WATCHING)) & SW_BELL_ASLEEP;
}

/* The writer, after publishing: true if it must wake a reader that is in `state`. */
static inline bool sw_bell_ring(sw_bell_t *bell, uint32_t state)
{
    atomic_thread_fence(memory_order_seq_cst); /* pairs with sw_bell_set() */
    return (atomic_load_explicit(bell, memory_order_relaxed) & state) && sw_bell_claim(bell);
}

/* For a program's posts, where a fence would cost more than all the rest: it would wait for the
 * cache line that the worker is polling. So the writer fences only once the worker says DROWSY,
 * which the worker does well before it sleeps. In case a post was still on its way even then, the
 * worker's first sleep afterwards is a short one. */
static inline bool sw_bell_ring_unfenced(sw_bell_t *bell)
{
    atomic_signal_fence(memory_order_seq_cst); /* so only the CPU can reorder the relaxed load */
    return sw_unlikely(atomic_load_explicit(bell, memory_order_relaxed)) &&
           sw_bell_ring(bell, SW_BELL_ASLEEP);
}

#endif
