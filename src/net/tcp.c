/* Pipes over TCP. They carry control traffic only: data goes by src/link/tcp. */
#include "base/error.h"
#include "base/system.h"
#include "base/util.h"
#include "net/pipe.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

static int open_socket(const sw_address_t *address)
{
    sw_streams_hold();
    return socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static sw_status_t wrap(int fd, const sw_address_t *remote, sw_pipe_t **out)
{
    sw_pipe_t *pipe = calloc(1, sizeof *pipe);
    if (!pipe) {
        close(fd);
        return sw_fail_memory();
    }
    sw_address_t local = {0};
    socklen_t length = sizeof local;
    getsockname(fd, &local.any, &length);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    *pipe = (sw_pipe_t){&sw_tcp, fd, sw_address_of(&local.any), sw_address_of(&remote->any)};
    *out = pipe;
    return SW_OK;
}

static sw_status_t tcp_listen(const sw_address_t *address, sw_pipe_t **listener)
{
    char text[SW_ADDRESS_TEXT];
    sw_address_text(address, text);
    int fd = open_socket(address);
    if (fd >= 0) {
        set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
        if (bind(fd, &address->any, sw_address_length(address)) == 0 && listen(fd, SOMAXCONN) == 0)
            return wrap(fd, address, listener);
    }
    bool absent = errno == EADDRNOTAVAIL || errno == EAFNOSUPPORT;
    sw_status_t status =
        errno == EADDRINUSE ? sw_fail(SW_ERR_EXISTS, "cannot listen on %s: the port is taken", text)
        : absent ? sw_fail(SW_ERR_NOT_FOUND, "cannot listen on %s: not this host's address", text)
                 : sw_fail_errno("cannot listen on %s", text);
    sw_close(&fd);
    return status;
}

static sw_status_t tcp_accept(sw_pipe_t *listener, sw_pipe_t **pipe)
{
    sw_address_t remote = {0};
    socklen_t length = sizeof remote;
    sw_streams_hold();
    int fd = accept4(listener->fd, &remote.any, &length, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd >= 0)
        return wrap(fd, &remote, pipe);
    return errno == EAGAIN || errno == ECONNABORTED ? SW_ERR_AGAIN
                                                    : sw_fail_errno("cannot accept a connection");
}

static sw_status_t tcp_connect(const sw_address_t *address, sw_pipe_t **pipe)
{
    char text[SW_ADDRESS_TEXT];
    sw_address_text(address, text);
    int fd = open_socket(address);
    if (fd >= 0 &&
        (connect(fd, &address->any, sw_address_length(address)) == 0 || errno == EINPROGRESS))
        return wrap(fd, address, pipe);
    sw_status_t status = sw_fail_errno("cannot reach %s", text);
    sw_close(&fd);
    return status == SW_ERR_SYSTEM ? SW_ERR_NOT_FOUND : status;
}

static ssize_t tcp_read(sw_pipe_t *pipe, void *bytes, size_t capacity)
{
    return recv(pipe->fd, bytes, capacity, 0);
}

static ssize_t tcp_write(sw_pipe_t *pipe, const void *bytes, size_t length)
{
    /* Calling an idle local port again and again, a socket may be given that very port. */
    if (sw_address_port(&pipe->local) == sw_address_port(&pipe->remote) &&
        sw_address_same_host(&pipe->local, &pipe->remote)) {
        errno = ECONNREFUSED;
        return -1;
    }
    return send(pipe->fd, bytes, length, MSG_NOSIGNAL);
}

static void tcp_close(sw_pipe_t *pipe)
{
    shutdown(pipe->fd, SHUT_RDWR); /* for a forked child's copy too */
    close(pipe->fd);
    free(pipe);
}

void sw_tcp_expire(const sw_pipe_t *pipe, uint32_t timeout_ms)
{
    enum { PROBES = 4, LONGEST_S = 3600 };
    int seconds = (int)sw_min(timeout_ms / 1000 / PROBES + 1, LONGEST_S);
    set_option(pipe->fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(pipe->fd, IPPROTO_TCP, TCP_KEEPIDLE, seconds);
    set_option(pipe->fd, IPPROTO_TCP, TCP_KEEPINTVL, seconds);
    set_option(pipe->fd, IPPROTO_TCP, TCP_USER_TIMEOUT, (int)timeout_ms);
}

const sw_pipe_ops_t sw_tcp = {.listen = tcp_listen,
                              .accept = tcp_accept,
                              .connect = tcp_connect,
                              .read = tcp_read,
                              .write = tcp_write,
                              .room = POLLOUT,
                              .close = tcp_close};
