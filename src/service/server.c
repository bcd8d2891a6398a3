/* The service's loop: programs, their requests, and signals. */
#include "base/error.h"
#include "base/process.h"
#include "base/socket.h"
#include "base/system.h"
#include "service/service.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

static void drop_program(sw_program_t *program)
{
    sw_server_t *server = program->server;
    sw_workers_kill(server, program);
    sw_poller_drop(&server->poller, &program->socket);
    sw_poller_drop(&server->poller, &program->process);
    sw_list_remove(&program->node);
    free(program);
    server->stopping |= !server->name;
}

/* In another process, since loading a plugin runs its code, which may crash or hang. */
static sw_status_t list_plugins(const sw_program_t *program, sw_message_t *request)
{
    char parent[16];
    snprintf(parent, sizeof parent, "%d", getpid());
    const char *argv[] = {SW_WORKER_PROGRAM, program->conn ? "list-remote" : "list", parent,
                          program->server->plugin_path, NULL};
    int socket;
    pid_t pid;
    sw_status_t status = sw_program_socket(program, request, &socket);
    if (status == SW_OK)
        status = sw_helper_start(argv, environ, socket, &pid);
    sw_close(&socket);
    return status;
}

static sw_status_t answer(sw_program_t *program, sw_message_t *request, sw_message_t *reply)
{
    const sw_server_t *server = program->server;
    uint64_t version = sw_take_number(request);
    uint64_t op = sw_take_number(request);
    if (request->status != SW_OK)
        return sw_message_check(request);
    if (version != SW_PROTOCOL_VERSION)
        return sw_fail(SW_ERR_PROTOCOL,
                       "the program speaks protocol version %" PRIu64
                       ", and the service version %d",
                       version, SW_PROTOCOL_VERSION);

    char cpus[SW_CPU_LIST_MAX];
    switch (op) {
    case SW_SERVICE_INFO:
        sw_cpus_format(&server->cpus, cpus);
        sw_add_number(reply, server->max_workers);
        sw_add_string(reply, cpus);
        sw_add_number(reply, (uint64_t)getpid());
        return SW_OK;
    case SW_SERVICE_PLUGINS:
        return list_plugins(program, request);
    case SW_SERVICE_START:
        return sw_workers_start(program, request, reply);
    case SW_SERVICE_GROUP:
        sw_workers_list(server, sw_take_number(request), reply);
        return SW_OK;
    case SW_SERVICE_FATE:
        return sw_workers_fate(server, request);
    default:
        return sw_fail(SW_ERR_PROTOCOL, "the service does not know request %" PRIu64, op);
    }
}

void sw_server_answer(sw_program_t *program, sw_message_t *request, sw_message_t *reply)
{
    sw_reply_begin(reply);
    sw_reply_end(reply, answer(program, request, reply));
}

static void on_request(sw_watch_t *watch)
{
    sw_program_t *program = sw_container(watch, sw_program_t, socket);
    sw_message_t request = {0};
    sw_message_t reply = {0};
    sw_status_t status = sw_message_receive(watch->fd, &request, 0);
    bool keep = status == SW_ERR_TIMEOUT;
    if (status == SW_OK) {
        sw_server_answer(program, &request, &reply);
        /* A program that lets its replies pile up is dropped rather than waited for. */
        keep = sw_message_send(watch->fd, &reply, 0) == SW_OK;
    }
    sw_message_free(&request);
    sw_message_free(&reply);
    if (!keep)
        drop_program(program);
}

static void on_program_end(sw_watch_t *watch)
{
    drop_program(sw_container(watch, sw_program_t, process));
}

static sw_status_t add_program(sw_server_t *server, int socket)
{
    sw_program_t *program = malloc(sizeof *program);
    if (!program) {
        sw_close(&socket);
        return sw_fail_memory();
    }
    *program = (sw_program_t){.server = server,
                              .socket = {socket, on_request},
                              .process = {sw_pidfd(sw_socket_pid(socket)), on_program_end}};
    sw_list_append(&server->programs, &program->node);
    sw_status_t status = sw_poller_add(&server->poller, &program->socket, EPOLLIN);
    if (status == SW_OK)
        status = sw_poller_add(&server->poller, &program->process, EPOLLIN);
    if (status != SW_OK)
        drop_program(program);
    return status;
}

