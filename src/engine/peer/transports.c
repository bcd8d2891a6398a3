/* The worker's transports, each opened when a peer first needs it. Shared memory is always first.
 */
#include "engine/peer/endpoint.h"

#include <stdio.h>

static void *land(void *owner, sw_frame_header_t header, const void *head, uint64_t *ahead)
{
    sw_ep_t *ep = owner;
    sw_engine_t *engine = ep->engine;
    unsigned number = header.plugin < SW_MAX_PLUGINS ? ep->plugins[header.plugin] : UINT8_MAX;
    if (ep->discarding || number >= engine->host_count || !engine->hosts[number].plugin.land)
        return NULL;
    const sw_host_t *host = &engine->hosts[number];
    sw_frame_t frame = {header.kind, header.head_length, head, NULL, header.data_length};
    sw_piece_t piece;
    if (!host->plugin.land(host->state, &ep->plugin_eps[number].contact, &frame, &piece) ||
        piece.length != header.data_length)
        return NULL;
    *ahead = piece.ahead;
    return sw_space_pointer(&engine->space, piece.address, piece.length + piece.ahead);
}

sw_status_t sw_transport_get(sw_engine_t *engine, const char *device, sw_transport_t **transport)
{
    for (unsigned i = 0; i < engine->transport_count; i++) {
        if (strcmp(engine->transports[i].device, device) == 0) {
            *transport = engine->transports[i].transport;
            return SW_OK;
        }
    }
    if (engine->transport_count == SW_MAX_TRANSPORTS)
        return sw_fail(SW_ERR_LIMIT, "a worker uses at most %d devices", SW_MAX_TRANSPORTS - 1);
    if (strlen(device) >= SW_DEVICE_MAX)
        return sw_fail(SW_ERR_NOT_FOUND, "there is no device named %s", device);

    sw_link_events_t events = {engine,     sw_hello_receive, sw_frame_receive,
                               sw_ep_fail, sw_frames_unpack, land};
    sw_transport_entry_t *entry = &engine->transports[engine->transport_count];
    sw_status_t status = *device ? sw_network_open(device, (sw_link_kind_t)engine->config.link,
                                                   engine->config.placement == SW_WORKER_PROCESS,
                                                   &events, &entry->transport)
                                 : sw_shm_open(&engine->poller, &events, &entry->transport);
    if (status != SW_OK)
        return status;
    entry->watch = (sw_watch_t){.fd = entry->transport->fd};
    snprintf(entry->device, sizeof entry->device, "%s", device);
    engine->transport_count++;
    engine->networked |= *device != 0;
    *transport = entry->transport;
    return sw_poller_add(&engine->poller, &entry->watch, EPOLLIN);
}

bool sw_transports_use(const sw_engine_t *engine, const void *data, size_t length)
{
    for (unsigned i = 0; i < engine->transport_count; i++) {
        const sw_transport_t *transport = engine->transports[i].transport;
        if (transport->ops->uses && transport->ops->uses(transport, data, length))
            return true;
    }
    return false;
}

void sw_transports_close(sw_engine_t *engine)
{
    while (engine->transport_count > 0) {
        sw_transport_entry_t *entry = &engine->transports[--engine->transport_count];
        sw_poller_remove(&engine->poller, &entry->watch);
        entry->transport->ops->destroy(entry->transport);
    }
}
