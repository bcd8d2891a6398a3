/* What a test of `sidewire perf` is written against. A test is added with PERF_TEST(), from a file
 * of the tool or from a module in lib/sidewire/perf/, which the tool loads when it starts.
 *
 * For each size, every rank calls `setup`, then several rounds of
 *
 *     prepare; barrier; round(count); barrier; verify
 *
 * and then `teardown`. One of the rounds is timed. */
#ifndef SIDEWIRE_TOOL_PERF_H
#define SIDEWIRE_TOOL_PERF_H

#include <sidewire/sidewire.h>
#include <string.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PERF_API __attribute__((visibility("default")))
#define PERF_INLINE static inline __attribute__((always_inline))
#define PERF_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

enum { PERF_MAX_RANKS = 256, PERF_MAX_BUFFERS = 8, PERF_MAX_FIGURES = 8 };

typedef enum {
    PERF_HOST,
    PERF_ORDINARY,
    PERF_PINNED,
    PERF_CUDA,
    PERF_HEAP,
    PERF_MEMORIES
} perf_memory_t;

typedef struct {
    uint8_t *address; /* what commands name */
    uint8_t *view;    /* what the CPU reads and writes: a copy, for GPU memory */
    size_t length;
    perf_memory_t memory;
    sw_region_t *region;
    sw_remote_t starts[PERF_MAX_RANKS]; /* of the same buffer on each rank, once `setup` is over */
} perf_buffer_t;

/* Times in ticks, to within 1%: exact below 2 * PERF_STEPS, then PERF_STEPS bins per doubling. */
enum { PERF_STEP_BITS = 7, PERF_STEPS = 1 << PERF_STEP_BITS, PERF_BINS = 36 * PERF_STEPS };

typedef struct {
    char name[32];
    double value;
} perf_figure_t;

/* One thread's part in one test at one size. */
typedef struct perf_run {
    sw_worker_t *worker;
    sw_domain_t *domain;
    sw_queue_t *queue;
    sw_peer_t first_peer; /* rank 0 */
    uint32_t rank, ranks;
    size_t size;      /* -s */
    uint32_t window;  /* -O */
    uint32_t entries; /* --entries */
    perf_memory_t send_memory, receive_memory;
    const sw_worker_options_t *worker_options;
    bool crowded; /* spinning would keep a core from whoever is awaited */
    bool timed;   /* this round is the one reported */
    bool touches; /* each iteration writes all that it sends, and reads all that it gets */

    /* The ranks that this one starts operations toward, and those that start them toward it. */
    uint32_t target_count, source_count;
    uint32_t targets[PERF_MAX_RANKS], sources[PERF_MAX_RANKS];
    bool paired;

    uint64_t seed;          /* the same on every rank, and new in every round */
    uint64_t per_iteration; /* operations that this rank starts; `setup` may change it */
    void *state;            /* the test's own; passed to free() after `teardown` */
    double seconds;         /* `round` may set this to its own measure of how long it took */

    /* The rest is the runner's. */
    uint64_t last_tick, next_report, ticked;
    struct perf_lane *lane;
    char failure[256];
    uint32_t buffer_count, figure_count;
    perf_buffer_t buffers[PERF_MAX_BUFFERS];
    perf_figure_t figures[PERF_MAX_FIGURES];
    uint64_t bins[PERF_BINS];
} perf_run_t;

enum {
    PERF_ROUND_TRIP = 1, /* an iteration goes there and back, and half of it is reported */
    PERF_STREAM = 2,     /* one way: takes any --pattern, and is timed until receivers confirm */
    PERF_SOLO = 4,       /* every rank runs it by itself, and --local starts one */
    PERF_GROUP = 8,      /* all ranks run it together, and the operations are counted once */
    PERF_WORD = 16,      /* the size must be 8 */
    PERF_NO_GPU = 32,    /* -m cuda is refused */
    PERF_NO_LINK = 64,   /* nothing leaves the worker */
    PERF_TOUCHES = 128   /* it obeys `run->touches` */
};

typedef struct perf_test {
    const char *name, *summary;
    unsigned flags;
    uint32_t window; /* the default for -O; zero means 1 */
    size_t max_size; /* zero means no limit */
    /* Of `run->queue`; default: 1024 or the window. Called before the worker and the size exist. */
    uint64_t (*depth)(const perf_run_t *run);
    /* Must not wait for another rank. After perf_fail(), all ranks stop and say why. */
    void (*setup)(perf_run_t *run);
    /* Optional, and called once every rank's `setup` has succeeded: may be collective. */
    void (*connect)(perf_run_t *run);
    void (*prepare)(perf_run_t *run);
    /* Ranks that start operations call perf_tick() once per iteration. Leaves no completion that
     * the barrier could take for its own, and uses no tag with the top bit set. */
    void (*round)(perf_run_t *run, uint64_t count);
    void (*verify)(perf_run_t *run, uint64_t count);
    void (*teardown)(perf_run_t *run); /* also after a `setup` that failed */
} perf_test_t;

