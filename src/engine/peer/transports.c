/* The worker's transports, each opened when a peer first needs it. Shared memory is always first.
 */
#include "engine/peer/endpoint.h"

#include <sidewire/connect.h>
#include <stdio.h>

static sw_status_t open_transport(sw_engine_t *engine, sw_link_kind_t kind, const sw_route_t *route,
                                  sw_transport_t **transport)
{
    static const sw_credentials_t credentials = {sw_hello_credential, sw_hello_find_credential,
                                                 sw_ep_refused};
    const sw_link_events_t *events = &engine->peers.link_events;
    if (kind == SW_LINK_SHM)
        return sw_shm_open(&engine->poller, events, transport);
    if (kind == SW_LINK_TCP)
        return sw_tcp_open(route, engine->config.timeout_ms, events, &credentials, transport);
    return sw_rdma_open(route, engine->config.placement == SW_WORKER_PROCESS, events, transport);
}

/* Equal for two routes that can share a transport. */
static void name_device(sw_link_kind_t kind, const sw_route_t *route, char device[SW_DEVICE_MAX])
{
    char address[SW_ADDRESS_TEXT];
    if (kind == SW_LINK_TCP)
        snprintf(device, SW_DEVICE_MAX, "%.15s/%.46s", route->interface,
                 sw_address_host(&route->address, address));
    else if (kind == SW_LINK_RDMA)
        snprintf(device, SW_DEVICE_MAX, "%.38s@%d,%d", route->rdma, route->gid, route->pkey);
}

static sw_status_t get_transport(sw_engine_t *engine, sw_link_kind_t kind, const sw_route_t *route,
                                 sw_transport_t **transport)
{
    char device[SW_DEVICE_MAX] = "";
    name_device(kind, route, device);
    unsigned of_kind = 0;
    for (unsigned i = 0; i < engine->peers.transport_count; i++) {
        of_kind += engine->peers.transports[i].transport->kind == kind;
        if (strcmp(engine->peers.transports[i].device, device) == 0) {
            *transport = engine->peers.transports[i].transport;
            return SW_OK;
        }
    }
    if (of_kind == SW_MAX_TRANSPORTS / 2)
        return sw_fail(SW_ERR_LIMIT, "a worker uses at most %d devices", SW_MAX_TRANSPORTS / 2);

    sw_transport_entry_t *entry = &engine->peers.transports[engine->peers.transport_count];
    sw_status_t status = open_transport(engine, kind, route, &entry->transport);
    if (status != SW_OK)
        return status;
    entry->watch = (sw_watch_t){.fd = entry->transport->fd};
    status = sw_poller_add(&engine->poller, &entry->watch, EPOLLIN);
    if (status != SW_OK) {
        entry->transport->ops->destroy(entry->transport);
        return status;
    }
    memcpy(entry->device, device, sizeof device);
    engine->peers.transport_count++;
    engine->peers.networked |= kind != SW_LINK_SHM;
    *transport = entry->transport;
    return SW_OK;
}

sw_status_t sw_transports_open_local(sw_engine_t *engine)
{
    sw_transport_t *local;
    return get_transport(engine, SW_LINK_SHM, NULL, &local);
}

/* The route to this very host leads through no NIC, but any NIC reaches it. */
static void take_any_nic(sw_route_t *route)
{
    sw_device_info_t devices[64] = {{.size = sizeof *devices}};
    size_t count = 0;
    sw_device_list(devices, sw_count(devices), &count);
    for (size_t i = 0; i < sw_min(count, sw_count(devices)) && !*route->rdma; i++)
        if (devices[i].rdma_up)
            sw_route_device(devices[i].name, route);
}

static sw_status_t attach_rdma(sw_engine_t *engine, sw_group_t *group, const char *device,
                               sw_route_t *route)
{
    if (group->encryption.required)
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "SIDEWIRE_ENCRYPT is 1, but RDMA links cannot be encrypted: use TCP");
    if (strcmp(device, "lo") == 0)
        take_any_nic(route);
    if (!*route->rdma)
        return sw_fail(
            SW_ERR_NOT_FOUND,
            "%.*s has no RDMA device with an active port: `sidewire info` lists those that do",
            (int)strcspn(device, "/"), device);
    return get_transport(engine, SW_LINK_RDMA, route, &group->rdma);
}

