/* Which network interface leads where. Nothing here sends a packet. */
#ifndef SW_BASE_ROUTE_H
#define SW_BASE_ROUTE_H

#include <sidewire/sidewire.h>

#define SW_DEVICE_MAX 64

/* The interface that routes to a host name or address: "lo" if that is this host. */
sw_status_t sw_route_toward(const char *host, char device[SW_DEVICE_MAX]);

/* The interface of the default route. */
sw_status_t sw_route_default(char device[SW_DEVICE_MAX]);

#endif
