/* Collectives, which the workers carry out while the programs compute.
 *
 * They are posted and completed as the commands in sidewire.h are, but have flags of their own.
 *
 * - Every rank of a team posts the team's collectives in the same order, with the same count, type,
 *   reduction, root and flags. Any number may be in flight, and they may complete in any order.
 * - If the ranks disagree, or one has a bad argument, cancels or is lost, the collective fails on
 *   all that still wait for it, and names the cause. The team's next one is unaffected.
 * - Ranks that sw_wait() only for each other, in different teams, fail after the worker's timeout.
 * - Without SW_NO_AGREEMENT, none succeeds before every rank has posted it.
 * - Flushes and fences do not wait for them.
 * - Counts are in elements. Ranks are the team's. Buffers in shared regions are the fastest.
 * - `send` and `recv` must not overlap, except for the in-place form that each call states.
 */
#ifndef SIDEWIRE_COLLECTIVE_H
#define SIDEWIRE_COLLECTIVE_H

#include <sidewire/sidewire.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Ranks of a domain. Evenly spaced ones are a plain value, which needs no set-up and lasts as the
 * domain does. sw_team_create() makes a team of any others. */
typedef struct sw_team {
    sw_peer_t first; /* the team's rank r is the peer `first + r * stride` */
    uint32_t stride; /* zero in a team from sw_team_create(), whose `first` is a handle */
    uint32_t ranks;
    uint32_t channel; /* teams that differ in this are ordered apart: say, one for each thread */
} sw_team_t;

/** All the ranks of a domain. */
SW_API sw_team_t sw_team_all(const sw_domain_t *domain);

/** `ranks` of the team's ranks, from `start` in steps of `stride`. If they are not all in it, or
 * it is not evenly spaced, the result has no ranks, and its collectives fail. */
SW_API sw_team_t sw_team_slice(sw_team_t team, uint32_t start, uint32_t stride, uint32_t ranks);

/** A team whose rank r is the domain's `ranks[r]`; the caller must be among them. Each of its ranks
 * calls this with the same list and channel, and none waits for another. Teams with the same list
 * and channel are one team. */
SW_API sw_status_t sw_team_create(sw_domain_t *domain, const uint32_t *ranks, uint32_t count,
                                  uint32_t channel, sw_team_t *team);

/** Releases what the worker keeps for a team of either kind, once the caller's collectives in it
 * have completed. It waits for no other rank. The same team may be used anew only if every one of
 * its ranks frees it. Leaving a domain frees all of its teams. */
SW_API sw_status_t sw_team_free(sw_domain_t *domain, sw_team_t team);

/** Goes on without the ranks that are lost. Every surviving rank posts this once, whatever it has
 * posted before, and the team's unfinished and later collectives fail. On success, all survivors
 * have the same new team in `*shrunk`, even if a rank dies meanwhile; such a rank may still be in
 * it, so be ready to shrink again. `ranks`, unless NULL, has room for the old team, and gets the
 * new team's ranks in the domain, in their old order. Free both teams, the old one only after a
 * collective has succeeded in the new. */
SW_API sw_status_t sw_team_shrink(sw_queue_t *queue, sw_team_t team, sw_team_t *shrunk,
                                  uint32_t *ranks, unsigned flags, uint64_t cookie);

enum {
    /* A reduction may combine the ranks in another order than theirs, which is faster between
     * hosts. Every rank still gets the same bits, and so does every run with the same arguments and
     * the same ranks on each host. Half and bfloat16 may be rounded more than once. */
    SW_FIXED_ORDER = 0x100,
    /* A rank may complete once its own part is done, before the others have posted: the root of a
     * broadcast or scatter, say. It may then succeed although the ranks disagree. */
    SW_NO_AGREEMENT = 0x200
};

typedef enum sw_type {
    SW_BYTE = 0, /* only for the bitwise reductions */
    SW_INT32 = 1,
    SW_UINT32 = 2,
    SW_INT64 = 3,
    SW_UINT64 = 4,
    SW_FLOAT = 5,
    SW_DOUBLE = 6,
    SW_HALF = 7, /* these two are reduced as floats, and rounded once */
    SW_BFLOAT16 = 8,
    SW_INT8 = 9,
    SW_UINT8 = 10,
    SW_INT16 = 11,
    SW_UINT16 = 12,
    SW_COMPLEX_FLOAT = 13, /* these two only for sums and averages */
    SW_COMPLEX_DOUBLE = 14,
    /* Only for SW_MINLOC and SW_MAXLOC: a struct of a value and then an int32_t, with C's padding
     */
    SW_FLOAT_INDEX = 15,
    SW_DOUBLE_INDEX = 16,
    SW_INT32_INDEX = 17,
    SW_INT64_INDEX = 18
} sw_type_t;

