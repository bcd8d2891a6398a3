/* Jobs so large that some ranks relay the join for others. */
#include "support/processes.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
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

static bool lagging;
static unsigned late_reads;

/* The library's calls come here. */
__attribute__((visibility("default"))) ssize_t recv(int fd, void *buf, size_t n, int flags)
{
    if (lagging) {
        late_reads++;
        nap_ms(20);
    }
    return recvfrom(fd, buf, n, flags, NULL, NULL);
}

/* The first result fills rank 2's socket, which then has no room for the reason. */
RANKS_TEST(a_rank_that_lags_behind_hears_who_has_left, 3)
{
    enum { BYTES = 80000 };
    static uint8_t mine[BYTES], all[3][BYTES];
    lagging = self->rank == 2;
    assert_ok(sw_domain_exchange(self->domain, mine, all, BYTES));
    assert_int_equal(late_reads > 0, lagging);
    if (self->rank != 1)
        assert_fails(sw_domain_exchange(self->domain, NULL, NULL, 0), SW_ERR_PEER_LOST,
                     "rank 1 has");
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
        ON(a_rank_that_lags_behind_hears_who_has_left, INLINE, SHM),
        ON(a_rank_that_is_missing_behind_a_relay_is_named_everywhere, INLINE, SHM),
    };
    return RUN_TESTS(tests);
}
