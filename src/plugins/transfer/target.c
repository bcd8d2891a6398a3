/* Carrying out peers' one-sided requests. Each is checked against its region before a byte moves.
 */
#include "plugins/transfer/transfer.h"

#include <stdlib.h>

typedef union {
    sw_chunk_head_t chunk;
    sw_signal_head_t signal;
    sw_notice_head_t notice;
} put_head_t;

void sw_acks_send(sw_transfer_ep_t *ep)
{
    if (ep->acks > 0)
        sw_host_send(ep->contact, SW_FRAME_ACK, &ep->acks, sizeof ep->acks, NULL, 0);
    ep->acks = 0;
    sw_list_remove(&ep->owing);
}

/* Answers go in the order of the requests, so acknowledgements that were being gathered go first.
 */
static void refuse(sw_transfer_ep_t *ep, sw_status_t status, uint64_t length, const char *reason)
{
    sw_refusal_head_t head = {status, length};
    sw_acks_send(ep);
    sw_host_send(ep->contact, SW_FRAME_REFUSED, &head, sizeof head, reason, strlen(reason));
}

static sw_status_t check_chunk(sw_host_t *host, const sw_chunk_head_t *chunk, uint64_t length,
                               uint32_t access, sw_piece_t *piece)
{
    *piece = (sw_piece_t){.length = length, .ahead = chunk->ahead};
    uint64_t total = chunk->ahead > UINT64_MAX - length ? UINT64_MAX : length + chunk->ahead;
    return sw_host_check(host, chunk->place, total, access, &piece->address);
}

static sw_status_t check_word(sw_host_t *host, sw_remote_t place, uint32_t access,
                              uint64_t *address)
{
    sw_status_t status = sw_host_check(host, place, sizeof(uint64_t), access, address);
    return status == SW_OK ? sw_word_aligned(*address) : status;
}

/* Where the worker cannot touch the word, it is atomic only among this worker's operations. */
static sw_status_t change_word(sw_host_t *host, uint64_t address, const sw_atomic_args_t *change,
                               uint64_t *old)
{
    void *word = sw_host_pointer(host, address, sizeof *old);
    if (word) {
        *old = sw_word_apply(word, change->op, change->operand, change->compare);
        return SW_OK;
    }
    sw_piece_t piece = {address, sizeof *old, 0};
    uint64_t copy = 0;
    sw_status_t status = sw_host_read(host, &piece, &copy);
    *old = sw_word_apply(&copy, change->op, change->operand, change->compare);
    return status != SW_OK || copy == *old ? status : sw_host_write(host, &piece, &copy);
}

static sw_status_t set_signal(sw_host_t *host, uint64_t address, const sw_signal_head_t *head)
{
    void *word = sw_host_pointer(host, address, sizeof head->value);
    uint64_t old;
    if (word)
        sw_word_signal(word, head->value, head->add);
    else if (head->add)
        return change_word(host, address, &(sw_atomic_args_t){.operand = head->value}, &old);
    else
        return sw_host_write(host, &(sw_piece_t){address, sizeof head->value, 0}, &head->value);
    return SW_OK;
}

static sw_status_t write_chunk(sw_host_t *host, const sw_chunk_head_t *chunk,
                               const sw_frame_t *frame)
{
    sw_piece_t piece;
    sw_status_t status = check_chunk(host, chunk, frame->data_length, SW_ACCESS_WRITE, &piece);
    return sw_likely(status == SW_OK) ? sw_host_write(host, &piece, frame->data) : status;
}

static sw_status_t write_and_signal(sw_transfer_t *transfer, const sw_signal_head_t *head,
                                    const sw_frame_t *frame)
{
    sw_host_t *host = transfer->host;
    uint64_t address;
    sw_status_t status = check_word(host, head->signal, SW_ACCESS_WRITE, &address);
    sw_piece_t piece = {0};
    if (status == SW_OK && frame->data_length > 0)
        status = check_chunk(host, &head->chunk, frame->data_length, SW_ACCESS_WRITE, &piece);
    if (status != SW_OK)
        return status;
    bool last = head->chunk.ahead == 0;
    if (last && !head->add && sw_host_is_gpu_key(head->signal.key)) {
        status = sw_host_write_with_word(host, &piece, frame->data, address, head->value);
    } else {
        status = piece.length > 0 ? sw_host_write(host, &piece, frame->data) : SW_OK;
        if (status == SW_OK && last)
            status = set_signal(host, address, head);
    }
    if (status == SW_OK && last)
        sw_waits_notify(&transfer->waits, address);
    return status;
}

