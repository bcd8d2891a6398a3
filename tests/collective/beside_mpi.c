/* Runs seeded collectives through Sidewire and through MPI, and compares every byte of both
 * buffers. The numbers are such that no sum or product is rounded, since MPI chooses its own order.
 */
#include "base/util.h"
#include "numbers.h"
#include "support/harness.h"

#include <sidewire/mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_RANKS = 8, KINDS = 8, IN_FLIGHT = KINDS, MOST_BYTES = 1200000, BUFFER = 1 << 21 };

typedef struct {
    sw_collective_t kind;
    sw_collective_args_t args;
    sw_blocks_t blocks[MAX_RANKS];
    bool in_place;
    uint8_t *send, *recv, *expected; /* the last is what `recv` should hold afterwards */
    size_t bytes;                    /* of each that are compared */
    uint64_t send_hash;
} trial_t;

static MPI_Comm comm;
static uint32_t rank, ranks;

static bool reduces(sw_collective_t kind)
{
    return kind >= SW_REDUCE && kind <= SW_REDUCE_SCATTER;
}

static void fill(uint8_t *bytes, size_t length, const trial_t *trial, uint64_t seed)
{
    sw_type_t type = trial->args.type;
    fill_pattern(bytes, length, seed);
    if (!reduces(trial->kind) || type < SW_FLOAT)
        return;
    float floats[8] = {-3, -2, -1, -0.5f, 0.5f, 1, 2, 3};
    uint16_t shorts[8];
    for (int i = 0; i < 8; i++)
        shorts[i] = narrow(type, floats[i]);
    for (size_t at = 0; at + width_of(type) <= length; at += width_of(type)) {
        int i = bytes[at] % 8;
        double wide = floats[i];
        const void *value = type == SW_DOUBLE  ? (void *)&wide
                            : type == SW_FLOAT ? (void *)&floats[i]
                                               : (void *)&shorts[i];
        memcpy(bytes + at, value, width_of(type));
    }
}

/* Uneven, some empty, in reverse order on the sending side, and with gaps. */
static void choose_blocks(trial_t *trial, uint64_t seed)
{
    uint64_t most = trial->args.count;
    for (uint32_t other = 0; other < ranks; other++) {
        uint64_t out =
            seed + (trial->in_place && other < rank ? other * 8 + rank : rank * 8 + other);
        uint64_t in = trial->in_place ? out : seed + other * 8 + rank;
        out = next_random(&out);
        in = next_random(&in);
        trial->blocks[other] = (sw_blocks_t){(trial->in_place ? other : ranks - 1 - other) * most,
                                             out >> 62 ? out % (most + 1) : 0, other * most,
                                             in >> 62 ? in % (most + 1) : 0};
    }
    trial->args.blocks = trial->blocks;
}

/* `common` gives the same numbers on every rank. */
static void choose(trial_t *trial, unsigned round, uint64_t *common)
{
    sw_collective_args_t *args = &trial->args;
    sw_collective_t kind = trial->kind;
    bool blocked = kind >= SW_REDUCE_SCATTER;
    args->type = reduces(kind) ? 1 + next_random(common) % 8 : next_random(common) % 9;
    args->reduction = next_random(common) % 4;
    args->root = next_random(common) % ranks;
    const uint64_t most[] = {3, 250, 20000, MOST_BYTES / (blocked ? ranks : 1)};
    args->count =
        (most[round % 4] - next_random(common) % most[round % 4] / 2) / width_of(args->type);
    trial->in_place = kind == SW_BROADCAST || next_random(common) % 2;
    trial->bytes = args->count * width_of(args->type) * (blocked ? ranks : 1) + 64;
    if (kind == SW_ALLTOALLV)
        choose_blocks(trial, next_random(common));

    uint64_t seed = next_random(common) + rank;
    fill(trial->send, trial->bytes, trial, seed);
    fill(trial->recv, trial->bytes, trial, ~seed);
    size_t own = rank * args->count * width_of(args->type);
    args->send = !trial->in_place ? trial->send : trial->recv + (kind == SW_ALLGATHER ? own : 0);
    args->recv = trial->recv + (trial->in_place && kind == SW_REDUCE_SCATTER ? own : 0);
}

