/* How two workers talk. A link carries frames one way, in order, and begins with a hello that only
 * the engine understands; each side opens its own, so two can never race to connect. A transport
 * makes links of one kind. */
#ifndef SW_LINK_LINK_H
#define SW_LINK_LINK_H

#include "base/poller.h"
#include "net/encryption.h"
#include "net/route.h"

#include <sidewire/plugin.h>

#define SW_MAX_HELLO 4096

/* How far ahead of its writes a sender starts taking lines away from the reader's cache. Stores
 * that miss wait for one another, and prefetches do not. */
#define SW_CLAIM_AHEAD 384

/* The frame's head follows it, and then its data. */
typedef struct {
    uint8_t plugin, kind;
    uint16_t head_length;
    uint32_t data_length;
} sw_frame_header_t;

static inline size_t sw_frame_bytes(sw_frame_header_t header)
{
    return sizeof header + header.head_length + header.data_length;
}

typedef struct sw_transport sw_transport_t;

typedef struct sw_link {
    const struct sw_link_ops *ops;
    sw_transport_t *transport;
    void *owner;          /* the engine's, handed back with each event */
    struct sw_link *back; /* beside an incoming link's owner: the link to that peer, or NULL */
    uint64_t proved;      /* for an incoming TCP link, the name of the credential that it holds */
    /* Within a host: set once the other side has closed it, which the `lost` event says later. */
    const _Atomic uint32_t *ended;
    int pid; /* within a host: the process that an outgoing link leads to, or zero */

    /* From a commit until the next reserve or flush, a link may offer room for more frames. The
     * engine then writes them there, each padded to 8 bytes, and moves the cursor without any call.
     */
    uint8_t *cursor, *limit;
    uint8_t *pending; /* the engine's: where the cursor goes if the reserved frame is committed */
} sw_link_t;

typedef struct sw_link_ops {
    /* Room for a whole frame, or NULL when full. It may be abandoned instead of committed. */
    void *(*reserve)(sw_link_t *link, size_t bytes);
    void (*commit)(sw_link_t *link, size_t bytes);

    /* Optional: sends `data` from where it lies, which must not change meanwhile; `ahead` more
     * bytes of the transfer follow it there. SW_ERR_AGAIN when full, and SW_ERR_UNSUPPORTED if this
     * memory has to be copied. */
    sw_status_t (*send_zero_copy)(sw_link_t *link, sw_frame_header_t header, const void *head,
                                  const void *data, uint64_t ahead);

    /* Optional: instead of the caller filling `room`, in a frame that it is about to commit, the
     * link reads `data` from where it lies by the next flush. False if it will not. */
    bool (*gather)(sw_link_t *link, void *room, const void *data, size_t length);

    /* Ends a pass: what was committed gets on its way, and a sleeping peer is woken. With no frames
     * it is woken only if it is watching memory. */
    void (*flush)(sw_link_t *link, bool frames);

    /* Whether everything flushed has left this worker's hands. */
    bool (*idle)(const sw_link_t *link);

    /* Optional, for links within a host. A descriptor given before a frame is committed can be
     * taken, from the incoming link, once that frame arrives; -1 if it was lost. */
    sw_status_t (*give_fd)(sw_link_t *link, int fd);
    int (*take_fd)(sw_link_t *link);

    /* Optional: corrects `transport`, where a transport has more than one way. */
    void (*describe)(const sw_link_t *link, sw_peer_info_t *info);

    /* Never from within an event. `dead` says that the peer no longer answers. */
    void (*close)(sw_link_t *link, bool dead);
} sw_link_ops_t;

/* What a TCP link must prove before anything else is read from it. */
typedef struct {
    uint64_t name; /* which tells nothing of the secret */
    sw_key_t secret;
    bool encrypted;
} sw_credential_t;

typedef struct {
    /* That of the end which an outgoing link calls; and that of one of this worker's ends. */
    sw_status_t (*theirs)(void *owner, sw_credential_t *credential);
    bool (*ours)(void *context, uint64_t name, sw_credential_t *credential);
    /* The worker that was called has no open end that admits this link. */
    void (*refused)(void *owner);
} sw_credentials_t;

typedef struct {
    void *context;
    /* Sets the link's owner to keep it; otherwise the transport drops it. */
    void (*hello)(void *context, sw_link_t *incoming, const void *bytes, size_t length);
    /* Lengths are already checked. False asks for a break, which a transport may ignore. */
    bool (*frame)(void *owner, sw_frame_header_t header, const void *head, const void *data);
    /* With the reason in sw_error(). Frames that were already on their way may still follow. */
    void (*lost)(void *owner, sw_status_t status);
    /* Frames packed one after another, each padded to 8 bytes. Returns how many bytes it took,
     * which is all unless it clears `*more` to ask for a break; or SW_MALFORMED. */
    size_t (*frames)(void *owner, const uint8_t *bytes, size_t length, bool *more);
    /* Where a frame's data belongs, and how much of its transfer follows there; or NULL. Asked at
     * most once, before the frame is delivered, and no earlier one is still to be delivered unless
     * it had bytes ahead. */
    void *(*land)(void *owner, sw_frame_header_t header, const void *head, uint64_t *ahead);
    /* If not zero, the frame may be delivered as several with the same head, each but the last with
     * a multiple of so many bytes of its data, and `land` may be asked about it again. */
    uint32_t (*grain)(void *owner, sw_frame_header_t header);
} sw_link_events_t;

#define SW_MALFORMED SIZE_MAX

typedef struct {
    /* Does not wait for the other side. */
    sw_status_t (*connect)(sw_transport_t *transport, const void *address, size_t address_length,
                           const void *hello, size_t hello_length, void *owner, sw_link_t **link);

    /* Delivers what has arrived. True if anything happened. */
    bool (*poll)(sw_transport_t *transport);

    /* From arm to disarm, an arrival or new room makes a watched descriptor readable. The engine
     * polls once in between, before it sleeps. False if it must not sleep. */
    bool (*arm)(sw_transport_t *transport, bool watching);
    void (*disarm)(sw_transport_t *transport);

    /* Optional: whether it is still reading or writing any of this memory. */
    bool (*uses)(const sw_transport_t *transport, const void *data, size_t length);

    /* After its links are closed. */
    void (*destroy)(sw_transport_t *transport);
} sw_transport_ops_t;

struct sw_transport {
    const sw_transport_ops_t *ops;
    sw_link_kind_t kind;
    uint32_t max_data;       /* in one frame */
    uint32_t zero_copy_from; /* the size at which zero copy beats copying */
    const void *address;     /* what another worker's connect takes */
    size_t address_length;
    char name[SW_DEVICE_MAX]; /* such as "tcp/eth0" */
    int fd;                   /* for the engine to sleep on, or -1 if it uses the poller itself */
};

sw_status_t sw_shm_open(sw_poller_t *poller, const sw_link_events_t *events,
                        sw_transport_t **transport);

/* Listens at the route's address. Connecting may take `timeout_ms`. */
sw_status_t sw_tcp_open(const sw_route_t *route, uint32_t timeout_ms,
                        const sw_link_events_t *events, const sw_credentials_t *credentials,
                        sw_transport_t **transport);

/* Loads the UCX module. With `own_process`, UCX's process-wide settings are ours to choose. */
sw_status_t sw_rdma_open(const sw_route_t *route, bool own_process, const sw_link_events_t *events,
                         sw_transport_t **transport);

/* The module's one entry point. */
typedef sw_status_t sw_ucx_open_fn(const sw_route_t *route, bool own_process,
                                   const sw_link_events_t *events, sw_transport_t **transport);

#endif
