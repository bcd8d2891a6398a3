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

enum { CU_OUT_OF_MEMORY = 2, CU_PEER_ALREADY_ENABLED = 704 };
enum { CU_POINTER_MEMORY_TYPE = 2, CU_POINTER_DEVICE = 9 };
enum { CU_MEMORY_HOST = 1, CU_MEMORY_DEVICE = 2, CU_MEMORY_ANY = 4 };
enum { CU_PIN_PORTABLE = 1, CU_PIN_MAPPED = 2 };
enum { CU_STREAM_INDEPENDENT = 1, CU_IPC_ENABLE_PEER = 1, CU_PEER_NATIVE_ATOMICS = 3 };

#define SW_DRIVER_CALLS(X)                                                                         \
    X(cuInit, unsigned)                                                                            \
    X(cuGetErrorString, int, const char **)                                                        \
    X(cuDeviceGetCount, int *)                                                                     \
    X(cuDeviceGetByPCIBusId, int *, const char *)                                                  \
    X(cuDeviceGetPCIBusId, char *, int, int)                                                       \
    X(cuDeviceGetName, char *, int, int)                                                           \
    X(cuDeviceGetP2PAttribute, int *, int, int, int)                                               \
    X(cuDevicePrimaryCtxRetain, void **, int)                                                      \
    X(cuCtxGetDevice, int *)                                                                       \
    X(cuCtxSetCurrent, void *)                                                                     \
    X(cuCtxPushCurrent_v2, void *)                                                                 \
    X(cuCtxPopCurrent_v2, void **)                                                                 \
    X(cuCtxSynchronize, void)                                                                      \
    X(cuCtxEnablePeerAccess, void *, unsigned)                                                     \
    X(cuPointerGetAttributes, unsigned, int *, void **, uint64_t)                                  \
    X(cuMemAlloc_v2, uint64_t *, size_t)                                                           \
    X(cuMemFree_v2, uint64_t)                                                                      \
    X(cuMemGetAddressRange_v2, uint64_t *, size_t *, uint64_t)                                     \
    X(cuMemHostRegister_v2, void *, size_t, unsigned)                                              \
    X(cuMemHostUnregister, void *)                                                                 \
    X(cuMemHostGetDevicePointer_v2, uint64_t *, void *, unsigned)                                  \
    X(cuIpcGetMemHandle, sw_ipc_handle_t *, uint64_t)                                              \
    X(cuIpcOpenMemHandle_v2, uint64_t *, sw_ipc_handle_t, unsigned)                                \
    X(cuIpcCloseMemHandle, uint64_t)                                                               \
    X(cuStreamCreate, void **, unsigned)                                                           \
    X(cuStreamDestroy_v2, void *)                                                                  \
    X(cuStreamIsCapturing, void *, int *)                                                          \
    X(cuStreamSynchronize, void *)                                                                 \
    X(cuStreamBatchMemOp_v2, void *, unsigned, sw_gpu_step_t *, unsigned)                          \
    X(cuMemsetD8Async, uint64_t, unsigned char, size_t, void *)                                    \
    X(cuMemcpy2DAsync_v2, const sw_rows_t *, void *)                                               \
    X(cuMemcpyAsync, uint64_t, uint64_t, size_t, void *)

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration
#define SW_DRIVER_FIELD(name, ...) int (*name)(__VA_ARGS__);
    SW_DRIVER_CALLS(SW_DRIVER_FIELD)
} sw_driver_t;

/* Whole once sw_driver_load() has succeeded. */
extern sw_driver_t sw_cuda;

struct sw_gpu {
    int device;
    void *context;
    void *stream; /* for setting memory up */
    char pci[24];
};

sw_status_t sw_driver_load(void);
bool sw_driver_present(void); /* in this process already, whoever loaded it */

/* SW_OK for zero; otherwise "cannot `what`", with the driver's reason. */
sw_status_t sw_driver_status(int result, const char *what);

sw_status_t sw_gpu_open_device(int device, sw_gpu_t **gpu);

#endif
