#include "forms.h"

#include "numbers.h"

#include <stdlib.h>
#include <string.h>

enum { KINDS = SW_REDUCE_SCATTERV + 1, UNTOUCHED = 0xa5, GAP = 3 };

typedef struct {
    sw_collective_t kind;
    sw_type_t type;
    sw_reduction_t reduction;
    unsigned flags;
    uint32_t rank, ranks, root;
    uint64_t seed, count;
    bool in_place;
} form_t;

#define IS(form, ...) is_among((form)->kind, (const int[]){__VA_ARGS__, -1})

static bool is_among(int kind, const int *kinds)
{
    while (*kinds >= 0 && *kinds != kind)
        kinds++;
    return *kinds >= 0;
}

static bool reduces(const form_t *form)
{
    return IS(form, SW_REDUCE, SW_ALLREDUCE, SW_REDUCE_SCATTER, SW_REDUCE_SCATTERV, SW_SCAN,
              SW_EXSCAN);
}

static bool deals(const form_t *form)
{
    return IS(form, SW_REDUCE_SCATTER, SW_REDUCE_SCATTERV, SW_ALLTOALL, SW_ALLTOALLV, SW_SCATTER,
              SW_SCATTERV);
}

static bool collects(const form_t *form)
{
    return IS(form, SW_ALLGATHER, SW_ALLGATHERV, SW_ALLTOALL, SW_ALLTOALLV, SW_GATHER, SW_GATHERV);
}

static bool is_uneven(const form_t *form)
{
    return form->kind == SW_ALLTOALLV || form->kind >= SW_GATHERV;
}

static uint64_t hash(uint64_t seed, uint64_t a, uint64_t b)
{
    seed += a << 40 ^ b;
    return next_random(&seed);
}

static uint64_t count_of(const form_t *form, uint32_t from, uint32_t to)
{
    if (form->kind == SW_BARRIER ||
        (IS(form, SW_BROADCAST, SW_SCATTER, SW_SCATTERV) && from != form->root) ||
        (IS(form, SW_REDUCE, SW_GATHER, SW_GATHERV) && to != form->root) ||
        (form->kind == SW_SCAN && from > to) || (form->kind == SW_EXSCAN && from >= to))
        return 0;
    if (!is_uneven(form))
        return form->count;
    uint64_t bits = form->kind != SW_ALLTOALLV ? hash(form->seed, deals(form) ? to : from, 0)
                    : form->in_place           ? hash(form->seed, from + to, from ^ to)
                                               : hash(form->seed, from, to);
    if (form->seed % 4 == 0)
        return form->count - (form->count > 0 && bits % 2);
    return bits % 4 == 0 ? 0 : bits / 4 % (form->count + 1);
}

/* Where the block for a rank, or from it, lies in a buffer of `owner` that has one for each. */
static uint64_t offset_of(const form_t *form, uint32_t owner, uint32_t rank)
{
    if (!is_uneven(form))
        return rank * form->count;
    return (owner % 2 ? form->ranks - 1 - rank : rank) * (form->count + GAP);
}

/* Element `index` of what one rank sends to another. Floats are of very different magnitudes, so
 * that any other order of addition would round differently, unless another is allowed. */
static double value_of(const form_t *form, uint32_t from, uint32_t to, uint64_t index)
{
    uint64_t bits = hash(form->seed, from * 1031 + (deals(form) ? to : 0), index);
    if (form->type == SW_UINT32 || form->type == SW_UINT8)
        return (double)(form->reduction == SW_LOGICAL_XOR ? bits % 3 : bits % 251);
    if (form->flags & SW_FIXED_ORDER)
        return (double)(bits % (form->ranks < 64 ? 4 : 2));
    float value = (float)(int32_t)bits * (float)(1u << (bits >> 60));
    return form->type == SW_FLOAT ? value : (float)(int8_t)bits * (float)(1u << (bits >> 60));
}

static void put(const form_t *form, uint8_t *buffer, uint64_t index, double value)
{
    float real = (float)value;
    uint32_t bits = (uint32_t)(int64_t)value;
    if (form->type == SW_FLOAT)
        memcpy(&bits, &real, sizeof bits);
    if (form->type == SW_BFLOAT16)
        bits = narrow(SW_BFLOAT16, real);
    memcpy(buffer + index * width_of(form->type), &bits, width_of(form->type));
}

