/* The connection between a program and its remote worker.
 *
 *     program - queues - relay thread ==tunnel== gateway - copies of the queues - engine
 *
 * The relay plays the engine to the program, and the gateway plays the program to an ordinary
 * engine. Each ring has a copy of the same size at the other end, and a slot is released only once
 * its copy has been, so a record always finds room and nothing queues up in between.
 *
 * Nothing here waits. A failure sticks, and later calls do nothing. */
#ifndef SW_REMOTE_TUNNEL_H
#define SW_REMOTE_TUNNEL_H

#include "base/error.h"
#include "base/list.h"
#include "base/map.h"
#include "base/segment.h"
#include "net/conn.h"
#include "ring/queue_memory.h"

#define SW_ITEM_MAX (60 * 1024)   /* bytes after an item's head */
#define SW_READ_MAX (1024 * 1024) /* that one SW_ITEM_READ asks for */

/* Until the engine is there: loading plugins is not held to a short timeout. */
#define SW_TUNNEL_STARTING_MS 30000

/* A message of the connection is a run of items. */
typedef enum {
    SW_ITEM_BEAT,
    SW_ITEM_RECORD,  /* a: queue; b: label */
    SW_ITEM_ROOM,    /* a: queue; b: the position released */
    SW_ITEM_CONTROL, /* part of a control request or its reply; a: whether it is the last */

    /* To the relay. */
    SW_ITEM_READ,  /* a: address; b: length */
    SW_ITEM_WRITE, /* a: address; b: bytes of the transfer still ahead, and if none it is answered
                    */
    SW_ITEM_STATS, /* the engine's part of the stats page */

    /* To the gateway. */
    SW_ITEM_DATA,    /* the next bytes of a read; a: whether the rest is unreadable instead */
    SW_ITEM_WRITTEN, /* a: whether any of the transfer was unwritable */
    SW_ITEM_END
} sw_item_kind_t;

typedef struct {
    uint32_t kind, length;
    uint64_t a, b;
} sw_item_t;

/* One end of a queue. */
typedef struct {
    sw_list_t node;
    uint64_t handle;
    sw_ring_t in, out;       /* written from the tunnel, and read into it */
    uint64_t reported;       /* how much of `in` the other end knows to be released */
    sw_doorbell_t *doorbell; /* of `in`'s reader, with `event` to wake it */
    int event;
    sw_segment_t memory;
} sw_replica_t;

typedef struct sw_tunnel {
    sw_conn_t *conn;
    sw_failure_t failure;
    /* For the items that only one end takes. `bytes` may be unaligned. */
    sw_status_t (*take)(struct sw_tunnel *tunnel, const sw_item_t *item, const void *bytes);
    uint64_t work; /* counts items other than beats, either way */

    sw_list_t replicas;
    sw_map_t by_handle;

    /* One request is open at a time. A control message goes after the records that were there
     * before it. */
    sw_message_t outgoing;
    bool control_whole;
    size_t control_length;

    uint32_t beat_ms, limit_ms, silent_ms;
    uint64_t next_beat;

    size_t used;
    uint8_t batch[SW_MESSAGE_MAX];
    uint8_t control[SW_MESSAGE_MAX];
} sw_tunnel_t;

/* For a zeroed tunnel, whose `conn` and `take` the caller sets. Closing leaves the connection. */
void sw_tunnel_open(sw_tunnel_t *tunnel);
void sw_tunnel_close(sw_tunnel_t *tunnel);
void sw_tunnel_set_timeout(sw_tunnel_t *tunnel, uint32_t timeout_ms);
void sw_tunnel_fail(sw_tunnel_t *tunnel, sw_status_t status); /* SW_OK is no failure */

static inline bool sw_tunnel_ok(const sw_tunnel_t *tunnel)
{
    return tunnel->failure.status == SW_OK;
}

/* Room for an item's bytes, to be followed by sw_tunnel_commit() or abandoned. */
void *sw_tunnel_reserve(sw_tunnel_t *tunnel, size_t length);
void sw_tunnel_commit(sw_tunnel_t *tunnel, sw_item_t item);
void sw_tunnel_put(sw_tunnel_t *tunnel, sw_item_t item, const void *bytes);
void sw_tunnel_flush(sw_tunnel_t *tunnel);

/* Whether the socket is full, so that nothing more should be put in than must be. */
bool sw_tunnel_congested(const sw_tunnel_t *tunnel);

/* Sends new records, released room and the outgoing control message. */
void sw_tunnel_pump(sw_tunnel_t *tunnel);

/* Takes one message, and returns whether there was one. Sleep only after a false. */
bool sw_tunnel_receive(sw_tunnel_t *tunnel);

/* Takes the control message that has arrived, if one has. It lasts until the next is asked for or
 * due. */
bool sw_tunnel_take_control(sw_tunnel_t *tunnel, sw_message_t *control);

/* True once per beat. Fails the tunnel with SW_ERR_TIMEOUT after too many without a message. */
bool sw_tunnel_beat(sw_tunnel_t *tunnel);

/* Until the connection or one of two more descriptors, which may be -1, is ready, or a beat is due.
 */
void sw_tunnel_sleep(sw_tunnel_t *tunnel, int first, int second);

/* Maps a queue's memory and takes `event` over. It carries records once added. */
sw_status_t sw_replica_create(int file, int event, uint64_t depth, bool for_program,
                              sw_replica_t **replica);
void sw_replica_free(sw_replica_t *replica); /* accepts NULL */
void sw_tunnel_add(sw_tunnel_t *tunnel, uint64_t handle, sw_replica_t *replica);
void sw_tunnel_remove(sw_tunnel_t *tunnel, uint64_t handle);

#endif
