/* The collective plugin.
 *
 * A team's collectives run one after another. The ranks of a host share a segment (segment.c), in
 * which each begins a collective by publishing its signature in a slot of its own. That is how
 * disagreement is found, and a small collective's data lies beside it and needs nothing more
 * (small.c). Any other follows a schedule (schedule.h, run.c), through the segment's arena and,
 * between hosts, through streams of frames (stream.c).
 *
 * A rank writes only to its own buffers and the segment. So it may fail a collective at any time
 * and hand its buffers back at once; it then tells its neighbours, who tell theirs (failure.c). */
#ifndef SW_PLUGINS_COLLECTIVE_H
#define SW_PLUGINS_COLLECTIVE_H

#include "base/error.h"
#include "base/list.h"
#include "base/map.h"
#include "base/segment.h"
#include "plugins/collective/schedule.h"
#include "plugins/common/host.h"
#include "plugins/common/neighbours.h"

#include <stdalign.h>
#include <stdatomic.h>

#define SW_MAX_BUFFER (1ull << 48)
#define SW_MOST_IN_A_POST 8192 /* bytes that a post may copy */
#define SW_UNKNOWN_RANK UINT32_MAX

/* ---- What the ranks tell each other --------------------------------------------------------- */

/* What they must agree on. Of an uneven form whose counts all know, `count` is their hash. */
typedef struct {
    uint64_t count;
    uint32_t root;
    uint8_t kind, type, reduction, flags; /* the flags' second byte */
} sw_signature_t;

/* Summed over the team, for the uneven forms whose counts only each pair knows. */
typedef struct {
    uint64_t largest; /* block */
    uint64_t balance; /* hashes of the blocks sent, less those of the blocks expected */
} sw_tally_t;

enum {
    SW_COLLECTIVE_DATA,     /* part of the stream of `stage` */
    SW_COLLECTIVE_CREDIT,   /* `value` more bytes of that may be sent */
    SW_COLLECTIVE_CHECK,    /* only the signature, from a rank that has waited for long */
    SW_COLLECTIVE_COUNTS,   /* the data is the sender's sw_blocks_t for the receiver */
    SW_COLLECTIVE_FAILED,   /* the data is the reason, and `value` a sw_reach_t */
    SW_COLLECTIVE_SEGMENT,  /* with a descriptor, of `value` bytes */
    SW_COLLECTIVE_MAPPED,   /* the answer */
    SW_COLLECTIVE_PROBE,    /* see deadlock.c */
    SW_COLLECTIVE_SURVIVOR, /* these three are shrink.c's */
    SW_COLLECTIVE_ROLL_CALL,
    SW_COLLECTIVE_SHRUNK,
    SW_COLLECTIVE_FRAMES
};

/* A team's name, which is the same on all of its ranks. */
typedef struct {
    uint64_t list;          /* the hash of a list of ranks; zero if they are evenly spaced */
    uint32_t first, stride; /* in the domain */
    uint32_t ranks, channel;
    uint64_t generation; /* how often a team of this name has been freed */
} sw_team_name_t;

/* The head of every frame. */
typedef struct {
    sw_team_name_t team;
    uint64_t sequence;
    sw_signature_t signature;
    uint64_t value;
    uint32_t rank; /* the sender's; but see sw_segment_hear() */
    int32_t status;
    uint32_t stage, zero;
} sw_head_t;

typedef enum {
    SW_ONLY_THIS,  /* collective fails */
    SW_ALL_LATER,  /* and every later one */
    SW_ALL_STALLED /* and whatever else has waited for long */
} sw_reach_t;

/* ---- The segment ---------------------------------------------------------------------------- */

enum {
    SW_SLOTS = 4, /* how far a rank may be ahead of another */
    SW_SLOT_DATA = 16384,
    SW_STREAMS = 2 * SW_MAX_STAGES /* a collective may follow two schedules */
};

/* What a slot holds for a collective that follows a schedule. */
typedef struct {
    sw_tally_t tally;
    uint8_t mappable, pullable, coarse;
    uint8_t refused; /* set later, by a rank whose pull did not work */
    sw_remote_t send, recv;
} sw_offer_t;

