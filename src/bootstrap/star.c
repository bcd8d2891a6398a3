/* An all-gather through rank 0, for ranks that know only their number and their job's name. */
#include "base/error.h"
#include "base/message.h"
#include "base/socket.h"
#include "base/system.h"
#include "base/util.h"
#include "bootstrap/bootstrap.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    RETRY_MS = 5,
    HELLO_MS = 2000,
    STRAGGLER_MS = 1000, /* after a fault, for the other ranks to come and hear of it */
    GRACE_MS = 2000      /* so that rank 0 times out first, since it knows who is missing */
};

typedef struct {
    uint32_t version, rank, ranks;
} hello_t;

/* Rank 0 sends one before each result. */
typedef struct {
    int32_t status;
    char reason[252];
} verdict_t;

typedef struct {
    sw_failure_t failure; /* after one, the streams are out of step for good */
    size_t count;
    int fds[]; /* at rank 0, by rank; elsewhere, the one to rank 0 */
} star_t;

static sw_status_t move_bytes(int fd, void *bytes, size_t length, bool out, uint32_t rank,
                              sw_deadline_t deadline)
{
    for (size_t done = 0; done < length;) {
        ssize_t moved = out ? send(fd, (char *)bytes + done, length - done, MSG_NOSIGNAL)
                            : recv(fd, (char *)bytes + done, length - done, 0);
        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || errno != EAGAIN)
            return sw_fail(SW_ERR_PEER_LOST, "rank %u has ended, or left the domain", rank);
        else if (!sw_fd_wait(fd, out ? POLLOUT : POLLIN, deadline))
            return sw_fail(SW_ERR_TIMEOUT,
                           "rank %u did not answer in time (see SIDEWIRE_JOIN_TIMEOUT_MS)", rank);
    }
    return SW_OK;
}

static void send_verdict(int fd, sw_status_t status)
{
    verdict_t verdict = {.status = status};
    if (status != SW_OK)
        snprintf(verdict.reason, sizeof verdict.reason, "%.*s", (int)sizeof verdict.reason - 1,
                 sw_error());
    /* It fits the empty socket; and a rank that has gone is noticed by the next step. */
    if (fd >= 0)
        send(fd, &verdict, sizeof verdict, MSG_NOSIGNAL);
}

static sw_status_t read_verdict(int fd, sw_deadline_t deadline)
{
    verdict_t verdict;
    sw_status_t status = move_bytes(fd, &verdict, sizeof verdict, false, 0, deadline);
    if (status != SW_OK || verdict.status == SW_OK)
        return status;
    return sw_fail(sw_foreign_failure(verdict.status), "%.*s", (int)sizeof verdict.reason,
                   verdict.reason);
}

static sw_deadline_t deadline_of(const sw_bootstrap_t *bootstrap)
{
    int64_t timeout_ms = bootstrap->timeout_ms;
    return sw_deadline_ms(timeout_ms < 0 || bootstrap->rank == 0 ? timeout_ms
                                                                 : timeout_ms + GRACE_MS);
}

static sw_status_t gather_at_root(sw_bootstrap_t *bootstrap, const void *mine, uint8_t *all,
                                  size_t length)
{
    star_t *star = bootstrap->state;
    sw_deadline_t deadline = deadline_of(bootstrap);
    sw_status_t status = SW_OK;
    memmove(all, mine, length);
    for (uint32_t rank = 1; rank < bootstrap->ranks && status == SW_OK; rank++)
        status = move_bytes(star->fds[rank], all + rank * length, length, false, rank, deadline);
    for (uint32_t rank = 1; rank < bootstrap->ranks; rank++) {
        send_verdict(star->fds[rank], status);
        if (status == SW_OK)
            move_bytes(star->fds[rank], all, bootstrap->ranks * length, true, rank, deadline);
        else
            sw_close(&star->fds[rank]);
    }
    return status;
}

static sw_status_t gather_at_leaf(sw_bootstrap_t *bootstrap, const void *mine, void *all,
                                  size_t length)
{
    int fd = ((star_t *)bootstrap->state)->fds[0];
    sw_deadline_t deadline = deadline_of(bootstrap);
    /* If this fails, rank 0 may have left the reason. */
    move_bytes(fd, (void *)mine, length, true, 0, deadline);
    sw_status_t status = read_verdict(fd, deadline);
    return status == SW_OK ? move_bytes(fd, all, bootstrap->ranks * length, false, 0, deadline)
                           : status;
}

static sw_status_t star_gather(sw_bootstrap_t *bootstrap, const void *mine, void *all,
                               size_t length)
{
    star_t *star = bootstrap->state;
    if (star->failure.status == SW_OK)
        sw_failure_keep(&star->failure, bootstrap->rank == 0
                                            ? gather_at_root(bootstrap, mine, all, length)
                                            : gather_at_leaf(bootstrap, mine, all, length));
    return sw_failure_raise(&star->failure);
}

static void star_close(sw_bootstrap_t *bootstrap)
{
    star_t *star = bootstrap->state;
    for (size_t i = 0; i < star->count; i++) {
        if (star->fds[i] >= 0)
            shutdown(star->fds[i], SHUT_RDWR); /* for a forked child's copy too */
        sw_close(&star->fds[i]);
    }
    free(star);
}

