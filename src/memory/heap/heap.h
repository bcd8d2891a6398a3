/* The process's shared heap: one sparse memfd, made on first use, which each worker holds as a
 * shared region that gives peers no access rights.
 *
 * A shared region's revocation word follows its data (see shared.h), and each worker needs its own.
 * So spare pages follow the heap, and the region of the worker with slot N is N pages longer. */
#ifndef SW_MEMORY_HEAP_HEAP_H
#define SW_MEMORY_HEAP_HEAP_H

#include "base/message.h"

#include <stdatomic.h>

/* Set once, after the rest of the heap is ready. */
extern uint8_t *_Atomic sw_heap_base;

static inline bool sw_heap_exists(void)
{
    return atomic_load_explicit(&sw_heap_base, memory_order_acquire) != NULL;
}

/* Makes the heap unless it exists. The calls below need it to. */
sw_status_t sw_heap_open(void);

sw_status_t sw_heap_take(size_t length, size_t alignment, void **address);

/* One worker's hold on the heap. All zeros is none. */
typedef struct {
    uint64_t length; /* of its region */
    _Atomic uint32_t *revoked;
} sw_heap_slot_t;

/* Adds the region's description to `request`, as sw_space_add() reads it. */
sw_status_t sw_heap_attach(sw_heap_slot_t *slot, sw_message_t *request);

/* Only once the worker has closed its links, since the next one to get the slot clears its word. */
void sw_heap_detach(sw_heap_slot_t *slot);

#endif
