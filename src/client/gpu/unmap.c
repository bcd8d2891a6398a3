/* Ending a mapping without waiting for kernels.
 *
 * Kernels that were running when it was unmapped may be in the middle of a copy, so the owner
 * learns only once those have ended. A thread watches for that. Closing the mapping would wait for
 * later kernels too, so that is left to a call that finds the GPU idle. */
#include "base/system.h"
#include "client/gpu/queue.h"

enum { LOOK_US = 500 };

/* Through the queue's memory, since a control request could meet a worker that is being destroyed.
 */
static bool tell_owner(sw_gpu_queue_t *queue, const sw_window_t *window)
{
    sw_kernel_header_t *header = queue->shared.header;
    if (header->returned_key != 0)
        return false;
    header->returned_peer = (sw_peer_t)window->peer_rights;
    header->returned_key = window->key; /* pairs with sw_gpu_wq_poll() */
    return true;
}

static void *watch_kernels(void *argument)
{
    sw_gpu_queue_t *queue = argument;
    pthread_mutex_lock(&queue->lock);
    while (!sw_list_empty(&queue->in_use) && !queue->ending) {
        sw_opening_t *oldest = sw_list_first(&queue->in_use, sw_opening_t, node);
        pthread_mutex_unlock(&queue->lock);
        bool told = sw_gpu_passed(queue->gpu, oldest->mark) && tell_owner(queue, &oldest->window);
        if (!told)
            sw_nap(LOOK_US * SW_US);
        pthread_mutex_lock(&queue->lock);
        if (told) {
            sw_list_remove(&oldest->node);
            sw_list_append(&queue->unused, &oldest->node);
        }
    }
    queue->watching = false;
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static void join_watcher(sw_gpu_queue_t *queue)
{
    if (queue->has_watcher)
        pthread_join(queue->watcher, NULL);
    queue->has_watcher = false;
}

void sw_opening_retire(sw_gpu_queue_t *queue, sw_opening_t *opening)
{
    opening->mark = sw_gpu_mark(queue->gpu);
    if (sw_gpu_passed(queue->gpu, opening->mark)) {
        sw_opening_close(queue, opening, true);
        sw_openings_reclaim(queue);
        return;
    }
    pthread_mutex_lock(&queue->lock);
    sw_list_append(&queue->in_use, &opening->node);
    bool watched = queue->watching;
    queue->watching = true;
    pthread_mutex_unlock(&queue->lock);
    if (watched)
        return;
    join_watcher(queue);
    queue->has_watcher =
        sw_thread_start(&queue->watcher, "sidewire-unmap", watch_kernels, queue) == SW_OK;
    if (!queue->has_watcher) {
        sw_gpu_quiesce(queue->gpu);
        sw_list_remove(&opening->node);
        queue->watching = false;
        sw_opening_close(queue, opening, true);
    }
}

void sw_openings_reclaim(sw_gpu_queue_t *queue)
{
    for (;;) {
        pthread_mutex_lock(&queue->lock);
        sw_list_t *node = sw_list_empty(&queue->unused) ? NULL : queue->unused.next;
        if (node)
            sw_list_remove(node);
        pthread_mutex_unlock(&queue->lock);
        if (!node)
            return;
        sw_opening_close(queue, sw_container(node, sw_opening_t, node), false);
    }
}

void sw_openings_end(sw_gpu_queue_t *queue, bool give_back)
{
    pthread_mutex_lock(&queue->lock);
    queue->ending = true;
    pthread_mutex_unlock(&queue->lock);
    join_watcher(queue);
    sw_list_each (opening, &queue->in_use, sw_opening_t, node)
        sw_opening_close(queue, opening, give_back);
    sw_list_init(&queue->in_use);
    sw_openings_reclaim(queue);
}
