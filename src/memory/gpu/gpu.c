/* GPU memory and streams, through the driver. */
#include "base/error.h"
#include "base/util.h"
#include "memory/gpu/driver.h"

sw_status_t sw_gpu_classify(const void *address, sw_memory_t *memory, sw_gpu_t **gpu)
{
    unsigned type = 0;
    int device = 0;
    int asked[] = {CU_POINTER_MEMORY_TYPE, CU_POINTER_DEVICE};
    void *answers[] = {&type, &device};
    /* A driver that nobody has started refuses, and then no memory is its own. */
    if (sw_driver_present() && sw_driver_load() == SW_OK &&
        sw_cuda.cuPointerGetAttributes(sw_count(asked), asked, answers, (uintptr_t)address) != 0)
        type = 0;
    *memory = type == CU_MEMORY_DEVICE ? SW_MEMORY_GPU
              : type == CU_MEMORY_HOST ? SW_MEMORY_PINNED
                                       : SW_MEMORY_HOST;
    return *memory == SW_MEMORY_GPU ? sw_gpu_open_device(device, gpu) : SW_OK;
}

void sw_gpu_quiesce(sw_gpu_t *gpu)
{
    (void)SW_ON(gpu, cuCtxSynchronize());
}

void *sw_gpu_mark(sw_gpu_t *gpu)
{
    void *event = NULL;
    if (sw_cuda.cuCtxRecordEvent && SW_ON(gpu, cuEventCreate(&event, CU_EVENT_UNTIMED)) == 0 &&
        SW_ON(gpu, cuCtxRecordEvent(gpu->context, event)) == 0)
        return event;
    sw_gpu_unmark(gpu, event);
    sw_gpu_quiesce(gpu);
    return NULL;
}

bool sw_gpu_passed(sw_gpu_t *gpu, void *mark)
{
    return !mark || SW_ON(gpu, cuEventQuery(mark)) != CU_NOT_READY;
}

void sw_gpu_unmark(sw_gpu_t *gpu, void *mark)
{
    if (mark)
        (void)SW_ON(gpu, cuEventDestroy_v2(mark));
}

bool sw_gpu_is_idle(sw_gpu_t *gpu)
{
    void *mark = sw_gpu_mark(gpu);
    bool idle = sw_gpu_passed(gpu, mark);
    sw_gpu_unmark(gpu, mark);
    return idle;
}

sw_status_t sw_gpu_alloc(sw_gpu_t *gpu, size_t length, void **out)
{
    /* Smaller allocations share pages, and whoever mapped one would reach its neighbours. */
    enum { GPU_PAGE = 2 << 20 };
    uint64_t address = 0;
    sw_status_t status = sw_driver_status(
        SW_ON(gpu, cuMemAlloc_v2(&address, sw_round_up(length, GPU_PAGE))), "allocate GPU memory");
    if (status != SW_OK)
        return status;
    status = sw_driver_status(SW_ON(gpu, cuMemsetD8Async(address, 0, length, gpu->stream)),
                              "clear GPU memory");
    if (status == SW_OK)
        status = sw_gpu_finish(gpu, gpu->stream);
    if (status == SW_OK)
        *out = (void *)(uintptr_t)address;
    else
        sw_gpu_free(gpu, (void *)(uintptr_t)address);
    return status;
}

void sw_gpu_free(sw_gpu_t *gpu, void *address)
{
    (void)SW_ON(gpu, cuMemFree_v2((uintptr_t)address));
}

sw_status_t sw_gpu_pin(sw_gpu_t *gpu, void *address, size_t length)
{
    sw_status_t status = sw_driver_status(
        SW_ON(gpu, cuMemHostRegister_v2(address, length, CU_PIN_PORTABLE | CU_PIN_MAPPED)),
        "pin host memory for the GPU");
    uint64_t seen = 0;
    if (status != SW_OK || (SW_ON(gpu, cuMemHostGetDevicePointer_v2(&seen, address, 0)) == 0 &&
                            seen == (uintptr_t)address))
        return status;
    sw_gpu_unpin(gpu, address);
    return sw_fail(SW_ERR_UNSUPPORTED, "GPU %s cannot reach host memory at the host's addresses",
                   gpu->pci);
}

void sw_gpu_unpin(sw_gpu_t *gpu, void *address)
{
    (void)SW_ON(gpu, cuMemHostUnregister(address));
}

sw_status_t sw_gpu_store(sw_gpu_t *gpu, void *to, const void *from, size_t words)
{
    sw_status_t status = SW_OK;
    for (size_t i = 0; i < words && status == SW_OK; i++) {
        sw_gpu_step_t step = {.kind = SW_GPU_WRITE_64, .address = (uintptr_t)to + 8 * i};
        memcpy(&step.value, (const uint8_t *)from + 8 * i, 8);
        status = sw_gpu_steps(gpu, gpu->stream, &step, 1);
    }
    return status == SW_OK ? sw_gpu_finish(gpu, gpu->stream) : status;
}

sw_status_t sw_gpu_stream_create(sw_gpu_t *gpu, void **stream)
{
    return sw_driver_status(SW_ON(gpu, cuStreamCreate(stream, CU_STREAM_INDEPENDENT)),
                            "create a CUDA stream");
}

void sw_gpu_stream_destroy(sw_gpu_t *gpu, void *stream)
{
    (void)SW_ON(gpu, cuStreamDestroy_v2(stream));
}

sw_status_t sw_gpu_copy(sw_gpu_t *gpu, void *stream, uint64_t to, uint64_t from, size_t length)
{
    return sw_driver_status(SW_ON(gpu, cuMemcpyAsync(to, from, length, stream)), "copy GPU memory");
}

sw_status_t sw_gpu_steps(sw_gpu_t *gpu, void *stream, sw_gpu_step_t *steps, unsigned count)
{
    return sw_driver_status(SW_ON(gpu, cuStreamBatchMemOp_v2(stream, count, steps, 0)),
                            "enqueue a stream's writes or waits");
}

sw_status_t sw_gpu_finish(sw_gpu_t *gpu, void *stream)
{
    return sw_driver_status(SW_ON(gpu, cuStreamSynchronize(stream)), "finish a copy on the GPU");
}

void sw_gpu_note_waiting(sw_gpu_t *gpu)
{
    gpu->streams_wait = true;
}

bool sw_gpu_has_copier(const sw_gpu_t *gpu)
{
    return gpu->has_copier;
}

sw_status_t sw_gpu_capture(sw_gpu_t *gpu, void *stream, void **graph)
{
    enum { NONE, ACTIVE };
    int state = NONE;
    sw_status_t status = sw_driver_status(
        SW_ON(gpu, cuStreamGetCaptureInfo_v2(stream, &state, NULL, graph, NULL, NULL)),
        "use the stream");
    if (state != ACTIVE)
        *graph = NULL;
    if (status == SW_OK && state > ACTIVE)
        return sw_fail(SW_ERR_INVALID, "the stream's capture into a graph has already failed");
    return status;
}

sw_status_t sw_gpu_graph_hold(sw_gpu_t *gpu, void *graph, void (*release)(void *), void *object)
{
    void *holder = NULL;
    int result =
        SW_ON(gpu, cuUserObjectCreate(&holder, object, release, 1, CU_OBJECT_UNSYNCHRONIZED));
    if (result != 0)
        release(object);
    else if ((result = SW_ON(gpu, cuGraphRetainUserObject(graph, holder, 1, CU_OBJECT_MOVE))) != 0)
        (void)SW_ON(gpu, cuUserObjectRelease(holder, 1));
    return sw_driver_status(result, "add a command to a graph");
}
