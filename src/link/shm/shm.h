/* Links within a host: a ring in shared memory. A Unix socket brings the ring's memfd and the
 * hello, and afterwards carries wake-ups and descriptors. */
#ifndef SW_LINK_SHM_SHM_H
#define SW_LINK_SHM_SHM_H

#include "base/error.h"
#include "base/list.h"
#include "base/segment.h"
#include "link/link.h"
#include "ring/doorbell.h"
#include "ring/ring.h"

#include <stdalign.h>

enum {
    SLOTS = 1024, /* both rings of a peer stay well under 256 KB */
    MAX_RECEIVED_FDS = 64,
    WAKE_UP = 'w',
    DESCRIPTOR = 'd'
};

typedef struct {
    alignas(SW_APART) sw_doorbell_t frames; /* the reader's */
    alignas(SW_APART) sw_doorbell_t room;   /* the writer's */
    alignas(SW_APART) _Atomic uint32_t ended;
} link_control_t;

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
    link_control_t *control;
    sw_list_t node; /* in one of the transport's lists, or none */
    bool broken;
    bool idle;        /* at the last look */
    bool bursting;    /* a frame has gone in this pass, or many in the last */
    uint8_t *batch;   /* the record that later ones are being packed into */
    uint64_t offered; /* the position before which an abandoned frame may have left bytes */
    size_t offset;    /* of the next frame to read in the current record */
    sw_watch_t socket;
    sw_watch_t process; /* since a forked child would keep the socket open */
    sw_segment_t memory;
    int received_fds[MAX_RECEIVED_FDS];
    unsigned received_fd_count;
} shm_link_t;

static inline shm_link_t *link_of(sw_link_t *base)
{
    return sw_container(base, shm_link_t, base);
}

static inline shm_t *shm_of(sw_transport_t *base)
{
    return sw_container(base, shm_t, base);
}

/* connect.c */
void sw_shm_report_loss(shm_link_t *link, sw_status_t status);
void sw_shm_accept(sw_watch_t *watch);

/* traffic.c: entries of the two tables. */
void *sw_shm_reserve(sw_link_t *base, size_t bytes);
void sw_shm_commit(sw_link_t *base, size_t bytes);
void sw_shm_flush(sw_link_t *base, bool frames);
bool sw_shm_poll(sw_transport_t *base);
bool sw_shm_arm(sw_transport_t *base, bool watching);
void sw_shm_disarm(sw_transport_t *base);

#endif
