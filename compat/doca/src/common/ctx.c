/* A context's states. */
#include "common/ctx.h"

void sd_ctx_init(sd_ctx_t *ctx, const sd_ctx_ops_t *ops, struct doca_dev *dev)
{
    *ctx = (sd_ctx_t){.ops = ops, .dev = dev};
    sw_list_init(&ctx->node);
    sw_list_init(&ctx->ready);
    if (dev)
        sd_dev_hold(dev);
}

doca_error_t sd_ctx_finish(sd_ctx_t *ctx)
{
    if (!ctx)
        return DOCA_ERROR_INVALID_VALUE;
    if (ctx->state != DOCA_CTX_STATE_IDLE)
        return sd_fail(DOCA_ERROR_IN_USE, "only an idle context can be destroyed");
    if (ctx->pe)
        ctx->pe->count--;
    sw_list_remove(&ctx->node);
    sd_dev_release(ctx->dev);
    return DOCA_SUCCESS;
}

doca_error_t sd_ctx_require(const sd_ctx_t *ctx, enum doca_ctx_states state)
{
    return !ctx                  ? DOCA_ERROR_INVALID_VALUE
           : ctx->state == state ? DOCA_SUCCESS
                                 : DOCA_ERROR_BAD_STATE;
}

static void enter(sd_ctx_t *ctx, enum doca_ctx_states next)
{
    enum doca_ctx_states previous = ctx->state;
    ctx->state = next;
    if (next == DOCA_CTX_STATE_STOPPING && ctx->ops->halt)
        ctx->ops->halt(ctx);
    sd_pe_wake(ctx->pe);
    if (!ctx->on_state)
        return;
    /* The program may destroy an idle context, so that callback is the last to touch it. */
    bool lasts = next != DOCA_CTX_STATE_IDLE;
    ctx->calling += lasts;
    ctx->on_state(ctx->user_data, ctx, previous, next);
    if (lasts)
        ctx->calling--;
}

/* True if the context became idle, and may be gone. */
static bool settle(sd_ctx_t *ctx)
{
    if (ctx->state != DOCA_CTX_STATE_STOPPING || ctx->allocated > 0 ||
        (ctx->ops->release && !ctx->ops->release(ctx)))
        return false;
    enter(ctx, DOCA_CTX_STATE_IDLE);
    return true;
}

void sd_ctx_abort(sd_ctx_t *ctx)
{
    if (ctx->state != DOCA_CTX_STATE_STOPPING)
        enter(ctx, DOCA_CTX_STATE_STOPPING);
}

doca_error_t doca_ctx_start(sd_ctx_t *ctx)
{
    doca_error_t error = sd_ctx_require(ctx, DOCA_CTX_STATE_IDLE);
    if (error)
        return error;
    if (!ctx->pe && !ctx->gpu)
        return sd_fail(DOCA_ERROR_NOT_CONNECTED, "the context has no progress engine");
    error = ctx->ops->start ? ctx->ops->start(ctx) : DOCA_SUCCESS;
    if (error && error != DOCA_ERROR_IN_PROGRESS)
        return error;
    enter(ctx, error ? DOCA_CTX_STATE_STARTING : DOCA_CTX_STATE_RUNNING);
    /* The callback may have stopped it, and without an engine nothing else would finish that. */
    if (!ctx->pe)
        settle(ctx);
    return error;
}

doca_error_t doca_ctx_stop(sd_ctx_t *ctx)
{
    if (!ctx)
        return DOCA_ERROR_INVALID_VALUE;
    if (ctx->state == DOCA_CTX_STATE_IDLE)
        return DOCA_SUCCESS;
    if (ctx->state == DOCA_CTX_STATE_STOPPING)
        return DOCA_ERROR_IN_PROGRESS;
    enter(ctx, DOCA_CTX_STATE_STOPPING);
    bool later = ctx->ops->stops_slowly || ctx->calling > 0 || (ctx->pe && ctx->pe->calling);
    return !later && settle(ctx) ? DOCA_SUCCESS : DOCA_ERROR_IN_PROGRESS;
}

