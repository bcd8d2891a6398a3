/* The engine's record of its peers. A group is the peers that one secret admits: a domain's ranks,
 * or a connection's other end. Each peer is a node, with a pair of links of its own. */
#ifndef SW_ENGINE_PEER_ENDPOINT_H
#define SW_ENGINE_PEER_ENDPOINT_H

#include "engine/core/core.h"
#include "engine/peer/worker_address.h"

typedef enum {
    SW_NODE_NEW,     /* the other end is not known yet */
    SW_NODE_KNOWN,   /* known, and not used yet */
    SW_NODE_OPEN,    /* commands may be addressed to it */
    SW_NODE_CLOSING, /* finishing those that were */
    SW_NODE_LEAVING, /* gone for plugins, while its last frames get out */
    SW_NODE_GONE
} sw_node_state_t;

/* The engine's own frames. */
enum {
    SW_FRAME_PING,
    SW_FRAME_PONG,
    SW_FRAME_BYE, /* a status, and a reason as data */
    SW_FRAME_MAP_ASK,
    SW_FRAME_MAP_GIVE,
    SW_FRAME_UNMAP,
    SW_FRAME_UNMAPPED
};

/* A contact, with what its plugin does not see. */
typedef struct {
    sw_contact_t contact;
    struct sw_node *node;
    uint8_t plugin;
} sw_tie_t;

typedef struct sw_node {
    sw_engine_t *engine;
    sw_node_state_t state;
    sw_link_t *out, *in;
    sw_tie_t *ties;                  /* once used: one for each plugin, and last the engine's */
    uint8_t plugins[SW_MAX_PLUGINS]; /* from its plugin numbers to ours */
    sw_list_t lane, held;            /* commands waiting their turn; in the engine's `held_nodes` */

    sw_list_t dirty;
    bool wrote;
    size_t reserved;         /* bytes of the frame being written */
    struct sw_parked *draft; /* that frame, if the link had no room for it */
    sw_list_t parked;
    uint64_t frames_in;
    sw_row_t *row; /* on the board */

    sw_map_t imports, exports;       /* mapped regions, by key */
    struct sw_import *recent_import; /* the last one used, or NULL */
    uint64_t refused_keys[4]; /* the latest few, so that a waiting command need not ask again */
    unsigned refusals, asking;
    enum { SW_UNTRIED, SW_READABLE, SW_UNREADABLE } readable; /* its program: see fetch.c */

    struct sw_group *group;
    sw_peer_t peer;
    sw_transport_t *transport;
    void *card_bytes;
    sw_card_t card;
    char *name;
    struct sw_handshake *handshake; /* if it came from a listener or from dialing */
    bool heard, established;        /* its hello has come; and the handshake is over too */
    sw_list_t watchers;
    sw_list_t node;      /* in the engine's `unopened` or `linked` */
    sw_list_t unsettled; /* in the engine's list of that name */

    sw_status_t status; /* why it is, or is about to be, gone */
    char *reason;
    bool deaf;     /* its frames are ignored */
    bool said_bye; /* the other end did */
    bool answered; /* or can no longer */
    sw_deadline_t deadline;
    uint64_t frames_at_beat;
    unsigned silent_beats;
} sw_node_t;

typedef struct sw_group {
    uint8_t secret[SW_SECRET_BYTES];
    bool domain, closing;
    bool refusal; /* made only to tell a stranger no, and unknown to the program */
    uint32_t rank, size, flags;
    sw_transport_t *network; /* NULL if it is for this host alone */
    sw_node_t nodes[];
} sw_group_t;

static inline sw_tie_t *sw_tie_of(sw_contact_t *contact)
{
    return sw_container(contact, sw_tie_t, contact);
}

static inline sw_contact_t *sw_node_contact(sw_node_t *node)
{
    return &node->ties[node->engine->host_count].contact;
}

