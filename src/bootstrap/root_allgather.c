/* An all-gather through rank 0, for ranks that know only their number and where rank 0 is. */
#include "base/error.h"
#include "base/socket.h"
#include "base/system.h"
#include "base/util.h"
#include "bootstrap/bootstrap.h"
#include "net/acceptor.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#define MAGIC 0x726174735753u /* "SWstar" */

enum {
    RETRY_MS = 5,
    HELLO_MS = 2000,
    STRAGGLER_MS = 1000, /* after a fault, for the other ranks to come and hear of it */
    GRACE_MS = 2000,     /* so that rank 0 times out first, since it knows who is missing */
    CHUNK = SW_MESSAGE_MAX / 2
};

/* Between rank 0 and another: a local socket, or a connection from another host. Each message on it
 * but the first is a reply, so that rank 0 can give the reason for a failure at any point. */
typedef struct {
    int fd;
    sw_conn_t *conn;
} spoke_t;

typedef struct {
    sw_failure_t failure; /* after one, the spokes are out of step for good */
    uint64_t job;
    size_t count;
    spoke_t spokes[]; /* at rank 0, by rank; elsewhere, the one to rank 0 */
} root_allgather_t;

static bool is_open(const spoke_t *spoke)
{
    return spoke->fd >= 0 || spoke->conn;
}

static void close_spoke(spoke_t *spoke)
{
    if (spoke->fd >= 0)
        shutdown(spoke->fd, SHUT_RDWR); /* for a forked child's copy too */
    sw_close(&spoke->fd);
    sw_conn_close(spoke->conn);
    spoke->conn = NULL;
}

static sw_status_t blame(sw_status_t status, uint32_t rank)
{
    if (status == SW_ERR_CLOSED)
        return sw_fail(SW_ERR_PEER_LOST, "rank %u has ended, or left the domain", rank);
    if (status == SW_ERR_TIMEOUT)
        return sw_fail(status, "rank %u did not answer in time (see SIDEWIRE_JOIN_TIMEOUT_MS)",
                       rank);
    return status == SW_OK ? SW_OK : sw_fail(status, "rank %u is lost: %s", rank, sw_error());
}

static bool is_our_fault(sw_status_t status)
{
    return status == SW_ERR_NO_MEMORY || status == SW_ERR_SYSTEM;
}

/* Frees the message. It fails only for a fault of this process's: a rank that has gone is noticed
 * by the next receive, which may also find its reason. */
static sw_status_t say(spoke_t *spoke, sw_message_t *message, sw_deadline_t deadline)
{
    sw_status_t status = spoke->conn ? sw_conn_send(spoke->conn, message, deadline)
                                     : sw_message_send(spoke->fd, message, deadline);
    sw_message_free(message);
    return is_our_fault(status) ? status : SW_OK;
}

/* It fits the empty socket. */
static sw_status_t send_verdict(spoke_t *spoke, const sw_failure_t *failure)
{
    sw_message_t verdict = {0};
    if (!is_open(spoke))
        return SW_OK;
    sw_reply_begin(&verdict);
    sw_reply_end(&verdict, sw_failure_raise(failure));
    return say(spoke, &verdict, 0);
}

static sw_status_t send_bytes(spoke_t *spoke, const char *bytes, size_t length,
                              sw_deadline_t deadline)
{
    sw_status_t status = SW_OK;
    for (size_t done = 0; done < length && status == SW_OK; done += CHUNK) {
        sw_message_t chunk = {0};
        sw_reply_begin(&chunk);
        sw_add_bytes(&chunk, bytes + done, sw_min(length - done, CHUNK));
        status = say(spoke, &chunk, deadline);
    }
    return status;
}

/* With a length of zero it takes a verdict. */
static sw_status_t receive_bytes(spoke_t *spoke, char *bytes, size_t length, uint32_t rank,
                                 sw_deadline_t deadline)
{
    sw_message_t chunk = {0};
    sw_status_t status;
    size_t done = 0;
    do {
        status = blame(spoke->conn ? sw_conn_receive(spoke->conn, &chunk, deadline)
                                   : sw_message_receive(spoke->fd, &chunk, deadline),
                       rank);
        if (status == SW_OK)
            status = sw_reply_open(&chunk);
        if (status == SW_OK && length > 0) {
            sw_take_exact(&chunk, bytes + done, sw_min(length - done, CHUNK));
            status = blame(sw_message_check(&chunk), rank);
        }
        done += CHUNK;
    } while (done < length && status == SW_OK);
    sw_message_free(&chunk);
    return status;
}

