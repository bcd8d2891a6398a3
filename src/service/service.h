/* The service's state. It is one thread, and never waits for a program or a worker. */
#ifndef SW_SERVICE_SERVICE_H
#define SW_SERVICE_SERVICE_H

#include "base/list.h"
#include "base/poller.h"
#include "base/settings.h"
#include "service/protocol.h"

#include <sys/types.h>

typedef struct {
    const char *name; /* NULL for a private service */
    cpu_set_t cpus;
    uint64_t max_workers;
    char *plugin_path;

    sw_poller_t poller;
    sw_watch_t listener, signals;
    sw_list_t programs;
    sw_list_t workers; /* by id */
    uint64_t worker_count, last_id;
    bool stopping;
} sw_server_t;

/* A connection from a program. */
typedef struct {
    sw_server_t *server;
    sw_list_t node;
    sw_watch_t socket;
    sw_watch_t process; /* since a forked child would keep the socket open */
} sw_program_t;

/* workers.c */
sw_status_t sw_workers_start(sw_program_t *program, sw_message_t *request, sw_message_t *reply);
void sw_workers_list(const sw_server_t *server, uint64_t group, sw_message_t *reply);

/* Those of one program, or with NULL all of them. */
void sw_workers_kill(sw_server_t *server, const sw_program_t *program);

/* Collects the children that have ended; with `all`, waits until none is left. */
void sw_workers_reap(sw_server_t *server, bool all);

/* server.c */
sw_status_t sw_server_run(sw_server_t *server);

#endif
