/* Comch: a server and its clients, and producers and consumers on their connections. */
#include "end.h"

#include <doca_comch_consumer.h>
#include <doca_comch_producer.h>
#include <sys/socket.h>
#include <unistd.h>

enum { POOL = 8, SMALL = 100, LARGE = 400000 };

/* A server or a client, with what its callbacks have seen. */
typedef struct {
    end_t end; /* for its memory, buffers and engine */
    struct doca_comch_server *server;
    struct doca_comch_client *client;
    struct doca_ctx *ctx;
    struct doca_comch_connection *connection;
    uint32_t consumer_id;
    char events[256];
} side_t;

static char name[32];
static side_t server, client;

static side_t *note(struct doca_comch_connection *connection, const char *event, int length)
{
    side_t *side = doca_comch_server_get_server_ctx(connection) ? &server : &client;
    size_t used = strlen(side->events);
    snprintf(side->events + used, sizeof side->events - used, "%.*s ", length, event);
    side->connection = connection;
    return side;
}

static void on_message(struct doca_comch_event_msg_recv *event, uint8_t *bytes, uint32_t length,
                       struct doca_comch_connection *connection)
{
    (void)event;
    note(connection, (char *)bytes, (int)length);
}

static void on_up(struct doca_comch_event_connection_status_changed *event,
                  struct doca_comch_connection *connection, uint8_t success)
{
    (void)event;
    note(connection, "up", success ? 2 : 0);
}

static void on_down(struct doca_comch_event_connection_status_changed *event,
                    struct doca_comch_connection *connection, uint8_t success)
{
    (void)event;
    note(connection, "down", success ? 4 : 0);
}

static void on_added(struct doca_comch_event_consumer *event,
                     struct doca_comch_connection *connection, uint32_t id)
{
    (void)event;
    note(connection, "added", 5)->consumer_id = id;
}

static void on_expired(struct doca_comch_event_consumer *event,
                       struct doca_comch_connection *connection, uint32_t id)
{
    (void)event;
    assert_int_equal(note(connection, "expired", 7)->consumer_id, id);
}

static void on_send(struct doca_comch_task_send *task, union doca_data task_data,
                    union doca_data ctx_data)
{
    (void)task_data, (void)ctx_data;
    OK(doca_task_get_status(doca_comch_task_send_as_task(task)));
    doca_task_free(doca_comch_task_send_as_task(task));
}

static void on_data(struct doca_task *task, union doca_data task_data, union doca_data ctx_data)
{
    (void)task_data;
    ((end_t *)ctx_data.ptr)->reported = task;
    doca_task_free(task);
}

/* Sleeps on the engine's descriptor between them, as a program may. */
static void expect_events(side_t *side, const char *events)
{
    while (strlen(side->events) < strlen(events)) {
        if (doca_pe_progress(side->end.pe))
            continue;
        OK(doca_pe_request_notification(side->end.pe));
        assert_true(is_notified(side->end.pe, PATIENCE_MS));
        OK(doca_pe_clear_notification(side->end.pe, 0));
    }
    assert_string_equal(side->events, events);
    *side->events = '\0';
}

static void attach(side_t *side, struct doca_ctx *ctx)
{
    OK(doca_pe_connect_ctx(side->end.pe, ctx));
    OK(doca_ctx_set_user_data(ctx, (union doca_data){.ptr = &side->end}));
}

static doca_error_t start_server(side_t *side)
{
    struct doca_devinfo_rep **list;
    struct doca_dev_rep *rep;
    *side = (side_t){0};
    end_open(&side->end, 0);
    OK(doca_devinfo_rep_create_list(side->end.dev, DOCA_DEVINFO_REP_FILTER_NET, &list,
                                    &(uint32_t){0}));
    OK(doca_dev_rep_open(list[0], &rep));
    OK(doca_devinfo_rep_destroy_list(list));
    OK(doca_comch_server_create(side->end.dev, rep, name, &side->server));
    OK(doca_dev_rep_close(rep));
    OK(doca_comch_server_task_send_set_conf(side->server, on_send, on_send, POOL));
    OK(doca_comch_server_event_msg_recv_register(side->server, on_message));
    OK(doca_comch_server_event_consumer_register(side->server, on_added, on_expired));
    OK(doca_comch_server_event_connection_status_changed_register(side->server, on_up, on_down));
    attach(side, side->ctx = doca_comch_server_as_ctx(side->server));
    return doca_ctx_start(side->ctx);
}

