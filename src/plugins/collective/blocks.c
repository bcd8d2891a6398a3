/* The uneven forms. Each becomes a table of what this rank sends to every rank and receives from
 * it. */
#include "plugins/collective/collective.h"

#include "plugins/collective/reduce.h"

#include <inttypes.h>

static sw_status_t read_table(const sw_operation_t *op, const void *table, const char *name,
                              size_t entry_bytes)
{
    if (!table)
        return sw_fail(SW_ERR_INVALID, "`%s` is null", name);
    sw_piece_t piece = {(uintptr_t)table, op->team->name.ranks * entry_bytes, 0};
    return sw_host_read(sw_team_host(op->team), &piece, op->blocks);
}

static sw_status_t fill_table(sw_operation_t *op, const sw_collective_args_t *args)
{
    uint32_t kind = op->signature.kind;
    uint32_t ranks = op->team->name.ranks;
    if (kind == SW_ALLTOALLV)
        return read_table(op, args->blocks, "blocks", sizeof(sw_blocks_t));
    bool rooted = sw_kinds[kind].rooted;
    bool has_extents = !rooted || op->team->rank == args->root;
    sw_status_t status =
        has_extents ? read_table(op, args->blocks, "extents", sizeof(sw_extent_t)) : SW_OK;
    if (status != SW_OK)
        return status;

    /* The extents lie at the front of the table, which is therefore filled from its end. */
    const uint8_t *extents = (const uint8_t *)op->blocks;
    sw_extent_t own = {0, args->count};
    if (!rooted)
        memcpy(&own, extents + op->team->rank * sizeof own, sizeof own);
    for (uint32_t rank = ranks; rank-- > 0;) {
        sw_extent_t theirs = {0};
        if (has_extents)
            memcpy(&theirs, extents + rank * sizeof theirs, sizeof theirs);
        uint64_t count = !rooted || rank == args->root ? own.count : 0;
        op->blocks[rank] = sw_kind_deals(sw_kinds[kind].even)
                               ? (sw_blocks_t){theirs.offset, theirs.count, 0, count}
                               : (sw_blocks_t){0, count, theirs.offset, theirs.count};
        if (!rooted)
            op->signature.count = sw_mix(op->signature.count + theirs.count);
    }
    return SW_OK;
}

/* Turns a block from elements into bytes, and stretches the buffer over it. */
static bool take_block(uint64_t *offset, uint64_t *count, unsigned width, sw_buffer_t *buffer)
{
    if (*count == 0)
        *offset = 0;
    if (!sw_within(*offset, *count, SW_MAX_BUFFER / width))
        return false;
    *offset *= width;
    *count *= width;
    buffer->length = sw_max(buffer->length, *offset + *count);
    return true;
}

static sw_buffer_t sent_to(const sw_operation_t *op, uint32_t rank)
{
    const sw_blocks_t *blocks = &op->blocks[rank];
    return (sw_buffer_t){op->send.address + blocks->send_offset, blocks->send_count};
}

static sw_buffer_t received_from(const sw_operation_t *op, uint32_t rank)
{
    const sw_blocks_t *blocks = &op->blocks[rank];
    return (sw_buffer_t){op->recv.address + blocks->recv_offset, blocks->recv_count};
}

static bool same(sw_buffer_t a, sw_buffer_t b)
{
    return a.address == b.address && a.length == b.length;
}

/* A reduce-scatter has one block to receive and an allgather one to send, however often the table
 * names them: only this rank's own entry counts for those. */
static sw_buffer_t distinct(const sw_operation_t *op, uint32_t rank, bool sent)
{
    if (rank != op->team->rank && op->signature.kind == (sent ? SW_ALLGATHERV : SW_REDUCE_SCATTERV))
        return (sw_buffer_t){0};
    return sent ? sent_to(op, rank) : received_from(op, rank);
}

