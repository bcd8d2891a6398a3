/* The regions of a space that lie in GPU memory. */
#include "base/error.h"
#include "memory/space.h"

#include <inttypes.h>
#include <stdlib.h>

static sw_status_t find_staging(sw_space_t *space, sw_gpu_t *gpu, sw_staging_t **staging)
{
    *staging = sw_map_get(&space->stagings, (uintptr_t)gpu);
    if (*staging)
        return SW_OK;
    sw_status_t status = sw_staging_create(gpu, staging);
    if (status == SW_OK &&
        (status = sw_map_put(&space->stagings, (uintptr_t)gpu, *staging)) != SW_OK)
        sw_staging_destroy(*staging);
    return status;
}

sw_status_t sw_space_add_gpu(sw_space_t *space, sw_space_region_t *region, sw_message_t *request)
{
    sw_gpu_region_t *on_gpu = region->on_gpu = calloc(1, sizeof *on_gpu);
    if (!on_gpu)
        return sw_fail_memory();
    sw_list_init(&on_gpu->node);
    on_gpu->length = region->length;
    sw_take_exact(request, &on_gpu->extent, sizeof on_gpu->extent);
    on_gpu->extent.pci[sizeof on_gpu->extent.pci - 1] = '\0';

    sw_gpu_t *gpu = NULL;
    sw_status_t status = sw_message_check(request);
    if (status == SW_OK)
        status = sw_gpu_open(on_gpu->extent.pci, &gpu);
    if (status == SW_OK)
        status = find_staging(space, gpu, &on_gpu->staging);
    if (status == SW_OK)
        status = sw_gpu_import(gpu, &on_gpu->extent, &on_gpu->view);
    if (status != SW_OK)
        return sw_fail(status, "the worker cannot reach the GPU memory: %s", sw_error());
    sw_list_append(&space->gpu_regions, &on_gpu->node);
    return SW_OK;
}

const sw_gpu_region_t *sw_space_gpu_region(const sw_space_t *space, uint64_t address,
                                           uint64_t length)
{
    const sw_gpu_region_t *touched = NULL;
    sw_list_each (region, &space->gpu_regions, sw_gpu_region_t, node) {
        uint64_t start = region->extent.address;
        /* Regions may overlap, and a later one may hold all of it. */
        if (sw_within(address - start, length, region->length))
            return region;
        if (address - start < region->length || start - address < length)
            touched = region;
    }
    return touched;
}

/* Selects the staging buffers of the region's GPU, and finds the piece as this process sees it. */
static sw_status_t find_staging_view(sw_space_t *space, const sw_gpu_region_t *region,
                                     const sw_piece_t *piece, sw_piece_t *seen)
{
    uint64_t offset = piece->address - region->extent.address;
    if (!sw_within(offset, piece->length, region->length) ||
        piece->ahead > region->length - offset - piece->length)
        return sw_fail(SW_ERR_RANGE,
                       "%" PRIu64 " bytes at 0x%" PRIx64 " lie only partly in a GPU region",
                       piece->length + piece->ahead, piece->address);
    *seen = (sw_piece_t){region->view.address + offset, piece->length, piece->ahead};
    /* Only one GPU's staging buffers have work in hand, so that there is one to settle. */
    sw_status_t status = space->staging == region->staging ? SW_OK : sw_space_settle(space);
    space->staging = region->staging;
    return status;
}

sw_status_t sw_space_copy_gpu(sw_space_t *space, const sw_gpu_region_t *region,
                              const sw_piece_t *piece, void *local, bool to_program)
{
    sw_piece_t seen = {0};
    sw_status_t status = find_staging_view(space, region, piece, &seen);
    if (status != SW_OK)
        return status;
    if (to_program) {
        space->writing = piece->ahead > 0;
        return sw_staging_write(region->staging, seen, local);
    }
    if (space->for_peer) {
        space->for_peer = false;
        seen.ahead = 0;
        sw_staging_forget(region->staging);
    }
    return sw_staging_read(region->staging, seen, local);
}

const void *sw_space_stage(sw_space_t *space, const sw_piece_t *from, sw_in_use_fn *in_use,
                           const struct sw_engine *engine)
{
    const sw_gpu_region_t *region =
        sw_space_gpu_region(space, from->address, from->length + from->ahead);
    sw_piece_t seen = {0};
    if (!region || space->for_peer || find_staging_view(space, region, from, &seen) != SW_OK)
        return NULL;
    return sw_staging_stage(region->staging, seen, in_use, engine);
}

sw_status_t sw_space_settle(sw_space_t *space)
{
    sw_staging_t *staging = space->staging;
    space->staging = NULL;
    space->writing = false;
    if (!staging)
        return SW_OK;
    sw_staging_forget(staging);
    return sw_staging_land(staging);
}
