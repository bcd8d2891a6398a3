#include "plugins/builtin.h"

#include "plugins/remote_memory/remote_memory.h"

#include <sidewire/collective.h>

const sw_plugin_t *const sw_builtins[] = {
    &sw_transfer_plugin,
    &sw_loopback_plugin,
    [SW_PLUGIN_COLLECTIVE] = &sw_collective_plugin,
    [SW_PLUGIN_REMOTE_MEMORY] = &sw_remote_memory_plugin,
    NULL,
};
