/* Starting one-sided operations, and taking their answers.
 *
 * Where the target region is mapped, this worker does the work itself and the peer takes no part.
 * Otherwise the operation goes as frames, and stays in `unanswered` until the peer has done it. */
#include "plugins/transfer/transfer.h"

/* Up to here a frame is cheaper than waiting for a turn at the mapped path, and every link copies.
 */
enum { SMALL = 4096 };

/* Whether something posted earlier has to get further first. A large get's data may be read only
 * as it is sent, so a write must not reach the peer before that. */
SW_ALWAYS_INLINE bool must_wait(const sw_transfer_ep_t *ep, bool writes)
{
    return ep->unrequested || (writes && ep->large_gets > 0) || sw_awaits_strict_sends(ep);
}

/* As sw_host_map(), but never lets the mapped path overtake frames. */
SW_ALWAYS_INLINE sw_status_t map(sw_transfer_ep_t *ep, sw_remote_t place, uint64_t length,
                                 uint32_t access, void **pointer)
{
    bool behind = !sw_list_empty(&ep->unanswered);
    if (!ep->contact->maps || (behind && length <= SMALL))
        return SW_ERR_UNSUPPORTED;
    sw_status_t status = sw_host_map(ep->contact, place, length, access, pointer);
    if (sw_likely(status == SW_OK))
        return behind ? SW_ERR_AGAIN : SW_OK;
    if (status == SW_ERR_AGAIN || status == SW_ERR_UNSUPPORTED)
        return status;
    return sw_fail(status, "%s refused it: %s", ep->contact->name, sw_error());
}

static sw_status_t map_word(sw_transfer_ep_t *ep, sw_remote_t place, uint32_t access, void **word)
{
    sw_status_t status = map(ep, place, sizeof(uint64_t), access, word);
    return status == SW_OK ? sw_word_aligned((uintptr_t)*word) : status;
}

SW_ALWAYS_INLINE sw_status_t await_answer(sw_transfer_ep_t *ep, sw_command_t *command,
                                          sw_stage_t stage)
{
    sw_op_t *op = sw_op_of(command);
    sw_op_begin(op, stage, ep);
    sw_list_append(&ep->unanswered, &op->node);
    return SW_PENDING;
}

/* The list lands such a write before it completes. */
static sw_status_t write_block(sw_host_t *host, const sw_payload_t *block, const void *from)
{
    sw_status_t status =
        sw_host_defer(host, (sw_span_t){block->address, block->length}, from, SW_WRITE_UNORDERED);
    return status == SW_PENDING ? SW_OK : status;
}

sw_status_t sw_copy_between_gpus(sw_transfer_ep_t *ep, const sw_block_t *blocks, size_t count,
                                 bool to_peer, size_t *done)
{
    return sw_host_copy_gpu(ep->contact, blocks, count, to_peer,
                            must_wait(ep, to_peer) || !sw_list_empty(&ep->unanswered), done);
}

static sw_status_t copy_one_between_gpus(sw_transfer_ep_t *ep, sw_command_t *command,
                                         const sw_payload_t *data, bool to_peer)
{
    sw_block_t block = {(void *)(uintptr_t)data->address, *(const sw_remote_t *)command->args,
                        data->length};
    if (!sw_host_is_gpu_key(block.remote.key) || data->bytes || command->progress > 0)
        return SW_ERR_UNSUPPORTED;
    /* Registered memory goes back into use when its region is destroyed, even if a writer has been
     * stopped for longer than the owner waits. Only lists ask for a revocation first. */
    if (to_peer && !(command->flags & SW_PART) && !sw_host_is_allocated_gpu_key(block.remote.key))
        return SW_ERR_UNSUPPORTED;
    return sw_copy_between_gpus(ep, &block, 1, to_peer, &(size_t){0});
}

