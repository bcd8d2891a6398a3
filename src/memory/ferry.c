#include "memory/ferry.h"

#include "base/error.h"
#include "base/segment.h"
#include "base/system.h"
#include "base/util.h"

#include <stdlib.h>

enum {
    LOAD_BYTES = 512 * 1024,
    /* The driver gives a smaller copy into GPU memory to the compute engine, where another process
     * waits milliseconds for its turn if a kernel is running. A stream's own writes do not. */
    LEAST_COPY = 64 * 1024
};

typedef struct {
    uint8_t *bytes;
    uint64_t address, length; /* of the GPU memory that they stand for */
} load_t;

/* Each way has a stream, with at most one load under way: the one in `moving`. */
typedef struct {
    void *stream;
    load_t held, moving;
} way_t;

struct sw_ferry {
    sw_gpu_t *gpu;
    way_t in, out;      /* into the GPU, and out of it */
    uint64_t next, end; /* where the last read stopped, and its transfer will */
    sw_segment_t memory;
    bool pinned;
};

sw_status_t sw_ferry_create(sw_gpu_t *gpu, sw_ferry_t **out)
{
    sw_ferry_t *ferry = calloc(1, sizeof *ferry);
    if (!ferry)
        return sw_fail_memory();
    ferry->gpu = gpu;
    load_t *loads[] = {&ferry->in.held, &ferry->in.moving, &ferry->out.held, &ferry->out.moving};
    int fd = -1;
    sw_status_t status =
        sw_segment_create("sidewire-ferry", sw_count(loads) * LOAD_BYTES, &ferry->memory, &fd);
    sw_close(&fd);
    if (status == SW_OK)
        status = sw_gpu_pin(gpu, ferry->memory.data, ferry->memory.length);
    ferry->pinned = status == SW_OK;
    if (status == SW_OK)
        status = sw_gpu_stream_create(gpu, &ferry->in.stream);
    if (status == SW_OK)
        status = sw_gpu_stream_create(gpu, &ferry->out.stream);
    if (status != SW_OK) {
        sw_ferry_destroy(ferry);
        return status;
    }
    for (size_t i = 0; i < sw_count(loads); i++)
        loads[i]->bytes = (uint8_t *)ferry->memory.data + i * LOAD_BYTES;
    *out = ferry;
    return SW_OK;
}

void sw_ferry_destroy(sw_ferry_t *ferry)
{
    sw_ferry_settle(ferry);
    if (ferry->in.stream)
        sw_gpu_stream_destroy(ferry->gpu, ferry->in.stream);
    if (ferry->out.stream)
        sw_gpu_stream_destroy(ferry->gpu, ferry->out.stream);
    if (ferry->pinned)
        sw_gpu_unpin(ferry->gpu, ferry->memory.data);
    sw_segment_unmap(&ferry->memory);
    free(ferry);
}

/* Waits for the load under way, and swaps it with the held one. `moving` is then empty. */
static sw_status_t turn(sw_ferry_t *ferry, way_t *way)
{
    sw_status_t status = way->moving.length ? sw_gpu_finish(ferry->gpu, way->stream) : SW_OK;
    uint8_t *spare = way->held.bytes;
    way->held = way->moving;
    way->moving = (load_t){.bytes = spare};
    return status;
}

/* ---- Into the GPU ------------------------------------------------------------------------- */

static sw_status_t write_words(sw_ferry_t *ferry, const load_t *load)
{
    sw_gpu_step_t steps[SW_GPU_MAX_STEPS];
    unsigned count = 0;
    sw_status_t status = SW_OK;
    for (uint64_t at = 0, width; at < load->length && status == SW_OK; at += width) {
        uint64_t address = load->address + at;
        width = address % 8 == 0 && load->length - at >= 8 ? 8 : 4;
        steps[count] = (sw_gpu_step_t){.kind = width == 8 ? SW_GPU_WRITE_64 : SW_GPU_WRITE_32,
                                       .address = address};
        memcpy(&steps[count++].value, load->bytes + at, width);
        if (count == SW_GPU_MAX_STEPS || at + width == load->length) {
            status = sw_gpu_steps(ferry->gpu, ferry->in.stream, steps, count);
            count = 0;
        }
    }
    return status;
}

