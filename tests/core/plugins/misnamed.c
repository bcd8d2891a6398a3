/* A plugin whose name is not its file's. */
#include <sidewire/plugin.h>

static sw_status_t on_command(void *state, sw_command_t *command)
{
    (void)state;
    (void)command;
    return SW_OK;
}

const sw_plugin_t sw_plugin = {.size = sizeof sw_plugin, .name = "other", .command = on_command};
