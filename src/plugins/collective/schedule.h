/* Schedules: what each rank does in a collective, as arithmetic alone.
 *
 * A collective is cut into rounds, each of which takes one piece of every block through the same
 * stages. The ranks of a host share an arena, in which a round has a window of its own until all of
 * them have finished it; `depth` rounds are under way at once. A rank takes each stage's rounds in
 * order, and each round's stages.
 *
 * A stage is a function that names its actions by the sw_step_ calls below. run.c carries those
 * out, and so does the tests' simulator. */
#ifndef SW_PLUGINS_COLLECTIVE_SCHEDULE_H
#define SW_PLUGINS_COLLECTIVE_SCHEDULE_H

#include "base/util.h"
#include "plugins/collective/topology.h"

#include <sidewire/collective.h>

enum {
    SW_MAX_STAGES = 36, /* two steps for each doubling of the hosts, and a few within one */
    SW_LINE = 64,
    SW_CACHED_BUFFER = 1 << 20, /* the longest of which a core's cache holds two */
    SW_NETWORK_PIECE = 60 << 10 /* fits one packet of segmentation offload, with its headers */
};

#define SW_ALL_LOCALS UINT32_MAX
#define SW_ALL_HOSTS UINT32_MAX

typedef enum {
    SW_IN_NOTHING,
    SW_IN_SEND,
    SW_IN_RECV,
    SW_IN_ARENA,
    SW_IN_PEER_SEND, /* these two are only read */
    SW_IN_PEER_RECV
} sw_place_kind_t;

typedef struct {
    uint32_t in; /* a sw_place_kind_t */
    uint32_t rank;
    uint64_t offset;
} sw_place_t;

typedef struct sw_step sw_step_t;

/* How relay.c takes a round from the ranks, between the hosts, and back. */
typedef struct {
    enum { SW_ROOT_WRITES, SW_ALL_WRITE, SW_HOST_CHAIN, SW_TEAM_CHAIN } input;
    enum { SW_BY_RANK, SW_BY_HOST, SW_BY_SHARE } parts; /* what a window is made of */
    uint32_t halvings, doublings;                       /* steps between hosts, in that order */
    bool transposes;     /* the first are steps of a transposition instead */
    bool folds;          /* each doubling trades whole totals, and both hosts combine them */
    bool tree, pipeline; /* instead of those: from `source` to the other hosts */
    uint32_t source;     /* a rank */
    uint32_t sink;       /* the only host that needs the result, or SW_ALL_HOSTS */
} sw_relay_t;

typedef struct {
    /* The same on every rank. */
    const sw_topology_t *topology;
    sw_collective_t kind; /* an even form */
    uint32_t root;
    uint32_t unit;  /* bytes of an element */
    uint64_t bytes; /* of the largest block */
    bool ordered;   /* the ranks must be combined in their order */
    bool one_fold;  /* and all at once, if they are on one host */
    bool skewed;    /* most blocks may be far smaller than the largest */
    bool proves;    /* see sw_broadcast_proves() */
    bool mapped;    /* all ranks can read each other's buffers */
    bool coarse;    /* some rank pays a system call or a time slice for each piece */

    uint64_t arena_uses; /* by earlier collectives */

    uint32_t rank;
    const sw_blocks_t *blocks; /* of an uneven form: one for each rank, in bytes */
    sw_place_t *sources;       /* room for one for each rank */
    bool in_place;             /* its buffers overlap */
    bool reads_recv;           /* `recv` can hold what is still to be sent or combined */

    /* From sw_plan_choose(). */
    bool (*stage)(sw_step_t *step); /* false as soon as an action is */
    uint32_t host, local, locals;
    uint32_t stages, depth;
    uint64_t rounds, piece;
    uint64_t pitch, window; /* bytes of arena for a piece, and for a round */
    uint32_t radix;         /* of a transposition */
    uint32_t bundle;        /* rounds of an exchange whose pieces cross between hosts together */
    bool expects;           /* its messages are long enough to be worth sw_step_expect() */
    bool windowless;        /* the rank is alone on its host, and its buffers are its window */
    sw_relay_t relay;
} sw_plan_t;

/* One stage of one round. */
struct sw_step {
    const sw_plan_t *plan;
    uint32_t stage;
    uint64_t round;
    uint64_t at, length; /* the round's piece of the largest block */
    uint64_t window;
};

/* schedule.c */
uint64_t sw_arena_bytes(const sw_topology_t *topology);
/* Whether a broadcast is short enough to travel with the news that all have posted. */
bool sw_broadcast_proves(const sw_topology_t *topology, uint64_t bytes);
void sw_plan_choose(sw_plan_t *plan);
void sw_plan_within_host(sw_plan_t *plan); /* in within_host.c */
/* Takes the piece and depth that it is given, as far as windows of `pieces` fit the arena. */
void sw_plan_cut(sw_plan_t *plan, uint64_t pieces, uint64_t piece, uint64_t depth);
bool sw_plan_step(const sw_plan_t *plan, uint32_t stage, uint64_t round, sw_step_t *step);
/* The round's piece of the block that goes to a rank, and of the one that comes from it. */
sw_extent_t sw_piece_to(const sw_step_t *step, uint32_t rank);
sw_extent_t sw_piece_from(const sw_step_t *step, uint32_t rank);

