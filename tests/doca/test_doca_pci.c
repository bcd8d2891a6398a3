/* Maps and sync events that another process exports over PCI, while it sits in a blocking read. */
#include "end.h"

#include <doca_dma.h>
#include <doca_sync_event.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BYTES = END_BYTES, PART = 300000, SEED = 7 };

static void tell(int socket, const void *bytes, size_t length)
{
    assert_in_range(length, 1, 512);
    assert_int_equal(send(socket, bytes, length, 0), length);
}

static void await_end(int socket)
{
    assert_int_equal(recv(socket, &(char){0}, 1, 0), 0);
}

/* Exports one range twice: to be read, and to be written too, by DMA and by RDMA. */
static void export_maps(int socket)
{
    static uint8_t bytes[BYTES];
    const uint32_t rights[] = {DOCA_ACCESS_FLAG_PCI_READ_ONLY,
                               DOCA_ACCESS_FLAG_PCI_READ_WRITE | REMOTE_ALL};
    struct doca_dev *dev = open_device();
    fill_pattern(bytes, PART, SEED);
    for (int i = 0; i < 2; i++) {
        const void *desc;
        size_t length;
        OK(doca_mmap_export_pci(make_map(dev, bytes, BYTES, rights[i]), dev, &desc, &length));
        tell(socket, desc, length);
    }
    await_end(socket);
}

static struct doca_mmap *receive_map(struct doca_dev *dev, int socket)
{
    char desc[512];
    struct doca_mmap *map;
    ssize_t length = recv(socket, desc, sizeof desc, 0);
    assert_true(length > 0);
    OK(doca_mmap_create_from_export(NULL, desc, (size_t)length, dev, &map));
    return map;
}

static child_t exporter;
static end_t end; /* for its memory, buffers and engine; `theirs` is the writable map */
static struct doca_mmap *read_only;
static struct doca_dma *dma;

static void on_task(struct doca_task *task, union doca_data task_data, union doca_data ctx_data)
{
    (void)task_data, (void)ctx_data;
    end.reported = task;
    doca_task_free(task);
}

static void open_dma(void)
{
    exporter = start_child(export_maps);
    end_open(&end, REMOTE_ALL);
    read_only = receive_map(end.dev, exporter.socket);
    end.theirs = receive_map(end.dev, exporter.socket);
    OK(doca_dma_create(end.dev, &dma));
    OK(doca_pe_connect_ctx(end.pe, doca_dma_as_ctx(dma)));
    OK(doca_dma_task_memcpy_set_conf(dma, (doca_dma_task_memcpy_completion_cb_t)on_task,
                                     (doca_dma_task_memcpy_completion_cb_t)on_task, 2));
    OK(doca_ctx_start(doca_dma_as_ctx(dma)));
}

static void close_dma(void)
{
    OK(doca_ctx_stop(doca_dma_as_ctx(dma)));
    OK(doca_dma_destroy(dma));
    while (end.buffer_count > 0)
        doca_buf_dec_refcount(end.buffers[--end.buffer_count], NULL);
    OK(doca_mmap_destroy(read_only));
    end_close(&end);
}

static doca_error_t copy(struct doca_buf *src, struct doca_buf *dst)
{
    struct doca_dma_task_memcpy *task;
    OK(doca_dma_task_memcpy_alloc_init(dma, src, dst, no_data, &task));
    OK(doca_task_submit(doca_dma_task_memcpy_as_task(task)));
    return next_report(&end);
}

/* PART bytes from `at`, as data or as room, in two buffers. */
static struct doca_buf *split(struct doca_mmap *map, size_t at, size_t first, bool full)
{
    struct doca_buf *head = window(&end, map, at, first, full * first);
    OK(doca_buf_chain_list(head,
                           window(&end, map, at + first, PART - first, full * (PART - first))));
    return head;
}

TEST(dma_takes_imported_chains_on_either_side_or_both)
{
    open_dma();
    struct doca_buf *local = split(end.map, 0, 1000, false);
    OK(copy(split(read_only, 0, 77, true), local));
    assert_true(has_pattern(end.bytes, PART, SEED));
    assert_int_equal(data_length(local), 1000);

    fill_pattern(end.bytes, PART, SEED + 1);
    OK(copy(local, split(end.theirs, PART, 5, false)));
    OK(copy(split(read_only, PART, 9, true), split(end.theirs, 2 * PART, 3, false)));
    OK(copy(split(end.theirs, 2 * PART, 1, true), split(end.map, PART, 2, false)));
    assert_true(has_pattern(end.bytes + PART, PART, SEED + 1));

    has_logged("");
    GIVES(copy(local, split(read_only, 0, 5, false)), INVALID_VALUE);
    assert_true(has_logged("read-only"));
    close_dma();
    await_child(exporter);
}

