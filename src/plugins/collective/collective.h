/* The collective plugin.
 *
 * Each rank announces its signature to every other, which is how disagreement is found. A small
 * contribution rides in the announcement, and every rank works the result out for itself. For a
 * bulk one the announcement describes the buffers instead: each rank does its share of the work, on
 * mapped memory or by frames, and then tells all the others that it is done with theirs.
 */
#ifndef SW_PLUGINS_COLLECTIVE_H
#define SW_PLUGINS_COLLECTIVE_H

#include "base/error.h"
#include "base/list.h"
#include "plugins/common/host.h"

#include <sidewire/collective.h>

/* ---- Frames ------------------------------------------------------------------------------- */

enum {
    SW_COLLECTIVE_ANNOUNCE, /* the data is a contribution, or a sw_buffer_desc_t */
    SW_COLLECTIVE_DONE,     /* the data is why it failed, if it did */
    SW_COLLECTIVE_READ,     /* asks for part of `send` */
    SW_COLLECTIVE_DATA,     /* that, in pieces */
    SW_COLLECTIVE_REFUSED,  /* or why the rest of it cannot be read */
    SW_COLLECTIVE_WRITE,    /* part of `recv` */
    SW_COLLECTIVE_PROBE,    /* to a rank that is long overdue: see deadlock.c */
    SW_COLLECTIVE_DEADLOCK  /* a DONE, for a failure that a probe has found */
};

/* Begins every head. */
typedef struct {
    sw_team_t team; /* `first` is a rank of the domain here */
    uint64_t sequence;
} sw_label_t;

/* What the ranks must agree on. */
typedef struct {
    uint64_t count;
    uint32_t root;
    uint8_t kind, type, reduction, zero;
} sw_signature_t;

typedef struct {
    sw_label_t label;
    sw_signature_t signature;
    uint32_t origin, zero;
} sw_announce_head_t;

/* A key of zero means that the buffer is reached only by frames. */
typedef struct {
    sw_remote_t send, recv;
    sw_blocks_t blocks; /* all-to-all: the owner's, for the rank that it tells, in bytes */
    uint64_t in_place;  /* all-to-all: those two blocks are one */
} sw_buffer_desc_t;

typedef struct {
    sw_label_t label;
    uint64_t token; /* of the worker that started it */
    uint64_t hops, zero;
} sw_probe_head_t;

/* The head of all the other frames. */
typedef struct {
    sw_label_t label;
    uint64_t offset; /* in the buffer */
    uint32_t length;
    uint32_t slot, position; /* where the reader stages it */
    int32_t status;
} sw_part_head_t;

/* ---- State -------------------------------------------------------------------------------- */

enum { SW_STEPS_AHEAD = 4 }; /* reads that one rank may have open at another, for one collective */

typedef struct {
    sw_host_t *host;
    sw_list_t teams; /* the most recently used first */
    sw_list_t busy;  /* teams with bulk work to do */
    sw_list_t reads; /* that peers wait for */
    unsigned team_count;
    uint64_t token; /* random */
    unsigned short dice[3];
    uint32_t timeout; /* in beats */
} sw_collectives_t;

/* This worker's record of a team. */
typedef struct {
    sw_list_t node, busy;
    sw_collectives_t *plugin;
    sw_team_t spec;
    sw_peer_t domain; /* its first peer */
    uint32_t domain_ranks;
    uint32_t rank;
    uint64_t posted; /* by this rank so far, which is the next one's sequence number */
    sw_list_t ops;   /* by sequence */
    sw_list_t ready; /* agreed bulk operations, of which only the first runs */
} sw_team_state_t;

typedef struct {
    uint64_t address, length;
} sw_buffer_t;

typedef struct {
    bool announced, done;
    bool maps_send, maps_recv;
    bool exposed;        /* its `send` is not mapped, but sw_host_fetch() reads it */
    uint32_t reads_open; /* its reads of our buffer */
    uint64_t awaited;    /* bytes that we have asked it for */
} sw_member_t;

/* One collective. It begins with the first frame about it or the command, whichever is earlier. */
typedef struct {
    sw_list_t node, ready;
    sw_team_state_t *team;
    uint64_t sequence;
    sw_command_t *command;
    sw_buffer_t send, recv;
    sw_blocks_t *blocks; /* all-to-all: one for each rank, in bytes */

    sw_signature_t signature;
    uint32_t first_rank;    /* the rank that announced them first */
    uint8_t *contributions; /* what each rank announced */
    size_t contribution_bytes;
    uint32_t announced, done; /* how many members have, and are */
    bool shared;              /* others may touch the buffers until they are done */
    bool said_done, deadlocked;
    uint32_t beats; /* since it began */

    struct sw_pipeline *pipeline;
    uint64_t awaited;
    sw_status_t status;
    char *reason;
    sw_member_t members[];
} sw_operation_t;

static inline sw_host_t *sw_operation_host(const sw_operation_t *op)
{
    return op->team->plugin->host;
}

static inline const sw_buffer_desc_t *sw_operation_buffers(const sw_operation_t *op, uint32_t rank)
{
    return (const sw_buffer_desc_t *)op->contributions + rank;
}

/* Whether an all-to-all's two blocks for this rank are one. */
static inline bool sw_operation_in_place(const sw_operation_t *op, uint32_t rank)
{
    const sw_blocks_t *blocks = op->blocks ? &op->blocks[rank] : NULL;
    return blocks && blocks->send_count == blocks->recv_count &&
           op->send.address + blocks->send_offset == op->recv.address + blocks->recv_offset;
}

