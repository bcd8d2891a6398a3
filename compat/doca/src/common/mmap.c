/* Maps. One becomes a region only when RDMA needs it, so that local work starts no worker. */
#include "common/memory.h"

#include <pthread.h>

static const struct {
    uint32_t doca, sidewire;
} rights[] = {{DOCA_ACCESS_FLAG_RDMA_READ, SW_ACCESS_READ},
              {DOCA_ACCESS_FLAG_RDMA_WRITE, SW_ACCESS_WRITE},
              {DOCA_ACCESS_FLAG_RDMA_ATOMIC, SW_ACCESS_ATOMIC}};

static uint32_t remote_access(const struct doca_mmap *map)
{
    uint32_t access = 0;
    for (size_t i = 0; i < sw_count(rights); i++)
        access |= map->access & rights[i].doca ? rights[i].sidewire : 0;
    return access ? access : SW_ACCESS_NONE;
}

doca_error_t doca_mmap_create(struct doca_mmap **out)
{
    if (!out)
        return DOCA_ERROR_INVALID_VALUE;
    struct doca_mmap *map = calloc(1, sizeof *map);
    if (!map)
        return DOCA_ERROR_NO_MEMORY;
    map->access = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE;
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

static sd_binding_t *binding_of(struct doca_mmap *map, const struct doca_dev *dev)
{
    for (unsigned i = 0; i < map->device_count; i++)
        if (map->bindings[i].dev == dev)
            return &map->bindings[i];
    return NULL;
}

doca_error_t doca_mmap_add_dev(struct doca_mmap *map, struct doca_dev *dev)
{
    doca_error_t error = may_change(map, dev);
    if (error || binding_of(map, dev))
        return error;
    if (map->device_count == SD_MAP_DEVICES)
        return sd_fail(DOCA_ERROR_NO_MEMORY, "a map takes at most %d devices", SD_MAP_DEVICES);
    map->bindings[map->device_count++].dev = dev;
    sd_dev_hold(dev);
    return DOCA_SUCCESS;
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
    for (unsigned i = 0; i < map->device_count; i++)
        sw_region_destroy(atomic_exchange(&map->bindings[i].region, NULL));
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
    free(map);
    return DOCA_SUCCESS;
}

static doca_error_t make_region(struct doca_mmap *map, sd_binding_t *binding)
{
    sw_region_options_t options = {.size = sizeof options, .access = remote_access(map)};
    sw_region_info_t info = {.size = sizeof info};
    sw_worker_t *worker;
    sw_region_t *region;
    doca_error_t error = sd_dev_worker(binding->dev, &worker);
    if (!error)
        error = sd_check(sw_region_register(worker, map->address, map->length, &options, &region));
    if (error)
        return error;
    sw_region_export(region, &binding->desc);
    sw_region_import(&binding->desc, &info);
    map->memory = info.memory;
    binding->region = region; /* last, for threads that look without the lock */
    return DOCA_SUCCESS;
}

doca_error_t sd_map_register(struct doca_mmap *map, const struct doca_dev *dev)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    sd_binding_t *binding = binding_of(map, dev);
    if (sw_unlikely(!binding))
        return sd_fail(DOCA_ERROR_NOT_FOUND, "device %s was not added to the map", dev->info.name);
    if (sw_likely(binding->region))
        return DOCA_SUCCESS;
    pthread_mutex_lock(&lock);
    doca_error_t error = binding->region ? DOCA_SUCCESS : make_region(map, binding);
    pthread_mutex_unlock(&lock);
    return error;
}

doca_error_t doca_mmap_export_rdma(struct doca_mmap *map, const struct doca_dev *dev,
                                   const void **desc, size_t *length)
{
    if (!map || !dev || !desc || !length)
        return DOCA_ERROR_INVALID_VALUE;
    if (!map->started || map->imported || remote_access(map) == SW_ACCESS_NONE)
        return sd_fail(DOCA_ERROR_NOT_PERMITTED,
                       "only a started local map with an RDMA permission can be exported");
    doca_error_t error = sd_map_register(map, dev);
    if (error)
        return error;
    map->exported = true;
    *desc = &binding_of(map, dev)->desc;
    *length = sizeof(sw_region_desc_t);
    return DOCA_SUCCESS;
}

doca_error_t doca_mmap_create_from_export(const union doca_data *user_data, const void *desc,
                                          size_t length, struct doca_dev *dev,
                                          struct doca_mmap **out)
{
    (void)user_data;
    sw_region_info_t info = {.size = sizeof info};
    if (!desc || !dev || !out)
        return DOCA_ERROR_INVALID_VALUE;
    if (length < sizeof(sw_region_desc_t))
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "%zu bytes are not a map's descriptor", length);
    if (sd_check(sw_region_import(desc, &info)))
        return DOCA_ERROR_INVALID_VALUE;
    struct doca_mmap *map = calloc(1, sizeof *map);
    if (!map)
        return DOCA_ERROR_NO_MEMORY;
    map->address = (uint8_t *)(uintptr_t)info.address;
    map->length = info.length;
    map->remote = info.start;
    map->started = map->imported = true;
    for (size_t i = 0; i < sw_count(rights); i++)
        map->access |= info.access & rights[i].sidewire ? rights[i].doca : 0;
    *out = map;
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
