/* The plugin interface, through the plugins in plugins/. */
#include "exerciser.h"
#include "support/pair.h"

#include <sidewire/plugin.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    sw_worker_t *worker;
    sw_queue_t *queue;
    uint32_t plugin;
} caller_t;

static sw_worker_options_t with_exerciser(const sw_worker_options_t *options)
{
    static const char *const plugins[] = {"exerciser", NULL};
    sw_worker_options_t changed = *options;
    changed.plugins = plugins;
    return changed;
}

static caller_t caller_on(sw_worker_t *worker)
{
    caller_t caller = {.worker = worker};
    assert_ok(sw_queue_create(worker, NULL, &caller.queue));
    assert_ok(sw_worker_plugin(worker, "exerciser", &caller.plugin));
    return caller;
}

static caller_t start(const sw_worker_options_t *options)
{
    sw_worker_options_t changed = with_exerciser(options);
    sw_worker_t *worker;
    assert_ok(sw_worker_create(&changed, &worker));
    return caller_on(worker);
}

/* The cookie is the number. */
static void call(const caller_t *caller, sw_peer_t peer, uint32_t op, int64_t number, void *reply,
                 size_t capacity)
{
    exercise_t args = {number, "100% as asked"};
    assert_ok(sw_call(caller->queue, peer, caller->plugin, op, &args, sizeof args, reply, capacity,
                      0, (uint64_t)number));
}

ALONE_TEST(commands_finish_in_any_order_or_are_canceled)
{
    enum { COUNT = 100, CANCELED = 37 };
    caller_t caller = start(options);
    uint64_t replies[COUNT] = {0};
    for (int i = 0; i < COUNT; i++)
        call(&caller, SW_PEER_NONE, HOLD, i, &replies[i], sizeof replies[i]);
    assert_ok(sw_cancel(caller.queue, CANCELED));
    assert_int_equal(finish_as(caller.queue, SW_ERR_CANCELED, "let go").cookie, CANCELED);

    call(&caller, SW_PEER_NONE, RELEASE, COUNT, NULL, 0);
    for (int i = COUNT - 1; i >= 0; i -= i == CANCELED + 1 ? 2 : 1) {
        assert_int_equal(finish(caller.queue).cookie, i);
        assert_int_equal(replies[i], i);
    }
    assert_int_equal(finish(caller.queue).cookie, COUNT);
    call(&caller, SW_PEER_NONE, HOLD, 0, NULL, 0); /* open when the worker stops */
    sw_worker_destroy(caller.worker);
}

/* Together they are many times what the completion ring holds. */
ALONE_TEST(large_replies_arrive_whole)
{
    enum { COUNT = 200 };
    caller_t caller = start(options);
    uint8_t(*replies)[SW_MAX_CALL] = calloc(COUNT, SW_MAX_CALL);
    uint8_t expected[SW_MAX_CALL];
    for (size_t i = 0; i < sizeof expected; i++)
        expected[i] = (uint8_t)i;
    for (int i = 0; i < COUNT; i++)
        call(&caller, SW_PEER_NONE, FILL, SW_MAX_CALL - i, replies[i], SW_MAX_CALL);
    nap_ms(10);
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(finish(caller.queue).length, SW_MAX_CALL - i);
        assert_memory_equal(replies[i], expected, SW_MAX_CALL - i);
    }

    memset(replies[0], 0xee, SW_MAX_CALL);
    call(&caller, SW_PEER_NONE, FILL, 5000, replies[0], 100);
    assert_int_equal(finish_as(caller.queue, SW_ERR_TRUNCATED, "did not fit").length, 5000);
    assert_memory_equal(replies[0], expected, 100);
    assert_int_equal(replies[0][100], 0xee);
    call(&caller, SW_PEER_NONE, FILL, SW_MAX_CALL + 1, replies[0], SW_MAX_CALL);
    finish_as(caller.queue, SW_ERR_LIMIT, "16384");
    sw_worker_destroy(caller.worker);
    free(replies);
}

/* Were each turn a nap of a millisecond, this would outlast the test's patience. */
ALONE_TEST(a_busy_plugin_is_polled_without_pause)
{
    setenv("SIDEWIRE_SPIN_US", "100000", 1); /* a yield on a loaded machine is as slow as a nap */
    caller_t caller = start(options);
    call(&caller, SW_PEER_NONE, COUNTDOWN, 2 * PATIENCE_MS, NULL, 0);
    finish(caller.queue);
    sw_worker_destroy(caller.worker);

    setenv("SIDEWIRE_SPIN_US", "0", 1);
    caller = start(options);
    call(&caller, SW_PEER_NONE, COUNTDOWN, 50, NULL, 0);
    finish(caller.queue);
    sw_worker_destroy(caller.worker);
}

