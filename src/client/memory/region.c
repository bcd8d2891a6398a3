/* Regions and their descriptors. */
#include "base/system.h"
#include "client/client.h"
#include "memory/shared.h"

#include <inttypes.h>
#include <stdlib.h>

enum { ALL_ACCESS = SW_ACCESS_READ | SW_ACCESS_WRITE | SW_ACCESS_ATOMIC };

#define DESCRIPTOR_MAGIC 0x6e6765725753u /* "SWregn" */

struct sw_region {
    sw_owned_t owned;
    sw_worker_t *worker;
    void *address;
    uint64_t key, length;
    uint32_t access;
    sw_memory_t memory;
    sw_segment_t segment; /* if the library allocated host memory */
    sw_gpu_t *gpu;        /* if it allocated GPU memory, or pinned the segment */
    sw_gpu_extent_t extent;
    _Atomic bool retired; /* destroyed, but running kernels may still use the memory */
};

typedef struct {
    uint64_t magic, version;
    uint64_t key, length, address;
    uint32_t access, memory;
    uint64_t spare;
    uint64_t hash;
} descriptor_t;

_Static_assert(sizeof(descriptor_t) == sizeof(sw_region_desc_t), "the public size is fixed");

static void release(sw_owned_t *owned)
{
    sw_region_t *region = sw_container(owned, sw_region_t, owned);
    if (region->gpu) {
        sw_gpu_quiesce(region->gpu);
        if (region->segment.data)
            sw_gpu_unpin(region->gpu, region->address);
        else
            sw_gpu_free(region->gpu, region->address);
    }
    sw_segment_unmap(&region->segment);
    free(region);
}

/* Frees the retired regions of this GPU if no kernel is running, since freeing would wait for any.
 * Until then the worker owns them as before. False if some are left. */
static bool reclaim(sw_worker_t *worker, sw_gpu_t *gpu)
{
    sw_list_t retired;
    sw_list_init(&retired);
    pthread_mutex_lock(&worker->owned_lock);
    sw_list_each (owned, &worker->owned, sw_owned_t, node) {
        const sw_region_t *region = sw_container(owned, sw_region_t, owned);
        if (owned->release == release && region->retired && region->gpu == gpu) {
            sw_list_unlink(&owned->node);
            sw_list_append(&retired, &owned->node);
        }
    }
    pthread_mutex_unlock(&worker->owned_lock);
    bool idle = sw_list_empty(&retired) || sw_gpu_is_idle(gpu);
    sw_list_each (owned, &retired, sw_owned_t, node) {
        if (idle)
            release(owned);
        else
            sw_worker_own(worker, owned);
    }
    return idle;
}

static sw_status_t begin(sw_worker_t *worker, size_t length, const sw_region_options_t *given,
                         sw_region_t **out, const char **gpu)
{
    sw_region_options_t options;
    sw_status_t status = sw_options_read(&options, sizeof options, given, "sw_region_options_t");
    if (status != SW_OK)
        return status;
    if (options.access != SW_ACCESS_NONE && (options.access & ~(uint32_t)ALL_ACCESS))
        return sw_fail(SW_ERR_INVALID, "0x%x is not a valid set of SW_ACCESS_ bits",
                       options.access);
    if ((unsigned)options.memory > SW_MEMORY_PINNED)
        return sw_fail(SW_ERR_INVALID, "%d is not a kind of memory", options.memory);
    if (worker->generation != sw_generation)
        return sw_fail_forked();
    *gpu = options.gpu;
    if (length == 0 || length > SW_MAX_REGION)
        return sw_fail(length ? SW_ERR_LIMIT : SW_ERR_INVALID,
                       "a region holds 1 byte to 64 TiB, not %zu", length);

    sw_region_t *region = *out = malloc(sizeof *region);
    if (!region)
        return sw_fail_memory();
    *region = (sw_region_t){.owned = {.release = release, .event = -1},
                            .worker = worker,
                            .length = length,
                            .access = options.access ? options.access & ALL_ACCESS : ALL_ACCESS,
                            .memory = options.memory};
    status = sw_random(&region->key, sizeof region->key);
    /* The low bits count, which keeps a worker's table of many regions in the order of their
     * making; the other 44 cannot be guessed. Never zero, which is nobody's key. */
    enum { COUNTED = (1 << 19) - 2 };
    static _Atomic uint64_t made;
    region->key = (region->key << 20) | SW_KEY_HOST | (2 * made++ & COUNTED);
    return status;
}