/* One turn of a mapped transfer; SW_ERR_AGAIN if more remains. */
static sw_status_t copy_mapped(sw_transfer_ep_t *ep, sw_command_t *command,
                               const sw_payload_t *data, uint8_t *theirs, bool to_peer)
{
    sw_host_t *host = ep->transfer->host;
    if (data->carried) {
        sw_host_count(host, SW_BY_MAPPED, data->length);
        return sw_payload_read(host, data, 0, data->length, data->length, theirs);
    }
    if (!to_peer && (command->flags & SW_PART) && data->length <= SW_TURN_BYTES &&
        command->progress == 0 && sw_host_has_gpu_memory(host) &&
        !sw_host_pointer(host, data->address, data->length)) {
        sw_host_count(host, SW_BY_MAPPED, data->length);
        sw_turn_spend(ep, data->length);
        return write_block(host, data, theirs);
    }
    uint64_t total = data->length * (command->flags & SW_PART ? sw_blocks_count(ep) : 1);
    sw_status_t status = SW_OK;
    while (status == SW_OK && command->progress < data->length) {
        uint64_t left = data->length <= SMALL ? SMALL : sw_turn_left(ep);
        if (left == 0)
            return SW_ERR_AGAIN;
        sw_piece_t piece = sw_payload_piece(data, command->progress, left, data->length);
        status = sw_mover_copy(host, &piece, theirs + command->progress, total, to_peer);
        command->progress += piece.length;
        if (data->length > SMALL)
            sw_turn_spend(ep, piece.length);
    }
    return status;
}

/* ---- Puts --------------------------------------------------------------------------------- */

static sw_message_head_t notice_of(const sw_command_t *command, uint64_t length)
{
    const sw_put_imm_args_t *args = command->args;
    return (sw_message_head_t){.tag = args->message.tag,
                               .length = length,
                               .immediate = (uint32_t)args->message.immediate,
                               .flags = SW_GOT_PUT | SW_GOT_IMMEDIATE | SW_MESSAGE_CHARGED};
}

SW_ALWAYS_INLINE sw_status_t put_mapped(sw_transfer_ep_t *ep, sw_command_t *command,
                                        const sw_payload_t *data)
{
    const sw_put_signal_args_t *args = command->args;
    bool has_data = data->length > 0 || command->op == SW_OP_PUT;
    void *target = NULL;
    void *signal = NULL;
    sw_status_t status = SW_OK;
    if (has_data)
        status = map(ep, args->target, data->length, SW_ACCESS_WRITE, &target);
    else if (command->op == SW_OP_PUT_IMM)
        return SW_ERR_UNSUPPORTED;
    if (status == SW_OK && command->op == SW_OP_PUT_SIGNAL)
        status = map_word(ep, args->signal, SW_ACCESS_WRITE, &signal);
    if (status == SW_OK && has_data)
        status = copy_mapped(ep, command, data, target, true);
    if (status != SW_OK)
        return status;

    if (signal) {
        sw_word_signal(signal, args->value, command->flags & SW_SIGNAL_ADD);
    } else if (command->op == SW_OP_PUT_IMM) {
        sw_message_head_t notice = notice_of(command, data->length);
        ep->credit -= SW_MESSAGE_COST;
        sw_host_send(ep->contact, SW_FRAME_MESSAGE, &notice, sizeof notice, NULL, 0);
    }
    sw_host_nudge(ep->contact);
    return SW_OK;
}

SW_ALWAYS_INLINE sw_status_t put_frames(sw_transfer_ep_t *ep, sw_command_t *command,
                                        const sw_payload_t *data, uint32_t kind,
                                        sw_chunk_head_t *head, size_t head_length)
{
    const sw_remote_t *target = command->args;
    sw_contact_t *contact = ep->contact;
    sw_status_t status;
    do {
        if (data->length > SMALL && sw_turn_left(ep) == 0)
            return SW_ERR_AGAIN;
        uint64_t done = command->progress;
        uint64_t length = sw_min(data->length - done, contact->max_data);
        *head = (sw_chunk_head_t){sw_remote_at(*target, done), data->length - done - length};
        status = sw_payload_stream(ep->transfer->host, contact, kind, head, head_length, data, done,
                                   length, data->length);
        if (sw_likely(status == SW_OK)) {
            command->progress += length;
            sw_turn_spend(ep, length);
            sw_op_of(command)->stage = SW_STAGE_PUT;
        }
    } while (status == SW_OK && head->ahead > 0);

    if (sw_likely(status == SW_OK && head->ahead == 0)) {
        ep->credit -= kind == SW_FRAME_PUT_IMM ? SW_MESSAGE_COST : 0;
        return await_answer(ep, command, SW_STAGE_PUT);
    }
    if (status >= SW_ERR_AGAIN)
        return SW_ERR_AGAIN;
    if (command->progress == 0)
        return status;
    /* The peer is part way through it, and the link may still be reading the buffer. */
    sw_host_send(contact, SW_FRAME_PUT_ABORT, NULL, 0, NULL, 0);
    await_answer(ep, command, SW_STAGE_PUT);
    sw_op_spoil(sw_op_of(command), status);
    return SW_PENDING;
}

