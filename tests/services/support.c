#include "support.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 16 };

static pid_t start_tool(const char *const *first, const char *const *rest, void (*prepare)(void),
                        bool with_errors, FILE **output)
{
    const char *argv[MAX_ARGUMENTS] = {"sidewire"};
    size_t count = 1;
    while (*first)
        argv[count++] = *first++;
    while (rest && *rest)
        argv[count++] = *rest++;
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    pid_t child = fork_child();
    if (child == 0) {
        if (prepare)
            prepare();
        dup2(ends[1], STDOUT_FILENO);
        if (with_errors)
            dup2(ends[1], STDERR_FILENO);
        execv(BUILD_DIR "/bin/sidewire", (char *const *)argv);
        _exit(127);
    }
    close(ends[1]);
    *output = fdopen(ends[0], "r");
    return child;
}

server_t server_start(const char *host, const char *const *arguments, void (*prepare)(void))
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/fd/%d", getpid(), make_key(1).fd);
    setenv("SIDEWIRE_KEY_FILE", text, 1);
    setenv("SIDEWIRE_PLUGIN_PATH", PLUGIN_DIR, 1);
    server_t server;
    snprintf(server.name, sizeof server.name, "test-%d", getpid());
    snprintf(server.address, sizeof server.address, "%s:0", host);
    FILE *output;
    server.pid = start_tool(STRINGS("serve", "--name", server.name, "--listen", server.address),
                            arguments, prepare, false, &output);
    static const char lead[] = "listening on port ";
    do
        assert_non_null(fgets(text, sizeof text, output));
    while (strncmp(text, lead, strlen(lead)) != 0);
    fclose(output);
    server.port = (uint16_t)strtoul(text + strlen(lead), NULL, 10);
    snprintf(server.address, sizeof server.address, "%s:%u", host, server.port);
    return server;
}

void server_stop(const server_t *server)
{
    kill(server->pid, SIGTERM);
    assert_int_equal(reap(server->pid), 0);
}

int run_tool(const char *const *arguments, char *output, size_t capacity)
{
    FILE *stream;
    pid_t child = start_tool(arguments, NULL, NULL, true, &stream);
    output[fread(output, 1, capacity - 1, stream)] = '\0';
    fclose(stream);
    return reap(child);
}

json_t *ps_of(pid_t pid)
{
    static char output[1 << 20];
    static json_t *workers;
    char number[16];
    snprintf(number, sizeof number, "%d", pid);
    assert_int_equal(run_tool(STRINGS("ps", "--json", "--pid", number), output, sizeof output), 0);
    json_decref(workers);
    workers = json_array();
    for (char *rest, *line = strtok_r(output, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        assert_int_equal(json_array_append_new(workers, json_loads(line, 0, NULL)), 0);
    return workers;
}

json_t *field(json_t *root, const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/')) {
        char key[32];
        length = strcspn(path, "/");
        snprintf(key, sizeof key, "%.*s", (int)length, path);
        root = json_is_array(root) ? json_array_get(root, strtoul(key, NULL, 10))
                                   : json_object_get(root, key);
    }
    return root;
}

const char *text_at(json_t *root, const char *path)
{
    const char *text = json_string_value(field(root, path));
    return text ? text : "(none)";
}
