/* A map, local or imported, cut into equal elements that kernels address by index. */
#ifndef DOCA_BUF_ARRAY_H
#define DOCA_BUF_ARRAY_H

#include <doca_compat.h>

DOCA_BEGIN_DECLS

struct doca_buf_arr;
struct doca_gpu_buf_arr;

doca_error_t doca_buf_arr_create(size_t count, struct doca_buf_arr **array);
doca_error_t doca_buf_arr_set_params(struct doca_buf_arr *array, struct doca_mmap *map,
                                     size_t element_size, uint64_t offset);
doca_error_t doca_buf_arr_set_target_gpu(struct doca_buf_arr *array, struct doca_gpu *gpu);
doca_error_t doca_buf_arr_start(struct doca_buf_arr *array);
doca_error_t doca_buf_arr_get_gpu_handle(const struct doca_buf_arr *array,
                                         struct doca_gpu_buf_arr **handle);
doca_error_t doca_buf_arr_stop(struct doca_buf_arr *array);

/** Needs no stop, and may come after the map is gone. */
doca_error_t doca_buf_arr_destroy(struct doca_buf_arr *array);

DOCA_END_DECLS

#endif
