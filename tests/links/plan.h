/* Random commands from one rank to another, and what a plain memory model says they must do. Both
 * ranks work out both plans from the seed, so nothing that is checked depends on a transfer. */
#ifndef TESTS_LINKS_PLAN_H
#define TESTS_LINKS_PLAN_H

#include "support/harness.h"

enum { MAX_STEPS = 160, ARENA_BYTES = 3 << 20, MAX_TRANSFER = 1200000 };

/* The target's regions. Each exists twice: even numbers are allocated, and odd ones ordinary. */
enum {
    OPEN = 0,
    MAILBOX = 2, /* no byte is written twice in a round, so it can be checked as soon as told */
    COUNTER = 4, /* the signal that tells */
    READABLE = 6,
    WRITABLE = 8,
    ATOMIC_ONLY = 10,
    SEALED = 12,
    PASSING = 14, /* revoked and replaced between rounds */
    REGIONS = 16,
    STALE = REGIONS, /* the keys that PASSING had before */
    FORGED = STALE + 2,
    KEYS = FORGED + 2
};

size_t region_length(unsigned region);
uint32_t region_access(unsigned region);

typedef enum { PUT, PUT_SIGNAL, PUT_IMM, GET, ATOMIC, SEND, SEND_IMM, CALL, FLUSH, FENCE } verb_t;

typedef struct {
    unsigned region;
    uint64_t offset;
} spot_t;

/* A local buffer: `parts` pieces of an arena with gaps between them, or no list at all if zero. */
typedef struct {
    unsigned arena; /* allocated or ordinary */
    size_t offset, length;
    unsigned parts;
    uint64_t cuts; /* seeds where it is cut */
} local_t;

typedef struct {
    verb_t verb;
    unsigned flags;
    spot_t place, signal;
    local_t local;
    local_t landing; /* the target's receive */
    uint64_t data;   /* seeds the bytes sent */
    uint64_t tag, operand, compare;
    sw_atomic_op_t op;

    sw_status_t status;
    uint64_t value; /* an atomic's old value, or the count that a signal announces */
    uint8_t *got;   /* what a get must fetch */
    bool announces; /* it signals COUNTER */
} step_t;

typedef struct {
    uint64_t random;
    uint8_t *memory[REGIONS]; /* the target's, as it will be after this round */
    uint64_t counts[2];

    step_t steps[MAX_STEPS];
    unsigned count, window;
    size_t used[2], landed[2], mailed[2]; /* of each side's arenas, and of the mailboxes */
} plan_t;

void plan_start(plan_t *plan, uint64_t seed);
void plan_round(plan_t *plan);
void plan_end(plan_t *plan);

/* Whether the target must post a receive for it. */
bool step_is_received(const step_t *step);

/* The bytes of arena that a buffer spans, gaps included. */
size_t local_extent(const local_t *local);

struct iovec;
unsigned local_list(const local_t *local, uint8_t *arena, struct iovec *list);

#endif
