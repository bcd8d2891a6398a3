/* Teams: finding this worker's record of one, and reaching its ranks. */
#include "plugins/collective/collective.h"

enum { MAX_CREWS = 4096 };

static bool rank_of(sw_team_t team, sw_peer_t peer, uint32_t *rank)
{
    *rank = (peer - team.first) / team.stride;
    return peer >= team.first && (peer - team.first) % team.stride == 0 && *rank < team.ranks;
}

static sw_status_t create(sw_collectives_t *plugin, sw_team_t team, sw_crew_t **out)
{
    sw_peer_t domain;
    uint32_t own;
    uint32_t size;
    uint32_t rank;
    if (team.ranks == 0 || team.stride == 0)
        return sw_fail(SW_ERR_INVALID, "the team has no ranks, or no stride");
    sw_status_t status = sw_host_domain(plugin->host, team.first, &domain, &own, &size);
    if (status != SW_OK)
        return status;
    if (team.first - domain + (uint64_t)team.stride * (team.ranks - 1) >= size)
        return sw_fail(SW_ERR_INVALID, "the team reaches past the domain's %u ranks", size);
    if (!rank_of(team, domain + own, &rank))
        return sw_fail(SW_ERR_INVALID, "rank %u of the domain is not in the team", own);
    if (plugin->crew_count == MAX_CREWS)
        return sw_fail(SW_ERR_LIMIT, "a worker takes part in at most %d teams", MAX_CREWS);

    sw_crew_t *crew = sw_host_alloc(plugin->host, sizeof *crew);
    if (!crew)
        return sw_fail_memory();
    *crew = (sw_crew_t){
        .plugin = plugin, .team = team, .domain = domain, .domain_ranks = size, .rank = rank};
    sw_list_init(&crew->busy);
    sw_list_init(&crew->jobs);
    sw_list_init(&crew->ready);
    sw_list_append(plugin->crews.next, &crew->node);
    plugin->crew_count++;
    *out = crew;
    return SW_OK;
}

sw_status_t sw_crew_get(sw_collectives_t *plugin, sw_team_t team, sw_crew_t **out)
{
    if (team.ranks == 1)
        team.stride = 1;
    sw_list_each (crew, &plugin->crews, sw_crew_t, node) {
        if (memcmp(&crew->team, &team, sizeof team) == 0) {
            sw_list_remove(&crew->node);
            sw_list_append(plugin->crews.next, &crew->node);
            *out = crew;
            return SW_OK;
        }
    }
    return create(plugin, team, out);
}

void sw_crew_free(sw_crew_t *crew)
{
    sw_list_remove(&crew->node);
    sw_list_remove(&crew->busy);
    crew->plugin->crew_count--;
    sw_host_free(crew->plugin->host, crew, sizeof *crew);
}

bool sw_crew_rank(const sw_crew_t *crew, sw_peer_t peer, uint32_t *rank)
{
    return rank_of(crew->team, peer, rank) && *rank != crew->rank;
}

static sw_status_t reach(const sw_crew_t *crew, uint32_t rank, sw_contact_t **contact)
{
    sw_status_t status =
        sw_host_contact(crew->plugin->host, crew->team.first + rank * crew->team.stride, contact);
    if (status == SW_OK && (*contact)->status != SW_OK)
        return sw_fail((*contact)->status, "%s", (*contact)->reason);
    return status;
}

sw_contact_t *sw_crew_contact(const sw_crew_t *crew, uint32_t rank)
{
    sw_contact_t *contact;
    return reach(crew, rank, &contact) == SW_OK ? contact : NULL;
}

sw_status_t sw_crew_absence(const sw_crew_t *crew, uint32_t rank)
{
    sw_contact_t *contact;
    return reach(crew, rank, &contact);
}

void sw_crew_send(const sw_crew_t *crew, uint32_t rank, uint32_t kind, const void *head,
                  size_t head_length, const void *data, size_t data_length)
{
    sw_contact_t *contact = sw_crew_contact(crew, rank);
    if (contact)
        sw_host_send(contact, kind, head, head_length, data, data_length);
}
