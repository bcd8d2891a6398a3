/* The queue format. It is installed only because kernels compile it in: programs do not use it.
 *
 * A ring is an array of 64-byte slots, and a record fills one or more of them. Its first word is
 * written last and names the position that it was written for, which is how the reader knows it.
 * A record that passes the end of the array runs on into spare slots, so its bytes never wrap.
 */
#ifndef SIDEWIRE_FORMAT_H
#define SIDEWIRE_FORMAT_H

#include <sidewire/sidewire.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Sidewire's rings and frames are little-endian"
#endif

#define SW_FORMAT_VERSION 1

#define SW_SLOT_BYTES 64
#define SW_RECORD_MAX (SW_MAX_CALL + 256) /* bytes after the first word */

/* The first word: the stamp in bits 0-31, the length of the rest in 32-47, a label in 48-63. */
#define SW_STAMP(position) ((uint32_t)((position) + 1))
#define SW_RECORD_WORD(position, length, label)                                                    \
    (SW_STAMP(position) | (uint64_t)(length) << 32 | (uint64_t)(label) << 48)
#define SW_RECORD_SLOTS(length) (((length) + 8 + SW_SLOT_BYTES - 1) / SW_SLOT_BYTES)

/* ---- Commands: the label is SW_LABEL(plugin, op); a header and the arguments follow -------- */

#define SW_LABEL(plugin, op) ((plugin) << 8 | (op))

enum { SW_PLUGIN_TRANSFER = 0, SW_PLUGIN_ENGINE = 255 };

#define SW_ID_BITS 24
#define SW_ID_NONE ((1u << SW_ID_BITS) - 1) /* nobody waits for this command's completion */

typedef struct sw_command_header {
    uint32_t id_flags; /* the producer's number for it, and the flags above SW_ID_BITS */
    sw_peer_t peer;
} sw_command_header_t;

/* Beside the public flags. */
enum {
    SW_CARRIED = 16,      /* the data follows the arguments; otherwise a list of spans does */
    SW_CARRY_BACK = 32,   /* a small received message may come back in the completion */
    SW_HAS_IMMEDIATE = 64 /* for a send */
};

enum { SW_OP_FLUSH = 0, SW_OP_FENCE, SW_OP_CANCEL, SW_OP_WATCH };

/* SW_OP_CANCEL takes the id to withdraw, or SW_ID_NONE for all; SW_OP_WATCH takes the peer. */
typedef struct sw_engine_args {
    uint64_t subject;
} sw_engine_args_t;

enum {
    SW_OP_SEND = 0,
    SW_OP_RECV,
    SW_OP_PUT,
    SW_OP_PUT_SIGNAL,
    SW_OP_PUT_IMM,
    SW_OP_GET,
    SW_OP_ATOMIC,
    SW_OP_SIGNAL_WAIT,
    SW_OP_PROBE,        /* takes a sw_recv_args_t */
    SW_OP_CLAIM,        /* likewise, and replies with the claim */
    SW_OP_RECV_CLAIMED, /* takes the claim, and then the buffer */
    SW_OP_PUT_LIST,     /* takes a sw_blocks_args_t */
    SW_OP_GET_LIST      /* likewise */
};

typedef struct sw_span {
    uint64_t address;
    uint64_t length;
} sw_span_t;

typedef struct sw_send_args {
    uint64_t tag;
    uint64_t immediate;
} sw_send_args_t;

/* Receives and waits name their peer here, not in the header, so that they never queue behind
 * transfers to it and no flush waits for them. */
typedef struct sw_recv_args {
    uint64_t tag;
    uint64_t mask;
    uint64_t from;
} sw_recv_args_t;

typedef struct sw_wait_args {
    uint64_t address;
    uint64_t value;
    sw_peer_t from;
    uint32_t compare;
} sw_wait_args_t;

/* SW_OP_PUT and SW_OP_GET take a bare sw_remote_t. */
typedef struct sw_put_signal_args {
    sw_remote_t target;
    sw_remote_t signal;
    uint64_t value;
} sw_put_signal_args_t;

typedef struct sw_put_imm_args {
    sw_remote_t target;
    sw_send_args_t message;
} sw_put_imm_args_t;

typedef struct sw_blocks_args {
    uint64_t blocks; /* the address of `count` sw_block_t */
    uint64_t count;
    sw_remote_t signal;
    uint64_t value;
} sw_blocks_args_t;

typedef struct sw_atomic_args {
    sw_remote_t target;
    uint64_t operand;
    uint64_t compare;
    uint64_t op;
} sw_atomic_args_t;

