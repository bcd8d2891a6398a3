#include "plugins/builtin.h"

#include <sidewire/collective.h>

const sw_plugin_t *const sw_builtins[] = {
    &sw_transfer_plugin, &sw_loopback_plugin, [SW_PLUGIN_COLLECTIVE] = &sw_collective_plugin, NULL};
