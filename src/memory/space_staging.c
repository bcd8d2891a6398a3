/* Reading and writing a space's GPU memory. Only one set of staging buffers and one set of batches
 * have work in hand, and never both with writes, so that those land in order. */
#include "base/error.h"
#include "memory/space.h"

#include <inttypes.h>

static sw_status_t note_loss(sw_space_t *space, sw_status_t status)
{
    if (status != SW_OK && status != SW_ERR_AGAIN) {
        space->losses++;
        sw_failure_keep(&space->loss, status);
    }
    return status;
}

void sw_space_land(sw_space_t *space)
{
    if (space->deferring)
        note_loss(space, sw_batches_land(space->deferring));
    space->deferring = NULL;
    space->checkpoint = 0;
}

sw_status_t sw_space_settle(sw_space_t *space)
{
    sw_staging_t *staging = space->staging;
    sw_space_land(space);
    space->staging = NULL;
    space->writing = false;
    if (!staging)
        return SW_OK;
    sw_staging_forget(staging);
    return sw_staging_land(staging);
}

/* ---- One range at a time ------------------------------------------------------------------ */

/* Selects the staging buffers of the region, and finds the piece as their copier sees it. */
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
    sw_space_land(space);
    sw_status_t status =
        space->staging == region->buffers->staging ? SW_OK : sw_space_settle(space);
    space->staging = region->buffers->staging;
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
        return sw_staging_write(space->staging, seen, local);
    }
    if (space->for_peer) {
        space->for_peer = false;
        seen.ahead = 0;
        sw_staging_forget(space->staging);
    }
    return sw_staging_read(space->staging, seen, local);
}

sw_status_t sw_space_write_with_word(sw_space_t *space, const sw_piece_t *to, const void *from,
                                     uint64_t word, uint64_t value)
{
    const sw_gpu_region_t *region = sw_space_gpu_holder(space, to->address, to->length);
    const sw_gpu_region_t *words = sw_space_gpu_holder(space, word, sizeof value);
    sw_status_t status = SW_OK;
    if (region && words && region->buffers == words->buffers && to->length - 1 < SW_COPY_LONG) {
        sw_piece_t seen = {0};
        status = find_staging_view(space, region, to, &seen);
        return status != SW_OK ? status
                               : sw_staging_write_with_word(
                                     space->staging, seen, from,
                                     words->view.address + (word - words->extent.address), value);
    }
    if (to->length > 0)
        status = sw_space_write(space, to, from);
    return status == SW_OK ? sw_space_write(space, &(sw_piece_t){word, sizeof value, 0}, &value)
                           : status;
}

const void *sw_space_stage(sw_space_t *space, const sw_piece_t *from, sw_in_use_fn *in_use,
                           const struct sw_engine *engine)
{
    const sw_gpu_region_t *region =
        sw_space_gpu_region(space, from->address, from->length + from->ahead);
    sw_piece_t seen = {0};
    if (!region || space->for_peer || find_staging_view(space, region, from, &seen) != SW_OK)
        return NULL;
    return sw_staging_stage(space->staging, seen, in_use, engine);
}

/* ---- Many at a time ----------------------------------------------------------------------- */

bool sw_space_locate_gpu(sw_space_t *space, uint64_t address, uint64_t length,
                         sw_batches_t **batches, uint64_t *seen)
{
    const sw_gpu_region_t *region = sw_space_gpu_holder(space, address, length);
    if (!region)
        return false;
    sw_gpu_buffers_t *buffers = region->buffers;
    if (!buffers->batches_tried)
        sw_batches_create(&buffers->site, &buffers->batches);
    buffers->batches_tried = true;
    *seen = region->view.address + (address - region->extent.address);
    if (buffers->batches)
        *batches = buffers->batches;
    return buffers->batches;
}

sw_status_t sw_space_defer(sw_space_t *space, const sw_piece_t *to, const void *from, bool ordered)
{
    sw_batches_t *batches;
    uint64_t seen;
    if (to->length == 0 || to->length > SW_BATCH_BYTES / 2 ||
        !sw_space_locate_gpu(space, to->address, to->length, &batches, &seen))
        return sw_space_write(space, to, from);
    if (batches != space->deferring) {
        sw_space_land(space);
        if (space->staging)
            note_loss(space, sw_staging_land(space->staging));
        space->deferring = batches;
        space->writing = true;
    }
    sw_status_t status = sw_batches_write(batches, seen, from, to->length, ordered);
    return status == SW_OK ? SW_PENDING : note_loss(space, status);
}

uint64_t sw_space_submit(sw_space_t *space)
{
    uint64_t ticket = 0;
    if (space->deferring)
        note_loss(space, sw_batches_submit(space->deferring, &ticket));
    return ticket;
}

bool sw_space_checkpoint_passed(sw_space_t *space)
{
    return !space->deferring ||
           note_loss(space, sw_batches_poll(space->deferring, space->checkpoint)) != SW_ERR_AGAIN;
}
