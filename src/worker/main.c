/* The worker program, which only a service starts:
 *
 *     sidewire-worker work[-remote] SERVICE_PID PLUGIN_PATH CPUS ID
 *     sidewire-worker list[-remote] SERVICE_PID PLUGIN_PATH
 *
 * With -remote, its socket holds a connection from a program on another host.
 */
#include "base/error.h"
#include "base/process.h"
#include "base/service_protocol.h"
#include "base/settings.h"
#include "base/socket.h"
#include "base/system.h"
#include "engine/engine.h"
#include "remote/gateway.h"
#include "remote/handover.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PLUGIN_LOAD_MS = 5000 };

/* In a child, so that a file that crashes or hangs as it loads is merely left off the list. */
static void describe_file(const char *path, const char *name, sw_message_t *list)
{
    int sockets[2];
    if (sw_socket_pair(sockets) != SW_OK)
        return;
    sw_message_t entry = {0};
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (sw_describe_plugin(path, name, &entry) == SW_OK)
            sw_message_send(sockets[1], &entry, SW_NEVER);
        _exit(0);
    }
    sw_close(&sockets[1]);
    if (child > 0) {
        if (sw_message_receive(sockets[0], &entry, sw_deadline_ms(PLUGIN_LOAD_MS)) == SW_OK) {
            sw_add_string(list, sw_take_string(&entry));
            sw_add_number(list, sw_take_number(&entry));
        }
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    sw_message_free(&entry);
    sw_close(&sockets[0]);
}

static void describe_directory(const char *directory, sw_message_t *list)
{
    struct dirent **files;
    int count = scandir(directory, &files, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + sizeof files[i]->d_name + 1];
        snprintf(path, sizeof path, "%s/%s", directory, files[i]->d_name);
        char *suffix = strrchr(files[i]->d_name, '.');
        if (suffix && strcmp(suffix, ".so") == 0) {
            *suffix = '\0';
            if (sw_name_check("plugin", files[i]->d_name) == SW_OK)
                describe_file(path, files[i]->d_name, list);
        }
        free(files[i]);
    }
    if (count >= 0)
        free(files);
}

static int list_plugins(const char *plugin_path, bool remote)
{
    sw_conn_t *conn = NULL;
    if (remote && sw_handover_take(SW_HELPER_FD, &conn) != SW_OK)
        return 1;
    sw_message_t list = {0};
    sw_reply_begin(&list);
    sw_describe_builtins(&list);
    char directory[PATH_MAX];
    for (const char *rest = plugin_path; sw_path_next(&rest, directory, sizeof directory);)
        describe_directory(directory, &list);
    sw_reply_end(&list, SW_OK);
    sw_status_t status = remote ? sw_conn_send(conn, &list, sw_deadline_ms(SW_TUNNEL_STARTING_MS))
                                : sw_message_send(SW_HELPER_FD, &list, SW_NEVER);
    sw_conn_close(conn);
    sw_message_free(&list);
    return status == SW_OK ? 0 : 1;
}

int sw_private_worker_main(int argc, char **argv)
{
    bool working = argc == 6 && strncmp(argv[1], "work", 4) == 0;
    if (!working && (argc != 4 || strncmp(argv[1], "list", 4) != 0)) {
        fputs("sidewire-worker is started by a Sidewire service, not by hand\n", stderr);
        return 2;
    }
    sw_helper_begin();
    /* The signal follows the thread that started us, and a service has only one. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != strtol(argv[2], NULL, 10))
        return 1;
    bool remote = strcmp(argv[1] + 4, "-remote") == 0;
    if (!working)
        return list_plugins(argv[3], remote);
    if (remote)
        return sw_gateway_serve(SW_HELPER_FD, argv[3], argv[4], strtoull(argv[5], NULL, 10));
    sw_engine_t *engine = sw_engine_serve(SW_HELPER_FD, argv[3], argv[4], SW_WORKER_PROCESS);
    if (!engine)
        return 1;
    sw_engine_destroy(engine);
    return 0;
}
