/* The transfer plugin: tagged messages and one-sided operations. They are one plugin because they
 * promise an order between them, and a put with immediate is both. */
#ifndef SW_TRANSFER_TRANSFER_H
#define SW_TRANSFER_TRANSFER_H

#include "base/error.h"
#include "base/map.h"
#include "plugins/common/gpu.h"
#include "plugins/common/mover.h"
#include "plugins/transfer/entry.h"
#include "plugins/transfer/frames.h"
#include "plugins/transfer/match.h"
#include "plugins/transfer/payload.h"
#include "plugins/transfer/scatter.h"
#include "plugins/transfer/signal_wait.h"

/* How much of a peer's memory our unexpected messages may take, and what each costs beyond its
 * data. Past that, messages wait at the sender, so none ever blocks behind another. */
#define SW_CREDIT (16u << 20)
#define SW_MESSAGE_COST 128
#define SW_MAX_RTS (1u << 20) /* of those that wait */
#define SW_UNCHARGED_MAX 64   /* so little data that an RTS may as well hold it */

/* The longest message that is sent at once within a host, and the parts that it goes in. */
#define SW_MAX_EAGER (256u << 10)
#define SW_FRAGMENT_BYTES (16u << 10)

/* What has been copied in a pass. */
typedef struct {
    uint64_t pass, moved;
} sw_turn_t;

/* The message whose fragments are arriving from a peer. */
typedef struct {
    sw_message_head_t head;
    uint64_t done; /* zero if there is none */
    struct sw_op *receive;
    sw_arrival_t *early; /* holds the data while it has no receive */
} sw_arriving_t;

typedef struct {
    sw_host_t *host;

    size_t wildcards;           /* posted receives with a partial mask or for any peer */
    uint64_t sequence;          /* which of several receives came first */
    uint64_t expected;          /* a peer known to be open, or no peer's number */
    sw_table_t *expected_table; /* its receives with a full mask */
    uint64_t pass;              /* counts the worker's, from one */

    sw_map_t by_id; /* messages that take more than one frame */
    uint32_t last_id;
    sw_list_t copying;   /* endpoints with large messages to move */
    sw_list_t owing;     /* endpoints that are owed an ACK */
    sw_list_t deferring; /* those whose puts have yet to land in GPU memory */

    sw_waits_t waits;
    bool written; /* by a peer, since the waits were last checked */

    sw_turn_t turn;
    sw_receives_t from_any;
    sw_arrivals_t arrivals;

    /* Deferred puts in all: now, in the last pass, and at the last checkpoint. */
    uint64_t arrived, arrived_seen, arrived_started;
} sw_transfer_t;

/* The plugin's state for one peer. */
typedef struct sw_transfer_ep {
    sw_transfer_t *transfer;
    sw_contact_t *contact;

    uint64_t credit;      /* ours to spend */
    uint64_t short_below; /* the length from which a send leaves the fast path */
    uint64_t consumed;    /* theirs, to hand back */
    uint64_t matched_in;  /* the last pass in which one of its messages met a receive */
    uint64_t wait_until;  /* or zero; see sw_transfer_defers() */
    uint64_t stored;      /* what its unexpected messages take */
    uint64_t rts_count;   /* those of them that are not charged */
    uint64_t open_count;  /* our commands in `by_id` */
    uint64_t sends_open;  /* those of them that send */
    sw_list_t copies, copying;
    sw_list_t cts_due; /* matched receives whose CTS waits for company */
    bool closing;

    sw_list_t unanswered;       /* one-sided operations that went as frames, oldest first */
    struct sw_op *unrequested;  /* a get that is waiting for its window */
    struct sw_block_list *list; /* the one whose blocks are being started */
    uint64_t get_window, large_gets;

    uint64_t acks;
    uint64_t deferred; /* puts after those, which have yet to land */
    sw_list_t owing;
    sw_status_t put_status; /* of the put whose chunks are arriving */
    char *put_reason;

    uint64_t paced_at, paced_sequence; /* the tick and `sequence` when its pace was last judged */

    sw_turn_t turn;
    sw_arriving_t arriving;
    sw_source_t source;

    sw_list_t deferring;
    uint64_t started;       /* of the deferred puts, those before the worker's checkpoint */
    uint64_t losses;        /* the worker's count before the first of them */
    sw_read_ahead_t *ahead; /* for the peer's list of gets */
} sw_transfer_ep_t;

