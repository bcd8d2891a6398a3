/* Results on standard output, and progress on a terminal. */
#include "perf/tool.h"

#include <stdarg.h>
#include <unistd.h>

static bool progress_shown;

bool output_is_live(const options_t *options)
{
    return isatty(STDERR_FILENO) && options->format != FORMAT_CSV;
}

void output_progress(const trial_t *trial, double fraction)
{
    static const char bar[] = "########################";
    int width = (int)sizeof bar - 1;
    fprintf(stderr, "\r%s %zu B [%-*.*s] %3.0f%%", trial->test->name, trial->lanes->run.size, width,
            (int)(fraction * width), bar, 100 * fraction);
    progress_shown = true;
}

static void print_field(const char *text)
{
    /* A spreadsheet would take the first kind for a formula. */
    bool formula = *text && strchr("=+-@", *text);
    bool quoted = formula || strpbrk(text, ",\"\r\n");
    printf("%s%s", quoted ? "\"" : "", formula ? "'" : "");
    for (; *text; text++)
        printf(*text == '"' ? "\"%c" : "%c", *text);
    printf("%s,", quoted ? "\"" : "");
}

void append(char *text, size_t capacity, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, capacity - used, format, arguments);
    va_end(arguments);
}

void output_describe(const json_t *result, char *text, size_t capacity)
{
    snprintf(text, capacity, "%s: ", text_of(result, "test"));
    if (strcmp(text_of(result, "link"), "none") != 0)
        append(text, capacity, "%s link, ", text_of(result, "transport"));
    append(text, capacity, "%s worker, %s memory", text_of(result, "worker"),
           text_of(result, "memory"));
    if (*text_of(result, "memory_path"))
        append(text, capacity, " (%s)", text_of(result, "memory_path"));
    if (*text_of(result, "buffers"))
        append(text, capacity, ", %s buffers", text_of(result, "buffers"));
    append(text, capacity, ", window %.0f", number_of(result, "window"));
    if (number_of(result, "ranks") > 2)
        append(text, capacity, ", %.0f ranks", number_of(result, "ranks"));
    if (strcmp(text_of(result, "pattern"), pattern_names[PATTERN_PAIRS]) != 0)
        append(text, capacity, ", %s", text_of(result, "pattern"));
    if (number_of(result, "threads") > 1)
        append(text, capacity, ", %.0f threads in each rank", number_of(result, "threads"));
    if (strcmp(text_of(result, "wait"), wait_names[WAIT_ADAPTIVE]) != 0)
        append(text, capacity, ", waits by %s", text_of(result, "wait"));
}

void output_notes(const json_t *result, char *text, size_t capacity)
{
    const json_t *verified = json_object_get(result, "verified");
    snprintf(text, capacity, "%s",
             !verified                ? "(so far)"
             : json_is_true(verified) ? "verified"
                                      : "unchecked");
    const json_t *figures = json_object_get(result, "figures");
    for (size_t i = 0; i < json_array_size(figures); i++) {
        const char *name = json_string_value(json_array_get(figures, i));
        append(text, capacity, "  %s=%.6g", name, number_of(result, name));
    }
    const json_t *labels = json_object_get(result, "batch");
    for (size_t i = 0; i < json_array_size(labels); i++)
        append(text, capacity, "%s%s", i ? "/" : "  ",
               json_string_value(json_array_get(labels, i)));
}

/* True when the path is not the one that the last row had. */
static bool path_changed(const json_t *result, const char **path)
{
    static char last[512];
    char now[sizeof last];
    output_describe(result, now, sizeof now);
    bool changed = strcmp(now, last) != 0;
    *path = memcpy(last, now, sizeof last);
    return changed;
}

/* ucx_perftest's columns and no others, so the path goes to standard error. */
static void print_csv(const trial_t *trial, const json_t *result)
{
    static bool begun;
    const options_t *options = trial->job->options;
    bool sweep = false;
    bool mixed = false;
    double percentile = trial->what->percentile;
    for (size_t i = 0; i < options->case_count; i++) {
        sweep |= options->cases[i].settings.size_count > 1;
        mixed |= options->cases[i].percentile != percentile;
    }
    const char *path;
    if (path_changed(result, &path))
        fprintf(stderr, "# %s\n", path);
    if (!begun) {
        for (size_t i = 0; i < options->batch_count; i++)
            print_field(basename(options->batches[i]));
        printf("%s%siterations,", sweep ? "size," : "", mixed ? "percentile," : "");
        if (!mixed)
            printf(percentile == (int)percentile ? "%.1f_" : "%.10g_", percentile);
        puts("percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr");
        begun = true;
    }
    for (size_t i = 0; i < options->batch_count; i++)
        print_field(trial->what->labels[i]);
    if (sweep)
        printf("%.0f,", number_of(result, "size"));
    if (mixed)
        printf("%.10g,", percentile);
    double recent = number_of(result, "last_interval_speed");
    double latency = number_of(result, "latency_us_mean");
    double bandwidth = number_of(result, "mb_per_s");
    double rate = number_of(result, "msg_per_s");
    printf("%4.0f,%.3f,%.3f,%.3f,%.2f,%.2f,%.0f,%.0f\n", number_of(result, "iterations"),
           number_of(result, "latency_us_percentile"), latency / recent, latency,
           bandwidth * recent, bandwidth, rate * recent, rate);
}

static void print_row(const trial_t *trial, const json_t *result)
{
    static double last_percentile = -1;
    const char *path;
    if (path_changed(result, &path) || last_percentile != trial->what->percentile) {
        char heading[32];
        snprintf(heading, sizeof heading, "p%.10g us", trial->what->percentile);
        printf("%s# %s\n# rank 0 on CPU %s, its worker on %s\n", last_percentile < 0 ? "" : "\n",
               path, text_of(result, "cpus"), text_of(result, "worker_cpus"));
        printf("%10s %11s %10s %10s %10s %10s %11s %12s  %s\n", "bytes", "iterations", heading,
               "mean us", "p99 us", "p99.9 us", "MB/s", "messages/s", "data");
        last_percentile = trial->what->percentile;
    }
    char notes[1024];
    output_notes(result, notes, sizeof notes);
    printf("%10.0f %11.0f %10.3f %10.3f %10.3f %10.3f %11.2f %12.0f  %s\n",
           number_of(result, "size"), number_of(result, "iterations"),
           number_of(result, "latency_us_percentile"), number_of(result, "latency_us_mean"),
           number_of(result, "latency_us_p99"), number_of(result, "latency_us_p999"),
           number_of(result, "mb_per_s"), number_of(result, "msg_per_s"), notes);
}

void output_result(const trial_t *trial, const json_t *result)
{
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
    if (trial->job->options->format == FORMAT_JSON) {
        json_dumpf(result, stdout, JSON_REAL_PRECISION(7));
        putchar('\n');
    } else if (trial->job->options->format == FORMAT_CSV) {
        print_csv(trial, result);
    } else {
        print_row(trial, result);
    }
    fflush(stdout);
}
