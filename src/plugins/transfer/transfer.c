/* The transfer plugin's entry points. */
#include "plugins/transfer/transfer.h"

#include "plugins/builtin.h"

#include <stdlib.h>

SW_HOT sw_status_t sw_transfer_command(void *state, sw_command_t *command)
{
    if (!command->contact) {
        if (command->op == SW_OP_RECV)
            return sw_receive_start(state, command);
        if (command->op == SW_OP_SIGNAL_WAIT)
            return sw_wait_start(state, command);
        if (command->op == SW_OP_PROBE || command->op == SW_OP_CLAIM)
            return sw_probe_start(state, command);
        if (command->op == SW_OP_RECV_CLAIMED)
            return sw_receive_claimed(state, command);
        return sw_fail(SW_ERR_INVALID, "the command needs a peer");
    }
    sw_transfer_ep_t *ep = sw_transfer_ep_of(state, command->contact);
    if (sw_unlikely(!ep))
        return sw_fail_memory();
    switch (command->op) {
    case SW_OP_SEND:
        return sw_send_start(ep, command);
    case SW_OP_PUT:
    case SW_OP_PUT_SIGNAL:
    case SW_OP_PUT_IMM:
        return sw_put_start(ep, command);
    case SW_OP_SCATTER:
        return sw_scatter_start(ep, command);
    case SW_OP_GET:
        return sw_get_start(ep, command);
    case SW_OP_PUT_LIST:
    case SW_OP_GET_LIST:
        return sw_blocks_start(ep, command);
    case SW_OP_ATOMIC:
        return sw_atomic_start(ep, command);
    default:
        return sw_fail(SW_ERR_INVALID, "transfer has no command %u for a peer", command->op);
    }
}

static void on_cancel(void *state, sw_command_t *command)
{
    sw_op_t *op = sw_op_of(command);
    if (op->stage == SW_STAGE_POSTED) {
        sw_receive_cancel(state, &op->receive.posted);
    } else if (op->stage == SW_STAGE_RTS_SENT) {
        sw_rendezvous_retract(op);
    } else if (op->stage == SW_STAGE_WAIT) {
        sw_wait_cancel(&((sw_transfer_t *)state)->waits, command);
    }
}

SW_RARE sw_status_t on_other_frame(sw_transfer_ep_t *ep, const sw_frame_t *frame)
{
    if (frame->kind >= SW_FRAME_ACK)
        return sw_answer_frame(ep, frame);
    if (sw_unlikely(ep->deferred) && frame->kind != SW_FRAME_SCATTER &&
        frame->kind != SW_FRAME_BLOCK && frame->kind != SW_FRAME_CREDIT)
        sw_deferred_land(ep);
    if (frame->kind >= SW_FRAME_PUT)
        return sw_request_frame(ep, frame);
    if (frame->kind == SW_FRAME_EAGER) {
        sw_message_head_t head = {.length = frame->data_length, .flags = SW_MESSAGE_CHARGED};
        if (!sw_head_read(frame, &head.tag, sizeof head.tag))
            return sw_malformed();
        return sw_message_arrive(ep, &head, frame->data, frame->data_length);
    }
    if (frame->kind == SW_FRAME_MESSAGE) {
        sw_message_head_t head;
        if (!sw_head_read(frame, &head, sizeof head))
            return sw_malformed();
        return sw_message_arrive(ep, &head, frame->data, frame->data_length);
    }
    if (frame->kind == SW_FRAME_FRAGMENT)
        return sw_fragment_arrive(ep, frame);
    if (frame->kind == SW_FRAME_CREDIT) {
        uint64_t amount;
        if (!sw_head_read(frame, &amount, sizeof amount) || amount > SW_CREDIT - ep->credit)
            return sw_malformed();
        ep->credit += amount;
        return SW_OK;
    }
    return sw_rendezvous_frame(ep, frame);
}

SW_HOT sw_status_t sw_transfer_frame(void *state, sw_contact_t *contact, const sw_frame_t *frame)
{
    sw_transfer_ep_t *ep = sw_transfer_ep_of(state, contact);
    if (sw_unlikely(!ep))
        return sw_fail_memory();
    if (frame->kind == SW_FRAME_PUT && sw_put_arrive(ep, frame))
        return SW_OK;
    /* A copy, so that the common case need not keep the original in memory. */
    sw_frame_t copy = *frame;
    return on_other_frame(ep, &copy);
}

