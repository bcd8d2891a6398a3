/* Every kind of RDMA task, between two contexts of one process. */
#include "end.h"

#include <doca_sync_event.h>
#include <sys/mman.h>

static end_t a, b;

static int set_up(void **state)
{
    if (*state)
        putenv(*state);
    has_logged("");
    end_open(&a, REMOTE_ALL);
    end_open(&b, REMOTE_ALL);
    OK(doca_rdma_set_max_num_connections(b.rdma, 2));
    OK(doca_ctx_start(a.ctx));
    OK(doca_ctx_start(b.ctx));
    ends_pair(&a, &b);
    fill_pattern(a.bytes, END_BYTES / 2, 1);
    return 0;
}

static int tear_down(void **state)
{
    end_close(&a);
    end_close(&b);
    if (*state) {
        unsetenv("SIDEWIRE_LINK");
        unsetenv("SIDEWIRE_WORKER");
    }
    return 0;
}

static struct doca_buf *source(size_t length)
{
    return window(&a, a.map, 0, length, length);
}

TEST(messages_wait_for_receives_and_say_what_came)
{
    SUBMIT(&a, send, a.connection, source(300000));
    SUBMIT(&a, send_imm, a.connection, NULL, 0xdeadbeef);
    struct doca_buf *far = window(&a, a.theirs, 500000, 100, 0);
    SUBMIT(&a, write_imm, a.connection, source(100), far, 7);
    SUBMIT(&a, write_imm, a.connection, NULL, NULL, 8);
    expect_calm(a.pe);
    assert_int_equal(b.bytes[500000], 0);

    struct doca_buf *sink = window(&b, b.map, 0, 400000, 5);
    struct doca_rdma_task_receive *got = SUBMIT(&b, receive, sink);
    OK(next_report(&b));
    assert_int_equal(doca_rdma_task_receive_get_result_opcode(got), DOCA_RDMA_OPCODE_RECV_SEND);
    assert_ptr_equal(doca_rdma_task_receive_get_result_rdma_connection(got), b.connection);
    assert_true(data_length(sink) == 300005 && has_pattern(b.bytes + 5, 300000, 1));

    got = SUBMIT(&b, receive, NULL);
    OK(next_report(&b));
    assert_int_equal(doca_rdma_task_receive_get_result_opcode(got),
                     DOCA_RDMA_OPCODE_RECV_SEND_WITH_IMM);
    assert_int_equal(doca_rdma_task_receive_get_result_immediate_data(got), 0xdeadbeef);

    for (uint32_t immediate = 7; immediate <= 8; immediate++) {
        got = SUBMIT(&b, receive, sink);
        OK(next_report(&b));
        assert_int_equal(doca_rdma_task_receive_get_result_opcode(got),
                         DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM);
        assert_int_equal(doca_rdma_task_receive_get_result_immediate_data(got), immediate);
        assert_int_equal(doca_rdma_task_receive_get_result_len(got), immediate == 7 ? 100 : 0);
        assert_true(data_length(sink) == 300005 && has_pattern(b.bytes + 500000, 100, 1));
    }
    for (int i = 0; i < 4; i++)
        OK(next_report(&a));
    assert_int_equal(data_length(far), 100);
}

TEST(tasks_run_and_report_in_order)
{
    uint64_t seed = 5;
    void *tasks[3 * 20];
    size_t lengths[20];
    for (size_t i = 0; i < 20; i++) {
        size_t length = lengths[i] = 1 + next_random(&seed) % (i % 2 ? 64 : 20000);
        fill_pattern(a.bytes + 20000 * i, length, i);
        SUBMIT(&b, receive, NULL);
        tasks[3 * i] = SUBMIT(&a, write, a.connection, window(&a, a.map, 20000 * i, length, length),
                              window(&a, a.theirs, 0, length, 0));
        tasks[3 * i + 1] = SUBMIT(&a, read, a.connection, window(&a, a.theirs, 0, length, length),
                                  window(&a, a.map, 20000 * (20 + i), 20000, 0));
        tasks[3 * i + 2] = i % 3 ? (void *)SUBMIT(&a, send, a.connection, NULL)
                                 : (void *)SUBMIT(&a, write, a.connection, NULL, NULL);
    }
    for (size_t i = 0; i < 60; i++) {
        OK(next_report(&a));
        assert_ptr_equal(a.reported, tasks[i]);
    }
    for (size_t i = 0; i < 20; i++)
        assert_true(has_pattern(a.bytes + 20000 * (20 + i), lengths[i], i));
}

