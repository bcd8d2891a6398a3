#include "errand.h"

#include <sidewire/plugin.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static sw_status_t run(void *state, sw_command_t *command)
{
    (void)state;
    static uint64_t secret;
    if (command->op == ERRAND_GETENV) {
        const char *value = getenv(command->args);
        value = value ? value : "";
        sw_host_complete(command, SW_OK, NULL, value, strlen(value) + 1);
    } else if (command->op == ERRAND_SECRET) {
        if (secret == 0 && getrandom(&secret, sizeof secret, 0) < 0)
            return sw_fail(SW_ERR_SYSTEM, "no random bytes");
        uint64_t reply[] = {(uintptr_t)&secret, secret};
        sw_host_complete(command, SW_OK, NULL, reply, sizeof reply);
    } else {
        for (;;)
            pause();
    }
    return SW_PENDING;
}

const sw_plugin_t sw_plugin = {
    .size = sizeof sw_plugin, .name = "errand", .version = 7, .command = run};
