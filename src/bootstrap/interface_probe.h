/* Finding the network that joins a domain's hosts. Routing tables cannot tell: a container bridge
 * has the same address on every host, and a default route covers everything. So one rank offers its
 * addresses, every other host tries them, and all take the best one that all of them reached. */
#ifndef SW_BOOTSTRAP_INTERFACE_PROBE_H
#define SW_BOOTSTRAP_INTERFACE_PROBE_H

#include "net/pipe.h"
#include "net/route.h"

typedef struct {
    uint64_t stack; /* equal for processes that share their interfaces */
    uint64_t count;
    sw_address_t each[16]; /* best first; a port of zero means that there is nothing to try */
} sw_candidates_t;

typedef struct {
    const char *device; /* whose addresses are offered; empty for those of every interface */
    sw_link_kind_t link;
    sw_address_t proven; /* which is favoured */
    bool link_local;     /* offer those addresses, and no others */
} sw_probe_t;

/* `*target` is what the others call meanwhile, or NULL: it reads nothing, and the caller closes it.
 */
sw_status_t sw_probe_candidates(const sw_probe_t *probe, sw_candidates_t *candidates,
                                sw_pipe_t **target);

bool sw_probe_is_ours(const sw_candidates_t *candidates);

/* A bit for each address that this host reached. A link-local one gets the interface that did. */
uint64_t sw_probe_try(sw_candidates_t *candidates);

/* This host's device on the best of the networks in `reached`. False if there is none. */
bool sw_probe_choose(const sw_candidates_t *candidates, uint64_t reached,
                     char device[SW_DEVICE_MAX]);

/* Appends the addresses to a list for an error message. */
void sw_probe_list(const sw_candidates_t *candidates, char *list, size_t capacity);

#endif
