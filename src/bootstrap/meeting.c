/* What the launchers' ways to describe a meeting have in common. */
#include "base/error.h"
#include "base/settings.h"
#include "base/util.h"
#include "bootstrap/bootstrap.h"
#include "net/route.h"

#include <inttypes.h>
#include <stdio.h>

sw_status_t sw_bootstrap_read_rank(const sw_launcher_t *launcher, uint32_t max_ranks,
                                   sw_bootstrap_t *bootstrap)
{
    if (!sw_env(launcher->rank_name) || !sw_env(launcher->size_name))
        return sw_fail(SW_ERR_INVALID, "%s and %s must be set together", launcher->rank_name,
                       launcher->size_name);
    uint64_t rank = 0;
    uint64_t ranks = 1;
    sw_status_t status = sw_env_number(launcher->size_name, 1, max_ranks, &ranks);
    if (status == SW_OK)
        status = sw_env_number(launcher->rank_name, 0, ranks - 1, &rank);
    bootstrap->rank = (uint32_t)rank;
    bootstrap->ranks = (uint32_t)ranks;
    return status;
}

void sw_meeting_name(sw_meeting_t *meeting, const char *name)
{
    snprintf(meeting->job, sizeof meeting->job, "named-%016" PRIx64, sw_hash(name, strlen(name)));
}

sw_status_t sw_meeting_across_hosts(sw_meeting_t *meeting, uint32_t rank, const char *master,
                                    uint64_t their_port)
{
    /* Never theirs, and below the ports that the kernel hands out. */
    uint64_t port = their_port % SW_PORT_SPAN +
                    (their_port / SW_PORT_SPAN == 1 ? 2 : 1) * (uint64_t)SW_PORT_SPAN;
    sw_status_t status = sw_env_number("SIDEWIRE_JOIN_PORT", 1, UINT16_MAX, &port);
    meeting->port = (uint16_t)port;
    meeting->hint = "; other hosts need the same key in SIDEWIRE_KEY_FILE";

    char device[SW_DEVICE_MAX] = "lo";
    /* Rank 0 is the master by definition, even if that address is a container's outer one. */
    if (status == SW_OK && rank != 0)
        status = sw_route_toward(master, device);
    if (status == SW_OK && strcmp(device, "lo") != 0)
        snprintf(meeting->master, sizeof meeting->master, "%s", master);
    return status == SW_OK ? sw_key_load(NULL, &meeting->key) : status;
}
