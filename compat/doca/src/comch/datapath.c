/* What producers and consumers have in common. */
#include "comch/comch.h"

void sd_path_renew_id(sd_path_t *path)
{
    path->id = path->connection->last_id++ % (SD_COMCH_EXPIRED - 1) + 1;
}

doca_error_t sd_path_create(sd_comch_t *connection, const sd_ctx_ops_t *ops, size_t bytes,
                            sd_path_t **out)
{
    if (!connection)
        return DOCA_ERROR_INVALID_VALUE;
    sd_path_t *path = calloc(1, bytes);
    if (!path)
        return DOCA_ERROR_NO_MEMORY;
    sd_ctx_init(&path->ctx, ops, connection->endpoint->ctx.dev);
    sw_list_init(&path->posted);
    path->connection = connection;
    sd_path_renew_id(path);
    connection->endpoint->users++;
    *out = path;
    return DOCA_SUCCESS;
}

doca_error_t sd_path_destroy(sd_path_t *path)
{
    doca_error_t error = sd_ctx_finish((sd_ctx_t *)path);
    if (error)
        return error;
    path->connection->endpoint->users--;
    sd_pool_free(&path->pool);
    free(path);
    return DOCA_SUCCESS;
}

doca_error_t sd_path_open(sd_path_t *path)
{
    if (path->connection->ended)
        return sd_fail(DOCA_ERROR_NOT_CONNECTED, "the connection has ended");
    /* Beside its tasks, a consumer announces its start and its end. */
    return sd_ctx_open_queue(&path->ctx, path->connection->worker,
                             sw_min(path->pool.size + 2, SD_MAX_TASKS));
}

void sd_path_halt(sd_ctx_t *ctx)
{
    sw_list_each (task, &((sd_path_t *)ctx)->posted, sd_task_t, node)
        sd_task_cancel(task);
}

doca_error_t sd_path_allocate(sd_path_t *path, const struct doca_buf *buf, sd_path_task_t **out)
{
    sd_task_t *task;
    doca_error_t error = path ? sd_task_allocate(&path->pool, (union doca_data){0}, &task)
                              : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    *out = (sd_path_task_t *)task;
    (*out)->buf = (struct doca_buf *)buf;
    return DOCA_SUCCESS;
}

const char *sd_path_fault(const sd_path_task_t *task, bool receives)
{
    uint32_t length = 0;
    const char *problem = sd_chain_fault(task->buf, receives ? SD_CHAIN_WRITTEN : 0);
    if (!problem && task->buf)
        doca_buf_get_list_len(task->buf, &length);
    return length < SW_MAX_IOV ? problem : "a chain has more than 63 buffers";
}

void sd_path_finish(sd_path_task_t *task, doca_error_t status)
{
    task->task.status = status;
    task->task.finished = true;
    sd_tasks_advance(&((sd_path_t *)task->task.pool->ctx)->posted);
}

doca_error_t sd_path_post(sd_path_task_t *task, bool receives, uint32_t consumer_id)
{
    sd_path_t *path = (sd_path_t *)task->task.pool->ctx;
    struct iovec list[1 + SW_MAX_IOV];
    list[0] = (struct iovec){&task->header, sizeof task->header};
    size_t count = 1 + sd_chain_list(task->buf, receives, SIZE_MAX, list + 1);
    uint64_t tag = SD_COMCH_TAG + consumer_id, cookie = (uintptr_t)task;
    sw_queue_t *queue = path->ctx.queue;
    sw_peer_t peer = path->connection->peer;
    sw_status_t status = receives
                             ? sw_recv(queue, peer, tag, SW_TAG_EXACT, list, count, SW_IOV, cookie)
                             : sw_send(queue, peer, tag, list, count, SW_IOV, cookie);
    if (status == SW_ERR_AGAIN)
        return DOCA_ERROR_AGAIN;
    sw_list_append(&path->posted, &task->task.node);
    if (status != SW_OK)
        sd_path_finish(task, sd_comch_check(path->connection, status));
    return DOCA_SUCCESS;
}