TEST(chains_gather_and_reads_take_what_fits)
{
    struct doca_buf *src = source(10);
    OK(doca_buf_chain_list(src, window(&a, a.map, 10, 100, 90)));
    SUBMIT(&a, write, a.connection, src, window(&a, a.theirs, 0, 200, 50));
    OK(next_report(&a));
    assert_true(has_pattern(b.bytes + 50, 100, 1));

    struct doca_buf *dst = window(&a, a.map, 600000, 16, 0);
    OK(doca_buf_chain_list(dst, window(&a, a.map, 600016, 24, 0)));
    struct doca_rdma_task_read *task =
        SUBMIT(&a, read, a.connection, window(&a, a.theirs, 50, 100, 100), dst);
    OK(next_report(&a));
    assert_int_equal(doca_rdma_task_read_get_result_len(task), 40);
    assert_true(has_pattern(a.bytes + 600000, 40, 1) && a.bytes[600040] == 0);
}

TEST(atomics_return_the_old_value)
{
    struct doca_buf *word = window(&a, a.theirs, 8, 8, 8);
    struct doca_buf *results = window(&a, a.map, 0, 24, 0);
    SUBMIT(&a, atomic_fetch_add, a.connection, word, results, 5);
    SUBMIT(&a, atomic_cmp_swp, a.connection, word, results, 4, 100);
    SUBMIT(&a, atomic_cmp_swp, a.connection, word, results, 5, 200);
    for (int i = 0; i < 3; i++)
        OK(next_report(&a));
    assert_memory_equal(a.bytes, ((uint64_t[]){0, 5, 5}), 24);
    assert_int_equal(((uint64_t *)b.bytes)[1], 200);
}

TEST(sync_events_work_from_both_sides)
{
    struct doca_sync_event *event;
    struct doca_sync_event_remote_net *remote;
    const uint8_t *desc;
    size_t length;
    OK(doca_sync_event_create(&event));
    OK(doca_sync_event_add_publisher_location_remote_net(event));
    OK(doca_sync_event_add_subscriber_location_cpu(event, b.dev));
    OK(doca_sync_event_start(event));
    OK(doca_sync_event_export_to_remote_net(event, &desc, &length));
    assert_in_range(length, 1, 512);
    OK(doca_sync_event_remote_net_create_from_export(a.dev, desc, length, &remote));

    uint64_t *word = (uint64_t *)a.bytes;
    *word = 0x1f0;
    SUBMIT(&a, remote_net_sync_event_notify_set, a.connection, remote, source(8));
    SUBMIT(&a, remote_net_sync_event_get, a.connection, remote, window(&a, a.map, 0, 8, 0));
    OK(doca_sync_event_wait_gt(event, 0xef, 0xff));
    OK(next_report(&a));
    OK(next_report(&a));
    assert_int_equal(*word, 0x1f0);

    OK(doca_sync_event_update_set(event, 40));
    SUBMIT(&a, remote_net_sync_event_notify_add, a.connection, remote, source(8), 2);
    OK(doca_sync_event_wait_eq(event, 42, UINT64_MAX));
    OK(next_report(&a));
    assert_int_equal(*word, 40);
    OK(doca_sync_event_remote_net_destroy(remote));
    OK(doca_sync_event_destroy(event));
}

