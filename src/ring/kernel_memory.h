/* How a GPU queue lies in its pinned memory: a header, the command ring, the mailboxes. */
#ifndef SW_RING_KERNEL_MEMORY_H
#define SW_RING_KERNEL_MEMORY_H

#include "base/error.h"
#include "ring/queue_memory.h"

#include <sidewire/gpu.h>
#include <stdalign.h>

/* Set in the id of a stream's command, above its index. */
#define SW_ID_STREAM (1u << (SW_ID_BITS - 1))

/* The places of streams' commands: first the enqueued ones, and then those that graphs hold. */
enum {
    SW_STREAM_SLOTS = SW_STREAM_DEPTH + SW_GRAPH_DEPTH,
    SW_STREAM_GROUPS = SW_STREAM_SLOTS / SW_STREAM_DEPTH
};

/* A graph clears the first half, and waits for the whole to be nonzero. */
typedef struct {
    alignas(8) _Atomic uint32_t done;
    _Atomic uint32_t stopped;
} sw_replay_t;

/* A command that waits for a stream to reach it. */
typedef struct {
    uint32_t label, args_length;
    sw_command_header_t header;
    uint64_t args[7];
} sw_stream_command_t;

typedef struct {
    sw_notices_t notices;

    /* The worker sets these when they are SW_OK, and the program sets them back. */
    alignas(SW_APART) _Atomic int32_t failure; /* of any command; `text` is written first */
    _Atomic int32_t fault;                     /* of one that nobody waits for */
    _Atomic uint32_t drained;                  /* the worker has let go of the queue */
    char text[SW_ERROR_MAX];

    /* A peer's region that kernels have let go of. The worker clears the key once it has told it.
     */
    alignas(SW_APART) _Atomic uint64_t returned_key;
    uint64_t returned_peer;

    /* The program stores a command under a new serial number. The stream writes that to `go` and
     * then to its group's kick, which the worker polls, and waits to see it in `done`. The worker
     * clears the first two. A captured command has no serial number, and waits on `replays`. */
    _Atomic uint64_t kicks[SW_STREAM_GROUPS];
    alignas(SW_APART) _Atomic uint64_t go[SW_STREAM_SLOTS];
    _Atomic uint64_t serial[SW_STREAM_DEPTH], done[SW_STREAM_DEPTH];
    sw_replay_t replays[SW_GRAPH_DEPTH];
    sw_stream_command_t stream_commands[SW_STREAM_SLOTS];
} sw_kernel_header_t;

typedef struct {
    sw_kernel_header_t *header;
    sw_ring_t commands;
    uint8_t *mailboxes;
} sw_kernel_memory_t;

static inline size_t sw_kernel_bytes(uint64_t depth, uint64_t reply_bytes)
{
    return sizeof(sw_kernel_header_t) + sw_ring_bytes(sw_queue_slots(depth)) +
           depth * SW_MAILBOX_BYTES(reply_bytes);
}

static inline sw_kernel_memory_t sw_kernel_attach(void *memory, uint64_t depth)
{
    uint8_t *ring = (uint8_t *)memory + sizeof(sw_kernel_header_t);
    return (sw_kernel_memory_t){memory, sw_ring_attach(ring, sw_queue_slots(depth)),
                                ring + sw_ring_bytes(sw_queue_slots(depth))};
}

/* The words of <sidewire/format.h> are plain, since kernels compile them too. */
static inline _Atomic uint64_t *sw_atomic_word(uint64_t *word)
{
    return (_Atomic uint64_t *)word;
}

/* Makes slots fit for a loose record: see SW_RECORD_LOOSE. */
static inline void sw_kernel_blank(const sw_ring_t *ring, uint64_t from, uint64_t to)
{
    static const uint64_t blank[SW_SLOT_BYTES / 8 - 1] = {SW_BLANK, SW_BLANK, SW_BLANK, SW_BLANK,
                                                          SW_BLANK, SW_BLANK, SW_BLANK};
    const sw_ring_t copy = *ring; /* which the stores cannot change, so it is read once */
    for (uint64_t position = from; position != to; position++)
        memcpy((uint64_t *)sw_ring_word(&copy, position) + 1, blank, sizeof blank);
}

/* Ends the waits of kernels and streams. The first reason stands. */
static inline void sw_kernel_stop(sw_kernel_header_t *header, sw_status_t status)
{
    uint64_t running = 0;
    /* Pairs with store_command(): either it sees the stop, or this sees its command. */
    atomic_compare_exchange_strong(sw_atomic_word(&header->notices.stop), &running,
                                   (uint64_t)status);
    for (unsigned i = 0; i < SW_STREAM_DEPTH; i++)
        header->done[i] = header->serial[i];
    for (unsigned i = 0; i < SW_GRAPH_DEPTH; i++)
        atomic_store_explicit(&header->replays[i].stopped, 1, memory_order_release);
}

#endif
