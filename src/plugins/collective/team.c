/* Teams: finding this worker's record of one, and reaching its ranks. */
#include "plugins/collective/collective.h"

#include "base/system.h"

#include <stdlib.h>

enum {
    MAX_TEAMS = 4096,
    MAX_RECORDS = 1 << 20, /* with those that only peers have named */
    ALL_NEIGHBOURS = 8,    /* in a team of up to this many */
    HOST_GATES = 2         /* ranks of each host whose neighbours include other hosts' */
};

static uint64_t key_of(sw_peer_t domain, const sw_team_name_t *name, uint64_t generation)
{
    uint64_t words[] = {name->list, (uint64_t)name->first << 32 | name->stride,
                        (uint64_t)name->ranks << 32 | name->channel, generation};
    uint64_t key = domain;
    for (size_t i = 0; i < sw_count(words); i++)
        key = sw_mix(key + words[i]);
    return key | 1;
}

static uint64_t generation_of(const sw_collectives_t *plugin, sw_peer_t domain,
                              const sw_team_name_t *name)
{
    return (uintptr_t)sw_map_get(&plugin->generations, key_of(domain, name, 0));
}

/* ---- Learning a team's ranks ---------------------------------------------------------------- */

static void add_neighbour(sw_team_state_t *team, uint32_t rank)
{
    for (uint32_t i = 0; i < team->neighbour_count; i++)
        if (team->neighbours[i] == rank)
            return;
    if (rank != team->rank)
        team->neighbours[team->neighbour_count++] = rank;
}

/* Those a power of two away in both directions, so that news gets round any few that are lost. */
static void choose_neighbours(sw_team_state_t *team)
{
    const sw_topology_t *topology = &team->topology;
    uint32_t host = topology->host_of[team->rank];
    uint32_t hosts = topology->hosts;
    for (uint32_t rank = 0; topology->ranks <= ALL_NEIGHBOURS && rank < topology->ranks; rank++)
        add_neighbour(team, rank);
    for (uint32_t step = 1; step < team->locals; step *= 2) {
        add_neighbour(team, sw_team_rank_of(team, (team->local + step) % team->locals));
        add_neighbour(team,
                      sw_team_rank_of(team, (team->local + team->locals - step) % team->locals));
    }
    for (uint32_t step = 1; step < hosts && team->local < sw_min(topology->lanes, HOST_GATES);
         step *= 2) {
        add_neighbour(team, sw_topology_rank(topology, (host + step) % hosts, team->local));
        add_neighbour(team, sw_topology_rank(topology, (host + hosts - step) % hosts, team->local));
    }
}

static void forget_ranks(sw_team_state_t *team)
{
    free(team->peers);
    free(team->pointers);
    sw_topology_free(&team->topology);
    team->peers = NULL;
    team->pointers = NULL;
}

static sw_status_t place_ranks(sw_team_state_t *team, const sw_rank_list_t *list, uint32_t own)
{
    enum { MAX_NEIGHBOURS = 2 * SW_MAX_STAGES + ALL_NEIGHBOURS };
    uint32_t ranks = team->name.ranks;
    uint64_t *places = calloc(ranks, sizeof *places);
    team->pointers = calloc(ranks + 1, sizeof *team->pointers);
    team->peers = calloc(ranks + MAX_NEIGHBOURS, sizeof *team->peers);
    sw_status_t status = places && team->pointers && team->peers ? SW_OK : sw_fail_memory();
    for (uint32_t rank = 0; rank < ranks && status == SW_OK; rank++) {
        uint32_t member = list ? list->ranks[rank] : team->name.first + rank * team->name.stride;
        team->peers[rank] = team->domain + member;
        team->rank = member == own ? rank : team->rank;
        status = sw_host_place(sw_team_host(team), team->peers[rank], &places[rank]);
    }
    if (status == SW_OK)
        status = sw_topology_init(&team->topology, places, ranks);
    free(places);
    return status;
}

static sw_status_t learn_ranks(sw_team_state_t *team, const sw_rank_list_t *list, uint32_t own)
{
    sw_status_t status = place_ranks(team, list, own);
    if (status != SW_OK) {
        forget_ranks(team);
        return status;
    }
    team->local = sw_topology_local(&team->topology, team->rank);
    team->locals = sw_topology_locals(&team->topology, team->topology.host_of[team->rank]);
    team->blocker = team->rank;
    team->neighbours = team->peers + team->name.ranks;
    choose_neighbours(team);
    sw_team_spread_failures(team);
    if (team->segment.data)
        sw_team_attach(team);
    sw_team_count_losses(team); /* which opens the links */
    return SW_OK;
}

