/* epoll, with a callback for each descriptor. */
#ifndef SW_BASE_POLLER_H
#define SW_BASE_POLLER_H

#include <sidewire/sidewire.h>
#include <sys/epoll.h>

/* Embedded in its owner. `fd` is -1 while it watches nothing. */
typedef struct sw_watch {
    int fd;
    void (*ready)(struct sw_watch *watch); /* NULL only to end a sleep */
} sw_watch_t;

typedef struct {
    int fd;
    int count;
    struct epoll_event events[64];
} sw_poller_t;

sw_status_t sw_poller_open(sw_poller_t *poller);
void sw_poller_close(sw_poller_t *poller);

/* Starts watching `watch->fd`, or changes the events. A descriptor of -1 is ignored. */
sw_status_t sw_poller_add(sw_poller_t *poller, sw_watch_t *watch, uint32_t events);

/* Afterwards the watch may be freed, even from within a callback. The second also closes it. */
void sw_poller_remove(sw_poller_t *poller, sw_watch_t *watch);
void sw_poller_drop(sw_poller_t *poller, sw_watch_t *watch);

/* Waits, runs the callbacks and returns how many descriptors were ready. Not from a callback. */
int sw_poller_run(sw_poller_t *poller, int timeout_ms);

#endif
