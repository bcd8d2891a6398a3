/* What a program asked for: checking it, and putting it into words. */
#include "plugins/collective/collective.h"
#include "ring/collective_commands.h"

#include "plugins/collective/reduce.h"

#include <inttypes.h>
#include <stdio.h>

enum { NONE, ONE, EACH };

const sw_kind_t sw_kinds[] = {
    [SW_BARRIER] = {"barrier", SW_BARRIER, NONE, .recv = NONE},
    [SW_BROADCAST] = {"broadcast", SW_BROADCAST, NONE, ONE, .rooted = true},
    [SW_REDUCE] = {"reduce", SW_REDUCE, ONE, ONE, .reduces = true, .rooted = true},
    [SW_ALLREDUCE] = {"allreduce", SW_ALLREDUCE, ONE, ONE, .reduces = true},
    [SW_REDUCE_SCATTER] = {"reduce-scatter", SW_REDUCE_SCATTER, EACH, ONE, .reduces = true},
    [SW_ALLGATHER] = {"allgather", SW_ALLGATHER, ONE, .recv = EACH},
    [SW_ALLTOALL] = {"alltoall", SW_ALLTOALL, EACH, .recv = EACH},
    [SW_ALLTOALLV] = {"alltoallv", SW_ALLTOALL, .uneven = true, .paired = true},
    [SW_SCAN] = {"scan", SW_SCAN, ONE, ONE, .reduces = true},
    [SW_EXSCAN] = {"exclusive scan", SW_EXSCAN, ONE, ONE, .reduces = true},
    [SW_GATHER] = {"gather", SW_GATHER, ONE, EACH, .rooted = true},
    [SW_SCATTER] = {"scatter", SW_SCATTER, EACH, ONE, .rooted = true},
    [SW_GATHERV] = {"gatherv", SW_GATHER, .rooted = true, .uneven = true, .paired = true},
    [SW_SCATTERV] = {"scatterv", SW_SCATTER, .rooted = true, .uneven = true, .paired = true},
    [SW_ALLGATHERV] = {"allgatherv", SW_ALLGATHER, .uneven = true},
    [SW_REDUCE_SCATTERV] = {"uneven reduce-scatter", SW_REDUCE_SCATTER, .reduces = true,
                            .uneven = true}};

static const char *const reductions[] = {"sum",         "product",     "min",         "max",
                                         "logical and", "logical or",  "logical xor", "bitwise and",
                                         "bitwise or",  "bitwise xor", "average",     "minloc",
                                         "maxloc"};

bool sw_signature_valid(const sw_signature_t *signature)
{
    return signature->kind < sw_count(sw_kinds) && signature->type < SW_TALLY &&
           signature->reduction < sw_count(reductions);
}

typedef struct {
    char text[192];
} words_t;

static words_t describe(const sw_signature_t *signature)
{
    words_t words = {"something unknown"};
    if (!sw_signature_valid(signature))
        return words;
    const sw_kind_t *kind = &sw_kinds[signature->kind];
    const char *type = sw_types[signature->type].name;
    char *end = stpcpy(words.text, kind->name);
    if (kind->paired)
        end += sprintf(end, " of %s", type);
    else if (kind->uneven)
        end +=
            sprintf(end, " of %s with counts that hash to %08x", type, (unsigned)signature->count);
    else if (signature->kind != SW_BARRIER)
        end += sprintf(end, " of %" PRIu64 " %s", signature->count, type);
    if (kind->reduces)
        end += sprintf(end, " by %s", reductions[signature->reduction]);
    if (kind->rooted)
        end += sprintf(end, " with root %u", signature->root);
    if (signature->flags)
        sprintf(end, " with flags 0x%x00", signature->flags);
    return words;
}

sw_status_t sw_signature_conflict(const sw_signature_t *a, uint32_t rank_a, const sw_signature_t *b,
                                  uint32_t rank_b)
{
    bool ascending = rank_a < rank_b;
    return sw_fail(SW_ERR_INVALID, "the ranks disagree: rank %u posted %s, and rank %u posted %s",
                   ascending ? rank_a : rank_b, describe(ascending ? a : b).text,
                   ascending ? rank_b : rank_a, describe(ascending ? b : a).text);
}

SW_ALWAYS_INLINE sw_status_t check_reduction(uint32_t kind, uint32_t type, uint32_t reduction)
{
    if (sw_unlikely(!(sw_types[type].reductions >> reduction & 1))) {
        if (type == SW_BYTE)
            return sw_fail(SW_ERR_INVALID, "bytes cannot be reduced by %s", reductions[reduction]);
        return sw_fail(SW_ERR_INVALID, "%s cannot be reduced by %s", sw_types[type].name,
                       reductions[reduction]);
    }
    if (sw_unlikely(reduction == SW_AVERAGE && sw_kind_scans(kind)))
        return sw_fail(SW_ERR_INVALID, "a scan takes no average");
    return SW_OK;
}

