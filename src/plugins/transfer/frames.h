/* What the transfer plugin says to its peers: each kind of frame, and its head. */
#ifndef SW_TRANSFER_FRAMES_H
#define SW_TRANSFER_FRAMES_H

#include <sidewire/sidewire.h>

enum {
    /* Messages. */
    SW_FRAME_EAGER,    /* a bare tag, and the data: the short form of a charged MESSAGE */
    SW_FRAME_FRAGMENT, /* sw_message_head_t, and the next part of the data */
    SW_FRAME_MESSAGE,  /* sw_message_head_t, and the data or, for a large one, where it lies */
    SW_FRAME_CREDIT,   /* bytes that the sender may spend again */
    SW_FRAME_CTS,      /* sw_cts_head_t: a large message is matched and cannot be pulled, send it */
    SW_FRAME_DATA,     /* sw_step_head_t with the offset, and the data */
    SW_FRAME_ABORT,    /* sw_step_head_t with a status, and the reason: no more data comes */
    SW_FRAME_RETRACT,  /* sw_step_head_t with the tag: drop the message if it is unmatched */
    SW_FRAME_FIN,      /* sw_step_head_t with whether it was retracted */

    /* One-sided requests. The target answers each operation in order, and keeps no queue. */
    SW_FRAME_PUT,        /* sw_chunk_head_t, or just the place if it is whole; and the data */
    SW_FRAME_PUT_SIGNAL, /* sw_signal_head_t, and the data */
    SW_FRAME_PUT_IMM,    /* sw_notice_head_t, and the data */
    SW_FRAME_PUT_ABORT,  /* ends a put early */
    SW_FRAME_GET,        /* sw_get_head_t */
    SW_FRAME_ATOMIC,     /* sw_atomic_args_t */
    SW_FRAME_SCATTER,    /* no head, and the groups of scatter.h */
    SW_FRAME_BLOCK,      /* sw_block_head_t, and the data: a whole put of a list, into GPU memory */
    SW_FRAME_AHEAD, /* sw_ahead_t for each of a list's next GETs; none ends the list. No answer */

    /* Their answers. */
    SW_FRAME_ACK,    /* how many more puts have landed */
    SW_FRAME_GOT,    /* the data of one GET */
    SW_FRAME_VALUE,  /* an atomic's old value */
    SW_FRAME_REFUSED /* sw_refusal_head_t, and the reason */
};

/* Beside the SW_GOT_ bits. */
enum {
    SW_MESSAGE_CHARGED = 16, /* the sender spent credit on it */
    SW_MESSAGE_LARGE = 32
};

typedef struct {
    uint64_t tag, length;
    uint32_t immediate;
    uint32_t id; /* the sender's, if it waits for FIN */
    uint64_t flags;
} sw_message_head_t;

typedef struct {
    uint32_t id, receiver_id;
    uint64_t length;
} sw_cts_head_t;

typedef struct {
    uint64_t id, value;
} sw_step_head_t;

/* Every chunk says how many bytes follow it, so the first one is checked for all of them. */
typedef struct {
    sw_remote_t place;
    uint64_t ahead;
} sw_chunk_head_t;

typedef struct {
    sw_chunk_head_t chunk;
    sw_remote_t signal;
    uint64_t value, add;
} sw_signal_head_t;

typedef struct {
    sw_chunk_head_t chunk;
    sw_message_head_t message;
} sw_notice_head_t;

typedef struct {
    sw_chunk_head_t chunk;
    uint64_t length;
} sw_get_head_t;

/* The blocks of one list land in any order. */
typedef struct {
    sw_remote_t place;
    uint64_t first;
} sw_block_head_t;

typedef struct {
    sw_remote_t place;
    uint64_t length;
} sw_ahead_t;

typedef struct {
    int64_t status;
    uint64_t length; /* of the GET that it answers */
} sw_refusal_head_t;

#endif
