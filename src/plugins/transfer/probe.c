/* Probes: commands that wait for a message as receives do, and only report or claim it. */
#include "plugins/transfer/posted.h"

static sw_result_t result_of(const sw_transfer_ep_t *ep, const sw_message_head_t *head)
{
    return (sw_result_t){.peer = ep->contact->peer,
                         .immediate = head->immediate,
                         .length = head->length,
                         .value = head->tag,
                         .flags = head->flags & (SW_GOT_IMMEDIATE | SW_GOT_PUT)};
}

static void answer(sw_command_t *command, sw_arrival_t *arrival)
{
    sw_message_head_t head = sw_arrival_head(arrival);
    sw_result_t result = result_of(arrival->ep, &head);
    if (command->op == SW_OP_PROBE)
        sw_host_complete(command, SW_OK, &result, NULL, 0);
    else if (sw_arrival_claim(arrival) == SW_OK)
        sw_host_complete(command, SW_OK, &result, &arrival->claim, sizeof arrival->claim);
    else
        sw_host_complete(command, sw_fail_memory(), NULL, NULL, 0);
}

sw_status_t sw_probe_start(sw_transfer_t *transfer, sw_command_t *command)
{
    const sw_recv_args_t *args = command->args;
    if (command->args_length != sizeof *args)
        return sw_fail(SW_ERR_INVALID, "a probe's arguments have the wrong length");
    sw_peer_t from = (sw_peer_t)args->from;
    uint64_t tag = args->tag & args->mask;
    sw_arrival_t *arrival = sw_arrival_find(transfer, tag, args->mask, from);
    if (arrival) {
        answer(command, arrival);
        return SW_PENDING;
    }
    if (command->flags & SW_NO_WAIT) {
        sw_status_t status = sw_expect(transfer, from);
        sw_host_complete(command, status, &(sw_result_t){.flags = status ? 0 : SW_GOT_NOTHING},
                         NULL, 0);
        return SW_PENDING;
    }
    sw_op_t *op = sw_op_of(command);
    sw_op_begin(op, SW_STAGE_POSTED, NULL);
    op->data = (sw_payload_t){0};
    sw_posted_describe(transfer, &op->receive.posted, tag, args->mask, from, false);
    sw_status_t status = sw_posted_add(transfer, &op->receive.posted, args->mask);
    return status == SW_OK ? SW_PENDING : status;
}

sw_status_t sw_probe_meet(sw_posted_t *posted, sw_transfer_ep_t *ep, const sw_message_head_t *head,
                          const void *data, size_t length, bool *claimed)
{
    sw_command_t *command = sw_op_command(sw_posted_op(posted));
    *claimed = command->op == SW_OP_CLAIM;
    sw_status_t status = *claimed ? sw_arrival_store(ep, head, data, length) : SW_OK;
    if (status != SW_OK)
        return status;
    sw_posted_remove(ep->transfer, ep, posted);
    if (*claimed) {
        answer(command, sw_container(ep->source.arrivals.prev, sw_arrival_t, of_peer));
    } else {
        sw_result_t result = result_of(ep, head);
        sw_host_complete(command, SW_OK, &result, NULL, 0);
    }
    return SW_OK;
}
