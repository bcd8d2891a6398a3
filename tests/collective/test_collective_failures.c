/* Whatever goes wrong on one rank must fail the collective on all, with the cause. */
#include "support/processes.h"

#include <sidewire/collective.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SMALL = 10, BULK = 100000 };

static float *make_floats(rank_t *self, bool allocated)
{
    return (float *)make_buffer(self, sizeof(float) * self->size * BULK, allocated, 0).bytes;
}

static sw_status_t add_up(rank_t *self, const float *send, float *recv, size_t count)
{
    return sw_allreduce(self->queue, sw_team_all(self->domain), send, recv, count, SW_FLOAT, SW_SUM,
                        0, 0);
}

/* After the failure, the team's next collective must work. */
static void expect_failure(rank_t *self, sw_status_t posted, sw_status_t status, const char *text)
{
    assert_ok(posted);
    finish_as(self->queue, status, text);
    float one = 1;
    assert_ok(add_up(self, &one, &one, 1));
    finish(self->queue);
    assert_int_equal(one, self->size);
}

static void disagree(rank_t *self)
{
    sw_queue_t *queue = self->queue;
    sw_team_t all = sw_team_all(self->domain);
    float *data = make_floats(self, self->rank % 2);
    bool odd = self->rank == 1;
    for (size_t count = SMALL; count <= BULK; count += BULK - SMALL) {
        char text[64];
        snprintf(text, sizeof text, "rank 1 posted allreduce of %zu float by sum", count + 1);
        expect_failure(self, add_up(self, data, data, count + odd), SW_ERR_INVALID, text);
        expect_failure(self, add_up(self, data, data, odd ? SMALL + BULK - count : count),
                       SW_ERR_INVALID, "allreduce of 100000 float");
        expect_failure(
            self,
            sw_allreduce(queue, all, data, data, count, odd ? SW_INT32 : SW_FLOAT, SW_SUM, 0, 0),
            SW_ERR_INVALID, "int32 by sum");
        expect_failure(
            self,
            sw_allreduce(queue, all, data, data, count, SW_FLOAT, odd ? SW_MAX : SW_MIN, 0, 0),
            SW_ERR_INVALID, "by max");
        expect_failure(self, sw_broadcast(queue, all, data, count, SW_FLOAT, odd, 0, 0),
                       SW_ERR_INVALID, "with root 1");
        expect_failure(self,
                       odd ? sw_barrier(queue, all, 0, 0)
                           : sw_alltoall(queue, all, data, data, count, SW_FLOAT, 0, 0),
                       SW_ERR_INVALID, "rank 1 posted barrier");
    }

    sw_blocks_t blocks[16] = {0};
    blocks[2].send_count = odd ? 5 : 0;
    expect_failure(self, sw_alltoallv(queue, all, data, NULL, blocks, SW_FLOAT, 0, 0),
                   SW_ERR_INVALID, "rank 1 sends 20 bytes to rank 2, which expects 0");
}

RANKS_TEST(ranks_that_disagree, 3)
{
    disagree(self);
}

RANKS_TEST(many_ranks_that_disagree, 10)
{
    disagree(self);
}

