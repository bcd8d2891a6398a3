/* The world that a target runs in. It has one thread and a clock of its own, so that an input
 * always does the same and never waits. It has no network: no name is resolved, no IP socket is
 * made, no program or module is started, no other process is read, and local sockets reach this
 * process alone. */
#ifndef FUZZ_SYSTEM_H
#define FUZZ_SYSTEM_H

#include "base/clock.h"

#include <pthread.h>

/* Defines what the library calls in place of `name`: CMakeLists.txt passes each to --wrap. */
#define MOCK(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

/* Where tamper() sees what is in flight. A target sets these once it has set up. */
enum { AT_STREAMS = 1, AT_PACKETS = 2, AT_HELLOS = 4, AT_FRAMES = 8 };
extern unsigned tampering;

void system_begin(void);
void system_end(void);

/* fibers.c. The library's threads are fibers, and so are a target's from sw_thread_start(). They
 * take turns whenever one waits, and time jumps when all do. */
void fibers_begin(void);
void fibers_end(void); /* runs them to their ends */
uint64_t elapsed_ms(void);

/* network.c */
void network_begin(void);

#endif
