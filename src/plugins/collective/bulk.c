/* Doing this rank's share of a bulk collective, a chunk at a time.
 *
 * Memory that the worker can touch, its program's or a peer's, is used where it lies. The rest
 * passes through a slot's staging area, which has a lane for each source. A source comes there
 * through the kernel when its turn comes, or else in frames, for which a few slots ask ahead.
 */
#include "plugins/collective/collective.h"

enum { SMALLEST_CHUNK = 4096, LARGEST_CHUNK = 128 * 1024, STAGING_BYTES = 512 * 1024 };

typedef struct {
    sw_step_t step;
    uint8_t *staging;
    uint64_t missing; /* bytes that have been asked for */
    bool combined;
    uint32_t move, target; /* how far the results have been sent */
    uint64_t sent;
} slot_t;

typedef struct sw_pipeline {
    bool mapped;
    uint32_t next_step;
    sw_step_t rest; /* of the current step */
    uint32_t chunk, lanes;
    uint64_t head, tail;
    slot_t slots[SW_STEPS_AHEAD];
    uint8_t *pointers[]; /* a source and a target for each rank, and one of each to spare */
} pipeline_t;

static size_t pipeline_bytes(const sw_operation_t *op)
{
    return sizeof(pipeline_t) + 2 * (op->team->spec.ranks + 1) * sizeof(uint8_t *);
}

static size_t staging_bytes(const pipeline_t *pipeline)
{
    return (size_t)pipeline->lanes * pipeline->chunk;
}

static sw_status_t create(sw_operation_t *op)
{
    pipeline_t *pipeline = op->pipeline = sw_host_alloc(sw_operation_host(op), pipeline_bytes(op));
    if (!pipeline)
        return sw_fail_memory();
    memset(pipeline, 0, sizeof *pipeline);
    pipeline->lanes = sw_signature_reduce(&op->signature) ? op->team->spec.ranks : 2;
    pipeline->chunk = (uint32_t)sw_min(
        sw_max(STAGING_BYTES / sw_power_of_two(pipeline->lanes), SMALLEST_CHUNK), LARGEST_CHUNK);
    return SW_OK;
}

void sw_bulk_free(sw_operation_t *op)
{
    pipeline_t *pipeline = op->pipeline;
    if (!pipeline)
        return;
    for (size_t i = 0; i < SW_STEPS_AHEAD; i++)
        sw_host_free(sw_operation_host(op), pipeline->slots[i].staging, staging_bytes(pipeline));
    sw_host_free(sw_operation_host(op), pipeline, pipeline_bytes(op));
    op->pipeline = NULL;
}

/* NULL if there is no memory for it. */
static uint8_t *lane_of(sw_operation_t *op, slot_t *slot, uint32_t lane)
{
    if (!slot->staging)
        slot->staging = sw_host_alloc(sw_operation_host(op), staging_bytes(op->pipeline));
    return slot->staging ? slot->staging + (size_t)lane * op->pipeline->chunk : NULL;
}

static uint32_t rank_in(const sw_operation_t *op, const sw_side_t *side, uint32_t index)
{
    uint32_t rank = side->rank + index;
    return rank >= op->team->spec.ranks ? rank - op->team->spec.ranks : rank;
}

/* ---- Mapping ------------------------------------------------------------------------------- */

static sw_status_t map(const sw_operation_t *op, uint32_t rank, sw_remote_t place, uint64_t length,
                       uint8_t **pointer)
{
    sw_contact_t *contact = sw_team_state_contact(op->team, rank);
    void *memory = NULL;
    sw_status_t status =
        contact && place.key ? sw_host_map(contact, place, length, 0, &memory) : SW_ERR_UNSUPPORTED;
    *pointer = memory;
    return status;
}

static sw_status_t fetch(const sw_operation_t *op, uint32_t rank, uint64_t offset, uint64_t length,
                         uint8_t *to)
{
    sw_contact_t *contact = sw_team_state_contact(op->team, rank);
    sw_remote_t place = sw_remote_at(sw_operation_buffers(op, rank)->send, offset);
    return contact ? sw_host_fetch(contact, place, length, to) : SW_ERR_UNSUPPORTED;
}

