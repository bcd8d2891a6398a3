/* Teams: finding this worker's record of one, and reaching its ranks. */
#include "plugins/collective/collective.h"

enum { MAX_TEAMS = 4096 };

static bool rank_of(sw_team_t spec, sw_peer_t peer, uint32_t *rank)
{
    *rank = (peer - spec.first) / spec.stride;
    return peer >= spec.first && (peer - spec.first) % spec.stride == 0 && *rank < spec.ranks;
}

static sw_status_t create(sw_collectives_t *plugin, sw_team_t spec, sw_team_state_t **out)
{
    sw_peer_t domain;
    uint32_t own;
    uint32_t size;
    uint32_t rank;
    if (spec.ranks == 0 || spec.stride == 0)
        return sw_fail(SW_ERR_INVALID, "the team has no ranks, or no stride");
    sw_status_t status = sw_host_domain(plugin->host, spec.first, &domain, &own, &size);
    if (status != SW_OK)
        return status;
    if (spec.first - domain + (uint64_t)spec.stride * (spec.ranks - 1) >= size)
        return sw_fail(SW_ERR_INVALID, "the team reaches past the domain's %u ranks", size);
    if (!rank_of(spec, domain + own, &rank))
        return sw_fail(SW_ERR_INVALID, "rank %u of the domain is not in the team", own);
    if (plugin->team_count == MAX_TEAMS)
        return sw_fail(SW_ERR_LIMIT, "a worker takes part in at most %d teams", MAX_TEAMS);

    sw_team_state_t *team = sw_host_alloc(plugin->host, sizeof *team);
    if (!team)
        return sw_fail_memory();
    *team = (sw_team_state_t){
        .plugin = plugin, .spec = spec, .domain = domain, .domain_ranks = size, .rank = rank};
    sw_list_init(&team->busy);
    sw_list_init(&team->ops);
    sw_list_init(&team->ready);
    sw_list_append(plugin->teams.next, &team->node);
    plugin->team_count++;
    *out = team;
    return SW_OK;
}

sw_status_t sw_team_state_get(sw_collectives_t *plugin, sw_team_t spec, sw_team_state_t **out)
{
    if (spec.ranks == 1)
        spec.stride = 1;
    sw_list_each (team, &plugin->teams, sw_team_state_t, node) {
        if (memcmp(&team->spec, &spec, sizeof spec) == 0) {
            sw_list_remove(&team->node);
            sw_list_append(plugin->teams.next, &team->node);
            *out = team;
            return SW_OK;
        }
    }
    return create(plugin, spec, out);
}

void sw_team_state_free(sw_team_state_t *team)
{
    sw_list_remove(&team->node);
    sw_list_remove(&team->busy);
    team->plugin->team_count--;
    sw_host_free(team->plugin->host, team, sizeof *team);
}

bool sw_team_state_rank(const sw_team_state_t *team, sw_peer_t peer, uint32_t *rank)
{
    return rank_of(team->spec, peer, rank) && *rank != team->rank;
}

static sw_status_t reach(const sw_team_state_t *team, uint32_t rank, sw_contact_t **contact)
{
    sw_status_t status =
        sw_host_contact(team->plugin->host, team->spec.first + rank * team->spec.stride, contact);
    if (status == SW_OK && (*contact)->status != SW_OK)
        return sw_fail((*contact)->status, "%s", (*contact)->reason);
    return status;
}

sw_contact_t *sw_team_state_contact(const sw_team_state_t *team, uint32_t rank)
{
    sw_contact_t *contact;
    return reach(team, rank, &contact) == SW_OK ? contact : NULL;
}

sw_status_t sw_team_state_absence(const sw_team_state_t *team, uint32_t rank)
{
    sw_contact_t *contact;
    return reach(team, rank, &contact);
}

void sw_team_state_send(const sw_team_state_t *team, uint32_t rank, uint32_t kind, const void *head,
                        size_t head_length, const void *data, size_t data_length)
{
    sw_contact_t *contact = sw_team_state_contact(team, rank);
    if (contact)
        sw_host_send(contact, kind, head, head_length, data, data_length);
}
