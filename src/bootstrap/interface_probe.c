#include "bootstrap/interface_probe.h"

#include "base/error.h"
#include "base/system.h"
#include "base/util.h"
#include "net/acceptor.h"

#include <poll.h>
#include <sidewire/connect.h>
#include <stdlib.h>

/* Long enough for a lost packet to be sent again; once one address answers, the rest get less. */
enum { TRY_MS = 5000, GRACE_MS = 200, MOST = sw_count(((sw_candidates_t *)0)->each) };

bool sw_probe_is_ours(const sw_candidates_t *candidates)
{
    return candidates->stack == sw_network_identity();
}

/* The one that a link on this interface would use. */
static bool address_of(const sw_device_info_t *device, bool ipv6, sw_address_t *address)
{
    const char *text = ipv6 ? device->ipv6 : device->ipv4;
    sw_addresses_t parsed;
    if (!device->up || device->loopback || !*text || strncmp(text, "fe80:", 5) == 0 ||
        sw_address_resolve(text, 0, &parsed) != SW_OK)
        return false;
    *address = parsed.each[0];
    return true;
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

static sw_status_t list_addresses(const sw_route_t *only, sw_link_kind_t link,
                                  const sw_address_t *proven, sw_candidates_t *candidates)
{
    size_t capacity = 0;
    size_t count = 0;
    sw_status_t status = sw_device_list(NULL, 0, &capacity);
    sw_device_info_t *devices = calloc(capacity + 1, sizeof *devices);
    if (!devices)
        return sw_fail_memory();
    devices->size = sizeof *devices;
    if (status == SW_OK)
        status = sw_device_list(devices, capacity, &count);

    char of_proven[SW_DEVICE_MAX] = "";
    char of_default[SW_DEVICE_MAX] = "";
    sw_route_from(proven, of_proven);
    sw_route_default(of_default);
    uint64_t scores[MOST] = {0};
    for (size_t i = 0; i < count && i < capacity; i++) {
        const sw_device_info_t *device = &devices[i];
        sw_address_t address;
        uint64_t merit = 4u * (device->rdma_up && link != SW_LINK_TCP) +
                         2u * (strcmp(device->interface, of_proven) == 0) +
                         (strcmp(device->interface, of_default) == 0);
        bool named = strcmp(device->interface, only->interface) == 0;
        /* A rank that names its device keeps to the family that the name implies. */
        bool only_ipv6 = only->ipv6 || !*device->ipv4;
        for (int ipv6 = 0; ipv6 < 2; ipv6++)
            if ((!*only->interface || (named && ipv6 == only_ipv6)) &&
                address_of(device, ipv6, &address))
                insert(candidates, scores, address, merit << 32 | device->speed_mbps);
    }
    free(devices);
    return status;
}

sw_status_t sw_probe_candidates(const char *device, sw_link_kind_t link, const sw_address_t *proven,
                                sw_candidates_t *candidates, sw_pipe_t **target)
{
    memset(candidates, 0, sizeof *candidates);
    candidates->stack = sw_network_identity();
    *target = NULL;
    sw_route_t route = {0};
    sw_status_t status = *device ? sw_route_device(device, &route) : SW_OK;
    if (status == SW_OK)
        status = list_addresses(&route, link, proven, candidates);
    if (status != SW_OK || candidates->count < 2)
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

static uint64_t await_answers(struct pollfd fds[MOST], size_t count, size_t open)
{
    uint64_t reached = 0;
    for (sw_deadline_t deadline = sw_deadline_ms(TRY_MS); open > 0 && sw_now() < deadline;) {
        if (poll(fds, count, sw_remaining_ms(deadline)) <= 0)
            continue;
        for (size_t i = 0; i < count; i++) {
            if (fds[i].revents == POLLOUT) {
                reached |= 1ull << i;
                deadline = sw_min(deadline, sw_deadline_ms(GRACE_MS));
            }
            if (fds[i].revents) {
                fds[i].fd = -1;
                open--;
            }
        }
    }
    return reached;
}

uint64_t sw_probe_try(const sw_candidates_t *candidates)
{
    size_t count = sw_min(candidates->count, MOST);
    size_t open = 0;
    uint64_t reached = 0;
    sw_pipe_t *pipes[MOST] = {0};
    struct pollfd fds[MOST];
    for (size_t i = 0; i < count; i++) {
        const sw_address_t *address = &candidates->each[i];
        if (sw_address_port(address) == 0)
            reached |= (uint64_t)leads_away(address) << i;
        else if (leads_away(address))
            open += sw_tcp.connect(address, &pipes[i]) == SW_OK;
        fds[i] = (struct pollfd){.fd = pipes[i] ? pipes[i]->fd : -1, .events = POLLOUT};
    }
    reached |= await_answers(fds, count, open);
    for (size_t i = 0; i < count; i++)
        if (pipes[i])
            sw_tcp.close(pipes[i]);
    return reached;
}

sw_status_t sw_probe_choose(const sw_candidates_t *candidates, uint64_t reached,
                            char device[SW_DEVICE_MAX])
{
    size_t count = sw_min(candidates->count, MOST);
    for (size_t i = 0; i < count; i++) {
        if (reached >> i & 1 &&
            (sw_probe_is_ours(candidates) ? sw_route_from(&candidates->each[i], device)
                                          : sw_route_to(&candidates->each[i], device))) {
            sw_route_follow(&candidates->each[i], device);
            return SW_OK;
        }
    }
    sw_fail(SW_ERR_NOT_FOUND, "no network joins all the hosts: name one in SIDEWIRE_DEVICE");
    for (size_t i = 0; i < count; i++) {
        char text[SW_ADDRESS_TEXT];
        sw_fail(SW_ERR_NOT_FOUND, "%s%s%s", sw_error(), i ? ", " : "; not all could reach ",
                sw_address_host(&candidates->each[i], text));
    }
    return SW_ERR_NOT_FOUND;
}
