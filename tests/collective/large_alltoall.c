/* Simulates an alltoall of one word on 1,024 hosts of 64 ranks, which takes minutes. Its windows
 * and messages would fill 32 GiB, so the simulator is compiled to store a quarter of that. */
#include "simulator.h"
#include "support/harness.h"

static void every_rank_gets_a_word_from_every_other(void **state)
{
    (void)state;
    sw_topology_t topology = place(1024, 64, 0);
    cost_t cost = report(&topology, "alltoall", (scenario_t){SW_ALLTOALL, .bytes = 4});
    assert_in_range(cost.steps, 1, 10);
    sw_topology_free(&topology);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_rank_gets_a_word_from_every_other)};
    return RUN_TESTS(tests);
}
