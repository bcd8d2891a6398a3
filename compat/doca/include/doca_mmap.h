/* Maps: one range of the program's memory or a peer's, with its permissions. */
#ifndef DOCA_MMAP_H
#define DOCA_MMAP_H

#include <doca_compat.h>

DOCA_BEGIN_DECLS

struct doca_dpa;
typedef uint32_t doca_dpa_dev_mmap_t;
typedef void doca_mmap_memrange_free_cb_fn_t(void *address, size_t length, void *opaque);

doca_error_t doca_mmap_create(struct doca_mmap **map);

/** Before the start, in any order. */
doca_error_t doca_mmap_set_memrange(struct doca_mmap *map, void *address, size_t length);
doca_error_t doca_mmap_set_permissions(struct doca_mmap *map, uint32_t access);
doca_error_t doca_mmap_add_dev(struct doca_mmap *map, struct doca_dev *dev);
doca_error_t doca_mmap_rm_dev(struct doca_mmap *map, struct doca_dev *dev);
doca_error_t doca_mmap_set_max_num_devices(struct doca_mmap *map, uint32_t count);
doca_error_t doca_mmap_set_user_data(struct doca_mmap *map, union doca_data data);
doca_error_t doca_mmap_enable_thread_safety(struct doca_mmap *map);

/** The callback gets the range when the map is destroyed, once no peer can reach it. */
doca_error_t doca_mmap_set_free_cb(struct doca_mmap *map, doca_mmap_memrange_free_cb_fn_t *callback,
                                   void *opaque);

/** These give DOCA_ERROR_NOT_SUPPORTED, since there is no DPA. */
doca_error_t doca_mmap_set_dpa_memrange(struct doca_mmap *map, struct doca_dpa *dpa,
                                        uint64_t address, size_t length);
doca_error_t doca_mmap_dev_get_dpa_handle(struct doca_mmap *map, const struct doca_dev *dev,
                                          doca_dpa_dev_mmap_t *handle);

/** Gives DOCA_ERROR_NOT_SUPPORTED: set the plain range instead. */
doca_error_t doca_mmap_set_dmabuf_memrange(struct doca_mmap *map, int fd, void *address,
                                           size_t offset, size_t length);

doca_error_t doca_mmap_start(struct doca_mmap *map);

/** Both cut peers off, and give DOCA_ERROR_NOT_PERMITTED while buffers refer to the map. */
doca_error_t doca_mmap_stop(struct doca_mmap *map);
doca_error_t doca_mmap_destroy(struct doca_mmap *map);

/** The descriptor grants access, so keep it secret. It is the map's until that stops. */
doca_error_t doca_mmap_export_rdma(struct doca_mmap *map, const struct doca_dev *dev,
                                   const void **desc, size_t *length);

/** Likewise, for DMA by this user's processes on this machine. The exporter need make no further
 * call. An importer may export the map again for RDMA, if the map has RDMA permissions too. */
doca_error_t doca_mmap_export_pci(struct doca_mmap *map, const struct doca_dev *dev,
                                  const void **desc, size_t *length);
doca_error_t doca_mmap_cap_is_export_pci_supported(const struct doca_devinfo *info,
                                                   uint8_t *supported);
doca_error_t doca_mmap_cap_is_create_from_export_pci_supported(const struct doca_devinfo *info,
                                                               uint8_t *supported);

/** Copies `desc`. The map needs no start, and its addresses are the peer's. */
doca_error_t doca_mmap_create_from_export(const union doca_data *user_data, const void *desc,
                                          size_t length, struct doca_dev *dev,
                                          struct doca_mmap **map);

doca_error_t doca_mmap_get_memrange(const struct doca_mmap *map, void **address, size_t *length);
doca_error_t doca_mmap_get_max_num_devices(const struct doca_mmap *map, uint32_t *value);
doca_error_t doca_mmap_get_num_bufs(const struct doca_mmap *map, uint32_t *value);
doca_error_t doca_mmap_get_user_data(const struct doca_mmap *map, union doca_data *value);
doca_error_t doca_mmap_get_exported(const struct doca_mmap *map, uint8_t *value);
doca_error_t doca_mmap_get_from_export(const struct doca_mmap *map, uint8_t *value);

DOCA_END_DECLS

#endif
