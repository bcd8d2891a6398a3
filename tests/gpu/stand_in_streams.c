/* The stand-in driver's streams, events and graphs, and the library's kernels. */
#include "memory/gpu/copier.h"
#include "stand_in.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// NOLINTBEGIN(misc-unused-parameters)

enum { COPY = 100, CLEAR, LIST, WORDS, RELEASE };

/* A graph is a stream that is never run, and so is what is made from it. */
typedef struct stream {
    size_t count, capacity;
    sw_gpu_step_t *steps;
    struct stream *graph; /* that it is being captured into */
    unsigned queries, holders;
} stream_t;

/* Of a stream, or else of the whole context. */
typedef struct {
    stream_t *stream;
} event_t;

static atomic_int captures;
static atomic_bool ruined;
static _Thread_local int capture_mode;

int check_capture(void)
{
    if (captures == 0 || capture_mode == CU_CAPTURE_RELAXED)
        return 0;
    ruined = true;
    return CAPTURE_UNSUPPORTED;
}

/* clang-format off */
NOTHING(cuModuleLoadData, void **module, const void *source)
NOTHING(cuUserObjectRelease, void *object, unsigned count)
ANSWER(cuModuleGetFunction, void **, (void *)name, void *module, const char *name)
ANSWER(cuStreamCreate, void **, calloc(1, sizeof(stream_t)), unsigned flags)
ANSWER(cuEventCreate, void **, calloc(1, sizeof(event_t)), unsigned flags)
/* clang-format on */

/* ---- Enqueueing --------------------------------------------------------------------------- */

int cuStreamBatchMemOp_v2(void *handle, unsigned count, sw_gpu_step_t *steps, unsigned flags)
{
    pthread_mutex_lock(&stand_in_lock);
    stream_t *stream = ((stream_t *)handle)->graph ?: handle;
    if (stream->count + count > stream->capacity) {
        stream->capacity = 2 * (stream->count + count);
        if (!(stream->steps = reallocarray(stream->steps, stream->capacity, sizeof *steps)))
            abort();
    }
    memcpy(stream->steps + stream->count, steps, count * sizeof *steps);
    stream->count += count;
    pthread_mutex_unlock(&stand_in_lock);
    return 0;
}

static int enqueue(void *stream, sw_gpu_step_t step)
{
    return cuStreamBatchMemOp_v2(stream, 1, &step, 0);
}

int cuMemsetD8Async(uint64_t address, unsigned char byte, size_t length, void *stream)
{
    return enqueue(stream, (sw_gpu_step_t){CLEAR, address, byte, length, {0}});
}

int cuMemcpyAsync(uint64_t to, uint64_t from, size_t length, void *stream)
{
    return reachable(to) && reachable(from)
               ? enqueue(stream, (sw_gpu_step_t){COPY, to, from, length, {0}})
               : INVALID;
}

int cuMemcpy2DAsync_v2(const sw_rows_t *rows, void *stream)
{
    int result = 0;
    for (uint64_t y = 0; y < rows->height && result == 0; y++)
        result = cuMemcpyAsync(rows->to.address + y * rows->to.pitch,
                               rows->from.address + y * rows->from.pitch, rows->width, stream);
    return result;
}

int cuLaunchKernel(void *kernel, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared,
                   void *stream, void **arguments, void **extra)
{
    uint64_t **values = (uint64_t **)arguments;
    if (strcmp(kernel, "store_words") == 0)
        return enqueue(stream, (sw_gpu_step_t){WORDS, *values[0], *values[1], *values[2], {0}});
    return enqueue(stream, (sw_gpu_step_t){LIST, *values[0], blocks, 0, {*values[1], *values[2]}});
}

/* ---- Running ------------------------------------------------------------------------------ */

static void take_step(sw_gpu_step_t step)
{
    void *address = (void *)step.address;
    if (step.kind == COPY) {
        memcpy(address, (void *)step.value, step.flags);
    } else if (step.kind == CLEAR) {
        memset(address, (int)step.value, step.flags);
    } else if (step.kind == LIST) {
        /* Backwards, since a kernel's blocks keep no order. */
        for (const sw_gpu_copy_t *copy = (sw_gpu_copy_t *)address + step.value;
             copy-- != (sw_gpu_copy_t *)address;)
            memcpy((void *)(step.unused[0] + copy->to), (void *)(step.unused[1] + copy->from),
                   copy->length);
    } else if (step.kind == WORDS) {
        for (const sw_gpu_copy_t *copy = address; copy < (sw_gpu_copy_t *)address + step.value;
             copy++)
            *(_Atomic uint64_t *)copy->to = *(uint64_t *)(step.flags + copy->from);
    } else if (step.kind == SW_GPU_WRITE_64) {
        *(_Atomic uint64_t *)address = step.value;
    } else if (step.kind == SW_GPU_WRITE_32) {
        *(_Atomic uint32_t *)address = (uint32_t)step.value;
    } else if (step.kind == SW_GPU_WAIT_64) {
        while (*(_Atomic uint64_t *)address < step.value)
            usleep(50);
    }
}

