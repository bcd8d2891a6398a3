/* Runs one test at one size: set-up, the rounds on every thread, and the result. */
#include "perf/tool.h"

#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#define BARRIER_TAG (UINT64_C(1) << 63)

/* ucx_perftest's defaults. */
enum { DEFAULT_ITERATIONS = 1000000, WARMUP_NS = 100000000 };

/* ---- What tests call ---------------------------------------------------------------------- */

void perf_fail(perf_run_t *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*run->failure)
        vsnprintf(run->failure, sizeof run->failure, format, arguments);
    va_end(arguments);
}

void perf_die(const perf_run_t *run, const char *what)
{
    fprintf(stderr, "sidewire perf: rank %u: %s: %s: %s\n", run->rank, run->lane->trial->test->name,
            what, sw_error());
    fflush(stdout);
    _exit(1); /* other threads may be inside the library, and its workers end with us anyway */
}

void perf_flush(const perf_run_t *run)
{
    sw_completion_t done;
    while (perf_refused(run, sw_flush(run->queue, 0, 0))) {
    }
    perf_wait(run, &done);
}

static void tell(const perf_run_t *run, uint32_t rank, uint64_t value)
{
    sw_completion_t done;
    while (perf_refused(run, sw_send(run->queue, run->first_peer + rank, BARRIER_TAG, &value,
                                     sizeof value, 0, 0))) {
    }
    perf_wait(run, &done);
}

static uint64_t hear(const perf_run_t *run, uint32_t rank)
{
    uint64_t value = 0;
    sw_completion_t done;
    while (perf_refused(run, sw_recv(run->queue, run->first_peer + rank, BARRIER_TAG, SW_TAG_EXACT,
                                     &value, sizeof value, 0, 0))) {
    }
    perf_wait(run, &done);
    return value;
}

uint64_t perf_barrier(const perf_run_t *run, uint64_t value)
{
    if (run->rank > 0) {
        tell(run, 0, value);
        return hear(run, 0);
    }
    for (uint32_t rank = 1; rank < run->ranks; rank++) {
        uint64_t other = hear(run, rank);
        value = other > value ? other : value;
    }
    for (uint32_t rank = 1; rank < run->ranks; rank++)
        tell(run, rank, value);
    return value;
}

void perf_figure(perf_run_t *run, const char *name, double value)
{
    uint32_t at = 0;
    while (at < run->figure_count && strcmp(run->figures[at].name, name) != 0)
        at++;
    if (at == PERF_MAX_FIGURES)
        return;
    run->figure_count += at == run->figure_count;
    snprintf(run->figures[at].name, sizeof run->figures[at].name, "%s", name);
    run->figures[at].value = value;
}

/* ---- The clock ---------------------------------------------------------------------------- */

static double ticks_per_second;

/* Reads both clocks at as nearly one moment as several tries allow. */
static double read_clocks(uint64_t *ticks)
{
    double seconds = 0;
    for (uint64_t tries = 0, best = UINT64_MAX; tries < 16; tries++) {
        struct timespec now;
        uint64_t before = perf_ticks();
        clock_gettime(CLOCK_MONOTONIC, &now);
        uint64_t gap = perf_ticks() - before;
        if (gap <= best) {
            best = gap;
            *ticks = before + gap / 2;
            seconds = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
        }
    }
    return seconds;
}

static void calibrate(void)
{
    uint64_t first = 0;
    uint64_t last = 0;
    double start = read_clocks(&first);
    usleep(5000);
    double seconds = read_clocks(&last) - start;
    ticks_per_second = (double)(last - first) / seconds;
}

double perf_ticks_per_second(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, calibrate);
    return ticks_per_second;
}

static void plan_report(perf_run_t *run)
{
    const trial_t *trial = run->lane->trial;
    const options_t *options = trial->job->options;
    bool live = output_is_live(options);
    bool reports = run->timed && run->rank == 0 && run->lane == trial->lanes &&
                   !options->final_only && (live || options->format != FORMAT_JSON);
    run->next_report =
        reports ? run->last_tick + (uint64_t)(ticks_per_second * (live ? 0.2 : 1)) : UINT64_MAX;
}

void perf_progress(perf_run_t *run)
{
    lane_t *lane = run->lane;
    if (output_is_live(lane->trial->job->options)) {
        output_progress(lane->trial, (double)run->ticked / (double)lane->count);
    } else if (run->ticked < lane->count) {
        json_t *result = result_so_far(lane);
        output_result(lane->trial, result);
        json_decref(result);
        lane->interval = (mark_t){run->last_tick, run->ticked};
    }
    run->last_tick = perf_ticks();
    plan_report(run);
}

/* ---- Rounds ------------------------------------------------------------------------------- */

/* Returns the nanoseconds that the slowest rank took, so that all ranks plan alike. */
static uint64_t play(lane_t *lane, uint64_t count, bool timed)
{
    perf_run_t *run = &lane->run;
    const perf_test_t *test = lane->trial->test;
    run->seed++;
    run->timed = timed;
    run->seconds = 0;
    if (test->prepare)
        test->prepare(run);
    if (timed) {
        memset(run->bins, 0, sizeof run->bins);
        run->ticked = 0;
        pthread_barrier_wait(&lane->trial->together);
    }
    perf_barrier(run, 0);

    run->last_tick = perf_ticks();
    lane->start = lane->interval = (mark_t){run->last_tick, 0};
    plan_report(run);
    test->round(run, count);
    uint64_t end = perf_ticks();
    perf_barrier(run, 0);
    if (test->flags & PERF_STREAM) {
        /* A rank joins this one only after hearing that every sender's data has reached it. */
        perf_barrier(run, 0);
        end = perf_ticks();
    }
    double seconds = (double)(end - lane->start.ticks) / ticks_per_second;
    if (timed) {
        lane->end = end;
        lane->seconds = run->seconds > 0 ? run->seconds : seconds;
    }
    if (test->verify)
        test->verify(run, count);
    return perf_barrier(run, (uint64_t)(seconds * 1e9) + 1);
}

