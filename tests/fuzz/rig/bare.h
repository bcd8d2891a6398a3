/* A process worker's engine with no program to reach: every address but those of the region at
 * ADDRESS is an error. Its peers are itself. */
#ifndef FUZZ_BARE_H
#define FUZZ_BARE_H

#include "base/segment.h"
#include "engine/engine.h"
#include "input.h"
#include "ring/queue_memory.h"

/* Two ranks of one domain, each with both peers; and the two ends of a connection. */
enum { DEPTH = 32, FIRST_OF_RANK_0 = 1, FIRST_OF_RANK_1 = 3, NEAR = 5, FAR = 6 };

typedef struct {
    sw_engine_t *engine;
    sw_segment_t queue;
    sw_queue_memory_t rings;
    sw_message_t reply; /* the latest */
} bare_t;

sw_message_t numbers(const uint64_t *values, size_t count);
#define NUMBERS(...) numbers((uint64_t[]){__VA_ARGS__}, sw_count(((uint64_t[]){__VA_ARGS__})))

/* Keeps the mapping only if there is a `segment` for it. */
void add_memory(sw_message_t *request, size_t length, sw_segment_t *segment);
void add_event(sw_message_t *request);

sw_message_t creation_request(void);

void bare_start(bare_t *bare);
sw_status_t bare_ask(bare_t *bare, sw_message_t *request); /* frees the request */
void bare_pass(bare_t *bare);
void bare_stop(bare_t *bare);

#endif
