/* Runs the library's own schedules for any number of ranks and hosts in one thread. Only the arenas
 * and the messages exist, and a `recv` that stands in for a window. Otherwise a rank's `send` is a
 * formula, and so is what its `recv` must be given.
 *
 * Compiled with DIGESTS, it stores a hash of one byte for each word, and cannot reduce. */
#ifndef TESTS_COLLECTIVE_SIMULATOR_H
#define TESTS_COLLECTIVE_SIMULATOR_H

#include "plugins/collective/schedule.h"

typedef struct {
    sw_collective_t kind; /* an even form, of uint32_t */
    uint32_t root;
    uint64_t bytes;
    bool ordered;
    uint64_t seed; /* if not zero, the ranks take their turns by chance */
    bool agreed;   /* a broadcast is to prove that all have posted, if it can */
} scenario_t;

/* The most of any rank, or of any host. */
typedef struct {
    uint64_t links, steps; /* steps: messages between hosts that follow one another */
    uint64_t rank_bytes, host_bytes, messages;
    uint64_t rounds, windows; /* of the plan */
} cost_t;

/* Fails the test unless every rank gets its whole result, and no more. */
cost_t simulate(const sw_topology_t *topology, scenario_t scenario);
cost_t report(const sw_topology_t *topology, const char *name,
              scenario_t scenario); /* and prints */

/* The ranks in blocks, or with a seed on any of the hosts. */
sw_topology_t place(uint32_t hosts, uint32_t each, uint64_t shuffle);

#endif
