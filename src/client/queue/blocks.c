/* Posting lists of puts and gets. The worker reads the list from the program's memory. */
#include "client/queue/post.h"

static sw_status_t post_blocks(sw_queue_t *queue, uint32_t op, sw_peer_t peer,
                               const sw_blocks_args_t *args, unsigned flags, uint64_t cookie)
{
    if (!args->blocks && args->count > 0)
        return sw_fail(SW_ERR_INVALID, "the list of blocks is null");
    if (args->count > SW_MAX_BLOCKS)
        return sw_fail(SW_ERR_LIMIT, "a list holds at most %d blocks, not %zu", SW_MAX_BLOCKS,
                       (size_t)args->count);
    if (peer == SW_PEER_NONE || peer == SW_PEER_ANY)
        return sw_fail(SW_ERR_INVALID, "this command needs one particular peer");
    sw_status_t status = admit(queue, flags, SW_SIGNAL_ADD);
    if (status != SW_OK)
        return status;
    parts_t parts;
    sw_slot_t slot;
    describe(op, peer, args, sizeof *args, flags, cookie, &parts, &slot);
    return post(queue, &parts, &slot);
}

sw_status_t sw_put_list(sw_queue_t *queue, sw_peer_t peer, const sw_block_t *blocks, size_t count,
                        sw_remote_t signal, uint64_t value, unsigned flags, uint64_t cookie)
{
    sw_blocks_args_t args = {(uintptr_t)blocks, count, signal, value};
    return post_blocks(queue, SW_OP_PUT_LIST, peer, &args, flags, cookie);
}

sw_status_t sw_get_list(sw_queue_t *queue, sw_peer_t peer, const sw_block_t *blocks, size_t count,
                        sw_remote_t signal, uint64_t value, unsigned flags, uint64_t cookie)
{
    sw_blocks_args_t args = {(uintptr_t)blocks, count, signal, value};
    return post_blocks(queue, SW_OP_GET_LIST, peer, &args, flags, cookie);
}
