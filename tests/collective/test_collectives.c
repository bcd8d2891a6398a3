/* What MPI cannot vouch for: exact bits, teams, many in flight, and large teams. */
#include "support/processes.h"

#include <math.h>
#include <sidewire/collective.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Of very different magnitudes, so that any other order of addition would round differently. */
static float awkward(uint32_t rank, size_t index)
{
    uint64_t seed = (uint64_t)rank << 32 | index;
    uint64_t bits = next_random(&seed);
    return ldexpf((float)(int32_t)bits, (int)(bits >> 60));
}

static void expect_rank_order(rank_t *self, size_t count, bool allocated)
{
    float *values = (float *)make_buffer(self, count * sizeof *values, allocated, 0).bytes;
    for (size_t i = 0; i < count; i++)
        values[i] = awkward(self->rank, i);
    assert_ok(sw_allreduce(self->queue, sw_team_all(self->domain), values, values, count, SW_FLOAT,
                           SW_SUM, 0, count));
    assert_int_equal(finish(self->queue).cookie, count);
    for (size_t i = 0; i < count; i++) {
        float sum = awkward(0, i);
        for (uint32_t rank = 1; rank < self->size; rank++)
            sum += awkward(rank, i);
        assert_memory_equal(&values[i], &sum, sizeof sum);
    }
}

RANKS_TEST(sums_have_the_bits_of_rank_order, 5)
{
    /* One that lies in a slot, three that take shares, and more than the arena holds. */
    const size_t counts[] = {1, 1024, 1025, 20011, 400003};
    for (size_t i = 0; i < 5; i++) {
        expect_rank_order(self, counts[i], true);
        expect_rank_order(self, counts[i], self->rank % 2);
    }
}

/* Which of two zeros is the smaller depends on their order. */
RANKS_TEST(a_fixed_order_gives_every_rank_the_same_bits, 4)
{
    enum { MOST = 150001 };
    static float values[MOST];
    static float first[MOST];
    sw_team_t all = sw_team_all(self->domain);
    for (size_t count = MOST; count > 0; count /= 16) {
        for (int zeros = 0; zeros < 2; zeros++) {
            for (size_t i = 0; i < count; i++)
                values[i] = copysignf(zeros ? 0 : awkward(self->rank, i), awkward(self->rank, i));
            assert_ok(sw_allreduce(self->queue, all, values, values, count, SW_FLOAT,
                                   zeros ? SW_MIN : SW_SUM, SW_FIXED_ORDER, 0));
            finish(self->queue);
            memcpy(first, values, count * sizeof *values);
            assert_ok(sw_broadcast(self->queue, all, first, count, SW_FLOAT, 0, 0, 0));
            finish(self->queue);
            assert_memory_equal(values, first, count * sizeof *values);
        }
    }
}

RANKS_TEST(a_team_too_large_for_one_hop, 11)
{
    expect_rank_order(self, 7, false);
    expect_rank_order(self, 5000, true);
    uint32_t all[11];
    assert_ok(
        sw_allgather(self->queue, sw_team_all(self->domain), &self->rank, all, 1, SW_UINT32, 0, 0));
    finish(self->queue);
    for (uint32_t root = 0; root < self->size; root++) {
        uint32_t word = self->rank;
        assert_ok(
            sw_broadcast(self->queue, sw_team_all(self->domain), &word, 4, SW_BYTE, root, 0, 0));
        finish(self->queue);
        assert_int_equal(word, root);
        assert_int_equal(all[root], root);
    }
}

RANKS_TEST(rows_and_columns_are_ordered_apart, 6)
{
    enum { COUNT = 9000 };
    sw_team_t all = sw_team_all(self->domain);
    uint32_t row = self->rank / 3;
    uint32_t column = self->rank % 3;
    sw_team_t teams[] = {sw_team_slice(all, 3 * row, 1, 3), sw_team_slice(all, column, 3, 2), all,
                         all};
    teams[3].channel = 1;
    const uint32_t sums[] = {7u << 3 * row, 9u << column, 63, 63};
    uint32_t(*values)[COUNT] = (void *)make_buffer(self, 4 * sizeof *values, true, 0).bytes;

    /* Each rank posts the four in an order of its own. */
    for (uint32_t turn = 0; turn < 4; turn++) {
        uint32_t which = (turn + self->rank) % 4;
        for (size_t i = 0; i < COUNT; i++)
            values[which][i] = (which + 1) << self->rank;
        assert_ok(sw_allreduce(self->queue, teams[which], values[which], values[which], COUNT,
                               SW_UINT32, SW_SUM, 0, which));
    }
    for (int left = 4; left > 0; left--) {
        uint64_t which = finish(self->queue).cookie;
        for (size_t i = 0; i < COUNT; i++)
            assert_int_equal(values[which][i], (which + 1) * sums[which]);
    }
}

