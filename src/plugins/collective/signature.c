/* What a program asked for: checking it, and putting it into words. */
#include "plugins/collective/collective.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_BUFFER (1ull << 48)

/* A contribution rides in the announcement if it is tiny, or all its copies together are small. */
enum { TINY = 256, SMALL_IN_ALL = SW_MIN_FRAME_DATA };

static const struct {
    const char *name;
    unsigned bytes;
} types[] = {{"byte", 1},  {"int32", 4},  {"uint32", 4}, {"int64", 8},   {"uint64", 8},
             {"float", 4}, {"double", 8}, {"half", 2},   {"bfloat16", 2}};

static const char *const reductions[] = {"sum", "product", "min", "max"};

enum { NONE, ONE, EACH }; /* blocks in a buffer */

static const struct {
    const char *name;
    uint8_t send, recv;
    bool reduces, rooted;
} kinds[] = {[SW_BARRIER] = {"barrier", NONE, NONE, false, false},
             [SW_BROADCAST] = {"broadcast", NONE, ONE, false, true},
             [SW_REDUCE] = {"reduce", ONE, ONE, true, true},
             [SW_ALLREDUCE] = {"allreduce", ONE, ONE, true, false},
             [SW_REDUCE_SCATTER] = {"reduce-scatter", EACH, ONE, true, false},
             [SW_ALLGATHER] = {"allgather", ONE, EACH, false, false},
             [SW_ALLTOALL] = {"alltoall", EACH, EACH, false, false},
             [SW_ALLTOALLV] = {"alltoallv", NONE, NONE, false, false}};

static sw_status_t check(uint32_t kind, uint32_t type, uint32_t reduction, uint32_t root,
                         uint64_t count, uint32_t ranks)
{
    if (kind >= sw_count(kinds))
        return sw_fail(SW_ERR_INVALID, "there is no collective number %u", kind);
    if (type >= sw_count(types))
        return sw_fail(SW_ERR_INVALID, "there is no type number %u", type);
    if (reduction >= sw_count(reductions))
        return sw_fail(SW_ERR_INVALID, "there is no reduction number %u", reduction);
    if (kinds[kind].reduces && type == SW_BYTE)
        return sw_fail(SW_ERR_INVALID, "bytes cannot be reduced");
    if (root >= ranks)
        return sw_fail(SW_ERR_INVALID, "root %u is not among the team's %u ranks", root, ranks);
    uint64_t bytes;
    if (__builtin_mul_overflow(count, (uint64_t)types[type].bytes * ranks, &bytes) ||
        bytes > MAX_BUFFER)
        return sw_fail(SW_ERR_LIMIT, "a count of %" PRIu64 " on %u ranks exceeds 2^48 bytes", count,
                       ranks);
    return SW_OK;
}

bool sw_signature_valid(const sw_signature_t *signature, uint32_t ranks)
{
    return !check(signature->kind, signature->type, signature->reduction, signature->root,
                  signature->count, ranks);
}

uint64_t sw_signature_bytes(const sw_signature_t *signature)
{
    return signature->count * types[signature->type].bytes;
}

bool sw_signature_small(const sw_signature_t *signature, uint32_t ranks)
{
    uint64_t bytes = sw_signature_bytes(signature);
    return signature->kind != SW_ALLTOALLV &&
           (bytes <= TINY || bytes * sw_max(ranks - 1, 1) <= SMALL_IN_ALL);
}

bool sw_signature_reduce(const sw_signature_t *signature)
{
    return kinds[signature->kind].reduces;
}

typedef struct {
    char text[128];
} words_t;

static words_t describe(const sw_signature_t *signature)
{
    words_t words;
    char *end = stpcpy(words.text, kinds[signature->kind].name);
    if (signature->kind == SW_ALLTOALLV)
        end += sprintf(end, " of %s", types[signature->type].name);
    else if (signature->kind != SW_BARRIER)
        end += sprintf(end, " of %" PRIu64 " %s", signature->count, types[signature->type].name);
    if (kinds[signature->kind].reduces)
        end += sprintf(end, " by %s", reductions[signature->reduction]);
    if (kinds[signature->kind].rooted)
        sprintf(end, " with root %u", signature->root);
    return words;
}

sw_status_t sw_signature_conflict(const sw_signature_t *a, uint32_t rank_a, const sw_signature_t *b,
                                  uint32_t rank_b)
{
    return sw_fail(SW_ERR_INVALID, "the ranks disagree: rank %u posted %s, and rank %u posted %s",
                   rank_a, describe(a).text, rank_b, describe(b).text);
}

/* Turns a block from elements into bytes, and stretches the buffer over it. */
static bool take_block(uint64_t *offset, uint64_t *count, unsigned width, sw_buffer_t *buffer)
{
    if (*count == 0)
        *offset = 0;
    if (!sw_within(*offset, *count, MAX_BUFFER / width))
        return false;
    *offset *= width;
    *count *= width;
    buffer->length = sw_max(buffer->length, *offset + *count);
    return true;
}

