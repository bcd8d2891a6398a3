/* A sync event is one word. Its creator has it, in a region if peers reach it, and an importer uses
 * atomics on that region. */
#ifndef SW_DOCA_EVENT_H
#define SW_DOCA_EVENT_H

#include "common/ctx.h"
#include "common/memory.h"

#include <pthread.h>

typedef enum {
    SD_EVENT_TASK_GET,
    SD_EVENT_TASK_SET,
    SD_EVENT_TASK_ADD,
    SD_EVENT_TASK_EQ,
    SD_EVENT_TASK_NEQ,
    SD_EVENT_TASKS
} sd_event_task_kind_t;

struct doca_sync_event {
    sd_ctx_t ctx;
    bool started;
    bool shared; /* a publisher or subscriber is remote */

    /* The creator's. */
    _Atomic uint64_t *word;
    _Atomic uint64_t own_word;
    sw_region_t *region;
    sd_pci_desc_t desc;

    /* An importer's. */
    sd_owner_t *owner;
    sw_remote_t place;
    pthread_mutex_t lock;
    sw_queue_t *queue; /* for the calls that block, under the lock */

    /* tasks.c */
    sd_pool_t pools[SD_EVENT_TASKS];
    sw_list_t waiting; /* tasks whose last look at the word did not end them */
    int timer;         /* ticks for the engine's descriptor while there are any */
    bool ticking;
    uint64_t looked;
};

extern const sd_ctx_ops_t sd_event_ops;

/* What starting and stopping do, with or without an engine. */
doca_error_t sd_event_open(struct doca_sync_event *event);
void sd_event_close(struct doca_sync_event *event);

/* Adds to or swaps the creator's own word, and returns what it held. */
static inline uint64_t sd_event_apply(struct doca_sync_event *event, sw_atomic_op_t op,
                                      uint64_t operand)
{
    return op == SW_ATOMIC_SWAP ? atomic_exchange(event->word, operand)
           : operand            ? atomic_fetch_add(event->word, operand)
                                : *event->word;
}

#endif
