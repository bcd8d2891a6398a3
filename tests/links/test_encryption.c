/* When TCP links are encrypted, what then lies in their sockets, and what happens if ends disagree.
 */
#include "link/tcp/tcp.h"
#include "sockets.h"

#include <netinet/tcp.h>
#include <sidewire/connect.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static const char text[] = "a message that is meant for one reader";

typedef struct {
    const char *encrypt;
    char key; /* the digit that its key file repeats, or 0 for none */
} setting_t;

static const char *key_file(char digit)
{
    static char path[32];
    char digits[64];
    int fd = memfd_create("key", 0);
    assert_int_equal(write(fd, memset(digits, digit, sizeof digits), sizeof digits), sizeof digits);
    assert_int_equal(fchmod(fd, 0600), 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

static void apply(setting_t setting)
{
    setenv("SIDEWIRE_ENCRYPT", setting.encrypt, 1);
    setenv("SIDEWIRE_KEY_FILE", setting.key ? key_file(setting.key) : "", 1);
}

static bool is_encrypted(const side_t *side)
{
    sw_peer_info_t info = {.size = sizeof info};
    assert_ok(sw_peer_query(side->worker, side->peer, &info));
    assert_string_equal(info.transport, "tcp/lo");
    return info.encrypted;
}

static bool lies_in_a_socket(const void *bytes, size_t length)
{
    static char unread[1 << 16];
    for (int fd = 0; (fd = next_connection(fd)) >= 0;) {
        ssize_t count = recv(fd, unread, sizeof unread, MSG_PEEK | MSG_DONTWAIT);
        if (count > 0 && memmem(unread, (size_t)count, bytes, length))
            return true;
    }
    return false;
}

/* The receiver is inline and not polled, so the message stays in its socket. */
static void assert_hidden(side_t *from, side_t *to, bool hidden)
{
    char got[sizeof text];
    assert_ok(sw_send(from->queue, from->peer, 1, text, sizeof text, 0, 0));
    finish(from->queue);
    assert_true(lies_in_a_socket(text, sizeof text) != hidden);
    assert_ok(sw_recv(to->queue, to->peer, 1, SW_TAG_EXACT, got, sizeof got, 0, 0));
    finish(to->queue);
    assert_string_equal(got, text);
    assert_true(is_encrypted(from) == hidden && is_encrypted(to) == hidden);
}

ALONE_TEST(a_key_file_or_the_setting_turns_it_on)
{
    static const struct {
        setting_t ends[2];
        bool encrypted;
    } cases[] = {{{{"", 0}, {"0", 0}}, false},
                 {{{"1", 0}, {"1", 0}}, true},
                 {{{"", 'a'}, {"1", 'a'}}, true},
                 {{{"0", 'a'}, {"0", 'b'}}, false}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        side_t sides[2];
        for (int end = 0; end < 2; end++) {
            apply(cases[i].ends[end]);
            sides[end] = side_open(options);
        }
        sides_connect(&sides[0], &sides[1]);
        assert_hidden(&sides[0], &sides[1], cases[i].encrypted);
        assert_hidden(&sides[1], &sides[0], cases[i].encrypted);
        sides_close(&sides[0], &sides[1]);
    }
}

ALONE_TEST(ends_that_disagree_fail_by_name)
{
    static const struct {
        setting_t ends[2];
        const char *reason;
    } cases[] = {{{{"1", 0}, {"", 0}}, "the same SIDEWIRE_ENCRYPT"},
                 {{{"", 'a'}, {"0", 'a'}}, "the same SIDEWIRE_ENCRYPT"},
                 {{{"", 'a'}, {"", 'b'}}, "another key"},
                 {{{"1", 'a'}, {"1", 0}}, "only one end has a key"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        side_t sides[2];
        for (int end = 0; end < 2; end++) {
            apply(cases[i].ends[end]);
            sides[end] = side_open(options);
        }
        for (int end = 0; end < 2; end++)
            assert_fails(sw_peer_connect(sides[end].worker, sides[end].peer, &sides[!end].desc),
                         SW_ERR_REFUSED, cases[i].reason);
        sides_close(&sides[0], &sides[1]);
    }
}

ALONE_TEST(a_setting_that_cannot_be_kept_is_refused)
{
    sw_worker_options_t rdma = *options;
    rdma.link = SW_LINK_RDMA;
    sw_worker_t *worker;
    sw_peer_t peer;
    sw_peer_desc_t desc;
    assert_ok(sw_worker_create(&rdma, &worker));
    apply((setting_t){"1", 0});
    assert_fails(sw_peer_create(worker, NULL, &peer, &desc), SW_ERR_UNSUPPORTED,
                 "RDMA links cannot be encrypted");
    apply((setting_t){"yes please", 0});
    assert_fails(sw_peer_create(worker, NULL, &peer, &desc), SW_ERR_INVALID, "SIDEWIRE_ENCRYPT");
    sw_worker_destroy(worker);
}

ALONE_TEST(a_listeners_own_key_file_counts)
{
    apply((setting_t){"", 0});
    side_t server = side_open(options);
    side_t client = side_open(options);
    sw_connect_options_t how = {.size = sizeof how, .key_file = key_file('c')};
    sw_listener_t *listener;
    assert_ok(sw_listener_create(server.worker, "127.0.0.1", 0, &how, &listener));
    assert_ok(sw_peer_dial(client.worker, "127.0.0.1", sw_listener_port(listener), NULL, 0, &how,
                           &client.peer));
    assert_ok(sw_listener_next(server.queue, listener, 0, 0));
    server.peer = finish(server.queue).peer;
    assert_ok(sw_peer_accept(server.worker, server.peer, NULL, 0));
    assert_ok(sw_peer_await(client.queue, client.peer, 0, 0));
    finish(client.queue);
    assert_true(is_encrypted(&server) && is_encrypted(&client));
    sides_close(&server, &client);
}

static bool ps_says(const char *flags, const char *pattern)
{
    char command[256];
    snprintf(command, sizeof command, BUILD_DIR "/bin/sidewire ps %s --pid %d | grep -q '%s'",
             flags, getpid(), pattern);
    return shell(command);
}

ALONE_TEST(sidewire_ps_shows_it)
{
    for (int on = 0; on < 2; on++) {
        apply((setting_t){on ? "1" : "0", 0});
        side_t a = side_open(options);
        side_t b = side_open(options);
        sides_connect(&a, &b);
        assert_soon(ps_says("", on ? "by tcp/lo, encrypted:" : "by tcp/lo:"));
        assert_true(ps_says("--json", on ? "encrypted.: *true" : "encrypted.: *false"));
        sides_close(&a, &b);
    }
}

/* The test takes a record out of the receiver's socket, and sends it again with a bit changed. */
ALONE_TEST(an_altered_record_ends_the_link)
{
    apply((setting_t){"1", 0});
    side_t from = side_open(options);
    side_t to = side_open(options);
    sides_connect(&from, &to);
    assert_ok(sw_send(from.queue, from.peer, 1, text, sizeof text, 0, 0));
    finish(from.queue);
    unsigned altered = 0;
    for (int fd = 0; (fd = next_connection(fd)) >= 0;) {
        char record[4096];
        ssize_t length = local_port(fd) == to.port ? recv(fd, record, sizeof record, 0) : 0;
        if (length > 0) {
            record[length - 20] ^= 1;
            assert_int_equal(send(other_end(fd), record, (size_t)length, 0), length);
            altered++;
        }
    }
    assert_int_equal(altered, 1);
    char got[sizeof text] = "";
    assert_ok(sw_recv(to.queue, to.peer, 1, SW_TAG_EXACT, got, sizeof got, 0, 0));
    finish_as(to.queue, SW_ERR_PROTOCOL, "altered on the way");
    assert_string_equal(got, "");
    sides_close(&from, &to);
}

/* The test writes a verdict into the socket of a link that is in use. */
ALONE_TEST(a_forged_refusal_is_only_a_cut)
{
    apply((setting_t){"1", 0});
    side_t from = side_open(options);
    side_t to = side_open(options);
    sides_connect(&from, &to);
    assert_ok(sw_peer_watch(from.queue, from.peer, 0, 0));
    for (int fd = 0; (fd = next_connection(fd)) >= 0;) {
        if (local_port(fd) == to.port)
            assert_int_equal(send(fd, &(sw_tcp_verdict_t){SW_TCP_REFUSED}, 8, 0), 8);
        else if (local_port(other_end(fd)) == from.port)
            shutdown(fd, SHUT_WR);
    }
    finish_as(from.queue, SW_ERR_PEER_LOST, "the connection was closed");
    sides_close(&from, &to);
}

static unsigned poll_once(const side_t *side)
{
    sw_completion_t done;
    if (sw_poll(side->queue, &done) != SW_OK)
        return 0;
    assert_fails(done.status, SW_OK, NULL);
    return 1;
}

/* Polls the reader until it has taken the byte, so that no read gets two. */
static bool pass_one_byte(int from, int to, const side_t *reader, unsigned *completions)
{
    uint8_t byte;
    if (recv(from, &byte, 1, MSG_DONTWAIT) != 1)
        return false;
    assert_int_equal(send(to, &byte, 1, MSG_NOSIGNAL), 1);
    for (uint64_t deadline = now_ms() + PATIENCE_MS;;) {
        *completions += poll_once(reader);
        int end = other_end(to);
        if (end >= 0 && unread_bytes(end) == 0)
            return true;
        assert_true(now_ms() < deadline);
    }
}

/* The test relays one link in both directions, while its caller goes on posting messages. */
ALONE_TEST(a_greeting_and_a_handshake_may_come_byte_by_byte)
{
    enum { MESSAGES = 24, BYTES_APART = 16 };
    for (int on = 0; on < 2; on++) {
        apply((setting_t){on ? "1" : "0", 0});
        side_t from = side_open(options);
        side_t to = side_open(options);
        int listener = divert(&from, &to);
        int near = accept(listener, NULL, NULL);
        int far = call(to.port, NULL, 0);
        setsockopt(far, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        setsockopt(near, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        char got[MESSAGES][sizeof text] = {0};
        for (unsigned i = 0; i < MESSAGES; i++)
            assert_ok(sw_recv(to.queue, to.peer, i, SW_TAG_EXACT, got[i], sizeof text, 0, 0));

        unsigned posted = 0;
        unsigned completions = 0;
        unsigned answered = 0;
        for (uint64_t deadline = now_ms() + PATIENCE_MS; completions < 2 * MESSAGES;) {
            assert_true(now_ms() < deadline);
            /* One is early data, and the others come between the bytes of the answer. */
            if (posted < MESSAGES &&
                (posted * BYTES_APART <= answered || completions == 2 * posted))
                assert_ok(sw_send(from.queue, from.peer, posted++, text, sizeof text, 0, 0));
            completions += poll_once(&from) + poll_once(&to);
            if (pass_one_byte(far, near, &from, &completions))
                answered++;
            else
                pass_one_byte(near, far, &to, &completions);
        }
        assert_true(on ? answered > 200 : answered == 0);
        for (unsigned i = 0; i < MESSAGES; i++)
            assert_string_equal(got[i], text);
        assert_true(is_encrypted(&from) == on && is_encrypted(&to) == on);
        close(listener);
        close(near);
        close(far);
        sides_close(&from, &to);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(a_key_file_or_the_setting_turns_it_on, INLINE, TCP),
        ON(ends_that_disagree_fail_by_name, INLINE, TCP),
        ON(a_setting_that_cannot_be_kept_is_refused, INLINE, TCP),
        ON(a_listeners_own_key_file_counts, THREAD, TCP),
        ON(sidewire_ps_shows_it, THREAD, TCP),
        ON(a_forged_refusal_is_only_a_cut, INLINE, TCP),
        ON(a_greeting_and_a_handshake_may_come_byte_by_byte, INLINE, TCP),
        ON(an_altered_record_ends_the_link, INLINE, TCP),
    };
    return RUN_TESTS(tests);
}
