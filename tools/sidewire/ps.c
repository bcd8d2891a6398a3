/* `sidewire ps` shows a survey, as text or as JSON. */
#include "commands.h"

#include <getopt.h>
#include <inttypes.h>
#include <jansson.h>
#include <sidewire/survey.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Usage: sidewire ps [--json] [--all] [--pid PID]\n"
    "Lists this user's workers on this host, and the commands that they have not finished.\n\n"
    "  --json     one object per worker and line\n"
    "  --all      every peer and up to 16 commands per queue, instead of 8 peers and 3\n"
    "  --pid PID  only the workers of this program, or this worker\n";

enum { BRIEF_PEERS = 8, BRIEF_COMMANDS = 3 };

typedef struct {
    bool json, all;
    long pid;
    unsigned shown;
} listing_t;

typedef struct {
    char text[32];
} words_t;

static const char *placement_of(const sw_survey_worker_t *worker)
{
    static const char *const names[] = {"unknown", "process", "thread", "inline", "adaptive"};
    if (*worker->host || *worker->program_host)
        return "remote";
    return names[worker->placement <= SW_WORKER_ADAPTIVE ? worker->placement : 0];
}

/* ---- Text --------------------------------------------------------------------------------- */

/* Names and reasons come from other programs and hosts, and must not steer the terminal. */
static void print_text(const char *before, const char *text)
{
    fputs(before, stdout);
    for (; *text; text++)
        putchar((unsigned char)*text < ' ' || (unsigned char)*text > '~' ? '?' : *text);
}

static words_t as_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    words_t words;
    snprintf(words.text, sizeof words.text, "%.*f %s", unit > 0, amount, units[unit]);
    return words;
}

static words_t as_time(uint64_t ms)
{
    words_t words;
    if (ms < 120000)
        snprintf(words.text, sizeof words.text, "%.1f s", (double)ms / 1000);
    else
        snprintf(words.text, sizeof words.text, "%" PRIu64 " min", ms / 60000);
    return words;
}

static void print_command(const sw_survey_command_t *command, bool gpu)
{
    printf("    waiting %s: ", as_time(command->age_ms).text);
    print_text("", command->operation);
    if (*command->peer_name)
        print_text(", ", command->peer_name);
    else if (command->peer != SW_PEER_NONE)
        printf(", peer %u", command->peer);
    if (command->tagged)
        printf(", %s %" PRIu64, strcmp(command->operation, "signal_wait") == 0 ? "value" : "tag",
               command->tag);
    if (command->length > 0)
        printf(", %s", as_bytes(command->length).text);
    if (!gpu)
        printf(", cookie %" PRIu64, command->cookie);
    putchar('\n');
}

static void print_queue(const listing_t *listing, const sw_survey_queue_t *queue)
{
    printf("  %squeue of %" PRIu64 ": %" PRIu64 " pending, %" PRIu64 " posted",
           queue->gpu ? "GPU " : "", queue->depth, queue->pending, queue->posted);
    if (!queue->gpu)
        printf(", %" PRIu64 " unclaimed, %s out, %s in", queue->unclaimed,
               as_bytes(queue->bytes_out).text, as_bytes(queue->bytes_in).text);
    putchar('\n');
    for (size_t i = 0; queue->oldest[i] && (listing->all || i < BRIEF_COMMANDS); i++)
        print_command(queue->oldest[i], queue->gpu);
}

static void print_peers(const listing_t *listing, const sw_survey_peer_t *const *peers)
{
    size_t hidden = 0;
    for (size_t i = 0; peers[i]; i++) {
        const sw_survey_peer_t *peer = peers[i];
        if (!listing->all && i >= BRIEF_PEERS && peer->status == SW_OK) {
            hidden++;
            continue;
        }
        print_text("  ", peer->name);
        if (*peer->transport)
            print_text(" by ", peer->transport);
        printf("%s: %s sent, %s received%s%s\n", peer->encrypted ? ", encrypted" : "",
               as_bytes(peer->sent).text, as_bytes(peer->received).text,
               peer->status == SW_OK ? "" : ", ",
               peer->status == SW_OK ? "" : sw_status_name(peer->status));
    }
    if (hidden > 0)
        printf("  and %zu more peers (see --all)\n", hidden);
}

