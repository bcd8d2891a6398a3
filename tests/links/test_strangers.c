/* A worker's TCP port, and callers that do not hold a peer's secret. */
#include "engine/peer/worker_address.h"
#include "link/tcp/tcp.h"
#include "sockets.h"

#include <sidewire/connect.h>
#include <stdalign.h>
#include <unistd.h>

enum { KEPT_CALLERS = 64 };

/* How many bytes came back before the worker hung up. */
static size_t await_hang_up(int fd)
{
    char answer[64];
    size_t total = 0;
    for (ssize_t length; (length = recv(fd, answer, sizeof answer, 0)) > 0;)
        total += (size_t)length;
    close(fd);
    return total;
}

ALONE_TEST(strangers_hold_up_nobody)
{
    enum { CROWD = 150 };
    side_t server = side_open(options);
    side_t client = side_open(options);
    unsigned descriptors = count_descriptors(getpid());
    for (int i = 0; i < CROWD; i++) {
        uint8_t garbage[200];
        fill_pattern(garbage, sizeof garbage, (uint64_t)i);
        assert_int_equal(await_hang_up(call(server.port, garbage, sizeof garbage)), 0);
        call(server.port, garbage, 0);
        call(server.port, garbage, 1 + (size_t)i % (sizeof(sw_tcp_greeting_t) - 1));
    }
    sides_connect(&client, &server);
    assert_in_range(count_descriptors(getpid()), 0, descriptors + 2 * CROWD + KEPT_CALLERS + 4);
    sides_close(&client, &server);
}

/* What a worker sends to a port that the test listens at, having been told that it is `side`'s. */
static size_t overhear(side_t *caller, const side_t *side, uint8_t *bytes, size_t capacity)
{
    int listener = divert(caller, side);
    assert_ok(sw_send(caller->queue, caller->peer, 7, "first", 6, 0, 0));
    finish(caller->queue);
    ssize_t length = recv(accept(listener, NULL, NULL), bytes, capacity, 0);
    assert_true(length > (ssize_t)sizeof(sw_tcp_greeting_t));
    return (size_t)length;
}

static const uint8_t *secret_of(const side_t *side)
{
    return side->desc.bytes + 3 * sizeof(uint64_t) + offsetof(sw_worker_addr_head_t, secret);
}

static bool shows_secret(const uint8_t *bytes, size_t length, const side_t *side)
{
    enum { NAME = 8 };
    return memmem(bytes, length, secret_of(side) + NAME, SW_SECRET_BYTES - NAME);
}

ALONE_TEST(a_greeting_shows_no_secret_and_works_only_once_and_unchanged)
{
    side_t server = side_open(options);
    side_t client = side_open(options);
    uint8_t bytes[SW_MAX_HELLO];
    size_t length = overhear(&client, &server, bytes, sizeof bytes);
    assert_false(shows_secret(bytes, length, &server) || shows_secret(bytes, length, &client));

    char got[8];
    sw_completion_t done;
    sw_peer_info_t info = {.size = sizeof info};
    assert_ok(sw_recv(server.queue, SW_PEER_ANY, 7, SW_TAG_EXACT, got, sizeof got, 0, 0));
    sw_tcp_greeting_t greeting;
    memcpy(&greeting, bytes, sizeof greeting);
    for (size_t at = 0; at < sizeof greeting + greeting.hello_length; at += 3) {
        bytes[at] ^= 4;
        int fd = call(server.port, bytes, length);
        shutdown(fd, SHUT_WR);
        await_hang_up(fd);
        bytes[at] ^= 4;
    }
    assert_int_not_equal(sw_poll(server.queue, &done), SW_OK);
    assert_ok(sw_peer_query(server.worker, server.peer, &info));
    assert_int_equal(info.link, SW_LINK_AUTO);

    int fd = call(server.port, bytes, length);
    finish(server.queue);
    assert_string_equal(got, "first");
    assert_ok(sw_recv(server.queue, server.peer, 7, SW_TAG_EXACT, got, sizeof got, 0, 0));
    assert_int_equal(await_hang_up(call(server.port, bytes, length)), sizeof(sw_tcp_verdict_t));
    assert_int_not_equal(sw_poll(server.queue, &done), SW_OK);
    close(fd);
    sides_close(&client, &server);
}