/* Settles for good which of the peers' buffers are mapped. False while an answer is due. */
static bool map_all(sw_operation_t *op)
{
    bool settled = true;
    for (uint32_t rank = 0; rank < op->team->spec.ranks; rank++) {
        if (rank == op->team->rank)
            continue;
        uint8_t *unused;
        sw_status_t send = map(op, rank, sw_operation_buffers(op, rank)->send, 0, &unused);
        sw_status_t recv = map(op, rank, sw_operation_buffers(op, rank)->recv, 0, &unused);
        op->members[rank].maps_send = send == SW_OK;
        op->members[rank].maps_recv = recv == SW_OK;
        op->members[rank].exposed = send != SW_OK && fetch(op, rank, 0, 0, NULL) == SW_OK;
        settled &= send != SW_ERR_AGAIN && recv != SW_ERR_AGAIN;
    }
    return settled;
}

/* Where a range of a rank's buffer can be touched; NULL if it must be copied instead. SW_ERR_AGAIN:
 * the rank is about to be reported gone, which fails the operation with a better reason. */
static sw_status_t view(const sw_operation_t *op, uint32_t rank, bool recv, uint64_t offset,
                        uint64_t length, uint8_t **pointer)
{
    *pointer = NULL;
    if (rank == op->team->rank) {
        uint64_t address = (recv ? op->recv.address : op->send.address) + offset;
        *pointer = sw_host_pointer(sw_operation_host(op), address, length);
    } else if (recv ? op->members[rank].maps_recv : op->members[rank].maps_send) {
        const sw_buffer_desc_t *desc = sw_operation_buffers(op, rank);
        sw_status_t status =
            map(op, rank, sw_remote_at(recv ? desc->recv : desc->send, offset), length, pointer);
        if (status == SW_OK)
            sw_host_count(sw_operation_host(op), SW_BY_MAPPED, length);
        if (status >= SW_ERR_AGAIN)
            return status;
        return sw_fail(status, "rank %u has lost its worker, or revoked or destroyed its buffer",
                       rank);
    }
    return SW_OK;
}

/* ---- Fetching ------------------------------------------------------------------------------ */

static bool cut_chunk(const sw_operation_t *op, sw_step_t *chunk)
{
    pipeline_t *pipeline = op->pipeline;
    sw_step_t *rest = &pipeline->rest;
    for (; rest->length == 0; pipeline->next_step++)
        if (!sw_plan_step(op, pipeline->next_step, rest))
            return false;
    *chunk = *rest;
    chunk->length = sw_min(rest->length, pipeline->chunk);
    rest->length -= chunk->length;
    for (uint32_t i = 0; i < rest->move_count; i++) {
        rest->moves[i].from.offset += chunk->length;
        rest->moves[i].to.offset += chunk->length;
    }
    return true;
}

enum { EVERY_RANK = -1 };

/* Asks one rank, or all that need asking. Only a step's first move has sources elsewhere. */
static sw_status_t ask(sw_operation_t *op, slot_t *slot, int64_t whom)
{
    const sw_side_t *from = &slot->step.moves[0].from;
    uint32_t length = (uint32_t)slot->step.length;
    for (uint32_t lane = 0; lane < from->ranks; lane++) {
        uint32_t rank = rank_in(op, from, lane);
        if (rank == op->team->rank || op->members[rank].maps_send || op->members[rank].exposed ||
            (whom != EVERY_RANK && rank != whom))
            continue;
        if (!lane_of(op, slot, lane))
            return sw_fail_memory();
        sw_part_head_t head = {sw_operation_label(op), from->offset, length,
                               .slot = (uint32_t)(slot - op->pipeline->slots),
                               .position = lane * op->pipeline->chunk};
        sw_team_state_send(op->team, rank, SW_COLLECTIVE_READ, &head, sizeof head, NULL, 0);
        slot->missing += length;
        op->members[rank].awaited += length;
        op->awaited += length;
    }
    return SW_OK;
}

