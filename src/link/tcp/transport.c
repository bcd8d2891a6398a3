/* The transport: its listener, its buffers, and polling its sockets. */
#include "base/system.h"
#include "link/tcp/tcp.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/timerfd.h>

enum {
    MAX_SPARE_BUFFERS = 32,
    /* Asking epoll costs an arrival about a microsecond more than trying its socket does. So a few
     * sockets are tried in turn, and epoll is asked only now and then. */
    POLLS_PER_EPOLL = 16,
    SILENT_CALLER_S = 30
};

static sw_tcp_t *tcp_of(sw_transport_t *base)
{
    return sw_container(base, sw_tcp_t, base);
}

uint8_t *sw_tcp_buffer_get(sw_tcp_t *tcp)
{
    void *buffer = tcp->spare_buffers;
    if (sw_unlikely(!buffer))
        return malloc(SW_TCP_BUFFER);
    tcp->spare_buffers = *(void **)buffer;
    tcp->spare_count--;
    return buffer;
}

void sw_tcp_buffer_put(sw_tcp_t *tcp, uint8_t **buffer)
{
    if (*buffer && tcp->spare_count < MAX_SPARE_BUFFERS) {
        *(void **)*buffer = tcp->spare_buffers;
        tcp->spare_buffers = *buffer;
        tcp->spare_count++;
    } else {
        free(*buffer);
    }
    *buffer = NULL;
}

/* Time is counted in ticks that the worker has seen, so that its own pauses cost no peer. */
void sw_tcp_tick_soon(sw_tcp_t *tcp)
{
    struct itimerspec when = {.it_value.tv_nsec = SW_TCP_TICK_MS * (long)SW_MS};
    if (!tcp->ticking)
        timerfd_settime(tcp->timer.fd, 0, &when, NULL);
    tcp->ticking = true;
}

static void on_tick(sw_watch_t *timer)
{
    sw_tcp_t *tcp = sw_container(timer, sw_tcp_t, timer);
    sw_event_clear(timer->fd);
    tcp->ticking = false;
    sw_list_each (out, &tcp->waiting, sw_tcp_out_t, node)
        sw_tcp_out_tick(out);
    sw_tcp_callers_tick(tcp);
    if (!sw_list_empty(&tcp->waiting))
        sw_tcp_tick_soon(tcp);
}

static bool tcp_poll(sw_transport_t *base)
{
    sw_tcp_t *tcp = tcp_of(base);
    uint64_t now = sw_now_coarse();
    bool ask = tcp->incoming_count > SW_TCP_MAX_TRIED || tcp->polls == 0 || now != tcp->now;
    tcp->now = now;
    tcp->stirred = false;
    if (!sw_list_empty(&tcp->unsettled))
        sw_tcp_settle(tcp, tcp->armed);
    if (tcp->incoming_count <= SW_TCP_MAX_TRIED) {
        sw_list_each (in, &tcp->incoming, sw_tcp_in_t, node) {
            if (sw_tcp_is_tried(in))
                sw_tcp_receive(&in->socket);
            else
                ask = true;
        }
    }
    if (ask) {
        tcp->stirred |= sw_poller_run(&tcp->poller, 0) > 0;
        tcp->polls = sw_list_empty(&tcp->waiting) ? POLLS_PER_EPOLL : 1;
    }
    tcp->polls--;

    if (sw_unlikely(tcp->failures)) {
        /* What a peer sent before it ended may still be waiting at the listener. */
        sw_tcp_accept(&tcp->listener);
        tcp->failures = false;
        sw_list_each (out, &tcp->waiting, sw_tcp_out_t, node)
            sw_tcp_out_report(out);
        return true;
    }
    /* Nothing would wake the worker for what is still in those sockets. */
    return tcp->stirred || (tcp->armed && !sw_list_empty(&tcp->unsettled));
}

static bool tcp_arm(sw_transport_t *base, bool watching)
{
    (void)watching; /* nobody maps our memory from afar */
    tcp_of(base)->polls = 0;
    tcp_of(base)->armed = true;
    return !tcp_of(base)->failures;
}

static void tcp_disarm(sw_transport_t *base)
{
    tcp_of(base)->polls = 0;
    tcp_of(base)->armed = false;
}

