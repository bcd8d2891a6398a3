/* Operations on a peer's region that its worker carries out, each in one round trip: appending to a
 * queue, and scattering or gathering many small items.
 *
 * They are posted and completed as the commands in sidewire.h are, and `flags` is 0 or SW_QUIET.
 * One queue's take effect at a peer in the order posted, and after the puts posted before them. Any
 * other order with puts, gets and atomics needs a fence.
 */
#ifndef SIDEWIRE_REMOTE_MEMORY_H
#define SIDEWIRE_REMOTE_MEMORY_H

#include <sidewire/sidewire.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Inboxes: any peers append records, and one thread of the owner takes them -------------- */

#define SW_INBOX_HEADER 128 /* bytes; a record takes 8 more than its length, rounded up to 8 */
#define SW_MAX_RECORD 16384

/** Makes an empty inbox of host memory that lies in a region and is aligned to 8. Its first 64-bit
 * word counts the records ever appended, so sw_signal_wait() can wait for one. */
SW_API sw_status_t sw_inbox_init(void *inbox, size_t inbox_length);

/** Takes the oldest record and stores its `length`, or returns SW_ERR_AGAIN. A record longer than
 * `capacity` stays where it is, and gives SW_ERR_TRUNCATED with its `length` stored. */
SW_API sw_status_t sw_inbox_take(void *inbox, size_t inbox_length, void *buffer, size_t capacity,
                                 size_t *length);

/** Appends a whole record, or changes nothing: SW_ERR_FULL says that there is no room now, and
 * SW_ERR_LIMIT that there never will be. Needs SW_ACCESS_WRITE. The completion's `value` is how
 * many records were appended before it. */
SW_API sw_status_t sw_append(sw_queue_t *queue, sw_peer_t peer, sw_remote_t inbox,
                             const void *buffer, size_t length, unsigned flags, uint64_t cookie);

/* ---- Scatter and gather: the items lie apart at the peer, and side by side in `buffer` ------ */

#define SW_MAX_ITEM 8192
#define SW_MAX_ITEMS 1048576

/** Item i is `offsets[i]` bytes after the place named, or `i * stride` if `offsets` is NULL. */
typedef struct sw_layout {
    uint64_t count;
    uint64_t item_bytes;
    uint64_t stride;
    const uint64_t *offsets; /* belongs to Sidewire as the buffer does */
} sw_layout_t;

/** Writes the items in order. If any lies outside the region, none is written. */
SW_API sw_status_t sw_scatter(sw_queue_t *queue, sw_peer_t peer, sw_remote_t target,
                              sw_layout_t layout, const void *buffer, unsigned flags,
                              uint64_t cookie);

SW_API sw_status_t sw_gather(sw_queue_t *queue, sw_peer_t peer, sw_remote_t source,
                             sw_layout_t layout, void *buffer, unsigned flags, uint64_t cookie);

#ifdef __cplusplus
}
#endif

#endif
