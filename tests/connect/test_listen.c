/* Listen and connect. Rank 0 listens. */
#include "support.h"
#include "support/processes.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define HERE "127.0.0.1"

static uint16_t listen_at(rank_t *self, const char *address, const sw_connect_options_t *options,
                          sw_listener_t **listener)
{
    *listener = NULL;
    if (self->rank == 0)
        assert_ok(sw_listener_create(self->worker, address, 0, options, listener));
    return share_port(self, sw_listener_port(*listener));
}

static sw_peer_t dial(rank_t *self, uint16_t port, const sw_connect_options_t *options)
{
    sw_peer_t peer;
    assert_ok(sw_peer_dial(self->worker, HERE, port, NULL, 0, options, &peer));
    assert_ok(sw_peer_await(self->queue, peer, 0, 0));
    return peer;
}

static sw_peer_t next_request(rank_t *self, sw_listener_t *listener)
{
    assert_ok(sw_listener_next(self->queue, listener, 0, 7));
    sw_completion_t request = finish(self->queue);
    assert_int_equal(request.cookie, 7);
    return request.peer;
}

static sw_peer_info_t query(rank_t *self, sw_peer_t peer)
{
    sw_peer_info_t info = {.size = sizeof info};
    assert_ok(sw_peer_query(self->worker, peer, &info));
    return info;
}

/* Both ranks call it. */
static sw_peer_t establish(rank_t *self, sw_listener_t *listener, uint16_t port,
                           const sw_connect_options_t *options)
{
    sw_peer_t peer = listener ? next_request(self, listener) : dial(self, port, options);
    if (listener) {
        assert_ok(sw_peer_accept(self->worker, peer, NULL, 0));
        assert_ok(sw_peer_await(self->queue, peer, 0, 0));
    }
    assert_int_equal(finish(self->queue).peer, peer);
    return peer;
}

static void converse(rank_t *self, const char *address)
{
    sw_listener_t *listener;
    uint16_t port = listen_at(self, NULL, NULL, &listener);
    uint8_t data[SW_MAX_PRIVATE_DATA];
    fill_pattern(data, sizeof data, self->rank);
    sw_peer_t peer;
    char text[6] = "";
    if (listener) {
        peer = next_request(self, listener);
        assert_ok(sw_peer_accept(self->worker, peer, data, sizeof data));
        assert_ok(sw_send(self->queue, peer, 0, "hello", 6, 0, 0));
        finish(self->queue);
    } else {
        assert_ok(sw_peer_dial(self->worker, address, port, data, sizeof data, NULL, &peer));
        assert_ok(sw_recv(self->queue, peer, 0, 0, text, sizeof text, 0, 0));
        finish(self->queue);
        assert_string_equal(text, "hello");
    }
    assert_ok(sw_peer_await(self->queue, peer, 0, 1));
    assert_int_equal(finish(self->queue).peer, peer);

    sw_peer_info_t other = query(self, peer);
    assert_string_equal(other.address, address);
    assert_true(listener || other.port == port);
    assert_int_equal(other.data_length, sizeof data);
    assert_true(has_pattern(other.data, sizeof data, !self->rank));
    assert_int_equal(other.link, self->options->link);
    other = query(self, self->other);
    assert_true(!*other.address && other.port == 0 && other.data_length == 0);

    if (listener) {
        assert_ok(sw_peer_watch(self->queue, peer, 0, 2));
        assert_int_equal(finish_as(self->queue, SW_ERR_CLOSED, "has closed").peer, peer);
    }
    assert_ok(sw_peer_close(self->worker, peer));
}

RANKS_TEST(request_established_disconnected, 2)
{
    converse(self, HERE);
}

RANKS_TEST(converse_over_ipv6, 2)
{
    converse(self, "::1");
}

static void over_ipv6(void **state)
{
    sw_device_info_t loopback = {.size = sizeof loopback};
    assert_ok(sw_device_find("lo", &loopback));
    if (!*loopback.ipv6) {
        print_message("this host has no IPv6 loopback address\n");
        skip();
    }
    converse_over_ipv6(state);
}