/* A put gets one answer, after its last chunk; once one chunk fails, the rest are dropped. */
static bool end_chunk(sw_transfer_ep_t *ep, sw_status_t status, bool last)
{
    ep->transfer->written = true;
    if (sw_unlikely(status != SW_OK) && ep->put_status == SW_OK) {
        ep->put_status = status;
        ep->put_reason = strdup(sw_error());
    }
    if (!last)
        return false;
    if (sw_likely(ep->put_status == SW_OK)) {
        ep->acks++;
        sw_list_enlist(&ep->transfer->owing, &ep->owing);
        return true;
    }
    if (ep->deferred)
        sw_deferred_land(ep);
    refuse(ep, ep->put_status, 0, ep->put_reason ? ep->put_reason : "");
    free(ep->put_reason);
    ep->put_reason = NULL;
    ep->put_status = SW_OK;
    return false;
}

static sw_status_t on_put(sw_transfer_ep_t *ep, const sw_frame_t *frame)
{
    sw_host_t *host = ep->transfer->host;
    sw_status_t status = ep->put_status;
    put_head_t head;
    head.chunk.ahead = 0;

    if (frame->kind == SW_FRAME_PUT && (sw_head_read(frame, &head, sizeof head.chunk) ||
                                        sw_head_read(frame, &head, sizeof head.chunk.place))) {
        if (sw_likely(status == SW_OK))
            status = write_chunk(host, &head.chunk, frame);
        end_chunk(ep, status, head.chunk.ahead == 0);
    } else if (frame->kind == SW_FRAME_PUT_SIGNAL &&
               sw_head_read(frame, &head, sizeof head.signal)) {
        if (status == SW_OK)
            status = write_and_signal(ep->transfer, &head.signal, frame);
        end_chunk(ep, status, head.chunk.ahead == 0);
    } else if (frame->kind == SW_FRAME_PUT_IMM && sw_head_read(frame, &head, sizeof head.notice)) {
        if (status == SW_OK && head.notice.message.length > 0)
            status = write_chunk(host, &head.chunk, frame);
        if (end_chunk(ep, status, head.chunk.ahead == 0))
            return sw_message_arrive(ep, &head.notice.message, "", 0);
        if (head.chunk.ahead == 0)
            sw_credit_return(ep, SW_MESSAGE_COST);
    } else {
        return sw_malformed();
    }
    return SW_OK;
}

/* The common case: a whole plain put that is allowed, to memory that the worker can touch. */
SW_HOT bool sw_put_arrive(sw_transfer_ep_t *ep, const sw_frame_t *frame)
{
    sw_transfer_t *transfer = ep->transfer;
    sw_remote_t place;
    uint64_t address = 0;
    if (!sw_head_read(frame, &place, sizeof place) || ep->put_status != SW_OK || ep->deferred ||
        sw_host_check(transfer->host, place, frame->data_length, SW_ACCESS_WRITE, &address) !=
            SW_OK)
        return false;
    void *target = sw_host_pointer(transfer->host, address, frame->data_length);
    if (!target)
        return false;
    sw_copy(target, frame->data, frame->data_length);
    transfer->written = true;
    if (ep->acks++ == 0)
        sw_list_enlist(&transfer->owing, &ep->owing);
    return true;
}

/* The answer of a put that may be, or may follow, one that has yet to land. */
static void end_deferrable(sw_transfer_ep_t *ep, bool deferred, uint64_t losses)
{
    if ((deferred || ep->deferred) && ep->put_status == SW_OK) {
        sw_deferred_note(ep, losses);
        return;
    }
    if (deferred)
        sw_host_land(ep->transfer->host);
    end_chunk(ep, SW_OK, true);
}

