/* What is particular to RDMA cards. RDMA_DEVICE names one, RDMA_INTERFACE its interface and
 * RDMA_ADDRESS that one's address; scripts/test-rdma sets them in a guest with Soft-RoCE. */
#include "support/pair.h"

#include <sidewire/connect.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { LARGE = 2 << 20, SEND_BYTES = 8192 /* the most that UCX puts in one RDMA send */ };

static const char *device, *interface, *address;

/* Two thread workers in this process, connected. */
typedef struct {
    sw_worker_t *worker;
    sw_queue_t *queue;
    sw_peer_t peer;
} side_t;

static side_t open_side(sw_link_kind_t link, const char *name)
{
    side_t end = {0};
    sw_worker_options_t options = {
        .size = sizeof options, .placement = SW_WORKER_THREAD, .link = link, .device = name};
    assert_ok(sw_worker_create(&options, &end.worker));
    assert_ok(sw_queue_create(end.worker, NULL, &end.queue));
    return end;
}

static void assert_talks_over(const side_t *a, const side_t *b, sw_link_kind_t link)
{
    static uint8_t sent[LARGE];
    static uint8_t received[LARGE];
    for (const side_t *end = a; end; end = end == a ? b : NULL) {
        const side_t *other = end == a ? b : a;
        fill_pattern(sent, LARGE, end == a);
        assert_ok(sw_recv(other->queue, other->peer, 1, SW_TAG_EXACT, received, LARGE, 0, 0));
        assert_ok(sw_send(end->queue, end->peer, 1, sent, LARGE, 0, 0));
        finish(end->queue);
        finish(other->queue);
        assert_true(has_pattern(received, LARGE, end == a));
        sw_peer_info_t info = {.size = sizeof info};
        assert_ok(sw_peer_query(end->worker, end->peer, &info));
        assert_int_equal(info.link, link);
        assert_memory_equal(info.transport, link == SW_LINK_RDMA ? "rc_" : "tcp", 3);
        assert_non_null(strstr(info.transport, link == SW_LINK_RDMA ? device : interface));
    }
}

static void join(side_t *a, side_t *b)
{
    sw_peer_desc_t desc;
    assert_ok(sw_peer_create(a->worker, NULL, &a->peer, &desc));
    assert_ok(sw_peer_create(b->worker, NULL, &b->peer, &desc));
    assert_ok(sw_peer_connect(a->worker, a->peer, &desc));
}

static void close_sides(const side_t *a, const side_t *b)
{
    sw_worker_destroy(a->worker);
    sw_worker_destroy(b->worker);
}

/* Soft-RoCE counts sends and not reads; -1 on a card that does not. */
static long sends_so_far(void)
{
    char text[256];
    snprintf(text, sizeof text, "/sys/class/infiniband/%s/ports/1/hw_counters/rdma_recvs", device);
    nanosleep(&(struct timespec){0, 30000000}, NULL); /* the kernel caches it for 12 ms */
    FILE *file = fopen(text, "re");
    long count = file && fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : -1;
    if (file)
        fclose(file);
    return count;
}

RANKS_TEST(bulk_data_goes_by_rdma_reads, 2)
{
    buffer_t region = make_buffer(self, LARGE, true, 0);
    uint8_t *local = make_buffer(self, LARGE, true, 0).bytes;
    sw_remote_t there = share(self, region.region);
    long before = sends_so_far();
    barrier(self);
    if (self->rank == 0) {
        fill_pattern(local, LARGE, 1);
        assert_ok(sw_put(self->queue, self->other, there, local, LARGE, 0, 0));
        finish(self->queue);
        assert_ok(sw_get(self->queue, self->other, there, region.bytes, LARGE, 0, 0));
        finish(self->queue);
        assert_ok(sw_send(self->queue, self->other, 0, local, LARGE, 0, 0));
    } else {
        assert_ok(sw_recv(self->queue, self->other, 0, 0, local, LARGE, 0, 0));
    }
    finish(self->queue);
    assert_true(has_pattern(local, LARGE, 1) && has_pattern(region.bytes, LARGE, 1));
    /* Any one of the three would take more sends than this, were it copied through UCX's buffers.
     */
    if (before >= 0)
        assert_in_range(sends_so_far() - before, 1, LARGE / SEND_BYTES / 2);
}

