#include "commands.h"
#include "launch.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: sidewire run -n RANKS PROGRAM [ARGUMENT...]\n"
    "Starts the ranks of a job on this machine, with RANK, WORLD_SIZE and MASTER_ADDR set.\n"
    "Signals are passed on. If a rank fails the others are stopped, and its status is returned.\n";

static int become_program(unsigned rank, void *context)
{
    char **argv = context;
    execvp(argv[0], argv);
    int error = errno;
    if (rank == 0)
        fprintf(stderr, "sidewire run: cannot run %s: %s\n", argv[0], strerror(error));
    return error == ENOENT ? 127 : 126;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    long ranks = 0;
    argv[0] = "sidewire run";
    for (int option; (option = getopt_long(argc, argv, "+n:h", options, NULL)) != -1;) {
        if (option != 'n') {
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == 'h' ? 0 : EXIT_USAGE;
        }
        char *end;
        ranks = strtol(optarg, &end, 10);
        if (*end || ranks < 1 || ranks > LAUNCH_MAX_RANKS) {
            fprintf(stderr, "sidewire run: -n takes a number from 1 to %d, not \"%s\"\n",
                    LAUNCH_MAX_RANKS, optarg);
            return EXIT_USAGE;
        }
    }
    if (ranks == 0 || optind == argc) {
        fprintf(stderr, "sidewire run: %s is missing\n%s", ranks ? "the program" : "-n", usage);
        return EXIT_USAGE;
    }
    return launch_ranks("sidewire run", (unsigned)ranks, become_program, argv + optind);
}

COMMAND("run", "start the ranks of a job on this machine", run)
