#include "sockets.h"

#include "base/util.h"
#include "link/tcp/tcp.h"

#include <netinet/in.h>
#include <pthread.h>
#include <sidewire/connect.h>
#include <sys/ioctl.h>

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

int call(uint16_t port, const void *bytes, size_t length)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(send(fd, bytes, length, 0), length);
    return fd;
}

int divert(side_t *caller, const side_t *side)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 1), 0);

    sw_peer_desc_t desc = side->desc;
    uint8_t *at = desc.bytes + 2 * sizeof(uint64_t); /* the magic number and the version */
    for (int field = 0; field < 4; field++) {        /* the head, TCP, RDMA and blobs */
        uint64_t length;
        memcpy(&length, at, sizeof length);
        if (field == 1)
            memcpy(at + sizeof length + offsetof(sw_tcp_address_t, address.v4.sin_port),
                   &(uint16_t){htons(local_port(listener))}, sizeof(uint16_t));
        at += sizeof length + length;
    }
    memcpy(at, &(uint64_t){sw_hash(desc.bytes, (size_t)(at - desc.bytes))}, sizeof(uint64_t));
    assert_ok(sw_peer_connect(caller->worker, caller->peer, &desc));
    return listener;
}

size_t unread_bytes(int fd)
{
    int bytes = 0;
    ioctl(fd, FIONREAD, &bytes);
    return (size_t)bytes;
}

/* A worker leaves short messages in their socket for a while. */
static void await_empty_sockets(const side_t *side)
{
    sw_completion_t none;
    for (int fd = 0; (fd = next_connection(fd)) >= 0;)
        if (local_port(fd) == side->port)
            assert_soon(sw_poll(side->queue, &none) != SW_OK && unread_bytes(fd) == 0);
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
    await_empty_sockets(a);
    await_empty_sockets(b);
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
