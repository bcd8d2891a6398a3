/* Matching: what happens when a message or a receive comes, and when the two meet. */
#include "base/clock.h"
#include "plugins/transfer/posted.h"

enum {
    /* The program's own copy is cheaper than a system call or a cache miss. */
    CARRY_BACK_MAX = 8192,
    /* Long enough for a completion to reach the program, and its next receive to come back. */
    PATIENCE_NS = 2000,
    /* For each receive. Beside this much, storing a message costs nothing. */
    SLOW_PACE_NS = 10000
};

/* ---- A match ------------------------------------------------------------------------------ */

void sw_receive_finish(sw_transfer_t *transfer, sw_op_t *op, sw_status_t status,
                       const sw_result_t *result)
{
    if (sw_unlikely(status == SW_OK && result->length > op->data.length &&
                    !(result->flags & SW_GOT_PUT)))
        status =
            op->data.cut
                ? sw_payload_fail_cut()
                : sw_fail(SW_ERR_TRUNCATED, "a message of %llu bytes did not fit a buffer of %llu",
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

/* The same for any receive in a descriptor. */
SW_ALWAYS_INLINE bool deliver_to_desc(sw_posted_t *posted, const sw_transfer_ep_t *ep, uint64_t tag,
                                      const void *data, size_t length, bool lone)
{
    sw_recv_desc_t *desc = sw_posted_desc(posted);
    if (!sw_posted_is_wildcard(posted))
        return deliver_plainly(desc, data, length, lone);
    /* A lone one that may be carried back is seen sooner in a record of its own. */
    return length <= desc->length &&
           !(lone && (desc->id_flags & (uint32_t)SW_CARRY_BACK << SW_ID_BITS)) &&
           sw_recv_desc_fill_wildcard(desc, ep->contact->peer, tag, data, (uint32_t)length);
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
        return sw_posted_op(posted);
    sw_recv_desc_t *desc = sw_posted_desc(posted);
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
    if (posted->in_desc && head->flags == SW_MESSAGE_CHARGED && head->id == 0 &&
        deliver_to_desc(posted, ep, head->tag, data, stored, !is_streaming(ep))) {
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

static bool is_receive(sw_posted_t *posted)
{
    return posted->in_desc || sw_op_command(sw_posted_op(posted))->op == SW_OP_RECV;
}

sw_op_t *sw_receive_take(sw_transfer_ep_t *ep, uint64_t tag)
{
    sw_posted_t *posted = sw_posted_find(ep, tag);
    if (!posted || !is_receive(posted))
        return NULL;
    sw_posted_remove(ep->transfer, ep, posted);
    sw_op_t *op = expand(posted);
    if (op)
        sw_op_begin(op, SW_STAGE_RECEIVING, ep);
    return op;
}

sw_status_t sw_message_arrive(sw_transfer_ep_t *ep, const sw_message_head_t *head, const void *data,
                              size_t length)
{
    uint64_t expected = head->flags & SW_MESSAGE_LARGE ? sizeof(sw_remote_t)
                        : head->flags & SW_GOT_PUT     ? 0
                                                       : head->length;
    if (sw_unlikely(length != expected))
        return sw_malformed();
    for (sw_posted_t *posted; (posted = sw_posted_find(ep, head->tag));) {
        if (is_receive(posted)) {
            sw_posted_remove(ep->transfer, ep, posted);
            return deliver(posted, ep, head, data, length);
        }
        bool claimed;
        sw_status_t status = sw_probe_meet(posted, ep, head, data, length, &claimed);
        if (status != SW_OK || claimed)
            return status;
    }
    sw_status_t status = sw_arrival_store(ep, head, data, length);
    return status == SW_OK && is_streaming(ep) ? SW_ERR_AGAIN : status;
}

/* An inline worker's program may post a receive for every pass and yet take long over each. Its
 * stream would then hold up what is behind it in the link, pings included, so it ceases to count as
 * one. */
SW_RARE bool has_slowed(sw_transfer_ep_t *ep, uint64_t tick)
{
    uint64_t sequence = ep->transfer->sequence;
    bool slow = (tick - ep->paced_at) / SLOW_PACE_NS > sequence - ep->paced_sequence;
    ep->paced_at = tick;
    ep->paced_sequence = sequence;
    if (slow)
        ep->wait_until = ep->matched_in = 0;
    return slow;
}

/* When a stream has just used its last receive up, the program is about to post more. Leaving the
 * message in the link for that moment is far cheaper than storing it and all those behind it. */
bool sw_transfer_defers(sw_contact_t *contact, const sw_frame_t *frame, uint64_t tick)
{
    sw_transfer_ep_t *ep = contact->state;
    uint64_t tag;
    if (!ep || (!is_streaming(ep) && ep->wait_until == 0) || frame->head_length < sizeof tag ||
        ep->arriving.done > 0)
        return false;
    memcpy(&tag, frame->head, sizeof tag);
    if (sw_posted_find(ep, tag))
        return false;
    if (sw_unlikely(tick != ep->paced_at) && has_slowed(ep, tick))
        return false;
    if (is_streaming(ep))
        ep->wait_until = SW_NEVER;
    else if (ep->wait_until == SW_NEVER) /* a pass has brought no receive, which is rare */
        ep->wait_until = sw_now() + PATIENCE_NS;
    else if (sw_now() >= ep->wait_until)
        ep->wait_until = 0;
    return ep->wait_until != 0;
}

static sw_list_t empty_bucket = {&empty_bucket, &empty_bucket};

SW_HOT bool sw_run_begin(sw_run_t *run, sw_contact_t *contact)
{
    sw_transfer_ep_t *ep = contact->state;
    if (sw_unlikely(!ep || ep->deferred))
        return false;
    *run = (sw_run_t){ep, ep->source.receives.exact.table, 0, 0};
    if (sw_unlikely(ep->transfer->wildcards))
        run->posted = (sw_table_t){.buckets = &empty_bucket};
    return true;
}

SW_HOT bool sw_run_exceeds_cache(const sw_run_t *run)
{
    return run->posted.count > SW_CACHED_COMMANDS;
}

SW_HOT void sw_run_expect(const sw_run_t *run, uint64_t tag)
{
    sw_claim_line(sw_table_bucket(&run->posted, tag, SW_PEER_NONE)->next);
}

SW_RARE bool match_among_wildcards(sw_transfer_ep_t *ep, uint64_t tag, const void *data,
                                   size_t length, bool first)
{
    sw_posted_t *posted = sw_posted_find(ep, tag);
    if (!posted || !posted->in_desc ||
        !deliver_to_desc(posted, ep, tag, data, length, first && !is_streaming(ep)))
        return false;
    sw_posted_remove(ep->transfer, ep, posted);
    return true;
}

SW_ALWAYS_INLINE bool count_match(sw_run_t *run, size_t length)
{
    run->count++;
    run->bytes += length;
    return true;
}

SW_HOT bool sw_run_match(sw_run_t *run, uint64_t tag, const void *data, size_t length)
{
    sw_list_t *bucket = sw_table_bucket(&run->posted, tag, SW_PEER_NONE);
    sw_posted_t *posted = sw_list_first(bucket, sw_posted_t, node);
    for (;; posted = sw_list_first(&posted->node, sw_posted_t, node)) {
        if (sw_unlikely(&posted->node == bucket))
            return bucket == &empty_bucket &&
                   match_among_wildcards(run->ep, tag, data, length, run->count == 0) &&
                   count_match(run, length);
        if (sw_likely(posted->key.tag == tag))
            break;
    }
    if (sw_unlikely(!posted->in_desc ||
                    !deliver_plainly(sw_posted_desc(posted), data, length,
                                     run->count == 0 && !is_streaming(run->ep))))
        return false;
    /* The descriptor is free by now, but only its queue's next command can take it again. */
    sw_list_unlink(&posted->node);
    return count_match(run, length);
}

SW_HOT bool sw_run_end(const sw_run_t *run, uint64_t tick)
{
    sw_transfer_ep_t *ep = run->ep;
    if (run->count == 0)
        return false;
    sw_table_t *exact = &ep->source.receives.exact.table;
    if (run->posted.buckets != &empty_bucket)
        exact->count -= run->count;
    bool last =
        exact->count == 0 && run->count == 1 && !is_streaming(ep) && ep->transfer->wildcards == 0;
    count_matches(ep, run->count, run->bytes);
    return last && (sw_likely(tick == ep->paced_at) || !has_slowed(ep, tick));
}

/* ---- A receive comes ---------------------------------------------------------------------- */

static void take(sw_transfer_t *transfer, sw_posted_t *posted, sw_arrival_t *arrival)
{
    sw_message_head_t head = sw_arrival_head(arrival);
    if (deliver(posted, arrival->ep, &head, arrival->data, arrival->stored) == SW_OK)
        sw_arrival_discard(transfer, arrival);
}

/* Matches the receive or posts it, unless sw_posted_add() fails. */
static sw_status_t start(sw_transfer_t *transfer, sw_posted_t *posted, uint64_t mask)
{
    /* What a peer sent is good even after the peer has gone. */
    sw_arrival_t *arrival = sw_arrival_find(transfer, posted->key.tag, mask, posted->key.peer);
    if (!arrival)
        return sw_posted_add(transfer, posted, mask);
    take(transfer, posted, arrival);
    return SW_OK;
}

/* Finds the buffer, which follows `fixed` bytes of arguments. */
SW_ALWAYS_INLINE sw_status_t begin(sw_transfer_t *transfer, sw_command_t *command, size_t fixed)
{
    sw_op_t *op = sw_op_of(command);
    sw_op_begin(op, SW_STAGE_POSTED, NULL);
    sw_status_t status = sw_payload_parse(command, fixed, &op->data);
    if (sw_unlikely(status != SW_OK))
        return status;
    sw_payload_confine(transfer->host, &op->data);
    return op->data.carried ? sw_fail(SW_ERR_INVALID, "a receive needs a buffer")
                            : sw_payload_keep(transfer->host, &op->data);
}

sw_status_t sw_receive_start(sw_transfer_t *transfer, sw_command_t *command)
{
    const sw_recv_args_t *args = command->args;
    sw_op_t *op = sw_op_of(command);
    sw_status_t status = begin(transfer, command, sizeof *args);
    if (sw_unlikely(status != SW_OK))
        return status;
    sw_posted_describe(transfer, &op->receive.posted, args->tag, args->mask, (sw_peer_t)args->from,
                       false);
    status = start(transfer, &op->receive.posted, args->mask);
    if (status == SW_OK)
        return SW_PENDING;
    sw_payload_drop(transfer->host, &op->data);
    return status;
}

sw_status_t sw_receive_claimed(sw_transfer_t *transfer, sw_command_t *command)
{
    const uint64_t *claim = command->args;
    sw_op_t *op = sw_op_of(command);
    sw_status_t status = begin(transfer, command, sizeof *claim);
    if (status != SW_OK)
        return status;
    sw_arrival_t *arrival = sw_map_get(&transfer->arrivals.claimed, *claim);
    if (!arrival) {
        status = sw_fail(SW_ERR_NOT_FOUND,
                         "no message is claimed as %llu: it was received, or its peer was closed",
                         (unsigned long long)*claim);
    } else if ((arrival->flags & SW_MESSAGE_LARGE) && arrival->ep->contact->status != SW_OK) {
        status = sw_fail_gone(arrival->ep->contact);
        sw_arrival_discard(transfer, arrival);
    } else {
        sw_posted_describe(transfer, &op->receive.posted, arrival->key.tag, SW_TAG_EXACT,
                           arrival->key.peer, false);
        take(transfer, &op->receive.posted, arrival);
        return SW_PENDING;
    }
    sw_payload_drop(transfer->host, &op->data);
    return status;
}

bool sw_transfer_post(void *state, sw_recv_desc_t *desc, uint64_t tag, uint64_t mask,
                      sw_peer_t from)
{
    sw_posted_describe(state, &desc->posted, tag, mask, from, true);
    return start(state, &desc->posted, mask) == SW_OK;
}

SW_HOT bool sw_transfer_post_quickly(void *state, sw_recv_desc_t *desc, uint64_t tag,
                                     sw_peer_t from)
{
    sw_transfer_t *transfer = state;
    if (sw_unlikely(from != transfer->expected || transfer->arrivals.by_source.count > 0 ||
                    sw_table_full(transfer->expected_table)))
        return false;
    sw_table_add(transfer->expected_table, &desc->posted.node, tag, SW_PEER_NONE);
    sw_posted_describe(transfer, &desc->posted, tag, SW_TAG_EXACT, from, true);
    return true;
}

void sw_transfer_cancel(void *state, sw_recv_desc_t *desc)
{
    sw_receive_cancel(state, &desc->posted);
}
