/* The first thing on every link: the secret that admits it, and who is calling. */
#include "engine/peer/endpoint.h"

enum { MAX_REFUSALS = 256 };

sw_status_t sw_hello_send(sw_node_t *node)
{
    sw_engine_t *engine = node->engine;
    sw_message_t card = {0};
    sw_message_t hello = {0};
    sw_status_t status = sw_group_card(engine, node->group, false, &card);
    sw_add_bytes(&hello, card.data, card.length);
    sw_add_bytes(&hello, node->card.head.secret, SW_SECRET_BYTES);
    sw_add_number(&hello, node->group->rank);
    sw_add_number(&hello, (uint64_t)(node - node->group->nodes));
    sw_add_number(&hello, node->group->refusal);
    sw_add_number(&hello, engine->host_count);
    for (unsigned i = 0; i < engine->host_count; i++)
        sw_add_string(&hello, engine->hosts[i].plugin.name);
    if (status == SW_OK)
        status = sw_message_check(&hello);

    sw_transport_t *transport = node->transport;
    bool local = transport->kind == SW_LINK_SHM;
    if (status == SW_OK)
        status = transport->ops->connect(
            transport, local ? &node->card.head.local_address : node->card.network,
            local ? sizeof node->card.head.local_address : node->card.network_length, hello.data,
            hello.length, node, &node->out);
    sw_message_free(&card);
    sw_message_free(&hello);
    return status;
}

static void adopt(sw_node_t *node, sw_link_t *incoming, sw_message_t *plugins)
{
    memset(node->plugins, SW_PLUGIN_ENGINE, sizeof node->plugins);
    uint64_t count = sw_min(sw_take_number(plugins), SW_MAX_PLUGINS);
    for (uint64_t i = 0; i < count; i++)
        node->plugins[i] = (uint8_t)sw_plugin_number(node->engine, sw_take_string(plugins));
    node->in = incoming;
    incoming->owner = node;
}

static unsigned refusals_under_way(const sw_engine_t *engine)
{
    unsigned count = 0;
    sw_list_each (node, &engine->unsettled, sw_node_t, unsettled)
        count += node->group->refusal;
    return count;
}

/* A link goes one way, so saying no takes a link of our own, and a peer to own it for a moment. */
static void refuse(sw_engine_t *engine, sw_link_t *incoming, const void *card, size_t card_length,
                   uint32_t called_rank, sw_message_t *plugins)
{
    sw_group_t *group;
    sw_node_t *last_gone = engine->last_gone;
    if (refusals_under_way(engine) >= MAX_REFUSALS ||
        sw_group_add(engine, 0, 0, 0, "", &group) != SW_OK)
        return;
    engine->last_gone = last_gone;
    group->refusal = true;
    group->rank = called_rank;
    if (incoming->transport->kind != SW_LINK_SHM)
        group->network = incoming->transport;

    sw_node_t *node = &group->nodes[0];
    if (sw_node_meet(node, card, card_length) == SW_OK && sw_node_open(node) == SW_OK)
        adopt(node, incoming, plugins);
    sw_node_close(node);
}

void sw_hello_receive(void *context, sw_link_t *incoming, const void *bytes, size_t length)
{
    sw_engine_t *engine = context;
    sw_message_t hello = sw_message_view(bytes, length);
    size_t card_length;
    const void *card = sw_take_bytes(&hello, &card_length);
    uint8_t secret[SW_SECRET_BYTES];
    sw_take_exact(&hello, secret, sizeof secret);
    uint64_t rank = sw_take_number(&hello);
    uint64_t called_rank = sw_take_number(&hello);
    bool refusal = sw_take_number(&hello);
    if (hello.status != SW_OK || length > SW_MAX_HELLO)
        return;

    sw_group_t *group = sw_group_find(engine, secret);
    sw_node_t *node = group && rank < group->size ? &group->nodes[rank] : NULL;
    bool admitted = node && !node->in && node->state <= SW_NODE_LEAVING;
    /* A refusal comes from a stand-in for the end that we called, which has another secret. */
    if (admitted && refusal)
        admitted = node->state >= SW_NODE_OPEN;
    else if (admitted)
        admitted = sw_node_meet(node, card, card_length) == SW_OK && sw_node_open(node) == SW_OK;

    if (admitted) {
        adopt(node, incoming, &hello);
        node->heard = !refusal;
        sw_node_announce(node);
    } else if (!refusal) {
        refuse(engine, incoming, card, card_length, (uint32_t)called_rank, &hello);
    }
}
