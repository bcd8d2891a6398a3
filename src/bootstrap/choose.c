/* Finding out who launched this program, and so how its ranks can meet. */
#include "base/error.h"
#include "base/settings.h"
#include "base/system.h"
#include "base/util.h"
#include "bootstrap/bootstrap.h"
#include "net/route.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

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

static sw_status_t read_rank(const char *rank_name, const char *size_name, uint32_t max_ranks,
                             sw_bootstrap_t *bootstrap)
{
    if (!sw_env(rank_name) || !sw_env(size_name))
        return sw_fail(SW_ERR_INVALID, "%s and %s must be set together", rank_name, size_name);
    uint64_t rank = 0;
    uint64_t ranks = 1;
    sw_status_t status = sw_env_number(size_name, 1, max_ranks, &ranks);
    if (status == SW_OK)
        status = sw_env_number(rank_name, 0, ranks - 1, &rank);
    bootstrap->rank = (uint32_t)rank;
    bootstrap->ranks = (uint32_t)ranks;
    return status;
}

/* torchrun itself listens on MASTER_PORT. Ours lies below the ports that the kernel hands out. */
static sw_status_t read_port(uint16_t *port)
{
    enum { TORCH_DEFAULT = 29500, SPAN = 10000 };
    uint64_t theirs = TORCH_DEFAULT;
    uint64_t ours = 0;
    sw_status_t status = sw_env_number("SIDEWIRE_JOIN_PORT", 1, UINT16_MAX, &ours);
    if (status == SW_OK && ours == 0) {
        status = sw_env_number("MASTER_PORT", 0, UINT16_MAX, &theirs);
        ours = theirs % SPAN + (theirs / SPAN == 1 ? 2 : 1) * (uint64_t)SPAN;
    }
    *port = (uint16_t)ours;
    return status;
}

/* By the text alone: on many hosts their own name, which others can reach, stands for loopback. */
static bool names_loopback(const char *host)
{
    struct in_addr v4;
    return strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
           (inet_pton(AF_INET, host, &v4) == 1 &&
            ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static sw_status_t find_master(const char *master, const sw_bootstrap_t *bootstrap,
                               sw_meeting_t *meeting)
{
    uint64_t local = 0;
    sw_status_t status = sw_env_number("LOCAL_WORLD_SIZE", 0, UINT32_MAX, &local);
    if (status != SW_OK || local == bootstrap->ranks || names_loopback(master))
        return status;
    char device[SW_DEVICE_MAX] = "lo";
    /* Rank 0 is the master by definition, even if that address is a container's outer one. */
    if (bootstrap->rank != 0)
        status = sw_route_toward(master, device);
    if (status == SW_OK && strcmp(device, "lo") != 0)
        meeting->master = master;
    if (status == SW_OK)
        status = read_port(&meeting->port);
    if (status == SW_OK)
        status = sw_key_load(NULL, &meeting->key);
    if (status == SW_OK && meeting->master && !sw_key_is_set(&meeting->key))
        return sw_fail(SW_ERR_REFUSED,
                       "MASTER_ADDR %s is another host, and joining it needs a key: make one with "
                       "`sidewire key` and name it in SIDEWIRE_KEY_FILE on every host",
                       master);
    return status;
}

static sw_status_t open_by_environment(uint32_t max_ranks, sw_bootstrap_t *bootstrap)
{
    sw_status_t status = read_rank("RANK", "WORLD_SIZE", max_ranks, bootstrap);
    if (status != SW_OK || bootstrap->ranks == 1)
        return status;
    const char *master = sw_env("MASTER_ADDR");
    if (!master)
        return sw_fail(SW_ERR_INVALID, "RANK and WORLD_SIZE are set, but MASTER_ADDR is not");
    const char *job = sw_env("SIDEWIRE_JOB") ? sw_env("SIDEWIRE_JOB") : sw_env("MASTER_PORT");
    sw_meeting_t meeting = {.job = job ? job : "default"};
    status = find_master(master, bootstrap, &meeting);
    return status == SW_OK ? sw_root_allgather_open(&meeting, bootstrap) : status;
}

/* MPICH's launcher has no PMIx, but the ranks that it starts on one host share a parent. */
static sw_status_t open_by_hydra(uint32_t max_ranks, sw_bootstrap_t *bootstrap)
{
    uint64_t local = 0;
    sw_status_t status = read_rank("PMI_RANK", "PMI_SIZE", max_ranks, bootstrap);
    if (status == SW_OK)
        status = sw_env_number("MPI_LOCALNRANKS", 1, max_ranks, &local);
    if (status != SW_OK || bootstrap->ranks == 1)
        return status;
    if (local != bootstrap->ranks)
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "this launcher has no PMIx (Slurm: use --mpi=pmix): join "
                       "with sw_domain_join_mpi(), or set RANK and WORLD_SIZE");
    char job[32];
    snprintf(job, sizeof job, "hydra-%d", getppid());
    return sw_root_allgather_open(&(sw_meeting_t){.job = job}, bootstrap);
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
    } else if (sw_env("RANK") || sw_env("WORLD_SIZE")) {
        status = open_by_environment(max_ranks, bootstrap);
    } else if (sw_env("PMIX_RANK")) {
        status = open_by_pmix(bootstrap);
    } else if (sw_env("PMI_RANK")) {
        status = open_by_hydra(max_ranks, bootstrap);
    }
    if (status == SW_OK && (bootstrap->rank >= bootstrap->ranks || bootstrap->ranks > max_ranks))
        return sw_fail(SW_ERR_INVALID, "there is no rank %u of %u: a domain has 1 to %u ranks",
                       bootstrap->rank, bootstrap->ranks, max_ranks);
    return status;
}
