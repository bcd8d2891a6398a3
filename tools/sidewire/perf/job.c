/* One rank's way through the cases. Every step of set-up ends with the ranks agreeing on how it
 * went, so that all stop together and say why. */
#include "environment.h"
#include "perf/tool.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static bool gather(const job_t *job, const void *mine, void *all, size_t length)
{
    return job->allgather(job->context, mine, all, length) == 0 ||
           complain("lost touch with the other ranks: %s", sw_error());
}

/* `domain`, if there is one, keeps its inline worker moving meanwhile. */
static bool agree(const job_t *job, sw_domain_t *domain, const char *failure)
{
    static char all[PERF_MAX_RANKS][256];
    char mine[sizeof all[0]] = "";
    snprintf(mine, sizeof mine, "%.255s", failure);
    if (!domain && !gather(job, mine, all, sizeof mine))
        return false;
    if (domain && sw_domain_exchange(domain, mine, all, sizeof mine) != SW_OK)
        return complain("lost touch with the other ranks: %s", sw_error());
    for (uint32_t rank = 0; rank < job->ranks; rank++)
        if (*all[rank])
            return complain("rank %u: %.255s", rank, all[rank]);
    return true;
}

static bool agree_on(const job_t *job, bool good)
{
    return agree(job, NULL, good ? "" : complaint());
}

bool trial_agree(trial_t *trial)
{
    const char *failure = "";
    for (uint32_t i = 0; i < trial->lane_count && !*failure; i++)
        failure = trial->lanes[i].run.failure;
    return agree(trial->job, trial->lanes->run.domain, failure);
}

/* ---- Meeting ------------------------------------------------------------------------------ */

typedef struct {
    char version[32];
    char host[48];
    cpu_set_t allowed;
    uint64_t case_count;
} hello_t;

/* Learns which ranks share this host's CPUs, and how many cases rank 0 has. */
static bool meet(job_t *job, uint64_t *case_count)
{
    static hello_t all[PERF_MAX_RANKS];
    hello_t mine = {.case_count = job->options->case_count};
    snprintf(mine.version, sizeof mine.version, "%s/%zu", SW_VERSION, sizeof(settings_t));
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!file || !fgets(mine.host, sizeof mine.host, file))
        gethostname(mine.host, sizeof mine.host - 1);
    if (file)
        fclose(file);
    sched_getaffinity(0, sizeof mine.allowed, &mine.allowed);
    job->allowed = mine.allowed;
    if (!gather(job, &mine, all, sizeof mine))
        return false;
    for (uint32_t rank = 0; rank < job->ranks; rank++) {
        if (memcmp(all[rank].version, mine.version, sizeof mine.version) != 0)
            return complain("rank %u runs version %.31s, and rank %u version %s", rank,
                            all[rank].version, job->rank, mine.version);
        if (memcmp(all[rank].host, mine.host, sizeof mine.host) != 0)
            continue;
        job->local_ranks++;
        job->local_rank += rank < job->rank;
        job->bound |= !CPU_EQUAL(&all[rank].allowed, &mine.allowed);
    }
    *case_count = all[0].case_count;
    return true;
}

/* Every rank runs what rank 0 asks, though a server may insist on its own worker and link. */
static bool share_case(const job_t *job, size_t index, case_t *what)
{
    static settings_t all[PERF_MAX_RANKS];
    const settings_t *own = &job->options->base.settings;
    *what = job->rank == 0 ? job->options->cases[index] : job->options->base;
    if (!gather(job, &what->settings, all, sizeof all[0]))
        return false;
    what->settings = all[0];
    if (job->adopts && own->worker)
        what->settings.worker = own->worker;
    if (job->adopts && own->link)
        what->settings.link = own->link;
    return agree_on(job,
                    settings_check(&what->settings) && settings_fit(&what->settings, job->ranks));
}

/* ---- A case ------------------------------------------------------------------------------- */

static bool sends_to(const trial_t *trial, uint32_t from, uint32_t to)
{
    if (trial->test->flags & (PERF_SOLO | PERF_GROUP))
        return from == to;
    switch (trial->what->settings.pattern) {
    case PATTERN_PAIRS:
        return from % 2 == 0 && to == from + 1;
    case PATTERN_MANY_TO_ONE:
        return from != to && to == trial->job->ranks - 1;
    default:
        return from != to;
    }
}