static doca_error_t start_client(side_t *side)
{
    *side = (side_t){0};
    end_open(&side->end, 0);
    OK(doca_comch_client_create(side->end.dev, name, &side->client));
    OK(doca_comch_client_set_max_msg_size(side->client, 5));
    OK(doca_comch_client_task_send_set_conf(side->client, on_send, on_send, POOL));
    OK(doca_comch_client_event_msg_recv_register(side->client, on_message));
    OK(doca_comch_client_event_consumer_register(side->client, on_added, on_expired));
    attach(side, side->ctx = doca_comch_client_as_ctx(side->client));
    return doca_ctx_start(side->ctx);
}

/* With this process's server, if `local`. */
static void connect_client(side_t *side, bool local)
{
    GIVES(start_client(side), IN_PROGRESS);
    while (state_of(side->ctx) == DOCA_CTX_STATE_STARTING) {
        if (!doca_pe_progress(side->end.pe) && !(local && doca_pe_progress(server.end.pe)))
            usleep(50);
    }
    OK(doca_comch_client_get_connection(side->client, &side->connection));
    if (local)
        expect_events(&server, "up ");
}

static void stop(side_t *side, struct doca_ctx *ctx)
{
    doca_ctx_stop(ctx);
    progress_to(side->end.pe, ctx, DOCA_CTX_STATE_IDLE);
}

static void close_side(side_t *side)
{
    stop(side, side->ctx);
    OK(side->server ? doca_comch_server_destroy(side->server)
                    : doca_comch_client_destroy(side->client));
    end_close(&side->end);
}

static doca_error_t say(side_t *side, const char *text)
{
    struct doca_comch_task_send *task;
    char *copy = strdup(text);
    uint32_t length = (uint32_t)strlen(text);
    doca_error_t error = side->server ? doca_comch_server_task_send_alloc_init(
                                            side->server, side->connection, copy, length, &task)
                                      : doca_comch_client_task_send_alloc_init(
                                            side->client, side->connection, copy, length, &task);
    free(memset(copy, 0, length));
    if (!error && (error = doca_task_submit(doca_comch_task_send_as_task(task))))
        doca_task_free(doca_comch_task_send_as_task(task));
    return error;
}

TEST(messages_arrive_in_order_and_before_the_disconnection)
{
    OK(start_server(&server));
    connect_client(&client, true);
    OK(say(&server, "hello"));
    expect_events(&client, "hello ");
    GIVES(say(&client, "longer"), INVALID_VALUE);
    for (int i = 0; i < POOL; i++)
        OK(say(&client, (char[]){(char)('a' + i), '\0'}));
    GIVES(say(&client, "z"), NO_MEMORY);
    close_side(&client);
    expect_events(&server, "a b c d e f g h down ");
    GIVES(say(&server, "late"), NOT_CONNECTED);
    close_side(&server);
}

TEST(a_server_keeps_its_name_and_may_dismiss_one_client)
{
    side_t other;
    OK(start_server(&server));
    GIVES(start_server(&other), ALREADY_EXIST);
    close_side(&other);
    connect_client(&other, true);
    connect_client(&client, true);
    OK(doca_comch_connection_set_user_data(server.connection, (union doca_data){.u64 = 9}));
    OK(say(&server, "bye"));
    OK(doca_comch_server_disconnect(server.server, server.connection));
    expect_events(&client, "bye ");
    progress_to(client.end.pe, client.ctx, DOCA_CTX_STATE_IDLE);
    assert_int_equal(doca_comch_connection_get_user_data(server.connection).u64, 9);
    OK(say(&other, "stays"));
    expect_events(&server, "stays ");
    assert_int_equal(doca_comch_connection_get_user_data(server.connection).u64, 0);
    close_side(&other);
    close_side(&client);
    close_side(&server);
}

TEST(a_client_does_not_wait_for_a_server_that_is_gone)
{
    OK(start_server(&server));
    GIVES(start_client(&client), IN_PROGRESS);
    close_side(&server);
    progress_to(client.end.pe, client.ctx, DOCA_CTX_STATE_IDLE);
    has_logged("");
    GIVES(doca_ctx_start(client.ctx), CONNECTION_ABORTED);
    assert_true(has_logged(name));
    close_side(&client);
}

/* ---- Producers and consumers -------------------------------------------------------------- */

static struct doca_comch_consumer *consumer;
static struct doca_comch_producer *producer;