/* By system calls that no hook sees, as when another library in the process owns the hooks. */
RANKS_TEST(read_only_and_remapped_buffers_are_sent_right, 2)
{
    enum { LENGTH = 300000 };
    buffer_t region = make_buffer(self, LENGTH, false, 0);
    sw_remote_t there = share(self, region.region);
    void *source = NULL;
    for (uint64_t turn = 0; turn < 3; turn++) {
        source = (void *)syscall(SYS_mmap, source, (size_t)LENGTH, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
        fill_pattern(source, LENGTH, turn);
        if (turn == 2)
            assert_int_equal(mprotect(source, LENGTH, PROT_READ), 0);
        assert_ok(sw_put(self->queue, self->other, there, source, LENGTH, 0, 0));
        finish(self->queue);
        syscall(SYS_munmap, source, (size_t)LENGTH);
        barrier(self);
        assert_true(has_pattern(region.bytes, LENGTH, turn));
        barrier(self);
    }
}

RANKS_TEST(nothing_lands_after_revocation, 2)
{
    buffer_t region = make_buffer(self, LARGE, true, 0);
    sw_remote_t there = share(self, region.region);
    if (self->rank == 0) {
        memset(region.bytes, 1, LARGE);
        sw_completion_t done = {0};
        while (done.status == SW_OK) {
            assert_ok(sw_put(self->queue, self->other, there, region.bytes, LARGE, 0, 0));
            assert_ok(sw_wait(self->queue, PATIENCE_MS, &done));
        }
        assert_int_equal(done.status, SW_ERR_KEY);
        barrier(self);
        return;
    }
    assert_ok(
        sw_signal_wait(self->queue, self->other, (uint64_t *)region.bytes, SW_CMP_NE, 0, 0, 0));
    finish(self->queue);
    assert_ok(sw_region_revoke(region.region));
    fill_pattern(region.bytes, LARGE, 2);
    barrier(self);
    assert_true(has_pattern(region.bytes, LARGE, 2));
}

static void put_for_ever(end_t *end)
{
    memset(end->allocated, 1, PAIR_BYTES);
    for (;;)
        if (sw_put(end->queue, end->peer, end->their_allocated, end->allocated, PAIR_BYTES, 0, 0) !=
            SW_OK)
            finish(end->queue);
}

/* With memory lent both ways, all of which must come back. */
ALONE_TEST(a_peer_dies_in_mid_transfer)
{
    setenv("UCX_RC_TIMEOUT", "100ms", 1);
    setenv("SIDEWIRE_TIMEOUT_MS", "8000", 1);
    end_t end = pair_start(options, put_for_ever);
    assert_ok(sw_signal_wait(end.queue, end.peer, (uint64_t *)end.allocated, SW_CMP_NE, 0, 0, 0));
    finish(end.queue);
    stop_process(end.their_program);
    assert_ok(sw_put(end.queue, end.peer, end.their_ordinary, end.ordinary, PAIR_BYTES, 0, 0));
    kill(end.their_program, SIGKILL);
    finish_as(end.queue, SW_ERR_PEER_LOST, NULL);
    assert_ok(sw_region_revoke(end.regions[0]));
    assert_ok(sw_region_revoke(end.regions[1]));
    pair_finish(&end, 128 + SIGKILL);
}

static void a_device_is_chosen_by_any_name(void **state)
{
    (void)state;
    char with_gid[128];
    snprintf(with_gid, sizeof with_gid, "%s:1@1", device);
    side_t a = open_side(SW_LINK_RDMA, with_gid);
    side_t b = open_side(SW_LINK_AUTO, interface);
    join(&a, &b);
    assert_talks_over(&a, &b, SW_LINK_RDMA);
    close_sides(&a, &b);
}

static void a_card_falls_back_to_tcp_for_a_peer_without_one(void **state)
{
    (void)state;
    side_t a = open_side(SW_LINK_AUTO, device);
    side_t b = open_side(SW_LINK_TCP, interface);
    join(&a, &b);
    assert_talks_over(&a, &b, SW_LINK_TCP);
    close_sides(&a, &b);
}

/* After `change`, a worker that may choose offers only TCP. */
static void assert_avoids_rdma(void (*change)(void))
{
    sw_peer_desc_t desc;
    side_t strict = open_side(SW_LINK_RDMA, device);
    assert_ok(sw_peer_create(strict.worker, NULL, &strict.peer, &desc));
    change();
    side_t a = open_side(SW_LINK_AUTO, device);
    side_t b = open_side(SW_LINK_TCP, device);
    assert_ok(sw_peer_create(a.worker, NULL, &a.peer, &(sw_peer_desc_t){0}));
    assert_fails(sw_peer_connect(a.worker, a.peer, &desc), SW_ERR_UNSUPPORTED, "this end only TCP");
    join(&a, &b);
    assert_talks_over(&a, &b, SW_LINK_TCP);
    close_sides(&a, &b);
    sw_worker_destroy(strict.worker);
}

static void insist_on_encryption(void)
{
    setenv("SIDEWIRE_ENCRYPT", "1", 1);
}

ALONE_TEST(insisting_on_encryption_takes_tcp)
{
    assert_avoids_rdma(insist_on_encryption);
}

static void limit_locked_memory(rlim_t mebibytes)
{
    if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){mebibytes << 20, mebibytes << 20}) != 0)
        skip_alone("it may not raise `ulimit -l`");
    drop_capabilities();
}

