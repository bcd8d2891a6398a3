#include "net/route.h"

#include "base/error.h"
#include "base/system.h"

#include <ifaddrs.h>
#include <stdio.h>
#include <string.h>

/* A link-local address is written without its interface, which stands before it. */
static void set_address(char device[SW_DEVICE_MAX], const sw_address_t *address)
{
    char text[SW_ADDRESS_TEXT];
    size_t length = strcspn(device, "/");
    sw_address_host(address, text);
    text[strcspn(text, "%")] = '\0';
    if (length + 1 + strlen(text) < SW_DEVICE_MAX)
        snprintf(device + length, SW_DEVICE_MAX - length, "/%s", text);
}

bool sw_route_from(const sw_address_t *address, char device[SW_DEVICE_MAX])
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return false;
    bool found = false;
    for (const struct ifaddrs *one = all; one && !found; one = one->ifa_next) {
        if (!one->ifa_addr)
            continue;
        sw_address_t its = sw_address_of(one->ifa_addr);
        found = sw_address_same_host(&its, address) &&
                (!sw_address_is_link_local(address) || !address->v6.sin6_scope_id ||
                 its.v6.sin6_scope_id == address->v6.sin6_scope_id);
        /* A further IPv4 address may carry a label such as "eth0:1". */
        if (found) {
            snprintf(device, SW_DEVICE_MAX, "%.*s", (int)strcspn(one->ifa_name, ":"),
                     one->ifa_name);
            set_address(device, address);
        }
    }
    freeifaddrs(all);
    return found;
}

/* Connecting a datagram socket only looks the route up. */
bool sw_route_to(const sw_address_t *address, char device[SW_DEVICE_MAX])
{
    enum { DISCARD_PORT = 9 };
    if (sw_address_is_loopback(address) || sw_route_from(address, device)) {
        snprintf(device, SW_DEVICE_MAX, "lo");
        return true;
    }
    sw_address_t target = *address;
    sw_address_t source = {0};
    socklen_t length = sizeof source;
    sw_address_set_port(&target, DISCARD_PORT);
    int fd = socket(target.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool routed = fd >= 0 && connect(fd, &target.any, sw_address_length(&target)) == 0 &&
                  getsockname(fd, &source.any, &length) == 0;
    sw_close(&fd);
    return routed && sw_route_from(&source, device);
}

sw_status_t sw_route_toward(const char *host, char device[SW_DEVICE_MAX])
{
    sw_addresses_t addresses;
    sw_status_t status = sw_address_resolve(host, 0, &addresses);
    if (status != SW_OK)
        return status;
    for (uint32_t i = 0; i < addresses.count; i++)
        if (sw_route_to(&addresses.each[i], device))
            return SW_OK;
    return sw_fail(SW_ERR_NOT_FOUND, "no interface routes to %s", host);
}

/* The kernel lists the preferred route first. One that only rejects has no real interface. */
static bool find_default(const char *table, bool ipv6, char device[SW_DEVICE_MAX])
{
    FILE *file = fopen(table, "re");
    if (!file)
        return false;
    char line[256];
    char name[16];
    char prefix[16];
    bool found = false;
    while (!found && fgets(line, sizeof line, file)) {
        int fields = ipv6 ? sscanf(line, "%*s %15s %*s %*s %*s %*s %*s %*s %*s %15s", prefix, name)
                          : sscanf(line, "%15s %*s %*s %*s %*s %*s %*s %15s", name, prefix);
        found = fields == 2 && !prefix[strspn(prefix, "0")] && strcmp(name, "lo") != 0 &&
                strcmp(name, "*") != 0;
    }
    fclose(file);
    if (found)
        snprintf(device, SW_DEVICE_MAX, "%s", name);
    return found;
}

bool sw_route_default(char device[SW_DEVICE_MAX])
{
    return find_default("/proc/thread-self/net/route", false, device) ||
           find_default("/proc/thread-self/net/ipv6_route", true, device);
}

void sw_route_refine(char named[SW_DEVICE_MAX], const char *routed)
{
    sw_route_t by_name;
    sw_route_t by_route;
    if (*routed && sw_route_device(named, &by_name) == SW_OK && !by_name.pinned &&
        sw_route_device(routed, &by_route) == SW_OK && by_route.pinned &&
        strcmp(by_name.interface, by_route.interface) == 0 &&
        (!by_name.ipv6 || by_route.address.any.sa_family == AF_INET6))
        set_address(named, &by_route.address);
}

sw_status_t sw_route_choose(const sw_end_t *ours, const sw_end_t *theirs, const char *wanted,
                            const sw_address_t *local, const sw_address_t *remote,
                            char device[SW_DEVICE_MAX])
{
    bool apart = ours->host != theirs->host;
    device[0] = '\0';
    if (!apart && ours->link <= SW_LINK_SHM && theirs->link <= SW_LINK_SHM)
        return SW_OK;
    if (ours->link == SW_LINK_SHM || theirs->link == SW_LINK_SHM)
        return sw_fail(SW_ERR_UNSUPPORTED, "one end's link is shm, but %s",
                       apart ? "the two are on different hosts, or of different users"
                             : "the other's is a network");
    char routed[SW_DEVICE_MAX] = "";
    char text[SW_ADDRESS_TEXT];
    if (!sw_route_to(remote, routed) && !*wanted)
        return sw_fail(SW_ERR_NOT_FOUND, "no interface routes to %s",
                       sw_address_host(remote, text));
    /* The other end is known to reach this address, which need not be the one that routes pick. */
    if (strchr(routed, '/') && local->any.sa_family != AF_UNSPEC)
        set_address(routed, local);
    snprintf(device, SW_DEVICE_MAX, "%s", *wanted ? wanted : routed);
    if (*wanted)
        sw_route_refine(device, routed);
    return SW_OK;
}
