/* The indexes in which receives wait for messages, and messages for receives. A match costs one
 * look-up for each mask in use, however many receives or messages wait. */
#ifndef SW_TRANSFER_MATCH_H
#define SW_TRANSFER_MATCH_H

#include "plugins/transfer/entry.h"

/* The posted receives that share a source and a mask, by the tag's bits in that mask. */
typedef struct {
    sw_table_t table;
    sw_list_t node;
    uint64_t mask;
    sw_list_t first_buckets[SW_FIRST_BUCKETS];
} sw_pattern_t;

/* The posted receives for one peer, or for any. */
typedef struct {
    sw_pattern_t exact;
    /* The other patterns. The first holds all their receive descriptors. It alone stays when it is
     * empty, and then takes on the next mask that is asked for. */
    sw_list_t masked;
} sw_receives_t;

/* A message that waits for its receive. */
typedef struct {
    sw_list_t in_order;  /* among all */
    sw_list_t of_peer;   /* among its peer's, or its peer's claimed ones */
    sw_list_t by_source; /* by tag and peer */
    sw_match_key_t key;
    uint32_t stored; /* bytes of `data` */
    union {
        struct sw_index_entry *entries; /* one for each index */
        uint64_t claim;
    };
    struct sw_transfer_ep *ep;
    uint64_t length;
    uint32_t immediate, id, flags;
    uint8_t data[];
} sw_arrival_t;

/* Arrivals by the bits of one mask. It is built when a search without it has taken long, and lasts
 * until no arrival is left. */
typedef struct {
    sw_table_t table;
    uint64_t mask;
    uint64_t used; /* the count of searches when it last served one */
    sw_list_t first_buckets[SW_FIRST_BUCKETS];
} sw_arrival_index_t;

enum { SW_ARRIVAL_INDEXES = 8 };

typedef struct {
    sw_table_t by_source;
    sw_list_t in_order;
    unsigned indexed; /* a bit for each of `indexes` that is in use */
    uint64_t searches;
    sw_map_t claimed;
    uint64_t last_claim;
    sw_list_t first_buckets[SW_FIRST_BUCKETS];
    sw_arrival_index_t indexes[SW_ARRIVAL_INDEXES];
} sw_arrivals_t;

/* One peer's share of both. */
typedef struct {
    sw_receives_t receives;
    sw_list_t arrivals, claimed;
} sw_source_t;

void sw_source_init(sw_source_t *source);

#endif