static double reduction_of(const form_t *form, uint64_t index)
{
    double total = 0;
    for (uint32_t from = 0; from < form->ranks && count_of(form, from, form->rank) > 0; from++) {
        double value = value_of(form, from, form->rank, index);
        total = form->reduction == SW_LOGICAL_XOR ? (float)((total != 0) != (value != 0))
                                                  : (float)(total + value);
    }
    return form->reduction == SW_AVERAGE ? (float)total / (float)form->ranks : total;
}

static void fill(const form_t *form, uint8_t *send)
{
    for (uint32_t to = 0; to < (deals(form) ? form->ranks : 1); to++) {
        uint64_t offset = deals(form) ? offset_of(form, form->rank, to) : 0;
        uint64_t count = IS(form, SW_SCAN, SW_EXSCAN)
                             ? form->count
                             : count_of(form, form->rank, deals(form) ? to : form->root);
        for (uint64_t i = 0; i < count; i++)
            put(form, send, offset + i, value_of(form, form->rank, to, i));
    }
}

static void foresee(const form_t *form, uint8_t *recv)
{
    for (uint32_t from = 0; from < (reduces(form) ? 1 : form->ranks); from++) {
        uint64_t offset = collects(form) ? offset_of(form, form->rank, from) : 0;
        for (uint64_t i = 0, count = count_of(form, from, form->rank); i < count; i++)
            put(form, recv, offset + i,
                reduces(form) ? reduction_of(form, i) : value_of(form, from, form->rank, i));
    }
}

static sw_status_t post(const form_t *form, sw_queue_t *queue, sw_team_t team, uint8_t *send,
                        uint8_t *recv, sw_blocks_t *blocks, sw_extent_t *extents)
{
    uint32_t own = form->rank;
    for (uint32_t rank = 0; rank < form->ranks; rank++) {
        uint64_t offset = offset_of(form, own, rank);
        blocks[rank] =
            (sw_blocks_t){offset, count_of(form, own, rank), offset, count_of(form, rank, own)};
        extents[rank] =
            (sw_extent_t){offset, deals(form) ? blocks[rank].send_count : blocks[rank].recv_count};
    }
    size_t count = form->count;
    sw_type_t type = form->type;
    sw_reduction_t by = form->reduction;
    uint32_t root = form->root;
    unsigned flags = form->flags;
    switch (form->kind) {
    case SW_BARRIER:
        return sw_barrier(queue, team, flags, 0);
    case SW_BROADCAST:
        return sw_broadcast(queue, team, recv, count, type, root, flags, 0);
    case SW_REDUCE:
        return sw_reduce(queue, team, send, recv, count, type, by, root, flags, 0);
    case SW_ALLREDUCE:
        return sw_allreduce(queue, team, send, recv, count, type, by, flags, 0);
    case SW_REDUCE_SCATTER:
        return sw_reduce_scatter(queue, team, send, recv, count, type, by, flags, 0);
    case SW_ALLGATHER:
        return sw_allgather(queue, team, send, recv, count, type, flags, 0);
    case SW_ALLTOALL:
        return sw_alltoall(queue, team, send, recv, count, type, flags, 0);
    case SW_ALLTOALLV:
        return sw_alltoallv(queue, team, send, recv, blocks, type, flags, 0);
    case SW_SCAN:
        return sw_scan(queue, team, send, recv, count, type, by, flags, 0);
    case SW_EXSCAN:
        return sw_exscan(queue, team, send, recv, count, type, by, flags, 0);
    case SW_GATHER:
        return sw_team_gather(queue, team, send, recv, count, type, root, flags, 0);
    case SW_SCATTER:
        return sw_team_scatter(queue, team, send, recv, count, type, root, flags, 0);
    case SW_GATHERV:
        return sw_team_gatherv(queue, team, send, recv, blocks[root].send_count,
                               own == root ? extents : NULL, type, root, flags, 0);
    case SW_SCATTERV:
        return sw_team_scatterv(queue, team, send, recv, blocks[root].recv_count,
                                own == root ? extents : NULL, type, root, flags, 0);
    case SW_ALLGATHERV:
        return sw_allgatherv(queue, team, send, recv, extents, type, flags, 0);
    default:
        return sw_reduce_scatterv(queue, team, send, recv, extents, type, by, flags, 0);
    }
}

