/* Who does what in a bulk collective. Every byte of a result is made by one rank, once, and every
 * rank has an equal share. Whoever writes a range has read it first, so in place is nothing
 * special.
 */
#include "plugins/collective/collective.h"

enum { LINE = 64 }; /* no two ranks write to one cache line, given aligned buffers */

/* This rank's slice of a vector that all have. */
static uint64_t slice(const sw_operation_t *op, uint64_t *length)
{
    uint32_t ranks = op->team->spec.ranks;
    uint64_t bytes = sw_signature_bytes(&op->signature);
    uint64_t share = sw_round_up((bytes + ranks - 1) / ranks, LINE);
    uint64_t offset = sw_min(op->team->rank * share, bytes);
    *length = sw_min(share, bytes - offset);
    return offset;
}

/* Each rank fetches its own blocks. If one of a pair is in place, each swaps half of theirs. */
static void exchange(const sw_operation_t *op, uint32_t other, sw_step_t *step)
{
    uint32_t own = op->team->rank;
    const sw_blocks_t *ours = &op->blocks[other];
    const sw_buffer_desc_t *desc = sw_operation_buffers(op, other);
    uint64_t skip = 0;
    step->length = other == own && desc->in_place ? 0 : ours->recv_count;
    if (other != own && (desc->in_place || sw_operation_in_place(op, other))) {
        uint64_t half = sw_min(sw_round_up(step->length / 2, LINE), step->length);
        skip = own < other ? 0 : half;
        step->length = own < other ? half : step->length - half;
        step->moves[step->move_count++] = (sw_move_t){{own, 1, ours->send_offset + skip},
                                                      {other, 1, desc->blocks.recv_offset + skip}};
    }
    step->moves[0] = (sw_move_t){{other, 1, desc->blocks.send_offset + skip},
                                 {own, 1, ours->recv_offset + skip}};
}

bool sw_plan_step(const sw_operation_t *op, uint32_t index, sw_step_t *step)
{
    uint32_t own = op->team->rank;
    uint32_t ranks = op->team->spec.ranks;
    uint32_t root = op->signature.root;
    if (index >= (op->blocks ? ranks : 1))
        return false;

    step->length = sw_signature_bytes(&op->signature);
    step->move_count = 1;
    uint64_t at = own * step->length;
    switch (op->signature.kind) {
    case SW_BROADCAST:
        at = slice(op, &step->length);
        step->moves[0] = (sw_move_t){{root, 1, at}, {root + 1, ranks - 1, at}};
        break;
    case SW_REDUCE:
        at = slice(op, &step->length);
        step->moves[0] = (sw_move_t){{0, ranks, at}, {root, 1, at}};
        break;
    case SW_ALLREDUCE:
        at = slice(op, &step->length);
        step->moves[0] = (sw_move_t){{0, ranks, at}, {own, ranks, at}};
        break;
    case SW_REDUCE_SCATTER:
        step->moves[0] = (sw_move_t){{0, ranks, at}, {own, 1, 0}};
        break;
    case SW_ALLGATHER:
        step->moves[0] = (sw_move_t){{own, 1, 0}, {own, ranks, at}};
        break;
    default:
        /* In rotation, so that no rank is read by all at once. */
        exchange(op, (own + 1 + index) % ranks, step);
    }
    return true;
}