SW_RARE sw_status_t put_slowly(sw_transfer_ep_t *ep, sw_command_t *command)
{
    size_t fixed = command->op == SW_OP_PUT          ? sizeof(sw_remote_t)
                   : command->op == SW_OP_PUT_SIGNAL ? sizeof(sw_put_signal_args_t)
                                                     : sizeof(sw_put_imm_args_t);
    sw_payload_t data;
    sw_status_t status = sw_payload_parse(command, fixed, &data);
    if (sw_unlikely(status != SW_OK))
        return status;
    if (sw_unlikely(must_wait(ep, true) || sw_left_to_pass(command, data.length) ||
                    (command->op == SW_OP_PUT_IMM && ep->credit < SW_MESSAGE_COST)))
        return SW_ERR_AGAIN;

    /* Once chunks are on their way, the rest must follow them. */
    sw_op_t *op = sw_op_of(command);
    if (command->progress == 0)
        op->stage = SW_STAGE_POSTED;
    if (ep->contact->maps && op->stage != SW_STAGE_PUT) {
        status = put_mapped(ep, command, &data);
        if (status == SW_ERR_UNSUPPORTED && command->op == SW_OP_PUT)
            status = copy_one_between_gpus(ep, command, &data, true);
        if (status != SW_ERR_UNSUPPORTED)
            return status;
    }

    if (command->op == SW_OP_PUT) {
        sw_chunk_head_t head;
        return put_frames(ep, command, &data, SW_FRAME_PUT, &head, sizeof head);
    }
    if (command->op == SW_OP_PUT_IMM) {
        sw_notice_head_t head = {.message = notice_of(command, data.length)};
        return put_frames(ep, command, &data, SW_FRAME_PUT_IMM, &head.chunk, sizeof head);
    }
    const sw_put_signal_args_t *args = command->args;
    sw_signal_head_t head = {
        .signal = args->signal, .value = args->value, .add = command->flags & SW_SIGNAL_ADD};
    return put_frames(ep, command, &data, SW_FRAME_PUT_SIGNAL, &head.chunk, sizeof head);
}

/* The common case: a small plain put from one buffer that the worker can read in place. */
SW_HOT sw_status_t sw_put_start(sw_transfer_ep_t *ep, sw_command_t *command)
{
    const sw_remote_t *target = command->args;
    sw_contact_t *contact = ep->contact;
    size_t length;
    const void *data =
        command->op == SW_OP_PUT ? sw_data_in_place(ep, command, sizeof *target, &length) : NULL;
    if (!data || length > SMALL || must_wait(ep, true))
        return put_slowly(ep, command);

    if (contact->maps && sw_list_empty(&ep->unanswered)) {
        void *mapped;
        sw_status_t status = sw_host_map(contact, *target, length, SW_ACCESS_WRITE, &mapped);
        if (sw_likely(status == SW_OK)) {
            sw_copy(mapped, data, length);
            sw_host_count(ep->transfer->host, SW_BY_MAPPED, length);
            sw_host_nudge(contact);
            return SW_OK;
        }
        if (status != SW_ERR_UNSUPPORTED)
            return put_slowly(ep, command);
    }

    uint8_t *room = sw_host_reserve(contact, SW_FRAME_PUT, sizeof *target, length, false);
    if (sw_unlikely(!room))
        return SW_ERR_AGAIN;
    memcpy(room, target, sizeof *target);
    sw_copy(room + sizeof *target, data, length);
    sw_host_commit(contact);
    return await_answer(ep, command, SW_STAGE_PUT);
}

