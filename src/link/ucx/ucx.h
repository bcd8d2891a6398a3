/* Links between hosts: eager active messages on one UCX lane. What a pass of the engine commits to
 * a link travels as one message, a "parcel".
 *
 * On an RDMA card a large frame travels as a "loan" instead: its head, and where its data lies. The
 * receiver checks the head, reads the data straight into place, and only then delivers that frame
 * and the ones behind it. So no peer ever writes to a region by itself, and keys, permissions,
 * revocation and order hold just as they do for parcels.
 *
 * UCX aborts, or uses freed memory, if a TCP peer dies at the wrong moment of several of its paths.
 * These rules keep us off them:
 *
 * - A TCP endpoint gets only sends that complete at once. Any other makes UCX exchange "wireup"
 *   messages, and it cannot fail an endpoint that has one of those waiting.
 * - Nothing is sent or connected from UCX's callbacks. It reads a batch of sockets, and does not
 *   expect one of them to fail or change hands meanwhile.
 * - Sockets connect without blocking, so that a refusal reaches the error handler. Inside
 *   ucp_ep_create() it leaks the socket, or frees the endpoint that is returned.
 * - A socket that has connected is closed only when a worker ends. UCX shares it with the other
 *   side's endpoint, and reconnects that one in a state in which it cannot be closed. */
#ifndef SW_LINK_UCX_UCX_H
#define SW_LINK_UCX_UCX_H

#include "base/error.h"
#include "base/list.h"
#include "base/map.h"
#include "link/link.h"

#include <stdalign.h>
#include <ucp/api/ucp.h>

#define SW_UCX_MAX_DATA (256 * 1024)
#define SW_PARCEL_BYTES (SW_UCX_MAX_DATA + 256)

/* A parcel must fit one TCP segment, and UCX 1.13 aborts on a segment larger than its own. So this
 * is part of the protocol, whose version is checked before anything connects. */
#define SW_UCX_SEGMENT "272K"

/* The active messages. */
enum {
    SW_UCX_PARCEL, /* frames; or with a frame's header and head after the label, its data */
    SW_UCX_LOAN,   /* likewise, with the data's address and a packed key in place of the data */
    SW_UCX_RETURN  /* the label of a loan that has been read */
};

/* Begins every active message's header. */
typedef struct {
    uint64_t link;     /* random, chosen by the sender */
    uint64_t sequence; /* zero is the hello */
} sw_parcel_label_t;

/* The sequence number that ends a link, since its endpoint stays open. */
#define SW_LAST_PARCEL UINT64_MAX

/* The header of a message that holds one frame, cut off after its head. */
typedef struct {
    sw_parcel_label_t label;
    sw_frame_header_t frame;
    uint8_t head[SW_MAX_FRAME_HEAD];
} sw_parcel_front_t;

typedef struct {
    sw_transport_t base;
    sw_link_events_t events;
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_address_t *address;
    sw_map_t incoming; /* by sw_parcel_label_t.link */
    sw_map_t wires;    /* by the hash of the other worker's address */
    sw_list_t failed;  /* wires to close once UCX's callback is over */
    sw_list_t waiting; /* wires that have parcels queued, or no endpoint yet */
    sw_list_t flying, spare;
    unsigned spare_count;
    sw_list_t pins;
    sw_link_t stillborn; /* stands for every incoming link that there was no memory for */
    sw_list_t delayed;   /* incoming links with a backlog */
    bool inside;         /* one of UCX's callbacks */
    bool holding;        /* the engine is in the middle of something, and must get no frames */
} sw_ucx_t;

static inline sw_ucx_t *sw_ucx_of(const sw_transport_t *base)
{
    return sw_container(base, sw_ucx_t, base);
}

/* ---- log.c -------------------------------------------------------------------------------- */

/* Whatever UCX says during SW_HUSHED(call) is not printed, and sw_ucx_fail() quotes it. */
extern _Thread_local unsigned sw_ucx_depth;
#define SW_HUSHED(call)                                                                            \
    __extension__({                                                                                \
        sw_ucx_depth++;                                                                            \
        __auto_type result_ = (call);                                                              \
        sw_ucx_depth--;                                                                            \
        result_;                                                                                   \
    })
void sw_ucx_hush(bool own_process);
void sw_ucx_forgive(void); /* forgets what it said about a failure that has been worked around */
sw_status_t sw_ucx_fail(sw_status_t status, const char *what, ucs_status_t cause);

/* ---- wire.c ------------------------------------------------------------------------------- */

/* All links to one worker share an endpoint, which stays open until it fails. UCX pairs the two
 * sides' endpoints in order of creation and shares a socket between a pair, so closing one that a
 * link had to itself could cut off another link's traffic from the other side. */
typedef struct {
    sw_ucx_t *ucx;
    uint64_t key;
    ucp_ep_h endpoint;   /* NULL until sw_wire_open() */
    sw_link_kind_t kind; /* these two as UCX chose */
    char name[SW_DEVICE_MAX];
    bool connected;  /* the other worker has answered */
    bool by_request; /* UCX queues its parcels for it */
    unsigned polls;  /* for which it has had no endpoint */
    sw_list_t links; /* of sw_strand_t */
    sw_list_t queue; /* of parcels that UCX has not taken yet */
    sw_list_t turn;  /* in the transport's `waiting` */
    sw_list_t node;  /* in the transport's `failed` */
    ucs_status_t failure;
    char *reason; /* if there is more to say than that */
    uint8_t address[];
} sw_wire_t;