RANKS_TEST(a_full_queue_of_collectives, 3)
{
    enum { DEPTH = 1024, LARGE = 2100 };
    uint64_t(*values)[LARGE] =
        (void *)make_buffer(self, DEPTH * sizeof *values, self->rank, 0).bytes;
    if (self->rank == 1)
        nap_ms(30); /* so that the others' frames wait for it */
    for (uint64_t i = 0; i < DEPTH; i++) {
        size_t count = i % 8 ? 1 : LARGE;
        values[i][count - 1] = i + self->rank;
        assert_ok(sw_allreduce(self->queue, sw_team_all(self->domain), values[i], values[i], count,
                               SW_UINT64, SW_SUM, 0, i));
    }
    for (int left = DEPTH; left > 0; left--) {
        uint64_t i = finish(self->queue).cookie;
        assert_int_equal(values[i][i % 8 ? 0 : LARGE - 1], 3 * i + 3);
    }
}

RANKS_TEST(a_barrier_waits_for_the_last_rank, 3)
{
    sw_completion_t none;
    if (self->rank != 2) {
        assert_ok(sw_barrier(self->queue, sw_team_all(self->domain), 0, 0));
        assert_fails(sw_wait(self->queue, 50, &none), SW_ERR_TIMEOUT, NULL);
    }
    barrier(self);
    if (self->rank == 2)
        assert_ok(sw_barrier(self->queue, sw_team_all(self->domain), 0, 0));
    finish(self->queue);
}

RANKS_TEST(the_programs_take_no_part, 3)
{
    enum { COUNT = 300000 };
    volatile int32_t *values = (int32_t *)make_buffer(self, COUNT * sizeof *values, false, 0).bytes;
    values[0] = values[COUNT / 2] = values[COUNT - 1] = 1;
    assert_ok(sw_allreduce(self->queue, sw_team_all(self->domain), (void *)values, (void *)values,
                           COUNT, SW_INT32, SW_SUM, 0, 0));
    assert_soon(values[0] == 3 && values[COUNT / 2] == 3 && values[COUNT - 1] == 3);
    finish(self->queue);
}

RANKS_TEST(an_alltoall_may_be_in_place_on_some_ranks_only, 3)
{
    enum { BLOCK = 700001 };
    uint8_t *send = make_buffer(self, 3 * BLOCK, self->rank != 1, 0).bytes;
    uint8_t *recv = self->rank == 0 ? make_buffer(self, 3 * BLOCK, true, 0).bytes : send;
    for (size_t to = 0; to < 3; to++)
        fill_pattern(send + to * BLOCK, BLOCK, self->rank * 3 + to);
    assert_ok(
        sw_alltoall(self->queue, sw_team_all(self->domain), send, recv, BLOCK, SW_BYTE, 0, 0));
    finish(self->queue);
    for (size_t from = 0; from < 3; from++)
        assert_true(has_pattern(recv + from * BLOCK, BLOCK, from * 3 + self->rank));
}

/* Only the pages that are touched exist. */
RANKS_TEST(blocks_may_lie_beyond_four_gibibytes, 2)
{
    enum { BLOCK = 50000 };
    const uint64_t far = 1ull << 32;
    uint8_t *bytes = make_buffer(self, far + 4 * BLOCK, true, 0).bytes;
    sw_blocks_t blocks[2] = {0};
    blocks[1 - self->rank] = (sw_blocks_t){far + BLOCK, BLOCK, far + 2 * BLOCK, BLOCK};
    fill_pattern(bytes + far + BLOCK, BLOCK, self->rank);
    assert_ok(
        sw_alltoallv(self->queue, sw_team_all(self->domain), bytes, bytes, blocks, SW_BYTE, 0, 0));
    finish(self->queue);
    assert_true(has_pattern(bytes + far + 2 * BLOCK, BLOCK, 1 - self->rank));
}

