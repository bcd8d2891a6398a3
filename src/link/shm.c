/* Links within a host: a ring in shared memory. A Unix socket brings the ring's memfd and the
 * hello, and afterwards carries wake-ups and descriptors. */
#include "base/error.h"
#include "base/list.h"
#include "base/message.h"
#include "base/segment.h"
#include "base/socket.h"
#include "base/system.h"
#include "link/link.h"
#include "ring/bell.h"
#include "ring/ring.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SLOTS = 1024, /* both rings of a peer stay well under 256 KB */
    BATCH_BYTES = 2040,
    FETCHED_AHEAD = 4096,
    RECORDS_PER_TURN = 32,
    MAX_STRANGERS = 1024, /* connections that have not said hello */
    MAX_PARKED_FDS = 64,
    WAKE_UP = 'w',
    DESCRIPTOR = 'd'
};

typedef struct {
    alignas(SW_APART) sw_bell_t frames; /* the reader's */
    alignas(SW_APART) sw_bell_t room;   /* the writer's */
    alignas(SW_APART) _Atomic uint32_t ended;
} bells_t;

typedef struct {
    sw_transport_t base;
    sw_poller_t *poller;
    sw_link_events_t events;
    sw_watch_t listener;
    uint64_t token; /* the address: it names the listener */
    sw_list_t strangers, incoming, starved;
    unsigned stranger_count;
    bool backlog; /* a connection could not be accepted, and no new edge will announce it */
} shm_t;

typedef struct {
    sw_link_t base;
    sw_ring_t ring;
    bells_t *bells;
    sw_list_t node; /* in one of the transport's lists, or none */
    bool broken;
    bool idle;        /* at the last look */
    bool bursting;    /* a frame has gone in this pass */
    uint8_t *batch;   /* the record that later ones are being packed into */
    uint64_t offered; /* the position before which an abandoned frame may have left bytes */
    size_t offset;    /* of the next frame to read in the current record */
    sw_watch_t socket;
    sw_watch_t process; /* since a forked child would keep the socket open */
    sw_segment_t memory;
    int parked[MAX_PARKED_FDS];
    unsigned parked_count;
} shm_link_t;

static shm_link_t *link_of(sw_link_t *base)
{
    return sw_container(base, shm_link_t, base);
}

static shm_t *shm_of(sw_transport_t *base)
{
    return sw_container(base, shm_t, base);
}

static size_t memory_bytes(void)
{
    return sizeof(bells_t) + sw_ring_bytes(SLOTS);
}

static void attach(shm_link_t *link)
{
    link->bells = link->memory.data;
    link->base.ended = &link->bells->ended;
    link->ring = sw_ring_attach(link->bells + 1, SLOTS);
}

static void socket_name(uint64_t token, char name[32])
{
    snprintf(name, 32, "worker/%016" PRIx64, token);
}

