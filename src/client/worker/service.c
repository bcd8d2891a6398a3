/* A program's connection to a service, and the private service that it may start. */
#include "client/worker/service.h"

#include "base/process.h"
#include "base/service_protocol.h"
#include "base/socket.h"
#include "base/system.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ANSWER_MS = 30000, EXIT_MS = 2000, FATE_MS = 1000 };

struct sw_service {
    unsigned generation;
    unsigned users; /* under the global lock */
    pthread_mutex_t lock;
    int socket;
    pid_t pid;
    bool is_private, is_remote;
    bool adopted;      /* it has become our child after all: we are a subreaper, or process 1 */
    atomic_bool muted; /* an answer was lost, so nothing more is asked */
    char name[SW_HOST_MAX + 16];
    sw_far_t far;
    uint64_t max_workers;
    char cpus[SW_CPU_LIST_MAX];
    const sw_plugin_info_t **plugins; /* once asked for: one block with what it points to */
};

static sw_service_t *default_service; /* under the global lock */

pid_t sw_service_pid(const sw_service_t *service)
{
    return service->pid;
}

const char *sw_service_name(const sw_service_t *service)
{
    return service->name;
}

bool sw_service_is_remote(const sw_service_t *service)
{
    return service->is_remote;
}

sw_message_t sw_service_request(const sw_service_t *service, unsigned op)
{
    sw_message_t request = {0};
    if (service->is_remote)
        sw_add_number(&request, SW_SERVICE_MAGIC);
    sw_add_number(&request, SW_PROTOCOL_VERSION);
    sw_add_number(&request, op);
    return request;
}

static sw_status_t lost(const sw_service_t *service, sw_status_t status)
{
    /* Until it has answered once, the cause says more than "lost" would. */
    bool gone = status == SW_ERR_NOT_FOUND || status == SW_ERR_CLOSED || status == SW_ERR_TIMEOUT ||
                status == SW_ERR_PEER_LOST;
    if (service->is_remote && status != SW_OK)
        return sw_fail(gone && service->pid ? SW_ERR_SERVICE_LOST : status,
                       "cannot use the service %s: %s", service->name, sw_error());
    if (gone && service->is_private && !service->pid)
        return sw_fail(SW_ERR_SERVICE_LOST, "the private service ended or hung as it started");
    if (status == SW_ERR_TIMEOUT)
        return sw_fail(SW_ERR_SERVICE_LOST, "the service (pid %d) did not answer in %d s",
                       service->pid, ANSWER_MS / 1000);
    if (status == SW_ERR_CLOSED)
        return sw_fail(SW_ERR_SERVICE_LOST, "the service (pid %d) has ended", service->pid);
    return status;
}

sw_status_t sw_service_ask(sw_service_t *service, sw_message_t *request, sw_message_t *reply,
                           sw_conn_t **helper)
{
    sw_status_t status = SW_ERR_FORKED;
    sw_deadline_t deadline = sw_deadline_ms(ANSWER_MS);
    if (service->generation == sw_generation && service->is_remote) {
        status = sw_far_ask(&service->far, request, reply, deadline, helper);
    } else if (service->generation == sw_generation) {
        pthread_mutex_lock(&service->lock);
        status = sw_message_send(service->socket, request, deadline);
        /* Without an answer, the next one would be taken for the wrong request's. */
        if (status == SW_OK &&
            (status = sw_message_receive(service->socket, reply, deadline)) != SW_OK) {
            shutdown(service->socket, SHUT_WR);
            service->muted = true;
        }
        pthread_mutex_unlock(&service->lock);
    }
    sw_message_free(request);
    if (status == SW_ERR_FORKED)
        return sw_fail_forked();
    return status == SW_OK ? sw_reply_open(reply) : lost(service, status);
}

sw_status_t sw_service_fate(const sw_service_t *service, uint64_t id, pid_t pid)
{
    sw_message_t request = sw_service_request(service, SW_SERVICE_FATE);
    sw_message_t reply = {0};
    sw_add_number(&request, id);
    sw_add_number(&request, (uint64_t)pid);
    sw_status_t status = sw_far_ask(&service->far, &request, &reply, sw_deadline_ms(FATE_MS), NULL);
    if (status == SW_ERR_TIMEOUT)
        status = SW_OK;
    else if (status != SW_OK)
        status = sw_fail(SW_ERR_SERVICE_LOST,
                         "the service at %s has ended, and worker %" PRIu64 " with it",
                         service->name, id);
    else if (sw_reply_open(&reply) != SW_OK)
        status = sw_fail(SW_ERR_WORKER_LOST, "at %s, %s", service->name, sw_error());
    sw_message_free(&request);
    sw_message_free(&reply);
    return status;
}

