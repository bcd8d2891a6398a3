/* The UROM worker's settings and life. */
#include "urom/urom.h"

enum { DEFAULT_INFLIGHT = 256 };

typedef struct doca_urom_worker worker_t;

static doca_error_t open_plugins(worker_t *worker)
{
    const struct doca_urom_service *service = worker->service;
    sd_open_t request = {.max_message = worker->max_message};
    uint64_t unknown = worker->plugins;
    for (size_t i = 0; i < service->plugin_count; i++) {
        if (unknown & service->plugins[i].id) {
            unknown &= ~service->plugins[i].id;
            request.plugins[request.count].info = service->plugins[i];
            request.plugins[request.count++].directory = service->directories[i];
        }
    }
    if (unknown)
        return sd_fail(DOCA_ERROR_NOT_FOUND, "the service has no plugins 0x%llx",
                       (unsigned long long)unknown);
    return sd_check(sw_call(worker->ctx.queue, SW_PEER_NONE, worker->adapter, SD_OP_OPEN, &request,
                            sizeof request, NULL, 0, 0, 0));
}

static doca_error_t launch(worker_t *worker)
{
    struct doca_urom_service *service = worker->service;
    char cpus[SD_CPU_LIST_MAX];
    if (sd_cpus_choose(service, &worker->cpus, cpus))
        return DOCA_ERROR_INVALID_VALUE;
    sw_worker_options_t options = {.size = sizeof options,
                                   .placement = SW_WORKER_PROCESS,
                                   .service = service->service,
                                   .id = worker->wanted_id + 1,
                                   .group = worker->group,
                                   .cpus = *cpus ? cpus : NULL,
                                   .env = (const char *const *)worker->env,
                                   .plugins = (const char *[]){SD_ADAPTER, NULL},
                                   .max_inflight = worker->max_inflight};
    doca_error_t error = ++service->started > service->max_workers
                             ? sd_fail(DOCA_ERROR_FULL, "the service is at its limit of %u workers",
                                       service->max_workers)
                             : sd_check(sw_worker_create(&options, &worker->worker));
    if (error) {
        service->started--;
        return error;
    }
    sw_worker_info_t info = {.size = sizeof info};
    sw_worker_query(worker->worker, &info);
    worker->id = info.id - 1;
    error = sd_check(sw_worker_plugin(worker->worker, SD_ADAPTER, &worker->adapter));
    if (!error)
        error = sd_ctx_open_queue(&worker->ctx, worker->worker, worker->max_inflight);
    return error ? error : open_plugins(worker);
}

/* The process goes first, so that no open command can hold this up. */
static void end_process(worker_t *worker)
{
    if (!worker->worker)
        return;
    sd_ctx_forget_queue(&worker->ctx);
    sw_worker_destroy(worker->worker);
    worker->worker = NULL;
    worker->service->started--;
    sw_list_each (task, &worker->open, sd_task_t, node)
        sd_task_end(task, DOCA_ERROR_SHUTDOWN);
}

static doca_error_t start(sd_ctx_t *ctx)
{
    worker_t *worker = (worker_t *)ctx;
    if (!worker->service || worker->service->ctx.state != DOCA_CTX_STATE_RUNNING)
        return sd_fail(worker->service ? DOCA_ERROR_BAD_STATE : DOCA_ERROR_INVALID_VALUE,
                       "the worker needs a running service");
    worker->max_message = worker->service->max_message;
    doca_error_t error = sd_commands_prepare(worker);
    if (error)
        return error;
    /* A failure shows as every other does: in the state that a progress call reaches. */
    if (launch(worker) != DOCA_SUCCESS)
        end_process(worker);
    return DOCA_ERROR_IN_PROGRESS;
}

static doca_error_t continue_start(sd_ctx_t *ctx)
{
    sw_completion_t done;
    if (!ctx->queue)
        return DOCA_ERROR_INITIALIZATION;
    sw_status_t status = sw_poll(ctx->queue, &done);
    return status == SW_ERR_AGAIN ? DOCA_ERROR_IN_PROGRESS
                                  : sd_check(status == SW_OK ? done.status : status);
}

static bool poll_queue(sd_ctx_t *ctx)
{
    sw_completion_t done;
    sw_status_t status = ctx->queue ? sw_poll(ctx->queue, &done) : SW_ERR_AGAIN;
    /* The answer to SD_OP_OPEN has no cookie, and comes here after a stop while starting. */
    if (status == SW_OK && done.cookie) {
        sd_command_complete(&done);
    } else if (ctx->state == DOCA_CTX_STATE_STOPPING) {
        end_process((worker_t *)ctx);
    } else if (status != SW_ERR_AGAIN) {
        sd_check(status);
        sd_ctx_abort(ctx);
        return true;
    }
    return false;
}

static bool release(sd_ctx_t *ctx)
{
    end_process((worker_t *)ctx);
    return true;
}

