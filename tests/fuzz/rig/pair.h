/* An inline worker that holds both ends of its connections. */
#ifndef FUZZ_PAIR_H
#define FUZZ_PAIR_H

#include "input.h"

#include <sidewire/connect.h>

typedef struct {
    sw_worker_t *worker;
    sw_queue_t *queue;
} pair_t;

/* The input chooses the link. */
pair_t pair_open(void);

/* SW_ERR_TIMEOUT if no completion comes soon. */
sw_status_t pair_complete(const pair_t *pair, sw_completion_t *done);

/* Awaits both ends, sends a message from one to the other, and asks about them. */
void pair_converse(const pair_t *pair, const sw_peer_t ends[2]);

#endif
