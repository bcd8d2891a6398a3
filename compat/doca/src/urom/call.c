/* Blocking calls to a worker's adapter, on a queue of their own. */
#include "urom/urom.h"

sw_status_t sd_caller_open(sw_worker_t *worker, sd_caller_t *caller)
{
    sw_queue_options_t options = {.size = sizeof options, .depth = 1};
    *caller = (sd_caller_t){0};
    sw_status_t status = sw_worker_plugin(worker, SD_ADAPTER, &caller->adapter);
    return status == SW_OK ? sw_queue_create(worker, &options, &caller->queue) : status;
}

sw_status_t sd_call(const sd_caller_t *caller, uint32_t op, const void *args, size_t args_length,
                    void *reply, size_t *length)
{
    sw_completion_t done;
    sw_status_t status = sw_call(caller->queue, SW_PEER_NONE, caller->adapter, op, args,
                                 args_length, reply, length ? *length : 0, 0, 0);
    /* The adapter answers at once, and a worker that hangs is declared lost. */
    if (status == SW_OK)
        status = sw_wait(caller->queue, -1, &done);
    if (status != SW_OK)
        return status;
    if (length)
        *length = done.length;
    return done.status;
}
