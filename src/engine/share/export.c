#include "engine/share/export.h"

#include "base/system.h"

typedef struct {
    uint64_t key;
    int64_t status; /* of an answer, whose data is then the terms or the reason */
} export_head_t;

static void tell(sw_ep_t *ep, uint32_t kind, export_head_t head, const void *data, size_t length)
{
    sw_host_send(sw_ep_contact(ep), kind, &head, sizeof head, data, length);
}

static sw_export_t *find(const sw_engine_t *engine, sw_peer_t peer, uint64_t key, bool ours)
{
    sw_list_each (export, &engine->space.exports, sw_export_t, node)
        if (export->peer == peer && export->key == key && export->ours == ours)
            return export;
    return NULL;
}

static sw_export_t *add(sw_ep_t *ep, uint64_t key, bool ours)
{
    sw_export_t *export = malloc(sizeof *export);
    if (export) {
        *export = (sw_export_t){
            .peer = ep->peer, .key = key, .ours = ours, .status = SW_PENDING, .fd = -1};
        sw_list_append(&ep->engine->space.exports, &export->node);
    }
    return export;
}

void sw_exports_drop(const sw_ep_t *ep)
{
    sw_list_each (export, &ep->engine->space.exports, sw_export_t, node)
        if (export->peer == ep->peer)
            sw_export_free(export);
}

/* ---- The owner ---------------------------------------------------------------------------- */

static sw_status_t grant(sw_ep_t *ep, uint64_t key, sw_export_info_t *terms)
{
    const sw_space_region_t *region = sw_map_get(&ep->engine->space.regions, key);
    if (!region || region->revoked)
        return sw_access_refusal(region, (sw_remote_t){key, 0}, 0, 0);
    if (!ep->out || !ep->out->ops->give_fd || (!region->on_gpu && !region->mapping))
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "of host memory, only what Sidewire allocated is shared");
    *terms = (sw_export_info_t){.length = region->length, .access = region->access};
    sw_export_t *export = add(ep, key, true);
    if (!export)
        return sw_fail_memory();
    if (region->on_gpu) {
        terms->on_gpu = true;
        terms->extent = region->on_gpu->extent;
        return SW_OK;
    }
    sw_status_t status = ep->out->ops->give_fd(ep->out, region->mapping->fd);
    if (status == SW_OK)
        return SW_OK;
    sw_export_free(export);
    return sw_fail(SW_ERR_UNSUPPORTED, "the region's descriptor could not be passed on");
}

const sw_ep_t *sw_export_holder(const sw_engine_t *engine, uint64_t key)
{
    sw_list_each (export, &engine->space.exports, sw_export_t, node) {
        const sw_ep_t *ep = sw_map_get(&engine->peers.eps, export->peer);
        if (export->ours && export->key == key && ep && ep->state != SW_EP_GONE)
            return ep;
    }
    return NULL;
}

/* ---- The importer ------------------------------------------------------------------------- */

static sw_status_t take_answer(sw_ep_t *ep, export_head_t head, const sw_frame_t *frame)
{
    sw_export_t *export = NULL;
    sw_list_each (asked, &ep->engine->space.exports, sw_export_t, node)
        if (!export && !asked->ours && asked->peer == ep->peer && asked->key == head.key &&
            asked->status == SW_PENDING)
            export = asked;
    if (!export || (head.status == SW_OK && frame->data_length != sizeof export->terms))
        return sw_fail(SW_ERR_PROTOCOL, "it lent memory that was not asked for");
    if (head.status != SW_OK) {
        export->status = sw_foreign_failure(head.status);
        export->reason = strndup(frame->data, sw_min(frame->data_length, SW_ERROR_MAX));
        return SW_OK;
    }
    memcpy(&export->terms, frame->data, sizeof export->terms);
    export->status = SW_OK;
    if (!export->terms.on_gpu && ep->in->ops->take_fd)
        export->fd = ep->in->ops->take_fd(ep->in);
    return SW_OK;
}

sw_status_t sw_export_import(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    sw_peer_t peer = (sw_peer_t)sw_take_number(request);
    uint64_t key = sw_take_number(request);
    sw_export_t *export = find(engine, peer, key, false);
    sw_ep_t *ep;
    sw_status_t status = sw_ep_address(engine, peer, &ep);
    if (status == SW_OK && !export) {
        if (!sw_ep_contact(ep)->maps)
            return sw_fail(SW_ERR_UNSUPPORTED, "%s is reached by a network", sw_ep_name(ep));
        export = add(ep, key, false);
        if (!export)
            return sw_fail_memory();
        tell(ep, SW_FRAME_IMPORT, (export_head_t){.key = key}, NULL, 0);
    }
    if (!export)
        return status;
    if (status == SW_OK && export->status == SW_PENDING)
        return sw_fail(SW_ERR_AGAIN, "%s has not answered", sw_ep_name(ep));

    if (status == SW_OK && export->status != SW_OK)
        status = sw_fail(export->status, "%s did not lend the region: %s", sw_ep_name(ep),
                         export->reason ? export->reason : "");
    sw_add_bytes(reply, &export->terms, sizeof export->terms);
    if (status == SW_OK && export->fd >= 0)
        sw_add_fd(reply, export->fd);
    sw_export_free(export);
    return status;
}

sw_status_t sw_export_unimport(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    (void)reply;
    sw_ep_t *ep;
    sw_status_t status = sw_ep_address(engine, sw_take_number(request), &ep);
    if (status == SW_OK)
        tell(ep, SW_FRAME_UNIMPORT, (export_head_t){.key = sw_take_number(request)}, NULL, 0);
    return status;
}

sw_status_t sw_export_frame(sw_ep_t *ep, const sw_frame_t *frame)
{
    export_head_t head;
    if (frame->head_length != sizeof head || frame->kind > SW_FRAME_UNIMPORT)
        return sw_fail(SW_ERR_PROTOCOL, "it sent a malformed frame");
    memcpy(&head, frame->head, sizeof head);
    ep->engine->work++;
    if (frame->kind == SW_FRAME_EXPORT)
        return take_answer(ep, head, frame);

    if (frame->kind == SW_FRAME_UNIMPORT) {
        sw_export_t *export = find(ep->engine, ep->peer, head.key, true);
        if (export)
            sw_export_free(export);
        return SW_OK;
    }
    sw_export_info_t terms;
    head.status = grant(ep, head.key, &terms);
    if (head.status == SW_OK)
        tell(ep, SW_FRAME_EXPORT, head, &terms, sizeof terms);
    else
        tell(ep, SW_FRAME_EXPORT, head, sw_error(), strlen(sw_error()));
    return SW_OK;
}
