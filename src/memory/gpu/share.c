#include "memory/gpu/share.h"

#include "base/error.h"
#include "base/list.h"
#include "base/system.h"
#include "base/util.h"
#include "memory/gpu/driver.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

/* A pid alone could be another namespace's too. The kernel gives each program random bytes, which
 * a forked child inherits. */
static uint64_t this_process(void)
{
    return sw_hash((const void *)getauxval(AT_RANDOM), 16) + (uint64_t)getpid();
}

static sw_gpu_access_t access_for(const sw_gpu_t *gpu)
{
    return (sw_gpu_access_t){CU_LOCATION_DEVICE, gpu->device, CU_READ_WRITE};
}

/* ---- The owner ---------------------------------------------------------------------------- */

static bool is_chunk(sw_gpu_t *gpu, uint64_t address)
{
    uint64_t chunk;
    return SW_ON(gpu, cuMemRetainAllocationHandle(&chunk, address)) == 0 &&
           SW_ON(gpu, cuMemRelease(chunk)) == 0;
}

/* False unless one allocation, or chunks without a gap, hold the whole range. */
static bool measure(sw_gpu_t *gpu, sw_gpu_extent_t *extent, size_t length)
{
    uint64_t base = 0;
    size_t size = 0;
    if (SW_ON(gpu, cuMemGetAddressRange_v2(&base, &size, extent->address)) != 0)
        return false;
    extent->offset = extent->address - base;
    extent->size = size;
    extent->allocator = is_chunk(gpu, base) ? SW_GPU_CHUNKS : SW_GPU_PLAIN;
    for (; !sw_within(extent->offset, length, extent->size); extent->size += size) {
        uint64_t next = base + extent->size;
        if (extent->allocator != SW_GPU_CHUNKS || !is_chunk(gpu, next) ||
            SW_ON(gpu, cuMemGetAddressRange_v2(&next, &size, next)) != 0)
            return false;
    }
    return true;
}

/* Or such a call could return with its work still queued behind a kernel, and a put would send the
 * old bytes. Chunks have no such attribute, so for them it is set on the whole context. */
static void make_synchronous(sw_gpu_t *gpu, uint64_t address)
{
    unsigned flags = 0;
    if (SW_ON(gpu, cuPointerSetAttribute(&(unsigned){1}, CU_POINTER_SYNC_MEMOPS, address)) != 0 &&
        sw_cuda.cuCtxSetFlags && SW_ON(gpu, cuCtxGetFlags(&flags)) == 0 &&
        !(flags & CU_CONTEXT_SYNC_MEMOPS))
        (void)SW_ON(gpu, cuCtxSetFlags(flags | CU_CONTEXT_SYNC_MEMOPS));
}

static int export_pool(sw_gpu_t *gpu, const sw_gpu_extent_t *extent, int *fd)
{
    return SW_ON(gpu, cuMemPoolExportToShareableHandle(fd, (void *)(uintptr_t)extent->pool,
                                                       CU_HANDLE_FD, 0));
}

/* The driver gives a token only for a pool that has been exported. */
static bool make_pool_token(sw_gpu_t *gpu, const sw_gpu_extent_t *extent, sw_ipc_handle_t *token)
{
    int fd = -1;
    bool made = export_pool(gpu, extent, &fd) == 0 &&
                SW_ON(gpu, cuMemPoolExportPointer(token, extent->address - extent->offset)) == 0;
    sw_close(&fd);
    return made;
}

sw_status_t sw_gpu_describe(sw_gpu_t *gpu, const void *address, size_t length, bool for_others,
                            sw_gpu_extent_t *extent)
{
    *extent = (sw_gpu_extent_t){.process = this_process(), .address = (uintptr_t)address};
    memcpy(extent->pci, gpu->pci, sizeof extent->pci);
    if (!measure(gpu, extent, length))
        return sw_fail(SW_ERR_RANGE,
                       "the %zu bytes at %p are not within one GPU allocation, nor in chunks that "
                       "are mapped side by side",
                       length, address);
    make_synchronous(gpu, extent->address);

    uint64_t base = extent->address - extent->offset;
    uint64_t managed = 0;
    uint64_t handle_types = 0;
    int asked[] = {CU_POINTER_POOL, CU_POINTER_MANAGED, CU_POINTER_HANDLE_TYPES};
    void *answers[] = {&extent->pool, &managed, &handle_types};
    (void)SW_ON(gpu, cuPointerGetAttributes(sw_count(asked), asked, answers, base));
    sw_ipc_handle_t token = {0};
    if (extent->allocator == SW_GPU_CHUNKS) {
        extent->shareable = for_others && (handle_types & CU_HANDLE_FD);
    } else if (extent->pool) {
        extent->allocator = SW_GPU_POOLED;
        extent->shareable =
            for_others && (handle_types & CU_HANDLE_FD) && make_pool_token(gpu, extent, &token);
    } else if (managed) {
        extent->allocator = SW_GPU_MANAGED;
    } else {
        extent->shareable = for_others && SW_ON(gpu, cuIpcGetMemHandle(&token, base)) == 0;
    }
    memcpy(extent->token, &token, sizeof token);
    return SW_OK;
}

