/* Matching: receives that wait for messages, and what happens when the two meet. */
#include "base/clock.h"
#include "plugins/transfer/transfer.h"

enum {
    /* The program's own copy is cheaper than a system call or a cache miss. */
    CARRY_BACK_MAX = 8192,
    /* Long enough for a completion to reach the program, and its next receive to come back. */
    PATIENCE_NS = 2000,
    /* For each receive. Beside this much, storing a message costs nothing. */
    SLOW_PACE_NS = 10000
};

sw_status_t sw_receives_init(sw_transfer_t *transfer)
{
    transfer->expected = UINT64_MAX;
    sw_list_init(&transfer->masked);
    return sw_table_init(&transfer->posted, SW_KEY_FROM(sw_posted_t, node), true);
}

void sw_receives_free(sw_transfer_t *transfer)
{
    const sw_contact_t stopped = {.status = SW_ERR_CANCELED, .reason = "the worker stopped"};
    if (transfer->posted.buckets)
        sw_receives_fail(transfer, SW_PEER_ANY, &stopped);
    sw_table_free(&transfer->posted);
}

/* ---- Posted receives ---------------------------------------------------------------------- */

static sw_recv_desc_t *desc_of(sw_posted_t *posted)
{
    return sw_container(posted, sw_recv_desc_t, posted);
}

static sw_op_t *op_of(sw_posted_t *posted)
{
    return sw_container(posted, sw_op_t, receive.posted);
}

static uint64_t mask_of(sw_posted_t *posted)
{
    return posted->in_desc ? SW_TAG_EXACT : op_of(posted)->receive.mask;
}

static bool has_wildcard(sw_posted_t *posted)
{
    return mask_of(posted) != SW_TAG_EXACT || posted->key.peer == SW_PEER_ANY;
}

SW_ALWAYS_INLINE void describe(sw_transfer_t *transfer, sw_posted_t *posted, uint64_t tag,
                               sw_peer_t from, bool in_desc)
{
    posted->key = (sw_match_key_t){tag, from};
    posted->in_desc = in_desc;
    posted->sequence = ++transfer->sequence;
}

static void post(sw_transfer_t *transfer, sw_posted_t *posted)
{
    transfer->wildcards += has_wildcard(posted);
    if (posted->key.peer != SW_PEER_ANY)
        transfer->expected = posted->key.peer;
    if (mask_of(posted) == SW_TAG_EXACT)
        sw_table_add(&transfer->posted, &posted->node, posted->key.tag, posted->key.peer);
    else
        sw_list_append(&transfer->masked, &posted->node);
}

SW_ALWAYS_INLINE void unpost(sw_transfer_t *transfer, sw_posted_t *posted)
{
    transfer->wildcards -= has_wildcard(posted);
    if (mask_of(posted) == SW_TAG_EXACT)
        sw_table_remove(&transfer->posted, &posted->node);
    else
        sw_list_unlink(&posted->node);
}

static sw_posted_t *older(sw_posted_t *posted, sw_list_t *node)
{
    sw_posted_t *other = node ? sw_container(node, sw_posted_t, node) : NULL;
    return !other || (posted && posted->sequence < other->sequence) ? posted : other;
}

SW_ALWAYS_INLINE sw_posted_t *find_receive(sw_transfer_t *transfer, uint64_t tag, sw_peer_t peer)
{
    sw_posted_t *best = older(NULL, sw_table_find(&transfer->posted, tag, peer));
    if (transfer->wildcards > 0)
        best = older(best, sw_table_find(&transfer->posted, tag, SW_PEER_ANY));
    sw_list_each (posted, &transfer->masked, sw_posted_t, node) {
        if (best && best->sequence < posted->sequence)
            break;
        if (sw_wants(posted->key, mask_of(posted), tag, peer))
            return posted;
    }
    return best;
}

void sw_receive_withdraw(sw_transfer_t *transfer, sw_posted_t *posted, sw_status_t status)
{
    const sw_result_t result = {.peer = posted->key.peer};
    unpost(transfer, posted);
    if (posted->in_desc)
        sw_recv_desc_complete(desc_of(posted), status, &result, NULL, 0);
    else
        sw_receive_finish(transfer, op_of(posted), status, &result);
}