/* Connects, blocks until the peer has written, and stops, with no progress call on its engine. */
static void do_everything(const union doca_data data, struct doca_ctx *ctx,
                          enum doca_ctx_states previous, enum doca_ctx_states next)
{
    note_state(data, ctx, previous, next);
    if (next != DOCA_CTX_STATE_RUNNING)
        return;
    struct doca_sync_event *event;
    struct doca_sync_event_remote_net *remote;
    const uint8_t *desc;
    size_t length;
    ends_pair(&a, &b);
    OK(doca_sync_event_create(&event));
    OK(doca_sync_event_add_publisher_location_remote_net(event));
    OK(doca_sync_event_add_subscriber_location_cpu(event, b.dev));
    OK(doca_sync_event_start(event));
    OK(doca_sync_event_export_to_remote_net(event, &desc, &length));
    OK(doca_sync_event_remote_net_create_from_export(a.dev, desc, length, &remote));
    SUBMIT(&a, write, a.connection, source(100), window(&a, a.theirs, 0, 100, 0));
    SUBMIT(&a, remote_net_sync_event_notify_add, a.connection, remote,
           window(&a, a.map, 1000, 8, 0), 1);
    OK(doca_sync_event_wait_gt(event, 0, UINT64_MAX));
    assert_true(has_pattern(b.bytes, 100, 1));
    OK(next_report(&a));
    OK(next_report(&a));
    OK(doca_sync_event_remote_net_destroy(remote));
    OK(doca_sync_event_destroy(event));
    GIVES(doca_ctx_stop(ctx), IN_PROGRESS);
}

TEST(a_target_may_do_its_whole_job_in_the_running_callback)
{
    OK(doca_ctx_stop(a.ctx));
    OK(doca_ctx_stop(b.ctx));
    OK(doca_ctx_start(a.ctx));
    OK(doca_ctx_set_state_changed_cb(b.ctx, do_everything));
    states_seen();
    OK(doca_ctx_start(b.ctx));
    progress_to(b.pe, b.ctx, DOCA_CTX_STATE_IDLE);
    assert_string_equal(states_seen(), "230");
}

TEST(a_used_map_may_outlive_its_memory)
{
    uint8_t *bytes = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct doca_mmap *map = make_map(b.dev, bytes, 4096, REMOTE_ALL);
    OK(doca_mmap_destroy(a.theirs));
    a.theirs = import_map(a.dev, map);
    SUBMIT(&a, write, a.connection, source(100), window(&a, a.theirs, 0, 100, 0));
    OK(next_report(&a));
    assert_true(has_pattern(bytes, 100, 1));
    assert_int_equal(munmap(bytes, 4096), 0);
    OK(doca_mmap_destroy(map));
}

static void expect_refusal(struct doca_buf *dst, const char *cause)
{
    SUBMIT(&a, write, a.connection, source(16), dst);
    GIVES(next_report(&a), IO_FAILED);
    assert_true(has_logged(cause));
    assert_int_equal(state_of(a.ctx), DOCA_CTX_STATE_IDLE);
    assert_memory_equal(b.bytes, (char[32]){0}, 32);
}

static void restart(uint32_t permissions)
{
    OK(doca_ctx_stop(b.ctx));
    OK(doca_rdma_set_permissions(b.rdma, permissions));
    OK(doca_ctx_start(b.ctx));
    OK(doca_ctx_start(a.ctx));
    ends_pair(&a, &b);
}

TEST(violations_change_nothing_and_stop_the_context)
{
    expect_refusal(window(&a, a.theirs, 0, 15, 0), "too small");
    restart(DOCA_ACCESS_FLAG_RDMA_READ);
    expect_refusal(window(&a, a.theirs, 0, 16, 0), "context does not permit");

    restart(REMOTE_ALL);
    struct doca_mmap *readable = make_map(b.dev, b.bytes, 32, DOCA_ACCESS_FLAG_RDMA_READ);
    struct doca_mmap *imported = import_map(a.dev, readable);
    expect_refusal(window(&a, imported, 0, 16, 0), "map does not permit");
    OK(doca_buf_dec_refcount(a.buffers[a.buffer_count - 2], NULL));
    a.buffers[a.buffer_count - 2] = NULL;
    OK(doca_mmap_destroy(imported));
    OK(doca_mmap_destroy(readable));

    restart(REMOTE_ALL);
    OK(doca_mmap_stop(b.map));
    expect_refusal(window(&a, a.theirs, 0, 16, 0), "refused");
}

