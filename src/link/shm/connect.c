/* The sockets behind shared-memory links: connecting, passing descriptors, and ending. */
#include "link/shm/shm.h"

#include "base/message.h"
#include "base/socket.h"
#include "base/system.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_STRANGERS = 1024 }; /* connections that have not said hello */

static size_t memory_bytes(void)
{
    return sizeof(link_control_t) + sw_ring_bytes(SLOTS);
}

static void attach(shm_link_t *link)
{
    link->control = link->memory.data;
    link->base.ended = &link->control->ended;
    link->ring = sw_ring_attach(link->control + 1, SLOTS);
}

static void socket_name(uint64_t token, char name[32])
{
    snprintf(name, 32, "worker/%016" PRIx64, token);
}

void sw_shm_report_loss(shm_link_t *link, sw_status_t status)
{
    shm_t *shm = shm_of(link->base.transport);
    sw_poller_remove(shm->poller, &link->socket);
    sw_poller_drop(shm->poller, &link->process);
    shm->events.lost(link->base.owner, status);
}

static void on_death(sw_watch_t *watch)
{
    sw_shm_report_loss(sw_container(watch, shm_link_t, process),
                       sw_fail(SW_ERR_PEER_LOST, "its worker ended"));
}

static sw_status_t read_packet(shm_link_t *link)
{
    char what = 0;
    int fd = -1;
    unsigned count;
    sw_status_t status = sw_packet_receive(link->socket.fd, &what, 1, &fd, 1, &count);
    if (what == DESCRIPTOR && link->received_fd_count < MAX_RECEIVED_FDS) {
        link->received_fds[link->received_fd_count++] = fd;
        return SW_OK;
    }
    sw_close(&fd);
    return status;
}

/* ---- Links -------------------------------------------------------------------------------- */

static bool shm_idle(const sw_link_t *base)
{
    (void)base;
    return true; /* the ring outlives its writer */
}

static sw_status_t shm_give_fd(sw_link_t *base, int fd)
{
    return sw_packet_send(link_of(base)->socket.fd, &(char){DESCRIPTOR}, 1, &fd, 1, 0);
}

static int shm_take_fd(sw_link_t *base)
{
    shm_link_t *link = link_of(base);
    while (link->received_fd_count == 0)
        if (read_packet(link) != SW_OK)
            return -1;
    int fd = link->received_fds[0];
    memmove(link->received_fds, link->received_fds + 1, --link->received_fd_count * sizeof fd);
    return fd;
}

static void shm_close(sw_link_t *base, bool dead)
{
    (void)dead;
    shm_link_t *link = link_of(base);
    sw_poller_t *poller = shm_of(base->transport)->poller;
    sw_list_remove(&link->node);
    if (link->control)
        atomic_store(&link->control->ended, 1); /* before any buffer goes back: see sw_host_map() */
    if (link->socket.fd >= 0)
        shutdown(link->socket.fd, SHUT_RDWR); /* for a forked child's copy too */
    sw_poller_drop(poller, &link->socket);
    sw_poller_drop(poller, &link->process);
    while (link->received_fd_count > 0)
        sw_close(&link->received_fds[--link->received_fd_count]);
    sw_segment_unmap(&link->memory);
    free(link);
}

static const sw_link_ops_t link_ops = {.reserve = sw_shm_reserve,
                                       .commit = sw_shm_commit,
                                       .flush = sw_shm_flush,
                                       .idle = shm_idle,
                                       .give_fd = shm_give_fd,
                                       .take_fd = shm_take_fd,
                                       .close = shm_close};

static void on_packet(sw_watch_t *watch)
{
    shm_link_t *link = sw_container(watch, shm_link_t, socket);
    sw_status_t status = read_packet(link);
    if (status != SW_OK && status != SW_ERR_TIMEOUT)
        sw_shm_report_loss(link, sw_fail(SW_ERR_PEER_LOST, "its worker ended"));
}

static shm_link_t *new_link(shm_t *shm)
{
    shm_link_t *link = calloc(1, sizeof *link);
    if (!link)
        return NULL;
    link->base = (sw_link_t){.ops = &link_ops, .transport = &shm->base};
    link->socket = (sw_watch_t){-1, on_packet};
    link->process = (sw_watch_t){-1, on_death};
    sw_list_init(&link->node);
    return link;
}

/* ---- Connecting --------------------------------------------------------------------------- */

static sw_status_t introduce(shm_link_t *link, const void *hello, size_t hello_length)
{
    int fd;
    sw_status_t status = sw_segment_create("sidewire-link", memory_bytes(), &link->memory, &fd);
    if (status != SW_OK)
        return status;
    attach(link);
    status = sw_packet_send(link->socket.fd, hello, hello_length, &fd, 1, 0);
    sw_close(&fd);
    return status;
}

