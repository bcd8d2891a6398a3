/* --report: one HTML page that needs nothing else, with curves, the figures and the machine. */
#include "perf/tool.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { WIDTH = 560, HEIGHT = 340, LEFT = 62, RIGHT = 26, TOP = 12, BOTTOM = 44, COLOURS = 8 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>sidewire perf</title>\n<style>\n"
    ":root{color-scheme:light dark;--faint:#8884;--dim:#6b7280}\n"
    "@media(prefers-color-scheme:dark){:root{--dim:#a1a8b3}}\n"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:1160px;margin:2em auto;padding:0 1em}\n"
    "h1{font-size:1.6em}h2{font-size:1.15em;margin:1.6em 0 .4em}h3{font-size:1em}\n"
    "p,dt,th{color:var(--dim)}dd,code{overflow-wrap:anywhere}\n"
    "dl{display:grid;grid-template-columns:max-content 1fr;gap:.1em 1.5em}dd{margin:0}\n"
    ".charts{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(420px,100%),1fr));gap:0 "
    "2em}\n"
    "svg{width:100%}svg text{font-size:12px;fill:var(--dim)}svg line{stroke:var(--faint)}\n"
    "polyline{fill:none;stroke:var(--c);stroke-width:2}circle{fill:var(--c)}\n"
    ".tail{stroke-width:1;stroke-dasharray:4 3}ul{list-style:none;padding:0}\n"
    "i{display:inline-block;width:1.4em;height:.3em;margin-right:.6em;vertical-align:middle;"
    "background:var(--c)}\n"
    ".figures{overflow-x:auto}table{border-collapse:collapse;width:100%;font-variant-numeric:"
    "tabular-nums}\n"
    "th,td{padding:.15em .7em;text-align:right;white-space:nowrap;border-bottom:1px solid "
    "var(--faint)}\n"
    "th:last-child,td:last-child{text-align:left}\n"
    ".c0{--c:#2f7ed8}.c1{--c:#e8710a}.c2{--c:#1a9e6e}.c3{--c:#c74fa0}\n"
    ".c4{--c:#8b6fe0}.c5{--c:#b59a00}.c6{--c:#d9463e}.c7{--c:#25a5b8}\n"
    "</style></head><body>\n<h1>sidewire perf</h1>\n";

static void put_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

static void put_size(FILE *out, double size)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; size >= 1024 && fmod(size, 1024) == 0 && unit + 1 < COUNT(units); unit++)
        size /= 1024;
    fprintf(out, "%.0f %s", size, units[unit]);
}

/* ---- Curves: the results that share a path, by size --------------------------------------- */

static json_t *group_curves(const json_t *results)
{
    json_t *curves = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        char path[512];
        output_describe(result, path, sizeof path);
        if (!json_object_get(curves, path))
            json_object_set_new(curves, path, json_array());
        json_t *curve = json_object_get(curves, path);
        size_t at = json_array_size(curve);
        while (at > 0 &&
               number_of(json_array_get(curve, at - 1), "size") > number_of(result, "size"))
            at--;
        json_array_insert(curve, at, result);
    }
    return curves;
}

/* Both axes are logarithmic: doublings across, and decades up. */
typedef struct {
    double left, right, bottom, top;
} frame_t;

/* An empty message has no logarithm, and stands one step left of one byte. */
static double doublings(const json_t *result)
{
    return log2(fmax(number_of(result, "size"), 0.5));
}

/* In a window most posts return at once, so only the mean says what a message costs. */
static double height_of(const json_t *result, const char *key)
{
    bool windowed = number_of(result, "window") > 1 && strstr(key, "latency");
    return number_of(result, windowed ? "latency_us_mean" : key);
}

static double x_of(const frame_t *frame, double across)
{
    return LEFT + (across - frame->left) / (frame->right - frame->left) * (WIDTH - LEFT - RIGHT);
}

static double y_of(const frame_t *frame, double up)
{
    return TOP + (frame->top - up) / (frame->top - frame->bottom) * (HEIGHT - TOP - BOTTOM);
}