RANKS_TEST(a_rank_may_leave_as_soon_as_it_has_finished, 4)
{
    expect_rank_order(self, 100000, self->rank % 2);
    expect_rank_order(self, 3, false);
    sw_domain_leave(self->domain);
    self->domain = NULL;
}

/* Rank 1 is late and posts more than a link holds, and then never calls again. */
RANKS_TEST(a_rank_that_has_completed_owes_the_others_nothing, 2)
{
    enum { CALLS = 200, COUNT = 4096 };
    int32_t(*values)[COUNT] = (void *)make_buffer(self, CALLS * sizeof *values, false, 0).bytes;
    sw_team_t all = sw_team_all(self->domain);
    assert_ok(sw_barrier(self->queue, all, 0, 0));
    finish(self->queue);
    if (self->rank == 0)
        nap_ms(50);
    for (int32_t i = 0; i < CALLS; i++) {
        values[i][COUNT - 1] = self->rank ? i : -1;
        assert_ok(
            sw_broadcast(self->queue, all, values[i], COUNT, SW_INT32, 1, SW_NO_AGREEMENT, 0));
    }
    for (int i = 0; i < CALLS; i++)
        finish(self->queue);
    if (self->rank == 1)
        _exit(0);
    for (int32_t i = 0; i < CALLS; i++)
        assert_int_equal(values[i][COUNT - 1], i);
    self->domain = NULL;
}

RANKS_TEST(a_root_that_waives_agreement_does_not_wait, 3)
{
    sw_team_t all = sw_team_all(self->domain);
    uint32_t word = self->rank;
    assert_ok(sw_barrier(self->queue, all, 0, 0));
    finish(self->queue);
    if (self->rank != 1)
        barrier(self);
    assert_ok(sw_broadcast(self->queue, all, &word, 1, SW_UINT32, 1, SW_NO_AGREEMENT, 0));
    finish(self->queue);
    if (self->rank == 1)
        barrier(self);
    assert_int_equal(word, 1);
}

static void take_each_path(rank_t *self)
{
    enum { LONG = 1 << 20, HEADERS = 4096 };
    const struct {
        size_t bytes;
        bool shared;
    } cases[] = {{64, false}, {64, true}, {LONG, false}, {LONG, true}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        size_t bytes = cases[i].bytes;
        uint8_t *data = make_buffer(self, bytes, cases[i].shared, 0).bytes;
        uint64_t slices = path_bytes(self->worker, "slices");
        uint64_t mapped = path_bytes(self->worker, "mapped");
        assert_ok(sw_allreduce(self->queue, sw_team_all(self->domain), data, data, bytes / 4,
                               SW_FLOAT, SW_SUM, 0, 0));
        finish(self->queue);
        bool reads_in_place = cases[i].shared && bytes == LONG;
        assert_int_equal(path_bytes(self->worker, "slices") - slices, reads_in_place ? 0 : bytes);
        assert_int_equal(path_bytes(self->worker, "mapped") - mapped >= bytes, reads_in_place);
    }
    assert_in_range(path_bytes(self->worker, "frames"), 0, HEADERS);
    assert_int_equal(path_bytes(self->worker, "process_vm"), 0);
}

static void each_kind_of_memory_takes_its_path(void **state)
{
    if (getenv("SIDEWIRE_SERVICE")) {
        print_message("skipped: a remote worker maps no region, and its counters come late\n");
        skip();
    }
    run_ranks(3, *state, take_each_path);
}

static bool crowded;

static void slice_or_map(rank_t *self)
{
    enum { MAPPED_BEYOND = 256 << 10, PULLED_BEYOND = 1 << 20 };
    bool slices_first = self->options->placement == SW_WORKER_INLINE && !crowded;
    const struct {
        size_t bytes;
        bool shared, mapped;
    } cases[] = {{MAPPED_BEYOND, true, !slices_first},
                 {MAPPED_BEYOND + 8, true, true},
                 {slices_first ? PULLED_BEYOND : MAPPED_BEYOND / 4, false, false}};
    sw_team_t all = sw_team_all(self->domain);
    for (size_t i = 0; i < 2 * sizeof cases / sizeof cases[0]; i++) {
        size_t count = cases[i / 2].bytes / 4;
        uint32_t *out = (uint32_t *)make_buffer(self, 4 * count, cases[i / 2].shared, 0).bytes;
        uint32_t *in = (uint32_t *)make_buffer(self, 4 * count, cases[i / 2].shared, 0).bytes;
        for (size_t at = 0; at < count; at++)
            out[at] = self->rank + 1;
        uint64_t slices = path_bytes(self->worker, "slices");
        assert_ok(i % 2 ? sw_allreduce(self->queue, all, out, in, count, SW_UINT32, SW_SUM, 0, 0)
                        : sw_alltoall(self->queue, all, out, in, count / 2, SW_UINT32, 0, 0));
        finish(self->queue);
        assert_int_equal(in[0], i % 2 ? 3 : 1);
        assert_int_equal(in[count - 1], i % 2 ? 3 : 2);
        assert_int_equal(path_bytes(self->worker, "slices") == slices, cases[i / 2].mapped);
    }
    assert_int_equal(path_bytes(self->worker, "process_vm"), 0);
}