int cuStreamSynchronize(void *handle)
{
    stream_t *stream = handle;
    pthread_mutex_lock(&stand_in_lock);
    stream_t due = *stream;
    stream->steps = NULL;
    stream->count = stream->capacity = 0;
    pthread_mutex_unlock(&stand_in_lock);
    for (size_t i = 0; i < due.count; i++)
        take_step(due.steps[i]);
    free(due.steps);
    return check_capture();
}

/* Only the library asks, about streams that never wait. */
int cuStreamQuery(void *handle)
{
    return ++((stream_t *)handle)->queries % 3 ? CU_NOT_READY : cuStreamSynchronize(handle);
}

int cuStreamDestroy_v2(void *stream)
{
    cuStreamSynchronize(stream);
    free(stream);
    return 0;
}

int cuEventRecord(void *event, void *stream)
{
    ((event_t *)event)->stream = stream;
    return 0;
}

int cuCtxRecordEvent(void *context, void *event)
{
    ruined = ruined || captures > 0;
    return cuEventRecord(event, NULL);
}

int cuEventQuery(void *event)
{
    stream_t *stream = ((event_t *)event)->stream;
    return stream ? cuStreamQuery(stream) : stand_in_kernels > 0 ? CU_NOT_READY : check_capture();
}

int cuEventDestroy_v2(void *event)
{
    free(event);
    return 0;
}

/* ---- Graphs ------------------------------------------------------------------------------- */

int cuThreadExchangeStreamCaptureMode(int *mode)
{
    int old = capture_mode;
    capture_mode = *mode;
    *mode = old;
    return 0;
}

int cuStreamBeginCapture_v2(void *stream, int mode)
{
    ruined = false;
    captures++;
    return cuStreamCreate((void **)&((stream_t *)stream)->graph, 0);
}

int cuStreamGetCaptureInfo_v2(void *stream, int *state, uint64_t *id, void **graph,
                              const void **nodes, size_t *count)
{
    *graph = ((stream_t *)stream)->graph;
    *state = *graph != NULL;
    return 0;
}

int cuStreamEndCapture(void *stream, void **graph)
{
    *graph = ((stream_t *)stream)->graph;
    ((stream_t *)stream)->graph = NULL;
    captures--;
    return ruined ? CAPTURE_INVALIDATED : 0;
}

int cuUserObjectCreate(void **object, void *argument, void (*release)(void *), unsigned count,
                       unsigned flags)
{
    sw_gpu_step_t *step = *object = malloc(sizeof *step);
    if (!step)
        abort();
    *step = (sw_gpu_step_t){RELEASE, (uintptr_t)argument, (uintptr_t)release, 0, {0}};
    return 0;
}

int cuGraphRetainUserObject(void *graph, void *object, unsigned count, unsigned flags)
{
    enqueue(graph, *(sw_gpu_step_t *)object);
    free(object);
    return 0;
}

int cuGraphInstantiateWithFlags(void **executable, void *graph, uint64_t flags)
{
    ((stream_t *)(*executable = graph))->holders++;
    return 0;
}

int cuGraphLaunch(void *executable, void *stream)
{
    const stream_t *graph = executable;
    return cuStreamBatchMemOp_v2(stream, (unsigned)graph->count, graph->steps, 0);
}

int cuGraphDestroy(void *handle)
{
    stream_t *graph = handle;
    if (graph->holders-- > 0)
        return 0;
    for (size_t i = 0; i < graph->count; i++)
        if (graph->steps[i].kind == RELEASE)
            ((void (*)(void *))graph->steps[i].value)((void *)graph->steps[i].address);
    free(graph->steps);
    free(graph);
    return 0;
}

int cuGraphExecDestroy(void *executable)
{
    return cuGraphDestroy(executable);
}

// NOLINTEND(misc-unused-parameters)