ALONE_TEST(a_failure_fails_one_command)
{
    caller_t caller = start(options);
    call(&caller, SW_PEER_NONE, RETURN, SW_ERR_RANGE, NULL, 0);
    assert_string_equal(finish_as(caller.queue, SW_ERR_RANGE, NULL).message, "100% as asked");
    call(&caller, SW_PEER_NONE, RETURN, SW_ERR_AGAIN, NULL, 0);
    finish_as(caller.queue, SW_ERR_INVALID, "SW_ERR_AGAIN");
    call(&caller, SW_PEER_NONE, 255, 0, NULL, 0);
    finish_as(caller.queue, SW_ERR_INVALID, "no command 255");
    call(&caller, 1234, FILL, 0, NULL, 0);
    finish_as(caller.queue, SW_ERR_INVALID, "peer 1234");
    assert_ok(sw_call(caller.queue, SW_PEER_NONE, caller.plugin + 1, 0, NULL, 0, NULL, 0, 0, 0));
    finish_as(caller.queue, SW_ERR_NOT_FOUND, "no plugin");
    call(&caller, SW_PEER_NONE, FILL, 0, NULL, 0);
    finish(caller.queue);
    sw_worker_destroy(caller.worker);
}

ALONE_TEST(a_crash_or_a_hang_ends_only_its_worker)
{
    sw_worker_options_t impatient = *options;
    impatient.timeout_ms = (uint32_t)allowing_for_load(400);
    caller_t crashing = start(options);
    caller_t hanging = start(&impatient);
    caller_t bystander = start(options);
    call(&crashing, SW_PEER_NONE, HOLD, 1, NULL, 0);
    call(&crashing, SW_PEER_NONE, CRASH, 2, NULL, 0);
    call(&hanging, SW_PEER_NONE, HANG, 3, NULL, 0);
    for (int i = 0; i < 2; i++)
        finish_as(crashing.queue, SW_ERR_WORKER_LOST, "signal 6");
    finish_as(hanging.queue, SW_ERR_WORKER_LOST, "silent");
    call(&bystander, SW_PEER_NONE, FILL, 0, NULL, 0);
    finish(bystander.queue);
    sw_worker_destroy(crashing.worker);
    sw_worker_destroy(hanging.worker);
    sw_worker_destroy(bystander.worker);
}

static void expect_refusal(const sw_worker_options_t *options, const char *name, sw_status_t status,
                           const char *text)
{
    sw_worker_options_t changed = *options;
    changed.plugins = (const char *const[]){"loopback", name, NULL};
    sw_worker_t *worker = NULL;
    assert_fails(sw_worker_create(&changed, &worker), status, text);
    assert_null(worker);
}

ALONE_TEST(a_plugin_that_cannot_load_is_named)
{
    expect_refusal(options, "absent", SW_ERR_NOT_FOUND, "absent.so in " PLUGIN_DIR);
    expect_refusal(options, "../plugins/exerciser", SW_ERR_INVALID, "not a plugin name");
    expect_refusal(options, "hollow", SW_ERR_INVALID, "undefined symbol: sw_plugin");
    expect_refusal(options, "misnamed", SW_ERR_INVALID, "name of its file");
    if (options->placement == SW_WORKER_PROCESS)
        expect_refusal(options, "explosive", SW_ERR_WORKER_LOST, "signal 6");
    setenv("EXERCISER_STAYS_SHUT", "1", 1);
    expect_refusal(options, "exerciser", SW_ERR_UNSUPPORTED, "did not open: it was told not to");
}

