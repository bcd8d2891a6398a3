/* Links over RDMA: eager active messages on one UCX lane. What a pass of the engine commits to
 * a link travels as one message, a "packet".
 *
 * Of a large frame, only the head and the place of its data travel. The receiver checks the head,
 * fetches the data straight into place by an RDMA read, and only then delivers that frame and the
 * ones behind it. So no peer ever writes to a region by itself, and keys, permissions, revocation
 * and order hold just as they do for packets. */
#ifndef SW_LINK_UCX_UCX_H
#define SW_LINK_UCX_UCX_H

#include "base/error.h"
#include "base/list.h"
#include "base/map.h"
#include "link/link.h"

#include <stdalign.h>
#include <ucp/api/ucp.h>

#define SW_UCX_MAX_DATA (256 * 1024)
#define SW_PACKET_BYTES (SW_UCX_MAX_DATA + 256)

/* The active messages. */
enum {
    SW_UCX_PACKET,   /* frames */
    SW_UCX_READ,     /* a frame's header and head after the label, and its data's address and key */
    SW_UCX_READ_DONE /* the label of a frame whose data has been read */
};

/* Begins every active message's header. */
typedef struct {
    uint64_t link;     /* random, chosen by the sender */
    uint64_t sequence; /* zero is the hello */
} sw_ucx_packet_label_t;

/* The sequence number that ends a link, since its endpoint stays open. */
#define SW_LAST_PACKET UINT64_MAX

/* The header of a message that holds one frame, cut off after its head. */
typedef struct {
    sw_ucx_packet_label_t label;
    sw_frame_header_t frame;
    uint8_t head[SW_MAX_FRAME_HEAD];
} sw_ucx_packet_front_t;

