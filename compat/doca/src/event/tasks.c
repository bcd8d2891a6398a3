/* A sync event as a context. Each task is one atomic operation, which a wait repeats. */
#include "event/event.h"

#include "base/clock.h"

#include <sys/timerfd.h>
#include <unistd.h>

/* How often waits look again: a creator that polls, and everybody else. */
#define LOOK_NS (10 * SW_US)
#define TICK_NS (250 * SW_US)

typedef struct doca_sync_event event_t;

typedef struct {
    sd_task_t task;
    sd_event_task_kind_t kind;
    uint64_t value, mask, *result;
} task_t;

static bool is_wait(const task_t *task)
{
    return task->kind == SD_EVENT_TASK_EQ || task->kind == SD_EVENT_TASK_NEQ;
}

static void set_ticking(event_t *event, bool ticking)
{
    struct timespec tick = {.tv_nsec = ticking ? TICK_NS : 0};
    if (ticking != event->ticking)
        timerfd_settime(event->timer, 0, &(struct itimerspec){tick, tick}, NULL);
    event->ticking = ticking;
}

static void conclude(event_t *event, task_t *task, doca_error_t error, uint64_t seen)
{
    bool equal = (seen & task->mask) == task->value;
    if (!error && is_wait(task) && equal != (task->kind == SD_EVENT_TASK_EQ)) {
        if (event->ctx.state == DOCA_CTX_STATE_RUNNING) {
            sw_list_append(&event->waiting, &task->task.node);
            set_ticking(event, true);
            return;
        }
        error = DOCA_ERROR_SHUTDOWN;
    }
    if (!error && task->result)
        *task->result = seen;
    sd_task_end(&task->task, error);
}

static doca_error_t submit(sd_task_t *generic)
{
    task_t *task = (task_t *)generic;
    event_t *event = (event_t *)generic->pool->ctx;
    sw_atomic_op_t op = task->kind == SD_EVENT_TASK_SET ? SW_ATOMIC_SWAP : SW_ATOMIC_ADD;
    uint64_t operand = is_wait(task) ? 0 : task->value;
    if (!event->owner) {
        conclude(event, task, DOCA_SUCCESS, sd_event_apply(event, op, operand));
        return DOCA_SUCCESS;
    }
    doca_error_t error = sd_check(sw_atomic(event->ctx.queue, event->owner->peer, event->place, op,
                                            operand, 0, 0, (uintptr_t)task));
    if (error)
        sd_task_end(generic, error);
    return DOCA_SUCCESS;
}

static bool complete(sd_ctx_t *ctx, const sw_completion_t *done)
{
    conclude((event_t *)ctx, sd_cookie(done), sd_check(done->status), done->value);
    return false;
}

static void look_again(event_t *event)
{
    uint64_t ticks;
    /* An importer's look ends in a completion, which wakes the program: without a pause between
     * looks, it could never sleep. */
    if (read(event->timer, &ticks, sizeof ticks) < 0 && event->owner)
        return;
    sw_list_t due;
    sw_list_init(&due);
    sw_list_each (task, &event->waiting, sd_task_t, node) {
        sw_list_remove(&task->node);
        sw_list_append(&due, &task->node);
    }
    sw_list_each (task, &due, sd_task_t, node) {
        sw_list_remove(&task->node);
        submit(task);
    }
}

static bool poll_event(sd_ctx_t *ctx)
{
    event_t *event = (event_t *)ctx;
    if (ctx->in_flight == 0) {
        set_ticking(event, false);
    } else if (event->ticking && sw_now() - event->looked > LOOK_NS) {
        event->looked = sw_now();
        look_again(event);
    }
    return sd_ctx_poll_queue(ctx);
}

static void halt(sd_ctx_t *ctx)
{
    sw_list_each (task, &((event_t *)ctx)->waiting, sd_task_t, node)
        sd_task_end(task, DOCA_ERROR_SHUTDOWN);
}

static bool release(sd_ctx_t *ctx)
{
    event_t *event = (event_t *)ctx;
    event->ticking = false;
    sd_ctx_close_fd(ctx, &event->timer);
    sd_ctx_close_queue(ctx);
    sd_event_close(event);
    return true;
}

