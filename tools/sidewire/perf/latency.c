/* Ping-pong between the two ranks of a pair. All that can wait until a message has been posted,
 * such as the next receive and the clock, does. */
#include "perf/layout.h"

#include <stdatomic.h>

enum { TAG = 1, SPINS = 1 << 14 };

static void verify(perf_run_t *run, uint64_t count)
{
    layout_expect(run, run->rank ^ 1, count);
}

static void setup_tag(perf_run_t *run)
{
    layout_create(run, LAYOUT_SINGLE);
}

/* The answer to a message shows that its buffer is free, so sends ask for no completion. */
static void round_tag(perf_run_t *run, uint64_t count)
{
    const layout_t layout = *(const layout_t *)run->state;
    sw_queue_t *queue = run->queue;
    sw_peer_t peer = run->first_peer + (run->rank ^ 1);
    uint8_t *out = layout.out->address;
    uint8_t *in = layout.in->address;
    size_t size = run->size;
    bool leads = run->target_count > 0;
    for (uint64_t number = 0; number < count; number++) {
        if (leads) {
            message_write(run, &layout, out, number);
            while (perf_refused(run, sw_send(queue, peer, TAG, out, size, SW_QUIET, 0))) {
            }
        }
        while (perf_refused(run, sw_recv(queue, peer, TAG, SW_TAG_EXACT, in, size, 0, 0))) {
        }
        if (leads && number > 0)
            perf_tick(run);

        sw_completion_t done;
        perf_wait(run, &done);
        if (done.length != size)
            perf_fail(run, "a message of %zu bytes arrived with %zu", size, (size_t)done.length);
        message_check(run, &layout, run->rank ^ 1, in, number);
        if (!leads) {
            message_write(run, &layout, out, number);
            while (perf_refused(run, sw_send(queue, peer, TAG, out, size, SW_QUIET, 0))) {
            }
        }
    }
    if (leads)
        perf_tick(run);
    else
        perf_flush(run);
}

static const perf_test_t tag_lat = {.name = "tag_lat",
                                    .summary = "tagged messages, half a round trip",
                                    .flags = PERF_ROUND_TRIP | PERF_TOUCHES,
                                    .setup = setup_tag,
                                    .prepare = layout_prepare,
                                    .round = round_tag,
                                    .verify = verify};
PERF_TEST(tag_lat)

/* The CPU cannot watch a word in GPU memory, so there the signal gets a third buffer. */
static void setup_put(perf_run_t *run)
{
    if (layout_create(run, LAYOUT_SINGLE) && run->receive_memory == PERF_CUDA)
        perf_buffer(run, PERF_HOST, sizeof(uint64_t));
}

/* Watches the word itself, as ucx_perftest does, and asks the worker to only if that takes long. */
static inline void await(perf_run_t *run, sw_peer_t peer, uint64_t *word, uint64_t value)
{
    sw_completion_t done;
    for (unsigned spins = run->crowded ? 0 : SPINS; spins > 0; spins--) {
        /* Pairs with the worker's store of the signal, which follows the data. */
        if (atomic_load_explicit((_Atomic uint64_t *)word, memory_order_acquire) == value)
            return;
        if (sw_poll(run->queue, &done) == SW_OK)
            perf_must(run, done.status, "a put failed");
    }
    while (perf_refused(run, sw_signal_wait(run->queue, peer, word, SW_CMP_EQ, value, 0, 0))) {
    }
    perf_wait(run, &done);
}

static void round_put(perf_run_t *run, uint64_t count)
{
    const layout_t *layout = run->state;
    uint32_t other = run->rank ^ 1;
    sw_peer_t peer = run->first_peer + other;
    const perf_buffer_t *signals = &run->buffers[run->buffer_count - 1];
    size_t offset = signals == layout->in ? layout->stride : 0;
    uint64_t *word = (uint64_t *)(signals->address + offset);
    sw_remote_t signal = sw_remote_at(signals->starts[other], offset);
    sw_remote_t target = layout->in->starts[other];
    uint8_t *out = layout->out->address;
    bool leads = run->target_count > 0;
    for (uint64_t number = 0; number < count; number++) {
        uint64_t value = stamp_of(run, number);
        if (!leads) {
            await(run, peer, word, value);
            message_check(run, layout, other, layout->in->address, number);
        }
        message_write(run, layout, out, number);
        while (perf_refused(run, sw_put_signal(run->queue, peer, target, out, run->size, signal,
                                               value, SW_QUIET, 0))) {
        }
        if (leads) {
            if (number > 0)
                perf_tick(run);
            await(run, peer, word, value);
            message_check(run, layout, other, layout->in->address, number);
        }
    }
    if (leads)
        perf_tick(run);
    perf_flush(run);
}

static const perf_test_t put_lat = {.name = "ucp_put_lat",
                                    .summary = "puts with a signal, half a round trip",
                                    .flags = PERF_ROUND_TRIP | PERF_TOUCHES,
                                    .setup = setup_put,
                                    .prepare = layout_prepare,
                                    .round = round_put,
                                    .verify = verify};
PERF_TEST(put_lat)