/* The setting gives every worker and helper a CPU, or none. */
static void short_buffers_take_slices_only_on_the_programs_own_core(void **state)
{
    for (int spins = 0; spins < 2; spins++) {
        crowded = !spins;
        setenv("SIDEWIRE_SPIN_US", spins ? "1000" : "0", 1);
        run_ranks(2, *state, slice_or_map);
    }
    unsetenv("SIDEWIRE_SPIN_US");
}

/* The first tries are refused while the links open, however many there are. */
static void come_to_pull(rank_t *self)
{
    enum { BLOCK = 68 << 10, TRIES = 300 };
    size_t bytes = (size_t)self->size * BLOCK;
    uint8_t *out = make_buffer(self, bytes, false, 0).bytes;
    uint8_t *in = make_buffer(self, bytes, false, 0).bytes;
    sw_team_t all = sw_team_all(self->domain);
    int32_t sliced = 1;
    for (int tries = 0; sliced && tries < TRIES; tries++) {
        memset(out, tries + (int)self->rank, bytes);
        uint64_t before = path_bytes(self->worker, "slices");
        assert_ok(sw_alltoall(self->queue, all, out, in, BLOCK / 4, SW_UINT32, 0, 0));
        finish(self->queue);
        for (uint32_t from = 0; from < self->size; from++)
            assert_int_equal(in[(size_t)from * BLOCK + BLOCK - 1], (uint8_t)(tries + from));
        sliced = path_bytes(self->worker, "slices") != before;
        assert_ok(sw_allreduce(self->queue, all, &sliced, &sliced, 1, SW_INT32, SW_MAX, 0, 0));
        finish(self->queue);
    }
    assert_false(sliced);
    assert_true(path_bytes(self->worker, "process_vm") >= bytes - BLOCK);
}

static void a_large_alltoall_comes_to_take_one_copy(void **state)
{
    if (getenv("SIDEWIRE_SERVICE") || access("/proc/sys/kernel/yama", F_OK) == 0) {
        print_message("skipped: a remote worker, or one under Yama, may not read its peers\n");
        skip();
    }
    run_ranks(16, *state, come_to_pull);
}

RANKS_TEST(locations_and_complex_sums, 3)
{
    sw_team_t all = sw_team_all(self->domain);
    int32_t own = (int32_t)self->rank;
    struct {
        double value;
        int32_t index;
    } lows[] = {{own, own}, {own > 0 ? -1 : 5, 9 - own}, {own == 1 ? NAN : 0, own}};
    int32_t highs[][2] = {{own % 2, own}, {7, 9 - own}};
    double sums[] = {own, 0.5};
    assert_ok(sw_allreduce(self->queue, all, lows, lows, 3, SW_DOUBLE_INDEX, SW_MINLOC, 0, 0));
    assert_ok(sw_allreduce(self->queue, all, highs, highs, 2, SW_INT32_INDEX, SW_MAXLOC, 0, 0));
    assert_ok(sw_allreduce(self->queue, all, sums, sums, 1, SW_COMPLEX_DOUBLE, SW_SUM, 0, 0));
    for (int i = 0; i < 3; i++)
        finish(self->queue);
    assert_true(lows[0].value == 0 && lows[0].index == 0 && lows[1].value == -1 &&
                lows[1].index == 7);
    assert_true(isnan(lows[2].value) && lows[2].index == 1);
    assert_memory_equal(highs, ((int32_t[]){1, 1, 7, 7}), sizeof highs);
    assert_true(sums[0] == 3 && sums[1] == 1.5);
}

