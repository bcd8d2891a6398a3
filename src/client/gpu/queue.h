/* The program's side of a GPU queue. */
#ifndef SW_CLIENT_GPU_QUEUE_H
#define SW_CLIENT_GPU_QUEUE_H

#include "client/client.h"
#include "memory/gpu/gpu.h"
#include "ring/kernel_memory.h"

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
    struct sw_opening *openings[SW_WINDOWS]; /* our record of each window */
    uint64_t last_serial;
    unsigned next_stream_command;
};

/* Where the GPU sees the range, or zero: what search_windows() tells a kernel. */
uint64_t sw_window_find(sw_gpu_queue_t *queue, sw_peer_t peer, sw_remote_t place, uint64_t length,
                        uint32_t rights);

/* With no kernel running. `give_back` tells the owners, which takes a worker. */
void sw_windows_close(sw_gpu_queue_t *queue, bool give_back);

/* SW_OK, or why the queue takes no more commands. */
static inline sw_status_t sw_gpu_queue_running(const sw_gpu_queue_t *queue)
{
    sw_status_t status = sw_worker_check(queue->worker);
    if (status != SW_OK)
        return status;
    status = (sw_status_t)(int64_t)*sw_atomic_word(&queue->shared.header->notices.stop);
    if (status == SW_OK)
        return SW_OK;
    return sw_fail(
        status, "%s",
        status == SW_ERR_TIMEOUT
            ? "a kernel's post or flush outlasted the GPU queue's timeout, and stopped it"
            : "the GPU queue was stopped");
}

#endif
