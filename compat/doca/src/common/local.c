/* Peers between this user's processes on one machine. */
#include "common/local.h"

#include "base/clock.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A socket that `attach`, which is bind() or connect(), has accepted; or -1 with errno. */
static int open_socket(const char *name, __typeof__(bind) *attach)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
                          "sidewire-doca/%u/%.*s", geteuid(), SD_LOCAL_NAME - 1, name);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 ||
        attach(fd, (struct sockaddr *)&address,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length)) == 0)
        return fd;
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

/* Anybody can take or call an abstract name, and a peer descriptor holds a secret. */
static bool is_own_user(int fd)
{
    struct ucred other;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &other, &(socklen_t){sizeof other}) == 0 &&
           other.uid == geteuid();
}

doca_error_t sd_local_listen(const char *name, int *listener)
{
    int fd = open_socket(name, bind);
    if (fd >= 0 && listen(fd, SOMAXCONN) == 0) {
        *listener = fd;
        return DOCA_SUCCESS;
    }
    doca_error_t error =
        errno == EADDRINUSE ? DOCA_ERROR_ALREADY_EXIST : DOCA_ERROR_OPERATING_SYSTEM;
    sd_log(DOCA_LOG_LEVEL_ERROR, "cannot listen as %s: %m", name);
    if (fd >= 0)
        close(fd);
    return error;
}

static doca_error_t answer(int fd, sw_worker_t *worker, sw_peer_t *peer)
{
    if (!is_own_user(fd))
        return sd_fail(DOCA_ERROR_NOT_PERMITTED, "another user's process called");
    if (!worker)
        return sd_fail(DOCA_ERROR_FULL, "there is no room for another connection");
    sw_peer_desc_t desc;
    doca_error_t error = sd_check(sw_peer_create(worker, NULL, peer, &desc));
    if (error || send(fd, &desc, sizeof desc, MSG_NOSIGNAL) == sizeof desc)
        return error;
    sd_log(DOCA_LOG_LEVEL_INFO, "a caller has given up: %m");
    sw_peer_close(worker, *peer);
    return DOCA_ERROR_CONNECTION_ABORTED;
}

doca_error_t sd_local_admit(int listener, sw_worker_t *worker, sw_peer_t *peer)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return errno == EAGAIN ? DOCA_ERROR_AGAIN
                               : sd_fail(DOCA_ERROR_OPERATING_SYSTEM, "cannot accept a caller: %m");
    doca_error_t error = answer(fd, worker, peer);
    close(fd);
    return error;
}

doca_error_t sd_local_dial(const char *name, unsigned retry_ms, int *caller)
{
    sw_deadline_t end = sw_deadline_ms(retry_ms);
    int fd;
    while ((fd = open_socket(name, connect)) < 0 && (errno == ECONNREFUSED || errno == EAGAIN) &&
           sw_now() < end)
        sw_nap(10 * SW_MS);
    if (fd < 0)
        return sd_fail(DOCA_ERROR_CONNECTION_ABORTED,
                       "cannot reach %s, which must be this user's process on this machine: %m",
                       name);
    if (!is_own_user(fd)) {
        close(fd);
        return sd_fail(DOCA_ERROR_NOT_PERMITTED, "%s is another user's process", name);
    }
    *caller = fd;
    return DOCA_SUCCESS;
}

doca_error_t sd_local_join(int caller, sw_worker_t *worker, sw_peer_t *out)
{
    sw_peer_desc_t theirs;
    ssize_t length = recv(caller, &theirs, sizeof theirs, 0);
    if (length < 0 && errno == EAGAIN)
        return DOCA_ERROR_AGAIN;
    if (length != sizeof theirs)
        return sd_fail(DOCA_ERROR_CONNECTION_ABORTED,
                       "the other process ended, or had no room for this one");
    sw_peer_t peer;
    doca_error_t error = sd_check(sw_peer_create(worker, NULL, &peer, &(sw_peer_desc_t){0}));
    if (error)
        return error;
    error = sd_check(sw_peer_connect(worker, peer, &theirs));
    if (error)
        sw_peer_close(worker, peer);
    else
        *out = peer;
    return error;
}
