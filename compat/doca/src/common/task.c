/* Tasks and their pools. */
#include "common/ctx.h"

#include <sched.h>

void sd_pool_free(sd_pool_t *pool)
{
    free(pool->tasks);
    *pool = (sd_pool_t){0};
}

doca_error_t sd_pool_set(sd_pool_t *pool, sd_ctx_t *ctx, size_t task_bytes, uint32_t size)
{
    doca_error_t error = sd_ctx_require(ctx, DOCA_CTX_STATE_IDLE);
    if (error)
        return error;
    if (size == 0 || size > SD_MAX_TASKS)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "a pool holds 1 to %d tasks, not %u", SD_MAX_TASKS,
                       size);
    uint8_t *tasks = calloc(size, task_bytes);
    if (!tasks)
        return DOCA_ERROR_NO_MEMORY;
    sd_pool_free(pool);
    *pool = (sd_pool_t){.ctx = ctx, .tasks = tasks, .task_bytes = task_bytes, .size = size};
    sw_list_init(&pool->free);
    return DOCA_SUCCESS;
}

doca_error_t sd_pool_configure(sd_pool_t *pool, sd_ctx_t *ctx, size_t task_bytes, uint32_t size,
                               sd_callback_t on_success, sd_callback_t on_error)
{
    doca_error_t error = on_success && on_error ? sd_pool_set(pool, ctx, task_bytes, size)
                                                : DOCA_ERROR_INVALID_VALUE;
    if (!error) {
        pool->on_success = on_success;
        pool->on_error = on_error;
    }
    return error;
}

doca_error_t sd_task_allocate(sd_pool_t *pool, union doca_data user_data, sd_task_t **out)
{
    if (sw_unlikely(!pool->ctx || pool->ctx->state != DOCA_CTX_STATE_RUNNING))
        return DOCA_ERROR_BAD_STATE;
    sd_task_t *task;
    if (!sw_list_empty(&pool->free)) {
        task = sw_list_first(&pool->free, sd_task_t, node);
        sw_list_remove(&task->node);
    } else if (pool->touched < pool->size) {
        task = (sd_task_t *)(pool->tasks + pool->touched++ * pool->task_bytes);
    } else {
        return DOCA_ERROR_NO_MEMORY;
    }
    *task = (sd_task_t){.pool = pool,
                        .state = SD_TASK_OWNED,
                        .user_data = user_data,
                        .on_success = pool->on_success,
                        .on_error = pool->on_error};
    sw_list_init(&task->node);
    pool->ctx->allocated++;
    *out = task;
    return DOCA_SUCCESS;
}

doca_error_t sd_task_release(sd_task_t *task)
{
    if (!task)
        return DOCA_ERROR_INVALID_VALUE;
    sd_ctx_t *ctx = task->pool->ctx;
    if (sw_unlikely(task->state != SD_TASK_OWNED)) {
        if (task->state == SD_TASK_FREE || !ctx->ops->withdraw)
            return sd_fail(DOCA_ERROR_NOT_PERMITTED, "the task is in flight or already free");
        ctx->ops->withdraw(task);
        ctx->in_flight--;
    }
    task->state = SD_TASK_FREE;
    sw_list_append(&task->pool->free, &task->node);
    if (--ctx->allocated == 0 && ctx->state == DOCA_CTX_STATE_STOPPING)
        sd_pe_wake(ctx->pe);
    return DOCA_SUCCESS;
}

void sd_task_cancel(const sd_task_t *task)
{
    /* The worker empties the command ring by itself, or else its death ends this. */
    while (!task->finished && sw_cancel(task->pool->ctx->queue, (uintptr_t)task) == SW_ERR_AGAIN)
        sched_yield();
}

void doca_task_free(sd_task_t *task)
{
    sd_task_release(task);
}

doca_error_t doca_task_submit(sd_task_t *task)
{
    if (sw_unlikely(!task || !task->on_success))
        return DOCA_ERROR_INVALID_VALUE;
    sd_ctx_t *ctx = task->pool->ctx;
    if (sw_unlikely(ctx->state != DOCA_CTX_STATE_RUNNING || task->state != SD_TASK_OWNED))
        return DOCA_ERROR_BAD_STATE;
    task->finished = false;
    doca_error_t error = ctx->ops->submit(task);
    if (sw_unlikely(error))
        return error;
    task->state = SD_TASK_IN_FLIGHT;
    ctx->in_flight++;
    if (!sw_list_empty(&ctx->ready))
        sd_pe_wake(ctx->pe);
    return DOCA_SUCCESS;
}

doca_error_t doca_task_submit_ex(sd_task_t *task, uint32_t flags)
{
    uint32_t hints = DOCA_TASK_SUBMIT_FLAG_FLUSH | DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS;
    return flags & ~hints ? DOCA_ERROR_INVALID_VALUE : doca_task_submit(task);
}

doca_error_t doca_task_try_submit(sd_task_t *task)
{
    const sd_ctx_ops_t *ops = task ? task->pool->ctx->ops : NULL;
    const char *fault = ops && ops->fault ? ops->fault(task) : NULL;
    if (!fault)
        return doca_task_submit(task);
    sd_log(DOCA_LOG_LEVEL_INFO, "%s", fault);
    return DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_task_get_status(const sd_task_t *task)
{
    return task ? task->status : DOCA_ERROR_INVALID_VALUE;
}

void doca_task_set_user_data(sd_task_t *task, union doca_data data)
{
    task->user_data = data;
}

union doca_data doca_task_get_user_data(const sd_task_t *task)
{
    return task->user_data;
}

sd_ctx_t *doca_task_get_ctx(const sd_task_t *task)
{
    return task ? task->pool->ctx : NULL;
}
