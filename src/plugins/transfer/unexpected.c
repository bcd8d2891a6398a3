/* Messages that came before their receives, and the credit that bounds them. */
#include "plugins/transfer/transfer.h"

enum { CREDIT_BATCH = SW_CREDIT / 16 };

sw_status_t sw_arrivals_init(sw_transfer_t *transfer)
{
    sw_list_init(&transfer->arrivals);
    sw_status_t status =
        sw_table_init(&transfer->arrivals_by_source, SW_KEY_FROM(sw_arrival_t, by_source), true);
    if (status != SW_OK)
        return status;
    return sw_table_init(&transfer->arrivals_by_tag, SW_KEY_FROM(sw_arrival_t, by_tag), false);
}

void sw_arrivals_free(sw_transfer_t *transfer)
{
    sw_table_free(&transfer->arrivals_by_source);
    sw_table_free(&transfer->arrivals_by_tag);
}

static uint64_t cost_of(size_t stored)
{
    return SW_MESSAGE_COST + stored;
}

SW_RARE void send_credit(sw_transfer_ep_t *ep)
{
    if (ep->contact->status == SW_OK)
        sw_host_send(ep->contact, SW_FRAME_CREDIT, &ep->consumed, sizeof(uint64_t), NULL, 0);
    ep->consumed = 0;
}

SW_HOT void sw_credit_return(sw_transfer_ep_t *ep, uint64_t cost)
{
    ep->consumed += cost;
    if (sw_unlikely(ep->consumed >= CREDIT_BATCH))
        send_credit(ep);
}

void sw_send_fin(sw_transfer_ep_t *ep, uint64_t id, bool retracted)
{
    if (ep->contact->status == SW_OK)
        sw_host_send(ep->contact, SW_FRAME_FIN, &(sw_step_head_t){id, retracted},
                     sizeof(sw_step_head_t), NULL, 0);
}

void sw_arrival_discard(sw_transfer_t *transfer, sw_arrival_t *arrival)
{
    if (arrival->flags & SW_MESSAGE_CHARGED)
        arrival->ep->stored -= cost_of(arrival->stored);
    else
        arrival->ep->rts_count--;
    sw_list_unlink(&arrival->in_order);
    sw_table_remove(&transfer->arrivals_by_source, &arrival->by_source);
    sw_table_remove(&transfer->arrivals_by_tag, &arrival->by_tag);
    sw_host_free(transfer->host, arrival, sizeof *arrival + arrival->stored);
}

sw_status_t sw_arrival_store(sw_transfer_ep_t *ep, const sw_message_head_t *head, const void *data,
                             size_t length)
{
    sw_transfer_t *transfer = ep->transfer;
    bool charged = head->flags & SW_MESSAGE_CHARGED;
    if (charged ? ep->stored + cost_of(length) > SW_CREDIT
                : ep->rts_count == SW_MAX_RTS || length > SW_UNCHARGED_MAX)
        return sw_fail(SW_ERR_PROTOCOL, "it sent more unexpected messages than it had credit for");
    sw_arrival_t *arrival = sw_host_alloc(transfer->host, sizeof *arrival + length);
    if (!arrival)
        return sw_fail_memory();
    if (charged)
        ep->stored += cost_of(length);
    else
        ep->rts_count++;

    arrival->key = (sw_match_key_t){head->tag, ep->contact->peer};
    arrival->stored = (uint32_t)length;
    arrival->ep = ep;
    arrival->length = head->length;
    arrival->immediate = head->immediate;
    arrival->id = head->id;
    arrival->flags = (uint32_t)head->flags;
    sw_copy(arrival->data, data, length);
    sw_list_append(&transfer->arrivals, &arrival->in_order);
    sw_table_add(&transfer->arrivals_by_source, &arrival->by_source, head->tag, arrival->key.peer);
    sw_table_add(&transfer->arrivals_by_tag, &arrival->by_tag, head->tag, SW_PEER_NONE);
    return SW_OK;
}

sw_arrival_t *sw_arrival_find(sw_transfer_t *transfer, uint64_t tag, uint64_t mask, sw_peer_t from)
{
    if (sw_unlikely(mask != SW_TAG_EXACT)) {
        sw_list_each (arrival, &transfer->arrivals, sw_arrival_t, in_order)
            if (sw_wants((sw_match_key_t){tag, from}, mask, arrival->key.tag, arrival->key.peer))
                return arrival;
        return NULL;
    }
    if (from == SW_PEER_ANY) {
        sw_list_t *node = sw_table_find(&transfer->arrivals_by_tag, tag, SW_PEER_NONE);
        return node ? sw_container(node, sw_arrival_t, by_tag) : NULL;
    }
    sw_list_t *node = sw_table_find(&transfer->arrivals_by_source, tag, from);
    return node ? sw_container(node, sw_arrival_t, by_source) : NULL;
}

void sw_message_retract(sw_transfer_ep_t *ep, uint64_t id, uint64_t tag)
{
    sw_transfer_t *transfer = ep->transfer;
    sw_list_t *bucket = sw_table_bucket(&transfer->arrivals_by_source, tag, ep->contact->peer);
    sw_list_each (arrival, bucket, sw_arrival_t, by_source) {
        if (arrival->ep == ep && arrival->id == id && id != 0) {
            if (arrival->flags & SW_MESSAGE_CHARGED)
                sw_credit_return(ep, cost_of(arrival->stored));
            sw_arrival_discard(transfer, arrival);
            sw_send_fin(ep, id, true);
            return;
        }
    }
}

void sw_messages_drop(sw_transfer_ep_t *ep, bool all)
{
    sw_transfer_t *transfer = ep->transfer;
    if (ep->rts_count == 0 && (!all || ep->stored == 0))
        return;
    sw_list_each (arrival, &transfer->arrivals, sw_arrival_t, in_order)
        if (arrival->ep == ep && (all || (arrival->flags & SW_MESSAGE_LARGE)))
            sw_arrival_discard(transfer, arrival);
}
