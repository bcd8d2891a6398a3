/* What the built-in plugins may ask of their worker beyond <sidewire/plugin.h>. */
#ifndef SW_PLUGINS_COMMON_HOST_H
#define SW_PLUGINS_COMMON_HOST_H

#include "base/path.h"

#include <sidewire/plugin.h>

/* Whether this pass is the last look before the worker sleeps. */
bool sw_host_is_about_to_sleep(const sw_host_t *host);

/* For bytes that the plugin has moved by itself. The worker counts those of its own calls. */
void sw_host_count(sw_host_t *host, sw_data_path_t path, uint64_t bytes);

/* How much of a buffer is usable: all, unless it starts in a shared region and runs past its end.
 */
uint64_t sw_host_extent(sw_host_t *host, uint64_t address, uint64_t length);

/* Says that the pass was not idle, although it may have sent and completed nothing. */
void sw_host_worked(sw_host_t *host);

/* Whether the program's own calls drive the worker; and whether that also holds for the peer, which
 * is on this host. */
bool sw_host_is_inline(const sw_host_t *host);
bool sw_host_both_inline(sw_contact_t *contact);

/* Whether this host has fewer CPUs than threads that poll, so that each wait costs a time slice. */
bool sw_host_is_crowded(const sw_host_t *host);

/* Whether an adaptive worker's helper has a CPU other than the program's; and whether it also makes
 * this pass. */
bool sw_host_has_spare_cpu(const sw_host_t *host);
bool sw_host_is_helped(const sw_host_t *host);

#endif
