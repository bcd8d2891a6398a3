#include "plugins/builtin.h"

const sw_plugin_t *const sw_builtins[] = {&sw_transfer_plugin, &sw_loopback_plugin, NULL};
