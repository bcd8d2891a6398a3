/* Announcements, and the small collectives that need nothing more.
 *
 * One that is the same for all ranks spreads along a tree rooted at its origin, so that a large
 * team needs few links. Workers pass it on whether or not their own program has posted yet. */
#include "plugins/collective/collective.h"

#include <inttypes.h>

enum { RADIX = 8 }; /* a team of up to this many takes one hop */

/* Whether each rank is sent something different. */
static bool is_personal(const sw_terms_t *terms, uint32_t ranks)
{
    return terms->kind == SW_REDUCE_SCATTER || terms->kind == SW_ALLTOALL ||
           !sw_terms_small(terms, ranks);
}

static uint32_t distance_from(const sw_crew_t *crew, uint32_t origin)
{
    return crew->rank >= origin ? crew->rank - origin : crew->rank + crew->team.ranks - origin;
}

static void spread(const sw_crew_t *crew, const sw_announce_head_t *head, const void *data,
                   size_t length)
{
    uint32_t ranks = crew->team.ranks;
    uint32_t distance = distance_from(crew, head->origin);
    for (uint64_t unit = 1; unit < ranks; unit *= RADIX)
        for (uint64_t hop = unit; unit > distance && hop < unit * RADIX && distance + hop < ranks;
             hop += unit)
            sw_crew_send(crew, (uint32_t)((crew->rank + hop) % ranks), SW_COLLECTIVE_ANNOUNCE, head,
                         sizeof *head, data, length);
}

uint32_t sw_announce_bearer(const sw_job_t *job, uint32_t origin)
{
    uint32_t ranks = job->crew->team.ranks;
    if (ranks <= RADIX || job->lent || is_personal(&job->terms, ranks))
        return origin;
    uint32_t distance = distance_from(job->crew, origin);
    uint32_t unit = 1;
    while (distance / unit >= RADIX)
        unit *= RADIX;
    return (origin + distance % unit) % ranks;
}

static size_t card_length(const sw_terms_t *terms, uint32_t ranks, uint32_t origin)
{
    if (!sw_terms_small(terms, ranks))
        return sizeof(sw_loan_t);
    return terms->kind == SW_BROADCAST && origin != terms->root ? 0 : sw_terms_bytes(terms);
}

/* ---- When all have announced --------------------------------------------------------------- */

static sw_status_t finish_small(sw_job_t *job)
{
    sw_host_t *host = sw_job_host(job);
    uint32_t ranks = job->crew->team.ranks;
    if (job->recv.length == 0)
        return SW_OK;
    if (sw_terms_reduce(&job->terms) && ranks > 1) {
        const uint8_t **sources = sw_host_alloc(host, ranks * sizeof *sources);
        if (!sources)
            return sw_fail_memory();
        for (uint32_t rank = 0; rank < ranks; rank++)
            sources[rank] = job->cards + rank * job->card_bytes;
        sw_reduce_operands(job->terms.type, job->terms.reduction,
                           &(sw_operands_t){sources, &job->cards, ranks, 1, job->card_bytes});
        sw_host_free(host, sources, ranks * sizeof *sources);
    }
    size_t first = job->terms.kind == SW_BROADCAST ? job->terms.root * job->card_bytes : 0;
    return sw_host_write(host, &(sw_piece_t){job->recv.address, job->recv.length, 0},
                         job->cards + first);
}

static sw_status_t fail_block(uint32_t sender, uint64_t sent, uint32_t receiver, uint64_t expected)
{
    return sw_fail(SW_ERR_INVALID,
                   "the ranks disagree: rank %u sends %" PRIu64
                   " bytes to rank %u, which expects %" PRIu64,
                   sender, sent, receiver, expected);
}

static sw_status_t compare_blocks(const sw_job_t *job)
{
    uint32_t own = job->crew->rank;
    for (uint32_t rank = 0; job->blocks && rank < job->crew->team.ranks; rank++) {
        const sw_blocks_t *ours = &job->blocks[rank];
        const sw_blocks_t *theirs = &sw_job_loan(job, rank)->blocks;
        if (theirs->send_count != ours->recv_count)
            return fail_block(rank, theirs->send_count, own, ours->recv_count);
        if (ours->send_count != theirs->recv_count)
            return fail_block(own, ours->send_count, rank, theirs->recv_count);
    }
    return SW_OK;
}

static void proceed(sw_job_t *job)
{
    sw_crew_t *crew = job->crew;
    if (job->status != SW_OK || job->announced < crew->team.ranks)
        return;
    sw_status_t status = job->lent ? compare_blocks(job) : finish_small(job);
    if (!job->lent) {
        job->said_done = true; /* nobody waits to hear it */
        if (status != SW_OK)
            sw_job_fail_here(job, status);
    } else if (status != SW_OK) {
        sw_job_fail(job, status);
    } else {
        sw_list_append(&crew->ready, &job->ready);
        sw_list_enlist(&crew->plugin->busy, &crew->busy);
    }
}

