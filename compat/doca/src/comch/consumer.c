/* Comch consumers. */
#include "comch/comch.h"

/* How long a stop waits for its announcement to leave, which only a backlog at the other end
 * delays. */
enum { ANNOUNCE_MS = 1000 };

/* The cookies of announcements; a task's is its address. */
enum { ADDED = 1, EXPIRED = 2 };

typedef struct doca_comch_consumer {
    sd_path_t path;
} consumer_t;

typedef struct doca_comch_consumer_task_post_recv {
    sd_path_task_t base;
    size_t length;
} task_t;

static sw_status_t announce(const sd_path_t *path, uint64_t what)
{
    uint32_t news = path->id | (what == EXPIRED ? SD_COMCH_EXPIRED : 0);
    return sw_send_imm(path->ctx.queue, path->connection->peer, SD_COMCH_TAG, news, NULL, 0, 0,
                       what);
}

static doca_error_t start(sd_ctx_t *ctx)
{
    sd_path_t *path = (sd_path_t *)ctx;
    doca_error_t error = sd_path_open(path);
    if (!error)
        error = sd_comch_check(path->connection, announce(path, ADDED));
    if (error) {
        sd_ctx_close_queue(ctx);
        return error;
    }
    path->connection->readers++;
    return DOCA_ERROR_IN_PROGRESS;
}

static doca_error_t continue_start(sd_ctx_t *ctx)
{
    sw_completion_t done;
    sw_status_t status = sw_poll(ctx->queue, &done);
    if (status == SW_ERR_AGAIN)
        return DOCA_ERROR_IN_PROGRESS;
    return sd_comch_check(((sd_path_t *)ctx)->connection, status == SW_OK ? done.status : status);
}

static bool release(sd_ctx_t *ctx)
{
    sd_path_t *path = (sd_path_t *)ctx;
    sw_completion_t done = {0};
    sw_status_t status = path->connection->ended ? SW_ERR_CLOSED : announce(path, EXPIRED);
    while (status == SW_OK && done.cookie != EXPIRED)
        status = sw_wait(ctx->queue, ANNOUNCE_MS, &done);
    sd_ctx_close_queue(ctx);
    sd_comch_leave(path->connection);
    sd_path_renew_id(path); /* or a restart would get what was sent too late for this run */
    return true;
}

static const char *fault(const sd_task_t *task)
{
    return sd_path_fault((const sd_path_task_t *)task, true);
}

static doca_error_t submit(sd_task_t *task)
{
    const char *problem = fault(task);
    if (!problem)
        return sd_path_post((sd_path_task_t *)task, true, ((sd_path_t *)task->pool->ctx)->id);
    sd_task_end(task, sd_fail(DOCA_ERROR_INVALID_VALUE, "%s", problem));
    return DOCA_SUCCESS;
}

static bool complete(sd_ctx_t *ctx, const sw_completion_t *done)
{
    if (done->cookie == ADDED) /* it was stopped as it started */
        return false;
    task_t *task = sd_cookie(done);
    doca_error_t error = sd_comch_check(((sd_path_t *)ctx)->connection, done->status);
    if (!error && (done->length < sizeof task->base.header ||
                   task->base.header.immediate_length > SD_COMCH_MAX_IMMEDIATE))
        error = sd_fail(DOCA_ERROR_IO_FAILED, "the producer's message is malformed");
    if (error)
        task->base.header.immediate_length = 0;
    task->length = error ? 0 : done->length - sizeof task->base.header;
    sd_path_finish(&task->base, error);
    return false;
}

static void report(sd_task_t *generic)
{
    task_t *task = (task_t *)generic;
    if (!generic->status)
        sd_chain_grow(task->base.buf, task->length);
}

/* It waits for the receive to end, because the program has its buffer back on return. */
static void withdraw(sd_task_t *task)
{
    sd_path_t *path = (sd_path_t *)task->pool->ctx;
    sw_completion_t done;
    sd_task_cancel(task);
    while (!task->finished && sw_wait(path->ctx.queue, -1, &done) == SW_OK)
        complete(&path->ctx, &done);
    sw_list_remove(&task->node);
    sd_tasks_advance(&path->posted);
    sd_pe_wake(path->ctx.pe);
}

static const sd_ctx_ops_t ops = {.start = start,
                                 .continue_start = continue_start,
                                 .halt = sd_path_halt,
                                 .release = release,
                                 .fault = fault,
                                 .submit = submit,
                                 .report = report,
                                 .poll = sd_ctx_poll_queue,
                                 .complete = complete,
                                 .withdraw = withdraw};

doca_error_t doca_comch_consumer_create(sd_comch_t *connection, struct doca_mmap *map,
                                        consumer_t **out)
{
    sd_path_t *path;
    doca_error_t error = map && out ? sd_path_create(connection, &ops, sizeof **out, &path)
                                    : DOCA_ERROR_INVALID_VALUE;
    if (!error)
        *out = (consumer_t *)path;
    return error;
}

SD_SUPPORTED(doca_comch_consumer_cap_is_supported)
SD_LIMIT(doca_comch_consumer_cap_get_max_buf_size, uint32_t, SD_MAX_TRANSFER)

doca_error_t doca_comch_consumer_destroy(consumer_t *consumer)
{
    return sd_path_destroy((sd_path_t *)consumer);
}

sd_ctx_t *doca_comch_consumer_as_ctx(consumer_t *consumer)
{
    return (sd_ctx_t *)consumer;
}

doca_error_t doca_comch_consumer_get_id(const consumer_t *consumer, uint32_t *id)
{
    SD_GET(consumer, id, consumer->path.id);
}

doca_error_t doca_comch_consumer_task_post_recv_set_conf(
    consumer_t *consumer, doca_comch_consumer_task_post_recv_completion_cb_t on_success,
    doca_comch_consumer_task_post_recv_completion_cb_t on_error, uint32_t pool_size)
{
    if (!consumer)
        return DOCA_ERROR_INVALID_VALUE;
    return sd_pool_configure(&consumer->path.pool, &consumer->path.ctx, sizeof(task_t), pool_size,
                             (sd_callback_t)on_success, (sd_callback_t)on_error);
}

sd_task_t *doca_comch_consumer_task_post_recv_as_task(task_t *task)
{
    return (sd_task_t *)task;
}

doca_error_t doca_comch_consumer_task_post_recv_alloc_init(consumer_t *consumer,
                                                           struct doca_buf *buf, task_t **out)
{
    sd_path_task_t *task;
    doca_error_t error =
        out ? sd_path_allocate((sd_path_t *)consumer, buf, &task) : DOCA_ERROR_INVALID_VALUE;
    if (!error)
        *out = (task_t *)task;
    return error;
}

struct doca_buf *doca_comch_consumer_task_post_recv_get_buf(const task_t *task)
{
    return task->base.buf;
}

void doca_comch_consumer_task_post_recv_set_buf(task_t *task, struct doca_buf *buf)
{
    task->base.buf = buf;
}

const uint8_t *doca_comch_consumer_task_post_recv_get_imm_data(const task_t *task)
{
    return task->base.header.immediate;
}

uint32_t doca_comch_consumer_task_post_recv_get_imm_data_len(const task_t *task)
{
    return task->base.header.immediate_length;
}

uint32_t doca_comch_consumer_task_post_recv_get_producer_id(const task_t *task)
{
    return task->base.header.producer_id;
}
