/* Mapping the shared regions of peers on this host. */
#ifndef SW_ENGINE_SHARE_MAPPING_H
#define SW_ENGINE_SHARE_MAPPING_H

#include "engine/peer/endpoint.h"

sw_status_t sw_mapping_frame(sw_ep_t *ep, const sw_frame_t *frame);
void sw_mapping_recall(sw_engine_t *engine, uint64_t key);
const sw_ep_t *sw_mapping_holder(const sw_engine_t *engine, uint64_t key);
void sw_mappings_drop(sw_ep_t *ep);

#endif
