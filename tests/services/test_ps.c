/* `sidewire ps`, on jobs that are stuck in each way. */
#include "support.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static void assert_holds(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in: %s", part, text);
}

/* After the last post nobody polls, so an inline worker has no chance to report it. */
ALONE_TEST(a_stuck_receive_is_named)
{
    static const char *const placements[] = {"", "process", "thread", "inline", "adaptive"};
    sw_worker_options_t ours = *options;
    ours.id = 41;
    ours.group = 5;
    end_t end = pair_start(&ours, serve_until_closed);
    assert_ok(sw_put(end.queue, end.peer, end.their_ordinary, end.ordinary, 100000, 0, 0));
    finish(end.queue);
    assert_ok(
        sw_put(end.queue, end.peer, sw_remote_at(end.their_ordinary, PAIR_BYTES), "x", 1, 0, 0));
    finish_as(end.queue, SW_ERR_RANGE, NULL);

    nap_ms(600); /* which must not count toward the age */
    uint64_t posted = now_ms();
    assert_ok(sw_recv(end.queue, end.peer, 77, SW_TAG_EXACT, end.ordinary, 4096, 0, UINT64_MAX));
    assert_ok(
        sw_signal_wait(end.queue, SW_PEER_ANY, (uint64_t *)end.allocated, SW_CMP_EQ, 9, 0, 2));
    nap_ms(300);

    json_t *ps = ps_of(getpid());
    assert_int_equal(json_array_size(ps), 1);
    assert_string_equal(text_at(ps, "0/program"), "test_ps");
    assert_string_equal(text_at(ps, "0/placement"), placements[options->placement]);
    assert_string_equal(text_at(ps, "0/state"), "running");
    assert_string_equal(text_at(ps, "0/plugins/0"), "transfer");
    assert_int_equal(number_at(ps, "0/id"), 41);
    assert_int_equal(number_at(ps, "0/group"), 5);
    assert_int_equal(number_at(ps, "0/pid"), worker_pid(end.worker));
    assert_int_equal(number_at(ps, "0/errors"), 1);
    assert_holds(text_at(ps, "0/last_error"), "outside the region");
    assert_true(options->placement != SW_WORKER_INLINE || number_at(ps, "0/idle_ms") >= 800);

    sw_peer_info_t peer = {.size = sizeof peer};
    assert_ok(sw_peer_query(end.worker, end.peer, &peer));
    assert_string_equal(text_at(ps, "0/peers/0/name"), peer.name);
    assert_holds(text_at(ps, "0/peers/0/link"), options->link == SW_LINK_SHM ? "shm" : "tcp");
    assert_in_range(number_at(ps, "0/peers/0/sent"), 100000, 110000);
    assert_in_range(number_at(ps, "0/peers/0/received"), 1, 10000);
    assert_int_equal(number_at(ps, "0/queues/0/depth"), 1024);
    assert_int_equal(number_at(ps, "0/queues/0/pending"), 2);
    assert_int_equal(number_at(ps, "0/queues/0/bytes_out"), 100001);

    assert_string_equal(text_at(ps, "0/oldest/operation"), "recv");
    assert_string_equal(text_at(ps, "0/oldest/peer_name"), peer.name);
    assert_string_equal(text_at(ps, "0/oldest/cookie"), "18446744073709551615");
    assert_int_equal(number_at(ps, "0/oldest/tag"), 77);
    assert_int_equal(number_at(ps, "0/oldest/length"), 4096);
    assert_in_range(number_at(ps, "0/oldest/age_ms"), 200,
                    now_ms() - posted + allowing_for_load(400));
    assert_string_equal(text_at(ps, "0/queues/0/commands/1/operation"), "signal_wait");
    assert_string_equal(text_at(ps, "0/queues/0/commands/1/peer_name"), "any peer");
    assert_int_equal(number_at(ps, "0/queues/0/commands/1/tag"), 9);

    pair_finish(&end, 0);
    assert_int_equal(json_array_size(ps_of(getpid())), 0);
}

ALONE_TEST(commands_that_wait_for_a_connection_are_named)
{
    sw_worker_t *worker;
    sw_queue_t *queue;
    sw_listener_t *listener;
    sw_peer_t peer;
    assert_ok(sw_worker_create(options, &worker));
    assert_ok(sw_queue_create(worker, NULL, &queue));
    assert_ok(sw_listener_create(worker, "127.0.0.1", 0, NULL, &listener));
    assert_ok(sw_peer_create(worker, NULL, &peer, &(sw_peer_desc_t){0}));
    assert_ok(sw_listener_next(queue, listener, 0, 0));
    assert_ok(sw_peer_await(queue, peer, 0, 0));
    assert_ok(sw_peer_watch(queue, peer, 0, 0));
    json_t *ps = ps_of(getpid());
    assert_string_equal(text_at(ps, "0/queues/0/commands/0/operation"), "listener_next");
    assert_string_equal(text_at(ps, "0/queues/0/commands/1/operation"), "peer_await");
    assert_string_equal(text_at(ps, "0/queues/0/commands/2/operation"), "peer_watch");
    sw_worker_destroy(worker);
}

static sw_queue_t *start_echoing(const sw_worker_options_t *options, sw_worker_t **worker,
                                 uint32_t *plugin)
{
    sw_queue_t *queue;
    assert_ok(sw_worker_create(options, worker));
    assert_ok(sw_queue_create(*worker, NULL, &queue));
    assert_ok(sw_worker_plugin(*worker, "loopback", plugin));
    return queue;
}

