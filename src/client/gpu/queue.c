/* Creating, stopping and destroying GPU queues. */
#include "client/gpu/queue.h"

#include "base/system.h"

#include <inttypes.h>
#include <stdlib.h>

static void release(sw_owned_t *owned)
{
    sw_gpu_queue_t *queue = sw_container(owned, sw_gpu_queue_t, owned);
    if (queue->pinned) {
        sw_kernel_stop(queue->shared.header, SW_ERR_WORKER_LOST);
        sw_gpu_quiesce(queue->gpu);
        sw_windows_close(queue, false);
        sw_gpu_unpin(queue->gpu, queue->memory.data);
    }
    if (queue->device)
        sw_gpu_free(queue->gpu, queue->device);
    sw_captured_release(queue->captured);
    sw_segment_unmap(&queue->memory);
    pthread_mutex_destroy(&queue->mapping_lock);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

static void lose(sw_owned_t *owned, sw_status_t status)
{
    sw_kernel_stop(sw_container(owned, sw_gpu_queue_t, owned)->shared.header, status);
}

static sw_status_t read_options(const sw_worker_t *worker, const sw_gpu_queue_options_t *given,
                                sw_gpu_queue_options_t *options)
{
    sw_status_t status = sw_options_read(options, sizeof *options, given, "sw_gpu_queue_options_t");
    if (status == SW_OK)
        status = sw_worker_check(worker);
    if (status != SW_OK)
        return status;
    if (!worker->placement->serves_kernels)
        return sw_fail(
            SW_ERR_UNSUPPORTED,
            "a GPU queue needs an adaptive, process or thread worker on this host, which moves "
            "while the program waits for its kernels");
    uint64_t deepest = sw_min(worker->max_inflight, SW_GPU_MAX_DEPTH);
    if (options->depth > deepest)
        return sw_fail(SW_ERR_LIMIT,
                       "a depth of %" PRIu64 " exceeds the worker's max_inflight of %u, or %d",
                       options->depth, worker->max_inflight, SW_GPU_MAX_DEPTH);
    if (options->reply_bytes > SW_MAX_CALL)
        return sw_fail(SW_ERR_LIMIT, "a reply is at most %d bytes", SW_MAX_CALL);
    options->depth = options->depth ?: deepest;
    options->reply_bytes = options->reply_bytes ?: 256;
    /* Longer than the worker's, so that a silent peer is reported as that. */
    options->timeout_ms = options->timeout_ms ?: 2 * worker->config.timeout_ms;
    return SW_OK;
}

static sw_status_t prepare_device(sw_gpu_queue_t *queue, const sw_gpu_queue_options_t *options)
{
    void *memory;
    size_t bytes = sizeof(sw_dev_queue_t) + SW_WINDOWS * sizeof(sw_window_t) +
                   options->depth * sizeof(uint64_t);
    sw_status_t status = sw_gpu_alloc(queue->gpu, bytes, &memory);
    if (status != SW_OK)
        return status;
    queue->device = memory;
    queue->device_windows = (sw_window_t *)(queue->device + 1);

    const sw_ring_t *ring = &queue->shared.commands;
    sw_dev_queue_t image = {.state = SW_FORMAT_VERSION,
                            .room = ring->capacity,
                            .slots = ring->slots,
                            .released = (const uint64_t *)ring->released,
                            .notices = &queue->shared.header->notices,
                            .mailboxes = queue->shared.mailboxes,
                            .uses = (uint64_t *)(queue->device_windows + SW_WINDOWS),
                            .capacity = (uint32_t)ring->capacity,
                            .depth = (uint32_t)options->depth,
                            .reply_bytes = options->reply_bytes,
                            .timeout_ms = options->timeout_ms};
    return sw_gpu_store(queue->gpu, memory, &image, offsetof(sw_dev_queue_t, apart1) / 8);
}

static sw_status_t attach(sw_gpu_queue_t *queue, const sw_gpu_queue_options_t *options)
{
    int fd;
    sw_status_t status = sw_segment_create("sidewire-gpu-queue",
                                           sw_kernel_bytes(options->depth, options->reply_bytes),
                                           &queue->memory, &fd);
    if (status != SW_OK)
        return status;
    queue->shared = sw_kernel_attach(queue->memory.data, options->depth);
    sw_kernel_blank(&queue->shared.commands, 0, queue->shared.commands.capacity);
    status = sw_gpu_pin(queue->gpu, queue->memory.data, queue->memory.length);
    queue->pinned = status == SW_OK;
    if (status == SW_OK)
        status = prepare_device(queue, options);

    sw_message_t reply = {0};
    if (status == SW_OK) {
        sw_message_t request = sw_control_request(SW_CONTROL_QUEUE_ADD);
        sw_add_number(&request, options->depth);
        sw_add_fd(&request, fd);
        sw_add_number(&request, options->reply_bytes);
        sw_add_number(&request, options->timeout_ms);
        status = sw_worker_control(queue->worker, &request, &reply);
    }
    queue->handle = sw_take_number(&reply);
    sw_message_free(&reply);
    sw_close(&fd);
    return status;
}

sw_status_t sw_gpu_queue_create(sw_worker_t *worker, const sw_gpu_queue_options_t *given,
                                sw_gpu_queue_t **out)
{
    if (!worker || !out)
        return sw_fail_null(__func__);
    sw_gpu_queue_options_t options;
    sw_status_t status = read_options(worker, given, &options);
    if (status != SW_OK)
        return status;
    sw_gpu_queue_t *queue = calloc(1, sizeof *queue);
    if (!queue)
        return sw_fail_memory();
    queue->owned = (sw_owned_t){.release = release, .event = -1, .lose = lose};
    queue->worker = worker;
    sw_list_init(&queue->in_use);
    sw_list_init(&queue->unused);
    pthread_mutex_init(&queue->mapping_lock, NULL);
    pthread_mutex_init(&queue->lock, NULL);

    status = sw_gpu_open(options.gpu, &queue->gpu);
    if (status == SW_OK)
        status = attach(queue, &options);
    if (status != SW_OK) {
        release(&queue->owned);
        return status;
    }
    sw_worker_own(worker, &queue->owned);
    /* In case it was lost just before it knew to tell us. */
    status = sw_worker_check(worker);
    if (status != SW_OK)
        lose(&queue->owned, status);
    *out = queue;
    return SW_OK;
}

void sw_gpu_queue_destroy(sw_gpu_queue_t *queue)
{
    if (!queue || queue->worker->generation != sw_generation)
        return;
    sw_worker_t *worker = queue->worker;
    sw_failure_t earlier;
    sw_failure_keep(&earlier, SW_ERR_INVALID);
    sw_gpu_queue_stop(queue);
    sw_gpu_quiesce(queue->gpu);
    sw_openings_end(queue, true); /* while the worker still reads the queue's memory */

    sw_message_t request = sw_control_request(SW_CONTROL_QUEUE_REMOVE);
    sw_add_number(&request, queue->handle);
    sw_worker_control(worker, &request, NULL);
    sw_deadline_t deadline = sw_deadline_ms(worker->config.timeout_ms);
    /* Pairs with sw_gpu_wq_close(). */
    while (!queue->shared.header->drained && sw_worker_check(worker) == SW_OK &&
           sw_now() < deadline)
        sw_nap(100 * SW_US);

    sw_windows_close(queue, true);
    sw_worker_disown(worker, &queue->owned);
    release(&queue->owned);
    sw_failure_raise(&earlier);
}

sw_dev_queue_t *sw_gpu_queue_device(const sw_gpu_queue_t *queue)
{
    return queue ? queue->device : NULL;
}

void sw_gpu_queue_stop(sw_gpu_queue_t *queue)
{
    if (queue && queue->worker->generation == sw_generation)
        sw_kernel_stop(queue->shared.header, SW_ERR_CANCELED);
}

sw_status_t sw_gpu_queue_check(sw_gpu_queue_t *queue)
{
    if (!queue)
        return sw_fail_null(__func__);
    if (queue->worker->generation != sw_generation)
        return sw_fail_forked();
    sw_kernel_header_t *header = queue->shared.header;
    pthread_mutex_lock(&queue->lock);
    sw_status_t status = header->failure; /* pairs with note_failure() */
    if (status != SW_OK) {
        sw_fail(status, "%.*s", SW_ERROR_MAX - 1, header->text);
        header->fault = SW_OK;
        header->failure = SW_OK;
    } else if ((status = atomic_exchange(&header->fault, SW_OK)) != SW_OK) {
        sw_fail(status, "a command failed with %s while the queue was being checked",
                sw_status_name(status));
    }
    pthread_mutex_unlock(&queue->lock);
    return status != SW_OK ? status : sw_gpu_queue_running(queue);
}
