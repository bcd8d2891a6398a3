/* Replies with its arguments: the smallest round trip through a worker. */
#include "plugins/builtin.h"

static sw_status_t echo(void *state, sw_command_t *command)
{
    (void)state;
    if (command->op != 0)
        return sw_fail(SW_ERR_INVALID, "loopback has only command 0, not %u", command->op);
    sw_host_complete(command, SW_OK, NULL, command->args, command->args_length);
    return SW_PENDING;
}

const sw_plugin_t sw_loopback_plugin = {
    .size = sizeof(sw_plugin_t), .name = "loopback", .version = 1, .command = echo};
