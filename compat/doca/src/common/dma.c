/* DMA. A local copy is made by the progress call that reports it. One with an imported buffer
 * starts at once, and is a put or a get for each piece that is contiguous on both sides. */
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
    bool remote;
    size_t length, done;
    uint8_t *bounce; /* for a piece that is imported on both sides */
    bool fetching;   /* into it */
} copy_t;

typedef struct {
    const struct doca_mmap *map;
    uint8_t *address;
    size_t length;
} piece_t;

enum { BOUNCE_BYTES = 256 << 10 };

static const char *side_fault(const sd_ctx_t *ctx, const struct doca_buf *chain, unsigned use)
{
    const char *problem = sd_chain_fault(chain, use | SD_CHAIN_OVER_PCI);
    for (; chain && !problem; chain = chain->next) {
        if (chain->map->memory == SW_MEMORY_GPU)
            problem = "DMA cannot reach GPU memory";
        else if (chain->map->owner && chain->map->owner->dev != ctx->dev)
            problem = "a buffer's map was imported on another device";
    }
    return problem;
}

static const char *fault(const sd_task_t *task)
{
    const copy_t *copy = (const copy_t *)task;
    const char *problem = side_fault(task->pool->ctx, copy->src, 0);
    if (problem || (problem = side_fault(task->pool->ctx, copy->dst, SD_CHAIN_WRITTEN)))
        return problem;
    size_t length = sd_chain_data(copy->src);
    return length == 0                         ? "the source is empty"
           : length > sd_chain_room(copy->dst) ? "the destination is too small"
                                               : NULL;
}

/* What is contiguous from `offset` on, in a chain's data or in the room behind it. */
static piece_t piece_at(const struct doca_buf *buf, bool room, size_t offset)
{
    for (;; buf = buf->next) {
        size_t length = room ? sd_buf_room(buf) : buf->data_length;
        if (offset < length)
            return (piece_t){buf->map, buf->data + (room ? buf->data_length : 0) + offset,
                             length - offset};
        offset -= length;
    }
}

static sw_status_t post(copy_t *copy, piece_t from, piece_t to, size_t length)
{
    sw_queue_t *queue = copy->task.pool->ctx->queue;
    if (from.map->owner && to.map->owner) {
        length = sw_min(length, BOUNCE_BYTES);
        copy->fetching = !copy->fetching;
        *(copy->fetching ? &to : &from) = (piece_t){.address = copy->bounce};
    }
    if (from.map && from.map->owner)
        return sw_get(queue, from.map->owner->peer, sd_map_place(from.map, from.address),
                      to.address, length, 0, (uintptr_t)copy);
    return sw_put(queue, to.map->owner->peer, sd_map_place(to.map, to.address), from.address,
                  length, 0, (uintptr_t)copy);
}

/* Copies up to the next imported piece, and gives DOCA_ERROR_IN_PROGRESS once that is posted. */
static doca_error_t proceed(copy_t *copy)
{
    while (copy->done < copy->length) {
        if (copy->task.pool->ctx->state != DOCA_CTX_STATE_RUNNING)
            return DOCA_ERROR_SHUTDOWN;
        piece_t from = piece_at(copy->src, false, copy->done);
        piece_t to = piece_at(copy->dst, true, copy->done);
        size_t length = sw_min(from.length, to.length);
        if (from.map->owner && to.map->owner && !copy->bounce &&
            !(copy->bounce = malloc(sw_min(copy->length, BOUNCE_BYTES))))
            return DOCA_ERROR_NO_MEMORY;
        if (from.map->owner || to.map->owner) {
            doca_error_t error = sd_check(post(copy, from, to, length));
            return error ? error : DOCA_ERROR_IN_PROGRESS;
        }
        memmove(to.address, from.address, length);
        copy->done += length;
    }
    return DOCA_SUCCESS;
}

static doca_error_t begin(copy_t *copy)
{
    const char *problem = fault(&copy->task);
    if (problem)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "%s", problem);
    copy->length = sd_chain_data(copy->src);
    copy->done = 0;
    copy->fetching = false;
    return proceed(copy);
}

static bool is_imported(const struct doca_buf *chain)
{
    while (chain && chain->references > 0 && !chain->map->owner)
        chain = chain->next;
    return chain && chain->references > 0;
}

/* Only on first need, so that local copies start no worker. */
static doca_error_t open_queue(struct doca_dma *dma)
{
    sw_worker_t *worker;
    doca_error_t error = sd_dev_worker(dma->ctx.dev, &worker);
    if (!error)
        error = sd_ctx_open_queue(&dma->ctx, worker, dma->pool.size);
    sd_pe_wake(dma->ctx.pe); /* so that the program arms this queue too */
    return error;
}

static doca_error_t submit(sd_task_t *task)
{
    copy_t *copy = (copy_t *)task;
    sd_ctx_t *ctx = task->pool->ctx;
    copy->remote = is_imported(copy->src) || is_imported(copy->dst);
    doca_error_t error =
        copy->remote && !ctx->queue ? open_queue((struct doca_dma *)ctx) : DOCA_SUCCESS;
    if (copy->remote && !error)
        error = begin(copy);
    if (error != DOCA_ERROR_IN_PROGRESS)
        sd_task_end(task, error);
    return DOCA_SUCCESS;
}

static bool complete(sd_ctx_t *ctx, const sw_completion_t *done)
{
    (void)ctx;
    copy_t *copy = sd_cookie(done);
    doca_error_t error = sd_check(done->status);
    if (!error) {
        copy->done += copy->fetching ? 0 : done->length;
        error = proceed(copy);
    }
    if (error != DOCA_ERROR_IN_PROGRESS)
        sd_task_end(&copy->task, error);
    return false;
}

static void report(sd_task_t *task)
{
    copy_t *copy = (copy_t *)task;
    if (!copy->remote)
        task->status =
            task->pool->ctx->state == DOCA_CTX_STATE_RUNNING ? begin(copy) : DOCA_ERROR_SHUTDOWN;
    if (!task->status)
        sd_chain_grow(copy->dst, copy->length);
    free(copy->bounce);
    copy->bounce = NULL;
}

static bool release(sd_ctx_t *ctx)
{
    sd_ctx_close_queue(ctx);
    return true;
}

static const sd_ctx_ops_t ops = {.release = release,
                                 .fault = fault,
                                 .submit = submit,
                                 .report = report,
                                 .poll = sd_ctx_poll_queue,
                                 .complete = complete,
                                 .failure_stops = true};

SD_SUPPORTED(doca_dma_cap_task_memcpy_is_supported)
SD_LIMIT(doca_dma_cap_task_memcpy_get_max_buf_size, uint64_t, SD_MAX_TRANSFER)
SD_LIMIT(doca_dma_cap_task_memcpy_get_max_buf_list_len, uint32_t, SW_MAX_IOV)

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
