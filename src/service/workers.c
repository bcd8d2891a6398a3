/* Starting, killing and reaping a service's workers. */
#include "base/error.h"
#include "base/process.h"
#include "base/system.h"
#include "place/place.h"
#include "remote/handover.h"
#include "service/service.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STARTING_MS = 60000 }; /* until a remote worker knows its timeout */

typedef struct {
    sw_server_t *server;
    const sw_program_t *program; /* NULL once that is gone */
    sw_list_t node;
    uint64_t id, group;
    pid_t pid;
    bool remote;
    sw_watch_t lifeline;
} child_t;

static sw_status_t choose_cpus(const sw_server_t *server, const char *asked,
                               char list[SW_CPU_LIST_MAX])
{
    sw_cpus_format(&server->cpus, list);
    if (!*asked)
        return SW_OK;
    cpu_set_t set;
    cpu_set_t allowed;
    sw_status_t status = sw_place(asked, &server->cpus, &set);
    if (status != SW_OK)
        return status;
    CPU_AND(&allowed, &set, &server->cpus);
    if (!CPU_EQUAL(&allowed, &set))
        return sw_fail(SW_ERR_INVALID, "CPUs %s are not all among the service's, %s", asked, list);
    sw_cpus_format(&set, list);
    return SW_OK;
}

/* The first worker whose id is at least `id`, or the list's head. */
static sw_list_t *place_of(sw_server_t *server, uint64_t id, bool *taken)
{
    *taken = false;
    sw_list_each (child, &server->workers, child_t, node) {
        if (child->id >= id) {
            *taken = child->id == id;
            return &child->node;
        }
    }
    return &server->workers;
}

static sw_status_t choose_id(sw_server_t *server, uint64_t *id, sw_list_t **place)
{
    bool chosen = *id == 0;
    bool taken;
    do {
        /* Far from the small numbers that programs pick for themselves. */
        if (chosen)
            *id = 1000000 + ++server->last_id;
        *place = place_of(server, *id, &taken);
    } while (taken && chosen);
    return taken ? sw_fail(SW_ERR_EXISTS, "the service already has a worker %" PRIu64, *id) : SW_OK;
}

static void on_lifeline(sw_watch_t *watch)
{
    child_t *child = sw_container(watch, child_t, lifeline);
    sw_poller_remove(&child->server->poller, watch);
    kill(child->pid, SIGKILL);
}

static sw_status_t hold_lifeline(child_t *child, sw_message_t *request)
{
    sw_poller_t *poller = &child->server->poller;
    if (!child->remote) {
        child->lifeline.fd = sw_take_fd(request);
        sw_status_t status = sw_message_check(request);
        return status == SW_OK ? sw_poller_add(poller, &child->lifeline, EPOLLIN) : status;
    }
    /* The bytes on the connection are the worker's, and only its end concerns us. */
    const sw_pipe_t *pipe = sw_conn_pipe(child->program->conn);
    sw_tcp_expire(pipe, STARTING_MS);
    child->lifeline.fd = fcntl(pipe->fd, F_DUPFD_CLOEXEC, 0);
    return child->lifeline.fd >= 0 ? sw_poller_add(poller, &child->lifeline, EPOLLRDHUP)
                                   : sw_fail_errno("cannot keep the program's connection");
}

static sw_status_t launch(child_t *child, const char *cpus, sw_message_t *request)
{
    const char **env = NULL;
    int control = -1;
    child->lifeline = (sw_watch_t){-1, on_lifeline};
    sw_status_t status = sw_environment_build(child->program, request, &env);
    if (status == SW_OK)
        status = sw_program_socket(child->program, request, &control);
    if (status == SW_OK)
        status = hold_lifeline(child, request);
    if (status == SW_OK) {
        char parent[16];
        char id[24];
        snprintf(parent, sizeof parent, "%d", getpid());
        snprintf(id, sizeof id, "%" PRIu64, child->id);
        const char *argv[] = {SW_WORKER_PROGRAM,
                              child->remote ? "work-remote" : "work",
                              parent,
                              child->server->plugin_path,
                              cpus,
                              id,
                              NULL};
        status = sw_helper_start(argv, (char *const *)env, control, &child->pid);
    }
    if (status != SW_OK)
        sw_poller_drop(&child->server->poller, &child->lifeline);
    sw_close(&control);
    free(env);
    return status;
}

