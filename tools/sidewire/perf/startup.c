/* How long a new worker takes to answer its first command. */
#include "perf/layout.h"

static void round_start(perf_run_t *run, uint64_t count)
{
    uint64_t starting = 0;
    uint64_t stopping = 0;
    uint64_t *reply = run->state;
    for (uint64_t number = 0; number < count; number++) {
        uint64_t stamp = stamp_of(run, number);
        uint64_t begun = perf_ticks();
        sw_worker_t *worker;
        sw_queue_t *queue;
        uint32_t plugin;
        sw_completion_t done;
        perf_must(run, sw_worker_create(run->worker_options, &worker), "cannot start a worker");
        perf_must(run, sw_queue_create(worker, NULL, &queue), "cannot create a queue");
        perf_must(run, sw_worker_plugin(worker, "loopback", &plugin), "cannot find a plugin");
        perf_must(run,
                  sw_call(queue, SW_PEER_NONE, plugin, 0, &stamp, sizeof stamp, reply,
                          sizeof *reply, 0, 0),
                  "cannot call");
        perf_must(run, sw_wait(queue, -1, &done), "no answer");
        perf_must(run, done.status, "the call failed");
        uint64_t answered = perf_ticks();
        sw_worker_destroy(worker);

        stopping += perf_ticks() - answered;
        starting += answered - begun;
        perf_sample(run, answered - begun);
        stamp_check(run, sizeof *reply, run->state, number);
    }
    run->seconds = (double)starting / perf_ticks_per_second();
    perf_figure(run, "stop_us", (double)stopping / perf_ticks_per_second() / (double)count * 1e6);
}

static void setup(perf_run_t *run)
{
    perf_state(run, sizeof(uint64_t));
}

static void verify(perf_run_t *run, uint64_t count)
{
    stamp_check(run, sizeof(uint64_t), run->state, count - 1);
}

static const perf_test_t worker_start = {.name = "worker_start",
                                         .summary = "from creating a worker to its first answer",
                                         .flags =
                                             PERF_SOLO | PERF_WORD | PERF_NO_GPU | PERF_NO_LINK,
                                         .setup = setup,
                                         .round = round_start,
                                         .verify = verify};
PERF_TEST(worker_start)
