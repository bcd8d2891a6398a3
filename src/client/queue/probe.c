/* Posting probes, and receives for the messages that they claim. */
#include "client/queue/post.h"

sw_status_t sw_probe(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, uint64_t mask,
                     sw_claim_t *claim, unsigned flags, uint64_t cookie)
{
    if (peer == SW_PEER_NONE)
        return sw_fail(SW_ERR_INVALID, "a probe needs a peer, or SW_PEER_ANY");
    sw_status_t status = flags & SW_QUIET ? sw_fail_flags(flags) : admit(queue, flags, SW_NO_WAIT);
    if (status != SW_OK)
        return status;
    sw_recv_args_t args = {tag, mask, peer};
    parts_t parts = {.label = SW_LABEL(SW_PLUGIN_TRANSFER, claim ? SW_OP_CLAIM : SW_OP_PROBE),
                     .flags = flags,
                     .args = &args,
                     .args_length = sizeof args};
    return post(queue, &parts,
                &(sw_slot_t){.cookie = cookie,
                             .reply = claim,
                             .length = claim ? sizeof *claim : 0,
                             .tag = tag,
                             .peer = peer});
}

sw_status_t sw_recv_claimed(sw_queue_t *queue, sw_claim_t claim, void *buffer, size_t length,
                            unsigned flags, uint64_t cookie)
{
    if (claim == 0)
        return sw_fail(SW_ERR_INVALID, "zero is not a claim");
    return transfer(queue, SW_OP_RECV_CLAIMED, SW_PEER_ANY, &claim, sizeof claim, buffer, length,
                    flags, 0, cookie);
}
