/* Collectives of all the ranks, one at a time. The size is that of one rank's block. The data are
 * floats holding small whole numbers, whose sums are exact. */
#include "perf/perf.h"

#include <sidewire/collective.h>

/* The data repeat after this many elements, so one period of each block, worked out before the
 * clock starts, is enough to write and check them at the speed of a copy. */
enum { PERIOD = 4093 };

typedef struct {
    sw_collective_t op;
    sw_team_t team;
    size_t count; /* of a block */
    uint32_t send_blocks, receive_blocks;
    bool stamped; /* the first element of each block changes with the iteration */
    perf_buffer_t *out, *in;
    float periods[][PERIOD]; /* of the blocks sent, and then of those received */
} group_t;

static void setup(perf_run_t *run, sw_collective_t op)
{
    group_t *group =
        perf_state(run, sizeof *group + 2 * (size_t)run->ranks * sizeof *group->periods);
    if (op != SW_BARRIER && run->size % sizeof(float) != 0)
        perf_fail(run, "the size must be a multiple of %zu", sizeof(float));
    if (!group)
        return;
    bool receives = op != SW_BARRIER && (op != SW_REDUCE || run->rank == 0) &&
                    (op != SW_BROADCAST || run->rank > 0);
    *group = (group_t){.op = op,
                       .team = sw_team_all(run->domain),
                       .count = op == SW_BARRIER ? 0 : run->size / sizeof(float),
                       .send_blocks = op == SW_REDUCE_SCATTER || op == SW_ALLTOALL ? run->ranks : 1,
                       .receive_blocks = !receives                                 ? 0
                                         : op == SW_ALLGATHER || op == SW_ALLTOALL ? run->ranks
                                                                                   : 1};
    run->size = group->count * sizeof(float);
    group->stamped =
        group->count > 0 && run->send_memory != PERF_CUDA && run->receive_memory != PERF_CUDA;
    group->out = perf_buffer(run, run->send_memory, group->send_blocks * run->size);
    group->in = perf_buffer(run, run->receive_memory, group->receive_blocks * run->size);
}

static float sent(const perf_run_t *run, uint32_t rank, uint32_t block, size_t index,
                  uint64_t number)
{
    return (float)((run->seed * 7 + rank * 131 + block * 17 + index * 3 + (index ? 0 : number)) %
                   PERIOD);
}

static float expected(const perf_run_t *run, const group_t *group, uint32_t block, size_t index,
                      uint64_t number)
{
    uint32_t mine = group->send_blocks > 1 ? run->rank : 0;
    if (group->op == SW_BROADCAST || group->op == SW_ALLGATHER || group->op == SW_ALLTOALL)
        return sent(run, block, mine, index, number);
    float sum = 0;
    for (uint32_t rank = 0; rank < run->ranks; rank++)
        sum += sent(run, rank, mine, index, number);
    return sum;
}

static size_t period_bytes(const group_t *group, size_t from)
{
    return sizeof(float) * (group->count - from < PERIOD ? group->count - from : PERIOD);
}

/* Unless `whole`, both work on the first element of every block alone. */
static void fill(const perf_run_t *run, const group_t *group, bool whole, uint64_t number)
{
    for (uint32_t block = 0; block < group->send_blocks; block++) {
        float *out = (float *)group->out->view + block * group->count;
        for (size_t i = 0; whole && i < group->count; i += PERIOD)
            memcpy(out + i, group->periods[block], period_bytes(group, i));
        if (group->stamped)
            out[0] = sent(run, run->rank, block, 0, number);
    }
}

static void check(perf_run_t *run, const group_t *group, bool whole, uint64_t number)
{
    for (uint32_t block = 0; block < group->receive_blocks; block++) {
        const float *in = (const float *)group->in->view + block * group->count;
        const float *period = group->periods[group->send_blocks + block];
        bool right = !group->stamped || in[0] == expected(run, group, block, 0, number);
        for (size_t i = 0; whole && i < group->count; i += PERIOD) {
            size_t skip = i == 0 && group->stamped;
            right &= memcmp(in + i + skip, period + skip,
                            period_bytes(group, i) - skip * sizeof *in) == 0;
        }
        if (!right)
            perf_fail(run, "wrong data in block %u", block);
    }
}

