/* Announcements, and the small collectives that need nothing more.
 *
 * One that is the same for all ranks spreads along a tree rooted at its origin, so that a large
 * team needs few links. Workers pass it on whether or not their own program has posted yet. */
#include "plugins/collective/collective.h"

#include <inttypes.h>

enum { RADIX = 8 }; /* a team of up to this many takes one hop */

/* Whether each rank is sent something different. */
static bool is_personal(const sw_signature_t *signature, uint32_t ranks)
{
    return signature->kind == SW_REDUCE_SCATTER || signature->kind == SW_ALLTOALL ||
           !sw_signature_small(signature, ranks);
}

static uint32_t distance_from(const sw_team_state_t *team, uint32_t origin)
{
    return team->rank >= origin ? team->rank - origin : team->rank + team->spec.ranks - origin;
}

static void spread(const sw_team_state_t *team, const sw_announce_head_t *head, const void *data,
                   size_t length)
{
    uint32_t ranks = team->spec.ranks;
    uint32_t distance = distance_from(team, head->origin);
    for (uint64_t unit = 1; unit < ranks; unit *= RADIX)
        for (uint64_t hop = unit; unit > distance && hop < unit * RADIX && distance + hop < ranks;
             hop += unit)
            sw_team_state_send(team, (uint32_t)((team->rank + hop) % ranks), SW_COLLECTIVE_ANNOUNCE,
                               head, sizeof *head, data, length);
}

uint32_t sw_announce_bearer(const sw_operation_t *op, uint32_t origin)
{
    uint32_t ranks = op->team->spec.ranks;
    if (ranks <= RADIX || op->shared || is_personal(&op->signature, ranks))
        return origin;
    uint32_t distance = distance_from(op->team, origin);
    uint32_t unit = 1;
    while (distance / unit >= RADIX)
        unit *= RADIX;
    return (origin + distance % unit) % ranks;
}

static size_t card_length(const sw_signature_t *signature, uint32_t ranks, uint32_t origin)
{
    if (!sw_signature_small(signature, ranks))
        return sizeof(sw_buffer_desc_t);
    return signature->kind == SW_BROADCAST && origin != signature->root
               ? 0
               : sw_signature_bytes(signature);
}

/* ---- When all have announced --------------------------------------------------------------- */

static sw_status_t finish_small(sw_operation_t *op)
{
    sw_host_t *host = sw_operation_host(op);
    uint32_t ranks = op->team->spec.ranks;
    if (op->recv.length == 0)
        return SW_OK;
    if (sw_signature_reduce(&op->signature) && ranks > 1) {
        const uint8_t **sources = sw_host_alloc(host, ranks * sizeof *sources);
        if (!sources)
            return sw_fail_memory();
        for (uint32_t rank = 0; rank < ranks; rank++)
            sources[rank] = op->contributions + rank * op->contribution_bytes;
        sw_reduce_operands(
            op->signature.type, op->signature.reduction,
            &(sw_operands_t){sources, &op->contributions, ranks, 1, op->contribution_bytes});
        sw_host_free(host, sources, ranks * sizeof *sources);
    }
    size_t first =
        op->signature.kind == SW_BROADCAST ? op->signature.root * op->contribution_bytes : 0;
    return sw_host_write(host, &(sw_piece_t){op->recv.address, op->recv.length, 0},
                         op->contributions + first);
}

static sw_status_t fail_block(uint32_t sender, uint64_t sent, uint32_t receiver, uint64_t expected)
{
    return sw_fail(SW_ERR_INVALID,
                   "the ranks disagree: rank %u sends %" PRIu64
                   " bytes to rank %u, which expects %" PRIu64,
                   sender, sent, receiver, expected);
}

static sw_status_t compare_blocks(const sw_operation_t *op)
{
    uint32_t own = op->team->rank;
    for (uint32_t rank = 0; op->blocks && rank < op->team->spec.ranks; rank++) {
        const sw_blocks_t *ours = &op->blocks[rank];
        const sw_blocks_t *theirs = &sw_operation_buffers(op, rank)->blocks;
        if (theirs->send_count != ours->recv_count)
            return fail_block(rank, theirs->send_count, own, ours->recv_count);
        if (ours->send_count != theirs->recv_count)
            return fail_block(own, ours->send_count, rank, theirs->recv_count);
    }
    return SW_OK;
}

static void proceed(sw_operation_t *op)
{
    sw_team_state_t *team = op->team;
    if (op->status != SW_OK || op->announced < team->spec.ranks)
        return;
    sw_status_t status = op->shared ? compare_blocks(op) : finish_small(op);
    if (!op->shared) {
        op->said_done = true; /* nobody waits to hear it */
        if (status != SW_OK)
            sw_operation_fail_here(op, status);
    } else if (status != SW_OK) {
        sw_operation_fail(op, status);
    } else {
        sw_list_append(&team->ready, &op->ready);
        sw_list_enlist(&team->plugin->busy, &team->busy);
    }
}

/* Notes a rank's signature, and returns the place for its contribution; NULL if the operation has
 * failed. */
