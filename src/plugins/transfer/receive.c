/* Matching: receives that wait for messages, and messages that wait for receives. */
#include "plugins/transfer/transfer.h"

enum {
    CARRY_BACK_MAX =
        8192, /* the program's own copy is cheaper than a system call or a cache miss */
    CREDIT_BATCH = SW_CREDIT / 16
};

typedef struct {
    sw_list_t in_order, by_source, by_tag;
    sw_key_t key;
    uint32_t stored; /* bytes of `data` */
    sw_partner_t *partner;
    uint64_t length;
    uint32_t immediate, id, flags;
    uint8_t data[];
} arrival_t;

#define KEY_FROM(type, node) ((ptrdiff_t)offsetof(type, key) - (ptrdiff_t)offsetof(type, node))

sw_status_t sw_receives_init(sw_transfer_t *transfer)
{
    transfer->expected = UINT64_MAX;
    sw_list_init(&transfer->masked);
    sw_list_init(&transfer->arrivals);
    sw_status_t status = sw_table_init(&transfer->posted, KEY_FROM(sw_op_t, node), true);
    if (status == SW_OK)
        status = sw_table_init(&transfer->arrivals_by_source, KEY_FROM(arrival_t, by_source), true);
    if (status == SW_OK)
        status = sw_table_init(&transfer->arrivals_by_tag, KEY_FROM(arrival_t, by_tag), false);
    return status;
}

void sw_receives_free(sw_transfer_t *transfer)
{
    const sw_contact_t stopped = {.status = SW_ERR_CANCELED, .reason = "the worker stopped"};
    if (transfer->posted.buckets)
        sw_receives_fail(transfer, SW_PEER_ANY, &stopped);
    sw_table_free(&transfer->posted);
    sw_table_free(&transfer->arrivals_by_source);
    sw_table_free(&transfer->arrivals_by_tag);
}

static bool wants(const sw_op_t *op, uint64_t tag, sw_peer_t peer)
{
    return ((op->key.tag ^ tag) & op->posted.mask) == 0 &&
           (op->key.peer == peer || op->key.peer == SW_PEER_ANY);
}

static bool has_wildcard(const sw_op_t *op)
{
    return op->posted.mask != SW_TAG_EXACT || op->key.peer == SW_PEER_ANY;
}

static uint64_t cost_of(size_t stored)
{
    return SW_MESSAGE_COST + stored;
}

SW_HOT void sw_credit_return(sw_partner_t *partner, uint64_t cost)
{
    partner->consumed += cost;
    if (sw_unlikely(partner->consumed >= CREDIT_BATCH) && partner->contact->status == SW_OK) {
        sw_host_send(partner->contact, SW_FRAME_CREDIT, &partner->consumed, sizeof(uint64_t), NULL,
                     0);
        partner->consumed = 0;
    }
}