RANKS_TEST(every_way_of_saying_no, 2)
{
    sw_listener_t *listener;
    uint16_t port = listen_at(self, HERE, NULL, &listener);
    if (listener) {
        sw_peer_t peer = next_request(self, listener);
        assert_ok(sw_peer_reject(self->worker, peer, "full", 5));
        assert_fails(sw_peer_close(self->worker, peer), SW_ERR_INVALID, "has been closed");
        assert_ok(sw_peer_close(self->worker, next_request(self, listener)));
        assert_ok(sw_listener_next(self->queue, listener, 0, 0));
        barrier(self);
        sw_listener_destroy(listener);
        finish_as(self->queue, SW_ERR_CANCELED, "listener");
        return;
    }
    sw_peer_t peer = dial(self, port, NULL);
    assert_int_equal(finish_as(self->queue, SW_ERR_REFUSED, "rejected").peer, peer);
    assert_string_equal(query(self, peer).data, "full");
    assert_ok(sw_send(self->queue, peer, 0, NULL, 0, 0, 0));
    finish_as(self->queue, SW_ERR_REFUSED, "rejected");
    assert_ok(sw_peer_close(self->worker, peer));
    dial(self, port, NULL);
    finish_as(self->queue, SW_ERR_REFUSED, "unanswered");
    barrier(self);
}

RANKS_TEST(a_caller_that_gives_up_harms_nobody, 2)
{
    sw_listener_t *listener;
    uint16_t port = listen_at(self, HERE, NULL, &listener);
    sw_peer_t peer = listener ? next_request(self, listener) : dial(self, port, NULL);
    barrier(self);
    if (listener) {
        assert_ok(sw_peer_watch(self->queue, peer, 0, 0));
        finish_as(self->queue, SW_ERR_CLOSED, HERE);
        assert_fails(sw_peer_accept(self->worker, peer, NULL, 0), SW_ERR_CLOSED, HERE);
    }
    assert_ok(sw_peer_close(self->worker, peer));
    if (!listener) {
        finish_as(self->queue, SW_ERR_CLOSED, "by this program");
        dial(self, port, CONNECT_OPTIONS(.timeout_ms = 100));
        finish_as(self->queue, SW_ERR_TIMEOUT, "did not answer");
    }
    barrier(self);

    /* Its request may be found dead only now. */
    if (!listener)
        dial(self, port, NULL);
    while (listener && sw_peer_accept(self->worker, next_request(self, listener), NULL, 0) != SW_OK)
        assert_non_null(strstr(sw_error(), "closed the connection"));
    if (!listener)
        finish(self->queue);
}

/* The caller's worker is inline, so it finds its time up and the acceptance in the same pass. */
RANKS_TEST(a_caller_may_give_up_as_it_is_accepted, 1)
{
    sw_worker_options_t options = *self->options;
    options.placement = SW_WORKER_INLINE;
    rank_t caller = {0};
    assert_ok(sw_worker_create(&options, &caller.worker));
    assert_ok(sw_queue_create(caller.worker, NULL, &caller.queue));
    sw_completion_t request;
    sw_completion_t done;
    sw_peer_t peer = SW_PEER_NONE;
    for (uint32_t timeout_ms = 200; peer == SW_PEER_NONE; timeout_ms *= 2) {
        sw_listener_t *listener;
        uint16_t port = listen_at(self, HERE, NULL, &listener);
        assert_ok(sw_listener_next(self->queue, listener, 0, 0));
        peer = dial(&caller, port, CONNECT_OPTIONS(.timeout_ms = timeout_ms));
        bool late;
        assert_soon((late = sw_poll(caller.queue, &done) == SW_OK) ||
                    sw_poll(self->queue, &request) == SW_OK);
        if (late) { /* a busy machine: try again with more time */
            sw_listener_destroy(listener);
            assert_ok(sw_wait(self->queue, PATIENCE_MS, &done));
            peer = SW_PEER_NONE;
            continue;
        }
        usleep(timeout_ms * 1000);
        sw_status_t status = sw_peer_accept(self->worker, request.peer, NULL, 0);
        if (status != SW_OK) { /* its time ran out in its last poll, which had yet to say so */
            assert_fails(status, SW_ERR_CLOSED, NULL);
            finish_as(caller.queue, SW_ERR_TIMEOUT, NULL);
            peer = SW_PEER_NONE;
        }
    }
    assert_ok(sw_wait(caller.queue, PATIENCE_MS, &done));
    assert_ok(sw_peer_close(caller.worker, peer));
    assert_ok(sw_peer_watch(self->queue, request.peer, 0, 0));
    assert_soon((sw_poll(caller.queue, &done), sw_poll(self->queue, &done) == SW_OK));
    assert_fails(done.status, SW_ERR_CLOSED, "has closed");
    sw_worker_destroy(caller.worker);
}