sw_status_t sw_put_block(sw_transfer_ep_t *ep, sw_command_t *command, sw_read_ahead_t *ahead,
                         bool first)
{
    sw_host_t *host = ep->transfer->host;
    sw_block_head_t head = {*(const sw_remote_t *)command->args, first};
    const sw_span_t *span = (const void *)((const uint8_t *)command->args + sizeof head.place);
    sw_piece_t piece = {span->address, span->length, 0};
    if (must_wait(ep, true))
        return SW_ERR_AGAIN;
    bool on_gpu = sw_host_is_gpu_key(head.place.key);
    void *theirs = NULL;
    sw_status_t status =
        on_gpu ? SW_ERR_UNSUPPORTED : map(ep, head.place, piece.length, SW_ACCESS_WRITE, &theirs);
    if (status == SW_OK) {
        sw_host_count(host, SW_BY_MAPPED, piece.length);
        sw_turn_spend(ep, piece.length);
        sw_host_nudge(ep->contact);
        return sw_host_read_expected(ahead, &piece, theirs);
    }
    if (status != SW_ERR_UNSUPPORTED)
        return status;

    uint32_t kind = on_gpu ? SW_FRAME_BLOCK : SW_FRAME_PUT;
    size_t head_length = on_gpu ? sizeof head : sizeof head.place;
    status =
        sw_host_expects(ahead, &piece)
            ? sw_host_stream_expected(ahead, ep->contact, kind, &head, head_length, &piece, false)
            : sw_host_stream(ep->contact, kind, &head, head_length, &piece, false);
    if (status != SW_OK)
        return status;
    sw_turn_spend(ep, piece.length);
    return await_answer(ep, command, SW_STAGE_PUT);
}

/* SW_ERR_UNSUPPORTED also if some put would be refused, or two regions collide: the target then
 * judges each. */
static sw_status_t scatter_mapped(sw_transfer_ep_t *ep, const uint8_t *first, const uint8_t *end)
{
    sw_scatter_region_t regions[SW_SCATTER_REGIONS];
    uint32_t used = 0;
    const uint8_t *at = first;
    for (sw_scatter_group_t group; sw_scatter_group(at, end, &group);) {
        size_t index = sw_scatter_index(group.key);
        if (!(used >> index & 1))
            regions[index] = (sw_scatter_region_t){.key = group.key};
        used |= 1u << index;
        if (regions[index].key != group.key)
            return SW_ERR_UNSUPPORTED;
        uint64_t highest = 0;
        for (at = group.first; at < group.end; at += group.stride)
            highest = sw_max(highest, sw_scatter_offset(at));
        regions[index].length = sw_max(regions[index].length, highest + group.length);
    }
    sw_status_t status = at == end ? SW_OK : SW_ERR_UNSUPPORTED;
    for (; used && status == SW_OK; used &= used - 1) {
        sw_scatter_region_t *region = &regions[__builtin_ctz(used)];
        void *bytes = NULL;
        status = map(ep, (sw_remote_t){region->key, 0}, region->length, SW_ACCESS_WRITE, &bytes);
        region->bytes = bytes;
    }
    if (status != SW_OK)
        return status == SW_ERR_AGAIN ? status : SW_ERR_UNSUPPORTED;

    uint64_t total = 0;
    at = first;
    for (sw_scatter_group_t group; sw_scatter_group(at, end, &group);) {
        uint8_t *bytes = regions[sw_scatter_index(group.key)].bytes;
        for (at = group.first; at < group.end; at += group.stride, total += group.length)
            sw_scatter_copy(bytes + sw_scatter_offset(at), at + sizeof(uint64_t), group.length);
    }
    sw_host_count(ep->transfer->host, SW_BY_MAPPED, total);
    sw_host_nudge(ep->contact);
    return SW_OK;
}

sw_status_t sw_scatter_start(sw_transfer_ep_t *ep, sw_command_t *command)
{
    size_t bytes = command->args_length;
    const uint8_t *groups = command->args;
    if (bytes > SW_SCATTER_BYTES)
        return sw_fail(SW_ERR_INVALID, "a run of puts is too long");
    if (must_wait(ep, true))
        return SW_ERR_AGAIN;
    sw_status_t status =
        ep->contact->maps ? scatter_mapped(ep, groups, groups + bytes) : SW_ERR_UNSUPPORTED;
    if (status != SW_ERR_UNSUPPORTED)
        return status;

    void *room = sw_host_reserve(ep->contact, SW_FRAME_SCATTER, 0, bytes, false);
    if (!room)
        return SW_ERR_AGAIN;
    memcpy(room, groups, bytes);
    sw_host_commit(ep->contact);
    return await_answer(ep, command, SW_STAGE_PUT);
}