/* It stays as it is until every rank has finished its collective, in success or failure. */
typedef struct {
    alignas(SW_APART) _Atomic uint64_t turn; /* the sequence number and one, stored last */
    sw_signature_t signature;
    uint64_t zero;
    union {
        uint8_t data[SW_SLOT_DATA];
        struct {
            sw_offer_t offer;
            uint8_t apart[SW_APART - 32 - sizeof(sw_offer_t)];
            _Atomic uint64_t rounds[SW_STREAMS]; /* that each stage has finished */
        };
    };
} sw_shared_slot_t;

typedef struct {
    alignas(SW_APART) _Atomic uint64_t finished; /* collectives that it has no more part in */
    _Atomic uint64_t served;                     /* up to its last success */
    _Atomic uint64_t waker;
    _Atomic uint64_t sleepers[]; /* a bit for each rank that it must wake after its next change */
} sw_shared_rank_t;

/* ---- State ---------------------------------------------------------------------------------- */

typedef struct sw_team_state sw_team_state_t;

typedef struct {
    sw_host_t *host;
    sw_list_t busy; /* teams with work to do */
    sw_team_t recent_value;
    sw_team_state_t *recent; /* the team that a command last named, and how */
    bool arming;             /* the worker will sleep if this poll finds nothing to do */
    bool asked_to_wake;

    sw_list_t teams;
    sw_map_t by_name, generations;
    sw_map_t lists; /* of ranks, by handle */
    uint32_t last_handle;
    unsigned used; /* teams that the program has posted in */
    sw_waker_t *waker;
    uint8_t *scratch;
    size_t scratch_bytes;
    uint64_t token;   /* random */
    uint32_t timeout; /* in beats */
} sw_collectives_t;

/* A team's ranks in the domain, from sw_team_create(). */
typedef struct {
    sw_peer_t domain;
    uint32_t handle, count, filled;
    uint64_t hash; /* zero until it is whole */
    uint32_t ranks[];
} sw_rank_list_t;

typedef struct {
    uint64_t address, length;
} sw_buffer_t;

/* One collective, in its command's scratch space. */
typedef struct {
    sw_list_t node;
    sw_team_state_t *team;
    uint64_t sequence;
    sw_signature_t signature;
    sw_buffer_t send, recv;
    uint64_t bytes;      /* of the largest block that this rank knows of */
    sw_blocks_t *blocks; /* of an uneven form: one for each rank, in bytes */
    sw_tally_t tally;
    uint32_t beats; /* since it was posted */
    bool small;
} sw_operation_t;

typedef struct {
    uint64_t sequence;
    sw_status_t status;
    sw_reach_t reach;
    char reason[SW_ERROR_MAX];
} sw_cause_t;

typedef struct {
    uint64_t turn; /* the sequence number and one */
    sw_signature_t signature;
} sw_begun_t;

/* This worker's record of a team. Frames may come before the program has made a listed team, so
 * until then it has no `peers`, and only keeps what it is told. */
struct sw_team_state {
    sw_list_t busy;
    sw_collectives_t *plugin;
    sw_list_t ops;             /* by sequence; the first is the one that runs */
    uint64_t posted, finished; /* the next sequence number, and the first op's */
    uint64_t all_finished;     /* as far as is known, every rank of this host has got this far */
    uint64_t broken_from;      /* all from this one on fail, for `broken` */
    uint32_t rank, local, locals;
    uint32_t compared; /* slots of the first op, from this host's first rank */
    bool started;      /* this rank's slot is published */
    bool changed;      /* in the segment, since sleepers were last woken */
    bool moved;        /* in this poll */
    bool counted;      /* in the plugin's `used` */
    bool met;          /* all of this host's ranks have mapped the segment */
    bool chores;       /* it has more to do than its collectives */
    bool lost;         /* the first op has just failed because a rank is gone */
    uint32_t blocker;  /* a rank that the first op waits for */

