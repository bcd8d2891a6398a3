/* Incoming links: checking parcels and unpacking their frames, straight from UCX's buffer. */
#include "link/ucx/ucx.h"

#include <stdlib.h>

typedef struct {
    sw_link_t base;
    sw_parcel_label_t expected;
    bool broken;
} incoming_t;

static void close_incoming(sw_link_t *base, bool dead)
{
    (void)dead;
    incoming_t *link = sw_container(base, incoming_t, base);
    free(sw_map_take(&sw_ucx_of(base->transport)->incoming, link->expected.link));
}

static void greet(sw_ucx_t *ucx, uint64_t id, const void *hello, size_t length)
{
    static const sw_link_ops_t ops = {.close = close_incoming};
    incoming_t *link = malloc(sizeof *link);
    if (!link || sw_map_put(&ucx->incoming, id, link) != SW_OK) {
        free(link);
        return;
    }
    *link = (incoming_t){.base = {.ops = &ops, .transport = &ucx->base}, .expected = {id, 1}};
    ucx->events.hello(ucx->events.context, &link->base, hello, length);
    if (!link->base.owner)
        close_incoming(&link->base, true);
}

static bool unpack(sw_ucx_t *ucx, void *owner, const uint8_t *bytes, size_t length)
{
    for (size_t at = 0; at < length;) {
        sw_frame_header_t header;
        if (length - at < sizeof header)
            return false;
        memcpy(&header, bytes + at, sizeof header);
        if (sw_frame_bytes(header) > length - at)
            return false;
        const uint8_t *head = bytes + at + sizeof header;
        ucx->events.frame(owner, header, head, head + header.head_length);
        at += sw_round_up(sw_frame_bytes(header), 8);
    }
    return true;
}

static bool unpack_lent(sw_ucx_t *ucx, void *owner, const uint8_t *front, size_t front_length,
                        const void *data, size_t length)
{
    sw_frame_header_t header;
    if (front_length < sizeof header)
        return false;
    memcpy(&header, front, sizeof header);
    if (front_length != sizeof header + header.head_length || length != header.data_length)
        return false;
    ucx->events.frame(owner, header, front + sizeof header, data);
    return true;
}

ucs_status_t sw_ucx_on_parcel(void *context, const void *header, size_t header_length, void *data,
                              size_t length, const ucp_am_recv_param_t *param)
{
    sw_ucx_t *ucx = context;
    sw_parcel_label_t label;
    if (header_length < sizeof label || (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV))
        return UCS_OK;
    memcpy(&label, header, sizeof label);

    incoming_t *link = sw_map_get(&ucx->incoming, label.link);
    if (sw_unlikely(!link || link->broken)) {
        if (!link && label.link != 0 && label.sequence == 0 && ucx->events.hello)
            greet(ucx, label.link, data, length);
        return UCS_OK;
    }

    void *owner = link->base.owner;
    size_t front_length = header_length - sizeof label;
    const char *fault = NULL;
    if (label.sequence != link->expected.sequence++)
        fault = "its messages arrived out of order";
    else if (front_length ? !unpack_lent(ucx, owner, (const uint8_t *)header + sizeof label,
                                         front_length, data, length)
                          : !unpack(ucx, owner, data, length))
        fault = "it sent a malformed frame";
    if (sw_unlikely(fault)) {
        link->broken = true;
        ucx->events.lost(owner, sw_fail(SW_ERR_PROTOCOL, "%s", fault));
    }
    return UCS_OK;
}
