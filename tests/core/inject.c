/* Preloaded into a program, its service and its workers: fails one allocation or system call of
 * those that libsidewire makes. */
#include "inject.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <link.h>
#include <netdb.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <unistd.h>

static injection_t *injection;

/* The code of the library, and of its module for UCX once that is loaded. */
static struct {
    const char *name;
    const char *_Atomic start, *_Atomic end;
} ours[] = {{.name = "/libsidewire.so"}, {.name = "/link-ucx.so"}};

static int note_code(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size, (void)context;
    for (size_t which = 0; which < sizeof ours / sizeof *ours; which++) {
        for (int i = 0; strstr(object->dlpi_name, ours[which].name) && i < object->dlpi_phnum;
             i++) {
            if (object->dlpi_phdr[i].p_type == PT_LOAD && (object->dlpi_phdr[i].p_flags & PF_X)) {
                ours[which].start = (char *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
                ours[which].end = ours[which].start + object->dlpi_phdr[i].p_memsz;
            }
        }
    }
    return 0;
}

static bool is_due(const char *caller, const char *name)
{
    bool from_us = false;
    for (size_t i = 0; i < sizeof ours / sizeof *ours; i++)
        from_us |= caller < ours[i].end && caller >= ours[i].start;
    if (!from_us || !injection || injection->countdown <= 0 ||
        (injection->only && injection->only != getpid()) || --injection->countdown != 0)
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
/* For a variadic function, which is passed one more word whether it was given or not. */
#define FAILING_WITH_WORD(condition, name, first, second)                                          \
    __attribute__((visibility("default"))) int name(first a, second b, ...)                        \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, b);                                                                         \
        long word = va_arg(rest, long);                                                            \
        va_end(rest);                                                                              \
        return (condition) && is_due(__builtin_return_address(0), #name)                           \
                   ? -1                                                                            \
                   : ((int (*)(first, second, ...))dlsym(RTLD_NEXT, #name))(a, b, word);           \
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
FAILING(char *, strndup, NULL, (const char *a, size_t b), (a, b))
FAILING(void *, SSL_new, NULL, (void *a), (a))
FAILING(void *, SSL_SESSION_new, NULL, (void), ())
FAILING(void *, BIO_new, NULL, (const void *a), (a))
FAILING(FILE *, fopen, NULL, (const char *a, const char *b), (a, b))
FAILING_WITH_WORD(true, open, const char *, int)
FAILING_WITH_WORD(b != F_SETFD, fcntl, int, int)
FAILING(int, fstat, -1, (int a, struct stat *b), (a, b))
FAILING(int, msync, -1, (void *a, size_t b, int c), (a, b, c))
FAILING(int, getifaddrs, -1, (struct ifaddrs **a), (a))
FAILING(int, getaddrinfo, EAI_MEMORY, (const char *a, const char *b, const struct addrinfo *c, struct addrinfo **d), (a, b, c, d))
FAILING(int, sched_setaffinity, -1, (pid_t a, size_t b, const cpu_set_t *c), (a, b, c))
FAILING(int, setsockopt, -1, (int a, int b, int c, const void *d, socklen_t e), (a, b, c, d, e))
FAILING(int, getsockname, -1, (int a, __SOCKADDR_ARG b, socklen_t *c), (a, b, c))
FAILING(ssize_t, recv, -1, (int a, void *b, size_t c, int d), (a, b, c, d))
FAILING_IF(c > 1, ssize_t, send, -1, (int a, const void *b, size_t c, int d), (a, b, c, d))
FAILING(ssize_t, process_vm_readv, -1, (pid_t a, const struct iovec *b, unsigned long c, const struct iovec *d, unsigned long e, unsigned long f), (a, b, c, d, e, f))
FAILING(pid_t, fork, -1, (void), ())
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
FAILING(int, __clone, -1, (int (*a)(void *), void *b, int c, void *d), (a, b, c, d))
/* clang-format on */

__attribute__((visibility("default"))) int asprintf(char **text, const char *format, ...)
{
    va_list rest;
    va_start(rest, format);
    int length = is_due(__builtin_return_address(0), __func__) ? -1 : vasprintf(text, format, rest);
    va_end(rest);
    return length;
}

/* A file that cannot be there leaves a reason for dlerror(). */
__attribute__((visibility("default"))) void *dlopen(const char *path, int flags)
{
    void *(*real)(const char *, int) = (void *(*)(const char *, int))dlsym(RTLD_NEXT, __func__);
    void *module =
        real(is_due(__builtin_return_address(0), __func__) ? "/dev/null/x" : path, flags);
    dl_iterate_phdr(note_code, NULL);
    return module;
}

__attribute__((constructor)) static void attach(void)
{
    const char *path = getenv(INJECTION_VARIABLE);
    dl_iterate_phdr(note_code, NULL);
    if (!path || !ours[0].end)
        return;
    int file = open(path, O_RDWR | O_CLOEXEC);
    void *shared = mmap(NULL, sizeof *injection, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    injection = shared == MAP_FAILED ? NULL : shared;
    close(file);
}
