/* All that a program, a remote service and its worker say to each other, edited in both directions.
 */
#include "base/process.h"
#include "base/service_protocol.h"
#include "base/system.h"
#include "remote/gateway.h"
#include "remote/handover.h"
#include "rig/system.h"
#include "rig/traffic.h"
#include "service/service.h"

#include <unistd.h>

enum { MAX_HELPERS = 4, FIRST_PID = 100 };

typedef struct {
    int socket;
    enum { RUNNING, ENDED, REAPED } state;
} helper_t;

static helper_t helpers[MAX_HELPERS];
static int helper_count;

static void *work(void *argument)
{
    helper_t *helper = argument;
    sw_gateway_serve(helper->socket, "", "0", 1);
    close(helper->socket);
    helper->state = ENDED;
    return NULL;
}

static void *list_plugins(void *argument)
{
    helper_t *helper = argument;
    sw_conn_t *conn;
    sw_message_t list = {0};
    must(sw_handover_take(helper->socket, &conn));
    sw_reply_begin(&list);
    sw_describe_builtins(&list);
    sw_conn_send(conn, &list, 0);
    sw_conn_close(conn);
    sw_message_free(&list);
    close(helper->socket);
    helper->state = ENDED;
    return NULL;
}

MOCK(sw_status_t, sw_helper_start, const char *const *argv, char *const *env, int socket,
     pid_t *pid)
{
    (void)env;
    if (helper_count == MAX_HELPERS)
        return sw_fail(SW_ERR_LIMIT, "too many processes");
    helpers[helper_count] = (helper_t){dup(socket), RUNNING};
    *pid = FIRST_PID + helper_count;
    return sw_thread_start(&(pthread_t){0}, "helper", *argv[1] == 'w' ? work : list_plugins,
                           &helpers[helper_count++]);
}

MOCK(pid_t, waitpid, pid_t pid, int *status, int flags)
{
    (void)pid, (void)flags;
    for (int i = 0; i < helper_count; i++) {
        if (helpers[i].state == ENDED) {
            helpers[i].state = REAPED;
            *status = 0;
            return FIRST_PID + i;
        }
    }
    return 0;
}

/* A program lets its worker at all of its memory, which here would be libFuzzer's too. */
MOCK(bool, sw_program_memory_copy_own, int stage_file, uint64_t address, void *local, size_t length,
     bool to_program)
{
    (void)stage_file;
    if (!traffic_owns(address, length))
        return false;
    sw_copy(to_program ? (void *)address : local, to_program ? local : (void *)address, length);
    return true;
}

static void *serve(void *argument)
{
    sw_server_t *server = argument;
    while (!server->stopping || server->worker_count > 0) {
        sw_poller_run(&server->poller, 50);
        sw_workers_reap(server, false);
    }
    return NULL;
}

static void be_the_program(const char *key_file)
{
    uint8_t how = take_byte();
    tampering = how % 4 == 0 ? AT_STREAMS : 0;
    sw_service_t *service;
    sw_service_options_t asked = {.size = sizeof asked, .name = "there:1", .key_file = key_file};
    if (!went_well(sw_service_open(&asked, &service)))
        return;
    if (how % 8 == 0) {
        sw_service_info_t info = {.size = sizeof info};
        uint64_t ids[2];
        (void)went_well(sw_service_query(service, &info));
        (void)went_well(sw_service_group(service, 0, ids, sw_count(ids), &(size_t){0}));
    }
    sw_worker_options_t options = {.size = sizeof options,
                                   .service = service,
                                   .env = (const char *[]){"UCX_TLS=tcp", NULL},
                                   .plugins = (const char *[]){"loopback", NULL}};
    run_traffic(&options, AT_STREAMS, false);
    sw_service_close(service);
}

void fuzz(void)
{
    static sw_server_t server;
    server = (sw_server_t){
        .max_workers = 2, .plugin_path = "", .address = "there:1", .answer = sw_server_answer};
    helper_count = 0;
    char key[2 * sizeof server.key.bytes];
    const char *key_file = as_file(memset(key, '1', sizeof key), sizeof key);
    CPU_SET(0, &server.cpus);
    sw_list_init(&server.workers);
    must(sw_key_load(key_file, &server.key));
    must(sw_poller_open(&server.poller));
    must(sw_network_listen(&server));
    pthread_t thread;
    must(sw_thread_start(&thread, "service", serve, &server));

    be_the_program(key_file);
    server.stopping = true;
    pthread_join(thread, NULL);
    sw_network_close(&server);
    sw_poller_close(&server.poller);
}
