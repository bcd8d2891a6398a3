/* A command's life: to its plugin, through its peer's pending queue if it must wait, and to
 * completion. */
#include "engine/peer/endpoint.h"
#include "engine/queue/wq.h"
#include "ring/collective_commands.h"

#include <sidewire/collective.h>

void sw_request_free(sw_request_t *request)
{
    sw_pool_t *pool = &request->wq->engine->pool;
    if (sw_unlikely(request->owns_args))
        sw_pool_put(pool, (void *)request->command.args, request->command.args_length);
    sw_pool_put(pool, request, sizeof *request);
}

SW_ALWAYS_INLINE sw_request_t **place_of(const sw_wq_t *wq, uint32_t id)
{
    return &wq->by_id[sw_min(id, wq->depth)];
}

static void unlist(sw_request_t *request)
{
    *place_of(request->wq, request->id) = NULL;
    sw_list_remove(&request->open);
    sw_list_remove(&request->pending);
    request->wq->open_count--;
}

SW_RARE void complete(sw_request_t *request, sw_status_t status, const sw_result_t *result,
                      const void *reply, size_t reply_length)
{
    if (sw_unlikely(status > SW_OK || status == SW_ERR_AGAIN))
        status =
            sw_fail(SW_ERR_INVALID, "a plugin ended a command with %s", sw_status_name(status));
    else if (sw_unlikely(reply_length > SW_MAX_CALL))
        status = sw_fail(SW_ERR_LIMIT, "a plugin's reply of %zu bytes exceeds %d", reply_length,
                         SW_MAX_CALL);
    if (sw_unlikely(status != SW_OK)) {
        sw_stats_fail(&request->wq->engine->page->stats, status);
        if (request->peer != SW_PEER_NONE)
            sw_flush_note_failure(request, status);
    }
    sw_completion_post(request->wq, request->id, status, result, reply, reply_length);

    if (request->state != SW_REQUEST_NEW)
        unlist(request);
    request->state = SW_REQUEST_DONE;
    if (!request->running)
        sw_request_free(request);
}

/* The common case of sw_completion_post(): adds a plain success to those being gathered. */
SW_ALWAYS_INLINE bool join_batch(sw_wq_t *wq, uint32_t id)
{
    if (sw_unlikely(wq->done_count == SW_IDS_PER_RECORD || id == SW_ID_NONE)) {
        if (id == SW_ID_NONE)
            sw_list_enlist(&wq->engine->queues.dirty, &wq->dirty); /* a flush may now be due */
        return id == SW_ID_NONE;
    }
    if (wq->done_count == 0) {
        if (wq->removed)
            return false;
        sw_list_enlist(&wq->engine->queues.dirty, &wq->dirty);
    }
    wq->done_ids[wq->done_count++] = id;
    return true;
}

SW_HOT void sw_host_complete(sw_command_t *command, sw_status_t status, const sw_result_t *result,
                             const void *reply, size_t reply_length)
{
    sw_request_t *request = sw_request_of(command);
    sw_wq_t *wq = request->wq;
    if (status == SW_OK && !result && reply_length == 0 && request->state == SW_REQUEST_PENDING &&
        !request->owns_args && sw_list_empty(&request->pending) && join_batch(wq, request->id)) {
        *place_of(wq, request->id) = NULL;
        sw_list_unlink(&request->open);
        wq->open_count--;
        wq->engine->work++;
        sw_pool_put(&wq->engine->pool, request, sizeof *request);
    } else {
        complete(request, status, result, reply, reply_length);
    }
}

static void end(sw_request_t *request, sw_status_t status)
{
    complete(request, status, NULL, NULL, 0);
}

SW_HOT void sw_request_keep(sw_request_t *request, sw_list_t *list, sw_request_state_t state)
{
    if (request->state == SW_REQUEST_NEW) {
        *place_of(request->wq, request->id) = request;
        sw_list_append(list, &request->open);
        sw_list_init(&request->pending);
        request->wq->open_count++;
    }
    request->state = (uint8_t)state;
}

/* Until now the arguments were on the caller's stack. False if it ended the request instead. */
static bool keep_args(sw_request_t *request)
{
    sw_command_t *command = &request->command;
    if (request->owns_args)
        return true;
    void *args = sw_pool_get(&request->wq->engine->pool, command->args_length);
    if (!args) {
        end(request, sw_fail_memory());
        return false;
    }
    sw_copy(args, command->args, command->args_length);
    command->args = args;
    request->owns_args = true;
    return true;
}

