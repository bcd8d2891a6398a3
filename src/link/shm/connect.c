/* Setting shared-memory links up.
 *
 * That takes descriptors at both ends, and one in flight between them, which the kernel counts over
 * all of a user's processes. Either may be short for a moment, so such a link is tried again later.
 * It takes no frames meanwhile, and so no send completes that could be lost. */
#include "link/shm/shm.h"

#include "base/message.h"
#include "base/socket.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/timerfd.h>

enum {
    MAX_STRANGERS = 1024, /* connections that have not said hello */
    RETRY_NS = 2 * SW_MS,
    PATIENCE_MS = 2500
};

typedef struct introduction {
    uint64_t token;
    size_t length;
    uint8_t hello[];
} introduction_t;

static void socket_name(uint64_t token, char name[32])
{
    snprintf(name, 32, "worker/%016" PRIx64, token);
}

static void retry_soon(shm_t *shm)
{
    timerfd_settime(shm->timer.fd, 0, &(struct itimerspec){.it_value.tv_nsec = RETRY_NS}, NULL);
}

static void delay(shm_t *shm, shm_link_t *link)
{
    if (sw_list_empty(&shm->delayed))
        retry_soon(shm);
    sw_list_remove(&link->node);
    sw_list_append(&shm->delayed, &link->node);
}

/* Whether to try again after a call has failed. Descriptors in flight are sure to land in time. */
static bool may_pass(shm_t *shm, shm_link_t *link)
{
    if (errno != EMFILE && errno != ENFILE)
        return errno == ETOOMANYREFS;
    if (link->patience == 0)
        link->patience = sw_deadline_ms(PATIENCE_MS);
    bool patient = sw_now() < link->patience;
    shm->exhausted |= !patient;
    return patient;
}

/* ---- Calling ------------------------------------------------------------------------------ */

static sw_status_t send_hello(shm_link_t *link)
{
    char name[32];
    socket_name(link->introduction->token, name);
    int fd = -1;
    sw_segment_t memory = {0};
    sw_status_t status =
        link->socket.fd >= 0 ? SW_OK : sw_socket_connect(name, SOCK_SEQPACKET, &link->socket.fd);
    if (status == SW_OK)
        status = sw_segment_create("sidewire-link", sw_shm_link_bytes(), &memory, &fd);
    if (status == SW_OK)
        status = sw_packet_send(link->socket.fd, link->introduction->hello,
                                link->introduction->length, &fd, 1, 0);
    int error = errno;
    sw_close(&fd);
    if (status == SW_OK)
        link->memory = memory;
    else
        sw_segment_unmap(&memory);
    errno = error;
    return status;
}

static sw_status_t introduce(shm_t *shm, shm_link_t *link)
{
    errno = 0;
    sw_status_t status = send_hello(link);
    if (status == SW_ERR_NOT_FOUND || status == SW_ERR_CLOSED)
        return sw_fail(SW_ERR_PEER_LOST, "its worker ended");
    if (status != SW_OK && may_pass(shm, link)) {
        delay(shm, link);
        return SW_OK;
    }
    if (status != SW_OK)
        return status == SW_ERR_AGAIN ? SW_ERR_LIMIT : status;

    free(link->introduction);
    link->introduction = NULL;
    shm->exhausted = false;
    sw_shm_attach(link);
    link->base.pid = sw_socket_pid(link->socket.fd);
    link->process.fd = sw_pidfd(link->base.pid);
    status = sw_poller_add(shm->poller, &link->process, EPOLLIN);
    return status == SW_OK ? sw_poller_add(shm->poller, &link->socket, EPOLLIN) : status;
}

static sw_status_t shm_connect(sw_transport_t *base, const void *address, size_t address_length,
                               const void *hello, size_t hello_length, void *owner, sw_link_t **out)
{
    shm_t *shm = shm_of(base);
    if (address_length != sizeof shm->token)
        return sw_fail(SW_ERR_PROTOCOL, "its address is malformed");
    introduction_t *introduction = malloc(sizeof *introduction + hello_length);
    shm_link_t *link = introduction ? sw_shm_link_create(shm) : NULL;
    if (!link) {
        free(introduction);
        return sw_fail_memory();
    }
    memcpy(&introduction->token, address, address_length);
    introduction->length = hello_length;
    memcpy(introduction->hello, hello, hello_length);
    link->introduction = introduction;
    link->base.owner = owner;
    link->role = OUTGOING;

    sw_status_t status = introduce(shm, link);
    if (status == SW_OK)
        *out = &link->base;
    else
        sw_shm_close(&link->base, true);
    return status;
}

/* ---- Answering ---------------------------------------------------------------------------- */

/* A hello that is read with no descriptor to spare loses its ring for good. */
static bool has_spare_descriptor(const shm_t *shm)
{
    int fd = fcntl(shm->listener.fd, F_DUPFD_CLOEXEC, 0);
    bool spare = fd >= 0;
    sw_close(&fd);
    return spare;
}

