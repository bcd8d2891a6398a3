/* A queue's pending commands: those in the program's slots, less those whose completions wait. */
#include "engine/engine.h"
#include "ring/collective_commands.h"
#include "ring/remote_memory_commands.h"
#include "survey/survey.h"

#include <sidewire/collective.h>
#include <stdio.h>
#include <stdlib.h>

static void name_operation(const sw_stats_t *stats, uint32_t label, char *name, size_t capacity)
{
    static const struct {
        uint32_t label;
        const char *name;
    } known[] = {{SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_SEND), "send"},
                 {SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_RECV), "recv"},
                 {SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_PROBE), "probe"},
                 {SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_CLAIM), "probe"},
                 {SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_RECV_CLAIMED), "recv_claimed"},
                 {SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_PUT), "put"},
                 {SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_PUT_LIST), "put_list"},
                 {SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_GET_LIST), "get_list"},
                 {SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_PUT_SIGNAL), "put_signal"},
                 {SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_PUT_IMM), "put_imm"},
                 {SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_GET), "get"},
                 {SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_ATOMIC), "atomic"},
                 {SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_SIGNAL_WAIT), "signal_wait"},
                 {SW_LABEL(SW_PLUGIN_ENGINE, SW_OP_FLUSH), "flush"},
                 {SW_LABEL(SW_PLUGIN_ENGINE, SW_OP_FENCE), "fence"},
                 {SW_LABEL(SW_PLUGIN_ENGINE, SW_OP_WATCH), "peer_watch"},
                 {SW_LABEL(SW_PLUGIN_ENGINE, SW_OP_AWAIT), "peer_await"},
                 {SW_LABEL(SW_PLUGIN_ENGINE, SW_OP_NEXT_REQUEST), "listener_next"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_BARRIER), "barrier"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_BROADCAST), "broadcast"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_REDUCE), "reduce"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_ALLREDUCE), "allreduce"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_REDUCE_SCATTER), "reduce_scatter"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_ALLGATHER), "allgather"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_ALLTOALL), "alltoall"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_ALLTOALLV), "alltoallv"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_SCAN), "scan"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_EXSCAN), "exscan"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_GATHER), "team_gather"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_SCATTER), "team_scatter"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_GATHERV), "team_gatherv"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_SCATTERV), "team_scatterv"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_ALLGATHERV), "allgatherv"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_REDUCE_SCATTERV), "reduce_scatterv"},
                 {SW_LABEL(SW_PLUGIN_COLLECTIVE, SW_COLLECTIVE_SHRINK), "team_shrink"},
                 {SW_LABEL(SW_PLUGIN_REMOTE_MEMORY, SW_REMOTE_APPEND), "append"},
                 {SW_LABEL(SW_PLUGIN_REMOTE_MEMORY, SW_REMOTE_SCATTER), "scatter"},
                 {SW_LABEL(SW_PLUGIN_REMOTE_MEMORY, SW_REMOTE_GATHER), "gather"}};
    snprintf(name, capacity, "%.*s:%u", SW_NAME_MAX - 1,
             stats->plugins[(label >> 8) % SW_STATS_PLUGINS], label & 0xff);
    for (size_t i = 0; i < sw_count(known); i++)
        if (known[i].label == label)
            snprintf(name, capacity, "%s", known[i].name);
}

static void strike(sw_slot_t *slots, const sw_queue_t *queue, uint32_t id, sw_survey_queue_t *out)
{
    if (id < queue->depth && (slots[id].flags & SW_SLOT_BUSY)) {
        slots[id].flags = 0;
        out->unclaimed++;
    }
}

static void strike_ids(sw_slot_t *slots, const sw_queue_t *queue, const uint32_t *words,
                       size_t from, size_t count, sw_survey_queue_t *out)
{
    for (size_t i = from; i < sw_min(count, SW_IDS_PER_RECORD); i += 1 + sw_done_extra(words[i]))
        strike(slots, queue, words[i] & SW_ID_NONE, out);
}

/* Walks the completion ring as the program will, without consuming anything. */
static void strike_finished(sw_slot_t *slots, const sw_queue_t *queue, void *memory,
                            sw_survey_queue_t *out)
{
    strike_ids(slots, queue, queue->batch, queue->batch_next, queue->batch_count, out);

    sw_ring_t ring = sw_queue_attach(memory, queue->depth).completions;
    ring.position = queue->shared.completions.position;
    sw_record_t record;
    for (uint64_t left = ring.capacity; left > 0 && sw_ring_peek(&ring, &record); left--) {
        size_t count = record.label == SW_DONE_IDS ? record.length / sizeof(uint32_t) : 1;
        strike_ids(slots, queue, record.body, 0, count, out);
        ring.position += SW_RECORD_SLOTS(record.length);
    }
}

