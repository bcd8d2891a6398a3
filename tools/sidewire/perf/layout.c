#include "perf/layout.h"

enum { SLOTTED_MAX = 2048, WORD = 8, LINE = 64, BATCH_BYTES = 64 << 20 };

static size_t round_up(size_t length, size_t unit)
{
    return (length + unit - 1) / unit * unit;
}

/* A power of two: the window, as far as a receiver's slots stay within BATCH_BYTES. */
static uint64_t batch_of(perf_run_t *run)
{
    uint64_t fitting = BATCH_BYTES / run->size / (run->paired ? 1 : run->ranks);
    uint64_t batch = 1;
    while (2 * batch <= run->window && 2 * batch <= fitting)
        batch *= 2;
    if (batch < run->window)
        perf_figure(run, "in_flight", (double)batch);
    return batch;
}

layout_t *layout_create(perf_run_t *run, layout_kind_t kind)
{
    layout_t *layout = perf_state(run, sizeof *layout);
    if (!layout)
        return NULL;
    bool on_gpu = run->send_memory == PERF_CUDA || run->receive_memory == PERF_CUDA;
    bool windowed = kind != LAYOUT_SINGLE;
    layout->touches = run->touches && run->size > WORD;
    layout->batched = kind == LAYOUT_STREAM && layout->touches && run->size > SLOTTED_MAX;
    if (!on_gpu && (!windowed || run->size <= SLOTTED_MAX || layout->batched))
        layout->stamp = run->size < WORD ? run->size : WORD;
    /* More slots than the window, since a message is stamped before it is known to have room. */
    while (windowed && layout->stamp && layout->mask < run->window)
        layout->mask = 2 * layout->mask + 1;
    if (layout->batched)
        layout->mask = batch_of(run) - 1;
    layout->stride = round_up(run->size, WORD);
    size_t slots = (layout->mask + 1) * layout->stride;
    layout->block = round_up(slots + WORD, LINE);
    layout->out = perf_buffer(run, run->send_memory, slots);
    size_t blocks = run->paired ? 1 : run->source_count ? run->ranks : 0;
    layout->in = perf_buffer(run, run->receive_memory, blocks * layout->block);
    return layout->in ? layout : NULL;
}

void layout_prepare(perf_run_t *run)
{
    const layout_t *layout = run->state;
    for (uint64_t slot = 0; slot <= layout->mask; slot++)
        perf_fill(run, run->rank, layout->out->view + layout_slot(layout, slot), run->size);
    memset(layout->in->view, 0, layout->in->length);
    perf_upload(run, layout->out);
    perf_upload(run, layout->in);
}

void layout_expect(perf_run_t *run, uint32_t sender, uint64_t count)
{
    const layout_t *layout = run->state;
    perf_download(run, layout->in);
    for (uint64_t number = count > layout->mask ? count - layout->mask - 1 : 0; number < count;
         number++) {
        const uint8_t *at =
            layout->in->view + layout_block(run, layout, sender) + layout_slot(layout, number);
        stamp_check(run, layout->stamp, at, number);
        perf_expect(run, sender, at, layout->stamp, run->size);
    }
}

void layout_verify(perf_run_t *run, uint64_t count)
{
    for (uint32_t i = 0; i < run->source_count; i++)
        layout_expect(run, run->sources[i], count);
}

uint64_t layout_depth(const perf_run_t *run)
{
    return run->window;
}
