/* Buffer arrays from inside a kernel. Like <sidewire/device.cuh>, it also builds for CPU threads.
 */
#ifndef DOCA_GPUNETIO_DEV_BUF_CUH
#define DOCA_GPUNETIO_DEV_BUF_CUH

#include <doca_gpunetio.h>
#include <doca_gpunetio_layout.h>
#include <sidewire/device.cuh>

/* A new array may get a destroyed one's table while a kernel runs, so reads bypass the cache. */

/** The handle lasts as long as the array. */
SW_DEVICE doca_error_t doca_gpu_dev_buf_get_buf(const doca_gpu_buf_arr *array, uint64_t index,
                                                doca_gpu_buf **buf)
{
    if (!array || !buf || index >= DOCA_GPUNETIO_VOLATILE(array->count))
        return DOCA_ERROR_INVALID_VALUE;
    *buf = &array->elements[index];
    return DOCA_SUCCESS;
}

/** The kernel can use the address if the map is local. */
SW_DEVICE doca_error_t doca_gpu_dev_buf_get_addr(const doca_gpu_buf *buf, uintptr_t *address)
{
    if (!buf || !address)
        return DOCA_ERROR_INVALID_VALUE;
    *address = DOCA_GPUNETIO_VOLATILE(buf->address);
    return DOCA_SUCCESS;
}

#endif
