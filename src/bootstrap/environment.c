/* RANK, WORLD_SIZE and MASTER_ADDR, as torchrun, `sidewire run` and scripts set them. */
#include "base/error.h"
#include "base/settings.h"
#include "base/util.h"
#include "bootstrap/bootstrap.h"

#include <arpa/inet.h>
#include <stdio.h>

enum { TORCH_DEFAULT_PORT = 29500 };

/* By the text alone: on many hosts their own name, which others can reach, stands for loopback. */
static bool names_loopback(const char *host)
{
    struct in_addr v4;
    return strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
           (inet_pton(AF_INET, host, &v4) == 1 &&
            ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static sw_status_t name_job(const sw_launcher_t *launcher, bool one_host, sw_meeting_t *meeting)
{
    const char *port = sw_env("MASTER_PORT");
    if (sw_env("SIDEWIRE_JOB"))
        sw_meeting_name(meeting, sw_env("SIDEWIRE_JOB"));
    else if (!port || port[strspn(port, "0")] != '\0')
        sw_meeting_name(meeting, port ? port : "default");
    else if (one_host && launcher->pid && sw_env("TORCHELASTIC_RUN_ID"))
        snprintf(meeting->job, sizeof meeting->job, "torchrun-%d", launcher->pid);
    else /* a shell, unlike torchrun, may be the parent of several jobs */
        return sw_fail(SW_ERR_INVALID,
                       "MASTER_PORT is 0, which does not tell this job from others: "
                       "give it a port, or a name in SIDEWIRE_JOB");
    return SW_OK;
}

sw_status_t sw_environment_describe(const sw_launcher_t *launcher, uint32_t max_ranks,
                                    sw_bootstrap_t *bootstrap, sw_meeting_t *meeting)
{
    sw_status_t status = sw_bootstrap_read_rank(launcher, max_ranks, bootstrap);
    if (status != SW_OK || bootstrap->ranks == 1)
        return status;
    const char *master = sw_env("MASTER_ADDR");
    if (!master)
        return sw_fail(SW_ERR_INVALID, "RANK and WORLD_SIZE are set, but MASTER_ADDR is not");
    uint64_t local = 0;
    status = sw_env_number("LOCAL_WORLD_SIZE", 0, UINT32_MAX, &local);
    if (status == SW_OK)
        status = name_job(launcher, local == bootstrap->ranks, meeting);
    if (status != SW_OK || local == bootstrap->ranks)
        return status;
    /* The first node may call itself localhost while the others call it by its address. */
    if (local == 0 && names_loopback(master)) {
        meeting->hint = "; MASTER_ADDR is loopback, so other hosts can join only if "
                        "LOCAL_WORLD_SIZE is set";
        return SW_OK;
    }

    uint64_t port = TORCH_DEFAULT_PORT;
    uint64_t local_rank = UINT64_MAX;
    if (!sw_env("SIDEWIRE_JOIN_PORT"))
        status = sw_env_number("MASTER_PORT", 0, UINT16_MAX, &port);
    /* Only torchrun, which sets GROUP_RANK, is sure to number a node's ranks consecutively. */
    if (status == SW_OK && sw_env("GROUP_RANK"))
        status = sw_env_number("LOCAL_RANK", 0, UINT32_MAX, &local_rank);
    if (local_rank < local && local_rank <= bootstrap->rank) {
        meeting->host_first = bootstrap->rank - (uint32_t)local_rank;
        meeting->host_ranks = (uint32_t)local;
    }
    if (status == SW_OK)
        status = sw_meeting_across_hosts(meeting, bootstrap->rank, master, port);
    if (status == SW_OK && *meeting->master && !sw_key_is_set(&meeting->key))
        return sw_fail(SW_ERR_REFUSED,
                       "MASTER_ADDR %s is another host, and joining it needs a key: make one with "
                       "`sidewire key` and name it in SIDEWIRE_KEY_FILE on every host",
                       master);
    return status;
}