RANKS_TEST(a_request_outwaits_a_busy_server, 2)
{
    int reserved;
    uint16_t port = share_port(self, reserve_port(&reserved));
    sw_listener_t *listener = NULL;
    if (self->rank == 1) {
        dial(self, port, CONNECT_OPTIONS(.retry_ms = 20));
        finish_as(self->queue, SW_ERR_NOT_FOUND, "nobody listens on " HERE);
    }
    barrier(self);
    if (self->rank == 0) {
        usleep(100000);
        assert_ok(sw_listener_create(self->worker, HERE, port, NULL, &listener));
        usleep(100000);
    }
    establish(self, listener, port, CONNECT_OPTIONS(.retry_ms = PATIENCE_MS));
}

RANKS_TEST(the_listener_dies_before_answering, 2)
{
    sw_worker_t *doomed = NULL;
    sw_listener_t *listener = NULL;
    if (self->rank == 0) {
        assert_ok(sw_worker_create(self->options, &doomed));
        assert_ok(sw_listener_create(doomed, HERE, 0, NULL, &listener));
    }
    uint16_t port = share_port(self, sw_listener_port(listener));
    if (self->rank == 1) {
        dial(self, port, NULL);
        finish_as(self->queue, SW_ERR_PEER_LOST, HERE);
        return;
    }
    sw_queue_t *queue;
    sw_worker_info_t info = {.size = sizeof info};
    assert_fails(sw_listener_next(self->queue, listener, 0, 0), SW_ERR_INVALID,
                 "different workers");
    assert_ok(sw_queue_create(doomed, NULL, &queue));
    assert_ok(sw_listener_next(queue, listener, 0, 0));
    finish(queue);
    assert_ok(sw_listener_next(queue, listener, 0, 0));
    assert_ok(sw_worker_query(doomed, &info));
    kill((pid_t)info.pid, SIGKILL);
    finish_as(queue, SW_ERR_WORKER_LOST, NULL);
    sw_worker_destroy(doomed);
}

RANKS_TEST(strangers_never_reach_the_program, 2)
{
    file_t key = make_key(1);
    file_t wrong = make_key(2);
    sw_listener_t *listener;
    uint16_t port = listen_at(self, HERE, CONNECT_OPTIONS(.key_file = key.path), &listener);
    if (!listener) {
        call_port(port);
        int fd = call_port(port);
        send(fd, "GET / HTTP/1.0\r\n\r\n", 18, MSG_NOSIGNAL);
        expect_hang_up(fd);
        dial(self, port, CONNECT_OPTIONS(.key_file = wrong.path));
        finish_as(self->queue, SW_ERR_REFUSED, "another key");
        dial(self, port, NULL);
        finish_as(self->queue, SW_ERR_REFUSED, "wants a key");
        sw_channel_t *channel;
        assert_fails(
            sw_channel_connect(HERE, port, CONNECT_OPTIONS(.key_file = key.path), &channel),
            SW_ERR_PROTOCOL, "a listener for peers");
    }
    establish(self, listener, port, CONNECT_OPTIONS(.key_file = key.path));
}

