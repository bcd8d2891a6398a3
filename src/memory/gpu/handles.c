#include "memory/gpu/handles.h"

#include "base/error.h"
#include "base/message.h"
#include "base/socket.h"
#include "base/system.h"
#include "base/util.h"

#include <stdlib.h>

/* The first packet holds the count and the extra descriptor, and each later one the sizes of the
 * descriptors that come with it. */

sw_status_t sw_handles_add(sw_handles_t *handles, int fd, uint64_t size)
{
    int *fds = reallocarray(handles->fds, handles->count + 1, sizeof *fds);
    handles->fds = fds ?: handles->fds;
    uint64_t *sizes = fds ? reallocarray(handles->sizes, handles->count + 1, sizeof *sizes) : NULL;
    handles->sizes = sizes ?: handles->sizes;
    if (!sizes || handles->count == SW_MAX_HANDLES) {
        sw_close(&fd);
        return sizes ? sw_fail(SW_ERR_UNSUPPORTED, "the range has over %d chunks", SW_MAX_HANDLES)
                     : sw_fail_memory();
    }
    fds[handles->count] = fd;
    sizes[handles->count++] = size;
    return SW_OK;
}

void sw_handles_free(sw_handles_t *handles)
{
    for (size_t i = 0; i < handles->count; i++)
        sw_close(&handles->fds[i]);
    free(handles->fds);
    free(handles->sizes);
    *handles = (sw_handles_t){0};
}

sw_status_t sw_handles_pack(const sw_handles_t *handles, int extra, int *socket)
{
    int ends[2];
    sw_status_t status = sw_socket_pair(ends);
    if (status != SW_OK)
        return status;
    /* The kernel charges about 1 KiB for each packet. */
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){SW_MAX_HANDLES * 512}, sizeof(int));
    status = sw_packet_send(ends[0], &handles->count, sizeof handles->count, &extra, extra >= 0, 0);
    for (size_t at = 0; at < handles->count && status == SW_OK; at += SW_MESSAGE_FDS) {
        unsigned count = (unsigned)sw_min(handles->count - at, SW_MESSAGE_FDS);
        status = sw_packet_send(ends[0], handles->sizes + at, count * sizeof *handles->sizes,
                                handles->fds + at, count, 0);
    }
    sw_close(&ends[0]);
    if (status != SW_OK)
        sw_close(&ends[1]);
    *socket = ends[1];
    return status == SW_OK ? SW_OK
                           : sw_fail(SW_ERR_UNSUPPORTED, "cannot pass on %zu descriptors of memory",
                                     handles->count);
}

sw_status_t sw_handles_unpack(int socket, sw_handles_t *handles, int *extra)
{
    size_t total = 0;
    unsigned count = 0;
    *extra = -1;
    sw_status_t status = sw_packet_receive(socket, &total, sizeof total, extra, 1, &count);
    while (status == SW_OK && handles->count < total) {
        int fds[SW_MESSAGE_FDS];
        uint64_t sizes[SW_MESSAGE_FDS] = {0};
        count = 0;
        status = sw_packet_receive(socket, sizes, sizeof sizes, fds, SW_MESSAGE_FDS, &count);
        for (unsigned i = 0; i < count; i++)
            if (status == SW_OK)
                status = sw_handles_add(handles, fds[i], sizes[i]);
            else
                sw_close(&fds[i]);
    }
    sw_close(&socket);
    return status == SW_OK
               ? SW_OK
               : sw_fail(SW_ERR_UNSUPPORTED, "cannot receive the descriptors of GPU memory");
}
