/* Sharing regions with peers on this host. The importer asks by key, and the owner answers with the
 * region's terms and its memfd. A worker imports a shared region to copy to and from it; a program
 * imports either kind for its kernels, and its worker then only carries the terms. */
#ifndef SW_ENGINE_SHARE_SHARE_H
#define SW_ENGINE_SHARE_SHARE_H

#include "engine/peer/endpoint.h"

/* Of SW_FRAME_IMPORT and the three after it. */
typedef struct {
    uint64_t key;
    uint32_t importer; /* sw_importer_t */
    int32_t status;    /* in SW_FRAME_EXPORT, whose data is then the terms or the reason */
} sw_share_head_t;

static inline void sw_share_send(sw_ep_t *ep, uint32_t kind, sw_share_head_t head, const void *data,
                                 size_t length)
{
    sw_host_send(sw_ep_contact(ep), kind, &head, sizeof head, data, length);
}

/* export.c: the owner. */
sw_status_t sw_share_frame(sw_ep_t *ep, const sw_frame_t *frame);
void sw_exports_recall(sw_engine_t *engine, uint64_t key);
void sw_exports_drop(sw_ep_t *ep);
void sw_exports_free(sw_engine_t *engine);

/* For a region that has been revoked: SW_ERR_AGAIN, naming the peer, while one may still touch it.
 */
sw_status_t sw_exports_returned(sw_engine_t *engine, uint64_t key);

/* import.c: the importer. */
sw_status_t sw_import_answered(sw_ep_t *ep, sw_share_head_t head, const sw_frame_t *frame);
void sw_import_recalled(sw_ep_t *ep, uint64_t key);
void sw_imports_drop(sw_ep_t *ep);

/* SW_CONTROL_IMPORT and SW_CONTROL_UNIMPORT. */
sw_status_t sw_import_for_program(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply);
sw_status_t sw_unimport_for_program(sw_engine_t *engine, sw_message_t *request,
                                    sw_message_t *reply);

#endif
