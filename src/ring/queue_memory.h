/* How a queue lies in its shared memory: a header, the command ring, the completion ring. */
#ifndef SW_RING_QUEUE_MEMORY_H
#define SW_RING_QUEUE_MEMORY_H

#include "ring/doorbell.h"
#include "ring/ring.h"

#define SW_MAX_DEPTH (1u << 20)

/* Enough for any command that carries neither data nor a list. */
#define SW_SLOTS_PER_COMMAND 2

/* How many of a program's commands a worker takes before it hands their slots back. */
#define SW_COMMANDS_PER_TURN 256

/* Room in each ring for data that rides along, beyond what the depth needs. */
#define SW_CARRY_SLOTS 2048

/* The most words in a SW_DONE_IDS record. */
enum { SW_IDS_PER_RECORD = (SW_FIRST_SLOT + 3 * SW_SLOT_BYTES) / 4 };

/* In place of SW_DONE_SHORT, for a receive that left its tag or its peer open: this follows. */
enum { SW_DONE_WILDCARD = SW_DONE_SHORT - 1 };

typedef struct {
    uint32_t length;
    sw_peer_t peer;
    uint64_t tag;
} __attribute__((packed, aligned(4), may_alias)) sw_done_match_t;

/* How many words follow this id in such a record. */
static inline uint32_t sw_done_extra(uint32_t word)
{
    uint32_t length = word >> SW_ID_BITS;
    if (length == SW_DONE_WILDCARD)
        length = sizeof(sw_done_match_t);
    return length == SW_DONE_SHORT ? 1 : (length + 3) / 4;
}

typedef struct {
    sw_doorbell_t *doorbell; /* the program's, rung for completions */
    sw_ring_t commands, completions;
} sw_queue_memory_t;

/* The word after the doorbell. It moves when a sw_wait() first sleeps and when that wait ends, so
 * it is odd in between. Nothing carries it to a remote worker. */
static inline _Atomic uint32_t *sw_queue_waits(const sw_queue_memory_t *queue)
{
    return queue->doorbell + 1;
}

static inline uint64_t sw_queue_slots(uint64_t depth)
{
    return sw_power_of_two(depth * SW_SLOTS_PER_COMMAND + SW_CARRY_SLOTS);
}

static inline size_t sw_queue_bytes(uint64_t depth)
{
    return SW_APART + 2 * sw_ring_bytes(sw_queue_slots(depth));
}

static inline sw_queue_memory_t sw_queue_attach(void *memory, uint64_t depth)
{
    uint64_t slots = sw_queue_slots(depth);
    uint8_t *rings = (uint8_t *)memory + SW_APART;
    return (sw_queue_memory_t){.doorbell = memory,
                               .commands = sw_ring_attach(rings, slots),
                               .completions = sw_ring_attach(rings + sw_ring_bytes(slots), slots)};
}

#endif
