/* What the tests of services and of `sidewire ps` share. All of it is for an ALONE_TEST's body. */
#ifndef TESTS_SERVICES_SUPPORT_H
#define TESTS_SERVICES_SUPPORT_H

#include "connect/support.h"
#include "support/pair.h"

#include <jansson.h>

typedef struct {
    pid_t pid;
    uint16_t port;
    char name[32];    /* on this host */
    char address[96]; /* from others */
} server_t;

/* Runs `sidewire serve` at `host` with up to four more arguments, and sets SIDEWIRE_KEY_FILE.
 * `prepare`, unless NULL, runs in its process first. */
server_t server_start(const char *host, const char *const *arguments, void (*prepare)(void));
void server_stop(const server_t *server);

/* Runs the tool, and returns its exit status. `output` gets both of its streams. */
int run_tool(const char *const *arguments, char *output, size_t capacity);

/* What `sidewire ps --json --pid` prints, as an array. It lasts until the next call. */
json_t *ps_of(pid_t pid);

/* Follows a path such as "0/queues/0/pending". */
json_t *field(json_t *root, const char *path);
#define number_at(root, path) json_integer_value(field(root, path))
const char *text_at(json_t *root, const char *path);

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define WORKER_OPTIONS(...) (&(sw_worker_options_t){sizeof(sw_worker_options_t), __VA_ARGS__})

#endif
