#include "base/system.h"
#include "engine/peer/endpoint.h"

#include <unistd.h>

enum { MAX_PEERS = 1 << 20 };

sw_group_t *sw_group_find(sw_engine_t *engine, const uint8_t *secret)
{
    sw_group_t *group = sw_map_get(&engine->peers.groups, sw_secret_name(secret));
    return group && sw_secret_equal(group->secret, secret) ? group : NULL;
}

static sw_status_t add_ep(sw_engine_t *engine, sw_group_t *group, sw_ep_t *ep)
{
    *ep = (sw_ep_t){.engine = engine, .group = group, .peer = ++engine->peers.last_peer};
    sw_list_t *lists[] = {&ep->queue.pending, &ep->queue.pending_node, &ep->dirty,
                          &ep->backlog,       &ep->queue.watchers,     &ep->node,
                          &ep->unsettled};
    for (size_t i = 0; i < sw_count(lists); i++)
        sw_list_init(lists[i]);
    ep->counters = sw_stats_add_peer(&engine->page->stats, ep->peer);
    group->size++;
    if (!sw_ep_is_self(ep)) {
        engine->peers.live_others++;
        engine->peers.last_gone = NULL;
    }
    return sw_map_put(&engine->peers.eps, ep->peer, ep);
}

sw_status_t sw_group_add(sw_engine_t *engine, uint32_t ranks, uint32_t rank, uint32_t flags,
                         sw_group_t **out)
{
    uint32_t size = ranks ? ranks : 1;
    if (size > SW_MAX_RANKS || rank >= size)
        return sw_fail(SW_ERR_LIMIT, "a domain has 1 to %u ranks", SW_MAX_RANKS);
    if (engine->peers.eps.count + size > MAX_PEERS || engine->peers.last_peer >= SW_PEER_ANY - size)
        return sw_fail(SW_ERR_LIMIT, "a worker has at most %d peers at once, and 2^32 - 2 in all",
                       MAX_PEERS);

    sw_status_t status = sw_transports_open_local(engine);
    if (status != SW_OK)
        return status;

    sw_group_t *group = malloc(sizeof *group + size * sizeof group->eps[0]);
    if (!group)
        return sw_fail_memory();
    *group = (sw_group_t){.domain = ranks != 0, .rank = rank, .flags = flags};
    status = sw_random(group->secret, sizeof group->secret);
    if (status == SW_OK)
        status = sw_map_put(&engine->peers.groups, sw_secret_name(group->secret), group);
    if (status != SW_OK) {
        free(group);
        return status;
    }
    while (group->size < size && status == SW_OK)
        status = add_ep(engine, group, &group->eps[group->size]);
    if (status != SW_OK) {
        sw_group_free(group);
        return status;
    }
    *out = group;
    return SW_OK;
}

static sw_status_t gather_blobs(sw_engine_t *engine, sw_message_t *blobs)
{
    for (unsigned i = 0; i < engine->host_count; i++) {
        sw_host_t *host = &engine->hosts[i];
        if (!host->plugin.publish)
            continue;
        uint8_t blob[SW_MAX_BLOB];
        size_t length = sizeof blob;
        sw_status_t status = host->plugin.publish(host->state, blob, &length);
        if (status != SW_OK)
            return sw_fail(sw_foreign_failure(status), "plugin %s cannot publish: %s",
                           host->plugin.name, sw_error());
        sw_add_string(blobs, host->plugin.name);
        sw_add_bytes(blobs, blob, sw_min(length, sizeof blob));
    }
    return sw_message_check(blobs);
}