static void print_paths(const sw_survey_path_t *const *paths)
{
    bool any = false;
    for (size_t i = 0; paths[i]; i++) {
        if (paths[i]->bytes == 0)
            continue;
        printf("%s%s %s", any ? ", " : "  paths: ", paths[i]->name, as_bytes(paths[i]->bytes).text);
        any = true;
    }
    if (any)
        putchar('\n');
}

static void print_worker(const listing_t *listing, const sw_survey_worker_t *worker)
{
    print_text(listing->shown ? "\n" : "", *worker->program ? worker->program : "a program");
    printf(" (pid %" PRId64, worker->program_pid);
    if (*worker->program_host)
        print_text(" on ", worker->program_host);
    if (worker->placement == SW_WORKER_DEFAULT) {
        puts("): a worker of another Sidewire release");
        return;
    }
    printf("): %s worker %" PRIu64 " (pid %" PRId64, placement_of(worker), worker->id, worker->pid);
    if (*worker->host)
        print_text(" on ", worker->host);
    printf("), %s", worker->state);
    if (worker->idle_ms >= 0)
        printf(", polled %s ago", as_time((uint64_t)worker->idle_ms).text);
    else if (worker->placement == SW_WORKER_INLINE)
        printf(", never polled");

    printf("\n  group %" PRIu64, worker->group);
    print_text(", CPUs ", worker->cpus);
    if (*worker->service)
        print_text(", service ", worker->service);
    for (size_t i = 0; worker->plugins[i]; i++)
        print_text(i ? " " : ", plugins ", worker->plugins[i]);
    putchar('\n');
    print_paths(worker->paths);
    if (worker->errors > 0 || *worker->last_error) {
        printf("  errors: %" PRIu64, worker->errors);
        print_text(", the last: ", worker->last_error);
        putchar('\n');
    }
    print_peers(listing, worker->peers);
    for (size_t i = 0; worker->queues[i]; i++)
        print_queue(listing, worker->queues[i]);
}

/* ---- JSON --------------------------------------------------------------------------------- */

/* JSON takes UTF-8 only, which a file name or a reason that was cut short need not be. */
static json_t *text_of(const char *text)
{
    json_t *string = json_string(text);
    char plain[1024] = "";
    for (size_t i = 0; !string && text[i] && i < sizeof plain - 1; i++)
        plain[i] = (char)((unsigned char)text[i] > '~' ? '?' : text[i]);
    return string ? string : json_string(plain);
}

/* Tags, cookies and ids use all 64 bits, and Jansson's integers are signed. */
static json_t *number_of(uint64_t number)
{
    return number <= INT64_MAX ? json_integer((json_int_t)number)
                               : json_sprintf("%" PRIu64, number);
}

static json_t *command_json(const sw_survey_command_t *command)
{
    if (!command)
        return json_null();
    return json_pack("{so so so so so so so}", "operation", text_of(command->operation), "peer",
                     number_of(command->peer), "peer_name", text_of(command->peer_name), "tag",
                     command->tagged ? number_of(command->tag) : json_null(), "length",
                     number_of(command->length), "cookie", number_of(command->cookie), "age_ms",
                     number_of(command->age_ms));
}

static json_t *queue_json(const sw_survey_queue_t *queue)
{
    json_t *commands = json_array();
    for (size_t i = 0; queue->oldest[i]; i++)
        json_array_append_new(commands, command_json(queue->oldest[i]));
    return json_pack("{sb so so so so so so so}", "gpu", queue->gpu, "depth",
                     number_of(queue->depth), "posted", number_of(queue->posted), "pending",
                     number_of(queue->pending), "unclaimed", number_of(queue->unclaimed),
                     "bytes_out", number_of(queue->bytes_out), "bytes_in",
                     number_of(queue->bytes_in), "commands", commands);
}

static json_t *peer_json(const sw_survey_peer_t *peer)
{
    return json_pack("{so so so sb ss so so}", "peer", number_of(peer->peer), "name",
                     text_of(peer->name), "link", text_of(peer->transport), "encrypted",
                     peer->encrypted != 0, "status", sw_status_name(peer->status), "sent",
                     number_of(peer->sent), "received", number_of(peer->received));
}