/* Relative to the count of posts, since sequence numbers wrap. */
static int by_age(const void *a, const void *b, void *posted)
{
    uint32_t first = *(const uint32_t *)posted - ((const sw_slot_t *)a)->sequence;
    uint32_t second = *(const uint32_t *)posted - ((const sw_slot_t *)b)->sequence;
    return (first < second) - (first > second);
}

static void describe(const sw_stats_t *stats, const sw_slot_t *slot, sw_queue_view_t *view,
                     size_t place)
{
    uint32_t label = slot->flags >> SW_SLOT_LABEL_SHIFT;
    int32_t ticks = (int32_t)((uint32_t)(sw_now() / SW_TICK_NS) - slot->tick);
    name_operation(stats, label, view->oldest[place].operation,
                   sizeof view->oldest[place].operation);
    view->oldest[place].command =
        (sw_survey_command_t){.size = sizeof(sw_survey_command_t),
                              .operation = view->oldest[place].operation,
                              .peer = slot->peer,
                              .tagged = label == SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_SEND) ||
                                        label == SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_RECV) ||
                                        label == SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_PROBE) ||
                                        label == SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_CLAIM) ||
                                        label == SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_SIGNAL_WAIT),
                              .tag = slot->tag,
                              .length = slot->flags & SW_SLOT_CALL ? 0 : slot->length,
                              .cookie = slot->cookie,
                              .age_ms = ticks < 0 ? 0 : (uint64_t)ticks * (SW_TICK_NS / SW_MS)};
    view->list[place] = &view->oldest[place].command;
}

sw_status_t sw_queue_view(const sw_stats_t *stats, const sw_segment_t *file, sw_queue_view_t *view)
{
    sw_queue_t queue;
    if (file->length < sizeof queue)
        return SW_ERR_NOT_FOUND;
    size_t at = file->length - sizeof queue;
    const char *bytes = file->data;
    memcpy(&queue, bytes + at, sizeof queue);
    uint32_t depth = queue.depth;
    if ((uintptr_t)queue.worker != stats->handle || depth == 0 || depth > SW_MAX_DEPTH ||
        sw_queue_itself_at(depth) != at)
        return SW_ERR_NOT_FOUND;

    /* Slots first, so that none is younger than the count of posts that dates them. The fence has
     * no partner, since a post cannot afford one: at worst a new command is listed out of order. */
    sw_slot_t *slots = malloc(depth * sizeof *slots);
    if (!slots)
        return sw_fail_memory();
    memcpy(slots, bytes + sw_queue_slots_at(depth), depth * sizeof *slots);
    atomic_thread_fence(memory_order_acquire);
    memcpy(&queue, bytes + at, sizeof queue);
    queue.depth = depth;

    *view = (sw_queue_view_t){.queue = {.size = sizeof view->queue,
                                        .depth = depth,
                                        .posted = queue.posted,
                                        .bytes_out = queue.bytes_out,
                                        .bytes_in = queue.bytes_in,
                                        .oldest = view->list}};
    strike_finished(slots, &queue, file->data, &view->queue);
    for (uint32_t id = 0; id < depth; id++)
        if (slots[id].flags & SW_SLOT_BUSY)
            slots[view->queue.pending++] = slots[id];
    uint32_t posted = (uint32_t)queue.posted;
    qsort_r(slots, view->queue.pending, sizeof *slots, by_age, &posted);
    for (size_t i = 0; i < sw_min(view->queue.pending, SW_SURVEY_COMMANDS); i++)
        describe(stats, &slots[i], view, i);
    free(slots);
    return SW_OK;
}

void sw_kernel_view(const sw_stats_t *stats, const sw_gpu_queue_stats_t *row, sw_queue_view_t *view)
{
    *view = (sw_queue_view_t){.queue = {.size = sizeof view->queue,
                                        .gpu = true,
                                        .depth = row->depth,
                                        .posted = row->posted,
                                        .pending = row->pending,
                                        .oldest = view->list}};
    sw_slot_t slot = {.peer = row->peer,
                      .flags = row->label << SW_SLOT_LABEL_SHIFT,
                      .tick = (uint32_t)(row->since / SW_TICK_NS)};
    if (row->pending > 0)
        describe(stats, &slot, view, 0);
    view->oldest[0].command.tagged = false;
}
