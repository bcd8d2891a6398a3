/* Stands in for libcuda.so.1, so that all but the GPU itself is tested on any machine. It has two
 * GPUs, whose "memory" is shared memory that CPU threads can use. A stream does nothing until it is
 * waited for, so a missing wait shows as wrong data. */
#ifndef TESTS_GPU_STAND_IN_H
#define TESTS_GPU_STAND_IN_H

#include "memory/gpu/driver.h"

#include <pthread.h>
#include <stdatomic.h>

/* What the tests call, beside what the library does. */
#define TEST_CALLS(X)                                                                              \
    X(cuMemCreate, uint64_t *, size_t, const int *, uint64_t)                                      \
    X(cuMemPoolCreate, void **, const int *)                                                       \
    X(cuMemAllocFromPoolAsync, uint64_t *, size_t, void *, void *)                                 \
    X(cuMemAllocAsync, uint64_t *, size_t, void *)                                                 \
    X(cuMemAllocManaged, uint64_t *, size_t, unsigned)                                             \
    X(cuStreamBeginCapture_v2, void *, int)                                                        \
    X(cuStreamEndCapture, void *, void **)                                                         \
    X(cuGraphInstantiateWithFlags, void **, void *, uint64_t)                                      \
    X(cuGraphLaunch, void *, void *)                                                               \
    X(cuGraphDestroy, void *)                                                                      \
    X(cuGraphExecDestroy, void *)

#pragma GCC visibility push(default)
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration
#define DECLARE(name, ...) int name(__VA_ARGS__);
SW_DRIVER_CALLS(DECLARE)
SW_DRIVER_LATER_CALLS(DECLARE)
TEST_CALLS(DECLARE)

/* The threads that stand in for kernels count themselves here. */
extern atomic_int stand_in_kernels;
#pragma GCC visibility pop

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { INVALID = 1, GPUS = 2, CAPTURE_UNSUPPORTED = 900, CAPTURE_INVALIDATED };

extern pthread_mutex_t stand_in_lock;

int current_device(void);

/* For a call that ruins a capture, unless the thread's mode is relaxed. */
int check_capture(void);

/* Whether the current GPU may touch that address. */
bool reachable(uint64_t address);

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

#endif
