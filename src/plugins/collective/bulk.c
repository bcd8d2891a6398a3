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

static size_t pipeline_bytes(const sw_job_t *job)
{
    return sizeof(pipeline_t) + 2 * (job->crew->team.ranks + 1) * sizeof(uint8_t *);
}

static size_t staging_bytes(const pipeline_t *pipeline)
{
    return (size_t)pipeline->lanes * pipeline->chunk;
}

static sw_status_t create(sw_job_t *job)
{
    pipeline_t *pipeline = job->pipeline = sw_host_alloc(sw_job_host(job), pipeline_bytes(job));
    if (!pipeline)
        return sw_fail_memory();
    memset(pipeline, 0, sizeof *pipeline);
    pipeline->lanes = sw_terms_reduce(&job->terms) ? job->crew->team.ranks : 2;
    pipeline->chunk = (uint32_t)sw_min(
        sw_max(STAGING_BYTES / sw_power_of_two(pipeline->lanes), SMALLEST_CHUNK), LARGEST_CHUNK);
    return SW_OK;
}

void sw_bulk_free(sw_job_t *job)
{
    pipeline_t *pipeline = job->pipeline;
    if (!pipeline)
        return;
    for (size_t i = 0; i < SW_STEPS_AHEAD; i++)
        sw_host_free(sw_job_host(job), pipeline->slots[i].staging, staging_bytes(pipeline));
    sw_host_free(sw_job_host(job), pipeline, pipeline_bytes(job));
    job->pipeline = NULL;
}

/* NULL if there is no memory for it. */
static uint8_t *lane_of(sw_job_t *job, slot_t *slot, uint32_t lane)
{
    if (!slot->staging)
        slot->staging = sw_host_alloc(sw_job_host(job), staging_bytes(job->pipeline));
    return slot->staging ? slot->staging + (size_t)lane * job->pipeline->chunk : NULL;
}

static uint32_t rank_in(const sw_job_t *job, const sw_side_t *side, uint32_t index)
{
    uint32_t rank = side->rank + index;
    return rank >= job->crew->team.ranks ? rank - job->crew->team.ranks : rank;
}

/* ---- Mapping ------------------------------------------------------------------------------- */

static sw_status_t map(const sw_job_t *job, uint32_t rank, sw_remote_t place, uint64_t length,
                       uint8_t **pointer)
{
    sw_contact_t *contact = sw_crew_contact(job->crew, rank);
    void *memory = NULL;
    sw_status_t status =
        contact && place.key ? sw_host_map(contact, place, length, 0, &memory) : SW_ERR_UNSUPPORTED;
    *pointer = memory;
    return status;
}

static sw_status_t fetch(const sw_job_t *job, uint32_t rank, uint64_t offset, uint64_t length,
                         uint8_t *to)
{
    sw_contact_t *contact = sw_crew_contact(job->crew, rank);
    sw_remote_t place = sw_remote_at(sw_job_loan(job, rank)->send, offset);
    return contact ? sw_host_fetch(contact, place, length, to) : SW_ERR_UNSUPPORTED;
}

/* Settles for good which of the peers' buffers are mapped. False while an answer is due. */
static bool map_all(sw_job_t *job)
{
    bool settled = true;
    for (uint32_t rank = 0; rank < job->crew->team.ranks; rank++) {
        if (rank == job->crew->rank)
            continue;
        uint8_t *unused;
        sw_status_t send = map(job, rank, sw_job_loan(job, rank)->send, 0, &unused);
        sw_status_t recv = map(job, rank, sw_job_loan(job, rank)->recv, 0, &unused);
        job->members[rank].maps_send = send == SW_OK;
        job->members[rank].maps_recv = recv == SW_OK;
        job->members[rank].exposed = send != SW_OK && fetch(job, rank, 0, 0, NULL) == SW_OK;
        settled &= send != SW_ERR_AGAIN && recv != SW_ERR_AGAIN;
    }
    return settled;
}

/* Where a range of a rank's buffer can be touched; NULL if it must be copied instead. SW_ERR_AGAIN:
 * the rank is about to be reported gone, which fails the job with a better reason. */
static sw_status_t view(const sw_job_t *job, uint32_t rank, bool recv, uint64_t offset,
                        uint64_t length, uint8_t **pointer)
{
    *pointer = NULL;
    if (rank == job->crew->rank) {
        uint64_t address = (recv ? job->recv.address : job->send.address) + offset;
        *pointer = sw_host_pointer(sw_job_host(job), address, length);
    } else if (recv ? job->members[rank].maps_recv : job->members[rank].maps_send) {
        const sw_loan_t *loan = sw_job_loan(job, rank);
        sw_status_t status =
            map(job, rank, sw_remote_at(recv ? loan->recv : loan->send, offset), length, pointer);
        if (status == SW_OK)
            sw_host_count(sw_job_host(job), SW_BY_MAPPED, length);
        if (status >= SW_ERR_AGAIN)
            return status;
        return sw_fail(status, "rank %u has lost its worker, or revoked or destroyed its buffer",
                       rank);
    }
    return SW_OK;
}

