/* The built-in plugins' calls for writing many pieces of memory. */
#include "engine/core/core.h"
#include "plugins/common/gpu.h"

bool sw_host_has_gpu_memory(const sw_host_t *host)
{
    return host->engine->space.gpu_count > 0;
}

bool sw_host_is_gpu_key(uint64_t key)
{
    return sw_key_is_on_gpu(key);
}

bool sw_host_is_allocated_gpu_key(uint64_t key)
{
    return sw_key_is_on_gpu(key) && (key & SW_KEY_ALLOCATED);
}

uint8_t *sw_host_writable(sw_host_t *host, uint64_t key, uint64_t *length)
{
    const sw_space_region_t *region = sw_map_get(&host->engine->space.regions, key);
    if (!sw_access_allowed(region, (sw_remote_t){key, 0}, 0, SW_ACCESS_WRITE) || region->on_gpu)
        return NULL;
    *length = region->length;
    return sw_space_pointer(&host->engine->space, region->address, region->length);
}

sw_status_t sw_host_write_with_word(sw_host_t *host, const sw_piece_t *to, const void *from,
                                    uint64_t word, uint64_t value)
{
    return sw_space_write_with_word(&host->engine->space, to, from, word, value);
}

sw_status_t sw_host_defer(sw_host_t *host, sw_span_t to, const void *from, sw_write_order_t order)
{
    sw_space_t *space = &host->engine->space;
    if (order == SW_WRITE_FIRST)
        sw_space_submit(space);
    return sw_space_defer(space, &(sw_piece_t){to.address, to.length, 0}, from,
                          order == SW_WRITE_ORDERED);
}

void sw_host_land(sw_host_t *host)
{
    sw_space_land(&host->engine->space);
}

void sw_host_checkpoint(sw_host_t *host)
{
    host->engine->space.checkpoint = sw_space_submit(&host->engine->space);
}

bool sw_host_checkpoint_passed(sw_host_t *host)
{
    return sw_space_checkpoint_passed(&host->engine->space);
}

uint64_t sw_host_losses(const sw_host_t *host)
{
    return host->engine->space.losses;
}

sw_status_t sw_host_check_losses(const sw_host_t *host, uint64_t since)
{
    const sw_space_t *space = &host->engine->space;
    return space->losses == since ? SW_OK : sw_failure_raise(&space->loss);
}
