/* The plugins that every worker has. */
#ifndef SW_PLUGINS_BUILTIN_H
#define SW_PLUGINS_BUILTIN_H

#include <sidewire/plugin.h>

extern const sw_plugin_t sw_transfer_plugin;
extern const sw_plugin_t sw_loopback_plugin;
extern const sw_plugin_t sw_collective_plugin;
extern const sw_plugin_t sw_remote_memory_plugin;

/* Ended by NULL. A plugin's place here is its number, which is why new ones go last. */
extern const sw_plugin_t *const sw_builtins[];

#endif
