/* Making, freeing and shrinking teams. */
#include "forms.h"
#include "support/processes.h"

#include <signal.h>
#include <unistd.h>

static uint32_t index_of(const uint32_t *ranks, uint32_t count, uint32_t rank)
{
    uint32_t index = 0;
    while (index < count && ranks[index] != rank)
        index++;
    return index;
}

/* A bit for each of the team's ranks in the domain, or zero if that failed. */
static uint32_t members(rank_t *self, sw_team_t team)
{
    uint32_t bits = 1u << self->rank;
    sw_completion_t done;
    assert_ok(sw_allreduce(self->queue, team, &bits, &bits, 1, SW_UINT32, SW_BITWISE_OR, 0, 0));
    assert_ok(sw_wait(self->queue, PATIENCE_MS, &done));
    return done.status == SW_OK ? bits : 0;
}

RANKS_TEST(a_team_may_be_any_ranks_in_any_order, 5)
{
    const uint32_t ranks[] = {3, 0, 4, 1};
    uint32_t own = index_of(ranks, 4, self->rank);
    sw_team_t team;
    if (self->rank == 4)
        nap_ms(50); /* so that the others' frames come before it has the team */
    if (own < 4) {
        assert_ok(sw_team_create(self->domain, ranks, 4, 0, &team));
        try_forms(self, team, own, 1, 32, 100000);
        assert_ok(sw_team_free(self->domain, team));
    }
}

RANKS_TEST(bad_lists_are_refused, 2)
{
    sw_team_t team;
    uint32_t own = self->rank;
    assert_fails(sw_team_create(self->domain, &own, 0, 0, &team), SW_ERR_INVALID, "from 1 to");
    assert_fails(sw_team_create(self->domain, NULL, 1, 0, &team), SW_ERR_INVALID, "null");
    assert_fails(sw_team_create(self->domain, (uint32_t[]){own, own}, 2, 0, &team), SW_ERR_INVALID,
                 "twice");
    assert_fails(sw_team_create(self->domain, (uint32_t[]){own, 2}, 2, 0, &team), SW_ERR_INVALID,
                 "rank 2 is not among");
    assert_fails(sw_team_create(self->domain, &(uint32_t){1 - own}, 1, 0, &team), SW_ERR_INVALID,
                 "not in the team");
    assert_ok(sw_team_create(self->domain, &own, 1, 0, &team));
    assert_int_equal(members(self, team), 1u << own);
    assert_int_equal(sw_team_slice(team, 0, 1, 1).ranks, 0);
    assert_ok(sw_team_free(self->domain, team));
    assert_fails(sw_team_free(self->domain, team), SW_ERR_INVALID, "not yet freed");
    assert_ok(sw_barrier(self->queue, team, 0, 0));
    finish_as(self->queue, SW_ERR_INVALID, "not yet freed");
}

/* No rank waits for another to free it, so one is often in the next team of that name already. */
RANKS_TEST(a_freed_team_leaves_nothing_and_may_be_made_again, 3)
{
    unsigned mappings = 0;
    unsigned descriptors = 0;
    pid_t worker = worker_pid(self->worker);
    for (uint32_t round = 0; round < 200; round++) {
        sw_team_t team = sw_team_all(self->domain);
        if (round % 2)
            assert_ok(sw_team_create(self->domain, (uint32_t[]){2, 0, 1}, 3, round % 3, &team));
        assert_int_equal(members(self, team), 7);
        assert_ok(sw_team_free(self->domain, team));
        if (round == 10) {
            mappings = count_shared_mappings(worker);
            descriptors = count_descriptors(worker);
        }
    }
    assert_in_range(count_shared_mappings(worker), 0, mappings);
    assert_in_range(count_descriptors(worker), 0, descriptors);
}

RANKS_TEST(one_team_too_many_fails_only_that_call, 3)
{
    enum { TEAMS = 4096 };
    sw_team_t all = sw_team_all(self->domain);
    sw_team_t first_two = sw_team_slice(all, 0, 1, 2);
    sw_team_t outer_two = sw_team_slice(all, 0, 2, 2);
    for (uint32_t done = 0; self->rank < 2 && first_two.channel < TEAMS;) {
        assert_ok(sw_barrier(self->queue, first_two, 0, 0));
        for (first_two.channel++; first_two.channel % 128 == 0 && done < first_two.channel; done++)
            finish(self->queue);
    }
    if (self->rank == 1)
        return;
    assert_ok(sw_barrier(self->queue, outer_two, 0, 0));
    finish_as(self->queue, SW_ERR_LIMIT, "rank 0 of the team: a worker takes part in at most 4096");
    if (self->rank == 0)
        assert_ok(sw_team_free(self->domain, sw_team_slice(all, 0, 1, 2)));
    assert_int_equal(members(self, outer_two), 5);
}

