/* A map's settings and its life. */
#include "common/memory.h"

doca_error_t doca_mmap_create(struct doca_mmap **out)
{
    if (!out)
        return DOCA_ERROR_INVALID_VALUE;
    struct doca_mmap *map = calloc(1, sizeof *map);
    if (!map)
        return DOCA_ERROR_NO_MEMORY;
    map->access = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE;
    map->max_devices = SD_MAP_DEVICES;
    *out = map;
    return DOCA_SUCCESS;
}

static doca_error_t may_change(const struct doca_mmap *map, bool valid)
{
    if (!map || !valid)
        return DOCA_ERROR_INVALID_VALUE;
    return map->imported  ? DOCA_ERROR_NOT_PERMITTED
           : map->started ? DOCA_ERROR_BAD_STATE
                          : DOCA_SUCCESS;
}

doca_error_t doca_mmap_set_memrange(struct doca_mmap *map, void *address, size_t length)
{
    doca_error_t error = may_change(map, address && length > 0 &&
                                             sw_within((uintptr_t)address, length, UINTPTR_MAX));
    if (!error) {
        map->address = address;
        map->length = length;
    }
    return error;
}

doca_error_t doca_mmap_set_dmabuf_memrange(struct doca_mmap *map, int fd, void *address,
                                           size_t offset, size_t length)
{
    (void)fd, (void)address, (void)offset, (void)length;
    return map ? DOCA_ERROR_NOT_SUPPORTED : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_mmap_set_permissions(struct doca_mmap *map, uint32_t access)
{
    doca_error_t error = may_change(map, access < 2 * DOCA_ACCESS_FLAG_PCI_RELAXED_ORDERING);
    if (!error)
        map->access = access;
    return error;
}

sd_binding_t *sd_map_binding(struct doca_mmap *map, const struct doca_dev *dev)
{
    for (unsigned i = 0; i < map->device_count; i++)
        if (map->bindings[i].dev == dev)
            return &map->bindings[i];
    return NULL;
}

doca_error_t doca_mmap_add_dev(struct doca_mmap *map, struct doca_dev *dev)
{
    doca_error_t error = may_change(map, dev);
    if (error || sd_map_binding(map, dev))
        return error;
    if (map->device_count == map->max_devices)
        return sd_fail(DOCA_ERROR_NO_MEMORY, "the map takes at most %u devices", map->max_devices);
    map->bindings[map->device_count++].dev = dev;
    sd_dev_hold(dev);
    return DOCA_SUCCESS;
}

doca_error_t doca_mmap_rm_dev(struct doca_mmap *map, struct doca_dev *dev)
{
    doca_error_t error = may_change(map, dev);
    if (error)
        return error;
    sd_binding_t *binding = sd_map_binding(map, dev);
    if (!binding)
        return sd_fail(DOCA_ERROR_NOT_FOUND, "device %s was not added to the map", dev->info.name);
    binding->dev = map->bindings[--map->device_count].dev; /* a stopped map has no regions */
    sd_dev_release(dev);
    return DOCA_SUCCESS;
}

doca_error_t doca_mmap_set_max_num_devices(struct doca_mmap *map, uint32_t count)
{
    doca_error_t error = may_change(map, true);
    if (error)
        return error;
    uint32_t least = map->device_count ? map->device_count : 1;
    if (count < least || count > SD_MAP_DEVICES)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "this map takes %u to %d devices, not %u", least,
                       SD_MAP_DEVICES, count);
    map->max_devices = count;
    return DOCA_SUCCESS;
}

doca_error_t doca_mmap_set_user_data(struct doca_mmap *map, union doca_data data)
{
    doca_error_t error = may_change(map, true);
    if (!error)
        map->user_data = data;
    return error;
}

doca_error_t doca_mmap_set_free_cb(struct doca_mmap *map, doca_mmap_memrange_free_cb_fn_t *callback,
                                   void *opaque)
{
    doca_error_t error = may_change(map, callback);
    if (!error) {
        map->free_range = callback;
        map->free_argument = opaque;
    }
    return error;
}

/* Threads may always share a started map. */
doca_error_t doca_mmap_enable_thread_safety(struct doca_mmap *map)
{
    return may_change(map, true);
}

doca_error_t doca_mmap_set_dpa_memrange(struct doca_mmap *map, struct doca_dpa *dpa,
                                        uint64_t address, size_t length)
{
    (void)dpa, (void)address, (void)length;
    return map ? DOCA_ERROR_NOT_SUPPORTED : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_mmap_dev_get_dpa_handle(struct doca_mmap *map, const struct doca_dev *dev,
                                          doca_dpa_dev_mmap_t *handle)
{
    return map && dev && handle ? DOCA_ERROR_NOT_SUPPORTED : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_mmap_start(struct doca_mmap *map)
{
    if (!map)
        return DOCA_ERROR_INVALID_VALUE;
    if (map->imported || map->exported)
        return DOCA_ERROR_NOT_PERMITTED;
    if (!map->address)
        return sd_fail(DOCA_ERROR_BAD_STATE, "the map has no memory range");
    map->started = true;
    return DOCA_SUCCESS;
}

doca_error_t doca_mmap_stop(struct doca_mmap *map)
{
    if (!map)
        return DOCA_ERROR_INVALID_VALUE;
    if (map->buffers > 0)
        return sd_fail(DOCA_ERROR_NOT_PERMITTED, "%zu buffers still refer to the map",
                       (size_t)map->buffers);
    for (sd_binding_t *binding = map->bindings; binding < map->bindings + map->device_count;
         binding++) {
        sw_region_destroy(atomic_exchange(&binding->region, NULL));
        sw_region_destroy(binding->pci_region);
        binding->pci_region = NULL;
    }
    map->started = map->exported = false;
    return DOCA_SUCCESS;
}

doca_error_t doca_mmap_destroy(struct doca_mmap *map)
{
    doca_error_t error = doca_mmap_stop(map);
    if (error)
        return error;
    for (unsigned i = 0; i < map->device_count; i++)
        sd_dev_release(map->bindings[i].dev);
    sd_owner_close(map->owner);
    if (map->free_range && map->address)
        map->free_range(map->address, map->length, map->free_argument);
    free(map);
    return DOCA_SUCCESS;
}

doca_error_t doca_mmap_get_memrange(const struct doca_mmap *map, void **address, size_t *length)
{
    if (!map || !address || !length)
        return DOCA_ERROR_INVALID_VALUE;
    *address = map->address;
    *length = map->length;
    return map->address ? DOCA_SUCCESS : DOCA_ERROR_BAD_STATE;
}

doca_error_t doca_mmap_get_max_num_devices(const struct doca_mmap *map, uint32_t *value)
{
    SD_GET(map, value, map->max_devices);
}

doca_error_t doca_mmap_get_num_bufs(const struct doca_mmap *map, uint32_t *value)
{
    SD_GET(map, value, (uint32_t)map->buffers);
}

doca_error_t doca_mmap_get_user_data(const struct doca_mmap *map, union doca_data *value)
{
    SD_GET(map, value, map->user_data);
}

doca_error_t doca_mmap_get_exported(const struct doca_mmap *map, uint8_t *value)
{
    SD_GET(map, value, map->exported);
}

doca_error_t doca_mmap_get_from_export(const struct doca_mmap *map, uint8_t *value)
{
    SD_GET(map, value, map->imported);
}
