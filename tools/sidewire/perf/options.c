/* The command line, and the lines of batch files. */
#include "perf/tool.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

const char *const pattern_names[] = {"pairs", "many-to-one", "all-to-all", NULL};
const char *const wait_names[] = {"adaptive", "poll", "sleep", NULL};
const char *const memory_names[] = {"host", "ordinary", "pinned", "cuda", "heap", NULL};
const char *const worker_names[] = {"default", "process", "thread", "inline", "adaptive", NULL};
const char *const link_names[] = {"auto", "shm", "tcp", "rdma", NULL};

static const char usage[] =
    "Usage: sidewire perf --local -t TEST [OPTION...]     every rank on this machine\n"
    "       sidewire perf [-p PORT]                       a server; its client picks the test\n"
    "       sidewire perf SERVER -t TEST [OPTION...]      its client\n"
    "       mpirun -n 2 sidewire perf -t TEST ...         or under sidewire run, srun or torchrun\n"
    "\nWhat to measure (the short flags are ucx_perftest's):\n"
    "  -t TEST             one of the tests below\n"
    "  -s SIZE             bytes, with K, M or G if you like (8); 8..1M doubles from 8 to 1M\n"
    "  --sizes LIST        several sizes, such as 8,100,4K..64K\n"
    "  -n COUNT            timed iterations (1000000, or as many as fit a second)\n"
    "  --time SECONDS      without -n: as many iterations as fit this long\n"
    "  -w COUNT            warm-up iterations, cut short after 0.1 s (10000)\n"
    "  -O COUNT            operations in flight (32 for bandwidth, otherwise 1)\n"
    "  -T COUNT            threads in each rank, each with a worker of its own (1)\n"
    "  -m SEND[,RECEIVE]   host (shared regions), ordinary (as from malloc), heap, pinned or cuda\n"
    "  --untouched         reuse one buffer without writing or reading it, as ucx_perftest does\n"
    "  -E MODE             poll, sleep or adaptive (spin briefly, then sleep: the default)\n"
    "  --worker KIND       process (the default), thread, inline or adaptive\n"
    "  --link KIND         shm, tcp or rdma (shm on one host, else the network)\n"
    "  --pattern KIND      pairs (the default), many-to-one or all-to-all\n"
    "  --entries COUNT     receives, messages or regions in the scale_ tests (100)\n"
    "  -b FILE             run each line, a name and then flags; several files multiply\n"
    "\nWhere:\n"
    "  --ranks COUNT       with --local (2)\n"
    "  -c LIST             CPUs for this host's ranks and threads, in order, or \"none\"\n"
    "                      (distinct cores, if there are enough)\n"
    "  --worker-cpus LIST  the same for their workers\n"
    "  --device NAME       the network device\n"
    "  -p PORT, -6         the server's port (13337); IPv6\n"
    "  --key FILE          from `sidewire key`, for both ends ($SIDEWIRE_KEY_FILE)\n"
    "  --open              serve other hosts without a key\n"
    "\nOutput:\n"
    "  -f                  final figures only\n"
    "  -R RANK             the percentile in the first latency column (50)\n"
    "  -v, --json          ucx_perftest's CSV; one JSON object per line\n"
    "  --report FILE       also write an HTML page with curves\n"
    "\nTests:\n";

enum {
    OPT_SIZES = 256,
    OPT_TIME,
    OPT_WORKER,
    OPT_LINK,
    OPT_PATTERN,
    OPT_ENTRIES,
    OPT_UNTOUCHED,
    OPT_LOCAL,
    OPT_RANKS,
    OPT_WORKER_CPUS,
    OPT_DEVICE,
    OPT_KEY,
    OPT_OPEN,
    OPT_JSON,
    OPT_REPORT
};