static void exchange_frames(rank_t *self)
{
    enum { FRAMES = 600 };
    caller_t caller = caller_on(self->worker);
    pid_t pids[2];
    pid_t mine = worker_pid(self->worker);
    assert_ok(sw_domain_exchange(self->domain, &mine, pids, sizeof mine));
    for (uint32_t rank = 0; rank < 2; rank++) {
        pid_t blob[SW_MAX_BLOB / sizeof(pid_t)];
        call(&caller, SW_PEER_NONE, BLOB, sw_domain_peer(self->domain, rank), blob, sizeof blob);
        assert_int_equal(finish(caller.queue).length, SW_MAX_BLOB);
        assert_int_equal(blob[0], pids[rank]);
        assert_int_equal(blob[SW_MAX_BLOB / sizeof(pid_t) - 1], pids[rank]);
    }
    call(&caller, self->other, STREAM, FRAMES, NULL, 0);
    assert_ok(sw_flush(caller.queue, 0, 0));
    assert_int_equal(finish(caller.queue).value, FRAMES);
    finish(caller.queue);
}

static void blobs_and_frames_reach_the_other_rank(void **state)
{
    sw_worker_options_t options = with_exerciser(*state);
    run_ranks(2, &options, exchange_frames);
}

ALONE_TEST(an_abandoned_frame_leaves_no_trace)
{
    sw_worker_options_t loaded = with_exerciser(options);
    end_t end = pair_start(&loaded, serve_until_closed);
    caller_t caller = caller_on(end.worker);
    for (int i = 0; i < 2; i++) {
        call(&caller, end.peer, ABANDON, 1, NULL, 0);
        assert_int_equal(finish(caller.queue).value, 1);
    }
    pair_finish(&end, 0);
}

static void expect_any_end(end_t *end)
{
    sw_completion_t done;
    assert_ok(sw_peer_watch(end->queue, end->peer, 0, 0));
    assert_ok(sw_wait(end->queue, PATIENCE_MS, &done));
    assert_int_not_equal(done.status, SW_ERR_CLOSED);
}

ALONE_TEST(a_frame_that_cannot_be_delivered_ends_the_peer)
{
    sw_worker_options_t loaded = with_exerciser(options);
    end_t without = pair_fork(options, 0, expect_any_end);
    end_t with = pair_fork(&loaded, 0, expect_any_end);
    pair_connect(&without, &loaded);
    with.worker = without.worker;
    pair_connect(&with, NULL);

    caller_t caller = caller_on(with.worker);
    call(&caller, without.peer, STREAM, 1, NULL, 0);
    finish_as(caller.queue, SW_ERR_NOT_FOUND, "only one end has loaded");
    call(&caller, with.peer, OVERSIZE, 0, NULL, 0);
    finish_as(caller.queue, SW_ERR_LIMIT, "no link can carry");
    pair_finish(&with, 0);
    assert_int_equal(reap(without.their_program), 0);
}

static void join_while_one_withholds(rank_t *self)
{
    sw_worker_options_t options = with_exerciser(self->options);
    options.env = (const char *const[]){self->rank == 1 ? "EXERCISER_WITHHOLDS=1" : NULL, NULL};
    sw_worker_t *worker;
    sw_domain_t *domain;
    assert_ok(sw_worker_create(&options, &worker));
    assert_fails(sw_domain_join(worker, NULL, &domain), SW_ERR_UNSUPPORTED,
                 "rank 1 failed: plugin exerciser cannot publish: it was told not to");
    sw_worker_destroy(worker);
}

static void a_plugin_that_cannot_publish_fails_every_rank(void **state)
{
    run_ranks(3, *state, join_while_one_withholds);
}

int main(int argc, char **argv)
{
    setenv("SIDEWIRE_PLUGIN_PATH", PLUGIN_DIR, 1);
    const struct CMUnitTest tests[] = {
        EACH_PLACEMENT(commands_finish_in_any_order_or_are_canceled, SHM),
        EACH_PLACEMENT(large_replies_arrive_whole, SHM),
        EACH_PLACEMENT(a_busy_plugin_is_polled_without_pause, SHM),
        EACH_PLACEMENT(a_failure_fails_one_command, SHM),
        ON(a_crash_or_a_hang_ends_only_its_worker, PROCESS, SHM),
        EACH_PLACEMENT(a_plugin_that_cannot_load_is_named, SHM),
        EVERYWHERE(blobs_and_frames_reach_the_other_rank),
        ON(an_abandoned_frame_leaves_no_trace, INLINE, SHM),
        ON(a_frame_that_cannot_be_delivered_ends_the_peer, PROCESS, SHM),
        ON(a_frame_that_cannot_be_delivered_ends_the_peer, INLINE, TCP),
        ON(a_plugin_that_cannot_publish_fails_every_rank, PROCESS, SHM),
    };
    return RUN_TESTS(tests);
}