static void on_connection(sw_watch_t *watch)
{
    for (int socket; sw_socket_accept(watch->fd, &socket) == SW_OK;)
        add_program(sw_container(watch, sw_server_t, listener), socket);
}

static void on_signal(sw_watch_t *watch)
{
    sw_server_t *server = sw_container(watch, sw_server_t, signals);
    struct signalfd_siginfo info;
    while (read(watch->fd, &info, sizeof info) == sizeof info)
        server->stopping |= info.ssi_signo != SIGCHLD;
    sw_workers_reap(server, false);
}

static sw_status_t watch_signals(sw_server_t *server)
{
    /* Whoever started us may have had these ignored, and then children would vanish unreported. */
    static const int wanted[] = {SIGCHLD, SIGINT, SIGTERM};
    size_t count = server->name ? sw_count(wanted) : 1; /* a private one ends with its program */
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < count; i++)
        sigaddset(&set, wanted[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    for (size_t i = 0; i < count; i++)
        signal(wanted[i], SIG_DFL);

    server->signals = (sw_watch_t){signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), on_signal};
    if (server->signals.fd < 0)
        return sw_fail_errno("cannot watch signals");
    return sw_poller_add(&server->poller, &server->signals, EPOLLIN);
}

static sw_status_t open_to_programs(sw_server_t *server)
{
    if (!server->name) {
        /* A copy, since the program takes the socket's closing for the end of this process. */
        int socket = fcntl(SW_HELPER_FD, F_DUPFD_CLOEXEC, 0);
        return socket >= 0 ? add_program(server, socket) : sw_fail_errno("cannot keep a socket");
    }

    char name[SW_NAME_MAX + 16];
    snprintf(name, sizeof name, SW_SERVICE_SOCKET, server->name);
    sw_status_t status = sw_socket_listen(name, SOCK_SEQPACKET, &server->listener.fd);
    if (status == SW_ERR_EXISTS)
        return sw_fail(status, "a service named %s is already running", server->name);
    /* By edge, or running out of descriptors would turn into a busy loop. */
    if (status == SW_OK)
        status = sw_poller_add(&server->poller, &server->listener, EPOLLIN | EPOLLET);
    if (status == SW_OK && server->address)
        status = sw_network_listen(server);
    if (status == SW_OK) {
        char cpus[SW_CPU_LIST_MAX];
        sw_cpus_format(&server->cpus, cpus);
        printf("serving on CPUs %s, up to %" PRIu64 " workers; programs use SIDEWIRE_SERVICE=%s\n",
               cpus, server->max_workers, server->name);
        if (server->acceptor)
            printf("listening on port %u; programs on other hosts use SIDEWIRE_SERVICE=HOST:%u and "
                   "the key\n",
                   sw_acceptor_port(server->acceptor), sw_acceptor_port(server->acceptor));
        fflush(stdout);
    }
    return status;
}

sw_status_t sw_server_run(sw_server_t *server)
{
    server->answer = sw_server_answer;
    sw_list_init(&server->programs);
    sw_list_init(&server->workers);
    server->listener = (sw_watch_t){-1, on_connection};
    server->signals.fd = -1;

    sw_status_t status = sw_poller_open(&server->poller);
    if (status == SW_OK)
        status = watch_signals(server);
    if (status == SW_OK)
        status = open_to_programs(server);
    while (status == SW_OK && !server->stopping)
        sw_poller_run(&server->poller, -1);

    sw_poller_drop(&server->poller, &server->listener);
    sw_network_close(server);
    sw_workers_kill(server, NULL);
    sw_workers_reap(server, true);
    sw_list_each (program, &server->programs, sw_program_t, node)
        drop_program(program);
    sw_poller_drop(&server->poller, &server->signals);
    sw_poller_close(&server->poller);
    return status;
}
