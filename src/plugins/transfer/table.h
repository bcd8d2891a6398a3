/* A hash table of intrusive nodes, by tag or by tag and peer. Equal keys keep their order, which is
 * what makes matching both constant-time and first-come first-served. */
#ifndef SW_TRANSFER_TABLE_H
#define SW_TRANSFER_TABLE_H

#include "base/list.h"

#include <sidewire/sidewire.h>

typedef struct {
    uint64_t tag;
    sw_peer_t peer;
} __attribute__((packed, aligned(4))) sw_match_key_t;

typedef struct {
    sw_list_t *buckets;
    size_t mask, count;
    unsigned shift;       /* that leaves as many of 64 bits as the mask has */
    ptrdiff_t key_offset; /* from a node to its key */
    bool by_peer;
} sw_table_t;

enum { SW_FIRST_BUCKETS = 4 };

/* The table uses `first` until it outgrows them, so a small one costs no allocation. */
void sw_table_init(sw_table_t *table, sw_list_t first[SW_FIRST_BUCKETS], ptrdiff_t key_offset,
                   bool by_peer);
void sw_table_free(sw_table_t *table);
void sw_table_grow(sw_table_t *table);

#define SW_KEY_FROM(type, node) ((ptrdiff_t)offsetof(type, key) - (ptrdiff_t)offsetof(type, node))

static inline const sw_match_key_t *sw_table_key(const sw_table_t *table, const sw_list_t *node)
{
    return (const sw_match_key_t *)((const char *)node + table->key_offset);
}

static inline sw_list_t *sw_table_bucket(const sw_table_t *table, uint64_t tag, sw_peer_t peer)
{
    /* Runs of 64 consecutive tags get consecutive buckets, so that a large table still streams
     * through the cache for the commonest way of choosing tags. */
    uint64_t mixed = (tag >> 6 ^ (uint64_t)peer << 20) * 0x9e3779b97f4a7c15u;
    return &table->buckets[(mixed >> table->shift ^ tag) & table->mask];
}

static inline bool sw_table_full(const sw_table_t *table)
{
    return table->count >= table->mask;
}

/* Here and below, `peer` is SW_PEER_NONE for a table by tag alone. */
static inline void sw_table_add(sw_table_t *table, sw_list_t *node, uint64_t tag, sw_peer_t peer)
{
    if (sw_unlikely(sw_table_full(table)))
        sw_table_grow(table);
    table->count++;
    sw_list_append(sw_table_bucket(table, tag, peer), node);
}

static inline void sw_table_remove(sw_table_t *table, sw_list_t *node)
{
    table->count--;
    sw_list_unlink(node);
}

/* The oldest node with this key, or NULL. */
SW_ALWAYS_INLINE sw_list_t *sw_table_find(const sw_table_t *table, uint64_t tag, sw_peer_t peer)
{
    if (table->count == 0)
        return NULL;
    sw_list_t *bucket = sw_table_bucket(table, tag, peer);
    for (sw_list_t *node = bucket->next; node != bucket; node = node->next) {
        const sw_match_key_t *key = sw_table_key(table, node);
        if (key->tag == tag && (key->peer == peer || peer == SW_PEER_NONE))
            return node;
    }
    return NULL;
}

#endif