SW_RARE void hold(sw_request_t *request, sw_ep_t *ep)
{
    bool begun = request->command.progress > 0;
    if (!keep_args(request)) {
        /* The peer would take what follows for the rest of it. */
        if (begun)
            sw_ep_fail(ep, sw_fail_memory());
        return;
    }
    sw_request_keep(request, &request->wq->addressed, SW_REQUEST_HELD);
    sw_list_append(&ep->queue.pending, &request->pending);
    sw_list_enlist(&ep->engine->queues.pending_eps, &ep->queue.pending_node);
}

SW_ALWAYS_INLINE sw_status_t call_plugin(sw_engine_t *engine, sw_request_t *request,
                                         unsigned plugin, bool by_name)
{
    sw_host_t *host = &engine->hosts[plugin];
    request->running = true;
    sw_status_t status = by_name ? sw_transfer_command(host->state, &request->command)
                                 : host->plugin.command(host->state, &request->command);
    request->running = false;
    return status;
}

/* Acts on what the plugin returned. False if it wants to be offered the command again. */
SW_RARE bool follow_up(sw_request_t *request, sw_status_t status)
{
    sw_wq_t *wq = request->wq;
    if (request->state == SW_REQUEST_DONE) {
        sw_request_free(request);
    } else if (status == SW_PENDING) {
        if (request->state == SW_REQUEST_HELD)
            sw_list_remove(&request->pending);
        sw_request_keep(request, request->command.contact ? &wq->addressed : &wq->local,
                        SW_REQUEST_PENDING);
    } else if (status == SW_ERR_AGAIN && request->command.contact) {
        return false;
    } else {
        end(request, status);
    }
    return true;
}

static bool offer(sw_request_t *request)
{
    return follow_up(request, call_plugin(request->wq->engine, request, request->plugin, false));
}

static void watch_peer(sw_request_t *request, uint64_t peer)
{
    sw_ep_t *ep;
    sw_status_t status = sw_ep_use(request->wq->engine, peer, &ep);
    if (status == SW_OK)
        status = sw_ep_raise(ep);
    if (status != SW_OK) {
        sw_host_complete(&request->command, status, &(sw_result_t){.peer = (sw_peer_t)peer}, NULL,
                         0);
        return;
    }
    sw_request_keep(request, &request->wq->local, SW_REQUEST_PENDING);
    sw_list_append(&ep->queue.watchers, &request->pending);
}

static void start_own(sw_request_t *request)
{
    const sw_command_t *command = &request->command;
    const sw_engine_args_t *args = command->args;
    bool has_subject = command->args_length == sizeof *args;
    request->peer = SW_PEER_NONE;
    if (command->op == SW_OP_FLUSH || command->op == SW_OP_FENCE) {
        sw_flush_start(request);
    } else if (command->op == SW_OP_CANCEL && has_subject) {
        sw_requests_cancel(request->wq, (uint32_t)args->subject);
        end(request, SW_OK);
    } else if (command->op == SW_OP_WATCH && has_subject) {
        watch_peer(request, args->subject);
    } else if (!has_subject ||
               !request->wq->engine->queues.start_other(&request->command, args->subject)) {
        end(request, sw_fail(SW_ERR_INVALID, "the worker has no command %u", command->op));
    }
}

void sw_request_start(sw_request_t *request)
{
    sw_engine_t *engine = request->wq->engine;
    if (sw_unlikely(request->plugin >= engine->host_count)) {
        if (request->plugin == SW_PLUGIN_ENGINE)
            start_own(request);
        else
            end(request,
                sw_fail(SW_ERR_NOT_FOUND, "the worker has no plugin number %u", request->plugin));
        return;
    }
    if (request->peer == SW_PEER_NONE) {
        offer(request);
        return;
    }

    sw_ep_t *ep = sw_map_get(&engine->peers.eps, request->peer);
    /* One that owns its arguments has waited behind a fence, and a closing peer for it. */
    if (sw_unlikely(!ep || ep->state != SW_EP_OPEN) &&
        !(ep && ep->state == SW_EP_CLOSING && request->owns_args)) {
        sw_status_t status = sw_ep_address(engine, request->peer, &ep);
        if (status != SW_OK) {
            end(request, status);
            return;
        }
    }
    engine->peers.recent = ep;
    request->command.contact = &ep->plugin_eps[request->plugin].contact;
    if (!sw_list_empty(&ep->queue.pending) || !offer(request))
        hold(request, ep);
}

