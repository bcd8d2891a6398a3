#include "plugins/transfer/posted.h"

static void pattern_init(sw_pattern_t *pattern, uint64_t mask)
{
    pattern->mask = mask;
    sw_table_init(&pattern->table, pattern->first_buckets, SW_KEY_FROM(sw_posted_t, node), false);
}

static void receives_init(sw_receives_t *receives)
{
    pattern_init(&receives->exact, SW_TAG_EXACT);
    sw_list_init(&receives->masked);
}

void sw_source_init(sw_source_t *source)
{
    receives_init(&source->receives);
    sw_list_init(&source->arrivals);
    sw_list_init(&source->claimed);
}

void sw_receives_init(sw_transfer_t *transfer)
{
    transfer->expected = UINT64_MAX;
    receives_init(&transfer->from_any);
}

/* NULL without memory for a new one. */
static sw_pattern_t *masked_pattern(sw_host_t *host, sw_receives_t *receives, uint64_t mask)
{
    sw_list_each (pattern, &receives->masked, sw_pattern_t, node)
        if (pattern->mask == mask)
            return pattern;
    sw_pattern_t *pattern = sw_host_alloc(host, sizeof *pattern);
    if (pattern) {
        pattern_init(pattern, mask);
        sw_list_append(&receives->masked, &pattern->node);
    }
    return pattern;
}

static sw_status_t expect(sw_transfer_t *transfer, sw_peer_t from, sw_receives_t **receives)
{
    *receives = &transfer->from_any;
    if (from == SW_PEER_ANY)
        return sw_host_expect_any(transfer->host);
    sw_contact_t *contact;
    sw_status_t status = sw_host_contact(transfer->host, from, &contact);
    if (sw_unlikely(status != SW_OK))
        return status;
    if (sw_unlikely(contact->status != SW_OK))
        return sw_fail_gone(contact);
    sw_transfer_ep_t *ep = sw_transfer_ep_of(transfer, contact);
    if (sw_unlikely(!ep))
        return sw_fail_memory();
    *receives = &ep->source.receives;
    transfer->expected = from;
    transfer->expected_table = &ep->source.receives.exact.table;
    return SW_OK;
}

sw_status_t sw_posted_add(sw_transfer_t *transfer, sw_posted_t *posted, uint64_t mask)
{
    sw_receives_t *receives;
    sw_status_t status = expect(transfer, posted->key.peer, &receives);
    if (sw_unlikely(status != SW_OK))
        return status;
    sw_pattern_t *pattern =
        mask == SW_TAG_EXACT ? &receives->exact : masked_pattern(transfer->host, receives, mask);
    if (sw_unlikely(!pattern))
        return sw_fail_memory();
    if (!posted->in_desc)
        sw_posted_op(posted)->receive.pattern = pattern;
    transfer->wildcards += mask != SW_TAG_EXACT || posted->key.peer == SW_PEER_ANY;
    sw_table_add(&pattern->table, &posted->node, posted->key.tag, SW_PEER_NONE);
    return SW_OK;
}

SW_HOT void sw_posted_remove(sw_transfer_t *transfer, sw_transfer_ep_t *ep, sw_posted_t *posted)
{
    bool any = posted->key.peer == SW_PEER_ANY;
    sw_pattern_t *pattern = !posted->in_desc ? sw_posted_op(posted)->receive.pattern
                            : any            ? &transfer->from_any.exact
                                             : &ep->source.receives.exact;
    bool masked = pattern->mask != SW_TAG_EXACT;
    transfer->wildcards -= any || masked;
    sw_table_remove(&pattern->table, &posted->node);
    if (masked && pattern->table.count == 0) {
        sw_list_unlink(&pattern->node);
        sw_table_free(&pattern->table);
        sw_host_free(transfer->host, pattern, sizeof *pattern);
    }
}

SW_ALWAYS_INLINE sw_posted_t *older(sw_posted_t *best, const sw_pattern_t *pattern, uint64_t tag)
{
    sw_list_t *node = sw_table_find(&pattern->table, tag, SW_PEER_NONE);
    sw_posted_t *other = node ? sw_container(node, sw_posted_t, node) : NULL;
    return !other || (best && best->sequence < other->sequence) ? best : other;
}

static sw_posted_t *older_masked(sw_posted_t *best, sw_receives_t *receives, uint64_t tag)
{
    sw_list_each (pattern, &receives->masked, sw_pattern_t, node)
        best = older(best, pattern, tag & pattern->mask);
    return best;
}

SW_HOT sw_posted_t *sw_posted_find(sw_transfer_ep_t *ep, uint64_t tag)
{
    sw_transfer_t *transfer = ep->transfer;
    sw_posted_t *best = older(NULL, &ep->source.receives.exact, tag);
    if (transfer->wildcards == 0)
        return best;
    best = older(best, &transfer->from_any.exact, tag);
    return older_masked(older_masked(best, &ep->source.receives, tag), &transfer->from_any, tag);
}

static void withdraw(sw_transfer_t *transfer, sw_transfer_ep_t *ep, sw_posted_t *posted,
                     sw_status_t status)
{
    const sw_result_t result = {.peer = posted->key.peer};
    sw_posted_remove(transfer, ep, posted);
    if (posted->in_desc)
        sw_recv_desc_complete(sw_posted_desc(posted), status, &result, NULL, 0);
    else
        sw_receive_finish(transfer, sw_posted_op(posted), status, &result);
}

void sw_receive_cancel(sw_transfer_t *transfer, sw_posted_t *posted)
{
    sw_contact_t *contact = NULL;
    if (posted->key.peer != SW_PEER_ANY)
        sw_host_contact(transfer->host, posted->key.peer, &contact);
    withdraw(transfer, contact ? contact->state : NULL, posted, sw_fail_canceled());
}

/* By a copy of the table, since a masked pattern goes with its last receive. */
static void fail_table(sw_transfer_t *transfer, sw_transfer_ep_t *ep, sw_table_t table,
                       const sw_contact_t *gone)
{
    for (sw_list_t *bucket = table.buckets; table.count > 0; table.count--) {
        while (sw_list_empty(bucket))
            bucket++;
        withdraw(transfer, ep, sw_list_first(bucket, sw_posted_t, node), sw_fail_gone(gone));
    }
}

void sw_receives_fail(sw_transfer_t *transfer, sw_peer_t from, const sw_contact_t *gone)
{
    sw_transfer_ep_t *ep = gone->state;
    if (from != SW_PEER_ANY && !ep)
        return;
    sw_receives_t *receives = from == SW_PEER_ANY ? &transfer->from_any : &ep->source.receives;
    transfer->expected = UINT64_MAX;
    fail_table(transfer, ep, receives->exact.table, gone);
    sw_list_each (pattern, &receives->masked, sw_pattern_t, node)
        fail_table(transfer, ep, pattern->table, gone);
    sw_table_free(&receives->exact.table);
    receives_init(receives);
}

void sw_receives_free(sw_transfer_t *transfer)
{
    const sw_contact_t stopped = {.status = SW_ERR_CANCELED, .reason = "the worker stopped"};
    sw_receives_fail(transfer, SW_PEER_ANY, &stopped);
}
