/* Handing regions to peers, and knowing who may still touch them.
 *
 * A peer that is given up on may only have been stopped, in the middle of a put. So its export
 * outlives its endpoint, until it takes itself off the region's list of writers or its process
 * ends.
 */
#include "engine/share/share.h"

#include "base/socket.h"
#include "base/system.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>

typedef struct {
    sw_list_t node; /* among the engine's orphans, once the peer is gone */
    uint64_t key;
    sw_peer_t peer;
    pid_t pid;         /* of its worker; zero if that is in another namespace */
    pid_t program_pid; /* likewise */
    unsigned holds[SW_IMPORTERS];
} export_t;

static sw_status_t pass_descriptor(sw_ep_t *ep, const sw_space_region_t *region,
                                   sw_importer_t importer)
{
    if (region->mapping)
        return ep->out->ops->give_fd(ep->out, region->mapping->fd);
    if (ep->engine->stopping && importer == SW_BY_WORKER)
        return SW_ERR_CLOSED;
    int handles = -1;
    sw_status_t status =
        sw_space_share_gpu(&ep->engine->space, region->on_gpu, importer == SW_BY_WORKER, &handles);
    if (status == SW_OK)
        status = ep->out->ops->give_fd(ep->out, handles);
    sw_close(&handles);
    return status;
}

/* A refusal fails a collective that has chosen to map its buffers, so it is not given for a lack
 * of room that may pass. The peer asks again instead. */
static sw_status_t refuse_or_defer(sw_shares_t *shares, sw_status_t status)
{
    enum { FORGOTTEN_MS = 1000 };
    bool lack = status == SW_ERR_LIMIT || status == SW_ERR_TIMEOUT;
    if (lack && sw_now() >= shares->lack_forgotten)
        shares->patience = sw_deadline_ms(SW_IN_FLIGHT_PATIENCE_MS);
    if (lack)
        shares->lack_forgotten = sw_deadline_ms(FORGOTTEN_MS);
    return sw_fail(lack && sw_now() < shares->patience ? SW_ERR_AGAIN : SW_ERR_UNSUPPORTED,
                   "the region's descriptor could not be passed on");
}

static sw_status_t grant(sw_ep_t *ep, sw_share_head_t head, sw_export_info_t *terms)
{
    const sw_space_region_t *region = sw_map_get(&ep->engine->space.regions, head.key);
    if (!region || region->revoked)
        return sw_access_refusal(region, (sw_remote_t){head.key, 0}, 0, 0);
    if (!ep->out || !ep->out->ops->give_fd || !(region->mapping || region->on_gpu))
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "of host memory, only what Sidewire allocated is shared");
    export_t *export = sw_map_get(&ep->share.exports, head.key);
    export_t *added = export ? NULL : calloc(1, sizeof *added);
    if (!export && (!added || sw_map_put(&ep->share.exports, head.key, added) != SW_OK)) {
        free(added);
        return sw_fail_memory();
    }
    sw_status_t status = pass_descriptor(ep, region, head.importer);
    if (status != SW_OK) {
        if (added)
            free(sw_map_take(&ep->share.exports, head.key));
        return refuse_or_defer(&ep->engine->shares, status);
    }
    ep->engine->shares.lack_forgotten = 0;
    if (added)
        *(export = added) =
            (export_t){.key = head.key,
                       .peer = ep->peer,
                       .pid = ep->out->pid,
                       .program_pid = ep->out->pid ? (pid_t)ep->addr.head.program_pid : 0};
    export->holds[head.importer]++;

    *terms = (sw_export_info_t){.length = region->length,
                                .access = region->access,
                                .on_gpu = region->on_gpu != NULL,
                                .writer = ep->peer};
    if (region->on_gpu)
        terms->extent = region->on_gpu->extent;
    return SW_OK;
}

static void answer(sw_ep_t *ep, sw_share_head_t head)
{
    sw_export_info_t terms;
    head.status = grant(ep, head, &terms);
    if (head.status == SW_OK)
        sw_share_send(ep, SW_FRAME_EXPORT, head, &terms, sizeof terms);
    else
        sw_share_send(ep, SW_FRAME_EXPORT, head, sw_error(), strlen(sw_error()));
}

static void take_back(sw_ep_t *ep, sw_share_head_t head)
{
    export_t *export = sw_map_get(&ep->share.exports, head.key);
    if (!export || export->holds[head.importer] == 0)
        return;
    export->holds[head.importer]--;
    if (export->holds[SW_BY_WORKER] + export->holds[SW_BY_PROGRAM] == 0)
        free(sw_map_take(&ep->share.exports, head.key));
}

sw_status_t sw_share_frame(sw_ep_t *ep, const sw_frame_t *frame)
{
    sw_share_head_t head = {.importer = SW_IMPORTERS};
    if (frame->head_length == sizeof head)
        memcpy(&head, frame->head, sizeof head);
    if (head.importer >= SW_IMPORTERS || frame->kind < SW_FRAME_IMPORT ||
        frame->kind > SW_FRAME_UNIMPORT)
        return sw_fail(SW_ERR_PROTOCOL, "it sent a malformed frame");
    ep->engine->work++;
    if (frame->kind == SW_FRAME_EXPORT)
        return sw_import_answered(ep, head, frame);
    if (frame->kind == SW_FRAME_IMPORT)
        answer(ep, head);
    else if (frame->kind == SW_FRAME_RECALL)
        sw_import_recalled(ep, head.key);
    else
        take_back(ep, head);
    return SW_OK;
}