static const sd_ctx_ops_t ops = {.start = start,
                                 .continue_start = continue_start,
                                 .release = release,
                                 .fault = sd_command_fault,
                                 .submit = sd_command_submit,
                                 .poll = poll_queue,
                                 .stops_slowly = true};

doca_error_t doca_urom_worker_create(worker_t **out)
{
    if (!out)
        return DOCA_ERROR_INVALID_VALUE;
    worker_t *worker = malloc(sizeof *worker);
    if (!worker)
        return DOCA_ERROR_NO_MEMORY;
    *worker = (worker_t){.wanted_id = DOCA_UROM_WORKER_ID_ANY,
                         .id = DOCA_UROM_WORKER_ID_ANY,
                         .max_inflight = DEFAULT_INFLIGHT};
    sd_ctx_init(&worker->ctx, &ops, NULL);
    sw_list_init(&worker->open);
    *out = worker;
    return DOCA_SUCCESS;
}

static void free_strings(char **strings)
{
    for (size_t i = 0; strings && strings[i]; i++)
        free(strings[i]);
    free(strings);
}

doca_error_t doca_urom_worker_destroy(worker_t *worker)
{
    doca_error_t error = sd_ctx_finish(doca_urom_worker_as_ctx(worker));
    if (error)
        return error;
    if (worker->service)
        worker->service->attached--;
    sd_pool_free(&worker->pool);
    free_strings(worker->env);
    free(worker);
    return DOCA_SUCCESS;
}

sd_ctx_t *doca_urom_worker_as_ctx(worker_t *worker)
{
    return (sd_ctx_t *)worker;
}

#define may_set(worker, valid) sd_ctx_may_set(doca_urom_worker_as_ctx(worker), valid)

doca_error_t doca_urom_worker_set_service(worker_t *worker, struct doca_urom_service *service)
{
    doca_error_t error = may_set(worker, service);
    if (error)
        return error;
    if (worker->service)
        worker->service->attached--;
    worker->service = service;
    service->attached++;
    return DOCA_SUCCESS;
}

doca_error_t doca_urom_worker_set_id(worker_t *worker, uint64_t id)
{
    doca_error_t error = may_set(worker, true);
    if (!error)
        worker->id = worker->wanted_id = id;
    return error;
}

doca_error_t doca_urom_worker_get_id(worker_t *worker, uint64_t *id)
{
    SD_GET(worker, id, worker->id);
}

doca_error_t doca_urom_worker_set_gid(worker_t *worker, uint32_t gid)
{
    doca_error_t error = may_set(worker, true);
    if (!error)
        worker->group = gid + 1ull;
    return error;
}

doca_error_t doca_urom_worker_get_gid(worker_t *worker, uint32_t *gid)
{
    if (worker && worker->group == 0)
        return DOCA_ERROR_NOT_FOUND;
    SD_GET(worker, gid, (uint32_t)(worker->group - 1));
}

doca_error_t doca_urom_worker_set_plugins(worker_t *worker, uint64_t plugins)
{
    doca_error_t error = may_set(worker, true);
    if (!error)
        worker->plugins = plugins;
    return error;
}

doca_error_t doca_urom_worker_set_max_inflight_tasks(worker_t *worker, uint32_t count)
{
    doca_error_t error = may_set(worker, count > 0 && count <= SD_MAX_TASKS);
    if (!error)
        worker->max_inflight = count;
    return error;
}

doca_error_t doca_urom_worker_set_cpuset(worker_t *worker, doca_cpu_set_t set)
{
    doca_error_t error = may_set(worker, true);
    if (error)
        return error;
    const struct doca_urom_service *service = worker->service;
    char list[SD_CPU_LIST_MAX];
    /* Before the service is known, the start checks it instead. */
    if (service && service->ctx.state == DOCA_CTX_STATE_RUNNING &&
        sd_cpus_choose(service, &set, list))
        return DOCA_ERROR_INVALID_VALUE;
    worker->cpus = set;
    return DOCA_SUCCESS;
}

doca_error_t doca_urom_worker_set_env(worker_t *worker, char *const env[], size_t count)
{
    doca_error_t error = may_set(worker, (env || count == 0) && count < UINT32_MAX);
    if (error)
        return error;
    char **copy = calloc(count + 1, sizeof *copy);
    error = copy ? DOCA_SUCCESS : DOCA_ERROR_NO_MEMORY;
    for (size_t i = 0; i < count && !error; i++) {
        if (!env[i] || !strchr(env[i], '='))
            error =
                sd_fail(DOCA_ERROR_INVALID_VALUE, "setting %zu is not of the form NAME=value", i);
        else if (!(copy[i] = strdup(env[i])))
            error = DOCA_ERROR_NO_MEMORY;
    }
    free_strings(error ? copy : worker->env);
    if (!error)
        worker->env = copy;
    return error;
}