static sw_status_t start_private(sw_service_t *service, const sw_service_options_t *options)
{
    if (options->max_workers > SW_MAX_WORKERS)
        return sw_fail(SW_ERR_LIMIT, "a service runs at most %d workers", SW_MAX_WORKERS);
    char limit[24];
    snprintf(limit, sizeof limit, "%" PRIu64,
             options->max_workers ? options->max_workers : SW_DEFAULT_WORKERS);
    cpu_set_t set;
    sw_job_cpus(&set);
    sw_cpus_format(&set, service->cpus);
    const char *argv[] = {SW_SERVICE_PROGRAM,
                          "--private",
                          "--max-workers",
                          limit,
                          options->cpus ? "--cpus" : "--job-cpus",
                          options->cpus ? options->cpus : service->cpus,
                          options->plugin_path ? "--plugin-path" : NULL,
                          options->plugin_path,
                          NULL};

    int sockets[2];
    sw_status_t status = sw_socket_pair(sockets);
    if (status == SW_OK)
        status = sw_helper_start_detached(argv, sockets[1]);
    service->is_private = status == SW_OK;
    service->socket = sockets[0];
    sw_close(&sockets[1]);
    return status;
}

static sw_status_t connect_shared(sw_service_t *service, const char *name)
{
    sw_status_t status = sw_name_check("service", name);
    if (status != SW_OK)
        return status;
    char socket_name[SW_NAME_MAX + 16];
    snprintf(socket_name, sizeof socket_name, SW_SERVICE_SOCKET, name);
    status = sw_socket_connect(socket_name, SOCK_SEQPACKET, &service->socket);
    if (status == SW_ERR_NOT_FOUND)
        return sw_fail(status, "no service named %s is running: start `sidewire serve --name %s`",
                       name, name);
    if (status == SW_OK)
        service->pid = sw_socket_pid(service->socket);
    return status == SW_ERR_AGAIN ? SW_ERR_LIMIT : status;
}

static sw_status_t greet(sw_service_t *service)
{
    sw_message_t request = sw_service_request(service, SW_SERVICE_INFO);
    sw_message_t reply = {0};
    sw_status_t status = sw_service_ask(service, &request, &reply, NULL);
    if (status == SW_OK) {
        service->max_workers = sw_take_number(&reply);
        snprintf(service->cpus, sizeof service->cpus, "%s", sw_take_string(&reply));
        pid_t pid = (pid_t)sw_take_number(&reply);
        service->pid = service->is_remote || service->is_private ? pid : service->pid;
        service->adopted = service->is_private && waitid(P_PID, (id_t)pid, &(siginfo_t){0},
                                                         WEXITED | WNOHANG | WNOWAIT) == 0;
        status = sw_message_check(&reply);
    }
    sw_message_free(&reply);
    return status;
}

/* A private service keeps its end of the socket until it exits, so until then its pid is its own.
 */
static void stop_private(const sw_service_t *service)
{
    shutdown(service->socket, SHUT_WR);
    if (!sw_fd_wait(service->socket, POLLRDHUP, sw_deadline_ms(EXIT_MS)) && service->pid > 0)
        kill(service->pid, SIGKILL);
    while (service->adopted && waitpid(service->pid, NULL, 0) < 0 && errno == EINTR) {
    }
}

static void destroy(sw_service_t *service)
{
    if (service->is_private)
        stop_private(service);
    sw_close(&service->socket);
    pthread_mutex_destroy(&service->lock);
    explicit_bzero(&service->far.key, sizeof service->far.key);
    free(service->plugins);
    free(service);
}

sw_status_t sw_service_open(const sw_service_options_t *given, sw_service_t **out)
{
    sw_service_options_t options;
    sw_status_t status = sw_options_read(&options, sizeof options, given, "sw_service_options_t");
    if (status != SW_OK || !out)
        return out ? status : sw_fail_null(__func__);
    sw_service_t *service = calloc(1, sizeof *service);
    if (!service)
        return sw_fail_memory();
    service->generation = sw_generation;
    service->users = 1;
    service->socket = -1;
    pthread_mutex_init(&service->lock, NULL);

    const char *name = options.name ? options.name : sw_env("SIDEWIRE_SERVICE");
    snprintf(service->name, sizeof service->name, "%s", name ? name : "");
    service->is_remote = name && strchr(name, ':');
    if (service->is_remote)
        status = sw_far_parse(name, options.key_file, &service->far);
    else
        status = name && *name ? connect_shared(service, name) : start_private(service, &options);
    if (status == SW_OK)
        status = greet(service);
    if (status == SW_OK)
        *out = service;
    else
        destroy(service);
    return status;
}

static bool has_ended(const sw_service_t *service)
{
    return service->muted || (!service->is_remote && sw_fd_wait(service->socket, POLLRDHUP, 0));
}