static sw_status_t ask_ahead(sw_operation_t *op)
{
    pipeline_t *pipeline = op->pipeline;
    sw_status_t status = SW_OK;
    while (status == SW_OK && pipeline->tail - pipeline->head < SW_STEPS_AHEAD) {
        slot_t *slot = &pipeline->slots[pipeline->tail % SW_STEPS_AHEAD];
        if (!cut_chunk(op, &slot->step))
            break;
        slot->combined = false;
        slot->move = slot->target = 0;
        pipeline->tail++;
        status = ask(op, slot, EVERY_RANK);
    }
    return status;
}

/* For a rank that the kernel no longer reads. If its buffer is at fault, its answer says so. */
static sw_status_t ask_instead(sw_operation_t *op, uint32_t rank)
{
    pipeline_t *pipeline = op->pipeline;
    sw_status_t status = SW_OK;
    op->members[rank].exposed = false;
    for (uint64_t next = pipeline->head; next < pipeline->tail && status == SW_OK; next++)
        status = ask(op, &pipeline->slots[next % SW_STEPS_AHEAD], rank);
    return status == SW_OK ? SW_ERR_AGAIN : status;
}

sw_status_t sw_bulk_data(sw_operation_t *op, uint32_t rank, const sw_part_head_t *head,
                         const sw_frame_t *frame)
{
    pipeline_t *pipeline = op->pipeline;
    bool refused = frame->kind == SW_COLLECTIVE_REFUSED;
    uint64_t length = refused ? head->length : frame->data_length;
    if (!pipeline || head->slot >= SW_STEPS_AHEAD)
        return sw_collective_malformed();
    slot_t *slot = &pipeline->slots[head->slot];
    if (length == 0 || length > slot->missing || length > op->members[rank].awaited ||
        !sw_within(head->position, length, staging_bytes(pipeline)))
        return sw_collective_malformed();

    if (refused)
        sw_operation_fail_there(op, head->status, frame);
    else
        memcpy(slot->staging + head->position, frame->data, length);
    slot->missing -= length;
    op->members[rank].awaited -= length;
    op->awaited -= length;
    return SW_OK;
}

/* ---- Combining and delivering -------------------------------------------------------------- */

/* Where a step's only source may go at once, if this rank is the first to be given it. */
static uint8_t *own_target(const sw_operation_t *op, const sw_step_t *step)
{
    const sw_move_t *move = &step->moves[0];
    if (step->move_count > 1 || move->from.ranks > 1 || move->to.rank != op->team->rank)
        return NULL;
    return sw_host_pointer(sw_operation_host(op), op->recv.address + move->to.offset, step->length);
}

static sw_status_t find_source(sw_operation_t *op, slot_t *slot, uint32_t rank, uint64_t offset,
                               uint32_t lane, uint8_t **source)
{
    uint64_t length = slot->step.length;
    sw_status_t status = view(op, rank, false, offset, length, source);
    if (status != SW_OK || (*source && slot->step.move_count == 1))
        return status;
    const uint8_t *found = *source;
    bool exposed = op->members[rank].exposed;
    *source = exposed ? own_target(op, &slot->step) : NULL;
    if (!*source && !(*source = lane_of(op, slot, lane)))
        return sw_fail_memory();
    if (exposed)
        return fetch(op, rank, offset, length, *source) == SW_OK ? SW_OK : ask_instead(op, rank);
    if (found)
        memcpy(*source, found, length);
    else if (rank == op->team->rank)
        return sw_host_read(sw_operation_host(op),
                            &(sw_piece_t){op->send.address + offset, length, 0}, *source);
    return SW_OK;
}

/* Writes a move's result to each target that can be touched, and to the move's lane for the rest.
 */
static sw_status_t deliver(sw_operation_t *op, slot_t *slot, uint32_t index, uint8_t **sources)
{
    const sw_move_t *move = &slot->step.moves[index];
    uint64_t length = slot->step.length;
    uint8_t **targets = op->pipeline->pointers + op->team->spec.ranks + 1;
    uint32_t count = 0;
    bool copy_own = false;
    for (uint32_t i = 0; i < move->to.ranks; i++) {
        uint32_t rank = rank_in(op, &move->to, i);
        sw_status_t status = view(op, rank, true, move->to.offset, length, &targets[count]);
        if (status != SW_OK)
            return status;
        copy_own |= !targets[count] && rank == op->team->rank;
        count += targets[count] != NULL;
    }
    if (count < move->to.ranks && !(targets[count++] = lane_of(op, slot, index)))
        return sw_fail_memory();

    sw_reduce_operands(op->signature.type, op->signature.reduction,
                       &(sw_operands_t){(const uint8_t *const *)sources, targets, move->from.ranks,
                                        count, length});
    sw_piece_t piece = {op->recv.address + move->to.offset, length, 0};
    return copy_own ? sw_host_write(sw_operation_host(op), &piece, targets[count - 1]) : SW_OK;
}