/* Starts the held load on its way, and leaves an empty one held. */
static sw_status_t dispatch(sw_ferry_t *ferry)
{
    way_t *way = &ferry->in;
    load_t load = way->held;
    sw_status_t status = turn(ferry, way);
    way->held.length = 0;
    if (status != SW_OK || load.length == 0)
        return status;
    way->moving = load;
    if (load.length < LEAST_COPY && (load.address | load.length) % 4 == 0)
        return write_words(ferry, &load);
    return sw_gpu_copy(ferry->gpu, way->stream, load.address, (uintptr_t)load.bytes, load.length);
}

sw_status_t sw_ferry_land(sw_ferry_t *ferry)
{
    sw_status_t status = SW_OK;
    while (status == SW_OK && (ferry->in.held.length || ferry->in.moving.length))
        status = dispatch(ferry);
    return status;
}

sw_status_t sw_ferry_write(sw_ferry_t *ferry, sw_piece_t to, const void *from)
{
    load_t *load = &ferry->in.held;
    if (to.address < ferry->end && to.address + to.length > ferry->next)
        ferry->end = 0;
    sw_status_t status = SW_OK;
    if (load->length && load->address + load->length != to.address)
        status = dispatch(ferry);
    for (uint64_t done = 0; done < to.length && status == SW_OK;) {
        if (load->length == 0)
            load->address = to.address + done;
        /* Half full is enough, unless that would leave too little for a copy of its own. */
        uint64_t left = to.length - done + to.ahead;
        uint64_t goal = load->length + left <= LOAD_BYTES ? LOAD_BYTES : LOAD_BYTES / 2;
        uint64_t length = sw_min(to.length - done, goal - sw_min(goal, load->length));
        memcpy(load->bytes + load->length, (const uint8_t *)from + done, length);
        load->length += length;
        done += length;
        if (load->length >= goal)
            status = dispatch(ferry);
    }
    return status == SW_OK && to.ahead == 0 ? sw_ferry_land(ferry) : status;
}

/* ---- Out of it ---------------------------------------------------------------------------- */

static sw_status_t fetch(sw_ferry_t *ferry, uint64_t address, uint64_t most)
{
    load_t *load = &ferry->out.moving;
    load->address = address;
    load->length = sw_min(ferry->end - address, most);
    if (load->length == 0)
        return SW_OK;
    return sw_gpu_copy(ferry->gpu, ferry->out.stream, (uintptr_t)load->bytes, address,
                       load->length);
}

static sw_status_t forget(sw_ferry_t *ferry)
{
    sw_status_t status = turn(ferry, &ferry->out);
    ferry->out.held.length = ferry->end = 0;
    return status;
}

sw_status_t sw_ferry_read(sw_ferry_t *ferry, sw_piece_t from, void *to)
{
    load_t *load = &ferry->out.held;
    uint64_t stop = from.address + from.length;
    sw_status_t status = SW_OK;
    if (from.address != ferry->next || stop + from.ahead != ferry->end) {
        status = sw_ferry_settle(ferry);
        ferry->end = stop + from.ahead;
        load->address = from.address;
        if (status == SW_OK)
            status = fetch(ferry, from.address, sw_min(from.length, LOAD_BYTES));
    }
    for (uint64_t at = from.address; at < stop && status == SW_OK;) {
        if (at == load->address + load->length) {
            status = turn(ferry, &ferry->out);
            if (status == SW_OK)
                status = fetch(ferry, load->address + load->length, LOAD_BYTES);
        }
        uint64_t length = sw_min(stop, load->address + load->length) - at;
        memcpy((uint8_t *)to + (at - from.address), load->bytes + (at - load->address), length);
        at += length;
    }
    ferry->next = stop;
    if (status != SW_OK)
        ferry->end = 0;
    return status;
}

sw_status_t sw_ferry_settle(sw_ferry_t *ferry)
{
    sw_status_t status = forget(ferry);
    return status == SW_OK ? sw_ferry_land(ferry) : status;
}
