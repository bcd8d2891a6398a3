/* What the engine and the transfer plugin know of each other beyond plugin.h, so that a small
 * message costs neither an indirect call nor a sw_command_t. */
#ifndef SW_TRANSFER_ENTRY_H
#define SW_TRANSFER_ENTRY_H

#include "plugins/transfer/table.h"

#include <sidewire/format.h>
#include <sidewire/plugin.h>

/* A receive that waits for its message. */
typedef struct {
    sw_list_t node;
    sw_match_key_t key;
    bool in_desc;      /* otherwise it is in a command's scratch space */
    bool masked;       /* it ignores some bits of the tag */
    uint64_t sequence; /* which of several came first */
} sw_posted_t;

/* One cache line that stands for a receive's command, if that has one buffer. Most
 * such receives end without ever needing more. Each queue has one for each id. */
typedef struct {
    sw_posted_t posted;
    uint64_t address;
    uint32_t length;
    uint32_t id_flags;
    struct sw_wq *wq; /* NULL while it is free */
} sw_recv_desc_t;

/* ---- The plugin's ------------------------------------------------------------------------- */

/* Its busiest callbacks, by name. */
sw_status_t sw_transfer_command(void *state, sw_command_t *command);
sw_status_t sw_transfer_frame(void *state, sw_contact_t *contact, const sw_frame_t *frame);
sw_activity_t sw_transfer_poll(void *state);

/* Allows as much copying again as a new pass would. */
void sw_transfer_renew_turn(void *state);

/* SW_FRAME_EAGER messages from one peer, in a row. Beginning or matching returns false, and changes
 * nothing, if sw_transfer_frame() is needed. */
typedef struct {
    struct sw_transfer_ep *ep;
    /* A copy of its receives with a whole tag, which the compiler can keep in registers. It is
     * empty while a wildcard is posted, since that may come before any of them. */
    sw_table_t posted;
    uint64_t count, bytes;
} sw_run_t;

bool sw_run_begin(sw_run_t *run, sw_contact_t *contact);
bool sw_run_match(sw_run_t *run, uint64_t tag, const void *data, size_t length);

/* True if what follows in the link can wait: the run was a lone message, no receive is left that
 * could take another, and the program will soon be back. `tick` is as for sw_transfer_defers(). */
bool sw_run_end(const sw_run_t *run, uint64_t tick);

/* Whether too many receives are posted to stay in the cache; and fetching the one for a tag. */
bool sw_run_exceeds_cache(const sw_run_t *run);
void sw_run_expect(const sw_run_t *run, uint64_t tag);

/* Whether such a message had better be offered again in the next pass. Never for long. `tick` is a
 * recent reading of the coarse clock. */
bool sw_transfer_defers(sw_contact_t *contact, const sw_frame_t *frame, uint64_t tick);

/* A small send; false, with nothing changed, if it needs sw_transfer_command(). */
bool sw_transfer_send(sw_contact_t *contact, uint64_t tag, const void *data, size_t length);

/* An atomic on a mapped word, likewise. */
bool sw_transfer_atomic(sw_contact_t *contact, const sw_atomic_args_t *args, uint64_t *old);

/* A receive, likewise. The receive descriptor comes with all but `posted` set, and the plugin keeps
 * it until it makes one of the calls below. The second does only the commonest case, and calls
 * nothing. */
bool sw_transfer_post(void *state, sw_recv_desc_t *desc, uint64_t tag, uint64_t mask,
                      sw_peer_t from);
bool sw_transfer_post_quickly(void *state, sw_recv_desc_t *desc, uint64_t tag, sw_peer_t from);

/* For the engine to send a SW_FRAME_EAGER by itself: whether it may; and spending the credit and
 * writing the head into the frame's room, which returns where the data goes. */
bool sw_eager_allowed(const sw_contact_t *contact, size_t length);
void *sw_eager_begin(sw_contact_t *contact, void *room, uint64_t tag, size_t length);

void sw_transfer_cancel(void *state, sw_recv_desc_t *desc);

/* ---- The engine's ------------------------------------------------------------------------- */

/* Whether the program's post is waiting for this offer of the command to return. */
bool sw_command_in_post(sw_command_t *command);

/* Each of the rest frees the receive descriptor. */

/* For a message that has the tag and peer asked for, and fits. False, with the receive descriptor
 * kept, if the worker cannot write the buffer in place. */
bool sw_recv_desc_fill(sw_recv_desc_t *desc, const void *data, uint32_t length);

/* The same for a receive that left its tag or its peer open. */
bool sw_recv_desc_fill_wildcard(sw_recv_desc_t *desc, sw_peer_t from, uint64_t tag,
                                const void *data, uint32_t length);

/* As sw_recv_desc_fill(), but the program copies it: SW_CARRY_BACK, and 1 to SW_DONE_DATA_MAX
 * bytes. */
void sw_recv_desc_carry(sw_recv_desc_t *desc, const void *data, uint32_t length);

/* As sw_host_complete(). */
void sw_recv_desc_complete(sw_recv_desc_t *desc, sw_status_t status, const sw_result_t *result,
                           const void *reply, size_t reply_length);

/* Makes a pending command of it. Without the memory for one, fails it and returns NULL. */
sw_command_t *sw_recv_desc_expand(sw_recv_desc_t *desc);

#endif
