/* Decides whether spinning pays. With fewer cores than pollers, a spinner only keeps the one that
 * it waits for off the CPU, so everybody sleeps at once. */
#include "engine/peer/endpoint.h"

static int pollers_of(uint32_t placement)
{
    return placement == SW_WORKER_INLINE ? 1 : 2;
}

void sw_crowd_update(sw_engine_t *engine)
{
    engine->crowd_changed = false;
    sw_board_describe(engine);
    cpu_set_t cpus = engine->cpus;
    int pollers = pollers_of(engine->config.placement);
    bool crowded = pollers > CPU_COUNT(&cpus);

    /* Several peers may be one worker. */
    sw_map_t counted = {0};
    uint64_t self = 0;
    if (engine->carrier_count > 0)
        memcpy(&self, engine->carriers[0].transport->address, sizeof self);
    sw_node_t *node;
    for (size_t cursor = 0; (node = sw_map_next(&engine->nodes, &cursor));) {
        const sw_card_head_t *card = &node->card.head;
        uint64_t key = card->local_address | 1;
        if (node->state == SW_NODE_GONE || !node->card_bytes || card->machine != engine->machine ||
            card->local_address == self || sw_map_get(&counted, key) ||
            sw_map_put(&counted, key, node) != SW_OK)
            continue;
        pollers += pollers_of(card->placement);
        CPU_OR(&cpus, &cpus, &card->cpus);
    }
    sw_map_free(&counted);

    crowded = !engine->config.spin_given && (crowded || pollers > CPU_COUNT(&cpus));
    /* Relaxed: a waiter that sees the old value merely spins or sleeps once more. */
    atomic_store_explicit(&engine->page->spin_ns, crowded ? 0 : (uint32_t)engine->config.spin_ns,
                          memory_order_relaxed);
}
