/* Outgoing links: packing frames into packets, and sending large ones without a copy. */
#include "link/ucx/ucx.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

enum {
    /* Enough to hide the cost of a send, and few enough for both ends to overlap. */
    FRAMES_PER_PACKET = 512,
    MAX_FLYING = 4, /* packets of one link that have not been sent yet */
    MAX_REMOTE_READS = 16
};

typedef struct {
    sw_ucx_link_t ucx_link;
    sw_ucx_packet_label_t next;
    sw_ucx_packet_t *open;
    size_t budget; /* bytes at which the open packet leaves */
    unsigned remote_reads;
} outgoing_t;

static outgoing_t *outgoing_of(const sw_link_t *base)
{
    return sw_container(base, outgoing_t, ucx_link.base);
}

/* ---- Packing ------------------------------------------------------------------------------ */

static sw_ucx_packet_t *take_packet(outgoing_t *link)
{
    sw_ucx_ep_t *ep = link->ucx_link.ep;
    return ep && link->ucx_link.flying < MAX_FLYING ? sw_ucx_packet_new(ep) : NULL;
}

static void dispatch(outgoing_t *link, sw_ucx_packet_t *packet, size_t front_length, size_t length)
{
    packet->link = &link->ucx_link;
    packet->front.label = link->next;
    link->next.sequence++;
    link->ucx_link.flying++;
    sw_ucx_packet_send(link->ucx_link.ep, packet, packet->remote_read ? SW_UCX_READ : SW_UCX_PACKET,
                       front_length, length);
}

static size_t used(const outgoing_t *link)
{
    const uint8_t *cursor = link->ucx_link.base.cursor;
    return cursor ? (size_t)(cursor - link->open->frames) : 0;
}

static void ucx_flush(sw_link_t *base, bool frames)
{
    (void)frames;
    outgoing_t *link = outgoing_of(base);
    sw_ucx_packet_t *packet = link->open;
    if (!packet)
        return;
    size_t length = used(link);
    link->open = NULL;
    link->budget = 0;
    base->cursor = base->limit = NULL;
    if (length > 0)
        dispatch(link, packet, sizeof(sw_ucx_packet_label_t), length);
    else
        sw_ucx_packet_recycle(packet);
}

static size_t budget_with(const outgoing_t *link, size_t padded)
{
    return sw_max(link->budget, sw_min(padded * FRAMES_PER_PACKET, SW_PACKET_BYTES));
}

static void *ucx_reserve(sw_link_t *base, size_t bytes)
{
    outgoing_t *link = outgoing_of(base);
    size_t padded = sw_round_up(bytes, 8);
    if (used(link) + padded > budget_with(link, padded))
        ucx_flush(base, true);
    if (!link->open)
        link->open = take_packet(link);
    base->limit = base->cursor; /* the frame may be abandoned, and so may the offer of more room */
    if (!link->open)
        return NULL;
    uint8_t *room = link->open->frames + used(link);
    memset(room + padded - 8, 0, 8); /* padding must not carry old memory off the host */
    return room;
}

static void ucx_commit(sw_link_t *base, size_t bytes)
{
    outgoing_t *link = outgoing_of(base);
    size_t padded = sw_round_up(bytes, 8);
    link->budget = budget_with(link, padded);
    base->cursor = link->open->frames + used(link) + padded;
    base->limit = link->open->frames + link->budget;
}

/* ---- Offering ----------------------------------------------------------------------------- */

static sw_status_t ucx_send_zero_copy(sw_link_t *base, sw_frame_header_t header, const void *head,
                                      const void *data, uint64_t ahead)
{
    outgoing_t *link = outgoing_of(base);
    ucx_flush(base, true);
    sw_ucx_packet_t *packet = link->remote_reads < MAX_REMOTE_READS ? take_packet(link) : NULL;
    if (!packet)
        return SW_ERR_AGAIN;
    packet->front.frame = header;
    sw_copy(packet->front.head, head, header.head_length);
    size_t front_length = offsetof(sw_ucx_packet_front_t, head) + header.head_length;

    const sw_registration_t *registration = packet->remote_read =
        sw_registration_get(packet->ucx, data, header.data_length + ahead, true);
    if (!registration) {
        sw_ucx_packet_recycle(packet);
        return SW_ERR_UNSUPPORTED;
    }
    uint64_t address = (uintptr_t)data;
    memcpy(packet->frames, &address, sizeof address);
    memcpy(packet->frames + sizeof address, registration->key, registration->key_length);
    link->remote_reads++;
    dispatch(link, packet, front_length, sizeof address + registration->key_length);
    return SW_OK;
}