/* ---- Shrinking ------------------------------------------------------------------------------ */

static void leave_without_a_word(rank_t *self)
{
    pid_t worker = worker_pid(self->worker);
    if (worker != getpid())
        kill(worker, SIGKILL);
    _exit(0);
}

/* The last rank dies first. Then ranks 0 and 1, which lead in turn, die at chosen moments of the
 * agreement. The survivors shrink until a collective succeeds, and so must agree at every step. */
static void lose_leaders(rank_t *self, uint64_t seed)
{
    sw_team_t team = sw_team_all(self->domain);
    uint32_t ranks[8] = {0};
    uint32_t survivors = (1u << (self->size - 1)) - 4;
    assert_int_equal(members(self, team), (1u << self->size) - 1);
    if (self->rank == self->size - 1)
        leave_without_a_word(self);
    seed = seed * 2 + self->rank;
    for (unsigned shrinks = 0; members(self, team) != survivors; shrinks++) {
        assert_in_range(shrinks, 0, 2);
        assert_ok(sw_team_shrink(self->queue, team, &team, ranks, 0, 0));
        sw_completion_t done;
        for (uint64_t polls = next_random(&seed) % 24; self->rank < 2; polls--) {
            if (polls == 0 || sw_poll(self->queue, &done) == SW_OK)
                leave_without_a_word(self);
            usleep(50);
        }
        finish(self->queue);
        assert_true(index_of(ranks, team.ranks, self->rank) < team.ranks);
    }
    assert_int_equal(team.ranks, self->size - 3);
    for (uint32_t i = 0; i < team.ranks; i++)
        assert_int_equal(ranks[i], i + 2);
    try_forms(self, team, self->rank - 2, 1, 16, 1000);
    self->domain = NULL;
}

static uint64_t round_seed;

static void lose_leaders_body(rank_t *self)
{
    lose_leaders(self, round_seed);
}

static void survivors_agree_while_their_leaders_die(void **state)
{
    for (round_seed = 0; round_seed < env_number("ROUNDS", 4); round_seed++)
        run_ranks(6, *state, lose_leaders_body);
}

/* Nobody is lost, and the others are waiting in a collective. */
RANKS_TEST(shrinking_ends_the_old_teams_collectives, 3)
{
    sw_team_t all = sw_team_all(self->domain);
    sw_team_t team;
    if (self->rank != 1) {
        assert_ok(sw_barrier(self->queue, all, 0, 0));
        finish_as(self->queue, SW_ERR_CLOSED, "rank 1 of the team: it is shrinking the team");
    }
    assert_ok(sw_team_shrink(self->queue, all, &team, NULL, 0, 0));
    finish(self->queue);
    assert_int_equal(members(self, team), 7);
    assert_int_equal(members(self, all), 0);
    assert_ok(sw_team_free(self->domain, all));
    assert_ok(sw_team_free(self->domain, team));
    assert_int_equal(members(self, all), 7);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(a_team_may_be_any_ranks_in_any_order, PROCESS, SHM),
        ON(a_team_may_be_any_ranks_in_any_order, THREAD, TCP),
        ON(bad_lists_are_refused, PROCESS, SHM),
        ON(a_freed_team_leaves_nothing_and_may_be_made_again, ADAPTIVE, SHM),
        ON(a_freed_team_leaves_nothing_and_may_be_made_again, PROCESS, TCP),
        ON(one_team_too_many_fails_only_that_call, THREAD, SHM),
        ON(survivors_agree_while_their_leaders_die, INLINE, SHM),
        ON(survivors_agree_while_their_leaders_die, PROCESS, SHM),
        ON(survivors_agree_while_their_leaders_die, ADAPTIVE, TCP),
        ON(shrinking_ends_the_old_teams_collectives, PROCESS, SHM),
    };
    return RUN_TESTS(tests);
}
