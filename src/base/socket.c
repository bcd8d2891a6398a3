#include "base/socket.h"

#include "base/error.h"
#include "base/system.h"
#include "base/util.h"

#include <errno.h>
#include <poll.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/un.h>
#include <unistd.h>

enum { MAX_FDS = 4 };

typedef struct {
    alignas(struct cmsghdr) char bytes[CMSG_SPACE(MAX_FDS * sizeof(int))];
} rights_t;

static socklen_t make_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "sidewire/%u/%s", geteuid(),
             name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

static int open_socket(int type)
{
    sw_streams_hold();
    return socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static struct ucred credentials(int fd)
{
    struct ucred other = {.uid = (uid_t)-1};
    socklen_t length = sizeof other;
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &other, &length);
    return other;
}

pid_t sw_socket_pid(int fd)
{
    return credentials(fd).pid;
}

sw_status_t sw_socket_listen(const char *name, int type, int *fd)
{
    struct sockaddr_un address;
    socklen_t length = make_address(name, &address);
    *fd = open_socket(type);
    if (*fd >= 0 && bind(*fd, (struct sockaddr *)&address, length) == 0 &&
        listen(*fd, SOMAXCONN) == 0)
        return SW_OK;
    sw_status_t status = errno == EADDRINUSE
                             ? sw_fail(SW_ERR_EXISTS, "the local socket %s is in use", name)
                             : sw_fail_errno("cannot listen on the local socket %s", name);
    sw_close(fd);
    return status;
}

sw_status_t sw_socket_connect(const char *name, int type, int *fd)
{
    struct sockaddr_un address;
    socklen_t length = make_address(name, &address);
    sw_status_t status;
    *fd = open_socket(type);
    if (*fd >= 0 && connect(*fd, (struct sockaddr *)&address, length) == 0) {
        if (credentials(*fd).uid == geteuid())
            return SW_OK;
        status = sw_fail(SW_ERR_REFUSED, "the local socket %s belongs to another user", name);
    } else if (errno == ECONNREFUSED) {
        status = sw_fail(SW_ERR_NOT_FOUND, "nobody listens on the local socket %s", name);
    } else if (errno == EAGAIN) {
        status = sw_fail(SW_ERR_AGAIN, "too many are waiting on the local socket %s", name);
    } else {
        status = sw_fail_errno("cannot connect to the local socket %s", name);
    }
    sw_close(fd);
    return status;
}

sw_status_t sw_socket_accept(int listener, int *fd)
{
    sw_streams_hold();
    for (;;) {
        *fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (*fd < 0)
            return errno == EAGAIN ? SW_ERR_AGAIN : sw_fail_errno("cannot accept a connection");
        if (credentials(*fd).uid == geteuid())
            return SW_OK;
        sw_close(fd);
    }
}

sw_status_t sw_socket_pair(int fds[2])
{
    sw_streams_hold();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, fds) == 0)
        return SW_OK;
    fds[0] = fds[1] = -1;
    return sw_fail_errno("cannot create a socket pair");
}

static sw_status_t closed(void)
{
    return sw_fail(SW_ERR_CLOSED, "the other end closed the socket");
}

sw_status_t sw_packet_send(int fd, const void *bytes, size_t length, const int *fds,
                           unsigned fd_count, sw_deadline_t deadline)
{
    rights_t rights = {0};
    struct iovec part = {(void *)bytes, length};
    struct msghdr packet = {.msg_iov = &part, .msg_iovlen = 1};
    if (fd_count > 0) {
        packet.msg_control = rights.bytes;
        packet.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
        struct cmsghdr *header = CMSG_FIRSTHDR(&packet);
        header->cmsg_len = CMSG_LEN(fd_count * sizeof(int));
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(header), fds, fd_count * sizeof(int));
    }
    for (unsigned waited_ms = 0; sendmsg(fd, &packet, MSG_NOSIGNAL | MSG_DONTWAIT) < 0;) {
        if (errno == EPIPE || errno == ECONNRESET)
            return closed();
        if (errno == ETOOMANYREFS && waited_ms++ < SW_IN_FLIGHT_PATIENCE_MS &&
            sw_now() < deadline) {
            sw_nap(SW_MS);
            continue;
        }
        if (errno != EAGAIN)
            return sw_fail_errno("cannot send on a local socket");
        if (deadline == 0 || !sw_fd_wait(fd, POLLOUT, deadline))
            return SW_ERR_TIMEOUT;
    }
    return SW_OK;
}

sw_status_t sw_packet_peek(int fd, sw_deadline_t deadline, size_t *length)
{
    for (;;) {
        char byte;
        ssize_t size = recv(fd, &byte, 1, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
        if (size > 0) {
            *length = (size_t)size;
            return SW_OK;
        }
        if (size == 0)
            return closed();
        /* A reset is reported once, ahead of packets that can still be read. */
        if (errno == ECONNRESET)
            continue;
        if (errno != EAGAIN)
            return sw_fail_errno("cannot receive on a local socket");
        if (deadline == 0 || !sw_fd_wait(fd, POLLIN, deadline))
            return SW_ERR_TIMEOUT;
    }
}

sw_status_t sw_packet_receive(int fd, void *bytes, size_t capacity, int *fds, unsigned fd_capacity,
                              unsigned *fd_count)
{
    rights_t rights;
    struct iovec part = {bytes, capacity};
    struct msghdr packet = {.msg_iov = &part,
                            .msg_iovlen = 1,
                            .msg_control = rights.bytes,
                            .msg_controllen = CMSG_LEN(sw_min(fd_capacity, MAX_FDS) * sizeof(int))};
    if (fd_capacity > 0)
        sw_streams_hold();
    ssize_t size;
    do
        size = recvmsg(fd, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    while (size < 0 && errno == ECONNRESET);

    *fd_count = 0;
    if (size < 0)
        return errno == EAGAIN ? SW_ERR_TIMEOUT : sw_fail_errno("cannot receive on a local socket");
    struct cmsghdr *header = CMSG_FIRSTHDR(&packet);
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        *fd_count = (unsigned)((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        memcpy(fds, CMSG_DATA(header), *fd_count * sizeof(int));
    }
    if (size == 0)
        return closed();
    if (packet.msg_flags & MSG_CTRUNC)
        return sw_fail(SW_ERR_LIMIT, "too many open files (raise the limit with `ulimit -n`)");
    return SW_OK;
}
