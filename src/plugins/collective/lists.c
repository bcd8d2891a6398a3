/* The lists of ranks that sw_team_create() gives the worker, and the requests that bring them. */
#include "plugins/collective/collective.h"

#include "plugins/builtin.h"

#include <stdlib.h>

sw_rank_list_t *sw_rank_list_create(sw_collectives_t *plugin, sw_peer_t domain, uint32_t count,
                                    uint32_t *handle)
{
    do
        *handle = ++plugin->last_handle;
    while (*handle == 0 || sw_map_get(&plugin->lists, *handle));
    sw_rank_list_t *list = malloc(sizeof *list + count * sizeof list->ranks[0]);
    if (!list || sw_map_put(&plugin->lists, *handle, list) != SW_OK) {
        free(list);
        return NULL;
    }
    *list = (sw_rank_list_t){.domain = domain, .count = count, .handle = *handle};
    return list;
}

void sw_rank_list_seal(sw_rank_list_t *list, uint64_t salt)
{
    for (uint32_t i = 0; i < list->count; i++)
        salt = sw_mix(salt + list->ranks[i]);
    list->hash = salt | 1;
}

/* One at a time, since the map may not change under its cursor. */
void sw_rank_lists_free(sw_collectives_t *plugin, sw_peer_t peer)
{
    sw_peer_t domain = SW_PEER_NONE;
    uint32_t unused;
    if (plugin->lists.count == 0 ||
        (peer != SW_PEER_NONE && sw_host_domain(plugin->host, peer, &domain, &unused, &unused)))
        return;
    sw_rank_list_t *list;
    for (size_t cursor = 0; (list = sw_map_next(&plugin->lists, &cursor));) {
        if (peer == SW_PEER_NONE || list->domain == domain) {
            free(sw_map_take(&plugin->lists, list->handle));
            cursor = 0;
        }
    }
}

static sw_status_t check(const sw_rank_list_t *list, uint32_t own, uint32_t size)
{
    bool *seen = calloc(size, sizeof *seen);
    sw_status_t status = seen ? SW_OK : sw_fail_memory();
    for (uint32_t i = 0; i < list->count && status == SW_OK; i++) {
        uint32_t rank = list->ranks[i];
        if (rank >= size)
            status = sw_fail(SW_ERR_INVALID, "rank %u is not among the domain's %u", rank, size);
        else if (seen[rank])
            status = sw_fail(SW_ERR_INVALID, "rank %u is in the list twice", rank);
        else
            seen[rank] = true;
    }
    if (status == SW_OK && !seen[own])
        status = sw_fail(SW_ERR_INVALID, "rank %u of the domain is not in the team", own);
    free(seen);
    return status;
}

sw_status_t sw_collective_add_ranks(void *state, sw_message_t *request, sw_message_t *reply)
{
    sw_collectives_t *plugin = state;
    sw_peer_t domain = (sw_peer_t)sw_take_number(request);
    uint64_t count = sw_take_number(request);
    uint32_t handle = (uint32_t)sw_take_number(request);
    size_t length;
    const void *ranks = sw_take_bytes(request, &length);
    uint32_t own;
    uint32_t size;
    sw_status_t status = sw_message_check(request);
    if (status == SW_OK)
        status = sw_host_domain(plugin->host, domain, &domain, &own, &size);
    if (status != SW_OK)
        return status;
    if (count == 0 || count > size)
        return sw_fail(SW_ERR_INVALID, "a team has from 1 to the domain's %u ranks", size);

    sw_rank_list_t *list = handle ? sw_map_get(&plugin->lists, handle)
                                  : sw_rank_list_create(plugin, domain, (uint32_t)count, &handle);
    if (!list)
        return sw_fail_memory();
    size_t more = length / sizeof list->ranks[0];
    if (list->hash || list->domain != domain || more > list->count - list->filled)
        return sw_fail(SW_ERR_INVALID, "these ranks do not continue the list");
    sw_copy(list->ranks + list->filled, ranks, more * sizeof list->ranks[0]);
    list->filled += (uint32_t)more;
    sw_add_number(reply, handle);
    if (list->filled < list->count)
        return SW_OK;
    status = check(list, own, size);
    if (status == SW_OK)
        sw_rank_list_seal(list, 0);
    else
        free(sw_map_take(&plugin->lists, handle));
    return status;
}

sw_status_t sw_collective_free_team(void *state, sw_message_t *request)
{
    sw_team_t team = {0};
    sw_take_exact(request, &team, sizeof team);
    sw_status_t status = sw_message_check(request);
    return status == SW_OK ? sw_team_release(state, team) : status;
}
