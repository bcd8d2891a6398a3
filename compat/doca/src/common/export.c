/* Maps as regions, and their descriptors. A map becomes a region only when a peer or RDMA needs it,
 * so that local work starts no worker. */
#include "common/memory.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* threads may share a map */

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

static doca_error_t make_region(struct doca_mmap *map, struct doca_dev *dev, uint32_t access,
                                sw_region_desc_t *desc, sw_region_t **region)
{
    sw_region_options_t options = {.size = sizeof options, .access = access};
    sw_region_info_t info = {.size = sizeof info};
    sw_worker_t *worker;
    doca_error_t error = sd_dev_worker(dev, &worker);
    if (!error)
        error = sd_check(sw_region_register(worker, map->address, map->length, &options, region));
    if (error)
        return error;
    sw_region_export(*region, desc);
    sw_region_import(desc, &info);
    if (map->memory != info.memory) /* threads that use an earlier region read it */
        map->memory = info.memory;
    return DOCA_SUCCESS;
}

doca_error_t sd_map_register(struct doca_mmap *map, const struct doca_dev *dev)
{
    sd_binding_t *binding = sd_map_binding(map, dev);
    if (sw_unlikely(!binding))
        return sd_fail(DOCA_ERROR_NOT_FOUND, "device %s was not added to the map", dev->info.name);
    if (sw_likely(binding->region))
        return DOCA_SUCCESS;
    pthread_mutex_lock(&lock);
    sw_region_t *region = binding->region;
    doca_error_t error =
        region ? DOCA_SUCCESS
               : make_region(map, binding->dev, remote_access(map), &binding->desc.rdma, &region);
    binding->region = region; /* last, for threads that look without the lock */
    pthread_mutex_unlock(&lock);
    return error;
}

doca_error_t doca_mmap_export_rdma(struct doca_mmap *map, const struct doca_dev *dev,
                                   const void **desc, size_t *length)
{
    if (!map || !dev || !desc || !length)
        return DOCA_ERROR_INVALID_VALUE;
    sw_region_info_t onward = {.size = sizeof onward};
    if (map->started && map->owner && sw_region_import(&map->onward.rdma, &onward) == SW_OK &&
        onward.access != SW_ACCESS_NONE) {
        map->exported = true;
        *desc = &map->onward;
        *length = sizeof map->onward;
        return DOCA_SUCCESS;
    }
    if (!map->started || map->imported || remote_access(map) == SW_ACCESS_NONE)
        return sd_fail(DOCA_ERROR_NOT_PERMITTED, "only a started map with an RDMA permission, "
                                                 "local or imported over PCI, can be exported");
    doca_error_t error = sd_map_register(map, dev);
    if (error)
        return error;
    map->exported = true;
    *desc = &sd_map_binding(map, dev)->desc.rdma;
    *length = sizeof(sw_region_desc_t);
    return DOCA_SUCCESS;
}

SD_LIMIT(doca_mmap_cap_is_export_pci_supported, uint8_t, true)
SD_LIMIT(doca_mmap_cap_is_create_from_export_pci_supported, uint8_t, true)

static doca_error_t make_pci_region(struct doca_mmap *map, sd_binding_t *binding)
{
    uint32_t access =
        SW_ACCESS_READ | (map->access & DOCA_ACCESS_FLAG_PCI_READ_WRITE ? SW_ACCESS_WRITE : 0);
    doca_error_t error = sd_pci_export(binding->dev, &binding->desc);
    return error ? error
                 : make_region(map, binding->dev, access, &binding->desc.pci, &binding->pci_region);
}

doca_error_t doca_mmap_export_pci(struct doca_mmap *map, const struct doca_dev *dev,
                                  const void **desc, size_t *length)
{
    if (!map || !dev || !desc || !length)
        return DOCA_ERROR_INVALID_VALUE;
    if (!map->started || map->imported || !(map->access & SD_ACCESS_PCI))
        return sd_fail(DOCA_ERROR_NOT_PERMITTED,
                       "only a started local map with a PCI permission can be exported");
    doca_error_t error = sd_map_register(map, dev);
    if (error)
        return error;
    sd_binding_t *binding = sd_map_binding(map, dev);
    pthread_mutex_lock(&lock);
    error = binding->pci_region ? DOCA_SUCCESS : make_pci_region(map, binding);
    pthread_mutex_unlock(&lock);
    if (error)
        return error;
    map->exported = true;
    *desc = &binding->desc;
    *length = sizeof binding->desc;
    return DOCA_SUCCESS;
}

static doca_error_t import_region(struct doca_mmap *map, const sw_region_desc_t *desc, bool pci)
{
    sw_region_info_t info = {.size = sizeof info};
    if (sd_check(sw_region_import(desc, &info)))
        return DOCA_ERROR_INVALID_VALUE;
    map->address = (uint8_t *)(uintptr_t)info.address;
    map->length = info.length;
    map->remote = info.start;
    map->started = map->imported = true;
    map->access = !pci                            ? 0
                  : info.access & SW_ACCESS_WRITE ? DOCA_ACCESS_FLAG_PCI_READ_WRITE
                                                  : DOCA_ACCESS_FLAG_PCI_READ_ONLY;
    for (size_t i = 0; !pci && i < sw_count(rights); i++)
        map->access |= info.access & rights[i].sidewire ? rights[i].doca : 0;
    return DOCA_SUCCESS;
}

static doca_error_t import(struct doca_mmap *map, struct doca_dev *dev, const void *desc,
                           size_t length)
{
    static const sw_region_desc_t absent;
    sd_pci_desc_t *given = &map->onward;
    if (!sd_pci_read(desc, length, given))
        return length < sizeof(sw_region_desc_t)
                   ? sd_fail(DOCA_ERROR_INVALID_VALUE, "%zu bytes are not a map's descriptor",
                             length)
                   : import_region(map, desc, false);
    bool pci = memcmp(&given->pci, &absent, sizeof absent) != 0;
    doca_error_t error = import_region(map, pci ? &given->pci : &given->rdma, pci);
    given->pci = absent; /* a third process gets only the RDMA permissions */
    return error ? error : sd_owner_open(dev, given, &map->owner);
}

doca_error_t doca_mmap_create_from_export(const union doca_data *user_data, const void *desc,
                                          size_t length, struct doca_dev *dev,
                                          struct doca_mmap **out)
{
    struct doca_mmap *map;
    doca_error_t error = desc && dev && out ? doca_mmap_create(&map) : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    if (user_data)
        map->user_data = *user_data;
    error = import(map, dev, desc, length);
    if (error)
        doca_mmap_destroy(map);
    else
        *out = map;
    return error;
}
