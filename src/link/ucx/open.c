/* Sets UCX up on one device, and polls it. */
#include "link/ucx/ucx.h"

#include <stdio.h>
#include <stdlib.h>

static bool ucx_poll(sw_transport_t *base)
{
    sw_ucx_t *ucx = sw_ucx_of(base);
    sw_ucx_depth++;
    bool any = sw_ucx_progress(ucx);
    if (!sw_list_empty(&ucx->delayed))
        any |= sw_backlogs_advance(ucx);
    sw_ucx_depth--;
    if (sw_unlikely(!sw_list_empty(&ucx->failed)))
        sw_ucx_eps_close_failed(ucx);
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
        sw_ucx_eps_close_all(ucx);
        if (ucx->address)
            ucp_worker_release_address(ucx->worker, ucx->address);
        ucp_worker_destroy(ucx->worker);
    }
    if (ucx->context)
        ucp_cleanup(ucx->context);
    sw_ucx_depth--;
    sw_ucx_packets_free(ucx);
    sw_map_free(&ucx->incoming);
    sw_map_free(&ucx->eps);
    free(ucx);
}

/* These win over the environment, so a user's UCX_ variables cannot change what both ends rely on.
 */
static ucs_status_t configure(ucp_config_t *config, const sw_route_t *route)
{
    unsigned major;
    unsigned minor;
    unsigned release;
    ucp_get_version(&major, &minor, &release);
    /* A transport's settings are named without its prefix before 1.17, and with it since. */
    bool prefixed = major > 1 || minor >= 17;
    char gid[16];
    char pkey[16];
    snprintf(gid, sizeof gid, "%d", route->gid);
    snprintf(pkey, sizeof pkey, "0x%x", (unsigned)route->pkey);

    const struct {
        bool applies;
        const char *name, *value;
    } settings[] = {
        {true, "TLS", "rc"},
        {true, "NET_DEVICES", route->rdma},
        {true, "MAX_EAGER_RAILS", "1"}, /* a second lane could reorder packets */
        {true, "UNIFIED_MODE", "n"},    /* its addresses make sense only to an identical machine */
        {true, "ADDRESS_VERSION", "v1"},
        {true, "ADDRESS_DEBUG_INFO", "n"},
        /* UCX keeps no registrations: see registration.c. Without them, it would register each
         * packet that it did not copy. */
        {true, "RCACHE_ENABLE", "n"},
        {major == 1 && minor < 16, "REG_METHODS", "direct"},
        {true, "ZCOPY_THRESH", "inf"},
        {route->gid >= 0, prefixed ? "IB_GID_INDEX" : "GID_INDEX", gid},
        {route->pkey >= 0, prefixed ? "IB_PKEY" : "PKEY", pkey},
        /* On Soft-RoCE the check drops the datagrams with which UCX 1.13 connects. */
        {strncmp(route->rdma, "rxe", 3) == 0, "UD_ETH_DGID_CHECK", "n"},
    };
    ucs_status_t status = UCS_OK;
    for (size_t i = 0; i < sw_count(settings) && status == UCS_OK; i++)
        if (settings[i].applies)
            status = ucp_config_modify(config, settings[i].name, settings[i].value);
    return status;
}

static sw_status_t start_context(sw_ucx_t *ucx, const sw_route_t *route)
{
    ucp_config_t *config;
    ucs_status_t status = ucp_config_read(NULL, NULL, &config);
    if (status != UCS_OK)
        return sw_ucx_fail(SW_ERR_INVALID, "read its settings", status);
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP | UCP_FEATURE_RMA};
    status = configure(config, route);
    if (status == UCS_OK)
        status = ucp_init(&params, config, &ucx->context);
    ucp_config_release(config);
    if (status == UCS_ERR_NO_DEVICE)
        return sw_fail(SW_ERR_NOT_FOUND,
                       "UCX cannot use %s: is it built with verbs, and the NIC's provider "
                       "installed (Debian: ibverbs-providers)?",
                       route->rdma);
    return status == UCS_OK ? SW_OK : sw_ucx_fail(SW_ERR_SYSTEM, "start", status);
}

static sw_status_t start_worker(sw_ucx_t *ucx)
{
    static const ucp_am_recv_callback_t handlers[] = {[SW_UCX_PACKET] = sw_ucx_on_packet,
                                                      [SW_UCX_READ] = sw_ucx_on_read,
                                                      [SW_UCX_READ_DONE] = sw_ucx_on_read_done};
    /* Serialized, because different threads may drive a worker in turn. */
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucs_status_t status = ucp_worker_create(ucx->context, &params, &ucx->worker);
    for (unsigned id = 0; id < sw_count(handlers) && status == UCS_OK; id++) {
        ucp_am_handler_param_t handler = {
            .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                          UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
            .id = id,
            .flags = UCP_AM_FLAG_WHOLE_MSG,
            .cb = handlers[id],
            .arg = ucx};
        status = ucp_worker_set_am_recv_handler(ucx->worker, &handler);
    }
    if (status == UCS_OK)
        status = ucp_worker_get_efd(ucx->worker, &ucx->base.fd);
    if (status == UCS_OK)
        status = ucp_worker_get_address(ucx->worker, &ucx->address, &ucx->base.address_length);
    ucx->base.address = ucx->address;
    return status == UCS_OK ? SW_OK : sw_ucx_fail(SW_ERR_SYSTEM, "create a worker", status);
}

SW_API sw_ucx_open_fn sw_ucx_open;

sw_status_t sw_ucx_open(const sw_route_t *route, bool own_process, const sw_link_events_t *events,
                        sw_transport_t **transport)
{
    static const sw_transport_ops_t ops = {.connect = sw_ucx_connect,
                                           .poll = ucx_poll,
                                           .arm = ucx_arm,
                                           .disarm = ucx_disarm,
                                           .uses = sw_ucx_uses,
                                           .destroy = ucx_destroy};
    sw_ucx_t *ucx = malloc(sizeof *ucx);
    if (!ucx)
        return sw_fail_memory();
    *ucx = (sw_ucx_t){.base = {.ops = &ops,
                               .kind = SW_LINK_RDMA,
                               .max_data = SW_UCX_MAX_DATA,
                               .zero_copy_from = 64 * 1024,
                               .fd = -1},
                      .events = *events};
    snprintf(ucx->base.name, sizeof ucx->base.name, "rdma/%.58s", route->rdma);
    sw_list_t *lists[] = {&ucx->failed, &ucx->waiting,       &ucx->flying,
                          &ucx->spare,  &ucx->registrations, &ucx->delayed};
    for (size_t i = 0; i < sw_count(lists); i++)
        sw_list_init(lists[i]);

    sw_ucx_hush(own_process);
    sw_status_t status = sw_registration_budget(&ucx->may_pin);
    if (status == SW_OK)
        status = SW_HUSHED(start_context(ucx, route));
    if (status == SW_OK)
        status = SW_HUSHED(start_worker(ucx));
    if (status != SW_OK) {
        ucx_destroy(&ucx->base);
        return status;
    }
    *transport = &ucx->base;
    return SW_OK;
}
