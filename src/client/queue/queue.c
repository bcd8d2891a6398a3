/* Creating and destroying queues. */
#include "client/queue/queue.h"

#include "base/system.h"
#include "client/queue/show.h"

#include <inttypes.h>
#include <stdlib.h>

/* LeakSanitizer does not look in mapped memory, where a queue is, unless it is told to. */
__attribute__((weak, visibility("default"))) void __lsan_register_root_region(const void *start,
                                                                              size_t length);
__attribute__((weak, visibility("default"))) void __lsan_unregister_root_region(const void *start,
                                                                                size_t length);

static void release(sw_owned_t *owned)
{
    sw_queue_t *queue = sw_container(owned, sw_queue_t, owned);
    sw_close(&queue->poll_fd);
    sw_close(&owned->event);
    sw_close(&queue->file);
    sw_map_free(&queue->by_cookie);
    free(queue->free_ids);
    free(queue->staging);
    if (__lsan_unregister_root_region)
        __lsan_unregister_root_region(queue, sizeof *queue);
    sw_segment_t memory = queue->memory;
    sw_segment_unmap(&memory);
}

/* A lost inline worker's engine is closed, and must not run again. */
static void leave_engine(sw_owned_t *owned, sw_status_t status)
{
    (void)status;
    sw_container(owned, sw_queue_t, owned)->wq = NULL;
}

static sw_status_t attach(sw_queue_t *queue)
{
    queue->shared = sw_queue_attach(queue->memory.data, queue->depth);

    sw_message_t request = sw_control_request(SW_CONTROL_QUEUE_ADD);
    sw_message_t reply = {0};
    sw_add_number(&request, queue->depth);
    sw_add_fd(&request, queue->file);
    sw_add_fd(&request, queue->owned.event);
    sw_status_t status = sw_worker_control(queue->worker, &request, &reply);
    queue->handle = sw_take_number(&reply);
    sw_wq_t *wq = queue->engine ? (sw_wq_t *)(uintptr_t)sw_take_number(&reply) : NULL;
    sw_message_free(&reply);
    if (status == SW_OK && queue->engine) {
        queue->settled = sw_wq_settled(wq);
        *(queue->adaptive ? &queue->driver.wq : &queue->wq) = wq;
    }
    return status;
}

sw_status_t sw_queue_create(sw_worker_t *worker, const sw_queue_options_t *given, sw_queue_t **out)
{
    if (!worker || !out)
        return sw_fail_null(__func__);
    sw_queue_options_t options;
    sw_status_t status = sw_options_read(&options, sizeof options, given, "sw_queue_options_t");
    if (status == SW_OK)
        status = sw_worker_check(worker);
    if (status != SW_OK)
        return status;
    if (options.depth > worker->max_inflight)
        return sw_fail(SW_ERR_LIMIT,
                       "a depth of %" PRIu64 " exceeds the worker's max_inflight of %u",
                       options.depth, worker->max_inflight);

    uint32_t depth = options.depth ? (uint32_t)options.depth : worker->max_inflight;
    sw_segment_t memory;
    int file;
    status = sw_segment_create(SW_QUEUE_FILE, sw_queue_itself_at(depth) + sizeof(sw_queue_t),
                               &memory, &file);
    if (status != SW_OK)
        return status;
    sw_queue_t *queue = (sw_queue_t *)((char *)memory.data + sw_queue_itself_at(depth));
    *queue = (sw_queue_t){
        .worker = worker,
        .adaptive = worker->adaptive,
        .engine = worker->adaptive ? worker->adaptive->engine : worker->engine,
        .memory = memory,
        .file = file,
        .slots = (sw_slot_t *)((char *)memory.data + sw_queue_slots_at(depth)),
        .free_ids = calloc(depth, sizeof *queue->free_ids),
        .free_count = depth,
        .depth = depth,
        .poll_fd = -1,
        .owned = {.release = release, .event = -1, .lose = worker->engine ? leave_engine : NULL}};
    if (__lsan_register_root_region)
        __lsan_register_root_region(queue, sizeof *queue);
    status = queue->free_ids ? sw_event_create(&queue->owned.event) : sw_fail_memory();
    for (uint32_t i = 0; i < depth && status == SW_OK; i++)
        queue->free_ids[i] = depth - 1 - i;
    if (status == SW_OK && queue->engine && !(queue->staging = malloc(SW_RECORD_MAX)))
        status = sw_fail_memory();
    if (status == SW_OK && worker->engine)
        status = sw_queue_fd_open(queue);
    if (status == SW_OK)
        status = attach(queue);
    if (status != SW_OK) {
        release(&queue->owned);
        return status;
    }
    sw_worker_own(worker, &queue->owned);
    *out = queue;
    return SW_OK;
}

static void drain(sw_queue_t *queue)
{
    sw_deadline_t deadline = sw_deadline_ms(queue->worker->config.timeout_ms);
    bool withdrawn = false;
    if (queue->packed > 0 && queue->wq)
        sw_engine_pass(queue->engine);
    while (queue->free_count < queue->depth && sw_now() < deadline) {
        withdrawn = withdrawn || sw_queue_withdraw(queue, SW_ID_NONE) != SW_ERR_AGAIN;
        sw_completion_t ignored;
        queue->refused = true; /* so that quiet completions end the wait too */
        sw_wait(queue, withdrawn ? sw_remaining_ms(deadline) : 1, &ignored);
    }
}

void sw_queue_destroy(sw_queue_t *queue)
{
    if (!queue || queue->worker->generation != sw_generation)
        return;
    sw_failure_t earlier;
    sw_failure_keep(&earlier, SW_ERR_INVALID);
    drain(queue);
    if (queue->poll_fd >= 0)
        sw_queue_fd_forget(queue);
    if (queue->adaptive)
        sw_driver_forget(queue->adaptive, &queue->driver);
    sw_message_t request = sw_control_request(SW_CONTROL_QUEUE_REMOVE);
    sw_add_number(&request, queue->handle);
    sw_worker_control(queue->worker, &request, NULL);
    sw_worker_disown(queue->worker, &queue->owned);
    release(&queue->owned);
    sw_failure_raise(&earlier);
}

int sw_queue_fd(const sw_queue_t *queue)
{
    if (!queue)
        return -1;
    return queue->poll_fd >= 0 ? queue->poll_fd : queue->owned.event;
}