static json_t *worker_json(const sw_survey_worker_t *worker)
{
    json_t *plugins = json_array();
    json_t *peers = json_array();
    json_t *queues = json_array();
    json_t *paths = json_object();
    const sw_survey_command_t *oldest = NULL;
    for (size_t i = 0; worker->paths[i]; i++)
        json_object_set_new(paths, worker->paths[i]->name, number_of(worker->paths[i]->bytes));
    for (size_t i = 0; worker->plugins[i]; i++)
        json_array_append_new(plugins, text_of(worker->plugins[i]));
    for (size_t i = 0; worker->peers[i]; i++)
        json_array_append_new(peers, peer_json(worker->peers[i]));
    for (size_t i = 0; worker->queues[i]; i++) {
        const sw_survey_command_t *first = worker->queues[i]->oldest[0];
        if (first && (!oldest || first->age_ms > oldest->age_ms))
            oldest = first;
        json_array_append_new(queues, queue_json(worker->queues[i]));
    }

    const struct {
        const char *key;
        json_t *value;
    } fields[] = {{"id", number_of(worker->id)},
                  {"group", number_of(worker->group)},
                  {"placement", text_of(placement_of(worker))},
                  {"state", text_of(worker->state)},
                  {"pid", json_integer(worker->pid)},
                  {"host", text_of(worker->host)},
                  {"program", text_of(worker->program)},
                  {"program_pid", json_integer(worker->program_pid)},
                  {"program_host", text_of(worker->program_host)},
                  {"service", text_of(worker->service)},
                  {"cpus", text_of(worker->cpus)},
                  {"idle_ms", worker->idle_ms < 0 ? json_null() : json_integer(worker->idle_ms)},
                  {"sent", number_of(worker->sent)},
                  {"received", number_of(worker->received)},
                  {"paths", paths},
                  {"errors", number_of(worker->errors)},
                  {"last_error", text_of(worker->last_error)},
                  {"oldest", command_json(oldest)},
                  {"plugins", plugins},
                  {"peers", peers},
                  {"queues", queues}};
    json_t *object = json_object();
    for (size_t i = 0; i < sizeof fields / sizeof fields[0]; i++)
        json_object_set_new(object, fields[i].key, fields[i].value);
    return object;
}

/* ---- The command -------------------------------------------------------------------------- */

static sw_status_t show(void *context, const sw_survey_worker_t *worker)
{
    listing_t *listing = context;
    if (listing->pid && listing->pid != worker->pid && listing->pid != worker->program_pid)
        return SW_OK;
    if (listing->json) {
        json_t *object = worker_json(worker);
        json_dumpf(object, stdout, 0);
        putchar('\n');
        json_decref(object);
    } else {
        print_worker(listing, worker);
    }
    listing->shown++;
    return SW_OK;
}

static int ps(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"all", no_argument, NULL, 'a'},
                                            {"pid", required_argument, NULL, 'p'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    listing_t listing = {0};
    argv[0] = "sidewire ps";
    for (int option; (option = getopt_long(argc, argv, "ap:h", options, NULL)) != -1;) {
        char *end;
        if (option == '?' || option == 'h') {
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == 'h' ? 0 : EXIT_USAGE;
        }
        listing.json |= option == 'j';
        listing.all |= option == 'a';
        if (option == 'p' && ((listing.pid = strtol(optarg, &end, 10)) <= 0 || *end)) {
            fprintf(stderr, "sidewire ps: --pid takes a process id, not \"%s\"\n", optarg);
            return EXIT_USAGE;
        }
    }
    if (optind < argc) {
        fprintf(stderr, "sidewire ps: unexpected argument %s\n%s", argv[optind], usage);
        return EXIT_USAGE;
    }
    if (sw_survey(show, &listing) != SW_OK) {
        fprintf(stderr, "sidewire ps: %s\n", sw_error());
        return 1;
    }
    if (listing.shown == 0 && !listing.json)
        puts("no workers");
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("sidewire ps: cannot write the list");
        return 1;
    }
    return 0;
}

COMMAND("ps", "list workers, and what they are waiting for", ps)