static doca_error_t start(sd_ctx_t *ctx)
{
    event_t *event = (event_t *)ctx;
    doca_error_t error = sd_event_open(event);
    if (error)
        return error;
    uint64_t depth = 1;
    for (size_t kind = 0; kind < SD_EVENT_TASKS; kind++)
        depth += event->pools[kind].size;
    event->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    error = event->timer < 0 ? sd_fail(DOCA_ERROR_OPERATING_SYSTEM, "cannot make a timer: %m")
                             : sd_ctx_watch_fd(ctx, event->timer);
    if (!error && event->owner)
        error = sd_ctx_open_queue(ctx, event->owner->worker, sw_min(depth, SD_MAX_TASKS));
    if (error)
        release(ctx);
    return error;
}

const sd_ctx_ops_t sd_event_ops = {.start = start,
                                   .halt = halt,
                                   .release = release,
                                   .submit = submit,
                                   .poll = poll_event,
                                   .complete = complete};

static doca_error_t allocate(event_t *event, task_t fields, union doca_data user_data, void *out)
{
    sd_task_t *task;
    doca_error_t error = event && out
                             ? sd_task_allocate(&event->pools[fields.kind], user_data, &task)
                             : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    fields.task = *task;
    *(task_t *)task = fields;
    memcpy(out, &task, sizeof(void *));
    return DOCA_SUCCESS;
}

#define KIND(name, index)                                                                          \
    SD_SUPPORTED(doca_sync_event_cap_task_##name##_is_supported)                                   \
    doca_error_t doca_sync_event_task_##name##_set_conf(                                           \
        event_t *event, doca_sync_event_task_##name##_completion_cb_t on_success,                  \
        doca_sync_event_task_##name##_completion_cb_t on_error, uint32_t pool_size)                \
    {                                                                                              \
        if (!event)                                                                                \
            return DOCA_ERROR_INVALID_VALUE;                                                       \
        return sd_pool_configure(&event->pools[index], &event->ctx, sizeof(task_t), pool_size,     \
                                 (sd_callback_t)on_success, (sd_callback_t)on_error);              \
    }                                                                                              \
    sd_task_t *doca_sync_event_task_##name##_as_doca_task(                                         \
        struct doca_sync_event_task_##name *task)                                                  \
    {                                                                                              \
        return (sd_task_t *)task;                                                                  \
    }

KIND(get, SD_EVENT_TASK_GET)
KIND(notify_set, SD_EVENT_TASK_SET)
KIND(notify_add, SD_EVENT_TASK_ADD)
KIND(wait_eq, SD_EVENT_TASK_EQ)
KIND(wait_neq, SD_EVENT_TASK_NEQ)

doca_error_t doca_sync_event_task_get_alloc_init(event_t *event, uint64_t *value,
                                                 union doca_data user_data,
                                                 struct doca_sync_event_task_get **task)
{
    return allocate(event, (task_t){.kind = SD_EVENT_TASK_GET, .result = value}, user_data, task);
}

doca_error_t
doca_sync_event_task_notify_set_alloc_init(event_t *event, uint64_t value,
                                           union doca_data user_data,
                                           struct doca_sync_event_task_notify_set **task)
{
    return allocate(event, (task_t){.kind = SD_EVENT_TASK_SET, .value = value}, user_data, task);
}

doca_error_t
doca_sync_event_task_notify_add_alloc_init(event_t *event, uint64_t value, uint64_t *before,
                                           union doca_data user_data,
                                           struct doca_sync_event_task_notify_add **task)
{
    return allocate(event, (task_t){.kind = SD_EVENT_TASK_ADD, .value = value, .result = before},
                    user_data, task);
}

doca_error_t doca_sync_event_task_wait_eq_alloc_init(event_t *event, uint64_t value, uint64_t mask,
                                                     union doca_data user_data,
                                                     struct doca_sync_event_task_wait_eq **task)
{
    return allocate(event, (task_t){.kind = SD_EVENT_TASK_EQ, .value = value, .mask = mask},
                    user_data, task);
}

doca_error_t doca_sync_event_task_wait_neq_alloc_init(event_t *event, uint64_t value, uint64_t mask,
                                                      union doca_data user_data,
                                                      struct doca_sync_event_task_wait_neq **task)
{
    return allocate(event, (task_t){.kind = SD_EVENT_TASK_NEQ, .value = value, .mask = mask},
                    user_data, task);
}