static sw_deadline_t deadline_of(const sw_bootstrap_t *bootstrap)
{
    int64_t timeout_ms = bootstrap->timeout_ms;
    return sw_deadline_ms(timeout_ms < 0 || bootstrap->rank == 0 ? timeout_ms
                                                                 : timeout_ms + GRACE_MS);
}

/* ---- Gathering ---------------------------------------------------------------------------- */

static void gather_at_root(sw_bootstrap_t *bootstrap, const void *mine, char *all, size_t length)
{
    root_allgather_t *allgather = bootstrap->state;
    sw_deadline_t deadline = deadline_of(bootstrap);
    sw_status_t status = SW_OK;
    memmove(all, mine, length);
    for (uint32_t rank = 1; rank < bootstrap->ranks && status == SW_OK; rank++)
        status =
            receive_bytes(&allgather->spokes[rank], all + rank * length, length, rank, deadline);
    for (uint32_t rank = 1; rank < bootstrap->ranks && status == SW_OK; rank++)
        status = send_bytes(&allgather->spokes[rank], all, bootstrap->ranks * length, deadline);
    sw_failure_keep(&allgather->failure, status);
    for (uint32_t rank = 1; rank < bootstrap->ranks && status != SW_OK; rank++) {
        send_verdict(&allgather->spokes[rank], &allgather->failure);
        close_spoke(&allgather->spokes[rank]);
    }
}

static void gather_at_leaf(sw_bootstrap_t *bootstrap, const void *mine, void *all, size_t length)
{
    root_allgather_t *allgather = bootstrap->state;
    sw_deadline_t deadline = deadline_of(bootstrap);
    sw_status_t status = send_bytes(allgather->spokes, mine, length, deadline);
    if (status == SW_OK)
        status = receive_bytes(allgather->spokes, all, bootstrap->ranks * length, 0, deadline);
    sw_failure_keep(&allgather->failure, status);
    if (is_our_fault(status))
        close_spoke(allgather->spokes); /* or rank 0 would wait for this rank */
}

static sw_status_t allgather_run(sw_bootstrap_t *bootstrap, const void *mine, void *all,
                                 size_t length)
{
    root_allgather_t *allgather = bootstrap->state;
    if (allgather->failure.status == SW_OK && bootstrap->rank == 0)
        gather_at_root(bootstrap, mine, all, length);
    else if (allgather->failure.status == SW_OK)
        gather_at_leaf(bootstrap, mine, all, length);
    return sw_failure_raise(&allgather->failure);
}

static void allgather_close(sw_bootstrap_t *bootstrap)
{
    root_allgather_t *allgather = bootstrap->state;
    for (size_t i = 0; i < allgather->count; i++)
        close_spoke(&allgather->spokes[i]);
    free(allgather);
}

/* ---- Meeting: rank 0 ---------------------------------------------------------------------- */

static sw_status_t check_rank(const sw_bootstrap_t *bootstrap, uint64_t rank, uint64_t ranks)
{
    const root_allgather_t *allgather = bootstrap->state;
    if (ranks != bootstrap->ranks || rank >= ranks)
        return sw_fail(SW_ERR_INVALID, "rank %u says that there are %u ranks, but rank 0 says %u",
                       (unsigned)rank, (unsigned)ranks, bootstrap->ranks);
    if (rank == 0 || is_open(&allgather->spokes[rank]))
        return sw_fail(SW_ERR_EXISTS, "two processes claim to be rank %u", (unsigned)rank);
    return SW_OK;
}