/* ---- Fetching ------------------------------------------------------------------------------ */

static bool cut_chunk(const sw_job_t *job, sw_step_t *chunk)
{
    pipeline_t *pipeline = job->pipeline;
    sw_step_t *rest = &pipeline->rest;
    for (; rest->length == 0; pipeline->next_step++)
        if (!sw_plan_step(job, pipeline->next_step, rest))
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
static sw_status_t ask(sw_job_t *job, slot_t *slot, int64_t whom)
{
    const sw_side_t *from = &slot->step.moves[0].from;
    uint32_t length = (uint32_t)slot->step.length;
    for (uint32_t lane = 0; lane < from->ranks; lane++) {
        uint32_t rank = rank_in(job, from, lane);
        if (rank == job->crew->rank || job->members[rank].maps_send || job->members[rank].exposed ||
            (whom != EVERY_RANK && rank != whom))
            continue;
        if (!lane_of(job, slot, lane))
            return sw_fail_memory();
        sw_part_head_t head = {sw_job_label(job), from->offset, length,
                               .slot = (uint32_t)(slot - job->pipeline->slots),
                               .position = lane * job->pipeline->chunk};
        sw_crew_send(job->crew, rank, SW_COLLECTIVE_READ, &head, sizeof head, NULL, 0);
        slot->missing += length;
        job->members[rank].awaited += length;
        job->awaited += length;
    }
    return SW_OK;
}

static sw_status_t ask_ahead(sw_job_t *job)
{
    pipeline_t *pipeline = job->pipeline;
    sw_status_t status = SW_OK;
    while (status == SW_OK && pipeline->tail - pipeline->head < SW_STEPS_AHEAD) {
        slot_t *slot = &pipeline->slots[pipeline->tail % SW_STEPS_AHEAD];
        if (!cut_chunk(job, &slot->step))
            break;
        slot->combined = false;
        slot->move = slot->target = 0;
        pipeline->tail++;
        status = ask(job, slot, EVERY_RANK);
    }
    return status;
}

/* For a rank that the kernel no longer reads. If its buffer is at fault, its answer says so. */
static sw_status_t ask_instead(sw_job_t *job, uint32_t rank)
{
    pipeline_t *pipeline = job->pipeline;
    sw_status_t status = SW_OK;
    job->members[rank].exposed = false;
    for (uint64_t next = pipeline->head; next < pipeline->tail && status == SW_OK; next++)
        status = ask(job, &pipeline->slots[next % SW_STEPS_AHEAD], rank);
    return status == SW_OK ? SW_ERR_AGAIN : status;
}

sw_status_t sw_bulk_data(sw_job_t *job, uint32_t rank, const sw_part_head_t *head,
                         const sw_frame_t *frame)
{
    pipeline_t *pipeline = job->pipeline;
    bool refused = frame->kind == SW_COLLECTIVE_REFUSED;
    uint64_t length = refused ? head->length : frame->data_length;
    if (!pipeline || head->slot >= SW_STEPS_AHEAD)
        return sw_collective_malformed();
    slot_t *slot = &pipeline->slots[head->slot];
    if (length == 0 || length > slot->missing || length > job->members[rank].awaited ||
        !sw_within(head->position, length, staging_bytes(pipeline)))
        return sw_collective_malformed();

    if (refused)
        sw_job_fail_there(job, head->status, frame);
    else
        memcpy(slot->staging + head->position, frame->data, length);
    slot->missing -= length;
    job->members[rank].awaited -= length;
    job->awaited -= length;
    return SW_OK;
}

/* ---- Combining and delivering -------------------------------------------------------------- */

/* Where a step's only source may go at once, if this rank is the first to be given it. */
static uint8_t *own_target(const sw_job_t *job, const sw_step_t *step)
{
    const sw_move_t *move = &step->moves[0];
    if (step->move_count > 1 || move->from.ranks > 1 || move->to.rank != job->crew->rank)
        return NULL;
    return sw_host_pointer(sw_job_host(job), job->recv.address + move->to.offset, step->length);
}

static sw_status_t find_source(sw_job_t *job, slot_t *slot, uint32_t rank, uint64_t offset,
                               uint32_t lane, uint8_t **source)
{
    uint64_t length = slot->step.length;
    sw_status_t status = view(job, rank, false, offset, length, source);
    if (status != SW_OK || (*source && slot->step.move_count == 1))
        return status;
    const uint8_t *found = *source;
    bool exposed = job->members[rank].exposed;
    *source = exposed ? own_target(job, &slot->step) : NULL;
    if (!*source && !(*source = lane_of(job, slot, lane)))
        return sw_fail_memory();
    if (exposed)
        return fetch(job, rank, offset, length, *source) == SW_OK ? SW_OK : ask_instead(job, rank);
    if (found)
        memcpy(*source, found, length);
    else if (rank == job->crew->rank)
        return sw_host_read(sw_job_host(job), &(sw_piece_t){job->send.address + offset, length, 0},
                            *source);
    return SW_OK;
}

/* Writes a move's result to each target that can be touched, and to the move's lane for the rest.
 */
static sw_status_t deliver(sw_job_t *job, slot_t *slot, uint32_t index, uint8_t **sources)
{
    const sw_move_t *move = &slot->step.moves[index];
    uint64_t length = slot->step.length;
    uint8_t **targets = job->pipeline->pointers + job->crew->team.ranks + 1;
    uint32_t count = 0;
    bool copy_own = false;
    for (uint32_t i = 0; i < move->to.ranks; i++) {
        uint32_t rank = rank_in(job, &move->to, i);
        sw_status_t status = view(job, rank, true, move->to.offset, length, &targets[count]);
        if (status != SW_OK)
            return status;
        copy_own |= !targets[count] && rank == job->crew->rank;
        count += targets[count] != NULL;
    }
    if (count < move->to.ranks && !(targets[count++] = lane_of(job, slot, index)))
        return sw_fail_memory();

    sw_reduce_operands(job->terms.type, job->terms.reduction,
                       &(sw_operands_t){(const uint8_t *const *)sources, targets, move->from.ranks,
                                        count, length});
    sw_piece_t piece = {job->recv.address + move->to.offset, length, 0};
    return copy_own ? sw_host_write(sw_job_host(job), &piece, targets[count - 1]) : SW_OK;
}

static sw_status_t combine(sw_job_t *job, slot_t *slot)
{
    const sw_step_t *step = &slot->step;
    uint8_t **sources = job->pipeline->pointers;
    sw_status_t status = SW_OK;
    uint32_t lane = 0;
    for (uint32_t index = 0; index < step->move_count; index++) {
        const sw_side_t *from = &step->moves[index].from;
        for (uint32_t i = 0; i < from->ranks && status == SW_OK; i++, lane++)
            status =
                find_source(job, slot, rank_in(job, from, i), from->offset, lane, &sources[lane]);
    }
    for (uint32_t index = 0; index < step->move_count && status == SW_OK; index++)
        status = deliver(job, slot, index, sources + index);
    slot->combined = status == SW_OK;
    return status;
}

/* False if the link is full. */
static bool send_result(sw_job_t *job, slot_t *slot, uint32_t rank, uint64_t offset)
{
    sw_contact_t *contact = sw_crew_contact(job->crew, rank);
    while (slot->sent < slot->step.length) {
        sw_part_head_t head = {sw_job_label(job), .offset = offset + slot->sent};
        size_t length = contact ? sw_min(slot->step.length - slot->sent, contact->max_data) : 0;
        uint8_t *room =
            contact ? sw_host_reserve(contact, SW_COLLECTIVE_WRITE, sizeof head, length, false)
                    : NULL;
        if (!room)
            return false;
        memcpy(room, &head, sizeof head);
        memcpy(room + sizeof head, lane_of(job, slot, slot->move) + slot->sent, length);
        sw_host_commit(contact);
        slot->sent += length;
    }
    slot->sent = 0;
    return true;
}

static bool send_results(sw_job_t *job, slot_t *slot)
{
    for (; slot->move < slot->step.move_count; slot->move++, slot->target = 0) {
        const sw_side_t *to = &slot->step.moves[slot->move].to;
        for (; slot->target < to->ranks; slot->target++) {
            uint32_t rank = rank_in(job, to, slot->target);
            if (rank != job->crew->rank && !job->members[rank].maps_recv &&
                !send_result(job, slot, rank, to->offset))
                return false;
        }
    }
    return true;
}

/* SW_ERR_AGAIN: it waits for a frame or for room on a link, either of which wakes the worker. */
static sw_status_t advance(sw_job_t *job)
{
    sw_status_t status = job->pipeline ? SW_OK : create(job);
    if (status != SW_OK)
        return status;
    pipeline_t *pipeline = job->pipeline;
    if (!pipeline->mapped && !(pipeline->mapped = map_all(job)))
        return SW_ERR_AGAIN;
    status = ask_ahead(job);
    if (status != SW_OK)
        return status;

    if (pipeline->head < pipeline->tail) {
        slot_t *slot = &pipeline->slots[pipeline->head % SW_STEPS_AHEAD];
        if (slot->missing > 0)
            return SW_ERR_AGAIN;
        if (!slot->combined && (status = combine(job, slot)) != SW_OK)
            return status;
        if (!send_results(job, slot))
            return SW_ERR_AGAIN;
        pipeline->head++;
    }
    /* The slots were full unless the plan had run out, so none left means nothing left. */
    if (pipeline->head == pipeline->tail)
        sw_job_say_done(job);
    return SW_OK;
}

bool sw_bulk_advance(sw_job_t *job)
{
    sw_status_t status = advance(job);
    if (status < SW_ERR_AGAIN)
        sw_job_fail_here(job, status);
    sw_job_settle(job);
    return status != SW_ERR_AGAIN;
}
