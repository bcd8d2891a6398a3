/* Decides whether spinning pays. With fewer cores than pollers, a spinner only keeps the one that
 * it waits for off the CPU, so everybody sleeps at once. */
#include "engine/parts.h"
#include "engine/peer/endpoint.h"

static int pollers_of(uint32_t placement)
{
    return placement == SW_WORKER_INLINE ? 1 : 2;
}

void sw_oversubscription_update(sw_engine_t *engine)
{
    engine->peers.changed = false;
    sw_stats_describe(engine);
    cpu_set_t cpus = engine->cpus;
    int pollers = pollers_of(engine->config.placement);
    bool oversubscribed = pollers > CPU_COUNT(&cpus);

    /* Several peers may be one worker. */
    sw_map_t counted = {0};
    uint64_t self = 0;
    if (engine->peers.transport_count > 0)
        memcpy(&self, engine->peers.transports[0].transport->address, sizeof self);
    sw_ep_t *ep;
    for (size_t cursor = 0; (ep = sw_map_next(&engine->peers.eps, &cursor));) {
        const sw_worker_addr_head_t *addr = &ep->addr.head;
        uint64_t key = addr->local_address | 1;
        if (ep->state == SW_EP_GONE || !ep->addr_bytes || addr->machine != engine->machine ||
            addr->local_address == self || sw_map_get(&counted, key) ||
            sw_map_put(&counted, key, ep) != SW_OK)
            continue;
        pollers += pollers_of(addr->placement);
        CPU_OR(&cpus, &cpus, &addr->cpus);
    }
    sw_map_free(&counted);

    oversubscribed = !engine->config.spin_given && (oversubscribed || pollers > CPU_COUNT(&cpus));
    /* Relaxed: a waiter that sees the old value merely spins or sleeps once more. */
    atomic_store_explicit(&engine->page->spin_ns,
                          oversubscribed ? 0 : (uint32_t)engine->config.spin_ns,
                          memory_order_relaxed);
}