/* For a put that needs more than a copy. True if it has yet to land. */
SW_RARE bool write_slowly(sw_transfer_ep_t *ep, sw_remote_t place, const void *data, size_t length)
{
    sw_host_t *host = ep->transfer->host;
    sw_span_t to = {.length = length};
    sw_status_t status = sw_host_check(host, place, length, SW_ACCESS_WRITE, &to.address);
    if (status == SW_OK)
        status = sw_host_defer(host, to, data, SW_WRITE_ORDERED);
    if (status < SW_OK)
        end_chunk(ep, status, false);
    return status == SW_PENDING;
}

static sw_status_t on_scatter(sw_transfer_ep_t *ep, const sw_frame_t *frame)
{
    sw_host_t *host = ep->transfer->host;
    const uint8_t *at = frame->data;
    const uint8_t *end = at + frame->data_length;
    uint64_t losses = sw_host_losses(host);
    bool unlanded = ep->deferred;
    sw_scatter_region_t regions[SW_SCATTER_REGIONS] = {0};
    for (sw_scatter_group_t group; sw_scatter_group(at, end, &group);) {
        sw_scatter_region_t *region = &regions[sw_scatter_index(group.key)];
        if (sw_unlikely(region->key != group.key)) {
            region->key = group.key;
            region->bytes = sw_host_writable(host, group.key, &region->length);
        }
        uint8_t *bytes = region->bytes;
        uint64_t length = region->length;
        for (at = group.first; at < group.end; at += group.stride) {
            sw_remote_t place = {group.key, sw_scatter_offset(at)};
            if (sw_unlikely(!bytes || place.offset + group.length > length)) {
                unlanded |= write_slowly(ep, place, at + sizeof(uint64_t), group.length);
                continue;
            }
            if (sw_unlikely(unlanded))
                sw_host_land(host);
            unlanded = false;
            sw_scatter_copy(bytes + place.offset, at + sizeof(uint64_t), group.length);
        }
    }
    /* The peer's worker passes its program's command on unread. */
    if (at != end)
        end_chunk(ep, sw_fail(SW_ERR_INVALID, "a run of puts is malformed"), false);
    end_deferrable(ep, unlanded || losses != sw_host_losses(host), losses);
    return SW_OK;
}

static sw_status_t on_block(sw_transfer_ep_t *ep, const sw_frame_t *frame)
{
    sw_block_head_t head;
    if (!sw_head_read(frame, &head, sizeof head))
        return sw_malformed();
    sw_host_t *host = ep->transfer->host;
    uint64_t losses = sw_host_losses(host);
    sw_span_t to = {.length = frame->data_length};
    sw_status_t status = sw_host_check(host, head.place, to.length, SW_ACCESS_WRITE, &to.address);
    if (status == SW_OK)
        status =
            sw_host_defer(host, to, frame->data, head.first ? SW_WRITE_FIRST : SW_WRITE_UNORDERED);
    if (status < SW_OK)
        end_chunk(ep, status, false);
    end_deferrable(ep, status == SW_PENDING, losses);
    return SW_OK;
}

bool sw_put_land(sw_transfer_ep_t *ep, const sw_frame_t *frame, sw_piece_t *piece)
{
    sw_host_t *host = ep->transfer->host;
    put_head_t head;
    uint64_t word;
    bool sound;
    if (frame->kind == SW_FRAME_PUT)
        sound = sw_head_read(frame, &head, sizeof head.chunk);
    else if (frame->kind == SW_FRAME_PUT_SIGNAL)
        sound = sw_head_read(frame, &head, sizeof head.signal) &&
                check_word(host, head.signal.signal, SW_ACCESS_WRITE, &word) == SW_OK;
    else
        sound = frame->kind == SW_FRAME_PUT_IMM && sw_head_read(frame, &head, sizeof head.notice);
    return sound && ep->put_status == SW_OK &&
           check_chunk(host, &head.chunk, frame->data_length, SW_ACCESS_WRITE, piece) == SW_OK;
}

