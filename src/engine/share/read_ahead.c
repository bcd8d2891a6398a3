/* Reading scattered pieces of GPU memory before they are wanted, and sending them from the pinned
 * buffer that they came down to. */
#include "engine/peer/endpoint.h"
#include "plugins/common/gpu.h"

_Static_assert((int)SW_AHEAD_BYTES == SW_BATCH_BYTES &&
                   (int)SW_AHEAD_ALIGNMENT == SW_BATCH_ALIGNMENT,
               "a batch fits one gather");

enum { MOST_BATCHES = 2 * SW_AHEAD_BATCHES };

typedef struct {
    sw_list_t node;
    sw_gather_t gather; /* of the spans from `first` to `end`, unless it is void */
    size_t first, end;
    size_t next, count;
    sw_span_t spans[];
} batch_t;

struct sw_read_ahead {
    sw_engine_t *engine;
    sw_list_t batches;
    unsigned count;
    bool changed; /* since reads were last started */
};

static bool is_gathered(const batch_t *batch)
{
    return batch->next < batch->end && sw_gather_stands(&batch->gather);
}

/* Starts reading as many of the spans that are left as one copier can reach. */
static bool gather(sw_read_ahead_t *ahead, batch_t *batch, bool spare)
{
    sw_space_t *space = &ahead->engine->space;
    sw_gather_end(&batch->gather);
    batch->first = batch->end = batch->next;
    sw_batches_t *batches = NULL;
    for (; batch->end < batch->count; batch->end++) {
        sw_span_t span = batch->spans[batch->end];
        sw_batches_t *its;
        uint64_t seen;
        if (!sw_space_locate_gpu(space, span.address, span.length, &its, &seen))
            break;
        if (!batches && sw_gather_begin(its, spare, &batch->gather))
            batches = its;
        if (its != batches || !sw_gather_add(&batch->gather, seen, span.length))
            break;
    }
    if (!batches)
        return false;
    /* A link may have yet to read what the buffer held before. */
    sw_list_each (ep, &ahead->engine->peers.dirty, sw_ep_t, dirty)
        sw_frames_flush(ep);
    sw_space_land(space);
    sw_gather_start(&batch->gather);
    return true;
}

/* The first batch may take any buffer, and later ones leave some for other peers. */
static void start_reads(sw_read_ahead_t *ahead)
{
    ahead->changed = false;
    sw_list_each (batch, &ahead->batches, batch_t, node)
        if (!is_gathered(batch) && !gather(ahead, batch, &batch->node != ahead->batches.next))
            break;
}

void sw_host_read_ahead(sw_host_t *host, sw_read_ahead_t **place, const sw_span_t *spans,
                        size_t count)
{
    if (!*place && (*place = calloc(1, sizeof **place))) {
        (*place)->engine = host->engine;
        sw_list_init(&(*place)->batches);
    }
    sw_read_ahead_t *ahead = *place;
    batch_t *batch = ahead && ahead->count < MOST_BATCHES
                         ? calloc(1, sizeof *batch + count * sizeof *spans)
                         : NULL;
    for (size_t i = 0; batch && i < count; i++)
        if (sw_space_gpu_region(&host->engine->space, spans[i].address, spans[i].length))
            batch->spans[batch->count++] = spans[i];
    if (!batch || batch->count == 0) {
        free(batch);
        return;
    }
    sw_list_append(&ahead->batches, &batch->node);
    ahead->count++;
    start_reads(ahead);
}

static void drop(sw_read_ahead_t *ahead, batch_t *batch)
{
    sw_gather_end(&batch->gather);
    sw_list_unlink(&batch->node);
    free(batch);
    ahead->count--;
    ahead->changed = true;
}

void sw_host_end_ahead(sw_read_ahead_t **ahead)
{
    if (*ahead)
        sw_list_each (batch, &(*ahead)->batches, batch_t, node)
            drop(*ahead, batch);
    free(*ahead);
    *ahead = NULL;
}

static batch_t *oldest(const sw_read_ahead_t *ahead)
{
    return sw_list_first(&ahead->batches, batch_t, node);
}

bool sw_host_expects(const sw_read_ahead_t *ahead, const sw_piece_t *piece)
{
    if (!ahead || ahead->count == 0 || piece->ahead > 0)
        return false;
    const sw_span_t *span = &oldest(ahead)->spans[oldest(ahead)->next];
    return span->address == piece->address && span->length == piece->length;
}

/* The expected piece, or NULL if it has to be read by itself after all. */
static const void *await_piece(sw_read_ahead_t *ahead)
{
    batch_t *batch = oldest(ahead);
    if (ahead->changed || !is_gathered(batch))
        start_reads(ahead);
    return is_gathered(batch) ? sw_gather_piece(&batch->gather, batch->next - batch->first) : NULL;
}

static sw_status_t advance(sw_read_ahead_t *ahead, sw_status_t status)
{
    batch_t *batch = oldest(ahead);
    if (status != SW_ERR_AGAIN && ++batch->next == batch->count)
        drop(ahead, batch);
    return status;
}

sw_status_t sw_host_read_expected(sw_read_ahead_t *ahead, const sw_piece_t *from, void *to)
{
    const void *staged = await_piece(ahead);
    if (staged)
        memcpy(to, staged, from->length);
    return advance(ahead, staged ? SW_OK : sw_space_read(&ahead->engine->space, from, to));
}

sw_status_t sw_host_stream_expected(sw_read_ahead_t *ahead, sw_contact_t *contact, uint32_t kind,
                                    const void *head, size_t head_length, const sw_piece_t *data,
                                    bool always)
{
    enum { GATHERED_FROM = 8192 };
    const void *staged = await_piece(ahead);
    if (!staged)
        return advance(ahead, sw_host_stream(contact, kind, head, head_length, data, always));
    uint8_t *room = sw_host_reserve(contact, kind, head_length, data->length, always);
    if (!room)
        return SW_ERR_AGAIN;
    sw_copy(room, head, head_length);
    const sw_ep_t *ep = sw_plugin_ep_of(contact)->ep;
    if (data->length < GATHERED_FROM || ep->draft || !ep->out->ops->gather ||
        !ep->out->ops->gather(ep->out, room + head_length, staged, data->length))
        memcpy(room + head_length, staged, data->length);
    sw_host_commit(contact);
    ahead->engine->space.for_peer = false;
    return advance(ahead, SW_OK);
}