ALONE_TEST(a_greeting_is_of_no_use_at_another_end_nor_after_its_link)
{
    side_t server = side_open(options);
    side_t client = side_open(options);
    side_t other = side_open(options);
    uint8_t bytes[SW_MAX_HELLO];
    size_t length = overhear(&client, &server, bytes, sizeof bytes);
    assert_int_equal(await_hang_up(call(client.port, bytes, length)), 0);
    assert_int_equal(await_hang_up(call(other.port, bytes, length)), 0);

    char got[8];
    assert_ok(sw_recv(server.queue, SW_PEER_ANY, 7, SW_TAG_EXACT, got, sizeof got, 0, 0));
    int fd = call(server.port, bytes, length);
    finish(server.queue);
    assert_ok(sw_recv(server.queue, server.peer, 7, SW_TAG_EXACT, got, sizeof got, 0, 0));
    close(fd);
    finish_as(server.queue, SW_ERR_PEER_LOST, NULL);
    assert_int_equal(await_hang_up(call(server.port, bytes, length)), sizeof(sw_tcp_verdict_t));
    sides_close(&client, &server);
    sw_worker_destroy(other.worker);
}

/* As someone who holds the descriptor of a plain end would. */
static void claim_to_refuse(uint8_t *bytes, const side_t *called)
{
    sw_tcp_greeting_t *greeting = (sw_tcp_greeting_t *)bytes;
    sw_key_t secret;
    sw_key_t unused;
    assert_ok(
        sw_key_derive(&(sw_key_t){0}, "plain link", secret_of(called), SW_SECRET_BYTES, &secret));
    assert_true(sw_tcp_unseal(greeting, &secret, &unused));
    uint8_t *field =
        memmem(greeting + 1, greeting->hello_length, secret_of(called), SW_SECRET_BYTES);
    assert_non_null(field);
    memcpy(field + SW_SECRET_BYTES + 2 * sizeof(uint64_t), &(uint64_t){1}, sizeof(uint64_t));
    assert_ok(sw_tcp_seal(greeting, &secret, &unused));
}

ALONE_TEST(an_end_that_knows_its_peer_admits_no_other_holder_of_its_descriptor)
{
    side_t server = side_open(options);
    side_t client = side_open(options);
    side_t intruder = side_open(options);
    alignas(uint64_t) uint8_t bytes[SW_MAX_HELLO];
    overhear(&server, &client, bytes, sizeof bytes); /* so that the client does not call back */
    size_t length = overhear(&intruder, &server, bytes, sizeof bytes);
    char got[8];
    assert_ok(sw_recv(server.queue, server.peer, 7, SW_TAG_EXACT, got, sizeof got, 0, 0));
    for (int claims = 0; claims < 2; claims++) {
        if (claims)
            claim_to_refuse(bytes, &server);
        int fd = call(server.port, bytes, length);
        shutdown(fd, SHUT_WR);
        await_hang_up(fd);
        sw_completion_t done;
        assert_int_not_equal(sw_poll(server.queue, &done), SW_OK);
    }
    sides_close(&intruder, &server);
    sw_worker_destroy(client.worker);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(strangers_hold_up_nobody, THREAD, TCP),
        ON(a_greeting_shows_no_secret_and_works_only_once_and_unchanged, THREAD, TCP),
        ON(a_greeting_is_of_no_use_at_another_end_nor_after_its_link, THREAD, TCP),
        ON(an_end_that_knows_its_peer_admits_no_other_holder_of_its_descriptor, THREAD, TCP),
    };
    return RUN_TESTS(tests);
}
