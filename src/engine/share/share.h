/* Sharing regions with peers on this host. The importer asks by key, and the owner answers with the
 * region's terms and its memfd. A worker imports a shared region or GPU memory to copy to and from
 * it. A program imports them for its kernels, and its worker then only carries the terms. */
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

/* The same for one of GPU memory that is about to go: only while a peer's worker is writing it. */
sw_status_t sw_exports_idle(sw_engine_t *engine, const sw_space_region_t *region);

/* Turns peers' workers away from all GPU memory, and then gives the same for each region. */
sw_status_t sw_exports_stop(sw_engine_t *engine);

/* import.c: the importer. */
typedef struct sw_import {
    sw_space_region_t region;
    _Atomic uint32_t *revoked;
    sw_segment_t memory; /* for GPU memory, only the page after the data */
    sw_ep_t *ep;
    sw_list_t node; /* among the engine's mappings, by last use */
    uint64_t used;

    sw_status_t status; /* SW_PENDING until the owner has answered */
    char *reason;
    sw_export_info_t terms;
    int fd;

    sw_gpu_t *gpu; /* on which a worker wants GPU memory */
    sw_gpu_view_t view;
    sw_list_t copying; /* see gpu_copy.c */
} sw_import_t;

/* SW_ERR_AGAIN until the owner has answered, and SW_ERR_UNSUPPORTED if frames must do. */
sw_status_t sw_import_gpu(sw_ep_t *ep, uint64_t key, sw_gpu_t *gpu, sw_import_t **import);
sw_status_t sw_import_answered(sw_ep_t *ep, sw_share_head_t head, const sw_frame_t *frame);
void sw_import_recalled(sw_ep_t *ep, uint64_t key);
void sw_imports_drop(sw_ep_t *ep);

/* SW_CONTROL_IMPORT and SW_CONTROL_UNIMPORT. */
sw_status_t sw_import_for_program(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply);
sw_status_t sw_unimport_for_program(sw_engine_t *engine, sw_message_t *request,
                                    sw_message_t *reply);

/* The latter, once it is known which region. */
sw_status_t sw_import_return(sw_engine_t *engine, sw_peer_t peer, uint64_t key);

#endif
