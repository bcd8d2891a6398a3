/* GPU memory and streams, through the driver. */
#include "base/error.h"
#include "base/util.h"
#include "memory/gpu/driver.h"

#include <sys/auxv.h>
#include <unistd.h>

static int leave(int result)
{
    void *ours;
    sw_cuda.cuCtxPopCurrent_v2(&ours);
    return result;
}

/* The result of one driver call in the GPU's context. */
#define ON(gpu, call) (sw_cuda.cuCtxPushCurrent_v2((gpu)->context) ?: leave(sw_cuda.call))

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
    (void)ON(gpu, cuCtxSynchronize());
}

sw_status_t sw_gpu_alloc(sw_gpu_t *gpu, size_t length, void **out)
{
    /* Smaller allocations share pages, and whoever mapped one would reach its neighbours. */
    enum { GPU_PAGE = 2 << 20 };
    uint64_t address = 0;
    sw_status_t status = sw_driver_status(
        ON(gpu, cuMemAlloc_v2(&address, sw_round_up(length, GPU_PAGE))), "allocate GPU memory");
    if (status != SW_OK)
        return status;
    status = sw_driver_status(ON(gpu, cuMemsetD8Async(address, 0, length, gpu->stream)),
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
    (void)ON(gpu, cuMemFree_v2((uintptr_t)address));
}

sw_status_t sw_gpu_pin(sw_gpu_t *gpu, void *address, size_t length)
{
    sw_status_t status = sw_driver_status(
        ON(gpu, cuMemHostRegister_v2(address, length, CU_PIN_PORTABLE | CU_PIN_MAPPED)),
        "pin host memory for the GPU");
    uint64_t seen = 0;
    if (status != SW_OK || (ON(gpu, cuMemHostGetDevicePointer_v2(&seen, address, 0)) == 0 &&
                            seen == (uintptr_t)address))
        return status;
    sw_gpu_unpin(gpu, address);
    return sw_fail(SW_ERR_UNSUPPORTED, "GPU %s cannot reach host memory at the host's addresses",
                   gpu->pci);
}

void sw_gpu_unpin(sw_gpu_t *gpu, void *address)
{
    (void)ON(gpu, cuMemHostUnregister(address));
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

/* A pid alone could be another namespace's too. The kernel gives each program random bytes, which
 * a forked child inherits. */
static uint64_t this_process(void)
{
    return sw_hash((const void *)getauxval(AT_RANDOM), 16) + (uint64_t)getpid();
}

sw_status_t sw_gpu_export(sw_gpu_t *gpu, const void *address, size_t length,
                          sw_gpu_extent_t *extent)
{
    *extent = (sw_gpu_extent_t){.process = this_process(), .address = (uintptr_t)address};
    memcpy(extent->pci, gpu->pci, sizeof extent->pci);
    uint64_t base = 0;
    size_t size = 0;
    if (ON(gpu, cuMemGetAddressRange_v2(&base, &size, extent->address)) != 0 ||
        !sw_within(extent->address - base, length, size))
        return sw_fail(SW_ERR_RANGE, "the %zu bytes at %p are not within one GPU allocation",
                       length, address);
    sw_ipc_handle_t handle = {0};
    extent->offset = extent->address - base;
    extent->shareable = ON(gpu, cuIpcGetMemHandle(&handle, base)) == 0;
    memcpy(extent->handle, &handle, sizeof handle);
    return SW_OK;
}

static sw_status_t reach_own(sw_gpu_t *gpu, const sw_gpu_extent_t *extent)
{
    sw_gpu_t *owner = NULL;
    sw_status_t status = sw_gpu_open(extent->pci, &owner);
    if (status != SW_OK || !owner || owner == gpu)
        return status;
    int result = ON(gpu, cuCtxEnablePeerAccess(owner->context, 0));
    return result == CU_PEER_ALREADY_ENABLED ? SW_OK
                                             : sw_driver_status(result, "reach another GPU");
}

sw_status_t sw_gpu_import(sw_gpu_t *gpu, const sw_gpu_extent_t *extent, sw_gpu_view_t *view)
{
    *view = (sw_gpu_view_t){.gpu = gpu, .address = extent->address};
    if (extent->process == this_process())
        return reach_own(gpu, extent);
    if (!extent->shareable)
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "CUDA shares only cudaMalloc() memory with another process, and this is "
                       "managed, pooled or mapped by hand: a thread worker can use it");
    sw_ipc_handle_t handle;
    uint64_t base = 0;
    memcpy(&handle, extent->handle, sizeof handle);
    sw_status_t status =
        sw_driver_status(ON(gpu, cuIpcOpenMemHandle_v2(&base, handle, CU_IPC_ENABLE_PEER)),
                         "map another process's GPU memory");
    if (status == SW_OK)
        *view = (sw_gpu_view_t){gpu, base + extent->offset, base};
    return status;
}

void sw_gpu_close(sw_gpu_view_t *view)
{
    if (view->base)
        (void)ON(view->gpu, cuIpcCloseMemHandle(view->base));
    *view = (sw_gpu_view_t){0};
}

bool sw_gpu_atomics_reach(const sw_gpu_t *gpu, const sw_gpu_extent_t *extent)
{
    int owner;
    int native = 0;
    if (sw_cuda.cuDeviceGetByPCIBusId(&owner, extent->pci) != 0)
        return false;
    if (owner != gpu->device)
        sw_cuda.cuDeviceGetP2PAttribute(&native, CU_PEER_NATIVE_ATOMICS, gpu->device, owner);
    return owner == gpu->device || native;
}

sw_status_t sw_gpu_stream_create(sw_gpu_t *gpu, void **stream)
{
    return sw_driver_status(ON(gpu, cuStreamCreate(stream, CU_STREAM_INDEPENDENT)),
                            "create a CUDA stream");
}

void sw_gpu_stream_destroy(sw_gpu_t *gpu, void *stream)
{
    (void)ON(gpu, cuStreamDestroy_v2(stream));
}

sw_status_t sw_gpu_stream_live(sw_gpu_t *gpu, void *stream)
{
    int capturing = 0;
    sw_status_t status =
        sw_driver_status(ON(gpu, cuStreamIsCapturing(stream, &capturing)), "use the stream");
    if (status == SW_OK && capturing)
        return sw_fail(SW_ERR_UNSUPPORTED, "a stream call cannot be captured into a graph, but a "
                                           "kernel that makes the same call can");
    return status;
}

sw_status_t sw_gpu_copy(sw_gpu_t *gpu, void *stream, uint64_t to, uint64_t from, size_t length)
{
    return sw_driver_status(ON(gpu, cuMemcpyAsync(to, from, length, stream)), "copy GPU memory");
}

sw_status_t sw_gpu_copy_rows(sw_gpu_t *gpu, void *stream, uint64_t to, uint64_t from, size_t width,
                             size_t pitch)
{
    sw_rows_t rows = {.from = {.memory = CU_MEMORY_ANY, .address = from, .pitch = pitch},
                      .to = {.memory = CU_MEMORY_ANY, .address = to, .pitch = width},
                      .width = width,
                      .height = 2};
    return sw_driver_status(ON(gpu, cuMemcpy2DAsync_v2(&rows, stream)), "copy into GPU memory");
}

sw_status_t sw_gpu_steps(sw_gpu_t *gpu, void *stream, sw_gpu_step_t *steps, unsigned count)
{
    return sw_driver_status(ON(gpu, cuStreamBatchMemOp_v2(stream, count, steps, 0)),
                            "enqueue a stream's writes or waits");
}

sw_status_t sw_gpu_finish(sw_gpu_t *gpu, void *stream)
{
    return sw_driver_status(ON(gpu, cuStreamSynchronize(stream)), "finish a copy on the GPU");
}
