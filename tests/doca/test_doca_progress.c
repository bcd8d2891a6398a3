/* Contexts, tasks and the progress engine, with DMA copies as the work. */
#include "kit.h"

#include <doca_dma.h>

typedef struct doca_dma_task_memcpy copy_t;

enum { POOL = 5 };

static struct {
    struct doca_dev *dev;
    struct doca_pe *pe;
    struct doca_dma *dma;
    struct doca_ctx *ctx;
    struct doca_mmap *map;
    struct doca_buf_inventory *inventory;
    char bytes[128];
    char reports[16]; /* each task's digit, or 'x' for a failure */
    void (*then)(copy_t *task);
} t;

static void on_done(copy_t *copy, union doca_data task_data, union doca_data ctx_data)
{
    struct doca_task *task = doca_dma_task_memcpy_as_task(copy);
    assert_ptr_equal(ctx_data.ptr, &t);
    t.reports[strlen(t.reports)] = (char)(doca_task_get_status(task) ? 'x' : '0' + task_data.u64);
    doca_task_free(task);
    OK(doca_buf_dec_refcount((struct doca_buf *)doca_dma_task_memcpy_get_src(copy), NULL));
    OK(doca_buf_dec_refcount(doca_dma_task_memcpy_get_dst(copy), NULL));
    if (t.then)
        t.then(copy);
}

static int set_up(void **state)
{
    (void)state;
    memset(&t, 0, sizeof t);
    strcpy(t.bytes, "abcdefgh");
    t.dev = open_device();
    t.map = make_map(t.dev, t.bytes, sizeof t.bytes, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE);
    OK(doca_buf_inventory_create(16, &t.inventory));
    OK(doca_buf_inventory_start(t.inventory));
    OK(doca_pe_create(&t.pe));
    int before, after;
    OK(doca_pe_get_notification_handle(t.pe, &before));
    OK(doca_dma_create(t.dev, &t.dma));
    t.ctx = doca_dma_as_ctx(t.dma);
    OK(doca_dma_task_memcpy_set_conf(t.dma, on_done, on_done, POOL));
    GIVES(doca_ctx_start(t.ctx), NOT_CONNECTED);
    OK(doca_pe_connect_ctx(t.pe, t.ctx));
    OK(doca_pe_get_notification_handle(t.pe, &after));
    assert_int_equal(before, after);
    OK(doca_ctx_set_user_data(t.ctx, (union doca_data){.ptr = &t}));
    OK(doca_ctx_set_state_changed_cb(t.ctx, note_state));
    states_seen();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    if (t.dma) {
        GIVES(doca_pe_destroy(t.pe), IN_USE);
        OK(doca_ctx_stop(t.ctx));
        OK(doca_dma_destroy(t.dma));
    }
    OK(doca_pe_destroy(t.pe));
    OK(doca_buf_inventory_destroy(t.inventory));
    OK(doca_mmap_destroy(t.map));
    OK(doca_dev_close(t.dev));
    return 0;
}

static struct doca_buf *buffer(size_t at, size_t length, size_t data_length)
{
    struct doca_buf *buf;
    OK(doca_buf_inventory_buf_get_by_args(t.inventory, t.map, t.bytes + at, length, t.bytes + at,
                                          data_length, &buf));
    return buf;
}

static struct doca_task *copy_task(unsigned number, size_t length)
{
    copy_t *copy;
    OK(doca_dma_task_memcpy_alloc_init(t.dma, buffer(0, 8, length), buffer(16 + 8 * number, 8, 0),
                                       (union doca_data){.u64 = number}, &copy));
    return doca_dma_task_memcpy_as_task(copy);
}

static size_t in_flight(void)
{
    size_t count, engines;
    OK(doca_ctx_get_num_inflight_tasks(t.ctx, &count));
    OK(doca_pe_get_num_inflight_tasks(t.pe, &engines));
    assert_int_equal(count, engines);
    return count;
}

TEST(start_and_stop_are_immediate)
{
    assert_int_equal(in_flight(), 0);
    OK(doca_ctx_stop(t.ctx));
    OK(doca_ctx_start(t.ctx));
    assert_string_equal(states_seen(), "2");
    GIVES(doca_ctx_start(t.ctx), BAD_STATE);
    GIVES(doca_dma_task_memcpy_set_conf(t.dma, on_done, on_done, 1), BAD_STATE);
    GIVES(doca_dma_destroy(t.dma), IN_USE);
    assert_int_equal(doca_pe_progress(t.pe), 0);
    OK(doca_ctx_stop(t.ctx));
    assert_string_equal(states_seen(), "30");
}

TEST(each_call_reports_one_task_in_order)
{
    OK(doca_ctx_start(t.ctx));
    for (unsigned i = 0; i < POOL; i++)
        OK(doca_task_submit(copy_task(i, 8)));
    GIVES(doca_dma_task_memcpy_alloc_init(t.dma, NULL, NULL, no_data, &(copy_t *){0}), NO_MEMORY);
    for (size_t i = 0; i < POOL; i++) {
        assert_true(strlen(t.reports) == i && in_flight() == POOL - i);
        assert_int_equal(doca_pe_progress(t.pe), 1);
        assert_memory_equal(t.bytes + 16 + 8 * i, "abcdefgh", 8);
    }
    assert_string_equal(t.reports, "01234");
    assert_int_equal(doca_pe_progress(t.pe), 0);
}