static void start_consumer(side_t *side)
{
    doca_comch_consumer_task_post_recv_completion_cb_t callback =
        (doca_comch_consumer_task_post_recv_completion_cb_t)on_data;
    OK(doca_comch_consumer_create(side->connection, side->end.map, &consumer));
    OK(doca_comch_consumer_task_post_recv_set_conf(consumer, callback, callback, POOL));
    attach(side, doca_comch_consumer_as_ctx(consumer));
    GIVES(doca_ctx_start(doca_comch_consumer_as_ctx(consumer)), IN_PROGRESS);
    progress_to(side->end.pe, doca_comch_consumer_as_ctx(consumer), DOCA_CTX_STATE_RUNNING);
}

static void start_producer(side_t *side)
{
    doca_comch_producer_task_send_completion_cb_t callback =
        (doca_comch_producer_task_send_completion_cb_t)on_data;
    OK(doca_comch_producer_create(side->connection, &producer));
    OK(doca_comch_producer_task_send_set_conf(producer, callback, callback, POOL));
    attach(side, doca_comch_producer_as_ctx(producer));
    OK(doca_ctx_start(doca_comch_producer_as_ctx(producer)));
}

static void close_consumer(side_t *side)
{
    stop(side, doca_comch_consumer_as_ctx(consumer));
    OK(doca_comch_consumer_destroy(consumer));
}

static void close_producer(side_t *side)
{
    stop(side, doca_comch_producer_as_ctx(producer));
    OK(doca_comch_producer_destroy(producer));
}

static struct doca_comch_consumer_task_post_recv *post(side_t *side, size_t at, size_t length)
{
    struct doca_comch_consumer_task_post_recv *task;
    OK(doca_comch_consumer_task_post_recv_alloc_init(
        consumer, length ? window(&side->end, side->end.map, at, length, 0) : NULL, &task));
    OK(doca_task_submit(doca_comch_consumer_task_post_recv_as_task(task)));
    return task;
}

/* The start of the side's memory, with `text` as immediate data. */
static void produce(side_t *side, size_t length, const char *text)
{
    struct doca_comch_producer_task_send *task;
    OK(doca_comch_producer_task_send_alloc_init(
        producer, length ? window(&side->end, side->end.map, 0, length, length) : NULL,
        (uint8_t *)text, (uint32_t)strlen(text), side->consumer_id, &task));
    OK(doca_task_submit(doca_comch_producer_task_send_as_task(task)));
}

/* The client produces, and the server consumes. */
static void open_data_path(void)
{
    OK(start_server(&server));
    connect_client(&client, true);
    start_consumer(&server);
    expect_events(&client, "added ");
    start_producer(&client);
    fill_pattern(client.end.bytes, LARGE, 1);
}

TEST(buffers_reach_a_consumer_in_order_with_their_immediates)
{
    const size_t lengths[] = {LARGE, SMALL, 0};
    const char *texts[] = {"", "small", "alone"};
    uint32_t id;
    open_data_path();
    OK(doca_comch_consumer_get_id(consumer, &id));
    assert_int_equal(id, client.consumer_id);
    OK(doca_comch_producer_get_id(producer, &id));

    struct doca_comch_consumer_task_post_recv *tasks[3];
    for (size_t i = 0; i < 3; i++)
        produce(&client, lengths[i], texts[i]);
    for (size_t i = 0; i < 3; i++)
        tasks[i] = post(&server, i * LARGE, lengths[i] ? LARGE : 0);
    for (size_t i = 0; i < 3; i++) {
        OK(next_report(&server.end));
        OK(next_report(&client.end));
        assert_ptr_equal(server.end.reported, tasks[i]);
        assert_int_equal(doca_comch_consumer_task_post_recv_get_producer_id(tasks[i]), id);
        assert_int_equal(doca_comch_consumer_task_post_recv_get_imm_data_len(tasks[i]),
                         strlen(texts[i]));
        assert_memory_equal(doca_comch_consumer_task_post_recv_get_imm_data(tasks[i]), texts[i],
                            strlen(texts[i]));
        assert_memory_equal(server.end.bytes + i * LARGE, client.end.bytes, lengths[i]);
        if (lengths[i])
            assert_int_equal(data_length(doca_comch_consumer_task_post_recv_get_buf(tasks[i])),
                             lengths[i]);
    }

    post(&server, 0, SMALL - 1);
    produce(&client, SMALL, "");
    GIVES(next_report(&server.end), IO_FAILED);
    OK(next_report(&client.end));

    /* What was reported as sent outlasts the connection. */
    produce(&client, SMALL, "last");
    OK(next_report(&client.end));
    close_producer(&client);
    close_side(&client);
    expect_events(&server, "down ");
    post(&server, 0, SMALL);
    OK(next_report(&server.end));
    post(&server, 0, SMALL);
    GIVES(next_report(&server.end), CONNECTION_RESET);
    stop(&server, server.ctx);
    GIVES(doca_comch_server_destroy(server.server), IN_USE);
    close_consumer(&server);
    close_side(&server);
}

