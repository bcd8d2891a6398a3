#include "base/system.h"
#include "engine/peer/endpoint.h"
#include "engine/share/export.h"

#include <unistd.h>

enum { MAX_PEERS = 1 << 20 };

static uint64_t secret_key(const uint8_t *secret)
{
    uint64_t key;
    memcpy(&key, secret, sizeof key);
    return key | 1;
}

sw_group_t *sw_group_find(sw_engine_t *engine, const uint8_t *secret)
{
    sw_group_t *group = sw_map_get(&engine->groups, secret_key(secret));
    return group && sw_secret_equal(group->secret, secret) ? group : NULL;
}

static sw_status_t add_node(sw_engine_t *engine, sw_group_t *group, sw_node_t *node)
{
    *node = (sw_node_t){.engine = engine, .group = group, .peer = ++engine->last_peer};
    sw_list_t *lists[] = {&node->lane,     &node->held, &node->dirty,    &node->parked,
                          &node->watchers, &node->node, &node->unsettled};
    for (size_t i = 0; i < sw_count(lists); i++)
        sw_list_init(lists[i]);
    node->row = sw_board_take(&engine->page->board, node->peer);
    group->size++;
    if (!sw_node_is_self(node)) {
        engine->live_others++;
        engine->last_gone = NULL;
    }
    return sw_map_put(&engine->nodes, node->peer, node);
}

sw_status_t sw_group_add(sw_engine_t *engine, uint32_t ranks, uint32_t rank, uint32_t flags,
                         const char *device, sw_group_t **out)
{
    uint32_t size = ranks ? ranks : 1;
    if (size > SW_MAX_RANKS || rank >= size)
        return sw_fail(SW_ERR_LIMIT, "a domain has 1 to %u ranks", SW_MAX_RANKS);
    if (engine->nodes.count + size > MAX_PEERS || engine->last_peer >= SW_PEER_ANY - size)
        return sw_fail(SW_ERR_LIMIT, "a worker has at most %d peers at once, and 2^32 - 2 in all",
                       MAX_PEERS);

    sw_transport_t *local;
    sw_transport_t *network = NULL;
    sw_status_t status = sw_carrier_get(engine, "", &local);
    if (status == SW_OK && *device)
        status = sw_carrier_get(engine, device, &network);
    if (status != SW_OK)
        return status;

    sw_group_t *group = malloc(sizeof *group + size * sizeof group->nodes[0]);
    if (!group)
        return sw_fail_memory();
    *group = (sw_group_t){.domain = ranks != 0, .rank = rank, .flags = flags, .network = network};
    status = sw_random(group->secret, sizeof group->secret);
    if (status == SW_OK)
        status = sw_map_put(&engine->groups, secret_key(group->secret), group);
    if (status != SW_OK) {
        free(group);
        return status;
    }
    while (group->size < size && status == SW_OK)
        status = add_node(engine, group, &group->nodes[group->size]);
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

sw_status_t sw_group_card(sw_engine_t *engine, const sw_group_t *group, bool with_blobs,
                          sw_message_t *out)
{
    sw_card_t card;
    memset(&card, 0, sizeof card);
    card.head.machine = engine->machine;
    card.head.host = engine->host;
    card.head.worker = engine->config.id;
    card.head.program_pid = engine->config.program_pid;
    card.head.mark_address = engine->config.mark_address;
    card.head.placement = engine->config.placement;
    card.head.link = engine->config.link;
    card.head.cpus = engine->cpus;
    memcpy(&card.head.local_address, engine->carriers[0].transport->address,
           sizeof card.head.local_address);
    memcpy(card.head.secret, group->secret, sizeof group->secret);
    gethostname(card.head.host_name, sizeof card.head.host_name - 1);
    if (group->network) {
        card.network = group->network->address;
        card.network_length = group->network->address_length;
    }

    sw_message_t blobs = {0};
    sw_status_t status = with_blobs ? gather_blobs(engine, &blobs) : SW_OK;
    if (status == SW_OK) {
        card.blobs = blobs.data;
        card.blobs_length = blobs.length;
        sw_card_write(&card, out);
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
            sw_node_close(&group->nodes[i]);
        gone &= group->nodes[i].state == SW_NODE_GONE;
    }
    group->closing = true;
    if (!gone)
        return sw_fail(SW_ERR_AGAIN, "a peer has not finished closing");
    sw_group_free(group);
    return SW_OK;
}

static void forget_node(sw_node_t *node)
{
    sw_engine_t *engine = node->engine;
    sw_node_sever(node);
    if (node->handshake)
        sw_handshake_forget(node->handshake);
    sw_loans_drop(node);
    for (unsigned i = 0; node->ties && i < engine->host_count; i++) {
        sw_host_t *host = &engine->hosts[i];
        if (host->plugin.peer)
            host->plugin.peer(host->state, &node->ties[i].contact, SW_PEER_FORGOTTEN);
    }
    if (engine->last_gone == node)
        engine->last_gone = NULL;
    sw_map_take(&engine->nodes, node->peer);
    sw_board_give(&engine->page->board, node->row);
    free(node->ties);
    free(node->card_bytes);
    free(node->name);
    free(node->reason);
}

void sw_group_free(sw_group_t *group)
{
    sw_engine_t *engine = group->nodes[0].engine;
    /* All first, or a plugin would tell the later ranks that the first had been closed, and they
     * would take that for the cause. */
    for (uint32_t i = 0; i < group->size; i++)
        sw_node_cut(&group->nodes[i]);
    for (uint32_t i = 0; i < group->size; i++)
        forget_node(&group->nodes[i]);
    sw_map_take(&engine->groups, secret_key(group->secret));
    free(group);
}

sw_status_t sw_host_domain(sw_host_t *host, sw_peer_t peer, sw_peer_t *first, uint32_t *rank,
                           uint32_t *ranks)
{
    sw_node_t *node;
    sw_status_t status = sw_node_find(host->engine, peer, &node);
    if (status != SW_OK)
        return status;
    if (!node->group->domain)
        return sw_fail(SW_ERR_INVALID, "%s is not in a domain", sw_node_name(node));
    *first = node->group->nodes[0].peer;
    *rank = node->group->rank;
    *ranks = node->group->size;
    return SW_OK;
}

sw_status_t sw_host_blob(sw_host_t *host, sw_peer_t peer, const void **blob, size_t *length)
{
    sw_node_t *node;
    sw_status_t status = sw_node_find(host->engine, peer, &node);
    if (status != SW_OK)
        return status;
    sw_message_t blobs = sw_message_view(node->card.blobs, node->card.blobs_length);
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
                   sw_node_name(node));
}
