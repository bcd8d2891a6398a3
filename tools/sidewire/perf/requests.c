/* Operations that bring something back: gets, atomics and plugin calls. */
#include "perf/layout.h"

#include <inttypes.h>

typedef sw_status_t post_fn(perf_run_t *run, uint32_t rank, uint64_t number, uint64_t serial);
typedef void check_fn(perf_run_t *run, const sw_completion_t *done);

/* Keeps the window full. `number` counts iterations, and `serial` operations. */
static inline __attribute__((always_inline)) void pipeline(perf_run_t *run, uint64_t count,
                                                           post_fn *post, check_fn *check)
{
    uint64_t total = count * run->target_count;
    uint64_t number = 0;
    uint32_t posting = 0;
    uint32_t finishing = 0;
    for (uint64_t posted = 0, finished = 0; finished < total;) {
        while (posted < total && posted - finished < run->window) {
            sw_status_t status = post(run, run->targets[posting], number, posted);
            if (status == SW_ERR_AGAIN && posted > finished) /* large arguments fill the ring */
                break;
            perf_must(run, status, "a command was refused");
            posted++;
            if (++posting == run->target_count) {
                posting = 0;
                number++;
            }
        }
        sw_completion_t done;
        perf_wait(run, &done);
        check(run, &done);
        finished++;
        if (++finishing == run->target_count) {
            finishing = 0;
            perf_tick(run);
        }
    }
}

/* ---- Gets: as in ucx_perftest, from the target's receive buffer into the send buffer -------- */

static void setup_get(perf_run_t *run)
{
    layout_create(run, run->window > 1 ? LAYOUT_GETS : LAYOUT_SINGLE);
}

/* Every target holds the same pattern, since gets from several may land in one buffer. */
static void prepare_get(perf_run_t *run)
{
    const layout_t *layout = run->state;
    memset(layout->out->view, 0, layout->out->length);
    if (run->source_count > 0) {
        perf_fill(run, 0, layout->in->view, run->size);
        stamp_write(run, layout->stamp, layout->in->view, 0);
    }
    perf_upload(run, layout->out);
    perf_upload(run, layout->in);
}

/* Spoils the stamp, which only this get can restore. */
static inline sw_status_t post_get(perf_run_t *run, uint32_t rank, uint64_t number, uint64_t serial)
{
    (void)number;
    const layout_t *layout = run->state;
    uint8_t *at = layout->out->address + layout_slot(layout, serial);
    stamp_write(run, layout->stamp, at, 1);
    return sw_get(run->queue, run->first_peer + rank, layout->in->starts[rank], at, run->size, 0,
                  serial);
}

static inline void check_get(perf_run_t *run, const sw_completion_t *done)
{
    const layout_t *layout = run->state;
    message_check(run, layout, 0, layout->out->address + layout_slot(layout, done->cookie), 0);
}

static void round_get(perf_run_t *run, uint64_t count)
{
    pipeline(run, count, post_get, check_get);
}

static void verify_get(perf_run_t *run, uint64_t count)
{
    const layout_t *layout = run->state;
    perf_download(run, layout->out);
    for (uint64_t slot = 0; slot <= layout->mask && slot < count * run->target_count; slot++)
        perf_expect(run, 0, layout->out->view + layout_slot(layout, slot), layout->stamp,
                    run->size);
}

static const perf_test_t get = {.name = "ucp_get",
                                .summary = "gets, latency and bandwidth",
                                .flags = PERF_STREAM | PERF_TOUCHES,
                                .setup = setup_get,
                                .prepare = prepare_get,
                                .round = round_get,
                                .verify = verify_get};
PERF_TEST(get)

/* ---- Atomics: each takes its sender's word at the target from `number` to `number + 1` ----- */

static void setup_word(perf_run_t *run)
{
    layout_create(run, LAYOUT_SINGLE);
}

static inline sw_status_t step_word(perf_run_t *run, uint32_t rank, sw_atomic_op_t op,
                                    uint64_t number, unsigned flags)
{
    const layout_t *layout = run->state;
    sw_remote_t word = sw_remote_at(layout->in->starts[rank], layout_block(run, layout, run->rank));
    return sw_atomic(run->queue, run->first_peer + rank, word, op,
                     op == SW_ATOMIC_ADD ? 1 : number + 1, number, flags, number);
}

static inline void check_word(perf_run_t *run, const sw_completion_t *done)
{
    if (done->value != done->cookie)
        perf_fail(run, "wrong data: an atomic found %" PRIu64 ", not %" PRIu64, done->value,
                  done->cookie);
}

static void verify_word(perf_run_t *run, uint64_t count)
{
    const layout_t *layout = run->state;
    perf_download(run, layout->in);
    for (uint32_t i = 0; i < run->source_count; i++) {
        uint64_t word;
        memcpy(&word, layout->in->view + layout_block(run, layout, run->sources[i]), sizeof word);
        if (word != count)
            perf_fail(run, "wrong data: rank %u's word ended at %" PRIu64 ", not %" PRIu64,
                      run->sources[i], word, count);
    }
}

