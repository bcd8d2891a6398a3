/* Sharing out the copying of one pass, so that no transfer holds up the rest of the worker. */
#include "plugins/transfer/transfer.h"

enum {
    /* Where no program waits for the engine, or the link does the copying. */
    LONG_TURN = 4 << 20,
    /* For each peer, even once the turn is used up, so that none starves. */
    LEAST_SHARE = 32 << 10
};

static uint64_t left_of(sw_turn_t *turn, uint64_t pass, uint64_t bytes)
{
    if (turn->pass != pass)
        *turn = (sw_turn_t){.pass = pass};
    return bytes - sw_min(bytes, turn->moved);
}

uint64_t sw_turn_left(sw_transfer_ep_t *ep)
{
    sw_transfer_t *transfer = ep->transfer;
    uint64_t whole =
        ep->contact->maps && sw_host_is_inline(transfer->host) ? SW_TURN_BYTES : LONG_TURN;
    return sw_max(left_of(&transfer->turn, transfer->pass, whole),
                  left_of(&ep->turn, transfer->pass, LEAST_SHARE));
}

void sw_transfer_renew_turn(void *state)
{
    ((sw_transfer_t *)state)->turn.moved = 0;
}

void sw_turn_spend(sw_transfer_ep_t *ep, uint64_t bytes)
{
    ep->transfer->turn.moved += bytes;
    ep->turn.moved += bytes;
    sw_host_worked(ep->transfer->host);
}