/* Returns the nanoseconds that an iteration seems to take. */
static double warm_up(lane_t *lane, const settings_t *settings)
{
    uint64_t wanted = settings->warmup;
    uint64_t limit = settings->milliseconds * 1000000 / 3;
    limit = limit > 0 && limit < WARMUP_NS ? limit : WARMUP_NS;
    double pace = (double)play(lane, 1, false);
    for (uint64_t done = 0, spent = 0, count = 2; done < wanted && spent < limit; count *= 16) {
        /* The first rounds also pay for connecting and for page faults. */
        uint64_t affordable = (uint64_t)((double)(limit - spent) / pace) + 1;
        count = count < affordable ? count : affordable;
        count = count < wanted - done ? count : wanted - done;
        uint64_t took = play(lane, count, false);
        if ((double)took / (double)count < pace || took > limit / 10)
            pace = (double)took / (double)count;
        done += count;
        spent += took;
    }
    return pace;
}

static uint64_t choose_count(const settings_t *settings, double pace)
{
    if (settings->iterations)
        return settings->iterations;
    uint64_t count =
        (uint64_t)((double)(settings->milliseconds ? settings->milliseconds : 1000) * 1e6 / pace);
    if (!settings->milliseconds && count > DEFAULT_ITERATIONS)
        return DEFAULT_ITERATIONS;
    return count < 5 ? 5 : count;
}

static void play_all(lane_t *lane)
{
    trial_t *trial = lane->trial;
    const settings_t *settings = &trial->what->settings;
    double pace = warm_up(lane, settings);
    if (lane == trial->lanes)
        for (uint32_t i = 0; i < trial->lane_count; i++)
            trial->lanes[i].count = choose_count(settings, pace);
    pthread_barrier_wait(&trial->together);
    play(lane, lane->count, true);

    /* The last round must not disturb the timed one's samples and figures. */
    perf_run_t *run = &lane->run;
    uint64_t kept[PERF_BINS];
    mark_t start = lane->start;
    mark_t interval = lane->interval;
    perf_figure_t figures[PERF_MAX_FIGURES];
    memcpy(figures, run->figures, sizeof figures);
    uint32_t figure_count = run->figure_count;
    memcpy(kept, run->bins, sizeof kept);
    play(lane, 1, false);
    memcpy(run->bins, kept, sizeof kept);
    memcpy(run->figures, figures, sizeof figures);
    run->figure_count = figure_count;
    lane->start = start;
    lane->interval = interval;
    pthread_barrier_wait(&trial->together);
}

static void *lane_main(void *argument)
{
    lane_t *lane = argument;
    sched_setaffinity(0, sizeof lane->place.program, &lane->place.program);
    play_all(lane);
    /* Another rank may still need an inline worker of ours to move. */
    for (sw_completion_t done; !atomic_load(&lane->trial->over);)
        sw_wait(lane->run.queue, 1, &done);
    return NULL;
}

static bool play_lanes(trial_t *trial)
{
    atomic_store(&trial->over, false);
    pthread_barrier_init(&trial->together, NULL, trial->lane_count);
    for (lane_t *lane = trial->lanes + 1; lane < trial->lanes + trial->lane_count; lane++) {
        int error = pthread_create(&lane->thread, NULL, lane_main, lane);
        if (error) {
            fprintf(stderr, "sidewire perf: cannot start a thread: %s\n", strerror(error));
            _exit(1);
        }
    }
    play_all(trial->lanes);
    bool good = trial_agree(trial);
    atomic_store(&trial->over, true);
    for (uint32_t i = 1; i < trial->lane_count; i++)
        pthread_join(trial->lanes[i].thread, NULL);
    pthread_barrier_destroy(&trial->together);
    return good;
}

bool trial_measure(trial_t *trial, size_t size)
{
    const perf_test_t *test = trial->test;
    lane_t *end = trial->lanes + trial->lane_count;
    perf_ticks_per_second();
    for (lane_t *lane = trial->lanes; lane < end; lane++) {
        lane->run.size = size;
        lane->run.per_iteration = lane->run.target_count;
        lane->run.figure_count = 0;
        if (test->setup)
            test->setup(&lane->run);
    }
    bool good = trial_agree(trial);
    for (lane_t *lane = trial->lanes; good && lane < end; lane++) {
        buffers_share(&lane->run);
        if (test->connect)
            test->connect(&lane->run);
    }
    good = good && (!test->connect || trial_agree(trial)) && play_lanes(trial);

    json_t *result = good ? result_gather(trial) : NULL;
    if (result) {
        output_result(trial, result);
        json_array_append_new(trial->job->results, result);
    }
    for (lane_t *lane = trial->lanes; lane < end; lane++) {
        if (test->teardown)
            test->teardown(&lane->run);
        buffers_free(&lane->run);
    }
    return good || complain("%s at %zu bytes: %s", test->name, size, complaint());
}
