/* A step of srun without PMIx. Its variables say all that a meeting at rank 0 needs. */
#include "base/error.h"
#include "base/settings.h"
#include "base/util.h"
#include "bootstrap/bootstrap.h"

#include <stdio.h>
#include <stdlib.h>

/* Such as "rack1-n07" for "rack[1-2]-n[07,09-12],login". */
static void first_host(const char *list, char host[SW_HOST_MAX])
{
    size_t length = 0;
    while (*list && *list != ',' && length < SW_HOST_MAX - 1) {
        if (*list != '[') {
            host[length++] = *list++;
            continue;
        }
        size_t digits = sw_min(strspn(++list, "0123456789"), SW_HOST_MAX - 1 - length);
        memcpy(host + length, list, digits);
        length += digits;
        list += strcspn(list, "]");
        list += *list == ']';
    }
    host[length] = '\0';
}

/* SLURM_GTIDS lists this node's ranks, which may share a relay if they are consecutive. */
static void find_neighbours(uint32_t rank, sw_meeting_t *meeting)
{
    const char *list = sw_env("SLURM_GTIDS");
    if (!list)
        return;
    char *end;
    uint64_t first = strtoul(list, &end, 10);
    uint64_t count = 1;
    for (; *end == ','; count++)
        if (strtoul(end + 1, &end, 10) != first + count)
            return;
    if (*end == '\0' && first <= rank && rank - first < count) {
        meeting->host_first = (uint32_t)first;
        meeting->host_ranks = (uint32_t)count;
    }
}

sw_status_t sw_slurm_describe(const sw_launcher_t *launcher, uint32_t max_ranks,
                              sw_bootstrap_t *bootstrap, sw_meeting_t *meeting)
{
    uint64_t nodes = 1;
    sw_status_t status = sw_bootstrap_read_rank(launcher, max_ranks, bootstrap);
    if (status == SW_OK)
        status = sw_env_number("SLURM_STEP_NUM_NODES", 1, UINT32_MAX, &nodes);
    if (status != SW_OK || bootstrap->ranks == 1)
        return status;
    const char *job = sw_env("SLURM_JOB_ID");
    const char *step = sw_env("SLURM_STEP_ID");
    const char *hosts = sw_env("SLURM_STEP_NODELIST");
    if (!job || !step || (nodes > 1 && !hosts))
        return sw_fail(SW_ERR_INVALID, "SLURM_PROCID is set without SLURM_JOB_ID, SLURM_STEP_ID or "
                                       "SLURM_STEP_NODELIST: " SW_JOIN_HINT);
    snprintf(meeting->job, sizeof meeting->job, "slurm-%.20s.%.20s", job, step);
    if (nodes == 1)
        return SW_OK;

    char master[SW_HOST_MAX];
    first_host(hosts, master);
    find_neighbours(bootstrap->rank, meeting);
    status = sw_meeting_across_hosts(meeting, bootstrap->rank, master,
                                     sw_hash(meeting->job, strlen(meeting->job)) % SW_PORT_SPAN);
    if (status == SW_OK && !sw_key_is_set(&meeting->key))
        return sw_fail(
            SW_ERR_REFUSED,
            "this step of srun spans nodes without PMIx: use --mpi=pmix, or make a key "
            "with `sidewire key` and name it in SIDEWIRE_KEY_FILE (SIDEWIRE_LAUNCHER=none "
            "makes each rank a job of one)");
    return status;
}