RANKS_TEST(one_rank_with_a_bad_argument, 3)
{
    sw_queue_t *queue = self->queue;
    sw_team_t all = sw_team_all(self->domain);
    float *data = make_floats(self, true);
    float *unmapped =
        mmap(NULL, BULK * sizeof *data, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool odd = self->rank == 1;
    for (size_t count = SMALL; count <= BULK; count += BULK - SMALL) {
        expect_failure(self, add_up(self, odd ? NULL : data, data, count), SW_ERR_INVALID,
                       "rank 1 of the team: the buffer to send from is null");
        expect_failure(self, add_up(self, data, odd ? NULL : data, count), SW_ERR_INVALID,
                       "into is null");
        expect_failure(self, add_up(self, data, data + odd, count), SW_ERR_INVALID, "overlap");
        expect_failure(self, add_up(self, odd ? unmapped : data, data, count), SW_ERR_RANGE,
                       "rank 1 of the team");
        expect_failure(self, add_up(self, data, data, odd ? SIZE_MAX / 2 : count), SW_ERR_LIMIT,
                       "2^48");
        expect_failure(
            self,
            sw_allreduce(queue, all, data, data, count, odd ? SW_BYTE : SW_FLOAT, SW_SUM, 0, 0),
            SW_ERR_INVALID, "bytes cannot be reduced");
        expect_failure(self, sw_broadcast(queue, all, data, count, odd ? 99 : SW_FLOAT, 0, 0, 0),
                       SW_ERR_INVALID, "no type number 99");
        expect_failure(self, sw_broadcast(queue, all, data, count, SW_FLOAT, odd ? 3 : 0, 0, 0),
                       SW_ERR_INVALID, "root 3 is not among");
    }
    const sw_blocks_t blocks[3] = {0};
    expect_failure(self, sw_alltoallv(queue, all, data, data, odd ? NULL : blocks, SW_FLOAT, 0, 0),
                   SW_ERR_INVALID, "`blocks` is null");

    /* The others may have their results by the time that this shows. */
    assert_ok(add_up(self, data, odd ? unmapped : data, BULK));
    sw_completion_t done;
    assert_ok(sw_wait(queue, PATIENCE_MS, &done));
    assert_true(done.status == SW_ERR_RANGE || (!odd && done.status == SW_OK));
}

/* Each of these would let one block overwrite another, or one that is still to be read. */
RANKS_TEST(alltoallv_blocks_that_overlap, 3)
{
    sw_team_t all = sw_team_all(self->domain);
    float *data = make_floats(self, true);
    const struct {
        uint64_t send_offsets[3], recv_offsets[3];
        const char *text;
    } cases[] = {{{0, 10, 20}, {10, 20, 0}, "the block from rank 0 overlaps the one for rank 1"},
                 {{0, 10, 69}, {40, 50, 60}, "the two blocks for rank 2 overlap in part"},
                 {{0, 69, 20}, {40, 50, 60}, "the block from rank 2 overlaps the one for rank 1"},
                 {{0, 10, 20}, {40, 50, 59}, "the block from rank 1 overlaps the one from rank 2"},
                 {{0, 9, 20}, {0, 9, 20}, "the block from rank 0 overlaps the one for rank 1"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        /* The others' are sound: sent blocks may be shared, and lie between received ones. */
        sw_blocks_t blocks[3] = {{10, 10, 30, 10}, {10, 10, 20, 10}, {10, 10, 0, 10}};
        for (size_t rank = 0; rank < 3 && self->rank == 1; rank++)
            blocks[rank] =
                (sw_blocks_t){cases[i].send_offsets[rank], 10, cases[i].recv_offsets[rank], 10};
        expect_failure(self, sw_alltoallv(self->queue, all, data, data, blocks, SW_FLOAT, 0, 0),
                       SW_ERR_INVALID, cases[i].text);
    }
}

RANKS_TEST(bad_teams_fail_only_here, 2)
{
    sw_team_t all = sw_team_all(self->domain);
    assert_fails(sw_barrier(self->queue, all, SW_QUIET, 0), SW_ERR_INVALID, "no flags");
    assert_fails(sw_barrier(NULL, all, 0, 0), SW_ERR_INVALID, "null");
    const struct {
        sw_team_t team;
        const char *text;
    } cases[] = {{sw_team_all(NULL), "no ranks"},
                 {sw_team_slice(all, 1, 1, 2), "no ranks"},
                 {sw_team_slice(all, 1, UINT32_MAX, 2), "no ranks"},
                 {sw_team_slice(all, 1 - self->rank, 1, 1), "is not in the team"},
                 {{all.first, 1, 3, 0}, "past the domain's 2 ranks"},
                 {{all.first + 100, 1, 2, 0}, "not one of this worker's"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
        expect_failure(self, sw_barrier(self->queue, cases[i].team, 0, 0), SW_ERR_INVALID,
                       cases[i].text);
}

RANKS_TEST(one_that_is_canceled_behind_a_fence_keeps_its_place, 2)
{
    float value = 100;
    if (self->rank == 1) { /* the fence waits until rank 0 takes this message */
        assert_ok(sw_send(self->queue, self->other, 1, NULL, 0, SW_SYNC | SW_QUIET, 0));
        assert_ok(sw_fence(self->queue, SW_QUIET, 0));
        assert_ok(sw_allreduce(self->queue, sw_team_all(self->domain), &value, &value, 1, SW_FLOAT,
                               SW_SUM, 0, 7));
        assert_ok(sw_cancel(self->queue, 7));
        assert_int_equal(finish_as(self->queue, SW_ERR_CANCELED, NULL).cookie, 7);
    }
    barrier(self);
    if (self->rank == 0) {
        assert_ok(sw_recv(self->queue, self->other, 1, SW_TAG_EXACT, NULL, 0, SW_QUIET, 0));
        expect_failure(self, add_up(self, &value, &value, 1), SW_ERR_CANCELED, "rank 1");
        return;
    }
    assert_true(value == 100);
    value = 1;
    assert_ok(add_up(self, &value, &value, 1));
    finish(self->queue);
    assert_int_equal(value, self->size);
}

RANKS_TEST(a_call_that_is_refused_on_one_rank_fails_on_all, 3)
{
    float value = 100;
    sw_status_t status = sw_allreduce(self->queue, sw_team_all(self->domain), &value, &value, 1,
                                      SW_FLOAT, SW_SUM, self->rank == 1 ? SW_QUIET : 0, 0);
    if (self->rank != 1) {
        expect_failure(self, status, SW_ERR_INVALID,
                       "rank 1 of the team: 0x1 is not a set of flags");
        return;
    }
    assert_fails(status, SW_ERR_INVALID, "no flags");
    value = 1;
    assert_ok(add_up(self, &value, &value, 1));
    finish(self->queue);
    assert_int_equal(value, self->size);
}

RANKS_TEST(uneven_forms_whose_counts_differ, 3)
{
    sw_queue_t *queue = self->queue;
    sw_team_t all = sw_team_all(self->domain);
    float *data = make_floats(self, false);
    bool odd = self->rank == 1;
    sw_extent_t extents[] = {{0, 4}, {10, 4}, {20, 4}};
    expect_failure(
        self, sw_team_gatherv(queue, all, data, data + 100, 4 + odd, extents, SW_FLOAT, 2, 0, 0),
        SW_ERR_INVALID, "rank 1 sends 20 bytes to rank 2, which expects 16");
    expect_failure(
        self,
        sw_team_scatterv(queue, all, data, data + 100, odd ? 0 : 4, extents, SW_FLOAT, 0, 0, 0),
        SW_ERR_INVALID, "rank 0 sends 16 bytes to rank 1, which expects 0");
    extents[2].count += odd;
    expect_failure(self, sw_allgatherv(queue, all, data, data + 100, extents, SW_FLOAT, 0, 0),
                   SW_ERR_INVALID, "rank 1 posted allgatherv of float with counts");
    extents[2] = (sw_extent_t){odd ? 12 : 20, 4};
    expect_failure(self, sw_allgatherv(queue, all, data, data + 100, extents, SW_FLOAT, 0, 0),
                   SW_ERR_INVALID, "the block from rank 1 overlaps the one from rank 2");
    expect_failure(self, sw_barrier(queue, all, odd ? SW_NO_AGREEMENT : 0, 0), SW_ERR_INVALID,
                   "rank 1 posted barrier with flags 0x200");
    expect_failure(self, sw_allreduce(queue, all, data, data, 1, SW_FLOAT, SW_BITWISE_OR, 0, 0),
                   SW_ERR_INVALID, "float cannot be reduced by bitwise or");
}

enum { SHORT_TIMEOUT_MS = 500 };

static void run_impatient(unsigned ranks, void **state, void (*body)(rank_t *))
{
    sw_worker_options_t options = *(const sw_worker_options_t *)*state;
    options.timeout_ms = (uint32_t)allowing_for_load(SHORT_TIMEOUT_MS);
    run_ranks(ranks, &options, body);
}

static bool is_member(rank_t *self, sw_team_t team)
{
    sw_peer_t own = sw_domain_peer(self->domain, self->rank);
    return own >= team.first && (own - team.first) % team.stride == 0 &&
           (own - team.first) / team.stride < team.ranks;
}

/* Each rank posts to its own of the teams, then catches up with the others, and all work again. */
static void expect_deadlock(rank_t *self, const sw_team_t *teams, size_t team_count, size_t own,
                            size_t count, const char *text)
{
    float *data = make_floats(self, self->rank % 2);
    for (size_t i = 0; i < team_count; i++) {
        sw_team_t team = teams[(own + i) % team_count];
        if (is_member(self, team)) {
            assert_ok(sw_allreduce(self->queue, team, data, data, count, SW_FLOAT, SW_SUM, 0, 0));
            finish_as(self->queue, SW_ERR_INVALID, text);
        }
    }
    for (size_t i = 0; i < team_count; i++) {
        float one = 1;
        if (is_member(self, teams[i])) {
            assert_ok(sw_allreduce(self->queue, teams[i], &one, &one, 1, SW_FLOAT, SW_SUM, 0, 0));
            finish(self->queue);
            assert_int_equal(one, teams[i].ranks);
        }
    }
}

static void name_different_teams(rank_t *self)
{
    sw_team_t all = sw_team_all(self->domain);
    sw_team_t other_channel = all;
    other_channel.channel = 7;
    expect_deadlock(self, (sw_team_t[]){all, sw_team_slice(all, 0, 2, 2)}, 2, self->rank == 0,
                    SMALL, "ranks 0 to 2 in steps of 2");
    expect_deadlock(self, (sw_team_t[]){all, other_channel}, 2, self->rank % 2, BULK,
                    "on channel 7");
}

static void ranks_that_name_different_teams(void **state)
{
    run_impatient(3, state, name_different_teams);
}

static void many_ranks_that_name_different_teams(void **state)
{
    run_impatient(10, state, name_different_teams);
}

static void wait_in_a_circle(rank_t *self)
{
    sw_team_t all = sw_team_all(self->domain);
    sw_team_t pairs[] = {sw_team_slice(all, 0, 1, 2), sw_team_slice(all, 1, 1, 2),
                         sw_team_slice(all, 0, 2, 2)};
    expect_deadlock(self, pairs, 3, self->rank, SMALL, "disagree on the team");
}

static void a_circle_in_which_no_two_wait_for_each_other(void **state)
{
    run_impatient(3, state, wait_in_a_circle);
}

/* Rank 0 waits for rank 1, which waits in another team for rank 2. */
static void wait_in_a_chain(rank_t *self)
{
    if (self->rank == 2)
        nap_ms(3 * self->options->timeout_ms);
    for (uint32_t first = 2; first-- > 0;) {
        sw_team_t pair = sw_team_slice(sw_team_all(self->domain), first, 1, 2);
        if (is_member(self, pair)) {
            assert_ok(sw_barrier(self->queue, pair, 0, 0));
            finish(self->queue);
        }
    }
}

static void a_slow_rank_is_waited_for_beyond_the_timeout(void **state)
{
    run_impatient(3, state, wait_in_a_chain);
}

static sw_team_t pair_on(rank_t *self, uint32_t channel)
{
    sw_team_t team = sw_team_slice(sw_team_all(self->domain), 0, 1, 2);
    team.channel = channel;
    return team;
}

typedef enum { COMPUTES, POLLS, HAS_ANOTHER_QUEUE, AWAITS_A_MESSAGE, AWAITS_A_TEAM } meanwhile_t;

/* Ranks 0 and 1 post to two teams in opposite orders, and do something long in between. */
static void post_crosswise(rank_t *self, meanwhile_t meanwhile)
{
    sw_team_t all = sw_team_all(self->domain);
    uint32_t long_ms = 2 * self->options->timeout_ms;
    sw_queue_t *another = NULL;
    sw_completion_t done;
    if (meanwhile == HAS_ANOTHER_QUEUE) /* as would a second thread, which computes */
        assert_ok(sw_queue_create(self->worker, NULL, &another));
    assert_ok(sw_barrier(self->queue, pair_on(self, 1 + self->rank), 0, 0));
    if (meanwhile == AWAITS_A_MESSAGE)
        assert_ok(sw_recv(self->queue, all.first + 2, 1, SW_TAG_EXACT, NULL, 0, 0, 0));
    if (meanwhile == AWAITS_A_TEAM)
        assert_ok(sw_barrier(self->queue, all, 0, 0));

    unsigned open = meanwhile >= AWAITS_A_MESSAGE ? 3 : 2;
    if (meanwhile == COMPUTES)
        nap_ms(long_ms);
    for (uint64_t end = now_ms() + long_ms; meanwhile != COMPUTES && now_ms() < end;) {
        if (sw_wait(self->queue, meanwhile == POLLS ? 20 : (int)long_ms, &done) == SW_OK) {
            assert_int_equal(done.status, SW_OK);
            open--;
            break;
        }
    }
    assert_ok(sw_barrier(self->queue, pair_on(self, 2 - self->rank), 0, 0));
    while (open-- > 0)
        finish(self->queue);
    sw_queue_destroy(another);
}

static void post_crosswise_in_each_way(rank_t *self)
{
    for (meanwhile_t meanwhile = COMPUTES; meanwhile <= AWAITS_A_TEAM; meanwhile++) {
        barrier(self);
        if (self->rank < 2)
            post_crosswise(self, meanwhile);
        else if (meanwhile >= AWAITS_A_MESSAGE)
            nap_ms(2 * self->options->timeout_ms);
        for (uint32_t rank = 0; self->rank == 2 && meanwhile == AWAITS_A_MESSAGE && rank < 2;
             rank++)
            assert_ok(
                sw_send(self->queue, sw_domain_peer(self->domain, rank), 1, NULL, 0, SW_QUIET, 0));
        if (self->rank == 2 && meanwhile == AWAITS_A_TEAM) {
            assert_ok(sw_barrier(self->queue, sw_team_all(self->domain), 0, 0));
            finish(self->queue);
        }
    }
}

static void ranks_that_may_yet_post_are_no_circle(void **state)
{
    run_impatient(3, state, post_crosswise_in_each_way);
}

RANKS_TEST(canceling_does_not_wait_for_a_rank_that_has_not_posted, 3)
{
    float *data = make_floats(self, true);
    for (size_t count = SMALL; count <= BULK; count += BULK - SMALL) {
        if (self->rank != 2)
            assert_ok(add_up(self, data, data, count));
        if (self->rank == 0)
            assert_ok(sw_cancel(self->queue, 0));
        if (self->rank != 2)
            finish_as(self->queue, SW_ERR_CANCELED, "rank 0 of the team: it was canceled");
        /* A message, to follow rank 0's frames on their link. */
        sw_peer_t first = sw_domain_peer(self->domain, 0);
        if (self->rank != 1) {
            assert_ok(self->rank ? sw_recv(self->queue, first, 0, 0, NULL, 0, 0, 0)
                                 : sw_send(self->queue, first + 2, 0, NULL, 0, 0, 0));
            finish(self->queue);
        }
        if (self->rank == 2) {
            assert_ok(add_up(self, data, data, count));
            finish_as(self->queue, SW_ERR_CANCELED, "rank 0 of the team");
        }
    }
}

/* However far it has got, its buffer is the program's again at completion. */
RANKS_TEST(nothing_is_written_after_a_canceled_collective, 3)
{
    size_t count = 3 * BULK;
    float *buffers[] = {make_floats(self, self->rank != 1), make_floats(self, false)};
    for (uint32_t round = 0; round < 24; round++) {
        float *data = buffers[round % 2];
        assert_ok(add_up(self, data, data, count));
        if (self->rank == round % 3) {
            usleep(round * 40);
            assert_ok(sw_cancel(self->queue, 0));
        }
        sw_completion_t done;
        assert_ok(sw_wait(self->queue, PATIENCE_MS, &done));
        assert_true(done.status == SW_OK || done.status == SW_ERR_CANCELED);
        fill_pattern(data, count * sizeof *data, round);
        barrier(self);
        assert_true(has_pattern(data, count * sizeof *data, round));
    }
}

/* Rank 1's worker is stopped at some point of a collective, which rank 0 then cancels. When it
 * resumes, it must neither change rank 0's buffer nor succeed with what that holds by then. */
RANKS_TEST(a_stopped_rank_neither_writes_nor_trusts_a_buffer_that_was_handed_back, 2)
{
    enum { COUNT = 1 << 20 };
    uint32_t *buffers[] = {(uint32_t *)make_buffer(self, 4 * COUNT, true, 0).bytes,
                           (uint32_t *)make_buffer(self, 4 * COUNT, false, 0).bytes};
    pid_t own = worker_pid(self->worker);
    pid_t workers[2];
    assert_ok(sw_domain_exchange(self->domain, &own, workers, sizeof own));
    for (uint32_t round = 0; round < 12; round++) {
        uint32_t *data = buffers[round % 3 == 0];
        for (size_t i = 0; i < COUNT; i++)
            data[i] = 1;
        barrier(self);
        assert_ok(sw_allreduce(self->queue, sw_team_all(self->domain), data, data, COUNT, SW_UINT32,
                               SW_SUM, 0, 0));
        if (self->rank == 0) {
            usleep(round * 60);
            stop_process(workers[1]);
            assert_ok(sw_cancel(self->queue, 0));
        }
        sw_completion_t done;
        assert_ok(sw_wait(self->queue, PATIENCE_MS, &done));
        assert_true(done.status == SW_OK || done.status == SW_ERR_CANCELED);
        for (size_t i = 0; done.status == SW_OK && i < COUNT; i++)
            if (data[i] != 2)
                fail_msg("it succeeded with a wrong sum");
        fill_pattern(data, 4 * COUNT, round);
        if (self->rank == 0)
            kill(workers[1], SIGCONT);
        barrier(self);
        assert_true(has_pattern(data, 4 * COUNT, round));
    }
}

/* The last rank's program ends without a word, with collectives in flight. */
static void lose_last_rank(rank_t *self, size_t count, bool allocated)
{
    float *data = make_floats(self, allocated);
    uint32_t last = self->size - 1;
    sw_completion_t done = {0};
    for (int round = 0; done.status == SW_OK; round++) {
        assert_ok(add_up(self, data, data, count));
        if (self->rank == last && round == 3)
            _exit(0);
        assert_ok(sw_wait(self->queue, PATIENCE_MS, &done));
        assert_in_range(round, done.status == SW_OK ? 0 : 2, 4);
    }
    /* Its worker may have lived to report that the program's memory has gone. */
    char name[32];
    bool reported = strstr(done.message, "its program has ended");
    snprintf(name, sizeof name, reported ? "rank %u of the team" : "peer rank %u (pid", last);
    assert_fails(done.status, SW_ERR_PEER_LOST, name);
    for (int more = 0; more < 3; more++) {
        assert_ok(add_up(self, data, data, count));
        assert_ok(sw_wait(self->queue, PATIENCE_MS, &done));
    }
    snprintf(name, sizeof name, "peer rank %u (pid", last);
    assert_fails(done.status, SW_ERR_PEER_LOST, name);

    assert_ok(sw_barrier(self->queue, sw_team_slice(sw_team_all(self->domain), 0, 1, last), 0, 0));
    finish(self->queue);
    self->domain = NULL;
}

RANKS_TEST(a_rank_dies_in_small_collectives, 4)
{
    lose_last_rank(self, SMALL, false);
}

RANKS_TEST(one_of_many_ranks_dies, 18)
{
    lose_last_rank(self, SMALL, false);
}

RANKS_TEST(a_rank_dies_with_its_buffers_mapped, 4)
{
    lose_last_rank(self, BULK, true);
}

RANKS_TEST(a_rank_dies_while_data_streams, 4)
{
    lose_last_rank(self, 4 * BULK, false);
}

/* A rank says goodbye only on links that it has: without one, it seems lost. */
static void open_links(rank_t *self)
{
    assert_ok(sw_barrier(self->queue, sw_team_all(self->domain), 0, 0));
    finish(self->queue);
}

RANKS_TEST(a_rank_leaves_instead_of_posting, 3)
{
    float *data = make_floats(self, true);
    open_links(self);
    if (self->rank != 2)
        assert_ok(add_up(self, data, data, BULK));
    barrier(self);
    if (self->rank != 2)
        finish_as(self->queue, SW_ERR_CLOSED, "peer rank 2");
    sw_domain_leave(self->domain);
    self->domain = NULL;
}

RANKS_TEST(leaving_ends_a_collective_that_others_never_posted, 2)
{
    float *data = make_floats(self, true);
    open_links(self);
    if (self->rank == 0) {
        assert_ok(add_up(self, data, data, BULK));
        sw_domain_leave(self->domain);
        finish_as(self->queue, SW_ERR_CLOSED, "left the domain");
    } else {
        assert_ok(sw_peer_watch(self->queue, self->other, 0, 0));
        finish_as(self->queue, SW_ERR_CLOSED, NULL);
    }
    self->domain = NULL;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(ranks_that_disagree, PROCESS, SHM),
        ON(ranks_that_disagree, INLINE, TCP),
        ON(many_ranks_that_disagree, THREAD, SHM),
        ON(one_rank_with_a_bad_argument, PROCESS, SHM),
        ON(one_rank_with_a_bad_argument, PROCESS, TCP),
        ON(alltoallv_blocks_that_overlap, PROCESS, SHM),
        EACH_PLACEMENT(one_that_is_canceled_behind_a_fence_keeps_its_place, SHM),
        ON(a_call_that_is_refused_on_one_rank_fails_on_all, PROCESS, SHM),
        ON(a_call_that_is_refused_on_one_rank_fails_on_all, ADAPTIVE, TCP),
        ON(uneven_forms_whose_counts_differ, ADAPTIVE, SHM),
        ON(uneven_forms_whose_counts_differ, THREAD, TCP),
        ON(a_stopped_rank_neither_writes_nor_trusts_a_buffer_that_was_handed_back, PROCESS, SHM),
        ON(bad_teams_fail_only_here, PROCESS, SHM),
        ON(ranks_that_name_different_teams, PROCESS, SHM),
        ON(ranks_that_name_different_teams, INLINE, TCP),
        ON(many_ranks_that_name_different_teams, THREAD, SHM),
        ON(a_circle_in_which_no_two_wait_for_each_other, PROCESS, SHM),
        ON(a_slow_rank_is_waited_for_beyond_the_timeout, PROCESS, SHM),
        ON(ranks_that_may_yet_post_are_no_circle, PROCESS, SHM),
        ON(canceling_does_not_wait_for_a_rank_that_has_not_posted, PROCESS, SHM),
        ON(nothing_is_written_after_a_canceled_collective, PROCESS, SHM),
        ON(nothing_is_written_after_a_canceled_collective, THREAD, TCP),
        EACH_PLACEMENT(a_rank_dies_in_small_collectives, SHM),
        ON(a_rank_dies_in_small_collectives, PROCESS, TCP),
        ON(one_of_many_ranks_dies, INLINE, SHM),
        EACH_PLACEMENT(a_rank_dies_with_its_buffers_mapped, SHM),
        ON(a_rank_dies_while_data_streams, PROCESS, SHM),
        ON(a_rank_dies_while_data_streams, THREAD, TCP),
        ON(a_rank_leaves_instead_of_posting, PROCESS, SHM),
        ON(leaving_ends_a_collective_that_others_never_posted, PROCESS, SHM),
        ON(leaving_ends_a_collective_that_others_never_posted, THREAD, TCP),
    };
    return RUN_TESTS(tests);
}
