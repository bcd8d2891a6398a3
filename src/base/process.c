#include "base/process.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/system.h"
#include "base/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- Starting ----------------------------------------------------------------------------- */

typedef struct {
    char path[PATH_MAX];
    const char *const *argv;
    char *const *env;
    int socket;
    pid_t pid;
    char *stack; /* for the grandchild */
    int error;
} spawn_t;

/* It returns 0 or an errno, as spawn_grandchild() does. */
static int spawn_child(void *argument)
{
    spawn_t *spawn = argument;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t files;
    /* Blocked until the helper has chosen which to ignore. */
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setsigdefault(&attributes, &all);

    /* By way of another number: before glibc 2.29, a descriptor duplicated onto itself stays
     * close-on-exec. */
    posix_spawn_file_actions_init(&files);
    int error = posix_spawn_file_actions_adddup2(&files, spawn->socket, STDIN_FILENO);
    if (error == 0)
        error = posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, SW_HELPER_FD);
    if (error == 0)
        error = posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (error == 0)
        error = posix_spawn(&spawn->pid, spawn->path, &files, &attributes,
                            (char *const *)spawn->argv, spawn->env);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* clone() under the name that sanitizers leave alone: they would take it for a fork. */
extern int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);

/* What spawn_child() has posix_spawn() do, in bare system calls. Tools such as
 * compute-sanitizer wrap posix_spawn() and exec(), and cannot cope with a borrowed address space.
 */
static int exec_grandchild(void *argument)
{
    spawn_t *spawn = argument;
    const uint64_t default_action[4] = {0};
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
    if (syscall(SYS_setpgid, 0, 0) == 0 &&
        (spawn->socket == SW_HELPER_FD ? syscall(SYS_fcntl, SW_HELPER_FD, F_SETFD, 0)
                                       : syscall(SYS_dup3, spawn->socket, SW_HELPER_FD, 0)) >= 0) {
        syscall(SYS_close, STDIN_FILENO);
        if (syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY) == STDIN_FILENO)
            syscall(SYS_execve, spawn->path, spawn->argv, spawn->env);
    }
    spawn->error = errno;
    return 1;
}

static int start_grandchild(void *argument)
{
    spawn_t *spawn = argument;
    int flags = CLONE_VM | CLONE_VFORK | SIGCHLD;
    return __clone(exec_grandchild, spawn->stack, flags, spawn) < 0 ? errno : spawn->error;
}

/* Through a process that exits at once. It shares our memory, so a large program pays for no copy,
 * and it has no exit signal, which hides it from wait(). The helper itself could not do without
 * one: exec() restores SIGCHLD. */
static int spawn_grandchild(void *spawn)
{
    enum { STACK_BYTES = 256 << 10 };
    char *stack = malloc(STACK_BYTES);
    if (!stack)
        return ENOMEM;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    ((spawn_t *)spawn)->stack = stack + STACK_BYTES / 2;
    int flags = CLONE_VM | CLONE_VFORK;
    pid_t pid = __clone(start_grandchild, stack + STACK_BYTES, flags, spawn);
    if (pid < 0 && errno == EINVAL) /* qemu-user insists on the signal */
        pid = __clone(start_grandchild, stack + STACK_BYTES, flags | SIGCHLD, spawn);
    int error = pid < 0 ? errno : 0;
    int status;
    if (pid > 0 && waitpid(pid, &status, __WALL) == pid)
        error = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(stack);
    return error;
}

static sw_status_t start(spawn_t *spawn, int socket, int (*how)(void *))
{
    sw_status_t status = sw_private_path(spawn->argv[0], spawn->path, sizeof spawn->path);
    if (status != SW_OK)
        return status;

    spawn->socket = socket;
    int error = how(spawn);
    return error == 0 ? SW_OK : sw_fail_start(error, spawn->path);
}

sw_status_t sw_helper_start(const char *const *argv, char *const *env, int socket, pid_t *pid)
{
    spawn_t spawn = {.argv = argv, .env = env};
    sw_status_t status = start(&spawn, socket, spawn_child);
    *pid = spawn.pid;
    return status;
}

sw_status_t sw_helper_start_detached(const char *const *argv, int socket)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **env = calloc(count + 2, sizeof *env);
    const char *asked = sw_env("SIDEWIRE_WORKER_PRELOAD");
    if (!env || (asked && asprintf(&env[0], "LD_PRELOAD=%s", asked) < 0)) {
        free(env);
        return sw_fail_memory();
    }
    for (size_t from = 0, to = asked ? 1 : 0; from < count; from++)
        if (!sw_starts_with(environ[from], "LD_PRELOAD=") &&
            !sw_starts_with(environ[from], "LD_AUDIT="))
            env[to++] = environ[from];
    sw_status_t status = start(&(spawn_t){.argv = argv, .env = env}, socket, spawn_grandchild);
    if (asked)
        free(env[0]);
    free(env);
    return status;
}

/* ---- In the helper ------------------------------------------------------------------------ */

static void close_inherited(void)
{
    DIR *files = opendir("/proc/self/fd");
    if (!files)
        return;
    /* What is close-on-exec was opened here, by a library's constructor. */
    for (const struct dirent *file; (file = readdir(files));) {
        int fd = (int)strtol(file->d_name, NULL, 10);
        if (fd > SW_HELPER_FD && fd != dirfd(files) && fcntl(fd, F_GETFD) != FD_CLOEXEC)
            close(fd);
    }
    closedir(files);
}

static void ignore_signals(const int *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        signal(numbers[i], SIG_IGN);
}

void sw_helper_prepare(void)
{
    static const int harmless[] = {SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGPWR, SIGPIPE, SIGXFSZ};
    ignore_signals(harmless, sw_count(harmless));
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        signal(number, SIG_IGN);
    sw_streams_hold();
    sw_raise_file_limit();
}

void sw_helper_begin(void)
{
    /* The program decides what these mean, and its helpers end when it does. */
    static const int ending[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT};
    ignore_signals(ending, sw_count(ending));
    close_inherited();
    fcntl(SW_HELPER_FD, F_SETFD, FD_CLOEXEC);
    sw_helper_prepare();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

void sw_describe_exit(int wait_status, char *text, size_t capacity)
{
    if (WIFSIGNALED(wait_status))
        snprintf(text, capacity, "was killed by signal %d (%s)", WTERMSIG(wait_status),
                 strsignal(WTERMSIG(wait_status)));
    else
        snprintf(text, capacity, "exited with status %d", WEXITSTATUS(wait_status));
}
