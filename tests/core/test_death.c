/* Killing a peer, a worker or a service. */
#include "support/pair.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KILLED = 128 + SIGKILL, PROMISED_MS = 1000 };

static pid_t service_of(pid_t worker)
{
    return (pid_t)process_status(worker, "PPid");
}

/* One of each command, none of which can finish while the peer's worker is stopped. */
static unsigned post_one_of_each(end_t *end)
{
    sw_queue_t *queue = end->queue;
    sw_peer_t peer = end->peer;
    sw_remote_t place = end->their_ordinary;
    uint8_t *bytes = end->allocated;
    unsigned count = 0;
    assert_ok(sw_recv(queue, peer, 1, SW_TAG_EXACT, bytes, 8, 0, count++));
    assert_ok(sw_recv(queue, SW_PEER_ANY, 2, 0xff, bytes, 8, SW_QUIET, count++));
    assert_ok(sw_signal_wait(queue, peer, (uint64_t *)end->ordinary, SW_CMP_NE, 0, 0, count++));
    assert_ok(sw_peer_watch(queue, peer, 0, count++));
    assert_ok(sw_send(queue, peer, 3, bytes, PAIR_BYTES, 0, count++));
    assert_ok(sw_atomic(queue, peer, place, SW_ATOMIC_ADD, 1, 0, 0, count++));
    assert_ok(sw_put_signal(queue, peer, place, bytes, 8, place, 1, SW_QUIET, count++));
    /* More than any link holds, so that one is cut off in the middle and others wait behind it. */
    for (int i = 0; i < 20; i++)
        assert_ok(sw_put(queue, peer, place, bytes, PAIR_BYTES, 0, count++));
    assert_ok(sw_get(queue, peer, place, bytes, PAIR_BYTES, 0, count++));
    assert_ok(sw_flush(queue, 0, count++));
    assert_ok(sw_put(queue, peer, place, bytes, 8, 0, count++));
    assert_ok(sw_fence(queue, 0, count++));
    assert_ok(sw_put(queue, peer, place, bytes, 8, 0, count++));
    sw_completion_t none;
    assert_fails(sw_wait(queue, 10, &none), SW_ERR_TIMEOUT, NULL);
    return count;
}

/* Kills `victim`: every command must then fail once, in time, naming `culprit`. */
static void expect_each_to_fail(end_t *end, pid_t victim, sw_status_t status, pid_t culprit)
{
    stop_process(end->their_worker);
    unsigned count = post_one_of_each(end);
    assert_leaves_no_files(victim);
    char name[32];
    snprintf(name, sizeof name, "(pid %d", culprit);

    uint64_t start = now_ms();
    kill(victim, SIGKILL);
    uint64_t seen = 0;
    for (unsigned i = 0; i < count; i++)
        seen |= 1ull << finish_as(end->queue, status, name).cookie;
    assert_in_range(now_ms() - start, 0, allowing_for_load(PROMISED_MS));
    assert_int_equal(seen, (1ull << count) - 1);
    sw_completion_t none;
    assert_int_not_equal(sw_wait(end->queue, 10, &none), SW_OK);
}

ALONE_TEST(a_killed_peer_fails_each_command_once)
{
    end_t end = pair_start(options, serve_until_closed);
    assert_leaves_no_files(end.their_worker);
    expect_each_to_fail(&end, end.their_program, SW_ERR_PEER_LOST, end.their_program);
    await_end(end.their_worker);

    sw_peer_info_t info = {.size = sizeof info};
    assert_ok(sw_peer_query(end.worker, end.peer, &info));
    assert_int_equal(info.status, SW_ERR_PEER_LOST);
    assert_ok(sw_put(end.queue, end.peer, end.their_allocated, "late", 4, 0, 0));
    finish_as(end.queue, SW_ERR_PEER_LOST, info.name);
    assert_ok(sw_peer_close(end.worker, end.peer));
    pair_finish(&end, KILLED);
}

