/* Messages whose data waits at the sender until they are matched.
 *
 * On one host the receiver then pulls it if it can, and otherwise it streams in frames. In every
 * case the receiver's FIN ends the send, even a failed one, since only that proves that no link
 * still reads the buffer. */
#include "plugins/transfer/transfer.h"

static bool sends(const sw_op_t *op)
{
    return op->stage >= SW_STAGE_RTS_SENT;
}

static void tell(const sw_op_t *op, uint32_t kind, uint64_t id, uint64_t value, const char *text)
{
    sw_host_send(op->ep->contact, kind, &(sw_step_head_t){id, value}, sizeof(sw_step_head_t), text,
                 text ? strlen(text) : 0);
}

sw_status_t sw_rendezvous_open(sw_op_t *op)
{
    sw_transfer_t *transfer = op->ep->transfer;
    do
        op->moving.id = ++transfer->last_id;
    while (op->moving.id == 0 || sw_map_get(&transfer->by_id, op->moving.id));
    sw_list_init(&op->node);
    sw_status_t status = sw_map_put(&transfer->by_id, op->moving.id, op);
    if (status == SW_OK) {
        op->ep->open_count++;
        op->ep->sends_open += sends(op);
    }
    return status;
}

static void unregister(sw_op_t *op)
{
    sw_map_take(&op->ep->transfer->by_id, op->moving.id);
    sw_list_remove(&op->node);
    op->ep->open_count--;
    op->ep->sends_open -= sends(op);
}

void sw_rendezvous_abandon(sw_op_t *op)
{
    unregister(op);
    sw_payload_drop(op->ep->transfer->host, &op->data);
}

static void finish_send(sw_op_t *op, sw_status_t status)
{
    sw_rendezvous_abandon(op);
    sw_op_finish(op, status, NULL);
}

static void ask_for_the_rest(sw_transfer_ep_t *ep);

static void finish_receive(sw_op_t *op, sw_status_t status)
{
    sw_transfer_ep_t *ep = op->ep;
    if (ep->contact->status == SW_OK) {
        tell(op, SW_FRAME_FIN, op->moving.their_id, false, NULL);
        if (!ep->contact->maps)
            ask_for_the_rest(ep);
    }
    sw_receive_finish(ep->transfer, op, status,
                      &(sw_result_t){.peer = ep->contact->peer,
                                     .immediate = op->moving.immediate,
                                     .length = op->moving.length,
                                     .value = op->key.tag,
                                     .flags = op->got});
}

static void end(sw_op_t *op, sw_status_t status)
{
    if (sends(op)) {
        finish_send(op, status);
    } else {
        unregister(op);
        finish_receive(op, status);
    }
}

/* ---- Moving the data ---------------------------------------------------------------------- */

typedef enum { STEP_DONE, STEP_MORE, STEP_BLOCKED } step_t;

static uint64_t wanted(const sw_op_t *op)
{
    return sw_min(op->moving.length, op->data.length);
}

static void ask_for_data(const sw_op_t *op)
{
    sw_cts_head_t head = {op->moving.their_id, op->moving.id, wanted(op)};
    sw_host_send(op->ep->contact, SW_FRAME_CTS, &head, sizeof head, NULL, 0);
}

static void await_data(sw_op_t *op)
{
    op->stage = SW_STAGE_RECEIVING;
    sw_list_remove(&op->node);
}

static void ask_for_the_rest(sw_transfer_ep_t *ep)
{
    sw_list_each (op, &ep->cts_due, sw_op_t, node) {
        sw_list_remove(&op->node);
        ask_for_data(op);
    }
    /* For the rest of this pass, which now ends with a send to this peer in any case. */
    sw_list_enlist(&ep->transfer->owing, &ep->owing);
}

/* On a network a lone frame costs a system call. So while enough messages are already on their way,
 * the request waits to leave with the next FIN. */
static void ask_in_good_time(sw_op_t *op)
{
    enum { ENOUGH = 4 };
    sw_transfer_ep_t *ep = op->ep;
    sw_list_append(&ep->cts_due, &op->node);
    if (ep->contact->maps || ep->open_count - ep->sends_open <= ENOUGH ||
        !sw_list_empty(&ep->owing))
        ask_for_the_rest(ep);
}

