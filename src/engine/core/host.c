/* The plugin interface's calls on memory. */
#include "plugins/common/host.h"
#include "engine/core/core.h"

SW_HOT void sw_host_count(sw_host_t *host, sw_data_path_t path, uint64_t bytes)
{
    host->paths[path] += bytes;
}

uint64_t sw_host_extent(sw_host_t *host, uint64_t address, uint64_t length)
{
    return sw_space_extent(&host->engine->space, address, length);
}

void sw_host_worked(sw_host_t *host)
{
    host->engine->work++;
}

bool sw_host_is_inline(const sw_host_t *host)
{
    return sw_runs_in_calls(host->engine->config.placement);
}

bool sw_host_is_crowded(const sw_host_t *host)
{
    return atomic_load_explicit(&host->engine->page->spin_ns, memory_order_relaxed) == 0;
}

void *sw_host_alloc(sw_host_t *host, size_t length)
{
    return sw_pool_get(&host->engine->pool, length);
}

void sw_host_free(sw_host_t *host, void *memory, size_t length)
{
    if (memory)
        sw_pool_put(&host->engine->pool, memory, length);
}

SW_HOT void *sw_host_pointer(sw_host_t *host, uint64_t address, uint64_t length)
{
    return sw_space_pointer(&host->engine->space, address, length);
}

bool sw_host_is_about_to_sleep(const sw_host_t *host)
{
    return host->engine->loop.armed;
}

sw_status_t sw_host_read(sw_host_t *host, const sw_piece_t *from, void *to)
{
    return sw_space_read(&host->engine->space, from, to);
}

sw_status_t sw_host_write(sw_host_t *host, const sw_piece_t *to, const void *from)
{
    return sw_space_write(&host->engine->space, to, from);
}

SW_HOT sw_status_t sw_host_check(sw_host_t *host, sw_remote_t place, uint64_t length,
                                 uint32_t access, uint64_t *address)
{
    sw_space_region_t *region = sw_map_get(&host->engine->space.regions, place.key);
    sw_status_t status = sw_access_allowed(region, place, length, access)
                             ? SW_OK
                             : sw_access_prove(region, place, length, access);
    if (sw_likely(status == SW_OK && region)) {
        *address = region->address + place.offset;
        if (access & SW_ACCESS_READ)
            host->engine->space.for_peer = region->on_gpu;
    }
    return status;
}

bool sw_host_locate(sw_host_t *host, uint64_t address, uint64_t length, sw_remote_t *place)
{
    const sw_mapping_t *mapping = sw_space_mapping(&host->engine->space, address, length);
    if (!mapping || !(mapping->key & SW_KEY_MAPPABLE))
        return false;
    *place = (sw_remote_t){mapping->key, address - mapping->address};
    return true;
}