static void fail_listed(sw_transfer_t *transfer, sw_list_t *list, sw_peer_t from,
                        const sw_contact_t *gone)
{
    sw_list_each (posted, list, sw_posted_t, node)
        if (posted->key.peer == from)
            sw_receive_withdraw(transfer, posted, sw_fail_gone(gone));
}

void sw_receives_fail(sw_transfer_t *transfer, sw_peer_t from, const sw_contact_t *gone)
{
    transfer->expected = UINT64_MAX;
    for (size_t i = 0; transfer->posted.count > 0 && i <= transfer->posted.mask; i++)
        fail_listed(transfer, &transfer->posted.buckets[i], from, gone);
    fail_listed(transfer, &transfer->masked, from, gone);
}

/* ---- A match ------------------------------------------------------------------------------ */

void sw_receive_finish(sw_transfer_t *transfer, sw_op_t *op, sw_status_t status,
                       const sw_result_t *result)
{
    if (sw_unlikely(status == SW_OK && result->length > op->data.length &&
                    !(result->flags & SW_GOT_PUT)))
        status = sw_fail(SW_ERR_TRUNCATED, "a message of %llu bytes did not fit a buffer of %llu",
                         (unsigned long long)result->length, (unsigned long long)op->data.length);
    sw_payload_drop(transfer->host, &op->data);
    sw_op_finish(op, status, result);
}

static bool is_streaming(const sw_transfer_ep_t *ep)
{
    return ep->matched_in == ep->transfer->pass;
}

/* A message with no immediate, for a receive that named its tag and peer, so that the program's
 * side can fill the completion in by itself. False if it needs more than that after all. */
SW_ALWAYS_INLINE bool deliver_plainly(sw_recv_desc_t *desc, const void *data, size_t length,
                                      bool lone)
{
    if (sw_unlikely(length > desc->length))
        return false;
    if (desc->id_flags & (uint32_t)SW_CARRY_BACK << SW_ID_BITS) {
        if (length - 1 < SW_DONE_DATA_MAX) {
            sw_recv_desc_carry(desc, data, (uint32_t)length);
            return true;
        }
        /* It is seen sooner if it rides in a record of its own, which in a stream only costs. */
        if (lone)
            return false;
    }
    return sw_recv_desc_fill(desc, data, (uint32_t)length);
}

static void count_matches(sw_transfer_ep_t *ep, uint64_t count, uint64_t bytes)
{
    ep->matched_in = ep->transfer->pass;
    sw_credit_return(ep, count * SW_MESSAGE_COST + bytes);
}

/* NULL if there is no memory for it, in which case the receive has failed. */
static sw_op_t *expand(sw_posted_t *posted)
{
    if (!posted->in_desc)
        return op_of(posted);
    sw_recv_desc_t *desc = desc_of(posted);
    sw_payload_t data = {.address = desc->address, .length = desc->length};
    sw_command_t *command = sw_recv_desc_expand(desc);
    if (!command)
        return NULL;
    sw_op_t *op = sw_op_of(command);
    sw_op_begin(op, SW_STAGE_POSTED, NULL);
    op->data = data;
    return op;
}

static void deliver_whole(sw_op_t *op, sw_transfer_ep_t *ep, const sw_message_head_t *head,
                          const void *data, size_t stored)
{
    sw_transfer_t *transfer = ep->transfer;
    sw_command_t *command = sw_op_command(op);
    sw_result_t result = {.peer = ep->contact->peer,
                          .immediate = head->immediate,
                          .length = head->length,
                          .value = head->tag,
                          .flags = head->flags & (SW_GOT_IMMEDIATE | SW_GOT_PUT)};
    if ((command->flags & SW_CARRY_BACK) && !op->data.bytes &&
        stored <= sw_min(op->data.length, CARRY_BACK_MAX)) {
        sw_host_complete(command, SW_OK, &result, data, stored);
    } else {
        uint64_t length = sw_min(stored, op->data.length);
        sw_receive_finish(transfer, op,
                          sw_payload_write(transfer->host, &op->data, 0, length, length, data),
                          &result);
    }
    if (sw_likely(head->flags & SW_MESSAGE_CHARGED))
        sw_credit_return(ep, SW_MESSAGE_COST + stored);
    if (sw_unlikely(head->id != 0))
        sw_send_fin(ep, head->id, false);
}

