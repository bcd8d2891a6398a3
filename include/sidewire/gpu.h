/* The host's side of communication that a GPU starts: queues for kernels, and calls on streams.
 * Kernels use <sidewire/device.cuh>, and GPU memory comes from the region calls of sidewire.h.
 *
 * This header needs no CUDA: the library loads the driver when a call first wants it, and works in
 * each GPU's primary context, as the CUDA runtime does. A GPU queue may be used from any thread.
 * Only the calls that say so wait for running kernels.
 */
#ifndef SIDEWIRE_GPU_H
#define SIDEWIRE_GPU_H

#include <sidewire/sidewire.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sw_gpu_info {
    size_t size;
    int64_t index; /* what cudaSetDevice() takes */
    char pci[24];  /* such as "0000:3B:00.0" */
    char name[96];
} sw_gpu_info_t;

/** Makes a GPU the calling thread's, as cudaSetDevice() does. `gpu` is an index, a PCI address, or
 * NULL for the one that the thread has (else the first); `info` may be NULL. Fails with
 * SW_ERR_UNSUPPORTED on a machine with no driver or no GPU. */
SW_API sw_status_t sw_gpu_select(const char *gpu, sw_gpu_info_t *info);

/* ---- Queues for kernels ------------------------------------------------------------------- */

typedef struct sw_gpu_queue sw_gpu_queue_t;
typedef struct sw_dev_queue sw_dev_queue_t; /* what kernels hold: a pointer to GPU memory */

#define SW_GPU_MAX_DEPTH 65536

typedef struct sw_gpu_queue_options {
    size_t size;
    const char *gpu;      /* an index or a PCI address; default: the calling thread's GPU */
    uint64_t depth;       /* commands in flight, and tickets; default and limit: max_inflight */
    uint32_t reply_bytes; /* of a plugin's longest reply, up to SW_MAX_CALL; default 256 */
    uint32_t timeout_ms;  /* of waits that name none; default: twice the worker's */
} sw_gpu_queue_options_t;

/** Needs a process, thread or adaptive worker on this host. Any number of kernels on that GPU may
 * post at once. */
SW_API sw_status_t sw_gpu_queue_create(sw_worker_t *worker, const sw_gpu_queue_options_t *options,
                                       sw_gpu_queue_t **queue);

/** Stops the queue, waits for the GPU's running kernels as cudaFree() does, and then ends the
 * commands as sw_queue_destroy() does. Unmaps what was mapped. */
SW_API void sw_gpu_queue_destroy(sw_gpu_queue_t *queue);

/** The handle to pass to kernels. */
SW_API sw_dev_queue_t *sw_gpu_queue_device(const sw_gpu_queue_t *queue);

/** Tells kernels to stop, for good: their waits, and soon their posts, give SW_ERR_CANCELED, and
 * streams that wait on the queue go on. A kernel that only takes the direct path and never waits
 * must ask sw_dev_status(). Returns at once. */
SW_API void sw_gpu_queue_stop(sw_gpu_queue_t *queue);

/** The first failure of the queue's commands since the last check, in words that a kernel cannot
 * carry; or else why the queue is stopped; or else SW_OK. Lets sw_dev_flush() succeed again. */
SW_API sw_status_t sw_gpu_queue_check(sw_gpu_queue_t *queue);

/* ---- The two paths ------------------------------------------------------------------------ */

typedef enum sw_path {
    SW_PATH_WORKER = 0, /* the worker moves the data */
    SW_PATH_DIRECT = 1  /* the kernel's own threads do */
} sw_path_t;

/** Gives the queue's kernels and streams the direct path to the peer's region at `place`, if that
 * is GPU memory, pinned memory or a shared region on this host that the GPU can reach. Otherwise it
 * still succeeds, and sw_error() says why the worker path stays. `path` may be NULL.
 *
 * Call it before kernels use the region. The peer's sw_region_revoke() waits until it is unmapped,
 * and the peer must not destroy the region while kernels here still name it. */
SW_API sw_status_t sw_gpu_queue_map(sw_gpu_queue_t *queue, sw_peer_t peer, sw_remote_t place,
                                    sw_path_t *path);

/** Undoes that, if it was mapped, and from CUDA 12.5 returns at once. The peer learns of it when
 * the kernels that are running now have ended. */
SW_API void sw_gpu_queue_unmap(sw_gpu_queue_t *queue, sw_peer_t peer, sw_remote_t place);

/* ---- Streams -------------------------------------------------------------------------------
 *
 * `stream` is a cudaStream_t of the queue's GPU. The command starts when
 * the stream reaches it, and the stream goes on once it has completed or failed: ask
 * sw_gpu_queue_check() which. Buffers and signals lie in regions. SW_ERR_AGAIN: SW_STREAM_DEPTH
 * commands are enqueued and unfinished.
 *
 * A call can be captured into a CUDA graph, and each replay runs the command with the same
 * arguments. One captured command must not run twice at once, nor after its queue is destroyed or
 * its target unmapped. SW_ERR_LIMIT: living graphs hold SW_GRAPH_DEPTH of the queue's commands.
 */

#define SW_STREAM_DEPTH 1024
#define SW_GRAPH_DEPTH 8192

SW_API sw_status_t sw_stream_put(sw_gpu_queue_t *queue, void *stream, sw_peer_t peer,
                                 sw_remote_t target, const void *buffer, size_t length);

/** `flags` is 0 or SW_SIGNAL_ADD. */
SW_API sw_status_t sw_stream_put_signal(sw_gpu_queue_t *queue, void *stream, sw_peer_t peer,
                                        sw_remote_t target, const void *buffer, size_t length,
                                        sw_remote_t signal, uint64_t value, unsigned flags);

/** As sw_signal_wait(), and fails after the queue's timeout. */
SW_API sw_status_t sw_stream_signal_wait(sw_gpu_queue_t *queue, void *stream, sw_peer_t from,
                                         const uint64_t *signal, sw_compare_t compare,
                                         uint64_t value);

/* ---- Buffer arrays ------------------------------------------------------------------------ */

/** A region cut into equal elements. A plain value: hand it to a kernel. */
typedef struct sw_array {
    sw_remote_t start;
    uint64_t address; /* in the owner's address space */
    uint64_t element_bytes, count;
} sw_array_t;

/** Cuts this program's region or a peer's. Bytes after the last whole element are left out. */
SW_API sw_status_t sw_array_cut(const sw_region_desc_t *desc, size_t element_bytes,
                                sw_array_t *array);

/** An element as a peer names it. Past the last, a place that every command refuses. */
SW_INLINE sw_remote_t sw_array_remote(sw_array_t array, uint64_t index)
{
    return sw_remote_at(array.start,
                        index < array.count ? index * array.element_bytes : UINT64_MAX);
}

/** An element as its owner names it, or NULL past the last. */
SW_INLINE void *sw_array_local(sw_array_t array, uint64_t index)
{
    return (void *)(uintptr_t)(index < array.count ? array.address + index * array.element_bytes
                                                   : 0);
}

#ifdef __cplusplus
}
#endif

#endif
