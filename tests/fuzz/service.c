/* Requests to a service, from a program on its host and from one on another. */
#include "service/service.h"
#include "base/service_protocol.h"
#include "base/socket.h"
#include "base/system.h"
#include "remote/handover.h"
#include "rig/bare.h"
#include "rig/system.h"

static pid_t started, reaped;

MOCK(sw_status_t, sw_helper_start, const char *const *argv, char *const *env, int socket,
     pid_t *pid)
{
    (void)socket;
    bool remote = strstr(argv[1], "remote");
    for (; *env; env++) {
        require(strchr(*env, '=') && strncmp(*env, "LD_", 3) != 0);
        require(!remote || strncmp(*env, "UCX_", 4) == 0 || strncmp(*env, "A=", 2) == 0 ||
                strcmp(*env, "SIDEWIRE_SPIN_US=0") == 0);
    }
    *pid = ++started;
    return SW_OK;
}

MOCK(pid_t, waitpid, pid_t pid, int *status, int flags)
{
    (void)pid, (void)flags;
    *status = take_byte() << 8;
    return reaped < started ? ++reaped : 0;
}

static void add_socket(sw_message_t *request)
{
    int sockets[2];
    must(sw_socket_pair(sockets));
    sw_add_fd(request, sockets[0]);
    sw_close(&sockets[0]);
    sw_close(&sockets[1]);
}

static sw_message_t take_request(void)
{
    static const char *const cpus[] = {"", "0", "0-1,3", "near:0", "near:eth0"};
    static const char *const settings[] = {NULL, "A=b", "B=", "UCX_TLS=tcp", "LD_PRELOAD=x"};
    sw_service_op_t op = take_byte() % (SW_SERVICE_FATE + 1);
    sw_message_t request = NUMBERS(SW_PROTOCOL_VERSION, op);
    sw_add_number(&request, take_word());
    sw_add_number(&request, take_word());
    if (op == SW_SERVICE_START) {
        sw_add_string(&request, take_from(cpus));
        const char *env[3] = {take_from(settings)};
        env[1] = take_from(settings);
        sw_add_strings(&request, env);
    }
    for (int count = (take_byte() + 2) % 4; count > 0; count--)
        add_socket(&request);
    tamper_message(&request);
    return request;
}

void fuzz(void)
{
    static sw_server_t server;
    server = (sw_server_t){.max_workers = 4, .plugin_path = "", .allowed_env = "A", .key = {{1}}};
    started = reaped = 0;
    for (int cpu = 0; cpu < 4; cpu++)
        CPU_SET(cpu, &server.cpus);
    sw_list_init(&server.workers);
    must(sw_poller_open(&server.poller));
    sw_program_t programs[2] = {{.server = &server}, {.server = &server}};
    int sockets[2];
    must(sw_socket_pair(sockets));
    must(sw_conn_resume(&(sw_pipe_t){.ops = &sw_tcp, .fd = sockets[0]}, &server.key, true,
                        &programs[1].conn));

    while (input_is_left()) {
        uint8_t step = take_byte();
        if (step >= 224) {
            sw_poller_run(&server.poller, 0);
            sw_workers_reap(&server, false);
            continue;
        }
        sw_message_t request = take_request();
        sw_message_t reply = {0};
        sw_server_answer(&programs[step % 2], &request, &reply);
        require(sw_reply_open(&reply) == SW_OK || *sw_error());
        sw_message_free(&request);
        sw_message_free(&reply);
    }
    sw_workers_kill(&server, NULL);
    sw_workers_reap(&server, true);
    require(server.worker_count == 0);
    sw_conn_close(programs[1].conn);
    sw_close(&sockets[1]);
    sw_poller_close(&server.poller);
}
