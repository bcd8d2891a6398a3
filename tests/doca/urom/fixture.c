#include "fixture.h"

doca_error_t site_open(site_t *site)
{
    setenv("UROM_PLUGIN_PATH", PLUGINS "first;;" PLUGINS "missing;" PLUGINS "second", 1);
    site->dev = open_device();
    OK(doca_pe_create(&site->pe));
    OK(doca_urom_service_create(&site->service));
    struct doca_ctx *ctx = doca_urom_service_as_ctx(site->service);
    OK(doca_pe_connect_ctx(site->pe, ctx));
    GIVES(doca_ctx_start(ctx), INVALID_VALUE);
    OK(doca_urom_service_set_dev(site->service, site->dev));
    OK(doca_urom_service_set_max_workers(site->service, MAX_WORKERS));
    return doca_ctx_start(ctx);
}

void site_close(site_t *site)
{
    OK(doca_ctx_stop(doca_urom_service_as_ctx(site->service)));
    OK(doca_urom_service_destroy(site->service));
    OK(doca_pe_destroy(site->pe));
    OK(doca_dev_close(site->dev));
}

void hand_open(hand_t *hand, const site_t *site, uint64_t plugins)
{
    OK(doca_pe_create(&hand->pe));
    OK(doca_urom_worker_create(&hand->worker));
    hand->ctx = doca_urom_worker_as_ctx(hand->worker);
    OK(doca_urom_worker_set_service(hand->worker, site->service));
    OK(doca_urom_worker_set_plugins(hand->worker, plugins));
    OK(doca_urom_worker_set_max_inflight_tasks(hand->worker, INFLIGHT));
    OK(doca_pe_connect_ctx(hand->pe, hand->ctx));
    OK(doca_ctx_set_user_data(hand->ctx, (union doca_data){.ptr = hand}));
}

enum doca_ctx_states hand_start(hand_t *hand)
{
    GIVES(doca_ctx_start(hand->ctx), IN_PROGRESS);
    assert_int_equal(state_of(hand->ctx), DOCA_CTX_STATE_STARTING);
    progress_once(hand->pe);
    return state_of(hand->ctx);
}

void hand_close(hand_t *hand)
{
    if (state_of(hand->ctx) != DOCA_CTX_STATE_IDLE) {
        GIVES(doca_ctx_stop(hand->ctx), IN_PROGRESS);
        progress_once(hand->pe);
    }
    OK(doca_urom_worker_destroy(hand->worker));
    OK(doca_pe_destroy(hand->pe));
}

static void on_answer(command_t *task, union doca_data task_data, union doca_data ctx_data)
{
    (void)task_data;
    ((hand_t *)ctx_data.ptr)->reported = task;
    OK(doca_urom_worker_cmd_task_release(task));
}

command_t *post_command(hand_t *hand, uint64_t plugin, request_t request)
{
    command_t *task;
    void *data;
    size_t capacity;
    OK(doca_urom_worker_cmd_task_allocate_init(hand->worker, plugin, &task));
    struct doca_buf *payload = doca_urom_worker_cmd_task_get_payload(task);
    OK(doca_buf_get_data(payload, &data));
    OK(doca_buf_get_data_len(payload, &capacity));
    assert_true(capacity == 4096 - 24 && (uintptr_t)data % 8 == 0);
    memset(data, 0xff, capacity);
    /* Not always from the start of the buffer. */
    data = (char *)data + request.member % 2 * 8;
    OK(doca_buf_set_data(payload, memcpy(data, &request, sizeof request), sizeof request));
    memset(doca_urom_worker_cmd_task_get_user_data(task), 0xee, 32);
    doca_urom_worker_cmd_task_set_cb(task, on_answer);
    OK(doca_task_submit(doca_urom_worker_cmd_task_as_task(task)));
    return task;
}

doca_error_t next_answer(hand_t *hand)
{
    for (hand->reported = NULL; !hand->reported;)
        progress_once(hand->pe);
    return doca_task_get_status(doca_urom_worker_cmd_task_as_task(hand->reported));
}

doca_error_t ask(hand_t *hand, uint64_t plugin, request_t request, void *response, size_t length)
{
    command_t *task = post_command(hand, plugin, request);
    doca_error_t error = next_answer(hand);
    if (error)
        return error;
    void *data;
    size_t got;
    OK(doca_buf_get_data(doca_urom_worker_cmd_task_get_response(task), &data));
    OK(doca_buf_get_data_len(doca_urom_worker_cmd_task_get_response(task), &got));
    assert_true(got == length && (uintptr_t)data % 8 == 0);
    memcpy(response, data, length);
    memset(data, 0xdd, length); /* hosts patch pointers in it */
    return DOCA_SUCCESS;
}