static inline sw_label_t sw_operation_label(const sw_operation_t *op)
{
    sw_label_t label = {op->team->spec, op->sequence};
    label.team.first -= op->team->domain;
    return label;
}

static inline sw_status_t sw_collective_malformed(void)
{
    return sw_fail(SW_ERR_PROTOCOL, "it sent a malformed or unexpected frame of a collective");
}

/* team.c. `team` may hold anything. */
sw_status_t sw_team_state_get(sw_collectives_t *plugin, sw_team_t spec, sw_team_state_t **team);
void sw_team_state_free(sw_team_state_t *team);
bool sw_team_state_rank(const sw_team_state_t *team, sw_peer_t peer, uint32_t *rank);
sw_contact_t *sw_team_state_contact(const sw_team_state_t *team,
                                    uint32_t rank); /* NULL if it is gone */
sw_status_t sw_team_state_absence(const sw_team_state_t *team,
                                  uint32_t rank); /* SW_OK unless it is gone */
void sw_team_state_send(const sw_team_state_t *team, uint32_t rank, uint32_t kind, const void *head,
                        size_t head_length, const void *data, size_t data_length);

/* operation.c. Failures take their reason from sw_error(), and the first one stands. */
sw_status_t sw_operation_get(sw_team_state_t *team, uint64_t sequence,
                             sw_operation_t **op); /* NULL if it is over */
void sw_operation_fail(sw_operation_t *op, sw_status_t status);
void sw_operation_fail_here(sw_operation_t *op, sw_status_t status); /* blames this rank */
void sw_operation_fail_there(sw_operation_t *op, sw_status_t status,
                             const sw_frame_t *frame); /* as it says */
void sw_operation_say_done(sw_operation_t *op);
sw_status_t sw_operation_hear_done(sw_operation_t *op, uint32_t rank, sw_status_t status,
                                   const sw_frame_t *frame);
void sw_operation_count_losses(sw_operation_t *op);
void sw_operation_settle(
    sw_operation_t *op); /* follows every event, and frees the operation if that ended it */
void sw_operation_end(sw_operation_t *op);

/* signature.c */
bool sw_signature_valid(const sw_signature_t *signature, uint32_t ranks);
uint64_t sw_signature_bytes(const sw_signature_t *signature);
bool sw_signature_small(const sw_signature_t *signature, uint32_t ranks);
bool sw_signature_reduce(const sw_signature_t *signature);
sw_status_t sw_signature_conflict(const sw_signature_t *a, uint32_t rank_a, const sw_signature_t *b,
                                  uint32_t rank_b);
sw_status_t sw_signature_take(sw_operation_t *op, uint32_t kind, const sw_collective_args_t *args,
                              sw_signature_t *signature);

/* announce.c */
void sw_announce(sw_operation_t *op, const sw_signature_t *signature);
sw_status_t sw_announce_hear(sw_team_state_t *team, const sw_announce_head_t *head,
                             const sw_frame_t *frame);
uint32_t sw_announce_bearer(const sw_operation_t *op,
                            uint32_t origin); /* whose frame brings it here */

/* deadlock.c */
sw_status_t sw_deadlock_init(sw_collectives_t *plugin);
void sw_deadlock_beat(void *state, uint32_t per_timeout);
void sw_deadlock_hear(sw_team_state_t *team, uint32_t rank, const sw_probe_head_t *probe);
void sw_deadlock_break(sw_collectives_t *plugin); /* fails what is stalled here, with sw_error() */

/* plan.c: this rank's share of a bulk operation, as steps. Ranges of ranks wrap round. */
typedef struct {
    uint32_t rank, ranks;
    uint64_t offset;
} sw_side_t;

typedef struct {
    sw_side_t from; /* in `send`; several are reduced */
    sw_side_t to;   /* in `recv` */
} sw_move_t;

typedef struct {
    uint64_t length;
    uint32_t move_count; /* two swap a pair of blocks: both are read before either is written */
    sw_move_t moves[2];
} sw_step_t;

bool sw_plan_step(const sw_operation_t *op, uint32_t index,
                  sw_step_t *step); /* false past the last */

/* bulk.c: doing that share. */
bool sw_bulk_advance(sw_operation_t *op); /* true if it got further */
sw_status_t sw_bulk_data(sw_operation_t *op, uint32_t rank, const sw_part_head_t *head,
                         const sw_frame_t *frame);
void sw_bulk_free(sw_operation_t *op);

/* serve.c: serving the ranks that cannot map our buffers. */
sw_status_t sw_serve_read(sw_operation_t *op, uint32_t rank, const sw_part_head_t *head);
sw_status_t sw_serve_write(sw_operation_t *op, const sw_part_head_t *head, const sw_frame_t *frame);
bool sw_serve_poll(sw_collectives_t *plugin); /* true if it sent anything */
void sw_serve_forget(sw_operation_t *op, uint32_t rank);

/* reduce.c. A target may be one of the sources, and a lone source is copied as it is. */
typedef struct {
    const uint8_t *const *sources;
    uint8_t *const *targets;
    uint32_t source_count, target_count;
    size_t length;
} sw_operands_t;

void sw_reduce_operands(sw_type_t type, sw_reduction_t reduction, const sw_operands_t *operands);

#endif