PERF_API void perf_add(const perf_test_t *test);

#define PERF_TEST(test)                                                                            \
    __attribute__((constructor)) static void add_##test(void)                                      \
    {                                                                                              \
        perf_add(&(test));                                                                         \
    }

/* ---- Failing ------------------------------------------------------------------------------ */

/* Notes a failure that leaves this rank able to go on, such as wrong data. The first is kept. */
PERF_API PERF_PRINTF(2)
    __attribute__((cold)) void perf_fail(perf_run_t *run, const char *format, ...);

/* Prints sw_error() and ends the process, whose peers then fail in turn. */
PERF_API __attribute__((noreturn, cold)) void perf_die(const perf_run_t *run, const char *what);

static inline void perf_must(const perf_run_t *run, sw_status_t status, const char *what)
{
    if (__builtin_expect(status != SW_OK, 0))
        perf_die(run, what);
}

/* ---- Buffers ------------------------------------------------------------------------------ */

/* For `setup`, in the same order on every rank; the runner frees it. NULL after perf_fail(). */
PERF_API perf_buffer_t *perf_buffer(perf_run_t *run, perf_memory_t memory, size_t length);

/* Sets `run->state` to zeroed memory. NULL after perf_fail(). */
PERF_API void *perf_state(perf_run_t *run, size_t length);

/* Copy a GPU buffer's view to it and back, and do nothing for other memory. */
PERF_API void perf_upload(perf_run_t *run, const perf_buffer_t *buffer);
PERF_API void perf_download(perf_run_t *run, const perf_buffer_t *buffer);

/* This round's pattern for data that comes from `rank`. perf_expect() ignores `skip` first bytes.
 */
PERF_API void perf_fill(const perf_run_t *run, uint32_t rank, void *bytes, size_t length);
PERF_API void perf_expect(perf_run_t *run, uint32_t rank, const void *bytes, size_t skip,
                          size_t length);

/* ---- Waiting ------------------------------------------------------------------------------ */

/* False when there is no completion, but a post that was refused may be tried again. */
static inline bool perf_step(const perf_run_t *run, sw_completion_t *done)
{
    sw_status_t status = sw_wait(run->queue, -1, done);
    if (status == SW_ERR_AGAIN)
        return false;
    perf_must(run, status == SW_OK ? done->status : status, "a command failed");
    return true;
}

static inline void perf_wait(const perf_run_t *run, sw_completion_t *done)
{
    while (!perf_step(run, done)) {
    }
}

/* For `while (perf_refused(run, sw_put(...)))`, where only quiet commands can fill the queue. */
static inline bool perf_refused(const perf_run_t *run, sw_status_t status)
{
    sw_completion_t done;
    if (status == SW_ERR_AGAIN)
        perf_step(run, &done);
    else
        perf_must(run, status, "a command was refused");
    return status == SW_ERR_AGAIN;
}

PERF_API void perf_flush(const perf_run_t *run);

/* A barrier over the link under test, which returns the largest of the ranks' values. */
PERF_API uint64_t perf_barrier(const perf_run_t *run, uint64_t value);

/* ---- Timing ------------------------------------------------------------------------------- */

static inline uint64_t perf_ticks(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
#endif
}

PERF_API double perf_ticks_per_second(void);

static inline size_t perf_bin(uint64_t ticks)
{
    if (ticks < 2 * (uint64_t)PERF_STEPS)
        return ticks;
    int shift = 63 - PERF_STEP_BITS - __builtin_clzll(ticks);
    uint64_t bin = (uint64_t)shift * PERF_STEPS + (ticks >> shift);
    return bin < PERF_BINS ? bin : PERF_BINS - 1;
}

/* Counts one iteration that took this long, for a test that keeps its own time. */
static inline void perf_sample(perf_run_t *run, uint64_t ticks)
{
    run->bins[perf_bin(ticks)]++;
    run->ticked++;
}

PERF_API __attribute__((cold)) void perf_progress(perf_run_t *run);

/* Counts one iteration, which began at the last call or with the round. */
static inline void perf_tick(perf_run_t *run)
{
    uint64_t now = perf_ticks();
    perf_sample(run, now - run->last_tick);
    run->last_tick = now;
    if (__builtin_expect(now >= run->next_report, 0))
        perf_progress(run);
}

/* Adds a figure of the test's own to the result, or replaces it. Rank 0's are printed. */
PERF_API void perf_figure(perf_run_t *run, const char *name, double value);

#ifdef __cplusplus
}
#endif

#endif