static sw_status_t pull_piece(sw_op_t *op, uint64_t most)
{
    sw_piece_t piece = sw_payload_piece(&op->data, op->moving.done, most, wanted(op));
    sw_status_t status =
        sw_mover_pull(op->ep->transfer->host, op->ep->contact,
                      sw_remote_at(op->moving.place, op->moving.done), &piece, wanted(op));
    op->moving.done += status == SW_OK ? piece.length : 0;
    return status;
}

static sw_status_t push_frame(sw_op_t *op)
{
    sw_contact_t *contact = op->ep->contact;
    sw_step_head_t head = {op->moving.their_id, op->moving.done};
    uint64_t length = sw_min(wanted(op) - head.value, contact->max_data);
    sw_status_t status = sw_payload_stream(op->ep->transfer->host, contact, SW_FRAME_DATA, &head,
                                           sizeof head, &op->data, head.value, length, wanted(op));
    op->moving.done += status == SW_OK ? length : 0;
    return status;
}

static void end_pull(sw_op_t *op, sw_status_t status)
{
    if (status == SW_ERR_UNSUPPORTED) {
        ask_for_data(op);
        await_data(op);
        return;
    }
    if (status != SW_OK)
        sw_op_spoil(op, status);
    end(op, SW_OK);
}

static void end_push(sw_op_t *op, sw_status_t status)
{
    op->stage = SW_STAGE_SENT;
    sw_list_remove(&op->node);
    if (status != SW_OK) {
        sw_op_spoil(op, status);
        tell(op, SW_FRAME_ABORT, op->moving.their_id, (uint64_t)(int64_t)status, sw_error());
    }
}

static step_t move(sw_op_t *op)
{
    sw_status_t status = SW_OK;
    while (status == SW_OK && op->moving.done < wanted(op)) {
        uint64_t before = op->moving.done;
        uint64_t left = sw_turn_left(op->ep);
        if (left == 0)
            return STEP_MORE;
        status = sends(op) ? push_frame(op) : pull_piece(op, left);
        if (status == SW_ERR_AGAIN)
            return STEP_BLOCKED;
        sw_turn_spend(op->ep, op->moving.done - before);
    }
    if (sends(op))
        end_push(op, status);
    else
        end_pull(op, status);
    return STEP_DONE;
}

/* Copies wait for the plugin's poll, so that the frames behind this one are read first and the
 * peer's answers leave together. */
static void schedule(sw_op_t *op, sw_stage_t stage)
{
    op->stage = (uint8_t)stage;
    op->moving.done = 0;
    sw_list_append(&op->ep->copies, &op->node);
    sw_list_enlist(&op->ep->transfer->copying, &op->ep->copying);
}

bool sw_rendezvous_poll(sw_transfer_t *transfer)
{
    bool more = false;
    sw_list_each (ep, &transfer->copying, sw_transfer_ep_t, copying) {
        step_t step = STEP_DONE;
        while (step == STEP_DONE && !sw_list_empty(&ep->copies))
            step = move(sw_list_first(&ep->copies, sw_op_t, node));
        more |= step == STEP_MORE;
        if (sw_list_empty(&ep->copies))
            sw_list_remove(&ep->copying);
    }
    return more;
}

void sw_rendezvous_accept(sw_op_t *op, sw_transfer_ep_t *ep, const sw_message_head_t *head,
                          sw_remote_t source)
{
    sw_op_begin(op, SW_STAGE_PULLING, ep);
    op->key.tag = head->tag;
    op->got = head->flags & SW_GOT_IMMEDIATE;
    op->moving.place = source;
    op->moving.length = head->length;
    op->moving.their_id = head->id;
    op->moving.immediate = head->immediate;
    sw_status_t status = sw_rendezvous_open(op);
    if (status != SW_OK) {
        finish_receive(op, status);
        return;
    }
    if (source.key == 0 && wanted(op) > 0) {
        await_data(op);
        ask_in_good_time(op);
    } else {
        schedule(op, SW_STAGE_PULLING);
    }
}

/* ---- Frames ------------------------------------------------------------------------------- */

