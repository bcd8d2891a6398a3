#include "remote/handover.h"

#include "base/error.h"
#include "base/socket.h"
#include "base/system.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    sw_key_t key;
    sw_address_t local, remote;
} handover_t;

sw_pipe_t sw_conn_detach(sw_conn_t *conn)
{
    sw_pipe_t *pipe = (sw_pipe_t *)sw_conn_pipe(conn);
    sw_pipe_t detached = *pipe;
    pipe->fd = -1;
    sw_conn_close(conn);
    return detached;
}

sw_status_t sw_conn_resume(const sw_pipe_t *detached, const sw_key_t *key, bool server,
                           sw_conn_t **conn)
{
    sw_pipe_t *pipe = malloc(sizeof *pipe);
    if (!pipe) {
        close(detached->fd);
        return sw_fail_memory();
    }
    *pipe = *detached;
    return sw_conn_open(pipe, key, server, conn);
}

sw_status_t sw_handover_give(const sw_conn_t *conn, const sw_key_t *key, int *socket)
{
    const sw_pipe_t *pipe = sw_conn_pipe(conn);
    handover_t handover = {*key, pipe->local, pipe->remote};
    int sockets[2];
    sw_status_t status = sw_socket_pair(sockets);
    if (status == SW_OK)
        status = sw_packet_send(sockets[0], &handover, sizeof handover, &pipe->fd, 1, 0);
    explicit_bzero(&handover, sizeof handover);
    sw_close(&sockets[0]);
    if (status != SW_OK)
        sw_close(&sockets[1]);
    *socket = sockets[1];
    return status;
}

sw_status_t sw_handover_take(int socket, sw_conn_t **conn)
{
    handover_t handover = {0};
    int fd = -1;
    unsigned fd_count;
    sw_status_t status = sw_packet_receive(socket, &handover, sizeof handover, &fd, 1, &fd_count);
    if (status == SW_OK && (fd_count != 1 || !sw_key_is_set(&handover.key)))
        status = sw_fail(SW_ERR_PROTOCOL, "the service handed over no connection");
    if (status == SW_OK)
        status = sw_conn_resume(&(sw_pipe_t){&sw_tcp, fd, handover.local, handover.remote},
                                &handover.key, true, conn);
    explicit_bzero(&handover, sizeof handover);
    return status;
}
