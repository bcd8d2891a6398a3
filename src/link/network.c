/* Loads the network transport when the first peer needs it, so that the library never links UCX. */
#include "base/error.h"
#include "base/system.h"
#include "link/link.h"

#include <stdlib.h>

sw_status_t sw_network_open(const char *device, sw_link_kind_t kind, bool own_process,
                            const sw_link_events_t *events, sw_transport_t **transport)
{
    if (own_process) {
        /* UCX reads these as it loads. A program's own process is not ours to configure. */
        setenv("UCX_HANDLE_ERRORS", "none", 0);
        setenv("UCX_DEBUG_SIGNO", "0", 0);
        setenv("UCX_WARN_UNUSED_ENV_VARS", "n", 0);
        setenv("UCX_LOG_LEVEL", "fatal", 0);
        if (kind == SW_LINK_TCP)
            setenv("UCX_MEM_EVENTS", "no", 0);
    }

    void *entry;
    if (sw_module_load("link-ucx.so", "sw_ucx_open", &entry) != SW_OK)
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "links between hosts need UCX 1.13 or later (Debian: libucx0, and "
                       "libucx-dev when building Sidewire): %s",
                       sw_error());
    return ((sw_ucx_open_fn *)entry)(device, kind, events, transport);
}
