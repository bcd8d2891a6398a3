/* Pipes over RDMA CM, for listening and connecting where addresses and ports are the fabric's. Each
 * is a small reliable queue pair that carries control traffic only: data goes by links. */
#include "net/pipe.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    SLOTS = 4, /* each way; a sender that finds none posted retries, in hardware */
    SLOT_BYTES = 4096,
    SENT = SLOTS, /* the id of every send; a receive's is its slot */
    RETRIES = 7,
    RESOLVE_MS = 2000,
    LINGER_MS = 250
};

typedef struct {
    sw_pipe_t base;
    struct rdma_event_channel *events;
    struct rdma_cm_id *id;
    struct ibv_comp_channel *notices;
    struct ibv_cq *completions;
    struct ibv_mr *memory;
    int news; /* keeps the descriptor readable for what has been taken from the other two */
    bool established, ended, blocked;
    int error;
    unsigned posted, sent;   /* sends */
    unsigned arrived, taken; /* receives */
    size_t offset;           /* in the oldest of those */
    uint32_t lengths[SLOTS];
    struct {
        uint8_t in[SLOTS][SLOT_BYTES], out[SLOTS][SLOT_BYTES];
    } slots;
} cm_pipe_t;

SW_API extern const sw_pipe_ops_t sw_rdma_cm;

static cm_pipe_t *pipe_of(sw_pipe_t *base)
{
    return sw_container(base, cm_pipe_t, base);
}

/* ---- Setting up. These return false with errno set. ---------------------------------------- */

