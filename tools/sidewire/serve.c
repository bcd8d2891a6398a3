/* `sidewire serve` becomes the same program that a private service is. */
#include "commands.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <sidewire/sidewire.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int serve(int argc, char **argv)
{
    (void)argc;
    Dl_info library;
    char library_path[PATH_MAX];
    if (!dladdr(sw_version(), &library) || !realpath(library.dli_fname, library_path)) {
        fputs("sidewire serve: cannot tell where libsidewire is installed\n", stderr);
        return 1;
    }
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/sidewire/sidewire-service", dirname(library_path));
    argv[0] = "sidewire-service";
    execv(path, argv);
    fprintf(stderr, "sidewire serve: cannot start %s: %s\n", path, strerror(errno));
    return 1;
}

COMMAND("serve", "run a service that several programs share", serve)
