/* The side channel, and through it the authentication that every listener shares. */
#include "support.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static sw_channel_t *open_pair(rank_t *self, const sw_connect_options_t *options)
{
    sw_channel_t *listener = NULL;
    sw_channel_t *channel;
    if (self->rank == 0)
        assert_ok(sw_channel_listen("127.0.0.1", 0, options, &listener));
    uint16_t port = share_port(self, sw_channel_port(listener));
    assert_ok(listener ? sw_channel_accept(listener, &channel)
                       : sw_channel_connect("127.0.0.1", port, options, &channel));
    sw_channel_close(listener);
    return channel;
}

RANKS_TEST(exchanges_any_length, 2)
{
    file_t key = make_key(1);
    sw_channel_t *channel = open_pair(self, CONNECT_OPTIONS(.key_file = key.path));
    static uint8_t mine[SW_MAX_EXCHANGE];
    static uint8_t theirs[SW_MAX_EXCHANGE];
    static const size_t lengths[] = {0, 1, 65535, 65536, 65537, SW_MAX_EXCHANGE};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        fill_pattern(mine, lengths[i], 2 * i + self->rank);
        assert_ok(sw_channel_exchange(channel, mine, theirs, lengths[i]));
        assert_true(has_pattern(theirs, lengths[i], 2 * i + !self->rank));
    }
    assert_fails(sw_channel_exchange(channel, mine, theirs, 8 + self->rank), SW_ERR_INVALID,
                 "but the other");
    assert_fails(sw_channel_exchange(channel, NULL, NULL, 0), SW_ERR_INVALID, "but the other");
    sw_channel_close(channel);
}

RANKS_TEST(a_failure_reaches_the_other_end, 2)
{
    sw_channel_t *channel = open_pair(self, NULL);
    char byte = 0;
    assert_fails(sw_channel_exchange(channel, &byte, &byte, self->rank ? SW_MAX_EXCHANGE + 1 : 1),
                 SW_ERR_LIMIT, self->rank ? "at most" : "the other end failed");
    sw_channel_close(channel);

    channel = open_pair(self, NULL);
    if (self->rank == 0)
        assert_fails(sw_channel_exchange(channel, NULL, NULL, 0), SW_ERR_CLOSED, "127.0.0.1");
    sw_channel_close(channel);
}

RANKS_TEST(makes_a_peer, 2)
{
    sw_channel_t *channel = open_pair(self, NULL);
    buffer_t buffer = make_buffer(self, 8, false, 0);
    sw_peer_t peer;
    sw_region_desc_t desc;
    sw_region_info_t theirs = {.size = sizeof theirs};
    assert_ok(sw_channel_peer(channel, self->worker, NULL, &peer));
    assert_ok(sw_region_export(buffer.region, &desc));
    assert_ok(sw_channel_exchange(channel, &desc, &desc, sizeof desc));
    sw_channel_close(channel);

    assert_ok(sw_region_import(&desc, &theirs));
    assert_ok(sw_put(self->queue, peer, theirs.start, self->rank ? "one" : "nil", 4, 0, 0));
    finish(self->queue);
    barrier(self);
    assert_string_equal(buffer.bytes, self->rank ? "nil" : "one");
    sw_peer_info_t info = {.size = sizeof info};
    assert_ok(sw_peer_query(self->worker, peer, &info));
    assert_int_equal(info.link, self->options->link);
}

static void be_unwelcome(uint16_t port, const char *key_file)
{
    sw_channel_t *channel;
    file_t wrong = make_key(2);
    assert_fails(
        sw_channel_connect("127.0.0.1", port, CONNECT_OPTIONS(.key_file = wrong.path), &channel),
        SW_ERR_REFUSED, "another key");
    assert_fails(sw_channel_connect("127.0.0.1", port, CONNECT_OPTIONS(.key_file = ""), &channel),
                 SW_ERR_REFUSED, "wants a key");
    for (uint64_t seed = 0; seed < 20; seed++) {
        uint8_t garbage[512];
        int fd = call_port(port);
        fill_pattern(garbage, sizeof garbage, seed);
        send(fd, garbage, sizeof garbage, MSG_NOSIGNAL);
        expect_hang_up(fd);
    }

    /* More than the listener holds at once, one of them stopping halfway through a record. */
    int silent[200];
    for (size_t i = 0; i < 200; i++)
        silent[i] = call_port(port);
    send(silent[0], "\x16\x03\x01\x01", 4, MSG_NOSIGNAL);
    assert_ok(
        sw_channel_connect("127.0.0.1", port, CONNECT_OPTIONS(.key_file = key_file), &channel));
    expect_hang_up(silent[0]);
    assert_ok(sw_channel_exchange(channel, NULL, NULL, 0));
    sw_channel_close(channel);
}

RANKS_TEST(only_the_key_gets_through, 2)
{
    file_t key = make_key(1);
    sw_channel_t *listener = NULL;
    sw_channel_t *channel;
    if (self->rank == 1) {
        be_unwelcome(share_port(self, 0), key.path);
        return;
    }
    setenv("SIDEWIRE_KEY_FILE", key.path, 1);
    assert_ok(sw_channel_listen("127.0.0.1", 0, NULL, &listener));
    share_port(self, sw_channel_port(listener));
    assert_ok(sw_channel_accept(listener, &channel));
    assert_ok(sw_channel_exchange(channel, NULL, NULL, 0));
    sw_channel_close(channel);
    sw_channel_close(listener);
}

typedef struct {
    int listener;
    uint16_t onward;
    _Atomic bool tampers;
    char seen[16384]; /* of what went by */
    size_t length;
} relay_t;

