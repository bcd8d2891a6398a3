#include "memory/gpu/staging.h"

#include "base/error.h"
#include "base/segment.h"
#include "base/util.h"

#include <stdlib.h>
#include <sys/mman.h>

/* Each load costs the worker two calls of several microseconds, so most are large. But it stands
 * idle during a transfer's first load out of the GPU and its last load in, so those are small. */
enum {
    LOAD_BYTES = 2 << 20,
    EDGE_BYTES = 256 * 1024, /* whole frames, or sw_staging_stage() would find them split */
    LOADS = 2 + 6,           /* in, and out: the more of those, the more a link can send from */
    LEAST_COPY = 64 * 1024,  /* see start_small() */
    HUGE_PAGE = 2 << 20
};

typedef struct {
    uint8_t *bytes;
    uint64_t address, length; /* of the GPU memory that they stand for */
} load_t;

/* Each way has a stream, with at most one load under way: the one in `moving`. */
typedef struct {
    void *stream;
    load_t held, moving;
    uint8_t *spare; /* to use next, if a link may be sending from the held one */
} way_t;

struct sw_staging {
    sw_gpu_t *gpu;
    way_t in, out;      /* into the GPU, and out of it */
    uint64_t next, end; /* where the last read stopped, and its transfer will */
    uint64_t stride;    /* of the next load out */
    sw_segment_t memory;
    uint8_t *loads; /* within that, once they are pinned */
};

/* In huge pages if there are any: the loads are more than a TLB holds of small ones. */
static sw_status_t make_room(sw_staging_t *staging)
{
    size_t length = (size_t)LOADS * LOAD_BYTES;
    void *data =
        mmap(NULL, length + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return sw_fail_errno("cannot map %zu bytes to stage GPU memory in", length);
    staging->memory = (sw_segment_t){data, length + HUGE_PAGE};
    uint8_t *loads = (uint8_t *)sw_round_up((uintptr_t)data, HUGE_PAGE);
    madvise(loads, length, MADV_HUGEPAGE);
    /* Or a fork could leave the GPU with the child's copy of a page. */
    madvise(loads, length, MADV_DONTFORK);
    sw_status_t status = sw_gpu_pin(staging->gpu, loads, length);
    if (status == SW_OK)
        staging->loads = loads;
    return status;
}

sw_status_t sw_staging_create(sw_gpu_t *gpu, sw_staging_t **out)
{
    sw_staging_t *staging = calloc(1, sizeof *staging);
    if (!staging)
        return sw_fail_memory();
    staging->gpu = gpu;
    load_t *loads[] = {&staging->in.held, &staging->in.moving, &staging->out.held,
                       &staging->out.moving};
    sw_status_t status = make_room(staging);
    if (status == SW_OK)
        status = sw_gpu_stream_create(gpu, &staging->in.stream);
    if (status == SW_OK)
        status = sw_gpu_stream_create(gpu, &staging->out.stream);
    if (status != SW_OK) {
        sw_staging_destroy(staging);
        return status;
    }
    for (size_t i = 0; i < sw_count(loads); i++)
        loads[i]->bytes = staging->loads + i * LOAD_BYTES;
    *out = staging;
    return SW_OK;
}

void sw_staging_destroy(sw_staging_t *staging)
{
    sw_staging_land(staging);
    sw_staging_forget(staging);
    if (staging->in.stream)
        sw_gpu_stream_destroy(staging->gpu, staging->in.stream);
    if (staging->out.stream)
        sw_gpu_stream_destroy(staging->gpu, staging->out.stream);
    if (staging->loads)
        sw_gpu_unpin(staging->gpu, staging->loads);
    sw_segment_unmap(&staging->memory);
    free(staging);
}

/* Waits for the load under way, and swaps it with the held one. `moving` is then empty. */
static sw_status_t turn(sw_staging_t *staging, way_t *way)
{
    sw_status_t status = way->moving.length ? sw_gpu_finish(staging->gpu, way->stream) : SW_OK;
    uint8_t *spare = way->spare ?: way->held.bytes;
    way->spare = NULL;
    way->held = way->moving;
    way->moving = (load_t){.bytes = spare};
    return status;
}

/* ---- Into the GPU ------------------------------------------------------------------------- */

/* The driver gives a small copy into GPU memory to the compute engine, where a worker process waits
 * milliseconds for its turn if the program has a kernel running. But the copy engine gets any copy
 * of two rows with a gap between them, and a stream writes a word by itself, all at once. */
static sw_status_t start_small(sw_staging_t *staging, const load_t *load)
{
    void *stream = staging->in.stream;
    if (load->length == sizeof(uint64_t) && load->address % sizeof(uint64_t) == 0) {
        sw_gpu_step_t step = {.kind = SW_GPU_WRITE_64, .address = load->address};
        memcpy(&step.value, load->bytes, sizeof step.value);
        return sw_gpu_steps(staging->gpu, stream, &step, 1);
    }
    size_t half = load->length / 2;
    size_t odd = load->length % 2;
    memcpy(load->bytes + LEAST_COPY, load->bytes + half, half + odd);
    sw_status_t status = sw_gpu_copy_rows(staging->gpu, stream, load->address,
                                          (uintptr_t)load->bytes, half, LEAST_COPY);
    if (status != SW_OK || !odd)
        return status;
    /* The last two bytes once more: one where it was, the other in the second row. */
    return sw_gpu_copy_rows(staging->gpu, stream, load->address + load->length - 2,
                            (uintptr_t)load->bytes + load->length - 2, 1, LEAST_COPY - half + 1);
}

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
    if (load.length < LEAST_COPY && load.length > 1)
        return start_small(staging, &load);
    return sw_gpu_copy(staging->gpu, way->stream, load.address, (uintptr_t)load.bytes, load.length);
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

/* ---- Out of it ---------------------------------------------------------------------------- */

static sw_status_t fetch(sw_staging_t *staging, uint64_t address, uint64_t most)
{
    load_t *load = &staging->out.moving;
    load->address = address;
    load->length = sw_min(staging->end - address, most);
    if (load->length == 0)
        return SW_OK;
    return sw_gpu_copy(staging->gpu, staging->out.stream, (uintptr_t)load->bytes, address,
                       load->length);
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
        uint8_t *bytes = staging->loads + i * LOAD_BYTES;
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