static void reduce_by_mpi(const trial_t *trial, const void *send, void *recv, MPI_Datatype type)
{
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
    MPI_Op op = ops[trial->args.reduction];
    int count = (int)trial->args.count;
    if (trial->kind == SW_REDUCE)
        MPI_Reduce(send, recv, count, type, op, (int)trial->args.root, comm);
    else if (trial->kind == SW_ALLREDUCE)
        MPI_Allreduce(send, recv, count, type, op, comm);
    else
        MPI_Reduce_scatter_block(send, recv, count, type, op, comm);
}

/* MPI has no 16-bit floats. */
static void reduce_as_floats(const trial_t *trial, const uint16_t *send, uint16_t *recv)
{
    size_t count = trial->args.count;
    size_t sent = count * (trial->kind == SW_REDUCE_SCATTER ? ranks : 1);
    float *floats = calloc(sent + count + 1, sizeof *floats);
    assert_non_null(floats);
    for (size_t i = 0; i < sent; i++)
        floats[i] = widen(trial->args.type, send[i]);
    reduce_by_mpi(trial, floats, floats + sent, MPI_FLOAT);
    for (size_t i = 0; i < count && (trial->kind != SW_REDUCE || rank == trial->args.root); i++)
        recv[i] = narrow(trial->args.type, floats[sent + i]);
    free(floats);
}

static void alltoallv_by_mpi(const trial_t *trial, void *recv, MPI_Datatype type)
{
    int table[4][MAX_RANKS];
    for (uint32_t other = 0; other < ranks; other++) {
        table[0][other] = (int)trial->blocks[other].send_count;
        table[1][other] = (int)trial->blocks[other].send_offset;
        table[2][other] = (int)trial->blocks[other].recv_count;
        table[3][other] = (int)trial->blocks[other].recv_offset;
    }
    MPI_Alltoallv(trial->args.send, table[0], table[1], type, recv, table[2], table[3], type, comm);
}

static void run_mpi(trial_t *trial)
{
    const MPI_Datatype types[] = {MPI_BYTE,  MPI_INT32_T, MPI_UINT32_T, MPI_INT64_T, MPI_UINT64_T,
                                  MPI_FLOAT, MPI_DOUBLE,  MPI_UINT16_T, MPI_UINT16_T};
    const sw_collective_args_t *args = &trial->args;
    MPI_Datatype type = types[args->type];
    int count = (int)args->count;
    memcpy(trial->expected, trial->recv, trial->bytes);
    void *recv = trial->expected + ((uint8_t *)args->recv - trial->recv);
    if (reduces(trial->kind) && args->type >= SW_HALF)
        reduce_as_floats(trial, args->send, recv);
    else if (reduces(trial->kind))
        reduce_by_mpi(trial, args->send, recv, type);
    else if (trial->kind == SW_BROADCAST)
        MPI_Bcast(recv, count, type, (int)args->root, comm);
    else if (trial->kind == SW_ALLGATHER)
        MPI_Allgather(args->send, count, type, recv, count, type, comm);
    else if (trial->kind == SW_ALLTOALL)
        MPI_Alltoall(args->send, count, type, recv, count, type, comm);
    else if (trial->kind == SW_ALLTOALLV)
        alltoallv_by_mpi(trial, recv, type);
}

static sw_status_t post(sw_queue_t *queue, sw_team_t team, const trial_t *trial)
{
    sw_collective_args_t a = trial->args;
    switch (trial->kind) {
    case SW_BARRIER:
        return sw_barrier(queue, team, 0, 0);
    case SW_BROADCAST:
        return sw_broadcast(queue, team, a.recv, a.count, a.type, a.root, 0, 0);
    case SW_REDUCE:
        return sw_reduce(queue, team, a.send, a.recv, a.count, a.type, a.reduction, a.root, 0, 0);
    case SW_ALLREDUCE:
        return sw_allreduce(queue, team, a.send, a.recv, a.count, a.type, a.reduction, 0, 0);
    case SW_REDUCE_SCATTER:
        return sw_reduce_scatter(queue, team, a.send, a.recv, a.count, a.type, a.reduction, 0, 0);
    case SW_ALLGATHER:
        return sw_allgather(queue, team, a.send, a.recv, a.count, a.type, 0, 0);
    case SW_ALLTOALL:
        return sw_alltoall(queue, team, a.send, a.recv, a.count, a.type, 0, 0);
    default:
        return sw_alltoallv(queue, team, a.send, a.recv, a.blocks, a.type, 0, 0);
    }
}

