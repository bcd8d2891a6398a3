/* Sets UCX up on one device, and polls it. */
#include "link/ucx/ucx.h"

#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>

static bool ucx_poll(sw_transport_t *base)
{
    sw_ucx_t *ucx = sw_ucx_of(base);
    bool any = SW_HUSHED(ucp_worker_progress(ucx->worker)) != 0;
    if (sw_unlikely(!sw_list_empty(&ucx->failed)))
        sw_ucx_close_failed(ucx);
    return any;
}

static bool ucx_arm(sw_transport_t *base, bool watching)
{
    (void)watching; /* nobody maps our memory from afar */
    return SW_HUSHED(ucp_worker_arm(sw_ucx_of(base)->worker)) == UCS_OK;
}

static void ucx_disarm(sw_transport_t *base)
{
    (void)base;
}

static void ucx_destroy(sw_transport_t *base)
{
    sw_ucx_t *ucx = sw_ucx_of(base);
    sw_ucx_depth++;
    if (ucx->worker) {
        sw_ucx_close_all(ucx);
        if (ucx->address)
            ucp_worker_release_address(ucx->worker, ucx->address);
        ucp_worker_destroy(ucx->worker);
    }
    if (ucx->context)
        ucp_cleanup(ucx->context);
    sw_ucx_depth--;
    sw_ucx_free_parcels(ucx);
    sw_map_free(&ucx->incoming);
    sw_map_free(&ucx->wires);
    free(ucx);
}

static ucs_status_t configure(ucp_config_t *config, const char *device)
{
    unsigned major;
    unsigned minor;
    unsigned release;
    ucp_get_version(&major, &minor, &release);
    /* A transport's settings are named without its prefix before 1.17, and with it since. They win
     * over the environment, so a user's UCX_ variables cannot change what both ends rely on. */
    bool prefixed = major > 1 || minor >= 17;
    const char *settings[][2] = {
        {"TLS", "tcp"},
        {"NET_DEVICES", device},
        {prefixed ? "TCP_TX_SEG_SIZE" : "TX_SEG_SIZE", SW_UCX_SEGMENT},
        {prefixed ? "TCP_RX_SEG_SIZE" : "RX_SEG_SIZE", SW_UCX_SEGMENT},
        {"MAX_EAGER_RAILS", "1"}, /* a second lane could reorder parcels */
        {"UNIFIED_MODE", "n"},    /* its addresses make sense only to an identical machine */
        {"ADDRESS_VERSION", "v1"},
        {"ADDRESS_DEBUG_INFO", "n"},
    };
    ucs_status_t status = UCS_OK;
    for (size_t i = 0; i < sw_count(settings) && status == UCS_OK; i++)
        status = ucp_config_modify(config, settings[i][0], settings[i][1]);
    return status;
}

static sw_status_t start_context(sw_ucx_t *ucx, const char *device)
{
    ucp_config_t *config;
    ucs_status_t status = ucp_config_read(NULL, NULL, &config);
    if (status != UCS_OK)
        return sw_ucx_fail(SW_ERR_SYSTEM, "read its settings", status);
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP};
    status = configure(config, device);
    if (status == UCS_OK)
        status = ucp_init(&params, config, &ucx->context);
    ucp_config_release(config);
    if (status == UCS_ERR_NO_DEVICE)
        return sw_fail(SW_ERR_NOT_FOUND, "UCX cannot use %s: is it up, with an address?", device);
    return status == UCS_OK ? SW_OK : sw_ucx_fail(SW_ERR_SYSTEM, "start", status);
}

static sw_status_t start_worker(sw_ucx_t *ucx)
{
    /* Serialized, because an inline worker follows its program from thread to thread. */
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = SW_UCX_AM_ID,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = sw_ucx_on_parcel,
        .arg = ucx};
    ucs_status_t status = ucp_worker_create(ucx->context, &params, &ucx->worker);
    if (status == UCS_OK)
        status = ucp_worker_set_am_recv_handler(ucx->worker, &handler);
    if (status == UCS_OK)
        status = ucp_worker_get_efd(ucx->worker, &ucx->base.fd);
    if (status == UCS_OK)
        status = ucp_worker_get_address(ucx->worker, &ucx->address, &ucx->base.address_length);
    ucx->base.address = ucx->address;
    return status == UCS_OK ? SW_OK : sw_ucx_fail(SW_ERR_SYSTEM, "create a worker", status);
}

SW_API sw_ucx_open_fn sw_ucx_open;

sw_status_t sw_ucx_open(const char *device, sw_link_kind_t kind, bool own_process,
                        const sw_link_events_t *events, sw_transport_t **transport)
{
    static const sw_transport_ops_t ops = {.connect = sw_ucx_connect,
                                           .poll = ucx_poll,
                                           .arm = ucx_arm,
                                           .disarm = ucx_disarm,
                                           .borrows = sw_ucx_borrows,
                                           .destroy = ucx_destroy};
    if (kind == SW_LINK_RDMA)
        return sw_fail(SW_ERR_UNSUPPORTED, "this build has no RDMA link");
    if (if_nametoindex(device) == 0)
        return sw_fail(SW_ERR_NOT_FOUND, "there is no network interface named %s", device);

    sw_ucx_t *ucx = malloc(sizeof *ucx);
    if (!ucx)
        return sw_fail(SW_ERR_NO_MEMORY, "out of memory");
    *ucx = (sw_ucx_t){.base = {.ops = &ops,
                               .kind = SW_LINK_TCP,
                               .max_data = SW_UCX_MAX_DATA,
                               .lend_from = 64 * 1024,
                               .fd = -1},
                      .events = *events};
    snprintf(ucx->base.name, sizeof ucx->base.name, "tcp/%s", device);
    sw_list_init(&ucx->failed);
    sw_list_init(&ucx->flying);
    sw_list_init(&ucx->spare);

    sw_ucx_hush(own_process);
    sw_status_t status = SW_HUSHED(start_context(ucx, device));
    if (status == SW_OK)
        status = SW_HUSHED(start_worker(ucx));
    if (status != SW_OK) {
        ucx_destroy(&ucx->base);
        return status;
    }
    *transport = &ucx->base;
    return SW_OK;
}