static void expect_peer_lost(end_t *end)
{
    assert_ok(sw_peer_watch(end->queue, end->peer, 0, 0));
    finish_as(end->queue, SW_ERR_PEER_LOST, "is lost");
}

static void carry_on_without_worker(end_t *end, const sw_worker_options_t *options,
                                    sw_status_t status)
{
    sw_queue_t *queue;
    assert_fails(sw_flush(end->queue, 0, 0), status, "(pid");
    assert_fails(sw_queue_create(end->worker, NULL, &queue), status, "(pid");
    assert_fails(sw_queue_arm(end->queue), SW_ERR_AGAIN, NULL);
    await_end(worker_pid(end->worker));

    /* While the dead one still holds the old service. */
    sw_worker_t *replacement;
    assert_ok(sw_worker_create(options, &replacement));
    assert_ok(sw_queue_create(replacement, NULL, &queue));
    assert_ok(sw_flush(queue, 0, 0));
    finish(queue);
    sw_worker_destroy(replacement);

    kill(end->their_worker, SIGCONT);
    pair_finish(end, 0);
}

ALONE_TEST(a_killed_worker_fails_each_command_once)
{
    end_t end = pair_start(options, expect_peer_lost);
    pid_t worker = worker_pid(end.worker);
    expect_each_to_fail(&end, worker, SW_ERR_WORKER_LOST, worker);
    carry_on_without_worker(&end, options, SW_ERR_WORKER_LOST);
}

ALONE_TEST(a_killed_service_fails_each_command_once)
{
    end_t end = pair_start(options, expect_peer_lost);
    pid_t service = service_of(worker_pid(end.worker));
    expect_each_to_fail(&end, service, SW_ERR_SERVICE_LOST, service);
    carry_on_without_worker(&end, options, SW_ERR_SERVICE_LOST);
}

static void meet_and_serve(end_t *end)
{
    pair_meet(end);
    serve_until_closed(end);
}

ALONE_TEST(other_peers_carry_on)
{
    end_t victim = pair_fork(options, 0, serve_until_closed);
    end_t other = pair_fork(options, 0, meet_and_serve);
    pair_connect(&victim, options);
    other.worker = victim.worker;
    pair_connect(&other, options);

    assert_ok(sw_recv(victim.queue, SW_PEER_ANY, 1, SW_TAG_EXACT, NULL, 0, 0, 1));
    assert_ok(sw_peer_watch(victim.queue, victim.peer, 0, 2));
    kill(victim.their_program, SIGKILL);
    assert_int_equal(finish_as(victim.queue, SW_ERR_PEER_LOST, NULL).cookie, 2);
    assert_int_equal(reap(victim.their_program), KILLED);
    pair_meet(&other);
    sw_completion_t none;
    assert_fails(sw_poll(victim.queue, &none), SW_ERR_AGAIN, NULL);
    pair_finish(&other, 0);
}

static void fork_and_serve(end_t *end)
{
    pid_t child = fork();
    if (child == 0) {
        hear(end);
        _exit(0);
    }
    tell(end, 0);
    serve_until_closed(end);
}

/* The child holds copies of all its parent's sockets. */
ALONE_TEST(a_forked_child_hides_no_death)
{
    end_t end = pair_start(options, fork_and_serve);
    hear(&end);
    expect_each_to_fail(&end, end.their_program, SW_ERR_PEER_LOST, end.their_program);
    tell(&end, 0);
    pair_finish(&end, KILLED);
}

enum { LAST_WORDS = 200 };

static void speak_and_die(end_t *end)
{
    hear(end);
    for (uint64_t i = 0; i < LAST_WORDS; i++) {
        assert_ok(sw_send(end->queue, end->peer, 1, &i, sizeof i, 0, 0));
        finish(end->queue);
    }
    raise(SIGKILL);
}

