/* `sidewire perf`: finds the other ranks, in one of three ways, and runs the cases with them. */
#include "commands.h"
#include "environment.h"
#include "launch.h"
#include "perf/tool.h"

#include <stdlib.h>

static int fail(int status)
{
    fprintf(stderr, "sidewire perf: %s\n", complaint());
    return status;
}

static int gather_in_domain(void *domain, const void *mine, void *all, size_t length)
{
    return sw_domain_exchange(domain, mine, all, length) != SW_OK;
}

/* Ranks that a launcher started meet in a domain that carries no traffic but set-up's. */
static int run_as_rank(unsigned rank, void *options)
{
    (void)rank;
    sw_worker_options_t quiet = {.size = sizeof quiet,
                                 .placement = SW_WORKER_INLINE,
                                 .device = ((const options_t *)options)->device};
    sw_worker_t *worker = NULL;
    sw_domain_t *domain;
    int status = 1;
    if (sw_worker_create(&quiet, &worker) == SW_OK &&
        sw_domain_join(worker, NULL, &domain) == SW_OK) {
        job_t job = {.options = options,
                     .rank = sw_domain_rank(domain),
                     .ranks = sw_domain_size(domain),
                     .allgather = gather_in_domain,
                     .context = domain};
        status = job_run(&job);
    } else {
        fprintf(stderr, "sidewire perf: cannot meet the other ranks: %s\n", sw_error());
    }
    sw_worker_destroy(worker);
    return status;
}

static int run_local(options_t *options)
{
    uint32_t ranks = options->ranks ? (uint32_t)options->ranks : 1;
    for (size_t i = 0; i < options->case_count && !options->ranks; i++)
        if (!(test_find(options->cases[i].settings.test)->flags & PERF_SOLO))
            ranks = 2;
    for (size_t i = 0; i < options->case_count; i++)
        if (!settings_fit(&options->cases[i].settings, ranks))
            return fail(EXIT_USAGE);
    return launch_ranks("sidewire perf", ranks, run_as_rank, options);
}

static bool check_mode(const options_t *options)
{
    if (options->local && options->server)
        return complain("--local takes no server, but \"%s\" was given", options->server);
    return options->local || !options->ranks || complain("--ranks goes with --local");
}

/* A step of one task may be the server of a pair. */
static bool step_has_several(void)
{
    const char *tasks = variable("SLURM_STEP_NUM_TASKS");
    return tasks && strcmp(tasks, "1") != 0;
}

static int dispatch(options_t *options)
{
    if (options->help) {
        options_usage(stdout);
        return 0;
    }
    bool launched =
        !options->server && (variable("WORLD_SIZE") || variable("PMIX_RANK") ||
                             variable("PMI_RANK") || variable("PMI_ID") || step_has_several());
    bool serves = !options->local && !options->server && !launched;
    if (!check_mode(options) || (!serves && !cases_collect(options)))
        return fail(EXIT_USAGE);
    return options->local ? run_local(options)
           : launched     ? run_as_rank(0, options)
                          : remote_run(options);
}

static int perf(int argc, char **argv)
{
    static options_t options;
    tests_load_modules();
    int status = options_parse(&options, argc, argv) ? dispatch(&options) : fail(EXIT_USAGE);
    cases_free(&options);
    return status;
}

COMMAND("perf", "measure latency and bandwidth", perf)
