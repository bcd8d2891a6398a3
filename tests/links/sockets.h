/* Workers in the test's own process, and a look at their sockets. */
#ifndef TESTS_LINKS_SOCKETS_H
#define TESTS_LINKS_SOCKETS_H

#include "support/processes.h"

/* A worker with one end of a connection. */
typedef struct {
    sw_worker_t *worker;
    sw_queue_t *queue;
    sw_peer_t peer;
    sw_peer_desc_t desc;
    uint16_t port; /* at which it listens for links, on loopback */
} side_t;

side_t side_open(const sw_worker_options_t *options);

/* Polls both until they have exchanged messages, and have nothing more to say. */
void sides_connect(side_t *a, side_t *b);
void sides_close(side_t *a, side_t *b);

/* Has `caller` connect to `side`, but at the port of the listener that it returns. */
int divert(side_t *caller, const side_t *side);

/* A connection to a port of loopback, on which these bytes have been sent. */
int call(uint16_t port, const void *bytes, size_t length);

/* The next connected IPv4 socket after this descriptor, or -1. */
int next_connection(int after);
uint16_t local_port(int fd);
int other_end(int fd);
size_t unread_bytes(int fd);

#endif
