/* Telling a program that can only wait from one that may yet post something. In doubt it is the
 * second: polling, a kernel, and a queue that nobody waits on all leave that open. */
#include "engine/queue/wq.h"

/* Zero unless the program is in a long wait. It changes with the wait and with each completion. */
static uint64_t wait_of(const sw_port_t *port)
{
    uint32_t waits = port->kernel ? 0 : *sw_queue_waits(&port->shared);
    return waits % 2 ? waits | (port->shared.completions.position + port->done_count) << 32 : 0;
}

void sw_ports_beat(sw_engine_t *engine)
{
    sw_list_each (port, &engine->ports, sw_port_t, node) {
        uint64_t wait = wait_of(port);
        port->wait_beats = wait != 0 && wait == port->wait_seen ? port->wait_beats + 1 : 0;
        port->wait_seen = wait;
    }
}

static bool waits_only_for(const sw_port_t *port, unsigned plugin)
{
    uint64_t own = 0;
    const sw_list_t *lists[] = {&port->local, &port->addressed};
    for (size_t i = 0; i < sw_count(lists); i++)
        sw_list_each (request, lists[i], sw_request_t, open)
            own += request->plugin == plugin;
    for (uint64_t id = 0; id < port->depth; id++)
        if (port->slips[id].port)
            return false;
    return own > 0 && own == port->open_count;
}

bool sw_host_blocked(sw_host_t *host)
{
    sw_engine_t *engine = host->engine;
    sw_list_each (port, &engine->ports, sw_port_t, node)
        if (port->wait_beats < SW_BEATS || wait_of(port) != port->wait_seen ||
            !waits_only_for(port, (unsigned)(host - engine->hosts)))
            return false;
    return !sw_list_empty(&engine->ports);
}
