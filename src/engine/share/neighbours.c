#include "plugins/common/neighbours.h"

#include "base/system.h"
#include "engine/peer/endpoint.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

sw_status_t sw_host_place(sw_host_t *host, sw_peer_t peer, uint64_t *place)
{
    sw_ep_t *ep;
    sw_status_t status = sw_ep_find(host->engine, peer, &ep);
    if (status != SW_OK)
        return status;
    const sw_worker_addr_head_t *addr = &ep->addr.head;
    uint64_t alone[] = {addr->host, (uint64_t)(ep - ep->group->eps)};
    *place = addr->link <= SW_LINK_SHM ? addr->host : sw_hash(alone, sizeof alone);
    return SW_OK;
}

bool sw_host_give_fd(sw_contact_t *contact, int fd)
{
    sw_link_t *out = sw_plugin_ep_of(contact)->ep->out;
    return out && out->ops->give_fd && out->ops->give_fd(out, fd) == SW_OK;
}

int sw_host_take_fd(sw_contact_t *contact)
{
    sw_link_t *in = sw_plugin_ep_of(contact)->ep->in;
    return in && in->ops->take_fd ? in->ops->take_fd(in) : -1;
}

bool sw_host_try_send(sw_contact_t *contact, uint32_t kind, const void *head, size_t head_length,
                      const void *data, size_t length)
{
    enum { WORTH_A_CALL = 16384 };
    const sw_plugin_ep_t *plugin_ep = sw_plugin_ep_of(contact);
    sw_ep_t *ep = plugin_ep->ep;
    sw_link_t *out = ep->out;
    /* An RDMA link would go on reading the data. */
    if (out && out->transport->kind == SW_LINK_TCP && out->ops->send_zero_copy &&
        length >= WORTH_A_CALL && sw_list_empty(&ep->backlog)) {
        sw_frame_header_t header = {plugin_ep->plugin, (uint8_t)kind, (uint16_t)head_length,
                                    (uint32_t)length};
        if (out->ops->send_zero_copy(out, header, head, data, 0) != SW_OK)
            return false;
        ep->counters->sent += sw_frame_bytes(header);
        ep->engine->page->stats.paths[SW_BY_ZERO_COPY] += length;
        return true;
    }
    uint8_t *room = sw_host_reserve(contact, kind, head_length, length, false);
    if (!room)
        return false;
    sw_copy(room, head, head_length);
    sw_copy(room + head_length, data, length);
    sw_host_commit(contact);
    return true;
}

bool sw_host_drained(sw_contact_t *contact)
{
    const sw_ep_t *ep = sw_plugin_ep_of(contact)->ep;
    return !ep->out || (sw_list_empty(&ep->dirty) && ep->out->ops->idle(ep->out));
}

bool sw_host_leaving(sw_contact_t *contact)
{
    const sw_ep_t *ep = sw_plugin_ep_of(contact)->ep;
    return ep->group->closing || ep->engine->stopping;
}

/* A datagram socket, since one descriptor then reaches any number of workers. */
struct sw_waker {
    sw_watch_t watch;
    sw_poller_t *poller;
    uint64_t address;
};

static socklen_t name_of(uint64_t address, struct sockaddr_un *name)
{
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(name->sun_path + 1, sizeof name->sun_path - 1,
                          "sidewire/wake/%016" PRIx64, address);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static void on_wake(sw_watch_t *watch)
{
    struct mmsghdr empty[8] = {0};
    recvmmsg(watch->fd, empty, sw_count(empty), MSG_DONTWAIT, NULL);
}

sw_status_t sw_host_waker_open(sw_host_t *host, sw_waker_t **out)
{
    sw_waker_t *waker = malloc(sizeof *waker);
    if (!waker)
        return sw_fail_memory();
    *waker = (sw_waker_t){{-1, on_wake}, .poller = &host->engine->poller};
    sw_status_t status = sw_random(&waker->address, sizeof waker->address);
    if (status == SW_OK) {
        struct sockaddr_un name;
        socklen_t length = name_of(waker->address, &name);
        sw_streams_hold();
        waker->watch.fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (waker->watch.fd < 0 || bind(waker->watch.fd, (struct sockaddr *)&name, length) != 0)
            status = sw_fail_errno("cannot open a local socket");
    }
    if (status == SW_OK)
        status = sw_poller_add(waker->poller, &waker->watch, EPOLLIN);
    if (status == SW_OK)
        *out = waker;
    else
        sw_host_waker_close(waker);
    return status;
}

void sw_host_waker_close(sw_waker_t *waker)
{
    if (waker)
        sw_poller_drop(waker->poller, &waker->watch);
    free(waker);
}

uint64_t sw_host_waker_address(const sw_waker_t *waker)
{
    return waker->address;
}

/* If that fails, the sleeper has been woken already or is gone, or its nap ends soon enough. */
void sw_host_wake(const sw_waker_t *own, uint64_t address)
{
    struct sockaddr_un name;
    socklen_t length = name_of(address, &name);
    sendto(own->watch.fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL, (struct sockaddr *)&name, length);
}
