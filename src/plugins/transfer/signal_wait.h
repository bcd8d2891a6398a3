/* Commands that wait for a word of the program's to change. */
#ifndef SW_TRANSFER_SIGNAL_WAIT_H
#define SW_TRANSFER_SIGNAL_WAIT_H

#include "base/list.h"
#include "base/map.h"

#include <sidewire/plugin.h>

/* A wait's part of its sw_op_t, whose `key.peer` is who should signal and `got` the comparison. */
typedef struct {
    uint64_t address, value;
    sw_list_t same_peer, same_word; /* rings without a head, oldest first */
} sw_wait_t;

typedef struct {
    sw_host_t *host;
    sw_list_t all;                       /* oldest first */
    sw_list_t *cursor, *thorough_cursor; /* the last that each round through them has looked at */
    size_t count;
    size_t suspects;           /* still to be looked at since a peer's last write */
    sw_map_t by_peer, by_word; /* the first of each ring */
    uint64_t tick;             /* the coarse clock at the last pass */
} sw_waits_t;

void sw_waits_init(sw_waits_t *waits, sw_host_t *host);
void sw_waits_free(sw_waits_t *waits);
void sw_wait_cancel(sw_waits_t *waits, sw_command_t *command);

/* Once in each pass while there are any. It clears `*written`, which says that a peer has written
 * somewhere through this worker. */
sw_activity_t sw_waits_poll(sw_waits_t *waits, bool *written);

/* After this worker has changed that word. */
void sw_waits_notify(sw_waits_t *waits, uint64_t address);

void sw_waits_fail(sw_waits_t *waits, sw_peer_t from, const sw_contact_t *gone);

#endif
