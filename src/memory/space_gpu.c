/* The regions of a space that lie in GPU memory. */
#include "base/error.h"
#include "memory/space.h"

#include <inttypes.h>
#include <stdlib.h>

static sw_status_t find_ferry(sw_space_t *space, sw_gpu_t *gpu, sw_ferry_t **ferry)
{
    *ferry = sw_map_get(&space->ferries, (uintptr_t)gpu);
    if (*ferry)
        return SW_OK;
    sw_status_t status = sw_ferry_create(gpu, ferry);
    if (status == SW_OK && (status = sw_map_put(&space->ferries, (uintptr_t)gpu, *ferry)) != SW_OK)
        sw_ferry_destroy(*ferry);
    return status;
}

sw_status_t sw_space_add_gpu(sw_space_t *space, sw_area_t *area, sw_message_t *request)
{
    sw_gpu_area_t *on_gpu = area->on_gpu = calloc(1, sizeof *on_gpu);
    if (!on_gpu)
        return sw_fail_memory();
    sw_list_init(&on_gpu->node);
    on_gpu->length = area->length;
    sw_take_exact(request, &on_gpu->extent, sizeof on_gpu->extent);
    on_gpu->extent.pci[sizeof on_gpu->extent.pci - 1] = '\0';

    sw_gpu_t *gpu = NULL;
    sw_status_t status = sw_message_check(request);
    if (status == SW_OK)
        status = sw_gpu_open(on_gpu->extent.pci, &gpu);
    if (status == SW_OK)
        status = find_ferry(space, gpu, &on_gpu->ferry);
    if (status == SW_OK)
        status = sw_gpu_import(gpu, &on_gpu->extent, &on_gpu->view);
    if (status != SW_OK)
        return sw_fail(status, "the worker cannot reach the GPU memory: %s", sw_error());
    sw_list_append(&space->gpu_areas, &on_gpu->node);
    return SW_OK;
}

const sw_gpu_area_t *sw_space_gpu_area(const sw_space_t *space, uint64_t address, uint64_t length)
{
    const sw_gpu_area_t *touched = NULL;
    sw_list_each (area, &space->gpu_areas, sw_gpu_area_t, node) {
        uint64_t start = area->extent.address;
        /* Regions may overlap, and a later one may hold all of it. */
        if (sw_within(address - start, length, area->length))
            return area;
        if (address - start < area->length || start - address < length)
            touched = area;
    }
    return touched;
}

/* Makes the area's ferry the space's, and finds the piece as this process sees it. */
static sw_status_t board(sw_space_t *space, const sw_gpu_area_t *area, const sw_piece_t *piece,
                         sw_piece_t *seen)
{
    uint64_t offset = piece->address - area->extent.address;
    if (!sw_within(offset, piece->length, area->length) ||
        piece->ahead > area->length - offset - piece->length)
        return sw_fail(SW_ERR_RANGE,
                       "%" PRIu64 " bytes at 0x%" PRIx64 " lie only partly in a GPU region",
                       piece->length + piece->ahead, piece->address);
    *seen = (sw_piece_t){area->view.address + offset, piece->length, piece->ahead};
    /* One ferry at a time has work in hand, so that there is one to settle. */
    sw_status_t status = space->ferry == area->ferry ? SW_OK : sw_space_settle(space);
    space->ferry = area->ferry;
    return status;
}

sw_status_t sw_space_copy_gpu(sw_space_t *space, const sw_gpu_area_t *area, const sw_piece_t *piece,
                              void *local, bool to_program)
{
    sw_piece_t seen = {0};
    sw_status_t status = board(space, area, piece, &seen);
    if (status != SW_OK)
        return status;
    if (to_program) {
        space->writing = piece->ahead > 0;
        return sw_ferry_write(area->ferry, seen, local);
    }
    if (space->for_peer) {
        space->for_peer = false;
        seen.ahead = 0;
        sw_ferry_forget(area->ferry);
    }
    return sw_ferry_read(area->ferry, seen, local);
}

const void *sw_space_stage(sw_space_t *space, const sw_piece_t *from, sw_borrows_fn *borrows,
                           const struct sw_engine *engine)
{
    const sw_gpu_area_t *area = sw_space_gpu_area(space, from->address, from->length + from->ahead);
    sw_piece_t seen = {0};
    if (!area || space->for_peer || board(space, area, from, &seen) != SW_OK)
        return NULL;
    return sw_ferry_stage(area->ferry, seen, borrows, engine);
}

sw_status_t sw_space_settle(sw_space_t *space)
{
    sw_ferry_t *ferry = space->ferry;
    space->ferry = NULL;
    space->writing = false;
    if (!ferry)
        return SW_OK;
    sw_ferry_forget(ferry);
    return sw_ferry_land(ferry);
}
