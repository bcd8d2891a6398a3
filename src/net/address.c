#include "net/address.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/util.h"

#include <netdb.h>
#include <stdio.h>

sw_address_t sw_address_of(const struct sockaddr *address)
{
    sw_address_t ours;
    memset(&ours, 0, sizeof ours);
    if (address->sa_family == AF_INET) {
        memcpy(&ours.v4, address, sizeof ours.v4);
    } else if (address->sa_family == AF_INET6) {
        struct sockaddr_in6 v6;
        memcpy(&v6, address, sizeof v6);
        if (IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr)) {
            ours.v4.sin_family = AF_INET;
            ours.v4.sin_port = v6.sin6_port;
            memcpy(&ours.v4.sin_addr, &v6.sin6_addr.s6_addr[12], sizeof ours.v4.sin_addr);
        } else {
            ours.v6 = v6;
        }
    }
    return ours;
}

sw_status_t sw_address_resolve(const char *host, uint16_t port, sw_addresses_t *addresses)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    memset(addresses, 0, sizeof *addresses);
    /* No name looks like these, so a name server would only delay the news. */
    if (!*host || strpbrk(host, "[]/ \t\n") ||
        (strchr(host, ':') && strchr(host, ':') == strrchr(host, ':')))
        return sw_fail(SW_ERR_INVALID,
                       "\"%s\" is not a host: give a name or an address alone, with no port or "
                       "brackets",
                       host);
    int error = getaddrinfo(host, NULL, &hints, &found);
    if (error != 0)
        return sw_fail(SW_ERR_NOT_FOUND, "cannot resolve %s: %s", host, gai_strerror(error));
    for (const struct addrinfo *one = found; one && addresses->count < sw_count(addresses->each);
         one = one->ai_next) {
        sw_address_t *address = &addresses->each[addresses->count++];
        *address = sw_address_of(one->ai_addr);
        sw_address_set_port(address, port);
    }
    freeaddrinfo(found);
    return SW_OK;
}

sw_status_t sw_address_split(const char *text, char host[SW_HOST_MAX], uint16_t *port)
{
    bool bracketed = *text == '[';
    const char *start = text + bracketed;
    size_t length = strcspn(start, bracketed ? "]" : ":");
    if (!bracketed && strchr(text, ':') != strrchr(text, ':'))
        length = strlen(text);
    bool closed = !bracketed || start[length] == ']';
    const char *rest = start + length + (bracketed && closed);
    if (!closed || length >= SW_HOST_MAX || (*rest && *rest != ':'))
        return sw_fail(SW_ERR_INVALID, "\"%s\" is not an address such as host:port or [::1]:port",
                       text);
    uint64_t number = *port;
    if (*rest && sw_parse_number("the port", rest + 1, 0, UINT16_MAX, &number) != SW_OK)
        return SW_ERR_INVALID;
    snprintf(host, SW_HOST_MAX, "%.*s", (int)length, start);
    *port = (uint16_t)number;
    return SW_OK;
}

const char *sw_address_host(const sw_address_t *address, char text[SW_ADDRESS_TEXT])
{
    if (getnameinfo(&address->any, sw_address_length(address), text, SW_ADDRESS_TEXT, NULL, 0,
                    NI_NUMERICHOST) != 0)
        text[0] = '\0';
    return text;
}

const char *sw_address_text(const sw_address_t *address, char text[SW_ADDRESS_TEXT])
{
    char host[SW_ADDRESS_TEXT];
    snprintf(text, SW_ADDRESS_TEXT, address->any.sa_family == AF_INET6 ? "[%.64s]:%u" : "%.64s:%u",
             sw_address_host(address, host), sw_address_port(address));
    return text;
}

bool sw_address_is_loopback(const sw_address_t *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return address->any.sa_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

bool sw_address_is_link_local(const sw_address_t *address)
{
    return address->any.sa_family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr);
}

bool sw_address_same_host(const sw_address_t *a, const sw_address_t *b)
{
    if (a->any.sa_family != b->any.sa_family)
        return false;
    return a->any.sa_family == AF_INET ? a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr
                                       : IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}
