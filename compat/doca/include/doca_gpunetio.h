/* GPUs and their memory. No call here waits for a running kernel, except those that free. */
#ifndef DOCA_GPUNETIO_H
#define DOCA_GPUNETIO_H

#include <doca_ctx.h>

DOCA_BEGIN_DECLS

#define DOCA_GPUNETIO_VOLATILE(x) (*(volatile __typeof__(x) *)&(x))

/** Opens the CUDA device at a PCI address, and makes it this thread's current one. */
doca_error_t doca_gpu_create(const char *pci_address, struct doca_gpu **gpu);

/** Frees what is still allocated. */
doca_error_t doca_gpu_destroy(struct doca_gpu *gpu);

/** Zeroed memory. The two types that both sides see are pinned host memory. */
doca_error_t doca_gpu_mem_alloc(struct doca_gpu *gpu, size_t size, size_t alignment,
                                enum doca_gpu_mem_type type, void **gpu_pointer,
                                void **cpu_pointer);
doca_error_t doca_gpu_mem_free(struct doca_gpu *gpu, void *gpu_pointer);

/** Gives DOCA_ERROR_NOT_SUPPORTED: map the plain range instead. */
doca_error_t doca_gpu_dmabuf_fd(struct doca_gpu *gpu, void *gpu_pointer, size_t size, int *fd);

DOCA_END_DECLS

#endif
