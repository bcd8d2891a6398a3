/* Messages and puts, one way and as fast as the window allows. They are posted quietly on a queue
 * as deep as the window, so the library's own count of commands in flight enforces -O. */
#include "perf/layout.h"

#include <stdlib.h>

enum { TAG = 1, DEFAULT_WINDOW = 32 };

static void setup(perf_run_t *run)
{
    layout_create(run, true);
}

/* ---- Messages ----------------------------------------------------------------------------- */

typedef struct {
    uint64_t number;
    uint32_t target; /* an index into run->targets */
} cursor_t;

/* Sends until the window is full. A message with no room for a stamp is numbered by its immediate.
 */
static inline void send_some(perf_run_t *run, const layout_t *layout, cursor_t *next,
                             uint64_t count)
{
    while (next->number < count) {
        uint8_t *at = layout->out->address + layout_slot(layout, next->number);
        sw_peer_t peer = run->first_peer + run->targets[next->target];
        if (next->target == 0)
            stamp_write(run, layout->stamp, at, next->number);
        sw_status_t status = layout->stamp
                                 ? sw_send(run->queue, peer, TAG, at, run->size, SW_QUIET, 0)
                                 : sw_send_imm(run->queue, peer, TAG, (uint32_t)next->number, at,
                                               run->size, SW_QUIET, 0);
        if (status == SW_ERR_AGAIN)
            return;
        perf_must(run, status, "cannot send");
        if (++next->target == run->target_count) {
            *next = (cursor_t){next->number + 1, 0};
            perf_tick(run);
        }
    }
}

static inline uint8_t *landing(const perf_run_t *run, const layout_t *layout, uint32_t sender,
                               uint64_t number)
{
    return layout->in->address + layout_block(run, layout, sender) + layout_slot(layout, number);
}

static inline void post_receive(perf_run_t *run, const layout_t *layout, uint32_t sender,
                                uint64_t number)
{
    perf_must(run,
              sw_recv(run->queue, run->first_peer + sender, TAG, SW_TAG_EXACT,
                      landing(run, layout, sender, number), run->size, 0, number),
              "cannot receive");
}

/* Receives may complete out of order, but must be posted in order. This waits until `number` is the
 * oldest, and then posts a receive for it and for each that finished early. */
static inline void replenish(perf_run_t *run, const layout_t *layout, uint32_t sender,
                             uint64_t number, uint64_t count, uint64_t *window)
{
    uint64_t *oldest = &window[0];
    uint64_t *early = &window[1]; /* a ring of number + 1, and after it how many there are */
    if (__builtin_expect(number != *oldest, 0)) {
        early[number % run->window] = number + 1;
        early[run->window]++;
        return;
    }
    for (;;) {
        if (number + run->window < count)
            post_receive(run, layout, sender, number + run->window);
        *oldest = ++number;
        if (early[run->window] == 0 || early[number % run->window] != number + 1)
            return;
        early[run->window]--;
    }
}

static void round_tag(perf_run_t *run, uint64_t count)
{
    const layout_t layout = *(const layout_t *)run->state;
    for (uint32_t i = 0; i < run->source_count; i++)
        for (uint64_t number = 0; number < run->window && number < count; number++)
            post_receive(run, &layout, run->sources[i], number);

    size_t stride = (size_t)run->window + 2;
    uint64_t *windows = calloc(run->ranks * stride, sizeof *windows);
    if (!windows) {
        perf_fail(run, "out of memory");
        return;
    }
    cursor_t next = {run->target_count ? 0 : count, 0};
    for (uint64_t awaited = count * run->source_count;;) {
        send_some(run, &layout, &next, count);
        if (next.number == count && awaited == 0)
            break;
        sw_completion_t done;
        if (!perf_step(run, &done))
            continue;
        uint32_t sender = done.peer - run->first_peer;
        uint64_t number = done.cookie;
        if (done.length != run->size || (!layout.stamp && done.immediate != (uint32_t)number))
            perf_fail(run, "message %llu from rank %u arrived out of order or with %zu bytes",
                      (unsigned long long)number, sender, (size_t)done.length);
        stamp_check(run, layout.stamp, landing(run, &layout, sender, number), number);
        replenish(run, &layout, sender, number, count, windows + sender * stride);
        awaited--;
    }
    free(windows);
    perf_flush(run);
}

static uint64_t depth_tag(const perf_run_t *run)
{
    return (uint64_t)run->window * ((run->target_count > 0) + run->source_count);
}

static const perf_test_t tag_bw = {.name = "tag_bw",
                                   .summary = "tagged messages, bandwidth and rate",
                                   .flags = PERF_STREAM,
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
        stamp_write(run, layout.stamp, at, number);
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
                                   .flags = PERF_STREAM,
                                   .window = DEFAULT_WINDOW,
                                   .depth = layout_depth,
                                   .setup = setup,
                                   .prepare = layout_prepare,
                                   .round = round_put,
                                   .verify = layout_verify};
PERF_TEST(put_bw)
