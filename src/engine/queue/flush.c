/* Flushes and fences. They belong to the engine, not to a plugin, so they cover every plugin's
 * commands: one is due when no older command addressed to a peer is open. */
#include "engine/queue/wq.h"

static sw_fault_t *fault_of(sw_request_t *flush)
{
    return (sw_fault_t *)flush->command.scratch;
}

void sw_flush_start(sw_request_t *request)
{
    sw_port_t *port = request->port;
    *fault_of(request) = port->fault;
    port->fault = (sw_fault_t){0};
    port->fenced = request->command.op == SW_OP_FENCE;
    sw_request_keep(request, &port->flushes, SW_REQUEST_PENDING);
    sw_list_enlist(&port->engine->dirty_ports, &port->dirty);
}

void sw_flush_note_failure(const sw_request_t *request, sw_status_t status)
{
    /* Kernels flush side by side, so their port remembers failures in a way of its own. */
    if (status == SW_ERR_CANCELED || request->port->kernel)
        return;
    sw_fault_t *fault = &request->port->fault;
    sw_list_each (flush, &request->port->flushes, sw_request_t, open) {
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

static void release_behind(sw_port_t *port)
{
    port->fenced = false;
    while (!port->fenced && !sw_list_empty(&port->behind)) {
        sw_request_t *request = sw_list_first(&port->behind, sw_request_t, open);
        sw_list_remove(&request->open);
        port->open_count--;
        request->state = SW_REQUEST_NEW;
        sw_request_start(request);
    }
}

void sw_flushes_settle(sw_port_t *port)
{
    while (!sw_list_empty(&port->flushes)) {
        sw_request_t *flush = sw_list_first(&port->flushes, sw_request_t, open);
        if (!sw_list_empty(&port->addressed) &&
            sw_list_first(&port->addressed, sw_request_t, open)->sequence < flush->sequence)
            return;

        bool fence = flush->command.op == SW_OP_FENCE;
        sw_fault_t fault = *fault_of(flush);
        if (fault.status != SW_OK)
            sw_fail(fault.status, "an earlier command failed: %s",
                    fault.text ? fault.text : sw_status_name(fault.status));
        sw_flush_forget(flush);
        sw_host_complete(&flush->command, fault.status, NULL, NULL, 0);
        if (fence)
            release_behind(port);
    }
}