/* True if it took the spoke. A caller from another job is no fault of this one's. */
static bool admit(sw_bootstrap_t *bootstrap, spoke_t *spoke, sw_message_t *hello)
{
    root_allgather_t *allgather = bootstrap->state;
    sw_status_t status = sw_greeting_check(hello, MAGIC, "a job's rank 0");
    uint64_t job = sw_take_number(hello);
    uint64_t rank = sw_take_number(hello);
    uint64_t ranks = sw_take_number(hello);
    if (job != allgather->job) {
        sw_failure_t stranger;
        sw_failure_keep(&stranger, status != SW_OK ? status
                                                   : sw_fail(SW_ERR_EXISTS,
                                                             "another job's rank 0 has that port: "
                                                             "set SIDEWIRE_JOIN_PORT"));
        send_verdict(spoke, &stranger);
        return false;
    }
    if (status != SW_OK)
        sw_fail(status, "rank %u cannot join: %s", (unsigned)rank, sw_error());
    if (allgather->failure.status == SW_OK)
        sw_failure_keep(&allgather->failure,
                        status == SW_OK ? check_rank(bootstrap, rank, ranks) : status);
    if (allgather->failure.status != SW_OK) {
        send_verdict(spoke, &allgather->failure);
        return false;
    }
    allgather->spokes[rank] = *spoke;
    if (spoke->conn) {
        bootstrap->proven = sw_conn_pipe(spoke->conn)->local;
        sw_tcp_expire(sw_conn_pipe(spoke->conn), bootstrap->silence_ms);
    }
    return true;
}

static sw_status_t next_caller(int listener, sw_acceptor_t *acceptor, sw_deadline_t deadline,
                               spoke_t *spoke, sw_message_t *hello)
{
    struct pollfd fds[] = {{.fd = listener, .events = POLLIN},
                           {.fd = acceptor ? sw_acceptor_fd(acceptor) : -1, .events = POLLIN}};
    for (;; poll(fds, sw_count(fds), sw_remaining_ms(deadline))) {
        if (acceptor && sw_acceptor_take(acceptor, 0, &spoke->conn, hello) == SW_OK)
            return SW_OK;
        sw_status_t status = sw_socket_accept(listener, &spoke->fd);
        if (status < SW_ERR_AGAIN)
            return status;
        if (status == SW_OK)
            status = sw_message_receive(spoke->fd, hello, sw_deadline_ms(HELLO_MS));
        if (status == SW_OK)
            return SW_OK;
        close_spoke(spoke);
        if (is_our_fault(status))
            return status;
        if (sw_now() >= deadline)
            return SW_ERR_TIMEOUT;
    }
}

static sw_status_t fail_missing(const sw_bootstrap_t *bootstrap, uint32_t arrived,
                                const sw_meeting_t *meeting)
{
    const root_allgather_t *allgather = bootstrap->state;
    uint32_t rank = 1;
    while (is_open(&allgather->spokes[rank]))
        rank++;
    return sw_fail(SW_ERR_TIMEOUT,
                   "rank %u did not join within %" PRId64 " ms (%u of %u are missing; see "
                   "SIDEWIRE_JOIN_TIMEOUT_MS%s)",
                   rank, bootstrap->timeout_ms, bootstrap->ranks - arrived, bootstrap->ranks,
                   meeting->port ? "; other hosts need the same key in SIDEWIRE_KEY_FILE" : "");
}

static void await_ranks(sw_bootstrap_t *bootstrap, const sw_meeting_t *meeting, int listener,
                        sw_acceptor_t *acceptor)
{
    sw_failure_t *failure = &((root_allgather_t *)bootstrap->state)->failure;
    sw_deadline_t deadline = deadline_of(bootstrap);
    sw_message_t hello = {0};
    for (uint32_t arrived = 1; arrived < bootstrap->ranks || failure->status != SW_OK;) {
        if (failure->status != SW_OK)
            deadline = sw_min(deadline, sw_deadline_ms(STRAGGLER_MS));
        spoke_t spoke = {.fd = -1};
        sw_status_t status = next_caller(listener, acceptor, deadline, &spoke, &hello);
        if (status != SW_OK) {
            if (failure->status == SW_OK)
                sw_failure_keep(failure, status == SW_ERR_TIMEOUT
                                             ? fail_missing(bootstrap, arrived, meeting)
                                             : status);
            break;
        }
        if (admit(bootstrap, &spoke, &hello))
            arrived++;
        else
            close_spoke(&spoke);
    }
    sw_message_free(&hello);
}

static sw_status_t open_acceptor(const sw_meeting_t *meeting, sw_acceptor_t **acceptor)
{
    if (!meeting->port || !sw_key_is_set(&meeting->key))
        return SW_OK;
    sw_addresses_t everywhere;
    sw_acceptor_addresses(NULL, meeting->port, &meeting->key, false, &everywhere);
    sw_status_t status = sw_acceptor_open(&sw_tcp, &everywhere, &meeting->key, acceptor);
    return status == SW_OK ? SW_OK
                           : sw_fail(status, "rank 0 %s (see SIDEWIRE_JOIN_PORT)", sw_error());
}

