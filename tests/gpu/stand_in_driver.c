/* Stands in for libcuda.so.1, so that all but the GPU itself is tested on any machine. Its "GPU
 * memory" is shared memory that CPU threads can use. A stream does nothing until it is waited for,
 * so a missing wait shows as wrong data. */
#include "memory/gpu/driver.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#pragma GCC visibility push(default)
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration
#define DECLARE(name, ...) int name(__VA_ARGS__);
SW_DRIVER_CALLS(DECLARE)

/* The threads that stand in for kernels count themselves here. */
atomic_int stand_in_kernels;
#pragma GCC visibility pop

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

enum { INVALID = 1, MAX_RANGES = 256, COPY = 100, CLEAR };

#define PCI "0000:3B:00.0"

typedef struct {
    uint64_t base, length;
    int kind, fd, pid;
} range_t;

typedef struct {
    size_t count;
    sw_gpu_step_t *steps;
} stream_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static range_t ranges[MAX_RANGES];

/* Finds the range at an address, or with zero a free entry; and replaces it, unless `next` is NULL.
 */
static range_t swap_range(uint64_t address, const range_t *next)
{
    range_t found = {0};
    pthread_mutex_lock(&lock);
    for (range_t *range = ranges; range < ranges + MAX_RANGES; range++) {
        if (address ? address - range->base < range->length : range->length == 0) {
            found = *range;
            *range = next ? *next : found;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static int map_file(int fd, uint64_t length, uint64_t *address)
{
    void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return CU_OUT_OF_MEMORY;
    *address = (uintptr_t)memory;
    swap_range(0, &(range_t){*address, length, CU_MEMORY_DEVICE, fd, getpid()});
    return 0;
}

#define NOTHING(name, ...)                                                                         \
    int name(__VA_ARGS__)                                                                          \
    {                                                                                              \
        return 0;                                                                                  \
    }
#define ANSWER(name, type, value, ...)                                                             \
    int name(type answer, ##__VA_ARGS__)                                                           \
    {                                                                                              \
        *answer = value;                                                                           \
        return 0;                                                                                  \
    }

/* clang-format off */
NOTHING(cuInit, unsigned flags)
NOTHING(cuCtxSetCurrent, void *context)
NOTHING(cuCtxPushCurrent_v2, void *context)
NOTHING(cuCtxPopCurrent_v2, void **context)
NOTHING(cuCtxEnablePeerAccess, void *context, unsigned flags)
NOTHING(cuStreamIsCapturing, void *stream, int *capturing)
ANSWER(cuDeviceGetCount, int *, 1)
ANSWER(cuCtxGetDevice, int *, 0)
ANSWER(cuDeviceGetP2PAttribute, int *, 0, int attribute, int from, int to)
ANSWER(cuDevicePrimaryCtxRetain, void **, ranges, int device)
ANSWER(cuMemHostGetDevicePointer_v2, uint64_t *, (uintptr_t)host, void *host, unsigned flags)
ANSWER(cuStreamCreate, void **, calloc(1, sizeof(stream_t)), unsigned flags)
/* clang-format on */

int cuGetErrorString(int result, const char **text)
{
    *text = result == CU_OUT_OF_MEMORY ? "out of memory" : "invalid argument";
    return 0;
}

int cuDeviceGetByPCIBusId(int *device, const char *pci)
{
    *device = 0;
    return strcasecmp(pci, PCI) == 0 ? 0 : INVALID;
}

int cuDeviceGetPCIBusId(char *text, int capacity, int device)
{
    return snprintf(text, (size_t)capacity, PCI) < 0;
}

int cuDeviceGetName(char *text, int capacity, int device)
{
    return snprintf(text, (size_t)capacity, "no GPU, but a stand-in") < 0;
}

int cuCtxSynchronize(void)
{
    while (stand_in_kernels > 0)
        usleep(200);
    return 0;
}

/* ---- Memory ------------------------------------------------------------------------------- */

int cuPointerGetAttributes(unsigned count, int *asked, void **answers, uint64_t address)
{
    for (unsigned i = 0; i < count; i++)
        *(int *)answers[i] =
            asked[i] == CU_POINTER_MEMORY_TYPE ? swap_range(address, NULL).kind : 0;
    return 0;
}

int cuMemAlloc_v2(uint64_t *address, size_t length)
{
    if (length > 1ull << 36)
        return CU_OUT_OF_MEMORY;
    int fd = memfd_create("stand-in-gpu", MFD_CLOEXEC);
    if (ftruncate(fd, (off_t)length) != 0 || map_file(fd, length, address) != 0)
        return CU_OUT_OF_MEMORY;
    memset((void *)*address, 0xdd, length < 4096 ? length : 4096); /* it does not come zeroed */
    return 0;
}

int cuMemFree_v2(uint64_t address)
{
    range_t range = swap_range(address, &(range_t){0});
    return munmap((void *)range.base, range.length) || close(range.fd);
}

int cuMemGetAddressRange_v2(uint64_t *base, size_t *length, uint64_t address)
{
    range_t range = swap_range(address, NULL);
    *base = range.base;
    *length = range.length;
    return range.kind == CU_MEMORY_DEVICE ? 0 : INVALID;
}

int cuMemHostRegister_v2(void *address, size_t length, unsigned flags)
{
    return swap_range(0, &(range_t){(uintptr_t)address, length, CU_MEMORY_HOST, -1, 0}).kind;
}

int cuMemHostUnregister(void *address)
{
    return swap_range((uintptr_t)address, &(range_t){0}).kind == CU_MEMORY_HOST ? 0 : INVALID;
}

int cuIpcGetMemHandle(sw_ipc_handle_t *handle, uint64_t address)
{
    range_t range = swap_range(address, NULL);
    memcpy(handle, &range, sizeof range);
    return 0;
}

int cuIpcOpenMemHandle_v2(uint64_t *address, sw_ipc_handle_t handle, unsigned flags)
{
    range_t range;
    char path[64];
    memcpy(&range, &handle, sizeof range);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", range.pid, range.fd);
    int fd = range.pid == getpid() ? -1 : open(path, O_RDWR | O_CLOEXEC);
    return fd < 0 ? INVALID : map_file(fd, range.length, address);
}

int cuIpcCloseMemHandle(uint64_t address)
{
    return cuMemFree_v2(address);
}

/* ---- Streams ------------------------------------------------------------------------------ */

int cuStreamBatchMemOp_v2(void *handle, unsigned count, sw_gpu_step_t *steps, unsigned flags)
{
    stream_t *stream = handle;
    pthread_mutex_lock(&lock);
    sw_gpu_step_t *all = reallocarray(stream->steps, stream->count + count, sizeof *steps);
    if (!all)
        abort();
    memcpy(all + stream->count, steps, count * sizeof *steps);
    *stream = (stream_t){stream->count + count, all};
    pthread_mutex_unlock(&lock);
    return 0;
}

int cuMemsetD8Async(uint64_t address, unsigned char byte, size_t length, void *stream)
{
    return cuStreamBatchMemOp_v2(stream, 1, &(sw_gpu_step_t){CLEAR, address, byte, length, {0}}, 0);
}

int cuMemcpyAsync(uint64_t to, uint64_t from, size_t length, void *stream)
{
    return cuStreamBatchMemOp_v2(stream, 1, &(sw_gpu_step_t){COPY, to, from, length, {0}}, 0);
}

int cuMemcpy2DAsync_v2(const sw_rows_t *rows, void *stream)
{
    for (uint64_t y = 0; y < rows->height; y++)
        cuMemcpyAsync(rows->to.address + y * rows->to.pitch,
                      rows->from.address + y * rows->from.pitch, rows->width, stream);
    return 0;
}

static void take_step(sw_gpu_step_t step)
{
    void *address = (void *)step.address;
    if (step.kind == COPY)
        memcpy(address, (void *)step.value, step.flags);
    else if (step.kind == CLEAR)
        memset(address, (int)step.value, step.flags);
    else if (step.kind == SW_GPU_WRITE_64)
        *(_Atomic uint64_t *)address = step.value;
    else
        while (*(_Atomic uint64_t *)address < step.value)
            usleep(50);
}

int cuStreamSynchronize(void *handle)
{
    pthread_mutex_lock(&lock);
    stream_t due = *(stream_t *)handle;
    *(stream_t *)handle = (stream_t){0};
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < due.count; i++)
        take_step(due.steps[i]);
    free(due.steps);
    return 0;
}

int cuStreamDestroy_v2(void *stream)
{
    cuStreamSynchronize(stream);
    free(stream);
    return 0;
}

// NOLINTEND(misc-unused-parameters)