static frame_t fit(const json_t *results, const char *low_key, const char *high_key)
{
    frame_t frame = {INFINITY, -INFINITY, INFINITY, -INFINITY};
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        frame.left = fmin(frame.left, floor(doublings(result)));
        frame.right = fmax(frame.right, ceil(doublings(result)));
        if (height_of(result, low_key) > 0) {
            frame.bottom = fmin(frame.bottom, floor(log10(height_of(result, low_key))));
            frame.top = fmax(frame.top, floor(log10(height_of(result, high_key))) + 1);
        }
    }
    if (frame.left == frame.right)
        frame = (frame_t){frame.left - 1, frame.right + 1, frame.bottom, frame.top};
    return frame.bottom < frame.top ? frame : (frame_t){frame.left, frame.right, 0, 1};
}

static void put_axes(FILE *out, const frame_t *frame)
{
    for (int up = (int)frame->bottom; up <= (int)frame->top; up++) {
        double y = y_of(frame, up);
        fprintf(out, "<line x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/>", LEFT, WIDTH - RIGHT, y,
                y);
        fprintf(out, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%.*f</text>\n", LEFT - 8, y + 4,
                up < 0 ? -up : 0, pow(10, up));
    }
    int step = (int)(frame->right - frame->left) / 8 + 1;
    for (int across = (int)fmax(frame->left, -1); across <= (int)frame->right; across += step) {
        double x = x_of(frame, across);
        fprintf(out, "<line x1=\"%.1f\" x2=\"%.1f\" y1=\"%d\" y2=\"%d\"/>", x, x, TOP,
                HEIGHT - BOTTOM);
        fprintf(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">", x, HEIGHT - BOTTOM + 18);
        put_size(out, floor(ldexp(1, across)));
        fputs("</text>\n", out);
    }
    fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">message size</text>\n",
            (LEFT + WIDTH - RIGHT) / 2, HEIGHT - 6);
}

/* Without a unit it is a tail: dashed, and with no points. */
static void put_curve(FILE *out, const frame_t *frame, const json_t *curve, const char *key,
                      const char *unit)
{
    fprintf(out, "<polyline%s points=\"", unit ? "" : " class=\"tail\"");
    for (size_t i = 0; i < json_array_size(curve); i++) {
        const json_t *result = json_array_get(curve, i);
        if (height_of(result, key) > 0)
            fprintf(out, "%.1f,%.1f ", x_of(frame, doublings(result)),
                    y_of(frame, log10(height_of(result, key))));
    }
    fputs("\"/>\n", out);
    for (size_t i = 0; unit && i < json_array_size(curve); i++) {
        const json_t *result = json_array_get(curve, i);
        if (height_of(result, key) <= 0)
            continue;
        fprintf(out, "<circle r=\"3.5\" cx=\"%.1f\" cy=\"%.1f\"><title>",
                x_of(frame, doublings(result)), y_of(frame, log10(height_of(result, key))));
        put_size(out, number_of(result, "size"));
        fprintf(out, ": %.3f %s</title></circle>\n", height_of(result, key), unit);
    }
}

static void put_chart(FILE *out, const json_t *results, json_t *curves, const char *title,
                      const char *unit, const char *key, const char *tail_key)
{
    frame_t frame = fit(results, key, tail_key ? tail_key : key);
    fprintf(out,
            "<div><h2>%s, %s</h2>\n<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s by "
            "size\">\n",
            title, unit, WIDTH, HEIGHT, title);
    put_axes(out, &frame);
    unsigned index = 0;
    for (void *at = json_object_iter(curves); at; at = json_object_iter_next(curves, at)) {
        fprintf(out, "<g class=\"c%u\">", index++ % COLOURS);
        if (tail_key)
            put_curve(out, &frame, json_object_iter_value(at), tail_key, NULL);
        put_curve(out, &frame, json_object_iter_value(at), key, unit);
        fputs("</g>\n", out);
    }
    fputs("</svg></div>\n", out);
}

/* ---- The rest of the page ----------------------------------------------------------------- */

