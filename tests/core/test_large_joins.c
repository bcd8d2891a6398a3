/* Jobs so large that some ranks relay the join for others. */
#include "support/processes.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { RANKS = SANITIZED ? 72 : 131, RELAYED = 70 };

RANKS_TEST(no_rank_holds_a_descriptor_for_every_other, RANKS)
{
    enum { BYTES = 2000 }; /* so that a relay's share takes several messages */
    static uint8_t all[RANKS][BYTES];
    uint8_t mine[BYTES];
    assert_in_range(count_descriptors(getpid()), 0, 100);
    fill_pattern(mine, BYTES, self->rank);
    assert_ok(sw_domain_exchange(self->domain, mine, all, BYTES));
    for (uint32_t rank = 0; rank < RANKS; rank++)
        assert_true(has_pattern(all[rank], BYTES, rank));

    if (self->rank != RELAYED)
        assert_fails(sw_domain_exchange(self->domain, NULL, NULL, 0), SW_ERR_PEER_LOST,
                     "rank 70 has");
    sw_domain_leave(self->domain);
    self->domain = NULL;
}

static void set_number(const char *name, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%u", (unsigned)number);
    setenv(name, text, 1);
}

ALONE_TEST(a_rank_that_is_missing_behind_a_relay_is_named_everywhere)
{
    enum { SIZE = 67, MISSING = 65 };
    pid_t pids[SIZE] = {0};
    int gate[2];
    assert_int_equal(pipe(gate), 0);
    set_number("SIDEWIRE_JOB", (uint64_t)getpid());
    set_number("SIDEWIRE_JOIN_TIMEOUT_MS", allowing_for_load(1000));
    set_number("WORLD_SIZE", SIZE);
    setenv("MASTER_ADDR", "localhost", 1);
    for (unsigned rank = 0; rank < SIZE; rank++) {
        if (rank == MISSING || (pids[rank] = fork_child()) != 0)
            continue;
        sw_worker_t *worker;
        sw_domain_t *domain;
        set_number("RANK", rank);
        assert_ok(sw_worker_create(options, &worker));
        close(gate[1]);
        assert_int_equal(read(gate[0], &(char){0}, 1), 0); /* until all have come this far */
        assert_fails(sw_domain_join(worker, NULL, &domain), SW_ERR_TIMEOUT, "rank 65 did not join");
        _exit(0);
    }
    close(gate[1]);
    for (unsigned rank = 0; rank < SIZE; rank++)
        if (rank != MISSING)
            assert_int_equal(reap(pids[rank]), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(no_rank_holds_a_descriptor_for_every_other, INLINE, SHM),
        ON(a_rank_that_is_missing_behind_a_relay_is_named_everywhere, INLINE, SHM),
    };
    return RUN_TESTS(tests);
}
