/* What every kind of context shares: its states, its pools of tasks, and reporting them. */
#ifndef SW_DOCA_CTX_H
#define SW_DOCA_CTX_H

#include "base/list.h"
#include "common/dev.h"

#include <doca_pe.h>

typedef struct doca_ctx sd_ctx_t;
typedef struct doca_task sd_task_t;

/* Every kind's callback has this shape, with its own name for the task. */
typedef void (*sd_callback_t)(sd_task_t *task, union doca_data task_data, union doca_data ctx_data);

typedef struct {
    sd_ctx_t *ctx;
    uint8_t *tasks;
    size_t task_bytes;
    uint32_t size, touched; /* tasks past `touched` have never been used */
    sw_list_t free;
    sd_callback_t on_success, on_error;
} sd_pool_t;

/* The first member of each kind's task. */
struct doca_task {
    sw_list_t node; /* in its pool, its kind's own lists, or the context's `ready` */
    sd_pool_t *pool;
    enum { SD_TASK_FREE, SD_TASK_OWNED, SD_TASK_IN_FLIGHT } state;
    doca_error_t status;
    bool finished; /* but perhaps not its turn to be reported: see sd_tasks_advance() */
    union doca_data user_data;
    sd_callback_t on_success, on_error;
};

/* Any may be NULL. */
typedef struct {
    /* Either may return DOCA_ERROR_IN_PROGRESS; `continue_start` is then called by progress. A
     * `start` that fails must have undone its work, and `release` follows any other. */
    doca_error_t (*start)(sd_ctx_t *ctx);
    doca_error_t (*continue_start)(sd_ctx_t *ctx);
    /* The context has begun to stop: see to it that every task in flight ends. */
    void (*halt)(sd_ctx_t *ctx);
    /* The last step before IDLE. False to be asked again. */
    bool (*release)(sd_ctx_t *ctx);

    /* Why the task cannot work, or NULL. */
    const char *(*fault)(const sd_task_t *task);
    /* On success the task is in flight, until it is passed to sd_task_end(). */
    doca_error_t (*submit)(sd_task_t *task);
    /* Runs just before the task's callback. */
    void (*report)(sd_task_t *task);
    /* Looks for tasks that have ended. True if it ran a callback or stopped the context. */
    bool (*poll)(sd_ctx_t *ctx);
    /* Takes one completion for sd_ctx_poll_queue(), with the same result as `poll`. */
    bool (*complete)(sd_ctx_t *ctx, const sw_completion_t *done);
    /* Takes a task in flight back, unreported, for kinds whose programs free such tasks. */
    void (*withdraw)(sd_task_t *task);

    bool failure_stops; /* a task's failure stops the context */
    bool stops_slowly;  /* even with no tasks, only a progress call reaches IDLE */
    bool may_run_on_gpu;
} sd_ctx_ops_t;

struct doca_ctx {
    const sd_ctx_ops_t *ops;
    enum doca_ctx_states state;
    struct doca_pe *pe;
    struct doca_dev *dev;
    struct doca_gpu *gpu;
    sw_queue_t *queue; /* what the engine's descriptor waits for: see sd_ctx_open_queue() */
    sw_list_t node;    /* in its engine */
    sw_list_t ready;   /* tasks to report, oldest first */
    size_t allocated, in_flight;
    unsigned calling; /* state callbacks under way */
    union doca_data user_data;
    doca_ctx_state_changed_callback_t on_state;
};

struct doca_pe {
    sw_list_t contexts;
    size_t count;
    bool calling; /* a task's or a connection's callback is under way */
    bool armed;
    int handle;  /* an epoll of `sources`, which it listens to only while armed */
    int sources; /* an epoll of `bell` and the contexts' queues */
    int bell;
};

void sd_ctx_init(sd_ctx_t *ctx, const sd_ctx_ops_t *ops, struct doca_dev *dev);

/* Lets go of the engine and the device, unless the context is not idle. */
doca_error_t sd_ctx_finish(sd_ctx_t *ctx);

/* For setters: the context must be idle, and the value `valid`. In both, `ctx` may be NULL. */
#define sd_ctx_may_set(ctx, valid)                                                                 \
    ((valid) ? sd_ctx_require(ctx, DOCA_CTX_STATE_IDLE) : DOCA_ERROR_INVALID_VALUE)
doca_error_t sd_ctx_require(const sd_ctx_t *ctx, enum doca_ctx_states state);

/* Stops a context that cannot go on. It reaches IDLE in a progress call. */
void sd_ctx_abort(sd_ctx_t *ctx);

/* One turn of a progress call. True if the program was told anything: `ctx` may then be gone. */
bool sd_ctx_step(sd_ctx_t *ctx);

/* Whether sd_ctx_step() has work that no queue will announce. */
bool sd_ctx_is_due(const sd_ctx_t *ctx);

doca_error_t sd_ctx_open_queue(sd_ctx_t *ctx, sw_worker_t *worker, uint64_t depth);
void sd_ctx_close_queue(sd_ctx_t *ctx);
void sd_ctx_forget_queue(sd_ctx_t *ctx); /* which its worker is about to free */

/* A `poll` that hands the queue's completions, if there is a queue, to `complete`. */
bool sd_ctx_poll_queue(sd_ctx_t *ctx);

/* Has the engine's descriptor wait for `fd` too, until that is closed and set to -1. */
doca_error_t sd_ctx_watch_fd(const sd_ctx_t *ctx, int fd);
void sd_ctx_close_fd(const sd_ctx_t *ctx, int *fd);

/* Makes an armed engine's descriptor readable. `pe` may be NULL. */
void sd_pe_wake(const struct doca_pe *pe);

/* Replaces the pool of an idle context. A zeroed pool is an empty one. */
doca_error_t sd_pool_set(sd_pool_t *pool, sd_ctx_t *ctx, size_t task_bytes, uint32_t size);
void sd_pool_free(sd_pool_t *pool);

/* As sd_pool_set(), for the kinds whose tasks share two callbacks. */
doca_error_t sd_pool_configure(sd_pool_t *pool, sd_ctx_t *ctx, size_t task_bytes, uint32_t size,
                               sd_callback_t on_success, sd_callback_t on_error);

/* The kind's own part of the task is as its last user left it, and zero at first. */
doca_error_t sd_task_allocate(sd_pool_t *pool, union doca_data user_data, sd_task_t **task);

/* As doca_task_free(), for the kinds whose call can refuse. */
doca_error_t sd_task_release(sd_task_t *task);

static inline void sd_task_end(sd_task_t *task, doca_error_t status)
{
    task->status = status;
    task->finished = true;
    sw_list_remove(&task->node);
    sw_list_append(&task->pool->ctx->ready, &task->node);
}

/* Ends the finished tasks at the front of a list that is reported in order. */
static inline void sd_tasks_advance(sw_list_t *list)
{
    while (!sw_list_empty(list)) {
        sd_task_t *task = sw_list_first(list, sd_task_t, node);
        if (!task->finished)
            break;
        sd_task_end(task, task->status);
    }
}

/* Asks the worker to withdraw the command whose cookie is the task. */
void sd_task_cancel(const sd_task_t *task);

/* The task that a command's cookie names. */
static inline void *sd_cookie(const sw_completion_t *done)
{
    return (void *)(uintptr_t)done->cookie;
}

#endif