RANKS_TEST(many_callers_at_once, 2)
{
    enum { CALLERS = 150 }; /* more than a listener shakes hands with at one time */
    sw_listener_t *listener;
    uint16_t port = listen_at(self, HERE, NULL, &listener);
    sw_peer_t peers[CALLERS];
    for (uint32_t i = 0; i < CALLERS; i++) {
        if (listener) {
            sw_peer_t peer = next_request(self, listener);
            sw_peer_info_t caller = query(self, peer);
            assert_ok(sw_peer_accept(self->worker, peer, NULL, 0));
            assert_ok(sw_send_imm(self->queue, peer, 0, caller.data[0], NULL, 0, SW_QUIET, 0));
        } else {
            assert_ok(sw_peer_dial(self->worker, HERE, port, &i, 1, NULL, &peers[i]));
            assert_ok(sw_recv(self->queue, peers[i], 0, 0, NULL, 0, 0, i));
        }
    }
    for (uint32_t i = 0; i < CALLERS && !listener; i++) {
        sw_completion_t done = finish(self->queue);
        assert_int_equal(done.immediate, done.cookie);
        assert_int_equal(done.peer, peers[done.cookie]);
    }
}

RANKS_TEST(requests_past_the_backlog_are_refused, 1)
{
    enum { CALLERS = 1025 };
    sw_worker_options_t options = *self->options;
    options.max_inflight = CALLERS;
    rank_t caller = {0};
    assert_ok(sw_worker_create(&options, &caller.worker));
    assert_ok(sw_queue_create(caller.worker, NULL, &caller.queue));
    sw_listener_t *listener;
    uint16_t port = listen_at(self, HERE, NULL, &listener);
    for (int i = 0; i < CALLERS; i++)
        dial(&caller, port, CONNECT_OPTIONS(.retry_ms = PATIENCE_MS));
    finish_as(caller.queue, SW_ERR_LIMIT, "1024 requests");
    sw_listener_destroy(listener);
    for (int i = 1; i < CALLERS; i++)
        finish_as(caller.queue, SW_ERR_REFUSED, "stopped listening");
    sw_worker_destroy(caller.worker);
}

RANKS_TEST(reconnecting_under_traffic, 2)
{
    enum { ROUNDS = 8, LENGTH = 1 << 19 };
    sw_listener_t *listener;
    uint16_t port = listen_at(self, HERE, NULL, &listener);
    sw_peer_t steady = establish(self, listener, port, NULL);
    buffer_t in = make_buffer(self, LENGTH, false, 0);
    buffer_t out = make_buffer(self, LENGTH, false, 0);
    sw_queue_t *traffic;
    assert_ok(sw_queue_create(self->worker, NULL, &traffic));
    for (uint64_t round = 0; round < ROUNDS; round++) {
        fill_pattern(out.bytes, LENGTH, round);
        assert_ok(sw_recv(traffic, steady, round, SW_TAG_EXACT, in.bytes, LENGTH, 0, 0));
        assert_ok(sw_send(traffic, steady, round, out.bytes, LENGTH, 0, 0));
        sw_peer_t peer = establish(self, listener, port, NULL);
        if (round % 2 == self->rank) {
            assert_ok(sw_peer_watch(self->queue, peer, 0, 0));
            finish_as(self->queue, SW_ERR_CLOSED, NULL);
        }
        assert_ok(sw_peer_close(self->worker, peer));
        finish(traffic);
        finish(traffic);
        assert_true(has_pattern(in.bytes, LENGTH, round));
    }
}

RANKS_TEST(strict_when_asked, 2)
{
    sw_listener_t *listener;
    const sw_connect_options_t *strict = CONNECT_OPTIONS(.flags = SW_PEER_STRICT);
    uint16_t port = listen_at(self, HERE, strict, &listener);
    expect_strict_order(self, establish(self, listener, port, strict));
}