static const struct option long_options[] = {
    {"sizes", required_argument, NULL, OPT_SIZES},
    {"time", required_argument, NULL, OPT_TIME},
    {"worker", required_argument, NULL, OPT_WORKER},
    {"link", required_argument, NULL, OPT_LINK},
    {"pattern", required_argument, NULL, OPT_PATTERN},
    {"entries", required_argument, NULL, OPT_ENTRIES},
    {"untouched", no_argument, NULL, OPT_UNTOUCHED},
    {"local", no_argument, NULL, OPT_LOCAL},
    {"ranks", required_argument, NULL, OPT_RANKS},
    {"worker-cpus", required_argument, NULL, OPT_WORKER_CPUS},
    {"device", required_argument, NULL, OPT_DEVICE},
    {"key", required_argument, NULL, OPT_KEY},
    {"open", no_argument, NULL, OPT_OPEN},
    {"json", no_argument, NULL, OPT_JSON},
    {"report", required_argument, NULL, OPT_REPORT},
    {"help", no_argument, NULL, 'h'},
    {"daemon-local", optional_argument, NULL, 'g'},
    {"daemon-remote", optional_argument, NULL, 'G'},
    {0}};

static const struct {
    char flag;
    const char *meaning;
} ucx_flags[] = {{'a', "accelerator device"},
                 {'A', "asynchronous progress mode"},
                 {'B', "non-blocking registration"},
                 {'C', "wildcard tag"},
                 {'d', "UCT device; see --device"},
                 {'F', "device flow control"},
                 {'g', "--daemon-local; see --worker"},
                 {'G', "--daemon-remote; see --worker"},
                 {'H', "active message header"},
                 {'i', "scatter-gather stride"},
                 {'K', "MAD set-up"},
                 {'l', "loopback; see --local"},
                 {'L', "device cooperation level"},
                 {'N', "thousands separators"},
                 {'o', "no responder progress"},
                 {'P', "MPI mode; launchers are detected"},
                 {'q', "hide errors"},
                 {'r', "stream receive mode"},
                 {'S', "synchronous sends"},
                 {'U', "probe first; see -t scale_unexpected"},
                 {'W', "active message window"},
                 {'x', "UCT transport; see --link"},
                 {'y', "active message copy"},
                 {'Y', "device channel mode"}};

static const char *const thread_modes[] = {"single", "serialized", "multi", NULL};

static char reason[1024];

bool complain(const char *format, ...)
{
    char text[sizeof reason]; /* the arguments may include the last complaint */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(reason, text, sizeof reason);
    return false;
}

const char *complaint(void)
{
    return reason;
}

void options_usage(FILE *out)
{
    fputs(usage, out);
    tests_list(out);
}

/* ---- Values ------------------------------------------------------------------------------- */

static bool take_number(const char **text, uint64_t *value)
{
    char *end;
    errno = 0;
    if (!isdigit((unsigned char)**text))
        return false;
    *value = strtoull(*text, &end, 10);
    *text = end;
    return errno == 0;
}

static bool take_size(const char **text, uint64_t *size)
{
    static const char units[] = "KMG";
    if (!take_number(text, size))
        return false;
    const char *unit = **text ? strchr(units, toupper((unsigned char)**text)) : NULL;
    *text += unit != NULL;
    return !unit || !__builtin_mul_overflow(*size, 1ull << 10 * (unit - units + 1), size);
}

static bool count(const char *flag, const char *text, uint64_t least, uint64_t most,
                  uint64_t *value)
{
    const char *rest = text;
    if (take_number(&rest, value) && !*rest && *value >= least && *value <= most)
        return true;
    return complain("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", flag,
                    least, most, text);
}

static bool real(const char *flag, const char *text, double least, double most, double *value)
{
    char *end;
    *value = strtod(text, &end);
    if (end != text && !*end && *value >= least && *value <= most)
        return true;
    return complain("%s takes a number from %g to %g, not \"%s\"", flag, least, most, text);
}

static bool choice(const char *flag, const char *text, size_t length, const char *const *names,
                   uint64_t *value)
{
    char known[128] = "";
    for (size_t i = 0; names[i]; i++) {
        *value = i;
        if (strlen(names[i]) == length && strncmp(names[i], text, length) == 0)
            return true;
        append(known, sizeof known, "%s%s", i ? ", " : "", names[i]);
    }
    return complain("%s %.*s is not supported; it takes %s", flag, (int)length, text, known);
}

