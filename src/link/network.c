/* Loads the network transport when the first peer needs it, so that the library never links UCX. */
#include "base/error.h"
#include "base/system.h"
#include "base/util.h"
#include "link/link.h"

#include "base/settings.h"

#include <sidewire/connect.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* UCX takes these signals over as it loads. The program gets them back, unless it asked for that.
 */
static sw_status_t load(void **entry)
{
    static const int signals[] = {SIGHUP, SIGILL, SIGSEGV, SIGBUS, SIGFPE};
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *loaded;
    sw_status_t status = SW_OK;
    pthread_mutex_lock(&lock);
    if (!loaded) {
        struct sigaction before[sw_count(signals)];
        for (size_t i = 0; i < sw_count(signals); i++)
            sigaction(signals[i], NULL, &before[i]);
        status = sw_module_load("link-ucx.so", "sw_ucx_open", &loaded);
        for (size_t i = 0; i < sw_count(signals); i++)
            if (!sw_env(signals[i] == SIGHUP ? "UCX_DEBUG_SIGNO" : "UCX_HANDLE_ERRORS"))
                sigaction(signals[i], &before[i], NULL);
    }
    *entry = loaded;
    pthread_mutex_unlock(&lock);
    return status;
}

/* The route to this very host leads through no NIC, but any NIC reaches it. */
static void take_any_nic(sw_route_t *route)
{
    sw_device_info_t devices[64] = {{.size = sizeof *devices}};
    size_t count = 0;
    sw_device_list(devices, sw_count(devices), &count);
    for (size_t i = 0; i < sw_min(count, sw_count(devices)) && !*route->rdma; i++)
        if (devices[i].rdma_up)
            sw_route_device(devices[i].name, route);
}

static sw_status_t find_route(const char *device, sw_link_kind_t kind, sw_route_t *route)
{
    sw_status_t status = sw_route_device(device, route);
    if (status != SW_OK)
        return status;
    if (kind == SW_LINK_RDMA && strcmp(device, "lo") == 0)
        take_any_nic(route);
    if (kind == SW_LINK_RDMA)
        *route->interface = '\0';
    else if (kind == SW_LINK_TCP)
        *route->rdma = '\0';

    if (*route->interface || *route->rdma)
        return SW_OK;
    if (kind == SW_LINK_TCP)
        return sw_fail(SW_ERR_NOT_FOUND, "%s has no network interface for TCP", device);
    return sw_fail(SW_ERR_NOT_FOUND,
                   "%s has no RDMA device with an active port: `sidewire info` lists those that do",
                   device);
}

sw_status_t sw_network_open(const char *device, sw_link_kind_t kind, bool own_process,
                            const sw_link_events_t *events, sw_transport_t **transport)
{
    sw_route_t route;
    sw_status_t status = find_route(device, kind, &route);
    if (status != SW_OK)
        return status;
    if (own_process) {
        /* UCX reads these as it loads. A program's own process is not ours to configure. */
        setenv("UCX_HANDLE_ERRORS", "none", 0);
        setenv("UCX_DEBUG_SIGNO", "0", 0);
        /* Patching munmap serves only the cache of memory registered with a NIC. */
        if (kind == SW_LINK_TCP || access("/dev/infiniband", F_OK) != 0)
            setenv("UCX_MEM_EVENTS", "no", 0);
    }

    void *entry;
    if (load(&entry) != SW_OK)
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "links between hosts need UCX 1.13 or later (Debian: libucx0, and "
                       "libucx-dev when building Sidewire): %s",
                       sw_error());
    sw_ucx_open_fn *open_ucx = entry;
    status = open_ucx(&route, own_process, events, transport);
    if (status != SW_OK && *route.rdma && *route.interface) {
        *route.rdma = '\0'; /* nobody insisted on the NIC */
        status = open_ucx(&route, own_process, events, transport);
    }
    return status;
}
