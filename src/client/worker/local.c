/* Workers inside the program: on a thread of their own, inline or adaptive. */
#include "base/socket.h"
#include "base/system.h"
#include "client/worker/adaptive.h"
#include "place/place.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    sw_worker_t *worker;
    char *plugin_path;
    int control;
} launch_t;

void sw_worker_lose_engine(sw_worker_t *worker, sw_engine_t *engine, const char *placement)
{
    if (engine)
        sw_engine_close(engine);
    sw_worker_lose(worker, sw_fail(SW_ERR_WORKER_LOST, "worker %" PRIu64 " (%s) has ended",
                                   worker->config.id, placement));
}

/* Returns the closed engine, which lasts until the worker is destroyed. */
static void *run_thread(void *argument)
{
    launch_t *launch = argument;
    sw_worker_t *worker = launch->worker;
    sw_engine_t *engine =
        sw_engine_serve(launch->control, launch->plugin_path, worker->cpus, SW_WORKER_THREAD);
    sw_worker_lose_engine(worker, engine, "a thread");
    sw_close(&launch->control);
    free(launch->plugin_path);
    free(launch);
    return engine;
}

/* Takes `plugin_path` over. */
static sw_status_t start_thread(sw_worker_t *worker, char *plugin_path)
{
    int sockets[2] = {-1, -1};
    launch_t *launch = malloc(sizeof *launch);
    sw_status_t status = launch ? sw_socket_pair(sockets) : sw_fail_memory();
    worker->control = sockets[0];
    if (status == SW_OK) {
        *launch = (launch_t){worker, plugin_path, sockets[1]};
        status = sw_thread_start(&worker->thread, "sidewire-worker", run_thread, launch);
    }
    worker->has_thread = status == SW_OK;
    if (status != SW_OK) {
        sw_close(&sockets[1]);
        free(plugin_path);
        free(launch);
    }
    return status;
}

static sw_status_t choose_cpus(sw_worker_t *worker, const char *asked)
{
    cpu_set_t jobs;
    if (worker->config.placement == SW_WORKER_INLINE)
        sched_getaffinity(0, sizeof jobs, &jobs);
    else
        sw_job_cpus(&jobs);
    char room[SW_CPU_LIST_MAX + sizeof SW_NEAR];
    cpu_set_t cpus = jobs;
    sw_status_t status = asked ? sw_place(sw_place_here(asked, room), &jobs, &cpus) : SW_OK;
    sw_cpus_format(&cpus, worker->cpus);
    return status;
}

/* The caller frees the request, even on failure, and the path. */
static sw_status_t prepare(sw_worker_t *worker, const sw_worker_options_t *options,
                           sw_message_t *request, char **plugin_path)
{
    if (options->env && options->env[0])
        return sw_fail(SW_ERR_INVALID, "only a process worker has an environment of its own");
    worker->pid = getpid();
    worker->memory_path = "direct";
    snprintf(worker->memory_reason, sizeof worker->memory_reason,
             "the worker is inside the program");
    sw_status_t status = choose_cpus(worker, options->cpus);
    if (status == SW_OK)
        status = sw_engine_request(worker, options, request);
    return status == SW_OK ? sw_plugin_path(sw_env("SIDEWIRE_PLUGIN_PATH"), plugin_path) : status;
}

sw_status_t sw_thread_worker_start(sw_worker_t *worker, const sw_worker_options_t *options)
{
    char *plugin_path = NULL;
    sw_message_t request = {0};
    sw_status_t status = prepare(worker, options, &request, &plugin_path);
    if (status == SW_OK && (status = start_thread(worker, plugin_path)) == SW_OK)
        status = sw_worker_control(worker, &request, NULL);
    sw_message_free(&request);
    return status;
}

static sw_status_t create_engine(sw_worker_t *worker, const sw_worker_options_t *options,
                                 sw_engine_t **engine)
{
    char *plugin_path = NULL;
    sw_message_t request = {0};
    sw_status_t status = prepare(worker, options, &request, &plugin_path);
    if (status == SW_OK)
        status = sw_engine_create(&request, plugin_path, worker->config.placement, engine);
    free(plugin_path);
    sw_message_free(&request);
    return status;
}

sw_status_t sw_inline_start(sw_worker_t *worker, const sw_worker_options_t *options)
{
    if (options->cpus)
        return sw_fail(SW_ERR_INVALID,
                       "an inline worker runs on its caller's CPU, so takes no `cpus`");
    return create_engine(worker, options, &worker->engine);
}

sw_status_t sw_adaptive_worker_start(sw_worker_t *worker, const sw_worker_options_t *options)
{
    sw_engine_t *engine = NULL;
    sw_status_t status = create_engine(worker, options, &engine);
    return status == SW_OK ? sw_adaptive_start(worker, engine, !options->cpus) : status;
}
