/* Where a large frame's data belongs, worked out before it has come. Anything doubtful gets no
 * place, and is judged like any other frame once it is here. */
#include "plugins/transfer/transfer.h"

/* Exactly as the frame will be written: one run of the buffer. */
static bool run_of(const sw_op_t *op, uint64_t offset, uint64_t length, uint64_t end,
                   sw_piece_t *piece)
{
    if (op->status != SW_OK || length == 0 || !sw_within(offset, length, end))
        return false;
    *piece = sw_payload_piece(&op->data, offset, length, end);
    return piece->length == length;
}

static bool land_data(sw_transfer_ep_t *ep, const sw_frame_t *frame, sw_piece_t *piece)
{
    sw_step_head_t head;
    if (!sw_head_read(frame, &head, sizeof head))
        return false;
    const sw_op_t *op = sw_map_get(&ep->transfer->by_id, head.id);
    return op && op->ep == ep && op->stage == SW_STAGE_RECEIVING &&
           run_of(op, head.value, frame->data_length, sw_min(op->moving.length, op->data.length),
                  piece);
}

static bool land_got(sw_transfer_ep_t *ep, const sw_frame_t *frame, sw_piece_t *piece)
{
    if (sw_list_empty(&ep->unanswered))
        return false;
    sw_op_t *op = sw_list_first(&ep->unanswered, sw_op_t, node);
    if (op->stage != SW_STAGE_GET)
        return false;
    uint64_t offset = sw_max(op->get.answered, op->get.landing);
    op->get.landing = offset + frame->data_length;
    return run_of(op, offset, frame->data_length, op->data.length, piece);
}

bool sw_frame_land(void *state, sw_contact_t *contact, const sw_frame_t *frame, sw_piece_t *piece)
{
    sw_transfer_ep_t *ep = sw_transfer_ep_of(state, contact);
    if (!ep)
        return false;
    if (frame->kind == SW_FRAME_DATA)
        return land_data(ep, frame, piece);
    if (frame->kind == SW_FRAME_GOT)
        return land_got(ep, frame, piece);
    return sw_put_land(ep, frame, piece);
}
