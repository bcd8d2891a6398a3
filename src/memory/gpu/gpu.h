/* The CUDA driver, loaded when it is first wanted, so that one build serves machines with and
 * without it. Each call works in its GPU's primary context, and leaves the thread's as it was. */
#ifndef SW_MEMORY_GPU_GPU_H
#define SW_MEMORY_GPU_GPU_H

#include <sidewire/gpu.h>

typedef struct sw_gpu sw_gpu_t; /* lasts as long as the process */

/* What another process needs to reach a range of GPU memory. */
typedef struct {
    char pci[24];
    uint64_t process; /* tells the owner from other processes */
    uint64_t address; /* there */
    uint64_t offset;  /* into the allocation, which is what a handle stands for */
    uint64_t shareable;
    uint8_t handle[64];
} sw_gpu_extent_t;

/* That range as this process sees it. */
typedef struct {
    sw_gpu_t *gpu;
    uint64_t address;
    uint64_t base; /* what to close, or zero */
} sw_gpu_view_t;

/* One step of a stream, laid out as the driver takes it. */
typedef struct {
    uint64_t kind, address, value, flags, unused[2];
} sw_gpu_step_t;

enum { SW_GPU_WAIT_64 = 4 /* until at least the value */, SW_GPU_WRITE_64 };

/* `name` is as for sw_gpu_select(). */
sw_status_t sw_gpu_open(const char *name, sw_gpu_t **gpu);

/* What kind of memory this is, and for a GPU's, whose. Never loads the driver. */
sw_status_t sw_gpu_classify(const void *address, sw_memory_t *memory, sw_gpu_t **gpu);

/* Waits for all that this process has running there. Must precede freeing what kernels may use. */
void sw_gpu_quiesce(sw_gpu_t *gpu);

sw_status_t sw_gpu_alloc(sw_gpu_t *gpu, size_t length, void **address); /* zeroed */
void sw_gpu_free(sw_gpu_t *gpu, void *address);

/* Lets kernels on every GPU reach host memory, at its own address. */
sw_status_t sw_gpu_pin(sw_gpu_t *gpu, void *address, size_t length);
void sw_gpu_unpin(sw_gpu_t *gpu, void *address);

/* Stores words in GPU memory, in order, while kernels run. */
sw_status_t sw_gpu_store(sw_gpu_t *gpu, void *to, const void *from, size_t words);

sw_status_t sw_gpu_export(sw_gpu_t *gpu, const void *address, size_t length,
                          sw_gpu_extent_t *extent);
sw_status_t sw_gpu_import(sw_gpu_t *gpu, const sw_gpu_extent_t *extent, sw_gpu_view_t *view);
void sw_gpu_close(sw_gpu_view_t *view);

/* Whether this GPU's atomics work on that memory. */
bool sw_gpu_atomics_reach(const sw_gpu_t *gpu, const sw_gpu_extent_t *extent);

/* Streams of our own never wait for the default one. Copies and steps are only enqueued. */
sw_status_t sw_gpu_stream_create(sw_gpu_t *gpu, void **stream);
void sw_gpu_stream_destroy(sw_gpu_t *gpu, void *stream);
sw_status_t sw_gpu_stream_live(sw_gpu_t *gpu, void *stream); /* fails while it is being captured */
sw_status_t sw_gpu_copy(sw_gpu_t *gpu, void *stream, uint64_t to, uint64_t from, size_t length);
/* Joins two rows of `width` bytes that begin `pitch` apart. */
sw_status_t sw_gpu_copy_rows(sw_gpu_t *gpu, void *stream, uint64_t to, uint64_t from, size_t width,
                             size_t pitch);
sw_status_t sw_gpu_steps(sw_gpu_t *gpu, void *stream, sw_gpu_step_t *steps, unsigned count);
sw_status_t sw_gpu_finish(sw_gpu_t *gpu, void *stream);

#endif
