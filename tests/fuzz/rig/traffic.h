/* A correct program, which posts whatever an input says through the public calls. Its one worker
 * is every rank of a domain. Each command has buffers of its own that are freed on its completion,
 * so that the sanitizer sees any touch outside them or after that. */
#ifndef FUZZ_TRAFFIC_H
#define FUZZ_TRAFFIC_H

#include "input.h"

enum { TIMEOUT_MS = 400 };

/* Short of failures to start, it sets `tampering` to `where` once all is set up. With `own_worker`,
 * only peers misbehave: then each command must complete, and memory that they may not write must
 * stay as it is. */
void run_traffic(const sw_worker_options_t *options, unsigned where, bool own_worker);

/* Whether all of this is in a region or in the buffers of a command in flight. */
bool traffic_owns(uint64_t address, size_t length);

#endif
