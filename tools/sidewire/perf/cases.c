/* The list of cases to run: the command line's, or every combination of the batch files' lines.
 * All are checked before the first one runs. */
#include "perf/tool.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>

enum { MAX_FILE = 1 << 20, MAX_WORDS = 256 };

/* The settings may come from a client, so nothing in them is taken on trust. */
bool settings_check(const settings_t *s)
{
    if (!memchr(s->test, 0, sizeof s->test) || s->size_count - 1 >= MAX_SIZES ||
        s->threads - 1 >= MAX_THREADS || s->entries - 1 >= MAX_ENTRIES || s->window > MAX_WINDOW ||
        s->pattern >= PATTERNS || s->wait >= WAITS || s->send_memory >= PERF_MEMORIES ||
        s->receive_memory >= PERF_MEMORIES || s->worker > SW_WORKER_ADAPTIVE ||
        s->link > SW_LINK_RDMA)
        return complain("the test's settings are malformed");
    if (!*s->test)
        return complain("no test is named: give -t, such as -t tag_lat");
    const perf_test_t *test = test_find(s->test);
    if (!test)
        return false;
    if (s->pattern != PATTERN_PAIRS && !(test->flags & PERF_STREAM))
        return complain("%s cannot run with --pattern %s", s->test, pattern_names[s->pattern]);
    if ((test->flags & PERF_NO_GPU) &&
        (s->send_memory == PERF_CUDA || s->receive_memory == PERF_CUDA))
        return complain("%s cannot run with -m cuda", s->test);
    uint64_t most = test->max_size ? test->max_size : 1ull << 40;
    for (size_t i = 0; i < s->size_count; i++) {
        if ((test->flags & PERF_WORD) && s->sizes[i] != 8)
            return complain("%s works on 8 bytes, not %" PRIu64, s->test, s->sizes[i]);
        if (s->sizes[i] > most)
            return complain("%s takes at most %" PRIu64 " bytes, not %" PRIu64, s->test, most,
                            s->sizes[i]);
    }
    return true;
}

bool settings_fit(const settings_t *settings, uint32_t ranks)
{
    if (test_find(settings->test)->flags & (PERF_SOLO | PERF_GROUP))
        return true;
    if (ranks < 2)
        return complain("%s needs two ranks or more", settings->test);
    return settings->pattern != PATTERN_PAIRS || ranks % 2 == 0 ||
           complain("%s in pairs needs an even number of ranks, not %u", settings->test, ranks);
}

/* ---- Batch files -------------------------------------------------------------------------- */

/* Windows' shell and editors write UTF-16. Frees `bytes`. */
static char *from_utf16(char *bytes, size_t *length)
{
    size_t room = 2 * *length;
    char *text = calloc(1, room + 1);
    char *in = bytes;
    char *out = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)converter != -1;
    if (!text || !opened || iconv(converter, &in, length, &out, &room) == (size_t)-1) {
        free(text);
        text = NULL;
    } else {
        *length = (size_t)(out - text);
    }
    if (opened)
        iconv_close(converter);
    free(bytes);
    return text;
}

/* Leaves '\n' as the only line ending, and blanks where there were BOMs or no-break spaces. */
static void normalize(char *text)
{
    for (char *at = text; *at; at++) {
        if (*at == '\r')
            *at = at[1] == '\n' ? ' ' : '\n';
        else if (strncmp(at, "\xef\xbb\xbf", 3) == 0)
            memset(at, ' ', 3);
        else if (strncmp(at, "\xc2\xa0", 2) == 0)
            memset(at, ' ', 2);
        else if (*at == '\x1a' && !at[1])
            *at = ' ';
    }
}

static bool read_text(const char *path, char **text)
{
    FILE *file = fopen(path, "rbe");
    *text = file ? calloc(1, MAX_FILE + 2) : NULL;
    size_t length = *text ? fread(*text, 1, MAX_FILE + 1, file) : 0;
    bool good = (*text && !ferror(file)) || complain("cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    if (!good || !*text)
        return false;
    if (length > MAX_FILE)
        return complain("%s is longer than a batch file may be, %d bytes", path, MAX_FILE);
    if (memcmp(*text, "\xff\xfe", 2) == 0 || memcmp(*text, "\xfe\xff", 2) == 0)
        *text = from_utf16(*text, &length);
    if (!*text || strlen(*text) != length)
        return complain("%s is not text in UTF-8, or in UTF-16 with a byte order mark", path);
    normalize(*text);
    return true;
}

static int split(char *line, char **words)
{
    int count = 0;
    char *rest;
    for (char *word = strtok_r(line, " \t\f\v", &rest); word && *word != '#' && count <= MAX_WORDS;
         word = strtok_r(NULL, " \t\f\v", &rest))
        words[count++] = word;
    words[count] = NULL;
    return count;
}

typedef struct {
    case_t *cases; /* by line, and then by parent */
    size_t lines;
} crossing_t;

static bool cross_line(const options_t *options, size_t depth, char *line, crossing_t *crossing)
{
    char *words[MAX_WORDS + 2];
    int count = split(line, words);
    if (count == 0)
        return true;
    if (count > MAX_WORDS)
        return complain("a line holds at most %d words", MAX_WORDS);
    if (words[0][0] == '-')
        return complain("a line begins with a name, not with %s", words[0]);
    size_t parents = options->case_count;
    if ((crossing->lines + 1) * parents > MAX_CASES)
        return complain("the batch files make more than %d tests", MAX_CASES);
    case_t *cases = reallocarray(crossing->cases, (crossing->lines + 1) * parents, sizeof *cases);
    if (!cases)
        return complain("out of memory");
    crossing->cases = cases;
    cases += crossing->lines++ * parents;
    for (size_t i = 0; i < parents; i++) {
        cases[i] = options->cases[i];
        cases[i].labels[depth] = words[0];
        if (!options_parse_line(&cases[i], count, words) ||
            (depth + 1 == options->batch_count && !settings_check(&cases[i].settings)))
            return false;
    }
    return true;
}

/* Replaces each case with one for every line of the file. */
static bool cross(options_t *options, size_t depth)
{
    const char *path = options->batches[depth];
    if (!read_text(path, &options->batch_texts[depth]))
        return false;
    crossing_t crossing = {0};
    char *rest = options->batch_texts[depth];
    for (unsigned number = 1; rest; number++) {
        if (!cross_line(options, depth, strsep(&rest, "\n"), &crossing)) {
            free(crossing.cases);
            return complain("%s, line %u: %s", path, number, complaint());
        }
    }
    size_t parents = options->case_count;
    size_t count = parents * crossing.lines;
    case_t *cases = count ? calloc(count, sizeof *cases) : NULL;
    for (size_t i = 0; cases && i < count; i++)
        cases[i] = crossing.cases[i % crossing.lines * parents + i / crossing.lines];
    free(crossing.cases);
    if (!cases)
        return count ? complain("out of memory") : complain("%s holds no tests", path);
    free(options->cases);
    options->cases = cases;
    options->case_count = count;
    return true;
}

bool cases_collect(options_t *options)
{
    options->cases = malloc(sizeof(case_t));
    if (!options->cases)
        return complain("out of memory");
    options->cases[0] = options->base;
    options->case_count = 1;
    for (size_t depth = 0; depth < options->batch_count; depth++)
        if (!cross(options, depth))
            return false;
    return options->batch_count > 0 || settings_check(&options->base.settings);
}

void cases_free(options_t *options)
{
    for (size_t depth = 0; depth < options->batch_count; depth++)
        free(options->batch_texts[depth]);
    free(options->cases);
}