static void report(sd_ctx_t *ctx)
{
    sd_task_t *task = sw_list_first(&ctx->ready, sd_task_t, node);
    sw_list_remove(&task->node);
    if (ctx->ops->report)
        ctx->ops->report(task);
    if (sw_unlikely(task->status) && ctx->ops->failure_stops)
        sd_ctx_abort(ctx);
    task->state = SD_TASK_OWNED;
    ctx->in_flight--;
    ctx->pe->calling = true;
    (task->status ? task->on_error : task->on_success)(task, task->user_data, ctx->user_data);
    ctx->pe->calling = false;
}

static bool continue_start(sd_ctx_t *ctx)
{
    doca_error_t error = ctx->ops->continue_start(ctx);
    if (error == DOCA_ERROR_IN_PROGRESS)
        return false;
    enter(ctx, error ? DOCA_CTX_STATE_STOPPING : DOCA_CTX_STATE_RUNNING);
    return true;
}

bool sd_ctx_poll_queue(sd_ctx_t *ctx)
{
    /* No further than the first task that is ready, or an event could overtake it. */
    while (ctx->queue && sw_list_empty(&ctx->ready)) {
        sw_completion_t done;
        sw_status_t status = sw_poll(ctx->queue, &done);
        if (status == SW_ERR_AGAIN || (status != SW_OK && ctx->state != DOCA_CTX_STATE_RUNNING))
            break;
        if (sw_unlikely(status != SW_OK)) {
            sd_check(status);
            sd_ctx_abort(ctx);
            return true;
        }
        if (ctx->ops->complete(ctx, &done))
            return true;
    }
    return false;
}

bool sd_ctx_step(sd_ctx_t *ctx)
{
    if (ctx->state == DOCA_CTX_STATE_IDLE)
        return false;
    bool told = false;
    if (ctx->state == DOCA_CTX_STATE_STARTING)
        told = continue_start(ctx);
    else if (sw_list_empty(&ctx->ready) && ctx->ops->poll)
        told = ctx->ops->poll(ctx);
    if (!told && !sw_list_empty(&ctx->ready)) {
        report(ctx);
        told = true;
    }
    /* A state callback further up the stack still has the context in its hands. */
    return (ctx->calling == 0 && settle(ctx)) || told;
}

bool sd_ctx_is_due(const sd_ctx_t *ctx)
{
    if (ctx->state == DOCA_CTX_STATE_STOPPING &&
        (ctx->allocated == 0 || (ctx->ops->stops_slowly && ctx->in_flight > 0)))
        return true;
    return !sw_list_empty(&ctx->ready) || (ctx->state == DOCA_CTX_STATE_STARTING && !ctx->queue);
}

doca_error_t doca_ctx_get_state(const sd_ctx_t *ctx, enum doca_ctx_states *state)
{
    SD_GET(ctx, state, ctx->state);
}

doca_error_t doca_ctx_get_user_data(const sd_ctx_t *ctx, union doca_data *data)
{
    SD_GET(ctx, data, ctx->user_data);
}

doca_error_t doca_ctx_get_num_inflight_tasks(const sd_ctx_t *ctx, size_t *count)
{
    SD_GET(ctx, count, ctx->in_flight);
}

doca_error_t doca_ctx_set_user_data(sd_ctx_t *ctx, union doca_data data)
{
    if (!ctx)
        return DOCA_ERROR_INVALID_VALUE;
    ctx->user_data = data;
    return DOCA_SUCCESS;
}

doca_error_t doca_ctx_set_state_changed_cb(sd_ctx_t *ctx,
                                           doca_ctx_state_changed_callback_t callback)
{
    if (!ctx)
        return DOCA_ERROR_INVALID_VALUE;
    ctx->on_state = callback;
    return DOCA_SUCCESS;
}

doca_error_t doca_ctx_set_datapath_on_gpu(sd_ctx_t *ctx, struct doca_gpu *gpu)
{
    doca_error_t error = sd_ctx_may_set(ctx, gpu);
    if (error)
        return error;
    if (!ctx->ops->may_run_on_gpu)
        return sd_fail(DOCA_ERROR_NOT_SUPPORTED, "only an RDMA context can run on a GPU");
    ctx->gpu = gpu;
    return DOCA_SUCCESS;
}

void doca_ctx_flush_tasks(sd_ctx_t *ctx)
{
    (void)ctx;
}
