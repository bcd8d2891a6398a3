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

typedef _Atomic uint32_t sw_doorbell_t;

enum {
    SW_DOORBELL_ASLEEP = 1,
    SW_DOORBELL_WATCHING = 2, /* with ASLEEP: also wake it after changing its mapped memory */
    SW_DOORBELL_SOON = 4      /* it may sleep at any moment; see sw_doorbell_ring_unfenced() */
};

/* The reader, before its last look. Pairs with sw_doorbell_ring(). */
static inline void sw_doorbell_set(sw_doorbell_t *doorbell, uint32_t state)
{
    atomic_store_explicit(doorbell, state, memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst);
}

/* The reader, once awake. Relaxed: a writer that sees the old state only wakes it needlessly. */
static inline void sw_doorbell_reset(sw_doorbell_t *doorbell, uint32_t state)
{
    atomic_store_explicit(doorbell, state, memory_order_relaxed);
}

/* True for just one of the writers that find the reader asleep. */
static inline bool sw_doorbell_claim(sw_doorbell_t *doorbell)
{
    return atomic_fetch_and(doorbell, ~(uint32_t)(SW_DOORBELL_ASLEEP | SW_DOORBELL_WATCHING)) &
           SW_DOORBELL_ASLEEP;
}

/* The writer, after publishing: true if it must wake a reader that is in `state`. */
static inline bool sw_doorbell_ring(sw_doorbell_t *doorbell, uint32_t state)
{
    atomic_thread_fence(memory_order_seq_cst); /* pairs with sw_doorbell_set() */
    return (atomic_load_explicit(doorbell, memory_order_relaxed) & state) &&
           sw_doorbell_claim(doorbell);
}

/* For a program's posts, where a fence would cost more than all the rest: it would wait for the
 * cache line that the worker is polling. So the writer fences only once the worker says DROWSY,
 * which the worker does well before it sleeps. In case a post was still on its way even then, the
 * worker's first sleep afterwards is a short one. */
static inline bool sw_doorbell_ring_unfenced(sw_doorbell_t *doorbell)
{
    atomic_signal_fence(memory_order_seq_cst); /* so only the CPU can reorder the relaxed load */
    return sw_unlikely(atomic_load_explicit(doorbell, memory_order_relaxed)) &&
           sw_doorbell_ring(doorbell, SW_DOORBELL_ASLEEP);
}

#endif