static sw_status_t combine(sw_operation_t *op, slot_t *slot)
{
    const sw_step_t *step = &slot->step;
    uint8_t **sources = op->pipeline->pointers;
    sw_status_t status = SW_OK;
    uint32_t lane = 0;
    for (uint32_t index = 0; index < step->move_count; index++) {
        const sw_side_t *from = &step->moves[index].from;
        for (uint32_t i = 0; i < from->ranks && status == SW_OK; i++, lane++)
            status =
                find_source(op, slot, rank_in(op, from, i), from->offset, lane, &sources[lane]);
    }
    for (uint32_t index = 0; index < step->move_count && status == SW_OK; index++)
        status = deliver(op, slot, index, sources + index);
    slot->combined = status == SW_OK;
    return status;
}

/* False if the link is full. */
static bool send_result(sw_operation_t *op, slot_t *slot, uint32_t rank, uint64_t offset)
{
    sw_contact_t *contact = sw_team_state_contact(op->team, rank);
    while (slot->sent < slot->step.length) {
        sw_part_head_t head = {sw_operation_label(op), .offset = offset + slot->sent};
        size_t length = contact ? sw_min(slot->step.length - slot->sent, contact->max_data) : 0;
        uint8_t *room =
            contact ? sw_host_reserve(contact, SW_COLLECTIVE_WRITE, sizeof head, length, false)
                    : NULL;
        if (!room)
            return false;
        memcpy(room, &head, sizeof head);
        memcpy(room + sizeof head, lane_of(op, slot, slot->move) + slot->sent, length);
        sw_host_commit(contact);
        slot->sent += length;
    }
    slot->sent = 0;
    return true;
}

static bool send_results(sw_operation_t *op, slot_t *slot)
{
    for (; slot->move < slot->step.move_count; slot->move++, slot->target = 0) {
        const sw_side_t *to = &slot->step.moves[slot->move].to;
        for (; slot->target < to->ranks; slot->target++) {
            uint32_t rank = rank_in(op, to, slot->target);
            if (rank != op->team->rank && !op->members[rank].maps_recv &&
                !send_result(op, slot, rank, to->offset))
                return false;
        }
    }
    return true;
}

/* SW_ERR_AGAIN: it waits for a frame or for room on a link, either of which wakes the worker. */
static sw_status_t advance(sw_operation_t *op)
{
    sw_status_t status = op->pipeline ? SW_OK : create(op);
    if (status != SW_OK)
        return status;
    pipeline_t *pipeline = op->pipeline;
    if (!pipeline->mapped && !(pipeline->mapped = map_all(op)))
        return SW_ERR_AGAIN;
    status = ask_ahead(op);
    if (status != SW_OK)
        return status;

    if (pipeline->head < pipeline->tail) {
        slot_t *slot = &pipeline->slots[pipeline->head % SW_STEPS_AHEAD];
        if (slot->missing > 0)
            return SW_ERR_AGAIN;
        if (!slot->combined && (status = combine(op, slot)) != SW_OK)
            return status;
        if (!send_results(op, slot))
            return SW_ERR_AGAIN;
        pipeline->head++;
    }
    /* The slots were full unless the plan had run out, so none left means nothing left. */
    if (pipeline->head == pipeline->tail)
        sw_operation_say_done(op);
    return SW_OK;
}

bool sw_bulk_advance(sw_operation_t *op)
{
    sw_status_t status = advance(op);
    if (status < SW_ERR_AGAIN)
        sw_operation_fail_here(op, status);
    sw_operation_settle(op);
    return status != SW_ERR_AGAIN;
}
