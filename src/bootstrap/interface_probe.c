#include "bootstrap/interface_probe.h"

#include "base/error.h"
#include "base/system.h"
#include "base/util.h"
#include "net/acceptor.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>
#include <sidewire/connect.h>
#include <stdio.h>
#include <stdlib.h>

/* Long enough for a lost packet to be sent again; once one address answers, the rest get less. */
enum { TRY_MS = 5000, GRACE_MS = 200, MOST = sw_count(((sw_candidates_t *)0)->each) };

enum { MAX_TRIALS = 128 };

bool sw_probe_is_ours(const sw_candidates_t *candidates)
{
    return candidates->stack == sw_network_identity();
}

static void insert(sw_candidates_t *candidates, uint64_t scores[MOST], sw_address_t address,
                   uint64_t score)
{
    size_t place = 0;
    while (place < candidates->count && scores[place] >= score)
        place++;
    if (place == MOST)
        return;
    candidates->count = sw_min(candidates->count + 1, MOST);
    for (size_t i = candidates->count - 1; i > place; i--) {
        candidates->each[i] = candidates->each[i - 1];
        scores[i] = scores[i - 1];
    }
    candidates->each[place] = address;
    scores[place] = score;
}

/* Whether other hosts may be able to call this address. */
static bool is_offered(const struct ifaddrs *entry, bool link_local, sw_address_t *address)
{
    if (!entry->ifa_addr || (~entry->ifa_flags & (IFF_UP | IFF_RUNNING)))
        return false;
    *address = sw_address_of(entry->ifa_addr);
    return address->any.sa_family != AF_UNSPEC && !sw_address_is_loopback(address) &&
           sw_address_is_link_local(address) == link_local;
}

/* A rank that names its device keeps to the address or the family that the name gives. */
static bool is_allowed(const sw_route_t *only, const char *interface, const sw_address_t *address)
{
    if (only->pinned)
        return sw_address_same_host(&only->address, address);
    return !*only->interface || (strcmp(interface, only->interface) == 0 &&
                                 (!only->ipv6 || address->any.sa_family == AF_INET6));
}

static sw_status_t list_addresses(const sw_route_t *only, const sw_probe_t *probe,
                                  sw_candidates_t *candidates)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return sw_fail_errno("cannot list the network interfaces");
    char of_proven[SW_DEVICE_MAX] = "";
    char of_default[SW_DEVICE_MAX] = "";
    sw_route_from(&probe->proven, of_proven);
    of_proven[strcspn(of_proven, "/")] = '\0';
    sw_route_default(of_default);
    uint64_t scores[MOST] = {0};
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        char name[IF_NAMESIZE];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(one->ifa_name, ":"), one->ifa_name);
        sw_address_t address;
        sw_device_info_t device = {.size = sizeof device};
        if (!is_offered(one, probe->link_local, &address) || !is_allowed(only, name, &address) ||
            sw_device_find(name, &device) != SW_OK)
            continue;
        uint64_t merit = 8u * (device.rdma_up && probe->link != SW_LINK_TCP) +
                         4u * (strcmp(name, of_proven) == 0) +
                         2u * sw_address_same_host(&address, &probe->proven) +
                         (strcmp(name, of_default) == 0);
        insert(candidates, scores, address, merit << 32 | device.speed_mbps);
    }
    freeifaddrs(all);
    return SW_OK;
}

sw_status_t sw_probe_candidates(const sw_probe_t *probe, sw_candidates_t *candidates,
                                sw_pipe_t **target)
{
    memset(candidates, 0, sizeof *candidates);
    candidates->stack = sw_network_identity();
    *target = NULL;
    sw_route_t route = {0};
    sw_status_t status = *probe->device ? sw_route_device(probe->device, &route) : SW_OK;
    if (status == SW_OK)
        status = list_addresses(&route, probe, candidates);
    /* A lone address is the only choice, but a link-local one must be found on an interface. */
    if (status != SW_OK || candidates->count < (probe->link_local ? 1 : 2))
        return status;

    sw_addresses_t everywhere;
    sw_acceptor_addresses(NULL, 0, &(sw_key_t){0}, true, &everywhere);
    for (uint32_t i = 0; i < everywhere.count && !*target; i++)
        status = sw_tcp.listen(&everywhere.each[i], target);
    for (size_t i = 0; i < candidates->count && *target; i++)
        sw_address_set_port(&candidates->each[i], sw_address_port(&(*target)->local));
    return status;
}

