/* Exporting a region to a peer's program, whose kernels then reach it with no worker in between.
 * The workers only carry its description, and remember who must give it back before it can be
 * revoked. */
#ifndef SW_ENGINE_SHARE_EXPORT_H
#define SW_ENGINE_SHARE_EXPORT_H

#include "engine/peer/endpoint.h"

/* Engine frames from this kind on are ours. */
enum { SW_FRAME_IMPORT = 64, SW_FRAME_EXPORT, SW_FRAME_UNIMPORT };

sw_status_t sw_export_frame(sw_ep_t *ep, const sw_frame_t *frame);

/* SW_CONTROL_IMPORT and SW_CONTROL_UNIMPORT. */
sw_status_t sw_export_import(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply);
sw_status_t sw_export_unimport(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply);

/* A peer that has imported the region and is still there, or NULL. */
const sw_ep_t *sw_export_holder(const sw_engine_t *engine, uint64_t key);

/* Forgets those to and from a peer that is being freed. */
void sw_exports_drop(const sw_ep_t *ep);

#endif
