/* Endpoints: one for each worker that this one talks to. */
#include "base/clock.h"
#include "link/ucx/ucx.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

void sw_ucx_ep_fail(sw_ucx_ep_t *ep, ucs_status_t status)
{
    if (ep && ep->failure == UCS_OK) {
        ep->failure = status;
        sw_list_append(&ep->ucx->failed, &ep->node);
    }
}

static void on_failure(void *context, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    sw_ucx_ep_fail(context, status);
}

static sw_status_t explain(const sw_ucx_ep_t *ep)
{
    if (ep->reason)
        return sw_fail(SW_ERR_PEER_LOST, "it cannot be reached over %s: %s", ep->name, ep->reason);
    return sw_fail(SW_ERR_PEER_LOST, "the link over %s failed: %s", ep->name,
                   ucs_status_string(ep->failure));
}

static void close_ep(sw_ucx_ep_t *ep)
{
    sw_ucx_t *ucx = ep->ucx;
    sw_map_take(&ucx->eps, ep->key);
    sw_list_each (packet, &ep->queue, sw_ucx_packet_t, turn)
        sw_ucx_packet_drop(packet);
    sw_list_each (ucx_link, &ep->links, sw_ucx_link_t, node) {
        sw_list_remove(&ucx_link->node);
        ucx_link->ep = NULL;
        ucx->events.lost(ucx_link->base.owner, explain(ep));
    }
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_EP_CLOSE_FLAG_FORCE};
    ucs_status_ptr_t request =
        ep->endpoint ? SW_HUSHED(ucp_ep_close_nbx(ep->endpoint, &param)) : NULL;
    if (UCS_PTR_IS_PTR(request))
        ucp_request_free(request);
    sw_ucx_forgive();
    sw_list_remove(&ep->turn);
    sw_list_remove(&ep->node);
    free(ep->reason);
    free(ep);
}

void sw_ucx_eps_close_failed(sw_ucx_t *ucx)
{
    sw_list_each (ep, &ucx->failed, sw_ucx_ep_t, node)
        close_ep(ep);
}

void sw_ucx_eps_close_all(sw_ucx_t *ucx)
{
    sw_ucx_ep_t *ep;
    for (size_t cursor = 0; (ep = sw_map_next(&ucx->eps, &cursor));)
        sw_ucx_ep_fail(ep, UCS_ERR_CANCELED);
    sw_ucx_eps_close_failed(ucx);
    /* Forced closes finish in progress calls. Nobody is left to hear of a late arrival. */
    ucx->events.hello = NULL;
    for (int turn = 0; turn < 16 || (turn < 1000 && !sw_list_empty(&ucx->flying)); turn++)
        ucp_worker_progress(ucx->worker);
}

bool sw_ucx_progress(sw_ucx_t *ucx)
{
    bool any = ucp_worker_progress(ucx->worker) != 0 || !sw_list_empty(&ucx->waiting);
    sw_list_each (ep, &ucx->waiting, sw_ucx_ep_t, turn) {
        if (sw_ucx_ep_open(ep))
            sw_ucx_packets_advance(ep);
        sw_list_remove(&ep->turn);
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

sw_ucx_ep_t *sw_ucx_ep_of(const sw_ucx_t *ucx, const void *owner)
{
    sw_ucx_ep_t *ep;
    for (size_t cursor = 0; (ep = sw_map_next(&ucx->eps, &cursor));)
        sw_list_each (ucx_link, &ep->links, sw_ucx_link_t, node)
            if (ucx_link->base.owner == owner)
                return ep;
    return NULL;
}

/* UCX 1.13 tells which transport it chose only in print, as in
 * "lane[0]:  0:rc_verbs/mlx5_0:1.0 md[0] -> md[0]/ib/sysdev[255] rma_bw#0 am am_bw#0". */
static void learn_transport(sw_ucx_ep_t *ep)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return;
    ucp_ep_print_info(ep->endpoint, stream);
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
            snprintf(ep->name, sizeof ep->name, "%.*s", (int)(path - name - 1), name + 1);
            break;
        }
    }
    free(text);
}

bool sw_ucx_ep_open(sw_ucx_ep_t *ep)
{
    if (ep->endpoint || ep->failure != UCS_OK)
        return ep->failure == UCS_OK;
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLER,
                              .address = (const ucp_address_t *)ep->address,
                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                              .err_handler = {on_failure, ep}};
    sw_ucx_forgive();
    ucp_ep_h endpoint;
    ucs_status_t status = SW_HUSHED(ucp_ep_create(ep->ucx->worker, &params, &endpoint));
    if (status != UCS_OK) {
        sw_ucx_fail(SW_ERR_PEER_LOST, "connect", status);
        ep->reason = strdup(sw_error());
        sw_ucx_ep_fail(ep, status);
        return false;
    }
    ep->endpoint = endpoint;
    if (ep->failure == UCS_OK)
        learn_transport(ep);
    return ep->failure == UCS_OK;
}

sw_status_t sw_ucx_ep_find(sw_ucx_t *ucx, const void *address, size_t length, sw_ucx_ep_t **found)
{
    uint64_t key = sw_hash(address, length) | 1;
    *found = sw_map_get(&ucx->eps, key);
    if (*found)
        return SW_OK;

    sw_ucx_ep_t *ep = malloc(sizeof *ep + length);
    if (!ep || sw_map_put(&ucx->eps, key, ep) != SW_OK) {
        free(ep);
        return sw_fail_memory();
    }
    *ep = (sw_ucx_ep_t){.ucx = ucx, .key = key};
    memcpy(ep->name, ucx->base.name, sizeof ep->name);
    memcpy(ep->address, address, length);
    sw_list_init(&ep->links);
    sw_list_init(&ep->queue);
    sw_list_init(&ep->node);
    sw_list_append(&ucx->waiting, &ep->turn);
    ucp_worker_signal(ucx->worker); /* it takes a poll to open it, so the worker must not sleep */
    *found = ep;
    return SW_OK;
}
