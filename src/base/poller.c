#include "base/poller.h"

#include "base/error.h"
#include "base/system.h"
#include "base/util.h"

#include <errno.h>

sw_status_t sw_poller_open(sw_poller_t *poller)
{
    poller->count = 0;
    sw_streams_hold();
    poller->fd = epoll_create1(EPOLL_CLOEXEC);
    return poller->fd >= 0 ? SW_OK : sw_fail_errno("cannot create an epoll descriptor");
}

void sw_poller_close(sw_poller_t *poller)
{
    sw_close(&poller->fd);
}

sw_status_t sw_poller_add(sw_poller_t *poller, sw_watch_t *watch, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = watch};
    if (watch->fd < 0 || epoll_ctl(poller->fd, EPOLL_CTL_ADD, watch->fd, &event) == 0 ||
        (errno == EEXIST && epoll_ctl(poller->fd, EPOLL_CTL_MOD, watch->fd, &event) == 0))
        return SW_OK;
    if (errno == ENOSPC)
        return sw_fail(SW_ERR_LIMIT, "cannot watch another descriptor (raise the limit with "
                                     "`sysctl fs.epoll.max_user_watches`)");
    return sw_fail_errno("cannot watch a descriptor");
}

void sw_poller_remove(sw_poller_t *poller, sw_watch_t *watch)
{
    /* Closing alone is not enough: a forked child's copy would keep the entry alive. */
    if (watch->fd >= 0)
        epoll_ctl(poller->fd, EPOLL_CTL_DEL, watch->fd, NULL);
    for (int i = 0; i < poller->count; i++)
        if (poller->events[i].data.ptr == watch)
            poller->events[i].data.ptr = NULL;
}

void sw_poller_drop(sw_poller_t *poller, sw_watch_t *watch)
{
    sw_poller_remove(poller, watch);
    sw_close(&watch->fd);
}

int sw_poller_run(sw_poller_t *poller, int timeout_ms)
{
    int ready = epoll_wait(poller->fd, poller->events, (int)sw_count(poller->events), timeout_ms);
    poller->count = ready;
    for (int i = 0; i < ready; i++) {
        sw_watch_t *watch = poller->events[i].data.ptr;
        if (watch && watch->ready)
            watch->ready(watch);
    }
    poller->count = 0;
    return ready < 0 ? 0 : ready;
}