/* Notes a rank's terms, and returns the place for its card; NULL if the job has failed. */
static uint8_t *admit(sw_job_t *job, uint32_t origin, const sw_terms_t *terms)
{
    uint32_t ranks = job->crew->team.ranks;
    job->members[origin].announced = true;
    if (job->announced++ == 0) {
        job->terms = *terms;
        job->witness = origin;
        job->card_bytes = card_length(terms, ranks, terms->root);
        job->cards = sw_host_alloc(sw_job_host(job), ranks * job->card_bytes);
        if (!job->cards)
            sw_job_fail_here(job, sw_fail_memory());
    } else if (memcmp(terms, &job->terms, sizeof *terms) != 0) {
        sw_job_fail(job, sw_terms_conflict(&job->terms, job->witness, terms, origin));
    }
    return job->status == SW_OK ? job->cards + origin * job->card_bytes : NULL;
}

sw_status_t sw_announce_hear(sw_crew_t *crew, const sw_announce_head_t *head,
                             const sw_frame_t *frame)
{
    uint32_t ranks = crew->team.ranks;
    if (head->origin >= ranks || head->origin == crew->rank ||
        !sw_terms_valid(&head->terms, ranks) ||
        frame->data_length != card_length(&head->terms, ranks, head->origin))
        return sw_collective_malformed();
    if (ranks > RADIX && !is_personal(&head->terms, ranks))
        spread(crew, head, frame->data, frame->data_length);

    sw_job_t *job;
    sw_status_t status = sw_job_get(crew, head->label.sequence, &job);
    if (!job)
        return status;
    if (job->members[head->origin].announced)
        return sw_collective_malformed();
    uint8_t *card = admit(job, head->origin, &head->terms);
    if (card)
        sw_copy(card, frame->data, frame->data_length);
    proceed(job);
    sw_job_settle(job);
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

static void send_loans(sw_job_t *job, const sw_announce_head_t *head, sw_loan_t *loan)
{
    const sw_crew_t *crew = job->crew;
    *loan = (sw_loan_t){locate(sw_job_host(job), job->send),
                        .recv = locate(sw_job_host(job), job->recv)};
    if (loan->send.key == 0 && job->send.length > 0)
        sw_host_expose(sw_job_host(job), job->send.address, job->send.length, &loan->send);
    job->lent = true;
    /* This rank's own turn comes last, and leaves its card as it should be. */
    for (uint32_t step = 1; step <= crew->team.ranks; step++) {
        uint32_t rank = (crew->rank + step) % crew->team.ranks;
        if (job->blocks)
            loan->blocks = job->blocks[rank];
        loan->in_place = sw_job_in_place(job, rank);
        if (rank != crew->rank)
            sw_crew_send(crew, rank, SW_COLLECTIVE_ANNOUNCE, head, sizeof *head, loan,
                         sizeof *loan);
    }
}

static sw_status_t send_blocks(sw_job_t *job, const sw_announce_head_t *head, uint8_t *card)
{
    const sw_crew_t *crew = job->crew;
    sw_host_t *host = sw_job_host(job);
    size_t bytes = job->card_bytes;
    uint8_t *blocks = sw_host_alloc(host, job->send.length);
    if (!blocks)
        return sw_fail_memory();
    sw_status_t status =
        sw_host_read(host, &(sw_piece_t){job->send.address, job->send.length, 0}, blocks);
    for (uint32_t step = 1; step < crew->team.ranks && status == SW_OK; step++) {
        uint32_t rank = (crew->rank + step) % crew->team.ranks;
        sw_crew_send(crew, rank, SW_COLLECTIVE_ANNOUNCE, head, sizeof *head, blocks + rank * bytes,
                     bytes);
    }
    sw_copy(card, blocks + crew->rank * bytes, bytes);
    sw_host_free(host, blocks, job->send.length);
    return status;
}

static sw_status_t send_contribution(sw_job_t *job, const sw_announce_head_t *head, uint8_t *card)
{
    sw_piece_t piece = {job->send.address, job->send.length, 0};
    sw_status_t status = sw_host_read(sw_job_host(job), &piece, card);
    if (status == SW_OK)
        spread(job->crew, head, card, piece.length);
    return status;
}

void sw_announce(sw_job_t *job, const sw_terms_t *terms)
{
    uint32_t ranks = job->crew->team.ranks;
    sw_announce_head_t head = {sw_job_label(job), *terms, job->crew->rank, 0};
    uint8_t *card = admit(job, head.origin, terms);
    if (!card)
        return;
    sw_status_t status = SW_OK;
    if (!sw_terms_small(terms, ranks))
        send_loans(job, &head, (sw_loan_t *)card);
    else if (is_personal(terms, ranks))
        status = send_blocks(job, &head, card);
    else
        status = send_contribution(job, &head, card);
    if (status != SW_OK)
        sw_job_fail_here(job, status);
    sw_job_count_losses(job);
    proceed(job);
}
