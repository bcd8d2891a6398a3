/* The program's side of the commands. */
#include "base/error.h"
#include "ring/remote_memory_commands.h"

static sw_status_t post(sw_queue_t *queue, sw_peer_t peer, uint32_t op, sw_remote_t place,
                        sw_layout_t layout, const void *buffer, unsigned flags, uint64_t cookie)
{
    if (peer == SW_PEER_NONE || peer == SW_PEER_ANY)
        return sw_fail(SW_ERR_INVALID, "this command needs one particular peer");
    if (!buffer && layout.count > 0 && layout.item_bytes > 0)
        return sw_fail(SW_ERR_INVALID, "the buffer is null");
    sw_remote_args_t args = {place, layout, (uintptr_t)buffer};
    return sw_call(queue, peer, SW_PLUGIN_REMOTE_MEMORY, op, &args, sizeof args, NULL, 0, flags,
                   cookie);
}

sw_status_t sw_append(sw_queue_t *queue, sw_peer_t peer, sw_remote_t inbox, const void *buffer,
                      size_t length, unsigned flags, uint64_t cookie)
{
    sw_layout_t layout = {.count = 1, .item_bytes = length};
    return post(queue, peer, SW_REMOTE_APPEND, inbox, layout, buffer, flags, cookie);
}

sw_status_t sw_scatter(sw_queue_t *queue, sw_peer_t peer, sw_remote_t target, sw_layout_t layout,
                       const void *buffer, unsigned flags, uint64_t cookie)
{
    return post(queue, peer, SW_REMOTE_SCATTER, target, layout, buffer, flags, cookie);
}

sw_status_t sw_gather(sw_queue_t *queue, sw_peer_t peer, sw_remote_t source, sw_layout_t layout,
                      void *buffer, unsigned flags, uint64_t cookie)
{
    return post(queue, peer, SW_REMOTE_GATHER, source, layout, buffer, flags, cookie);
}
