/* The CUDA driver, loaded when it is first wanted, so that one build serves machines with and
 * without it. Each call works in its GPU's primary context, and leaves the thread's as it was. */
#ifndef SW_MEMORY_GPU_GPU_H
#define SW_MEMORY_GPU_GPU_H

#include <sidewire/gpu.h>

typedef struct sw_gpu sw_gpu_t; /* lasts as long as the process */

/* One step of a stream, laid out as the driver takes it. */
typedef struct {
    uint64_t kind, address, value, flags, unused[2];
} sw_gpu_step_t;

enum { SW_GPU_WRITE_32 = 2, SW_GPU_WAIT_64 = 4 /* until at least the value */, SW_GPU_WRITE_64 };

/* `name` is as for sw_gpu_select(). */
sw_status_t sw_gpu_open(const char *name, sw_gpu_t **gpu);

/* What kind of memory this is, and for a GPU's, whose. Never loads the driver. */
sw_status_t sw_gpu_classify(const void *address, sw_memory_t *memory, sw_gpu_t **gpu);

/* Waits for all that this process has running there. Must precede freeing what kernels may use. */
void sw_gpu_quiesce(sw_gpu_t *gpu);

/* Marks that moment without waiting for it, unless the driver cannot. NULL is a mark that has
 * passed. Making one ruins a graph that is being captured, as waiting does. */
void *sw_gpu_mark(sw_gpu_t *gpu);
bool sw_gpu_passed(sw_gpu_t *gpu, void *mark);
void sw_gpu_unmark(sw_gpu_t *gpu, void *mark);

/* Whether nothing is running there. Otherwise freeing, unpinning and closing would all wait. */
bool sw_gpu_is_idle(sw_gpu_t *gpu);

sw_status_t sw_gpu_alloc(sw_gpu_t *gpu, size_t length, void **address); /* zeroed */
void sw_gpu_free(sw_gpu_t *gpu, void *address);

/* Lets kernels on every GPU reach host memory, at its own address. */
sw_status_t sw_gpu_pin(sw_gpu_t *gpu, void *address, size_t length);
void sw_gpu_unpin(sw_gpu_t *gpu, void *address);

/* Stores words in GPU memory, in order, while kernels run. */
sw_status_t sw_gpu_store(sw_gpu_t *gpu, void *to, const void *from, size_t words);

/* Streams of our own never wait for the default one. Copies and steps are only enqueued. */
sw_status_t sw_gpu_stream_create(sw_gpu_t *gpu, void **stream);
void sw_gpu_stream_destroy(sw_gpu_t *gpu, void *stream);
sw_status_t sw_gpu_copy(sw_gpu_t *gpu, void *stream, uint64_t to, uint64_t from, size_t length);
sw_status_t sw_gpu_steps(sw_gpu_t *gpu, void *stream, sw_gpu_step_t *steps, unsigned count);
sw_status_t sw_gpu_finish(sw_gpu_t *gpu, void *stream);

/* Says that from now on this process's streams there may be waiting for a worker. */
void sw_gpu_note_waiting(sw_gpu_t *gpu);

/* Whether copies for a worker have been made in this process. */
bool sw_gpu_has_copier(const sw_gpu_t *gpu);

/* The graph that the stream is being captured into, or NULL. */
sw_status_t sw_gpu_capture(sw_gpu_t *gpu, void *stream, void **graph);

/* Calls `release` once, on any thread: when the graph and all that was made from it are gone, or
 * else because this failed. */
sw_status_t sw_gpu_graph_hold(sw_gpu_t *gpu, void *graph, void (*release)(void *), void *object);

#endif