static bool overlap(sw_buffer_t a, sw_buffer_t b)
{
    return a.length > 0 && b.length > 0 && a.address < b.address + b.length &&
           b.address < a.address + a.length;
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

/* Blocks move in no fixed order, so one that is written may share no byte with another rank's. */
static sw_status_t check_apart(const sw_operation_t *op)
{
    uint32_t ranks = op->team->spec.ranks;
    bool sends_apart = true;
    bool ascending = true;
    uint64_t end = 0;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        sw_buffer_t in = received_from(op, rank);
        sends_apart &= sw_operation_in_place(op, rank) || !overlap(sent_to(op, rank), op->recv);
        ascending &= in.length == 0 || in.address >= end;
        end = in.length > 0 ? in.address + in.length : end;
    }
    if (sends_apart && ascending)
        return SW_OK; /* the usual layouts need no look at each pair */

    for (uint32_t rank = 0; rank < ranks; rank++) {
        sw_buffer_t in = received_from(op, rank);
        for (uint32_t other = 0; other < ranks && in.length > 0; other++) {
            bool sent = overlap(in, sent_to(op, other));
            if (other != rank && (sent || overlap(in, received_from(op, other))))
                return sw_fail(SW_ERR_INVALID, "the block from rank %u overlaps the one %s rank %u",
                               rank, sent ? "for" : "from", other);
        }
    }
    return SW_OK;
}

static sw_status_t take_blocks(sw_operation_t *op, const sw_collective_args_t *args, uint32_t kind)
{
    uint32_t ranks = op->team->spec.ranks;
    sw_piece_t table = {(uintptr_t)args->blocks, ranks * sizeof *op->blocks, 0};
    op->blocks = sw_host_alloc(sw_operation_host(op), table.length);
    if (!op->blocks)
        return sw_fail_memory();
    if (kind == SW_ALLTOALLV) {
        sw_status_t status = args->blocks ? sw_host_read(sw_operation_host(op), &table, op->blocks)
                                          : sw_fail(SW_ERR_INVALID, "`blocks` is null");
        if (status != SW_OK)
            return status;
    }

    for (uint32_t rank = 0; rank < ranks; rank++) {
        sw_blocks_t *blocks = &op->blocks[rank];
        if (kind == SW_ALLTOALL)
            *blocks =
                (sw_blocks_t){rank * args->count, args->count, rank * args->count, args->count};
        unsigned width = types[args->type].bytes;
        if (!take_block(&blocks->send_offset, &blocks->send_count, width, &op->send) ||
            !take_block(&blocks->recv_offset, &blocks->recv_count, width, &op->recv))
            return sw_fail(SW_ERR_LIMIT, "a block for rank %u ends past 2^48 bytes", rank);
        if (overlap(sent_to(op, rank), received_from(op, rank)) && !sw_operation_in_place(op, rank))
            return sw_fail(SW_ERR_INVALID, "the two blocks for rank %u overlap in part", rank);
    }
    return SW_OK;
}

static sw_status_t take_buffers(sw_operation_t *op, const sw_collective_args_t *args,
                                const sw_signature_t *signature)
{
    uint32_t own = op->team->rank;
    uint64_t bytes = sw_signature_bytes(signature);
    const uint64_t lengths[] = {[NONE] = 0, [ONE] = bytes, [EACH] = bytes * op->team->spec.ranks};
    op->send = (sw_buffer_t){(uintptr_t)args->send, lengths[kinds[signature->kind].send]};
    op->recv = (sw_buffer_t){(uintptr_t)args->recv, lengths[kinds[signature->kind].recv]};
    if (signature->kind == SW_BROADCAST && own == signature->root)
        op->send = op->recv;
    if (signature->kind == (own == signature->root ? SW_BROADCAST : SW_REDUCE))
        op->recv.length = 0;
    if (signature->kind >= SW_ALLTOALL) {
        sw_status_t status = take_blocks(op, args, signature->kind);
        if (status != SW_OK)
            return status;
    }

    if (op->send.length > 0 && op->send.address == 0)
        return sw_fail(SW_ERR_INVALID, "the buffer to send from is null");
    if (op->recv.length > 0 && op->recv.address == 0)
        return sw_fail(SW_ERR_INVALID, "the buffer to receive into is null");
    bool in_place = op->send.address + (signature->kind == SW_REDUCE_SCATTER ? own * bytes : 0) ==
                    op->recv.address + (signature->kind == SW_ALLGATHER ? own * bytes : 0);
    if (signature->kind == SW_ALLTOALLV)
        return check_apart(op);
    if (!in_place && overlap(op->send, op->recv))
        return sw_fail(SW_ERR_INVALID, "the buffers overlap, but not as an in-place %s has them",
                       kinds[signature->kind].name);
    return SW_OK;
}

sw_status_t sw_signature_take(sw_operation_t *op, uint32_t kind, const sw_collective_args_t *args,
                              sw_signature_t *signature)
{
    sw_status_t status =
        check(kind, args->type, args->reduction, args->root, args->count, op->team->spec.ranks);
    if (status != SW_OK)
        return status;
    bool counted = kind != SW_BARRIER && kind != SW_ALLTOALLV;
    if (args->reserved || (args->count && !counted) || (args->type && kind == SW_BARRIER) ||
        (args->reduction && !kinds[kind].reduces) || (args->root && !kinds[kind].rooted))
        return sw_fail(SW_ERR_INVALID, "an argument that %s lacks is not zero", kinds[kind].name);
    *signature = (sw_signature_t){
        args->count, args->root, (uint8_t)kind, (uint8_t)args->type, (uint8_t)args->reduction, 0};
    return take_buffers(op, args, signature);
}
