#include "plugins/transfer/table.h"

#include <sidewire/plugin.h>
#include <stdlib.h>

enum { FIRST_BUCKETS = 64 };

static bool make_buckets(sw_table_t *table, size_t count)
{
    sw_list_t *buckets = malloc(count * sizeof *buckets);
    if (!buckets)
        return false;
    for (size_t i = 0; i < count; i++)
        sw_list_init(&buckets[i]);
    table->buckets = buckets;
    table->mask = count - 1;
    table->shift = (unsigned)__builtin_clzll(table->mask);
    return true;
}

sw_status_t sw_table_init(sw_table_t *table, ptrdiff_t key_offset, bool by_peer)
{
    *table = (sw_table_t){.key_offset = key_offset, .by_peer = by_peer};
    return make_buckets(table, FIRST_BUCKETS) ? SW_OK : sw_fail(SW_ERR_NO_MEMORY, "out of memory");
}

void sw_table_free(sw_table_t *table)
{
    free(table->buckets);
}

void sw_table_grow(sw_table_t *table)
{
    sw_table_t old = *table;
    if (!make_buckets(table, (old.mask + 1) * 4))
        return; /* longer chains are slower, but still right */
    for (size_t i = 0; i <= old.mask; i++) {
        while (!sw_list_empty(&old.buckets[i])) {
            sw_list_t *node = old.buckets[i].next;
            const sw_match_key_t *key = sw_table_key(table, node);
            sw_list_remove(node);
            sw_list_append(
                sw_table_bucket(table, key->tag, table->by_peer ? key->peer : SW_PEER_NONE), node);
        }
    }
    free(old.buckets);
}
