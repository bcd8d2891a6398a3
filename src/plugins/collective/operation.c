/* A collective's beginning and its end, in success or failure.
 *
 * A rank that fails says so to every other, and each answers in kind even if its program has not
 * posted the collective yet. So a rank that has lent its buffers always hears that they are free.
 */
#include "plugins/collective/collective.h"

#include <stdlib.h>

static size_t job_bytes(const sw_crew_t *crew)
{
    return sizeof(sw_job_t) + crew->team.ranks * sizeof(sw_member_t);
}

static sw_job_t *job_at(sw_list_t *node)
{
    return sw_container(node, sw_job_t, node);
}

/* The first job from `sequence` on, or the list itself. Searches from the nearer end. */
static sw_list_t *seek(sw_list_t *jobs, uint64_t sequence)
{
    if (sw_list_empty(jobs) || job_at(jobs->prev)->sequence < sequence)
        return jobs;
    sw_list_t *node = jobs->next;
    if (sequence > job_at(jobs->next)->sequence / 2 + job_at(jobs->prev)->sequence / 2) {
        node = jobs->prev;
        while (node->prev != jobs && job_at(node->prev)->sequence >= sequence)
            node = node->prev;
    }
    while (job_at(node)->sequence < sequence)
        node = node->next;
    return node;
}

sw_status_t sw_job_get(sw_crew_t *crew, uint64_t sequence, sw_job_t **out)
{
    sw_list_t *next = seek(&crew->jobs, sequence);
    *out = next != &crew->jobs && job_at(next)->sequence == sequence ? job_at(next) : NULL;
    if (*out || sequence < crew->posted)
        return SW_OK;

    sw_job_t *job = sw_host_alloc(crew->plugin->host, job_bytes(crew));
    if (!job)
        return sw_fail_memory();
    memset(job, 0, job_bytes(crew));
    job->crew = crew;
    job->sequence = sequence;
    sw_list_init(&job->ready);
    sw_list_append(next, &job->node);
    *out = job;
    return SW_OK;
}

void sw_job_fail(sw_job_t *job, sw_status_t status)
{
    /* A rank that has left in good order may have done so because another died. */
    if (job->status != SW_OK && !(job->status == SW_ERR_CLOSED && status == SW_ERR_PEER_LOST))
        return;
    job->status = status;
    free(job->reason);
    job->reason = strdup(sw_error());
    sw_list_remove(&job->ready);
}

void sw_job_fail_here(sw_job_t *job, sw_status_t status)
{
    sw_job_fail(job, sw_fail(status, "rank %u of the team: %s", job->crew->rank, sw_error()));
}

void sw_job_fail_there(sw_job_t *job, sw_status_t status, const sw_frame_t *frame)
{
    int length = (int)sw_min(frame->data_length, SW_ERROR_MAX);
    sw_job_fail(job,
                sw_fail(sw_foreign_failure(status), "%.*s", length, (const char *)frame->data));
}

static const char *reason_of(const sw_job_t *job)
{
    return job->status == SW_OK ? "" : job->reason ? job->reason : sw_status_name(job->status);
}

void sw_job_say_done(sw_job_t *job)
{
    const sw_crew_t *crew = job->crew;
    sw_part_head_t head = {sw_job_label(job), .status = job->status};
    const char *reason = reason_of(job);
    uint32_t kind = job->deadlocked ? SW_COLLECTIVE_DEADLOCK : SW_COLLECTIVE_DONE;
    for (uint32_t step = 1; step < crew->team.ranks; step++)
        sw_crew_send(crew, (crew->rank + step) % crew->team.ranks, kind, &head, sizeof head, reason,
                     strlen(reason));
    job->said_done = true;
    sw_list_remove(&job->ready);
    sw_bulk_free(job);
}

static void mark_done(sw_job_t *job, uint32_t rank)
{
    job->done += !job->members[rank].done;
    job->members[rank].done = true;
    sw_lend_forget(job, rank);
}

sw_status_t sw_job_hear_done(sw_job_t *job, uint32_t rank, sw_status_t status,
                             const sw_frame_t *frame)
{
    if (job->members[rank].done || (status == SW_OK && !job->lent))
        return sw_collective_malformed();
    mark_done(job, rank);
    if (status != SW_OK)
        sw_job_fail_there(job, status, frame);
    /* The rest of the circle is no circle any more, but would go on waiting. */
    if (status != SW_OK && frame->kind == SW_COLLECTIVE_DEADLOCK)
        sw_deadlock_break(job->crew->plugin);
    return SW_OK;
}

/* A rank that has gone matters only if something was still to come from it: it may well have
 * finished this collective and left. */
void sw_job_count_losses(sw_job_t *job)
{
    const sw_crew_t *crew = job->crew;
    for (uint32_t rank = 0; rank < crew->team.ranks; rank++) {
        sw_member_t *member = &job->members[rank];
        if (rank == crew->rank || (!job->lent && (member->announced || job->status != SW_OK)))
            continue;
        sw_status_t status = sw_crew_absence(crew, sw_announce_bearer(job, rank));
        if (status == SW_OK)
            continue;
        if (!member->done || !job->said_done)
            sw_job_fail(job, status);
        job->awaited -= member->awaited;
        member->awaited = 0;
        mark_done(job, rank);
    }
}

void sw_job_settle(sw_job_t *job)
{
    /* Not while data is on its way here: the sender's link may be borrowing its buffer. */
    if (job->status != SW_OK && !job->said_done && job->awaited == 0)
        sw_job_say_done(job);
    if (job->command && job->said_done && (!job->lent || job->done == job->crew->team.ranks - 1))
        sw_job_end(job);
}

void sw_job_end(sw_job_t *job)
{
    sw_host_t *host = sw_job_host(job);
    uint32_t ranks = job->crew->team.ranks;
    if (job->status != SW_OK)
        sw_fail(job->status, "the collective failed: %s", reason_of(job));
    if (job->command)
        sw_host_complete(job->command, job->status, NULL, NULL, 0);

    for (uint32_t rank = 0; job->lent && rank < ranks; rank++)
        sw_lend_forget(job, rank);
    sw_bulk_free(job);
    sw_list_remove(&job->node);
    sw_list_remove(&job->ready);
    sw_host_free(host, job->cards, ranks * job->card_bytes);
    sw_host_free(host, job->blocks, ranks * sizeof *job->blocks);
    free(job->reason);
    sw_host_free(host, job, job_bytes(job->crew));
}
