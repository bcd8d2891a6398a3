/* Messages that came before their receives, and the credit that bounds them. */
#include "plugins/transfer/transfer.h"

enum {
    CREDIT_BATCH = SW_CREDIT / 16,
    LONG_SEARCH = 16 /* arrivals passed over, after which an index pays */
};

typedef struct sw_index_entry {
    sw_list_t node;
    sw_match_key_t key;
    uint32_t index;
    sw_arrival_t *arrival;
    struct sw_index_entry *next; /* of the same arrival */
} entry_t;

void sw_arrivals_init(sw_transfer_t *transfer)
{
    sw_arrivals_t *arrivals = &transfer->arrivals;
    sw_list_init(&arrivals->in_order);
    sw_table_init(&arrivals->by_source, arrivals->first_buckets,
                  SW_KEY_FROM(sw_arrival_t, by_source), true);
}

void sw_arrivals_free(sw_transfer_t *transfer)
{
    sw_table_free(&transfer->arrivals.by_source);
    sw_map_free(&transfer->arrivals.claimed);
}

/* ---- Indexes by mask ---------------------------------------------------------------------- */

static void unindex(sw_transfer_t *transfer, entry_t **link)
{
    entry_t *entry = *link;
    *link = entry->next;
    sw_table_remove(&transfer->arrivals.indexes[entry->index].table, &entry->node);
    sw_host_free(transfer->host, entry, sizeof *entry);
}

static void drop_index(sw_transfer_t *transfer, unsigned number)
{
    sw_arrivals_t *arrivals = &transfer->arrivals;
    sw_list_each (arrival, &arrivals->in_order, sw_arrival_t, in_order) {
        entry_t **link = &arrival->entries;
        while (*link && (*link)->index != number)
            link = &(*link)->next;
        if (*link)
            unindex(transfer, link);
    }
    sw_table_free(&arrivals->indexes[number].table);
    arrivals->indexed &= ~(1u << number);
}

/* Without memory it drops the index, which only makes searches slower, and returns false. */
static bool add_to_index(sw_transfer_t *transfer, unsigned number, sw_arrival_t *arrival)
{
    sw_arrival_index_t *index = &transfer->arrivals.indexes[number];
    entry_t *entry = sw_host_alloc(transfer->host, sizeof *entry);
    if (!entry) {
        drop_index(transfer, number);
        return false;
    }
    *entry = (entry_t){.key = {arrival->key.tag & index->mask,
                               index->table.by_peer ? arrival->key.peer : SW_PEER_NONE},
                       .index = number,
                       .arrival = arrival,
                       .next = arrival->entries};
    arrival->entries = entry;
    sw_table_add(&index->table, &entry->node, entry->key.tag, entry->key.peer);
    return true;
}

/* An index gives way only after so many searches without it that rebuilding it would be cheap. */
static void build_index(sw_transfer_t *transfer, uint64_t mask, bool by_peer)
{
    sw_arrivals_t *arrivals = &transfer->arrivals;
    unsigned number = (unsigned)__builtin_ctz(~arrivals->indexed);
    for (unsigned i = 0; number == SW_ARRIVAL_INDEXES && i < SW_ARRIVAL_INDEXES; i++) {
        if (arrivals->searches - arrivals->indexes[i].used > 4 * (uint64_t)SW_ARRIVAL_INDEXES) {
            drop_index(transfer, i);
            number = i;
        }
    }
    if (number == SW_ARRIVAL_INDEXES)
        return;
    sw_arrival_index_t *index = &arrivals->indexes[number];
    sw_table_init(&index->table, index->first_buckets, SW_KEY_FROM(entry_t, node), by_peer);
    index->mask = mask;
    index->used = arrivals->searches;
    arrivals->indexed |= 1u << number;
    sw_list_each (arrival, &arrivals->in_order, sw_arrival_t, in_order)
        if (!add_to_index(transfer, number, arrival))
            return;
}

SW_RARE sw_arrival_t *search(sw_transfer_t *transfer, uint64_t tag, uint64_t mask, sw_peer_t from)
{
    sw_arrivals_t *arrivals = &transfer->arrivals;
    bool by_peer = from != SW_PEER_ANY;
    arrivals->searches++;
    for (unsigned left = arrivals->indexed; left; left &= left - 1) {
        sw_arrival_index_t *index = &arrivals->indexes[__builtin_ctz(left)];
        if (index->mask == mask && index->table.by_peer == by_peer) {
            index->used = arrivals->searches;
            sw_list_t *node = sw_table_find(&index->table, tag, by_peer ? from : SW_PEER_NONE);
            return node ? sw_container(node, entry_t, node)->arrival : NULL;
        }
    }
    sw_arrival_t *found = NULL;
    size_t passed = 0;
    sw_list_each (arrival, &arrivals->in_order, sw_arrival_t, in_order) {
        if ((arrival->key.tag & mask) == tag && (!by_peer || arrival->key.peer == from)) {
            found = arrival;
            break;
        }
        passed++;
    }
    if (passed > LONG_SEARCH)
        build_index(transfer, mask, by_peer);
    return found;
}

SW_HOT sw_arrival_t *sw_arrival_find(sw_transfer_t *transfer, uint64_t tag, uint64_t mask,
                                     sw_peer_t from)
{
    if (transfer->arrivals.by_source.count == 0 || sw_unlikely(from == SW_PEER_NONE))
        return NULL;
    if (mask != SW_TAG_EXACT || from == SW_PEER_ANY)
        return search(transfer, tag, mask, from);
    sw_list_t *node = sw_table_find(&transfer->arrivals.by_source, tag, from);
    return node ? sw_container(node, sw_arrival_t, by_source) : NULL;
}

/* ---- Storing, and credit ------------------------------------------------------------------ */

