/* The direct path: mapping peers' regions for a GPU queue's kernels. */
#include "base/system.h"
#include "client/gpu/queue.h"
#include "memory/shared.h"

#include <stdlib.h>

/* No region has it, and unlike zero it does not end a search. */
#define CLOSED_KEY 1

static bool matches(const sw_opening_t *opening, sw_peer_t peer, uint64_t key)
{
    return opening && opening->window.key == key && (sw_peer_t)opening->window.peer_rights == peer;
}

/* The region's entry, or else a free one, or else -1. Under either lock. */
static int entry_for(const sw_gpu_queue_t *queue, sw_peer_t peer, uint64_t key)
{
    int vacant = -1;
    for (unsigned probe = 0; probe < SW_WINDOW_PROBES; probe++) {
        int at = (int)SW_WINDOW_AT(key, probe);
        if (matches(queue->openings[at], peer, key))
            return at;
        if (!queue->openings[at] && vacant < 0)
            vacant = at;
    }
    return vacant;
}

static sw_opening_t look_up(sw_gpu_queue_t *queue, sw_peer_t peer, uint64_t key)
{
    pthread_mutex_lock(&queue->lock);
    int at = entry_for(queue, peer, key);
    sw_opening_t opening =
        at >= 0 && queue->openings[at] ? *queue->openings[at] : (sw_opening_t){0};
    pthread_mutex_unlock(&queue->lock);
    return opening;
}

uint64_t sw_window_find(sw_gpu_queue_t *queue, sw_peer_t peer, sw_remote_t place, uint64_t length,
                        uint32_t rights)
{
    sw_window_t window = look_up(queue, peer, place.key).window;
    bool allowed = (window.peer_rights >> 32 & rights) == rights;
    return allowed && sw_within(place.offset, length, window.length) ? window.address + place.offset
                                                                     : 0;
}

uint64_t sw_window_find_word(sw_gpu_queue_t *queue, sw_peer_t peer, sw_remote_t place)
{
    uint64_t word = sw_window_find(queue, peer, place, sizeof word, SW_ACCESS_WRITE);
    /* The driver refuses a stream's write to another process's pool. */
    bool pooled = look_up(queue, peer, place.key).view.allocator == SW_GPU_POOLED;
    return word % sizeof word == 0 && !pooled ? word : 0;
}

static void record(sw_gpu_queue_t *queue, int at, sw_opening_t *opening)
{
    pthread_mutex_lock(&queue->lock);
    queue->openings[at] = opening;
    pthread_mutex_unlock(&queue->lock);
}

static sw_message_t request_about(sw_control_op_t ask, const sw_window_t *window)
{
    sw_message_t request = sw_control_request(ask);
    sw_add_number(&request, (sw_peer_t)window->peer_rights);
    sw_add_number(&request, window->key);
    return request;
}

void sw_opening_close(sw_gpu_queue_t *queue, sw_opening_t *opening, bool give_back)
{
    sw_failure_t earlier;
    sw_failure_keep(&earlier, SW_ERR_INVALID);
    sw_gpu_unmark(queue->gpu, opening->mark);
    sw_gpu_close(&opening->view);
    if (opening->mapping.data)
        sw_gpu_unpin(queue->gpu, opening->mapping.data);
    sw_segment_unmap(&opening->mapping);
    if (give_back) {
        sw_message_t request = request_about(SW_CONTROL_UNIMPORT, &opening->window);
        sw_worker_control(queue->worker, &request, NULL);
    }
    free(opening);
    sw_failure_raise(&earlier);
}

static sw_status_t import(sw_worker_t *worker, const sw_window_t *window, sw_message_t *reply)
{
    sw_deadline_t deadline = sw_deadline_ms(2ll * worker->config.timeout_ms);
    for (;; sw_nap(100 * SW_US)) {
        sw_message_t request = request_about(SW_CONTROL_IMPORT, window);
        sw_status_t status = sw_worker_control(worker, &request, reply);
        if (status != SW_ERR_AGAIN)
            return status;
        if (sw_now() >= deadline)
            return sw_fail(SW_ERR_TIMEOUT, "timed out: %s", sw_error());
    }
}

