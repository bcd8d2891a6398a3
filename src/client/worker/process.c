/* Process workers: starting one through the service, and the thread that watches over it. That
 * thread sleeps unless the worker ends or needs memory staged, so that polling a queue needs no
 * system call to learn of either. */
#include "base/launcher.h"
#include "base/service_protocol.h"
#include "base/socket.h"
#include "base/system.h"
#include "client/worker/service.h"
#include "memory/program.h"
#include "place/place.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

enum {
    DYING_MS = 500,     /* for a worker that has been killed to let go of the program's memory */
    STARTING_MS = 30000 /* loading plugins is not held to a short timeout */
};

static sw_status_t read_lifeline(sw_worker_t *worker, sw_deadline_t deadline)
{
    sw_message_t notice = {0};
    sw_status_t status = sw_message_receive(worker->lifeline, &notice, deadline);
    if (status == SW_OK) {
        status = sw_foreign_failure(sw_reply_open(&notice));
    } else {
        sw_fd_wait(worker->control, POLLRDHUP, sw_deadline_ms(DYING_MS));
        status = sw_fail(SW_ERR_SERVICE_LOST,
                         "the service (pid %d) died, and worker %" PRIu64 " with it",
                         sw_service_pid(worker->service), worker->config.id);
    }
    sw_message_free(&notice);
    return status;
}

static sw_status_t kill_silent(sw_worker_t *worker, uint32_t silent_ms)
{
    shutdown(worker->lifeline, SHUT_WR);
    /* The service may be stopped too, and the worker must not wake to buffers that have gone back.
     * A service in another pid namespace gives a pid that means another process here. */
    if (!sw_fd_wait(worker->lifeline, POLLIN, sw_deadline_ms(DYING_MS)) &&
        sw_process_parent(worker->pid) == sw_service_pid(worker->service))
        kill(worker->pid, SIGKILL);
    read_lifeline(worker, 0);
    return sw_fail(SW_ERR_WORKER_LOST, "worker %" PRIu64 " (pid %d) was silent for %u ms",
                   worker->config.id, worker->pid, silent_ms);
}

static sw_status_t watch(sw_worker_t *worker)
{
    struct pollfd fds[] = {{.fd = worker->lifeline, .events = POLLIN},
                           {.fd = worker->stage_socket, .events = POLLIN}};
    int beat_ms = (int)(worker->config.timeout_ms / SW_BEATS);
    uint64_t last_heartbeat = 0;
    /* Beats are counted rather than time, so that a pause of our own is not blamed on the worker.
     */
    for (uint32_t silent_ms = 0;;) {
        /* Relaxed: only its movement matters. */
        atomic_fetch_add_explicit(&worker->page->program_beats, 1, memory_order_relaxed);
        int ready = poll(fds, sw_count(fds), beat_ms);
        if (ready > 0 && fds[0].revents)
            return read_lifeline(worker, 0);
        if (ready > 0 &&
            sw_program_memory_serve(worker->stage_socket, worker->stage_file) == SW_ERR_CLOSED)
            fds[1].fd = -1;

        /* Relaxed: only its movement matters. */
        uint64_t heartbeat = atomic_load_explicit(&worker->page->heartbeat, memory_order_relaxed);
        silent_ms = ready == 0 && heartbeat == last_heartbeat ? silent_ms + (uint32_t)beat_ms : 0;
        last_heartbeat = heartbeat;
        uint32_t limit = (uint32_t)sw_max(worker->config.timeout_ms, heartbeat ? 0 : STARTING_MS);
        if (silent_ms > limit)
            return kill_silent(worker, limit);
    }
}

static void *run_watcher(void *worker)
{
    sw_worker_lose(worker, watch(worker));
    sw_program_memory_end();
    return NULL;
}