static void limit_as_systemd_does(void)
{
    limit_locked_memory(8);
}

ALONE_TEST(too_little_locked_memory_takes_tcp_or_is_named)
{
    assert_avoids_rdma(limit_as_systemd_does);
    side_t side = open_side(SW_LINK_RDMA, device);
    assert_fails(sw_peer_create(side.worker, NULL, &side.peer, &(sw_peer_desc_t){0}), SW_ERR_LIMIT,
                 "ulimit -l");
    sw_worker_destroy(side.worker);
}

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

/* On one end only. */
ALONE_TEST(a_users_settings_cannot_break_the_link_or_make_it_print)
{
    static const char *const settings[][2] = {
        {"UCX_RCACHE_ENABLE", "y"},       {"UCX_TLS", "self"},
        {"UCX_NET_DEVICES", "none0"},     {"UCX_RNDV_THRESH", "1"},
        {"UCX_UNIFIED_MODE", "y"},        {"UCX_MAX_EAGER_RAILS", "4"},
        {"UCX_ADDRESS_VERSION", "v2"},    {"UCX_NO_SUCH_SETTING", "1"},
        {"UCX_WARN_UNUSED_ENV_VARS", "y"}};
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

ALONE_TEST(what_cannot_be_locked_is_copied)
{
    limit_locked_memory(96);
    end_t end = pair_start(options, serve_until_closed);
    put_and_get_back(&end);
    assert_int_equal(path_bytes(end.worker, "zero_copy"), 0);
    assert_in_range(process_status(getpid(), "VmPin"), 1, 96 << 10);
    pair_finish(&end, 0);
}

static void connections_go_through_rdma_cm(void **state)
{
    (void)state;
    side_t server = open_side(SW_LINK_RDMA, NULL);
    side_t client = open_side(SW_LINK_RDMA, NULL);
    sw_connect_options_t options = {.size = sizeof options,
                                    .key_file = "",
                                    .flags = SW_CONNECT_OPEN | SW_CONNECT_RDMA_CM,
                                    .retry_ms = 1};
    sw_listener_t *listener;
    sw_listener_t *second;
    assert_ok(sw_listener_create(server.worker, NULL, 0, &options, &listener));
    uint16_t port = sw_listener_port(listener);
    assert_fails(sw_listener_create(server.worker, address, port, &options, &second), SW_ERR_EXISTS,
                 "RDMA CM");

    uint8_t data[SW_MAX_PRIVATE_DATA];
    fill_pattern(data, sizeof data, 3);
    for (int accept = 0; accept < 2; accept++) {
        sw_peer_info_t info = {.size = sizeof info};
        assert_ok(
            sw_peer_dial(client.worker, address, port, data, sizeof data, &options, &client.peer));
        assert_ok(sw_peer_await(client.queue, client.peer, 0, 0));
        assert_ok(sw_listener_next(server.queue, listener, 0, 0));
        server.peer = finish(server.queue).peer;
        assert_ok(sw_peer_query(server.worker, server.peer, &info));
        assert_string_equal(info.address, address);
        assert_true(info.data_length == sizeof data && has_pattern(info.data, sizeof data, 3));

        assert_ok((accept ? sw_peer_accept : sw_peer_reject)(server.worker, server.peer, "why", 4));
        finish_as(client.queue, accept ? SW_OK : SW_ERR_REFUSED, NULL);
        assert_ok(sw_peer_query(client.worker, client.peer, &info));
        assert_string_equal(info.data, "why");
    }
    assert_talks_over(&client, &server, SW_LINK_RDMA);
    assert_ok(sw_peer_watch(server.queue, server.peer, 0, 0));
    assert_ok(sw_peer_close(client.worker, client.peer));
    finish_as(server.queue, SW_ERR_CLOSED, NULL);

    /* The port is RDMA CM's alone, and free again once the listener has gone. */
    for (int by_tcp = 1; by_tcp >= 0; by_tcp--) {
        options.flags = by_tcp ? 0 : SW_CONNECT_RDMA_CM;
        if (!by_tcp)
            sw_listener_destroy(listener);
        assert_ok(sw_peer_dial(client.worker, address, port, NULL, 0, &options, &client.peer));
        assert_ok(sw_peer_await(client.queue, client.peer, 0, 0));
        finish_as(client.queue, SW_ERR_NOT_FOUND, NULL);
    }
    close_sides(&client, &server);
}

int main(int argc, char **argv)
{
    device = getenv("RDMA_DEVICE");
    interface = getenv("RDMA_INTERFACE");
    address = getenv("RDMA_ADDRESS");
    if (!device || !interface || !address) {
        puts("skipped: no RDMA device is named; `make test-rdma` runs this on Soft-RoCE");
        return 77;
    }
    const struct CMUnitTest tests[] = {
        ON(bulk_data_goes_by_rdma_reads, PROCESS, RDMA),
        ON(read_only_and_remapped_buffers_are_sent_right, THREAD, RDMA),
        ON(nothing_lands_after_revocation, THREAD, RDMA),
        ON(a_peer_dies_in_mid_transfer, THREAD, RDMA),
        ON(a_users_settings_cannot_break_the_link_or_make_it_print, THREAD, RDMA),
        ON(the_program_keeps_its_signals, THREAD, RDMA),
        ON(what_cannot_be_locked_is_copied, THREAD, RDMA),
        cmocka_unit_test(too_little_locked_memory_takes_tcp_or_is_named),
        cmocka_unit_test(insisting_on_encryption_takes_tcp),
        cmocka_unit_test(a_device_is_chosen_by_any_name),
        cmocka_unit_test(a_card_falls_back_to_tcp_for_a_peer_without_one),
        cmocka_unit_test(connections_go_through_rdma_cm),
    };
    return RUN_TESTS(tests);
}
