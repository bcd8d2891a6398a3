/* Endpoints: one for each worker that this one talks to. */
#include "base/clock.h"
#include "link/ucx/ucx.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

void sw_wire_fail(sw_wire_t *wire, ucs_status_t status)
{
    if (wire && wire->failure == UCS_OK) {
        wire->failure = status;
        sw_list_append(&wire->ucx->failed, &wire->node);
    }
}

static void on_failure(void *context, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    sw_wire_fail(context, status);
}

static sw_status_t explain(const sw_wire_t *wire)
{
    if (wire->reason)
        return sw_fail(SW_ERR_PEER_LOST, "it cannot be reached over %s: %s", wire->name,
                       wire->reason);
    /* UCX calls many a socket's end a timeout, though it keeps no timer for one. */
    bool ended = wire->kind == SW_LINK_TCP && wire->failure == UCS_ERR_ENDPOINT_TIMEOUT;
    return sw_fail(SW_ERR_PEER_LOST, "the link over %s failed: %s", wire->name,
                   ended ? "the connection was closed, refused or broken"
                         : ucs_status_string(wire->failure));
}

static void close_wire(sw_wire_t *wire)
{
    sw_ucx_t *ucx = wire->ucx;
    sw_map_take(&ucx->wires, wire->key);
    sw_list_each (parcel, &wire->queue, sw_parcel_t, turn)
        sw_parcel_drop(parcel);
    sw_list_each (strand, &wire->links, sw_strand_t, node) {
        sw_list_remove(&strand->node);
        strand->wire = NULL;
        ucx->events.lost(strand->base.owner, explain(wire));
    }
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_EP_CLOSE_FLAG_FORCE};
    ucs_status_ptr_t request =
        wire->endpoint ? SW_HUSHED(ucp_ep_close_nbx(wire->endpoint, &param)) : NULL;
    if (UCS_PTR_IS_PTR(request))
        ucp_request_free(request);
    sw_ucx_forgive();
    sw_list_remove(&wire->turn);
    sw_list_remove(&wire->node);
    free(wire->reason);
    free(wire);
}

void sw_wires_close_failed(sw_ucx_t *ucx)
{
    sw_list_each (wire, &ucx->failed, sw_wire_t, node)
        close_wire(wire);
}

void sw_wires_close_all(sw_ucx_t *ucx)
{
    sw_wire_t *wire;
    for (size_t cursor = 0; (wire = sw_map_next(&ucx->wires, &cursor));)
        sw_wire_fail(wire, UCS_ERR_CANCELED);
    sw_wires_close_failed(ucx);
    /* Forced closes finish in progress calls. Nobody is left to hear of a late arrival. */
    ucx->events.hello = NULL;
    for (int turn = 0; turn < 16 || (turn < 1000 && !sw_list_empty(&ucx->flying)); turn++)
        ucp_worker_progress(ucx->worker);
}

bool sw_ucx_progress(sw_ucx_t *ucx)
{
    ucx->inside = true;
    bool busy = ucp_worker_progress(ucx->worker) != 0;
    ucx->inside = false;
    bool any = busy;
    sw_list_each (wire, &ucx->waiting, sw_wire_t, turn) {
        /* A new endpoint takes over the socket that the other side has opened, if there is one. So
         * UCX first gets the chance to find that the other side has closed it again. */
        enum { MAX_POLLS = 16 };
        any |= !wire->endpoint;
        if (!wire->endpoint && ((busy && ++wire->polls < MAX_POLLS) || !sw_wire_open(wire)))
            continue;
        any |= sw_parcels_advance(wire);
        if (sw_list_empty(&wire->queue))
            sw_list_remove(&wire->turn);
    }
    return any;
}

bool sw_ucx_drain(sw_ucx_t *ucx, const unsigned *count)
{
    enum { PATIENCE_MS = 500 };
    ucx->holding = true;
    for (sw_deadline_t deadline = sw_now() + PATIENCE_MS * SW_MS;
         *count > 0 && sw_now() < deadline;)
        if (!SW_HUSHED(sw_ucx_progress(ucx)))
            sched_yield();
    ucx->holding = false;
    return *count == 0;
}

sw_wire_t *sw_wire_of(const sw_ucx_t *ucx, const void *owner)
{
    sw_wire_t *wire;
    for (size_t cursor = 0; (wire = sw_map_next(&ucx->wires, &cursor));)
        sw_list_each (strand, &wire->links, sw_strand_t, node)
            if (strand->base.owner == owner)
                return wire;
    return NULL;
}

/* UCX 1.13 tells which transport it chose only in print, as in
 * "lane[0]:  0:rc_verbs/mlx5_0:1.0 md[0] -> md[0]/ib/sysdev[255] rma_bw#0 am am_bw#0". */
static void learn_transport(sw_wire_t *wire)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return;
    ucp_ep_print_info(wire->endpoint, stream);
    fclose(stream);

    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *lane = strstr(line, "lane[");
        const char *name = lane ? strstr(lane, "]:") : NULL;
        name = name ? strchr(name + 2, ':') : NULL;
        const char *am = name ? strstr(name, " am") : NULL;
        while (am && am[3] != ' ' && am[3] != '\0')
            am = strstr(am + 1, " am");
        const char *path = am ? memrchr(name, '.', strcspn(name, " ")) : NULL;
        if (path) {
            snprintf(wire->name, sizeof wire->name, "%.*s", (int)(path - name - 1), name + 1);
            wire->kind = strncmp(wire->name, "tcp/", 4) == 0 ? SW_LINK_TCP : SW_LINK_RDMA;
            break;
        }
    }
    free(text);
}

bool sw_wire_open(sw_wire_t *wire)
{
    if (wire->endpoint || wire->failure != UCS_OK)
        return wire->failure == UCS_OK;
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLER,
                              .address = (const ucp_address_t *)wire->address,
                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                              .err_handler = {on_failure, wire}};
    sw_ucx_forgive();
    ucp_ep_h endpoint;
    ucs_status_t status = SW_HUSHED(ucp_ep_create(wire->ucx->worker, &params, &endpoint));
    if (status != UCS_OK) {
        sw_ucx_fail(SW_ERR_PEER_LOST, "connect", status);
        wire->reason = strdup(sw_error());
        sw_wire_fail(wire, status);
        return false;
    }
    wire->endpoint = endpoint;
    if (wire->kind == SW_LINK_RDMA && wire->failure == UCS_OK)
        learn_transport(wire);
    wire->by_request = wire->kind != SW_LINK_TCP;
    return wire->failure == UCS_OK;
}

sw_status_t sw_wire_find(sw_ucx_t *ucx, const void *address, size_t length, sw_wire_t **found)
{
    uint64_t key = sw_hash(address, length) | 1;
    *found = sw_map_get(&ucx->wires, key);
    if (*found)
        return SW_OK;

    sw_wire_t *wire = malloc(sizeof *wire + length);
    if (!wire || sw_map_put(&ucx->wires, key, wire) != SW_OK) {
        free(wire);
        return sw_fail_memory();
    }
    *wire = (sw_wire_t){.ucx = ucx, .key = key, .kind = ucx->base.kind};
    memcpy(wire->name, ucx->base.name, sizeof wire->name);
    memcpy(wire->address, address, length);
    sw_list_init(&wire->links);
    sw_list_init(&wire->queue);
    sw_list_init(&wire->node);
    sw_list_append(&ucx->waiting, &wire->turn);
    ucp_worker_signal(ucx->worker); /* it takes a poll to open it, so the worker must not sleep */
    *found = wire;
    return SW_OK;
}
