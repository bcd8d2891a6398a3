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
