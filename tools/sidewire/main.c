#include "commands.h"

#include <dlfcn.h>
#include <libgen.h>
#include <sidewire/sidewire.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COMMANDS = 16 };

static const command_t *commands[MAX_COMMANDS + 1]; /* by name */

void command_add(const command_t *command)
{
    for (size_t i = 0; i < MAX_COMMANDS && command; i++) {
        if (!commands[i] || strcmp(commands[i]->name, command->name) > 0) {
            const command_t *displaced = commands[i];
            commands[i] = command;
            command = displaced;
        }
    }
}

void private_path(const char *name, char path[PRIVATE_PATH_MAX])
{
    Dl_info library;
    char file[PATH_MAX];
    bool known = dladdr(sw_version(), &library) && realpath(library.dli_fname, file);
    snprintf(path, PRIVATE_PATH_MAX, "%s/sidewire/%s", known ? dirname(file) : "", name);
}

static void print_usage(FILE *out)
{
    fputs("Usage: sidewire COMMAND [ARGUMENT...]\n\n", out);
    for (size_t i = 0; commands[i]; i++)
        fprintf(out, "  %-8s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nEach command has --help. `sidewire --version` prints the version.\n", out);
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "help") == 0) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    const char *name = argc > 1 ? argv[1] : "";
    for (size_t i = 0; commands[i]; i++)
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i]->run(argc - 1, argv + 1);

    if (strcmp(name, "--version") == 0) {
        printf("sidewire %s\n", sw_version());
        return 0;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return 0;
    }
    if (*name)
        fprintf(stderr, "sidewire: there is no command \"%s\"\n", name);
    print_usage(stderr);
    return EXIT_USAGE;
}