/* ---- Records -------------------------------------------------------------------------------- */

static sw_status_t create(sw_collectives_t *plugin, sw_peer_t domain, uint32_t domain_ranks,
                          const sw_team_name_t *name, sw_team_state_t **out)
{
    if (plugin->by_name.count == MAX_RECORDS)
        return sw_fail(SW_ERR_LIMIT, "a worker knows of at most %d teams", MAX_RECORDS);
    sw_team_state_t *team = malloc(sizeof *team);
    if (!team)
        return sw_fail_memory();
    *team = (sw_team_state_t){.plugin = plugin,
                              .broken_from = UINT64_MAX,
                              .name = *name,
                              .domain = domain,
                              .domain_ranks = domain_ranks,
                              .segment_fd = -1};
    sw_status_t status = sw_map_put(&plugin->by_name, key_of(domain, name, name->generation), team);
    if (status != SW_OK) {
        free(team);
        return status;
    }
    sw_list_init(&team->busy);
    sw_list_init(&team->ops);
    sw_list_init(&team->unsent);
    sw_list_append(&plugin->teams, &team->node);
    *out = team;
    return SW_OK;
}

void sw_team_destroy(sw_team_state_t *team)
{
    sw_collectives_t *plugin = team->plugin;
    sw_list_remove(&team->node);
    sw_list_remove(&team->busy);
    sw_map_take(&plugin->by_name, key_of(team->domain, &team->name, team->name.generation));
    plugin->used -= team->counted;
    plugin->recent = NULL;
    free(team->shrink);
    free(team->run);
    sw_streams_free(team);
    sw_team_free_failures(team);
    sw_team_close_segment(team);
    forget_ranks(team);
    free(team);
}

sw_status_t sw_team_count(sw_team_state_t *team)
{
    if (team->plugin->used == MAX_TEAMS)
        return sw_fail(SW_ERR_LIMIT, "a worker takes part in at most %d teams: free some",
                       MAX_TEAMS);
    team->plugin->used++;
    team->counted = true;
    team->chores |= team->name.ranks == 1;
    return SW_OK;
}

static sw_status_t check_spacing(const sw_team_name_t *name, uint32_t own, uint32_t size)
{
    if (name->ranks == 0 || name->stride == 0)
        return sw_fail(SW_ERR_INVALID, "the team has no ranks, or no stride");
    if (name->first + (uint64_t)name->stride * (name->ranks - 1) >= size)
        return sw_fail(SW_ERR_INVALID, "the team reaches past the domain's %u ranks", size);
    if (own < name->first || (own - name->first) % name->stride != 0 ||
        (own - name->first) / name->stride >= name->ranks)
        return sw_fail(SW_ERR_INVALID, "rank %u of the domain is not in the team", own);
    return SW_OK;
}

/* What a team's value stands for. */
typedef struct {
    sw_team_name_t name;
    const sw_rank_list_t *list;
    sw_peer_t domain;
    uint32_t own, size; /* in the domain, and of it */
} meaning_t;

static sw_status_t look_up(sw_collectives_t *plugin, sw_team_t value, meaning_t *meaning)
{
    if (value.ranks == 0)
        return sw_fail(SW_ERR_INVALID, "the team has no ranks");
    const sw_rank_list_t *list = value.stride ? NULL : sw_map_get(&plugin->lists, value.first);
    if (value.stride == 0 && (!list || list->hash == 0 || list->count != value.ranks))
        return sw_fail(SW_ERR_INVALID, "the team has no stride, and is none that this worker has "
                                       "made and not yet freed");
    *meaning = (meaning_t){.name = {.ranks = value.ranks, .channel = value.channel}, .list = list};
    sw_status_t status = sw_host_domain(plugin->host, list ? list->domain : value.first,
                                        &meaning->domain, &meaning->own, &meaning->size);
    if (list) {
        meaning->name.list = list->hash;
    } else if (status == SW_OK) {
        meaning->name.first = value.first - meaning->domain;
        meaning->name.stride = value.ranks == 1 ? 1 : value.stride;
        status = check_spacing(&meaning->name, meaning->own, meaning->size);
    }
    meaning->name.generation = generation_of(plugin, meaning->domain, &meaning->name);
    return status;
}

