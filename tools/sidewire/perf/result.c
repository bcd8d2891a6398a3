/* Turns the threads' samples into one result, a JSON object that every kind of output reads. */
#include "perf/tool.h"

#include <math.h>
#include <stdlib.h>

/* Of one rank, or of all. */
typedef struct {
    double seconds, operations, ticks_per_second;
    uint64_t bins[PERF_BINS];
} tally_t;

json_t *json_text(const char *text)
{
    json_t *string = json_string(text);
    char *plain = string ? NULL : strdup(text);
    if (!plain)
        return string;
    for (char *at = plain; *at; at++)
        if (*at & 0x80)
            *at = '?';
    string = json_string(plain);
    free(plain);
    return string;
}

static double middle_of(size_t bin)
{
    int shift = bin < 2 * PERF_STEPS ? 0 : (int)(bin / PERF_STEPS) - 1;
    return ldexp((double)(bin - (size_t)shift * PERF_STEPS), shift) + (ldexp(1, shift) - 1) / 2;
}

/* In ticks. */
static double percentile(const uint64_t *bins, double rank)
{
    uint64_t total = 0;
    for (size_t bin = 0; bin < PERF_BINS; bin++)
        total += bins[bin];
    double wanted = fmax(1, ceil((double)total * rank / 100));
    for (size_t bin = 0, seen = 0; bin < PERF_BINS; bin++) {
        seen += bins[bin];
        if ((double)seen >= wanted)
            return middle_of(bin);
    }
    return 0;
}

static void set_real(json_t *result, const char *key, double value)
{
    json_object_set_new(result, key, isfinite(value) ? json_real(value) : json_null());
}

/* Names the links to the ranks that this one talked to. */
static void add_path(json_t *result, const lane_t *lane)
{
    const perf_run_t *run = &lane->run;
    bool group = lane->trial->test->flags & PERF_GROUP;
    const char *link = NULL;
    char transports[256] = "";
    uint32_t peers = lane->trial->test->flags & PERF_NO_LINK ? 0
                     : group                                 ? run->ranks
                                                             : run->target_count;
    for (uint32_t i = 0; i < peers; i++) {
        sw_peer_info_t peer = {.size = sizeof peer};
        if (sw_peer_query(run->worker, run->first_peer + (group ? i : run->targets[i]), &peer) !=
                SW_OK ||
            peer.link == SW_LINK_AUTO || (group && i == run->rank && run->ranks > 1))
            continue;
        link = !link || link == link_names[peer.link] ? link_names[peer.link] : "mixed";

        if (!strstr(transports, peer.transport))
            append(transports, sizeof transports, "%s%s", *transports ? "+" : "", peer.transport);
    }
    sw_worker_info_t worker = {.size = sizeof worker};
    perf_must(run, sw_worker_query(run->worker, &worker), "cannot query the worker");
    char cpus[256];
    char memory[32];
    cpu_set_format(&lane->place.program, cpus, sizeof cpus);
    snprintf(memory, sizeof memory, run->send_memory == run->receive_memory ? "%s" : "%s,%s",
             memory_names[run->send_memory], memory_names[run->receive_memory]);
    bool ordinary = run->send_memory == PERF_ORDINARY || run->receive_memory == PERF_ORDINARY;
    json_object_update_new(
        result,
        json_pack("{ss so ss ss ss* ss ss}", "link", link ? link : "none", "transport",
                  json_text(link ? transports : "none"), "worker", worker_names[worker.placement],
                  "memory", memory, "memory_path", ordinary ? worker.memory_path : NULL, "cpus",
                  cpus, "worker_cpus", worker.placement == SW_WORKER_INLINE ? cpus : worker.cpus));
}

