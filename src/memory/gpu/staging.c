#include "memory/gpu/staging.h"

#include "base/error.h"
#include "base/util.h"

#include <stdlib.h>

/* Each load costs the worker two calls of several microseconds, so most are large. But it stands
 * idle during a transfer's first load out of the GPU and its last load in, so those are small. */
enum {
    LOAD_BYTES = 2 << 20,
    EDGE_BYTES = 256 * 1024,   /* whole frames, or sw_staging_stage() would find them split */
    LOADS = 2 + 6,             /* in, and out: the more of those, the more a link can send from */
    LISTS = LOADS * LOAD_BYTES /* where the copy of each way lies */
};

typedef struct {
    uint8_t *bytes;
    uint64_t address, length; /* of the GPU memory that they stand for */
} load_t;

/* Each way has at most one load under way: the one in `moving`. */
typedef struct {
    sw_copy_way_t direction;
    uint64_t ticket;
    load_t held, moving;
    uint8_t *spare; /* to use next, if a link may be sending from the held one */
} way_t;

struct sw_staging {
    sw_copier_t copier;
    way_t in, out;      /* into the GPU, and out of it */
    uint64_t next, end; /* where the last read stopped, and its transfer will */
    uint64_t stride;    /* of the next load out */
};

sw_status_t sw_staging_create(const sw_copier_site_t *site, sw_staging_t **out)
{
    sw_staging_t *staging = calloc(1, sizeof *staging);
    if (!staging)
        return sw_fail_memory();
    staging->in.direction = SW_COPY_IN;
    staging->out.direction = SW_COPY_OUT;
    load_t *loads[] = {&staging->in.held, &staging->in.moving, &staging->out.held,
                       &staging->out.moving};
    sw_status_t status = sw_copier_open(&staging->copier, site, LISTS + sw_page_size(), -1);
    if (status != SW_OK) {
        sw_staging_destroy(staging);
        return status;
    }
    for (size_t i = 0; i < sw_count(loads); i++)
        loads[i]->bytes = staging->copier.buffer + i * LOAD_BYTES;
    *out = staging;
    return SW_OK;
}

void sw_staging_destroy(sw_staging_t *staging)
{
    sw_staging_land(staging);
    sw_copier_close(&staging->copier);
    free(staging);
}

static sw_status_t start_moving(sw_staging_t *staging, way_t *way)
{
    const load_t *load = &way->moving;
    uint64_t offset = (uint64_t)(load->bytes - staging->copier.buffer);
    sw_copy_job_t job = {way->direction, LISTS + way->direction * sizeof(sw_gpu_copy_t), 1, true};
    *(sw_gpu_copy_t *)(staging->copier.buffer + job.list) =
        way->direction == SW_COPY_IN ? (sw_gpu_copy_t){load->address, offset, load->length}
                                     : (sw_gpu_copy_t){offset, load->address, load->length};
    return sw_copier_start(&staging->copier, job, &way->ticket);
}

/* Waits for the load under way, and swaps it with the held one. `moving` is then empty. */
static sw_status_t turn(sw_staging_t *staging, way_t *way)
{
    sw_status_t status = sw_copier_wait(&staging->copier, way->direction, way->ticket);
    uint8_t *spare = way->spare ?: way->held.bytes;
    way->spare = NULL;
    way->held = way->moving;
    way->moving = (load_t){.bytes = spare};
    return status;
}

/* ---- Into the GPU ------------------------------------------------------------------------- */

/* Starts the held load on its way, and leaves an empty one held. */
static sw_status_t dispatch(sw_staging_t *staging)
{
    way_t *way = &staging->in;
    load_t load = way->held;
    sw_status_t status = turn(staging, way);
    way->held.length = 0;
    if (status != SW_OK || load.length == 0)
        return status;
    way->moving = load;
    return start_moving(staging, way);
}

sw_status_t sw_staging_land(sw_staging_t *staging)
{
    sw_status_t status = SW_OK;
    while (status == SW_OK && (staging->in.held.length || staging->in.moving.length))
        status = dispatch(staging);
    return status;
}

sw_status_t sw_staging_write(sw_staging_t *staging, sw_piece_t to, const void *from)
{
    load_t *load = &staging->in.held;
    if (to.address < staging->end && to.address + to.length > staging->next)
        staging->end = 0;
    sw_status_t status = SW_OK;
    if (load->length && load->address + load->length != to.address)
        status = dispatch(staging);
    for (uint64_t done = 0; done < to.length && status == SW_OK;) {
        if (load->length == 0)
            load->address = to.address + done;
        uint64_t rest = load->length + to.length - done + to.ahead;
        uint64_t goal = rest / 2 < EDGE_BYTES ? rest : sw_min(rest - EDGE_BYTES, LOAD_BYTES);
        uint64_t length = sw_min(to.length - done, goal - sw_min(goal, load->length));
        memcpy(load->bytes + load->length, (const uint8_t *)from + done, length);
        load->length += length;
        done += length;
        if (load->length >= goal)
            status = dispatch(staging);
    }
    return status == SW_OK && to.ahead == 0 ? sw_staging_land(staging) : status;
}

