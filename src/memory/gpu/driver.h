/* The part of the CUDA driver's interface that we use, declared here so that no build needs its
 * headers. Every call returns zero or an error code; devices are ints and addresses are numbers. */
#ifndef SW_MEMORY_GPU_DRIVER_H
#define SW_MEMORY_GPU_DRIVER_H

#include "memory/gpu/gpu.h"

typedef struct {
    uint8_t bytes[64];
} sw_ipc_handle_t;

typedef struct {
    struct {
        uint64_t x, y, memory, host, address, array, pitch;
    } from, to;
    uint64_t width, height;
} sw_rows_t;

typedef struct {
    int location, device, flags;
} sw_gpu_access_t;

enum { CU_OUT_OF_MEMORY = 2, CU_NOT_READY = 600, CU_PEER_ALREADY_ENABLED = 704 };
enum {
    CU_POINTER_MEMORY_TYPE = 2,
    CU_POINTER_SYNC_MEMOPS = 6,
    CU_POINTER_MANAGED = 8,
    CU_POINTER_DEVICE = 9,
    CU_POINTER_HANDLE_TYPES = 14,
    CU_POINTER_POOL = 17
};
enum { CU_HANDLE_FD = 1, CU_LOCATION_DEVICE = 1, CU_READ_WRITE = 3 };
enum { CU_DEVICE_MPS_ENABLED = 133, CU_CONTEXT_SYNC_MEMOPS = 0x80, CU_EVENT_UNTIMED = 2 };
enum { CU_CAPTURE_RELAXED = 2, CU_OBJECT_UNSYNCHRONIZED = 1, CU_OBJECT_MOVE = 1 };
enum { CU_MEMORY_HOST = 1, CU_MEMORY_DEVICE = 2, CU_MEMORY_ANY = 4 };
enum { CU_PIN_PORTABLE = 1, CU_PIN_MAPPED = 2 };
enum { CU_STREAM_INDEPENDENT = 1, CU_IPC_ENABLE_PEER = 1, CU_PEER_NATIVE_ATOMICS = 3 };

