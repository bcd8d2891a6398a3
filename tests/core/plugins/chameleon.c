/* A plugin that takes the name of whatever file it is copied to. */
#include <dlfcn.h>
#include <sidewire/plugin.h>
#include <stdio.h>
#include <string.h>

static char name[48];

__attribute__((constructor)) static void read_name(void)
{
    Dl_info self;
    dladdr(name, &self);
    const char *file = strrchr(self.dli_fname, '/') + 1;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(file, "."), file);
}

static sw_status_t on_command(void *state, sw_command_t *command)
{
    (void)state;
    sw_host_complete(command, SW_OK, NULL, name, sizeof name);
    return SW_PENDING;
}

const sw_plugin_t sw_plugin = {.size = sizeof sw_plugin, .name = name, .command = on_command};
