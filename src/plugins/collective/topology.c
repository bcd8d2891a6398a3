#include "plugins/collective/topology.h"

#include "base/error.h"
#include "base/map.h"
#include "base/util.h"

#include <stdlib.h>

/* Leaves each host's number of ranks in the entry of `start` after its own. */
static sw_status_t number_hosts(sw_topology_t *topology, const uint64_t *places)
{
    sw_map_t seen = {0};
    sw_status_t status = SW_OK;
    for (uint32_t rank = 0; rank < topology->ranks && status == SW_OK; rank++) {
        const uint32_t *earlier = sw_map_get(&seen, places[rank] | 1);
        uint32_t host = topology->host_of[rank] = earlier ? *earlier : topology->hosts++;
        topology->position[rank] = topology->start[host + 1]++;
        if (!earlier)
            status = sw_map_put(&seen, places[rank] | 1, &topology->host_of[rank]);
    }
    sw_map_free(&seen);
    return status;
}

sw_status_t sw_topology_init(sw_topology_t *topology, const uint64_t *places, uint32_t ranks)
{
    size_t count = ranks;
    uint32_t *memory = calloc(4 * count + 1, sizeof *memory);
    if (!memory)
        return sw_fail_memory();
    *topology = (sw_topology_t){.ranks = ranks,
                                .lanes = ranks,
                                .host_of = memory,
                                .position = memory + count,
                                .rank_at = memory + 2 * count,
                                .start = memory + 3 * count};
    sw_status_t status = number_hosts(topology, places);
    if (status != SW_OK) {
        sw_topology_free(topology);
        return status;
    }
    for (uint32_t host = 0; host < topology->hosts; host++) {
        topology->lanes = (uint32_t)sw_min(topology->lanes, topology->start[host + 1]);
        topology->most = (uint32_t)sw_max(topology->most, topology->start[host + 1]);
        topology->start[host + 1] += topology->start[host];
    }
    for (uint32_t rank = 0; rank < ranks; rank++) {
        topology->position[rank] += topology->start[topology->host_of[rank]];
        topology->rank_at[topology->position[rank]] = rank;
    }
    return SW_OK;
}

void sw_topology_free(sw_topology_t *topology)
{
    free(topology->host_of);
    *topology = (sw_topology_t){0};
}
