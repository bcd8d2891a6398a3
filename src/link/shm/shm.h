/* Links within a host: a ring in shared memory. A Unix socket brings the ring's memfd and the
 * hello, and afterwards carries wake-ups and descriptors. */
#ifndef SW_LINK_SHM_SHM_H
#define SW_LINK_SHM_SHM_H

#include "base/clock.h"
#include "base/error.h"
#include "base/list.h"
#include "base/map.h"
#include "base/segment.h"
#include "link/link.h"
#include "link/shm/cells.h"
#include "ring/doorbell.h"
#include "ring/ring.h"

#include <stdalign.h>

/* A link's file holds a ring of each size and then cells, and only the pages that are used take
 * memory. The writer starts in the small ring and takes more as traffic calls for it, so that a job
 * may link all pairs. */
typedef enum { RING_SMALL, RING_LARGE } ring_size_t;

enum { MAX_RECEIVED_FDS = 64 };

/* The packets on a link's socket, after the hello. */
enum { WAKE_UP = 'w', DESCRIPTOR = 'd', OUT_OF_DESCRIPTORS = 'x' };

typedef struct {
    alignas(SW_APART) sw_doorbell_t frames; /* the reader's */
    alignas(SW_APART) sw_doorbell_t room;   /* the writer's */
    alignas(SW_APART) _Atomic uint32_t ended;
    alignas(SW_APART) _Atomic uint64_t returned; /* cells, for the writer */
} link_control_t;

typedef struct {
    sw_transport_t base;
    sw_link_events_t events;
    bool chores;       /* the next poll has more to do than read `incoming` */
    uint64_t released; /* slots, since a poll was last cut short for having read many */
    sw_list_t incoming, starved;
    unsigned grown, with_cells; /* outgoing links that have the large ring, and their own cells */

    /* idle.c */
    unsigned polled_count; /* in `incoming` */
    sw_list_t parked;
    sw_map_t parked_by_owner;
    uint64_t next_sweep;

    /* connect.c */
    sw_poller_t *poller;
    sw_watch_t listener, timer;
    uint64_t token; /* the address: it names the listener */
    sw_list_t strangers, delayed;
    unsigned stranger_count;
    bool exhausted; /* the last link to be set up failed for lack of descriptors */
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
    ring_size_t size;
    sw_cells_t cells; /* of the pair, kept by its outgoing link */
    int cell;         /* that holds the reserved frame, or -1 */
    enum { STRANGER, POLLED, PARKED, OUTGOING } role;
    uint64_t swept;                    /* the ring's position at the last sweep */
    struct introduction *introduction; /* until an outgoing link's hello has left */
    sw_deadline_t patience;            /* with a lack of descriptors, once there has been one */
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

/* idle.c: which incoming links a poll looks at. */
void sw_shm_watch(shm_t *shm, shm_link_t *link);
void sw_shm_unwatch(shm_t *shm, shm_link_t *link);
void sw_shm_tend_idle(shm_t *shm) __attribute__((noinline)); /* keeps a plain poll lean */

/* link.c */
shm_link_t *sw_shm_link_create(shm_t *shm);
void sw_shm_close(sw_link_t *base, bool dead);
void sw_shm_report_loss(shm_link_t *link, sw_status_t status);
void sw_shm_on_packet(sw_watch_t *watch);

/* traffic.c */
size_t sw_shm_link_bytes(void);
void sw_shm_attach(shm_link_t *link); /* to its `memory` */
void *sw_shm_reserve(sw_link_t *base, size_t bytes);
void sw_shm_commit(sw_link_t *base, size_t bytes);
void sw_shm_flush(sw_link_t *base, bool frames);
bool sw_shm_poll(sw_transport_t *base);
bool sw_shm_arm(sw_transport_t *base, bool watching);
void sw_shm_disarm(sw_transport_t *base);

#endif
