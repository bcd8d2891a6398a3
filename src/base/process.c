#include "base/process.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/system.h"
#include "base/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- Starting ----------------------------------------------------------------------------- */

/* A child borrows our memory until its exec(), so a large program pays for no copy. */
enum { BORROWING = CLONE_VM | CLONE_VFORK, STACK_BYTES = 128 << 10 };

typedef struct {
    char path[PATH_MAX];
    const char *const *argv;
    char *const *env;
    int socket;
    pid_t pid;
    char *stacks; /* the helper's, and then that of the process which detaches it */
    int error;
} spawn_t;

/* clone() under the name that sanitizers leave alone: they would take it for a fork. */
extern int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);

/* In bare system calls: tools such as compute-sanitizer wrap posix_spawn() and exec(), and cannot
 * cope with a borrowed address space. Signals stay blocked until the helper has chosen which to
 * ignore. */
static int exec_helper(void *argument)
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

/* This and the next return 0 or an errno. */
static int spawn_child(void *argument)
{
    spawn_t *spawn = argument;
    spawn->pid = __clone(exec_helper, spawn->stacks + STACK_BYTES, BORROWING | SIGCHLD, spawn);
    if (spawn->pid < 0)
        return errno;
    if (spawn->error != 0)
        syscall(SYS_wait4, spawn->pid, NULL, 0, NULL);
    return spawn->error;
}

/* Through a process that exits at once. It has no exit signal, which hides it from wait(). The
 * helper itself could not do without one: exec() restores SIGCHLD. */
static int spawn_grandchild(spawn_t *spawn)
{
    char *stack = spawn->stacks + 2 * STACK_BYTES;
    pid_t pid = __clone(spawn_child, stack, BORROWING, spawn);
    if (pid < 0 && errno == EINVAL) /* qemu-user insists on the signal */
        pid = __clone(spawn_child, stack, BORROWING | SIGCHLD, spawn);
    if (pid < 0)
        return errno;
    int status;
    if (waitpid(pid, &status, __WALL) != pid)
        return 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}

static sw_status_t start(spawn_t *spawn, bool detached)
{
    sw_status_t status = sw_private_path(spawn->argv[0], spawn->path, sizeof spawn->path);
    if (status != SW_OK)
        return status;
    spawn->stacks = malloc(2 * STACK_BYTES);
    if (!spawn->stacks)
        return sw_fail_start(ENOMEM, spawn->path);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = detached ? spawn_grandchild(spawn) : spawn_child(spawn);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(spawn->stacks);
    return error == 0 ? SW_OK : sw_fail_start(error, spawn->path);
}

sw_status_t sw_helper_start(const char *const *argv, char *const *env, int socket, pid_t *pid)
{
    spawn_t spawn = {.argv = argv, .env = env, .socket = socket};
    sw_status_t status = start(&spawn, false);
    *pid = status == SW_OK ? spawn.pid : 0;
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
    sw_status_t status = start(&(spawn_t){.argv = argv, .env = env, .socket = socket}, true);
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