static form_t make_form(uint32_t rank, uint32_t ranks, uint64_t seed, unsigned index, size_t most)
{
    static const struct {
        sw_type_t type;
        sw_reduction_t reduction;
    } arithmetic[] = {{SW_FLOAT, SW_SUM},     {SW_FLOAT, SW_SUM},       {SW_UINT32, SW_SUM},
                      {SW_UINT8, SW_SUM},     {SW_BFLOAT16, SW_SUM},    {SW_UINT32, SW_LOGICAL_XOR},
                      {SW_FLOAT, SW_AVERAGE}, {SW_BFLOAT16, SW_AVERAGE}};
    seed = hash(seed, index, 0);
    form_t form = {.kind = index % KINDS, .rank = rank, .ranks = ranks, .seed = next_random(&seed)};
    size_t choice = next_random(&seed) % (IS(&form, SW_SCAN, SW_EXSCAN) ? 6 : 8);
    form.type = reduces(&form) ? arithmetic[choice].type : choice % 2 ? SW_UINT8 : SW_UINT32;
    form.reduction = reduces(&form) ? arithmetic[choice].reduction : SW_SUM;
    form.flags =
        next_random(&seed) % 2 * SW_FIXED_ORDER | (next_random(&seed) % 3 == 0) * SW_NO_AGREEMENT;
    if (IS(&form, SW_BROADCAST, SW_REDUCE, SW_GATHER, SW_GATHERV, SW_SCATTER, SW_SCATTERV))
        form.root = (uint32_t)(next_random(&seed) % ranks);
    form.in_place = next_random(&seed) % 2;
    size_t limit = most / width_of(form.type) / (deals(&form) || collects(&form) ? ranks : 1);
    uint64_t shift = next_random(&seed) % 20;
    form.count = next_random(&seed) % ((limit >> (shift < 5 ? 0 : shift - 4)) + 2);
    return form;
}

void try_forms(rank_t *self, sw_team_t team, uint32_t rank, uint64_t seed, unsigned cases,
               size_t most)
{
    size_t room = most + (size_t)team.ranks * 4 * (GAP + 2) + 64;
    buffer_t shared = make_buffer(self, 2 * room, true, 0);
    uint8_t *private = malloc(2 * room);
    uint8_t *expected = malloc(room);
    sw_blocks_t *blocks = calloc(team.ranks, sizeof *blocks);
    sw_extent_t *extents = calloc(team.ranks, sizeof *extents);
    assert_true(private && expected && blocks && extents);

    for (unsigned index = 0; index < cases; index++) {
        form_t form = make_form(rank, team.ranks, seed, index, most);
        size_t width = width_of(form.type);
        size_t used =
            (form.count + GAP) * width * (deals(&form) || collects(&form) ? team.ranks : 1) + 32;
        /* All in shared regions, none, or each as it likes; and only some ranks work in place. */
        uint64_t own_choice = hash(form.seed, rank, 1);
        bool in_region = form.seed / 4 % 3 == 2 ? own_choice % 2 : form.seed / 4 % 3;
        bool in_place = form.kind == SW_BROADCAST || (form.in_place && own_choice / 2 % 4 != 0);
        uint8_t *whole = in_region ? shared.bytes : private;
        uint8_t *send = in_place ? whole : whole + room;
        uint8_t *recv = whole;
        if (in_place && deals(&form) != collects(&form))
            *(deals(&form) ? &recv : &send) += offset_of(&form, rank, rank) * width;

        memset(whole, UNTOUCHED, used);
        fill(&form, send);
        memcpy(expected, whole, used);
        foresee(&form, expected + (recv - whole));
        assert_ok(post(&form, self->queue, team, send, recv, blocks, extents));
        finish(self->queue);
        if (memcmp(whole, expected, used) != 0)
            fail_msg(
                "case %u is wrong on rank %u: kind %d, count %llu, type %d, reduction %d, flags "
                "0x%x, root %u",
                index, rank, form.kind, (unsigned long long)form.count, form.type, form.reduction,
                form.flags, form.root);
    }
    sw_region_destroy(shared.region);
    free(private);
    free(expected);
    free(blocks);
    free(extents);
}