TEST(chains_gather_and_scatter_after_the_data)
{
    OK(doca_ctx_start(t.ctx));
    struct doca_buf *src = buffer(4, 4, 3), *dst = buffer(16, 4, 2), *rest = buffer(32, 8, 0);
    OK(doca_buf_chain_list(src, buffer(0, 4, 2)));
    OK(doca_buf_inc_refcount(rest, NULL));
    OK(doca_buf_chain_list(dst, rest));
    copy_t *copy;
    OK(doca_dma_task_memcpy_alloc_init(t.dma, src, dst, no_data, &copy));
    OK(doca_task_submit(doca_dma_task_memcpy_as_task(copy)));
    progress_once(t.pe);
    size_t length;
    OK(doca_buf_get_data_len(rest, &length));
    assert_int_equal(length, 3);
    assert_string_equal(t.bytes + 18, "ef");
    assert_string_equal(t.bytes + 32, "gab");
    OK(doca_buf_dec_refcount(rest, NULL));
}

TEST(a_failure_stops_the_context)
{
    OK(doca_ctx_start(t.ctx));
    struct doca_task *empty = copy_task(1, 0);
    GIVES(doca_task_try_submit(empty), INVALID_VALUE);
    OK(doca_task_try_submit(copy_task(0, 8)));
    OK(doca_task_submit(empty));
    OK(doca_task_submit(copy_task(2, 8)));
    progress_to(t.pe, t.ctx, DOCA_CTX_STATE_IDLE);
    assert_string_equal(t.reports, "0xx");
    assert_string_equal(states_seen(), "230");
    assert_int_equal(t.bytes[32], 0);
}

TEST(a_stop_waits_until_every_task_is_freed)
{
    OK(doca_ctx_start(t.ctx));
    copy_t *kept;
    OK(doca_dma_task_memcpy_alloc_init(t.dma, NULL, NULL, no_data, &kept));
    OK(doca_task_submit(copy_task(0, 8)));
    GIVES(doca_ctx_stop(t.ctx), IN_PROGRESS);
    GIVES(doca_ctx_stop(t.ctx), IN_PROGRESS);
    GIVES(doca_task_submit(doca_dma_task_memcpy_as_task(kept)), BAD_STATE);
    assert_int_equal(doca_pe_progress(t.pe), 1);
    assert_string_equal(t.reports, "x");
    assert_int_equal(doca_pe_progress(t.pe), 0);
    doca_task_free(doca_dma_task_memcpy_as_task(kept));
    assert_int_equal(doca_pe_progress(t.pe), 1);
    assert_string_equal(states_seen(), "230");
}

static void stop_from_task(copy_t *task)
{
    (void)task;
    GIVES(doca_ctx_stop(t.ctx), IN_PROGRESS);
    assert_int_equal(state_of(t.ctx), DOCA_CTX_STATE_STOPPING);
}

static void live_in_callbacks(const union doca_data data, struct doca_ctx *ctx,
                              enum doca_ctx_states previous, enum doca_ctx_states next)
{
    note_state(data, ctx, previous, next);
    if (next == DOCA_CTX_STATE_RUNNING && t.then) {
        OK(doca_task_submit(copy_task(0, 8)));
    } else if (next == DOCA_CTX_STATE_RUNNING) {
        GIVES(doca_ctx_stop(ctx), IN_PROGRESS);
    } else if (next == DOCA_CTX_STATE_IDLE) {
        OK(doca_dma_destroy(t.dma));
        t.dma = NULL;
    }
}

TEST(callbacks_may_submit_stop_and_destroy)
{
    t.then = stop_from_task;
    OK(doca_ctx_set_state_changed_cb(t.ctx, live_in_callbacks));
    OK(doca_ctx_start(t.ctx));
    while (t.dma)
        progress_once(t.pe);
    assert_string_equal(t.reports, "0");
    assert_string_equal(states_seen(), "230");
}

TEST(the_running_callback_may_stop)
{
    OK(doca_ctx_set_state_changed_cb(t.ctx, live_in_callbacks));
    OK(doca_ctx_start(t.ctx));
    progress_once(t.pe);
    assert_null(t.dma);
    assert_string_equal(states_seen(), "230");
}

TEST(the_descriptor_follows_the_work)
{
    OK(doca_ctx_start(t.ctx));
    OK(doca_task_submit(copy_task(0, 8)));
    assert_false(is_notified(t.pe, 0));
    OK(doca_pe_request_notification(t.pe));
    assert_true(is_notified(t.pe, 0));
    OK(doca_pe_clear_notification(t.pe, 0));
    assert_false(is_notified(t.pe, 0));
    progress_once(t.pe);

    OK(doca_pe_request_notification(t.pe));
    assert_false(is_notified(t.pe, 0));
    OK(doca_task_submit(copy_task(1, 8)));
    assert_true(is_notified(t.pe, 0));
    progress_once(t.pe);
    OK(doca_pe_set_event_mode(t.pe, DOCA_PE_EVENT_MODE_PROGRESS_ALL));
    OK(doca_pe_request_notification(t.pe));
    assert_false(is_notified(t.pe, 0));
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {CASE(start_and_stop_are_immediate),
                                       CASE(each_call_reports_one_task_in_order),
                                       CASE(chains_gather_and_scatter_after_the_data),
                                       CASE(a_failure_stops_the_context),
                                       CASE(a_stop_waits_until_every_task_is_freed),
                                       CASE(callbacks_may_submit_stop_and_destroy),
                                       CASE(the_running_callback_may_stop),
                                       CASE(the_descriptor_follows_the_work)};
    return RUN_TESTS(tests);
}
