/* A TCP connection's beginning and end. */
#include "support/pair.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sidewire/connect.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { KILLED = 128 + SIGKILL };

static void trade_descriptors(end_t *end, sw_peer_desc_t *theirs)
{
    sw_peer_desc_t mine;
    assert_ok(sw_peer_create(end->worker, NULL, &end->peer, &mine));
    assert_int_equal(send(end->socket, &mine, sizeof mine, 0), sizeof mine);
    assert_int_equal(recv(end->socket, theirs, sizeof *theirs, 0), sizeof *theirs);
}

/* ---- Dying while connecting ----------------------------------------------------------------- */

typedef enum { START, CALL, STEP } order_t;

/* With messages right behind the hello. */
static void call(const end_t *end, const sw_peer_desc_t *theirs)
{
    if (sw_peer_connect(end->worker, end->peer, theirs) == SW_OK)
        for (int i = 0; i < 2; i++)
            assert_ok(sw_send(end->queue, end->peer, 1, "hello", 5, SW_QUIET, 0));
}

/* An inline worker gets one step further with each poll. */
static void step(const end_t *end)
{
    sw_completion_t done;
    sw_poll(end->queue, &done);
}

static end_t fork_victim(const sw_worker_options_t *options)
{
    int sockets[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets), 0);
    pid_t child = fork_child();
    end_t end = {.socket = sockets[child == 0], .their_program = child};
    close(sockets[child != 0]);
    if (child != 0)
        return end;
    sw_peer_desc_t theirs;
    hear(&end);
    assert_ok(sw_worker_create(options, &end.worker));
    assert_ok(sw_queue_create(end.worker, NULL, &end.queue));
    for (trade_descriptors(&end, &theirs);; tell(&end, 0)) {
        if (hear(&end) == CALL)
            call(&end, &theirs);
        else
            step(&end);
    }
}

static void command(const end_t *end, order_t order)
{
    tell(end, order);
    hear(end);
}

enum { BY_VICTIM = 1, BY_SURVIVOR = 2, BY_BOTH = 3, MOST_STEPS = 18 };

static void kill_after(end_t *end, unsigned callers, unsigned steps)
{
    sw_peer_desc_t theirs;
    tell(end, START);
    trade_descriptors(end, &theirs);
    if (callers & BY_VICTIM)
        command(end, CALL);
    if (callers & BY_SURVIVOR)
        call(end, &theirs);
    for (unsigned i = 0; i < steps; i++) {
        if (i % 2)
            step(end);
        else
            command(end, STEP);
    }
    kill(end->their_program, SIGKILL);
    assert_int_equal(reap(end->their_program), KILLED);
    if (!(callers & BY_SURVIVOR))
        call(end, &theirs);

    assert_ok(sw_peer_watch(end->queue, end->peer, 0, 1));
    sw_completion_t done = {0};
    while (done.cookie != 1)
        assert_ok(sw_wait(end->queue, PATIENCE_MS, &done));
    assert_int_equal(done.status, SW_ERR_PEER_LOST);
    assert_ok(sw_peer_close(end->worker, end->peer));
}

static void kill_at_each_step(const sw_worker_options_t *options)
{
    end_t victims[BY_BOTH * MOST_STEPS];
    enum { COUNT = sizeof victims / sizeof *victims };
    for (unsigned i = 0; i < COUNT; i++)
        victims[i] = fork_victim(options);
    sw_worker_t *worker;
    sw_queue_t *queue;
    sw_peer_t unused;
    sw_peer_desc_t desc;
    assert_ok(sw_worker_create(options, &worker));
    assert_ok(sw_queue_create(worker, NULL, &queue));
    assert_ok(sw_peer_create(worker, NULL, &unused, &desc));
    unsigned descriptors = count_descriptors(getpid());

    for (unsigned i = 0; i < COUNT; i++) {
        victims[i].worker = worker;
        victims[i].queue = queue;
        kill_after(&victims[i], 1 + i / MOST_STEPS, i % MOST_STEPS);
    }
    assert_soon((step(&victims[0]), count_descriptors(getpid()) <= descriptors));
    sw_worker_destroy(worker);
}

ALONE_TEST(a_peer_may_die_at_any_step_of_connecting)
{
    kill_at_each_step(options);
}

static bool set_ipv4(const char *name, const char *value)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/sys/net/ipv4/%s", name);
    FILE *file = fopen(path, "we");
    if (file)
        fputs(value, file);
    return file && fclose(file) == 0;
}

/* With so few ports, a dead peer's soon goes to the next peer, or to the socket that calls it. */
ALONE_TEST(a_dead_peers_port_may_be_used_again)
{
    if (unshare(CLONE_NEWNET) != 0 || !set_ipv4("ip_local_port_range", "40000 40015") ||
        !set_ipv4("tcp_max_tw_buckets", "0"))
        skip_alone("it needs a network namespace of its own");
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    assert_int_equal(
        ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}), 0);
    close(fd);
    kill_at_each_step(options);
}