static uint8_t *admit(sw_operation_t *op, uint32_t origin, const sw_signature_t *signature)
{
    uint32_t ranks = op->team->spec.ranks;
    op->members[origin].announced = true;
    if (op->announced++ == 0) {
        op->signature = *signature;
        op->first_rank = origin;
        op->contribution_bytes = card_length(signature, ranks, signature->root);
        op->contributions = sw_host_alloc(sw_operation_host(op), ranks * op->contribution_bytes);
        if (!op->contributions)
            sw_operation_fail_here(op, sw_fail_memory());
    } else if (memcmp(signature, &op->signature, sizeof *signature) != 0) {
        sw_operation_fail(op,
                          sw_signature_conflict(&op->signature, op->first_rank, signature, origin));
    }
    return op->status == SW_OK ? op->contributions + origin * op->contribution_bytes : NULL;
}

sw_status_t sw_announce_hear(sw_team_state_t *team, const sw_announce_head_t *head,
                             const sw_frame_t *frame)
{
    uint32_t ranks = team->spec.ranks;
    if (head->origin >= ranks || head->origin == team->rank ||
        !sw_signature_valid(&head->signature, ranks) ||
        frame->data_length != card_length(&head->signature, ranks, head->origin))
        return sw_collective_malformed();
    if (ranks > RADIX && !is_personal(&head->signature, ranks))
        spread(team, head, frame->data, frame->data_length);

    sw_operation_t *op;
    sw_status_t status = sw_operation_get(team, head->label.sequence, &op);
    if (!op)
        return status;
    if (op->members[head->origin].announced)
        return sw_collective_malformed();
    uint8_t *contribution = admit(op, head->origin, &head->signature);
    if (contribution)
        sw_copy(contribution, frame->data, frame->data_length);
    proceed(op);
    sw_operation_settle(op);
    return SW_OK;
}

/* ---- This rank's own ----------------------------------------------------------------------- */

static sw_remote_t locate(sw_host_t *host, sw_buffer_t buffer)
{
    sw_remote_t place;
    if (buffer.length > 0 && sw_host_pointer(host, buffer.address, buffer.length) &&
        sw_host_locate(host, buffer.address, buffer.length, &place))
        return place;
    return (sw_remote_t){0};
}

static void send_descs(sw_operation_t *op, const sw_announce_head_t *head, sw_buffer_desc_t *desc)
{
    const sw_team_state_t *team = op->team;
    *desc = (sw_buffer_desc_t){locate(sw_operation_host(op), op->send),
                               .recv = locate(sw_operation_host(op), op->recv)};
    if (desc->send.key == 0 && op->send.length > 0)
        sw_host_expose(sw_operation_host(op), op->send.address, op->send.length, &desc->send);
    op->shared = true;
    /* This rank's own turn comes last, and leaves its contribution as it should be. */
    for (uint32_t step = 1; step <= team->spec.ranks; step++) {
        uint32_t rank = (team->rank + step) % team->spec.ranks;
        if (op->blocks)
            desc->blocks = op->blocks[rank];
        desc->in_place = sw_operation_in_place(op, rank);
        if (rank != team->rank)
            sw_team_state_send(team, rank, SW_COLLECTIVE_ANNOUNCE, head, sizeof *head, desc,
                               sizeof *desc);
    }
}

static sw_status_t send_blocks(sw_operation_t *op, const sw_announce_head_t *head,
                               uint8_t *contribution)
{
    const sw_team_state_t *team = op->team;
    sw_host_t *host = sw_operation_host(op);
    size_t bytes = op->contribution_bytes;
    uint8_t *blocks = sw_host_alloc(host, op->send.length);
    if (!blocks)
        return sw_fail_memory();
    sw_status_t status =
        sw_host_read(host, &(sw_piece_t){op->send.address, op->send.length, 0}, blocks);
    for (uint32_t step = 1; step < team->spec.ranks && status == SW_OK; step++) {
        uint32_t rank = (team->rank + step) % team->spec.ranks;
        sw_team_state_send(team, rank, SW_COLLECTIVE_ANNOUNCE, head, sizeof *head,
                           blocks + rank * bytes, bytes);
    }
    sw_copy(contribution, blocks + team->rank * bytes, bytes);
    sw_host_free(host, blocks, op->send.length);
    return status;
}

static sw_status_t send_contribution(sw_operation_t *op, const sw_announce_head_t *head,
                                     uint8_t *contribution)
{
    sw_piece_t piece = {op->send.address, op->send.length, 0};
    sw_status_t status = sw_host_read(sw_operation_host(op), &piece, contribution);
    if (status == SW_OK)
        spread(op->team, head, contribution, piece.length);
    return status;
}

void sw_announce(sw_operation_t *op, const sw_signature_t *signature)
{
    uint32_t ranks = op->team->spec.ranks;
    sw_announce_head_t head = {sw_operation_label(op), *signature, op->team->rank, 0};
    uint8_t *contribution = admit(op, head.origin, signature);
    if (!contribution)
        return;
    sw_status_t status = SW_OK;
    if (!sw_signature_small(signature, ranks))
        send_descs(op, &head, (sw_buffer_desc_t *)contribution);
    else if (is_personal(signature, ranks))
        status = send_blocks(op, &head, contribution);
    else
        status = send_contribution(op, &head, contribution);
    if (status != SW_OK)
        sw_operation_fail_here(op, status);
    sw_operation_count_losses(op);
    proceed(op);
}