ucs_status_t sw_ucx_on_read_done(void *context, const void *header, size_t header_length,
                                 void *data, size_t length, const ucp_am_recv_param_t *param)
{
    (void)data, (void)length, (void)param;
    sw_ucx_t *ucx = context;
    if (header_length != sizeof(sw_ucx_packet_label_t))
        return UCS_OK;
    sw_list_each (packet, &ucx->flying, sw_ucx_packet_t, node) {
        if (packet->remote_read && memcmp(&packet->front.label, header, header_length) == 0) {
            outgoing_of(&packet->link->base)->remote_reads--;
            sw_ucx_packet_end_read(packet);
            break;
        }
    }
    return UCS_OK;
}

bool sw_ucx_uses(const sw_transport_t *base, const void *data, size_t length)
{
    return sw_registrations_overlap(sw_ucx_of(base), data, length);
}

/* ---- Links -------------------------------------------------------------------------------- */

static bool ucx_idle(const sw_link_t *base)
{
    return outgoing_of(base)->ucx_link.flying == 0 && outgoing_of(base)->remote_reads == 0;
}

static void ucx_describe(const sw_link_t *base, sw_peer_info_t *info)
{
    const sw_ucx_ep_t *ep = outgoing_of(base)->ucx_link.ep;
    if (ep)
        snprintf(info->transport, sizeof info->transport, "%s", ep->name);
}

/* Takes back what a dead peer's link has queued. False if that includes its hello. */
static bool recall(outgoing_t *link, sw_ucx_ep_t *ep)
{
    bool greeted = true;
    sw_list_each (packet, &ep->queue, sw_ucx_packet_t, turn) {
        if (packet->link == &link->ucx_link) {
            greeted &= packet->front.label.sequence > 0;
            sw_ucx_packet_drop(packet);
        }
    }
    return greeted;
}

static void leave_ep(outgoing_t *link, sw_ucx_ep_t *ep, bool dead)
{
    /* Only closing the endpoint stops a NIC reading what was exposed. Otherwise it stays, in case
     * the other worker lives. */
    if (dead && link->remote_reads > 0) {
        sw_ucx_ep_fail(ep, UCS_ERR_ENDPOINT_TIMEOUT);
        sw_ucx_eps_close_failed(ep->ucx);
    } else if (!dead || recall(link, ep)) {
        sw_ucx_packet_send_label(ep, SW_UCX_PACKET,
                                 (sw_ucx_packet_label_t){link->next.link, SW_LAST_PACKET});
    }
}

static void ucx_close(sw_link_t *base, bool dead)
{
    outgoing_t *link = outgoing_of(base);
    sw_list_remove(&link->ucx_link.node);
    sw_ucx_ep_t *ep = link->ucx_link.ep;
    link->ucx_link.ep = NULL;
    if (ep)
        leave_ep(link, ep, dead);
    sw_list_each (packet, &sw_ucx_of(base->transport)->flying, sw_ucx_packet_t, node) {
        if (packet->link == &link->ucx_link) {
            packet->link = NULL;
            sw_ucx_packet_end_read(packet);
        }
    }
    if (link->open)
        sw_ucx_packet_recycle(link->open);
    free(link);
}

sw_status_t sw_ucx_connect(sw_transport_t *base, const void *address, size_t address_length,
                           const void *hello, size_t hello_length, void *owner, sw_link_t **out)
{
    static const sw_link_ops_t ops = {.reserve = ucx_reserve,
                                      .commit = ucx_commit,
                                      .send_zero_copy = ucx_send_zero_copy,
                                      .flush = ucx_flush,
                                      .idle = ucx_idle,
                                      .describe = ucx_describe,
                                      .close = ucx_close};
    uint64_t id;
    if (getrandom(&id, sizeof id, 0) != sizeof id)
        return sw_fail(SW_ERR_SYSTEM, "cannot get random bytes");
    sw_ucx_ep_t *ep = NULL;
    sw_status_t status = sw_ucx_ep_find(sw_ucx_of(base), address, address_length, &ep);
    if (!ep)
        return status;
    outgoing_t *link = malloc(sizeof *link);
    if (!link)
        return sw_fail_memory();
    *link = (outgoing_t){
        .ucx_link = {.base = {.ops = &ops, .transport = base, .owner = owner}, .ep = ep},
        .next.link = id | 1};
    sw_list_append(&ep->links, &link->ucx_link.node);

    /* Without a packet the endpoint has failed, and the link will be reported lost. */
    sw_ucx_packet_t *packet = take_packet(link);
    if (packet) {
        memcpy(packet->frames, hello, hello_length);
        dispatch(link, packet, sizeof(sw_ucx_packet_label_t), hello_length);
    }
    *out = &link->ucx_link.base;
    return SW_OK;
}
