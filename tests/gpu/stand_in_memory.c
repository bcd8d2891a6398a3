/* The stand-in driver's memory. Each allocation or chunk is a memfd. As with the real driver,
 * freeing, unpinning and closing wait for running kernels. */
#include "stand_in.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// NOLINTBEGIN(misc-unused-parameters)

enum { MAX_RANGES = 256, MAX_POOLS = 16 };
enum { PINNED = 1, PLAIN, CHUNK, POOLED, MANAGED };

typedef struct {
    uint64_t base, length;
    int kind, fd, pid;
    int device, handle_types;
    unsigned access; /* of a chunk: a bit for each GPU */
    struct pool *pool;
} range_t;

typedef struct pool {
    int handle_types;
    atomic_uint access;
    atomic_bool exported;
} pool_t;

typedef struct {
    int fd, handle_types;
} chunk_t;

static range_t ranges[MAX_RANGES];
static pool_t pools[MAX_POOLS]; /* the first is the default one */
static atomic_uint pool_count = 1, peer_access;

/* Finds the range at an address, or with zero a free entry; and replaces it, unless `next` is NULL.
 */
static range_t swap_range(uint64_t address, const range_t *next)
{
    range_t found = {0};
    pthread_mutex_lock(&stand_in_lock);
    for (range_t *range = ranges; range < ranges + MAX_RANGES; range++) {
        if (address ? address - range->base < range->length : range->length == 0) {
            found = *range;
            *range = next ? *next : found;
            break;
        }
    }
    pthread_mutex_unlock(&stand_in_lock);
    return found;
}

bool reachable(uint64_t address)
{
    range_t range = swap_range(address, NULL);
    unsigned access = range.kind == PLAIN ? peer_access : range.pool ? range.pool->access : ~0u;
    access = range.kind == CHUNK ? range.access : access | 1u << range.device;
    return access >> current_device() & 1;
}

/* At `range.base`, if that is not zero. */
static int map_range(range_t range, uint64_t *address)
{
    void *memory = mmap((void *)range.base, range.length, PROT_READ | PROT_WRITE,
                        MAP_SHARED | (range.base ? MAP_FIXED : 0), range.fd, 0);
    if (memory == MAP_FAILED)
        return CU_OUT_OF_MEMORY;
    *address = range.base = (uintptr_t)memory;
    range.pid = getpid();
    range.device = current_device();
    swap_range(0, &range);
    return 0;
}

static int make_file(size_t length)
{
    int fd = memfd_create("stand-in-gpu", MFD_CLOEXEC);
    return ftruncate(fd, (off_t)length) == 0 ? fd : -1;
}

static int allocate(uint64_t *address, size_t length, int kind, pool_t *pool)
{
    if (length > 1ull << 36)
        return CU_OUT_OF_MEMORY;
    range_t range = {.length = length, .kind = kind, .fd = make_file(length), .pool = pool};
    range.handle_types = pool ? pool->handle_types : 0;
    int result = check_capture() ?: map_range(range, address);
    if (result == 0) /* it does not come zeroed */
        memset((void *)*address, 0xdd, length < 4096 ? length : 4096);
    return result;
}

static int make_token(sw_ipc_handle_t *token, uint64_t address, int kind)
{
    range_t range = swap_range(address, NULL);
    memcpy(token, &range, sizeof range);
    return range.kind == kind ? 0 : INVALID;
}

static int open_token(const sw_ipc_handle_t *token, pool_t *pool, uint64_t *address)
{
    range_t range;
    char path[64];
    memcpy(&range, token, sizeof range);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", range.pid, range.fd);
    int fd = range.pid == getpid() ? -1 : open(path, O_RDWR | O_CLOEXEC);
    range = (range_t){.length = range.length, .kind = range.kind, .fd = fd, .pool = pool};
    return fd < 0 ? INVALID : map_range(range, address);
}

/* clang-format off */
NOTHING(cuPointerSetAttribute, const void *value, int attribute, uint64_t address)
NOTHING(cuMemPoolDestroy, void *pool)
ANSWER(cuMemHostGetDevicePointer_v2, uint64_t *, (uintptr_t)host, void *host, unsigned flags)
/* clang-format on */

int cuPointerGetAttributes(unsigned count, int *asked, void **answers, uint64_t address)
{
    range_t range = swap_range(address, NULL);
    for (unsigned i = 0; i < count; i++) {
        if (asked[i] == CU_POINTER_POOL)
            *(void **)answers[i] = range.pool;
        else
            *(int *)answers[i] = asked[i] == CU_POINTER_DEVICE         ? range.device
                                 : asked[i] == CU_POINTER_MANAGED      ? range.kind == MANAGED
                                 : asked[i] == CU_POINTER_HANDLE_TYPES ? range.handle_types
                                 : range.kind > PINNED                 ? CU_MEMORY_DEVICE
                                                                       : range.kind;
    }
    return 0;
}

int cuMemGetAddressRange_v2(uint64_t *base, size_t *length, uint64_t address)
{
    range_t range = swap_range(address, NULL);
    *base = range.base;
    *length = range.length;
    return range.kind > PINNED ? 0 : INVALID;
}

int cuMemHostRegister_v2(void *address, size_t length, unsigned flags)
{
    return check_capture()
               ?: swap_range(0, &(range_t){.base = (uintptr_t)address, length, PINNED}).kind;
}

int cuMemHostUnregister(void *address)
{
    cuCtxSynchronize();
    return swap_range((uintptr_t)address, &(range_t){0}).kind == PINNED ? 0 : INVALID;
}

/* ---- Plain and managed allocations -------------------------------------------------------- */

int cuMemAlloc_v2(uint64_t *address, size_t length)
{
    return allocate(address, length, PLAIN, NULL);
}