/* Blocks move in no fixed order, so one that is written may share no byte with another rank's. */
static sw_status_t check_apart(const sw_operation_t *op)
{
    uint32_t ranks = op->team->name.ranks;
    bool sends_apart = true;
    bool ascending = true;
    uint64_t end = 0;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        sw_buffer_t out = distinct(op, rank, true);
        sw_buffer_t in = distinct(op, rank, false);
        if (sw_buffers_overlap(out, in) && !same(out, in))
            return sw_fail(SW_ERR_INVALID, "the two blocks for rank %u overlap in part", rank);
        sends_apart &= same(out, in) || !sw_buffers_overlap(out, op->recv);
        ascending &= in.length == 0 || in.address >= end;
        end = in.length > 0 ? in.address + in.length : end;
    }
    if (sends_apart && ascending)
        return SW_OK; /* the usual layouts need no look at each pair */

    for (uint32_t rank = 0; rank < ranks; rank++) {
        sw_buffer_t in = distinct(op, rank, false);
        for (uint32_t other = 0; other < ranks && in.length > 0; other++) {
            bool sent = sw_buffers_overlap(in, distinct(op, other, true));
            if (other != rank && (sent || sw_buffers_overlap(in, distinct(op, other, false))))
                return sw_fail(SW_ERR_INVALID, "the block from rank %u overlaps the one %s rank %u",
                               rank, sent ? "for" : "from", other);
        }
    }
    return SW_OK;
}

static uint64_t hash_block(uint32_t sender, uint32_t receiver, uint64_t bytes)
{
    return bytes ? sw_mix(sw_mix((uint64_t)sender << 32 | receiver) + bytes) : 0;
}

sw_status_t sw_blocks_take(sw_operation_t *op, const sw_collective_args_t *args)
{
    uint32_t ranks = op->team->name.ranks;
    uint32_t own = op->team->rank;
    bool paired = sw_kinds[op->signature.kind].paired;
    op->signature.count = op->bytes = 0;
    op->blocks = sw_host_alloc(sw_team_host(op->team), ranks * sizeof *op->blocks);
    sw_status_t status = op->blocks ? fill_table(op, args) : sw_fail_memory();
    if (status != SW_OK)
        return status;

    unsigned width = sw_type_bytes(args->type);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        sw_blocks_t *blocks = &op->blocks[rank];
        if (!take_block(&blocks->send_offset, &blocks->send_count, width, &op->send) ||
            !take_block(&blocks->recv_offset, &blocks->recv_count, width, &op->recv))
            return sw_fail(SW_ERR_LIMIT, "a block for rank %u ends past 2^48 bytes", rank);
        op->bytes = sw_max(op->bytes, sw_max(blocks->send_count, blocks->recv_count));
        if (paired)
            op->tally.balance += hash_block(own, rank, blocks->send_count) -
                                 hash_block(rank, own, blocks->recv_count);
    }
    op->tally.largest = op->bytes;
    status = check_apart(op);
    return status == SW_OK ? sw_blocks_compare(op, own, &op->blocks[own]) : status;
}

static sw_status_t fail_block(uint32_t sender, uint64_t sent, uint32_t receiver, uint64_t expected)
{
    return sw_fail(SW_ERR_INVALID,
                   "the ranks disagree: rank %u sends %" PRIu64
                   " bytes to rank %u, which expects %" PRIu64,
                   sender, sent, receiver, expected);
}

sw_status_t sw_blocks_compare(const sw_operation_t *op, uint32_t rank, const sw_blocks_t *theirs)
{
    uint32_t own = op->team->rank;
    const sw_blocks_t *ours = &op->blocks[rank];
    if (theirs->send_count != ours->recv_count)
        return fail_block(rank, theirs->send_count, own, ours->recv_count);
    if (ours->send_count != theirs->recv_count)
        return fail_block(own, ours->send_count, rank, theirs->recv_count);
    return SW_OK;
}
