/* A packet's life: the pool, its endpoint's queue, and handing it to UCX. */
#include "link/ucx/ucx.h"

#include <stdlib.h>

enum { MAX_SPARE = 64 };

sw_ucx_packet_t *sw_ucx_packet_new(sw_ucx_ep_t *ep)
{
    sw_ucx_t *ucx = ep->ucx;
    sw_ucx_packet_t *packet;
    if (ucx->spare_count > 0) {
        packet = sw_container(ucx->spare.prev, sw_ucx_packet_t, node); /* the warmest */
        sw_list_remove(&packet->node);
        ucx->spare_count--;
    } else {
        packet = malloc(sizeof *packet);
        if (!packet) {
            sw_ucx_ep_fail(ep, UCS_ERR_NO_MEMORY);
            return NULL;
        }
    }
    packet->ucx = ucx;
    packet->link = NULL;
    packet->remote_read = NULL;
    sw_list_init(&packet->turn);
    return packet;
}

void sw_ucx_packet_recycle(sw_ucx_packet_t *packet)
{
    sw_ucx_t *ucx = packet->ucx;
    if (ucx->spare_count == MAX_SPARE) {
        free(packet);
        return;
    }
    sw_list_append(&ucx->spare, &packet->node);
    ucx->spare_count++;
}

void sw_ucx_packets_free(sw_ucx_t *ucx)
{
    sw_list_each (packet, &ucx->flying, sw_ucx_packet_t, node)
        free(packet);
    sw_list_each (packet, &ucx->spare, sw_ucx_packet_t, node)
        free(packet);
}

static void retire_if_done(sw_ucx_packet_t *packet)
{
    if (!packet->sending && !packet->remote_read) {
        sw_list_remove(&packet->node);
        sw_ucx_packet_recycle(packet);
    }
}

void sw_ucx_packet_end_read(sw_ucx_packet_t *packet)
{
    sw_registration_put(packet->ucx, packet->remote_read);
    packet->remote_read = NULL;
    retire_if_done(packet);
}

void sw_ucx_packet_drop(sw_ucx_packet_t *packet)
{
    if (packet->link)
        packet->link->flying--;
    packet->sending = false;
    sw_list_remove(&packet->turn);
    retire_if_done(packet);
}

static void on_sent(void *request, ucs_status_t status, void *context)
{
    sw_ucx_packet_t *packet = context;
    if (status != UCS_OK && packet->link)
        sw_ucx_ep_fail(packet->link->ep, status);
    sw_ucx_packet_drop(packet);
    if (request)
        ucp_request_free(request);
}

static void hand_over(const sw_ucx_ep_t *ep, sw_ucx_packet_t *packet)
{
    /* Eager, because a small message would overtake one that went by rendezvous. */
    ucp_request_param_t param = {.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                                     UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                                 .flags = UCP_AM_SEND_FLAG_EAGER,
                                 .cb.send = on_sent,
                                 .user_data = packet,
                                 .memory_type = UCS_MEMORY_TYPE_HOST};
    sw_list_remove(&packet->turn);
    ucs_status_ptr_t request =
        SW_HUSHED(ucp_am_send_nbx(ep->endpoint, packet->id, &packet->front, packet->front_length,
                                  packet->frames, packet->length, &param));
    if (!UCS_PTR_IS_PTR(request))
        on_sent(NULL, UCS_PTR_STATUS(request), packet);
}

void sw_ucx_packets_advance(sw_ucx_ep_t *ep)
{
    while (!sw_list_empty(&ep->queue) && ep->failure == UCS_OK)
        hand_over(ep, sw_list_first(&ep->queue, sw_ucx_packet_t, turn));
}

void sw_ucx_packet_send(sw_ucx_ep_t *ep, sw_ucx_packet_t *packet, unsigned id, size_t front_length,
                        size_t length)
{
    sw_ucx_t *ucx = packet->ucx;
    packet->id = id;
    packet->front_length = front_length;
    packet->length = length;
    packet->sending = true;
    sw_list_append(&ucx->flying, &packet->node);
    if (!ep)
        sw_ucx_packet_drop(packet);
    else if (!sw_list_empty(&ep->turn) || ep->failure != UCS_OK)
        sw_list_append(&ep->queue, &packet->turn);
    else
        hand_over(ep, packet);
}

void sw_ucx_packet_send_label(sw_ucx_ep_t *ep, unsigned id, sw_ucx_packet_label_t label)
{
    sw_ucx_packet_t *packet = sw_ucx_packet_new(ep);
    if (packet) {
        packet->front.label = label;
        sw_ucx_packet_send(ep, packet, id, sizeof label, 0);
    }
}