static void compare(const trial_t *trial, const char *setting, unsigned round)
{
    if (memcmp(trial->recv, trial->expected, trial->bytes) == 0 &&
        sw_hash(trial->send, trial->bytes) == trial->send_hash)
        return;
    fprintf(stderr,
            "rank %u of %u, %s, round %u: collective %d of %zu of type %d by %d%s differs\n", rank,
            ranks, setting, round, trial->kind, (size_t)trial->args.count, trial->args.type,
            trial->args.reduction, trial->in_place ? ", in place," : "");
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Four rounds of each kind of memory, one for each class of size, with all kinds in flight at once.
 */
static void run_setting(sw_placement_t placement, sw_link_kind_t link, const char *setting)
{
    enum { ALLOCATED, ORDINARY, MIXED, ROUNDS = 4 };
    sw_worker_options_t options = {.size = sizeof options, .placement = placement, .link = link};
    rank_t self;
    assert_ok(sw_worker_create(&options, &self.worker));
    sw_domain_t *world; /* of which `self.domain` is a subset, on the same worker */
    assert_ok(sw_domain_join_mpi(self.worker, MPI_COMM_WORLD, &world));
    assert_ok(sw_domain_join_mpi(self.worker, comm, &self.domain));
    assert_ok(sw_queue_create(self.worker, NULL, &self.queue));
    uint8_t *allocated = make_buffer(&self, 2 * IN_FLIGHT * BUFFER, true, SW_ACCESS_NONE).bytes;
    static uint8_t ordinary[2 * IN_FLIGHT * BUFFER] __attribute__((aligned(8)));
    static uint8_t expected[IN_FLIGHT * BUFFER] __attribute__((aligned(8)));

    uint64_t common = ranks * 100 + placement * 10 + link;
    uint64_t own = common << 8 | rank;
    for (unsigned round = 0; round < (link == SW_LINK_SHM ? 3 : 2) * ROUNDS; round++) {
        trial_t trials[IN_FLIGHT] = {0};
        for (size_t i = 0; i < IN_FLIGHT; i++) {
            uint8_t *sides[2];
            for (size_t side = 0; side < 2; side++) {
                uint64_t memory = round / ROUNDS == MIXED ? next_random(&own) % 2 : round / ROUNDS;
                sides[side] = (memory == ALLOCATED ? allocated : ordinary) +
                              (2 * i + side) * BUFFER + next_random(&own) % 4 * 8;
            }
            trials[i] = (trial_t){.kind = (i + round) % KINDS,
                                  .send = sides[0],
                                  .recv = sides[1],
                                  .expected = expected + i * BUFFER};
            choose(&trials[i], round, &common);
            trials[i].send_hash = sw_hash(trials[i].send, trials[i].bytes);
            run_mpi(&trials[i]);
        }
        for (size_t i = 0; i < IN_FLIGHT; i++)
            assert_ok(post(self.queue, sw_team_all(self.domain), &trials[i]));
        for (size_t i = 0; i < IN_FLIGHT; i++)
            finish(self.queue);
        for (size_t i = 0; i < IN_FLIGHT; i++)
            compare(&trials[i], setting, round);
    }
    sw_domain_leave(self.domain);
    uint32_t count = 1;
    assert_ok(
        sw_allreduce(self.queue, sw_team_all(world), &count, &count, 1, SW_UINT32, SW_SUM, 0, 0));
    finish(self.queue);
    assert_int_equal(count, sw_domain_size(world));
    sw_worker_destroy(self.worker);
    if (rank == 0)
        printf("%u ranks, %s: as MPI\n", ranks, setting);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    harness_start(1, argv);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    int world_rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    /* Eight ranks, as 8, as 5 and 3, and as 3, 2, 2 and 1. */
    static const int colours[][MAX_RANKS] = {
        {0}, {0, 1, 0, 1, 0, 1, 0, 0}, {0, 0, 0, 1, 1, 2, 2, 3}};
    for (size_t split = 0; split < sw_count(colours); split++) {
        MPI_Comm_split(MPI_COMM_WORLD, colours[split][world_rank % MAX_RANKS], world_rank, &comm);
        MPI_Comm_rank(comm, (int *)&rank);
        MPI_Comm_size(comm, (int *)&ranks);
        run_setting(SW_WORKER_PROCESS, SW_LINK_SHM, "processes on shared memory");
        run_setting(split == 1 ? SW_WORKER_THREAD : SW_WORKER_PROCESS, SW_LINK_TCP, "over TCP");
        MPI_Comm_free(&comm);
    }
    return MPI_Finalize();
}
