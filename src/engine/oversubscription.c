/* Decides whether spinning pays. With fewer cores than pollers, a spinner only keeps the one that
 * it waits for off the CPU, so everybody sleeps at once. */
#include "engine/parts.h"
#include "engine/peer/endpoint.h"

/* An adaptive worker's helper is not among them: it spins only on a CPU that is left over. */
static int pollers_of(uint32_t placement)
{
    return placement == SW_WORKER_INLINE || placement == SW_WORKER_ADAPTIVE ? 1 : 2;
}

static uint32_t spin_limit(const sw_engine_t *engine, int spare_cpus)
{
    return engine->config.spin_given || spare_cpus >= 0 ? (uint32_t)engine->config.spin_ns : 0;
}

void sw_oversubscription_update(sw_engine_t *engine)
{
    engine->peers.changed = false;
    sw_stats_describe(engine);
    cpu_set_t cpus = engine->cpus;
    int pollers = pollers_of(engine->config.placement);
    int helpers = engine->config.placement == SW_WORKER_ADAPTIVE;
    int spare_alone = CPU_COUNT(&cpus) - pollers;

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
        helpers += addr->placement == SW_WORKER_ADAPTIVE;
        CPU_OR(&cpus, &cpus, &addr->cpus);
    }
    sw_map_free(&counted);

    int spare = CPU_COUNT(&cpus) - pollers;
    /* Relaxed: a waiter that sees an old value merely spins or sleeps once more. */
    atomic_store_explicit(&engine->page->spin_ns, spin_limit(engine, spare_alone < 0 ? -1 : spare),
                          memory_order_relaxed);
    atomic_store_explicit(&engine->page->helper_spin_ns,
                          spin_limit(engine, spare_alone < 1 ? -1 : spare - helpers),
                          memory_order_relaxed);
}