static bool parse_sweep(const char *flag, const char *text, settings_t *settings)
{
    settings->size_count = 0;
    for (const char *rest = text;; rest++) {
        uint64_t size = 0;
        bool good = take_size(&rest, &size);
        uint64_t last = size;
        if (good && strncmp(rest, "..", 2) == 0) {
            rest += 2;
            good = take_size(&rest, &last) && last >= size;
        }
        if (!good || (*rest && *rest != ','))
            return complain("%s takes sizes such as 8, 4K or 8..1M, not \"%s\"", flag, text);
        for (;; size = size == 0 ? 1 : size > last / 2 ? last : 2 * size) {
            if (settings->size_count == MAX_SIZES)
                return complain("%s takes at most %d sizes", flag, MAX_SIZES);
            settings->sizes[settings->size_count++] = size;
            if (size == last)
                break;
        }
        if (!*rest)
            return true;
    }
}

/* To ucx_perftest, "16,48" and "32:2" are the pieces of one message of 64 bytes. */
static bool parse_size(const char *text, settings_t *settings)
{
    if (strstr(text, "..") || !strpbrk(text, ",:"))
        return parse_sweep("-s", text, settings);
    const char *rest = text;
    uint64_t *total = &settings->sizes[0];
    uint64_t next = 0;
    bool good = take_size(&rest, total);
    if (good && *rest == ':') {
        rest++;
        good = take_number(&rest, &next) && next && !__builtin_mul_overflow(*total, next, total);
    }
    while (good && *rest == ',') {
        rest++;
        good = take_size(&rest, &next) && !__builtin_add_overflow(*total, next, total);
    }
    settings->size_count = 1;
    return (good && !*rest) ||
           complain("-s takes pieces such as 16,48 or 1024:16, not \"%s\"", text);
}

static bool parse_memory(const char *text, settings_t *settings)
{
    size_t length = strcspn(text, ",");
    const char *second = text[length] ? text + length + 1 : text;
    return choice("-m", text, length, memory_names, &settings->send_memory) &&
           choice("-m", second, strlen(second), memory_names, &settings->receive_memory);
}

/* ---- Flags -------------------------------------------------------------------------------- */

static bool apply_to_job(options_t *options, int flag, const char *text)
{
    switch (flag) {
    case 'b':
        if (options->batch_count == MAX_BATCHES)
            return complain("-b can be given at most %d times", MAX_BATCHES);
        options->batches[options->batch_count++] = text;
        return true;
    case 'c':
        options->unpinned = strcmp(text, "none") == 0;
        return options->unpinned || cpu_list_parse(text, &options->cpus);
    case OPT_WORKER_CPUS:
        return cpu_list_parse(text, &options->worker_cpus);
    case 'p':
        return count("-p", text, 0, UINT16_MAX, &options->port);
    case OPT_RANKS:
        return count("--ranks", text, 1, PERF_MAX_RANKS, &options->ranks);
    case OPT_DEVICE:
        options->device = text;
        return true;
    case OPT_KEY:
        options->key_file = text;
        return true;
    case OPT_REPORT:
        options->report = text;
        return true;
    case 'v':
    case OPT_JSON: {
        format_t format = flag == 'v' ? FORMAT_CSV : FORMAT_JSON;
        bool clash = options->format != FORMAT_TABLE && options->format != format;
        options->format = format;
        return !clash || complain("give -v or --json, not both");
    }
    default:
        options->help |= flag == 'h';
        options->local |= flag == OPT_LOCAL;
        options->open |= flag == OPT_OPEN;
        options->ipv6 |= flag == '6';
        options->final_only |= flag == 'f';
        return true;
    }
}

