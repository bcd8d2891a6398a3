/* Choosing how the ranks meet: by the caller's all-gather, or in the way that their launcher
 * allows.
 */
#include "base/error.h"
#include "base/settings.h"
#include "base/system.h"
#include "base/util.h"
#include "bootstrap/bootstrap.h"

enum { DEFAULT_TIMEOUT_MS = 60000 };

static sw_status_t gather_by_caller(sw_bootstrap_t *bootstrap, const void *mine, void *all,
                                    size_t length)
{
    int error = bootstrap->callers(bootstrap->state, mine, all, length);
    return error == 0 ? SW_OK
                      : sw_fail(SW_ERR_SYSTEM, "the caller's all-gather returned %d", error);
}

static sw_status_t gather_alone(sw_bootstrap_t *bootstrap, const void *mine, void *all,
                                size_t length)
{
    (void)bootstrap;
    memmove(all, mine, length);
    return SW_OK;
}

static sw_status_t open_by_pmix(sw_bootstrap_t *bootstrap)
{
    void *entry;
    if (sw_module_load("bootstrap-pmix.so", "sw_pmix_open", &entry) != SW_OK)
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "joining under this launcher needs PMIx (Debian: libpmix-dev when building "
                       "Sidewire), or else sw_domain_join_mpi(): %s",
                       sw_error());
    return ((sw_pmix_open_fn *)entry)(bootstrap);
}

static sw_status_t open_by_launcher(uint32_t max_ranks, sw_bootstrap_t *bootstrap)
{
    static sw_describe_fn *const describers[] = {[SW_LAUNCHER_ENV] = sw_environment_describe,
                                                 [SW_LAUNCHER_HYDRA] = sw_hydra_describe,
                                                 [SW_LAUNCHER_SLURM] = sw_slurm_describe};
    sw_launcher_t launcher;
    sw_status_t status = sw_launcher_find(&launcher);
    if (status != SW_OK || launcher.kind == SW_LAUNCHER_NONE)
        return status;
    if (launcher.kind == SW_LAUNCHER_PMIX)
        return open_by_pmix(bootstrap);
    if (launcher.kind == SW_LAUNCHER_OTHER)
        return sw_fail(SW_ERR_UNSUPPORTED, "the launcher that set %s has no PMIx: " SW_JOIN_HINT,
                       launcher.rank_name);
    sw_meeting_t meeting = {0};
    status = describers[launcher.kind](&launcher, max_ranks, bootstrap, &meeting);
    if (status == SW_OK && bootstrap->ranks > 1)
        status = sw_root_allgather_open(&meeting, bootstrap);
    explicit_bzero(&meeting.key, sizeof meeting.key);
    return status;
}

sw_status_t sw_bootstrap_open(const sw_domain_options_t *options, uint32_t max_ranks,
                              uint32_t silence_ms, sw_bootstrap_t *bootstrap)
{
    uint64_t timeout_ms = DEFAULT_TIMEOUT_MS;
    sw_status_t status = sw_env_number("SIDEWIRE_JOIN_TIMEOUT_MS", 1, INT32_MAX, &timeout_ms);
    *bootstrap = (sw_bootstrap_t){.ranks = 1,
                                  .timeout_ms = (int64_t)timeout_ms,
                                  .silence_ms = silence_ms,
                                  .allgather = gather_alone};
    if (status != SW_OK)
        return status;

    if (options->allgather) {
        bootstrap->allgather = gather_by_caller;
        bootstrap->callers = options->allgather;
        bootstrap->state = options->context;
        bootstrap->rank = options->rank;
        bootstrap->ranks = options->ranks;
    } else if (options->ranks > 1) {
        status = sw_fail(SW_ERR_INVALID, "a domain's `ranks` goes with an `allgather`");
    } else {
        status = open_by_launcher(max_ranks, bootstrap);
    }
    if (status == SW_OK && (bootstrap->rank >= bootstrap->ranks || bootstrap->ranks > max_ranks))
        return sw_fail(SW_ERR_INVALID, "there is no rank %u of %u: a domain has 1 to %u ranks",
                       bootstrap->rank, bootstrap->ranks, max_ranks);
    return status;
}
