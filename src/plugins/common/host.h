/* What the built-in plugins may ask of their worker beyond <sidewire/plugin.h>. */
#ifndef SW_PLUGINS_COMMON_HOST_H
#define SW_PLUGINS_COMMON_HOST_H

#include "base/path.h"

#include <sidewire/plugin.h>

/* Whether this pass is the last look before the worker sleeps. */
bool sw_host_is_about_to_sleep(const sw_host_t *host);

/* For bytes that the plugin has moved by itself. The worker counts those of its own calls. */
void sw_host_count(sw_host_t *host, sw_data_path_t path, uint64_t bytes);

#endif