/* Tells the worker of the region, or frees it if anything has failed. */
static sw_status_t finish(sw_region_t *region, sw_status_t status, int fd, sw_region_t **out)
{
    if (!region)
        return status;
    if (status == SW_OK) {
        sw_message_t request = sw_control_request(SW_CONTROL_REGION_ADD);
        sw_add_number(&request, region->key);
        sw_add_number(&request, (uintptr_t)region->address);
        sw_add_number(&request, region->length);
        sw_add_number(&request, region->access);
        if (fd >= 0)
            sw_add_fd(&request, fd);
        if (region->memory == SW_MEMORY_GPU)
            sw_add_bytes(&request, &region->extent, sizeof region->extent);
        status = sw_worker_control(region->worker, &request, NULL);
    }
    sw_close(&fd);
    if (status != SW_OK) {
        release(&region->owned);
        return status;
    }
    if (region->memory == SW_MEMORY_GPU)
        sw_worker_widen(region->worker, &region->worker->gpu, region->address, region->length);
    if (region->key & SW_KEY_MAPPABLE) {
        sw_worker_widen(region->worker, &region->worker->mapped, region->address, region->length);
        region->owned.revoked = sw_shared_revoked(region->segment.data, region->length);
    }
    sw_worker_own(region->worker, &region->owned);
    *out = region;
    return SW_OK;
}

/* Leaves the memory's handles in `*fd`, if a worker process needs any. Where they cannot be had,
 * that worker has this program make its copies. */
static sw_status_t describe_gpu_memory(sw_region_t *region, sw_gpu_t *gpu, int *fd)
{
    if (region->worker->placement->remote)
        return sw_fail(SW_ERR_UNSUPPORTED, "a remote worker cannot reach GPU memory");
    region->key &= ~(uint64_t)(SW_KEY_HOST | SW_KEY_ALLOCATED | SW_KEY_REGISTERED);
    region->key |= region->gpu ? SW_KEY_ALLOCATED : SW_KEY_REGISTERED;
    sw_gpu_extent_t *extent = &region->extent;
    bool in_program = region->worker->placement->in_program;
    sw_status_t status = sw_gpu_describe(gpu, region->address, region->length,
                                         !in_program || region->access, extent);
    if (status != SW_OK || in_program || !extent->shareable)
        return status;
    sw_handles_t handles = {0};
    extent->shareable = sw_gpu_export(gpu, extent, &handles) == SW_OK &&
                        (handles.count == 0 || sw_handles_pack(&handles, -1, fd) == SW_OK);
    sw_handles_free(&handles);
    return SW_OK;
}

/* Memory may be short only because retired regions still hold it. */
static sw_status_t allocate_on_gpu(sw_region_t *region, sw_gpu_t *gpu, bool reclaimed)
{
    sw_status_t status = sw_gpu_alloc(gpu, region->length, &region->address);
    sw_deadline_t deadline = sw_deadline_ms(region->worker->config.timeout_ms);
    while (status == SW_ERR_NO_MEMORY && !reclaimed && sw_now() < deadline) {
        sw_nap(SW_MS);
        if ((reclaimed = reclaim(region->worker, gpu)))
            status = sw_gpu_alloc(gpu, region->length, &region->address);
    }
    return status;
}

static sw_status_t allocate(sw_region_t *region, const char *gpu_name, int *fd)
{
    sw_gpu_t *gpu = NULL;
    sw_status_t status = region->memory == SW_MEMORY_HOST ? SW_OK : sw_gpu_open(gpu_name, &gpu);
    if (status != SW_OK)
        return status;
    bool reclaimed = !gpu || reclaim(region->worker, gpu);
    if (region->memory == SW_MEMORY_GPU) {
        status = allocate_on_gpu(region, gpu, reclaimed);
        region->gpu = status == SW_OK ? gpu : NULL;
        return status == SW_OK ? describe_gpu_memory(region, gpu, fd) : status;
    }

    status =
        sw_segment_create("sidewire-region", sw_shared_bytes(region->length), &region->segment, fd);
    region->address = region->segment.data;
    /* To a remote worker it is like malloc memory. */
    if (region->worker->placement->remote)
        sw_close(fd);
    else
        region->key |= SW_KEY_MAPPABLE;
    if (status == SW_OK && gpu)
        status = sw_gpu_pin(gpu, region->address, region->length);
    region->gpu = status == SW_OK ? gpu : NULL;
    return status;
}

sw_status_t sw_region_alloc(sw_worker_t *worker, size_t length, const sw_region_options_t *options,
                            sw_region_t **out)
{
    if (!worker || !out)
        return sw_fail_null(__func__);
    sw_region_t *region = NULL;
    const char *gpu_name = NULL;
    int fd = -1;
    sw_status_t status = begin(worker, length, options, &region, &gpu_name);
    if (status == SW_OK && region)
        status = allocate(region, gpu_name, &fd);
    return finish(region, status, fd, out);
}

