/* Messages and puts, one way and as fast as the window allows. They are posted quietly on a queue
 * as deep as the window, so the library's own count of commands in flight enforces -O. */
#include "perf/layout.h"

#include <stdlib.h>

enum { TAG = 1, DEFAULT_WINDOW = 32 };

static void setup(perf_run_t *run)
{
    layout_create(run, LAYOUT_STREAM);
}

/* ---- Messages ----------------------------------------------------------------------------- */

/* What the loops need, in a local copy that no call of the library can change. */
typedef struct {
    layout_t layout;
    sw_queue_t *queue;
    uint8_t *out, *in;
    size_t size;
    uint64_t window, count;
    uint32_t target_count;
    sw_peer_t first_peer, first_target;
} flow_t;

typedef struct {
    uint64_t number;
    uint32_t target;  /* an index into run->targets */
    uint64_t flushed; /* in batches: the messages before this one are out of their slots */
    bool flushing;
} cursor_t;

#define FLUSH_COOKIE UINT64_MAX

PERF_INLINE bool slot_is_free(perf_run_t *run, const flow_t *flow, cursor_t *next)
{
    if (!flow->layout.batched || next->number - next->flushed <= flow->layout.mask)
        return true;
    if (!next->flushing) {
        sw_status_t status = sw_flush(flow->queue, 0, FLUSH_COOKIE);
        perf_must(run, status == SW_ERR_AGAIN ? SW_OK : status, "cannot flush");
        next->flushing = status == SW_OK;
    }
    return false;
}

/* Sends until the window is full. A message with no room for a stamp is numbered by its immediate.
 */
PERF_INLINE void send_some(perf_run_t *run, const flow_t *flow, cursor_t *next)
{
    for (; next->number < flow->count && slot_is_free(run, flow, next);
         next->number++, next->target = 0) {
        uint8_t *at = flow->out + layout_slot(&flow->layout, next->number);
        if (next->target == 0)
            message_write(run, &flow->layout, at, next->number);
        do {
            sw_peer_t peer = next->target == 0 ? flow->first_target
                                               : flow->first_peer + run->targets[next->target];
            sw_status_t status = flow->layout.stamp
                                     ? sw_send(flow->queue, peer, TAG, at, flow->size, SW_QUIET, 0)
                                     : sw_send_imm(flow->queue, peer, TAG, (uint32_t)next->number,
                                                   at, flow->size, SW_QUIET, 0);
            if (__builtin_expect(status != SW_OK, 0)) {
                perf_must(run, status == SW_ERR_AGAIN ? SW_OK : status, "cannot send");
                return;
            }
        } while (++next->target < flow->target_count);
        perf_tick(run);
    }
}

/* What a receiver knows of one sender. */
typedef struct {
    uint8_t *block;
    uint64_t oldest;      /* the first message that has not been received */
    uint64_t early_count; /* later ones that have */
    uint64_t *early;      /* a ring of their numbers + 1 */
} source_t;

PERF_INLINE void post_receive(perf_run_t *run, const flow_t *flow, const source_t *source,
                              sw_peer_t peer, uint64_t number)
{
    if (__builtin_expect(number < flow->count, 1))
        perf_must(run,
                  sw_recv(flow->queue, peer, TAG, SW_TAG_EXACT,
                          source->block + layout_slot(&flow->layout, number), flow->size, 0,
                          number),
                  "cannot receive");
}

/* Receives may complete out of order, but must be posted in order. This waits until `number` is the
 * oldest, and then posts a receive for it and for each that finished early. */
PERF_INLINE void replenish(perf_run_t *run, const flow_t *flow, source_t *source, sw_peer_t peer,
                           uint64_t number)
{
    if (__builtin_expect(number != source->oldest, 0)) {
        source->early[number % flow->window] = number + 1;
        source->early_count++;
        return;
    }
    for (;; source->early_count--) {
        post_receive(run, flow, source, peer, number + flow->window);
        source->oldest = ++number;
        if (__builtin_expect(source->early_count == 0, 1) ||
            source->early[number % flow->window] != number + 1)
            return;
    }
}

PERF_INLINE bool receive_one(perf_run_t *run, const flow_t *flow, source_t *sources, cursor_t *next)
{
    sw_completion_t done;
    if (!perf_step(run, &done))
        return false;
    if (flow->layout.batched && done.cookie == FLUSH_COOKIE) {
        next->flushed = next->number;
        next->flushing = false;
        return false;
    }
    uint32_t sender = done.peer - flow->first_peer;
    uint64_t number = done.cookie;
    size_t stamp = flow->layout.stamp;
    if (done.length != flow->size || (!stamp && done.immediate != (uint32_t)number))
        perf_fail(run, "message %llu from rank %u arrived out of order or with %zu bytes",
                  (unsigned long long)number, sender, (size_t)done.length);
    message_check(run, &flow->layout, sender,
                  sources[sender].block + layout_slot(&flow->layout, number), number);
    replenish(run, flow, &sources[sender], done.peer, number);
    return true;
}