sw_status_t sw_group_address(sw_engine_t *engine, const sw_group_t *group, bool with_blobs,
                             sw_message_t *out)
{
    sw_worker_addr_t addr;
    memset(&addr, 0, sizeof addr);
    addr.head.machine = engine->machine;
    addr.head.host = engine->host;
    addr.head.worker = engine->config.id;
    addr.head.program_pid = engine->config.program_pid;
    addr.head.token_address = engine->config.token_address;
    addr.head.placement = engine->config.placement;
    addr.head.link = engine->config.link;
    addr.head.cpus = engine->cpus;
    memcpy(&addr.head.local_address, engine->peers.transports[0].transport->address,
           sizeof addr.head.local_address);
    memcpy(addr.head.secret, group->secret, sizeof group->secret);
    gethostname(addr.head.host_name, sizeof addr.head.host_name - 1);
    addr.head.encrypted = group->encryption.on;
    addr.head.key_check = group->key_check;
    if (group->tcp) {
        addr.tcp = group->tcp->address;
        addr.tcp_length = group->tcp->address_length;
    }
    if (group->rdma) {
        addr.rdma = group->rdma->address;
        addr.rdma_length = group->rdma->address_length;
    }

    sw_message_t blobs = {0};
    sw_status_t status = with_blobs ? gather_blobs(engine, &blobs) : SW_OK;
    if (status == SW_OK) {
        addr.blobs = blobs.data;
        addr.blobs_length = blobs.length;
        sw_worker_addr_write(&addr, out);
        status = sw_message_check(out);
    }
    sw_message_free(&blobs);
    return status;
}

sw_status_t sw_group_close(sw_group_t *group)
{
    bool gone = true;
    for (uint32_t i = 0; i < group->size; i++) {
        if (!group->closing)
            sw_ep_close(&group->eps[i]);
        gone &= group->eps[i].state == SW_EP_GONE;
    }
    group->closing = true;
    if (!gone)
        return sw_fail(SW_ERR_AGAIN, "a peer has not finished closing");
    sw_group_free(group);
    return SW_OK;
}

static void forget_ep(sw_ep_t *ep)
{
    sw_engine_t *engine = ep->engine;
    sw_ep_sever(ep);
    engine->peers.events->freed(ep);
    for (unsigned i = 0; ep->plugin_eps && i < engine->host_count; i++) {
        sw_host_t *host = &engine->hosts[i];
        if (host->plugin.peer)
            host->plugin.peer(host->state, &ep->plugin_eps[i].contact, SW_PEER_FORGOTTEN);
    }
    if (engine->peers.last_gone == ep)
        engine->peers.last_gone = NULL;
    sw_map_take(&engine->peers.eps, ep->peer);
    sw_stats_remove_peer(&engine->page->stats, ep->counters);
    free(ep->plugin_eps);
    free(ep->addr_bytes);
    free(ep->name);
    free(ep->reason);
}

void sw_group_free(sw_group_t *group)
{
    sw_engine_t *engine = group->eps[0].engine;
    /* All first, or a plugin would tell the later ranks that the first had been closed, and they
     * would take that for the cause. */
    for (uint32_t i = 0; i < group->size; i++)
        sw_ep_cut(&group->eps[i]);
    for (uint32_t i = 0; i < group->size; i++)
        forget_ep(&group->eps[i]);
    sw_map_take(&engine->peers.groups, sw_secret_name(group->secret));
    explicit_bzero(group->secret, sizeof group->secret);
    explicit_bzero(&group->encryption, sizeof group->encryption);
    free(group);
}

sw_status_t sw_host_domain(sw_host_t *host, sw_peer_t peer, sw_peer_t *first, uint32_t *rank,
                           uint32_t *ranks)
{
    sw_ep_t *ep;
    sw_status_t status = sw_ep_find(host->engine, peer, &ep);
    if (status != SW_OK)
        return status;
    if (!ep->group->domain)
        return sw_fail(SW_ERR_INVALID, "%s is not in a domain", sw_ep_name(ep));
    *first = ep->group->eps[0].peer;
    *rank = ep->group->rank;
    *ranks = ep->group->size;
    return SW_OK;
}

sw_status_t sw_host_blob(sw_host_t *host, sw_peer_t peer, const void **blob, size_t *length)
{
    sw_ep_t *ep;
    sw_status_t status = sw_ep_find(host->engine, peer, &ep);
    if (status != SW_OK)
        return status;
    sw_message_t blobs = sw_message_view(ep->addr.blobs, ep->addr.blobs_length);
    while (blobs.cursor < blobs.length && blobs.status == SW_OK) {
        bool ours = strcmp(sw_take_string(&blobs), host->plugin.name) == 0;
        size_t size;
        const void *bytes = sw_take_bytes(&blobs, &size);
        if (ours) {
            *blob = bytes;
            *length = size;
            return SW_OK;
        }
    }
    return sw_fail(SW_ERR_NOT_FOUND, "plugin %s published nothing on %s", host->plugin.name,
                   sw_ep_name(ep));
}
