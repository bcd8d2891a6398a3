/* DMA: each copy is made by the progress call that reports it. */
#include "common/ctx.h"
#include "common/memory.h"

#include <doca_dma.h>

struct doca_dma {
    sd_ctx_t ctx;
    sd_pool_t pool;
};

typedef struct doca_dma_task_memcpy {
    sd_task_t task;
    const struct doca_buf *src;
    struct doca_buf *dst;
} copy_t;

static bool on_gpu(const struct doca_buf *chain)
{
    return chain && (chain->map->memory == SW_MEMORY_GPU || on_gpu(chain->next));
}

static const char *fault(const sd_task_t *task)
{
    const copy_t *copy = (const copy_t *)task;
    const char *problem = sd_chain_fault(copy->src, false);
    if (problem || (problem = sd_chain_fault(copy->dst, true)))
        return problem;
    if (on_gpu(copy->src) || on_gpu(copy->dst))
        return "DMA cannot reach GPU memory";
    size_t length = sd_chain_data(copy->src);
    return length == 0                         ? "the source is empty"
           : length > sd_chain_room(copy->dst) ? "the destination is too small"
                                               : NULL;
}

static doca_error_t submit(sd_task_t *task)
{
    sd_task_end(task, DOCA_SUCCESS);
    return DOCA_SUCCESS;
}

static void append(struct doca_buf **dst, const uint8_t *data, size_t length)
{
    for (;; *dst = (*dst)->next) {
        size_t part = sw_min(length, sd_buf_room(*dst));
        memmove((*dst)->data + (*dst)->data_length, data, part);
        (*dst)->data_length += part;
        data += part;
        length -= part;
        if (length == 0)
            return;
    }
}

static void execute(sd_task_t *task)
{
    copy_t *copy = (copy_t *)task;
    const char *problem;
    if (task->pool->ctx->state != DOCA_CTX_STATE_RUNNING) {
        task->status = DOCA_ERROR_SHUTDOWN;
    } else if ((problem = fault(task))) {
        task->status = sd_fail(DOCA_ERROR_INVALID_VALUE, "%s", problem);
    } else {
        struct iovec parts[SW_MAX_IOV];
        struct doca_buf *dst = copy->dst;
        for (size_t i = 0, count = sd_chain_list(copy->src, false, SIZE_MAX, parts); i < count; i++)
            append(&dst, parts[i].iov_base, parts[i].iov_len);
    }
}

static const sd_ctx_ops_t ops = {
    .fault = fault, .submit = submit, .report = execute, .failure_stops = true};

doca_error_t doca_dma_cap_task_memcpy_is_supported(const struct doca_devinfo *info)
{
    return info ? DOCA_SUCCESS : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_dma_create(struct doca_dev *dev, struct doca_dma **dma)
{
    if (!dev || !dma)
        return DOCA_ERROR_INVALID_VALUE;
    *dma = calloc(1, sizeof **dma);
    if (!*dma)
        return DOCA_ERROR_NO_MEMORY;
    sd_ctx_init(&(*dma)->ctx, &ops, dev);
    return DOCA_SUCCESS;
}

doca_error_t doca_dma_destroy(struct doca_dma *dma)
{
    doca_error_t error = sd_ctx_finish(doca_dma_as_ctx(dma));
    if (!error) {
        sd_pool_free(&dma->pool);
        free(dma);
    }
    return error;
}

sd_ctx_t *doca_dma_as_ctx(struct doca_dma *dma)
{
    return (sd_ctx_t *)dma;
}

doca_error_t doca_dma_task_memcpy_set_conf(struct doca_dma *dma,
                                           doca_dma_task_memcpy_completion_cb_t on_success,
                                           doca_dma_task_memcpy_completion_cb_t on_error,
                                           uint32_t pool_size)
{
    if (!dma)
        return DOCA_ERROR_INVALID_VALUE;
    return sd_pool_configure(&dma->pool, &dma->ctx, sizeof(copy_t), pool_size,
                             (sd_callback_t)on_success, (sd_callback_t)on_error);
}

doca_error_t doca_dma_task_memcpy_alloc_init(struct doca_dma *dma, const struct doca_buf *src,
                                             struct doca_buf *dst, union doca_data user_data,
                                             copy_t **out)
{
    sd_task_t *task;
    doca_error_t error =
        dma && out ? sd_task_allocate(&dma->pool, user_data, &task) : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    *out = (copy_t *)task;
    (*out)->src = src;
    (*out)->dst = dst;
    return DOCA_SUCCESS;
}

sd_task_t *doca_dma_task_memcpy_as_task(copy_t *task)
{
    return (sd_task_t *)task;
}

const struct doca_buf *doca_dma_task_memcpy_get_src(const copy_t *task)
{
    return task->src;
}

struct doca_buf *doca_dma_task_memcpy_get_dst(const copy_t *task)
{
    return task->dst;
}

void doca_dma_task_memcpy_set_src(copy_t *task, const struct doca_buf *src)
{
    task->src = src;
}

void doca_dma_task_memcpy_set_dst(copy_t *task, struct doca_buf *dst)
{
    task->dst = dst;
}