/* A block that would be refused is left out, and its GET is judged when it comes. */
static sw_status_t on_ahead(sw_transfer_ep_t *ep, const sw_frame_t *frame)
{
    sw_host_t *host = ep->transfer->host;
    size_t total = frame->data_length / sizeof(sw_ahead_t);
    sw_span_t *spans = total > 0 ? malloc(total * sizeof *spans) : NULL;
    size_t count = 0;
    for (size_t i = 0; spans && i < total; i++) {
        sw_ahead_t block;
        memcpy(&block, (const uint8_t *)frame->data + i * sizeof block, sizeof block);
        spans[count].length = block.length;
        count += block.length > 0 && block.length <= ep->contact->max_data &&
                 sw_host_check(host, block.place, block.length, SW_ACCESS_READ,
                               &spans[count].address) == SW_OK;
    }
    if (spans)
        sw_host_read_ahead(host, &ep->ahead, spans, count);
    else
        sw_host_end_ahead(&ep->ahead);
    free(spans);
    return SW_OK;
}

/* Always answered at once, since the initiator keeps only a few chunks outstanding. */
static sw_status_t on_get(sw_transfer_ep_t *ep, const sw_frame_t *frame)
{
    sw_get_head_t head;
    if (!sw_head_read(frame, &head, sizeof head) || head.length > ep->contact->max_data)
        return sw_malformed();
    sw_piece_t piece;
    sw_acks_send(ep);
    sw_status_t status =
        check_chunk(ep->transfer->host, &head.chunk, head.length, SW_ACCESS_READ, &piece);
    if (status == SW_OK && ep->ahead && sw_host_expects(ep->ahead, &piece))
        status =
            sw_host_stream_expected(ep->ahead, ep->contact, SW_FRAME_GOT, NULL, 0, &piece, true);
    else if (status == SW_OK)
        status = sw_host_stream(ep->contact, SW_FRAME_GOT, NULL, 0, &piece, true);
    if (status < SW_ERR_AGAIN)
        refuse(ep, status, head.length, sw_error());
    return SW_OK;
}

static sw_status_t on_atomic(sw_transfer_ep_t *ep, const sw_frame_t *frame)
{
    sw_atomic_args_t head;
    if (!sw_head_read(frame, &head, sizeof head) || head.op > SW_ATOMIC_CSWAP)
        return sw_malformed();
    sw_host_t *host = ep->transfer->host;
    uint64_t address;
    uint64_t old;
    sw_status_t status = check_word(host, head.target, SW_ACCESS_ATOMIC, &address);
    if (status == SW_OK)
        status = change_word(host, address, &head, &old);
    if (status != SW_OK) {
        refuse(ep, status, 0, sw_error());
        return SW_OK;
    }
    ep->transfer->written = true;
    sw_waits_notify(&ep->transfer->waits, address);
    sw_acks_send(ep);
    sw_host_send(ep->contact, SW_FRAME_VALUE, &old, sizeof old, NULL, 0);
    return SW_OK;
}

sw_status_t sw_request_frame(sw_transfer_ep_t *ep, const sw_frame_t *frame)
{
    if (sw_likely(frame->kind <= SW_FRAME_PUT_IMM))
        return on_put(ep, frame);
    if (frame->kind == SW_FRAME_PUT_ABORT) {
        /* Its last chunk promised more, so it may not have landed yet. */
        sw_host_write(ep->transfer->host, &(sw_piece_t){0}, NULL);
        end_chunk(ep, SW_OK, true);
        return SW_OK;
    }
    if (frame->kind == SW_FRAME_SCATTER)
        return on_scatter(ep, frame);
    if (frame->kind == SW_FRAME_BLOCK)
        return on_block(ep, frame);
    if (frame->kind == SW_FRAME_AHEAD)
        return on_ahead(ep, frame);
    return frame->kind == SW_FRAME_GET ? on_get(ep, frame) : on_atomic(ep, frame);
}
