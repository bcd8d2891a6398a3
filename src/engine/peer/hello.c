/* The first thing on every link: the secret that admits it, and who is calling. */
#include "engine/peer/endpoint.h"

enum { MAX_REFUSALS = 256 };

static void wipe(sw_message_t *secret)
{
    if (secret->data)
        explicit_bzero(secret->data, secret->length);
    sw_message_free(secret);
}

sw_status_t sw_hello_send(sw_ep_t *ep)
{
    sw_engine_t *engine = ep->engine;
    sw_message_t addr = {0};
    sw_message_t hello = {0};
    sw_status_t status = sw_group_address(engine, ep->group, false, &addr);
    sw_add_bytes(&hello, addr.data, addr.length);
    sw_add_bytes(&hello, ep->addr.head.secret, SW_SECRET_BYTES);
    sw_add_number(&hello, ep->group->rank);
    sw_add_number(&hello, (uint64_t)(ep - ep->group->eps));
    sw_add_number(&hello, ep->group->refusal);
    sw_add_number(&hello, engine->host_count);
    for (unsigned i = 0; i < engine->host_count; i++)
        sw_add_string(&hello, engine->hosts[i].plugin.name);
    if (status == SW_OK)
        status = sw_message_check(&hello);

    sw_transport_t *transport = ep->transport;
    const void *address = &ep->addr.head.local_address;
    size_t length = sizeof ep->addr.head.local_address;
    if (transport->kind != SW_LINK_SHM) {
        address = transport->kind == SW_LINK_TCP ? ep->addr.tcp : ep->addr.rdma;
        length = transport->kind == SW_LINK_TCP ? ep->addr.tcp_length : ep->addr.rdma_length;
    }
    if (status == SW_OK)
        status = transport->ops->connect(transport, address, length, hello.data, hello.length, ep,
                                         &ep->out);
    wipe(&addr);
    wipe(&hello);
    return status;
}

/* It depends on whether the link is encrypted, so nobody in between can change that. */
static sw_status_t make_credential(const sw_group_t *group, const uint8_t *secret,
                                   sw_credential_t *credential)
{
    credential->name = sw_secret_name(secret);
    credential->encrypted = group->encryption.on;
    return sw_key_derive(&group->encryption.key, credential->encrypted ? "tls link" : "plain link",
                         secret, SW_SECRET_BYTES, &credential->secret);
}

sw_status_t sw_hello_credential(void *owner, sw_credential_t *credential)
{
    const sw_ep_t *ep = owner;
    return make_credential(ep->group, ep->addr.head.secret, credential);
}

bool sw_hello_find_credential(void *context, uint64_t name, sw_credential_t *credential)
{
    sw_engine_t *engine = context;
    const sw_group_t *group = name ? sw_map_get(&engine->peers.groups, name) : NULL;
    return group && make_credential(group, group->secret, credential) == SW_OK;
}

static void adopt(sw_ep_t *ep, sw_link_t *incoming, sw_message_t *plugins)
{
    memset(ep->plugins, SW_PLUGIN_ENGINE, sizeof ep->plugins);
    uint64_t count = sw_min(sw_take_number(plugins), SW_MAX_PLUGINS);
    for (uint64_t i = 0; i < count; i++)
        ep->plugins[i] = (uint8_t)sw_plugin_number(ep->engine, sw_take_string(plugins));
    ep->in = incoming;
    incoming->owner = ep;
    incoming->back = ep->out;
}

static unsigned refusals_under_way(const sw_engine_t *engine)
{
    unsigned count = 0;
    sw_list_each (ep, &engine->peers.unsettled, sw_ep_t, unsettled)
        count += ep->group->refusal;
    return count;
}

/* Only TCP can answer on the link itself. Otherwise saying no takes a link of our own, and a peer
 * to own it for a moment. */
static void refuse(sw_engine_t *engine, sw_link_t *incoming, const void *addr, size_t addr_length,
                   uint32_t called_rank, sw_message_t *plugins)
{
    sw_group_t *group;
    sw_ep_t *last_gone = engine->peers.last_gone;
    if (refusals_under_way(engine) >= MAX_REFUSALS ||
        sw_group_add(engine, 0, 0, 0, &group) != SW_OK)
        return;
    engine->peers.last_gone = last_gone;
    group->refusal = true;
    group->rank = called_rank;
    if (incoming->transport->kind == SW_LINK_RDMA)
        group->rdma = incoming->transport;

    sw_ep_t *ep = &group->eps[0];
    if (sw_ep_meet(ep, addr, addr_length) == SW_OK && sw_ep_open(ep) == SW_OK)
        adopt(ep, incoming, plugins);
    sw_ep_close(ep);
}

void sw_hello_receive(void *context, sw_link_t *incoming, const void *bytes, size_t length)
{
    sw_engine_t *engine = context;
    sw_message_t hello = sw_message_view(bytes, length);
    size_t addr_length;
    const void *addr = sw_take_bytes(&hello, &addr_length);
    uint8_t secret[SW_SECRET_BYTES];
    sw_take_exact(&hello, secret, sizeof secret);
    uint64_t rank = sw_take_number(&hello);
    uint64_t called_rank = sw_take_number(&hello);
    bool refusal = sw_take_number(&hello);
    if (hello.status != SW_OK || length > SW_MAX_HELLO)
        return;

    bool by_tcp = incoming->transport->kind == SW_LINK_TCP;
    /* TCP refuses on the link itself. A caller's claim to be a refusal would only spare it the
     * check that it is the peer whose descriptor this end was given. */
    if (by_tcp && (refusal || incoming->proved != sw_secret_name(secret)))
        return;
    sw_group_t *group = sw_group_find(engine, secret);
    sw_ep_t *ep = group && rank < group->size ? &group->eps[rank] : NULL;
    bool admitted = ep && !ep->in && ep->state <= SW_EP_LEAVING;
    /* A refusal comes from a stand-in for the end that we called, which has another secret. */
    if (admitted && refusal)
        admitted = ep->state >= SW_EP_OPEN;
    else if (admitted)
        admitted = sw_ep_meet(ep, addr, addr_length) == SW_OK && sw_ep_open(ep) == SW_OK;

    /* A caller cannot choose a weaker link than the two addresses call for. */
    if (admitted && incoming->transport == ep->transport) {
        adopt(ep, incoming, &hello);
        ep->heard = !refusal;
        engine->peers.events->heard(ep);
    } else if (!refusal && !by_tcp) {
        refuse(engine, incoming, addr, addr_length, (uint32_t)called_rank, &hello);
    }
}
