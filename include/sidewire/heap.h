/* The shared heap: memory that belongs to the process, and that moves as fast as a shared region.
 *
 * Every worker of the process, present or later, and their peers on this host map it, so a message
 * or a collective from it takes one copy. Peers cannot put to it or get from it unless it is
 * registered as a region. These calls need no worker, and any threads may make them at once.
 *
 * A forked child gets its own copy of the heap, at the same addresses, and may go on using it.
 */
#ifndef SIDEWIRE_HEAP_H
#define SIDEWIRE_HEAP_H

#include <sidewire/sidewire.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Allocates whole pages, at least one, whose contents are undefined. `alignment` is zero or a
 * power of two, and matters only above the page size. */
SW_API sw_status_t sw_heap_alloc(size_t length, size_t alignment, void **address);

/** Commands on the memory must be over, and regions over it destroyed. Does nothing with an address
 * for which sw_heap_size() gives zero. */
SW_API void sw_heap_free(void *address);

/** The usable bytes of the allocation that begins at `address`; zero for any other address. */
SW_API size_t sw_heap_size(const void *address);

#ifdef __cplusplus
}
#endif

#endif