static void prepare(perf_run_t *run)
{
    group_t *group = run->state;
    for (size_t i = 0; i < group->count && i < PERIOD; i++) {
        for (uint32_t block = 0; block < group->send_blocks; block++)
            group->periods[block][i] = sent(run, run->rank, block, i, 0);
        for (uint32_t block = 0; block < group->receive_blocks; block++)
            group->periods[group->send_blocks + block][i] = expected(run, group, block, i, 0);
    }
    fill(run, group, true, 0);
    memset(group->in->view, 0xff, group->in->length);
    perf_upload(run, group->out);
    perf_upload(run, group->in);
}

static sw_status_t post(const perf_run_t *run, const group_t *group)
{
    sw_queue_t *queue = run->queue;
    void *out = group->out->address;
    void *in = group->in->address;
    switch (group->op) {
    case SW_BROADCAST:
        return sw_broadcast(queue, group->team, run->rank ? in : out, group->count, SW_FLOAT, 0, 0,
                            0);
    case SW_REDUCE:
        return sw_reduce(queue, group->team, out, run->rank ? NULL : in, group->count, SW_FLOAT,
                         SW_SUM, 0, 0, 0);
    case SW_ALLREDUCE:
        return sw_allreduce(queue, group->team, out, in, group->count, SW_FLOAT, SW_SUM, 0, 0);
    case SW_REDUCE_SCATTER:
        return sw_reduce_scatter(queue, group->team, out, in, group->count, SW_FLOAT, SW_SUM, 0, 0);
    case SW_ALLGATHER:
        return sw_allgather(queue, group->team, out, in, group->count, SW_FLOAT, 0, 0);
    case SW_ALLTOALL:
        return sw_alltoall(queue, group->team, out, in, group->count, SW_FLOAT, 0, 0);
    default:
        return sw_barrier(queue, group->team, 0, 0);
    }
}

static void round_group(perf_run_t *run, uint64_t count)
{
    const group_t *group = run->state;
    for (uint64_t number = 0; number < count; number++) {
        sw_completion_t done;
        fill(run, group, run->touches, number);
        perf_must(run, post(run, group), "a collective was refused");
        perf_wait(run, &done);
        check(run, group, run->touches, number);
        perf_tick(run);
    }
}

static void verify(perf_run_t *run, uint64_t count)
{
    const group_t *group = run->state;
    perf_download(run, group->in);
    check(run, group, true, count - 1);
}

#define COLLECTIVE_TEST(id, op, text)                                                              \
    static void setup_##id(perf_run_t *run)                                                        \
    {                                                                                              \
        setup(run, op);                                                                            \
    }                                                                                              \
    static const perf_test_t id = {.name = #id,                                                    \
                                   .summary = (text),                                              \
                                   .flags = PERF_GROUP | ((op) == SW_BARRIER ? 0 : PERF_TOUCHES),  \
                                   .setup = setup_##id,                                            \
                                   .prepare = prepare,                                             \
                                   .round = round_group,                                           \
                                   .verify = (op) == SW_BARRIER ? NULL : verify};                  \
    PERF_TEST(id)

COLLECTIVE_TEST(barrier, SW_BARRIER, "a barrier of all the ranks")
COLLECTIVE_TEST(broadcast, SW_BROADCAST, "a broadcast from rank 0")
COLLECTIVE_TEST(reduce, SW_REDUCE, "a sum of floats at rank 0")
COLLECTIVE_TEST(allreduce, SW_ALLREDUCE, "a sum of floats at every rank")
COLLECTIVE_TEST(reduce_scatter, SW_REDUCE_SCATTER, "a sum of floats, a block at each rank")
COLLECTIVE_TEST(allgather, SW_ALLGATHER, "every rank's block to every rank")
COLLECTIVE_TEST(alltoall, SW_ALLTOALL, "a different block from each rank to each")