static sw_team_state_t *record_of(const sw_collectives_t *plugin, sw_peer_t domain,
                                  const sw_team_name_t *name)
{
    return sw_map_get(&plugin->by_name, key_of(domain, name, name->generation));
}

sw_status_t sw_team_find(sw_collectives_t *plugin, sw_team_t value, sw_team_state_t **out)
{
    meaning_t meaning = {0};
    sw_status_t status = look_up(plugin, value, &meaning);
    if (status != SW_OK)
        return status;
    sw_team_state_t *team = record_of(plugin, meaning.domain, &meaning.name);
    if (!team)
        status = create(plugin, meaning.domain, meaning.size, &meaning.name, &team);
    if (status == SW_OK && !team->peers)
        status = learn_ranks(team, meaning.list, meaning.own);
    if (status == SW_OK) {
        plugin->recent_value = value;
        *out = plugin->recent = team;
    }
    return status;
}

sw_status_t sw_team_hear_of(sw_collectives_t *plugin, sw_peer_t peer, const sw_head_t *head,
                            sw_team_state_t **out)
{
    const sw_team_name_t *name = &head->team;
    bool ranked = head->rank != SW_UNKNOWN_RANK;
    sw_peer_t domain;
    uint32_t own;
    uint32_t size;
    if (sw_host_domain(plugin->host, peer, &domain, &own, &size) != SW_OK || peer == domain + own ||
        (ranked && head->rank >= name->ranks) || name->ranks > size || name->ranks < 2 ||
        !sw_signature_valid(&head->signature))
        return sw_collective_malformed();
    sw_team_state_t *team = *out = record_of(plugin, domain, name);
    sw_status_t status = SW_OK;
    if (!team) {
        if (!name->list && check_spacing(name, own, size) != SW_OK)
            return sw_collective_malformed();
        if (name->generation < generation_of(plugin, domain, name))
            return SW_OK;
        status = create(plugin, domain, size, name, out);
        team = *out;
    }
    /* So that it passes on what the others need, whether or not the program has posted. */
    if (status == SW_OK && !team->peers && !name->list)
        status = learn_ranks(team, NULL, own);
    if (status == SW_OK && (memcmp(&team->name, name, sizeof *name) != 0 ||
                            (ranked && team->peers && team->peers[head->rank] != peer)))
        return sw_collective_malformed();
    return status;
}

sw_status_t sw_team_release(sw_collectives_t *plugin, sw_team_t value)
{
    meaning_t meaning = {0};
    sw_status_t status = look_up(plugin, value, &meaning);
    if (status != SW_OK)
        return status;
    uint64_t key = key_of(meaning.domain, &meaning.name, 0);
    if (value.ranks > 1) {
        sw_map_take(&plugin->generations, key);
        status =
            sw_map_put(&plugin->generations, key, (void *)(uintptr_t)(meaning.name.generation + 1));
    }
    if (status != SW_OK)
        return status;
    sw_team_state_t *team = record_of(plugin, meaning.domain, &meaning.name);
    if (team && sw_list_empty(&team->ops) && !sw_shrink_waits(team)) {
        sw_team_destroy(team);
    } else if (team) {
        team->freed = true;
        sw_team_add_chore(team);
    }
    if (meaning.list)
        free(sw_map_take(&plugin->lists, value.first));
    plugin->recent = NULL;
    return SW_OK;
}

/* ---- Its ranks ------------------------------------------------------------------------------ */

sw_status_t sw_team_reach(const sw_team_state_t *team, uint32_t rank, sw_contact_t **contact)
{
    sw_status_t status = sw_host_contact(sw_team_host(team), team->peers[rank], contact);
    if (status == SW_OK && (*contact)->status != SW_OK)
        return sw_fail((*contact)->status, "%s", (*contact)->reason);
    return status;
}

sw_head_t sw_team_head(const sw_team_state_t *team, uint64_t sequence)
{
    return (sw_head_t){.team = team->name, .sequence = sequence, .rank = team->rank};
}

void sw_team_tell(const sw_team_state_t *team, uint32_t rank, uint32_t kind, const sw_head_t *head,
                  const void *data, size_t length)
{
    sw_contact_t *contact;
    if (sw_team_reach(team, rank, &contact) == SW_OK)
        sw_host_send(contact, kind, head, sizeof *head, data, length);
}
