/* Receives and probes that wait for a message. */
#ifndef SW_TRANSFER_POSTED_H
#define SW_TRANSFER_POSTED_H

#include "plugins/transfer/transfer.h"

static inline sw_recv_desc_t *sw_posted_desc(sw_posted_t *posted)
{
    return sw_container(posted, sw_recv_desc_t, posted);
}

static inline sw_op_t *sw_posted_op(sw_posted_t *posted)
{
    return sw_container(posted, sw_op_t, receive.posted);
}

/* Whether only its message can say what its tag or its peer is. */
static inline bool sw_posted_is_wildcard(const sw_posted_t *posted)
{
    return posted->masked || posted->key.peer == SW_PEER_ANY;
}

SW_ALWAYS_INLINE void sw_posted_describe(sw_transfer_t *transfer, sw_posted_t *posted, uint64_t tag,
                                         uint64_t mask, sw_peer_t from, bool in_desc)
{
    posted->key = (sw_match_key_t){tag & mask, from};
    posted->masked = mask != SW_TAG_EXACT;
    posted->in_desc = in_desc;
    posted->sequence = ++transfer->sequence;
}

/* Fails if nobody is left to send to it. SW_ERR_AGAIN says that a receive descriptor cannot have
 * this mask for now, though a command can. */
sw_status_t sw_posted_add(sw_transfer_t *transfer, sw_posted_t *posted, uint64_t mask);

/* `ep` is that of the peer that it names, if it names one. */
void sw_posted_remove(sw_transfer_t *transfer, sw_transfer_ep_t *ep, sw_posted_t *posted);

/* The oldest that wants this message, or NULL. */
sw_posted_t *sw_posted_find(sw_transfer_ep_t *ep, uint64_t tag);

#endif
