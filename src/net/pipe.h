/* What lies beneath a connection: reliable, ordered bytes between two addresses. Nothing waits. */
#ifndef SW_NET_PIPE_H
#define SW_NET_PIPE_H

#include "net/address.h"

#include <sys/types.h>

/* A connection or a listener. `fd` is readable whenever read() or accept() has news. */
typedef struct sw_pipe {
    const struct sw_pipe_ops *ops;
    int fd;
    sw_address_t local, remote; /* `local` is due once bytes flow, or at once for a listener */
} sw_pipe_t;

typedef struct sw_pipe_ops {
    /* SW_ERR_EXISTS if the port is taken. The IPv6 wildcard takes IPv4 too. */
    sw_status_t (*listen)(const sw_address_t *address, sw_pipe_t **listener);
    /* SW_ERR_AGAIN if nobody is waiting. */
    sw_status_t (*accept)(sw_pipe_t *listener, sw_pipe_t **pipe);
    /* SW_ERR_NOT_FOUND if the address is known at once to be out of reach. */
    sw_status_t (*connect)(const sw_address_t *address, sw_pipe_t **pipe);

    /* As recv() and send(): EAGAIN, also while connecting; ECONNREFUSED if nobody listens. */
    ssize_t (*read)(sw_pipe_t *pipe, void *bytes, size_t capacity);
    ssize_t (*write)(sw_pipe_t *pipe, const void *bytes, size_t length);
    short room; /* the poll() event on `fd` that follows a write()'s EAGAIN */

    /* What was written still arrives. */
    void (*close)(sw_pipe_t *pipe);
} sw_pipe_ops_t;

extern const sw_pipe_ops_t sw_tcp;

/* Has the kernel end a TCP connection whose other host is silent this long, even an idle one. */
void sw_tcp_expire(const sw_pipe_t *pipe, uint32_t timeout_ms);

#endif
