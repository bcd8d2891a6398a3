#include "memory/gpu/batches.h"

#include "base/clock.h"
#include "base/error.h"

#include <stdlib.h>

enum {
    SLOTS = 8, /* each way */
    SLOT_BYTES = SW_BATCH_BYTES + SW_BATCH_PIECES * sizeof(sw_gpu_copy_t),
    LONGEST_COPY = 256 << 10, /* for one block of the kernel */
    ABANDONED_MS = 100,       /* a gather that is this idle gives way to a new one */
};

/* The data, and then the list of its copies. */
typedef struct {
    uint64_t offset; /* in the copier's buffer */
    uint64_t ticket;
    uint32_t count, used;
    uint64_t serial, touched; /* of the gather that has it; the former is zero if none does */
} slot_t;

struct sw_batches {
    sw_copier_t copier;
    slot_t in[SLOTS], out[SLOTS];
    unsigned open; /* among `in` */
    sw_copy_way_t way;
    bool ordered;
    uint64_t ticket, serial; /* the latest of each */
};

sw_status_t sw_batches_create(const sw_copier_site_t *site, sw_batches_t **out)
{
    sw_batches_t *batches = calloc(1, sizeof *batches);
    if (!batches)
        return sw_fail_memory();
    for (size_t i = 0; i < SLOTS; i++) {
        batches->in[i].offset = i * SLOT_BYTES;
        batches->out[i].offset = (SLOTS + i) * SLOT_BYTES;
    }
    sw_status_t status = sw_copier_open(&batches->copier, site, (size_t)2 * SLOTS * SLOT_BYTES, -1);
    if (status == SW_OK)
        *out = batches;
    else
        sw_batches_destroy(batches);
    return status;
}

void sw_batches_destroy(sw_batches_t *batches)
{
    if (batches)
        sw_copier_close(&batches->copier);
    free(batches);
}

static sw_gpu_copy_t *copies_of(const sw_batches_t *batches, const slot_t *slot)
{
    return (sw_gpu_copy_t *)(batches->copier.buffer + slot->offset + SW_BATCH_BYTES);
}

static bool fits(const slot_t *slot, size_t bytes)
{
    return slot->count < SW_BATCH_PIECES && bytes <= SW_BATCH_BYTES - slot->used;
}

static sw_status_t start(sw_batches_t *batches, slot_t *slot, sw_copy_way_t way)
{
    sw_copy_job_t job = {way, slot->offset + SW_BATCH_BYTES, slot->count,
                         way == SW_COPY_IN && batches->ordered};
    return sw_copier_start(&batches->copier, job, &slot->ticket);
}

/* ---- Into the GPU ------------------------------------------------------------------------- */

sw_status_t sw_batches_submit(sw_batches_t *batches, uint64_t *ticket)
{
    slot_t *slot = &batches->in[batches->open];
    sw_status_t status = SW_OK;
    if (slot->count > 0) {
        status = start(batches, slot, batches->way);
        batches->ticket = slot->ticket;
        slot->count = slot->used = 0;
        batches->open = (batches->open + 1) % SLOTS;
    }
    *ticket = batches->ticket;
    return status;
}

sw_status_t sw_batches_poll(sw_batches_t *batches, uint64_t ticket)
{
    return sw_copier_poll(&batches->copier, SW_COPY_IN, ticket);
}

sw_status_t sw_batches_land(sw_batches_t *batches)
{
    uint64_t ticket;
    sw_status_t status = sw_batches_submit(batches, &ticket);
    sw_status_t landed = sw_copier_wait(&batches->copier, SW_COPY_IN, ticket);
    return status != SW_OK ? status : landed;
}

/* Makes the open slot one that can take this copy, and adds it. */
static sw_status_t add(sw_batches_t *batches, sw_copy_way_t way, bool ordered, sw_gpu_copy_t *copy)
{
    size_t bytes =
        way == SW_COPY_IN ? sw_round_up(copy->length + SW_COPY_SPARE, SW_BATCH_ALIGNMENT) : 0;
    slot_t *slot = &batches->in[batches->open];
    if (slot->count == 0 || way != batches->way || ordered != batches->ordered ||
        !fits(slot, bytes)) {
        uint64_t ticket;
        sw_status_t status = sw_batches_submit(batches, &ticket);
        slot = &batches->in[batches->open];
        sw_status_t freed = sw_copier_wait(&batches->copier, SW_COPY_IN, slot->ticket);
        if (status != SW_OK || freed != SW_OK)
            return status != SW_OK ? status : freed;
        batches->way = way;
        batches->ordered = ordered;
    }
    if (way == SW_COPY_IN)
        copy->from = slot->offset + slot->used;
    slot->used += (uint32_t)bytes;
    copies_of(batches, slot)[slot->count++] = *copy;
    return SW_OK;
}

