/* A worker's options, and what is the same for every placement. */
#include "base/system.h"
#include "client/worker/heap.h"
#include "client/worker/service.h"
#include "client/worker/ticker.h"
#include "memory/shared.h"
#include "ring/queue_memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_INFLIGHT = 1024, DEFAULT_TIMEOUT_MS = 30000, LEAST_TIMEOUT_MS = 100 };

/* Longer than the gaps in most traffic, and short enough to cost an idle machine nothing. */
enum { DEFAULT_SPIN_US = 1000 };

void sw_worker_own(sw_worker_t *worker, sw_owned_t *owned)
{
    pthread_mutex_lock(&worker->owned_lock);
    sw_list_append(&worker->owned, &owned->node);
    pthread_mutex_unlock(&worker->owned_lock);
}

void sw_worker_disown(sw_worker_t *worker, sw_owned_t *owned)
{
    pthread_mutex_lock(&worker->owned_lock);
    sw_list_remove(&owned->node);
    pthread_mutex_unlock(&worker->owned_lock);
}

void sw_worker_widen(sw_worker_t *worker, sw_bounds_t *bounds, const void *address, size_t length)
{
    pthread_mutex_lock(&worker->owned_lock);
    bounds->low = sw_min(bounds->low, (uintptr_t)address);
    bounds->high = sw_max(bounds->high, (uintptr_t)address + length);
    pthread_mutex_unlock(&worker->owned_lock);
}

static sw_status_t read_settings(sw_worker_t *worker, const sw_worker_options_t *options)
{
    static const char *const placements[] = {"default", "process",  "thread",
                                             "inline",  "adaptive", NULL};
    static const char *const links[] = {"auto", "shm", "tcp", "rdma", NULL};
    unsigned placement = options->placement;
    unsigned link = options->link;
    uint64_t timeout_ms = options->timeout_ms;
    uint64_t spin_us = UINT64_MAX;
    if ((!placement && sw_env_choice("SIDEWIRE_WORKER", placements, &placement) != SW_OK) ||
        (!link && sw_env_choice("SIDEWIRE_LINK", links, &link) != SW_OK) ||
        (!timeout_ms &&
         sw_env_number("SIDEWIRE_TIMEOUT_MS", LEAST_TIMEOUT_MS, INT32_MAX, &timeout_ms) != SW_OK) ||
        sw_env_number("SIDEWIRE_SPIN_US", 0, 4000000, &spin_us) != SW_OK)
        return SW_ERR_INVALID;
    if (placement > SW_WORKER_ADAPTIVE || link > SW_LINK_RDMA)
        return sw_fail(SW_ERR_INVALID,
                       "the worker's placement or link is not one of the constants");
    if (timeout_ms != 0 && (timeout_ms < LEAST_TIMEOUT_MS || timeout_ms > INT32_MAX))
        return sw_fail(SW_ERR_INVALID, "a worker's timeout is %d to %d ms", LEAST_TIMEOUT_MS,
                       INT32_MAX);
    if (options->max_inflight > SW_MAX_DEPTH)
        return sw_fail(SW_ERR_LIMIT, "max_inflight is at most %u", SW_MAX_DEPTH);

    const char *device = options->device ? options->device : sw_env("SIDEWIRE_DEVICE");
    if (device && strlen(device) >= sizeof worker->device)
        return sw_fail(SW_ERR_NOT_FOUND, "there is no device named %s", device);
    snprintf(worker->device, sizeof worker->device, "%s", device ? device : "");
    worker->max_inflight = options->max_inflight ? options->max_inflight : DEFAULT_INFLIGHT;
    worker->config =
        (sw_engine_config_t){.id = options->id,
                             .group = options->group,
                             .program_pid = (uint64_t)getpid(),
                             .placement = placement ? placement : SW_WORKER_PROCESS,
                             .link = link,
                             .timeout_ms = timeout_ms ? (uint32_t)timeout_ms : DEFAULT_TIMEOUT_MS,
                             .timeout_given = timeout_ms != 0,
                             .spin_ns = (spin_us == UINT64_MAX ? DEFAULT_SPIN_US : spin_us) * SW_US,
                             .spin_given = spin_us != UINT64_MAX};
    return SW_OK;
}

static sw_status_t make_token(sw_worker_t *worker)
{
    static const char *const paths[] = {"auto", "staged", NULL};
    unsigned staged = 0;
    uint64_t token = 0;
    if (sw_env_choice("SIDEWIRE_MEMORY_PATH", paths, &staged) != SW_OK)
        return SW_ERR_INVALID;
    sw_status_t status = sw_random(&token, sizeof token);
    /* It stands where a region's key does, and must not pass for a mappable one. */
    worker->token = worker->config.token = staged ? 0 : (token | 2) & ~(uint64_t)SW_KEY_MAPPABLE;
    worker->config.token_address = (uintptr_t)&worker->token;
    return status;
}

