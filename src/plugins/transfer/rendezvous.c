/* Messages whose data waits at the sender until they are matched.
 *
 * On one host it then takes a single copy if either buffer is in an allocated region: the receiver
 * pulls, or else the sender pushes. Between ordinary buffers the receiver fetches it through the
 * kernel. Otherwise it streams in frames. In every case the receiver's FIN ends the send, even a
 * failed one, since only that proves that no link still reads the buffer. */
#include "plugins/transfer/transfer.h"

#include <stdatomic.h>

/* When both buffers are mapped, the sender copies the first half while the receiver copies the
 * second: two cores and two caches move more than one memcpy can. Below this size the extra frames
 * cost more. */
enum { SHARE_FROM = 32 * 1024 };

/* Enough to spread the cost of a system call, and little enough to stay in the core's cache. */
enum { BOUNCE_BYTES = 256 * 1024 };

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

/* How much of a receive the sender is asked for. */
static uint64_t senders_part(const sw_op_t *op)
{
    return op->moving.shared ? wanted(op) / 2 & ~(uint64_t)(SW_APART - 1) : wanted(op);
}

static sw_status_t map_theirs(const sw_op_t *op, void **mapped)
{
    sw_status_t status = sw_host_map(op->ep->contact, op->moving.place, wanted(op), 0, mapped);
    return status == SW_OK || status == SW_ERR_AGAIN ? status : SW_ERR_UNSUPPORTED;
}

/* One slice, between our buffer and the peer's mapped one. SW_ERR_UNSUPPORTED if there is none. */
static sw_status_t copy_slice(sw_op_t *op)
{
    uint64_t total = wanted(op);
    void *mapped = NULL;
    sw_status_t status = map_theirs(op, &mapped);
    if (status != SW_OK)
        return status;

    sw_host_t *host = op->ep->transfer->host;
    uint64_t done = op->moving.done;
    uint64_t length = sw_min(total - done, SW_SLICE);
    uint8_t *theirs = (uint8_t *)mapped + done;
    op->moving.done += length;
    sw_host_count(host, SW_BY_MAPPED, length);
    return sends(op) ? sw_payload_read(host, &op->data, done, length, done + length, theirs)
                     : sw_payload_write(host, &op->data, done, length, done + length, theirs);
}

/* Where the sender can copy to, if anywhere. */
static sw_remote_t own_place(const sw_op_t *op)
{
    sw_remote_t place = {0};
    if (op->ep->contact->maps && !op->data.bytes)
        sw_host_locate(op->ep->transfer->host, op->data.address, wanted(op), &place);
    return place;
}

/* One slice of the sender's ordinary memory. The kernel copies only to or from the worker's own
 * address space, so a buffer outside that takes a second copy. */
static sw_status_t fetch_slice(sw_op_t *op)
{
    sw_host_t *host = op->ep->transfer->host;
    sw_contact_t *contact = op->ep->contact;
    uint64_t done = op->moving.done;
    uint64_t left = wanted(op) - done;
    sw_remote_t source = sw_remote_at(op->moving.place, done);
    void *target = op->data.bytes ? NULL : sw_host_pointer(host, op->data.address + done, left);
    uint64_t length = sw_min(left, target ? SW_BURST : BOUNCE_BYTES);
    op->moving.done += length;
    if (target)
        return sw_host_fetch(contact, source, length, target);

    void *bounce = sw_host_alloc(host, length);
    sw_status_t status = bounce ? sw_host_fetch(contact, source, length, bounce) : sw_fail_memory();
    if (status == SW_OK)
        status = sw_payload_write(host, &op->data, done, length, done + length, bounce);
    sw_host_free(host, bounce, length);
    return status;
}

static sw_status_t pull_slice(sw_op_t *op)
{
    sw_status_t status = copy_slice(op);
    /* Into a buffer that it can map, the sender's copy is the faster. */
    if (status == SW_ERR_UNSUPPORTED && own_place(op).key == 0)
        return fetch_slice(op);
    if (status != SW_OK)
        return status;
    /* Had the send failed during the copy, its buffer could hold something else by now. Pairs with
     * the stores in shm_close() and sw_worker_lose(). */
    atomic_thread_fence(memory_order_acquire);
    return map_theirs(op, &(void *){NULL});
}