typedef enum {
    SW_STAGE_POSTED,    /* a receive or a probe, unmatched */
    SW_STAGE_PULLING,   /* a receive that copies from the sender's memory */
    SW_STAGE_RECEIVING, /* a receive that waits for DATA */
    SW_STAGE_RTS_SENT,  /* a send, unmatched as far as we know */
    SW_STAGE_PUSHING,   /* a send that is streaming its data */
    SW_STAGE_SENT,      /* a send that waits for FIN */
    SW_STAGE_PUT,
    SW_STAGE_PART, /* a put that is part of a list */
    SW_STAGE_GET,
    SW_STAGE_ATOMIC,
    SW_STAGE_WAIT
} sw_stage_t;

/* A flag that no program can set: the command is one block of a list, and unknown to the engine. */
enum { SW_PART = 256 };

/* A pending command's state, in its scratch space. */
typedef struct sw_op {
    sw_list_t node;
    sw_match_key_t key;
    uint8_t stage;
    uint8_t got;    /* SW_GOT_ bits */
    int16_t status; /* a failure to report once the peer has let go of the buffer */
    char *reason;
    sw_payload_t data;
    sw_transfer_ep_t *ep;
    union {
        struct {
            sw_posted_t posted;
            sw_pattern_t *pattern;
        } receive;
        struct {
            sw_remote_t place;
            uint64_t length, done;
            uint32_t id, their_id, immediate;
        } moving;
        struct {
            sw_remote_t place;
            uint64_t requested, answered;
            uint64_t landing; /* the end of what has been given a place */
        } get;
        sw_wait_t wait;
    };
} sw_op_t;

_Static_assert(sizeof(sw_op_t) <= SW_SCRATCH_BYTES, "an operation must fit its command");

static inline sw_op_t *sw_op_of(sw_command_t *command)
{
    return (sw_op_t *)command->scratch;
}

static inline sw_command_t *sw_op_command(sw_op_t *op)
{
    return sw_container(op, sw_command_t, scratch);
}

static inline void sw_op_begin(sw_op_t *op, sw_stage_t stage, sw_transfer_ep_t *ep)
{
    op->stage = (uint8_t)stage;
    op->ep = ep;
    op->status = SW_OK;
}

/* op.c */
sw_transfer_ep_t *sw_transfer_ep_create(sw_transfer_t *transfer, sw_contact_t *contact);
sw_status_t sw_malformed(void) __attribute__((cold));

/* Keeps the first failure, with sw_error(), for sw_op_finish(). */
void sw_op_spoil(sw_op_t *op, sw_status_t status);
void sw_op_finish(sw_op_t *op, sw_status_t status, const sw_result_t *result);

/* Turns a peer's refusal into our own failure. */
sw_status_t sw_fail_from(const sw_transfer_ep_t *ep, const char *what, int64_t status,
                         const sw_frame_t *frame);

static inline sw_transfer_ep_t *sw_transfer_ep_of(sw_transfer_t *transfer, sw_contact_t *contact)
{
    return sw_likely(contact->state) ? contact->state : sw_transfer_ep_create(transfer, contact);
}

static inline sw_status_t sw_fail_gone(const sw_contact_t *contact)
{
    return sw_fail(contact->status, "%s", contact->reason);
}

/* For a receive or a wait: SW_OK if `from`, a peer or SW_PEER_ANY, could still send. */
static inline sw_status_t sw_expect(sw_transfer_t *transfer, sw_peer_t from)
{
    if (from == SW_PEER_ANY)
        return sw_host_expect_any(transfer->host);
    sw_contact_t *contact;
    sw_status_t status = sw_host_contact(transfer->host, from, &contact);
    return status != SW_OK || sw_likely(contact->status == SW_OK) ? status : sw_fail_gone(contact);
}

/* A command's data, which follows `fixed` bytes of arguments, if it is one run of bytes that the
 * worker can read in place; otherwise NULL. Arguments that are too short give a huge length. */