void sw_exports_recall(sw_engine_t *engine, uint64_t key)
{
    sw_list_each (ep, &engine->peers.linked, sw_ep_t, node) {
        const export_t *export = sw_map_get(&ep->share.exports, key);
        if (export && export->holds[SW_BY_WORKER] > 0)
            sw_share_send(ep, SW_FRAME_RECALL, (sw_share_head_t){.key = key}, NULL, 0);
    }
}

/* ---- Peers that are gone ------------------------------------------------------------------ */

static bool has_ended(pid_t pid)
{
    if (pid == 0)
        return false;
    int fd = sw_pidfd(pid);
    /* A descriptor also knows of a process that nobody has reaped yet. */
    bool ended = fd >= 0 ? sw_fd_wait(fd, POLLIN, 0) : kill(pid, 0) != 0 && errno == ESRCH;
    sw_close(&fd);
    return ended;
}

static bool is_listed(const sw_space_region_t *region, const export_t *export, bool strike)
{
    uint64_t length;
    void *state = sw_space_state(region, &length);
    return state && sw_shared_swap_writer(state, length, export->peer, strike ? 0 : export->peer);
}

/* Frees the export unless its peer may still write. */
static bool lingers(sw_engine_t *engine, export_t *export, bool stopped_writing)
{
    const sw_space_region_t *region = sw_map_get(&engine->space.regions, export->key);
    /* A program's kernels keep their windows whatever becomes of its worker. */
    if (region && (region->access & SW_ACCESS_CHANGE) && export->holds[SW_BY_PROGRAM] > 0 &&
        !has_ended(export->program_pid))
        return true;
    if (region && !stopped_writing && (region->access & SW_ACCESS_CHANGE)) {
        /* Until its links are closed, it can still join the list and go on to write. */
        const sw_ep_t *ep = sw_map_get(&engine->peers.eps, export->peer);
        if (ep && ep->in && !region->revoked)
            return true;
        if (is_listed(region, export, false) && !has_ended(export->pid))
            return true;
    }
    if (region && (region->access & SW_ACCESS_CHANGE))
        is_listed(region, export, true);
    sw_list_remove(&export->node);
    free(export);
    return false;
}

void sw_exports_drop(sw_ep_t *ep)
{
    sw_engine_t *engine = ep->engine;
    if (ep->share.exports.count > 0)
        sw_list_each (orphan, &engine->shares.orphans, export_t, node)
            lingers(engine, orphan, false);
    export_t *export;
    for (size_t cursor = 0; (export = sw_map_next(&ep->share.exports, &cursor));) {
        sw_list_append(&engine->shares.orphans, &export->node);
        /* A program keeps its kernels' windows past a close, and answers for that itself. */
        if (ep->status == SW_ERR_CLOSED)
            export->holds[SW_BY_PROGRAM] = 0;
        lingers(engine, export, ep->share.hung_up || ep->said_bye);
    }
    sw_map_free(&ep->share.exports);
}

sw_status_t sw_exports_returned(sw_engine_t *engine, uint64_t key)
{
    sw_list_each (ep, &engine->peers.linked, sw_ep_t, node)
        if (sw_map_get(&ep->share.exports, key))
            return sw_fail(SW_ERR_AGAIN, "%s still has the region mapped", sw_ep_name(ep));
    sw_list_each (orphan, &engine->shares.orphans, export_t, node)
        if (orphan->key == key && lingers(engine, orphan, false))
            return sw_fail(SW_ERR_AGAIN,
                           "a former peer (its worker is pid %d) still has the region mapped, and "
                           "may be stopped in the middle of a put: end it or let it run",
                           orphan->pid);
    return SW_OK;
}

sw_status_t sw_exports_idle(sw_engine_t *engine, const sw_space_region_t *region)
{
    if (!region->on_gpu->state.data)
        return SW_OK;
    sw_list_each (ep, &engine->peers.linked, sw_ep_t, node) {
        const export_t *export = sw_map_get(&ep->share.exports, region->key);
        if (export && is_listed(region, export, false))
            return sw_fail(SW_ERR_AGAIN, "%s is still writing the region", sw_ep_name(ep));
    }
    sw_list_each (orphan, &engine->shares.orphans, export_t, node)
        if (orphan->key == region->key && is_listed(region, orphan, false) &&
            !has_ended(orphan->pid))
            return sw_fail(SW_ERR_AGAIN, "a former peer is still writing the region");
    return SW_OK;
}

sw_status_t sw_exports_stop(sw_engine_t *engine)
{
    sw_status_t status = SW_OK;
    const sw_space_region_t *region;
    for (size_t cursor = 0;
         engine->space.gpu_count && (region = sw_map_next(&engine->space.regions, &cursor));) {
        if (!region->on_gpu || !region->on_gpu->state.data)
            continue;
        atomic_store(sw_shared_revoked(region->on_gpu->state.data, 0), SW_REVOKED);
        status = status != SW_OK ? status : sw_exports_idle(engine, region);
    }
    return status;
}

void sw_exports_free(sw_engine_t *engine)
{
    sw_list_each (orphan, &engine->shares.orphans, export_t, node)
        free(orphan);
}