TEST(nothing_runs_after_a_bad_task)
{
    struct doca_rdma_task_write *bad;
    OK(doca_rdma_task_write_allocate_init(a.rdma, a.connection, source(8), source(8), no_data,
                                          &bad));
    GIVES(doca_task_try_submit(doca_rdma_task_write_as_task(bad)), INVALID_VALUE);
    OK(doca_task_submit(doca_rdma_task_write_as_task(bad)));
    SUBMIT(&a, write, a.connection, source(8), window(&a, a.theirs, 0, 8, 0));
    GIVES(next_report(&a), IO_FAILED);
    GIVES(next_report(&a), SHUTDOWN);
    assert_int_equal(*(uint64_t *)b.bytes, 0);
}

TEST(a_short_receive_fails)
{
    SUBMIT(&b, receive, window(&b, b.map, 0, 8, 0));
    SUBMIT(&a, send, a.connection, source(9));
    GIVES(next_report(&b), IO_FAILED);
    assert_true(has_logged("did not fit") && b.bytes[8] == 0);
}

TEST(a_stop_fails_what_still_waits)
{
    SUBMIT(&a, receive, NULL);
    SUBMIT(&a, send, a.connection, source(8));
    GIVES(doca_ctx_stop(a.ctx), IN_PROGRESS);
    assert_int_not_equal(next_report(&a), DOCA_SUCCESS);
    assert_int_not_equal(next_report(&a), DOCA_SUCCESS);
    assert_int_equal(state_of(a.ctx), DOCA_CTX_STATE_IDLE);
}

TEST(receives_take_their_own_contexts_messages_from_any_connection)
{
    struct doca_rdma_connection *first = b.connection;
    end_t c;
    end_open(&c, REMOTE_ALL);
    OK(doca_ctx_start(c.ctx));
    SUBMIT(&c, receive, NULL);
    ends_pair(&c, &b);
    SUBMIT(&a, receive, NULL);
    for (uint32_t i = 0; i < 2; i++) {
        end_t *sender = i ? &c : &a;
        struct doca_rdma_task_receive *got = SUBMIT(&b, receive, NULL);
        OK(doca_pe_request_notification(b.pe));
        SUBMIT(sender, send, sender->connection, NULL);
        assert_true(is_notified(b.pe, PATIENCE_MS));
        OK(next_report(&b));
        OK(next_report(sender));
        const struct doca_rdma_connection *from =
            doca_rdma_task_receive_get_result_rdma_connection(got);
        uint32_t id;
        OK(doca_rdma_connection_get_id(from, &id));
        assert_true(id == i && from == (i ? b.connection : first));
    }
    expect_calm(c.pe);
    end_close(&c);
}

#define WITH(test, setting)                                                                        \
    {                                                                                              \
#test " (" setting ")", test, set_up, tear_down, setting                                   \
    }
#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
#define EACH_WAY(test)                                                                             \
    CASE(test), WITH(test, "SIDEWIRE_WORKER=process"), WITH(test, "SIDEWIRE_LINK=tcp")

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EACH_WAY(messages_wait_for_receives_and_say_what_came),
        EACH_WAY(tasks_run_and_report_in_order),
        EACH_WAY(chains_gather_and_reads_take_what_fits),
        EACH_WAY(atomics_return_the_old_value),
        EACH_WAY(sync_events_work_from_both_sides),
        WITH(sync_events_work_from_both_sides, "SIDEWIRE_WORKER=inline"),
        EACH_WAY(a_target_may_do_its_whole_job_in_the_running_callback),
        EACH_WAY(a_used_map_may_outlive_its_memory),
        CASE(violations_change_nothing_and_stop_the_context),
        CASE(nothing_runs_after_a_bad_task),
        CASE(a_short_receive_fails),
        CASE(a_stop_fails_what_still_waits),
        CASE(receives_take_their_own_contexts_messages_from_any_connection)};
    return RUN_TESTS(tests);
}
