/* Reaching a range of GPU memory from another process, or from another GPU. CUDA has one way for
 * each of its allocators, and none at all for some memory. */
#ifndef SW_MEMORY_GPU_SHARE_H
#define SW_MEMORY_GPU_SHARE_H

#include "memory/gpu/gpu.h"
#include "memory/gpu/handles.h"

typedef enum {
    SW_GPU_PLAIN,  /* from cudaMalloc() */
    SW_GPU_CHUNKS, /* physical chunks that cuMemMap() has put side by side */
    SW_GPU_POOLED, /* from cudaMallocAsync() */
    SW_GPU_MANAGED
} sw_gpu_allocator_t;

/* With its handles, what another process needs. */
typedef struct {
    char pci[24];
    uint64_t process;      /* tells the owner from other processes */
    uint64_t address;      /* there */
    uint64_t offset, size; /* into, and of, the allocation or the chunks that hold the range */
    uint64_t pool;         /* the owner's name for it */
    uint32_t allocator;    /* sw_gpu_allocator_t */
    uint32_t shareable;
    uint8_t token[64]; /* the driver's, for a plain or pooled allocation */
} sw_gpu_extent_t;

/* That range as this process sees it. */
typedef struct {
    sw_gpu_t *gpu;
    uint64_t address;
    uint64_t base, size; /* what to close, or zero */
    sw_gpu_allocator_t allocator;
} sw_gpu_view_t;

/* Also makes cudaMemset() and cudaMemcpy() on the range return only when they are done. Unless it
 * is `for_others`, the range counts as not shareable, which saves asking the driver. */
sw_status_t sw_gpu_describe(sw_gpu_t *gpu, const void *address, size_t length, bool for_others,
                            sw_gpu_extent_t *extent);

/* In the owner's process. SW_ERR_UNSUPPORTED if the driver shares no such memory. */
sw_status_t sw_gpu_export(sw_gpu_t *gpu, const sw_gpu_extent_t *extent, sw_handles_t *handles);

/* In the owner's process it takes no handles. */
sw_status_t sw_gpu_import(sw_gpu_t *gpu, const sw_gpu_extent_t *extent, const sw_handles_t *handles,
                          sw_gpu_view_t *view);

/* May wait for this process's running kernels. */
void sw_gpu_close(sw_gpu_view_t *view);

/* Whether this GPU's atomics work on that memory. */
bool sw_gpu_atomics_reach(const sw_gpu_t *gpu, const sw_gpu_extent_t *extent);

#endif