/* ---- Gets and atomics --------------------------------------------------------------------- */

static void request_chunks(sw_transfer_ep_t *ep)
{
    sw_op_t *op = ep->unrequested;
    while (op) {
        uint64_t left = op->data.length - op->get.requested;
        uint64_t length = sw_min(left, ep->contact->max_data);
        if (length > ep->get_window)
            return;
        sw_get_head_t head = {{sw_remote_at(op->get.place, op->get.requested), left - length},
                              length};
        sw_host_send(ep->contact, SW_FRAME_GET, &head, sizeof head, NULL, 0);
        ep->get_window -= length;
        op->get.requested += length;
        if (length == left)
            op = ep->unrequested = NULL;
    }
}

sw_status_t sw_get_start(sw_transfer_ep_t *ep, sw_command_t *command)
{
    const sw_remote_t *source = command->args;
    sw_op_t *op = sw_op_of(command);
    sw_status_t status = sw_payload_parse(command, sizeof *source, &op->data);
    if (status != SW_OK || op->data.carried)
        return status != SW_OK ? status : sw_fail(SW_ERR_INVALID, "a get needs a buffer");
    sw_payload_confine(ep->transfer->host, &op->data);
    if (op->data.cut)
        return sw_payload_fail_cut();
    if (must_wait(ep, false))
        return SW_ERR_AGAIN;

    void *mapped = NULL;
    status = map(ep, *source, op->data.length, SW_ACCESS_READ, &mapped);
    if (status == SW_OK && sw_left_to_pass(command, op->data.length))
        return SW_ERR_AGAIN;
    if (status == SW_OK)
        return copy_mapped(ep, command, &op->data, mapped, false);
    if (status == SW_ERR_UNSUPPORTED && ep->contact->maps &&
        (status = copy_one_between_gpus(ep, command, &op->data, false)) == SW_OK)
        return SW_OK;
    if (status == SW_ERR_UNSUPPORTED)
        status = sw_payload_keep(ep->transfer->host, &op->data);
    if (status != SW_OK)
        return status;

    op->get.place = *source;
    op->get.requested = op->get.answered = op->get.landing = 0;
    ep->large_gets += op->data.length > SMALL;
    ep->unrequested = op;
    request_chunks(ep);
    return await_answer(ep, command, SW_STAGE_GET);
}

static sw_result_t old_value(const sw_transfer_ep_t *ep, uint64_t value)
{
    return (sw_result_t){.peer = ep->contact->peer, .length = sizeof value, .value = value};
}

SW_HOT bool sw_transfer_atomic(sw_contact_t *contact, const sw_atomic_args_t *args, uint64_t *old)
{
    const sw_transfer_ep_t *ep = contact->state;
    void *word = NULL;
    if (sw_unlikely(!ep || !sw_list_empty(&ep->unanswered) || must_wait(ep, true) ||
                    args->op > SW_ATOMIC_CSWAP || args->target.offset % sizeof *old != 0 ||
                    sw_host_map(contact, args->target, sizeof *old, SW_ACCESS_ATOMIC, &word) !=
                        SW_OK))
        return false;
    *old = sw_word_apply(word, args->op, args->operand, args->compare);
    sw_host_nudge(contact);
    return true;
}

sw_status_t sw_atomic_start(sw_transfer_ep_t *ep, sw_command_t *command)
{
    const sw_atomic_args_t *args = command->args;
    if (command->args_length != sizeof *args || args->op > SW_ATOMIC_CSWAP)
        return sw_fail(SW_ERR_INVALID, "an atomic has an unknown operation");
    if (must_wait(ep, true))
        return SW_ERR_AGAIN;

    void *word = NULL;
    sw_status_t status = map_word(ep, args->target, SW_ACCESS_ATOMIC, &word);
    if (status == SW_OK) {
        sw_result_t result =
            old_value(ep, sw_word_apply(word, args->op, args->operand, args->compare));
        sw_host_nudge(ep->contact);
        sw_host_complete(command, SW_OK, &result, NULL, 0);
        return SW_PENDING;
    }
    if (status != SW_ERR_UNSUPPORTED)
        return status;
    sw_host_send(ep->contact, SW_FRAME_ATOMIC, args, sizeof *args, NULL, 0);
    return await_answer(ep, command, SW_STAGE_ATOMIC);
}

