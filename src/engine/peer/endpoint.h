/* The engine's record of its peers. A group is the peers that one secret admits: a domain's ranks,
 * or a connection's other end. Each peer is an endpoint, with a pair of links of its own. */
#ifndef SW_ENGINE_PEER_ENDPOINT_H
#define SW_ENGINE_PEER_ENDPOINT_H

#include "engine/core/core.h"
#include "engine/peer/worker_address.h"

typedef enum {
    SW_EP_NEW,     /* the other end is not known yet */
    SW_EP_KNOWN,   /* known, and not used yet */
    SW_EP_OPEN,    /* commands may be addressed to it */
    SW_EP_CLOSING, /* finishing those that were */
    SW_EP_LEAVING, /* gone for plugins, while its last frames get out */
    SW_EP_GONE
} sw_ep_state_t;

/* The engine's own frames. */
enum {
    SW_FRAME_PING,
    SW_FRAME_PONG,
    SW_FRAME_BYE,    /* a status, and a reason as data */
    SW_FRAME_IMPORT, /* this and the next three: see src/engine/share */
    SW_FRAME_EXPORT,
    SW_FRAME_RECALL,
    SW_FRAME_UNIMPORT
};

/* A contact, with what its plugin does not see. */
typedef struct {
    sw_contact_t contact;
    struct sw_ep *ep;
    uint8_t plugin;
} sw_plugin_ep_t;

/* What src/engine/queue keeps for an endpoint. */
typedef struct {
    sw_list_t pending;      /* commands that wait their turn */
    sw_list_t pending_node; /* in the engine's `pending_eps` */
    sw_list_t watchers;
} sw_ep_queue_t;

typedef enum { SW_BY_WORKER, SW_BY_PROGRAM, SW_IMPORTERS } sw_importer_t;

/* What src/engine/share keeps. */
typedef struct {
    sw_map_t imports[SW_IMPORTERS], exports; /* by key */
    struct sw_import *recent_import;         /* the last one used, or NULL */
    uint64_t refused_keys[4]; /* the latest few, so that a waiting command need not ask again */
    unsigned refusals, asking;
    bool hung_up; /* its worker has ended or closed its links, and so writes no more */
    enum { SW_UNTRIED, SW_READABLE, SW_UNREADABLE } readable; /* its program: see fetch.c */
} sw_ep_share_t;

/* What src/engine/connect keeps. */
typedef struct {
    struct sw_handshake *handshake; /* if it came from a listener or from dialing */
    bool established;               /* its hello has come, and the handshake is over */
} sw_ep_connect_t;

typedef struct sw_ep {
    sw_engine_t *engine;
    sw_ep_state_t state;
    sw_peer_t peer;
    sw_link_t *out, *in;
    sw_plugin_ep_t *plugin_eps;      /* once used: one for each plugin, and last the engine's */
    uint8_t plugins[SW_MAX_PLUGINS]; /* from its plugin numbers to ours */

    sw_ep_queue_t queue;
    sw_ep_share_t share;
    sw_ep_connect_t connect;

    sw_list_t dirty;
    bool wrote;
    size_t reserved;                /* bytes of the frame being written */
    struct sw_backlog_frame *draft; /* that frame, if the link had no room for it */
    sw_list_t backlog;
    uint64_t frames_in;
    sw_peer_stats_t *counters; /* on the stats page */

    struct sw_group *group;
    sw_transport_t *transport;
    void *addr_bytes;
    sw_worker_addr_t addr;
    char *name;
    bool heard;          /* its hello has come */
    sw_list_t node;      /* in the engine's `unopened` or `linked` */
    sw_list_t unsettled; /* in the engine's list of that name */

    sw_status_t status; /* why it is, or is about to be, gone */
    char *reason;
    bool discarding; /* its frames are ignored */
    bool said_bye;   /* the other end did */
    bool answered;   /* or can no longer */
    sw_deadline_t deadline;
    uint64_t frames_at_beat;
    unsigned silent_beats;
} sw_ep_t;

typedef struct sw_group {
    uint8_t secret[SW_SECRET_BYTES];
    bool domain, closing;
    bool refusal; /* made only to tell a stranger no, and unknown to the program */
    uint32_t rank, size, flags;
    sw_transport_t *tcp, *rdma; /* both NULL if it is for this host alone */
    sw_encryption_t encryption;
    uint32_t key_check;
    sw_ep_t eps[];
} sw_group_t;

static inline sw_plugin_ep_t *sw_plugin_ep_of(sw_contact_t *contact)
{
    return sw_container(contact, sw_plugin_ep_t, contact);
}

static inline sw_contact_t *sw_ep_contact(sw_ep_t *ep)
{
    return &ep->plugin_eps[ep->engine->host_count].contact;
}

