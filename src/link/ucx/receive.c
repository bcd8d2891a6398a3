/* Incoming links: checking packets and unpacking their frames, straight from UCX's buffer. */
#include "link/ucx/ucx.h"

#include <stdlib.h>

static void close_incoming(sw_link_t *base, bool dead)
{
    (void)dead;
    sw_incoming_t *link = sw_container(base, sw_incoming_t, base);
    link->broken = true;
    sw_backlog_drop(link);
    free(sw_map_take(&sw_ucx_of(base->transport)->incoming, link->expected.link));
}

static void close_nothing(sw_link_t *base, bool dead)
{
    (void)base, (void)dead;
}

/* A hello comes once, so its peer must fail rather than wait for an answer. */
static void greet_in_vain(sw_ucx_t *ucx, const void *hello, size_t length)
{
    static const sw_link_ops_t ops = {.close = close_nothing};
    ucx->stillborn = (sw_link_t){.ops = &ops, .transport = &ucx->base};
    ucx->events.hello(ucx->events.context, &ucx->stillborn, hello, length);
    if (ucx->stillborn.owner)
        ucx->events.lost(ucx->stillborn.owner, sw_fail_memory());
}

static void greet(sw_ucx_t *ucx, uint64_t id, const void *hello, size_t length)
{
    static const sw_link_ops_t ops = {.close = close_incoming};
    sw_incoming_t *link = malloc(sizeof *link);
    if (!link || sw_map_put(&ucx->incoming, id, link) != SW_OK) {
        free(link);
        greet_in_vain(ucx, hello, length);
        return;
    }
    *link = (sw_incoming_t){.base = {.ops = &ops, .transport = &ucx->base}, .expected = {id, 1}};
    sw_list_init(&link->backlog);
    sw_list_init(&link->node);
    ucx->events.hello(ucx->events.context, &link->base, hello, length);
    if (!link->base.owner)
        close_incoming(&link->base, true);
}

void sw_incoming_break(sw_incoming_t *link, sw_status_t status)
{
    if (!link->broken)
        sw_ucx_of(link->base.transport)->events.lost(link->base.owner, status);
    link->broken = true;
}

static void malformed(sw_incoming_t *link)
{
    sw_incoming_break(link, sw_fail(SW_ERR_PROTOCOL, "it sent a malformed frame"));
}

void sw_incoming_deliver(sw_incoming_t *link, const sw_ucx_packet_front_t *front, const void *data,
                         size_t length)
{
    const sw_link_events_t *events = &sw_ucx_of(link->base.transport)->events;
    void *owner = link->base.owner;
    if (front) {
        events->frame(owner, front->frame, front->head, data);
        return;
    }
    for (size_t at = 0; at < length;) {
        bool more; /* UCX wants its buffer back, so there can be no break */
        size_t taken = events->frames(owner, (const uint8_t *)data + at, length - at, &more);
        if (sw_unlikely(taken == SW_MALFORMED)) {
            malformed(link);
            return;
        }
        at += taken;
    }
}

static bool read_front(sw_ucx_packet_front_t *front, const void *header, size_t header_length,
                       size_t length)
{
    if (header_length < offsetof(sw_ucx_packet_front_t, head) || header_length > sizeof *front)
        return false;
    memcpy(front, header, header_length);
    return header_length == offsetof(sw_ucx_packet_front_t, head) + front->frame.head_length &&
           length > sizeof(uint64_t) && front->frame.data_length <= SW_UCX_MAX_DATA;
}

/* Usually a goodbye has said why, and this adds nothing. */
static void hear_end(sw_ucx_t *ucx, const sw_incoming_t *link)
{
    ucx->events.lost(link->base.owner, sw_fail(SW_ERR_PEER_LOST, "it has dropped this end"));
}

static void arrive(sw_ucx_t *ucx, const void *header, size_t header_length, const void *data,
                   size_t length, bool remote_read)
{
    sw_ucx_packet_label_t label;
    if (header_length < sizeof label)
        return;
    memcpy(&label, header, sizeof label);
    sw_incoming_t *link = sw_map_get(&ucx->incoming, label.link);
    if (sw_unlikely(!link || link->broken)) {
        if (!link && label.link != 0 && label.sequence == 0 && ucx->events.hello)
            greet(ucx, label.link, data, length);
        return;
    }

    sw_ucx_packet_front_t copy;
    const sw_ucx_packet_front_t *front = remote_read ? &copy : NULL;
    if (sw_unlikely(label.sequence == SW_LAST_PACKET))
        hear_end(ucx, link);
    else if (sw_unlikely(label.sequence != link->expected.sequence++))
        sw_incoming_break(link, sw_fail(SW_ERR_PROTOCOL, "its messages arrived out of order"));
    else if (front && !read_front(&copy, header, header_length, length))
        malformed(link);
    else if (remote_read || ucx->holding || !sw_list_empty(&link->backlog))
        sw_backlog_add(link, front, data, length);
    else
        sw_incoming_deliver(link, front, data, length);
}

ucs_status_t sw_ucx_on_packet(void *context, const void *header, size_t header_length, void *data,
                              size_t length, const ucp_am_recv_param_t *param)
{
    if (!(param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV))
        arrive(context, header, header_length, data, length, false);
    return UCS_OK;
}

ucs_status_t sw_ucx_on_read(void *context, const void *header, size_t header_length, void *data,
                            size_t length, const ucp_am_recv_param_t *param)
{
    if (!(param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV))
        arrive(context, header, header_length, data, length, true);
    return UCS_OK;
}