/* `recent` is the pace since the last row of progress, relative to the whole round's. */
static json_t *describe(const lane_t *lane, const tally_t *tally, uint64_t iterations,
                        double recent)
{
    const trial_t *trial = lane->trial;
    const perf_run_t *run = &lane->run;
    const settings_t *settings = &trial->what->settings;
    json_t *result = json_pack("{ss sI sI}", "test", trial->test->name, "size",
                               (json_int_t)run->size, "iterations", (json_int_t)iterations);
    add_path(result, lane);
    json_object_update_new(
        result, json_pack("{si si si ss ss}", "window", (int)run->window, "ranks", (int)run->ranks,
                          "threads", (int)trial->lane_count, "pattern",
                          pattern_names[settings->pattern], "wait", wait_names[settings->wait]));
    if (trial->test->flags & PERF_TOUCHES)
        json_object_set_new(result, "buffers", json_string(run->touches ? "used" : "untouched"));
    json_t *labels = json_array();
    for (size_t i = 0; i < trial->job->options->batch_count; i++)
        json_array_append_new(labels, json_text(trial->what->labels[i]));
    if (json_array_size(labels) > 0)
        json_object_set(result, "batch", labels);
    json_decref(labels);

    static const struct {
        const char *key;
        double rank;
    } tails[] = {{"latency_us_min", 0},  {"latency_us_p50", 50},    {"latency_us_p90", 90},
                 {"latency_us_p99", 99}, {"latency_us_p999", 99.9}, {"latency_us_max", 100}};
    /* As in ucx_perftest, a round trip counts as two messages of half the time each. */
    double legs = trial->test->flags & PERF_ROUND_TRIP ? 2 : 1;
    double each = 1e6 / legs / (double)run->per_iteration;
    for (size_t i = 0; i < COUNT(tails); i++)
        set_real(result, tails[i].key,
                 percentile(tally->bins, tails[i].rank) * each / tally->ticks_per_second);
    set_real(result, "percentile", trial->what->percentile);
    set_real(result, "latency_us_percentile",
             percentile(tally->bins, trial->what->percentile) * each / tally->ticks_per_second);
    set_real(result, "latency_us_mean", tally->seconds / (double)iterations * each);
    double rate = tally->operations * legs / tally->seconds;
    set_real(result, "msg_per_s", rate);
    set_real(result, "mb_per_s", rate * (double)run->size / (1 << 20));
    set_real(result, "seconds", tally->seconds);
    set_real(result, "last_interval_speed", recent);
    return result;
}

static double recent_speed(const lane_t *lane, mark_t now)
{
    if (lane->interval.iterations == 0)
        return 1;
    return (double)(now.iterations - lane->interval.iterations) /
           (double)(now.ticks - lane->interval.ticks) /
           ((double)now.iterations / (double)(now.ticks - lane->start.ticks));
}

json_t *result_so_far(const lane_t *lane)
{
    const perf_run_t *run = &lane->run;
    tally_t tally = {.seconds =
                         (double)(run->last_tick - lane->start.ticks) / perf_ticks_per_second(),
                     .operations = (double)(run->ticked * run->per_iteration),
                     .ticks_per_second = perf_ticks_per_second()};
    memcpy(tally.bins, run->bins, sizeof tally.bins);
    return describe(lane, &tally, run->ticked,
                    recent_speed(lane, (mark_t){run->last_tick, run->ticked}));
}

/* Adds another rank's tally, whose clock may tick at another rate. */
static void merge(tally_t *into, const tally_t *other, bool counts)
{
    if (other->operations == 0)
        return;
    into->seconds = fmax(into->seconds, other->seconds);
    into->operations += counts ? other->operations : 0;
    for (size_t bin = 0; bin < PERF_BINS; bin++)
        if (other->bins[bin])
            into->bins[perf_bin(
                (uint64_t)(middle_of(bin) * into->ticks_per_second / other->ticks_per_second +
                           0.5))] += other->bins[bin];
}

json_t *result_gather(trial_t *trial)
{
    lane_t *first = trial->lanes;
    perf_run_t *run = &first->run;
    tally_t mine = {.ticks_per_second = perf_ticks_per_second()};
    for (const lane_t *lane = first; lane < first + trial->lane_count; lane++) {
        mine.seconds = fmax(mine.seconds, lane->seconds);
        mine.operations += (double)(lane->count * lane->run.per_iteration);
        for (size_t bin = 0; bin < PERF_BINS; bin++)
            mine.bins[bin] += lane->run.bins[bin];
    }
    static tally_t all[PERF_MAX_RANKS];
    perf_must(run, sw_domain_exchange(run->domain, &mine, all, sizeof mine),
              "cannot gather the results");

    json_t *result = NULL;
    if (run->rank == 0) {
        for (uint32_t rank = 1; rank < run->ranks; rank++)
            merge(&mine, &all[rank], !(trial->test->flags & PERF_GROUP));
        result = describe(first, &mine, first->count,
                          recent_speed(first, (mark_t){first->end, first->count}));
        json_object_set_new(result, "verified", json_boolean(trial->test->verify != NULL));
        json_t *figures = json_array();
        for (uint32_t i = 0; i < run->figure_count; i++) {
            set_real(result, run->figures[i].name, run->figures[i].value);
            json_array_append_new(figures, json_string(run->figures[i].name));
        }
        if (run->figure_count > 0)
            json_object_set(result, "figures", figures);
        json_decref(figures);
    }
    /* No rank may close its links while rank 0 still asks which they were. */
    perf_must(run, sw_domain_exchange(run->domain, NULL, NULL, 0), "cannot gather the results");
    return result;
}