    sw_shared_slot_t *slots; /* NULL until the segment is mapped */
    uint8_t *shared_ranks, *arena;
    size_t shared_rank_bytes;
    const uint8_t **pointers; /* room for one for each rank */
    sw_topology_t topology;
    sw_map_t failures; /* of sw_cause_t, by sequence and one */
    sw_cause_t *broken;
    struct sw_runner *run;

    sw_list_t node;
    sw_team_name_t name;
    sw_peer_t domain; /* its first peer */
    uint32_t domain_ranks;
    sw_peer_t *peers; /* by rank */
    uint32_t *neighbours;
    uint32_t neighbour_count;
    bool freed;       /* it goes once it is idle */
    uint64_t leaving; /* when it last moved, once this rank has begun to leave the domain */

    sw_segment_t segment;
    uint8_t *private; /* in its place */
    int segment_fd;
    uint32_t owed, unanswered; /* the segment, a bit for each doubling of the distance */
    uint64_t owed_from;        /* the sequence number from which it is worth offering again */

    sw_map_t streams;               /* by peer */
    sw_list_t unsent;               /* streams whose frames may not have left this worker */
    sw_begun_t begun[2 * SW_SLOTS]; /* the latest collectives between hosts */
    uint64_t
        probed; /* the sequence number and one that a stalled rank waits for this one to post */
    struct sw_shrink *shrink;
    sw_cause_t broken_cause;
};

/* A bijection that spreads every bit (from splitmix64). */
static inline uint64_t sw_mix(uint64_t value)
{
    value += 0x9e3779b97f4a7c15u;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9u;
    value = (value ^ value >> 27) * 0x94d049bb133111ebu;
    return value ^ value >> 31;
}

static inline void sw_team_add_chore(sw_team_state_t *team)
{
    team->chores = true;
    sw_list_enlist(&team->plugin->busy, &team->busy);
}

/* With room after the schedules' own for the tallies of several hosts. */
static inline uint64_t sw_team_arena_bytes(const sw_team_state_t *team)
{
    uint64_t hosts = team->topology.hosts;
    return sw_arena_bytes(&team->topology) + (hosts > 1 ? (hosts + 1) * SW_APART : 0);
}

static inline sw_host_t *sw_team_host(const sw_team_state_t *team)
{
    return team->plugin->host;
}

static inline sw_command_t *sw_operation_command(sw_operation_t *op)
{
    return sw_container(op, sw_command_t, scratch);
}

static inline sw_operation_t *sw_team_first(const sw_team_state_t *team)
{
    return sw_list_empty(&team->ops) ? NULL : sw_list_first(&team->ops, sw_operation_t, node);
}

static inline sw_shared_slot_t *sw_team_slot_for(const sw_team_state_t *team, uint64_t sequence,
                                                 uint32_t local)
{
    return &team->slots[sequence % SW_SLOTS * team->locals + local];
}

static inline sw_shared_slot_t *sw_team_slot(const sw_team_state_t *team, uint32_t local)
{
    return sw_team_slot_for(team, team->finished, local);
}

static inline sw_shared_rank_t *sw_team_shared(const sw_team_state_t *team, uint32_t local)
{
    return (sw_shared_rank_t *)(team->shared_ranks + local * team->shared_rank_bytes);
}

static inline uint32_t sw_team_rank_of(const sw_team_state_t *team, uint32_t local)
{
    return sw_topology_rank(&team->topology, team->topology.host_of[team->rank], local);
}

