/* The tool's commands. Each takes its own name as argv[0] and returns the exit status. */
#ifndef SIDEWIRE_TOOL_COMMANDS_H
#define SIDEWIRE_TOOL_COMMANDS_H

#include <limits.h>

enum { EXIT_USAGE = 2, PRIVATE_PATH_MAX = PATH_MAX + 64 };

typedef struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} command_t;

/* Adds a command to the tool from the file that defines it. */
#define COMMAND(name, summary, run)                                                                \
    static const command_t command_##run = {name, summary, run};                                   \
    __attribute__((constructor)) static void add_##run(void)                                       \
    {                                                                                              \
        command_add(&command_##run);                                                               \
    }

void command_add(const command_t *command);

/* The path of a helper program or a module, wherever the loaded library is installed. */
void private_path(const char *name, char path[PRIVATE_PATH_MAX]);

#endif