SW_ALWAYS_INLINE const void *sw_data_in_place(const sw_transfer_ep_t *ep,
                                              const sw_command_t *command, size_t fixed,
                                              size_t *length)
{
    const sw_span_t *span = (const void *)((const uint8_t *)command->args + fixed);
    *length = command->args_length - fixed;
    if (command->flags & SW_CARRIED)
        return span;
    if (*length != sizeof *span)
        return NULL;
    *length = span->length;
    return sw_host_pointer(ep->transfer->host, span->address, span->length);
}

/* Copies a frame's head, which must be exactly this long. */
static inline bool sw_head_read(const sw_frame_t *frame, void *head, size_t length)
{
    if (sw_unlikely(frame->head_length != length))
        return false;
    memcpy(head, frame->head, length);
    return true;
}

/* turn.c: what may still be copied for this peer in this pass. */
uint64_t sw_turn_left(sw_transfer_ep_t *ep);
void sw_turn_spend(sw_transfer_ep_t *ep, uint64_t bytes);

/* Whether a command should return SW_ERR_AGAIN, so that the program's post does not wait for it. */
static inline bool sw_left_to_pass(sw_command_t *command, uint64_t length)
{
    return length > SW_POST_BYTES && !(command->flags & SW_PART) && sw_command_in_post(command);
}

/* fragments.c */
sw_status_t sw_fragments_send(sw_transfer_ep_t *ep, sw_command_t *command,
                              const sw_message_head_t *head, const uint8_t *data);
sw_status_t sw_fragment_arrive(sw_transfer_ep_t *ep, const sw_frame_t *frame);
void sw_fragments_fail(sw_transfer_ep_t *ep);

/* send.c */
sw_status_t sw_send_start(sw_transfer_ep_t *ep, sw_command_t *command);

/* posted.c */
void sw_receives_init(sw_transfer_t *transfer);
void sw_receives_free(sw_transfer_t *transfer);
void sw_receive_cancel(sw_transfer_t *transfer, sw_posted_t *posted);
void sw_receives_fail(sw_transfer_t *transfer, sw_peer_t from, const sw_contact_t *gone);

/* probe.c. A probe that has met a message is over, and so is the match if it claimed it. */
sw_status_t sw_probe_start(sw_transfer_t *transfer, sw_command_t *command);
sw_status_t sw_probe_meet(sw_posted_t *posted, sw_transfer_ep_t *ep, const sw_message_head_t *head,
                          const void *data, size_t length, bool *claimed);

/* receive.c */
sw_status_t sw_receive_start(sw_transfer_t *transfer, sw_command_t *command);
sw_status_t sw_receive_claimed(sw_transfer_t *transfer, sw_command_t *command);
void sw_receive_finish(sw_transfer_t *transfer, sw_op_t *op, sw_status_t status,
                       const sw_result_t *result);

/* The receive that a message would match, which is then no longer posted. NULL if there is none,
 * or if a probe comes before it. */
sw_op_t *sw_receive_take(sw_transfer_ep_t *ep, uint64_t tag);

/* SW_ERR_AGAIN if it was stored because a stream had just used its receives up, so that the program
 * gets the chance to post more. */
sw_status_t sw_message_arrive(sw_transfer_ep_t *ep, const sw_message_head_t *head, const void *data,
                              size_t length);

/* unexpected.c: messages that wait for their receives. */
void sw_arrivals_init(sw_transfer_t *transfer);
void sw_arrivals_free(sw_transfer_t *transfer);
sw_status_t sw_arrival_store(sw_transfer_ep_t *ep, const sw_message_head_t *head, const void *data,
                             size_t length);
sw_arrival_t *sw_arrival_find(sw_transfer_t *transfer, uint64_t tag, uint64_t mask, sw_peer_t from);
sw_status_t sw_arrival_claim(sw_arrival_t *arrival); /* no search finds it from then on */
void sw_arrival_discard(sw_transfer_t *transfer, sw_arrival_t *arrival);
void sw_message_retract(sw_transfer_ep_t *ep, uint64_t id, uint64_t tag);
void sw_messages_drop(sw_transfer_ep_t *ep, bool all); /* otherwise those whose data never came */

