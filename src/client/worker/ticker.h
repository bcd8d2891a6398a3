/* A clock that dates commands for `sidewire ps`. */
#ifndef SW_CLIENT_WORKER_TICKER_H
#define SW_CLIENT_WORKER_TICKER_H

#include "client/client.h"

#define SW_TICK_NS (100 * SW_MS)

/* The monotonic clock in ticks. A thread moves it, since a post has no time to read a clock. */
extern _Atomic uint32_t sw_tick __attribute__((visibility("hidden")));

/* That thread runs while the program has a worker. */
sw_status_t sw_ticker_hold(void);
void sw_ticker_release(void);

#endif