static void on_hello(sw_watch_t *watch)
{
    shm_link_t *link = sw_container(watch, shm_link_t, socket);
    shm_t *shm = shm_of(link->base.transport);
    if (!has_spare_descriptor(shm) && may_pass(shm, link)) {
        sw_poller_remove(shm->poller, watch);
        delay(shm, link);
        return;
    }
    sw_message_t hello = {0};
    sw_status_t status = sw_message_receive(watch->fd, &hello, 0);
    if (status == SW_ERR_TIMEOUT)
        return;

    shm->exhausted |= status == SW_OK && hello.status != SW_OK; /* its ring was lost */
    if (status == SW_OK && hello.fd_count == 1 &&
        sw_segment_map(hello.fds[0], sw_shm_link_bytes(), &link->memory) == SW_OK) {
        sw_close(&hello.fds[0]); /* the answering link may need it */
        sw_shm_attach(link);
        shm->events.hello(shm->events.context, &link->base, hello.data, hello.length);
    }
    sw_message_free(&hello);
    if (link->base.owner) {
        watch->ready = sw_shm_on_packet;
        shm->stranger_count--;
        sw_shm_watch(shm, link);
    } else {
        sw_shm_close(&link->base, true);
    }
}

static void await_hello(shm_t *shm, shm_link_t *link)
{
    if (sw_poller_add(shm->poller, &link->socket, EPOLLIN) != SW_OK) {
        sw_shm_close(&link->base, true);
        return;
    }
    sw_list_append(&shm->strangers, &link->node);
    on_hello(&link->socket);
}

static void on_call(sw_watch_t *watch)
{
    shm_t *shm = sw_container(watch, shm_t, listener);
    sw_status_t status;
    for (int fd; (status = sw_socket_accept(watch->fd, &fd)) == SW_OK;) {
        if (shm->stranger_count >= MAX_STRANGERS && !sw_list_empty(&shm->strangers))
            sw_shm_close(&sw_list_first(&shm->strangers, shm_link_t, node)->base, true);
        shm_link_t *link = sw_shm_link_create(shm);
        if (!link) {
            sw_close(&fd);
            continue;
        }
        link->socket = (sw_watch_t){fd, on_hello};
        shm->stranger_count++;
        await_hello(shm, link);
    }
    if (status != SW_ERR_AGAIN)
        retry_soon(shm); /* no new edge will announce those that still wait */
}

static void on_timer(sw_watch_t *watch)
{
    shm_t *shm = sw_container(watch, shm_t, timer);
    sw_list_t due; /* aside, since each may be delayed again */
    sw_list_init(&due);
    sw_list_append(&shm->delayed, &due);
    sw_list_remove(&shm->delayed);
    while (!sw_list_empty(&due)) {
        shm_link_t *link = sw_list_first(&due, shm_link_t, node);
        sw_list_remove(&link->node);
        if (link->role == STRANGER) {
            await_hello(shm, link);
            continue;
        }
        sw_status_t status = introduce(shm, link);
        if (status != SW_OK)
            sw_shm_report_loss(link, status);
    }
    on_call(&shm->listener);
}

/* ---- The transport ------------------------------------------------------------------------ */

static void shm_destroy(sw_transport_t *base)
{
    shm_t *shm = shm_of(base);
    sw_list_each (link, &shm->strangers, shm_link_t, node)
        sw_shm_close(&link->base, true);
    sw_list_each (link, &shm->delayed, shm_link_t, node)
        sw_shm_close(&link->base, true);
    sw_poller_drop(shm->poller, &shm->timer);
    sw_map_free(&shm->parked_by_owner);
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
                   .listener = {-1, on_call},
                   .timer = {-1, on_timer}};
    sw_list_t *lists[] = {&shm->incoming, &shm->starved, &shm->parked, &shm->strangers,
                          &shm->delayed};
    for (size_t i = 0; i < sw_count(lists); i++)
        sw_list_init(lists[i]);

    char name[32];
    sw_status_t status = sw_random(&shm->token, sizeof shm->token);
    socket_name(shm->token, name);
    if (status == SW_OK)
        status = sw_socket_listen(name, SOCK_SEQPACKET, &shm->listener.fd);
    /* By edge, or running out of descriptors would turn into a busy loop. */
    if (status == SW_OK)
        status = sw_poller_add(poller, &shm->listener, EPOLLIN | EPOLLET);
    if (status == SW_OK) {
        shm->timer.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
        status = shm->timer.fd < 0 ? sw_fail_errno("cannot create a timer")
                                   : sw_poller_add(poller, &shm->timer, EPOLLIN | EPOLLET);
    }
    if (status != SW_OK) {
        shm_destroy(&shm->base);
        return status;
    }
    *transport = &shm->base;
    return SW_OK;
}