/* ---- Completions -------------------------------------------------------------------------- */

enum {
    SW_DONE_IDS = 0,   /* 32-bit ids of commands that succeeded as they were posted */
    SW_DONE_RESULT = 1 /* a sw_result_record_t, and then the reply or the failure's text */
};

/* Above SW_ID_BITS, a receive's id may have the length of its message, which follows, padded to 4
 * bytes. Or it has SW_DONE_SHORT: the message is in the buffer, and the next word is its length. */
enum { SW_DONE_DATA_MAX = 52, SW_DONE_SHORT = 255 };

typedef struct sw_result_record {
    uint32_t id_flags; /* the id, and SW_GOT_ bits above SW_ID_BITS */
    int32_t status;
    sw_peer_t peer;
    uint32_t immediate;
    uint64_t length;
    uint64_t value;
} sw_result_record_t;

/* ---- Kernels' queues -----------------------------------------------------------------------
 *
 * The command ring is the same, in pinned memory, but has many writers: each takes its slots from a
 * counter in GPU memory. A GPU cannot do atomics on host memory, so all else that they share among
 * themselves is in GPU memory too, and each word in pinned memory is only loaded and stored.
 */

/* A fence to host memory costs a kernel half a round trip, so a record of one slot may go without.
 * It then has this bit in its length, and its words may arrive in any order. The reader fills used
 * slots with SW_BLANK, which no such record may contain, and so can tell when all have come. */
#define SW_RECORD_LOOSE 0x8000u
#define SW_BLANK 0xb1a9c0de5eed7e57u

/* Instead of a completion ring there are mailboxes. The low bits of a command's id choose one, and
 * the next tell its uses apart. */
#define SW_MAILBOX_BITS 16
#define SW_MAILBOX_USES 64

/* A mailbox's word is written last: the id, these flags, the status, and the queue's fault. */
enum { SW_MAIL_DONE = 1 << SW_ID_BITS, SW_MAIL_RESULT = 2 << SW_ID_BITS };
#define SW_MAIL_WORD(id_flags, status, fault)                                                      \
    ((id_flags) | (uint64_t)(uint16_t)(status) << 32 | (uint64_t)(uint16_t)(fault) << 48)

typedef struct sw_mailbox {
    uint64_t word;
    uint64_t reply_length; /* of the bytes that follow the mailbox */
    sw_result_record_t result;
    uint64_t spare[2];
} sw_mailbox_t;

/* A kernel that has waited a while writes the peer's number into `asked`. If that peer is gone, the
 * worker answers with the number and, above it, the status. Peers share entries, and take turns. */
#define SW_INQUIRIES 64

typedef struct sw_notices {
    uint64_t stop; /* zero, or the status that ended the queue */
    uint64_t apart[15];
    uint64_t asked[SW_INQUIRIES], gone[SW_INQUIRIES];
} sw_notices_t;

/* A peer's region that kernels reach themselves. The table is open-addressed by key. */
typedef struct sw_window {
    uint64_t key; /* written last; zero if never used */
    uint64_t address, length;
    uint64_t peer_rights; /* the peer, and from bit 32 SW_ACCESS_ bits and SW_WINDOW_NATIVE */
} sw_window_t;

enum { SW_WINDOW_NATIVE = 16 }; /* the GPU's atomics work on it */

#define SW_WINDOWS 4096
#define SW_WINDOW_PROBES 16
#define SW_WINDOW_AT(key, probe) ((((key) >> 32) + (probe)) % SW_WINDOWS)

/* In GPU memory, with the windows after it. Busy words have cache lines to themselves. */
struct sw_dev_queue {
    uint64_t state;   /* SW_FORMAT_VERSION, or the copy of `stop` */
    uint64_t room;    /* the first position that may not be written yet */
    uint64_t mapped;  /* nonzero once there is a window */
    uint64_t flushed; /* a position up to which a flush has succeeded */
    uint8_t *slots;
    const uint64_t *released;
    sw_notices_t *notices;
    uint8_t *mailboxes;
    uint64_t *uses; /* of each mailbox: odd while it is taken */
    uint32_t capacity, depth, reply_bytes, timeout_ms;
    uint64_t apart1[5];
    uint64_t head, apart2[15];
    uint64_t next_mailbox, apart3[15];
    uint64_t refreshing; /* a lock, so that one thread at a time reads `released` */
    uint64_t next_look;  /* when one should next read `stop` */
    uint64_t apart4[14];
};

#define SW_MAILBOX_BYTES(reply_bytes) (sizeof(sw_mailbox_t) + ((reply_bytes) + 63) / 64 * 64)

#endif
