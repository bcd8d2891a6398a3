/* Many small puts as one command, which the engine makes of what a kernel has posted. Its
 * arguments are also its frame: the head, and for each put an offset and the data, padded to 8.
 * The puts take effect in order, and one that is refused fails the command but stops no other. */
#ifndef SW_TRANSFER_SCATTER_H
#define SW_TRANSFER_SCATTER_H

#include "base/util.h"

enum {
    SW_OP_SCATTER = 128,    /* clear of the operations in <sidewire/format.h> */
    SW_SCATTER_BYTES = 4080 /* after the head, at most */
};

typedef struct {
    uint64_t key;
    uint64_t length; /* of each put */
} sw_scatter_head_t;

static inline size_t sw_scatter_stride(const sw_scatter_head_t *head)
{
    return sizeof(uint64_t) + sw_round_up(head->length, 8);
}

/* Whether `bytes` after the head are a whole number of puts, and at least one. */
static inline int sw_scatter_is_sound(const sw_scatter_head_t *head, size_t bytes)
{
    return bytes <= SW_SCATTER_BYTES && head->length < bytes &&
           bytes % sw_scatter_stride(head) == 0;
}

#endif