/* `options` is NULL in a batch file. */
static bool apply(options_t *options, case_t *into, int flag, const char *text)
{
    static const uint64_t many = 1ull << 48;
    settings_t *settings = &into->settings;
    double seconds;
    switch (flag) {
    case 't':
        snprintf(settings->test, sizeof settings->test, "%s", text);
        return test_find(text) != NULL;
    case 's':
        return parse_size(text, settings);
    case OPT_SIZES:
        return parse_sweep("--sizes", text, settings);
    case 'n':
        return count("-n", text, 1, many, &settings->iterations);
    case 'w':
        return count("-w", text, 0, many, &settings->warmup);
    case 'O':
        return count("-O", text, 0, MAX_WINDOW, &settings->window);
    case 'T':
        return count("-T", text, 1, MAX_THREADS, &settings->threads);
    case OPT_ENTRIES:
        return count("--entries", text, 1, MAX_ENTRIES, &settings->entries);
    case OPT_TIME:
        if (!real("--time", text, 0.001, 86400, &seconds))
            return false;
        settings->milliseconds = (uint64_t)(seconds * 1000);
        return true;
    case 'R':
        return real("-R", text, 0, 100, &into->percentile);
    case 'm':
        return parse_memory(text, settings);
    case 'E':
        return choice("-E", text, strlen(text), wait_names, &settings->wait);
    case OPT_WORKER:
        return choice("--worker", text, strlen(text), worker_names, &settings->worker);
    case OPT_LINK:
        return choice("--link", text, strlen(text), link_names, &settings->link);
    case OPT_PATTERN:
        return choice("--pattern", text, strlen(text), pattern_names, &settings->pattern);
    case OPT_UNTOUCHED:
        settings->untouched = true;
        return true;
    /* These ask for what we always do: validate, handle errors, allow sleeping, show the path,
     * register the buffers beforehand, and give each thread what it needs. */
    case 'V':
    case 'e':
    case 'I':
    case 'X':
    case 'z':
        return true;
    case 'M':
        return choice("-M", text, strlen(text), thread_modes, &(uint64_t){0});
    case 'D':
        return strcmp(text, "contig") == 0 || strcmp(text, "contig,contig") == 0 ||
               complain("ucx_perftest's -D %s (data layout) is not supported", text);
    default:
        if (options)
            return apply_to_job(options, flag, text);
        for (const struct option *option = long_options; option->name; option++)
            if (option->val == flag)
                return complain("--%s belongs on the command line", option->name);
        return complain("-%c belongs on the command line", flag);
    }
}

static bool refuse(int flag, const char *word)
{
    for (size_t i = 0; i < COUNT(ucx_flags); i++)
        if (ucx_flags[i].flag == flag)
            return complain("ucx_perftest's -%c (%s) is not supported", flag, ucx_flags[i].meaning);
    if (flag > 0 && flag < 128 && isgraph(flag))
        return complain("there is no flag -%c; see --help", flag);
    return complain("there is no flag %s; see --help", word);
}

static bool parse(options_t *options, case_t *into, int argc, char **argv)
{
    optind = 0;
    opterr = 0;
    for (int flag; (flag = getopt_long(argc, argv, "-:t:s:n:w:O:T:m:E:R:D:M:VeIXzb:c:p:6fvh",
                                       long_options, NULL)) != -1;) {
        if (flag == ':')
            return complain("%s needs a value", argv[optind - 1]);
        if (flag == '?' || flag == 'g' || flag == 'G')
            return refuse(flag == '?' ? optopt : flag, argv[optind - 1]);
        if (flag == 1 && (!options || options->server))
            return complain("\"%s\" is not a flag or a flag's value", optarg);
        if (flag == 1)
            options->server = optarg;
        else if (!apply(options, into, flag, optarg ? optarg : ""))
            return false;
    }
    return optind == argc || complain("\"%s\" is not a flag or a flag's value", argv[optind]);
}

bool options_parse(options_t *options, int argc, char **argv)
{
    *options = (options_t){
        .base = {.settings =
                     {.sizes = {8}, .size_count = 1, .warmup = 10000, .threads = 1, .entries = 100},
                 .percentile = 50},
        .port = 13337,
        .argc = argc,
        .argv = argv};
    return parse(options, &options->base, argc, argv);
}

bool options_parse_line(case_t *into, int argc, char **argv)
{
    return parse(NULL, into, argc, argv);
}
