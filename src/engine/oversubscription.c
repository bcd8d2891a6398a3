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

static void add_binding(cpu_set_t *cpus, sw_binding_t binding)
{
    for (size_t i = 0; i < sw_count(binding.cpus); i++)
        if (binding.cpus[i] - 1 < CPU_SETSIZE)
            CPU_SET(binding.cpus[i] - 1, cpus);
}

void sw_oversubscription_update(sw_engine_t *engine)
{
    engine->peers.changed = false;
    engine->peers.changes = 0;
    sw_stats_describe(engine);
    cpu_set_t cpus = engine->cpus.all;
    CPU_ZERO(&engine->bound_cpus);
    add_binding(&engine->bound_cpus, engine->cpus.binding);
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
        CPU_OR(&cpus, &cpus, &addr->cpus.all);
        add_binding(&engine->bound_cpus, addr->cpus.binding);
    }
    sw_map_free(&counted);

    engine->page->placements++;
    int spare = CPU_COUNT(&cpus) - pollers;
    /* Relaxed: a waiter that sees an old value merely spins or sleeps once more. */
    atomic_store_explicit(&engine->page->spin_ns, spin_limit(engine, spare_alone < 0 ? -1 : spare),
                          memory_order_relaxed);
    atomic_store_explicit(&engine->page->helper_spin_ns,
                          spin_limit(engine, spare_alone < 1 ? -1 : spare - helpers),
                          memory_order_relaxed);
}

int sw_engine_helper_cpus(const sw_engine_t *engine, cpu_set_t *cpus)
{
    cpu_set_t own;
    CPU_ZERO(&own);
    add_binding(&own, engine->cpus.binding);
    if (CPU_COUNT(&own) == 0)
        return -1;
    int ranks_before = 0;
    for (uint32_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &engine->bound_cpus)) {
            CPU_CLR(cpu, cpus);
            ranks_before += cpu + 1 < engine->cpus.binding.cpus[0];
        }
    }
    if (CPU_COUNT(cpus) == 0)
        *cpus = own;
    int skip = ranks_before % CPU_COUNT(cpus);
    int cpu = 0;
    while (!CPU_ISSET(cpu, cpus) || skip-- > 0)
        cpu++;
    return cpu;
}
