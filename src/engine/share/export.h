/* Lending a region to a peer's program, whose kernels then reach it with no worker in between. The
 * workers only carry the terms, and remember who must give it back before it can be revoked. */
#ifndef SW_ENGINE_SHARE_EXPORT_H
#define SW_ENGINE_SHARE_EXPORT_H

#include "engine/peer/endpoint.h"

/* Engine frames from this kind on are ours. */
enum { SW_FRAME_BORROW = 64, SW_FRAME_LEND, SW_FRAME_RETURN };

sw_status_t sw_loan_frame(sw_node_t *node, const sw_frame_t *frame);

/* SW_ASK_BORROW and SW_ASK_RETURN. */
sw_status_t sw_loan_borrow(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply);
sw_status_t sw_loan_return(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply);

/* A peer that has borrowed the region and is still there, or NULL. */
const sw_node_t *sw_loan_holder(const sw_engine_t *engine, uint64_t key);

/* Forgets those to and from a peer that is being freed. */
void sw_loans_drop(const sw_node_t *node);

#endif