TEST(dma_fails_when_the_exporter_dies)
{
    open_dma();
    OK(copy(split(read_only, 0, 1, true), split(end.map, 0, 1, false)));
    kill_child(exporter);
    struct doca_buf *untouched = split(end.map, 0, 1, false);
    GIVES(copy(split(read_only, 0, 1, true), untouched), CONNECTION_RESET);
    assert_int_equal(data_length(untouched), 0);
    assert_int_equal(state_of(doca_dma_as_ctx(dma)), DOCA_CTX_STATE_IDLE);
    close_dma();
}

TEST(a_descriptor_needs_its_permission_and_its_exporter)
{
    char bytes[8], kept[512];
    const void *desc;
    size_t length;
    struct doca_dev *dev = open_device();
    struct doca_mmap *map = make_map(dev, bytes, sizeof bytes, REMOTE_ALL);
    GIVES(doca_mmap_export_pci(map, dev, &desc, &length), NOT_PERMITTED);
    OK(doca_mmap_destroy(map));
    map = make_map(dev, bytes, sizeof bytes, DOCA_ACCESS_FLAG_PCI_READ_ONLY);
    OK(doca_mmap_export_pci(map, dev, &desc, &length));
    memcpy(kept, desc, length);
    OK(doca_mmap_destroy(map));
    OK(doca_dev_close(dev));

    dev = open_device();
    has_logged("");
    GIVES(doca_mmap_create_from_export(NULL, kept, length - 1, dev, &map), INVALID_VALUE);
    GIVES(doca_mmap_create_from_export(NULL, kept, length, dev, &map), CONNECTION_ABORTED);
    assert_true(has_logged("on this machine"));
    OK(doca_dev_close(dev));
}

TEST(rdma_reaches_a_map_that_is_exported_again)
{
    end_t third;
    open_dma();
    GIVES(doca_mmap_export_rdma(read_only, end.dev, &(const void *){0}, &(size_t){0}),
          NOT_PERMITTED);
    end_open(&third, REMOTE_ALL);
    third.theirs = import_map(third.dev, end.theirs);
    OK(doca_ctx_start(end.ctx));
    OK(doca_ctx_start(third.ctx));
    ends_pair(&end, &third);

    SUBMIT(&third, read, third.connection, window(&third, third.theirs, 0, PART, PART),
           window(&third, third.map, 0, PART, 0));
    OK(next_report(&third));
    assert_true(has_pattern(third.bytes, PART, SEED));

    /* The message must not overtake the write, though they take different ways. */
    fill_pattern(third.bytes, PART, SEED + 1);
    SUBMIT(&end, receive, NULL);
    SUBMIT(&third, write, third.connection, window(&third, third.map, 0, PART, PART),
           window(&third, third.theirs, 0, PART, 0));
    SUBMIT(&third, send, third.connection, NULL);
    OK(next_report(&end));
    OK(copy(split(read_only, 0, 1, true), split(end.map, 0, 1, false)));
    assert_true(has_pattern(end.bytes, PART, SEED + 1));
    OK(next_report(&third));
    OK(next_report(&third));
    end_close(&third);
    close_dma();
    await_child(exporter);
}

/* ---- Sync events -------------------------------------------------------------------------- */

static struct doca_sync_event *create_event(struct doca_dev *dev)
{
    struct doca_sync_event *event;
    OK(doca_sync_event_create(&event));
    OK(doca_sync_event_add_publisher_location_cpu(event, dev));
    OK(doca_sync_event_add_subscriber_location_remote_pci(event));
    return event;
}

/* Answers 0x105 with 0x106. */
static void export_event(int socket)
{
    struct doca_dev *dev = open_device();
    struct doca_sync_event *event = create_event(dev);
    const uint8_t *desc;
    size_t length;
    OK(doca_sync_event_start(event));
    OK(doca_sync_event_export_to_remote_pci(event, dev, &desc, &length));
    tell(socket, desc, length);
    OK(doca_sync_event_wait_eq_yield(event, 5, 0xff));
    OK(doca_sync_event_update_add(event, 1, NULL));
    await_end(socket);
}

static struct doca_sync_event *receive_event(void)
{
    uint8_t desc[512];
    struct doca_sync_event *event;
    exporter = start_child(export_event);
    end_open(&end, 0);
    ssize_t length = recv(exporter.socket, desc, sizeof desc, 0);
    GIVES(doca_sync_event_create_from_export(end.dev, desc, 64, &event), INVALID_VALUE);
    OK(doca_sync_event_create_from_export(end.dev, desc, (size_t)length, &event));
    return event;
}

