#include "engine/share/export.h"

#include "base/system.h"

typedef struct {
    uint64_t key;
    int64_t status; /* of an answer, whose data is then the terms or the reason */
} loan_head_t;

static void tell(sw_node_t *node, uint32_t kind, loan_head_t head, const void *data, size_t length)
{
    sw_host_send(sw_node_contact(node), kind, &head, sizeof head, data, length);
}

static sw_loan_t *find(const sw_engine_t *engine, sw_peer_t peer, uint64_t key, bool lent)
{
    sw_list_each (loan, &engine->space.loans, sw_loan_t, node)
        if (loan->peer == peer && loan->key == key && loan->lent == lent)
            return loan;
    return NULL;
}

static sw_loan_t *add(sw_node_t *node, uint64_t key, bool lent)
{
    sw_loan_t *loan = malloc(sizeof *loan);
    if (loan) {
        *loan = (sw_loan_t){
            .peer = node->peer, .key = key, .lent = lent, .status = SW_PENDING, .fd = -1};
        sw_list_append(&node->engine->space.loans, &loan->node);
    }
    return loan;
}

void sw_loans_drop(const sw_node_t *node)
{
    sw_list_each (loan, &node->engine->space.loans, sw_loan_t, node)
        if (loan->peer == node->peer)
            sw_loan_free(loan);
}

/* ---- The owner ---------------------------------------------------------------------------- */

static sw_status_t lend(sw_node_t *node, uint64_t key, sw_loan_terms_t *terms)
{
    const sw_area_t *area = sw_map_get(&node->engine->space.areas, key);
    if (!area || area->revoked)
        return sw_area_refusal(area, (sw_remote_t){key, 0}, 0, 0);
    if (!node->out || !node->out->ops->give_fd || (!area->on_gpu && !area->block))
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "of host memory, only what Sidewire allocated is shared");
    *terms = (sw_loan_terms_t){.length = area->length, .access = area->access};
    sw_loan_t *loan = add(node, key, true);
    if (!loan)
        return sw_fail_memory();
    if (area->on_gpu) {
        terms->on_gpu = true;
        terms->extent = area->on_gpu->extent;
        return SW_OK;
    }
    sw_status_t status = node->out->ops->give_fd(node->out, area->block->fd);
    if (status == SW_OK)
        return SW_OK;
    sw_loan_free(loan);
    return sw_fail(SW_ERR_UNSUPPORTED, "the region's descriptor could not be passed on");
}

const sw_node_t *sw_loan_holder(const sw_engine_t *engine, uint64_t key)
{
    sw_list_each (loan, &engine->space.loans, sw_loan_t, node) {
        const sw_node_t *node = sw_map_get(&engine->nodes, loan->peer);
        if (loan->lent && loan->key == key && node && node->state != SW_NODE_GONE)
            return node;
    }
    return NULL;
}

/* ---- The borrower ------------------------------------------------------------------------- */

static sw_status_t take_answer(sw_node_t *node, loan_head_t head, const sw_frame_t *frame)
{
    sw_loan_t *loan = NULL;
    sw_list_each (asked, &node->engine->space.loans, sw_loan_t, node)
        if (!loan && !asked->lent && asked->peer == node->peer && asked->key == head.key &&
            asked->status == SW_PENDING)
            loan = asked;
    if (!loan || (head.status == SW_OK && frame->data_length != sizeof loan->terms))
        return sw_fail(SW_ERR_PROTOCOL, "it lent memory that was not asked for");
    if (head.status != SW_OK) {
        loan->status = sw_foreign_failure(head.status);
        loan->reason = strndup(frame->data, sw_min(frame->data_length, SW_ERROR_MAX));
        return SW_OK;
    }
    memcpy(&loan->terms, frame->data, sizeof loan->terms);
    loan->status = SW_OK;
    if (!loan->terms.on_gpu && node->in->ops->take_fd)
        loan->fd = node->in->ops->take_fd(node->in);
    return SW_OK;
}

sw_status_t sw_loan_borrow(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    sw_peer_t peer = (sw_peer_t)sw_take_number(request);
    uint64_t key = sw_take_number(request);
    sw_loan_t *loan = find(engine, peer, key, false);
    sw_node_t *node;
    sw_status_t status = sw_node_address(engine, peer, &node);
    if (status == SW_OK && !loan) {
        if (!sw_node_contact(node)->maps)
            return sw_fail(SW_ERR_UNSUPPORTED, "%s is reached by a network", sw_node_name(node));
        loan = add(node, key, false);
        if (!loan)
            return sw_fail_memory();
        tell(node, SW_FRAME_BORROW, (loan_head_t){.key = key}, NULL, 0);
    }
    if (!loan)
        return status;
    if (status == SW_OK && loan->status == SW_PENDING)
        return sw_fail(SW_ERR_AGAIN, "%s has not answered", sw_node_name(node));

    if (status == SW_OK && loan->status != SW_OK)
        status = sw_fail(loan->status, "%s did not lend the region: %s", sw_node_name(node),
                         loan->reason ? loan->reason : "");
    sw_add_bytes(reply, &loan->terms, sizeof loan->terms);
    if (status == SW_OK && loan->fd >= 0)
        sw_add_fd(reply, loan->fd);
    sw_loan_free(loan);
    return status;
}

sw_status_t sw_loan_return(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    (void)reply;
    sw_node_t *node;
    sw_status_t status = sw_node_address(engine, sw_take_number(request), &node);
    if (status == SW_OK)
        tell(node, SW_FRAME_RETURN, (loan_head_t){.key = sw_take_number(request)}, NULL, 0);
    return status;
}

sw_status_t sw_loan_frame(sw_node_t *node, const sw_frame_t *frame)
{
    loan_head_t head;
    if (frame->head_length != sizeof head || frame->kind > SW_FRAME_RETURN)
        return sw_fail(SW_ERR_PROTOCOL, "it sent a malformed frame");
    memcpy(&head, frame->head, sizeof head);
    node->engine->work++;
    if (frame->kind == SW_FRAME_LEND)
        return take_answer(node, head, frame);

    if (frame->kind == SW_FRAME_RETURN) {
        sw_loan_t *loan = find(node->engine, node->peer, head.key, true);
        if (loan)
            sw_loan_free(loan);
        return SW_OK;
    }
    sw_loan_terms_t terms;
    head.status = lend(node, head.key, &terms);
    if (head.status == SW_OK)
        tell(node, SW_FRAME_LEND, head, &terms, sizeof terms);
    else
        tell(node, SW_FRAME_LEND, head, sw_error(), strlen(sw_error()));
    return SW_OK;
}