static void send_finish(sw_partner_t *partner, uint64_t id, bool retracted)
{
    if (partner->contact->status == SW_OK)
        sw_host_send(partner->contact, SW_FRAME_FINISH, &(sw_step_head_t){id, retracted},
                     sizeof(sw_step_head_t), NULL, 0);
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

SW_RARE void deliver(sw_op_t *op, sw_partner_t *partner, const sw_message_head_t *head,
                     const void *data, size_t stored)
{
    sw_transfer_t *transfer = partner->transfer;
    transfer->matched = true;
    if (sw_unlikely(head->flags & SW_MESSAGE_LARGE)) {
        sw_remote_t source;
        memcpy(&source, data, sizeof source);
        sw_rendezvous_accept(op, partner, head, source);
        return;
    }

    sw_command_t *command = sw_op_command(op);
    sw_result_t result = {.peer = partner->contact->peer,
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
        sw_credit_return(partner, cost_of(stored));
    if (sw_unlikely(head->id != 0))
        send_finish(partner, head->id, false);
}

/* ---- Posted receives ---------------------------------------------------------------------- */

SW_ALWAYS_INLINE void unpost(sw_transfer_t *transfer, sw_op_t *op)
{
    transfer->wildcards -= has_wildcard(op);
    if (op->posted.mask == SW_TAG_EXACT)
        sw_table_remove(&transfer->posted, &op->node);
    else
        sw_list_remove(&op->node);
}

static sw_op_t *older(sw_op_t *op, sw_list_t *node)
{
    sw_op_t *other = node ? sw_container(node, sw_op_t, node) : NULL;
    return !other || (op && op->posted.sequence < other->posted.sequence) ? op : other;
}

SW_ALWAYS_INLINE sw_op_t *find_receive(sw_transfer_t *transfer, uint64_t tag, sw_peer_t peer)
{
    sw_op_t *best = older(NULL, sw_table_find(&transfer->posted, tag, peer));
    if (transfer->wildcards > 0)
        best = older(best, sw_table_find(&transfer->posted, tag, SW_PEER_ANY));
    sw_list_each (op, &transfer->masked, sw_op_t, node) {
        if (best && best->posted.sequence < op->posted.sequence)
            break;
        if (wants(op, tag, peer))
            return op;
    }
    return best;
}

void sw_receive_withdraw(sw_transfer_t *transfer, sw_op_t *op, sw_status_t status)
{
    unpost(transfer, op);
    sw_payload_drop(transfer->host, &op->data);
    sw_op_finish(op, status, &(sw_result_t){.peer = op->key.peer});
}

static void fail_listed(sw_transfer_t *transfer, sw_list_t *list, sw_peer_t from,
                        const sw_contact_t *gone)
{
    sw_list_each (op, list, sw_op_t, node)
        if (op->key.peer == from)
            sw_receive_withdraw(transfer, op, sw_fail_gone(gone));
}

void sw_receives_fail(sw_transfer_t *transfer, sw_peer_t from, const sw_contact_t *gone)
{
    transfer->expected = UINT64_MAX;
    for (size_t i = 0; transfer->posted.count > 0 && i <= transfer->posted.mask; i++)
        fail_listed(transfer, &transfer->posted.buckets[i], from, gone);
    fail_listed(transfer, &transfer->masked, from, gone);
}

/* ---- Unexpected messages ------------------------------------------------------------------ */

static void discard(sw_transfer_t *transfer, arrival_t *arrival)
{
    if (arrival->flags & SW_MESSAGE_CHARGED)
        arrival->partner->stored -= cost_of(arrival->stored);
    else
        arrival->partner->offers--;
    sw_list_remove(&arrival->in_order);
    sw_table_remove(&transfer->arrivals_by_source, &arrival->by_source);
    sw_table_remove(&transfer->arrivals_by_tag, &arrival->by_tag);
    sw_host_free(transfer->host, arrival, sizeof *arrival + arrival->stored);
}

SW_RARE sw_status_t store(sw_partner_t *partner, const sw_message_head_t *head, const void *data,
                          size_t length)
{
    sw_transfer_t *transfer = partner->transfer;
    bool charged = head->flags & SW_MESSAGE_CHARGED;
    if (charged ? partner->stored + cost_of(length) > SW_CREDIT
                : partner->offers == SW_MAX_OFFERS || length > SW_UNCHARGED_MAX)
        return sw_fail(SW_ERR_PROTOCOL, "it sent more unexpected messages than it had credit for");
    arrival_t *arrival = sw_host_alloc(transfer->host, sizeof *arrival + length);
    if (!arrival)
        return sw_fail_memory();
    if (charged)
        partner->stored += cost_of(length);
    else
        partner->offers++;

    arrival->key = (sw_key_t){head->tag, partner->contact->peer};
    arrival->stored = (uint32_t)length;
    arrival->partner = partner;
    arrival->length = head->length;
    arrival->immediate = head->immediate;
    arrival->id = head->id;
    arrival->flags = (uint32_t)head->flags;
    sw_copy(arrival->data, data, length);
    sw_list_append(&transfer->arrivals, &arrival->in_order);
    sw_table_add(&transfer->arrivals_by_source, &arrival->by_source, head->tag, arrival->key.peer);
    sw_table_add(&transfer->arrivals_by_tag, &arrival->by_tag, head->tag, SW_PEER_NONE);
    /* If receives have just run out, the program is about to post more: let it. */
    return transfer->matched ? SW_ERR_AGAIN : SW_OK;
}

static arrival_t *find_arrival(sw_transfer_t *transfer, const sw_op_t *op)
{
    if (sw_unlikely(op->posted.mask != SW_TAG_EXACT)) {
        sw_list_each (arrival, &transfer->arrivals, arrival_t, in_order)
            if (wants(op, arrival->key.tag, arrival->key.peer))
                return arrival;
        return NULL;
    }
    if (op->key.peer == SW_PEER_ANY) {
        sw_list_t *node = sw_table_find(&transfer->arrivals_by_tag, op->key.tag, SW_PEER_NONE);
        return node ? sw_container(node, arrival_t, by_tag) : NULL;
    }
    sw_list_t *node = sw_table_find(&transfer->arrivals_by_source, op->key.tag, op->key.peer);
    return node ? sw_container(node, arrival_t, by_source) : NULL;
}

void sw_message_retract(sw_partner_t *partner, uint64_t id, uint64_t tag)
{
    sw_transfer_t *transfer = partner->transfer;
    sw_list_t *bucket = sw_table_bucket(&transfer->arrivals_by_source, tag, partner->contact->peer);
    sw_list_each (arrival, bucket, arrival_t, by_source) {
        if (arrival->partner == partner && arrival->id == id && id != 0) {
            if (arrival->flags & SW_MESSAGE_CHARGED)
                sw_credit_return(partner, cost_of(arrival->stored));
            discard(transfer, arrival);
            send_finish(partner, id, true);
            return;
        }
    }
}

void sw_messages_drop(sw_partner_t *partner, bool all)
{
    sw_transfer_t *transfer = partner->transfer;
    if (partner->offers == 0 && (!all || partner->stored == 0))
        return;
    sw_list_each (arrival, &transfer->arrivals, arrival_t, in_order)
        if (arrival->partner == partner && (all || (arrival->flags & SW_MESSAGE_LARGE)))
            discard(transfer, arrival);
}

/* ---- The two ways in ---------------------------------------------------------------------- */

sw_status_t sw_message_arrive(sw_partner_t *partner, const sw_message_head_t *head,
                              const void *data, size_t length)
{
    uint64_t expected = head->flags & SW_MESSAGE_LARGE ? sizeof(sw_remote_t)
                        : head->flags & SW_GOT_PUT     ? 0
                                                       : head->length;
    if (sw_unlikely(length != expected))
        return sw_malformed();
    sw_op_t *op = find_receive(partner->transfer, head->tag, partner->contact->peer);
    if (!op)
        return store(partner, head, data, length);
    unpost(partner->transfer, op);
    deliver(op, partner, head, data, length);
    return SW_OK;
}

/* Where a message goes if it is just what a receive without wildcards asked for, so that the
 * program's side can fill the completion in by itself. Otherwise NULL. */
SW_ALWAYS_INLINE void *plain_buffer(sw_transfer_t *transfer, sw_op_t *op, size_t length)
{
    /* A lone message is seen sooner if it rides in its completion; in a burst that only costs. */
    bool lone = !transfer->matched && (sw_op_command(op)->flags & SW_CARRY_BACK);
    if (sw_unlikely(lone || op->data.length != length || op->data.bytes))
        return NULL;
    return sw_host_pointer(transfer->host, op->data.address, length);
}

SW_ALWAYS_INLINE void deliver_plainly(sw_op_t *op, sw_partner_t *partner, void *buffer,
                                      const void *data, size_t length)
{
    sw_copy(buffer, data, length);
    sw_host_complete(sw_op_command(op), SW_OK, NULL, NULL, 0);
    sw_credit_return(partner, cost_of(length));
}

static void deliver_eager(sw_op_t *op, sw_partner_t *partner, uint64_t tag, const void *data,
                          size_t length)
{
    void *buffer = has_wildcard(op) ? NULL : plain_buffer(partner->transfer, op, length);
    partner->transfer->matched = true;
    if (buffer)
        deliver_plainly(op, partner, buffer, data, length);
    else
        deliver(op, partner,
                &(sw_message_head_t){.tag = tag, .length = length, .flags = SW_MESSAGE_CHARGED},
                data, length);
}

SW_RARE sw_status_t eager_slowly(sw_partner_t *partner, uint64_t tag, const void *data,
                                 size_t length)
{
    sw_op_t *op = find_receive(partner->transfer, tag, partner->contact->peer);
    if (!op)
        return store(
            partner,
            &(sw_message_head_t){.tag = tag, .length = length, .flags = SW_MESSAGE_CHARGED}, data,
            length);
    unpost(partner->transfer, op);
    deliver_eager(op, partner, tag, data, length);
    return SW_OK;
}

/* The common case: no receive has a wildcard, and the one wanted is first in its bucket. */
SW_HOT sw_status_t sw_eager_arrive(sw_partner_t *partner, uint64_t tag, const void *data,
                                   size_t length)
{
    sw_transfer_t *transfer = partner->transfer;
    sw_peer_t peer = partner->contact->peer;
    sw_list_t *bucket = sw_table_bucket(&transfer->posted, tag, peer);
    sw_op_t *op = sw_list_first(bucket, sw_op_t, node);
    if (sw_unlikely(&op->node == bucket || transfer->wildcards > 0 || op->key.tag != tag ||
                    op->key.peer != peer))
        return eager_slowly(partner, tag, data, length);
    void *buffer = plain_buffer(transfer, op, length);
    if (sw_unlikely(!buffer))
        return eager_slowly(partner, tag, data, length);
    sw_table_remove(&transfer->posted, &op->node);
    deliver_plainly(op, partner, buffer, data, length);
    return SW_OK;
}

SW_RARE sw_status_t receive_slowly(sw_transfer_t *transfer, sw_command_t *command)
{
    const sw_recv_args_t *args = command->args;
    sw_op_t *op = sw_op_of(command);
    sw_status_t status = sw_payload_parse(command, sizeof *args, &op->data);
    if (sw_unlikely(status != SW_OK || op->data.carried))
        return status != SW_OK ? status : sw_fail(SW_ERR_INVALID, "a receive needs a buffer");
    sw_op_begin(op, SW_STAGE_POSTED, NULL);
    op->key = (sw_key_t){args->tag, (sw_peer_t)args->from};
    op->posted.mask = args->mask;
    op->posted.sequence = ++transfer->sequence;

    /* What a peer sent is good even after the peer has gone. */
    arrival_t *arrival = find_arrival(transfer, op);
    if (!arrival)
        status = sw_expect(transfer, op->key.peer);
    if (sw_likely(status == SW_OK))
        status = sw_payload_keep(transfer->host, &op->data);
    if (sw_unlikely(status != SW_OK))
        return status;

    if (!arrival && op->key.peer != SW_PEER_ANY)
        transfer->expected = op->key.peer;
    if (arrival) {
        sw_message_head_t head = {arrival->key.tag, arrival->length, arrival->immediate,
                                  arrival->id, arrival->flags};
        if (head.flags == SW_MESSAGE_CHARGED && head.id == 0)
            deliver_eager(op, arrival->partner, head.tag, arrival->data, arrival->stored);
        else
            deliver(op, arrival->partner, &head, arrival->data, arrival->stored);
        discard(transfer, arrival);
        return SW_PENDING;
    }
    transfer->wildcards += has_wildcard(op);
    if (args->mask == SW_TAG_EXACT)
        sw_table_add(&transfer->posted, &op->node, op->key.tag, op->key.peer);
    else
        sw_list_append(&transfer->masked, &op->node);
    return SW_PENDING;
}

/* The common case: one buffer, a whole tag, the same peer as last time, and no message waiting. */
SW_HOT sw_status_t sw_receive_start(sw_transfer_t *transfer, sw_command_t *command)
{
    const struct {
        sw_recv_args_t args;
        sw_span_t span;
    } *receive = command->args;
    if (command->args_length != sizeof *receive || (command->flags & SW_CARRIED) ||
        receive->args.mask != SW_TAG_EXACT || receive->args.from != transfer->expected ||
        receive->span.length > UINT64_MAX - receive->span.address ||
        transfer->arrivals_by_source.count > 0)
        return receive_slowly(transfer, command);

    sw_op_t *op = sw_op_of(command);
    sw_op_begin(op, SW_STAGE_POSTED, NULL);
    op->data.bytes = NULL;
    op->data.address = receive->span.address;
    op->data.length = receive->span.length;
    op->data.carried = op->data.kept = false;
    op->key = (sw_key_t){receive->args.tag, (sw_peer_t)receive->args.from};
    op->posted.mask = SW_TAG_EXACT;
    op->posted.sequence = ++transfer->sequence;
    sw_table_add(&transfer->posted, &op->node, op->key.tag, op->key.peer);
    return SW_PENDING;
}
