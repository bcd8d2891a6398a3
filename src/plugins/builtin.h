/* The plugins that every worker has. */
#ifndef SW_PLUGINS_BUILTIN_H
#define SW_PLUGINS_BUILTIN_H

#include "base/message.h"

#include <sidewire/plugin.h>

extern const sw_plugin_t sw_transfer_plugin;
extern const sw_plugin_t sw_loopback_plugin;
extern const sw_plugin_t sw_collective_plugin;
extern const sw_plugin_t sw_remote_memory_plugin;

/* The collective plugin's answers to SW_CONTROL_TEAM_RANKS and SW_CONTROL_TEAM_FREE. */
sw_status_t sw_collective_add_ranks(void *state, sw_message_t *request, sw_message_t *reply);
sw_status_t sw_collective_free_team(void *state, sw_message_t *request);

/* The multiple of bytes at which a link may divide its frames of this kind, or zero. */
uint32_t sw_collective_grain(uint32_t kind);

/* Ended by NULL. A plugin's place here is its number, which is why new ones go last. */
extern const sw_plugin_t *const sw_builtins[];

#endif