/* An address that this host has too leads nowhere. */
static bool leads_away(const sw_address_t *address)
{
    char device[SW_DEVICE_MAX];
    return sw_route_to(address, device) && strcmp(device, "lo") != 0;
}

typedef struct {
    size_t count, open;
    struct pollfd fds[MAX_TRIALS];
    struct {
        sw_pipe_t *pipe;
        size_t candidate;
    } each[MAX_TRIALS];
} trials_t;

static void start_trial(trials_t *trials, size_t candidate, const sw_address_t *address)
{
    sw_pipe_t *pipe;
    if (trials->count == MAX_TRIALS || !leads_away(address) ||
        sw_tcp.connect(address, &pipe) != SW_OK)
        return;
    trials->fds[trials->count] = (struct pollfd){.fd = pipe->fd, .events = POLLOUT};
    trials->each[trials->count].pipe = pipe;
    trials->each[trials->count++].candidate = candidate;
    trials->open++;
}

static void try_each_interface(trials_t *trials, size_t candidate, sw_address_t address)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return;
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        sw_address_t ours;
        if (is_offered(one, true, &ours)) {
            address.v6.sin6_scope_id = ours.v6.sin6_scope_id;
            start_trial(trials, candidate, &address);
        }
    }
    freeifaddrs(all);
}

static uint64_t await_answers(trials_t *trials, sw_candidates_t *candidates)
{
    uint64_t reached = 0;
    for (sw_deadline_t deadline = sw_deadline_ms(TRY_MS);
         trials->open > 0 && sw_now() < deadline;) {
        if (poll(trials->fds, trials->count, sw_remaining_ms(deadline)) <= 0)
            continue;
        for (size_t i = 0; i < trials->count; i++) {
            if (trials->fds[i].revents == POLLOUT) {
                reached |= 1ull << trials->each[i].candidate;
                candidates->each[trials->each[i].candidate] = trials->each[i].pipe->remote;
                deadline = sw_min(deadline, sw_deadline_ms(GRACE_MS));
            }
            if (trials->fds[i].revents) {
                trials->fds[i].fd = -1;
                trials->open--;
            }
        }
    }
    return reached;
}

uint64_t sw_probe_try(sw_candidates_t *candidates)
{
    uint64_t reached = 0;
    trials_t trials = {0};
    for (size_t i = 0; i < sw_min(candidates->count, MOST); i++) {
        const sw_address_t *address = &candidates->each[i];
        if (sw_address_port(address) == 0)
            reached |= (uint64_t)leads_away(address) << i;
        else if (sw_address_is_link_local(address))
            try_each_interface(&trials, i, *address);
        else
            start_trial(&trials, i, address);
    }
    reached |= await_answers(&trials, candidates);
    for (size_t i = 0; i < trials.count; i++)
        sw_tcp.close(trials.each[i].pipe);
    return reached;
}

bool sw_probe_choose(const sw_candidates_t *candidates, uint64_t reached,
                     char device[SW_DEVICE_MAX])
{
    for (size_t i = 0; i < sw_min(candidates->count, MOST); i++)
        if (reached >> i & 1 &&
            (sw_probe_is_ours(candidates) ? sw_route_from(&candidates->each[i], device)
                                          : sw_route_to(&candidates->each[i], device)))
            return true;
    return false;
}

void sw_probe_list(const sw_candidates_t *candidates, char *list, size_t capacity)
{
    for (size_t i = 0; i < sw_min(candidates->count, MOST); i++) {
        char text[SW_ADDRESS_TEXT];
        size_t length = strlen(list);
        sw_address_host(&candidates->each[i], text);
        snprintf(list + length, capacity - length, "%s%.*s", length ? ", " : "",
                 (int)strcspn(text, "%"), text);
    }
}
