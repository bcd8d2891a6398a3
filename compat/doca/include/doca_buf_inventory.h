/* Pools of buffer descriptors. */
#ifndef DOCA_BUF_INVENTORY_H
#define DOCA_BUF_INVENTORY_H

#include <doca_buf.h>

DOCA_BEGIN_DECLS

struct doca_buf_inventory;

doca_error_t doca_buf_inventory_create(size_t count, struct doca_buf_inventory **inventory);
doca_error_t doca_buf_inventory_start(struct doca_buf_inventory *inventory);
doca_error_t doca_buf_inventory_stop(struct doca_buf_inventory *inventory);

/** Needs no stop. DOCA_ERROR_IN_USE while buffers are out. */
doca_error_t doca_buf_inventory_destroy(struct doca_buf_inventory *inventory);

/** DOCA_ERROR_NO_MEMORY when the pool is empty. By address, the data part is empty; by data, it
 * fills the window. */
doca_error_t doca_buf_inventory_buf_get_by_addr(struct doca_buf_inventory *inventory,
                                                struct doca_mmap *map, void *address, size_t length,
                                                struct doca_buf **buf);
doca_error_t doca_buf_inventory_buf_get_by_data(struct doca_buf_inventory *inventory,
                                                struct doca_mmap *map, void *data, size_t length,
                                                struct doca_buf **buf);
doca_error_t doca_buf_inventory_buf_get_by_args(struct doca_buf_inventory *inventory,
                                                struct doca_mmap *map, void *address, size_t length,
                                                void *data, size_t data_length,
                                                struct doca_buf **buf);
doca_error_t doca_buf_inventory_buf_dup(struct doca_buf_inventory *inventory,
                                        const struct doca_buf *original, struct doca_buf **buf);

/** Move a buffer that the program holds to another window of its map. */
doca_error_t doca_buf_inventory_buf_reuse_by_addr(struct doca_buf *buf, void *address,
                                                  size_t length);
doca_error_t doca_buf_inventory_buf_reuse_by_data(struct doca_buf *buf, void *data, size_t length);

/** Adds `count` descriptors to the pool. */
doca_error_t doca_buf_inventory_expand(struct doca_buf_inventory *inventory, uint32_t count);
doca_error_t doca_buf_inventory_get_num_elements(const struct doca_buf_inventory *inventory,
                                                 uint32_t *count);
doca_error_t doca_buf_inventory_get_num_free_elements(const struct doca_buf_inventory *inventory,
                                                      uint32_t *count);
doca_error_t doca_buf_inventory_set_user_data(struct doca_buf_inventory *inventory,
                                              union doca_data data);
doca_error_t doca_buf_inventory_get_user_data(const struct doca_buf_inventory *inventory,
                                              union doca_data *data);

DOCA_END_DECLS

#endif
