/* This host's network devices, and which of them leads where. Nothing here sends a packet. */
#ifndef SW_NET_ROUTE_H
#define SW_NET_ROUTE_H

#include "net/address.h"

#define SW_DEVICE_MAX 64

/* route.c: the interface that routes to a host name or address, "lo" if that is this host. */
sw_status_t sw_route_toward(const char *host, char device[SW_DEVICE_MAX]);
bool sw_route_to(const sw_address_t *address, char device[SW_DEVICE_MAX]);

/* The interface that has this address of ours; and that of the default route. */
bool sw_route_from(const sw_address_t *address, char device[SW_DEVICE_MAX]);
bool sw_route_default(char device[SW_DEVICE_MAX]);

/* TCP uses an interface's IPv4 address if it has one, unless the device's name ends with this. */
#define SW_BY_IPV6 "/6"

/* Makes links on the device use the family of an address by which the other end was reached. */
void sw_route_follow(const sw_address_t *address, char device[SW_DEVICE_MAX]);

/* What two workers must know of each other to agree whether they need a network. */
typedef struct {
    uint64_t host; /* sw_host_identity() */
    uint64_t link; /* the sw_link_kind_t that it was asked for */
} sw_end_t;

/* Leaves `device` empty if shared memory will do. Otherwise it is `wanted`, or if that is empty the
 * interface that routes to the other end's address. */
sw_status_t sw_route_choose(const sw_end_t *ours, const sw_end_t *theirs, const char *wanted,
                            const sw_address_t *address, char device[SW_DEVICE_MAX]);

/* device.c: what a user's NAME[@GID_INDEX][/6] means. */
typedef struct {
    char interface[SW_DEVICE_MAX]; /* "" for InfiniBand without IP */
    char rdma[SW_DEVICE_MAX];      /* an active port, such as "mlx5_0:1", or "" */
    int gid;                       /* -1 if none was given */
    bool ipv6;
} sw_route_t;

/* SW_ERR_NOT_FOUND names the devices that there are. */
sw_status_t sw_route_device(const char *device, sw_route_t *route);

#endif
