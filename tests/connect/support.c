#include "support.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

file_t make_file(const char *text)
{
    file_t file = {.fd = memfd_create("key", MFD_CLOEXEC)};
    assert_int_equal(write(file.fd, text, strlen(text)), strlen(text));
    assert_int_equal(fchmod(file.fd, 0600), 0);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

file_t make_key(uint64_t seed)
{
    char text[65];
    for (size_t i = 0; i < 4; i++)
        snprintf(text + 16 * i, 17, "%016" PRIx64, next_random(&seed));
    return make_file(text);
}

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

int call_port(uint16_t port)
{
    struct sockaddr_in address = loopback(port);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

void expect_hang_up(int fd)
{
    char bytes[256];
    do
        assert_int_equal(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PATIENCE_MS), 1);
    while (read(fd, bytes, sizeof bytes) > 0);
    close(fd);
}

uint16_t reserve_port(int *fd)
{
    struct sockaddr_in address = loopback(0);
    socklen_t length = sizeof address;
    *fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* A listener of ours may still take it over. */
    setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    assert_int_equal(bind(*fd, (struct sockaddr *)&address, length), 0);
    assert_int_equal(getsockname(*fd, (struct sockaddr *)&address, &length), 0);
    return ntohs(address.sin_port);
}

uint16_t share_port(rank_t *self, uint16_t port)
{
    uint16_t ports[2];
    assert_ok(sw_domain_exchange(self->domain, &port, ports, sizeof port));
    return ports[0];
}

void expect_strict_order(rank_t *self, sw_peer_t peer)
{
    buffer_t word = make_buffer(self, 8, true, 0);
    sw_remote_t theirs = share(self, word.region);
    sw_completion_t done;
    if (self->rank == 0) {
        assert_ok(sw_send(self->queue, peer, 0, "a", 1, 0, 1));
        assert_ok(sw_put(self->queue, peer, theirs, "b", 1, 0, 2));
        assert_fails(sw_wait(self->queue, 50, &done), SW_ERR_TIMEOUT, NULL);
        barrier(self);
        assert_int_equal(finish(self->queue).cookie, 1);
        assert_int_equal(finish(self->queue).cookie, 2);
        barrier(self);
        return;
    }
    char byte = 0;
    barrier(self);
    assert_int_equal(word.bytes[0], 0);
    assert_ok(sw_recv(self->queue, peer, 0, 0, &byte, 1, 0, 0));
    finish(self->queue);
    barrier(self);
    assert_true(byte == 'a' && word.bytes[0] == 'b');
}