ALONE_TEST(what_a_peer_sent_before_it_died_is_received)
{
    end_t end = pair_start(options, speak_and_die);
    tell(&end, 0);
    await_end(end.their_program);
    await_end(end.their_worker);
    for (uint64_t i = 0, got; i <= LAST_WORDS; i++) {
        assert_ok(sw_recv(end.queue, end.peer, 1, SW_TAG_EXACT, &got, sizeof got, 0, 0));
        finish_as(end.queue, i < LAST_WORDS ? SW_OK : SW_ERR_PEER_LOST, NULL);
        assert_true(i == LAST_WORDS || got == i);
    }
    pair_finish(&end, KILLED);
}

static void send_for_ever(end_t *end)
{
    for (uint64_t i = 0;; i++) {
        uint8_t *bytes = i % 2 ? end->ordinary : end->allocated;
        fill_pattern(bytes, 4096, i);
        assert_ok(sw_send(end->queue, end->peer, 2, bytes, 100, SW_QUIET, 0));
        assert_ok(sw_put(end->queue, end->peer, end->their_allocated, bytes, 4096, SW_QUIET, 0));
        assert_ok(sw_send(end->queue, end->peer, 1, bytes, PAIR_BYTES, 0, 0));
        finish(end->queue);
    }
}

/* Receives from a new client, and kills it at some point of a later message. */
static void serve_one_client(const sw_worker_options_t *client, const end_t *server, uint64_t *seed)
{
    end_t end = pair_fork(client, 0, send_for_ever);
    end.worker = server->worker;
    pair_connect(&end, NULL);
    uint64_t whole = 1 + next_random(seed) % 2;
    for (uint64_t i = 0; i <= whole; i++) {
        assert_ok(
            sw_recv(end.queue, end.peer, 1, SW_TAG_EXACT, server->ordinary, PAIR_BYTES, 0, 0));
        if (i < whole) {
            finish(end.queue);
            assert_true(has_pattern(server->ordinary, 4096, i));
        }
    }
    usleep(next_random(seed) % 500);
    kill(end.their_program, SIGKILL);
    assert_int_equal(reap(end.their_program), KILLED);
    assert_ok(sw_peer_close(end.worker, end.peer));
    pair_release(&end);
}

ALONE_TEST(clients_killed_while_sending_leave_nothing_in_the_server)
{
    enum { WARM_UP = 5, CLIENTS = 100, SLACK_KIB = 4096 };
    sw_worker_options_t client = *options;
    client.placement = SW_WORKER_INLINE;
    end_t server = pair_start(options, meet_and_serve);
    pid_t worker = worker_pid(server.worker);
    unsigned descriptors = count_descriptors(worker);
    unsigned mappings = count_shared_mappings(worker);

    uint64_t seed = 1;
    for (int i = 0; i < WARM_UP; i++)
        serve_one_client(&client, &server, &seed);
    uint64_t resident = process_status(worker, "RssAnon");
    for (int i = 0; i < CLIENTS; i++)
        serve_one_client(&client, &server, &seed);
    assert_soon(count_descriptors(worker) <= descriptors);
    assert_soon(count_shared_mappings(worker) <= mappings);
    /* A sanitizer holds freed memory back, and finds leaks itself. */
    if (!SANITIZED)
        assert_in_range(process_status(worker, "RssAnon"), 0, resident + SLACK_KIB);
    pair_meet(&server);
    pair_finish(&server, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EVERYWHERE(a_killed_peer_fails_each_command_once),
        ON(a_killed_worker_fails_each_command_once, PROCESS, SHM),
        ON(a_killed_worker_fails_each_command_once, PROCESS, TCP),
        ON(a_killed_service_fails_each_command_once, PROCESS, SHM),
        ON(a_killed_service_fails_each_command_once, PROCESS, TCP),
        EVERYWHERE(other_peers_carry_on),
        EACH_PLACEMENT(a_forked_child_hides_no_death, SHM),
        ON(a_forked_child_hides_no_death, PROCESS, TCP),
        EVERYWHERE(what_a_peer_sent_before_it_died_is_received),
        ON(clients_killed_while_sending_leave_nothing_in_the_server, PROCESS, SHM),
        ON(clients_killed_while_sending_leave_nothing_in_the_server, PROCESS, TCP),
    };
    return RUN_TESTS(tests);
}
