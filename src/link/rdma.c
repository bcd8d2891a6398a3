/* Loads the RDMA transport when the first peer needs it, so that the library never links UCX. */
#include "base/error.h"
#include "base/system.h"
#include "base/util.h"
#include "link/link.h"

#include "base/settings.h"

#include <signal.h>
#include <stdlib.h>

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

sw_status_t sw_rdma_open(const sw_route_t *route, bool own_process, const sw_link_events_t *events,
                         sw_transport_t **transport)
{
    if (own_process) {
        /* UCX reads these as it loads. A program's own process is not ours to configure. */
        setenv("UCX_HANDLE_ERRORS", "none", 0);
        setenv("UCX_DEBUG_SIGNO", "0", 0);
        setenv("UCX_MEM_EVENTS", "no", 0); /* patching munmap would serve no cache */
    }
    void *entry;
    if (load(&entry) != SW_OK)
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "RDMA links need UCX 1.13 or later (Debian: libucx0, and libucx-dev when "
                       "building Sidewire): %s",
                       sw_error());
    sw_ucx_open_fn *open_ucx = entry;
    return open_ucx(route, own_process, events, transport);
}
