/* The schedules for more hosts than any test could start, and for any placing of the ranks. With
 * WHOLE=1, it also takes the cases that need minutes. */
#include "simulator.h"
#include "support/harness.h"

enum { KIB = 1024, MIB = 1024 * KIB };

static void any_ranks_on_any_hosts(void **state)
{
    (void)state;
    static const sw_collective_t kinds[] = {
        SW_BROADCAST, SW_REDUCE, SW_ALLREDUCE, SW_REDUCE_SCATTER, SW_ALLGATHER,
        SW_ALLTOALL,  SW_SCAN,   SW_EXSCAN,    SW_GATHER,         SW_SCATTER};
    uint64_t seed = env_number("SEED", 1);
    for (uint64_t i = 0; i < env_number("CASES", SANITIZED ? 100 : 400); i++) {
        uint32_t hosts = (uint32_t)(1 + next_random(&seed) % (i % 3 ? 5 : 19));
        uint32_t each = (uint32_t)(i % 7 < 2 ? 1 : 1 + next_random(&seed) % 6);
        sw_topology_t topology = place(hosts, each, next_random(&seed) % 2 * seed);
        scenario_t scenario = {kinds[i % sw_count(kinds)], .ordered = next_random(&seed) % 2,
                               .seed = seed, .agreed = seed % 3 > 0};
        if (scenario.kind <= SW_REDUCE || scenario.kind >= SW_GATHER)
            scenario.root = (uint32_t)(next_random(&seed) % topology.ranks);
        uint64_t words = 4 * MIB / topology.ranks >> next_random(&seed) % 16;
        if (sw_kind_deals(scenario.kind) || sw_kind_collects(scenario.kind))
            words /= topology.ranks;
        scenario.bytes = 4 * (1 + next_random(&seed) % (words + 1));
        simulate(&topology, scenario);
        sw_topology_free(&topology);
    }
}

static void long_vectors_cross_as_seldom_as_they_can(void **state)
{
    (void)state;
    const uint64_t bytes = 2 * MIB;
    for (uint32_t hosts = 4; hosts <= 7; hosts += 3) {
        sw_topology_t topology = place(hosts, 2, 0);
        uint64_t others = bytes * (hosts - 1) / hosts + 64;
        uint64_t block = bytes / topology.ranks & -4;
        assert_in_range(simulate(&topology, (scenario_t){SW_ALLREDUCE, .bytes = bytes}).host_bytes,
                        1, 2 * others);
        assert_in_range(
            simulate(&topology, (scenario_t){SW_ALLREDUCE, 0, bytes, .ordered = true}).host_bytes,
            1, 2 * bytes);
        assert_in_range(
            simulate(&topology, (scenario_t){SW_BROADCAST, 3, .bytes = bytes}).host_bytes, 1,
            bytes);
        assert_in_range(simulate(&topology, (scenario_t){SW_ALLGATHER, .bytes = block}).host_bytes,
                        1, others);
        assert_in_range(
            simulate(&topology, (scenario_t){SW_REDUCE_SCATTER, .bytes = block}).host_bytes, 1,
            others);
        sw_topology_free(&topology);
    }
}

/* A window of 16 ranks has room for only 10 KiB of each block. */
static void long_blocks_cross_in_long_messages(void **state)
{
    (void)state;
    for (uint32_t each = 4; each <= 16; each *= 2) {
        sw_topology_t topology = place(2, each, 0);
        scenario_t scenario = {SW_ALLTOALL, .bytes = 240 * KIB + 4, .seed = each};
        assert_in_range(simulate(&topology, scenario).messages, each, 2 * each);
        sw_topology_free(&topology);
    }
}

/* With 8 ranks or more, every round of such an alltoall uses the same window. */
static void many_ranks_of_a_host_reuse_one_window(void **state)
{
    (void)state;
    for (uint32_t ranks = 7; ranks <= 16; ranks++) {
        sw_topology_t topology = place(1, ranks, 0);
        scenario_t scenario = {SW_ALLTOALL, .bytes = (MIB / ranks - 100) & -4, .seed = ranks};
        cost_t cost = simulate(&topology, scenario);
        assert_int_equal(cost.messages, 0);
        assert_true(cost.rounds > 1);
        assert_int_equal(cost.windows, ranks >= 8 ? 1 : 2);
        sw_topology_free(&topology);
    }
}

