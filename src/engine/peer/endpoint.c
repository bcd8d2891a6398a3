/* Finding a peer, learning who it is, and opening its link on first use. */
#include "engine/peer/endpoint.h"

#include <inttypes.h>
#include <stdio.h>

sw_status_t sw_node_find(sw_engine_t *engine, uint64_t peer, sw_node_t **node)
{
    *node = sw_map_get(&engine->nodes, peer);
    if (sw_likely(*node))
        return SW_OK;
    sw_fail(SW_ERR_INVALID, "peer %" PRIu64 " is not one of this worker's, or has been closed",
            peer);
    return SW_ERR_INVALID;
}

const char *sw_node_name(const sw_node_t *node)
{
    return node->name ? node->name : "an unconnected peer";
}

const char *sw_node_reason(const sw_node_t *node)
{
    return node->reason ? node->reason : "the peer is gone";
}

void sw_node_abandon(sw_node_t *node, sw_status_t status)
{
    if (node->status == SW_OK) {
        node->status = sw_foreign_failure(status);
        node->reason = strdup(sw_error());
    }
    sw_node_fail(node, status);
}

sw_status_t sw_node_raise(const sw_node_t *node)
{
    if (node->state < SW_NODE_LEAVING)
        return SW_OK;
    return sw_fail(node->status, "%s", sw_node_reason(node));
}

/* Both ends must come to the same answer, so it rests only on what the two cards say. */
static sw_status_t choose_transport(sw_node_t *node, const sw_card_t *card)
{
    sw_engine_t *engine = node->engine;
    bool same_host = card->head.host == engine->host;
    if (same_host && card->head.link <= SW_LINK_SHM && engine->config.link <= SW_LINK_SHM) {
        node->transport = engine->carriers[0].transport;
        return SW_OK;
    }
    if (node->group->network && card->network_length > 0) {
        node->transport = node->group->network;
        return SW_OK;
    }
    return sw_fail(
        SW_ERR_UNSUPPORTED,
        "the peer on %s needs a network link, but %s end was made for one host only: give "
        "both ends `toward`, a device or the same link",
        card->head.host_name, node->group->network ? "its" : "this");
}

static void refresh_ties(sw_node_t *node)
{
    for (unsigned i = 0; node->ties && i <= node->engine->host_count; i++) {
        sw_contact_t *contact = &node->ties[i].contact;
        contact->name = sw_node_name(node);
        contact->max_data = node->transport ? node->transport->max_data : SW_MIN_FRAME_DATA;
        contact->maps = node->transport && node->transport->kind == SW_LINK_SHM;
    }
}

sw_status_t sw_node_meet(sw_node_t *node, const void *bytes, size_t length)
{
    sw_card_t card;
    sw_status_t status = sw_card_read(bytes, length, &card);
    if (status != SW_OK)
        return status;
    if (node->card_bytes)
        return sw_secret_equal(card.head.secret, node->card.head.secret)
                   ? SW_OK
                   : sw_fail(SW_ERR_EXISTS, "%s is already connected to another end", node->name);
    if (node->state != SW_NODE_NEW)
        return sw_fail(SW_ERR_CLOSED, "the peer is closed");
    status = choose_transport(node, &card);
    if (status != SW_OK)
        return status;

    const sw_group_t *group = node->group;
    char name[sizeof(((sw_peer_info_t *)0)->name)];
    snprintf(name, sizeof name, "%s %u (pid %" PRIu64 " on %s)",
             group->domain ? "peer rank" : "peer",
             group->domain ? (unsigned)(node - group->nodes) : node->peer, card.head.program_pid,
             card.head.host_name);
    char *kept_name = strdup(name);
    void *copy = malloc(length);
    if (!kept_name || !copy) {
        free(kept_name);
        free(copy);
        return sw_fail_memory();
    }
    node->name = kept_name;
    node->card_bytes = memcpy(copy, bytes, length);
    sw_card_read(copy, length, &node->card);
    refresh_ties(node);
    node->state = SW_NODE_KNOWN;
    node->engine->crowd_changed = true;
    if (!sw_node_is_self(node))
        sw_list_append(&node->engine->unopened, &node->node);
    return SW_OK;
}

