/* Preloaded into a program, its service and its workers: fails one allocation or system call of
 * those that libsidewire makes. */
#include "inject.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

static injection_t *injection;
static const char *library_start, *library_end;

static bool is_due(const char *caller, const char *name)
{
    if (!injection || caller < library_start || caller >= library_end ||
        injection->countdown <= 0 || --injection->countdown != 0)
        return false;
    memcpy(injection->failed, name, strlen(name) + 1);
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
#define FAILING_IF(condition, type, name, failure, parameters, arguments)                          \
    __attribute__((visibility("default"))) type name parameters                                    \
    {                                                                                              \
        static type(*real) parameters;                                                             \
        if (!real)                                                                                 \
            real = (type(*) parameters)dlsym(RTLD_NEXT, #name);                                    \
        return (condition) && is_due(__builtin_return_address(0), #name) ? failure                 \
                                                                         : real arguments;         \
    }
#define FAILING(...) FAILING_IF(true, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)

/* clang-format off */
FAILING(void *, malloc, NULL, (size_t a), (a))
FAILING(void *, calloc, NULL, (size_t a, size_t b), (a, b))
FAILING(void *, realloc, NULL, (void *a, size_t b), (a, b))
FAILING(void *, reallocarray, NULL, (void *a, size_t b, size_t c), (a, b, c))
FAILING(void *, aligned_alloc, NULL, (size_t a, size_t b), (a, b))
FAILING(char *, strdup, NULL, (const char *a), (a))
FAILING(void *, mmap, MAP_FAILED, (void *a, size_t b, int c, int d, int e, off_t f), (a, b, c, d, e, f))
FAILING(int, memfd_create, -1, (const char *a, unsigned b), (a, b))
FAILING(int, ftruncate, -1, (int a, off_t b), (a, b))
FAILING(int, eventfd, -1, (unsigned a, int b), (a, b))
FAILING(int, signalfd, -1, (int a, const sigset_t *b, int c), (a, b, c))
FAILING(int, timerfd_create, -1, (int a, int b), (a, b))
FAILING(int, epoll_create1, -1, (int a), (a))
FAILING_IF(b != EPOLL_CTL_DEL, int, epoll_ctl, -1, (int a, int b, int c, struct epoll_event *d), (a, b, c, d))
FAILING(int, socket, -1, (int a, int b, int c), (a, b, c))
FAILING(int, socketpair, -1, (int a, int b, int c, int d[2]), (a, b, c, d))
FAILING(int, bind, -1, (int a, __CONST_SOCKADDR_ARG b, socklen_t c), (a, b, c))
FAILING(int, listen, -1, (int a, int b), (a, b))
FAILING(int, connect, -1, (int a, __CONST_SOCKADDR_ARG b, socklen_t c), (a, b, c))
FAILING(int, accept4, -1, (int a, __SOCKADDR_ARG b, socklen_t *c, int d), (a, b, c, d))
FAILING(ssize_t, sendmsg, -1, (int a, const struct msghdr *b, int c), (a, b, c))
FAILING(ssize_t, recvmsg, -1, (int a, struct msghdr *b, int c), (a, b, c))
FAILING(ssize_t, getrandom, -1, (void *a, size_t b, unsigned c), (a, b, c))
FAILING(int, pthread_create, ENOMEM, (pthread_t *a, const pthread_attr_t *b, void *(*c)(void *), void *d), (a, b, c, d))
FAILING(int, posix_spawn, ENOMEM, (pid_t *a, const char *b, const posix_spawn_file_actions_t *c, const posix_spawnattr_t *d, char *const e[], char *const f[]), (a, b, c, d, e, f))
/* clang-format on */

static int note_library(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    (void)context;
    for (int i = 0; strstr(object->dlpi_name, "/libsidewire.so") && i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_LOAD && (object->dlpi_phdr[i].p_flags & PF_X)) {
            library_start = (const char *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
            library_end = library_start + object->dlpi_phdr[i].p_memsz;
        }
    }
    return library_start != NULL;
}

__attribute__((constructor)) static void attach(void)
{
    const char *path = getenv(INJECTION_VARIABLE);
    if (!path || !dl_iterate_phdr(note_library, NULL))
        return;
    int file = open(path, O_RDWR | O_CLOEXEC);
    void *shared = mmap(NULL, sizeof *injection, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    injection = shared == MAP_FAILED ? NULL : shared;
    close(file);
}
