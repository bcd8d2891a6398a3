/* Telling process workers of the shared heap. Workers inside the program find it themselves. */
#ifndef SW_CLIENT_WORKER_HEAP_H
#define SW_CLIENT_WORKER_HEAP_H

#include "client/client.h"

/* For a new worker: it gets the heap now, or when that is made. */
sw_status_t sw_heap_add_worker(sw_worker_t *worker);

/* Before a worker ends. `closed` says that it has closed its links in good order. */
void sw_heap_remove_worker(sw_worker_t *worker, bool closed);

#endif
