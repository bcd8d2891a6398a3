/* UROM command tasks. Each is one call of the adapter, whose reply is the notification. */
#include "common/memory.h"
#include "urom/urom.h"

#include <stdalign.h>

typedef struct doca_urom_worker worker_t;
typedef struct urom_worker_cmd header_t;
typedef struct urom_worker_notify notification_t;

typedef struct doca_urom_worker_cmd_task {
    sd_task_t task;
    uint64_t plugin;
    bool answered;
    struct doca_buf payload, response;
    alignas(16) uint8_t scratch[32];
    alignas(16) uint8_t messages[]; /* the command, and then the notification */
} command_t;

static size_t stride(const worker_t *worker)
{
    return sw_round_up(worker->max_message, 16);
}

static worker_t *worker_of(const command_t *command)
{
    return (worker_t *)command->task.pool->ctx;
}

doca_error_t sd_commands_prepare(worker_t *worker)
{
    return sd_pool_set(&worker->pool, &worker->ctx, sizeof(command_t) + 2 * stride(worker),
                       worker->max_inflight);
}

const char *sd_command_fault(const sd_task_t *task)
{
    const command_t *command = (const command_t *)task;
    uint64_t plugin = command->plugin;
    return (plugin & (plugin - 1)) || !(plugin & worker_of(command)->plugins)
               ? "the command is not for exactly one of the worker's plugins"
               : NULL;
}

doca_error_t sd_command_submit(sd_task_t *task)
{
    command_t *command = (command_t *)task;
    worker_t *worker = worker_of(command);
    const char *problem = sd_command_fault(task);
    command->answered = false;
    if (sw_unlikely(problem)) {
        sd_task_end(task, sd_fail(DOCA_ERROR_INVALID_VALUE, "%s", problem));
        return DOCA_SUCCESS;
    }

    /* The header goes right before the data, wherever the program has moved that. */
    header_t header = {.type = command->plugin, .len = command->payload.data_length};
    uint8_t *message = command->payload.data - sizeof header;
    uint8_t covered[sizeof header];
    memcpy(covered, message, sizeof covered);
    memcpy(message, &header, sizeof header);
    sw_status_t status =
        sw_call(worker->ctx.queue, SW_PEER_NONE, worker->adapter, SD_OP_COMMAND, message,
                sizeof header + header.len, command->messages + stride(worker), worker->max_message,
                0, (uintptr_t)command);
    memcpy(message, covered, sizeof covered);

    if (sw_likely(status == SW_OK))
        sw_list_append(&worker->open, &task->node);
    else if (status == SW_ERR_AGAIN)
        return DOCA_ERROR_AGAIN;
    else
        sd_task_end(task, sd_check(status));
    return DOCA_SUCCESS;
}

static struct doca_buf filled(uint8_t *bytes, size_t length)
{
    return (struct doca_buf){
        .head = bytes, .data = bytes, .length = length, .data_length = length, .references = 1};
}

void sd_command_complete(const sw_completion_t *done)
{
    command_t *command = (command_t *)(uintptr_t)done->cookie;
    notification_t *notification =
        (notification_t *)(command->messages + stride(worker_of(command)));
    doca_error_t status;
    if (sw_likely(done->status == SW_OK && done->length >= sizeof *notification)) {
        command->answered = true;
        command->response = filled(notification->plugin_notif, done->length - sizeof *notification);
        status = notification->status;
    } else if (done->status == SW_OK) {
        /* The plugin refused the command, and sent no notification. */
        status = sd_fail(done->value, "the plugin failed a command: %s",
                         doca_error_get_descr((doca_error_t)done->value));
    } else {
        status = sd_check(done->status);
    }
    sd_task_end(&command->task, status);
}

doca_error_t doca_urom_worker_cmd_task_allocate_init(worker_t *worker, uint64_t plugin,
                                                     command_t **out)
{
    sd_task_t *task;
    doca_error_t error = worker && out
                             ? sd_task_allocate(&worker->pool, (union doca_data){0}, &task)
                             : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    command_t *command = *out = (command_t *)task;
    command->plugin = plugin;
    command->answered = false;
    command->payload =
        filled(command->messages + sizeof(header_t), worker->max_message - sizeof(header_t));
    return DOCA_SUCCESS;
}

doca_error_t doca_urom_worker_cmd_task_allocate(worker_t *worker, command_t **task)
{
    return doca_urom_worker_cmd_task_allocate_init(worker, 0, task);
}

void doca_urom_worker_cmd_task_set_plugin(command_t *task, uint64_t plugin)
{
    task->plugin = plugin;
}

void doca_urom_worker_cmd_task_set_cb(command_t *task,
                                      doca_urom_worker_cmd_task_completion_cb_t callback)
{
    task->task.on_success = task->task.on_error = (sd_callback_t)callback;
}

struct doca_buf *doca_urom_worker_cmd_task_get_payload(command_t *task)
{
    return &task->payload;
}

struct doca_buf *doca_urom_worker_cmd_task_get_response(command_t *task)
{
    return task->answered ? &task->response : NULL;
}

void *doca_urom_worker_cmd_task_get_user_data(command_t *task)
{
    return task->scratch;
}

sd_task_t *doca_urom_worker_cmd_task_as_task(command_t *task)
{
    return (sd_task_t *)task;
}

doca_error_t doca_urom_worker_cmd_task_release(command_t *task)
{
    return sd_task_release((sd_task_t *)task);
}