/* The stage functions, in within_host.c, exchange.c and relay.c. */
bool sw_stage_shares(sw_step_t *step);
bool sw_stage_mapped(sw_step_t *step);
bool sw_stage_exchange(sw_step_t *step);
bool sw_stage_host_exchange(sw_step_t *step);
bool sw_stage_relay(sw_step_t *step);

/* A transposition gives each host what every host has for it, by Bruck's algorithm in any radix.
 * Slot j begins with the data for the host j above this one, and ends with that of the host j
 * below. Step i moves each slot by the ith digit of j, so the radix trades messages for bytes. */
typedef struct {
    sw_place_t place;
    uint64_t length;
} sw_slot_t;

typedef enum { SW_SENDING, SW_EXPECTING, SW_RECEIVING } sw_side_t;

typedef struct {
    /* `to` is the host that its data is for. It is `fresh` if it has yet to leave its first. */
    sw_slot_t (*slot)(const sw_step_t *step, uint32_t index, uint32_t to, bool fresh);
    uint32_t lane, lanes; /* the rank takes every so manyth digit */
} sw_transposition_t;

/* One side of a step, whose sending is in `stage`. In exchange.c. */
bool sw_transpose(sw_step_t *step, const sw_transposition_t *how, uint32_t index, uint32_t stage,
                  sw_side_t side);

/* ---- Actions. False means "not yet": the stage is then called again, and what it did before is
 * passed over. One of no bytes does nothing. -------------------------------------------------- */

/* Whether a rank of this host, or all of them, have finished a stage of `rounds` rounds. */
bool sw_step_reached(sw_step_t *step, uint32_t local, uint32_t stage, uint64_t rounds);

/* Combines the sources in their order, or copies a lone one. `also` may be SW_IN_NOTHING. */
bool sw_step_fold(sw_step_t *step, const sw_place_t *sources, uint32_t count, sw_place_t to,
                  sw_place_t also, uint64_t length);

/* Between hosts. What one stage sends to a rank is a stream, which that rank takes by the stage's
 * number. With `fold`, it is combined with what is in its place. */
bool sw_step_send(sw_step_t *step, uint32_t rank, sw_place_t from, uint64_t length);
bool sw_step_receive(sw_step_t *step, uint32_t rank, uint32_t stage, sw_place_t to, uint64_t length,
                     bool fold);

/* Lets a later receive's bytes go to their place as soon as they come. A stream's receives are all
 * announced so, in their order, or none is. */
bool sw_step_expect(sw_step_t *step, uint32_t rank, uint32_t stage, sw_place_t to, uint64_t length);

/* ---- Shorthand ------------------------------------------------------------------------------ */

#define SW_NOWHERE ((sw_place_t){SW_IN_NOTHING, 0, 0})

static inline void sw_plan_take(sw_plan_t *plan, bool (*stage)(sw_step_t *), uint32_t stages)
{
    plan->stage = stage;
    plan->stages = stages;
}

static inline uint64_t sw_clamp(uint64_t value, uint64_t least, uint64_t most)
{
    return sw_min(sw_max(value, least), most);
}

static inline sw_place_t sw_in_send(uint64_t offset)
{
    return (sw_place_t){SW_IN_SEND, 0, offset};
}

static inline sw_place_t sw_in_recv(uint64_t offset)
{
    return (sw_place_t){SW_IN_RECV, 0, offset};
}

static inline sw_place_t sw_in_window(const sw_step_t *step, uint64_t offset)
{
    return (sw_place_t){SW_IN_ARENA, 0, step->window + offset};
}

static inline bool sw_step_await(sw_step_t *step, uint32_t local, uint32_t stage)
{
    return sw_step_reached(step, local, stage, step->round + 1);
}

static inline bool sw_step_copy(sw_step_t *step, sw_place_t from, sw_place_t to, uint64_t length)
{
    return length == 0 || sw_step_fold(step, &from, 1, to, SW_NOWHERE, length);
}

static inline bool sw_step_move(sw_step_t *step, sw_side_t side, uint32_t rank, uint32_t stage,
                                sw_place_t place, uint64_t length)
{
    if (side == SW_SENDING)
        return sw_step_send(step, rank, place, length);
    return side == SW_EXPECTING ? sw_step_expect(step, rank, stage, place, length)
                                : sw_step_receive(step, rank, stage, place, length, false);
}

static inline sw_place_t sw_place_after(sw_place_t place, uint64_t bytes)
{
    return (sw_place_t){place.in, place.rank, place.offset + bytes};
}

/* For a sum that is less than twice the limit. */
static inline uint32_t sw_wrap(uint32_t sum, uint32_t limit)
{
    return sum >= limit ? sum - limit : sum;
}

static inline bool sw_kind_scans(uint32_t kind)
{
    return kind == SW_SCAN || kind == SW_EXSCAN;
}

/* Whether a kind's result is one vector, made of all the ranks' vectors. */
static inline bool sw_kind_combines(uint32_t kind)
{
    return kind == SW_REDUCE || kind == SW_ALLREDUCE || sw_kind_scans(kind);
}

/* Whether its `send` has a block for each rank. */
static inline bool sw_kind_deals(uint32_t kind)
{
    return kind == SW_ALLTOALL || kind == SW_REDUCE_SCATTER || kind == SW_SCATTER;
}

/* Whether its `recv` has. */
static inline bool sw_kind_collects(uint32_t kind)
{
    return kind == SW_ALLTOALL || kind == SW_ALLGATHER || kind == SW_GATHER;
}

#endif
