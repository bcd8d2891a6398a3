/* Commands on CUDA streams. They take only the streams' own writes, waits and copies: no kernel to
 * load, and no host callback, which would hold up every other stream's. */
#include "client/gpu/queue.h"

#include <stdlib.h>

/* A captured command keeps its place for as long as its graph lives, which may outlast the queue.
 */
typedef struct sw_captured {
    _Atomic unsigned holders;
    unsigned next;
    _Atomic(struct sw_captured *) places[SW_GRAPH_DEPTH]; /* this struct if taken, or NULL */
} sw_captured_t;

void sw_captured_release(sw_captured_t *captured)
{
    if (captured && --captured->holders == 0)
        free(captured);
}

static void release_place(void *place)
{
    sw_captured_release(atomic_exchange((_Atomic(sw_captured_t *) *)place, NULL));
}

static sw_status_t take_place(sw_gpu_queue_t *queue, unsigned *at)
{
    pthread_mutex_lock(&queue->lock);
    if (!queue->captured && (queue->captured = calloc(1, sizeof *queue->captured)))
        queue->captured->holders = 1;
    sw_captured_t *captured = queue->captured;
    bool found = false;
    for (unsigned tries = 0; captured && tries < SW_GRAPH_DEPTH && !found; tries++)
        found = !captured->places[ *at = captured->next++ % SW_GRAPH_DEPTH];
    if (found) {
        captured->holders++;
        captured->places[*at] = captured;
    }
    pthread_mutex_unlock(&queue->lock);
    if (!captured)
        return sw_fail_memory();
    return found ? SW_OK
                 : sw_fail(SW_ERR_LIMIT,
                           "graphs hold %d of this queue's commands already: destroy some, or use "
                           "another queue",
                           SW_GRAPH_DEPTH);
}

/* Every replay takes the same steps, so it first clears the word that it will wait for. */
static sw_status_t capture(sw_gpu_queue_t *queue, void *stream, void *graph,
                           const sw_stream_command_t *command)
{
    sw_kernel_header_t *header = queue->shared.header;
    unsigned at = 0;
    sw_status_t status = take_place(queue, &at);
    if (status == SW_OK)
        status = sw_gpu_graph_hold(queue->gpu, graph, release_place, &queue->captured->places[at]);
    if (status != SW_OK)
        return status;
    unsigned slot = SW_STREAM_DEPTH + at;
    header->stream_commands[slot] = *command;
    sw_gpu_step_t steps[] = {
        {.kind = SW_GPU_WRITE_32, .address = (uintptr_t)&header->replays[at].done},
        {.kind = SW_GPU_WRITE_64, .address = (uintptr_t)&header->go[slot], .value = 1},
        {.kind = SW_GPU_WRITE_64,
         .address = (uintptr_t)&header->kicks[slot / SW_STREAM_DEPTH],
         .value = 1},
        {.kind = SW_GPU_WAIT_64, .address = (uintptr_t)&header->replays[at], .value = 1}};
    return sw_gpu_steps(queue->gpu, stream, steps, sw_count(steps));
}

static sw_status_t admit(sw_gpu_queue_t *queue)
{
    return queue ? sw_gpu_queue_running(queue) : sw_fail_null("a stream call");
}

/* Finds the command a place, and returns its index or -1. */
static int store_command(sw_gpu_queue_t *queue, const sw_stream_command_t *command,
                         uint64_t *serial)
{
    sw_kernel_header_t *header = queue->shared.header;
    int at = -1;
    pthread_mutex_lock(&queue->lock);
    for (unsigned tries = 0; tries < SW_STREAM_DEPTH && at < 0; tries++) {
        unsigned next = queue->next_stream_command++ % SW_STREAM_DEPTH;
        if (header->done[next] == header->serial[next])
            at = (int)next;
    }
    if (at >= 0) {
        header->stream_commands[at] = *command;
        header->serial[at] = *serial = ++queue->last_serial; /* pairs with sw_kernel_stop() */
    }
    pthread_mutex_unlock(&queue->lock);
    return at;
}

/* A stream's wait stands in the hardware queue of what came before it. That must not be the copy
 * engine's, if the worker's copies go there too. The driver gives a short copy to the other. */
static sw_status_t leave_copy_engine(sw_gpu_queue_t *queue, void *stream)
{
    sw_gpu_note_waiting(queue->gpu);
    if (!sw_gpu_has_copier(queue->gpu))
        return SW_OK;
    return sw_gpu_copy(queue->gpu, stream, (uintptr_t)queue->device->apart4,
                       (uintptr_t)queue->shared.header->notices.apart, sizeof(uint64_t));
}

