/* `sidewire serve` becomes the same program that a private service is. */
#include "commands.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int serve(int argc, char **argv)
{
    (void)argc;
    char path[PRIVATE_PATH_MAX];
    private_path("sidewire-service", path);
    argv[0] = "sidewire-service";
    execv(path, argv);
    fprintf(stderr, "sidewire serve: cannot start %s: %s\n", path, strerror(errno));
    return 1;
}

COMMAND("serve", "run a service that several programs share", serve)