RANKS_TEST(misuse_is_named, 1)
{
    sw_worker_t *worker = self->worker;
    sw_listener_t *listener;
    sw_listener_t *second;
    sw_peer_t peer;
    char data[SW_MAX_PRIVATE_DATA + 1] = "";
    assert_fails(sw_listener_create(worker, "0.0.0.0", 0, NULL, &listener), SW_ERR_REFUSED, "key");
    assert_fails(sw_listener_create(worker, HERE, 0, CONNECT_OPTIONS(.flags = 2), &listener),
                 SW_ERR_INVALID, "flags");
    uint16_t port = listen_at(self, HERE, NULL, &listener);
    assert_fails(sw_listener_create(worker, HERE, port, NULL, &second), SW_ERR_EXISTS, "taken");
    assert_fails(sw_peer_dial(worker, HERE, 0, NULL, 0, NULL, &peer), SW_ERR_INVALID, "port 0");
    assert_fails(sw_peer_dial(worker, HERE, port, data, sizeof data, NULL, &peer), SW_ERR_LIMIT,
                 "1024");
    const char *const not_hosts[] = {"", HERE ":7", "[::1]", "tcp://localhost", HERE " "};
    for (size_t i = 0; i < sizeof not_hosts / sizeof *not_hosts; i++)
        assert_fails(sw_peer_dial(worker, not_hosts[i], port, NULL, 0, NULL, &peer), SW_ERR_INVALID,
                     "is not a host");
    sw_channel_t *channel;
    assert_fails(sw_channel_connect(HERE, 0, NULL, &channel), SW_ERR_INVALID, "port 0");
    assert_fails(sw_peer_accept(worker, self->other, NULL, 0), SW_ERR_INVALID, "neither");

    /* A worker may call itself. */
    assert_ok(sw_peer_dial(worker, HERE, port, NULL, 0, NULL, &peer));
    assert_fails(sw_peer_accept(worker, peer, NULL, 0), SW_ERR_INVALID, "not a request");
    sw_peer_t request = next_request(self, listener);
    assert_fails(sw_peer_accept(worker, request, data, sizeof data), SW_ERR_LIMIT, "1024");
    assert_ok(sw_peer_accept(worker, request, NULL, 0));
    assert_fails(sw_peer_reject(worker, request, NULL, 0), SW_ERR_INVALID, "not a request");
    assert_ok(sw_peer_await(self->queue, peer, 0, 0));
    finish(self->queue);

    assert_ok(sw_listener_next(self->queue, listener, 0, 9));
    assert_ok(sw_cancel(self->queue, 9));
    finish_as(self->queue, SW_ERR_CANCELED, NULL);
    sw_listener_destroy(listener);
    assert_ok(sw_listener_create(worker, HERE, port, NULL, &listener));
}

int main(int argc, char **argv)
{
    unsetenv("SIDEWIRE_KEY_FILE");
    const struct CMUnitTest tests[] = {
        EVERYWHERE(request_established_disconnected),
        ON(over_ipv6, PROCESS, SHM),
        EACH_PLACEMENT(every_way_of_saying_no, SHM),
        EACH_PLACEMENT(a_caller_that_gives_up_harms_nobody, SHM),
        ON(a_caller_may_give_up_as_it_is_accepted, PROCESS, SHM),
        ON(a_caller_may_give_up_as_it_is_accepted, PROCESS, TCP),
        EACH_PLACEMENT(a_request_outwaits_a_busy_server, SHM),
        ON(the_listener_dies_before_answering, PROCESS, SHM),
        ON(strangers_never_reach_the_program, PROCESS, SHM),
        ON(many_callers_at_once, PROCESS, SHM),
        ON(many_callers_at_once, PROCESS, TCP),
        ON(requests_past_the_backlog_are_refused, PROCESS, SHM),
        EVERYWHERE(reconnecting_under_traffic),
        ON(strict_when_asked, PROCESS, SHM),
        EACH_PLACEMENT(misuse_is_named, SHM),
    };
    return RUN_TESTS(tests);
}
