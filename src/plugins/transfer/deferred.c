/* Answering puts whose writes to GPU memory were deferred. The GPU takes a large batch for the
 * price of a small one. So they are started when a pass brings no more, or when the peer may soon
 * run out of commands, and only once the ones before have landed. */
#include "plugins/transfer/transfer.h"

enum { MANY = 256 };

void sw_deferred_note(sw_transfer_ep_t *ep, uint64_t losses)
{
    ep->transfer->arrived++;
    if (ep->deferred++ == 0) {
        ep->losses = losses;
        sw_list_append(&ep->transfer->deferring, &ep->deferring);
    }
}

static void answer(sw_transfer_ep_t *ep, uint64_t count)
{
    sw_status_t status = sw_host_check_losses(ep->transfer->host, ep->losses);
    ep->acks += status == SW_OK ? count : 0;
    sw_acks_send(ep);
    for (uint64_t i = 0; i < count && status != SW_OK; i++)
        sw_host_send(ep->contact, SW_FRAME_REFUSED, &(sw_refusal_head_t){status, 0},
                     sizeof(sw_refusal_head_t), sw_error(), strlen(sw_error()));
    ep->transfer->written |= count > 0;
    ep->deferred -= count;
    ep->started = 0;
    if (ep->deferred == 0)
        sw_list_remove(&ep->deferring);
}

void sw_deferred_land(sw_transfer_ep_t *ep)
{
    sw_host_land(ep->transfer->host);
    answer(ep, ep->deferred);
}

void sw_deferred_poll(sw_transfer_t *transfer)
{
    bool paused = transfer->arrived == transfer->arrived_seen;
    transfer->arrived_seen = transfer->arrived;
    if (!sw_host_checkpoint_passed(transfer->host))
        return;
    bool due = paused || transfer->arrived - transfer->arrived_started >= MANY;
    sw_list_each (ep, &transfer->deferring, sw_transfer_ep_t, deferring) {
        answer(ep, ep->started);
        ep->started = due ? ep->deferred : 0;
    }
    if (due) {
        transfer->arrived_started = transfer->arrived;
        sw_host_checkpoint(transfer->host);
    }
}
