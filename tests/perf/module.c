/* Tests added by a module: one with known times, and one whose set-up fails on the last rank. */
#include "perf/perf.h"

/* Of every hundred iterations, 98 take 10 us and 2 take 1000 us. */
static void round_known(perf_run_t *run, uint64_t count)
{
    for (uint64_t number = 0; number < count; number++) {
        double seconds = number % 100 < 98 ? 10e-6 : 1000e-6;
        perf_sample(run, (uint64_t)(seconds * perf_ticks_per_second()));
        run->seconds += seconds;
    }
    perf_figure(run, "count", (double)count);
}

static const perf_test_t known = {.name = "known",
                                  .summary = "known times",
                                  .flags = PERF_SOLO | PERF_ROUND_TRIP,
                                  .round = round_known};
PERF_TEST(known)

static void setup_unlucky(perf_run_t *run)
{
    if (run->rank == run->ranks - 1 && run->size > 8)
        perf_fail(run, "no <luck>");
}

static const perf_test_t unlucky = {.name = "unlucky",
                                    .summary = "fails past 8 bytes",
                                    .flags = PERF_GROUP,
                                    .setup = setup_unlucky,
                                    .round = round_known};
PERF_TEST(unlucky)