static sw_status_t make_ties(sw_node_t *node)
{
    unsigned count = node->engine->host_count;
    if (node->ties)
        return SW_OK;
    node->ties = calloc(count + 1, sizeof *node->ties);
    if (!node->ties)
        return sw_fail_memory();
    for (unsigned i = 0; i <= count; i++)
        node->ties[i] =
            (sw_tie_t){.contact = {.peer = node->peer,
                                   .status = node->state == SW_NODE_GONE ? node->status : SW_OK,
                                   .reason = node->reason ? node->reason : "",
                                   .flags = node->group->flags},
                       .node = node,
                       .plugin = i < count ? (uint8_t)i : SW_PLUGIN_ENGINE};
    refresh_ties(node);
    return SW_OK;
}

/* A link that cannot be opened fails the peer in the usual way, a little later: it may have sent
 * something before it went, which must be delivered first. */
sw_status_t sw_node_open(sw_node_t *node)
{
    sw_status_t status = make_ties(node);
    /* For good, since a plugin that cannot reach a peer takes it for gone and drops its frame. */
    if (status != SW_OK && node->state == SW_NODE_KNOWN)
        sw_node_fail(node, status);
    if (status != SW_OK || node->state != SW_NODE_KNOWN)
        return status;
    sw_engine_t *engine = node->engine;
    node->state = SW_NODE_OPEN;
    engine->open_others += !sw_node_is_self(node);
    sw_list_remove(&node->node);
    sw_list_append(&engine->linked, &node->node);
    status = sw_hello_send(node);
    if (status != SW_OK)
        sw_node_fail(node, status);
    return SW_OK;
}

sw_status_t sw_node_use(sw_engine_t *engine, uint64_t peer, sw_node_t **node)
{
    sw_status_t status = sw_node_find(engine, peer, node);
    return status != SW_OK || sw_likely((*node)->state == SW_NODE_OPEN) ? status
                                                                        : sw_node_open(*node);
}

sw_status_t sw_node_address(sw_engine_t *engine, uint64_t peer, sw_node_t **node)
{
    sw_status_t status = sw_node_use(engine, peer, node);
    if (status != SW_OK)
        return status;
    if ((*node)->state == SW_NODE_NEW)
        return sw_fail(SW_ERR_INVALID, "peer %" PRIu64 " is not connected yet", peer);
    if ((*node)->state == SW_NODE_CLOSING)
        return sw_fail(SW_ERR_CLOSED, "%s is being closed", sw_node_name(*node));
    return sw_node_raise(*node);
}

sw_status_t sw_host_contact(sw_host_t *host, sw_peer_t peer, sw_contact_t **contact)
{
    sw_node_t *node;
    sw_status_t status = sw_node_use(host->engine, peer, &node);
    if (sw_likely(status == SW_OK))
        *contact = &node->ties[host - host->engine->hosts].contact;
    return status;
}

/* A death shows only on an open link. One is enough to know that somebody could still answer a wait
 * for any peer, and when that one goes the next is opened. */
void sw_witness_ensure(sw_engine_t *engine)
{
    if (engine->expects_any && engine->open_others == 0 && !sw_list_empty(&engine->unopened))
        sw_node_open(sw_list_first(&engine->unopened, sw_node_t, node));
}

sw_status_t sw_host_expect_any(sw_host_t *host)
{
    sw_engine_t *engine = host->engine;
    engine->expects_any = true;
    sw_witness_ensure(engine);
    return engine->last_gone ? sw_node_raise(engine->last_gone) : SW_OK;
}

void sw_node_query(const sw_node_t *node, sw_peer_info_t *info)
{
    memset(info, 0, sizeof *info);
    info->status = node->state >= SW_NODE_LEAVING ? node->status : SW_OK;
    snprintf(info->name, sizeof info->name, "%s", sw_node_name(node));
    if (node->transport) {
        info->link = node->transport->kind;
        snprintf(info->transport, sizeof info->transport, "%s", node->transport->name);
    }
    if (node->out && node->out->ops->describe)
        node->out->ops->describe(node->out, info);
}
