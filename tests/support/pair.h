/* A connection between a test and a child that it may stop or kill, which a domain's ranks may not
 * be. Beside it runs a socket, on which the two keep in step while an inline worker stands still.
 */
#ifndef TESTS_PAIR_H
#define TESTS_PAIR_H

#include "processes.h"

enum { PAIR_BYTES = 1 << 20 };

typedef struct {
    sw_worker_t *worker;
    sw_queue_t *queue;
    sw_peer_t peer;
    uint64_t flags; /* SW_PEER_ flags, for both ends */
    int socket;

    /* PAIR_BYTES of each kind of memory, and where the other end's are. */
    uint8_t *allocated, *ordinary;
    sw_remote_t their_allocated, their_ordinary;
    pid_t their_program, their_worker;
    sw_region_t *regions[2];
} end_t;

/* Starts the child, which connects, runs `body` and destroys its worker. Fork every child before
 * starting any worker, since a child cannot use a UCX that its parent has started. */
end_t pair_fork(const sw_worker_options_t *options, uint64_t flags, void (*body)(end_t *));

/* Makes this end, on a new worker or on `end->worker` if that is set, and exchanges a message. */
void pair_connect(end_t *end, const sw_worker_options_t *options);

/* Both of those, with the same options. */
end_t pair_start(const sw_worker_options_t *options, void (*body)(end_t *));

/* Destroys the worker, and checks how the child ended, as a shell would give it. */
void pair_finish(end_t *end, int child_status);

/* Frees what pair_connect() made but the peer, and keeps the worker. */
void pair_release(end_t *end);

/* Over the socket. */
void tell(const end_t *end, uint64_t value);
uint64_t hear(const end_t *end);

/* Makes the first touch of these pages tell the other end, and stand still until it answers. That
 * holds an inline worker in the middle of a copy. */
void stall_at(const end_t *end, void *pages, size_t length);

/* Both ends call it: a message each way. */
void pair_meet(end_t *end);

/* A body for a child that only serves, until the other end closes. */
void serve_until_closed(end_t *end);

#endif