sw_status_t sw_workers_start(sw_program_t *program, sw_message_t *request, sw_message_t *reply)
{
    sw_server_t *server = program->server;
    if (server->worker_count >= server->max_workers)
        return sw_fail(SW_ERR_LIMIT, "the service is at its limit of %" PRIu64 " workers",
                       server->max_workers);
    child_t *child = calloc(1, sizeof *child);
    if (!child)
        return sw_fail_memory();
    child->server = server;
    child->program = program;
    child->remote = program->conn != NULL;
    child->id = sw_take_number(request);
    child->group = sw_take_number(request);

    char cpus[SW_CPU_LIST_MAX];
    sw_list_t *place;
    sw_status_t status = choose_id(server, &child->id, &place);
    if (status == SW_OK)
        status = choose_cpus(server, sw_take_string(request), cpus);
    if (status == SW_OK)
        status = launch(child, cpus, request);
    if (status != SW_OK) {
        free(child);
        return status;
    }
    sw_list_append(place, &child->node);
    server->worker_count++;
    sw_add_number(reply, child->id);
    sw_add_number(reply, (uint64_t)child->pid);
    sw_add_string(reply, cpus);
    return SW_OK;
}

void sw_workers_list(const sw_server_t *server, uint64_t group, sw_message_t *reply)
{
    uint64_t count = 0;
    sw_list_each (child, &server->workers, child_t, node)
        count += child->group == group && child->program;
    sw_add_number(reply, count);
    sw_list_each (child, &server->workers, child_t, node)
        if (child->group == group && child->program)
            sw_add_number(reply, child->id);
}

sw_status_t sw_workers_fate(const sw_server_t *server, sw_message_t *request)
{
    uint64_t id = sw_take_number(request);
    uint64_t pid = sw_take_number(request);
    for (size_t i = 0; i < sw_count(server->fates); i++)
        if (server->fates[i].id == id && server->fates[i].pid == pid)
            return sw_failure_raise(&server->fates[i].failure);
    return SW_OK;
}

void sw_workers_kill(sw_server_t *server, const sw_program_t *program)
{
    sw_list_each (child, &server->workers, child_t, node) {
        if (!program || child->program == program) {
            child->program = NULL;
            kill(child->pid, SIGKILL);
        }
    }
}

static void bury(child_t *child, int wait_status)
{
    sw_server_t *server = child->server;
    char how[128];
    sw_describe_exit(wait_status, how, sizeof how);
    if (child->remote && WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == SW_EXIT_ABANDONED)
        snprintf(how, sizeof how,
                 "gave up because this program was silent (see SIDEWIRE_TIMEOUT_MS)");
    sw_status_t status =
        server->stopping
            ? sw_fail(SW_ERR_SERVICE_LOST, "the service (pid %d) was stopped", getpid())
            : sw_fail(SW_ERR_WORKER_LOST, "worker %" PRIu64 " (pid %d) %s", child->id, child->pid,
                      how);
    if (child->remote) {
        sw_fate_t *fate = &server->fates[server->fate_count++ % sw_count(server->fates)];
        *fate = (sw_fate_t){.id = child->id, .pid = (uint64_t)child->pid};
        sw_failure_keep(&fate->failure, status);
        shutdown(child->lifeline.fd, SHUT_RDWR);
    } else {
        sw_message_t notice = {0};
        sw_reply_end(&notice, status);
        sw_message_send(child->lifeline.fd, &notice, 0);
        sw_message_free(&notice);
    }
    sw_poller_drop(&server->poller, &child->lifeline);
    sw_list_remove(&child->node);
    server->worker_count--;
    free(child);
}

void sw_workers_reap(sw_server_t *server, bool all)
{
    int wait_status;
    for (pid_t pid;
         (pid = waitpid(-1, &wait_status, all && server->worker_count ? 0 : WNOHANG)) > 0;)
        sw_list_each (child, &server->workers, child_t, node)
            if (child->pid == pid)
                bury(child, wait_status);
}

sw_status_t sw_program_socket(const sw_program_t *program, sw_message_t *request, int *socket)
{
    *socket = program->conn ? -1 : sw_take_fd(request);
    sw_status_t status = sw_message_check(request);
    if (status != SW_OK || !program->conn)
        return status;
    return sw_handover_give(program->conn, &program->server->key, socket);
}
