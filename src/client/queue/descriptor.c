/* The descriptor of an inline worker's queue: an epoll set of the queue's event and of the engine's
 * own epoll set.
 *
 * The kernel limits the ways in which one file can wake nested epoll sets, to as few as 10 when
 * they are nested deeply. So only the queues armed last have the engine in their set. Whichever of
 * them is then polled drives the engine for all, and the others are woken by their events. */
#include "base/poller.h"
#include "client/queue/queue.h"

static void stop_watching(sw_queue_t *queue)
{
    epoll_ctl(queue->poll_fd, EPOLL_CTL_DEL, sw_engine_fd(queue->engine), NULL);
}

/* The sets are only ever slept on, never run, so the watches need not last. */
static sw_status_t watch(sw_queue_t *queue, int fd)
{
    return sw_poller_add(&(sw_poller_t){.fd = queue->poll_fd}, &(sw_watch_t){.fd = fd}, EPOLLIN);
}

sw_status_t sw_queue_fd_open(sw_queue_t *queue)
{
    sw_poller_t poller;
    sw_status_t status = sw_poller_open(&poller);
    queue->poll_fd = poller.fd;
    return status == SW_OK ? watch(queue, queue->owned.event) : status;
}

/* Takes the queue, or else the one armed longest ago, off the list, which leaves its head free. */
static sw_queue_t *make_room(sw_queue_t *queue)
{
    sw_queue_t **armed = queue->worker->armed;
    size_t place = 0;
    while (place < SW_ARMED_MAX - 1 && armed[place] && armed[place] != queue)
        place++;
    sw_queue_t *taken = armed[place];
    memmove(armed + 1, armed, place * sizeof(sw_queue_t *));
    armed[0] = NULL;
    return taken;
}

void sw_queue_fd_forget(sw_queue_t *queue)
{
    sw_queue_t **armed = queue->worker->armed;
    size_t kept = 0;
    for (size_t i = 0; i < SW_ARMED_MAX; i++) {
        sw_queue_t *each = armed[i];
        armed[i] = NULL;
        if (each == queue)
            stop_watching(queue); /* a forked child may keep the set alive */
        else if (each)
            armed[kept++] = each;
    }
}

bool sw_queue_fd_arm(sw_queue_t *queue)
{
    sw_queue_t *taken = make_room(queue);
    queue->worker->armed[0] = queue;
    if (taken == queue)
        return true;
    if (taken)
        stop_watching(taken);
    if (watch(queue, sw_engine_fd(queue->engine)) == SW_OK)
        return true;
    sw_queue_fd_forget(queue);
    return false;
}