static sw_status_t check_value(const sw_key_t *key, const uint8_t *secret, uint32_t *check)
{
    sw_key_t derived = {0};
    sw_status_t status = sw_key_derive(key, "key check", secret, SW_SECRET_BYTES, &derived);
    memcpy(check, &derived, sizeof *check);
    return status;
}

sw_status_t sw_group_attach(sw_engine_t *engine, sw_group_t *group, const char *device,
                            const sw_encryption_t *encryption)
{
    sw_route_t route;
    group->encryption = *encryption;
    sw_status_t status = sw_route_device(device, &route);
    if (status == SW_OK)
        status = check_value(&encryption->key, group->secret, &group->key_check);
    if (status != SW_OK)
        return status;
    bool has_ip = route.address.any.sa_family != AF_UNSPEC;
    bool may_rdma = *route.rdma && engine->config.link != SW_LINK_TCP;
    if (engine->config.link == SW_LINK_RDMA || (may_rdma && !has_ip))
        return attach_rdma(engine, group, device, &route);
    if (!*route.interface)
        return sw_fail(SW_ERR_NOT_FOUND, "%s has no network interface for TCP", device);
    if (may_rdma)
        attach_rdma(engine, group, device, &route); /* nobody insisted on it */
    return get_transport(engine, SW_LINK_TCP, &route, &group->tcp);
}

static sw_status_t agree_on_encryption(const sw_group_t *group, const sw_worker_addr_t *addr)
{
    if (!addr->head.encrypted != !group->encryption.on)
        return sw_fail(SW_ERR_REFUSED,
                       "the peer on %s %s TCP links, and this end %s: give both the same "
                       "SIDEWIRE_ENCRYPT and SIDEWIRE_KEY_FILE",
                       addr->head.host_name, addr->head.encrypted ? "encrypts" : "does not encrypt",
                       addr->head.encrypted ? "does not" : "does");
    uint32_t check = addr->head.key_check;
    sw_status_t status = group->encryption.on
                             ? check_value(&group->encryption.key, addr->head.secret, &check)
                             : SW_OK;
    if (status == SW_OK && check != addr->head.key_check)
        return sw_fail(SW_ERR_REFUSED,
                       "the peer on %s encrypts with another key, or only one end has a key: give "
                       "both the same SIDEWIRE_KEY_FILE",
                       addr->head.host_name);
    return status;
}

/* Both ends must come to the same answer, so it rests only on what the two worker addresses say. */
sw_status_t sw_transport_choose(sw_ep_t *ep, const sw_worker_addr_t *addr)
{
    sw_engine_t *engine = ep->engine;
    const sw_group_t *group = ep->group;
    bool same_host = addr->head.host == engine->host;
    if (same_host && addr->head.link <= SW_LINK_SHM && engine->config.link <= SW_LINK_SHM) {
        ep->transport = engine->peers.transports[0].transport;
        return SW_OK;
    }
    if (group->rdma && addr->rdma_length > 0) {
        ep->transport = group->rdma;
        return SW_OK;
    }
    if (group->tcp && addr->tcp_length > 0) {
        sw_status_t status = agree_on_encryption(group, addr);
        ep->transport = status == SW_OK ? group->tcp : NULL;
        return status;
    }
    bool networked = group->tcp || group->rdma;
    if (networked && addr->tcp_length + addr->rdma_length > 0)
        return sw_fail(SW_ERR_UNSUPPORTED, "the peer on %s has only %s, and this end only %s",
                       addr->head.host_name, group->tcp ? "RDMA" : "TCP",
                       group->tcp ? "TCP" : "RDMA");
    return sw_fail(
        SW_ERR_UNSUPPORTED,
        "the peer on %s needs a network link, but %s end was made for one host only: give "
        "both ends `toward`, a device or the same link",
        addr->head.host_name, networked ? "its" : "this");
}

bool sw_transports_use(const sw_engine_t *engine, const void *data, size_t length)
{
    for (unsigned i = 0; i < engine->peers.transport_count; i++) {
        const sw_transport_t *transport = engine->peers.transports[i].transport;
        if (transport->ops->uses && transport->ops->uses(transport, data, length))
            return true;
    }
    return false;
}

void sw_transports_close(sw_engine_t *engine)
{
    while (engine->peers.transport_count > 0) {
        sw_transport_entry_t *entry = &engine->peers.transports[--engine->peers.transport_count];
        sw_poller_remove(&engine->poller, &entry->watch);
        entry->transport->ops->destroy(entry->transport);
    }
}
