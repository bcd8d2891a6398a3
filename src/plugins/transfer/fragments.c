/* Messages that are sent at once but take several frames. The receiver copies one out while the
 * sender copies the next in, and neither waits for an answer.
 *
 * A message's fragments follow one another with no other message between them, so one message at a
 * time is arriving from a peer. It counts as having come when its last fragment has. */
#include "plugins/transfer/transfer.h"

sw_status_t sw_fragments_send(sw_transfer_ep_t *ep, sw_command_t *command,
                              const sw_message_head_t *head, const uint8_t *data)
{
    while (command->progress < head->length) {
        uint64_t length = sw_min(head->length - command->progress, SW_FRAGMENT_BYTES);
        uint8_t *room = sw_turn_left(ep) > 0 ? sw_host_reserve(ep->contact, SW_FRAME_FRAGMENT,
                                                               sizeof *head, length, false)
                                             : NULL;
        if (!room)
            return SW_ERR_AGAIN;
        if (command->progress == 0)
            ep->credit -= SW_MESSAGE_COST + head->length;
        memcpy(room, head, sizeof *head);
        sw_copy_to_shared(room + sizeof *head, data + command->progress, length);
        sw_host_commit(ep->contact);
        sw_turn_spend(ep, length);
        command->progress += length;
    }
    return SW_OK;
}

/* What does not fit the buffer is dropped, and the completion says so. */
static void fill(const sw_transfer_ep_t *ep, uint64_t offset, const void *data, uint64_t length)
{
    sw_op_t *op = ep->arriving.receive;
    uint64_t end = sw_min(ep->arriving.head.length, op->data.length);
    if (op->status != SW_OK || offset >= end)
        return;
    sw_status_t status = sw_payload_write(ep->transfer->host, &op->data, offset,
                                          sw_min(length, end - offset), end, data);
    if (status != SW_OK)
        sw_op_spoil(op, status);
}

static void free_early(sw_transfer_ep_t *ep)
{
    sw_arriving_t *arriving = &ep->arriving;
    sw_host_free(ep->transfer->host, arriving->early, sizeof(sw_arrival_t) + arriving->head.length);
    arriving->early = NULL;
}

static void finish(sw_transfer_ep_t *ep, sw_status_t status)
{
    sw_arriving_t *arriving = &ep->arriving;
    if (arriving->receive)
        sw_receive_finish(ep->transfer, arriving->receive, status,
                          &(sw_result_t){.peer = ep->contact->peer,
                                         .immediate = arriving->head.immediate,
                                         .length = arriving->head.length,
                                         .value = arriving->head.tag,
                                         .flags = arriving->head.flags & SW_GOT_IMMEDIATE});
    free_early(ep);
    arriving->receive = NULL;
    arriving->done = 0;
}

/* Its receive may be posted at any time, and then takes over what has come so far. */
static sw_status_t find_place(sw_transfer_ep_t *ep)
{
    sw_arriving_t *arriving = &ep->arriving;
    arriving->receive = sw_receive_take(ep, arriving->head.tag);
    if (arriving->receive && arriving->early) {
        fill(ep, 0, arriving->early->data, arriving->done);
        free_early(ep);
    } else if (!arriving->receive && !arriving->early) {
        arriving->early =
            sw_host_alloc(ep->transfer->host, sizeof(sw_arrival_t) + arriving->head.length);
    }
    return arriving->receive || arriving->early ? SW_OK : sw_fail_memory();
}

sw_status_t sw_fragment_arrive(sw_transfer_ep_t *ep, const sw_frame_t *frame)
{
    sw_arriving_t *arriving = &ep->arriving;
    const sw_message_head_t *head = &arriving->head;
    if (arriving->done == 0 &&
        (!sw_head_read(frame, &arriving->head, sizeof *head) || head->length > SW_MAX_EAGER ||
         head->id != 0 || (head->flags & ~(uint64_t)SW_GOT_IMMEDIATE) != SW_MESSAGE_CHARGED))
        return sw_malformed();
    if (frame->data_length == 0 || !sw_within(arriving->done, frame->data_length, head->length))
        return sw_malformed();
    sw_status_t status = arriving->receive ? SW_OK : find_place(ep);
    if (status != SW_OK)
        return status;

    if (arriving->receive)
        fill(ep, arriving->done, frame->data, frame->data_length);
    else
        memcpy(arriving->early->data + arriving->done, frame->data, frame->data_length);
    arriving->done += frame->data_length;
    if (arriving->done < head->length)
        return SW_OK;

    if (arriving->receive) {
        ep->matched_in = ep->transfer->pass;
        sw_credit_return(ep, SW_MESSAGE_COST + head->length);
    } else {
        status = sw_message_arrive(ep, head, arriving->early->data, head->length);
    }
    finish(ep, SW_OK);
    return status;
}

void sw_fragments_fail(sw_transfer_ep_t *ep)
{
    finish(ep, sw_fail_gone(ep->contact));
}
