/* The remote memory plugin. A command goes as one or more request frames, sent without waiting for
 * each other, and the target's worker answers each in turn. That it alone appends to an inbox is
 * what makes appending atomic, even if a sender dies half way. */
#ifndef SW_PLUGINS_REMOTE_MEMORY_H
#define SW_PLUGINS_REMOTE_MEMORY_H

#include "base/error.h"
#include "base/list.h"
#include "ring/remote_memory_commands.h"

#include <sidewire/remote_memory.h>

/* The data is the items' offsets if they are listed, and then the items unless it is a gather. */
typedef struct {
    sw_remote_t place;
    uint64_t extent; /* of the whole command, so that every part is refused if one would be */
    uint64_t first, stride; /* where they are not listed */
    uint32_t count;
    uint16_t item_bytes, listed;
} sw_items_head_t;

/* The data is the items gathered, or why it failed. */
typedef struct {
    int64_t status;
    uint64_t value;
} sw_answer_head_t;

static inline sw_status_t sw_remote_malformed(void)
{
    return sw_fail(SW_ERR_PROTOCOL, "it sent a malformed or unexpected remote memory frame");
}

/* target.c */
sw_status_t sw_remote_serve(sw_host_t *host, sw_contact_t *contact, const sw_frame_t *frame);

/* inbox.c */
sw_status_t sw_inbox_append(sw_host_t *host, sw_remote_t place, const void *record, size_t length,
                            uint64_t *number);

#endif
