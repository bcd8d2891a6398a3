/* Which ranks of a team share a host. Every rank works out the same. */
#ifndef SW_PLUGINS_COLLECTIVE_TOPOLOGY_H
#define SW_PLUGINS_COLLECTIVE_TOPOLOGY_H

#include <sidewire/sidewire.h>

/* Hosts are numbered by their lowest ranks. A position counts through the ranks host by host, and
 * a local index through those of one host. */
typedef struct {
    uint32_t ranks, hosts;
    uint32_t lanes, most; /* the fewest ranks on any host, and the most */
    uint32_t *host_of;    /* by rank */
    uint32_t *position;   /* by rank */
    uint32_t *rank_at;    /* by position */
    uint32_t *start;      /* each host's first position, and then the number of ranks */
} sw_topology_t;

/* `places` has a number for each rank, equal for those on one host. */
sw_status_t sw_topology_init(sw_topology_t *topology, const uint64_t *places, uint32_t ranks);
void sw_topology_free(sw_topology_t *topology);

static inline uint32_t sw_topology_locals(const sw_topology_t *topology, uint32_t host)
{
    return topology->start[host + 1] - topology->start[host];
}

static inline uint32_t sw_topology_local(const sw_topology_t *topology, uint32_t rank)
{
    return topology->position[rank] - topology->start[topology->host_of[rank]];
}

static inline uint32_t sw_topology_rank(const sw_topology_t *topology, uint32_t host,
                                        uint32_t local)
{
    return topology->rank_at[topology->start[host] + local];
}

#endif