static sw_status_t fail_private(void)
{
    return sw_fail(SW_ERR_UNSUPPORTED,
                   "CUDA shares this memory with no other process: it is managed, or its pool or "
                   "its chunks were made without a POSIX handle type");
}

static sw_status_t export_chunk(sw_gpu_t *gpu, uint64_t *address, sw_handles_t *handles)
{
    uint64_t chunk = 0;
    size_t size = 0;
    int fd = -1;
    int result = SW_ON(gpu, cuMemGetAddressRange_v2(address, &size, *address))
                     ?: SW_ON(gpu, cuMemRetainAllocationHandle(&chunk, *address));
    if (result == 0) {
        result = SW_ON(gpu, cuMemExportToShareableHandle(&fd, chunk, CU_HANDLE_FD, 0));
        (void)SW_ON(gpu, cuMemRelease(chunk));
    }
    *address += size;
    return result ? sw_driver_status(result, "export GPU memory")
                  : sw_handles_add(handles, fd, size);
}

sw_status_t sw_gpu_export(sw_gpu_t *gpu, const sw_gpu_extent_t *extent, sw_handles_t *handles)
{
    sw_status_t status = extent->shareable ? SW_OK : fail_private();
    if (status == SW_OK && extent->allocator == SW_GPU_POOLED) {
        int fd = -1;
        int result = export_pool(gpu, extent, &fd);
        status =
            result ? sw_driver_status(result, "export a pool") : sw_handles_add(handles, fd, 0);
    }
    uint64_t base = extent->address - extent->offset;
    for (uint64_t at = base;
         status == SW_OK && extent->allocator == SW_GPU_CHUNKS && at < base + extent->size;)
        status = export_chunk(gpu, &at, handles);
    if (status != SW_OK)
        sw_handles_free(handles);
    return status == SW_OK ? SW_OK : SW_ERR_UNSUPPORTED;
}

/* Peer access covers only what cudaMalloc() gave. Pools and chunks name each GPU that may reach
 * them, and managed memory needs nothing. */
static sw_status_t reach_own(sw_gpu_t *gpu, const sw_gpu_extent_t *extent)
{
    sw_gpu_t *owner = NULL;
    sw_status_t status = sw_gpu_open(extent->pci, &owner);
    if (status != SW_OK || !owner || owner == gpu)
        return status;
    sw_gpu_access_t access = access_for(gpu);
    int result = 0;
    if (extent->allocator == SW_GPU_CHUNKS)
        result =
            SW_ON(gpu, cuMemSetAccess(extent->address - extent->offset, extent->size, &access, 1));
    else if (extent->allocator == SW_GPU_POOLED)
        result = SW_ON(gpu, cuMemPoolSetAccess((void *)(uintptr_t)extent->pool, &access, 1));
    else if (extent->allocator == SW_GPU_PLAIN)
        result = SW_ON(gpu, cuCtxEnablePeerAccess(owner->context, 0));
    return result == CU_PEER_ALREADY_ENABLED ? SW_OK
                                             : sw_driver_status(result, "reach another GPU");
}

/* ---- Other processes ---------------------------------------------------------------------- */

static int map_chunk(sw_gpu_t *gpu, uint64_t address, int fd, uint64_t size)
{
    uint64_t chunk;
    int result = SW_ON(gpu, cuMemImportFromShareableHandle(&chunk, (intptr_t)fd, CU_HANDLE_FD));
    if (result != 0)
        return result;
    result = SW_ON(gpu, cuMemMap(address, size, 0, chunk, 0));
    (void)SW_ON(gpu, cuMemRelease(chunk)); /* the mapping keeps it */
    return result;
}

static void unmap_chunks(sw_gpu_t *gpu, uint64_t base, uint64_t mapped, uint64_t reserved)
{
    if (mapped > 0)
        (void)SW_ON(gpu, cuMemUnmap(base, mapped));
    (void)SW_ON(gpu, cuMemAddressFree(base, reserved));
}

