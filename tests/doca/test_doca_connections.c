/* Both ways of connecting, and peers in other processes that take no part, exit or die. */
#include "end.h"

#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct doca_rdma_connection connection_t;

/* ---- Exchanged descriptors ---------------------------------------------------------------- */

TEST(descriptors_are_checked)
{
    end_t end;
    const void *desc;
    size_t length;
    end_open(&end, REMOTE_ALL);
    OK(doca_rdma_set_send_queue_size(end.rdma, 8192));
    OK(doca_rdma_set_recv_queue_size(end.rdma, 8192));
    GIVES(doca_rdma_export(end.rdma, &desc, &length, &end.connection), BAD_STATE);
    OK(doca_ctx_start(end.ctx));
    GIVES(doca_rdma_set_gid_index(end.rdma, 1), BAD_STATE);
    GIVES(doca_rdma_get_gpu_handle(end.rdma, &(struct doca_gpu_dev_rdma *){0}), BAD_STATE);
    OK(doca_rdma_export(end.rdma, &desc, &length, &end.connection));
    assert_true(length < 768 && ((const char *)desc)[length] == 0);
    GIVES(doca_rdma_export(end.rdma, &(const void *){0}, &(size_t){0}, &(connection_t *){0}), FULL);

    uint8_t bytes[1024];
    fill_pattern(bytes, sizeof bytes, 3);
    GIVES(doca_rdma_connect(end.rdma, bytes, sizeof bytes, end.connection), CONNECTION_ABORTED);
    GIVES(doca_rdma_connect(end.rdma, desc, length - 1, end.connection), CONNECTION_ABORTED);
    memcpy(bytes, desc, length);
    bytes[length / 2] ^= 1;
    GIVES(doca_rdma_connect(end.rdma, bytes, length, end.connection), CONNECTION_ABORTED);
    end_close(&end);
}

static void send_bytes(int socket, const void *bytes, size_t length)
{
    assert_int_equal(send(socket, bytes, length, 0), length);
}

static bool is_target;

/* LeakSanitizer asks this at exit, and the target leaks on purpose. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void)
{
    return is_target;
}

/* A pure target with no kind of task, which never connects or calls progress. It exits, with no
 * clean-up, the moment that it sees a write. */
static void be_target(int socket)
{
    static volatile uint8_t bytes[64] = {0, 42};
    is_target = true;
    struct doca_pe *pe;
    struct doca_mmap *map;
    struct doca_dev *dev = open_device();
    struct doca_rdma *rdma;
    const void *desc;
    size_t length;
    OK(doca_pe_create(&pe));
    OK(doca_rdma_create(dev, &rdma));
    OK(doca_rdma_set_permissions(rdma, REMOTE_ALL));
    OK(doca_rdma_set_transport_type(rdma, DOCA_RDMA_TRANSPORT_TYPE_DC));
    OK(doca_pe_connect_ctx(pe, doca_rdma_as_ctx(rdma)));
    OK(doca_ctx_start(doca_rdma_as_ctx(rdma)));
    OK(doca_rdma_export(rdma, &desc, &length, &(connection_t *){0}));
    send_bytes(socket, desc, length);
    map = make_map(dev, (void *)bytes, sizeof bytes, REMOTE_ALL);
    OK(doca_mmap_export_rdma(map, dev, &desc, &length));
    send_bytes(socket, desc, length);
    while (bytes[0] == 0)
        sched_yield();
    exit(0);
}

static pid_t meet_target(end_t *end)
{
    int sockets[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets), 0);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        alarm(PATIENCE_MS / 1000);
        be_target(sockets[1]);
    }
    close(sockets[1]);
    end_open(end, REMOTE_ALL);
    OK(doca_ctx_start(end->ctx));
    OK(doca_rdma_export(end->rdma, &(const void *){0}, &(size_t){0}, &end->connection));
    char desc[1024];
    size_t length = (size_t)recv(sockets[0], desc, sizeof desc, 0);
    OK(doca_rdma_connect(end->rdma, desc, length, end->connection));
    GIVES(doca_rdma_connect(end->rdma, desc, length, end->connection), BAD_STATE);
    length = (size_t)recv(sockets[0], desc, sizeof desc, 0);
    OK(doca_mmap_create_from_export(NULL, desc, length, end->dev, &end->theirs));
    close(sockets[0]);

    SUBMIT(end, read, end->connection, window(end, end->theirs, 1, 1, 1),
           window(end, end->map, 0, 1, 0));
    OK(next_report(end));
    assert_int_equal(end->bytes[0], 42);
    return child;
}

TEST(a_target_may_exit_as_soon_as_it_sees_the_data)
{
    for (int round = 0; round < 6; round++) {
        /* A target that never polls would hang on an inline worker, however that is spelt. */
        static const char *const placements[] = {"", "process", "Inline"};
        setenv("SIDEWIRE_WORKER", placements[round % 3], 1);
        end_t end;
        pid_t child = meet_target(&end);
        SUBMIT(&end, write, end.connection, window(&end, end.map, 0, 1, 1),
               window(&end, end.theirs, 0, 1, 0));
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
        OK(next_report(&end));
        end_close(&end);
    }
    unsetenv("SIDEWIRE_WORKER");
}

