#include "base/system.h"

#include "base/error.h"
#include "base/util.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Headers older than Linux 5.3 lack it. Calls that recent have one number on every architecture. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

void sw_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void sw_streams_hold(void)
{
    struct pollfd streams[] = {{.fd = STDIN_FILENO}, {.fd = STDOUT_FILENO}, {.fd = STDERR_FILENO}};
    if (poll(streams, sw_count(streams), 0) <= 0)
        return;
    for (size_t i = 0; i < sw_count(streams); i++) {
        if (!(streams[i].revents & POLLNVAL))
            continue;
        /* It gets the lowest free number, unless another thread has just taken that. */
        int fd = open("/dev/null", (i == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
        if (fd > STDERR_FILENO)
            close(fd);
    }
}

sw_status_t sw_random(void *bytes, size_t length)
{
    ssize_t got;
    do
        got = getrandom(bytes, length, 0);
    while (got < 0 && errno == EINTR);
    return got == (ssize_t)length ? SW_OK : sw_fail_errno("cannot get random bytes");
}

int sw_pidfd(pid_t pid)
{
    static atomic_bool missing; /* valgrind complains at every attempt */
    if (pid <= 0 || missing)
        return -1;
    sw_streams_hold();
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd < 0 && errno == ENOSYS)
        missing = true;
    return fd;
}

bool sw_fd_wait(int fd, short events, sw_deadline_t deadline)
{
    struct pollfd entry = {.fd = fd, .events = events};
    int ready;
    do
        ready = poll(&entry, 1, sw_remaining_ms(deadline));
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

sw_status_t sw_event_create(int *fd)
{
    sw_streams_hold();
    *fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return *fd >= 0 ? SW_OK : sw_fail_errno("cannot create an eventfd");
}

void sw_event_raise(int fd)
{
    eventfd_write(fd, 1);
}

void sw_event_clear(int fd)
{
    eventfd_t count;
    eventfd_read(fd, &count);
}

sw_status_t sw_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg)
{
    enum { LEAST_STACK = 8 << 20, MOST_STACK = 256 << 20 };
    pthread_attr_t attributes;
    size_t stack = 0;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &stack);
    pthread_attr_setstacksize(&attributes, sw_min(sw_max(stack, LEAST_STACK), MOST_STACK));

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, &attributes, run, arg);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (error != 0)
        return sw_fail_start(error, "a thread");
    pthread_setname_np(*thread, name);
    return SW_OK;
}

uint64_t sw_machine_identity(void)
{
    char boot[40] = "";
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, boot, sizeof boot) <= 0)
        gethostname(boot, sizeof boot);
    sw_close(&fd);
    return sw_hash(boot, sizeof boot);
}

uint64_t sw_network_identity(void)
{
    struct stat network = {0};
    stat("/proc/thread-self/ns/net", &network);
    uint64_t parts[] = {sw_machine_identity(), network.st_ino};
    return sw_hash(parts, sizeof parts);
}

uint64_t sw_host_identity(void)
{
    uint64_t parts[] = {sw_network_identity(), geteuid()};
    return sw_hash(parts, sizeof parts);
}

static char library_directory[PATH_MAX];

/* At load time, because the loader may hold a relative path and the program may change directory.
 */
__attribute__((constructor)) static void find_library(void)
{
    Dl_info info;
    if (dladdr(library_directory, &info) && realpath(info.dli_fname, library_directory))
        *strrchr(library_directory, '/') = '\0';
    else
        library_directory[0] = '\0';
}

sw_status_t sw_private_path(const char *name, char *path, size_t capacity)
{
    if (!library_directory[0] ||
        (size_t)snprintf(path, capacity, "%s/sidewire/%s", library_directory, name) >= capacity)
        return sw_fail(SW_ERR_NOT_FOUND, "cannot tell where libsidewire is installed");
    return SW_OK;
}

sw_status_t sw_module_load(const char *name, const char *symbol, void **entry)
{
    char path[PATH_MAX];
    sw_status_t status = sw_private_path(name, path, sizeof path);
    if (status != SW_OK)
        return status;
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    *entry = module ? dlsym(module, symbol) : NULL;
    return *entry ? SW_OK : sw_fail(SW_ERR_UNSUPPORTED, "%s", dlerror());
}

sw_status_t sw_plugin_path(const char *first, char **path)
{
    char own[PATH_MAX];
    sw_status_t status = sw_private_path("plugins", own, sizeof own);
    if (status == SW_OK && asprintf(path, "%s%s%s", first ? first : "", first ? ":" : "", own) < 0)
        return sw_fail_memory();
    return status;
}

void sw_raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