ALONE_TEST(a_stopped_worker_shows_what_it_has_not_finished)
{
    sw_worker_t *worker;
    uint32_t loopback;
    sw_queue_t *queue = start_echoing(options, &worker, &loopback);
    char reply[200];
    for (uint64_t i = 0; i < 40; i++)
        assert_ok(sw_call(queue, SW_PEER_NONE, loopback, 0, "0123456789", i % 2 * 10, reply,
                          sizeof reply, i % 3 == 2 ? SW_QUIET : 0, i));
    finish(queue);
    assert_soon(number_at(ps_of(getpid()), "0/queues/0/unclaimed") == 39);

    stop_process(worker_pid(worker));
    for (uint64_t i = 100; i < 120; i++)
        assert_ok(sw_call(queue, SW_PEER_NONE, loopback, 0, NULL, 0, NULL, 0, 0, i));
    json_t *ps = ps_of(worker_pid(worker));
    assert_string_equal(text_at(ps, "0/state"), "stopped");
    assert_int_equal(number_at(ps, "0/queues/0/pending"), 20);
    assert_int_equal(number_at(ps, "0/queues/0/posted"), 60);
    assert_string_equal(text_at(ps, "0/oldest/operation"), "loopback:0");
    assert_int_equal(number_at(ps, "0/oldest/cookie"), 100);
    assert_int_equal(number_at(ps, "0/queues/0/commands/15/cookie"), 115);

    kill(worker_pid(worker), SIGKILL);
    assert_soon(strcmp(text_at(ps = ps_of(getpid()), "0/state"), "lost") == 0);
    assert_holds(text_at(ps, "0/last_error"), "signal 9");
    sw_worker_destroy(worker);
}

ALONE_TEST(a_stopped_program_with_an_odd_name_is_listed_once)
{
    pid_t child = fork_child();
    if (child == 0) {
        prctl(PR_SET_NAME, "a\"\033[2J\xff");
        sw_worker_t *worker;
        uint32_t loopback;
        static uint64_t word;
        sw_queue_t *queue = start_echoing(options, &worker, &loopback);
        assert_ok(sw_signal_wait(queue, SW_PEER_NONE, &word, SW_CMP_GE, 3, 0, 8));
        /* It inherits the descriptors, but has no worker. */
        pid_t heir = fork_child();
        if (heir == 0)
            pause();
        assert_int_equal(json_array_size(ps_of(heir)), 0);
        raise(SIGSTOP);
    }
    json_t *ps;
    assert_soon(strcmp(text_at(ps = ps_of(child), "0/state"), "stopped") == 0);
    assert_int_equal(json_array_size(ps), 1);
    assert_string_equal(text_at(ps, "0/program"), "a\"\033[2J?");

    char pid[16];
    char output[4096];
    snprintf(pid, sizeof pid, "%d", child);
    assert_int_equal(run_tool(STRINGS("ps", "--pid", pid), output, sizeof output), 0);
    assert_holds(output, "a\"?[2J? (pid");
    assert_holds(output, "signal_wait, value 3, cookie 8\n");
    kill(child, SIGKILL);
    reap(child);
    assert_int_equal(run_tool(STRINGS("ps", "--pid", pid), output, sizeof output), 0);
    assert_string_equal(output, "no workers\n");
    assert_int_equal(run_tool(STRINGS("ps", "--pid", "x"), output, sizeof output), 2);
}

ALONE_TEST(shared_and_remote_workers_name_their_service)
{
    server_t server = server_start("127.0.0.1", NULL, NULL);
    sw_worker_t *worker;
    uint32_t loopback;
    setenv("SIDEWIRE_SERVICE", server.name, 1);
    start_echoing(WORKER_OPTIONS(.plugins = STRINGS("errand")), &worker, &loopback);
    json_t *ps = ps_of(getpid());
    assert_string_equal(text_at(ps, "0/service"), server.name);
    json_t *plugins = field(ps, "0/plugins");
    assert_string_equal(json_string_value(json_array_get(plugins, json_array_size(plugins) - 1)),
                        "errand");
    sw_worker_destroy(worker);

    /* Its two hosts are one here, so it is listed from both sides. */
    setenv("SIDEWIRE_SERVICE", server.address, 1);
    end_t end = pair_start(NULL, serve_until_closed);
    assert_ok(sw_recv(end.queue, end.peer, 6, SW_TAG_EXACT, NULL, 0, 0, 0));
    json_t *near;
    json_t *far;
    assert_soon((ps = ps_of(getpid()), near = json_array_get(ps, !field(ps, "0/queues/0")),
                 far = json_array_get(ps, field(ps, "0/queues/0") != NULL),
                 strstr(text_at(near, "oldest/peer_name"), "(pid ")));
    assert_int_equal(json_array_size(ps), 2);
    assert_string_equal(text_at(near, "placement"), "remote");
    assert_string_equal(text_at(near, "host"), "127.0.0.1");
    assert_string_equal(text_at(near, "service"), server.address);
    assert_int_equal(number_at(near, "oldest/tag"), 6);
    assert_string_equal(text_at(far, "program_host"), "127.0.0.1");
    assert_int_equal(number_at(far, "pid"), worker_pid(end.worker));
    assert_string_equal(text_at(far, "peers/0/link"), "shm");
    pair_finish(&end, 0);
    server_stop(&server);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EACH_PLACEMENT(a_stuck_receive_is_named, SHM),
        ON(a_stuck_receive_is_named, PROCESS, TCP),
        ON(commands_that_wait_for_a_connection_are_named, THREAD, SHM),
        ON(a_stopped_worker_shows_what_it_has_not_finished, PROCESS, SHM),
        ON(a_stopped_program_with_an_odd_name_is_listed_once, THREAD, SHM),
        ON(a_stopped_program_with_an_odd_name_is_listed_once, INLINE, SHM),
        cmocka_unit_test(shared_and_remote_workers_name_their_service)};
    return RUN_TESTS(tests);
}
