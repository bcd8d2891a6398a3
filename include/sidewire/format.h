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
    SW_OP_SIGNAL_WAIT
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

typedef struct sw_atomic_args {
    sw_remote_t target;
    uint64_t operand;
    uint64_t compare;
    uint64_t op;
} sw_atomic_args_t;

/* ---- Completions -------------------------------------------------------------------------- */

enum {
    SW_DONE_IDS = 0,   /* 32-bit ids of commands that succeeded with nothing to report */
    SW_DONE_RESULT = 1 /* a sw_result_record_t, and then the reply or the failure's text */
};

typedef struct sw_result_record {
    uint32_t id_flags; /* the id, and SW_GOT_ bits above SW_ID_BITS */
    int32_t status;
    sw_peer_t peer;
    uint32_t immediate;
    uint64_t length;
    uint64_t value;
} sw_result_record_t;

#endif