/** Applied in rank order, so the result has the bits that a plain loop over the ranks would give,
 * on every rank and in every run. Integers wrap, and any NaN makes the result a NaN. */
typedef enum sw_reduction {
    SW_SUM = 0,
    SW_PRODUCT = 1,
    SW_MIN = 2,
    SW_MAX = 3,
    SW_LOGICAL_AND = 4, /* these three are for integers, and give 0 or 1 */
    SW_LOGICAL_OR = 5,
    SW_LOGICAL_XOR = 6,
    SW_BITWISE_AND = 7, /* these three are for integers and bytes */
    SW_BITWISE_OR = 8,
    SW_BITWISE_XOR = 9,
    SW_AVERAGE = 10, /* the sum divided by the number of ranks: not for integers, nor for scans */
    SW_MINLOC = 11,  /* of equal values, these two keep the lower index */
    SW_MAXLOC = 12
} sw_reduction_t;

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

/** Rank r gets the reduction over ranks 0 to r. In place: `send` is `recv`. */
SW_API sw_status_t sw_scan(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                           size_t count, sw_type_t type, sw_reduction_t reduction, unsigned flags,
                           uint64_t cookie);

/** The same over ranks 0 to r - 1. Rank 0's `recv` is not used. */
SW_API sw_status_t sw_exscan(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                             size_t count, sw_type_t type, sw_reduction_t reduction, unsigned flags,
                             uint64_t cookie);

/** Only the root's `recv` is used, and has a block of `count` for each rank. In place: the root's
 * `send` is its block of `recv`. */
SW_API sw_status_t sw_team_gather(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                                  size_t count, sw_type_t type, uint32_t root, unsigned flags,
                                  uint64_t cookie);

/** Only the root's `send` is used, and has a block of `count` for each rank. In place: the root's
 * `recv` is its block of `send`. */
SW_API sw_status_t sw_team_scatter(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                                   size_t count, sw_type_t type, uint32_t root, unsigned flags,
                                   uint64_t cookie);

/* ---- The uneven forms ----------------------------------------------------------------------
 *
 * `extents` has an entry for each rank, which says where its block lies in the buffer that has one
 * for each. It belongs to Sidewire as the buffers do. Blocks that are received may not overlap. In
 * place is as in the even form. */

/** In elements. */
typedef struct sw_extent {
    uint64_t offset;
    uint64_t count;
} sw_extent_t;

/** `count` is this rank's. Only the root's `extents` are used. */
SW_API sw_status_t sw_team_gatherv(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                                   size_t count, const sw_extent_t *extents, sw_type_t type,
                                   uint32_t root, unsigned flags, uint64_t cookie);

SW_API sw_status_t sw_team_scatterv(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                                    size_t count, const sw_extent_t *extents, sw_type_t type,
                                    uint32_t root, unsigned flags, uint64_t cookie);

/** All ranks give the same counts, but each its own offsets. */
SW_API sw_status_t sw_allgatherv(sw_queue_t *queue, sw_team_t team, const void *send, void *recv,
                                 const sw_extent_t *extents, sw_type_t type, unsigned flags,
                                 uint64_t cookie);

/** Likewise. */
SW_API sw_status_t sw_reduce_scatterv(sw_queue_t *queue, sw_team_t team, const void *send,
                                      void *recv, const sw_extent_t *extents, sw_type_t type,
                                      sw_reduction_t reduction, unsigned flags, uint64_t cookie);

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
    SW_ALLTOALLV = 7,
    SW_SCAN = 8,
    SW_EXSCAN = 9,
    SW_GATHER = 10,
    SW_SCATTER = 11,
    SW_GATHERV = 12,
    SW_SCATTERV = 13,
    SW_ALLGATHERV = 14,
    SW_REDUCE_SCATTERV = 15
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
    uint32_t reserved;         /* the flags */
    const sw_blocks_t *blocks; /* or the extents */
} sw_collective_args_t;

#ifdef __cplusplus
}
#endif

#endif