static sw_status_t reach(sw_gpu_queue_t *queue, sw_message_t *reply, sw_opening_t *opening)
{
    sw_export_info_t terms;
    sw_take_exact(reply, &terms, sizeof terms);
    terms.extent.pci[sizeof terms.extent.pci - 1] = '\0';
    uint64_t rights = terms.access & (SW_ACCESS_READ | SW_ACCESS_WRITE | SW_ACCESS_ATOMIC);
    sw_status_t status;
    if (terms.on_gpu) {
        sw_handles_t handles = {0};
        int unused;
        status = sw_handles_unpack(sw_take_fd(reply), &handles, &unused);
        if (status == SW_OK)
            status = sw_gpu_import(queue->gpu, &terms.extent, &handles, &opening->view);
        sw_handles_free(&handles);
        sw_close(&unused);
        opening->window.address = opening->view.address;
        rights |= sw_gpu_atomics_reach(queue->gpu, &terms.extent) ? SW_WINDOW_NATIVE : 0;
    } else {
        int fd = sw_take_fd(reply);
        status = sw_segment_map(fd, terms.length, &opening->mapping);
        sw_close(&fd);
        if (status == SW_OK &&
            (status = sw_gpu_pin(queue->gpu, opening->mapping.data, terms.length)) != SW_OK)
            sw_segment_unmap(&opening->mapping);
        opening->window.address = (uintptr_t)opening->mapping.data;
    }
    opening->window.length = terms.length;
    opening->window.peer_rights |= rights << 32;
    return status == SW_OK ? SW_OK : SW_ERR_UNSUPPORTED;
}

/* The key goes last, and `mapped` before it: a kernel that has found the window in look_up() must
 * fence in write() and flush(). */
static sw_status_t publish(sw_gpu_queue_t *queue, int at, const sw_window_t *window)
{
    sw_window_t *entry = &queue->device_windows[at];
    sw_status_t status = sw_gpu_store(queue->gpu, &entry->address, &window->address, 3);
    if (status == SW_OK)
        status = sw_gpu_store(queue->gpu, &queue->device->mapped, &(uint64_t){1}, 1);
    return status == SW_OK ? sw_gpu_store(queue->gpu, &entry->key, &window->key, 1) : status;
}

/* SW_ERR_UNSUPPORTED if the worker's path must do. */
static sw_status_t open_window(sw_gpu_queue_t *queue, sw_peer_t peer, uint64_t key)
{
    int at = entry_for(queue, peer, key);
    if (at < 0)
        return sw_fail(SW_ERR_UNSUPPORTED, "the queue has mapped too many regions");
    if (queue->openings[at])
        return SW_OK;
    sw_opening_t *opening = calloc(1, sizeof *opening);
    if (!opening)
        return sw_fail_memory();
    opening->window = (sw_window_t){.key = key, .peer_rights = peer};

    sw_message_t reply = {0};
    sw_status_t status = import(queue->worker, &opening->window, &reply);
    bool imported = status == SW_OK;
    if (status == SW_OK)
        status = reach(queue, &reply, opening);
    sw_message_free(&reply);
    if (status == SW_OK)
        status = publish(queue, at, &opening->window);
    if (status == SW_OK)
        record(queue, at, opening);
    else
        sw_opening_close(queue, opening, imported);
    return status;
}

sw_status_t sw_gpu_queue_map(sw_gpu_queue_t *queue, sw_peer_t peer, sw_remote_t place,
                             sw_path_t *path)
{
    if (!queue)
        return sw_fail_null(__func__);
    sw_status_t status = sw_gpu_queue_running(queue);
    if (status != SW_OK)
        return status;
    pthread_mutex_lock(&queue->mapping_lock);
    status = open_window(queue, peer, place.key);
    pthread_mutex_unlock(&queue->mapping_lock);
    if (status != SW_OK && status != SW_ERR_UNSUPPORTED)
        return status;
    if (path)
        *path = status == SW_OK ? SW_PATH_DIRECT : SW_PATH_WORKER;
    return SW_OK;
}

void sw_gpu_queue_unmap(sw_gpu_queue_t *queue, sw_peer_t peer, sw_remote_t place)
{
    if (!queue || queue->worker->generation != sw_generation)
        return;
    pthread_mutex_lock(&queue->mapping_lock);
    int at = entry_for(queue, peer, place.key);
    sw_opening_t *opening = at < 0 ? NULL : queue->openings[at];
    if (opening) {
        record(queue, at, NULL);
        sw_gpu_store(queue->gpu, &queue->device_windows[at].key, &(uint64_t){CLOSED_KEY}, 1);
        sw_opening_retire(queue, opening);
    }
    pthread_mutex_unlock(&queue->mapping_lock);
}

void sw_windows_close(sw_gpu_queue_t *queue, bool give_back)
{
    sw_openings_end(queue, give_back);
    for (int at = 0; at < SW_WINDOWS; at++) {
        if (queue->openings[at])
            sw_opening_close(queue, queue->openings[at], give_back);
        queue->openings[at] = NULL;
    }
}
