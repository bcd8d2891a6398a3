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

static void close_wire(sw_wire_t *wire)
{
    sw_ucx_t *ucx = wire->ucx;
    sw_map_take(&ucx->wires, wire->key);
    sw_list_each (strand, &wire->links, sw_strand_t, node) {
        sw_list_remove(&strand->node);
        strand->wire = NULL;
        ucx->events.lost(strand->base.owner,
                         sw_fail(SW_ERR_PEER_LOST, "the link over %s failed: %s", wire->name,
                                 ucs_status_string(wire->failure)));
    }
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_EP_CLOSE_FLAG_FORCE};
    ucs_status_ptr_t request = SW_HUSHED(ucp_ep_close_nbx(wire->endpoint, &param));
    if (UCS_PTR_IS_PTR(request))
        ucp_request_free(request);
    sw_ucx_forgive();
    sw_list_remove(&wire->node);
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

bool sw_ucx_drain(sw_ucx_t *ucx, const unsigned *count)
{
    enum { PATIENCE_MS = 500 };
    ucx->holding = true;
    for (sw_deadline_t deadline = sw_now() + PATIENCE_MS * SW_MS;
         *count > 0 && sw_now() < deadline;)
        if (!SW_HUSHED(ucp_worker_progress(ucx->worker)))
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

sw_status_t sw_wire_find(sw_ucx_t *ucx, const void *address, size_t length, sw_wire_t **found)
{
    uint64_t key = sw_hash(address, length) | 1;
    *found = sw_map_get(&ucx->wires, key);
    if (*found)
        return SW_OK;

    sw_wire_t *wire = malloc(sizeof *wire);
    if (!wire || sw_map_put(&ucx->wires, key, wire) != SW_OK) {
        free(wire);
        return sw_fail_memory();
    }
    *wire = (sw_wire_t){.ucx = ucx, .key = key, .kind = ucx->base.kind};
    memcpy(wire->name, ucx->base.name, sizeof wire->name);
    sw_list_init(&wire->links);
    sw_list_init(&wire->node);
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLER,
                              .address = address,
                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                              .err_handler = {on_failure, wire}};
    sw_ucx_forgive();
    ucs_status_t status = SW_HUSHED(ucp_ep_create(ucx->worker, &params, &wire->endpoint));
    if (status != UCS_OK) {
        sw_list_remove(&wire->node);
        free(sw_map_take(&ucx->wires, key));
        sw_ucx_fail(SW_ERR_PEER_LOST, "connect", status);
        return sw_fail(SW_ERR_PEER_LOST, "it cannot be reached over %s: %s", ucx->base.name,
                       sw_error());
    }
    if (wire->kind == SW_LINK_RDMA && wire->failure == UCS_OK)
        learn_transport(wire);
    *found = wire;
    return SW_OK;
}