/* ---- Answers ------------------------------------------------------------------------------ */

static void finish(sw_op_t *op, sw_status_t status, const sw_result_t *result)
{
    sw_transfer_ep_t *ep = op->ep;
    sw_list_remove(&op->node);
    if (op->stage == SW_STAGE_GET) {
        ep->large_gets -= op->data.length > SMALL;
        sw_payload_drop(ep->transfer->host, &op->data);
        if (ep->unrequested == op)
            ep->unrequested = NULL;
    }
    sw_op_finish(op, status, result);
}

static sw_status_t answer_get(sw_op_t *op, sw_status_t status, const void *data, uint64_t length)
{
    sw_transfer_ep_t *ep = op->ep;
    if (length > op->get.requested - op->get.answered)
        return sw_malformed();
    if (status == SW_OK && length == op->data.length && (sw_op_command(op)->flags & SW_PART))
        status = write_block(ep->transfer->host, &op->data, data);
    else if (status == SW_OK && op->status == SW_OK)
        status = sw_payload_write(ep->transfer->host, &op->data, op->get.answered, length,
                                  op->data.length, data);
    if (status != SW_OK)
        sw_op_spoil(op, status);
    op->get.answered += length;
    ep->get_window += length;

    /* A failed get asks for no more, however long it claimed to be. */
    if (op->get.answered == (op->status == SW_OK ? op->data.length : op->get.requested))
        finish(op, SW_OK, NULL);
    if (ep->unrequested && ep->unrequested->status == SW_OK)
        request_chunks(ep);
    return SW_OK;
}

static sw_op_t *oldest(sw_transfer_ep_t *ep)
{
    return sw_list_empty(&ep->unanswered) ? NULL : sw_list_first(&ep->unanswered, sw_op_t, node);
}

sw_status_t sw_answer_frame(sw_transfer_ep_t *ep, const sw_frame_t *frame)
{
    sw_op_t *op = oldest(ep);
    uint64_t number;
    sw_refusal_head_t refusal;
    if (frame->kind == SW_FRAME_ACK && sw_head_read(frame, &number, sizeof number)) {
        for (; number > 0 && op; number--, op = oldest(ep)) {
            if (sw_likely(op->stage == SW_STAGE_PUT && op->status == SW_OK)) {
                sw_list_unlink(&op->node);
                sw_host_complete(sw_op_command(op), SW_OK, NULL, NULL, 0);
            } else if (op->stage == SW_STAGE_PUT || op->stage == SW_STAGE_PART) {
                finish(op, SW_OK, NULL);
            } else {
                break;
            }
        }
        return number == 0 ? SW_OK : sw_malformed();
    }
    if (!op)
        return sw_malformed();

    if (frame->kind == SW_FRAME_GOT && op->stage == SW_STAGE_GET)
        return answer_get(op, SW_OK, frame->data, frame->data_length);
    if (frame->kind == SW_FRAME_VALUE && op->stage == SW_STAGE_ATOMIC &&
        sw_head_read(frame, &number, sizeof number)) {
        sw_result_t result = old_value(ep, number);
        finish(op, SW_OK, &result);
        return SW_OK;
    }
    if (frame->kind != SW_FRAME_REFUSED || !sw_head_read(frame, &refusal, sizeof refusal))
        return sw_malformed();
    sw_status_t status = sw_fail_from(ep, "refused it", refusal.status, frame);
    if (op->stage == SW_STAGE_GET)
        return answer_get(op, status, NULL, refusal.length);
    finish(op, status, NULL);
    return SW_OK;
}

void sw_unanswered_fail(sw_transfer_ep_t *ep)
{
    sw_list_each (op, &ep->unanswered, sw_op_t, node)
        finish(op, sw_fail_gone(ep->contact), NULL);
}
