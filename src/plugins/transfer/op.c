/* What every kind of transfer shares: its peer's state, and ending in success or failure. */
#include "plugins/transfer/transfer.h"

#include <stdlib.h>

sw_status_t sw_malformed(void)
{
    return sw_fail(SW_ERR_PROTOCOL, "it sent a malformed or unexpected frame");
}

sw_status_t sw_fail_from(const sw_transfer_ep_t *ep, const char *what, int64_t status,
                         const sw_frame_t *frame)
{
    return sw_fail(sw_foreign_failure(status), "%s %s: %.*s", ep->contact->name, what,
                   (int)sw_min(frame->data_length, SW_ERROR_MAX), (const char *)frame->data);
}

void sw_op_spoil(sw_op_t *op, sw_status_t status)
{
    if (op->status == SW_OK) {
        op->status = (int16_t)status;
        op->reason = strdup(sw_error());
    }
}

void sw_op_finish(sw_op_t *op, sw_status_t status, const sw_result_t *result)
{
    if (sw_unlikely(op->status != SW_OK)) {
        status = sw_fail(op->status, "%s", op->reason ? op->reason : sw_status_name(op->status));
        free(op->reason);
    }
    sw_command_t *command = sw_op_command(op);
    if (command->flags & SW_PART)
        sw_part_finish(command, status);
    else
        sw_host_complete(command, status, result, NULL, 0);
}

sw_transfer_ep_t *sw_transfer_ep_create(sw_transfer_t *transfer, sw_contact_t *contact)
{
    sw_transfer_ep_t *ep = malloc(sizeof *ep);
    if (!ep)
        return NULL;
    *ep = (sw_transfer_ep_t){.transfer = transfer,
                             .contact = contact,
                             .credit = SW_CREDIT,
                             .get_window = (contact->maps ? 8 : 4) * (uint64_t)contact->max_data};
    sw_list_init(&ep->copies);
    sw_list_init(&ep->copying);
    sw_list_init(&ep->cts_due);
    sw_list_init(&ep->unanswered);
    sw_list_init(&ep->owing);
    sw_list_init(&ep->deferring);
    sw_source_init(&ep->source);
    return contact->state = ep;
}
