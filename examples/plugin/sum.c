/* A plugin that adds up an array of the program's while the program does something else.
 *
 *     cc -shared -fPIC sum.c $(pkg-config --cflags --libs sidewire) -o sum.so
 */
#include "sum.h"

#include <sidewire/plugin.h>

enum { BATCH = 1024 };

static sw_status_t run(void *state, sw_command_t *command)
{
    sw_host_t *host = state;
    const sum_args_t *args = command->args;
    if (command->op != SUM_OP_ADD || command->args_length != sizeof *args)
        return sw_fail(SW_ERR_INVALID, "sum: expected command 0 with an address and a count");

    uint64_t total = 0;
    for (uint64_t done = 0; done < args->count; done += BATCH) {
        uint64_t values[BATCH];
        uint64_t count = args->count - done < BATCH ? args->count - done : BATCH;
        sw_piece_t piece = {.address = args->address + done * sizeof values[0],
                            .length = count * sizeof values[0]};
        sw_status_t status = sw_host_read(host, &piece, values);
        if (status != SW_OK)
            return status;
        for (uint64_t i = 0; i < count; i++)
            total += values[i];
    }
    sw_host_complete(command, SW_OK, NULL, &total, sizeof total);
    return SW_PENDING;
}

const sw_plugin_t sw_plugin = {
    .size = sizeof sw_plugin, .name = "sum", .version = 1, .command = run};
