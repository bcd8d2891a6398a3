/* What a program does so that `sidewire ps` can see its workers and their commands. It keeps two
 * kinds of memfd open, which a reader opens through /proc/PID/fd: each worker's page, with its
 * stats page, and each queue's memory, which ends with the program's own record of the queue. */
#ifndef SW_CLIENT_QUEUE_SHOW_H
#define SW_CLIENT_QUEUE_SHOW_H

#include "client/queue/queue.h"
#include "client/worker/ticker.h"

#define SW_QUEUE_FILE "sidewire-queue"

/* A slot's flags hold its command's label above this many bits. */
#define SW_SLOT_LABEL_SHIFT 16

/* A queue's file is its rings, and on pages that the worker does not map its slots and itself. */
static inline size_t sw_queue_slots_at(uint64_t depth)
{
    return sw_round_up(sw_queue_bytes(depth), sw_page_size());
}

static inline size_t sw_queue_itself_at(uint64_t depth)
{
    return sw_queue_slots_at(depth) + sw_round_up(depth * sizeof(sw_slot_t), SW_APART);
}

#endif