int cuMemAllocManaged(uint64_t *address, size_t length, unsigned flags)
{
    return allocate(address, length, MANAGED, NULL);
}

int cuMemFree_v2(uint64_t address)
{
    cuCtxSynchronize();
    range_t range = swap_range(address, &(range_t){0});
    return munmap((void *)range.base, range.length) || close(range.fd);
}

int cuCtxEnablePeerAccess(void *context, unsigned flags)
{
    peer_access |= 1u << current_device();
    return 0;
}

int cuIpcGetMemHandle(sw_ipc_handle_t *handle, uint64_t address)
{
    return make_token(handle, address, PLAIN);
}

int cuIpcOpenMemHandle_v2(uint64_t *address, sw_ipc_handle_t handle, unsigned flags)
{
    return open_token(&handle, NULL, address);
}

int cuIpcCloseMemHandle(uint64_t address)
{
    return cuMemFree_v2(address);
}

/* ---- Chunks ------------------------------------------------------------------------------- */

static int make_chunk(uint64_t *handle, int fd, int handle_types)
{
    chunk_t *chunk = malloc(sizeof *chunk);
    if (!chunk)
        abort();
    *chunk = (chunk_t){fd, handle_types};
    *handle = (uintptr_t)chunk;
    return 0; // NOLINT(clang-analyzer-unix.Malloc): the handle is the pointer
}

static int duplicate(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

/* Properties of both kinds have the handle types second. */
int cuMemCreate(uint64_t *handle, size_t length, const int *properties, uint64_t flags)
{
    return make_chunk(handle, make_file(length), properties[1]);
}

int cuMemRetainAllocationHandle(uint64_t *handle, uint64_t address)
{
    range_t range = swap_range(address, NULL);
    return range.kind == CHUNK ? make_chunk(handle, duplicate(range.fd), range.handle_types)
                               : INVALID;
}

int cuMemRelease(uint64_t handle)
{
    close(((chunk_t *)handle)->fd);
    free((void *)handle);
    return 0;
}

int cuMemExportToShareableHandle(int *fd, uint64_t handle, int type, uint64_t flags)
{
    const chunk_t *chunk = (chunk_t *)handle;
    return chunk->handle_types & type ? (*fd = duplicate(chunk->fd)) < 0 : INVALID;
}

/* What was imported cannot be exported again. */
int cuMemImportFromShareableHandle(uint64_t *handle, intptr_t fd, int type)
{
    return make_chunk(handle, duplicate((int)fd), 0);
}

int cuMemAddressReserve(uint64_t *address, size_t length, size_t alignment, uint64_t hint,
                        uint64_t flags)
{
    *address = (uintptr_t)mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return *address == (uintptr_t)MAP_FAILED;
}

int cuMemAddressFree(uint64_t address, size_t length)
{
    return munmap((void *)address, length);
}

int cuMemMap(uint64_t address, size_t length, size_t offset, uint64_t handle, uint64_t flags)
{
    const chunk_t *chunk = (chunk_t *)handle;
    struct stat file;
    if (fstat(chunk->fd, &file) != 0 || (size_t)file.st_size != length)
        return INVALID;
    return map_range((range_t){address, length, CHUNK, duplicate(chunk->fd),
                               .handle_types = chunk->handle_types},
                     &address);
}

int cuMemUnmap(uint64_t address, size_t length)
{
    for (uint64_t end = address + length; address < end;) {
        range_t range = swap_range(address, &(range_t){0});
        if (range.kind != CHUNK || mprotect((void *)address, range.length, PROT_NONE) != 0)
            return INVALID;
        close(range.fd);
        address += range.length;
    }
    return 0;
}

int cuMemSetAccess(uint64_t address, size_t length, const sw_gpu_access_t *access, size_t count)
{
    for (uint64_t end = address + length; address < end;) {
        range_t range = swap_range(address, NULL);
        if (range.kind != CHUNK || range.base != address)
            return INVALID;
        range.access |= 1u << access->device;
        address += swap_range(address, &range).length;
    }
    return 0;
}

/* ---- Pools -------------------------------------------------------------------------------- */

int cuMemPoolCreate(void **pool, const int *properties)
{
    pool_t *made = *pool = &pools[1 + pool_count++ % (MAX_POOLS - 1)];
    made->handle_types = properties[1];
    made->access = 0;
    return 0;
}

int cuMemAllocFromPoolAsync(uint64_t *address, size_t length, void *pool, void *stream)
{
    return allocate(address, length, POOLED, pool);
}

int cuMemAllocAsync(uint64_t *address, size_t length, void *stream)
{
    return allocate(address, length, POOLED, &pools[0]);
}

int cuMemPoolSetAccess(void *pool, const sw_gpu_access_t *access, size_t count)
{
    ((pool_t *)pool)->access |= 1u << access->device;
    return 0;
}

int cuMemPoolExportToShareableHandle(int *fd, void *pool, int type, uint64_t flags)
{
    ((pool_t *)pool)->exported = true;
    return ((pool_t *)pool)->handle_types & type ? (*fd = make_file(0)) < 0 : INVALID;
}

int cuMemPoolImportFromShareableHandle(void **pool, intptr_t fd, int type, uint64_t flags)
{
    return fcntl((int)fd, F_GETFD) < 0 ? INVALID : cuMemPoolCreate(pool, (int[]){0, 0});
}

int cuMemPoolExportPointer(sw_ipc_handle_t *token, uint64_t address)
{
    const pool_t *pool = swap_range(address, NULL).pool;
    return pool && pool->exported ? make_token(token, address, POOLED) : INVALID;
}

int cuMemPoolImportPointer(uint64_t *address, void *pool, sw_ipc_handle_t *token)
{
    return open_token(token, pool, address);
}

// NOLINTEND(misc-unused-parameters)