sw_status_t sw_service_hold(sw_service_t *given, sw_service_t **service)
{
    if (given && given->generation != sw_generation)
        return sw_fail_forked();
    sw_status_t status = SW_OK;
    sw_global_lock();
    if (!given && default_service && default_service->generation == sw_generation &&
        !has_ended(default_service))
        given = default_service;
    if (given)
        given->users++;
    else if ((status = sw_service_open(NULL, &given)) == SW_OK)
        default_service = given;
    sw_global_unlock();
    *service = given;
    return status;
}

void sw_service_close(sw_service_t *service)
{
    if (!service || service->generation != sw_generation)
        return;
    sw_global_lock();
    bool last = --service->users == 0;
    if (last && default_service == service)
        default_service = NULL;
    sw_global_unlock();
    if (last)
        destroy(service);
}

static sw_status_t keep_plugins(sw_service_t *service, sw_message_t *list)
{
    enum { LEAST_ENTRY_BYTES = 17 };
    struct {
        sw_plugin_info_t info;
        char name[SW_NAME_MAX];
    } * entries;
    size_t most = list->length / LEAST_ENTRY_BYTES + 2;
    const sw_plugin_info_t **plugins = calloc(most, sizeof(void *) + sizeof *entries);
    if (!plugins)
        return sw_fail_memory();
    entries = (void *)(plugins + most);
    for (size_t count = 0; list->cursor < list->length && list->status == SW_OK;) {
        char *name = entries[count].name;
        snprintf(name, SW_NAME_MAX, "%s", sw_take_string(list));
        entries[count].info =
            (sw_plugin_info_t){sizeof(sw_plugin_info_t), name, sw_take_number(list)};
        /* The first of a name is the one that a worker would load. */
        size_t first = 0;
        while (strcmp(entries[first].name, name) != 0)
            first++;
        if (first == count)
            plugins[count++] = &entries[first].info;
    }

    pthread_mutex_lock(&service->lock);
    if (!service->plugins) {
        service->plugins = plugins;
        plugins = NULL;
    }
    pthread_mutex_unlock(&service->lock);
    free(plugins);
    return SW_OK;
}

static sw_status_t fetch_plugins(sw_service_t *service)
{
    int sockets[2] = {-1, -1};
    sw_status_t status = service->is_remote ? SW_OK : sw_socket_pair(sockets);
    if (status != SW_OK)
        return status;
    sw_message_t request = sw_service_request(service, SW_SERVICE_PLUGINS);
    sw_message_t reply = {0};
    sw_conn_t *helper = NULL;
    if (!service->is_remote)
        sw_add_fd(&request, sockets[1]);
    sw_close(&sockets[1]);
    status = sw_service_ask(service, &request, &reply, &helper);
    sw_deadline_t deadline = sw_deadline_ms(ANSWER_MS);
    if (status == SW_OK)
        status = lost(service, helper ? sw_conn_receive(helper, &reply, deadline)
                                      : sw_message_receive(sockets[0], &reply, deadline));
    if (status == SW_OK)
        status = sw_reply_open(&reply);
    if (status == SW_OK)
        status = keep_plugins(service, &reply);
    sw_message_free(&reply);
    sw_conn_close(helper);
    sw_close(&sockets[0]);
    return status;
}

sw_status_t sw_service_query(sw_service_t *service, sw_service_info_t *info)
{
    if (!service || !info)
        return sw_fail_null(__func__);
    if (service->generation != sw_generation)
        return sw_fail_forked();
    pthread_mutex_lock(&service->lock);
    bool known = service->plugins != NULL;
    pthread_mutex_unlock(&service->lock);
    sw_status_t status = known ? SW_OK : fetch_plugins(service);
    if (status != SW_OK)
        return status;
    sw_service_info_t ours = {.pid = service->pid,
                              .max_workers = service->max_workers,
                              .cpus = service->cpus,
                              .plugins = service->plugins};
    return sw_info_write(info, &ours, sizeof ours, "sw_service_info_t");
}

sw_status_t sw_service_group(sw_service_t *service, uint64_t group, uint64_t *ids, size_t capacity,
                             size_t *count)
{
    if (!service || !count || (capacity > 0 && !ids))
        return sw_fail_null(__func__);
    sw_message_t request = sw_service_request(service, SW_SERVICE_GROUP);
    sw_message_t reply = {0};
    sw_add_number(&request, group);
    sw_status_t status = sw_service_ask(service, &request, &reply, NULL);
    if (status == SW_OK) {
        *count = sw_take_number(&reply);
        for (size_t i = 0; i < sw_min(*count, capacity); i++)
            ids[i] = sw_take_number(&reply);
    }
    sw_message_free(&reply);
    return status;
}
