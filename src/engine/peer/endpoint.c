/* Finding a peer, learning who it is, and opening its link on first use. */
#include "engine/peer/endpoint.h"

#include <inttypes.h>
#include <stdio.h>

sw_status_t sw_ep_find(sw_engine_t *engine, uint64_t peer, sw_ep_t **ep)
{
    *ep = sw_map_get(&engine->peers.eps, peer);
    if (sw_likely(*ep))
        return SW_OK;
    sw_fail(SW_ERR_INVALID, "peer %" PRIu64 " is not one of this worker's, or has been closed",
            peer);
    return SW_ERR_INVALID;
}

const char *sw_ep_name(const sw_ep_t *ep)
{
    return ep->name ? ep->name : "an unconnected peer";
}

const char *sw_ep_reason(const sw_ep_t *ep)
{
    return ep->reason ? ep->reason : "the peer is gone";
}

void sw_ep_abandon(sw_ep_t *ep, sw_status_t status)
{
    if (ep->status == SW_OK) {
        ep->status = sw_foreign_failure(status);
        ep->reason = strdup(sw_error());
    }
    sw_ep_fail(ep, status);
}

sw_status_t sw_ep_raise(const sw_ep_t *ep)
{
    if (ep->state < SW_EP_LEAVING)
        return SW_OK;
    return sw_fail(ep->status, "%s", sw_ep_reason(ep));
}

static void refresh_plugin_eps(sw_ep_t *ep)
{
    for (unsigned i = 0; ep->plugin_eps && i <= ep->engine->host_count; i++) {
        sw_contact_t *contact = &ep->plugin_eps[i].contact;
        contact->name = sw_ep_name(ep);
        contact->max_data = ep->transport ? ep->transport->max_data : SW_MIN_FRAME_DATA;
        contact->maps = ep->transport && ep->transport->kind == SW_LINK_SHM;
    }
}

sw_status_t sw_ep_meet(sw_ep_t *ep, const void *bytes, size_t length)
{
    sw_worker_addr_t addr;
    sw_status_t status = sw_worker_addr_read(bytes, length, &addr);
    if (status != SW_OK)
        return status;
    if (ep->addr_bytes)
        return sw_secret_equal(addr.head.secret, ep->addr.head.secret)
                   ? SW_OK
                   : sw_fail(SW_ERR_EXISTS, "%s is already connected to another end", ep->name);
    if (ep->state != SW_EP_NEW)
        return sw_fail(SW_ERR_CLOSED, "the peer is closed");
    status = sw_transport_choose(ep, &addr);
    if (status != SW_OK)
        return status;

    const sw_group_t *group = ep->group;
    char name[sizeof(((sw_peer_info_t *)0)->name)];
    snprintf(name, sizeof name, "%s %u (pid %" PRIu64 " on %s)",
             group->domain ? "peer rank" : "peer",
             group->domain ? (unsigned)(ep - group->eps) : ep->peer, addr.head.program_pid,
             addr.head.host_name);
    char *kept_name = strdup(name);
    void *copy = malloc(length);
    if (!kept_name || !copy) {
        free(kept_name);
        free(copy);
        return sw_fail_memory();
    }
    ep->name = kept_name;
    ep->addr_bytes = memcpy(copy, bytes, length);
    sw_worker_addr_read(copy, length, &ep->addr);
    refresh_plugin_eps(ep);
    ep->state = SW_EP_KNOWN;
    sw_ep_note_change(ep);
    if (!sw_ep_is_self(ep))
        sw_list_append(&ep->engine->peers.unopened, &ep->node);
    return SW_OK;
}

static sw_status_t make_plugin_eps(sw_ep_t *ep)
{
    unsigned count = ep->engine->host_count;
    if (ep->plugin_eps)
        return SW_OK;
    ep->plugin_eps = calloc(count + 1, sizeof *ep->plugin_eps);
    if (!ep->plugin_eps)
        return sw_fail_memory();
    for (unsigned i = 0; i <= count; i++)
        ep->plugin_eps[i] =
            (sw_plugin_ep_t){.contact = {.peer = ep->peer,
                                         .status = ep->state == SW_EP_GONE ? ep->status : SW_OK,
                                         .reason = ep->reason ? ep->reason : "",
                                         .flags = ep->group->flags},
                             .ep = ep,
                             .plugin = i < count ? (uint8_t)i : SW_PLUGIN_ENGINE};
    refresh_plugin_eps(ep);
    return SW_OK;
}

