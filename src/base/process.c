#include "base/process.h"

#include "base/error.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

sw_status_t sw_helper_start(const char *const *argv, char *const *env, int socket, pid_t *pid)
{
    char path[PATH_MAX];
    sw_status_t status = sw_private_path(argv[0], path, sizeof path);
    if (status != SW_OK)
        return status;

    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int error = posix_spawn_file_actions_adddup2(&files, socket, SW_HELPER_FD);
    if (error == 0)
        error = posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
    if (error == 0)
        error = posix_spawn_file_actions_addclosefrom_np(&files, SW_HELPER_FD + 1);
    if (error == 0)
        error = posix_spawn(pid, path, &files, &attributes, (char *const *)argv, env);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);

    errno = error;
    return error == 0 ? SW_OK : sw_fail_errno("cannot start %s", path);
}

void sw_describe_exit(int wait_status, char *text, size_t capacity)
{
    if (WIFSIGNALED(wait_status))
        snprintf(text, capacity, "was killed by signal %d (%s)", WTERMSIG(wait_status),
                 strsignal(WTERMSIG(wait_status)));
    else
        snprintf(text, capacity, "exited with status %d", WEXITSTATUS(wait_status));
}