static sw_status_t enqueue(sw_gpu_queue_t *queue, void *stream, const sw_stream_command_t *command)
{
    void *graph = NULL;
    sw_status_t status = sw_gpu_capture(queue->gpu, stream, &graph);
    if (status == SW_OK)
        status = leave_copy_engine(queue, stream);
    if (status != SW_OK || graph)
        return status == SW_OK ? capture(queue, stream, graph, command) : status;

    sw_kernel_header_t *header = queue->shared.header;
    uint64_t serial = 0;
    int at = store_command(queue, command, &serial);
    if (at < 0)
        return SW_ERR_AGAIN;
    sw_gpu_step_t steps[] = {
        {.kind = SW_GPU_WRITE_64, .address = (uintptr_t)&header->go[at], .value = serial},
        {.kind = SW_GPU_WRITE_64, .address = (uintptr_t)&header->kicks[0], .value = serial},
        {.kind = SW_GPU_WAIT_64, .address = (uintptr_t)&header->done[at], .value = serial}};
    status = sw_gpu_queue_running(queue);
    if (status == SW_OK)
        status = sw_gpu_steps(queue->gpu, stream, steps, sw_count(steps));
    if (status != SW_OK)
        header->done[at] = serial;
    return status;
}

/* `args` is a sw_remote_t for SW_OP_PUT, and otherwise whole. */
static sw_status_t put(sw_gpu_queue_t *queue, void *stream, uint32_t op, sw_peer_t peer,
                       const sw_put_signal_args_t *args, sw_span_t data, unsigned flags)
{
    if (!data.address && data.length > 0)
        return sw_fail(SW_ERR_INVALID, "a buffer is null");
    if (peer == SW_PEER_NONE || peer == SW_PEER_ANY)
        return sw_fail(SW_ERR_INVALID, "this command needs one particular peer");
    sw_status_t status = admit(queue);
    if (status != SW_OK)
        return status;

    uint64_t to = sw_window_find(queue, peer, args->target, data.length, SW_ACCESS_WRITE);
    if (to && data.length > 0) {
        status = sw_gpu_copy(queue->gpu, stream, to, data.address, data.length);
        if (status != SW_OK || op == SW_OP_PUT)
            return status;
        data.length = 0;
    }
    uint64_t word = op == SW_OP_PUT_SIGNAL && data.length == 0 && !(flags & SW_SIGNAL_ADD)
                        ? sw_window_find_word(queue, peer, args->signal)
                        : 0;
    if (word) {
        sw_gpu_step_t step = {.kind = SW_GPU_WRITE_64, .address = word, .value = args->value};
        return sw_gpu_steps(queue->gpu, stream, &step, 1);
    }

    size_t fixed = op == SW_OP_PUT ? sizeof args->target : sizeof *args;
    sw_stream_command_t command = {.label = SW_LABEL(SW_PLUGIN_TRANSFER, op),
                                   .args_length = (uint32_t)(fixed + sizeof data),
                                   .header = {flags << SW_ID_BITS, peer}};
    memcpy(command.args, args, fixed);
    memcpy(command.args + fixed / 8, &data, sizeof data);
    return enqueue(queue, stream, &command);
}

sw_status_t sw_stream_put(sw_gpu_queue_t *queue, void *stream, sw_peer_t peer, sw_remote_t target,
                          const void *buffer, size_t length)
{
    return put(queue, stream, SW_OP_PUT, peer, &(sw_put_signal_args_t){.target = target},
               (sw_span_t){(uintptr_t)buffer, length}, 0);
}

sw_status_t sw_stream_put_signal(sw_gpu_queue_t *queue, void *stream, sw_peer_t peer,
                                 sw_remote_t target, const void *buffer, size_t length,
                                 sw_remote_t signal, uint64_t value, unsigned flags)
{
    if (flags & ~(unsigned)SW_SIGNAL_ADD)
        return sw_fail(SW_ERR_INVALID, "0x%x is not a valid set of flags for this call", flags);
    return put(queue, stream, SW_OP_PUT_SIGNAL, peer,
               &(sw_put_signal_args_t){target, signal, value},
               (sw_span_t){(uintptr_t)buffer, length}, flags);
}

sw_status_t sw_stream_signal_wait(sw_gpu_queue_t *queue, void *stream, sw_peer_t from,
                                  const uint64_t *signal, sw_compare_t compare, uint64_t value)
{
    sw_status_t status = signal ? admit(queue) : sw_fail_null(__func__);
    if (status != SW_OK)
        return status;
    /* By the worker, and not by a wait of the stream's on the word, which nothing else could end.
     */
    sw_wait_args_t args = {(uintptr_t)signal, value, from, compare};
    sw_stream_command_t command = {.label = SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_SIGNAL_WAIT),
                                   .args_length = sizeof args};
    memcpy(command.args, &args, sizeof args);
    return enqueue(queue, stream, &command);
}
