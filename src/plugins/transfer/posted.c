#include "plugins/transfer/posted.h"

static void pattern_init(sw_pattern_t *pattern, uint64_t mask)
{
    pattern->mask = mask;
    sw_table_init(&pattern->table, pattern->first_buckets, SW_KEY_FROM(sw_posted_t, node), false);
}

SW_RARE void pattern_free(sw_host_t *host, sw_pattern_t *pattern)
{
    sw_list_unlink(&pattern->node);
    sw_table_free(&pattern->table);
    sw_host_free(host, pattern, sizeof *pattern);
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

static sw_pattern_t *first_masked(sw_receives_t *receives)
{
    return sw_list_first(&receives->masked, sw_pattern_t, node);
}

SW_RARE sw_status_t find_later_pattern(sw_host_t *host, sw_receives_t *receives, uint64_t mask,
                                       sw_pattern_t **found)
{
    sw_list_each (pattern, &receives->masked, sw_pattern_t, node) {
        *found = pattern;
        if (pattern->mask == mask)
            return SW_OK;
    }
    *found = sw_host_alloc(host, sizeof **found);
    if (!*found)
        return sw_fail_memory();
    pattern_init(*found, mask);
    sw_list_append(&receives->masked, &(*found)->node);
    return SW_OK;
}

static sw_status_t find_pattern(sw_host_t *host, sw_receives_t *receives, uint64_t mask,
                                bool in_desc, sw_pattern_t **found)
{
    if (sw_likely(!sw_list_empty(&receives->masked))) {
        sw_pattern_t *first = *found = first_masked(receives);
        if (first->table.count == 0)
            first->mask = mask;
        if (sw_likely(first->mask == mask))
            return SW_OK;
        if (in_desc)
            return SW_ERR_AGAIN;
    }
    return find_later_pattern(host, receives, mask, found);
}

static sw_status_t expect(sw_transfer_t *transfer, sw_peer_t from, sw_receives_t **receives)
{
    if (from == transfer->expected) {
        *receives = sw_container(transfer->expected_table, sw_receives_t, exact.table);
        return SW_OK;
    }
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
    sw_pattern_t *pattern = &receives->exact;
    if (posted->masked)
        status = find_pattern(transfer->host, receives, mask, posted->in_desc, &pattern);
    if (sw_unlikely(status != SW_OK))
        return status;
    if (!posted->in_desc)
        sw_posted_op(posted)->receive.pattern = pattern;
    transfer->wildcards += sw_posted_is_wildcard(posted);
    sw_table_add(&pattern->table, &posted->node, posted->key.tag, SW_PEER_NONE);
    return SW_OK;
}

SW_HOT void sw_posted_remove(sw_transfer_t *transfer, sw_transfer_ep_t *ep, sw_posted_t *posted)
{
    sw_receives_t *receives =
        posted->key.peer == SW_PEER_ANY ? &transfer->from_any : &ep->source.receives;
    sw_pattern_t *pattern = !posted->masked   ? &receives->exact
                            : posted->in_desc ? first_masked(receives)
                                              : sw_posted_op(posted)->receive.pattern;
    transfer->wildcards -= sw_posted_is_wildcard(posted);
    sw_table_remove(&pattern->table, &posted->node);
    if (sw_unlikely(posted->masked && pattern != first_masked(receives) &&
                    pattern->table.count == 0))
        pattern_free(transfer->host, pattern);
}

SW_ALWAYS_INLINE sw_posted_t *older(sw_posted_t *best, const sw_pattern_t *pattern, uint64_t tag)
{
    sw_list_t *node = sw_table_find(&pattern->table, tag, SW_PEER_NONE);
    sw_posted_t *other = node ? sw_container(node, sw_posted_t, node) : NULL;
    return !other || (best && best->sequence < other->sequence) ? best : other;
}

SW_ALWAYS_INLINE sw_posted_t *older_masked(sw_posted_t *best, sw_receives_t *receives, uint64_t tag)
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

/* By a copy of the table, since a masked pattern may go with its last receive. */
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
    if (!sw_list_empty(&receives->masked))
        pattern_free(transfer->host, first_masked(receives));
    sw_table_free(&receives->exact.table);
    receives_init(receives);
}

void sw_receives_free(sw_transfer_t *transfer)
{
    const sw_contact_t stopped = {.status = SW_ERR_CANCELED, .reason = "the worker stopped"};
    sw_receives_fail(transfer, SW_PEER_ANY, &stopped);
}
