/* The UROM service. */
#include "urom/urom.h"

enum { DEFAULT_WORKERS = 256, DEFAULT_MESSAGE = 4096, QUERIES = 64 };

typedef struct doca_urom_service service_t;

typedef struct doca_urom_service_get_workers_by_gid_task {
    sd_task_t task;
    uint32_t gid;
    size_t count;
    uint64_t *ids;
} query_t;

static void add_plugin(service_t *service, const sd_file_t *file)
{
    const char *name = file->info.plugin_name;
    if (*file->problem)
        sd_log(DOCA_LOG_LEVEL_WARNING, "%s is left out of the plugins: %s", name, file->problem);
    for (size_t i = 0; i < service->plugin_count; i++)
        if (strcmp(service->plugins[i].plugin_name, name) == 0)
            return;
    if (!file->is_plugin)
        return;
    if (service->plugin_count == SD_MAX_PLUGINS) {
        sd_log(DOCA_LOG_LEVEL_WARNING, "%s is left out: a service has at most %d plugins", name,
               SD_MAX_PLUGINS);
        return;
    }
    size_t index = service->plugin_count++;
    service->plugins[index] = file->info;
    service->plugins[index].id = 1ull << index;
    service->directories[index] = file->directory;
}

/* Only a worker sees the service's own path and files, so one is started to ask. */
static sw_status_t list_plugins(service_t *service)
{
    sw_worker_options_t options = {.size = sizeof options,
                                   .placement = SW_WORKER_PROCESS,
                                   .service = service->service,
                                   .plugins = (const char *[]){SD_ADAPTER, NULL}};
    sw_worker_t *worker = NULL;
    sd_caller_t caller;
    sw_status_t status = sw_worker_create(&options, &worker);
    if (status == SW_OK)
        status = sd_caller_open(worker, &caller);
    service->plugin_count = 0;
    for (uint64_t index = 0; status == SW_OK; index++) {
        sd_file_t file;
        size_t length = sizeof file;
        status = sd_call(&caller, SD_OP_DESCRIBE, &index, sizeof index, &file, &length);
        if (status != SW_OK || length != sizeof file)
            break;
        add_plugin(service, &file);
    }
    sw_worker_destroy(worker);
    return status;
}

static bool release(sd_ctx_t *ctx)
{
    service_t *service = (service_t *)ctx;
    sw_service_close(service->service);
    service->service = NULL;
    return true;
}

static doca_error_t start(sd_ctx_t *ctx)
{
    service_t *service = (service_t *)ctx;
    if (!ctx->dev)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "the service has no device");
    char name[SD_SERVICE_NAME_MAX];
    doca_error_t error = sd_service_locate(ctx->dev, name);
    if (error)
        return error;
    sw_service_options_t options = {.size = sizeof options,
                                    .name = *name ? name : NULL,
                                    .max_workers = sw_max(service->max_workers, DEFAULT_WORKERS)};
    sw_service_info_t info = {.size = sizeof info};
    sw_status_t status = sw_service_open(&options, &service->service);
    if (status == SW_OK)
        status = sw_service_query(service->service, &info);
    if (status == SW_OK)
        status = list_plugins(service);
    error = sd_check(status) ? DOCA_ERROR_INITIALIZATION : sd_cpus_learn(service, info.cpus);
    if (error)
        release(ctx);
    return error;
}

static doca_error_t submit(sd_task_t *task)
{
    sd_task_end(task, DOCA_SUCCESS);
    return DOCA_SUCCESS;
}

static doca_error_t ask(const service_t *service, query_t *query)
{
    for (size_t capacity = 16;; capacity = 2 * query->count) {
        free(query->ids);
        query->ids = calloc(capacity, sizeof *query->ids);
        if (!query->ids)
            return DOCA_ERROR_NO_MEMORY;
        doca_error_t error = sd_check(sw_service_group(service->service, query->gid + 1ull,
                                                       query->ids, capacity, &query->count));
        if (error || query->count <= capacity)
            return error;
    }
}

static void execute(sd_task_t *task)
{
    query_t *query = (query_t *)task;
    const sd_ctx_t *ctx = task->pool->ctx;
    task->status = ctx->state == DOCA_CTX_STATE_RUNNING ? ask((const service_t *)ctx, query)
                                                        : DOCA_ERROR_SHUTDOWN;
    if (task->status)
        query->count = 0;
    for (size_t i = 0; i < query->count; i++)
        query->ids[i]--;
}

static const sd_ctx_ops_t ops = {
    .start = start, .release = release, .submit = submit, .report = execute};

