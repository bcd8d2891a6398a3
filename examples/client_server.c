/* A client makes two connections to a server, and adds to the server's counter through each.
 *
 *     ./client_server serve localhost 7471 &
 *     ./client_server call localhost 7471
 *
 * Between hosts, both sides need the same key: see `sidewire key --help`.
 */
#include <inttypes.h>
#include <sidewire/connect.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CONNECTIONS = 2, ADDS = 100 };
enum { REQUEST, DISCONNECTED }; /* cookies */

static sw_worker_t *worker;
static sw_queue_t *queue;

static void check(sw_status_t status, const char *what)
{
    if (status != SW_OK) {
        fprintf(stderr, "client_server: %s: %s\n", what, sw_error());
        exit(1);
    }
}

static void finish(sw_status_t posted, const char *what)
{
    sw_completion_t done;
    check(posted, what);
    check(sw_wait(queue, -1, &done), what); /* a command ends even if its peer dies */
    check(done.status, what);
}

static void serve(const char *address, uint16_t port)
{
    sw_region_t *counter;
    sw_region_desc_t desc;
    sw_listener_t *listener;
    check(sw_region_alloc(worker, sizeof(uint64_t), NULL, &counter), "allocate");
    check(sw_region_export(counter, &desc), "export");
    check(sw_listener_create(worker, address, port, NULL, &listener), "listen");
    check(sw_listener_next(queue, listener, 0, REQUEST), "await a request");
    printf("listening on port %u\n", sw_listener_port(listener));

    for (int gone = 0; gone < CONNECTIONS;) {
        sw_completion_t event;
        sw_peer_info_t caller = {.size = sizeof caller};
        check(sw_wait(queue, -1, &event), "wait");
        check(sw_peer_query(worker, event.peer, &caller), "query");
        printf("%.*s from %s: %s\n", (int)caller.data_length, (const char *)caller.data,
               caller.address, event.cookie == REQUEST ? "request" : "disconnected");
        if (event.cookie == DISCONNECTED) {
            check(sw_peer_close(worker, event.peer), "close");
            gone++;
        } else {
            check(sw_peer_accept(worker, event.peer, &desc, sizeof desc), "accept");
            check(sw_peer_watch(queue, event.peer, 0, DISCONNECTED), "watch");
            check(sw_listener_next(queue, listener, 0, REQUEST), "await a request");
        }
    }
    printf("the counter is %" PRIu64 "\n", *(uint64_t *)sw_region_address(counter));
}

static void call(const char *address, uint16_t port)
{
    static const char *const names[CONNECTIONS] = {"first", "second"};
    sw_peer_t peers[CONNECTIONS];
    for (int i = 0; i < CONNECTIONS; i++) {
        check(sw_peer_dial(worker, address, port, names[i], strlen(names[i]), NULL, &peers[i]),
              "dial");
        finish(sw_peer_await(queue, peers[i], 0, 0), "connect");
    }

    sw_peer_info_t server = {.size = sizeof server};
    sw_region_info_t counter = {.size = sizeof counter};
    check(sw_peer_query(worker, peers[0], &server), "query");
    check(sw_region_import((const sw_region_desc_t *)server.data, &counter), "import");
    for (int i = 0; i < CONNECTIONS; i++) {
        for (int n = 0; n < ADDS; n++)
            finish(sw_atomic(queue, peers[i], counter.start, SW_ATOMIC_ADD, 1, 0, 0, 0), "add");
        check(sw_peer_close(worker, peers[i]), "close"); /* the other carries on */
    }
}

int main(int argc, char **argv)
{
    char *end = "";
    unsigned long port = argc == 4 ? strtoul(argv[3], &end, 10) : 0;
    bool serving = argc == 4 && strcmp(argv[1], "serve") == 0;
    if (argc != 4 || *end || port > UINT16_MAX || (!serving && strcmp(argv[1], "call") != 0)) {
        fputs("Usage: client_server serve|call ADDRESS PORT\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    sw_worker_options_t how = {.size = sizeof how};
    if (!getenv("SIDEWIRE_WORKER")) /* which can choose another placement */
        how.placement = SW_WORKER_ADAPTIVE;
    check(sw_worker_create(&how, &worker), "start a worker");
    check(sw_queue_create(worker, NULL, &queue), "create a queue");
    (serving ? serve : call)(argv[2], (uint16_t)port);
    sw_worker_destroy(worker); /* and with it all that it owns */
    return 0;
}
