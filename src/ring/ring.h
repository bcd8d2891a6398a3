/* The ring of <sidewire/format.h>, with one writer and one reader. Each keeps its position and the
 * ring's size in private memory, so that the other cannot steer an access outside the ring. */
#ifndef SW_RING_RING_H
#define SW_RING_RING_H

#include "base/util.h"

#include <sidewire/format.h>
#include <stdatomic.h>

/* The bytes of a record's body that share a slot with its first word. */
enum { SW_FIRST_SLOT = SW_SLOT_BYTES - 8 };

typedef struct {
    uint8_t *slots;
    _Atomic uint64_t *released; /* shared: the reader is done with every slot before this */
    uint64_t capacity;          /* in slots, a power of two */
    uint64_t position;          /* the next slot to write, or to read */
    uint64_t seen;              /* the last value read from, or written to, `released` */
    uint64_t fetched;           /* how far the reader has prefetched in this burst */
} sw_ring_t;

typedef struct {
    const void *body;
    uint32_t length;
    uint32_t label;
} sw_record_t;

static inline size_t sw_ring_bytes(uint64_t capacity)
{
    size_t spare = sw_round_up(SW_RECORD_SLOTS(SW_RECORD_MAX) * SW_SLOT_BYTES, SW_APART);
    return SW_APART + capacity * SW_SLOT_BYTES + spare;
}

/* `memory` starts zeroed, and the capacity holds at least two of the largest record. */
static inline sw_ring_t sw_ring_attach(void *memory, uint64_t capacity)
{
    return (sw_ring_t){
        .slots = (uint8_t *)memory + SW_APART, .released = memory, .capacity = capacity};
}

static inline _Atomic uint64_t *sw_ring_word(const sw_ring_t *ring, uint64_t position)
{
    return (_Atomic uint64_t *)(ring->slots + (position & (ring->capacity - 1)) * SW_SLOT_BYTES);
}

/* Keeps old data from passing for a record at `position`. Relaxed, because the caller has the slot
 * to itself until its next sw_ring_publish() or sw_ring_release(). */
static inline void sw_ring_spoil(const sw_ring_t *ring, uint64_t position)
{
    _Atomic uint64_t *word = sw_ring_word(ring, position);
    uint32_t stamp = SW_STAMP(position);
    if (sw_unlikely((uint32_t)atomic_load_explicit(word, memory_order_relaxed) == stamp))
        atomic_store_explicit(word, ~stamp, memory_order_relaxed);
}

/* ---- The writer --------------------------------------------------------------------------- */

static inline bool sw_ring_has_room(sw_ring_t *ring, uint64_t slots)
{
    if (sw_likely(ring->position + slots - ring->seen <= ring->capacity))
        return true;
    /* Pairs with sw_ring_release(): never overwrite a slot that is still being read. */
    ring->seen = atomic_load_explicit(ring->released, memory_order_acquire);
    return ring->position + slots - ring->seen <= ring->capacity;
}

static inline void *sw_ring_body(const sw_ring_t *ring)
{
    return (uint8_t *)sw_ring_word(ring, ring->position) + sizeof(uint64_t);
}

/* Room for a body of at most SW_RECORD_MAX bytes, or NULL. Nothing changes until it is published.
 */
static inline void *sw_ring_reserve(sw_ring_t *ring, size_t length)
{
    return sw_likely(sw_ring_has_room(ring, SW_RECORD_SLOTS(length))) ? sw_ring_body(ring) : NULL;
}

static inline void sw_ring_publish(sw_ring_t *ring, size_t length, uint32_t label)
{
    uint64_t position = ring->position;
    ring->position = position + SW_RECORD_SLOTS(length);
    /* Pairs with sw_ring_peek(): never expose a half-written record. */
    atomic_store_explicit(sw_ring_word(ring, position), SW_RECORD_WORD(position, length, label),
                          memory_order_release);
}

/* Starts taking a line that will soon be written away from the reader's cache, since stores that
 * miss do not overlap well. */
static inline void sw_ring_claim_ahead(const sw_ring_t *ring)
{
    sw_claim_line(sw_ring_word(ring, ring->position + 2));
}

/* ---- The reader --------------------------------------------------------------------------- */

/* A reader that distrusts the writer must check the length against SW_RECORD_MAX. */
static inline bool sw_ring_peek(const sw_ring_t *ring, sw_record_t *record)
{
    _Atomic uint64_t *first = sw_ring_word(ring, ring->position);
    /* Pairs with sw_ring_publish(), and with the system-wide fence of a posting kernel. */
    uint64_t word = atomic_load_explicit(first, memory_order_acquire);
    if ((uint32_t)word != SW_STAMP(ring->position))
        return false;
    *record = (sw_record_t){.body = (const uint8_t *)first + sizeof word,
                            .length = (uint16_t)(word >> 32),
                            .label = (uint32_t)(word >> 48)};
    return true;
}

static inline void sw_ring_consume(sw_ring_t *ring, const sw_record_t *record)
{
    uint64_t end = ring->position + SW_RECORD_SLOTS(record->length);
    /* A long record leaves data where a later lap looks for a stamp. */
    for (uint64_t slot = ring->position + 1; slot != end; slot++)
        sw_ring_spoil(ring, slot + ring->capacity);
    ring->position = end;
}

/* Hands consumed slots back to the writer. */
static inline void sw_ring_release(sw_ring_t *ring)
{
    ring->seen = ring->fetched = ring->position;
    /* Pairs with sw_ring_has_room(). */
    atomic_store_explicit(ring->released, ring->position, memory_order_release);
}

/* For a reader in the middle of a burst: starts fetching records that are probably written. */
static inline void sw_ring_prefetch(sw_ring_t *ring, uint64_t ahead)
{
    uint64_t slot = ring->fetched - ring->position <= ahead ? ring->fetched : ring->position;
    for (ring->fetched = ring->position + ahead; slot != ring->fetched; slot++)
        __builtin_prefetch(sw_ring_word(ring, slot));
}

#endif