typedef struct {
    sw_transport_t base;
    sw_link_events_t events;
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_address_t *address;
    sw_map_t incoming; /* by sw_ucx_packet_label_t.link */
    sw_map_t eps;      /* by the hash of the other worker's address */
    sw_list_t failed;  /* endpoints to close once UCX's callback is over */
    sw_list_t waiting; /* endpoints that UCX has yet to create */
    sw_list_t flying, spare;
    unsigned spare_count;
    sw_list_t registrations;
    sw_link_t stillborn;    /* stands for every incoming link that there was no memory for */
    sw_list_t delayed;      /* incoming links with a backlog */
    size_t pinned, may_pin; /* bytes of those registrations, and what `ulimit -l` leaves for them */
    bool holding;           /* the engine is in the middle of something, and must get no frames */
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

/* ---- endpoint.c -------------------------------------------------------------------------- */

/* All links to one worker share an endpoint, which stays open until it fails. UCX pairs the two
 * sides' endpoints in order of creation and shares a connection between a pair, so closing one that
 * a link had to itself could cut off another link's traffic from the other side. */
typedef struct {
    sw_ucx_t *ucx;
    uint64_t key;
    ucp_ep_h endpoint;        /* NULL until sw_ucx_ep_open() */
    char name[SW_DEVICE_MAX]; /* of the transport that UCX chose */
    sw_list_t links;          /* of sw_ucx_link_t */
    sw_list_t queue;          /* of packets that wait for the endpoint */
    sw_list_t turn;           /* in the transport's `waiting` */
    sw_list_t node;           /* in the transport's `failed` */
    ucs_status_t failure;
    char *reason; /* if there is more to say than that */
    uint8_t address[];
} sw_ucx_ep_t;

/* An outgoing link's hold on its endpoint. */
typedef struct {
    sw_link_t base;
    sw_ucx_ep_t *ep; /* NULL once that has failed */
    sw_list_t node;
    unsigned flying; /* packets that have not been sent yet */
} sw_ucx_link_t;

sw_status_t sw_ucx_ep_find(sw_ucx_t *ucx, const void *address, size_t length, sw_ucx_ep_t **found);
sw_ucx_ep_t *sw_ucx_ep_of(const sw_ucx_t *ucx, const void *owner); /* slow; NULL if it has none */
bool sw_ucx_ep_open(sw_ucx_ep_t *ep);                              /* false if it has failed */
void sw_ucx_ep_fail(sw_ucx_ep_t *ep, ucs_status_t status);
void sw_ucx_eps_close_failed(sw_ucx_t *ucx);
void sw_ucx_eps_close_all(sw_ucx_t *ucx);

/* Lets UCX work, and then does what had to wait for that. True if anything happened. */
bool sw_ucx_progress(sw_ucx_t *ucx);

/* For a link that is closing: lets UCX work, briefly, until `*count` is zero. False if it is not.
 */
bool sw_ucx_drain(sw_ucx_t *ucx, const unsigned *count);

/* ---- registration.c ---------------------------------------------------------------------- */

/* Memory that the NIC may reach. */
typedef struct {
    sw_list_t node;
    const uint8_t *first, *rest, *end;
    unsigned users;
    ucp_mem_h handle;
    void *key; /* packed, once a peer is to read it */
    size_t key_length;
} sw_registration_t;

/* How many bytes transfers may pin without starving UCX's own buffers. Fails if even those would
 * not fit under `ulimit -l`, which UCX does not survive. */
sw_status_t sw_registration_budget(size_t *bytes);

/* NULL if the NIC cannot have it: it is read-only, say, or past the limit on locked memory. */
sw_registration_t *sw_registration_get(sw_ucx_t *ucx, const void *data, size_t length,
                                       bool with_key);
void sw_registration_put(sw_ucx_t *ucx, sw_registration_t *registration);
bool sw_registrations_overlap(const sw_ucx_t *ucx, const void *data, size_t length);

/* ---- packet.c ----------------------------------------------------------------------------- */

typedef struct {
    sw_list_t node; /* in the transport's `flying` or `spare` */
    sw_list_t turn; /* in its endpoint's queue */
    sw_ucx_t *ucx;
    sw_ucx_link_t *link; /* NULL once that is closed */
    bool sending;
    sw_registration_t *remote_read; /* until it is returned */
    size_t length, front_length;
    unsigned id;
    sw_ucx_packet_front_t front;
    alignas(8) uint8_t frames[SW_PACKET_BYTES];
} sw_ucx_packet_t;

sw_ucx_packet_t *sw_ucx_packet_new(sw_ucx_ep_t *ep); /* fails the endpoint if it returns NULL */
void sw_ucx_packet_recycle(sw_ucx_packet_t *packet); /* one that was never sent */
void sw_ucx_packet_send(sw_ucx_ep_t *ep, sw_ucx_packet_t *packet, unsigned id, size_t front_length,
                        size_t length);
void sw_ucx_packet_send_label(sw_ucx_ep_t *ep, unsigned id, sw_ucx_packet_label_t label);
void sw_ucx_packet_end_read(sw_ucx_packet_t *packet);
void sw_ucx_packet_drop(sw_ucx_packet_t *packet); /* from its endpoint's queue */
void sw_ucx_packets_advance(sw_ucx_ep_t *ep);     /* hands the whole queue to UCX */
void sw_ucx_packets_free(sw_ucx_t *ucx);

/* ---- send.c ------------------------------------------------------------------------------- */

sw_status_t sw_ucx_connect(sw_transport_t *base, const void *address, size_t address_length,
                           const void *hello, size_t hello_length, void *owner, sw_link_t **out);
bool sw_ucx_uses(const sw_transport_t *base, const void *data, size_t length);
ucs_status_t sw_ucx_on_read_done(void *context, const void *header, size_t header_length,
                                 void *data, size_t length, const ucp_am_recv_param_t *param);

/* ---- receive.c and backlog.c -------------------------------------------------------------- */

typedef struct {
    sw_link_t base;
    sw_ucx_packet_label_t expected;
    bool broken;
    sw_list_t backlog; /* a frame that awaits its RDMA read, and whatever came after it */
    sw_list_t node;    /* in the transport's `delayed` */
    uint64_t ep_key;   /* of the endpoint that leads back, once that has been needed */
    unsigned reading;
} sw_incoming_t;

ucs_status_t sw_ucx_on_packet(void *context, const void *header, size_t header_length, void *data,
                              size_t length, const ucp_am_recv_param_t *param);
ucs_status_t sw_ucx_on_read(void *context, const void *header, size_t header_length, void *data,
                            size_t length, const ucp_am_recv_param_t *param);

/* `front` is NULL for a packet of whole frames. */
void sw_incoming_deliver(sw_incoming_t *link, const sw_ucx_packet_front_t *front, const void *data,
                         size_t length);
void sw_incoming_break(sw_incoming_t *link, sw_status_t status);

void sw_backlog_add(sw_incoming_t *link, const sw_ucx_packet_front_t *front, const void *data,
                    size_t length);
bool sw_backlogs_advance(sw_ucx_t *ucx); /* true if any moved */
void sw_backlog_drop(sw_incoming_t *link);

#endif