/* ---- Exiting -------------------------------------------------------------------------------- */

static uint8_t message[64 * 1024];

/* Sends until a message stays incomplete, and exits with the others' completions barely seen. */
static void send_and_exit(end_t *end, size_t length)
{
    uint64_t count = 0;
    for (sw_completion_t done;; count++) {
        fill_pattern(message, length, count);
        assert_ok(sw_send(end->queue, end->peer, count, message, length, 0, 0));
        if (sw_wait(end->queue, count ? 20 : PATIENCE_MS, &done) != SW_OK)
            break;
        assert_ok(done.status);
    }
    tell(end, count);
    _exit(0);
}

static void receive_from_the_dead(end_t *end, size_t length)
{
    uint64_t count = hear(end);
    assert_int_equal(reap(end->their_program), 0);
    for (uint64_t i = 0; i < count; i++) {
        assert_ok(sw_recv(end->queue, end->peer, i, SW_TAG_EXACT, message, length, 0, 0));
        finish(end->queue);
        assert_true(has_pattern(message, length, i));
    }
    sw_worker_destroy(end->worker);
}

static void fill_the_socket(end_t *end)
{
    send_and_exit(end, hear(end));
}

/* The receiver stands still meanwhile, so most of it is in the sender's socket when that closes. */
ALONE_TEST(what_has_completed_outlives_its_sender)
{
    static const size_t lengths[] = {1000, 30000, sizeof message};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        end_t end = pair_start(options, fill_the_socket);
        tell(&end, lengths[i]);
        receive_from_the_dead(&end, lengths[i]);
    }
}

ALONE_TEST(a_first_message_needs_no_answer)
{
    int sockets[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets), 0);
    end_t end = {.their_program = fork_child()};
    end.socket = sockets[end.their_program == 0];
    sw_peer_desc_t theirs;
    assert_ok(sw_worker_create(options, &end.worker));
    assert_ok(sw_queue_create(end.worker, NULL, &end.queue));
    trade_descriptors(&end, &theirs);
    if (end.their_program != 0) {
        receive_from_the_dead(&end, 8000);
        return;
    }
    assert_ok(sw_peer_connect(end.worker, end.peer, &theirs));
    fill_pattern(message, 8000, 0);
    assert_ok(sw_send(end.queue, end.peer, 0, message, 8000, 0, 0));
    finish(end.queue);
    tell(&end, 1);
    _exit(0);
}

/* ---- Running out of descriptors ------------------------------------------------------------- */

enum { FILE_LIMIT = 128 };

static void call_again(end_t *end)
{
    for (sw_status_t expected; (expected = (sw_status_t)hear(end)) != SW_ERR_CLOSED;) {
        sw_peer_desc_t theirs;
        trade_descriptors(end, &theirs);
        hear(end);
        assert_ok(sw_peer_connect(end->worker, end->peer, &theirs));
        assert_ok(sw_put(end->queue, end->peer, end->their_ordinary, "put", 4, 0, 0));
        finish_as(end->queue, expected, expected ? "ulimit -n" : NULL);
    }
}

ALONE_TEST(without_descriptors_a_link_waits_and_then_names_the_limit)
{
    end_t end = pair_start(options, call_again);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){FILE_LIMIT, FILE_LIMIT}), 0);
    for (int lasting = 1; lasting >= 0; lasting--) {
        sw_peer_desc_t theirs;
        sw_completion_t done;
        int files[FILE_LIMIT];
        int count = 0;
        tell(&end, (uint64_t)(lasting ? SW_ERR_PEER_LOST : SW_OK));
        trade_descriptors(&end, &theirs);
        while ((files[count] = open("/dev/null", O_RDONLY)) >= 0)
            count++;
        tell(&end, 0);
        assert_ok(sw_peer_watch(end.queue, end.peer, 0, 0));
        if (lasting)
            finish_as(end.queue, SW_ERR_LIMIT, "ulimit -n");
        else
            assert_int_equal(sw_wait(end.queue, 100, &done), SW_ERR_TIMEOUT);
        while (count > 0)
            close(files[--count]);
    }
    tell(&end, (uint64_t)SW_ERR_CLOSED);
    finish_as(end.queue, SW_ERR_CLOSED, NULL);
    assert_string_equal(end.ordinary, "put");
    pair_finish(&end, 0);
}

/* ---- Silence -------------------------------------------------------------------------------- */

static void connect_again(end_t *end)
{
    sw_peer_desc_t theirs;
    trade_descriptors(end, &theirs);
    assert_ok(sw_peer_connect(end->worker, end->peer, &theirs));
    pair_meet(end);
}

static void be_dropped_twice(end_t *end)
{
    sw_peer_t first = end->peer;
    connect_again(end);
    assert_ok(sw_peer_watch(end->queue, first, 0, 0));
    assert_ok(sw_peer_watch(end->queue, end->peer, 0, 0));
    for (int i = 0; i < 2; i++)
        finish_as(end->queue, SW_ERR_PEER_LOST, "dropped this end");
    connect_again(end);
    serve_until_closed(end);
}