TEST(an_imported_event_is_the_same_value_until_its_creator_dies)
{
    uint64_t value;
    struct doca_sync_event *event = receive_event();
    GIVES(doca_sync_event_get(event, &value), BAD_STATE);
    OK(doca_sync_event_start(event));
    OK(doca_sync_event_update_set(event, 0x100));
    OK(doca_sync_event_update_add(event, 5, &value));
    assert_int_equal(value, 0x100);
    OK(doca_sync_event_wait_gt(event, 0x105, UINT64_MAX));
    OK(doca_sync_event_get(event, &value));
    assert_int_equal(value, 0x106);
    kill_child(exporter);
    GIVES(doca_sync_event_wait_eq(event, 0, UINT64_MAX), CONNECTION_RESET);
    OK(doca_sync_event_destroy(event));
    end_close(&end);
}

#define ENABLE(kind)                                                                               \
    OK(doca_sync_event_task_##kind##_set_conf(                                                     \
        event, (doca_sync_event_task_##kind##_completion_cb_t)on_task,                             \
        (doca_sync_event_task_##kind##_completion_cb_t)on_task, 1))

#define EVENT_TASK(kind, ...)                                                                      \
    ({                                                                                             \
        struct doca_sync_event_task_##kind *task_;                                                 \
        OK(doca_sync_event_task_##kind##_alloc_init(event, __VA_ARGS__, no_data, &task_));         \
        OK(doca_task_submit(doca_sync_event_task_##kind##_as_doca_task(task_)));                   \
    })

/* Sleeps on the engine's descriptor whenever progress has nothing. */
static doca_error_t sleep_for_report(void)
{
    for (end.reported = NULL; !doca_pe_progress(end.pe);) {
        OK(doca_pe_request_notification(end.pe));
        assert_true(is_notified(end.pe, PATIENCE_MS));
        OK(doca_pe_clear_notification(end.pe, 0));
    }
    return doca_task_get_status(end.reported);
}

/* Leaves the value at 0x105, and a wait for another posted. */
static void run_tasks(struct doca_sync_event *event)
{
    uint64_t value = 1;
    ENABLE(get);
    ENABLE(notify_set);
    ENABLE(notify_add);
    ENABLE(wait_eq);
    ENABLE(wait_neq);
    OK(doca_pe_connect_ctx(end.pe, doca_sync_event_as_ctx(event)));
    OK(doca_ctx_start(doca_sync_event_as_ctx(event)));
    EVENT_TASK(wait_neq, 0, 0xf00);
    EVENT_TASK(notify_set, 3);
    OK(next_report(&end));
    expect_calm(end.pe);
    OK(doca_sync_event_update_set(event, 0x100));
    OK(sleep_for_report());
    EVENT_TASK(get, &value);
    OK(next_report(&end));
    assert_int_equal(value, 0x100);
    value = 0;
    EVENT_TASK(notify_add, 5, &value);
    OK(next_report(&end));
    assert_int_equal(value, 0x100);
    EVENT_TASK(wait_eq, 0x100, 0xf00);
    OK(next_report(&end));
    EVENT_TASK(wait_eq, 0, UINT64_MAX);
    GIVES(doca_sync_event_destroy(event), IN_USE);
}

TEST(an_events_tasks_end_when_it_stops)
{
    end_open(&end, 0);
    struct doca_sync_event *event = create_event(end.dev);
    run_tasks(event);
    GIVES(doca_ctx_stop(doca_sync_event_as_ctx(event)), IN_PROGRESS);
    GIVES(next_report(&end), SHUTDOWN);
    OK(doca_sync_event_destroy(event));
    end_close(&end);
}

TEST(an_imported_events_tasks_end_when_its_creator_dies)
{
    struct doca_sync_event *event = receive_event();
    run_tasks(event);
    kill_child(exporter);
    GIVES(sleep_for_report(), CONNECTION_RESET);
    OK(doca_ctx_stop(doca_sync_event_as_ctx(event)));
    OK(doca_sync_event_destroy(event));
    end_close(&end);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dma_takes_imported_chains_on_either_side_or_both),
        cmocka_unit_test(dma_fails_when_the_exporter_dies),
        cmocka_unit_test(a_descriptor_needs_its_permission_and_its_exporter),
        cmocka_unit_test(rdma_reaches_a_map_that_is_exported_again),
        cmocka_unit_test(an_imported_event_is_the_same_value_until_its_creator_dies),
        cmocka_unit_test(an_events_tasks_end_when_it_stops),
        cmocka_unit_test(an_imported_events_tasks_end_when_its_creator_dies)};
    return RUN_TESTS(tests);
}
