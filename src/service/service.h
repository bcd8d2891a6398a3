/* The service's state. It is one thread, and never waits for a program or a worker. */
#ifndef SW_SERVICE_SERVICE_H
#define SW_SERVICE_SERVICE_H

#include "base/error.h"
#include "base/list.h"
#include "base/poller.h"
#include "base/service_protocol.h"
#include "base/settings.h"
#include "net/acceptor.h"

#include <sys/types.h>

typedef struct sw_server sw_server_t;

/* A connection from a program. */
typedef struct {
    sw_server_t *server;
    sw_list_t node;
    sw_watch_t socket;
    sw_watch_t process; /* since a forked child would keep the socket open */
    sw_conn_t *conn;    /* instead of those two, while a request from the network is answered */
} sw_program_t;

/* How a remote worker ended, for its program to ask. */
typedef struct {
    uint64_t id, pid;
    sw_failure_t failure;
} sw_fate_t;

struct sw_server {
    const char *name; /* NULL for a private service */
    cpu_set_t cpus;
    uint64_t max_workers;
    char *plugin_path;

    const char *address;     /* to listen on, or NULL */
    const char *allowed_env; /* names joined by ',' that a remote program may set */
    sw_key_t key;
    sw_acceptor_t *acceptor;
    sw_watch_t callers;
    sw_program_t network; /* stands for every remote program */
    void (*answer)(sw_program_t *program, sw_message_t *request, sw_message_t *reply);
    sw_fate_t fates[SW_DEFAULT_WORKERS];
    uint64_t fate_count;

    sw_poller_t poller;
    sw_watch_t listener, signals;
    sw_list_t programs;
    sw_list_t workers; /* by id */
    uint64_t worker_count, last_id;
    bool stopping;
};

/* environment.c: the service's own with the request's settings on top. The caller frees the array,
 * whose strings are borrowed. */
sw_status_t sw_environment_build(const sw_program_t *program, sw_message_t *request,
                                 const char ***env);

/* network.c */
sw_status_t sw_network_listen(sw_server_t *server);
void sw_network_close(sw_server_t *server);

/* workers.c */
sw_status_t sw_workers_start(sw_program_t *program, sw_message_t *request, sw_message_t *reply);
void sw_workers_list(const sw_server_t *server, uint64_t group, sw_message_t *reply);

sw_status_t sw_workers_fate(const sw_server_t *server, sw_message_t *request);

/* Those of one program, or with NULL all of them. */
void sw_workers_kill(sw_server_t *server, const sw_program_t *program);

/* Collects the children that have ended; with `all`, waits until none is left. */
void sw_workers_reap(sw_server_t *server, bool all);

/* What a helper process gets as SW_HELPER_FD: the request's socket, or the caller's connection. */
sw_status_t sw_program_socket(const sw_program_t *program, sw_message_t *request, int *socket);

/* server.c */
sw_status_t sw_server_run(sw_server_t *server);
void sw_server_answer(sw_program_t *program, sw_message_t *request, sw_message_t *reply);

#endif