TEST(a_dead_peer_fails_what_waits_for_it)
{
    for (int sends = 0; sends < 2; sends++) {
        end_t end;
        pid_t child = meet_target(&end);
        if (sends)
            SUBMIT(&end, send, end.connection, NULL);
        else
            SUBMIT(&end, receive, NULL);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        GIVES(next_report(&end), CONNECTION_RESET);
        end_close(&end);
    }
}

/* ---- The connection manager --------------------------------------------------------------- */

static end_t server, client;
static char events[32]; /* the server's in capitals */
static bool rejecting, hanging_up;

static void note(char event, connection_t *connection, union doca_data ctx_data)
{
    end_t *end = ctx_data.ptr;
    end->connection = connection;
    events[strlen(events)] = (char)(end == &server ? event - 'a' + 'A' : event);
}

static void on_request(connection_t *connection, union doca_data ctx_data)
{
    note('r', connection, ctx_data);
    OK(doca_rdma_connection_set_user_data(connection, ctx_data));
    OK(rejecting ? doca_rdma_connection_reject(connection)
                 : doca_rdma_connection_accept(connection, NULL, 0));
}

static void on_established(connection_t *connection, union doca_data data, union doca_data ctx_data)
{
    assert_ptr_equal(data.ptr, ctx_data.ptr);
    note('e', connection, ctx_data);
    if (hanging_up && ctx_data.ptr == &client)
        OK(doca_rdma_connection_disconnect(connection));
}

static void on_failure(connection_t *connection, union doca_data data, union doca_data ctx_data)
{
    assert_ptr_equal(data.ptr, ctx_data.ptr);
    note('f', connection, ctx_data);
}

static void on_disconnect(connection_t *connection, union doca_data data, union doca_data ctx_data)
{
    (void)data;
    note('d', connection, ctx_data);
    OK(doca_rdma_connection_disconnect(connection));
}

static int set_up(void **state)
{
    (void)state;
    memset(events, 0, sizeof events);
    rejecting = hanging_up = false;
    for (int i = 0; i < 2; i++) {
        end_t *end = i ? &client : &server;
        end_open(end, REMOTE_ALL);
        OK(doca_rdma_set_max_num_connections(end->rdma, i ? 2 : 1));
        OK(doca_rdma_set_connection_state_callbacks(end->rdma, i ? NULL : on_request,
                                                    on_established, on_failure, on_disconnect));
        OK(doca_ctx_start(end->ctx));
    }
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    end_close(&client);
    end_close(&server);
    return 0;
}

static void dial(enum doca_rdma_addr_type type, const char *text, uint16_t port)
{
    struct doca_rdma_addr *address;
    OK(doca_rdma_addr_create(type, text, port, &address));
    OK(doca_rdma_connect_to_addr(client.rdma, address, (union doca_data){.ptr = &client}));
    OK(doca_rdma_addr_destroy(address));
}

/* Each event must take exactly one call that returns 1. */
static void expect_events(const char *wanted)
{
    for (const char *event = wanted; *event; event++)
        progress_once(*event < 'a' ? server.pe : client.pe);
    assert_string_equal(events, wanted);
    memset(events, 0, sizeof events);
}

TEST(clients_come_and_go)
{
    uint16_t port = free_port();
    SUBMIT(&server, receive, NULL);
    dial(DOCA_RDMA_ADDR_TYPE_IPv4, "127.0.0.1", port);
    expect_calm(client.pe); /* nobody listens yet */
    OK(doca_rdma_start_listen_to_port(server.rdma, port));
    OK(doca_pe_request_notification(server.pe));
    assert_true(is_notified(server.pe, PATIENCE_MS));
    expect_calm(client.pe); /* the request waits for the server's progress */
    expect_events("REe");
    SUBMIT(&client, send, client.connection, NULL);
    OK(next_report(&client));
    OK(next_report(&server));

    connection_t *first = client.connection;
    OK(doca_rdma_connection_disconnect(first));
    OK(doca_rdma_connection_disconnect(first));
    expect_events("D");
    expect_calm(client.pe);

    dial(DOCA_RDMA_ADDR_TYPE_GID, "0000:0000:0000:0000:0000:ffff:7f00:0001", port);
    expect_events("REe");
    OK(doca_rdma_stop_listen_to_port(server.rdma, port));
    SUBMIT(&server, send, server.connection, NULL);
    SUBMIT(&client, receive, NULL);
    OK(next_report(&client));
    OK(next_report(&server));
    SUBMIT(&server, receive, NULL);
    GIVES(doca_ctx_stop(server.ctx), IN_PROGRESS);
    OK(doca_rdma_connection_disconnect(server.connection));
    expect_events("d");
}

