#include "base/route.h"

#include "base/error.h"
#include "base/system.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

static bool same_address(const struct sockaddr *a, const struct sockaddr *b)
{
    if (!a || a->sa_family != b->sa_family)
        return false;
    if (a->sa_family == AF_INET)
        return ((const struct sockaddr_in *)a)->sin_addr.s_addr ==
               ((const struct sockaddr_in *)b)->sin_addr.s_addr;
    return IN6_ARE_ADDR_EQUAL(&((const struct sockaddr_in6 *)a)->sin6_addr,
                              &((const struct sockaddr_in6 *)b)->sin6_addr);
}

/* Connecting a datagram socket only looks the route up. */
static bool interface_toward(const struct addrinfo *target, char device[SW_DEVICE_MAX])
{
    struct sockaddr_storage storage = {0};
    struct sockaddr *source = (struct sockaddr *)&storage;
    socklen_t length = sizeof storage;
    int fd = socket(target->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool routed = fd >= 0 && connect(fd, target->ai_addr, target->ai_addrlen) == 0 &&
                  getsockname(fd, source, &length) == 0;
    sw_close(&fd);

    struct ifaddrs *all;
    if (!routed || getifaddrs(&all) != 0)
        return false;
    const struct ifaddrs *one = all;
    while (one && !same_address(one->ifa_addr, source))
        one = one->ifa_next;
    bool found = one != NULL;
    if (found)
        snprintf(device, SW_DEVICE_MAX, "%s",
                 same_address(target->ai_addr, source) ? "lo" : one->ifa_name);
    freeifaddrs(all);
    return found;
}

sw_status_t sw_route_toward(const char *host, char device[SW_DEVICE_MAX])
{
    struct addrinfo hints = {.ai_socktype = SOCK_DGRAM};
    struct addrinfo *targets;
    int error = getaddrinfo(host, "9", &hints, &targets);
    if (error != 0)
        return sw_fail(SW_ERR_NOT_FOUND, "cannot resolve %s: %s", host, gai_strerror(error));
    bool found = false;
    for (const struct addrinfo *target = targets; target && !found; target = target->ai_next)
        found = interface_toward(target, device);
    freeaddrinfo(targets);
    return found ? SW_OK : sw_fail(SW_ERR_NOT_FOUND, "no interface routes to %s", host);
}

sw_status_t sw_route_default(char device[SW_DEVICE_MAX])
{
    /* Addresses reserved for documentation, which only a default route covers. */
    if (sw_route_toward("203.0.113.1", device) == SW_OK ||
        sw_route_toward("2001:db8::1", device) == SW_OK)
        return SW_OK;
    return sw_fail(SW_ERR_NOT_FOUND, "there is no default route: name an interface in "
                                     "SIDEWIRE_DEVICE");
}
