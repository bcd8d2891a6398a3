/* Buffer arrays: a table of elements that kernels read. It does not refer to its map afterwards. */
#include "common/memory.h"
#include "gpunetio/gpu.h"

#include <doca_buf_array.h>

struct doca_buf_arr {
    size_t count, element_size;
    uint64_t offset;
    struct doca_mmap *map;
    struct doca_gpu *gpu;
    sd_table_t *table; /* NULL until started */
};

static doca_error_t may_change(const struct doca_buf_arr *array, bool valid)
{
    return !array || !valid ? DOCA_ERROR_INVALID_VALUE
           : array->table   ? DOCA_ERROR_BAD_STATE
                            : DOCA_SUCCESS;
}

doca_error_t doca_buf_arr_create(size_t count, struct doca_buf_arr **array)
{
    if (count == 0 || count > UINT32_MAX || !array)
        return DOCA_ERROR_INVALID_VALUE;
    *array = calloc(1, sizeof **array);
    if (!*array)
        return DOCA_ERROR_NO_MEMORY;
    (*array)->count = count;
    return DOCA_SUCCESS;
}

doca_error_t doca_buf_arr_set_params(struct doca_buf_arr *array, struct doca_mmap *map,
                                     size_t element_size, uint64_t offset)
{
    doca_error_t error = may_change(array, map && element_size > 0);
    if (!error) {
        array->map = map;
        array->element_size = element_size;
        array->offset = offset;
    }
    return error;
}

doca_error_t doca_buf_arr_set_target_gpu(struct doca_buf_arr *array, struct doca_gpu *gpu)
{
    doca_error_t error = may_change(array, gpu);
    if (!error)
        array->gpu = gpu;
    return error;
}

doca_error_t doca_buf_arr_start(struct doca_buf_arr *array)
{
    doca_error_t error = may_change(array, true);
    if (error)
        return error;
    struct doca_mmap *map = array->map;
    if (!array->gpu || !map || !map->started)
        return sd_fail(DOCA_ERROR_BAD_STATE, "a buffer array needs a GPU and a started map");
    if (map->owner)
        return sd_fail(DOCA_ERROR_NOT_SUPPORTED, "kernels cannot reach a map that came over PCI");
    if (array->offset > map->length ||
        array->count > (map->length - array->offset) / array->element_size)
        return sd_fail(DOCA_ERROR_NO_MEMORY, "%zu elements of %zu bytes do not fit the map",
                       array->count, array->element_size);
    for (unsigned i = 0; i < map->device_count && !error; i++)
        error = sd_map_register(map, map->bindings[i].dev);
    if (!error)
        error = sd_table_take(array->gpu,
                              sizeof(struct doca_gpu_buf_arr) +
                                  array->count * sizeof(struct doca_gpu_buf),
                              &array->table);
    if (error)
        return error;

    struct doca_gpu_buf_arr *table = sw_region_address(array->table->region);
    *table = (struct doca_gpu_buf_arr){array->count, (struct doca_gpu_buf *)(table + 1)};
    /* As on the hardware, the map bounds a transfer and the element does not. */
    for (size_t i = 0; i < array->count; i++) {
        uint64_t offset = array->offset + i * array->element_size;
        table->elements[i] = (struct doca_gpu_buf){.address = (uintptr_t)map->address + offset,
                                                   .length = map->length - offset,
                                                   .place = sw_remote_at(map->remote, offset),
                                                   .access = map->access};
    }
    return DOCA_SUCCESS;
}

doca_error_t doca_buf_arr_get_gpu_handle(const struct doca_buf_arr *array,
                                         struct doca_gpu_buf_arr **handle)
{
    if (array && !array->table)
        return DOCA_ERROR_BAD_STATE;
    SD_GET(array, handle, sw_region_address(array->table->region));
}

doca_error_t doca_buf_arr_stop(struct doca_buf_arr *array)
{
    if (!array)
        return DOCA_ERROR_INVALID_VALUE;
    if (array->table)
        sd_table_return(array->gpu, array->table);
    array->table = NULL;
    return DOCA_SUCCESS;
}

doca_error_t doca_buf_arr_destroy(struct doca_buf_arr *array)
{
    doca_error_t error = doca_buf_arr_stop(array);
    free(array);
    return error;
}
