/* Which CPUs a worker gets when it asks to be near its program or a device. */
#ifndef SW_PLACE_PLACE_H
#define SW_PLACE_PLACE_H

#include "base/settings.h"

#define SW_NEAR "near"

/* A CPU list; or "near:" and a CPU list, an interface, an RDMA device or a PCI address, which
 * chooses among `allowed`. */
sw_status_t sw_place(const char *asked, const cpu_set_t *allowed, cpu_set_t *cpus);

/* Turns a bare "near" into one that names this thread's CPUs, and leaves anything else alone. */
const char *sw_place_here(const char *asked, char room[SW_CPU_LIST_MAX + sizeof SW_NEAR]);

/* The hwloc module's one entry point. `busy` is for when there is no `device`. */
typedef sw_status_t sw_near_fn(const char *device, const cpu_set_t *busy, const cpu_set_t *allowed,
                               cpu_set_t *cpus);

#endif
