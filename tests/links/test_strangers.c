/* A worker's TCP port, and callers that do not hold a peer's secret. */
#include "engine/peer/worker_address.h"
#include "link/tcp/tcp.h"
#include "sockets.h"

#include <sidewire/connect.h>
#include <unistd.h>

enum { KEPT_CALLERS = 64 };

static int call(uint16_t port, const void *bytes, size_t length)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(send(fd, bytes, length, 0), length);
    return fd;
}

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
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 1), 0);

    sw_peer_desc_t desc = side->desc;
    uint8_t *at = desc.bytes + 2 * sizeof(uint64_t); /* the magic number and the version */
    for (int field = 0; field < 4; field++) {        /* the head, TCP, RDMA and blobs */
        uint64_t length;
        memcpy(&length, at, sizeof length);
        if (field == 1)
            memcpy(at + sizeof length + offsetof(sw_tcp_address_t, address.v4.sin_port),
                   &(uint16_t){htons(local_port(listener))}, sizeof(uint16_t));
        at += sizeof length + length;
    }
    memcpy(at, &(uint64_t){sw_hash(desc.bytes, (size_t)(at - desc.bytes))}, sizeof(uint64_t));
    assert_ok(sw_peer_connect(caller->worker, caller->peer, &desc));
    assert_ok(sw_send(caller->queue, caller->peer, 7, "first", 6, 0, 0));
    finish(caller->queue);
    ssize_t length = recv(accept(listener, NULL, NULL), bytes, capacity, 0);
    assert_true(length > (ssize_t)sizeof(sw_tcp_greeting_t));
    return (size_t)length;
}

static bool shows_secret(const uint8_t *bytes, size_t length, const side_t *side)
{
    enum { NAME = 8, AT = 3 * sizeof(uint64_t) + offsetof(sw_worker_addr_head_t, secret) + NAME };
    return memmem(bytes, length, side->desc.bytes + AT, SW_SECRET_BYTES - NAME);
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

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(strangers_hold_up_nobody, THREAD, TCP),
        ON(a_greeting_shows_no_secret_and_works_only_once_and_unchanged, THREAD, TCP),
    };
    return RUN_TESTS(tests);
}