RANKS_TEST(nothing_needs_no_buffers, 2)
{
    sw_team_t all = sw_team_all(self->domain);
    const sw_blocks_t blocks[2] = {0};
    assert_ok(sw_broadcast(self->queue, all, NULL, 0, SW_BYTE, 1, 0, 0));
    assert_ok(sw_allreduce(self->queue, all, NULL, NULL, 0, SW_HALF, SW_MAX, 0, 0));
    assert_ok(sw_alltoall(self->queue, all, NULL, NULL, 0, SW_INT64, 0, 0));
    assert_ok(sw_alltoallv(self->queue, all, NULL, NULL, blocks, SW_INT64, 0, 0));
    for (int i = 0; i < 4; i++)
        finish(self->queue);
}

RANKS_TEST(a_scatter_in_place_only_reads_its_root, 2)
{
    static const size_t blocks[] = {64 << 10, 8 << 20};
    for (size_t i = 0; i < 2; i++) {
        size_t block = blocks[i];
        uint8_t *memory =
            mmap(NULL, 2 * block, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (uint32_t rank = 0; self->rank == 0 && rank < 2; rank++)
            fill_pattern(memory + rank * block, block, rank);
        if (self->rank == 0)
            assert_int_equal(mprotect(memory, 2 * block, PROT_READ), 0);
        assert_ok(sw_team_scatter(self->queue, sw_team_all(self->domain), memory, memory, block,
                                  SW_BYTE, 0, 0, 0));
        finish(self->queue);
        assert_true(has_pattern(memory, block, self->rank));
        munmap(memory, 2 * block);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EACH_PLACEMENT(sums_have_the_bits_of_rank_order, SHM),
        ON(sums_have_the_bits_of_rank_order, PROCESS, TCP),
        ON(a_team_too_large_for_one_hop, THREAD, SHM),
        ON(rows_and_columns_are_ordered_apart, PROCESS, SHM),
        ON(a_full_queue_of_collectives, PROCESS, SHM),
        ON(a_full_queue_of_collectives, INLINE, TCP),
        ON(a_barrier_waits_for_the_last_rank, PROCESS, SHM),
        ON(the_programs_take_no_part, PROCESS, SHM),
        ON(the_programs_take_no_part, PROCESS, TCP),
        ON(an_alltoall_may_be_in_place_on_some_ranks_only, PROCESS, SHM),
        ON(an_alltoall_may_be_in_place_on_some_ranks_only, THREAD, TCP),
        ON(blocks_may_lie_beyond_four_gibibytes, PROCESS, SHM),
        ON(blocks_may_lie_beyond_four_gibibytes, PROCESS, TCP),
        ON(a_rank_may_leave_as_soon_as_it_has_finished, PROCESS, SHM),
        ON(a_rank_may_leave_as_soon_as_it_has_finished, INLINE, TCP),
        ON(a_rank_that_has_completed_owes_the_others_nothing, INLINE, SHM),
        ON(a_rank_that_has_completed_owes_the_others_nothing, INLINE, TCP),
        ON(a_root_that_waives_agreement_does_not_wait, ADAPTIVE, SHM),
        ON(a_root_that_waives_agreement_does_not_wait, THREAD, TCP),
        EACH_PLACEMENT(each_kind_of_memory_takes_its_path, SHM),
        ON(short_buffers_take_slices_only_on_the_programs_own_core, INLINE, SHM),
        ON(short_buffers_take_slices_only_on_the_programs_own_core, ADAPTIVE, SHM),
        ON(a_large_alltoall_comes_to_take_one_copy, ADAPTIVE, SHM),
        ON(a_large_alltoall_comes_to_take_one_copy, PROCESS, SHM),
        ON(locations_and_complex_sums, ADAPTIVE, SHM),
        ON(locations_and_complex_sums, PROCESS, TCP),
        ON(a_scatter_in_place_only_reads_its_root, PROCESS, SHM),
        ON(a_scatter_in_place_only_reads_its_root, INLINE, TCP),
        ON(sums_have_the_bits_of_rank_order, INLINE, TCP),
        ON(a_fixed_order_gives_every_rank_the_same_bits, INLINE, TCP),
        ON(nothing_needs_no_buffers, PROCESS, SHM),
    };
    return RUN_TESTS(tests);
}
