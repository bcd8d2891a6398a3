/* Collectives, which the workers carry out while the programs compute.
 *
 * They are posted and completed as the commands in sidewire.h are, and `flags` must be zero.
 *
 * - Every rank of a team posts the team's collectives in the same order, with the same count, type,
 *   reduction and root. Any number may be in flight, and they may complete in any order.
 * - If the ranks disagree, or one has a bad argument, cancels or is lost, the collective fails on
 *   all that still wait for it, and names the cause. The team's next one is unaffected.
 * - Ranks that sw_wait() only for each other, in different teams, fail after the worker's timeout.
 * - None succeeds before every rank has posted it. Flushes and fences do not wait for them.
 * - Counts are in elements. Ranks are the team's. Buffers from sw_region_alloc() are the fastest.
 * - `send` and `recv` must not overlap, except for the in-place form that each call states.
 */
#ifndef SIDEWIRE_COLLECTIVE_H
#define SIDEWIRE_COLLECTIVE_H

#include <sidewire/sidewire.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Evenly spaced ranks of a domain. A plain value: it needs no set-up, and lasts as the domain
 * does. For any other subset, its ranks join a domain of their own with the same worker. */
typedef struct sw_team {
    sw_peer_t first; /* the team's rank r is the peer `first + r * stride` */
    uint32_t stride; /* zero is reserved */
    uint32_t ranks;
    uint32_t channel; /* teams that differ in this are ordered apart: say, one for each thread */
} sw_team_t;

/** All the ranks of a domain. */
SW_API sw_team_t sw_team_all(const sw_domain_t *domain);

/** `ranks` of the team's ranks, from `start` in steps of `stride`. If they are not all in it, the
 * result has no ranks, and its collectives fail. */
SW_API sw_team_t sw_team_slice(sw_team_t team, uint32_t start, uint32_t stride, uint32_t ranks);

typedef enum sw_type {
    SW_BYTE = 0, /* cannot be reduced */
    SW_INT32 = 1,
    SW_UINT32 = 2,
    SW_INT64 = 3,
    SW_UINT64 = 4,
    SW_FLOAT = 5,
    SW_DOUBLE = 6,
    SW_HALF = 7, /* these two are reduced as floats, and rounded once */
    SW_BFLOAT16 = 8
} sw_type_t;

/** Applied in rank order, so the result has the bits that a plain loop over the ranks would give,
 * on every rank and in every run. Integers wrap, and any NaN makes the result a NaN. */
typedef enum sw_reduction { SW_SUM = 0, SW_PRODUCT = 1, SW_MIN = 2, SW_MAX = 3 } sw_reduction_t;

SW_API sw_status_t sw_barrier(sw_queue_t *queue, sw_team_t team, unsigned flags, uint64_t cookie);

SW_API sw_status_t sw_broadcast(sw_queue_t *queue, sw_team_t team, void *buffer, size_t count,
                                sw_type_t type, uint32_t root, unsigned flags, uint64_t cookie);

/** Only the root's `recv` is used. In place: `send` is `recv`. */
SW_API sw_status_t sw_reduce(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                             size_t count, sw_type_t type, sw_reduction_t reduction, uint32_t root,
                             unsigned flags, uint64_t cookie);

/** In place: `send` is `recv`. */
SW_API sw_status_t sw_allreduce(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                                size_t count, sw_type_t type, sw_reduction_t reduction,
                                unsigned flags, uint64_t cookie);

/** `send` has a block of `count` for each rank. In place: `recv` is this rank's block of `send`. */
SW_API sw_status_t sw_reduce_scatter(sw_queue_t *queue, sw_team_t team, const void *send,
                                     void *recv, size_t count, sw_type_t type,
                                     sw_reduction_t reduction, unsigned flags, uint64_t cookie);

/** `recv` has a block of `count` for each rank. In place: `send` is this rank's block of `recv`. */
SW_API sw_status_t sw_allgather(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                                size_t count, sw_type_t type, unsigned flags, uint64_t cookie);

/** Both have a block of `count` for each rank. In place: `send` is `recv`. */
SW_API sw_status_t sw_alltoall(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                               size_t count, sw_type_t type, unsigned flags, uint64_t cookie);

/** What goes to one rank and what comes from it, in elements. */
typedef struct sw_blocks {
    uint64_t send_offset;
    uint64_t send_count;
    uint64_t recv_offset;
    uint64_t recv_count;
} sw_blocks_t;

/** `blocks` has an entry for each rank, and belongs to Sidewire as the buffers do. In place: `send`
 * is `recv`, and each entry's two blocks are the same. A received block may overlap no other. */
SW_API sw_status_t sw_alltoallv(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                                const sw_blocks_t *blocks, sw_type_t type, unsigned flags,
                                uint64_t cookie);

/* ---- From a kernel: call this plugin with one of these commands, these arguments and no peer - */

enum { SW_PLUGIN_COLLECTIVE = 2 };

typedef enum sw_collective {
    SW_BARRIER = 0,
    SW_BROADCAST = 1, /* its buffer is `recv` */
    SW_REDUCE = 2,
    SW_ALLREDUCE = 3,
    SW_REDUCE_SCATTER = 4,
    SW_ALLGATHER = 5,
    SW_ALLTOALL = 6,
    SW_ALLTOALLV = 7
} sw_collective_t;

/** The parameters of the calls above. Those that a call lacks are zero. */
typedef struct sw_collective_args {
    sw_team_t team;
    const void *send;
    void *recv;
    uint64_t count;
    sw_type_t type;
    sw_reduction_t reduction;
    uint32_t root;
    uint32_t reserved;
    const sw_blocks_t *blocks;
} sw_collective_args_t;

#ifdef __cplusplus
}
#endif

#endif
