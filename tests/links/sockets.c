#include "sockets.h"

#include <netinet/in.h>
#include <pthread.h>
#include <sidewire/connect.h>

enum { MOST_DESCRIPTORS = 1024 };

static uint16_t port_of(int fd, bool remote)
{
    struct sockaddr_in address = {0};
    socklen_t length = sizeof address;
    int failed = remote ? getpeername(fd, (struct sockaddr *)&address, &length)
                        : getsockname(fd, (struct sockaddr *)&address, &length);
    return failed || address.sin_family != AF_INET ? 0 : ntohs(address.sin_port);
}

uint16_t local_port(int fd)
{
    return port_of(fd, false);
}

int next_connection(int after)
{
    for (int fd = after + 1; fd < MOST_DESCRIPTORS; fd++)
        if (port_of(fd, true))
            return fd;
    return -1;
}

int other_end(int fd)
{
    int other = 0;
    while ((other = next_connection(other)) >= 0 &&
           (local_port(other) != port_of(fd, true) || port_of(other, true) != local_port(fd))) {
    }
    return other;
}

side_t side_open(const sw_worker_options_t *options)
{
    side_t side = {0};
    bool bound[MOST_DESCRIPTORS];
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        bound[fd] = local_port(fd);
    assert_ok(sw_worker_create(options, &side.worker));
    assert_ok(sw_queue_create(side.worker, NULL, &side.queue));
    assert_ok(sw_peer_create(side.worker, NULL, &side.peer, &side.desc));
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        if (!bound[fd] && local_port(fd) && !port_of(fd, true))
            side.port = local_port(fd);
    return side;
}

void sides_connect(side_t *a, side_t *b)
{
    enum { QUIET_POLLS = 100 };
    side_t *sides[] = {a, b};
    for (int i = 0; i < 2; i++) {
        assert_ok(sw_peer_connect(sides[i]->worker, sides[i]->peer, &sides[!i]->desc));
        assert_ok(sw_recv(sides[i]->queue, sides[i]->peer, 0, SW_TAG_EXACT, NULL, 0, 0, 0));
        assert_ok(sw_send(sides[i]->queue, sides[i]->peer, 0, NULL, 0, 0, 0));
    }
    uint64_t deadline = now_ms() + PATIENCE_MS;
    for (int done = 0, quiet = 0; quiet < QUIET_POLLS; quiet += done == 4) {
        assert_true(now_ms() < deadline);
        for (int i = 0; i < 2; i++) {
            sw_completion_t completion;
            if (sw_poll(sides[i]->queue, &completion) == SW_OK) {
                assert_ok(completion.status);
                done++;
            }
        }
    }
}

static void *destroy(void *worker)
{
    sw_worker_destroy(worker);
    return NULL;
}

/* At the same time, since an inline worker waits for its goodbye to be answered. */
void sides_close(side_t *a, side_t *b)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, destroy, a->worker), 0);
    sw_worker_destroy(b->worker);
    pthread_join(thread, NULL);
}
