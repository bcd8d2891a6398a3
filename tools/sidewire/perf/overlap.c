/* How much of an exchange hides behind computation, as the OSU benchmarks define it: the exchange
 * is timed alone, and then with a computation as long as itself between posting and waiting. */
#include "perf/layout.h"

enum { TAG = 1 };

static uint64_t exchange(perf_run_t *run, uint64_t number, uint64_t compute)
{
    const layout_t *layout = run->state;
    sw_peer_t peer = run->first_peer + (run->rank ^ 1);
    message_write(run, layout, layout->out->address, number);
    perf_barrier(run, 0);

    uint64_t begun = perf_ticks();
    perf_must(run,
              sw_recv(run->queue, peer, TAG, SW_TAG_EXACT, layout->in->address, run->size, 0, 0),
              "cannot receive");
    perf_must(run, sw_send(run->queue, peer, TAG, layout->out->address, run->size, 0, 0),
              "cannot send");
    for (uint64_t posted = perf_ticks(); perf_ticks() - posted < compute;) {
    }
    sw_completion_t done;
    perf_wait(run, &done);
    perf_wait(run, &done);
    uint64_t took = perf_ticks() - begun;
    message_check(run, layout, run->rank ^ 1, layout->in->address, number);
    return took;
}

static void round_overlap(perf_run_t *run, uint64_t count)
{
    double ticks_per_ns = perf_ticks_per_second() / 1e9;
    uint64_t alone = 0;
    for (uint64_t number = 0; number < count; number++) {
        uint64_t took = exchange(run, number, 0);
        perf_sample(run, took);
        alone += took;
    }
    double each = (double)alone / (double)count;
    double compute = (double)perf_barrier(run, (uint64_t)(each / ticks_per_ns)) * ticks_per_ns;
    uint64_t both = 0;
    for (uint64_t number = count; number < 2 * count; number++)
        both += exchange(run, number, (uint64_t)compute);

    double hidden = 1 - ((double)both / (double)count - compute) / each;
    run->seconds = (double)alone / perf_ticks_per_second();
    perf_figure(run, "overlap_percent", hidden > 0 ? 100 * hidden : 0);
    perf_figure(run, "with_compute_us", (double)both / (double)count / ticks_per_ns / 1e3);
}

static void setup(perf_run_t *run)
{
    layout_create(run, LAYOUT_SINGLE);
    run->per_iteration = 1;
}

static void verify(perf_run_t *run, uint64_t count)
{
    layout_expect(run, run->rank ^ 1, 2 * count);
}

static const perf_test_t overlap = {
    .name = "overlap",
    .summary = "an exchange alone, and how much of it hides behind computation",
    .flags = PERF_TOUCHES,
    .setup = setup,
    .prepare = layout_prepare,
    .round = round_overlap,
    .verify = verify};
PERF_TEST(overlap)
