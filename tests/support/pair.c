#include "pair.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define MEETING_TAG 0x6d656574u

typedef struct {
    sw_peer_desc_t desc;
    sw_remote_t allocated, ordinary;
    pid_t program, worker;
} introduction_t;

static void swap(int socket, const void *mine, void *theirs, size_t length)
{
    if (mine)
        assert_int_equal(send(socket, mine, length, MSG_NOSIGNAL), length);
    if (theirs)
        assert_int_equal(recv(socket, theirs, length, 0), length);
}

void tell(const end_t *end, uint64_t value)
{
    swap(end->socket, &value, NULL, sizeof value);
}

uint64_t hear(const end_t *end)
{
    uint64_t value = 0;
    swap(end->socket, NULL, &value, sizeof value);
    return value;
}

static struct {
    const end_t *end;
    void *pages;
    size_t length;
} stall;

static void on_fault(int signal)
{
    (void)signal;
    tell(stall.end, 0);
    hear(stall.end);
    mprotect(stall.pages, stall.length, PROT_READ | PROT_WRITE);
}

void stall_at(const end_t *end, void *pages, size_t length)
{
    stall.end = end;
    stall.pages = pages;
    stall.length = length;
    struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_RESETHAND};
    assert_int_equal(sigaction(SIGSEGV, &action, NULL), 0);
    assert_int_equal(mprotect(pages, length, PROT_NONE), 0);
}

void pair_meet(end_t *end)
{
    /* A put is answered, so afterwards nothing is left that needs this end to poll. */
    assert_ok(sw_recv(end->queue, end->peer, MEETING_TAG, SW_TAG_EXACT, NULL, 0, 0, 0));
    assert_ok(sw_put(end->queue, end->peer, end->their_ordinary, NULL, 0, 0, 0));
    assert_ok(sw_fence(end->queue, SW_QUIET, 0));
    assert_ok(sw_send(end->queue, end->peer, MEETING_TAG, NULL, 0, 0, 0));
    for (int i = 0; i < 3; i++)
        finish(end->queue);
}

void pair_connect(end_t *end, const sw_worker_options_t *options)
{
    if (!end->worker)
        assert_ok(sw_worker_create(options, &end->worker));
    assert_ok(sw_queue_create(end->worker, NULL, &end->queue));
    end->ordinary =
        mmap(NULL, PAIR_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ok(sw_region_register(end->worker, end->ordinary, PAIR_BYTES, NULL, &end->regions[0]));
    assert_ok(sw_region_alloc(end->worker, PAIR_BYTES, NULL, &end->regions[1]));
    end->allocated = sw_region_address(end->regions[1]);

    introduction_t mine = {.allocated = region_start(end->regions[1]),
                           .ordinary = region_start(end->regions[0]),
                           .program = getpid(),
                           .worker = worker_pid(end->worker)};
    introduction_t theirs;
    sw_peer_options_t how = {.size = sizeof how, .flags = end->flags};
    assert_ok(sw_peer_create(end->worker, &how, &end->peer, &mine.desc));
    swap(end->socket, &mine, &theirs, sizeof mine);
    assert_ok(sw_peer_connect(end->worker, end->peer, &theirs.desc));
    end->their_allocated = theirs.allocated;
    end->their_ordinary = theirs.ordinary;
    end->their_program = theirs.program;
    end->their_worker = theirs.worker;
    pair_meet(end);
}

end_t pair_fork(const sw_worker_options_t *options, uint64_t flags, void (*body)(end_t *))
{
    int sockets[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets), 0);
    pid_t child = fork_child();
    end_t end = {.flags = flags, .socket = sockets[child == 0], .their_program = child};
    close(sockets[child != 0]);
    if (child != 0)
        return end;
    pair_connect(&end, options);
    body(&end);
    sw_worker_destroy(end.worker);
    exit(0);
}

end_t pair_start(const sw_worker_options_t *options, void (*body)(end_t *))
{
    end_t end = pair_fork(options, 0, body);
    pair_connect(&end, options);
    return end;
}

void pair_finish(end_t *end, int child_status)
{
    sw_worker_destroy(end->worker);
    assert_int_equal(reap(end->their_program), child_status);
    close(end->socket);
}

void pair_release(end_t *end)
{
    sw_queue_destroy(end->queue);
    sw_region_destroy(end->regions[0]);
    sw_region_destroy(end->regions[1]);
    munmap(end->ordinary, PAIR_BYTES);
    close(end->socket);
}

void serve_until_closed(end_t *end)
{
    assert_ok(sw_peer_watch(end->queue, end->peer, 0, 0));
    finish_as(end->queue, SW_ERR_CLOSED, NULL);
}