static sw_op_t *find(const sw_transfer_ep_t *ep, uint64_t id)
{
    sw_op_t *op = sw_map_get(&ep->transfer->by_id, id);
    return op && op->ep == ep ? op : NULL;
}

static sw_status_t on_cts(sw_transfer_ep_t *ep, const sw_frame_t *frame)
{
    sw_cts_head_t head;
    sw_op_t *op = sw_head_read(frame, &head, sizeof head) ? find(ep, head.id) : NULL;
    if (!op || op->stage != SW_STAGE_RTS_SENT || (op->data.bytes && !op->data.kept))
        return sw_malformed();
    op->moving.length = head.length;
    op->moving.their_id = head.receiver_id;
    schedule(op, SW_STAGE_PUSHING);
    return SW_OK;
}

static sw_status_t write_data(const sw_op_t *op, uint64_t offset, const sw_frame_t *frame)
{
    sw_host_t *host = op->ep->transfer->host;
    uint64_t length = frame->data_length;
    if (op->data.bytes || !op->ep->contact->maps)
        return sw_payload_write(host, &op->data, offset, length, wanted(op), frame->data);
    sw_piece_t piece = sw_payload_piece(&op->data, offset, length, wanted(op));
    return sw_mover_write(host, &piece, frame->data, wanted(op));
}

static sw_status_t on_data(sw_op_t *op, uint64_t offset, const sw_frame_t *frame)
{
    uint64_t total = wanted(op);
    if (!sw_within(offset, frame->data_length, total))
        return sw_malformed();
    if (op->status == SW_OK) {
        sw_status_t status = write_data(op, offset, frame);
        if (status != SW_OK)
            sw_op_spoil(op, status);
    }
    if (offset + frame->data_length == total)
        end(op, SW_OK);
    return SW_OK;
}

sw_status_t sw_rendezvous_frame(sw_transfer_ep_t *ep, const sw_frame_t *frame)
{
    if (frame->kind == SW_FRAME_CTS)
        return on_cts(ep, frame);
    sw_step_head_t head;
    if (!sw_head_read(frame, &head, sizeof head))
        return sw_malformed();
    if (frame->kind == SW_FRAME_RETRACT) {
        sw_message_retract(ep, head.id, head.value);
        return SW_OK;
    }

    sw_op_t *op = find(ep, head.id);
    bool receiving = op && op->stage == SW_STAGE_RECEIVING;
    if (frame->kind == SW_FRAME_DATA && receiving)
        return on_data(op, head.value, frame);
    if (frame->kind == SW_FRAME_ABORT && receiving) {
        sw_op_spoil(op, sw_fail_from(ep, "could not send its message", (int64_t)head.value, frame));
        end(op, SW_OK);
        return SW_OK;
    }
    if (frame->kind != SW_FRAME_FIN || !op || !sends(op))
        return sw_malformed();
    end(op, head.value ? sw_fail(SW_ERR_CANCELED, "the message was withdrawn unmatched") : SW_OK);
    return SW_OK;
}

/* ---- Endings ------------------------------------------------------------------------------ */

void sw_rendezvous_retract(sw_op_t *op)
{
    tell(op, SW_FRAME_RETRACT, op->moving.id, op->key.tag, NULL);
}

void sw_rendezvous_close(sw_transfer_ep_t *ep)
{
    if (ep->closing)
        return;
    ep->closing = true;
    sw_op_t *op;
    for (size_t cursor = 0; ep->sends_open && (op = sw_map_next(&ep->transfer->by_id, &cursor));)
        if (op->ep == ep && op->stage == SW_STAGE_RTS_SENT)
            sw_rendezvous_retract(op);
}

void sw_rendezvous_fail(sw_transfer_ep_t *ep)
{
    sw_list_each (waiting, &ep->cts_due, sw_op_t, node)
        sw_list_remove(&waiting->node);
    /* Gathered first, since ending them changes the map. */
    sw_op_t *op;
    for (size_t cursor = 0; ep->open_count && (op = sw_map_next(&ep->transfer->by_id, &cursor));)
        if (op->ep == ep)
            sw_list_enlist(&ep->copies, &op->node);
    sw_list_each (doomed, &ep->copies, sw_op_t, node)
        end(doomed, sw_fail_gone(ep->contact));
    sw_list_remove(&ep->copying);
}