TEST(freeing_a_posted_receive_withdraws_it)
{
    open_data_path();
    struct doca_task *first = doca_comch_consumer_task_post_recv_as_task(post(&server, 0, SMALL));
    post(&server, SMALL, SMALL);
    doca_task_free(first);
    produce(&client, SMALL, "");
    OK(next_report(&server.end));
    assert_memory_equal(server.end.bytes, (char[SMALL]){0}, SMALL);
    assert_memory_equal(server.end.bytes + SMALL, client.end.bytes, SMALL);
    close_producer(&client);
    close_consumer(&server);
    close_side(&client);
    close_side(&server);
}

TEST(sends_to_a_consumer_that_stops_fail)
{
    open_data_path();
    produce(&client, LARGE, "");
    close_consumer(&server);
    expect_events(&client, "expired ");
    GIVES(next_report(&client.end), CONNECTION_RESET);
    produce(&client, SMALL, "");
    GIVES(next_report(&client.end), INVALID_VALUE);
    close_producer(&client);
    close_side(&client);
    close_side(&server);
}

/* ---- Deaths ------------------------------------------------------------------------------- */

static void consume_nothing(side_t *side, int socket)
{
    start_consumer(side);
    recv(socket, &(char){0}, 1, 0);
}

static void be_client(int socket)
{
    assert_int_equal(recv(socket, &(char){0}, 1, 0), 1);
    connect_client(&client, false);
    consume_nothing(&client, socket);
}

static void be_server(int socket)
{
    OK(start_server(&server));
    assert_int_equal(send(socket, "", 1, 0), 1);
    expect_events(&server, "up ");
    consume_nothing(&server, socket);
}

static void kill_with_tasks_in_flight(side_t *side, child_t other)
{
    start_producer(side);
    start_consumer(side);
    produce(side, LARGE, "");
    post(side, LARGE, SMALL);
    kill_child(other);
    for (int i = 0; i < 2; i++)
        GIVES(next_report(&side->end), CONNECTION_RESET);
    close_producer(side);
    close_consumer(side);
}

TEST(a_server_outlives_a_dead_client)
{
    child_t other = start_child(be_client);
    OK(start_server(&server));
    assert_int_equal(send(other.socket, "", 1, 0), 1);
    expect_events(&server, "up added ");
    kill_with_tasks_in_flight(&server, other);
    expect_events(&server, "down ");
    connect_client(&client, true);
    close_side(&client);
    close_side(&server);
}

TEST(a_client_stops_when_its_server_dies)
{
    child_t other = start_child(be_server);
    assert_int_equal(recv(other.socket, &(char){0}, 1, 0), 1);
    connect_client(&client, false);
    expect_events(&client, "added ");
    kill_with_tasks_in_flight(&client, other);
    progress_to(client.end.pe, client.ctx, DOCA_CTX_STATE_IDLE);
    close_side(&client);
    OK(start_server(&server)); /* the name is free again */
    close_side(&server);
}

int main(int argc, char **argv)
{
    snprintf(name, sizeof name, "test-%d", getpid());
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_arrive_in_order_and_before_the_disconnection),
        cmocka_unit_test(a_server_keeps_its_name_and_may_dismiss_one_client),
        cmocka_unit_test(a_client_does_not_wait_for_a_server_that_is_gone),
        cmocka_unit_test(buffers_reach_a_consumer_in_order_with_their_immediates),
        cmocka_unit_test(freeing_a_posted_receive_withdraws_it),
        cmocka_unit_test(sends_to_a_consumer_that_stops_fail),
        cmocka_unit_test(a_server_outlives_a_dead_client),
        cmocka_unit_test(a_client_stops_when_its_server_dies)};
    return RUN_TESTS(tests);
}