SW_HOT void sw_wq_anticipate(const sw_wq_t *wq, sw_peer_t peer)
{
    const sw_ep_t *ep = sw_ep_recall(wq->engine, peer);
    if (ep && ep->out)
        sw_claim_line(ep->out->cursor);
}

SW_RARE void submit_slowly(sw_request_t *request)
{
    sw_wq_t *wq = request->wq;
    if (!wq->fenced || (request->plugin == SW_PLUGIN_ENGINE && request->command.op == SW_OP_CANCEL))
        sw_request_start(request);
    else if (keep_args(request))
        sw_request_keep(request, &wq->behind, SW_REQUEST_BEHIND);
}

SW_HOT sw_request_t *sw_request_create(sw_wq_t *wq, uint32_t label, sw_command_header_t header,
                                       const void *args, size_t args_length)
{
    sw_request_t *request = sw_pool_get(&wq->engine->pool, sizeof *request);
    if (sw_unlikely(!request)) {
        sw_completion_post(wq, header.id_flags & SW_ID_NONE, sw_fail_memory(), NULL, NULL, 0);
        return NULL;
    }
    /* Field by field, to leave the scratch space alone. */
    request->command.op = label & 0xff;
    request->command.flags = header.id_flags >> SW_ID_BITS;
    request->command.args = args;
    request->command.args_length = args_length;
    request->command.contact = NULL;
    request->command.progress = 0;
    request->wq = wq;
    request->sequence = ++wq->sequence;
    request->id = header.id_flags & SW_ID_NONE;
    request->peer = header.peer;
    request->plugin = (uint8_t)(label >> 8);
    request->state = SW_REQUEST_NEW;
    request->running = false;
    request->owns_args = false;
    return request;
}

SW_HOT void sw_wq_submit(sw_wq_t *wq, uint32_t label, sw_command_header_t header, const void *args,
                         size_t args_length)
{
    sw_engine_t *engine = wq->engine;
    unsigned plugin = (uint8_t)(label >> 8);
    if (header.peer != SW_PEER_NONE && !wq->in_call)
        sw_wq_anticipate(wq, header.peer);
    engine->work++;
    sw_request_t *request = sw_request_create(wq, label, header, args, args_length);
    if (sw_unlikely(!request))
        return;

    /* The common case of sw_request_start(): no peer, or one with nothing waiting. */
    bool addressed = header.peer != SW_PEER_NONE;
    sw_ep_t *ep = addressed ? sw_ep_ready(engine, header.peer) : NULL;
    if (sw_unlikely(wq->fenced || (addressed && !ep) ||
                    (plugin != SW_PLUGIN_TRANSFER && plugin >= engine->host_count))) {
        submit_slowly(request);
        return;
    }
    if (addressed)
        request->command.contact = &ep->plugin_eps[plugin].contact;

    sw_status_t status = call_plugin(engine, request, plugin, plugin == SW_PLUGIN_TRANSFER);
    bool open = request->state == SW_REQUEST_NEW;
    if (open && status == SW_OK && (request->id == SW_ID_NONE || join_batch(wq, request->id)))
        sw_pool_put(&engine->pool, request, sizeof *request);
    else if (open && status == SW_PENDING)
        sw_request_keep(request, addressed ? &wq->addressed : &wq->local, SW_REQUEST_PENDING);
    else if (!follow_up(request, status))
        hold(request, sw_plugin_ep_of(request->command.contact)->ep);
}

void sw_request_resume(sw_request_t *request)
{
    unlist(request);
    request->state = SW_REQUEST_NEW;
    sw_request_start(request);
}

void sw_pending_retry(sw_engine_t *engine)
{
    sw_list_each (ep, &engine->queues.pending_eps, sw_ep_t, queue.pending_node) {
        while (!sw_list_empty(&ep->queue.pending)) {
            sw_request_t *request = sw_list_first(&ep->queue.pending, sw_request_t, pending);
            uint64_t progress = request->command.progress;
            if (!offer(request)) {
                engine->work += request->command.progress != progress;
                break;
            }
            engine->work++;
        }
        if (sw_list_empty(&ep->queue.pending))
            sw_list_remove(&ep->queue.pending_node);
    }
}

