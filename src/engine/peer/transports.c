/* The worker's transports, each opened when a peer first needs it. Shared memory is always first.
 */
#include "engine/peer/endpoint.h"

#include <stdio.h>

sw_status_t sw_transport_get(sw_engine_t *engine, const char *device, sw_transport_t **transport)
{
    for (unsigned i = 0; i < engine->peers.transport_count; i++) {
        if (strcmp(engine->peers.transports[i].device, device) == 0) {
            *transport = engine->peers.transports[i].transport;
            return SW_OK;
        }
    }
    if (engine->peers.transport_count == SW_MAX_TRANSPORTS)
        return sw_fail(SW_ERR_LIMIT, "a worker uses at most %d devices", SW_MAX_TRANSPORTS - 1);
    if (strlen(device) >= SW_DEVICE_MAX)
        return sw_fail(SW_ERR_NOT_FOUND, "there is no device named %s", device);

    const sw_link_events_t *events = &engine->peers.link_events;
    sw_transport_entry_t *entry = &engine->peers.transports[engine->peers.transport_count];
    sw_status_t status = *device ? sw_network_open(device, (sw_link_kind_t)engine->config.link,
                                                   engine->config.placement == SW_WORKER_PROCESS,
                                                   events, &entry->transport)
                                 : sw_shm_open(&engine->poller, events, &entry->transport);
    if (status != SW_OK)
        return status;
    entry->watch = (sw_watch_t){.fd = entry->transport->fd};
    snprintf(entry->device, sizeof entry->device, "%s", device);
    engine->peers.transport_count++;
    engine->peers.networked |= *device != 0;
    *transport = entry->transport;
    return sw_poller_add(&engine->poller, &entry->watch, EPOLLIN);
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