/* The receive is not, or no longer, posted. On failure the message is still to be delivered. */
static sw_status_t deliver(sw_posted_t *posted, sw_transfer_ep_t *ep, const sw_message_head_t *head,
                           const void *data, size_t stored)
{
    if (posted->in_desc && !has_wildcard(posted) && head->flags == SW_MESSAGE_CHARGED &&
        head->id == 0 && deliver_plainly(desc_of(posted), data, stored, !is_streaming(ep))) {
        count_matches(ep, 1, stored);
        return SW_OK;
    }
    sw_op_t *op = expand(posted);
    if (sw_unlikely(!op))
        return sw_fail_memory();
    ep->matched_in = ep->transfer->pass;
    if (head->flags & SW_MESSAGE_LARGE) {
        sw_remote_t source;
        memcpy(&source, data, sizeof source);
        sw_rendezvous_accept(op, ep, head, source);
    } else {
        deliver_whole(op, ep, head, data, stored);
    }
    return SW_OK;
}

/* ---- A message comes ---------------------------------------------------------------------- */

sw_status_t sw_message_arrive(sw_transfer_ep_t *ep, const sw_message_head_t *head, const void *data,
                              size_t length)
{
    uint64_t expected = head->flags & SW_MESSAGE_LARGE ? sizeof(sw_remote_t)
                        : head->flags & SW_GOT_PUT     ? 0
                                                       : head->length;
    if (sw_unlikely(length != expected))
        return sw_malformed();
    sw_posted_t *posted = find_receive(ep->transfer, head->tag, ep->contact->peer);
    if (posted) {
        unpost(ep->transfer, posted);
        return deliver(posted, ep, head, data, length);
    }
    sw_status_t status = sw_arrival_store(ep, head, data, length);
    return status == SW_OK && is_streaming(ep) ? SW_ERR_AGAIN : status;
}

/* An inline worker's program may post a receive for every pass and yet take long over each. Its
 * stream would then hold up what is behind it in the link, pings included. */
SW_RARE bool has_slowed(sw_transfer_ep_t *ep, uint64_t tick)
{
    uint64_t sequence = ep->transfer->sequence;
    bool slow = (tick - ep->paced_at) / SLOW_PACE_NS > sequence - ep->paced_sequence;
    ep->paced_at = tick;
    ep->paced_sequence = sequence;
    return slow;
}

/* When a stream has just used its last receive up, the program is about to post more. Leaving the
 * message in the link for that moment is far cheaper than storing it and all those behind it. */
bool sw_transfer_defers(sw_contact_t *contact, const sw_frame_t *frame, uint64_t tick)
{
    sw_transfer_ep_t *ep = contact->state;
    uint64_t tag;
    if (!ep || (!is_streaming(ep) && ep->wait_until == 0) ||
        !sw_head_read(frame, &tag, sizeof tag) || find_receive(ep->transfer, tag, contact->peer))
        return false;
    if (sw_unlikely(tick != ep->paced_at) && has_slowed(ep, tick))
        ep->wait_until = ep->matched_in = 0;
    else if (is_streaming(ep))
        ep->wait_until = SW_NEVER;
    else if (ep->wait_until == SW_NEVER) /* a pass has brought no receive, which is rare */
        ep->wait_until = sw_now() + PATIENCE_NS;
    else if (sw_now() >= ep->wait_until)
        ep->wait_until = 0;
    return ep->wait_until != 0;
}

SW_HOT bool sw_run_begin(sw_run_t *run, sw_contact_t *contact)
{
    sw_transfer_ep_t *ep = contact->state;
    if (sw_unlikely(!ep || ep->transfer->wildcards > 0))
        return false;
    *run = (sw_run_t){ep, ep->transfer->posted, contact->peer, 0, 0};
    return true;
}

SW_HOT bool sw_run_exceeds_cache(const sw_run_t *run)
{
    return run->posted.count > SW_CACHED_COMMANDS;
}