sw_status_t sw_batches_write(sw_batches_t *batches, uint64_t to, const void *from, size_t length,
                             bool ordered)
{
    sw_gpu_copy_t copy = {.to = to, .length = length};
    sw_status_t status = add(batches, SW_COPY_IN, ordered, &copy);
    if (status == SW_OK)
        sw_copy(batches->copier.buffer + copy.from, from, length);
    return status;
}

sw_status_t sw_batches_copy(sw_batches_t *batches, uint64_t to, uint64_t from, size_t length)
{
    sw_status_t status = SW_OK;
    for (size_t done = 0; done < length && status == SW_OK; done += LONGEST_COPY)
        status = add(batches, SW_COPY_ACROSS, false,
                     &(sw_gpu_copy_t){to + done, from + done, sw_min(length - done, LONGEST_COPY)});
    return status;
}

/* ---- Out of it ---------------------------------------------------------------------------- */

static slot_t *slot_of(const sw_gather_t *gather)
{
    return &gather->batches->out[gather->slot];
}

/* A failure may be that of any read under way. */
static bool await_read(sw_batches_t *batches, uint64_t ticket)
{
    if (sw_copier_wait(&batches->copier, SW_COPY_OUT, ticket) == SW_OK)
        return true;
    for (size_t i = 0; i < SLOTS; i++)
        batches->out[i].serial = 0;
    return false;
}

bool sw_gather_begin(sw_batches_t *batches, bool spare, sw_gather_t *gather)
{
    uint64_t now = sw_now_coarse();
    slot_t *found = NULL;
    unsigned vacant = 0;
    for (slot_t *slot = batches->out; slot < batches->out + SLOTS; slot++) {
        if (slot->serial == 0 || now - slot->touched > ABANDONED_MS * SW_MS) {
            found = found && found->serial == 0 ? found : slot;
            vacant++;
        }
    }
    if (!found || (spare && vacant <= SLOTS / 2) || !await_read(batches, found->ticket))
        return false;
    *found = (slot_t){.offset = found->offset, .serial = ++batches->serial, .touched = now};
    *gather = (sw_gather_t){batches, (uint32_t)(found - batches->out), found->serial};
    return true;
}

bool sw_gather_add(const sw_gather_t *gather, uint64_t from, size_t length)
{
    slot_t *slot = slot_of(gather);
    size_t bytes = sw_round_up(length, SW_BATCH_ALIGNMENT);
    if (!fits(slot, bytes))
        return false;
    copies_of(gather->batches, slot)[slot->count++] =
        (sw_gpu_copy_t){slot->offset + slot->used, from, length};
    slot->used += (uint32_t)bytes;
    return true;
}

void sw_gather_start(const sw_gather_t *gather)
{
    slot_t *slot = slot_of(gather);
    if (start(gather->batches, slot, SW_COPY_OUT) != SW_OK)
        slot->serial = 0;
    slot->touched = sw_now_coarse(); /* the first start loads the kernel, which takes long */
}

bool sw_gather_stands(const sw_gather_t *gather)
{
    return gather->batches && slot_of(gather)->serial == gather->serial;
}

void sw_gather_end(const sw_gather_t *gather)
{
    if (sw_gather_stands(gather))
        slot_of(gather)->serial = 0;
}

const void *sw_gather_piece(const sw_gather_t *gather, size_t index)
{
    slot_t *slot = slot_of(gather);
    if (!await_read(gather->batches, slot->ticket))
        return NULL;
    slot->touched = sw_now_coarse();
    return gather->batches->copier.buffer + copies_of(gather->batches, slot)[index].to;
}

void sw_gathers_finish(sw_batches_t *batches)
{
    await_read(batches, batches->copier.lanes[SW_COPY_OUT].started);
}