static inline bool sw_signature_equal(const sw_signature_t *a, const sw_signature_t *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static inline bool sw_signature_has(const sw_signature_t *signature, unsigned flag)
{
    return signature->flags & flag >> 8;
}

static inline sw_status_t sw_collective_malformed(void)
{
    return sw_fail(SW_ERR_PROTOCOL, "it sent a malformed or unexpected frame of a collective");
}

/* team.c. A team's value may hold anything, and so may a name. */
sw_status_t sw_team_find(sw_collectives_t *plugin, sw_team_t value, sw_team_state_t **team);
/* NULL for a team that has been freed. */
sw_status_t sw_team_hear_of(sw_collectives_t *plugin, sw_peer_t peer, const sw_head_t *head,
                            sw_team_state_t **team);
sw_status_t sw_team_count(sw_team_state_t *team);
void sw_team_destroy(sw_team_state_t *team);
sw_status_t sw_team_reach(const sw_team_state_t *team, uint32_t rank, sw_contact_t **contact);
sw_head_t sw_team_head(const sw_team_state_t *team, uint64_t sequence);
void sw_team_tell(const sw_team_state_t *team, uint32_t rank, uint32_t kind, const sw_head_t *head,
                  const void *data, size_t length);

/* lists.c */
sw_rank_list_t *sw_rank_list_create(sw_collectives_t *plugin, sw_peer_t domain, uint32_t count,
                                    uint32_t *handle); /* NULL if there is no memory */
void sw_rank_list_seal(sw_rank_list_t *list, uint64_t salt);
void sw_rank_lists_free(sw_collectives_t *plugin,
                        sw_peer_t peer); /* its domain's, or with SW_PEER_NONE all */
sw_status_t sw_team_release(sw_collectives_t *plugin, sw_team_t value); /* in team.c */

/* signature.c */
typedef struct {
    const char *name;
    uint8_t even;       /* the kind whose schedule it follows */
    uint8_t send, recv; /* blocks in each buffer: none, one or one for each rank */
    bool reduces, rooted;
    bool uneven, paired; /* if paired, only the two ranks know a block's count */
} sw_kind_t;

extern const sw_kind_t sw_kinds[];

sw_status_t sw_signature_take(sw_operation_t *op, uint32_t kind, const sw_collective_args_t *args);
bool sw_signature_valid(const sw_signature_t *signature);
sw_status_t sw_signature_conflict(const sw_signature_t *a, uint32_t rank_a, const sw_signature_t *b,
                                  uint32_t rank_b);

/* blocks.c */
sw_status_t sw_blocks_take(sw_operation_t *op, const sw_collective_args_t *args);
sw_status_t sw_blocks_compare(const sw_operation_t *op, uint32_t rank, const sw_blocks_t *theirs);

static inline bool sw_buffers_overlap(sw_buffer_t a, sw_buffer_t b)
{
    return a.length > 0 && b.length > 0 && a.address < b.address + b.length &&
           b.address < a.address + a.length;
}

/* operation.c. Whatever advances an operation returns SW_PENDING while it waits, SW_OK when it is
 * over, or a failure in words for the whole team. */
void sw_operation_post(sw_team_state_t *team, sw_command_t *command);
void sw_operation_fail(sw_operation_t *op, sw_status_t status, const char *reason);
void sw_team_fail_first(sw_team_state_t *team, sw_status_t status);
void sw_team_advance(sw_team_state_t *team);
sw_status_t sw_team_blame(const sw_team_state_t *team, sw_status_t status); /* on this rank */
uint8_t *sw_team_scratch(sw_team_state_t *team, size_t bytes); /* lasts until the next call */

/* segment.c */
void sw_team_attach(sw_team_state_t *team); /* once it has both a segment and its ranks */
sw_status_t sw_team_open_segment(sw_team_state_t *team);
void sw_team_offer_segment(sw_team_state_t *team);
sw_status_t sw_segment_hear(sw_team_state_t *team, sw_contact_t *contact, const sw_head_t *head);
sw_status_t sw_segment_hear_answer(sw_team_state_t *team, sw_contact_t *contact,
                                   const sw_head_t *head);
void sw_team_close_segment(sw_team_state_t *team);

/* slots.c */
sw_status_t sw_slots_await_finished(sw_team_state_t *team, uint64_t count);
sw_status_t sw_slots_compare(sw_operation_t *op, uint32_t first, uint32_t end);
sw_status_t sw_slots_wait_for(sw_team_state_t *team, uint32_t local); /* returns SW_PENDING */
void sw_slots_wake(sw_team_state_t *team);

/* small.c */
bool sw_small_suits(const sw_operation_t *op);
sw_status_t sw_small_begin(sw_operation_t *op, sw_shared_slot_t *slot);
sw_status_t sw_small_advance(sw_operation_t *op);

/* run.c */
sw_status_t sw_runner_begin(sw_operation_t *op, sw_shared_slot_t *slot);
sw_status_t sw_runner_set_out(sw_operation_t *op); /* between hosts: what its post can do */
sw_status_t sw_runner_advance(sw_operation_t *op);
void sw_runner_take(sw_operation_t *op, uint32_t stream); /* what has just come */
sw_status_t sw_runner_hear_counts(sw_team_state_t *team, const sw_head_t *head,
                                  const sw_frame_t *frame);
void sw_runner_stop(sw_team_state_t *team);
uint8_t *sw_runner_pointer(sw_team_state_t *team, sw_place_t place); /* or NULL; in actions.c */

/* stream.c */
typedef struct {
    const uint8_t *data; /* NULL if it was expected, and is in its place already */
    uint64_t length;
} sw_arrival_t;

/* SW_PENDING if there is no room, or nothing has come. Sending shortens `*length` to one frame's.
 * If `data` is NULL, the caller fills `*room` and commits that. */
sw_status_t sw_stream_send(sw_operation_t *op, uint32_t rank, uint32_t stage, uint64_t round,
                           const uint8_t *data, uint64_t *length, uint8_t **room);
void sw_stream_commit(sw_team_state_t *team, uint32_t rank, uint32_t stage, uint64_t length);
sw_status_t sw_stream_peek(sw_operation_t *op, uint32_t rank, uint32_t stage,
                           sw_arrival_t *arrival);
void sw_stream_consume(sw_team_state_t *team, uint32_t rank, uint32_t stage, uint64_t length);
sw_status_t sw_stream_expect(sw_operation_t *op, uint32_t rank, uint32_t stage, sw_place_t place,
                             uint64_t length);
bool sw_stream_land(void *state, sw_contact_t *contact, const sw_frame_t *frame, sw_piece_t *piece);
bool sw_streams_have_left(sw_team_state_t *team);
sw_status_t sw_stream_hear(sw_team_state_t *team, sw_contact_t *contact, const sw_head_t *head,
                           const sw_frame_t *frame);
sw_status_t sw_stream_hear_credit(sw_team_state_t *team, sw_peer_t peer, const sw_head_t *head);
void sw_streams_purge(sw_team_state_t *team); /* of what belongs to finished collectives */
void sw_streams_free(sw_team_state_t *team);

/* failure.c. A failure takes its reason from sw_error(), and the first one stands. */
void sw_team_fail(sw_team_state_t *team, uint64_t sequence, sw_status_t status, sw_reach_t reach);
const sw_cause_t *sw_team_cause(const sw_team_state_t *team, uint64_t sequence);
void sw_team_spread_failures(const sw_team_state_t *team);
void sw_team_count_losses(sw_team_state_t *team);
void sw_team_forget_failures(sw_team_state_t *team, uint64_t from, uint64_t to); /* now finished */
void sw_team_free_failures(sw_team_state_t *team);
void sw_team_check(sw_operation_t *op);
void sw_team_hear_check(sw_team_state_t *team, const sw_head_t *head);
sw_status_t sw_team_hear_failure(sw_team_state_t *team, const sw_head_t *head,
                                 const sw_frame_t *frame);

/* deadlock.c */
void sw_deadlock_beat(void *state, uint32_t per_timeout);
void sw_deadlock_hear(sw_team_state_t *team, sw_peer_t peer, const sw_head_t *probe);
void sw_deadlock_break(sw_collectives_t *plugin); /* fails what is stalled here, with sw_error() */

/* shrink.c */
sw_status_t sw_shrink_post(sw_team_state_t *team, sw_command_t *command);
sw_status_t sw_shrink_hear(sw_team_state_t *team, const sw_head_t *head, const sw_frame_t *frame);
bool sw_shrink_advance(sw_team_state_t *team); /* true while it waits for a link to drain */
bool sw_shrink_waits(const sw_team_state_t *team);
void sw_shrink_end(sw_team_state_t *team, sw_status_t status);

#endif
