/* What the library would ask of the host. */
#include "system.h"

#include "base/socket.h"
#include "base/system.h"
#include "input.h"

#include <dlfcn.h>
#include <errno.h>
#include <netdb.h>
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

unsigned tampering;

static unsigned short random_state[3];

void system_begin(void)
{
    static bool ready;
    if (!ready) {
        clearenv();
        setenv("SIDEWIRE_SPIN_US", "0", 1);
        sw_raise_file_limit();
        ready = true;
    }
    tampering = 0;
    memset(random_state, 0, sizeof random_state);
    fibers_begin();
    network_begin();
}

void system_end(void)
{
    fibers_end();
}

MOCK(sw_status_t, sw_random, void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)(nrand48(random_state) >> 16);
    return SW_OK;
}

MOCK(int, gethostname, char *name, size_t capacity)
{
    strncpy(name, "here.example", capacity);
    return 0;
}

MOCK(int, getaddrinfo, const char *host, const char *service, const struct addrinfo *hints,
     struct addrinfo **found)
{
    (void)host, (void)service, (void)hints;
    struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    return __real_getaddrinfo("127.0.0.1", NULL, &numeric, found);
}

MOCK(int, socket, int family, int type, int protocol)
{
    errno = EAFNOSUPPORT;
    return family == AF_UNIX ? __real_socket(family, type, protocol) : -1;
}

static const char *our_own(const char *name)
{
    static char own[64];
    snprintf(own, sizeof own, "fuzz/%d/%s", getpid(), name);
    return own;
}

MOCK(sw_status_t, sw_socket_listen, const char *name, int type, int *fd)
{
    return __real_sw_socket_listen(our_own(name), type, fd);
}

MOCK(sw_status_t, sw_socket_connect, const char *name, int type, int *fd)
{
    return __real_sw_socket_connect(our_own(name), type, fd);
}

MOCK(void *, dlopen, const char *path, int flags)
{
    (void)path;
    return __real_dlopen("/dev/null/none", flags); /* for the text of dlerror() */
}

/* An edited worker address may name any process. The sanitizer checks where the bytes would go. */
MOCK(ssize_t, process_vm_readv, pid_t pid, const struct iovec *here, unsigned long count,
     const struct iovec *there, unsigned long their_count, unsigned long flags)
{
    for (unsigned long i = 0; i < count; i++)
        if (here[i].iov_len > 0)
            memset(here[i].iov_base, 0, here[i].iov_len);
    errno = ESRCH;
    return pid == getpid() ? __real_process_vm_readv(pid, here, count, there, their_count, flags)
                           : -1;
}

MOCK(ssize_t, process_vm_writev, void)
{
    errno = EFAULT;
    return -1;
}

MOCK(int, __clone, void)
{
    errno = ENOSYS;
    return -1;
}

MOCK(int, kill, void)
{
    return 0;
}

MOCK(int, sched_setaffinity, void)
{
    return 0;
}