static void release(sw_worker_t *worker)
{
    if (worker->placement)
        worker->placement->stop(worker);
    sw_list_each (owned, &worker->owned, sw_owned_t, node)
        owned->release(owned);
    int *fds[] = {&worker->control,      &worker->wake_event, &worker->lifeline,
                  &worker->stage_socket, &worker->stage_file, &worker->page_file};
    for (size_t i = 0; i < sw_count(fds); i++)
        sw_close(fds[i]);
    sw_segment_unmap(&worker->page_memory);
    sw_service_close(worker->service);
    pthread_mutex_destroy(&worker->control_lock);
    pthread_mutex_destroy(&worker->owned_lock);
    free(worker);
    sw_ticker_release();
}

sw_status_t sw_worker_create(const sw_worker_options_t *given, sw_worker_t **out)
{
    sw_worker_options_t options;
    sw_status_t status = sw_options_read(&options, sizeof options, given, "sw_worker_options_t");
    if (status != SW_OK || !out)
        return out ? status : sw_fail_null(__func__);
    sw_worker_t *worker = calloc(1, sizeof *worker);
    status = worker ? sw_ticker_hold() : sw_fail_memory();
    if (status != SW_OK) {
        free(worker);
        return status;
    }
    worker->host = sw_host_identity();
    worker->generation = sw_generation;
    worker->control = worker->wake_event = worker->lifeline = -1;
    worker->stage_socket = worker->stage_file = worker->page_file = -1;
    worker->mapped.low = worker->gpu.low = UINTPTR_MAX;
    pthread_mutex_init(&worker->control_lock, NULL);
    pthread_mutex_init(&worker->owned_lock, NULL);
    sw_list_init(&worker->owned);

    status = read_settings(worker, &options);
    if (status == SW_OK)
        status = make_token(worker);
    if (status == SW_OK)
        status = sw_placement_start(worker, &options);
    if (status == SW_OK)
        status = sw_heap_add_worker(worker);
    if (status != SW_OK) {
        sw_failure_t failure;
        sw_failure_keep(&failure, status);
        release(worker);
        return sw_failure_raise(&failure);
    }
    sw_stats_t *stats = &worker->page->stats;
    stats->handle = (uintptr_t)worker;
    if (worker->service)
        snprintf(stats->service, sizeof stats->service, "%s", sw_service_name(worker->service));
    sw_stats_publish(stats, &worker->config, worker->pid, worker->cpus);
    *out = worker;
    return SW_OK;
}

void sw_worker_destroy(sw_worker_t *worker)
{
    if (!worker || worker->generation != sw_generation)
        return;
    /* Programs tend to clean up first and print sw_error() afterwards. */
    sw_failure_t earlier;
    sw_failure_keep(&earlier, SW_ERR_INVALID);
    sw_message_t request = sw_control_request(SW_CONTROL_STOP);
    sw_status_t status = sw_worker_control_retry(worker, &request, SW_CLOSE_TIMEOUTS);
    sw_heap_remove_worker(worker, status == SW_OK);
    release(worker);
    sw_failure_raise(&earlier);
}

sw_status_t sw_worker_query(sw_worker_t *worker, sw_worker_info_t *info)
{
    if (!worker || !info)
        return sw_fail_null(__func__);
    if (worker->generation != sw_generation)
        return sw_fail_forked();
    sw_worker_info_t ours = {.id = worker->config.id,
                             .group = worker->config.group,
                             .pid = worker->pid,
                             .placement = (sw_placement_t)worker->config.placement,
                             .max_inflight = worker->max_inflight,
                             .cpus = worker->cpus,
                             .memory_path = worker->memory_path,
                             .memory_reason = worker->memory_reason};
    return sw_info_write(info, &ours, sizeof ours, "sw_worker_info_t");
}

sw_status_t sw_worker_plugin(sw_worker_t *worker, const char *name, uint32_t *plugin)
{
    if (!worker || !name || !plugin)
        return sw_fail_null(__func__);
    sw_message_t request = sw_control_request(SW_CONTROL_PLUGIN);
    sw_message_t reply = {0};
    sw_add_string(&request, name);
    sw_status_t status = sw_worker_control(worker, &request, &reply);
    if (status == SW_OK)
        *plugin = (uint32_t)sw_take_number(&reply);
    sw_message_free(&reply);
    return status;
}
