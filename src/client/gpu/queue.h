/* The program's side of a GPU queue. */
#ifndef SW_CLIENT_GPU_QUEUE_H
#define SW_CLIENT_GPU_QUEUE_H

#include "client/client.h"
#include "memory/gpu/share.h"
#include "ring/kernel_memory.h"

/* Our record of a window. */
typedef struct {
    sw_window_t window;
    sw_gpu_view_t view;   /* of GPU memory, */
    sw_segment_t mapping; /* or of host memory, once it is pinned */
    sw_list_t node;       /* these two once it has been unmapped */
    void *mark;
} sw_opening_t;

struct sw_gpu_queue {
    sw_owned_t owned;
    sw_worker_t *worker;
    sw_gpu_t *gpu;
    sw_kernel_memory_t shared;
    sw_dev_queue_t *device;
    sw_window_t *device_windows;
    uint64_t handle;
    sw_segment_t memory;
    bool pinned;

    pthread_mutex_t mapping_lock; /* one change of the windows at a time; taken before `lock` */
    pthread_mutex_t lock;         /* over the rest, and never held while waiting */
    sw_opening_t *openings[SW_WINDOWS];
    uint64_t last_serial;
    unsigned next_stream_command;
    struct sw_captured *captured; /* see stream.c */

    /* See unmap.c. */
    sw_list_t in_use, unused;
    bool watching, ending;
    bool has_watcher; /* this and the thread are under `mapping_lock` */
    pthread_t watcher;
};

/* Where the GPU sees the range, or zero: what search_windows() tells a kernel. */
uint64_t sw_window_find(sw_gpu_queue_t *queue, sw_peer_t peer, sw_remote_t place, uint64_t length,
                        uint32_t rights);

/* The same for a word that a stream can write. */
uint64_t sw_window_find_word(sw_gpu_queue_t *queue, sw_peer_t peer, sw_remote_t place);

/* With no kernel running. `give_back` tells the owners, which takes a worker. */
void sw_windows_close(sw_gpu_queue_t *queue, bool give_back);
void sw_opening_close(sw_gpu_queue_t *queue, sw_opening_t *opening, bool give_back);

/* unmap.c. Retiring takes `mapping_lock`, and the other two need the GPU idle. */
void sw_opening_retire(sw_gpu_queue_t *queue, sw_opening_t *opening);
void sw_openings_reclaim(sw_gpu_queue_t *queue);
void sw_openings_end(sw_gpu_queue_t *queue, bool give_back);

/* stream.c: the queue's hold on the places of captured commands, which may be NULL. */
void sw_captured_release(struct sw_captured *captured);

/* SW_OK, or why the queue takes no more commands. */
static inline sw_status_t sw_gpu_queue_running(const sw_gpu_queue_t *queue)
{
    sw_status_t status = sw_worker_check(queue->worker);
    if (status != SW_OK)
        return status;
    status = (sw_status_t)(int64_t)*sw_atomic_word(&queue->shared.header->notices.stop);
    if (status == SW_OK)
        return SW_OK;
    /* A worker stops its kernels a moment before the program learns of its end. */
    if (status == SW_ERR_WORKER_LOST)
        return sw_fail(status, "the GPU queue's worker has ended");
    return sw_fail(
        status, "%s",
        status == SW_ERR_TIMEOUT
            ? "a post, a flush or a copy outlasted the GPU queue's timeout, and stopped it"
            : "the GPU queue was stopped");
}

#endif