#define SW_DRIVER_CALLS(X)                                                                         \
    X(cuInit, unsigned)                                                                            \
    X(cuGetErrorString, int, const char **)                                                        \
    X(cuDeviceGetCount, int *)                                                                     \
    X(cuDeviceGetByPCIBusId, int *, const char *)                                                  \
    X(cuDeviceGetPCIBusId, char *, int, int)                                                       \
    X(cuDeviceGetAttribute, int *, int, int)                                                       \
    X(cuDeviceGetName, char *, int, int)                                                           \
    X(cuDeviceGetP2PAttribute, int *, int, int, int)                                               \
    X(cuDevicePrimaryCtxRetain, void **, int)                                                      \
    X(cuCtxGetDevice, int *)                                                                       \
    X(cuCtxGetFlags, unsigned *)                                                                   \
    X(cuCtxSetCurrent, void *)                                                                     \
    X(cuCtxPushCurrent_v2, void *)                                                                 \
    X(cuCtxPopCurrent_v2, void **)                                                                 \
    X(cuCtxSynchronize, void)                                                                      \
    X(cuCtxEnablePeerAccess, void *, unsigned)                                                     \
    X(cuPointerGetAttributes, unsigned, int *, void **, uint64_t)                                  \
    X(cuPointerSetAttribute, const void *, int, uint64_t)                                          \
    X(cuMemAlloc_v2, uint64_t *, size_t)                                                           \
    X(cuMemFree_v2, uint64_t)                                                                      \
    X(cuMemGetAddressRange_v2, uint64_t *, size_t *, uint64_t)                                     \
    X(cuMemHostRegister_v2, void *, size_t, unsigned)                                              \
    X(cuMemHostUnregister, void *)                                                                 \
    X(cuMemHostGetDevicePointer_v2, uint64_t *, void *, unsigned)                                  \
    X(cuIpcGetMemHandle, sw_ipc_handle_t *, uint64_t)                                              \
    X(cuIpcOpenMemHandle_v2, uint64_t *, sw_ipc_handle_t, unsigned)                                \
    X(cuIpcCloseMemHandle, uint64_t)                                                               \
    X(cuMemRetainAllocationHandle, uint64_t *, uint64_t)                                           \
    X(cuMemRelease, uint64_t)                                                                      \
    X(cuMemExportToShareableHandle, int *, uint64_t, int, uint64_t)                                \
    X(cuMemImportFromShareableHandle, uint64_t *, intptr_t, int)                                   \
    X(cuMemAddressReserve, uint64_t *, size_t, size_t, uint64_t, uint64_t)                         \
    X(cuMemAddressFree, uint64_t, size_t)                                                          \
    X(cuMemMap, uint64_t, size_t, size_t, uint64_t, uint64_t)                                      \
    X(cuMemUnmap, uint64_t, size_t)                                                                \
    X(cuMemSetAccess, uint64_t, size_t, const sw_gpu_access_t *, size_t)                           \
    X(cuMemPoolExportToShareableHandle, int *, void *, int, uint64_t)                              \
    X(cuMemPoolImportFromShareableHandle, void **, intptr_t, int, uint64_t)                        \
    X(cuMemPoolExportPointer, sw_ipc_handle_t *, uint64_t)                                         \
    X(cuMemPoolImportPointer, uint64_t *, void *, sw_ipc_handle_t *)                               \
    X(cuMemPoolSetAccess, void *, const sw_gpu_access_t *, size_t)                                 \
    X(cuMemPoolDestroy, void *)                                                                    \
    X(cuStreamCreate, void **, unsigned)                                                           \
    X(cuStreamDestroy_v2, void *)                                                                  \
    X(cuStreamGetCaptureInfo_v2, void *, int *, uint64_t *, void **, const void **, size_t *)      \
    X(cuThreadExchangeStreamCaptureMode, int *)                                                    \
    X(cuUserObjectCreate, void **, void *, void (*)(void *), unsigned, unsigned)                   \
    X(cuUserObjectRelease, void *, unsigned)                                                       \
    X(cuGraphRetainUserObject, void *, void *, unsigned, unsigned)                                 \
    X(cuEventCreate, void **, unsigned)                                                            \
    X(cuEventDestroy_v2, void *)                                                                   \
    X(cuEventRecord, void *, void *)                                                               \
    X(cuEventQuery, void *)                                                                        \
    X(cuModuleLoadData, void **, const void *)                                                     \
    X(cuModuleGetFunction, void **, void *, const char *)                                          \
    X(cuLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,          \
      unsigned, void *, void **, void **)                                                          \
    X(cuStreamQuery, void *)                                                                       \
    X(cuStreamSynchronize, void *)                                                                 \
    X(cuStreamBatchMemOp_v2, void *, unsigned, sw_gpu_step_t *, unsigned)                          \
    X(cuMemsetD8Async, uint64_t, unsigned char, size_t, void *)                                    \
    X(cuMemcpy2DAsync_v2, const sw_rows_t *, void *)                                               \
    X(cuMemcpyAsync, uint64_t, uint64_t, size_t, void *)

/* These came with CUDA 12.1 and 12.5, and are NULL in an older driver. */
#define SW_DRIVER_LATER_CALLS(X)                                                                   \
    X(cuCtxSetFlags, unsigned)                                                                     \
    X(cuCtxRecordEvent, void *, void *)

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration
#define SW_DRIVER_FIELD(name, ...) int (*name)(__VA_ARGS__);
    SW_DRIVER_CALLS(SW_DRIVER_FIELD)
    SW_DRIVER_LATER_CALLS(SW_DRIVER_FIELD)
} sw_driver_t;

/* Whole once sw_driver_load() has succeeded. */
extern sw_driver_t sw_cuda;

struct sw_gpu {
    int device;
    void *context;
    void *stream; /* for setting memory up */
    char pci[24];
    void *copy_list, *store_words; /* a worker process's kernels, or NULL */
    bool kernels_tried;
#ifndef __cplusplus
    _Atomic bool streams_wait; /* see sw_gpu_note_waiting() */
    _Atomic bool has_copier;
#endif
};

/* The result of one driver call in the GPU's context. It is made in the relaxed mode of capture:
 * in the usual one, most calls from any thread would ruin a graph that the program is capturing. */
#define SW_ON(gpu, call)                                                                           \
    ({                                                                                             \
        int mode_;                                                                                 \
        sw_driver_enter(gpu, &mode_) ?: sw_driver_leave(sw_cuda.call, mode_);                      \
    })

int sw_driver_enter(const sw_gpu_t *gpu, int *mode);
int sw_driver_leave(int result, int mode);

sw_status_t sw_driver_load(void);
bool sw_driver_present(void); /* in this process already, whoever loaded it */

/* SW_OK for zero; otherwise "cannot `what`", with the driver's reason. */
sw_status_t sw_driver_status(int result, const char *what);

sw_status_t sw_gpu_open_device(int device, sw_gpu_t **gpu);

#endif
