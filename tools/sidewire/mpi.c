#include "commands.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: sidewire mpi [--heap] PROGRAM [ARGUMENT...]\n"
    "Start it under the MPI's launcher, as in: mpirun -n 8 sidewire mpi ./program\n"
    "Runs an unchanged MPI program with its messages and collectives carried by Sidewire.\n"
    "SIDEWIRE_MPI_REPORT=1 tells at the end what was offloaded, and the time spent in MPI.\n"
    "\n"
    "  --heap  take large allocations from the shared heap, which peers copy from directly\n";

/* Ours go last, so that a profiler which is already there sees the program's calls first. */
static bool preload(const char *name)
{
    char path[PRIVATE_PATH_MAX];
    private_path(name, path);
    const char *others = getenv("LD_PRELOAD");
    char *list = NULL;
    if (strpbrk(path, " :")) {
        fprintf(stderr, "sidewire mpi: LD_PRELOAD cannot hold a path with a space or a colon: %s\n",
                path);
        return false;
    }
    if (access(path, R_OK) != 0 ||
        asprintf(&list, "%s%s%s", others ? others : "", others ? ":" : "", path) < 0 ||
        setenv("LD_PRELOAD", list, 1) != 0) {
        fprintf(stderr, "sidewire mpi: cannot preload %s: %s\n", path, strerror(errno));
        return false;
    }
    free(list);
    return true;
}

/* Once a process has threads, Linux stops it for tens of milliseconds whenever its table of
 * descriptors must double, as it would while links open. The table outlives exec(). */
static void grow_descriptor_table(void)
{
    int fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 512);
    if (fd >= 0)
        close(fd);
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"help", no_argument, NULL, 'h'}, {"heap", no_argument, NULL, 'H'}, {0}};
    bool heap = false;
    argv[0] = "sidewire mpi";
    for (int option; (option = getopt_long(argc, argv, "+h", options, NULL)) != -1; heap = true) {
        if (option != 'H') {
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == 'h' ? 0 : EXIT_USAGE;
        }
    }
    if (optind == argc) {
        fprintf(stderr, "sidewire mpi: the program is missing\n%s", usage);
        return EXIT_USAGE;
    }
    if (!preload("libsidewire-mpi.so") || (heap && !preload("libsidewire-malloc.so")))
        return EXIT_FAILURE;
    grow_descriptor_table();
    execvp(argv[optind], argv + optind);
    int error = errno;
    fprintf(stderr, "sidewire mpi: cannot run %s: %s\n", argv[optind], strerror(error));
    return error == ENOENT ? 127 : 126;
}

COMMAND("mpi", "run an unchanged MPI program through Sidewire", run)
