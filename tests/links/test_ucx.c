/* UCX as a guest in the program: its settings, its output, its signals and its shared endpoints. */
#include "support/pair.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void put_and_get_back(end_t *end)
{
    fill_pattern(end->allocated, PAIR_BYTES, 1);
    assert_ok(
        sw_put(end->queue, end->peer, end->their_allocated, end->allocated, PAIR_BYTES, 0, 0));
    assert_ok(sw_get(end->queue, end->peer, end->their_allocated, end->ordinary, PAIR_BYTES, 0, 0));
    finish(end->queue);
    finish(end->queue);
    assert_true(has_pattern(end->ordinary, PAIR_BYTES, 1));
}

/* On one end only: with segments of another size, UCX 1.13 would abort. */
ALONE_TEST(a_users_settings_cannot_break_the_link_or_make_it_print)
{
    static const char *const settings[][2] = {
        {"UCX_TCP_RX_SEG_SIZE", "8K"}, {"UCX_TCP_TX_SEG_SIZE", "1M"},
        {"UCX_TLS", "self"},           {"UCX_NET_DEVICES", "none0"},
        {"UCX_RNDV_THRESH", "1"},      {"UCX_UNIFIED_MODE", "y"},
        {"UCX_MAX_EAGER_RAILS", "4"},  {"UCX_ADDRESS_VERSION", "v2"},
        {"UCX_NO_SUCH_SETTING", "1"},  {"UCX_WARN_UNUSED_ENV_VARS", "y"}};
    end_t end = pair_fork(options, 0, serve_until_closed);
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        setenv(settings[i][0], settings[i][1], 1);
    unsetenv("UCX_LOG_LEVEL");
    int output = memfd_create("output", 0);
    fflush(stdout);
    assert_int_equal(dup2(output, STDOUT_FILENO), STDOUT_FILENO);

    pair_connect(&end, options);
    put_and_get_back(&end);
    pair_finish(&end, 0);
    fflush(stdout);
    assert_int_equal(lseek(output, 0, SEEK_END), 0);
}

ALONE_TEST(the_program_keeps_its_signals)
{
    static const int signals[] = {SIGHUP, SIGILL, SIGSEGV, SIGBUS, SIGFPE};
    enum { COUNT = sizeof signals / sizeof *signals };
    struct sigaction before[COUNT];
    end_t end = pair_fork(options, 0, serve_until_closed);
    unsetenv("UCX_HANDLE_ERRORS");
    for (int i = 0; i < COUNT; i++)
        sigaction(signals[i], NULL, &before[i]);
    pair_connect(&end, options);
    for (int i = 0; i < COUNT; i++) {
        struct sigaction after;
        sigaction(signals[i], NULL, &after);
        assert_true(after.sa_handler == before[i].sa_handler);
    }
    pair_finish(&end, 0);
}

/* Two connections between the same workers share an endpoint. */
RANKS_TEST(closing_a_busy_connection_spares_its_neighbour, 2)
{
    enum { LENGTH = 16 << 20 };
    buffer_t memory = make_buffer(self, LENGTH, true, 0);
    sw_remote_t there = share(self, memory.region);
    for (int turn = 0; turn < 8; turn++) {
        sw_peer_t peer;
        sw_peer_desc_t descs[2];
        assert_ok(sw_peer_create(self->worker, NULL, &peer, &descs[self->rank]));
        assert_ok(sw_domain_exchange(self->domain, &(sw_peer_desc_t[]){descs[self->rank]}, descs,
                                     sizeof *descs));
        if (self->rank == 0) {
            assert_ok(sw_peer_connect(self->worker, peer, &descs[1]));
            memory.bytes[0] = 1;
            sw_completion_t done = {0};
            while (done.status == SW_OK) {
                assert_ok(sw_put(self->queue, peer, there, memory.bytes, LENGTH, 0, 0));
                assert_ok(sw_wait(self->queue, PATIENCE_MS, &done));
            }
            assert_int_equal(done.status, SW_ERR_CLOSED);
        } else {
            assert_ok(sw_signal_wait(self->queue, SW_PEER_NONE, (uint64_t *)memory.bytes, SW_CMP_NE,
                                     0, 0, 0));
            finish(self->queue);
        }
        assert_ok(sw_peer_close(self->worker, peer));
        memory.bytes[0] = 0;
        assert_ok(sw_get(self->queue, self->other, there, NULL, 0, 0, 0));
        finish(self->queue);
    }
}

ALONE_TEST(a_device_without_a_card_is_refused_by_name)
{
    sw_worker_t *worker;
    sw_peer_t peer;
    sw_peer_desc_t desc;
    if (access("/dev/infiniband", F_OK) == 0)
        skip_alone("this machine has an RDMA card");
    assert_ok(sw_worker_create(options, &worker));
    assert_fails(sw_peer_create(worker, NULL, &peer, &desc), SW_ERR_NOT_FOUND, "lo has no RDMA");
    sw_worker_destroy(worker);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EACH_PLACEMENT(a_users_settings_cannot_break_the_link_or_make_it_print, TCP),
        ON(the_program_keeps_its_signals, THREAD, TCP),
        ON(closing_a_busy_connection_spares_its_neighbour, THREAD, TCP),
        ON(a_device_without_a_card_is_refused_by_name, PROCESS, RDMA),
    };
    return RUN_TESTS(tests);
}