static sw_status_t be_root(sw_bootstrap_t *bootstrap, const sw_meeting_t *meeting, int listener)
{
    root_allgather_t *allgather = bootstrap->state;
    sw_acceptor_t *acceptor = NULL;
    sw_failure_keep(&allgather->failure, open_acceptor(meeting, &acceptor));
    await_ranks(bootstrap, meeting, listener, acceptor);
    /* Before anyone may go on, so that a rank's next join cannot reach this one's listeners. */
    shutdown(listener, SHUT_RDWR);
    sw_close(&listener);
    sw_acceptor_close(acceptor);
    for (size_t rank = 1; rank < allgather->count; rank++) {
        sw_status_t status = send_verdict(&allgather->spokes[rank], &allgather->failure);
        if (allgather->failure.status == SW_OK)
            sw_failure_keep(&allgather->failure, status);
    }
    return sw_failure_raise(&allgather->failure);
}

/* ---- Meeting: the other ranks ------------------------------------------------------------- */

static sw_status_t reach_root(sw_bootstrap_t *bootstrap, const sw_meeting_t *meeting,
                              const char *name, sw_deadline_t deadline)
{
    spoke_t *spoke = ((root_allgather_t *)bootstrap->state)->spokes;
    sw_status_t status;
    if (meeting->master) {
        status = sw_conn_dial(meeting->master, meeting->port, &meeting->key, deadline, deadline,
                              &spoke->conn);
        if (status == SW_OK)
            sw_tcp_expire(sw_conn_pipe(spoke->conn), bootstrap->silence_ms);
    } else {
        while (
            ((status = sw_socket_connect(name, SOCK_SEQPACKET, &spoke->fd)) == SW_ERR_NOT_FOUND ||
             status == SW_ERR_AGAIN) &&
            sw_now() < deadline)
            sw_nap(RETRY_MS * SW_MS);
    }
    if (status == SW_OK || sw_now() < deadline)
        return status;
    return sw_fail(SW_ERR_TIMEOUT,
                   "rank 0 did not join within %" PRId64 " ms (see SIDEWIRE_JOIN_TIMEOUT_MS)%s%s",
                   bootstrap->timeout_ms, meeting->master ? ": " : "",
                   meeting->master ? sw_error() : "");
}

static sw_status_t call_root(sw_bootstrap_t *bootstrap, const sw_meeting_t *meeting,
                             const char *name)
{
    root_allgather_t *allgather = bootstrap->state;
    sw_deadline_t deadline = sw_deadline_ms(bootstrap->timeout_ms);
    sw_status_t status = reach_root(bootstrap, meeting, name, deadline);
    if (status != SW_OK)
        return status;
    sw_message_t hello = sw_greeting(MAGIC);
    sw_add_number(&hello, allgather->job);
    sw_add_number(&hello, bootstrap->rank);
    sw_add_number(&hello, bootstrap->ranks);
    status = say(allgather->spokes, &hello, deadline);
    if (status != SW_OK)
        return status;
    return receive_bytes(allgather->spokes, NULL, 0, 0,
                         sw_deadline_ms(bootstrap->timeout_ms + GRACE_MS));
}

sw_status_t sw_root_allgather_open(const sw_meeting_t *meeting, sw_bootstrap_t *bootstrap)
{
    size_t count = bootstrap->rank == 0 ? bootstrap->ranks : 1;
    root_allgather_t *allgather =
        calloc(1, sizeof *allgather + count * sizeof allgather->spokes[0]);
    if (!allgather)
        return sw_fail_memory();
    for (; allgather->count < count; allgather->count++)
        allgather->spokes[allgather->count].fd = -1;
    allgather->job = sw_hash(meeting->job, strlen(meeting->job));
    bootstrap->state = allgather;
    bootstrap->allgather = allgather_run;
    bootstrap->close = allgather_close;

    char name[32];
    snprintf(name, sizeof name, "job/%016" PRIx64, allgather->job);
    int listener = -1;
    sw_status_t status = bootstrap->rank == 0 && !meeting->master
                             ? sw_socket_listen(name, SOCK_SEQPACKET, &listener)
                             : SW_ERR_EXISTS;
    /* A second rank 0 calls the first, which then tells everyone. */
    if (status == SW_ERR_EXISTS)
        return call_root(bootstrap, meeting, name);
    return status == SW_OK ? be_root(bootstrap, meeting, listener) : status;
}