static void wake(shm_link_t *link)
{
    /* If the socket is full, the peer has wake-ups enough; if it is closed, we will hear of it. */
    if (link->socket.fd >= 0)
        send(link->socket.fd, &(char){WAKE_UP}, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void report_loss(shm_link_t *link, sw_status_t status)
{
    shm_t *shm = shm_of(link->base.transport);
    sw_poller_remove(shm->poller, &link->socket);
    sw_poller_drop(shm->poller, &link->process);
    shm->events.lost(link->base.owner, status);
}

static void on_death(sw_watch_t *watch)
{
    report_loss(sw_container(watch, shm_link_t, process),
                sw_fail(SW_ERR_PEER_LOST, "its worker ended"));
}

static sw_status_t read_packet(shm_link_t *link)
{
    char what = 0;
    int fd = -1;
    unsigned count;
    sw_status_t status = sw_packet_receive(link->socket.fd, &what, 1, &fd, 1, &count);
    if (what == DESCRIPTOR && link->parked_count < MAX_PARKED_FDS) {
        link->parked[link->parked_count++] = fd;
        return SW_OK;
    }
    sw_close(&fd);
    return status;
}

/* ---- Links -------------------------------------------------------------------------------- */

/* No room is on offer then, but the cursor still tells the engine which line it will need next. */
static void publish(shm_link_t *link, size_t bytes)
{
    uint64_t next = link->ring.position + SW_RECORD_SLOTS(bytes);
    if (next < link->offered)
        sw_ring_spoil(&link->ring, next);
    sw_ring_publish(&link->ring, bytes, 0);
    link->base.cursor = link->base.limit =
        (uint8_t *)sw_ring_word(&link->ring, link->ring.position);
}

static void publish_batch(shm_link_t *link)
{
    if (link->batch && link->base.limit == link->batch + BATCH_BYTES)
        publish(link, (size_t)(link->base.cursor - link->batch));
    link->batch = NULL;
}

static void *offer(shm_link_t *link, size_t bytes)
{
    void *room = sw_ring_reserve(&link->ring, bytes);
    if (sw_likely(room))
        link->offered = sw_max(link->offered, link->ring.position + SW_RECORD_SLOTS(bytes));
    return room;
}

/* The first frame of a pass goes at once, for latency. Small ones after it share a record, which
 * fills its cache lines and tells the reader how many to fetch. */
static void *shm_reserve(sw_link_t *base, size_t bytes)
{
    shm_link_t *link = link_of(base);
    publish_batch(link);
    if (link->bursting && bytes <= BATCH_BYTES / 2) {
        link->batch = offer(link, BATCH_BYTES);
        if (link->batch)
            return link->batch;
    }
    void *room = offer(link, bytes);
    if (sw_unlikely(!room))
        sw_list_enlist(&shm_of(base->transport)->starved, &link->node);
    return room;
}

static void shm_commit(sw_link_t *base, size_t bytes)
{
    shm_link_t *link = link_of(base);
    link->bursting = true;
    if (link->batch) {
        base->cursor = link->batch + sw_round_up(bytes, 8);
        base->limit = link->batch + BATCH_BYTES;
    } else {
        publish(link, bytes);
        /* The next frame is likely to be as long, and stores that miss do not overlap well. */
        for (size_t slot = 1;
             bytes > SW_SLOT_BYTES && bytes < FETCHED_AHEAD && slot <= SW_RECORD_SLOTS(bytes);
             slot++)
            sw_claim_line(sw_ring_word(&link->ring, link->ring.position + slot));
    }
}

static void shm_flush(sw_link_t *base, bool frames)
{
    shm_link_t *link = link_of(base);
    publish_batch(link);
    link->bursting = false;
    if (sw_bell_ring(&link->bells->frames, frames ? SW_BELL_ASLEEP : SW_BELL_WATCHING))
        wake(link);
}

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
    while (link->parked_count == 0)
        if (read_packet(link) != SW_OK)
            return -1;
    int fd = link->parked[0];
    memmove(link->parked, link->parked + 1, --link->parked_count * sizeof fd);
    return fd;
}

static void shm_close(sw_link_t *base, bool dead)
{
    (void)dead;
    shm_link_t *link = link_of(base);
    sw_poller_t *poller = shm_of(base->transport)->poller;
    sw_list_remove(&link->node);
    if (link->bells)
        atomic_store(&link->bells->ended, 1); /* before any buffer goes back: see sw_host_map() */
    if (link->socket.fd >= 0)
        shutdown(link->socket.fd, SHUT_RDWR); /* for a forked child's copy too */
    sw_poller_drop(poller, &link->socket);
    sw_poller_drop(poller, &link->process);
    while (link->parked_count > 0)
        sw_close(&link->parked[--link->parked_count]);
    sw_segment_unmap(&link->memory);
    free(link);
}

static const sw_link_ops_t link_ops = {.reserve = shm_reserve,
                                       .commit = shm_commit,
                                       .flush = shm_flush,
                                       .idle = shm_idle,
                                       .give_fd = shm_give_fd,
                                       .take_fd = shm_take_fd,
                                       .close = shm_close};

static void on_packet(sw_watch_t *watch)
{
    shm_link_t *link = sw_container(watch, shm_link_t, socket);
    sw_status_t status = read_packet(link);
    if (status != SW_OK && status != SW_ERR_TIMEOUT)
        report_loss(link, sw_fail(SW_ERR_PEER_LOST, "its worker ended"));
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

static void on_connection(sw_watch_t *watch)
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

/* ---- Receiving and waiting ---------------------------------------------------------------- */

static bool break_link(shm_link_t *link)
{
    link->broken = true;
    report_loss(link, sw_fail(SW_ERR_PROTOCOL, "it sent a malformed frame"));
    return false;
}

/* False if the engine asked for a break, which may come in the middle of a record. */
static bool deliver(shm_t *shm, shm_link_t *link, const sw_record_t *record)
{
    if (sw_unlikely(record->length > SW_RECORD_MAX || record->length < link->offset))
        return break_link(link);
    const uint8_t *body = record->body;
    size_t at = link->offset;
    for (size_t line = SW_SLOT_BYTES - 8; at == 0 && line < sw_min(record->length, FETCHED_AHEAD);
         line += SW_SLOT_BYTES)
        __builtin_prefetch(body + line);

    bool more = true;
    size_t taken = shm->events.frames(link->base.owner, body + at, record->length - at, &more);
    if (sw_unlikely(taken == SW_MALFORMED))
        return break_link(link);
    at += taken;
    link->offset = at < record->length ? at : 0;
    if (link->offset == 0)
        sw_ring_consume(&link->ring, record);
    return more;
}

static bool receive(shm_t *shm, shm_link_t *link)
{
    sw_record_t record;
    bool was_idle = link->idle;
    link->idle = !sw_ring_peek(&link->ring, &record) || link->broken;
    if (link->idle)
        return false;
    /* Looking for a second record is a cache miss, which a lone frame should not wait for. */
    unsigned limit = record.length <= SW_SLOT_BYTES - 8 && was_idle ? 1 : RECORDS_PER_TURN;
    for (unsigned count = 1;
         deliver(shm, link, &record) && count < limit && sw_ring_peek(&link->ring, &record);
         count++) {
    }

    /* In batches, since it takes a fence. A full ring holds more than a batch, so none is stuck. */
    if (link->ring.position - link->ring.seen >= SLOTS / 8) {
        sw_ring_release(&link->ring);
        if (sw_bell_ring(&link->bells->room, SW_BELL_ASLEEP))
            wake(link);
    }
    return true;
}

static bool shm_poll(sw_transport_t *base)
{
    shm_t *shm = shm_of(base);
    bool any = false;
    if (sw_unlikely(shm->backlog)) {
        on_connection(&shm->listener);
        any = !shm->backlog;
    }
    sw_list_each (link, &shm->incoming, shm_link_t, node)
        any |= receive(shm, link);
    return any;
}

static bool shm_arm(sw_transport_t *base, bool watching)
{
    shm_t *shm = shm_of(base);
    sw_list_each (link, &shm->incoming, shm_link_t, node)
        sw_bell_set(&link->bells->frames, SW_BELL_ASLEEP | (watching ? SW_BELL_WATCHING : 0));
    sw_list_each (link, &shm->starved, shm_link_t, node)
        sw_bell_set(&link->bells->room, SW_BELL_ASLEEP);
    return true;
}

static void shm_disarm(sw_transport_t *base)
{
    shm_t *shm = shm_of(base);
    sw_list_each (link, &shm->incoming, shm_link_t, node)
        sw_bell_reset(&link->bells->frames, 0);
    /* A link that is still full comes back on this list in the next pass. */
    sw_list_each (link, &shm->starved, shm_link_t, node) {
        sw_bell_reset(&link->bells->room, 0);
        sw_list_remove(&link->node);
    }
}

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
                                           .poll = shm_poll,
                                           .arm = shm_arm,
                                           .disarm = shm_disarm,
                                           .destroy = shm_destroy};
    shm_t *shm = malloc(sizeof *shm);
    if (!shm)
        return sw_fail_memory();
    *shm = (shm_t){.base = {.ops = &ops,
                            .kind = SW_LINK_SHM,
                            .max_data = SW_MIN_FRAME_DATA,
                            .lend_from = UINT32_MAX,
                            .address = &shm->token,
                            .address_length = sizeof shm->token,
                            .name = "shm",
                            .fd = -1},
                   .poller = poller,
                   .events = *events,
                   .listener = {-1, on_connection}};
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