static uint64_t cost_of(size_t stored)
{
    return SW_MESSAGE_COST + stored;
}

SW_RARE void send_credit(sw_transfer_ep_t *ep)
{
    if (ep->contact->status == SW_OK)
        sw_host_send(ep->contact, SW_FRAME_CREDIT, &ep->consumed, sizeof(uint64_t), NULL, 0);
    ep->consumed = 0;
}

SW_HOT void sw_credit_return(sw_transfer_ep_t *ep, uint64_t cost)
{
    ep->consumed += cost;
    if (sw_unlikely(ep->consumed >= CREDIT_BATCH))
        send_credit(ep);
}

void sw_send_fin(sw_transfer_ep_t *ep, uint64_t id, bool retracted)
{
    if (ep->contact->status == SW_OK)
        sw_host_send(ep->contact, SW_FRAME_FIN, &(sw_step_head_t){id, retracted},
                     sizeof(sw_step_head_t), NULL, 0);
}

/* Takes it out of every search's sight. */
static void hide(sw_transfer_t *transfer, sw_arrival_t *arrival)
{
    sw_arrivals_t *arrivals = &transfer->arrivals;
    sw_list_remove(&arrival->in_order);
    sw_table_remove(&arrivals->by_source, &arrival->by_source);
    while (arrival->entries)
        unindex(transfer, &arrival->entries);
    while (arrivals->indexed && arrivals->by_source.count == 0)
        drop_index(transfer, (unsigned)__builtin_ctz(arrivals->indexed));
}

sw_status_t sw_arrival_claim(sw_arrival_t *arrival)
{
    sw_transfer_t *transfer = arrival->ep->transfer;
    uint64_t claim = ++transfer->arrivals.last_claim;
    sw_status_t status = sw_map_put(&transfer->arrivals.claimed, claim, arrival);
    if (status != SW_OK)
        return status;
    hide(transfer, arrival);
    arrival->claim = claim;
    sw_list_unlink(&arrival->of_peer);
    sw_list_append(&arrival->ep->source.claimed, &arrival->of_peer);
    return SW_OK;
}

void sw_arrival_discard(sw_transfer_t *transfer, sw_arrival_t *arrival)
{
    if (arrival->flags & SW_MESSAGE_CHARGED)
        arrival->ep->stored -= cost_of(arrival->stored);
    else
        arrival->ep->rts_count--;
    if (sw_list_empty(&arrival->in_order))
        sw_map_take(&transfer->arrivals.claimed, arrival->claim);
    else
        hide(transfer, arrival);
    sw_list_unlink(&arrival->of_peer);
    sw_host_free(transfer->host, arrival, sizeof *arrival + arrival->stored);
}

sw_status_t sw_arrival_store(sw_transfer_ep_t *ep, const sw_message_head_t *head, const void *data,
                             size_t length)
{
    sw_transfer_t *transfer = ep->transfer;
    bool charged = head->flags & SW_MESSAGE_CHARGED;
    if (charged ? ep->stored + cost_of(length) > SW_CREDIT
                : ep->rts_count == SW_MAX_RTS || length > SW_UNCHARGED_MAX)
        return sw_fail(SW_ERR_PROTOCOL, "it sent more unexpected messages than it had credit for");
    /* Fragments have been put together in place. */
    sw_arrival_t *arrival = ep->arriving.early;
    if (arrival && data == arrival->data)
        ep->arriving.early = NULL;
    else
        arrival = sw_host_alloc(transfer->host, sizeof *arrival + length);
    if (!arrival)
        return sw_fail_memory();
    if (charged)
        ep->stored += cost_of(length);
    else
        ep->rts_count++;

    arrival->key = (sw_match_key_t){head->tag, ep->contact->peer};
    arrival->stored = (uint32_t)length;
    arrival->ep = ep;
    arrival->length = head->length;
    arrival->immediate = head->immediate;
    arrival->id = head->id;
    arrival->flags = (uint32_t)head->flags;
    sw_copy(arrival->data, data, length);
    arrival->entries = NULL;
    sw_list_append(&transfer->arrivals.in_order, &arrival->in_order);
    sw_list_append(&ep->source.arrivals, &arrival->of_peer);
    sw_table_add(&transfer->arrivals.by_source, &arrival->by_source, head->tag, arrival->key.peer);
    for (unsigned left = transfer->arrivals.indexed; left; left &= left - 1)
        add_to_index(transfer, (unsigned)__builtin_ctz(left), arrival);
    return SW_OK;
}

void sw_message_retract(sw_transfer_ep_t *ep, uint64_t id, uint64_t tag)
{
    sw_transfer_t *transfer = ep->transfer;
    sw_list_t *bucket = sw_table_bucket(&transfer->arrivals.by_source, tag, ep->contact->peer);
    sw_list_each (arrival, bucket, sw_arrival_t, by_source) {
        if (arrival->ep == ep && arrival->id == id && id != 0) {
            if (arrival->flags & SW_MESSAGE_CHARGED)
                sw_credit_return(ep, cost_of(arrival->stored));
            sw_arrival_discard(transfer, arrival);
            sw_send_fin(ep, id, true);
            return;
        }
    }
}

void sw_messages_drop(sw_transfer_ep_t *ep, bool all)
{
    sw_transfer_t *transfer = ep->transfer;
    sw_list_each (arrival, &ep->source.arrivals, sw_arrival_t, of_peer)
        if (all || (arrival->flags & SW_MESSAGE_LARGE))
            sw_arrival_discard(transfer, arrival);
    while (all && !sw_list_empty(&ep->source.claimed))
        sw_arrival_discard(transfer, sw_list_first(&ep->source.claimed, sw_arrival_t, of_peer));
}