static bool is_collective(const sw_request_t *request)
{
    return request->plugin == SW_PLUGIN_COLLECTIVE && request->command.op < SW_COLLECTIVE_SHRINK &&
           request->command.args_length == sizeof(sw_collective_args_t);
}

/* The program gets it back now, but it keeps its place in its team's order. Otherwise this rank's
 * next collective would pair with the other ranks' present one. */
static void cancel_collective_behind_fence(sw_request_t *request)
{
    ((sw_collective_args_t *)request->command.args)->reserved = SW_COLLECTIVE_CANCELED;
    sw_completion_post(request->wq, request->id, sw_fail_canceled(), NULL, NULL, 0);
    if (!request->wq->gpu)
        *place_of(request->wq, request->id) = NULL;
    request->id = SW_ID_NONE;
}

static void cancel(sw_request_t *request)
{
    bool untouched = request->state == SW_REQUEST_BEHIND || request->plugin == SW_PLUGIN_ENGINE ||
                     (request->state == SW_REQUEST_HELD && request->command.progress == 0);
    if (request->state == SW_REQUEST_BEHIND && is_collective(request)) {
        cancel_collective_behind_fence(request);
    } else if (untouched) {
        end(request, sw_fail_canceled());
    } else if (request->state == SW_REQUEST_PENDING) {
        sw_host_t *host = &request->wq->engine->hosts[request->plugin];
        if (host->plugin.cancel)
            host->plugin.cancel(host->state, &request->command);
    }
}

static bool is_waiting_flush(const sw_request_t *request)
{
    return request->state == SW_REQUEST_PENDING && request->plugin == SW_PLUGIN_ENGINE &&
           (request->command.op == SW_OP_FLUSH || request->command.op == SW_OP_FENCE);
}

/* Canceling one command may complete any other, so each is moved aside before its turn. */
static void cancel_all(sw_list_t *list)
{
    sw_list_t seen;
    sw_list_init(&seen);
    while (!sw_list_empty(list)) {
        sw_request_t *request = sw_list_first(list, sw_request_t, open);
        sw_list_remove(&request->open);
        sw_list_append(&seen, &request->open);
        cancel(request);
    }
    sw_list_each (request, &seen, sw_request_t, open) {
        sw_list_remove(&request->open);
        sw_list_append(list, &request->open);
    }
}

static sw_request_t *find(const sw_wq_t *wq, uint32_t id)
{
    if (!wq->gpu)
        return id < wq->depth ? wq->by_id[id] : NULL;
    /* The ids of kernels and streams are no indexes. */
    const sw_list_t *lists[] = {&wq->local, &wq->addressed, &wq->behind};
    for (size_t i = 0; i < sw_count(lists); i++)
        sw_list_each (request, lists[i], sw_request_t, open)
            if (request->id == id)
                return request;
    return NULL;
}

void sw_requests_cancel(sw_wq_t *wq, uint32_t id)
{
    if (sw_recv_descs_cancel(wq, id) && id != SW_ID_NONE)
        return;
    if (id == SW_ID_NONE) {
        cancel_all(&wq->local);
        cancel_all(&wq->addressed);
        cancel_all(&wq->behind);
        return;
    }
    sw_request_t *request = find(wq, id);
    if (request && !is_waiting_flush(request))
        cancel(request);
}

static void fail_requests(sw_ep_t *ep, sw_list_t *list)
{
    while (!sw_list_empty(list))
        sw_host_complete(&sw_list_first(list, sw_request_t, pending)->command, sw_ep_raise(ep),
                         &(sw_result_t){.peer = ep->peer}, NULL, 0);
}

void sw_requests_fail(sw_ep_t *ep)
{
    fail_requests(ep, &ep->queue.pending);
    sw_list_remove(&ep->queue.pending_node);
    fail_requests(ep, &ep->queue.watchers);
}

bool sw_requests_await(const sw_ep_t *ep)
{
    sw_list_each (wq, &ep->engine->queues.all, sw_wq_t, node)
        sw_list_each (request, &wq->behind, sw_request_t, open)
            if (request->peer == ep->peer)
                return true;
    return !sw_list_empty(&ep->queue.pending);
}
