/* The parts of `sidewire perf`, as they see each other. Tests need only perf.h. */
#ifndef SIDEWIRE_TOOL_PERF_TOOL_H
#define SIDEWIRE_TOOL_PERF_TOOL_H

#include "perf/perf.h"

#include <jansson.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

enum { MAX_SIZES = 64, MAX_THREADS = 64, MAX_BATCHES = 8, MAX_CASES = 100000 };
enum { MAX_WINDOW = 65536, MAX_ENTRIES = 250000 };

/* ---- What to run (options.c, cases.c) -------------------------------------------- */

typedef enum { PATTERN_PAIRS, PATTERN_MANY_TO_ONE, PATTERN_ALL_TO_ALL, PATTERNS } pattern_t;
typedef enum { WAIT_ADAPTIVE, WAIT_POLL, WAIT_SLEEP, WAITS } wait_t;

/* Indexed by value, and ended by NULL. */
extern const char *const pattern_names[],
    *const wait_names[], *const memory_names[], *const worker_names[], *const link_names[];

/* One test and its settings. A client sends it to its server as it is. Zero means the default. */
typedef struct {
    char test[32];
    uint64_t sizes[MAX_SIZES];
    uint64_t size_count, iterations, warmup, milliseconds, window, threads, entries;
    uint64_t pattern, wait, send_memory, receive_memory, worker, link, untouched;
} settings_t;

typedef struct {
    settings_t settings;
    double percentile;
    const char *labels[MAX_BATCHES]; /* its name in each batch file */
} case_t;

typedef struct {
    uint32_t count;
    uint16_t cpus[CPU_SETSIZE];
} cpu_list_t;

typedef enum { FORMAT_TABLE, FORMAT_CSV, FORMAT_JSON } format_t;

typedef struct {
    case_t base; /* from the command line */
    case_t *cases;
    size_t case_count, batch_count;
    const char *batches[MAX_BATCHES];
    char *batch_texts[MAX_BATCHES]; /* which the labels point into */

    bool help, local, ipv6, final_only, unpinned, open;
    uint64_t ranks, port;
    const char *server, *report, *device, *key_file;
    cpu_list_t cpus, worker_cpus;
    format_t format;
    int argc;
    char **argv;
} options_t;

/* Functions that return false have left the reason for complaint(). */
PERF_PRINTF(1) bool complain(const char *format, ...);
const char *complaint(void);

bool options_parse(options_t *options, int argc, char **argv);
bool options_parse_line(case_t *into, int argc, char **argv);
void options_usage(FILE *out);
bool cases_collect(options_t *options);
void cases_free(options_t *options);
bool settings_check(const settings_t *settings);
bool settings_fit(const settings_t *settings, uint32_t ranks);

/* ---- The tests (table.c) ------------------------------------------------------------------ */

void tests_load_modules(void);
void tests_list(FILE *out);
const perf_test_t *test_find(const char *name);

/* ---- The ranks (job.c, remote.c,
 * place.c)--------------------------------------------------------- */

typedef struct {
    const options_t *options;
    uint32_t rank, ranks;
    sw_allgather_fn allgather;
    void *context;
    bool adopts; /* a server: takes its cases from rank 0 */

    uint32_t local_rank, local_ranks; /* on this host */
    cpu_set_t allowed;
    bool bound; /* a launcher or the user gave this host's ranks different CPUs */
    json_t *results;
} job_t;

/* Runs every case, and returns the exit status. */
int job_run(job_t *job);

/* The same for a server, or its client. */
int remote_run(options_t *options);

typedef struct {
    cpu_set_t program;
    char worker[256]; /* a list, or empty for no pinning */
    bool crowded;
} place_t;

bool cpu_list_parse(const char *text, cpu_list_t *list);
void cpu_set_format(const cpu_set_t *set, char *text, size_t capacity);
void place_choose(const job_t *job, uint32_t thread, uint32_t threads, bool is_inline,
                  place_t *place);
bool place_enter(const cpu_set_t *set);

/* ---- Measuring (measure.c, buffers.c, result.c) ------------------------------------------- */

typedef struct {
    uint64_t ticks, iterations;
} mark_t;

/* A thread, with its own worker. */
typedef struct perf_lane {
    struct trial *trial;
    place_t place;
    sw_worker_options_t worker_options;
    pthread_t thread;
    uint64_t count;  /* of the timed round */
    double seconds;  /* that it took */
    mark_t start;    /* of the round */
    mark_t interval; /* where the last row of progress ended */
    uint64_t end;
    perf_run_t run;
} lane_t;

/* One case under way. */
typedef struct trial {
    job_t *job;
    const case_t *what;
    const perf_test_t *test;
    uint32_t lane_count;
    lane_t *lanes;
    pthread_barrier_t together;
    atomic_bool over;
} trial_t;

/* Collective. False if any rank has a failure, which is then every rank's complaint. */
bool trial_agree(trial_t *trial);
bool trial_measure(trial_t *trial, size_t size);
void buffers_share(perf_run_t *run);
void buffers_free(perf_run_t *run);

/* Collective: the result on rank 0. The other is this thread's figures so far. */
json_t *result_gather(trial_t *trial);
json_t *result_so_far(const lane_t *lane);

/* ---- Showing (output.c, report.c) --------------------------------------------------------- */

void output_result(const trial_t *trial, const json_t *result);
void output_progress(const trial_t *trial, double fraction);
bool output_is_live(const options_t *options);
/* In words: the test and its path; and whether it was verified, its own figures and its labels. */
void output_describe(const json_t *result, char *text, size_t capacity);
void output_notes(const json_t *result, char *text, size_t capacity);

/* `failure` is NULL, or why there are no more results. */
bool report_write(const options_t *options, const json_t *results, const char *failure);

static inline double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Adds to the end of `text` as much as fits. */
PERF_PRINTF(3) void append(char *text, size_t capacity, const char *format, ...);

/* A JSON string of any bytes: those that are not UTF-8 become '?'. */
json_t *json_text(const char *text);

#endif