SW_ALWAYS_INLINE sw_activity_t poll_the_rest(sw_transfer_t *transfer)
{
    sw_activity_t waiting =
        transfer->waits.count ? sw_waits_poll(&transfer->waits, &transfer->written) : SW_IDLE;
    if (!sw_list_empty(&transfer->copying) && sw_rendezvous_poll(transfer))
        return SW_BUSY;
    return waiting;
}

/* Nothing wakes the worker when the GPU has finished. */
SW_RARE sw_activity_t poll_deferring(sw_transfer_t *transfer)
{
    sw_deferred_poll(transfer);
    poll_the_rest(transfer);
    return SW_BUSY;
}

SW_HOT sw_activity_t sw_transfer_poll(void *state)
{
    sw_transfer_t *transfer = state;
    transfer->pass++;
    sw_list_each (ep, &transfer->owing, sw_transfer_ep_t, owing)
        sw_acks_send(ep);
    if (sw_unlikely(!sw_list_empty(&transfer->deferring)))
        return poll_deferring(transfer);
    return poll_the_rest(transfer);
}

static sw_status_t on_peer(void *state, sw_contact_t *contact, sw_peer_event_t event)
{
    sw_transfer_ep_t *ep = contact->state;
    if (event == SW_PEER_GONE || event == SW_PEER_ALONE) {
        sw_peer_t from = event == SW_PEER_GONE ? contact->peer : SW_PEER_ANY;
        sw_receives_fail(state, from, contact);
        sw_waits_fail(&((sw_transfer_t *)state)->waits, from, contact);
    }
    if (!ep && event == SW_PEER_CLOSING) /* commands behind a fence may yet come */
        ep = sw_transfer_ep_create(state, contact);
    if (!ep)
        return SW_OK;

    if (event == SW_PEER_CLOSING) {
        sw_rendezvous_close(ep);
        bool busy = ep->open_count > 0 || ep->arriving.receive || !sw_list_empty(&ep->unanswered);
        return busy ? SW_ERR_AGAIN : SW_OK;
    }
    if (event == SW_PEER_GONE) {
        if (ep->deferred)
            sw_deferred_land(ep);
        sw_host_end_ahead(&ep->ahead);
        sw_acks_send(ep);
        sw_fragments_fail(ep);
        sw_rendezvous_fail(ep);
        sw_blocks_abandon(ep);
        sw_unanswered_fail(ep);
        sw_messages_drop(ep, false);
    } else if (event == SW_PEER_FORGOTTEN) {
        sw_messages_drop(ep, true);
        sw_list_remove(&ep->deferring);
        sw_host_end_ahead(&ep->ahead);
        free(ep->put_reason);
        free(ep);
    }
    return SW_OK;
}

static void on_close(void *state)
{
    sw_transfer_t *transfer = state;
    sw_waits_free(&transfer->waits);
    sw_receives_free(transfer);
    sw_arrivals_free(transfer);
    sw_map_free(&transfer->by_id);
    free(transfer);
}

static sw_status_t on_open(sw_host_t *host, void **state)
{
    sw_transfer_t *transfer = calloc(1, sizeof *transfer);
    if (!transfer)
        return sw_fail_memory();
    transfer->host = host;
    transfer->pass = 1;
    sw_list_init(&transfer->copying);
    sw_list_init(&transfer->owing);
    sw_list_init(&transfer->deferring);
    sw_waits_init(&transfer->waits, host);
    sw_receives_init(transfer);
    sw_arrivals_init(transfer);
    *state = transfer;
    return SW_OK;
}

const sw_plugin_t sw_transfer_plugin = {.size = sizeof(sw_plugin_t),
                                        .name = "transfer",
                                        .version = 1,
                                        .open = on_open,
                                        .close = on_close,
                                        .command = sw_transfer_command,
                                        .cancel = on_cancel,
                                        .frame = sw_transfer_frame,
                                        .poll = sw_transfer_poll,
                                        .peer = on_peer,
                                        .land = sw_frame_land};