static void describe_run(const trial_t *trial, lane_t *lane)
{
    const settings_t *settings = &trial->what->settings;
    perf_run_t *run = &lane->run;
    run->lane = lane;
    run->rank = trial->job->rank;
    run->ranks = trial->job->ranks;
    run->window = settings->window      ? (uint32_t)settings->window
                  : trial->test->window ? trial->test->window
                                        : 1;
    run->entries = (uint32_t)settings->entries;
    run->send_memory = (perf_memory_t)settings->send_memory;
    run->receive_memory = (perf_memory_t)settings->receive_memory;
    run->touches = (trial->test->flags & PERF_TOUCHES) && !settings->untouched &&
                   run->send_memory != PERF_CUDA && run->receive_memory != PERF_CUDA;
    run->worker_options = &lane->worker_options;
    run->crowded =
        settings->wait == WAIT_SLEEP || (lane->place.crowded && settings->wait != WAIT_POLL);
    run->paired = settings->pattern == PATTERN_PAIRS;
    /* Each rank begins with the next, so that they do not all turn to the same one at once. */
    for (uint32_t step = 1; step <= run->ranks; step++) {
        uint32_t other = (run->rank + step) % run->ranks;
        if (sends_to(trial, run->rank, other))
            run->targets[run->target_count++] = other;
        if (sends_to(trial, other, run->rank))
            run->sources[run->source_count++] = other;
    }
}

static sw_placement_t placement_of(const settings_t *settings)
{
    const char *name = variable("SIDEWIRE_WORKER");
    for (int kind = SW_WORKER_PROCESS; !settings->worker && name && worker_names[kind]; kind++)
        if (strcasecmp(name, worker_names[kind]) == 0)
            return (sw_placement_t)kind;
    return (sw_placement_t)settings->worker;
}

/* Before any thread is pinned, since a private service keeps to the CPUs that it starts with. */
static bool open_service(const job_t *job, sw_service_t **service)
{
    const cpu_list_t *given = &job->options->worker_cpus;
    cpu_set_t set = {0};
    char cpus[1024];
    for (uint32_t i = 0; i < given->count; i++)
        CPU_SET(given->cpus[i], &set);
    cpu_set_format(&set, cpus, sizeof cpus);
    sw_service_options_t options = {.size = sizeof options, .cpus = *cpus ? cpus : NULL};
    return sw_service_open(&options, service) == SW_OK ||
           complain("cannot start the service: %s", sw_error());
}

static bool open_lane(trial_t *trial, uint32_t index, sw_service_t *service)
{
    const settings_t *settings = &trial->what->settings;
    const job_t *job = trial->job;
    lane_t *lane = &trial->lanes[index];
    perf_run_t *run = &lane->run;
    sw_placement_t placement = placement_of(settings);
    lane->trial = trial;
    /* An adaptive worker needs no CPU of its own. */
    bool is_inline = placement == SW_WORKER_INLINE ||
                     (placement == SW_WORKER_ADAPTIVE && !job->options->worker_cpus.count);
    place_choose(job, index, trial->lane_count, is_inline, &lane->place);
    /* Left alone, a worker thread would inherit its program's one CPU. */
    if (!*lane->place.worker && (placement == SW_WORKER_ADAPTIVE ||
                                 (placement == SW_WORKER_THREAD && job->options->cpus.count)))
        cpu_set_format(&job->allowed, lane->place.worker, sizeof lane->place.worker);
    describe_run(trial, lane);

    sw_queue_options_t queue = {.size = sizeof queue,
                                .depth = run->window > 1024 ? run->window : 1024};
    if (trial->test->depth)
        queue.depth = trial->test->depth(run);
    lane->worker_options =
        (sw_worker_options_t){.size = sizeof(sw_worker_options_t),
                              .placement = placement,
                              .link = (sw_link_kind_t)settings->link,
                              .service = service,
                              .cpus = *lane->place.worker ? lane->place.worker : NULL,
                              .device = job->options->device,
                              .max_inflight = queue.depth > 1024 ? (uint32_t)queue.depth : 0};
    if (!place_enter(&lane->place.program))
        return false;
    if (sw_worker_create(&lane->worker_options, &run->worker) != SW_OK)
        return complain("cannot start a worker: %s", sw_error());
    return sw_queue_create(run->worker, &queue, &run->queue) == SW_OK ||
           complain("cannot create a queue: %s", sw_error());
}