/* The peer's endpoint, which is open unless it was the last one used; or NULL. */
SW_ALWAYS_INLINE sw_ep_t *sw_ep_recall(sw_engine_t *engine, sw_peer_t peer)
{
    sw_ep_t *ep = engine->peers.recent;
    if (sw_unlikely(!ep || ep->peer != peer)) {
        ep = sw_map_get(&engine->peers.eps, peer);
        if (!ep || ep->state != SW_EP_OPEN)
            return NULL;
        engine->peers.recent = ep;
    }
    return ep;
}

/* The same, if it is open and no command is waiting for it. */
SW_ALWAYS_INLINE sw_ep_t *sw_ep_ready(sw_engine_t *engine, sw_peer_t peer)
{
    sw_ep_t *ep = sw_ep_recall(engine, peer);
    return sw_likely(ep && ep->state == SW_EP_OPEN && sw_list_empty(&ep->queue.pending)) ? ep
                                                                                         : NULL;
}

/* The key of a group in the engine's map. */
static inline uint64_t sw_secret_name(const uint8_t *secret)
{
    uint64_t name;
    memcpy(&name, secret, sizeof name);
    return name | 1;
}

static inline bool sw_ep_is_self(const sw_ep_t *ep)
{
    return ep->group->domain && ep == &ep->group->eps[ep->group->rank];
}

/* group.c: groups coming and going. `ranks` is zero for a connection. */
sw_status_t sw_group_add(sw_engine_t *engine, uint32_t ranks, uint32_t rank, uint32_t flags,
                         sw_group_t **group);
sw_status_t sw_group_address(sw_engine_t *engine, const sw_group_t *group, bool with_blobs,
                             sw_message_t *addr);
sw_group_t *sw_group_find(sw_engine_t *engine, const uint8_t *secret);
sw_status_t sw_group_close(sw_group_t *group); /* SW_ERR_AGAIN until it is freed */
void sw_group_free(sw_group_t *group);

/* endpoint.c: finding, meeting and opening. */
sw_status_t sw_ep_find(sw_engine_t *engine, uint64_t peer, sw_ep_t **ep);
sw_status_t sw_ep_meet(sw_ep_t *ep, const void *addr, size_t length);
sw_status_t sw_ep_open(sw_ep_t *ep);
sw_status_t sw_ep_use(sw_engine_t *engine, uint64_t peer, sw_ep_t **ep);     /* even a gone one */
sw_status_t sw_ep_address(sw_engine_t *engine, uint64_t peer, sw_ep_t **ep); /* an open one */
sw_status_t sw_ep_raise(const sw_ep_t *ep); /* its failure, once it is gone */
const char *sw_ep_name(const sw_ep_t *ep);
const char *sw_ep_reason(const sw_ep_t *ep);
void sw_ep_abandon(sw_ep_t *ep, sw_status_t status); /* it never connected; see sw_error() */
void sw_ep_query(const sw_ep_t *ep, sw_peer_info_t *info);
void sw_ep_describe(const sw_ep_t *ep);    /* in its row of the stats page */
void sw_ep_note_change(const sw_ep_t *ep); /* it has been met, or is gone */
void sw_ep_keep_one_open(sw_engine_t *engine);

/* transports.c. The second gives a group the networks of a device. */
sw_status_t sw_transports_open_local(sw_engine_t *engine);
sw_status_t sw_group_attach(sw_engine_t *engine, sw_group_t *group, const char *device,
                            const sw_encryption_t *encryption);
sw_status_t sw_transport_choose(sw_ep_t *ep, const sw_worker_addr_t *addr);
bool sw_transports_use(const sw_engine_t *engine, const void *data, size_t length);
void sw_transports_close(sw_engine_t *engine);

/* hello.c */
sw_status_t sw_hello_send(sw_ep_t *ep);
void sw_hello_receive(void *engine, sw_link_t *incoming, const void *bytes, size_t length);
sw_status_t sw_hello_credential(void *ep, sw_credential_t *credential);
bool sw_hello_find_credential(void *engine, uint64_t name, sw_credential_t *credential);

/* frame.c */
/* Reserves and commits a small frame, if the link is packing; it must be filled in at once. */
void *sw_frame_pack(sw_ep_t *ep, sw_frame_header_t header);
void sw_frames_flush(sw_ep_t *ep);
void sw_frames_drop(sw_ep_t *ep);

/* disconnect.c: how peers fail and close. A failure's reason is in sw_error(). */
void sw_ep_fail(void *owner, sw_status_t status);
void sw_ep_refused(void *owner);
void sw_ep_close(sw_ep_t *ep);
void sw_ep_bye(sw_ep_t *ep, const sw_frame_t *frame);
void sw_ep_cut(sw_ep_t *ep); /* closes its links for good, and tells no plugin yet */
void sw_ep_sever(sw_ep_t *ep);
void sw_eps_settle(sw_engine_t *engine);
void sw_eps_beat(sw_engine_t *engine);

#endif