/* A link that cannot be opened fails the peer in the usual way, a little later: it may have sent
 * something before it went, which must be delivered first. */
sw_status_t sw_ep_open(sw_ep_t *ep)
{
    sw_status_t status = make_plugin_eps(ep);
    /* For good, since a plugin that cannot reach a peer takes it for gone and drops its frame. */
    if (status != SW_OK && ep->state == SW_EP_KNOWN)
        sw_ep_fail(ep, status);
    if (status != SW_OK || ep->state != SW_EP_KNOWN)
        return status;
    sw_engine_t *engine = ep->engine;
    ep->state = SW_EP_OPEN;
    engine->peers.open_others += !sw_ep_is_self(ep);
    sw_list_remove(&ep->node);
    sw_list_append(&engine->peers.linked, &ep->node);
    status = sw_hello_send(ep);
    if (status != SW_OK)
        sw_ep_fail(ep, status);
    return SW_OK;
}

sw_status_t sw_ep_use(sw_engine_t *engine, uint64_t peer, sw_ep_t **ep)
{
    sw_status_t status = sw_ep_find(engine, peer, ep);
    return status != SW_OK || sw_likely((*ep)->state == SW_EP_OPEN) ? status : sw_ep_open(*ep);
}

sw_status_t sw_ep_address(sw_engine_t *engine, uint64_t peer, sw_ep_t **ep)
{
    sw_status_t status = sw_ep_use(engine, peer, ep);
    if (status != SW_OK)
        return status;
    if ((*ep)->state == SW_EP_NEW)
        return sw_fail(SW_ERR_INVALID, "peer %" PRIu64 " is not connected yet", peer);
    if ((*ep)->state == SW_EP_CLOSING)
        return sw_fail(SW_ERR_CLOSED, "%s is being closed", sw_ep_name(*ep));
    return sw_ep_raise(*ep);
}

sw_status_t sw_host_contact(sw_host_t *host, sw_peer_t peer, sw_contact_t **contact)
{
    sw_ep_t *ep;
    sw_status_t status = sw_ep_use(host->engine, peer, &ep);
    if (sw_likely(status == SW_OK))
        *contact = &ep->plugin_eps[host - host->engine->hosts].contact;
    return status;
}

/* A death shows only on an open link. One is enough to know that somebody could still answer a wait
 * for any peer, and when that one goes the next is opened. */
void sw_ep_keep_one_open(sw_engine_t *engine)
{
    if (engine->peers.expects_any && engine->peers.open_others == 0 &&
        !sw_list_empty(&engine->peers.unopened))
        sw_ep_open(sw_list_first(&engine->peers.unopened, sw_ep_t, node));
}

sw_status_t sw_host_expect_any(sw_host_t *host)
{
    sw_engine_t *engine = host->engine;
    engine->peers.expects_any = true;
    sw_ep_keep_one_open(engine);
    return engine->peers.last_gone ? sw_ep_raise(engine->peers.last_gone) : SW_OK;
}

void sw_ep_describe(const sw_ep_t *ep)
{
    sw_peer_stats_t *counters = ep->counters;
    if (counters->peer != ep->peer || counters->state == ep->state)
        return;
    sw_peer_info_t info;
    sw_ep_query(ep, &info);
    counters->state = ep->state;
    counters->status = info.status;
    counters->encrypted = (uint8_t)info.encrypted;
    memcpy(counters->transport, info.transport, sizeof counters->transport);
    memcpy(counters->name, info.name, sizeof counters->name - 1);
}

/* What follows from all the peers together takes a look at each, so among many it waits until a
 * fair share of them has changed, or for the next beat. */
void sw_ep_note_change(const sw_ep_t *ep)
{
    enum { SHARE = 16 };
    sw_peers_t *peers = &ep->engine->peers;
    sw_ep_describe(ep);
    peers->changed |= ++peers->changes * SHARE >= peers->eps.count;
}

void sw_ep_query(const sw_ep_t *ep, sw_peer_info_t *info)
{
    memset(info, 0, sizeof *info);
    info->status = ep->state >= SW_EP_LEAVING ? ep->status : SW_OK;
    snprintf(info->name, sizeof info->name, "%s", sw_ep_name(ep));
    if (ep->transport) {
        info->link = ep->transport->kind;
        info->encrypted = info->link == SW_LINK_TCP && ep->group->encryption.on;
        snprintf(info->transport, sizeof info->transport, "%s", ep->transport->name);
    }
    if (ep->out && ep->out->ops->describe)
        ep->out->ops->describe(ep->out, info);
}
