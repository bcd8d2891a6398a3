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
} parcel_t;

sw_pipe_t sw_stream_detach(sw_stream_t *stream)
{
    sw_pipe_t *pipe = (sw_pipe_t *)sw_stream_pipe(stream);
    sw_pipe_t detached = *pipe;
    pipe->fd = -1;
    sw_stream_close(stream);
    return detached;
}

sw_status_t sw_stream_resume(const sw_pipe_t *detached, const sw_key_t *key, bool server,
                             sw_stream_t **stream)
{
    sw_pipe_t *pipe = malloc(sizeof *pipe);
    if (!pipe) {
        close(detached->fd);
        return sw_fail_memory();
    }
    *pipe = *detached;
    return sw_stream_open(pipe, key, server, stream);
}

sw_status_t sw_handover_give(const sw_stream_t *stream, const sw_key_t *key, int *socket)
{
    const sw_pipe_t *pipe = sw_stream_pipe(stream);
    parcel_t parcel = {*key, pipe->local, pipe->remote};
    int sockets[2];
    sw_status_t status = sw_socket_pair(sockets);
    if (status == SW_OK)
        status = sw_packet_send(sockets[0], &parcel, sizeof parcel, &pipe->fd, 1, 0);
    explicit_bzero(&parcel, sizeof parcel);
    sw_close(&sockets[0]);
    if (status != SW_OK)
        sw_close(&sockets[1]);
    *socket = sockets[1];
    return status;
}

sw_status_t sw_handover_take(int socket, sw_stream_t **stream)
{
    parcel_t parcel = {0};
    int fd = -1;
    unsigned fd_count;
    sw_status_t status = sw_packet_receive(socket, &parcel, sizeof parcel, &fd, 1, &fd_count);
    if (status == SW_OK && (fd_count != 1 || !sw_key_is_set(&parcel.key)))
        status = sw_fail(SW_ERR_PROTOCOL, "the service handed over no connection");
    if (status == SW_OK)
        status = sw_stream_resume(&(sw_pipe_t){&sw_tcp, fd, parcel.local, parcel.remote},
                                  &parcel.key, true, stream);
    explicit_bzero(&parcel, sizeof parcel);
    return status;
}