static void tcp_destroy(sw_transport_t *base)
{
    sw_tcp_t *tcp = tcp_of(base);
    sw_list_each (caller, &tcp->callers, sw_tcp_in_t, node)
        sw_tcp_in_close(&caller->base, true);
    if (tcp->listener.fd >= 0)
        shutdown(tcp->listener.fd, SHUT_RDWR); /* for a forked child's copy too */
    sw_close(&tcp->listener.fd);
    sw_close(&tcp->timer.fd);
    sw_close(&tcp->spare_fd);
    sw_poller_close(&tcp->poller);
    while (tcp->spare_buffers)
        free(sw_tcp_buffer_get(tcp));
    free(tcp);
}

static sw_status_t listen_on(sw_tcp_t *tcp, const sw_route_t *route)
{
    sw_address_t *address = &tcp->address.address;
    *address = route->address;
    if (address->any.sa_family == AF_UNSPEC)
        return sw_fail(SW_ERR_NOT_FOUND, "%s has no IP address for TCP", route->interface);
    socklen_t length = sw_address_length(address);
    int fd = tcp->listener.fd =
        socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    char text[SW_ADDRESS_TEXT];
    sw_address_host(address, text);
    if (fd < 0 || bind(fd, &address->any, length) != 0 || listen(fd, INT_MAX) != 0 ||
        getsockname(fd, &address->any, &length) != 0)
        return sw_fail_errno("cannot listen for links on %s at %s", route->interface, text);
    /* The kernel keeps callers that have sent nothing, so they cost us no descriptor. */
    setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){SILENT_CALLER_S}, sizeof(int));
    return sw_poller_add(&tcp->poller, &tcp->listener, EPOLLIN);
}

static sw_status_t open_descriptors(sw_tcp_t *tcp, const sw_route_t *route)
{
    sw_status_t status = sw_poller_open(&tcp->poller);
    if (status == SW_OK)
        status = sw_event_create(&tcp->spare_fd);
    if (status != SW_OK)
        return status;
    tcp->timer.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (tcp->timer.fd < 0)
        return sw_fail_errno("cannot create a timer");
    status = sw_poller_add(&tcp->poller, &tcp->timer, EPOLLIN);
    return status == SW_OK ? listen_on(tcp, route) : status;
}

sw_status_t sw_tcp_open(const sw_route_t *route, uint32_t timeout_ms,
                        const sw_link_events_t *events, const sw_credentials_t *credentials,
                        sw_transport_t **transport)
{
    static const sw_transport_ops_t ops = {.connect = sw_tcp_connect,
                                           .poll = tcp_poll,
                                           .arm = tcp_arm,
                                           .disarm = tcp_disarm,
                                           .destroy = tcp_destroy};
    sw_tcp_t *tcp = malloc(sizeof *tcp);
    if (!tcp)
        return sw_fail_memory();
    *tcp = (sw_tcp_t){.base = {.ops = &ops,
                               .kind = SW_LINK_TCP,
                               .max_data = SW_TCP_MAX_DATA,
                               .zero_copy_from = 64 * 1024,
                               .address = &tcp->address,
                               .address_length = sizeof tcp->address},
                      .events = *events,
                      .credentials = *credentials,
                      .interface_index = route->index,
                      .timeout_ms = timeout_ms,
                      .poller.fd = -1,
                      .listener = {-1, sw_tcp_accept},
                      .timer = {-1, on_tick},
                      .spare_fd = -1,
                      .listening = true};
    snprintf(tcp->base.name, sizeof tcp->base.name, "tcp/%.58s", route->interface);
    sw_list_init(&tcp->callers);
    sw_list_init(&tcp->incoming);
    sw_list_init(&tcp->waiting);
    sw_list_init(&tcp->unsettled);

    sw_status_t status = sw_random(&tcp->address.listener, sizeof tcp->address.listener);
    if (status == SW_OK)
        status = open_descriptors(tcp, route);
    if (status != SW_OK) {
        tcp_destroy(&tcp->base);
        return status;
    }
    tcp->base.fd = tcp->poller.fd;
    *transport = &tcp->base;
    return SW_OK;
}
