/* What the soak's members and their tormentor share. */
#ifndef TESTS_SOAK_H
#define TESTS_SOAK_H

#include "support/processes.h"

#include <stdatomic.h>

/* The survivors are never struck, so that a leak in them would add up. */
enum { MEMBERS = 8, SURVIVORS = 2, TIMEOUT_MS = 1000 };

typedef enum { FIRST_HALF, SECOND_HALF, ENDING } phase_t;

/* A member carries these out itself, since only it knows that the pids are still its own. */
typedef enum { NO_ORDER, KILL_WORKER, KILL_SERVICE, STOP_WORKER } order_t;

typedef struct {
    sw_peer_desc_t desc;
    sw_remote_t targets[2];
} letter_t;

typedef struct {
    sw_link_kind_t link; /* SW_LINK_AUTO stands for both shared memory and TCP */
    _Atomic phase_t phase;
    _Atomic order_t orders[MEMBERS];
    /* For each pair, lower index first. Either moves it on to end their connection. */
    _Atomic uint64_t epochs[MEMBERS][MEMBERS];
    /* From one member to another. The epoch is zero while the letter is being written. */
    struct {
        _Atomic uint64_t epoch;
        letter_t letter;
    } mail[MEMBERS][MEMBERS];
    _Atomic uint64_t received[MEMBERS][MEMBERS];
    _Atomic uint64_t kills, connections, commands, failures, bytes, sealed;
} board_t;

/* Returns when the phase is ENDING. */
void run_member(board_t *board, unsigned index, uint64_t seed);

#endif