static void a_thousand_hosts_of_sixty_four_ranks(void **state)
{
    (void)state;
    enum { DOUBLINGS = 10, LINKS = 2 * DOUBLINGS, ROOT = 4321, LONG = 4 * KIB };
    static const struct {
        const char *name;
        scenario_t scenario;
        uint64_t steps;
        bool slow;
    } rows[] = {
        {"allreduce, any order", {SW_ALLREDUCE, .bytes = 8}, .steps = DOUBLINGS},
        {"allreduce, any order", {SW_ALLREDUCE, .bytes = LONG}, .steps = 2 * DOUBLINGS},
        {"allreduce, any order", {SW_ALLREDUCE, .bytes = 256 * KIB}, 2 * DOUBLINGS, true},
        {"allreduce, rank order", {SW_ALLREDUCE, 0, 8, .ordered = true}, DOUBLINGS, true},
        {"allreduce, rank order", {SW_ALLREDUCE, 0, LONG, .ordered = true}, 2 * DOUBLINGS, true},
        {"reduce, any order", {SW_REDUCE, ROOT, .bytes = LONG}, 2 * DOUBLINGS, true},
        {"broadcast", {SW_BROADCAST, ROOT, .bytes = 8}, .steps = DOUBLINGS},
        {"broadcast, agreed", {SW_BROADCAST, ROOT, 8, .agreed = true}, .steps = DOUBLINGS},
        {"broadcast", {SW_BROADCAST, ROOT, .bytes = 256 * KIB}, DOUBLINGS, true},
        {"gather", {SW_GATHER, ROOT, .bytes = 8}, .steps = DOUBLINGS},
        {"scatter", {SW_SCATTER, ROOT, .bytes = 8}, .steps = DOUBLINGS},
        {"scan", {SW_SCAN, 0, 8, .ordered = true}, .steps = 1023},
        {"allgather", {SW_ALLGATHER, .bytes = 4}, DOUBLINGS, true},
        {"reduce-scatter, any order", {SW_REDUCE_SCATTER, .bytes = 4}, DOUBLINGS, true}};
    bool whole = env_number("WHOLE", 0);
    sw_topology_t topology = place(1024, SANITIZED ? 5 : 64, 0);
    print_message("| Collective | Hosts x ranks | Block, B | Links of a rank | Steps | B from a "
                  "rank | B from a host |\n");
    for (size_t i = 0; i < sw_count(rows); i++) {
        if (rows[i].slow && !whole)
            continue;
        cost_t cost = report(&topology, rows[i].name, rows[i].scenario);
        assert_in_range(cost.links, 1, LINKS);
        assert_in_range(cost.steps, 1, rows[i].steps);
    }
    sw_topology_free(&topology);
    topology = place(whole ? 1024 : 100, 1, 0); /* the whole size takes a minute */
    uint64_t doublings = (uint64_t)__builtin_ctzll(sw_power_of_two(topology.hosts));
    cost_t lone = report(&topology, "allreduce, rank order",
                         (scenario_t){SW_ALLREDUCE, 0, LONG, .ordered = true});
    assert_in_range(lone.links, 1, 2 * doublings);
    assert_in_range(lone.steps, 1, 2 * doublings);
    sw_topology_free(&topology);
    topology = place(8, 64, 0); /* large_alltoall.c has the whole size */
    assert_in_range(report(&topology, "alltoall", (scenario_t){SW_ALLTOALL, .bytes = 4}).links, 1,
                    2);
    sw_topology_free(&topology);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_ranks_on_any_hosts),
                                       cmocka_unit_test(long_vectors_cross_as_seldom_as_they_can),
                                       cmocka_unit_test(long_blocks_cross_in_long_messages),
                                       cmocka_unit_test(many_ranks_of_a_host_reuse_one_window),
                                       cmocka_unit_test(a_thousand_hosts_of_sixty_four_ranks)};
    return RUN_TESTS(tests);
}