static sw_status_t shm_connect(sw_transport_t *base, const void *address, size_t address_length,
                               const void *hello, size_t hello_length, void *owner, sw_link_t **out)
{
    shm_t *shm = shm_of(base);
    uint64_t token;
    if (address_length != sizeof token)
        return sw_fail(SW_ERR_PROTOCOL, "its address is malformed");
    memcpy(&token, address, sizeof token);
    shm_link_t *link = new_link(shm);
    if (!link)
        return sw_fail_memory();
    link->base.owner = owner;

    char name[32];
    socket_name(token, name);
    sw_status_t status = sw_socket_connect(name, SOCK_SEQPACKET, &link->socket.fd);
    if (status == SW_OK)
        status = introduce(link, hello, hello_length);
    if (status == SW_OK) {
        link->process.fd = sw_pidfd(sw_socket_pid(link->socket.fd));
        status = sw_poller_add(shm->poller, &link->process, EPOLLIN);
    }
    if (status == SW_OK)
        status = sw_poller_add(shm->poller, &link->socket, EPOLLIN);
    if (status == SW_OK) {
        *out = &link->base;
        return SW_OK;
    }
    shm_close(&link->base, true);
    if (status == SW_ERR_NOT_FOUND || status == SW_ERR_CLOSED)
        return sw_fail(SW_ERR_PEER_LOST, "its worker ended");
    return status == SW_ERR_AGAIN ? SW_ERR_LIMIT : status;
}

static void on_hello(sw_watch_t *watch)
{
    shm_link_t *link = sw_container(watch, shm_link_t, socket);
    shm_t *shm = shm_of(link->base.transport);
    sw_message_t hello = {0};
    sw_status_t status = sw_message_receive(watch->fd, &hello, 0);
    if (status == SW_ERR_TIMEOUT)
        return;

    sw_list_remove(&link->node);
    shm->stranger_count--;
    if (status == SW_OK && hello.fd_count == 1 &&
        sw_segment_map(hello.fds[0], memory_bytes(), &link->memory) == SW_OK) {
        attach(link);
        shm->events.hello(shm->events.context, &link->base, hello.data, hello.length);
    }
    sw_message_free(&hello);
    if (link->base.owner) {
        watch->ready = on_packet;
        sw_list_append(&shm->incoming, &link->node);
    } else {
        shm_close(&link->base, true);
    }
}

void sw_shm_accept(sw_watch_t *watch)
{
    shm_t *shm = sw_container(watch, shm_t, listener);
    sw_status_t status;
    for (int fd; (status = sw_socket_accept(watch->fd, &fd)) == SW_OK;) {
        if (shm->stranger_count == MAX_STRANGERS) {
            shm_close(&sw_list_first(&shm->strangers, shm_link_t, node)->base, true);
            shm->stranger_count--;
        }
        shm_link_t *link = new_link(shm);
        if (!link) {
            sw_close(&fd);
            continue;
        }
        link->socket = (sw_watch_t){fd, on_hello};
        if (sw_poller_add(shm->poller, &link->socket, EPOLLIN) != SW_OK) {
            shm_close(&link->base, true);
            continue;
        }
        sw_list_append(&shm->strangers, &link->node);
        shm->stranger_count++;
        on_hello(&link->socket);
    }
    shm->backlog = status != SW_ERR_AGAIN;
}

/* ---- The transport ------------------------------------------------------------------------ */

static void shm_destroy(sw_transport_t *base)
{
    shm_t *shm = shm_of(base);
    sw_list_each (link, &shm->strangers, shm_link_t, node)
        shm_close(&link->base, true);
    if (shm->listener.fd >= 0)
        shutdown(shm->listener.fd, SHUT_RDWR); /* for a forked child's copy too */
    sw_poller_drop(shm->poller, &shm->listener);
    free(shm);
}

sw_status_t sw_shm_open(sw_poller_t *poller, const sw_link_events_t *events,
                        sw_transport_t **transport)
{
    static const sw_transport_ops_t ops = {.connect = shm_connect,
                                           .poll = sw_shm_poll,
                                           .arm = sw_shm_arm,
                                           .disarm = sw_shm_disarm,
                                           .destroy = shm_destroy};
    shm_t *shm = malloc(sizeof *shm);
    if (!shm)
        return sw_fail_memory();
    *shm = (shm_t){.base = {.ops = &ops,
                            .kind = SW_LINK_SHM,
                            .max_data = SW_MIN_FRAME_DATA,
                            .zero_copy_from = UINT32_MAX,
                            .address = &shm->token,
                            .address_length = sizeof shm->token,
                            .name = "shm",
                            .fd = -1},
                   .poller = poller,
                   .events = *events,
                   .listener = {-1, sw_shm_accept}};
    sw_list_init(&shm->strangers);
    sw_list_init(&shm->incoming);
    sw_list_init(&shm->starved);

    char name[32];
    sw_status_t status = sw_random(&shm->token, sizeof shm->token);
    socket_name(shm->token, name);
    if (status == SW_OK)
        status = sw_socket_listen(name, SOCK_SEQPACKET, &shm->listener.fd);
    /* By edge, or running out of descriptors would turn into a busy loop. */
    if (status == SW_OK)
        status = sw_poller_add(poller, &shm->listener, EPOLLIN | EPOLLET);
    if (status != SW_OK) {
        shm_destroy(&shm->base);
        return status;
    }
    *transport = &shm->base;
    return SW_OK;
}
