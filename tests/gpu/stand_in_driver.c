/* The stand-in driver's GPUs and contexts. */
#include "stand_in.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

// NOLINTBEGIN(misc-unused-parameters)

static const char *const addresses[GPUS] = {"0000:3B:00.0", "0000:5E:00.0"};

atomic_int stand_in_kernels;
pthread_mutex_t stand_in_lock = PTHREAD_MUTEX_INITIALIZER;

/* A context is its GPU's index plus one. */
static _Thread_local int contexts[8], depth;

int current_device(void)
{
    return contexts[depth] ? contexts[depth] - 1 : 0;
}

/* clang-format off */
NOTHING(cuInit, unsigned flags)
NOTHING(cuCtxSetFlags, unsigned flags)
ANSWER(cuCtxGetFlags, unsigned *, 0)
ANSWER(cuDeviceGetAttribute, int *, 0, int attribute, int device)
ANSWER(cuDeviceGetCount, int *, GPUS)
ANSWER(cuCtxGetDevice, int *, current_device())
ANSWER(cuDeviceGetP2PAttribute, int *, 0, int attribute, int from, int to)
ANSWER(cuDevicePrimaryCtxRetain, void **, (void *)(intptr_t)(device + 1), int device)
ANSWER(cuCtxPopCurrent_v2, void **, (void *)(intptr_t)contexts[depth--])
/* clang-format on */

int cuCtxSetCurrent(void *context)
{
    contexts[depth] = (int)(intptr_t)context;
    return 0;
}

int cuCtxPushCurrent_v2(void *context)
{
    depth++;
    return cuCtxSetCurrent(context);
}

int cuGetErrorString(int result, const char **text)
{
    *text = result == CU_OUT_OF_MEMORY ? "out of memory" : "invalid argument";
    return 0;
}

int cuDeviceGetByPCIBusId(int *device, const char *pci)
{
    for (*device = 0; *device < GPUS; ++*device)
        if (strcasecmp(pci, addresses[*device]) == 0)
            return 0;
    return INVALID;
}

int cuDeviceGetPCIBusId(char *text, int capacity, int device)
{
    return snprintf(text, (size_t)capacity, "%s", addresses[device]) < 0;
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

// NOLINTEND(misc-unused-parameters)
