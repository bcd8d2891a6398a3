/* Every kind of collective, at any size, in any memory. SEED and CASES make it try others. */
#include "forms.h"

static void try_all(rank_t *self, size_t most)
{
    try_forms(self, sw_team_all(self->domain), self->rank, env_number("SEED", 0) * 100 + self->size,
              (unsigned)env_number("CASES", 128), most);
}

RANKS_TEST(one_rank, 1)
{
    try_all(self, 600000);
}

RANKS_TEST(two_ranks, 2)
{
    try_all(self, 1500000);
}

RANKS_TEST(five_ranks, 5)
{
    try_all(self, 700000);
}

RANKS_TEST(eleven_ranks, 11)
{
    try_all(self, 100000);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(one_rank, PROCESS, SHM),    ON(two_ranks, INLINE, SHM),   ON(two_ranks, PROCESS, TCP),
        ON(five_ranks, ADAPTIVE, SHM), ON(five_ranks, PROCESS, SHM), ON(five_ranks, INLINE, TCP),
        ON(eleven_ranks, THREAD, SHM), ON(eleven_ranks, INLINE, TCP)};
    return RUN_TESTS(tests);
}