/* An outgoing link's hold on its wire. */
typedef struct {
    sw_link_t base;
    sw_wire_t *wire; /* NULL once that has failed */
    sw_list_t node;
    unsigned flying; /* parcels that have not been sent yet */
} sw_strand_t;

sw_status_t sw_wire_find(sw_ucx_t *ucx, const void *address, size_t length, sw_wire_t **found);
sw_wire_t *sw_wire_of(const sw_ucx_t *ucx, const void *owner); /* slow; NULL if it has none */
bool sw_wire_open(sw_wire_t *wire);                            /* false if it has failed */
void sw_wire_fail(sw_wire_t *wire, ucs_status_t status);
void sw_wires_close_failed(sw_ucx_t *ucx);
void sw_wires_close_all(sw_ucx_t *ucx);

/* Lets UCX work, and then does what had to wait for that. True if anything happened. */
bool sw_ucx_progress(sw_ucx_t *ucx);

/* For a link that is closing: lets UCX work, briefly, until `*count` is zero. False if it is not.
 */
bool sw_ucx_drain(sw_ucx_t *ucx, const unsigned *count);

/* ---- pin.c -------------------------------------------------------------------------------- */

/* Memory that the card may reach. */
typedef struct {
    sw_list_t node;
    const uint8_t *first, *rest, *end;
    unsigned users;
    ucp_mem_h handle;
    void *key; /* packed, once it has been lent */
    size_t key_length;
} sw_pin_t;

/* NULL if the card cannot have it: it is read-only, say, or past the limit on locked memory. */
sw_pin_t *sw_pin_get(sw_ucx_t *ucx, const void *data, size_t length, bool with_key);
void sw_pin_put(sw_ucx_t *ucx, sw_pin_t *pin);
bool sw_pins_overlap(const sw_ucx_t *ucx, const void *data, size_t length);

/* ---- parcel.c ----------------------------------------------------------------------------- */

typedef struct {
    sw_list_t node; /* in the transport's `flying` or `spare` */
    sw_list_t turn; /* in its wire's queue */
    sw_ucx_t *ucx;
    sw_strand_t *link; /* NULL once that is closed */
    bool sending;
    sw_pin_t *loan;      /* until it is returned */
    const uint8_t *data; /* `frames`, or the program's memory */
    size_t length, front_length;
    unsigned id;
    sw_parcel_front_t front;
    alignas(8) uint8_t frames[SW_PARCEL_BYTES];
} sw_parcel_t;

sw_parcel_t *sw_parcel_new(sw_wire_t *wire); /* fails the wire if it returns NULL */
void sw_parcel_recycle(sw_parcel_t *parcel); /* one that was never sent */
void sw_parcel_send(sw_wire_t *wire, sw_parcel_t *parcel, unsigned id, size_t front_length,
                    size_t length);
void sw_parcel_send_label(sw_wire_t *wire, unsigned id, sw_parcel_label_t label);
void sw_parcel_end_loan(sw_parcel_t *parcel);
void sw_parcel_own_data(sw_parcel_t *parcel); /* so that the program's is no longer needed */
void sw_parcel_drop(sw_parcel_t *parcel);     /* from its wire's queue */
bool sw_parcels_advance(sw_wire_t *wire);     /* true if any left the queue */
void sw_parcels_free(sw_ucx_t *ucx);

/* ---- send.c ------------------------------------------------------------------------------- */

sw_status_t sw_ucx_connect(sw_transport_t *base, const void *address, size_t address_length,
                           const void *hello, size_t hello_length, void *owner, sw_link_t **out);
bool sw_ucx_borrows(const sw_transport_t *base, const void *data, size_t length);
ucs_status_t sw_ucx_on_return(void *context, const void *header, size_t header_length, void *data,
                              size_t length, const ucp_am_recv_param_t *param);

/* ---- receive.c and backlog.c -------------------------------------------------------------- */

typedef struct {
    sw_link_t base;
    sw_parcel_label_t expected;
    bool broken;
    sw_list_t backlog; /* a loan, and whatever came after it */
    sw_list_t node;    /* in the transport's `delayed` */
    uint64_t wire_key; /* of the wire that leads back, once that has been needed */
    unsigned reading;
} sw_incoming_t;

ucs_status_t sw_ucx_on_parcel(void *context, const void *header, size_t header_length, void *data,
                              size_t length, const ucp_am_recv_param_t *param);
ucs_status_t sw_ucx_on_loan(void *context, const void *header, size_t header_length, void *data,
                            size_t length, const ucp_am_recv_param_t *param);

/* `front` is NULL for a parcel of whole frames. */
void sw_incoming_deliver(sw_incoming_t *link, const sw_parcel_front_t *front, const void *data,
                         size_t length);
void sw_incoming_break(sw_incoming_t *link, sw_status_t status);

void sw_backlog_add(sw_incoming_t *link, const sw_parcel_front_t *front, const void *data,
                    size_t length, bool loan);
bool sw_backlogs_advance(sw_ucx_t *ucx); /* true if any moved */
void sw_backlog_drop(sw_incoming_t *link);

#endif