sw_status_t sw_region_register(sw_worker_t *worker, void *address, size_t length,
                               const sw_region_options_t *options, sw_region_t **out)
{
    if (!worker || !address || !out)
        return sw_fail_null(__func__);
    sw_region_t *region = NULL;
    const char *unused;
    int fd = -1;
    sw_gpu_t *gpu = NULL;
    sw_status_t status = begin(worker, length, options, &region, &unused);
    if (status == SW_OK && region) {
        region->address = address;
        status = sw_gpu_classify(address, &region->memory, &gpu);
        if (status == SW_OK)
            status =
                gpu ? describe_gpu_memory(region, gpu, &fd) : sw_memory_mapped(address, length);
    }
    return finish(region, status, fd, out);
}

static sw_status_t end(const sw_region_t *region, sw_control_op_t ask, unsigned timeouts)
{
    sw_message_t request = sw_control_request(ask);
    sw_add_number(&request, region->key);
    return sw_worker_control_retry(region->worker, &request, timeouts);
}

sw_status_t sw_region_revoke(sw_region_t *region)
{
    return region ? end(region, SW_CONTROL_REGION_REVOKE, 1) : sw_fail_null(__func__);
}

void sw_region_destroy(sw_region_t *region)
{
    if (!region || region->worker->generation != sw_generation)
        return;
    sw_failure_t earlier;
    sw_failure_keep(&earlier, SW_ERR_INVALID);
    /* If a living worker has not let go, the memory stays until the worker is destroyed. */
    sw_worker_t *worker = region->worker;
    sw_gpu_t *gpu = region->gpu;
    if (end(region, SW_CONTROL_REGION_REMOVE, SW_CLOSE_TIMEOUTS) == SW_OK ||
        sw_worker_check(worker) != SW_OK) {
        if (gpu) {
            region->retired = true;
            reclaim(worker, gpu);
        } else {
            sw_worker_disown(worker, &region->owned);
            release(&region->owned);
        }
    }
    sw_failure_raise(&earlier);
}

void *sw_region_address(const sw_region_t *region)
{
    return region ? region->address : NULL;
}

sw_status_t sw_region_export(const sw_region_t *region, sw_region_desc_t *desc)
{
    if (!region || !desc)
        return sw_fail_null(__func__);
    descriptor_t descriptor = {.magic = DESCRIPTOR_MAGIC,
                               .version = SW_PROTOCOL_VERSION,
                               .key = region->key,
                               .length = region->length,
                               .address = (uintptr_t)region->address,
                               .access = region->access,
                               .memory = region->memory};
    descriptor.hash = sw_hash(&descriptor, offsetof(descriptor_t, hash));
    memcpy(desc, &descriptor, sizeof descriptor);
    return SW_OK;
}

sw_status_t sw_region_import(const sw_region_desc_t *desc, sw_region_info_t *info)
{
    if (!desc || !info)
        return sw_fail_null(__func__);
    descriptor_t descriptor;
    memcpy(&descriptor, desc, sizeof descriptor);
    if (descriptor.magic != DESCRIPTOR_MAGIC)
        return sw_fail(SW_ERR_PROTOCOL, "these bytes are not a Sidewire region descriptor");
    if (descriptor.version != SW_PROTOCOL_VERSION)
        return sw_fail(SW_ERR_PROTOCOL,
                       "the region descriptor has version %" PRIu64
                       ", and this Sidewire version %d",
                       descriptor.version, SW_PROTOCOL_VERSION);
    if (descriptor.hash != sw_hash(&descriptor, offsetof(descriptor_t, hash)))
        return sw_fail(SW_ERR_PROTOCOL, "the region descriptor is damaged");
    sw_region_info_t ours = {.start = {descriptor.key, 0},
                             .length = descriptor.length,
                             .address = descriptor.address,
                             .access = descriptor.access ? descriptor.access : SW_ACCESS_NONE,
                             .memory = (sw_memory_t)descriptor.memory};
    return sw_info_write(info, &ours, sizeof ours, "sw_region_info_t");
}

sw_status_t sw_array_cut(const sw_region_desc_t *desc, size_t element_bytes, sw_array_t *array)
{
    sw_region_info_t info = {.size = sizeof info};
    sw_status_t status = array ? sw_region_import(desc, &info) : sw_fail_null(__func__);
    if (status != SW_OK)
        return status;
    if (element_bytes == 0 || element_bytes > info.length)
        return sw_fail(SW_ERR_INVALID, "a region of %" PRIu64 " bytes has no elements of %zu",
                       info.length, element_bytes);
    *array = (sw_array_t){info.start, info.address, element_bytes, info.length / element_bytes};
    return SW_OK;
}
