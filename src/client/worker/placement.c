/* The table of placements. */
#include "client/worker/adaptive.h"
#include "client/worker/service.h"

#include <sys/socket.h>

enum { REMOTE = SW_WORKER_ADAPTIVE + 1 }; /* a process worker of a service on another host */

/* The engine's loop ends when its socket does. Only a thread worker's thread returns an engine. */
static void stop_by_socket(sw_worker_t *worker)
{
    void *engine = NULL;
    if (worker->control >= 0)
        shutdown(worker->control, SHUT_WR);
    if (worker->has_thread)
        pthread_join(worker->thread, &engine);
    if (engine)
        sw_engine_destroy(engine);
}

static void answer_inline(sw_worker_t *worker, sw_message_t *request, sw_message_t *reply)
{
    sw_engine_answer(worker->engine, request, reply);
}

static bool advance_inline(sw_worker_t *worker)
{
    return sw_engine_pass(worker->engine);
}

static void stop_inline(sw_worker_t *worker)
{
    if (worker->engine)
        sw_engine_destroy(worker->engine);
}

static bool advance_adaptive(sw_worker_t *worker)
{
    sw_helper_summon(worker->adaptive);
    return false;
}

static const sw_placement_ops_t placements[] = {
    [SW_WORKER_PROCESS] = {.start = sw_process_start,
                           .stop = stop_by_socket,
                           .serves_kernels = true},
    [SW_WORKER_THREAD] = {.start = sw_thread_worker_start,
                          .stop = stop_by_socket,
                          .in_program = true,
                          .serves_kernels = true},
    [SW_WORKER_INLINE] = {.start = sw_inline_start,
                          .answer = answer_inline,
                          .advance = advance_inline,
                          .stop = stop_inline,
                          .in_program = true},
    [SW_WORKER_ADAPTIVE] = {.start = sw_adaptive_worker_start,
                            .answer = sw_adaptive_answer,
                            .advance = advance_adaptive,
                            .stop = sw_adaptive_stop,
                            .in_program = true,
                            .serves_kernels = true},
    [REMOTE] = {.start = sw_remote_start, .stop = stop_by_socket, .remote = true},
};

sw_status_t sw_placement_start(sw_worker_t *worker, const sw_worker_options_t *options)
{
    uint32_t row = worker->config.placement;
    if (row == SW_WORKER_PROCESS) {
        sw_status_t status = sw_service_hold(options->service, &worker->service);
        if (status != SW_OK)
            return status;
        row = sw_service_is_remote(worker->service) ? REMOTE : row;
    }
    worker->placement = &placements[row];
    return worker->placement->start(worker, options);
}
