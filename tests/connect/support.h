/* What the tests of connections share. */
#ifndef TESTS_CONNECT_SUPPORT_H
#define TESTS_CONNECT_SUPPORT_H

#include "support/harness.h"

#include <sidewire/connect.h>

/* A private file in memory that holds this text, or the key that a seed stands for. */
typedef struct {
    char path[32];
    int fd;
} file_t;

file_t make_file(const char *text);
file_t make_key(uint64_t seed);

/* A bare TCP connection to a port of this test's on 127.0.0.1. */
int call_port(uint16_t port);

/* Reads until the other end hangs up, and closes the socket. */
void expect_hang_up(int fd);

/* A port that is bound, so that nobody else takes it, but where nobody listens. */
uint16_t reserve_port(int *fd);

/* Collective, for up to two ranks: rank 0's port. */
uint16_t share_port(rank_t *self, uint16_t port);

/* Both ranks call it: a message that nobody has received holds up the put behind it. */
void expect_strict_order(rank_t *self, sw_peer_t peer);

#define CONNECT_OPTIONS(...) (&(sw_connect_options_t){sizeof(sw_connect_options_t), __VA_ARGS__})

#endif