static bool watch(const cm_pipe_t *pipe, int fd)
{
    struct epoll_event event = {.events = EPOLLIN};
    return fcntl(fd, F_SETFL, O_NONBLOCK) == 0 &&
           epoll_ctl(pipe->base.fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static bool open_channel(cm_pipe_t *pipe)
{
    pipe->base.ops = &sw_rdma_cm;
    pipe->base.fd = epoll_create1(EPOLL_CLOEXEC);
    pipe->news = eventfd(0, EFD_CLOEXEC);
    pipe->events = rdma_create_event_channel();
    return pipe->events && watch(pipe, pipe->news) && watch(pipe, pipe->events->fd);
}

static struct ibv_sge span(const cm_pipe_t *pipe, const uint8_t *slot, size_t length)
{
    return (struct ibv_sge){(uintptr_t)slot, (uint32_t)length, pipe->memory->lkey};
}

static bool post_receive(cm_pipe_t *pipe, unsigned slot)
{
    struct ibv_sge room = span(pipe, pipe->slots.in[slot], SLOT_BYTES);
    struct ibv_recv_wr request = {.wr_id = slot, .sg_list = &room, .num_sge = 1};
    struct ibv_recv_wr *refused;
    errno = ibv_post_recv(pipe->id->qp, &request, &refused);
    return errno == 0;
}

static bool open_queue_pair(cm_pipe_t *pipe)
{
    pipe->notices = ibv_create_comp_channel(pipe->id->verbs);
    if (!pipe->notices || !watch(pipe, pipe->notices->fd))
        return false;
    pipe->completions = ibv_create_cq(pipe->id->verbs, 2 * SLOTS, NULL, pipe->notices, 0);
    struct ibv_qp_init_attr shape = {
        .send_cq = pipe->completions,
        .recv_cq = pipe->completions,
        .cap = {.max_send_wr = SLOTS, .max_recv_wr = SLOTS, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = IBV_QPT_RC,
        .sq_sig_all = 1};
    if (!pipe->completions || ibv_req_notify_cq(pipe->completions, 0) != 0 ||
        rdma_create_qp(pipe->id, NULL, &shape) != 0)
        return false;
    pipe->memory =
        ibv_reg_mr(pipe->id->qp->pd, &pipe->slots, sizeof pipe->slots, IBV_ACCESS_LOCAL_WRITE);
    bool good = pipe->memory != NULL;
    for (unsigned slot = 0; slot < SLOTS && good; slot++)
        good = post_receive(pipe, slot);
    pipe->base.local = sw_address_of(rdma_get_local_addr(pipe->id));
    pipe->base.remote = sw_address_of(rdma_get_peer_addr(pipe->id));
    return good;
}

static struct rdma_conn_param *terms(struct rdma_conn_param *storage)
{
    *storage = (struct rdma_conn_param){.retry_count = RETRIES, .rnr_retry_count = RETRIES};
    return storage;
}

/* ---- Events ------------------------------------------------------------------------------- */

static int follow(cm_pipe_t *pipe, enum rdma_cm_event_type event)
{
    struct rdma_conn_param storage;
    switch (event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        return rdma_resolve_route(pipe->id, RESOLVE_MS) == 0 ? 0 : errno;
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        return open_queue_pair(pipe) && rdma_connect(pipe->id, terms(&storage)) == 0 ? 0 : errno;
    case RDMA_CM_EVENT_ESTABLISHED:
        pipe->established = true;
        return 0;
    case RDMA_CM_EVENT_DISCONNECTED:
        pipe->ended = true;
        return 0;
    case RDMA_CM_EVENT_REJECTED:
        return ECONNREFUSED;
    case RDMA_CM_EVENT_ADDR_ERROR:
    case RDMA_CM_EVENT_ROUTE_ERROR:
    case RDMA_CM_EVENT_UNREACHABLE:
        return EHOSTUNREACH;
    case RDMA_CM_EVENT_CONNECT_ERROR:
    case RDMA_CM_EVENT_DEVICE_REMOVAL:
        return ECONNRESET;
    default:
        return 0;
    }
}

static void reap(cm_pipe_t *pipe)
{
    struct ibv_cq *queue;
    void *context;
    /* Armed again before it is polled, so that no completion falls in between. */
    while (ibv_get_cq_event(pipe->notices, &queue, &context) == 0) {
        ibv_ack_cq_events(queue, 1);
        ibv_req_notify_cq(queue, 0);
    }
    for (struct ibv_wc done; ibv_poll_cq(pipe->completions, 1, &done) > 0;) {
        if (done.status != IBV_WC_SUCCESS)
            pipe->ended = true;
        else if (done.wr_id == SENT)
            pipe->sent++;
        else
            pipe->lengths[pipe->arrived++ % SLOTS] = done.byte_len;
    }
}

/* The connection's events first: what arrived before its end is then sure to be seen with it. */
static void pump(cm_pipe_t *pipe)
{
    for (struct rdma_cm_event *event; rdma_get_cm_event(pipe->events, &event) == 0;) {
        enum rdma_cm_event_type type = event->event;
        rdma_ack_cm_event(event);
        if (!pipe->error)
            pipe->error = follow(pipe, type);
    }
    if (pipe->completions)
        reap(pipe);
}

static bool has_room(const cm_pipe_t *pipe)
{
    return pipe->established && pipe->posted - pipe->sent < SLOTS;
}

/* Ends a read or a write, which returns `length`, or fails with `error` if that is set. */
static ssize_t conclude(cm_pipe_t *pipe, size_t length, int error)
{
    eventfd_t count;
    if (pipe->arrived != pipe->taken || pipe->ended || pipe->error ||
        (pipe->blocked && has_room(pipe)))
        eventfd_write(pipe->news, 1);
    else
        eventfd_read(pipe->news, &count);
    errno = error;
    return error ? -1 : (ssize_t)length;
}

/* ---- The pipe's calls --------------------------------------------------------------------- */

static ssize_t cm_read(sw_pipe_t *base, void *bytes, size_t capacity)
{
    cm_pipe_t *pipe = pipe_of(base);
    pump(pipe);
    if (pipe->arrived == pipe->taken)
        return conclude(pipe, 0, pipe->error ? pipe->error : pipe->ended ? 0 : EAGAIN);
    unsigned slot = pipe->taken % SLOTS;
    size_t length = sw_min(capacity, pipe->lengths[slot] - pipe->offset);
    memcpy(bytes, pipe->slots.in[slot] + pipe->offset, length);
    pipe->offset += length;
    if (pipe->offset == pipe->lengths[slot]) {
        pipe->offset = 0;
        pipe->taken++;
        pipe->ended |= !post_receive(pipe, slot);
    }
    return conclude(pipe, length, 0);
}

static ssize_t cm_write(sw_pipe_t *base, const void *bytes, size_t length)
{
    cm_pipe_t *pipe = pipe_of(base);
    pump(pipe);
    pipe->blocked = !has_room(pipe);
    int error = pipe->error ? pipe->error : pipe->ended ? EPIPE : pipe->blocked ? EAGAIN : 0;
    length = sw_min(length, SLOT_BYTES);
    if (!error && length > 0) {
        struct ibv_sge data =
            span(pipe, memcpy(pipe->slots.out[pipe->posted % SLOTS], bytes, length), length);
        struct ibv_send_wr request = {
            .wr_id = SENT, .sg_list = &data, .num_sge = 1, .opcode = IBV_WR_SEND};
        struct ibv_send_wr *refused;
        error = ibv_post_send(pipe->id->qp, &request, &refused);
        pipe->posted += !error;
    }
    return conclude(pipe, length, error);
}

static void cm_close(sw_pipe_t *base)
{
    cm_pipe_t *pipe = pipe_of(base);
    /* Disconnecting discards what the other NIC has not acknowledged, which takes microseconds. */
    for (sw_deadline_t deadline = sw_now() + LINGER_MS * SW_MS;
         pipe->sent != pipe->posted && !pipe->ended && !pipe->error && sw_now() < deadline;
         sched_yield())
        pump(pipe);
    if (pipe->id && pipe->id->qp) {
        rdma_disconnect(pipe->id);
        rdma_destroy_qp(pipe->id);
    }
    if (pipe->memory)
        ibv_dereg_mr(pipe->memory);
    if (pipe->completions)
        ibv_destroy_cq(pipe->completions);
    if (pipe->notices)
        ibv_destroy_comp_channel(pipe->notices);
    if (pipe->id)
        rdma_destroy_id(pipe->id);
    if (pipe->events)
        rdma_destroy_event_channel(pipe->events);
    if (pipe->news >= 0)
        close(pipe->news);
    if (base->fd >= 0)
        close(base->fd);
    free(pipe);
}

static sw_status_t give_up(cm_pipe_t *pipe, const char *what, const sw_address_t *address)
{
    int error = errno;
    char text[SW_ADDRESS_TEXT];
    bool absent = error == ENODEV || error == ENOENT || error == EADDRNOTAVAIL;
    sw_address_text(address, text);
    bool supported = pipe->events != NULL;
    cm_close(&pipe->base);
    if (!supported && absent)
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "RDMA CM needs an RDMA device and the rdma_ucm kernel module");
    return sw_fail(error == EADDRINUSE              ? SW_ERR_EXISTS
                   : absent || error == ENETUNREACH ? SW_ERR_NOT_FOUND
                                                    : SW_ERR_SYSTEM,
                   "cannot %s %s by RDMA CM: %s", what, text,
                   error == EADDRINUSE ? "the port is taken"
                   : absent            ? "no RDMA device serves that address"
                                       : strerror(error));
}

static void set_option(const cm_pipe_t *pipe, int name, int value)
{
    rdma_set_option(pipe->id, RDMA_OPTION_ID, name, &value, sizeof value);
}

static bool bind_to(const cm_pipe_t *pipe, sw_address_t address)
{
    if (rdma_bind_addr(pipe->id, &address.any) == 0)
        return true;
    /* The kernel says this of a foreign address, and also of a port that a wildcard has taken. */
    if (errno == EADDRNOTAVAIL) {
        sw_address_set_port(&address, 0);
        errno = rdma_bind_addr(pipe->id, &address.any) == 0 ? EADDRINUSE : EADDRNOTAVAIL;
    }
    return false;
}

static sw_status_t cm_listen(const sw_address_t *address, sw_pipe_t **listener)
{
    cm_pipe_t *pipe = calloc(1, sizeof *pipe);
    if (!pipe)
        return sw_fail_memory();
    if (!open_channel(pipe) || rdma_create_id(pipe->events, &pipe->id, NULL, RDMA_PS_TCP) != 0)
        return give_up(pipe, "listen on", address);
    set_option(pipe, RDMA_OPTION_ID_AFONLY, 0);
    if (!bind_to(pipe, *address) || rdma_listen(pipe->id, SOMAXCONN) != 0)
        return give_up(pipe, "listen on", address);
    pipe->base.local = pipe->base.remote = sw_address_of(rdma_get_local_addr(pipe->id));
    *listener = &pipe->base;
    return SW_OK;
}

static sw_status_t cm_accept(sw_pipe_t *listener, sw_pipe_t **out)
{
    struct rdma_cm_id *id = NULL;
    for (struct rdma_cm_event *event; !id; rdma_ack_cm_event(event)) {
        if (rdma_get_cm_event(pipe_of(listener)->events, &event) != 0)
            return SW_ERR_AGAIN;
        id = event->event == RDMA_CM_EVENT_CONNECT_REQUEST ? event->id : NULL;
    }
    cm_pipe_t *pipe = calloc(1, sizeof *pipe);
    if (!pipe) {
        rdma_destroy_id(id);
        return sw_fail_memory();
    }
    pipe->id = id;
    struct rdma_conn_param storage;
    if (!open_channel(pipe) || rdma_migrate_id(id, pipe->events) != 0 || !open_queue_pair(pipe) ||
        rdma_accept(id, terms(&storage)) != 0)
        return give_up(pipe, "accept a connection at", &listener->local);
    *out = &pipe->base;
    return SW_OK;
}

static sw_status_t cm_connect(const sw_address_t *address, sw_pipe_t **out)
{
    cm_pipe_t *pipe = calloc(1, sizeof *pipe);
    if (!pipe)
        return sw_fail_memory();
    pipe->base.remote = *address;
    if (!open_channel(pipe) || rdma_create_id(pipe->events, &pipe->id, NULL, RDMA_PS_TCP) != 0 ||
        rdma_resolve_addr(pipe->id, NULL, &pipe->base.remote.any, RESOLVE_MS) != 0)
        return give_up(pipe, "reach", address);
    *out = &pipe->base;
    return SW_OK;
}

const sw_pipe_ops_t sw_rdma_cm = {.listen = cm_listen,
                                  .accept = cm_accept,
                                  .connect = cm_connect,
                                  .read = cm_read,
                                  .write = cm_write,
                                  .room = POLLIN,
                                  .close = cm_close};
