/* Comch producers. */
#include "comch/comch.h"

#include <sys/eventfd.h>

typedef struct doca_comch_producer {
    sd_path_t path;
    sw_list_t node;      /* in its connection, while it runs */
    atomic_bool alerted; /* by the connection's thread: a consumer has expired */
    int bell;            /* which that thread rings, since this one may sleep on its engine */
} producer_t;

typedef struct doca_comch_producer_task_send {
    sd_path_task_t base;
    const uint8_t *immediate;
    uint32_t immediate_length, consumer_id;
} task_t;

static bool has_consumer(sd_comch_t *connection, uint32_t id)
{
    pthread_mutex_lock(&connection->lock);
    bool has = id && sw_map_get(&connection->consumers, id);
    pthread_mutex_unlock(&connection->lock);
    return has;
}

void sd_producers_alert(sd_comch_t *connection)
{
    sw_list_each (producer, &connection->producers, producer_t, node) {
        eventfd_write(producer->bell, 1);
        producer->alerted = true;
    }
}

static bool release(sd_ctx_t *ctx)
{
    producer_t *producer = (producer_t *)ctx;
    pthread_mutex_lock(&producer->path.connection->lock);
    sw_list_remove(&producer->node);
    pthread_mutex_unlock(&producer->path.connection->lock);
    sd_ctx_close_fd(ctx, &producer->bell);
    sd_ctx_close_queue(ctx);
    return true;
}

static doca_error_t start(sd_ctx_t *ctx)
{
    producer_t *producer = (producer_t *)ctx;
    sd_comch_t *connection = producer->path.connection;
    producer->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (producer->bell < 0)
        return sd_fail(DOCA_ERROR_OPERATING_SYSTEM, "cannot make an eventfd: %m");
    pthread_mutex_lock(&connection->lock);
    sw_list_append(&connection->producers, &producer->node);
    pthread_mutex_unlock(&connection->lock);
    doca_error_t error = sd_ctx_watch_fd(ctx, producer->bell);
    if (!error)
        error = sd_path_open(&producer->path);
    if (error)
        release(ctx);
    return error;
}

static const char *fault(const sd_task_t *generic)
{
    const task_t *task = (const task_t *)generic;
    if (task->immediate_length > SD_COMCH_MAX_IMMEDIATE ||
        (!task->immediate && task->immediate_length > 0))
        return "the immediate data is missing, or longer than 128 bytes";
    if (!has_consumer(((sd_path_t *)generic->pool->ctx)->connection, task->consumer_id))
        return "the other end has no running consumer with this id";
    return sd_path_fault(&task->base, false);
}

static doca_error_t submit(sd_task_t *generic)
{
    task_t *task = (task_t *)generic;
    const char *problem = fault(generic);
    if (problem) {
        sd_task_end(generic, sd_fail(DOCA_ERROR_INVALID_VALUE, "%s", problem));
        return DOCA_SUCCESS;
    }
    task->base.header.producer_id = ((sd_path_t *)generic->pool->ctx)->id;
    task->base.header.immediate_length = task->immediate_length;
    if (task->immediate_length > 0)
        memcpy(task->base.header.immediate, task->immediate, task->immediate_length);
    return sd_path_post(&task->base, false, task->consumer_id);
}

static bool complete(sd_ctx_t *ctx, const sw_completion_t *done)
{
    bool expired = done->status == SW_ERR_CANCELED && ctx->state == DOCA_CTX_STATE_RUNNING;
    sd_path_finish(sd_cookie(done),
                   expired ? sd_fail(DOCA_ERROR_CONNECTION_RESET, "the consumer has stopped")
                           : sd_comch_check(((sd_path_t *)ctx)->connection, done->status));
    return false;
}

static bool poll_producer(sd_ctx_t *ctx)
{
    producer_t *producer = (producer_t *)ctx;
    if (sw_unlikely(producer->alerted)) {
        producer->alerted = false;
        eventfd_read(producer->bell, &(eventfd_t){0});
        sw_list_each (task, &producer->path.posted, task_t, base.task.node)
            if (!has_consumer(producer->path.connection, task->consumer_id))
                sd_task_cancel(&task->base.task);
    }
    return sd_ctx_poll_queue(ctx);
}

static const sd_ctx_ops_t ops = {.start = start,
                                 .halt = sd_path_halt,
                                 .release = release,
                                 .fault = fault,
                                 .submit = submit,
                                 .poll = poll_producer,
                                 .complete = complete};

doca_error_t doca_comch_producer_create(sd_comch_t *connection, producer_t **out)
{
    sd_path_t *path;
    doca_error_t error =
        out ? sd_path_create(connection, &ops, sizeof **out, &path) : DOCA_ERROR_INVALID_VALUE;
    if (!error)
        *out = (producer_t *)path;
    return error;
}

SD_SUPPORTED(doca_comch_producer_cap_is_supported)
SD_LIMIT(doca_comch_producer_cap_get_max_buf_size, uint32_t, SD_MAX_TRANSFER)

doca_error_t doca_comch_producer_destroy(producer_t *producer)
{
    return sd_path_destroy((sd_path_t *)producer);
}

sd_ctx_t *doca_comch_producer_as_ctx(producer_t *producer)
{
    return (sd_ctx_t *)producer;
}

doca_error_t doca_comch_producer_get_id(const producer_t *producer, uint32_t *id)
{
    SD_GET(producer, id, producer->path.id);
}

doca_error_t doca_comch_producer_task_send_set_conf(
    producer_t *producer, doca_comch_producer_task_send_completion_cb_t on_success,
    doca_comch_producer_task_send_completion_cb_t on_error, uint32_t pool_size)
{
    if (!producer)
        return DOCA_ERROR_INVALID_VALUE;
    return sd_pool_configure(&producer->path.pool, &producer->path.ctx, sizeof(task_t), pool_size,
                             (sd_callback_t)on_success, (sd_callback_t)on_error);
}

sd_task_t *doca_comch_producer_task_send_as_task(task_t *task)
{
    return (sd_task_t *)task;
}

doca_error_t doca_comch_producer_task_send_alloc_init(producer_t *producer,
                                                      const struct doca_buf *buf,
                                                      uint8_t *immediate, uint32_t immediate_length,
                                                      uint32_t consumer_id, task_t **out)
{
    sd_path_task_t *task;
    doca_error_t error =
        out ? sd_path_allocate((sd_path_t *)producer, buf, &task) : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    *out = (task_t *)task;
    doca_comch_producer_task_send_set_imm_data(*out, immediate, immediate_length);
    doca_comch_producer_task_send_set_consumer_id(*out, consumer_id);
    return DOCA_SUCCESS;
}

const struct doca_buf *doca_comch_producer_task_send_get_buf(const task_t *task)
{
    return task->base.buf;
}

void doca_comch_producer_task_send_set_buf(task_t *task, const struct doca_buf *buf)
{
    task->base.buf = (struct doca_buf *)buf;
}

void doca_comch_producer_task_send_set_imm_data(task_t *task, uint8_t *immediate, uint32_t length)
{
    task->immediate = immediate;
    task->immediate_length = length;
}

void doca_comch_producer_task_send_set_consumer_id(task_t *task, uint32_t id)
{
    task->consumer_id = id;
}
