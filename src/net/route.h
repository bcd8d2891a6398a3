/* This host's network devices, and which of them leads where. Nothing here sends a packet. */
#ifndef SW_NET_ROUTE_H
#define SW_NET_ROUTE_H

#include "net/address.h"

#define SW_DEVICE_MAX 64

/* A device is written NAME[@GID_INDEX][/6 or /ADDRESS]. Its TCP links listen at that address, or
 * else at its interface's first. The functions of route.c give INTERFACE/ADDRESS. */

/* The device that routes to a host name or address, or just "lo" if that is this host. */
sw_status_t sw_route_toward(const char *host, char device[SW_DEVICE_MAX]);
bool sw_route_to(const sw_address_t *address, char device[SW_DEVICE_MAX]);

/* The device that has this address of ours; and the interface of the default route. */
bool sw_route_from(const sw_address_t *address, char device[SW_DEVICE_MAX]);
bool sw_route_default(char device[SW_DEVICE_MAX]);

/* Gives a device that the user named the address of `routed`, if they share their interface and the
 * name leaves the address open. */
void sw_route_refine(char named[SW_DEVICE_MAX], const char *routed);

/* What two workers must know of each other to agree whether they need a network. */
typedef struct {
    uint64_t host; /* sw_host_identity() */
    uint64_t link; /* the sw_link_kind_t that it was asked for */
} sw_end_t;

/* Leaves `device` empty if shared memory will do. Otherwise it is `wanted`, or if that is empty the
 * one by which a connection between these two addresses goes. */
sw_status_t sw_route_choose(const sw_end_t *ours, const sw_end_t *theirs, const char *wanted,
                            const sw_address_t *local, const sw_address_t *remote,
                            char device[SW_DEVICE_MAX]);

/* device.c: what a device means. */
typedef struct {
    char interface[SW_DEVICE_MAX]; /* "" for InfiniBand without IP */
    uint32_t index;                /* the kernel's number for that */
    sw_address_t address;          /* zeros if it has none */
    bool pinned, ipv6;             /* the name gave the address, or its family */
    char rdma[SW_DEVICE_MAX];      /* an active port, such as "mlx5_0:1", or "" */
    int gid, pkey;                 /* -1 to let UCX choose */
} sw_route_t;

/* SW_ERR_NOT_FOUND names the devices that there are. */
sw_status_t sw_route_device(const char *device, sw_route_t *route);

#endif