/* The peer's node, if it is open and no command is waiting for it. */
SW_ALWAYS_INLINE sw_node_t *sw_node_ready(sw_engine_t *engine, sw_peer_t peer)
{
    sw_node_t *node = engine->recent;
    if (sw_unlikely(!node || node->peer != peer)) {
        node = sw_map_get(&engine->nodes, peer);
        if (!node || node->state != SW_NODE_OPEN)
            return NULL;
        engine->recent = node;
    }
    return sw_likely(node->state == SW_NODE_OPEN && sw_list_empty(&node->lane)) ? node : NULL;
}

static inline bool sw_node_is_self(const sw_node_t *node)
{
    return node->group->domain && node == &node->group->nodes[node->group->rank];
}

/* group.c: groups coming and going. `ranks` is zero for a connection; `device` may be empty. */
sw_status_t sw_group_add(sw_engine_t *engine, uint32_t ranks, uint32_t rank, uint32_t flags,
                         const char *device, sw_group_t **group);
sw_status_t sw_group_card(sw_engine_t *engine, const sw_group_t *group, bool with_blobs,
                          sw_message_t *card);
sw_group_t *sw_group_find(sw_engine_t *engine, const uint8_t *secret);
sw_status_t sw_group_close(sw_group_t *group); /* SW_ERR_AGAIN until it is freed */
void sw_group_free(sw_group_t *group);

/* node.c: finding, meeting and opening. */
sw_status_t sw_node_find(sw_engine_t *engine, uint64_t peer, sw_node_t **node);
sw_status_t sw_node_meet(sw_node_t *node, const void *card, size_t length);
sw_status_t sw_node_open(sw_node_t *node);
sw_status_t sw_node_use(sw_engine_t *engine, uint64_t peer, sw_node_t **node); /* even a gone one */
sw_status_t sw_node_address(sw_engine_t *engine, uint64_t peer, sw_node_t **node); /* an open one */
sw_status_t sw_node_raise(const sw_node_t *node); /* its failure, once it is gone */
const char *sw_node_name(const sw_node_t *node);
const char *sw_node_reason(const sw_node_t *node);
void sw_node_abandon(sw_node_t *node, sw_status_t status); /* it never connected; see sw_error() */
void sw_node_query(const sw_node_t *node, sw_peer_info_t *info);
void sw_witness_ensure(sw_engine_t *engine);

/* hello.c */
sw_status_t sw_hello_send(sw_node_t *node);
void sw_hello_receive(void *engine, sw_link_t *incoming, const void *bytes, size_t length);

/* connect.c: completes what awaits the peer, if it is established by now. */
void sw_node_announce(sw_node_t *node);

/* handshake.c. The first takes what has arrived, and says whether the request has its answer. */
bool sw_handshake_poll(struct sw_handshake *shake);
void sw_handshake_forget(struct sw_handshake *shake);

/* frame.c */
bool sw_frame_receive(void *owner, sw_frame_header_t header, const void *head, const void *data);
/* Reserves and commits a small frame, if the link is packing; it must be filled in at once. */
void *sw_frame_pack(sw_node_t *node, sw_frame_header_t header);
void sw_frames_flush(sw_node_t *node);
void sw_frames_drop(sw_node_t *node);

/* parting.c: how peers fail and close. A failure's reason is in sw_error(). */
void sw_node_fail(void *owner, sw_status_t status);
void sw_node_close(sw_node_t *node);
void sw_node_bye(sw_node_t *node, const sw_frame_t *frame);
void sw_node_cut(sw_node_t *node); /* closes its links for good, and tells no plugin yet */
void sw_node_sever(sw_node_t *node);
void sw_nodes_settle(sw_engine_t *engine);
void sw_nodes_beat(sw_engine_t *engine);

/* mapping.c */
sw_status_t sw_mapping_frame(sw_node_t *node, const sw_frame_t *frame);
void sw_mapping_recall(sw_engine_t *engine, uint64_t key);
const sw_node_t *sw_mapping_holder(const sw_engine_t *engine, uint64_t key);
void sw_mappings_drop(sw_node_t *node);

/* crowd.c */
void sw_crowd_update(sw_engine_t *engine);

#endif