static sw_status_t check_hello(const sw_bootstrap_t *bootstrap, const hello_t *hello)
{
    const star_t *star = bootstrap->state;
    if (hello->version != SW_PROTOCOL_VERSION)
        return sw_fail(SW_ERR_PROTOCOL, "rank %u speaks protocol version %u, and rank 0 version %d",
                       hello->rank, hello->version, SW_PROTOCOL_VERSION);
    if (hello->ranks != bootstrap->ranks || hello->rank >= hello->ranks)
        return sw_fail(SW_ERR_INVALID, "rank %u says that there are %u ranks, but rank 0 says %u",
                       hello->rank, hello->ranks, bootstrap->ranks);
    if (hello->rank == 0 || star->fds[hello->rank] >= 0)
        return sw_fail(SW_ERR_EXISTS, "two processes claim to be rank %u", hello->rank);
    return SW_OK;
}

static sw_status_t fail_missing(const sw_bootstrap_t *bootstrap, uint32_t arrived)
{
    const star_t *star = bootstrap->state;
    uint32_t rank = 1;
    while (star->fds[rank] >= 0)
        rank++;
    return sw_fail(SW_ERR_TIMEOUT,
                   "rank %u did not join within %" PRId64 " ms (%u of %u are missing; see "
                   "SIDEWIRE_JOIN_TIMEOUT_MS)",
                   rank, bootstrap->timeout_ms, bootstrap->ranks - arrived, bootstrap->ranks);
}

static sw_status_t await_ranks(sw_bootstrap_t *bootstrap, int listener)
{
    star_t *star = bootstrap->state;
    sw_failure_t *failure = &star->failure;
    sw_deadline_t deadline = deadline_of(bootstrap);
    for (uint32_t arrived = 1; arrived < bootstrap->ranks || failure->status != SW_OK;) {
        if (!sw_fd_wait(listener, POLLIN, deadline)) {
            if (failure->status == SW_OK)
                sw_failure_keep(failure, fail_missing(bootstrap, arrived));
            break;
        }
        int fd;
        hello_t hello;
        sw_status_t status = sw_socket_accept(listener, &fd);
        if (status < SW_ERR_AGAIN) {
            sw_failure_keep(failure, status);
            break;
        }
        if (status == SW_OK &&
            move_bytes(fd, &hello, sizeof hello, false, 0, sw_deadline_ms(HELLO_MS)) == SW_OK) {
            if (failure->status == SW_OK)
                sw_failure_keep(failure, check_hello(bootstrap, &hello));
            if (failure->status == SW_OK) {
                star->fds[hello.rank] = fd;
                arrived++;
                continue;
            }
            send_verdict(fd, sw_failure_raise(failure));
            deadline = sw_min(deadline, sw_deadline_ms(STRAGGLER_MS));
        }
        sw_close(&fd);
    }
    return sw_failure_raise(failure);
}

static sw_status_t call_root(sw_bootstrap_t *bootstrap, const char *name)
{
    int *fd = ((star_t *)bootstrap->state)->fds;
    sw_deadline_t deadline = sw_deadline_ms(bootstrap->timeout_ms);
    sw_status_t status;
    while ((status = sw_socket_connect(name, SOCK_STREAM, fd)) == SW_ERR_NOT_FOUND ||
           status == SW_ERR_AGAIN) {
        if (sw_now() >= deadline)
            return sw_fail(SW_ERR_TIMEOUT,
                           "rank 0 did not join within %" PRId64
                           " ms (see SIDEWIRE_JOIN_TIMEOUT_MS)",
                           bootstrap->timeout_ms);
        sw_nap(RETRY_MS * SW_MS);
    }
    hello_t hello = {SW_PROTOCOL_VERSION, bootstrap->rank, bootstrap->ranks};
    if (status == SW_OK)
        status = move_bytes(*fd, &hello, sizeof hello, true, 0, deadline);
    return status == SW_OK ? read_verdict(*fd, sw_deadline_ms(bootstrap->timeout_ms + GRACE_MS))
                           : status;
}

sw_status_t sw_star_open(const char *job, sw_bootstrap_t *bootstrap)
{
    size_t count = bootstrap->rank == 0 ? bootstrap->ranks : 1;
    star_t *star = calloc(1, sizeof *star + count * sizeof star->fds[0]);
    if (!star)
        return sw_fail_memory();
    for (; star->count < count; star->count++)
        star->fds[star->count] = -1;
    bootstrap->state = star;
    bootstrap->allgather = star_gather;
    bootstrap->close = star_close;

    char name[32];
    snprintf(name, sizeof name, "job/%016" PRIx64, sw_hash(job, strlen(job)));
    int listener = -1;
    sw_status_t status =
        bootstrap->rank == 0 ? sw_socket_listen(name, SOCK_STREAM, &listener) : SW_ERR_EXISTS;
    /* A second rank 0 calls the first, which then tells everyone. */
    if (status == SW_ERR_EXISTS)
        return call_root(bootstrap, name);
    if (status != SW_OK)
        return status;

    status = await_ranks(bootstrap, listener);
    /* Before anyone may go on, so that a rank's next join cannot reach this one's listener. */
    shutdown(listener, SHUT_RDWR);
    sw_close(&listener);
    for (size_t rank = 1; rank < count; rank++)
        send_verdict(star->fds[rank], status);
    return status;
}
