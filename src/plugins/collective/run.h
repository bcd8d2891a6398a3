/* A collective that follows a schedule, while it runs. run.c chooses what comes next, and actions.c
 * moves the bytes. */
#ifndef SW_PLUGINS_COLLECTIVE_RUN_H
#define SW_PLUGINS_COLLECTIVE_RUN_H

#include "plugins/collective/collective.h"

typedef struct {
    uint64_t rounds;  /* finished */
    uint64_t actions; /* of the next round that are done */
    uint64_t bytes;   /* of the next action, if it is a stream's */
    uint64_t slowest; /* rounds that all of this host's ranks are known to have finished */
} sw_cursor_t;

typedef struct sw_runner {
    sw_step_t step;
    sw_operation_t *op;
    sw_cursor_t *cursor; /* the step's */
    uint64_t action;     /* how many the step has named */
    int64_t budget;      /* bytes that this turn may still move */
    sw_status_t status;  /* why an action failed, if one did */

    enum { SW_CHOOSING, SW_TALLYING, SW_MOVING, SW_UNBALANCED } phase;
    sw_plan_t plan;
    uint32_t first_stage; /* of the plan, among the slot's counters and the streams */
    uint8_t *arena;
    sw_type_t type;
    sw_reduction_t reduction;
    bool widens;   /* the plan works on floats, and the buffers hold 16-bit ones */
    bool finishes; /* a result needs sw_reduction_finish() */

    uint8_t *send, *recv; /* NULL if the worker cannot touch them */
    uint8_t *copy;        /* of both, in place of many small system calls */
    bool cannot_map;      /* a peer's region once could not be, so the team keeps to slices */
    bool pulls;           /* the plan reads peers' buffers with sw_mover_pull() */
    uint32_t refusals;    /* of this rank's pulls, in a row */
    uint64_t pulls_from;  /* the first collective that may try them again */
    bool checked;
    uint64_t waiting_since;
    sw_cursor_t cursors[SW_MAX_STAGES];
    sw_place_t sources[];
} sw_runner_t;

/* Sets `send` and `recv`, which last until the worker's callback returns. */
void sw_runner_find_buffers(sw_runner_t *run, const sw_operation_t *op);

#endif
