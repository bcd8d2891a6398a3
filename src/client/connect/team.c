/* Making and freeing teams. The worker keeps a team's list of ranks, and names it by a handle. */
#include "client/client.h"

#include <sidewire/collective.h>

sw_status_t sw_team_create(sw_domain_t *domain, const uint32_t *ranks, uint32_t count,
                           uint32_t channel, sw_team_t *team)
{
    enum { RANKS_PER_REQUEST = SW_MESSAGE_MAX / 2 / sizeof *ranks };
    if (!domain || !ranks || !team)
        return sw_fail_null(__func__);
    uint32_t handle = 0;
    uint32_t sent = 0;
    do {
        uint32_t more = (uint32_t)sw_min(count - sent, RANKS_PER_REQUEST);
        sw_message_t request = sw_control_request(SW_CONTROL_TEAM_RANKS);
        sw_message_t reply = {0};
        sw_add_number(&request, sw_domain_peer(domain, 0));
        sw_add_number(&request, count);
        sw_add_number(&request, handle);
        sw_add_bytes(&request, ranks + sent, more * sizeof *ranks);
        sw_status_t status = sw_worker_control(sw_domain_worker(domain), &request, &reply);
        handle = (uint32_t)sw_take_number(&reply);
        sw_message_free(&reply);
        if (status != SW_OK)
            return status;
        sent += more;
    } while (sent < count);
    *team = (sw_team_t){handle, 0, count, channel};
    return SW_OK;
}

sw_status_t sw_team_free(sw_domain_t *domain, sw_team_t team)
{
    if (!domain)
        return sw_fail_null(__func__);
    sw_message_t request = sw_control_request(SW_CONTROL_TEAM_FREE);
    sw_add_bytes(&request, &team, sizeof team);
    return sw_worker_control(sw_domain_worker(domain), &request, NULL);
}