static int map_chunks(sw_gpu_t *gpu, uint64_t size, const sw_handles_t *handles, uint64_t *base)
{
    int result = SW_ON(gpu, cuMemAddressReserve(base, size, 0, 0, 0));
    if (result != 0)
        return result;
    uint64_t mapped = 0;
    for (size_t i = 0; i < handles->count && result == 0; i++) {
        result = map_chunk(gpu, *base + mapped, handles->fds[i], handles->sizes[i]);
        mapped += result == 0 ? handles->sizes[i] : 0;
    }
    sw_gpu_access_t access = access_for(gpu);
    result = result ?: SW_ON(gpu, cuMemSetAccess(*base, size, &access, 1));
    if (result != 0)
        unmap_chunks(gpu, *base, mapped, size);
    return result;
}

/* The driver gives the same pointer each time that an allocation is imported, and forgets it at the
 * first free. So there is one of these for each view, and the last frees it; likewise the pool. */
typedef struct {
    sw_list_t node;
    uint64_t process, their_pool;
    void *pool;
    uint64_t base;
} pooled_t;

static pthread_mutex_t pooled_lock = PTHREAD_MUTEX_INITIALIZER;
static sw_list_t pooled_views = {&pooled_views, &pooled_views};

static void release_pooled(sw_gpu_t *gpu, pooled_t *view)
{
    sw_list_remove(&view->node);
    sw_list_each (other, &pooled_views, pooled_t, node) {
        view->base = other->base == view->base ? 0 : view->base;
        view->pool = other->pool == view->pool ? NULL : view->pool;
    }
    if (view->base)
        (void)SW_ON(gpu, cuMemFree_v2(view->base));
    if (view->pool)
        (void)SW_ON(gpu, cuMemPoolDestroy(view->pool));
    free(view);
}

static int open_pooled(sw_gpu_t *gpu, const sw_gpu_extent_t *extent, int fd, uint64_t *base)
{
    pooled_t *view = calloc(1, sizeof *view);
    if (!view)
        return CU_OUT_OF_MEMORY;
    pthread_mutex_lock(&pooled_lock);
    sw_list_each (other, &pooled_views, pooled_t, node)
        if (other->process == extent->process && other->their_pool == extent->pool)
            view->pool = other->pool;
    view->process = extent->process;
    view->their_pool = extent->pool;
    sw_list_append(&pooled_views, &view->node);

    sw_ipc_handle_t token;
    memcpy(&token, extent->token, sizeof token);
    sw_gpu_access_t access = access_for(gpu);
    int result = view->pool ? 0
                            : SW_ON(gpu, cuMemPoolImportFromShareableHandle(
                                             &view->pool, (intptr_t)fd, CU_HANDLE_FD, 0));
    result = result ?: SW_ON(gpu, cuMemPoolSetAccess(view->pool, &access, 1));
    result = result ?: SW_ON(gpu, cuMemPoolImportPointer(&view->base, view->pool, &token));
    *base = view->base;
    if (result != 0)
        release_pooled(gpu, view);
    pthread_mutex_unlock(&pooled_lock);
    return result;
}

static void close_pooled(sw_gpu_t *gpu, uint64_t base)
{
    pthread_mutex_lock(&pooled_lock);
    sw_list_each (view, &pooled_views, pooled_t, node) {
        if (view->base == base) {
            release_pooled(gpu, view);
            break;
        }
    }
    pthread_mutex_unlock(&pooled_lock);
}

sw_status_t sw_gpu_import(sw_gpu_t *gpu, const sw_gpu_extent_t *extent, const sw_handles_t *handles,
                          sw_gpu_view_t *view)
{
    *view = (sw_gpu_view_t){
        .gpu = gpu, .address = extent->address, .allocator = (sw_gpu_allocator_t)extent->allocator};
    if (extent->process == this_process())
        return reach_own(gpu, extent);
    if (!extent->shareable || (extent->allocator != SW_GPU_PLAIN && handles->count == 0))
        return fail_private();
    sw_ipc_handle_t token;
    memcpy(&token, extent->token, sizeof token);
    uint64_t base = 0;
    int result = extent->allocator == SW_GPU_CHUNKS ? map_chunks(gpu, extent->size, handles, &base)
                 : extent->allocator == SW_GPU_POOLED
                     ? open_pooled(gpu, extent, handles->fds[0], &base)
                     : SW_ON(gpu, cuIpcOpenMemHandle_v2(&base, token, CU_IPC_ENABLE_PEER));
    if (result == 0)
        *view = (sw_gpu_view_t){gpu, base + extent->offset, base, extent->size, view->allocator};
    return sw_driver_status(result, "map another process's GPU memory");
}

void sw_gpu_close(sw_gpu_view_t *view)
{
    if (view->base && view->allocator == SW_GPU_CHUNKS)
        unmap_chunks(view->gpu, view->base, view->size, view->size);
    else if (view->base && view->allocator == SW_GPU_POOLED)
        close_pooled(view->gpu, view->base);
    else if (view->base)
        (void)SW_ON(view->gpu, cuIpcCloseMemHandle(view->base));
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