static bool join_lane(const job_t *job, perf_run_t *run)
{
    sw_domain_options_t options = {sizeof options, job->allgather, job->context, job->rank,
                                   job->ranks};
    if (sw_domain_join(run->worker, &options, &run->domain) != SW_OK)
        return complain("cannot connect the ranks: %s", sw_error());
    run->first_peer = sw_domain_peer(run->domain, 0);
    return true;
}

/* -E is the library's own limit on spinning, which workers and sw_wait() both obey. */
static void set_waiting(uint64_t mode)
{
    static const char name[] = "SIDEWIRE_SPIN_US";
    static char users[32];
    static bool known;
    const char *now = variable(name);
    if (!known && now)
        snprintf(users, sizeof users, "%s", now);
    known = true;
    const char *value = mode == WAIT_POLL ? "1000000" : mode == WAIT_SLEEP ? "0" : users;
    if (*value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

static bool run_case(job_t *job, const case_t *what)
{
    const settings_t *settings = &what->settings;
    trial_t trial = {.job = job, .what = what, .test = test_find(settings->test)};
    trial.lanes = calloc(settings->threads, sizeof(lane_t));
    if (!trial.lanes)
        return agree_on(job, complain("out of memory"));
    trial.lane_count = (uint32_t)settings->threads;
    set_waiting(settings->wait);

    sw_service_t *service = NULL;
    bool good = placement_of(settings) > SW_WORKER_PROCESS || open_service(job, &service);
    /* Backwards, so that this thread ends up on the first lane's CPU. */
    for (uint32_t i = trial.lane_count; good && i-- > 0;)
        good = open_lane(&trial, i, service);
    good = agree_on(job, good);
    for (uint32_t i = 0; good && i < trial.lane_count; i++)
        good = join_lane(job, &trial.lanes[i].run);
    for (size_t i = 0; good && i < settings->size_count; i++)
        good = trial_measure(&trial, settings->sizes[i]);

    for (uint32_t i = 0; i < trial.lane_count; i++)
        sw_worker_destroy(trial.lanes[i].run.worker);
    sw_service_close(service);
    free(trial.lanes);
    sched_setaffinity(0, sizeof job->allowed, &job->allowed);
    return good;
}

/* Found out now, rather than after the measuring. */
static bool can_report(const job_t *job)
{
    const char *path = job->options->report;
    if (job->rank != 0 || !path)
        return true;
    bool existed = access(path, F_OK) == 0;
    FILE *file = fopen(path, "ae");
    if (!file)
        return complain("cannot write %s: %s", path, strerror(errno));
    fclose(file);
    if (!existed)
        unlink(path);
    return true;
}

/* ucx_perftest's users choose the path with it, and would take ours for the one they chose. */
static void mention_ucx_tls(const options_t *options)
{
    const char *transports = variable("UCX_TLS");
    const char *link = variable("SIDEWIRE_LINK");
    bool unchosen = false;
    for (size_t i = 0; i < options->case_count; i++)
        unchosen |= options->cases[i].settings.link == SW_LINK_AUTO;
    if (transports && unchosen && !link)
        fprintf(stderr, "sidewire perf: UCX_TLS does not choose Sidewire's link; give --link shm, "
                        "tcp or rdma\n");
}

int job_run(job_t *job)
{
    uint64_t count = 0;
    job->results = json_array();
    if (job->rank == 0)
        mention_ucx_tls(job->options);
    bool good = job->ranks <= PERF_MAX_RANKS ||
                complain("a test has at most %d ranks, not %u", PERF_MAX_RANKS, job->ranks);
    good = good && meet(job, &count) && agree_on(job, can_report(job));
    for (size_t i = 0; good && i < count; i++) {
        case_t what;
        good = share_case(job, i, &what) && run_case(job, &what);
    }
    /* The ranks of --local share one terminal and one complaint. */
    if (!good && (job->rank == 0 || !job->options->local))
        fprintf(stderr, "sidewire perf: %s\n", complaint());

    bool shown = !job->options->report || json_array_size(job->results) == 0 ||
                 report_write(job->options, job->results, good ? NULL : complaint());
    if (fflush(stdout) != 0 || ferror(stdout))
        shown = complain("cannot write the results");
    if (!shown)
        fprintf(stderr, "sidewire perf: %s\n", complaint());
    json_decref(job->results);
    return good && shown ? 0 : 1;
}