SW_ALWAYS_INLINE sw_status_t check(uint32_t number, const sw_collective_args_t *args,
                                   uint32_t ranks)
{
    uint32_t type = args->type;
    uint32_t reduction = args->reduction;
    if (sw_unlikely(number >= sw_count(sw_kinds)))
        return sw_fail(SW_ERR_INVALID, "there is no collective number %u", number);
    if (sw_unlikely(type >= SW_TALLY))
        return sw_fail(SW_ERR_INVALID, "there is no type number %u", type);
    if (sw_unlikely(reduction >= sw_count(reductions)))
        return sw_fail(SW_ERR_INVALID, "there is no reduction number %u", reduction);
    if (sw_unlikely(args->reserved & ~(uint32_t)(SW_FIXED_ORDER | SW_NO_AGREEMENT)))
        return args->reserved == SW_COLLECTIVE_CANCELED
                   ? sw_fail_canceled()
                   : sw_fail(SW_ERR_INVALID, "0x%x is not a set of flags for a collective",
                             args->reserved);
    if (sw_unlikely(args->root >= ranks))
        return sw_fail(SW_ERR_INVALID, "root %u is not among the team's %u ranks", args->root,
                       ranks);
    uint64_t bytes;
    if (sw_unlikely(
            __builtin_mul_overflow(args->count, (uint64_t)sw_type_bytes(type) * ranks, &bytes) ||
            bytes > SW_MAX_BUFFER))
        return sw_fail(SW_ERR_LIMIT, "a count of %" PRIu64 " on %u ranks exceeds 2^48 bytes",
                       args->count, ranks);

    const sw_kind_t *kind = &sw_kinds[number];
    bool counted = number != SW_BARRIER && (!kind->uneven || kind->rooted);
    if (sw_unlikely((args->count && !counted) || (type && number == SW_BARRIER) ||
                    (reduction && !kind->reduces) || (args->root && !kind->rooted)))
        return sw_fail(SW_ERR_INVALID, "an argument that %s lacks is not zero", kind->name);
    return kind->reduces ? check_reduction(number, type, reduction) : SW_OK;
}

SW_ALWAYS_INLINE sw_status_t take_buffers(sw_operation_t *op)
{
    uint32_t number = op->signature.kind;
    const sw_kind_t *kind = &sw_kinds[number];
    uint32_t own = op->team->rank;
    const uint64_t lengths[] = {
        [NONE] = 0, [ONE] = op->bytes, [EACH] = op->bytes * op->team->name.ranks};
    op->send.length = lengths[kind->send];
    op->recv.length = lengths[kind->recv];
    if (kind->rooted) {
        bool root = own == op->signature.root;
        if (number == SW_BROADCAST && root)
            op->send = op->recv;
        if (number == SW_SCATTER)
            op->send.length = root ? op->send.length : 0;
        else if (root == (number == SW_BROADCAST))
            op->recv.length = 0;
    } else if (number == SW_EXSCAN && own == 0) {
        op->recv.length = 0;
    }

    if (sw_likely(!sw_buffers_overlap(op->send, op->recv)))
        return SW_OK;
    uint64_t block = kind->send == kind->recv ? 0 : own * op->bytes;
    if (op->send.address + (kind->send == EACH ? block : 0) !=
        op->recv.address + (kind->recv == EACH ? block : 0))
        return sw_fail(SW_ERR_INVALID, "the buffers overlap, but not as an in-place %s has them",
                       kind->name);
    return SW_OK;
}

SW_HOT sw_status_t sw_signature_take(sw_operation_t *op, uint32_t kind,
                                     const sw_collective_args_t *args)
{
    sw_status_t status = check(kind, args, op->team->name.ranks);
    if (sw_unlikely(status != SW_OK))
        return status;
    /* As one word, since it is soon read as one. */
    sw_signature_t signature = {args->count,
                                args->root,
                                (uint8_t)kind,
                                (uint8_t)args->type,
                                (uint8_t)args->reduction,
                                (uint8_t)(args->reserved >> 8)};
    memcpy(&op->signature, &signature, sizeof signature);
    op->bytes = args->count * sw_type_bytes(args->type);
    op->send = (sw_buffer_t){(uintptr_t)args->send, 0};
    op->recv = (sw_buffer_t){(uintptr_t)args->recv, 0};
    op->tally = (sw_tally_t){0};
    status = sw_unlikely(sw_kinds[kind].uneven) ? sw_blocks_take(op, args) : take_buffers(op);
    if (sw_unlikely(op->send.length > 0 && op->send.address == 0))
        return sw_fail(SW_ERR_INVALID, "the buffer to send from is null");
    if (sw_unlikely(op->recv.length > 0 && op->recv.address == 0))
        return sw_fail(SW_ERR_INVALID, "the buffer to receive into is null");
    return status;
}
