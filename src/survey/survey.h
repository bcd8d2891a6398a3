/* The reading side of client/queue/show.h. What it maps belongs to a running process, so every
 * index and string from there is bounded before use. */
#ifndef SW_SURVEY_SURVEY_H
#define SW_SURVEY_SURVEY_H

#include "client/queue/show.h"

#include <sidewire/survey.h>

/* One of a process's memfds, mapped for reading. */
typedef struct {
    sw_segment_t memory;
    bool is_stats; /* otherwise a queue */
} sw_sight_t;

typedef struct {
    pid_t pid, own_pid; /* as we see it, and as it sees itself */
    char name[32];
    sw_sight_t *sights;
    size_t count;
} sw_surveyed_t;

/* process.c. Leaves `count` zero for a process that is not this user's, or has nothing to show. */
sw_status_t sw_surveyed_open(pid_t pid, sw_surveyed_t *process);
void sw_surveyed_close(sw_surveyed_t *process);
bool sw_process_stopped(pid_t pid);

typedef struct {
    sw_survey_queue_t queue;
    const sw_survey_command_t *list[SW_SURVEY_COMMANDS + 1];
    struct {
        sw_survey_command_t command;
        char operation[SW_NAME_MAX + 8];
    } oldest[SW_SURVEY_COMMANDS];
} sw_queue_view_t;

/* pending.c. SW_ERR_NOT_FOUND if the file is not a queue of this stats page's worker. */
sw_status_t sw_queue_view(const sw_stats_t *stats, const sw_segment_t *file, sw_queue_view_t *view);
void sw_kernel_view(const sw_stats_t *stats, const sw_gpu_queue_stats_t *row,
                    sw_queue_view_t *view);

#endif
