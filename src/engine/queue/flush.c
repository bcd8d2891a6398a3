/* Flushes and fences. They belong to the engine, not to a plugin, so they cover any plugin's
 * commands that name a peer: one is due when no older such command is open. */
#include "engine/queue/wq.h"

static sw_fault_t *fault_of(sw_request_t *flush)
{
    return (sw_fault_t *)flush->command.scratch;
}

void sw_flush_start(sw_request_t *request)
{
    sw_wq_t *wq = request->wq;
    *fault_of(request) = wq->fault;
    wq->fault = (sw_fault_t){0};
    wq->fenced = request->command.op == SW_OP_FENCE;
    sw_request_keep(request, &wq->flushes, SW_REQUEST_PENDING);
    sw_list_enlist(&wq->engine->queues.dirty, &wq->dirty);
}

void sw_flush_note_failure(const sw_request_t *request, sw_status_t status)
{
    /* Kernels flush side by side, so their worker queue remembers failures in a way of its own. */
    if (status == SW_ERR_CANCELED || request->wq->gpu)
        return;
    sw_fault_t *fault = &request->wq->fault;
    sw_list_each (flush, &request->wq->flushes, sw_request_t, open) {
        if (flush->sequence > request->sequence) {
            fault = fault_of(flush);
            break;
        }
    }
    if (fault->status == SW_OK)
        *fault = (sw_fault_t){status, strdup(sw_error())};
}

void sw_flush_forget(sw_request_t *request)
{
    free(fault_of(request)->text);
}

static void release_behind(sw_wq_t *wq)
{
    wq->fenced = false;
    while (!wq->fenced && !sw_list_empty(&wq->behind))
        sw_request_resume(sw_list_first(&wq->behind, sw_request_t, open));
}

void sw_flushes_settle(sw_wq_t *wq)
{
    while (!sw_list_empty(&wq->flushes)) {
        sw_request_t *flush = sw_list_first(&wq->flushes, sw_request_t, open);
        if (!sw_list_empty(&wq->addressed) &&
            sw_list_first(&wq->addressed, sw_request_t, open)->sequence < flush->sequence)
            return;

        bool fence = flush->command.op == SW_OP_FENCE;
        sw_fault_t fault = *fault_of(flush);
        if (fault.status != SW_OK)
            sw_fail(fault.status, "an earlier command failed: %s",
                    fault.text ? fault.text : sw_status_name(fault.status));
        sw_flush_forget(flush);
        sw_host_complete(&flush->command, fault.status, NULL, NULL, 0);
        if (fence)
            release_behind(wq);
    }
}
