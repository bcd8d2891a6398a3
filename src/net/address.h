/* IPv4 and IPv6 addresses with a port. */
#ifndef SW_NET_ADDRESS_H
#define SW_NET_ADDRESS_H

#include <netinet/in.h>
#include <sidewire/sidewire.h>

#define SW_HOST_MAX 256
#define SW_ADDRESS_TEXT 80

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} sw_address_t;

/* What a name stands for, best first. */
typedef struct {
    uint32_t count;
    sw_address_t each[4];
} sw_addresses_t;

/* Blocks while a name is looked up. */
sw_status_t sw_address_resolve(const char *host, uint16_t port, sw_addresses_t *addresses);

/* Takes "host:port", "[v6]:port", or with `*port` left alone "host" or "v6". The host may be "". */
sw_status_t sw_address_split(const char *text, char host[SW_HOST_MAX], uint16_t *port);

/* From the kernel's form. An IPv4 address that an IPv6 socket reports comes back as IPv4. */
sw_address_t sw_address_of(const struct sockaddr *address);

/* Both return `text`: the address alone, and with its port. */
const char *sw_address_host(const sw_address_t *address, char text[SW_ADDRESS_TEXT]);
const char *sw_address_text(const sw_address_t *address, char text[SW_ADDRESS_TEXT]);

bool sw_address_is_loopback(const sw_address_t *address);
bool sw_address_is_link_local(const sw_address_t *address); /* IPv6's, which needs an interface */
bool sw_address_same_host(const sw_address_t *a, const sw_address_t *b);

static inline socklen_t sw_address_length(const sw_address_t *address)
{
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

/* The port lies at the same place in both families. */
static inline uint16_t sw_address_port(const sw_address_t *address)
{
    return ntohs(address->v4.sin_port);
}

static inline void sw_address_set_port(sw_address_t *address, uint16_t port)
{
    address->v4.sin_port = htons(port);
}

#endif
