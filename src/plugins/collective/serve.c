/* Reading and writing this rank's buffers for the ranks that cannot map them. */
#include "plugins/collective/collective.h"

typedef struct {
    sw_list_t node;
    sw_operation_t *op;
    uint32_t rank;
    sw_part_head_t rest;
} read_t;

sw_status_t sw_serve_read(sw_operation_t *op, uint32_t rank, const sw_part_head_t *head)
{
    sw_member_t *member = &op->members[rank];
    if (!op->shared || member->done || member->reads_open == SW_STEPS_AHEAD || head->length == 0 ||
        !sw_within(head->offset, head->length, op->send.length))
        return sw_collective_malformed();
    read_t *read = sw_host_alloc(sw_operation_host(op), sizeof *read);
    if (!read)
        return sw_fail_memory();
    *read = (read_t){.op = op, .rank = rank, .rest = *head};
    sw_list_append(&op->team->plugin->reads, &read->node);
    member->reads_open++;
    return SW_OK;
}

static void drop(read_t *read)
{
    sw_list_remove(&read->node);
    read->op->members[read->rank].reads_open--;
    sw_host_free(sw_operation_host(read->op), read, sizeof *read);
}

void sw_serve_forget(sw_operation_t *op, uint32_t rank)
{
    if (op->members[rank].reads_open == 0)
        return;
    sw_list_each (read, &op->team->plugin->reads, read_t, node)
        if (read->op == op && read->rank == rank)
            drop(read);
}

/* The reader fails on this, and tells the others. */
static void refuse(read_t *read, sw_contact_t *contact, sw_status_t status)
{
    read->rest.status =
        sw_fail(status, "rank %u of the team: %s", read->op->team->rank, sw_error());
    sw_host_send(contact, SW_COLLECTIVE_REFUSED, &read->rest, sizeof read->rest, sw_error(),
                 strlen(sw_error()));
    read->rest.length = 0;
}

/* Even for an operation that has failed, since the reader waits for what it asked for. */
static bool serve(read_t *read)
{
    sw_part_head_t *rest = &read->rest;
    sw_contact_t *contact = sw_team_state_contact(read->op->team, read->rank);
    uint32_t before = rest->length;
    while (contact && rest->length > 0) {
        uint32_t length = (uint32_t)sw_min(rest->length, contact->max_data);
        sw_piece_t piece = {read->op->send.address + rest->offset, length, 0};
        sw_status_t status =
            sw_host_stream(contact, SW_COLLECTIVE_DATA, rest, sizeof *rest, &piece, false);
        if (status == SW_ERR_AGAIN)
            break;
        rest->offset += length;
        rest->position += length;
        if (status == SW_OK)
            rest->length -= length;
        else
            refuse(read, contact, status);
    }
    return rest->length != before;
}

bool sw_serve_poll(sw_collectives_t *plugin)
{
    bool sent = false;
    sw_list_each (read, &plugin->reads, read_t, node) {
        sent |= serve(read);
        if (read->rest.length == 0)
            drop(read);
    }
    return sent;
}

sw_status_t sw_serve_write(sw_operation_t *op, const sw_part_head_t *head, const sw_frame_t *frame)
{
    if (!op->shared || !sw_within(head->offset, frame->data_length, op->recv.length))
        return sw_collective_malformed();
    sw_piece_t piece = {op->recv.address + head->offset, frame->data_length, 0};
    sw_status_t status =
        op->status == SW_OK ? sw_host_write(sw_operation_host(op), &piece, frame->data) : SW_OK;
    if (status != SW_OK)
        sw_operation_fail_here(op, status);
    return SW_OK;
}