#define WORD_TEST(id, text, depth_of)                                                              \
    static const perf_test_t id = {.name = #id,                                                    \
                                   .summary = (text),                                              \
                                   .flags = PERF_STREAM | PERF_WORD,                               \
                                   .depth = (depth_of),                                            \
                                   .setup = setup_word,                                            \
                                   .prepare = layout_prepare,                                      \
                                   .round = round_##id,                                            \
                                   .verify = verify_word};                                         \
    PERF_TEST(id)

#define FETCHING_TEST(id, op, text)                                                                \
    static inline sw_status_t post_##id(perf_run_t *run, uint32_t rank, uint64_t number,           \
                                        uint64_t serial)                                           \
    {                                                                                              \
        (void)serial;                                                                              \
        return step_word(run, rank, op, number, 0);                                                \
    }                                                                                              \
    static void round_##id(perf_run_t *run, uint64_t count)                                        \
    {                                                                                              \
        pipeline(run, count, post_##id, check_word);                                               \
    }                                                                                              \
    WORD_TEST(id, text, NULL)

FETCHING_TEST(ucp_fadd, SW_ATOMIC_ADD, "atomic fetch-and-add, latency and rate")
FETCHING_TEST(ucp_swap, SW_ATOMIC_SWAP, "atomic swap, latency and rate")
FETCHING_TEST(ucp_cswap, SW_ATOMIC_CSWAP, "atomic compare-and-swap, latency and rate")

static void round_ucp_add(perf_run_t *run, uint64_t count)
{
    for (uint64_t number = 0; run->target_count > 0 && number < count; number++) {
        for (uint32_t i = 0; i < run->target_count; i++)
            while (perf_refused(run,
                                step_word(run, run->targets[i], SW_ATOMIC_ADD, number, SW_QUIET))) {
            }
        perf_tick(run);
    }
    perf_flush(run);
}

WORD_TEST(ucp_add, "atomic add, rate", layout_depth)

/* ---- Plugin calls ------------------------------------------------------------------------- */

/* A call's arguments are copied at once, and replies need slots whatever their size. */
typedef struct {
    uint32_t plugin;
    uint64_t mask;
    size_t stamp;
    uint8_t *args, *replies;
} calls_t;

static void setup_call(perf_run_t *run)
{
    calls_t *calls = perf_state(run, sizeof *calls);
    if (!calls)
        return;
    while (calls->mask + 1 < run->window)
        calls->mask = 2 * calls->mask + 1;
    calls->stamp = run->size < sizeof(uint64_t) ? run->size : sizeof(uint64_t);
    perf_buffer_t *args = perf_buffer(run, run->send_memory, run->size);
    perf_buffer_t *replies = perf_buffer(run, run->receive_memory, (calls->mask + 1) * run->size);
    if (!args || !replies)
        return;
    calls->args = args->address;
    calls->replies = replies->address;
    if (sw_worker_plugin(run->worker, "loopback", &calls->plugin) != SW_OK)
        perf_fail(run, "%s", sw_error());
}

static void prepare_call(perf_run_t *run)
{
    perf_fill(run, run->rank, ((calls_t *)run->state)->args, run->size);
}

static inline uint8_t *reply_of(const perf_run_t *run, uint64_t serial)
{
    const calls_t *calls = run->state;
    return calls->replies + (serial & calls->mask) * run->size;
}

static inline sw_status_t post_call(perf_run_t *run, uint32_t rank, uint64_t number,
                                    uint64_t serial)
{
    (void)rank;
    const calls_t *calls = run->state;
    stamp_write(run, calls->stamp, calls->args, number);
    return sw_call(run->queue, SW_PEER_NONE, calls->plugin, 0, calls->args, run->size,
                   reply_of(run, serial), run->size, 0, serial);
}

static inline void check_call(perf_run_t *run, const sw_completion_t *done)
{
    stamp_check(run, ((const calls_t *)run->state)->stamp, reply_of(run, done->cookie),
                done->cookie);
}

static void round_call(perf_run_t *run, uint64_t count)
{
    pipeline(run, count, post_call, check_call);
}

static void verify_call(perf_run_t *run, uint64_t count)
{
    perf_expect(run, run->rank, reply_of(run, count - 1), ((const calls_t *)run->state)->stamp,
                run->size);
}

static const perf_test_t plugin_lat = {.name = "plugin_lat",
                                       .summary =
                                           "a plugin call, the whole way to the worker and back",
                                       .flags = PERF_SOLO | PERF_NO_GPU | PERF_NO_LINK,
                                       .max_size = SW_MAX_CALL,
                                       .setup = setup_call,
                                       .prepare = prepare_call,
                                       .round = round_call,
                                       .verify = verify_call};
PERF_TEST(plugin_lat)
