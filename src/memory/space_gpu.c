/* The regions of a space that lie in GPU memory. */
#include "base/error.h"
#include "base/system.h"
#include "memory/space.h"

#include <stdlib.h>

/* With no `gpu`, for the memory that the program has to copy itself. */
static sw_status_t find_buffers(sw_space_t *space, const sw_gpu_extent_t *extent, sw_gpu_t *gpu,
                                sw_gpu_buffers_t **out)
{
    uint64_t key = sw_hash(extent->pci, strlen(extent->pci)) << 2 | (gpu ? 1 : 2);
    if ((*out = sw_map_get(&space->gpu_buffers, key)))
        return SW_OK;
    sw_gpu_buffers_t *buffers = calloc(1, sizeof *buffers);
    if (!buffers)
        return sw_fail_memory();
    buffers->site = (sw_copier_site_t){.home = &space->copiers, .gpu = gpu};
    memcpy(buffers->site.pci, extent->pci, sizeof extent->pci);
    sw_status_t status = sw_staging_create(&buffers->site, &buffers->staging);
    if (status == SW_OK && (status = sw_map_put(&space->gpu_buffers, key, buffers)) != SW_OK)
        sw_staging_destroy(buffers->staging);
    if (status == SW_OK)
        *out = buffers;
    else
        free(buffers);
    return status;
}

static sw_status_t reach(sw_space_t *space, sw_gpu_region_t *region)
{
    sw_gpu_extent_t *extent = &region->extent;
    if (space->direct || extent->shareable) {
        sw_gpu_t *gpu = NULL;
        sw_status_t status = sw_gpu_open(extent->pci, &gpu);
        if (status == SW_OK)
            status = find_buffers(space, extent, gpu, &region->buffers);
        if (status == SW_OK)
            status = sw_gpu_import(gpu, extent, &region->handles, &region->view);
        if (status == SW_OK || space->direct || extent->allocator == SW_GPU_PLAIN)
            return status;
    }
    sw_handles_free(&region->handles);
    region->view = (sw_gpu_view_t){.address = extent->address};
    return find_buffers(space, extent, NULL, &region->buffers);
}

/* ---- The table ---------------------------------------------------------------------------- */

/* How many regions begin at or before `address`. */
static size_t regions_up_to(const sw_space_t *space, uint64_t address)
{
    size_t low = 0;
    for (size_t high = space->gpu_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (space->gpu_regions[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void update_ends(sw_space_t *space, size_t from)
{
    sw_gpu_entry_t *entries = space->gpu_regions;
    for (size_t i = from; i < space->gpu_count; i++)
        entries[i].furthest = sw_max(entries[i].end, i > 0 ? entries[i - 1].furthest : 0);
}

static sw_status_t enter(sw_space_t *space, sw_gpu_region_t *region)
{
    sw_gpu_entry_t *entries =
        reallocarray(space->gpu_regions, space->gpu_count + 1, sizeof *entries);
    if (!entries)
        return sw_fail_memory();
    space->gpu_regions = entries;
    uint64_t start = region->extent.address;
    size_t at = regions_up_to(space, start);
    memmove(entries + at + 1, entries + at, (space->gpu_count++ - at) * sizeof *entries);
    entries[at] = (sw_gpu_entry_t){.start = start, .end = start + region->length, .region = region};
    update_ends(space, at);
    return SW_OK;
}

const sw_gpu_region_t *sw_space_gpu_region(const sw_space_t *space, uint64_t address,
                                           uint64_t length)
{
    const sw_gpu_region_t *touched = NULL;
    size_t at = regions_up_to(space, address);
    if (at < space->gpu_count && space->gpu_regions[at].start - address < length)
        touched = space->gpu_regions[at].region;
    /* Regions may overlap, and an earlier one may hold all of it. */
    while (at > 0 && space->gpu_regions[--at].furthest >= address) {
        const sw_gpu_entry_t *entry = &space->gpu_regions[at];
        if (sw_within(address - entry->start, length, entry->end - entry->start))
            return entry->region;
        if (address < entry->end)
            touched = entry->region;
    }
    return touched;
}

const sw_gpu_region_t *sw_space_gpu_holder(const sw_space_t *space, uint64_t address,
                                           uint64_t length)
{
    const sw_gpu_region_t *region = sw_space_gpu_region(space, address, length);
    return region && sw_within(address - region->extent.address, length, region->length) ? region
                                                                                         : NULL;
}

/* ---- Coming and going --------------------------------------------------------------------- */

sw_status_t sw_space_add_gpu(sw_space_t *space, sw_space_region_t *region, sw_message_t *request)
{
    sw_gpu_region_t *on_gpu = region->on_gpu = calloc(1, sizeof *on_gpu);
    if (!on_gpu)
        return sw_fail_memory();
    on_gpu->length = region->length;
    on_gpu->state_file = -1;
    sw_take_exact(request, &on_gpu->extent, sizeof on_gpu->extent);
    on_gpu->extent.pci[sizeof on_gpu->extent.pci - 1] = '\0';
    if (request->fd_cursor < request->fd_count) {
        int unused;
        if (sw_handles_unpack(sw_take_fd(request), &on_gpu->handles, &unused) != SW_OK)
            on_gpu->extent.shareable = false;
        sw_close(&unused);
    }

    sw_status_t status = sw_message_check(request);
    if (status == SW_OK)
        status = reach(space, on_gpu);
    if (status != SW_OK)
        return sw_fail(status, "the worker cannot reach the GPU memory: %s", sw_error());
    return enter(space, on_gpu);
}

void sw_space_remove_gpu(sw_space_t *space, sw_gpu_region_t *region)
{
    size_t at = regions_up_to(space, region->extent.address);
    while (at > 0 && space->gpu_regions[at - 1].region != region)
        at--;
    if (at > 0) {
        sw_space_settle(space);
        if (region->buffers->batches)
            sw_gathers_finish(region->buffers->batches);
        memmove(space->gpu_regions + at - 1, space->gpu_regions + at,
                (space->gpu_count-- - at) * sizeof *space->gpu_regions);
        update_ends(space, at - 1);
    }
    sw_gpu_close(&region->view);
    sw_handles_free(&region->handles);
    sw_segment_unmap(&region->state);
    sw_close(&region->state_file);
    free(region);
}

void sw_space_free_gpu(sw_space_t *space)
{
    sw_gpu_buffers_t *buffers;
    for (size_t cursor = 0; (buffers = sw_map_next(&space->gpu_buffers, &cursor));) {
        sw_batches_destroy(buffers->batches);
        sw_staging_destroy(buffers->staging);
        free(buffers);
    }
    sw_map_free(&space->gpu_buffers);
    free(space->gpu_regions);
}

sw_status_t sw_space_share_gpu(const sw_space_t *space, sw_gpu_region_t *region, bool with_state,
                               int *socket)
{
    sw_status_t status = SW_OK;
    if (with_state && !region->state.data)
        status = sw_segment_create("sidewire-gpu-region", sw_shared_bytes(0), &region->state,
                                   &region->state_file);
    /* A process cannot export what it has imported, so it keeps the handles that it was given.
     * Without any, only the owner's process can import the memory, and others learn why. */
    sw_handles_t fresh = {0};
    if (space->direct)
        sw_gpu_export(region->view.gpu, &region->extent, &fresh);
    if (status == SW_OK)
        status = sw_handles_pack(space->direct ? &fresh : &region->handles,
                                 with_state ? region->state_file : -1, socket);
    sw_handles_free(&fresh);
    return status;
}