/* What a receiver tells the sender of a message that it is done with. */
void sw_credit_return(sw_transfer_ep_t *ep, uint64_t cost);
void sw_send_fin(sw_transfer_ep_t *ep, uint64_t id, bool retracted);

static inline sw_message_head_t sw_arrival_head(const sw_arrival_t *arrival)
{
    return (sw_message_head_t){arrival->key.tag, arrival->length, arrival->immediate, arrival->id,
                               arrival->flags};
}

/* rendezvous.c: messages that outlast one frame. */
sw_status_t sw_rendezvous_open(sw_op_t *op);
void sw_rendezvous_abandon(sw_op_t *op);
void sw_rendezvous_accept(sw_op_t *op, sw_transfer_ep_t *ep, const sw_message_head_t *head,
                          sw_remote_t source);
void sw_rendezvous_retract(sw_op_t *op);
sw_status_t sw_rendezvous_frame(sw_transfer_ep_t *ep, const sw_frame_t *frame);
bool sw_rendezvous_poll(sw_transfer_t *transfer); /* true if it has more to do at once */
void sw_rendezvous_close(sw_transfer_ep_t *ep);
void sw_rendezvous_fail(sw_transfer_ep_t *ep);

/* initiator.c: our one-sided operations. */
sw_status_t sw_put_start(sw_transfer_ep_t *ep, sw_command_t *command);
/* A block of a list that fits one frame, and goes to GPU memory or is what `ahead` expects. */
sw_status_t sw_put_block(sw_transfer_ep_t *ep, sw_command_t *command, sw_read_ahead_t *ahead,
                         bool first);
/* A strict peer must have received our messages before anything later touches its memory. */
SW_ALWAYS_INLINE bool sw_awaits_strict_sends(const sw_transfer_ep_t *ep)
{
    return (ep->contact->flags & SW_PEER_STRICT) && ep->sends_open > 0;
}

/* As sw_host_copy_gpu(), and in order with what was posted earlier. */
sw_status_t sw_copy_between_gpus(sw_transfer_ep_t *ep, const sw_block_t *blocks, size_t count,
                                 bool to_peer, size_t *done);
sw_status_t sw_scatter_start(sw_transfer_ep_t *ep, sw_command_t *command);
sw_status_t sw_get_start(sw_transfer_ep_t *ep, sw_command_t *command);
sw_status_t sw_atomic_start(sw_transfer_ep_t *ep, sw_command_t *command);
sw_status_t sw_answer_frame(sw_transfer_ep_t *ep, const sw_frame_t *frame);
void sw_unanswered_fail(sw_transfer_ep_t *ep);

/* blocks.c: lists of them. */
sw_status_t sw_blocks_start(sw_transfer_ep_t *ep, sw_command_t *command);
void sw_blocks_abandon(sw_transfer_ep_t *ep); /* whose command the engine is about to fail */
uint64_t sw_blocks_count(const sw_transfer_ep_t *ep); /* of the list that is being started */
void sw_part_finish(sw_command_t *command, sw_status_t status);

/* target.c: our peers'. */
sw_status_t sw_request_frame(sw_transfer_ep_t *ep, const sw_frame_t *frame);
bool sw_put_arrive(sw_transfer_ep_t *ep, const sw_frame_t *frame); /* false if it is unusual */
void sw_acks_send(sw_transfer_ep_t *ep);
bool sw_put_land(sw_transfer_ep_t *ep, const sw_frame_t *frame, sw_piece_t *piece);

/* deferred.c. Whatever else the peer sends must wait for sw_deferred_land(). */
void sw_deferred_note(sw_transfer_ep_t *ep, uint64_t losses); /* the count before the put */
void sw_deferred_land(sw_transfer_ep_t *ep);
void sw_deferred_poll(sw_transfer_t *transfer);

/* landing.c */
bool sw_frame_land(void *state, sw_contact_t *contact, const sw_frame_t *frame, sw_piece_t *piece);

/* word.c: signals and atomics. */
sw_status_t sw_word_aligned(uint64_t address);
uint64_t sw_word_apply(void *word, uint64_t op, uint64_t operand, uint64_t compare);
void sw_word_signal(void *word, uint64_t value, bool add);

/* signal_wait.c */
sw_status_t sw_wait_start(sw_transfer_t *transfer, sw_command_t *command);

#endif