/* A remote worker is reached through `*conn`, and any other through two new sockets. */
static sw_status_t launch(sw_worker_t *worker, const sw_worker_options_t *options, sw_conn_t **conn)
{
    char room[SW_CPU_LIST_MAX + sizeof SW_NEAR];
    const char *cpus = sw_place_here(options->cpus, room);
    if (conn && cpus == room)
        return sw_fail(SW_ERR_INVALID, "a worker on another host cannot be near its program");
    sw_message_t request = sw_service_request(worker->service, SW_SERVICE_START);
    sw_add_number(&request, options->id);
    sw_add_number(&request, options->group);
    sw_add_string(&request, cpus);
    sw_add_strings(&request, options->env);
    sw_status_t status = SW_OK;
    int *ends[] = {&worker->control, &worker->lifeline};
    for (size_t i = 0; i < sw_count(ends) && !conn && status == SW_OK; i++) {
        int sockets[2];
        status = sw_socket_pair(sockets);
        *ends[i] = sockets[0];
        if (status == SW_OK)
            sw_add_fd(&request, sockets[1]);
        sw_close(&sockets[1]);
    }

    sw_message_t reply = {0};
    if (status == SW_OK)
        status = sw_service_ask(worker->service, &request, &reply, conn);
    if (status == SW_OK) {
        worker->config.id = sw_take_number(&reply);
        worker->pid = (pid_t)sw_take_number(&reply);
        snprintf(worker->cpus, sizeof worker->cpus, "%s", sw_take_string(&reply));
        status = sw_message_check(&reply);
    }
    sw_message_free(&request);
    sw_message_free(&reply);
    return status;
}

static sw_status_t make_stage(sw_worker_t *worker, sw_message_t *request)
{
    int sockets[2];
    sw_segment_t stage = {0};
    sw_status_t status = sw_socket_pair(sockets);
    worker->stage_socket = sockets[0];
    if (status == SW_OK)
        status = sw_segment_create("sidewire-stage", SW_STAGE_BYTES, &stage, &worker->stage_file);
    if (status == SW_OK) {
        sw_add_fd(request, sockets[1]);
        sw_add_fd(request, worker->stage_file);
    }
    sw_segment_unmap(&stage);
    sw_close(&sockets[1]);
    return status;
}

static sw_status_t probe(sw_worker_t *worker)
{
    const uint64_t *guard = sw_program_guard();
    sw_message_t request = sw_control_request(SW_CONTROL_PROBE);
    sw_add_number(&request, (uintptr_t)guard);
    sw_add_number(&request, *guard);
    return sw_worker_control(worker, &request, NULL);
}

static sw_status_t choose_memory_path(sw_worker_t *worker)
{
    bool staged = worker->config.token == 0;
    sw_status_t status =
        staged ? sw_fail(SW_ERR_UNSUPPORTED, "SIDEWIRE_MEMORY_PATH asks for it") : probe(worker);
    /* Yama lets in one process and its descendants. Only on a refusal, since naming the service
     * would displace a wider permission that an MPI library may have given. */
    if (status == SW_ERR_SYSTEM && prctl(PR_SET_PTRACER, sw_service_pid(worker->service)) == 0)
        status = probe(worker);
    worker->memory_path = status == SW_OK ? "process_vm" : "staged";
    snprintf(worker->memory_reason, sizeof worker->memory_reason, "%s",
             status == SW_OK ? "the kernel allows it" : sw_error());
    return sw_worker_check(worker);
}

sw_status_t sw_process_start(sw_worker_t *worker, const sw_worker_options_t *options)
{
    sw_message_t create = {0};
    sw_message_t stage = sw_control_request(SW_CONTROL_STAGE);
    sw_status_t status = make_stage(worker, &stage);
    if (status == SW_OK)
        status = launch(worker, options, NULL);
    if (status == SW_OK)
        status = sw_engine_request(worker, options, &create);
    if (status == SW_OK)
        status = sw_thread_start(&worker->thread, "sidewire-watch", run_watcher, worker);
    worker->has_thread = status == SW_OK;
    if (status == SW_OK)
        status = sw_worker_control(worker, &create, NULL);
    if (status == SW_OK)
        status = sw_worker_control(worker, &stage, NULL);
    sw_message_free(&create);
    sw_message_free(&stage);
    return status == SW_OK ? choose_memory_path(worker) : status;
}

sw_status_t sw_remote_start(sw_worker_t *worker, const sw_worker_options_t *options)
{
    sw_conn_t *conn = NULL;
    sw_status_t status = launch(worker, options, &conn);
    if (status == SW_OK)
        return sw_relay_start(worker, options, conn);
    sw_conn_close(conn);
    return status;
}