TEST(an_early_close_is_no_failure)
{
    uint16_t port = free_port();
    OK(doca_rdma_start_listen_to_port(server.rdma, port));
    dial(DOCA_RDMA_ADDR_TYPE_IPv4, "127.0.0.1", port);
    expect_events("Re");
    OK(doca_ctx_stop(client.ctx));
    expect_events("ED");
}

static void hang_up(const union doca_data ctx_data, struct doca_ctx *ctx,
                    enum doca_ctx_states previous, enum doca_ctx_states next)
{
    note_state(ctx_data, ctx, previous, next);
    if (next == DOCA_CTX_STATE_STOPPING)
        OK(doca_rdma_connection_disconnect(((end_t *)ctx_data.ptr)->connection));
}

TEST(callbacks_may_disconnect)
{
    uint16_t port = free_port();
    OK(doca_rdma_start_listen_to_port(server.rdma, port));
    hanging_up = true;
    dial(DOCA_RDMA_ADDR_TYPE_IPv4, "127.0.0.1", port);
    expect_events("REeD");
    OK(doca_ctx_set_state_changed_cb(server.ctx, hang_up));
    OK(doca_ctx_stop(server.ctx));
    assert_string_equal(states_seen(), "30");
}

/* The receiver hangs up as soon as it has the message, and the send must succeed all the same. */
TEST(a_tasks_callback_may_disconnect)
{
    uint16_t port = free_port();
    OK(doca_rdma_start_listen_to_port(server.rdma, port));
    server.disconnects = client.disconnects = true;
    for (size_t length = 1; length <= END_BYTES; length *= 1024) {
        dial(DOCA_RDMA_ADDR_TYPE_IPv4, "127.0.0.1", port);
        expect_events("REe");
        fill_pattern(client.bytes, length, length);
        SUBMIT(&server, receive, window(&server, server.map, 0, length, 0));
        SUBMIT(&client, send, client.connection, window(&client, client.map, 0, length, length));
        OK(next_report(&server));
        OK(next_report(&client)); /* whose callback finds the peer closed already */
        assert_true(has_pattern(server.bytes, length, length));
        expect_calm(server.pe);
        expect_calm(client.pe);
    }
}

TEST(disconnecting_in_a_tasks_callback_fails_the_tasks_behind_it)
{
    uint16_t port = free_port();
    OK(doca_rdma_start_listen_to_port(server.rdma, port));
    dial(DOCA_RDMA_ADDR_TYPE_IPv4, "127.0.0.1", port);
    expect_events("REe");
    client.disconnects = true;
    SUBMIT(&server, receive, NULL);
    SUBMIT(&client, send, client.connection, NULL);
    SUBMIT(&client, send, client.connection, NULL); /* which finds no receive */
    OK(next_report(&client));
    assert_int_not_equal(next_report(&client), DOCA_SUCCESS);
    assert_int_equal(state_of(client.ctx), DOCA_CTX_STATE_IDLE);
    OK(next_report(&server));
    expect_events("D");
}

TEST(refusals_reach_the_client)
{
    uint16_t port = free_port();
    GIVES(
        doca_rdma_addr_create(DOCA_RDMA_ADDR_TYPE_IPv4, "::1", port, &(struct doca_rdma_addr *){0}),
        INVALID_VALUE);
    OK(doca_rdma_start_listen_to_port(server.rdma, port));
    rejecting = true;
    dial(DOCA_RDMA_ADDR_TYPE_IPv4, "127.0.0.1", port);
    expect_events("Rf");

    rejecting = false;
    dial(DOCA_RDMA_ADDR_TYPE_IPv4, "127.0.0.1", port);
    expect_events("REe");
    dial(DOCA_RDMA_ADDR_TYPE_IPv4, "127.0.0.1", port); /* past the server's limit */
    while (!doca_pe_progress(client.pe))
        expect_calm(server.pe);
    assert_string_equal(events, "f");
    *events = '\0';

    /* Another address of this host is not the device's. */
    dial(DOCA_RDMA_ADDR_TYPE_IPv4, "127.0.0.2", port);
    expect_events("f");
    OK(doca_ctx_stop(server.ctx));
    OK(doca_ctx_start(server.ctx));
    OK(doca_rdma_start_listen_to_port(server.rdma, port)); /* the stop freed it */
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(descriptors_are_checked),
        cmocka_unit_test(a_target_may_exit_as_soon_as_it_sees_the_data),
        cmocka_unit_test(a_dead_peer_fails_what_waits_for_it),
        CASE(clients_come_and_go),
        CASE(an_early_close_is_no_failure),
        CASE(callbacks_may_disconnect),
        CASE(a_tasks_callback_may_disconnect),
        CASE(disconnecting_in_a_tasks_callback_fails_the_tasks_behind_it),
        CASE(refusals_reach_the_client)};
    return RUN_TESTS(tests);
}