PERF_INLINE void pump(perf_run_t *run, const flow_t *flow, source_t *sources)
{
    uint64_t awaited = flow->count * run->source_count;
    cursor_t next = {.number = flow->target_count ? 0 : flow->count};
    for (send_some(run, flow, &next); next.number < flow->count; send_some(run, flow, &next))
        awaited -= receive_one(run, flow, sources, &next);
    while (awaited > 0)
        awaited -= receive_one(run, flow, sources, &next);
}

/* The same, compiled for the case in which the loop's own few instructions show. */
static __attribute__((noinline)) void pump_simply(perf_run_t *run, flow_t flow, source_t *sources)
{
    flow.layout.stamp = sizeof(uint64_t);
    flow.layout.touches = flow.layout.batched = false;
    flow.target_count = flow.target_count > 0;
    pump(run, &flow, sources);
}

static void round_tag(perf_run_t *run, uint64_t count)
{
    const layout_t *layout = run->state;
    flow_t flow = {.layout = *layout,
                   .queue = run->queue,
                   .out = layout->out->address,
                   .in = layout->in->address,
                   .size = run->size,
                   .window = layout->batched ? layout->mask + 1 : run->window,
                   .count = count,
                   .target_count = run->target_count,
                   .first_peer = run->first_peer,
                   .first_target = run->first_peer + run->targets[0]};
    source_t sources[PERF_MAX_RANKS];
    uint64_t *early = calloc(run->ranks * flow.window, sizeof *early);
    if (!early) {
        perf_fail(run, "out of memory");
        return;
    }
    for (uint32_t i = 0; i < run->source_count; i++) {
        uint32_t rank = run->sources[i];
        sources[rank] = (source_t){.block = flow.in + layout_block(run, layout, rank),
                                   .early = early + rank * flow.window};
        for (uint64_t number = 0; number < flow.window; number++)
            post_receive(run, &flow, &sources[rank], run->first_peer + rank, number);
    }

    if (flow.layout.stamp == sizeof(uint64_t) && !flow.layout.touches && flow.target_count <= 1)
        pump_simply(run, flow, sources);
    else
        pump(run, &flow, sources);
    free(early);
    perf_flush(run);
}

static uint64_t depth_tag(const perf_run_t *run)
{
    return (uint64_t)run->window * ((run->target_count > 0) + run->source_count);
}

static const perf_test_t tag_bw = {.name = "tag_bw",
                                   .summary = "tagged messages, bandwidth and rate",
                                   .flags = PERF_STREAM | PERF_TOUCHES,
                                   .window = DEFAULT_WINDOW,
                                   .depth = depth_tag,
                                   .setup = setup,
                                   .prepare = layout_prepare,
                                   .round = round_tag,
                                   .verify = layout_verify};
PERF_TEST(tag_bw)

/* ---- Puts --------------------------------------------------------------------------------- */

static void round_put(perf_run_t *run, uint64_t count)
{
    const layout_t layout = *(const layout_t *)run->state;
    size_t block = layout_block(run, &layout, run->rank);
    for (uint64_t number = 0; run->target_count > 0 && number < count; number++) {
        size_t slot = layout_slot(&layout, number);
        uint8_t *at = layout.out->address + slot;
        if (layout.batched && slot == 0 && number > 0)
            perf_flush(run);
        message_write(run, &layout, at, number);
        for (uint32_t i = 0; i < run->target_count; i++) {
            uint32_t rank = run->targets[i];
            sw_remote_t target = sw_remote_at(layout.in->starts[rank], block + slot);
            while (perf_refused(run, sw_put(run->queue, run->first_peer + rank, target, at,
                                            run->size, SW_QUIET, 0))) {
            }
        }
        perf_tick(run);
    }
    perf_flush(run);
}

static const perf_test_t put_bw = {.name = "ucp_put_bw",
                                   .summary = "puts, bandwidth and rate",
                                   .flags = PERF_STREAM | PERF_TOUCHES,
                                   .window = DEFAULT_WINDOW,
                                   .depth = layout_depth,
                                   .setup = setup,
                                   .prepare = layout_prepare,
                                   .round = round_put,
                                   .verify = layout_verify};
PERF_TEST(put_bw)