doca_error_t doca_urom_service_create(service_t **out)
{
    if (!out)
        return DOCA_ERROR_INVALID_VALUE;
    service_t *service = calloc(1, sizeof *service);
    if (!service)
        return DOCA_ERROR_NO_MEMORY;
    sd_ctx_init(&service->ctx, &ops, NULL);
    service->max_workers = DEFAULT_WORKERS;
    service->max_message = DEFAULT_MESSAGE;
    doca_error_t error = sd_pool_set(&service->pool, &service->ctx, sizeof(query_t), QUERIES);
    if (error)
        free(service);
    else
        *out = service;
    return error;
}

doca_error_t doca_urom_service_destroy(service_t *service)
{
    if (!service)
        return DOCA_ERROR_INVALID_VALUE;
    if (service->attached > 0)
        return sd_fail(DOCA_ERROR_IN_USE, "the service still has workers");
    doca_error_t error = sd_ctx_finish(doca_urom_service_as_ctx(service));
    if (error)
        return error;
    for (uint32_t i = 0; i < service->pool.touched; i++)
        free(((query_t *)service->pool.tasks)[i].ids);
    sd_pool_free(&service->pool);
    free(service);
    return DOCA_SUCCESS;
}

sd_ctx_t *doca_urom_service_as_ctx(service_t *service)
{
    return (sd_ctx_t *)service;
}

doca_error_t doca_urom_service_set_dev(service_t *service, struct doca_dev *dev)
{
    doca_error_t error = sd_ctx_may_set(doca_urom_service_as_ctx(service), dev);
    if (error)
        return error;
    sd_dev_hold(dev);
    sd_dev_release(service->ctx.dev);
    service->ctx.dev = dev;
    return DOCA_SUCCESS;
}

doca_error_t doca_urom_service_set_max_workers(service_t *service, uint32_t count)
{
    doca_error_t error = sd_ctx_may_set(doca_urom_service_as_ctx(service), count > 0);
    if (!error)
        service->max_workers = count;
    return error;
}

doca_error_t doca_urom_service_set_max_comm_msg_size(service_t *service, size_t size)
{
    if (size < sizeof(struct urom_worker_notify) || size > SW_MAX_CALL)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "a message has 32 to %d bytes, not %zu",
                       SW_MAX_CALL, size);
    doca_error_t error = sd_ctx_may_set(doca_urom_service_as_ctx(service), true);
    if (!error)
        service->max_message = size;
    return error;
}

doca_error_t doca_urom_service_get_plugins_list(service_t *service,
                                                const struct doca_urom_service_plugin_info **list,
                                                size_t *count)
{
    doca_error_t error =
        list && count ? sd_ctx_require(doca_urom_service_as_ctx(service), DOCA_CTX_STATE_RUNNING)
                      : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    *list = service->plugins;
    *count = service->plugin_count;
    return *count ? DOCA_SUCCESS
                  : sd_fail(DOCA_ERROR_NOT_FOUND,
                            "the service found no plugins on its UROM_PLUGIN_PATH");
}

doca_error_t doca_urom_service_get_cpuset(service_t *service, doca_cpu_set_t *set)
{
    if (service && service->ctx.state != DOCA_CTX_STATE_RUNNING)
        return DOCA_ERROR_BAD_STATE;
    SD_GET(service, set, service->cpus);
}

/* ---- Asking for a group's workers --------------------------------------------------------- */

doca_error_t doca_urom_service_get_workers_by_gid_task_allocate_init(
    service_t *service, uint32_t gid,
    doca_urom_service_get_workers_by_gid_task_completion_cb_t callback, query_t **out)
{
    sd_task_t *task;
    doca_error_t error = service && callback && out
                             ? sd_task_allocate(&service->pool, (union doca_data){0}, &task)
                             : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    task->on_success = task->on_error = (sd_callback_t)callback;
    *out = (query_t *)task;
    (*out)->gid = gid;
    (*out)->count = 0;
    return DOCA_SUCCESS;
}

sd_task_t *doca_urom_service_get_workers_by_gid_task_as_task(query_t *task)
{
    return (sd_task_t *)task;
}

size_t doca_urom_service_get_workers_by_gid_task_get_workers_count(query_t *task)
{
    return task->count;
}

const uint64_t *doca_urom_service_get_workers_by_gid_task_get_worker_ids(query_t *task)
{
    return task->ids;
}

doca_error_t doca_urom_service_get_workers_by_gid_task_release(query_t *task)
{
    return sd_task_release((sd_task_t *)task);
}
