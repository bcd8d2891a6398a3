/* The socket of a link that has been set up: wake-ups, descriptors, and its end. */
#include "link/shm/shm.h"

#include "base/socket.h"
#include "base/system.h"

#include <stdlib.h>

void sw_shm_report_loss(shm_link_t *link, sw_status_t status)
{
    shm_t *shm = shm_of(link->base.transport);
    sw_poller_remove(shm->poller, &link->socket);
    sw_poller_drop(shm->poller, &link->process);
    /* The peer's last frames are about to be looked for. */
    shm_link_t *parked = sw_map_get(&shm->parked_by_owner, (uintptr_t)link->base.owner);
    if (parked)
        sw_shm_watch(shm, parked);
    shm->events.lost(link->base.owner, status);
}

static sw_status_t read_packet(shm_link_t *link, char *what)
{
    int fd = -1;
    unsigned count;
    sw_status_t status = sw_packet_receive(link->socket.fd, what, 1, &fd, 1, &count);
    if (*what == DESCRIPTOR && link->received_fd_count < MAX_RECEIVED_FDS) {
        link->received_fds[link->received_fd_count++] = fd;
        return SW_OK;
    }
    sw_close(&fd);
    return status;
}

void sw_shm_on_packet(sw_watch_t *watch)
{
    shm_link_t *link = sw_container(watch, shm_link_t, socket);
    char what = 0;
    sw_status_t status = read_packet(link, &what);
    if (what == OUT_OF_DESCRIPTORS)
        sw_shm_report_loss(link, sw_fail(SW_ERR_LIMIT, "it has too many open files (raise its "
                                                       "limit with `ulimit -n`)"));
    else if (status != SW_OK && status != SW_ERR_TIMEOUT)
        sw_shm_report_loss(link, sw_fail(SW_ERR_PEER_LOST, "its worker ended"));
    else if (link->role == PARKED)
        sw_shm_watch(shm_of(link->base.transport), link);
}

static void on_death(sw_watch_t *watch)
{
    sw_shm_report_loss(sw_container(watch, shm_link_t, process),
                       sw_fail(SW_ERR_PEER_LOST, "its worker ended"));
}

static bool shm_idle(const sw_link_t *base)
{
    (void)base;
    return true; /* the ring outlives its writer */
}

static sw_status_t shm_give_fd(sw_link_t *base, int fd)
{
    shm_link_t *link = link_of(base);
    if (link->introduction)
        return sw_fail(SW_ERR_LIMIT, "the link is waiting for descriptors");
    return sw_packet_send(link->socket.fd, &(char){DESCRIPTOR}, 1, &fd, 1, 0);
}

static int shm_take_fd(sw_link_t *base)
{
    shm_link_t *link = link_of(base);
    while (link->received_fd_count == 0)
        if (read_packet(link, &(char){0}) != SW_OK)
            return -1;
    int fd = link->received_fds[0];
    memmove(link->received_fds, link->received_fds + 1, --link->received_fd_count * sizeof fd);
    return fd;
}

void sw_shm_close(sw_link_t *base, bool dead)
{
    (void)dead;
    shm_link_t *link = link_of(base);
    shm_t *shm = shm_of(base->transport);
    sw_shm_unwatch(shm, link);
    shm->stranger_count -= link->role == STRANGER;
    shm->grown -= link->role == OUTGOING && link->size == RING_LARGE;
    shm->with_cells -= link->cells.brought;
    if (link->memory.data)
        atomic_store(&link->control->ended, 1); /* before any buffer goes back: see sw_host_map() */
    if (link->socket.fd >= 0 && shm->exhausted && link->role != OUTGOING)
        send(link->socket.fd, &(char){OUT_OF_DESCRIPTORS}, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (link->socket.fd >= 0)
        shutdown(link->socket.fd, SHUT_RDWR); /* for a forked child's copy too */
    sw_poller_drop(shm->poller, &link->socket);
    sw_poller_drop(shm->poller, &link->process);
    while (link->received_fd_count > 0)
        sw_close(&link->received_fds[--link->received_fd_count]);
    sw_segment_unmap(&link->memory);
    free(link->introduction);
    free(link);
}

shm_link_t *sw_shm_link_create(shm_t *shm)
{
    static const sw_link_ops_t ops = {.reserve = sw_shm_reserve,
                                      .commit = sw_shm_commit,
                                      .flush = sw_shm_flush,
                                      .idle = shm_idle,
                                      .give_fd = shm_give_fd,
                                      .take_fd = shm_take_fd,
                                      .close = sw_shm_close};
    static link_control_t unattached; /* only ever read */
    shm_link_t *link = calloc(1, sizeof *link);
    if (!link)
        return NULL;
    link->base = (sw_link_t){.ops = &ops, .transport = &shm->base, .ended = &unattached.ended};
    link->control = &unattached;
    link->socket = (sw_watch_t){-1, sw_shm_on_packet};
    link->process = (sw_watch_t){-1, on_death};
    sw_list_init(&link->node);
    return link;
}