sw_status_t sw_staging_write_with_word(sw_staging_t *staging, sw_piece_t to, const void *from,
                                       uint64_t word, uint64_t value)
{
    sw_status_t status = sw_staging_land(staging);
    if (status != SW_OK)
        return status;
    if ((to.address < staging->end && to.address + to.length > staging->next) ||
        (word < staging->end && word + sizeof value > staging->next))
        staging->end = 0;
    /* All of it lies in the held load, which is empty. */
    uint8_t *buffer = staging->copier.buffer;
    uint64_t data = (uint64_t)(staging->in.held.bytes - buffer);
    uint64_t tail = data + sw_round_up(to.length + SW_COPY_SPARE, 8);
    sw_gpu_copy_t copies[] = {{to.address, data, to.length}, {word, tail, sizeof value}};
    sw_copy_job_t job = {SW_COPY_IN, tail + sizeof value + SW_COPY_SPARE, sw_count(copies), true};
    memcpy(buffer + data, from, to.length);
    memcpy(buffer + tail, &value, sizeof value);
    memcpy(buffer + job.list, copies, sizeof copies);
    status = sw_copier_start(&staging->copier, job, &staging->in.ticket);
    sw_status_t landed = sw_copier_wait(&staging->copier, SW_COPY_IN, staging->in.ticket);
    return status != SW_OK ? status : landed;
}

/* ---- Out of it ---------------------------------------------------------------------------- */

static sw_status_t fetch(sw_staging_t *staging, uint64_t address, uint64_t most)
{
    load_t *load = &staging->out.moving;
    load->address = address;
    load->length = sw_min(staging->end - address, most);
    return load->length > 0 ? start_moving(staging, &staging->out) : SW_OK;
}

void sw_staging_forget(sw_staging_t *staging)
{
    turn(staging, &staging->out);
    staging->out.held.length = staging->end = 0;
}

static bool overlaps(const load_t *load, uint64_t start, uint64_t end)
{
    return load->length > 0 && load->address < end && start < load->address + load->length;
}

/* Makes `next` the piece's start, and has the held load begin at or before it. */
static sw_status_t seek(sw_staging_t *staging, sw_piece_t from)
{
    uint64_t end = from.address + from.length + from.ahead;
    if (from.address == staging->next && end == staging->end)
        return SW_OK;
    /* Transfers that take turns throw away what was read ahead, so they start by reading little. */
    staging->stride = staging->next < staging->end ? EDGE_BYTES : LOAD_BYTES;
    sw_staging_forget(staging);
    sw_status_t status = SW_OK;
    if (overlaps(&staging->in.held, from.address, end) ||
        overlaps(&staging->in.moving, from.address, end))
        status = sw_staging_land(staging);
    staging->out.held.address = staging->next = from.address;
    staging->end = end;
    return status == SW_OK ? fetch(staging, from.address, EDGE_BYTES) : status;
}

/* Has the held load hold the byte at `next`. */
static sw_status_t refill(sw_staging_t *staging)
{
    const load_t *load = &staging->out.held;
    if (staging->next < load->address + load->length)
        return SW_OK;
    uint64_t most = staging->stride;
    staging->stride = sw_min(2 * most, LOAD_BYTES);
    sw_status_t status = turn(staging, &staging->out);
    return status == SW_OK ? fetch(staging, load->address + load->length, most) : status;
}

sw_status_t sw_staging_read(sw_staging_t *staging, sw_piece_t from, void *to)
{
    const load_t *load = &staging->out.held;
    sw_status_t status = seek(staging, from);
    for (uint64_t done = 0; done < from.length && status == SW_OK;) {
        status = refill(staging);
        uint64_t offset = staging->next - load->address;
        uint64_t length = sw_min(from.length - done, load->length - offset);
        memcpy((uint8_t *)to + done, load->bytes + offset, length);
        staging->next += length;
        done += length;
    }
    if (status != SW_OK)
        staging->end = 0;
    return status;
}

const void *sw_staging_stage(sw_staging_t *staging, sw_piece_t from, sw_in_use_fn *in_use,
                             const struct sw_engine *engine)
{
    way_t *way = &staging->out;
    if (seek(staging, from) != SW_OK || refill(staging) != SW_OK) {
        staging->end = 0;
        return NULL;
    }
    for (size_t i = 2; i < LOADS && !way->spare; i++) {
        uint8_t *bytes = staging->copier.buffer + i * LOAD_BYTES;
        if (bytes != way->held.bytes && bytes != way->moving.bytes &&
            !in_use(engine, bytes, LOAD_BYTES))
            way->spare = bytes;
    }
    uint64_t offset = from.address - way->held.address;
    return way->spare && from.length <= way->held.length - offset ? way->held.bytes + offset : NULL;
}

void sw_staging_advance(sw_staging_t *staging, uint64_t length)
{
    staging->next += length;
}