/* The socket is too full for a goodbye, and silence tells nothing about an inline worker. */
ALONE_TEST(a_peer_that_was_dropped_finds_out_and_may_come_back)
{
    enum { PUTS = 64 };
    sw_worker_options_t mine = *options;
    mine.placement = SW_WORKER_INLINE;
    mine.timeout_ms = (uint32_t)allowing_for_load(400);
    end_t end = pair_fork(options, 0, be_dropped_twice);
    pair_connect(&end, &mine);
    sw_peer_t first = end.peer;
    connect_again(&end);
    unsigned descriptors = count_descriptors(getpid());

    stop_process(end.their_worker);
    assert_ok(sw_peer_watch(end.queue, first, 0, 0));
    for (int i = 0; i < PUTS; i++)
        assert_ok(sw_put(end.queue, end.peer, end.their_ordinary, end.ordinary, PAIR_BYTES, 0, 0));
    for (int i = 0; i <= PUTS; i++)
        finish_as(end.queue, SW_ERR_PEER_LOST, "silent");
    assert_ok(sw_flush(end.queue, 0, 0));
    finish_as(end.queue, SW_ERR_PEER_LOST, "silent");
    munmap(end.ordinary, PAIR_BYTES); /* nothing may still be sending from it */
    kill(end.their_worker, SIGCONT);

    sw_completion_t none;
    for (uint8_t byte; recv(end.socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0;)
        assert_int_not_equal(sw_wait(end.queue, 1, &none), SW_OK);
    connect_again(&end);
    assert_int_equal(count_descriptors(getpid()), descriptors - 2); /* one peer's two sockets */
    pair_finish(&end, 0);
}

/* The kernel's probes would end an outage before a longer timeout does. */
ALONE_TEST(only_the_workers_timeout_watches_a_socket)
{
    sw_worker_t *workers[2];
    sw_peer_t peers[2];
    sw_peer_desc_t descs[2];
    sw_queue_t *queue;
    for (int i = 0; i < 2; i++) {
        assert_ok(sw_worker_create(options, &workers[i]));
        assert_ok(sw_peer_create(workers[i], NULL, &peers[i], &descs[i]));
    }
    assert_ok(sw_queue_create(workers[1], NULL, &queue));
    assert_ok(sw_peer_connect(workers[0], peers[0], &descs[1]));
    assert_ok(sw_peer_await(queue, peers[1], 0, 0));
    finish(queue);
    assert_ok(sw_queue_create(workers[0], NULL, &queue));
    assert_ok(sw_peer_await(queue, peers[0], 0, 0));
    finish(queue);

    unsigned connections = 0;
    for (int fd = STDERR_FILENO + 1; fd < 1024; fd++) {
        struct sockaddr_storage address = {0};
        socklen_t length = sizeof address;
        if (getpeername(fd, (struct sockaddr *)&address, &length) != 0 ||
            address.ss_family != AF_INET)
            continue;
        int probes = 1;
        getsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &probes, &(socklen_t){sizeof probes});
        assert_int_equal(probes, 0);
        connections++;
    }
    assert_int_equal(connections, 4);
    for (int i = 0; i < 2; i++)
        sw_worker_destroy(workers[i]);
}

/* ---- Neighbours ----------------------------------------------------------------------------- */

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

ALONE_TEST(a_device_without_a_nic_is_refused_by_name)
{
    sw_worker_t *worker;
    sw_peer_t peer;
    sw_peer_desc_t desc;
    if (access("/dev/infiniband", F_OK) == 0)
        skip_alone("this machine has an RDMA NIC");
    assert_ok(sw_worker_create(options, &worker));
    assert_fails(sw_peer_create(worker, NULL, &peer, &desc), SW_ERR_NOT_FOUND, "lo has no RDMA");
    sw_worker_destroy(worker);
}

ALONE_TEST(tcp_loads_no_ucx)
{
    end_t end = pair_start(options, serve_until_closed);
    assert_null(dlopen("libucp.so.0", RTLD_NOW | RTLD_NOLOAD));
    pair_finish(&end, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(a_peer_may_die_at_any_step_of_connecting, INLINE, TCP),
        ON(a_dead_peers_port_may_be_used_again, INLINE, TCP),
        ON(what_has_completed_outlives_its_sender, INLINE, TCP),
        ON(a_first_message_needs_no_answer, INLINE, TCP),
        ON(without_descriptors_a_link_waits_and_then_names_the_limit, THREAD, TCP),
        ON(a_peer_that_was_dropped_finds_out_and_may_come_back, THREAD, TCP),
        ON(only_the_workers_timeout_watches_a_socket, THREAD, TCP),
        ON(closing_a_busy_connection_spares_its_neighbour, THREAD, TCP),
        ON(a_device_without_a_nic_is_refused_by_name, PROCESS, RDMA),
        ON(tcp_loads_no_ucx, THREAD, TCP),
    };
    return RUN_TESTS(tests);
}
