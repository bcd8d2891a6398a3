/* Loading the CUDA driver, and finding GPUs. */
#include "memory/gpu/driver.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/util.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#define LIBRARY "libcuda.so.1"

enum { MAX_GPUS = 64 };

sw_driver_t sw_cuda;

static sw_failure_t load_failure;
static pthread_mutex_t gpus_lock = PTHREAD_MUTEX_INITIALIZER;
static sw_gpu_t gpus[MAX_GPUS];

static sw_status_t find_calls(void)
{
#define SW_DRIVER_NAME(name, ...) {#name, offsetof(sw_driver_t, name)},
    static const struct {
        const char *name;
        size_t offset;
    } calls[] = {SW_DRIVER_CALLS(SW_DRIVER_NAME) SW_DRIVER_LATER_CALLS(SW_DRIVER_NAME)};

    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return sw_fail(SW_ERR_UNSUPPORTED, "GPU memory and queues need NVIDIA's driver: %s",
                       dlerror());
    for (size_t i = 0; i < sw_count(calls); i++) {
        void *call = dlsym(library, calls[i].name);
        if (!call && calls[i].offset < offsetof(sw_driver_t, cuCtxSetFlags))
            return sw_fail(SW_ERR_UNSUPPORTED,
                           "NVIDIA's driver lacks %s: install one for CUDA 12 or later",
                           calls[i].name);
        memcpy((char *)&sw_cuda + calls[i].offset, &call, sizeof call);
    }
    return SW_OK;
}

static void load_once(void)
{
    sw_failure_keep(&load_failure, find_calls());
}

sw_status_t sw_driver_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return sw_failure_raise(&load_failure);
}

static int count_loads(struct dl_phdr_info *object, size_t size, void *loads)
{
    (void)size;
    *(uint64_t *)loads = object->dlpi_adds;
    return 1;
}

bool sw_driver_present(void)
{
    /* Even RTLD_NOLOAD searches the disk, so ask again only when some library has been loaded. */
    static _Atomic uint64_t loads_when_absent;
    uint64_t loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    if (loads == loads_when_absent)
        return false;
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD);
    if (library)
        dlclose(library);
    else
        loads_when_absent = loads;
    return library;
}

sw_status_t sw_driver_status(int result, const char *what)
{
    if (sw_likely(result == 0))
        return SW_OK;
    const char *reason = NULL;
    sw_cuda.cuGetErrorString(result, &reason);
    return sw_fail(result == CU_OUT_OF_MEMORY ? SW_ERR_NO_MEMORY : SW_ERR_SYSTEM,
                   "cannot %s: %s (CUDA error %d)", what, reason ? reason : "unknown", result);
}

int sw_driver_enter(const sw_gpu_t *gpu, int *mode)
{
    *mode = CU_CAPTURE_RELAXED;
    int result = sw_cuda.cuCtxPushCurrent_v2(gpu->context);
    if (result == 0)
        sw_cuda.cuThreadExchangeStreamCaptureMode(mode);
    return result;
}

int sw_driver_leave(int result, int mode)
{
    void *ours;
    sw_cuda.cuThreadExchangeStreamCaptureMode(&mode);
    sw_cuda.cuCtxPopCurrent_v2(&ours);
    return result;
}

sw_status_t sw_gpu_open_device(int device, sw_gpu_t **out)
{
    if (device < 0 || device >= MAX_GPUS)
        return sw_fail(SW_ERR_LIMIT, "only the first %d GPUs can be used", MAX_GPUS);
    sw_gpu_t *gpu = &gpus[device];
    sw_status_t status = SW_OK;
    pthread_mutex_lock(&gpus_lock);
    if (!gpu->stream) {
        gpu->device = device;
        int result = sw_cuda.cuDeviceGetPCIBusId(gpu->pci, sizeof gpu->pci, device);
        if (result == 0 && !gpu->context)
            result = sw_cuda.cuDevicePrimaryCtxRetain(&gpu->context, device);
        status = sw_driver_status(result, "open the GPU (a process worker needs its default "
                                          "compute mode, and memory for a context)");
        if (status == SW_OK)
            status = sw_gpu_stream_create(gpu, &gpu->stream);
    }
    pthread_mutex_unlock(&gpus_lock);
    if (status == SW_OK)
        *out = gpu;
    return status;
}

sw_status_t sw_gpu_open(const char *name, sw_gpu_t **gpu)
{
    int count = 0;
    if (sw_driver_load() != SW_OK)
        return SW_ERR_UNSUPPORTED;
    if (sw_driver_status(sw_cuda.cuInit(0), "find a GPU") != SW_OK ||
        sw_driver_status(sw_cuda.cuDeviceGetCount(&count), "count the GPUs") != SW_OK)
        return SW_ERR_UNSUPPORTED;

    int device = 0;
    uint64_t index;
    if (!name) {
        sw_cuda.cuCtxGetDevice(&device); /* fails if the thread has none, and leaves the first */
    } else if (strchr(name, ':')) {
        if (sw_cuda.cuDeviceGetByPCIBusId(&device, name) != 0)
            device = count;
    } else if (sw_parse_number("a GPU's index", name, 0, INT32_MAX, &index) == SW_OK) {
        device = (int)index;
    } else {
        return SW_ERR_INVALID;
    }
    if (device >= count)
        return sw_fail(SW_ERR_NOT_FOUND,
                       "there is no GPU %s among the %d that this process sees (see "
                       "CUDA_VISIBLE_DEVICES)",
                       name ? name : "0", count);
    return sw_gpu_open_device(device, gpu);
}

sw_status_t sw_gpu_select(const char *name, sw_gpu_info_t *info)
{
    sw_gpu_t *gpu = NULL;
    sw_status_t status = sw_gpu_open(name, &gpu);
    if (status != SW_OK || !gpu)
        return status;
    status = sw_driver_status(sw_cuda.cuCtxSetCurrent(gpu->context), "select the GPU");
    if (status != SW_OK || !info)
        return status;
    sw_gpu_info_t ours = {.index = gpu->device};
    memcpy(ours.pci, gpu->pci, sizeof ours.pci);
    sw_cuda.cuDeviceGetName(ours.name, sizeof ours.name, gpu->device);
    return sw_info_write(info, &ours, sizeof ours, "sw_gpu_info_t");
}