SW_HOT void sw_run_expect(const sw_run_t *run, uint64_t tag)
{
    sw_claim_line(sw_table_bucket(&run->posted, tag, run->peer)->next);
}

SW_HOT bool sw_run_match(sw_run_t *run, uint64_t tag, const void *data, size_t length)
{
    sw_list_t *bucket = sw_table_bucket(&run->posted, tag, run->peer);
    sw_posted_t *posted = sw_list_first(bucket, sw_posted_t, node);
    for (;; posted = sw_list_first(&posted->node, sw_posted_t, node)) {
        if (sw_unlikely(&posted->node == bucket))
            return false;
        if (sw_likely(posted->key.tag == tag && posted->key.peer == run->peer))
            break;
    }
    if (sw_unlikely(!posted->in_desc ||
                    !deliver_plainly(desc_of(posted), data, length,
                                     run->count == 0 && !is_streaming(run->ep))))
        return false;
    /* The receive descriptor is free by now, but only its queue's next command can take it again.
     */
    sw_list_unlink(&posted->node);
    run->count++;
    run->bytes += length;
    return true;
}

SW_HOT void sw_run_end(const sw_run_t *run)
{
    if (run->count > 0) {
        run->ep->transfer->posted.count -= run->count;
        count_matches(run->ep, run->count, run->bytes);
    }
}

/* ---- A receive comes ---------------------------------------------------------------------- */

/* Matches the receive or posts it, unless it fails because nobody is left to send to it. */
static sw_status_t start(sw_transfer_t *transfer, sw_posted_t *posted)
{
    /* What a peer sent is good even after the peer has gone. */
    sw_arrival_t *arrival =
        sw_arrival_find(transfer, posted->key.tag, mask_of(posted), posted->key.peer);
    if (!arrival) {
        sw_status_t status = sw_expect(transfer, posted->key.peer);
        if (status == SW_OK)
            post(transfer, posted);
        return status;
    }
    sw_message_head_t head = {arrival->key.tag, arrival->length, arrival->immediate, arrival->id,
                              arrival->flags};
    if (deliver(posted, arrival->ep, &head, arrival->data, arrival->stored) == SW_OK)
        sw_arrival_discard(transfer, arrival);
    return SW_OK;
}

sw_status_t sw_receive_start(sw_transfer_t *transfer, sw_command_t *command)
{
    const sw_recv_args_t *args = command->args;
    sw_op_t *op = sw_op_of(command);
    sw_status_t status = sw_payload_parse(command, sizeof *args, &op->data);
    if (status == SW_OK)
        status = op->data.carried ? sw_fail(SW_ERR_INVALID, "a receive needs a buffer")
                                  : sw_payload_keep(transfer->host, &op->data);
    if (sw_unlikely(status != SW_OK))
        return status;
    sw_op_begin(op, SW_STAGE_POSTED, NULL);
    op->receive.mask = args->mask;
    describe(transfer, &op->receive.posted, args->tag, (sw_peer_t)args->from, false);
    status = start(transfer, &op->receive.posted);
    if (status == SW_OK)
        return SW_PENDING;
    sw_payload_drop(transfer->host, &op->data);
    return status;
}

bool sw_transfer_post(void *state, sw_recv_desc_t *desc, uint64_t tag, sw_peer_t from)
{
    describe(state, &desc->posted, tag, from, true);
    return start(state, &desc->posted) == SW_OK;
}

SW_HOT bool sw_transfer_post_quickly(void *state, sw_recv_desc_t *desc, uint64_t tag,
                                     sw_peer_t from)
{
    sw_transfer_t *transfer = state;
    if (sw_unlikely(from != transfer->expected || transfer->arrivals_by_source.count > 0 ||
                    sw_table_full(&transfer->posted)))
        return false;
    sw_table_add(&transfer->posted, &desc->posted.node, tag, from);
    describe(transfer, &desc->posted, tag, from, true);
    return true;
}

void sw_transfer_cancel(void *state, sw_recv_desc_t *desc)
{
    sw_receive_withdraw(state, &desc->posted, sw_fail_canceled());
}
