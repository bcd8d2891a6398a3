/* What a message costs among many posted receives, unexpected messages or regions. A rank sends to
 * itself, so the figure is both ends' work and no part of it hides behind another core's. An
 * iteration touches every entry once, last first, which is the worst order for a list. */
#include "perf/layout.h"

enum { BURST = 32, SPARE = 64 };

typedef struct {
    uint64_t *out, *in;
    sw_peer_t self;
    struct {
        sw_region_t *region;
        sw_remote_t start;
    } entries[];
} scale_t;

static scale_t *create(perf_run_t *run, perf_memory_t receive_memory)
{
    scale_t *scale = perf_state(run, sizeof *scale + run->entries * sizeof scale->entries[0]);
    perf_buffer_t *out = perf_buffer(run, run->send_memory, run->entries * sizeof(uint64_t));
    perf_buffer_t *in = perf_buffer(run, receive_memory, run->entries * sizeof(uint64_t));
    if (!scale || !out || !in)
        return NULL;
    scale->out = (uint64_t *)out->address;
    scale->in = (uint64_t *)in->address;
    scale->self = run->first_peer + run->rank;
    run->per_iteration = run->entries;
    perf_figure(run, "entries", run->entries);
    return scale;
}

static inline uint64_t value_of(const perf_run_t *run, uint64_t number, uint32_t entry)
{
    return stamp_of(run, number * run->entries + entry);
}

static inline void check(perf_run_t *run, const scale_t *scale, uint64_t number, uint32_t entry)
{
    if (scale->in[entry] != value_of(run, number, entry))
        perf_fail(run, "wrong data in entry %u", entry);
}

static void verify(perf_run_t *run, uint64_t count)
{
    for (uint32_t entry = 0; entry < run->entries; entry++)
        check(run, run->state, count - 1, entry);
}

/* ---- Messages ----------------------------------------------------------------------------- */

static void setup_messages(perf_run_t *run)
{
    create(run, run->receive_memory);
}

/* Room for every receive, and for every send that is held back or not yet reclaimed. */
static uint64_t depth(const perf_run_t *run)
{
    return 2 * (uint64_t)run->entries + SPARE;
}

static inline void send_entry(perf_run_t *run, const scale_t *scale, uint64_t number,
                              uint32_t entry)
{
    scale->out[entry] = value_of(run, number, entry);
    while (perf_refused(run, sw_send(run->queue, scale->self, entry, &scale->out[entry],
                                     sizeof(uint64_t), SW_QUIET, 0))) {
    }
}

static inline void receive(perf_run_t *run, const scale_t *scale, uint32_t entry)
{
    perf_must(run,
              sw_recv(run->queue, scale->self, entry, SW_TAG_EXACT, &scale->in[entry],
                      sizeof(uint64_t), 0, entry),
              "cannot receive");
}

static inline void collect(perf_run_t *run, const scale_t *scale, uint64_t number, uint32_t count)
{
    for (sw_completion_t done; count > 0; count--) {
        perf_wait(run, &done);
        check(run, scale, number, (uint32_t)done.cookie);
    }
}

static void round_posted(perf_run_t *run, uint64_t count)
{
    const scale_t *scale = run->state;
    for (uint64_t number = 0; number < count; number++) {
        for (uint32_t entry = 0; entry < run->entries; entry++)
            receive(run, scale, entry);
        for (uint32_t entry = run->entries; entry > 0;) {
            uint32_t burst = entry < BURST ? entry : BURST;
            for (uint32_t i = 0; i < burst; i++)
                send_entry(run, scale, number, --entry);
            collect(run, scale, number, burst);
        }
        perf_tick(run);
    }
}

static void round_unexpected(perf_run_t *run, uint64_t count)
{
    const scale_t *scale = run->state;
    for (uint64_t number = 0; number < count; number++) {
        for (uint32_t entry = 0; entry < run->entries; entry++) {
            send_entry(run, scale, number, entry);
            /* Lets them arrive, or most would wait behind a full link instead of at the receiver.
             */
            sw_completion_t done;
            if (entry % BURST == BURST - 1 && sw_poll(run->queue, &done) == SW_OK)
                perf_must(run, done.status, "a send failed");
        }
        /* The first receive is for the last message, so all the others are waiting by then. */
        for (uint32_t entry = run->entries, most = 1; entry > 0; most = BURST) {
            uint32_t burst = entry < most ? entry : most;
            for (uint32_t i = 0; i < burst; i++)
                receive(run, scale, --entry);
            collect(run, scale, number, burst);
        }
        perf_tick(run);
    }
}

static const perf_test_t posted = {.name = "scale_posted",
                                   .summary = "a message among --entries posted receives",
                                   .flags = PERF_SOLO | PERF_WORD | PERF_NO_GPU,
                                   .depth = depth,
                                   .setup = setup_messages,
                                   .round = round_posted,
                                   .verify = verify};
PERF_TEST(posted)

static const perf_test_t unexpected = {.name = "scale_unexpected",
                                       .summary = "a receive among --entries unexpected messages",
                                       .flags = PERF_SOLO | PERF_WORD | PERF_NO_GPU,
                                       .depth = depth,
                                       .setup = setup_messages,
                                       .round = round_unexpected,
                                       .verify = verify};
PERF_TEST(unexpected)

/* ---- Regions ------------------------------------------------------------------------------ */

static void setup_regions(perf_run_t *run)
{
    scale_t *scale = create(run, PERF_ORDINARY);
    for (uint32_t i = 0; scale && i < run->entries; i++) {
        sw_region_desc_t desc;
        sw_region_info_t info = {.size = sizeof info};
        sw_region_t **region = &scale->entries[i].region;
        if (sw_region_register(run->worker, &scale->in[i], sizeof(uint64_t), NULL, region) !=
                SW_OK ||
            sw_region_export(*region, &desc) != SW_OK || sw_region_import(&desc, &info) != SW_OK) {
            perf_fail(run, "cannot register region %u: %s", i + 1, sw_error());
            return;
        }
        scale->entries[i].start = info.start;
    }
}

static void round_regions(perf_run_t *run, uint64_t count)
{
    const scale_t *scale = run->state;
    for (uint64_t number = 0; number < count; number++) {
        for (uint32_t entry = run->entries; entry-- > 0;) {
            scale->out[entry] = value_of(run, number, entry);
            while (perf_refused(run, sw_put(run->queue, scale->self, scale->entries[entry].start,
                                            &scale->out[entry], sizeof(uint64_t), SW_QUIET, 0))) {
            }
        }
        perf_flush(run);
        verify(run, number + 1);
        perf_tick(run);
    }
}

static void teardown_regions(perf_run_t *run)
{
    const scale_t *scale = run->state;
    for (uint32_t entry = run->entries; scale && entry-- > 0;)
        sw_region_destroy(scale->entries[entry].region);
}

static const perf_test_t regions = {.name = "scale_regions",
                                    .summary = "a put among --entries regions of ordinary memory",
                                    .flags = PERF_SOLO | PERF_WORD | PERF_NO_GPU,
                                    .window = BURST,
                                    .depth = layout_depth,
                                    .setup = setup_regions,
                                    .round = round_regions,
                                    .verify = verify,
                                    .teardown = teardown_regions};
PERF_TEST(regions)