static void ask_for_data(const sw_op_t *op)
{
    sw_cts_head_t head = {op->moving.their_id, op->moving.id, senders_part(op), own_place(op)};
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

static step_t pull(sw_op_t *op)
{
    sw_status_t status = wanted(op) > 0 ? pull_slice(op) : SW_OK;
    if (status == SW_ERR_AGAIN)
        return STEP_BLOCKED;
    if (status == SW_OK && op->moving.done < wanted(op))
        return STEP_MORE;

    if (status == SW_ERR_UNSUPPORTED && !op->moving.shared) {
        ask_for_data(op);
        await_data(op);
        return STEP_DONE;
    }
    if (status == SW_ERR_UNSUPPORTED)
        status = sw_fail(SW_ERR_KEY, "%s revoked the region that it was sending from",
                         op->ep->contact->name);
    if (status != SW_OK)
        sw_op_spoil(op, status);
    if (op->moving.shared && !op->moving.sender_done)
        await_data(op);
    else
        end(op, SW_OK);
    return STEP_DONE;
}

/* The sender has done its part of a receive, or given up. */
static void hear_sender(sw_op_t *op)
{
    op->moving.sender_done = true;
    if (op->stage == SW_STAGE_RECEIVING)
        end(op, SW_OK);
}

static sw_status_t stream(sw_op_t *op)
{
    sw_contact_t *contact = op->ep->contact;
    uint64_t total = wanted(op);
    for (uint64_t stop = sw_min(total, op->moving.done + SW_BURST); op->moving.done < stop;) {
        sw_step_head_t head = {op->moving.their_id, op->moving.done};
        uint64_t length = sw_min(total - head.value, contact->max_data);
        sw_status_t status =
            sw_payload_stream(op->ep->transfer->host, contact, SW_FRAME_DATA, &head, sizeof head,
                              &op->data, head.value, length, total);
        if (status != SW_OK)
            return status;
        op->moving.done += length;
    }
    return SW_OK;
}

static step_t push(sw_op_t *op)
{
    sw_status_t status = copy_slice(op);
    bool direct = status != SW_ERR_UNSUPPORTED;
    if (!direct) {
        op->moving.place.key = 0;
        status = stream(op);
    }
    if (status == SW_ERR_AGAIN)
        return STEP_BLOCKED;
    if (status == SW_OK && op->moving.done < wanted(op))
        return STEP_MORE;

    op->stage = SW_STAGE_SENT;
    sw_list_remove(&op->node);
    if (status != SW_OK) {
        sw_op_spoil(op, status);
        tell(op, SW_FRAME_ABORT, op->moving.their_id, (uint64_t)(int64_t)status, sw_error());
    } else if (direct) {
        tell(op, SW_FRAME_DATA, op->moving.their_id, op->moving.done, NULL);
    }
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
        for (uint64_t moved = 0; step == STEP_DONE && !sw_list_empty(&ep->copies);) {
            sw_op_t *op = sw_list_first(&ep->copies, sw_op_t, node);
            if (moved >= SW_BURST) {
                step = STEP_MORE;
                break;
            }
            moved += wanted(op);
            step = sends(op) ? push(op) : pull(op);
        }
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
    op->moving.shared = op->moving.sender_done = false;
    sw_status_t status = sw_rendezvous_open(op);
    if (status != SW_OK) {
        finish_receive(op, status);
        return;
    }
    if (source.key == 0 && wanted(op) > 0) {
        await_data(op);
        ask_in_good_time(op);
        return;
    }

    schedule(op, SW_STAGE_PULLING);
    void *mapped;
    if (wanted(op) >= SHARE_FROM && own_place(op).key != 0 &&
        sw_host_map(ep->contact, source, wanted(op), 0, &mapped) == SW_OK) {
        op->moving.shared = true;
        op->moving.done = senders_part(op);
        ask_for_data(op);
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
    op->moving.place = head.place;
    op->moving.length = head.length;
    op->moving.their_id = head.receiver_id;
    schedule(op, SW_STAGE_PUSHING);
    return SW_OK;
}

static sw_status_t on_data(sw_op_t *op, uint64_t offset, const sw_frame_t *frame)
{
    uint64_t total = senders_part(op);
    if (!sw_within(offset, frame->data_length, total))
        return sw_malformed();
    if (op->status == SW_OK) {
        sw_status_t status = sw_payload_write(op->ep->transfer->host, &op->data, offset,
                                              frame->data_length, total, frame->data);
        if (status != SW_OK)
            sw_op_spoil(op, status);
    }
    if (offset + frame->data_length == total)
        hear_sender(op);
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
    bool receiving = op && !sends(op) && !op->moving.sender_done &&
                     (op->stage == SW_STAGE_RECEIVING || op->moving.shared);
    if (frame->kind == SW_FRAME_DATA && receiving)
        return on_data(op, head.value, frame);
    if (frame->kind == SW_FRAME_ABORT && receiving) {
        sw_op_spoil(op, sw_fail_from(ep, "could not send its message", (int64_t)head.value, frame));
        hear_sender(op);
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