static void put_table(FILE *out, const json_t *curve)
{
    static const struct {
        const char *heading, *key;
        int digits;
    } columns[] = {{"iterations", "iterations", 0},    {"median µs", "latency_us_p50", 3},
                   {"mean µs", "latency_us_mean", 3},  {"p99 µs", "latency_us_p99", 3},
                   {"p99.9 µs", "latency_us_p999", 3}, {"MB/s", "mb_per_s", 2},
                   {"messages/s", "msg_per_s", 0}};
    fputs("<div class=\"figures\"><table><tr><th>size</th>", out);
    for (size_t k = 0; k < COUNT(columns); k++)
        fprintf(out, "<th>%s</th>", columns[k].heading);
    fputs("<th>data</th></tr>\n", out);
    for (size_t i = 0; i < json_array_size(curve); i++) {
        const json_t *result = json_array_get(curve, i);
        fputs("<tr><td>", out);
        put_size(out, number_of(result, "size"));
        for (size_t k = 0; k < COUNT(columns); k++)
            fprintf(out, "</td><td>%.*f", columns[k].digits, number_of(result, columns[k].key));
        char notes[1024];
        output_notes(result, notes, sizeof notes);
        fputs("</td><td>", out);
        put_text(out, notes);
        fputs("</td></tr>\n", out);
    }
    fputs("</table></div>\n", out);
}

static void put_fact(FILE *out, const char *name, const char *text)
{
    fprintf(out, "<dt>%s</dt><dd>", name);
    put_text(out, text);
    fputs("</dd>\n", out);
}

static void put_machine(FILE *out, const options_t *options)
{
    char text[512];
    struct utsname system;
    uname(&system);
    fputs("<h2>Rank 0's machine</h2>\n<dl>", out);
    put_fact(out, "Host", system.nodename);
    const char *model = system.machine;
    FILE *cpus = fopen("/proc/cpuinfo", "re");
    while (cpus && model == system.machine && fgets(text, sizeof text, cpus))
        if (strncmp(text, "model name", strlen("model name")) == 0 && strchr(text, ':'))
            model = strchr(text, ':') + 1;
    if (cpus)
        fclose(cpus);
    put_fact(out, "Processor", model);
    snprintf(text, sizeof text, "%ld CPUs, %.1f GiB", sysconf(_SC_NPROCESSORS_ONLN),
             ldexp((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), -30));
    put_fact(out, "Size", text);
    snprintf(text, sizeof text, "%s %s %s", system.sysname, system.release, system.machine);
    put_fact(out, "Kernel", text);
    put_fact(out, "Sidewire", sw_version());
    time_t now = time(NULL);
    struct tm utc;
    strftime(text, sizeof text, "%F %H:%M UTC", gmtime_r(&now, &utc));
    put_fact(out, "Date", text);
    fputs("<dt>Command</dt><dd><code>sidewire", out);
    for (int i = 0; i < options->argc; i++) {
        fputc(' ', out);
        put_text(out, options->argv[i]);
    }
    fputs("</code></dd></dl>\n", out);
}

static void put_names(FILE *out, json_t *curves, bool with_tables)
{
    unsigned index = 0;
    const char *tag = with_tables ? "h3" : "li";
    for (void *at = json_object_iter(curves); at; at = json_object_iter_next(curves, at)) {
        fprintf(out, "<%s><i class=\"c%u\"></i>", tag, index++ % COLOURS);
        put_text(out, json_object_iter_key(at));
        fprintf(out, "</%s>\n", tag);
        if (with_tables)
            put_table(out, json_object_iter_value(at));
    }
}

bool report_write(const options_t *options, const json_t *results, const char *failure)
{
    FILE *out = fopen(options->report, "we");
    if (!out)
        return complain("cannot write %s: %s", options->report, strerror(errno));
    json_t *curves = group_curves(results);
    fputs(head, out);
    if (failure) {
        fputs("<h2>The run failed after these results</h2><p>", out);
        put_text(out, failure);
        fputs("</p>\n", out);
    }
    fputs("<div class=\"charts\">", out);
    put_chart(out, results, curves, "Latency", "µs", "latency_us_p50", "latency_us_p99");
    put_chart(out, results, curves, "Bandwidth", "MB/s", "mb_per_s", NULL);
    fputs("</div>\n<ul>", out);
    put_names(out, curves, false);
    fputs("</ul>\n<p>Solid lines are medians and dashed ones the 99th percentile, of half the "
          "round trip for a "
          "ping-pong. With a window above 1, the line is the mean time per message. "
          "A MB is 2<sup>20</sup> bytes.</p>\n",
          out);
    put_machine(out, options);
    fputs("<h2>Figures</h2>\n", out);
    put_names(out, curves, true);
    fputs("</body></html>\n", out);
    json_decref(curves);
    bool good = !ferror(out);
    return (fclose(out) == 0 && good) ||
           complain("cannot write %s: %s", options->report, strerror(errno));
}