/* Passes one connection on, a byte at a time. */
static void *relay(void *argument)
{
    relay_t *job = argument;
    struct pollfd ends[] = {{accept(job->listener, NULL, NULL), POLLIN, 0},
                            {call_port(job->onward), POLLIN, 0}};
    for (int i = 0; i < 2; i++)
        setsockopt(ends[i].fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    for (char byte; poll(ends, 2, PATIENCE_MS) > 0 && job->length < sizeof job->seen;) {
        int from = !ends[0].revents;
        if (read(ends[from].fd, &byte, 1) != 1)
            break;
        job->seen[job->length++] = byte;
        if (job->tampers && from == 0 && byte != 0)
            byte--;
        send(ends[!from].fd, &byte, 1, MSG_NOSIGNAL);
    }
    close(ends[0].fd);
    close(ends[1].fd);
    return NULL;
}

RANKS_TEST(a_relay_can_slow_it_but_not_read_or_change_it, 2)
{
    static const char secret[] = "a region's key";
    char theirs[sizeof secret];
    file_t key = make_key(1);
    const sw_connect_options_t *options = CONNECT_OPTIONS(.key_file = key.path);
    sw_channel_t *listener = NULL;
    sw_channel_t *channel;
    static relay_t job;
    pthread_t thread = {0};
    if (self->rank == 0)
        assert_ok(sw_channel_listen("127.0.0.1", 0, options, &listener));
    job.onward = share_port(self, sw_channel_port(listener));
    if (listener) {
        assert_ok(sw_channel_accept(listener, &channel));
    } else {
        uint16_t port = reserve_port(&job.listener);
        assert_int_equal(listen(job.listener, 1), 0);
        assert_int_equal(pthread_create(&thread, NULL, relay, &job), 0);
        assert_ok(sw_channel_connect("127.0.0.1", port, options, &channel));
    }
    assert_ok(sw_channel_exchange(channel, secret, theirs, sizeof secret));
    assert_string_equal(theirs, secret);
    barrier(self);

    job.tampers = true;
    sw_status_t status = sw_channel_exchange(channel, secret, theirs, sizeof secret);
    if (listener)
        assert_fails(status, SW_ERR_PROTOCOL, "TLS");
    barrier(self);
    sw_channel_close(channel);
    sw_channel_close(listener);
    if (self->rank == 1) {
        pthread_join(thread, NULL);
        assert_null(memmem(job.seen, job.length, secret, sizeof secret));
    }
}

static void bad_key_files_are_named(void **state)
{
    (void)state;
    sw_channel_t *listener;
    static const char *const texts[] = {
        "", "abcd\n", "0000000000000000000000000000000000000000000000000000000000000000\n",
        "111111111111111111111111111111111111111111111111111111111111111g\n",
        "11111111111111111111111111111111111111111111111111111111111111111\n"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        file_t file = make_file(texts[i]);
        assert_fails(sw_channel_listen(NULL, 0, CONNECT_OPTIONS(.key_file = file.path), &listener),
                     SW_ERR_INVALID, "sidewire key");
    }
    file_t key = make_key(1);
    fchmod(key.fd, 0644);
    assert_fails(sw_channel_listen(NULL, 0, CONNECT_OPTIONS(.key_file = key.path), &listener),
                 SW_ERR_ACCESS, "chmod");
    assert_fails(
        sw_channel_listen(NULL, 0, CONNECT_OPTIONS(.key_file = "/nonexistent/key"), &listener),
        SW_ERR_SYSTEM, "/nonexistent/key");
}

static void listening_and_calling_fail_clearly(void **state)
{
    (void)state;
    sw_channel_t *listener;
    sw_channel_t *other;
    assert_fails(sw_channel_listen("0.0.0.0", 0, NULL, &listener), SW_ERR_REFUSED, "needs a key");
    assert_fails(sw_channel_listen("::", 0, NULL, &listener), SW_ERR_REFUSED, "needs a key");
    assert_ok(sw_channel_listen(NULL, 0, CONNECT_OPTIONS(.timeout_ms = 20), &listener));
    uint16_t port = sw_channel_port(listener);
    assert_fails(sw_channel_listen("127.0.0.1", port, NULL, &other), SW_ERR_EXISTS, "taken");
    assert_fails(sw_channel_accept(listener, &other), SW_ERR_TIMEOUT, "20 ms");
    assert_fails(sw_channel_exchange(listener, NULL, NULL, 0), SW_ERR_INVALID, "a listener");
    assert_fails(sw_channel_connect("127.0.0.1", port, CONNECT_OPTIONS(.timeout_ms = 20), &other),
                 SW_ERR_TIMEOUT, "did not answer");
    sw_channel_close(listener);

    int fd;
    port = reserve_port(&fd);
    assert_fails(sw_channel_connect("127.0.0.1", port, CONNECT_OPTIONS(.retry_ms = 50), &other),
                 SW_ERR_NOT_FOUND, "nobody listens on 127.0.0.1:");
    close(fd);
}

int main(int argc, char **argv)
{
    unsetenv("SIDEWIRE_KEY_FILE");
    const struct CMUnitTest tests[] = {
        ON(exchanges_any_length, INLINE, SHM),
        ON(a_failure_reaches_the_other_end, INLINE, SHM),
        ON(makes_a_peer, PROCESS, SHM),
        ON(makes_a_peer, INLINE, TCP),
        ON(only_the_key_gets_through, INLINE, SHM),
        ON(a_relay_can_slow_it_but_not_read_or_change_it, INLINE, SHM),
        cmocka_unit_test(bad_key_files_are_named),
        cmocka_unit_test(listening_and_calling_fail_clearly),
    };
    return RUN_TESTS(tests);
}
