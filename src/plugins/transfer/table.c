#include "plugins/transfer/table.h"

#include <stdlib.h>

static void use_buckets(sw_table_t *table, sw_list_t *buckets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sw_list_init(&buckets[i]);
    table->buckets = buckets;
    table->mask = count - 1;
    table->shift = (unsigned)__builtin_clzll(table->mask);
}

void sw_table_init(sw_table_t *table, sw_list_t first[SW_FIRST_BUCKETS], ptrdiff_t key_offset,
                   bool by_peer)
{
    *table = (sw_table_t){.key_offset = key_offset, .by_peer = by_peer};
    use_buckets(table, first, SW_FIRST_BUCKETS);
}

void sw_table_free(sw_table_t *table)
{
    if (table->mask >= SW_FIRST_BUCKETS)
        free(table->buckets);
}

void sw_table_grow(sw_table_t *table)
{
    sw_table_t old = *table;
    size_t count = sw_max((old.mask + 1) * 4, 64);
    sw_list_t *buckets = malloc(count * sizeof *buckets);
    if (!buckets)
        return; /* longer chains are slower, but still right */
    use_buckets(table, buckets, count);
    for (size_t i = 0; i <= old.mask; i++) {
        while (!sw_list_empty(&old.buckets[i])) {
            sw_list_t *node = old.buckets[i].next;
            const sw_match_key_t *key = sw_table_key(table, node);
            sw_list_remove(node);
            sw_list_append(
                sw_table_bucket(table, key->tag, table->by_peer ? key->peer : SW_PEER_NONE), node);
        }
    }
    sw_table_free(&old);
}
