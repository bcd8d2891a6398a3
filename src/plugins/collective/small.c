/* Small collectives on one host, in one hop: each rank puts all that it sends in its slot, and
 * works out its own result from the others'. */
#include "plugins/collective/collective.h"

#include "base/copy.h"
#include "plugins/collective/reduce.h"

enum {
    ALWAYS_SMALL = 256,
    FOLDED_BYTES =
        8192, /* of other ranks' that one rank combines: beyond that they share the work */
    MOST_RECEIVED = 131072, /* in one turn */
    FETCHED_AHEAD = 512
};

SW_HOT bool sw_small_suits(const sw_operation_t *op)
{
    const sw_team_state_t *team = op->team;
    uint32_t kind = op->signature.kind;
    uint64_t ranks = team->name.ranks;
    if (team->locals != ranks || op->blocks || sw_reduction_finishes(&op->signature, ranks))
        return false;
    if (sw_kind_combines(kind))
        return op->bytes <= ALWAYS_SMALL || op->bytes * sw_max(ranks - 1, 2) <= FOLDED_BYTES;
    if (sw_kind_deals(kind))
        return op->bytes * ranks <= SW_SLOT_DATA;
    return op->bytes <= SW_SLOT_DATA &&
           (kind == SW_BROADCAST || op->bytes * ranks <= MOST_RECEIVED);
}

SW_HOT sw_status_t sw_small_begin(sw_operation_t *op, sw_shared_slot_t *slot)
{
    sw_host_t *host = sw_team_host(op->team);
    if (op->send.length == 0)
        return SW_OK;
    sw_host_count(host, SW_BY_SLICES, op->send.length);
    const void *send = sw_host_pointer(host, op->send.address, op->send.length);
    if (sw_unlikely(!send))
        return sw_host_read(host, &(sw_piece_t){op->send.address, op->send.length, 0}, slot->data);
    sw_copy_to_shared(slot->data, send, op->send.length);
    return SW_OK;
}

/* The ranks whose slots go into this one's result. */
SW_ALWAYS_INLINE void find_sources(const sw_operation_t *op, uint32_t *first, uint32_t *end)
{
    uint32_t kind = op->signature.kind;
    bool from_root = kind == SW_BROADCAST || kind == SW_SCATTER;
    *first = from_root ? op->signature.root : 0;
    *end = from_root             ? *first + 1
           : sw_kind_scans(kind) ? op->team->rank + (kind == SW_SCAN)
                                 : op->team->locals;
}

SW_ALWAYS_INLINE void make_result(const sw_operation_t *op, uint32_t first, uint32_t end,
                                  uint8_t *recv)
{
    const sw_team_state_t *team = op->team;
    const sw_shared_slot_t *slots = sw_team_slot(team, 0);
    uint64_t bytes = op->bytes;
    uint64_t offset = sw_kind_deals(op->signature.kind) ? team->rank * bytes : 0;
    if (offset + bytes > SW_LINE - offsetof(sw_shared_slot_t, data))
        for (uint32_t rank = first; rank < end; rank++)
            for (uint64_t at = 0; at < sw_min(bytes, FETCHED_AHEAD); at += SW_LINE)
                __builtin_prefetch(slots[rank].data + offset + sw_min(at + SW_LINE, bytes) - 1);

    if (!sw_kinds[op->signature.kind].reduces) {
        for (uint32_t rank = first; rank < end; rank++, recv += bytes)
            sw_copy(recv, slots[rank].data + offset, bytes);
        return;
    }
    for (uint32_t rank = 0; rank < end; rank++)
        team->pointers[rank] = slots[rank].data + offset;
    sw_reduce_operands(op->signature.type, op->signature.reduction,
                       &(sw_operands_t){team->pointers, &recv, end, 1, bytes});
}

SW_RARE sw_status_t deliver_by_copy(sw_operation_t *op, uint32_t first, uint32_t end)
{
    sw_team_state_t *team = op->team;
    uint8_t *result = sw_team_scratch(team, op->recv.length);
    if (!result)
        return sw_team_blame(team, sw_fail_memory());
    make_result(op, first, end, result);
    sw_piece_t piece = {op->recv.address, op->recv.length, 0};
    sw_status_t status = sw_host_write(sw_team_host(team), &piece, result);
    return status == SW_OK ? SW_OK : sw_team_blame(team, status);
}

/* Iterative programs make the same reduction again. This way the slot's lines come back from their
 * readers while the program works on its result. */
SW_ALWAYS_INLINE void claim_next_slot(const sw_operation_t *op)
{
    const sw_shared_slot_t *next = sw_team_slot_for(op->team, op->sequence + 1, op->team->local);
    /* Not the first line, which faster ranks are polling. */
    for (uint64_t at = SW_LINE - offsetof(sw_shared_slot_t, data); at < op->bytes; at += SW_LINE)
        sw_claim_line(next->data + at);
}

SW_HOT sw_status_t sw_small_advance(sw_operation_t *op)
{
    sw_team_state_t *team = op->team;
    uint32_t first;
    uint32_t end;
    find_sources(op, &first, &end);
    bool waived = sw_signature_has(&op->signature, SW_NO_AGREEMENT) && team->met &&
                  op->signature.kind != SW_BARRIER;
    sw_status_t status = sw_slots_compare(op, waived ? first : 0,
                                          !waived               ? team->locals
                                          : op->recv.length > 0 ? end
                                                                : 0);
    if (status != SW_OK || op->recv.length == 0)
        return status;
    uint8_t *recv = sw_host_pointer(sw_team_host(team), op->recv.address, op->recv.length);
    if (sw_unlikely(!recv))
        return deliver_by_copy(op, first, end);
    make_result(op, first, end, recv);
    if (op->signature.kind == SW_ALLREDUCE)
        claim_next_slot(op);
    return SW_OK;
}
