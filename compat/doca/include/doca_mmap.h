/* Maps: one range of the program's memory or a peer's, with its permissions. */
#ifndef DOCA_MMAP_H
#define DOCA_MMAP_H

#include <doca_compat.h>

DOCA_BEGIN_DECLS

doca_error_t doca_mmap_create(struct doca_mmap **map);

/** Before the start, in any order. */
doca_error_t doca_mmap_set_memrange(struct doca_mmap *map, void *address, size_t length);
doca_error_t doca_mmap_set_permissions(struct doca_mmap *map, uint32_t access);
doca_error_t doca_mmap_add_dev(struct doca_mmap *map, struct doca_dev *dev);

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

/** Copies `desc`. The map needs no start, and its addresses are the peer's. */
doca_error_t doca_mmap_create_from_export(const union doca_data *user_data, const void *desc,
                                          size_t length, struct doca_dev *dev,
                                          struct doca_mmap **map);

doca_error_t doca_mmap_get_memrange(const struct doca_mmap *map, void **address, size_t *length);

DOCA_END_DECLS

#endif
