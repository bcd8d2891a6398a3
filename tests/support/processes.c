#include "processes.h"

#include "base/clock.h"

#include <dirent.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SKIPPED = 77 };

pid_t fork_child(void)
{
    fflush(NULL);
    pid_t parent = getpid();
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(1);
        harness_in_child();
    }
    return child;
}

int reap(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool no_child_is_left(void)
{
    pid_t pid;
    do
        pid = waitpid(-1, NULL, WNOHANG);
    while (pid > 0);
    return pid < 0;
}

void adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void assert_no_child_is_left(void)
{
    assert_soon(no_child_is_left());
}

void run_alone(const sw_worker_options_t *options, void (*body)(const sw_worker_options_t *))
{
    adopt_orphans();
    pid_t child = fork_child();
    if (child == 0) {
        body(options);
        exit(0);
    }
    int status = reap(child);
    assert_no_child_is_left();
    if (status == SKIPPED)
        skip();
    assert_int_equal(status, 0);
}

void skip_alone(const char *reason)
{
    printf("skipped: %s\n", reason);
    fflush(stdout);
    _exit(SKIPPED);
}

uint64_t now_ms(void)
{
    return sw_now() / SW_MS;
}

void nap_ms(unsigned ms)
{
    sw_nap(ms * SW_MS);
}

uint64_t allowing_for_load(uint64_t ms)
{
    double load = 0;
    getloadavg(&load, 1);
    double factor = load / (double)sysconf(_SC_NPROCESSORS_ONLN);
    return (uint64_t)((double)ms * (factor > 1 ? factor : 1)) * (SANITIZED ? 2 : 1);
}

static FILE *open_proc(pid_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return fopen(path, "re");
}

/* The rest of the field's line, or "" once the process is gone. */
static const char *status_text(pid_t pid, const char *field, char *line, int capacity)
{
    FILE *file = open_proc(pid, "status");
    size_t length = strlen(field);
    bool found = false;
    while (file && !found && fgets(line, capacity, file))
        found = strncmp(line, field, length) == 0 && line[length] == ':';
    if (file)
        fclose(file);
    return found ? line + length + 2 : "";
}

uint64_t process_status(pid_t pid, const char *field)
{
    char line[256];
    const char *text = status_text(pid, field, line, sizeof line);
    assert_true(*text);
    return strtoull(text, NULL, 10);
}

static char state_of(pid_t pid)
{
    char line[256];
    return *status_text(pid, "State", line, sizeof line);
}

static bool all_threads_stopped(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    bool stopped = threads != NULL;
    for (const struct dirent *thread; stopped && (thread = readdir(threads));)
        stopped =
            thread->d_name[0] == '.' || state_of((pid_t)strtol(thread->d_name, NULL, 10)) == 'T';
    if (threads)
        closedir(threads);
    return stopped;
}

void stop_process(pid_t pid)
{
    assert_int_equal(kill(pid, SIGSTOP), 0);
    assert_soon(all_threads_stopped(pid));
}

void await_end(pid_t pid)
{
    /* strchr() also finds the zero that stands for "gone". */
    assert_soon(strchr("ZX", state_of(pid)));
}

uint64_t process_cpu_ns(pid_t pid)
{
    clockid_t clock;
    assert_int_equal(clock_getcpuclockid(pid, &clock), 0);
    return sw_clock(clock);
}

/* Counts the descriptors whose target contains `text`. */
static unsigned count_targets(pid_t pid, const char *text)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    assert_non_null(folder);
    unsigned count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char target[256] = "";
        count += readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
                 strstr(target, text);
    }
    if (folder)
        closedir(folder);
    return count;
}

unsigned count_descriptors(pid_t pid)
{
    return count_targets(pid, "");
}

/* Counts the writable shared mappings whose line lacks `text`. */
static unsigned count_mappings(pid_t pid, const char *text)
{
    FILE *file = open_proc(pid, "maps");
    assert_non_null(file);
    unsigned count = 0;
    for (char line[512]; fgets(line, sizeof line, file);)
        count += strstr(line, " rw-s ") && !(text && strstr(line, text));
    fclose(file);
    return count;
}

unsigned count_shared_mappings(pid_t pid)
{
    return count_mappings(pid, NULL);
}

void assert_leaves_no_files(pid_t pid)
{
    assert_int_equal(count_mappings(pid, " /memfd:"), 0);
    assert_int_equal(count_targets(pid, "/dev/shm/"), 0);

    FILE *file = open_proc(pid, "net/unix");
    assert_non_null(file);
    for (char line[512]; fgets(line, sizeof line, file);) {
        char inode[24];
        char name[128];
        char target[48];
        if (sscanf(line, "%*s %*s %*s %*s %*s %*s %23s %127s", inode, name) != 2 ||
            !strstr(name, "sidewire") || name[0] == '@')
            continue;
        snprintf(target, sizeof target, "socket:[%s]", inode);
        assert_int_equal(count_targets(pid, target), 0);
    }
    fclose(file);
}

pid_t worker_pid(sw_worker_t *worker)
{
    sw_worker_info_t info = {.size = sizeof info};
    assert_ok(sw_worker_query(worker, &info));
    return (pid_t)info.pid;
}

bool shell(const char *command)
{
    return system(command) == 0; // NOLINT(cert-env33-c): the commands are the tests' own
}

/* UCX looks for interfaces in /sys, which shows those of the namespace that mounted it. */
bool become_a_new_host(void)
{
    return unshare(CLONE_NEWNET | CLONE_NEWNS) == 0 &&
           mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("sysfs", "/sys", "sysfs", 0, NULL) == 0;
}
