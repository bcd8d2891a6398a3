/* An all-gather through rank 0, for ranks that know only their number and where rank 0 is.
 *
 * In a large job the first of a run of ranks on one host relays for the others, so that no rank
 * needs a descriptor for every other. Rank 0 and the relays are hubs. */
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
    CHUNK = SW_MESSAGE_MAX / 2,
    FAN_OUT = 64,
    NAME_BYTES = 40
};

/* Between a hub and another rank: a local socket, or a connection from another host. Each message
 * on it but the first is a reply, so that either end can give the reason for a failure at any
 * point. */
typedef struct {
    int fd;
    sw_conn_t *conn;
    uint32_t rank, count; /* at its other end, and how many from there on that rank speaks for */
} spoke_t;

typedef struct {
    sw_failure_t failure; /* after one, the spokes are out of step for good */
    uint64_t job;
    uint32_t count;   /* of the ranks that this one speaks for, starting with itself */
    spoke_t spokes[]; /* one for each of those; in this rank's own place, the one to its hub */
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

static sw_status_t blame(sw_status_t status, const spoke_t *spoke)
{
    if (status == SW_ERR_CLOSED)
        return sw_fail(SW_ERR_PEER_LOST, "rank %u has ended, or left the domain", spoke->rank);
    if (status == SW_ERR_TIMEOUT && spoke->count > 1)
        return sw_fail(
            status, "one of ranks %u to %u did not answer in time (see SIDEWIRE_JOIN_TIMEOUT_MS)",
            spoke->rank, spoke->rank + spoke->count - 1);
    if (status == SW_ERR_TIMEOUT)
        return sw_fail(status, "rank %u did not answer in time (see SIDEWIRE_JOIN_TIMEOUT_MS)",
                       spoke->rank);
    return status == SW_OK ? SW_OK
                           : sw_fail(status, "rank %u is lost: %s", spoke->rank, sw_error());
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

/* While the ranks meet their sockets are empty, so a verdict needs no time to wait for room. */
static sw_status_t send_verdict(spoke_t *spoke, const sw_failure_t *failure, sw_deadline_t deadline)
{
    sw_message_t verdict = {0};
    if (!is_open(spoke))
        return SW_OK;
    sw_reply_begin(&verdict);
    sw_reply_end(&verdict, sw_failure_raise(failure));
    return say(spoke, &verdict, deadline);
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
static sw_status_t receive_bytes(spoke_t *spoke, char *bytes, size_t length, sw_deadline_t deadline)
{
    sw_message_t chunk = {0};
    sw_status_t status;
    size_t done = 0;
    do {
        status = blame(spoke->conn ? sw_conn_receive(spoke->conn, &chunk, deadline)
                                   : sw_message_receive(spoke->fd, &chunk, deadline),
                       spoke);
        if (status == SW_OK)
            status = sw_reply_open(&chunk);
        if (status == SW_OK && length > 0) {
            sw_take_exact(&chunk, bytes + done, sw_min(length - done, CHUNK));
            status = blame(sw_message_check(&chunk), spoke);
        }
        done += CHUNK;
    } while (done < length && status == SW_OK);
    sw_message_free(&chunk);
    return status;
}

/* Whoever waits for a hub allows it time to find out who is missing. */
static sw_deadline_t deadline_of(const sw_bootstrap_t *bootstrap, unsigned grace_ms)
{
    return sw_deadline_ms(bootstrap->timeout_ms < 0 ? -1 : bootstrap->timeout_ms + grace_ms);
}

/* ---- Gathering ---------------------------------------------------------------------------- */

static sw_status_t gather(sw_bootstrap_t *bootstrap, const void *mine, char *all, size_t length,
                          sw_deadline_t deadline)
{
    root_allgather_t *allgather = bootstrap->state;
    spoke_t *hub = allgather->spokes;
    spoke_t *end = hub + allgather->count;
    sw_status_t status = SW_OK;
    char *ours = memmove(all + bootstrap->rank * length, mine, length);
    for (spoke_t *spoke = hub + 1; spoke < end && status == SW_OK; spoke += spoke->count)
        status = receive_bytes(spoke, all + spoke->rank * length, spoke->count * length, deadline);
    if (status == SW_OK && bootstrap->rank != 0) {
        deadline = deadline_of(bootstrap, GRACE_MS);
        status = send_bytes(hub, ours, allgather->count * length, deadline);
        if (status == SW_OK)
            status = receive_bytes(hub, all, bootstrap->ranks * length, deadline);
    }
    for (spoke_t *spoke = hub + 1; spoke < end && status == SW_OK; spoke += spoke->count)
        status = send_bytes(spoke, all, bootstrap->ranks * length, deadline);
    return status;
}

static bool has_room(const spoke_t *spoke)
{
    return sw_fd_wait(spoke->conn ? sw_conn_pipe(spoke->conn)->fd : spoke->fd, POLLOUT, 0);
}

static void dismiss(spoke_t *spoke, const sw_failure_t *failure, sw_deadline_t deadline)
{
    send_verdict(spoke, failure, deadline);
    close_spoke(spoke);
}

/* In both directions, or somebody would go on waiting for this rank. Ranks that are still reading
 * the previous result hear last, so that they hold up no other. */
static void spread_failure(root_allgather_t *allgather, sw_deadline_t deadline)
{
    spoke_t *end = allgather->spokes + allgather->count;
    for (spoke_t *spoke = allgather->spokes; spoke < end; spoke++)
        if (is_open(spoke) && has_room(spoke))
            dismiss(spoke, &allgather->failure, deadline);
    for (spoke_t *spoke = allgather->spokes; spoke < end; spoke++)
        dismiss(spoke, &allgather->failure, deadline);
}

static sw_status_t allgather_run(sw_bootstrap_t *bootstrap, const void *mine, void *all,
                                 size_t length)
{
    root_allgather_t *allgather = bootstrap->state;
    sw_deadline_t deadline = deadline_of(bootstrap, 0);
    if (allgather->failure.status == SW_OK)
        sw_failure_keep(&allgather->failure, gather(bootstrap, mine, all, length, deadline));
    if (allgather->failure.status != SW_OK)
        spread_failure(allgather, deadline);
    return sw_failure_raise(&allgather->failure);
}

static void allgather_close(sw_bootstrap_t *bootstrap)
{
    root_allgather_t *allgather = bootstrap->state;
    for (size_t i = 0; i < allgather->count; i++)
        close_spoke(&allgather->spokes[i]);
    free(allgather);
}

/* ---- Meeting: as a hub -------------------------------------------------------------------- */

static void note_failure(root_allgather_t *allgather, sw_status_t status)
{
    if (allgather->failure.status == SW_OK)
        sw_failure_keep(&allgather->failure, status);
}

static sw_status_t check_rank(const sw_bootstrap_t *bootstrap, uint64_t rank, uint64_t count,
                              uint64_t ranks)
{
    const root_allgather_t *allgather = bootstrap->state;
    if (ranks != bootstrap->ranks || rank >= ranks)
        return sw_fail(SW_ERR_INVALID, "rank %u says that there are %u ranks, but rank %u says %u",
                       (unsigned)rank, (unsigned)ranks, bootstrap->rank, bootstrap->ranks);
    if (count == 0 || !sw_within(rank - bootstrap->rank, count, allgather->count))
        return sw_fail(SW_ERR_INVALID, "ranks %u and %u disagree on which ranks share a host",
                       (unsigned)rank, bootstrap->rank);
    for (uint64_t each = rank; each < rank + count; each++)
        if (each == bootstrap->rank || allgather->spokes[each - bootstrap->rank].count)
            return sw_fail(SW_ERR_EXISTS, "two processes claim to be rank %u", (unsigned)each);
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
    uint64_t count = sw_take_number(hello);
    if (job != allgather->job) {
        sw_failure_t stranger;
        sw_failure_keep(&stranger, status != SW_OK ? status
                                                   : sw_fail(SW_ERR_EXISTS,
                                                             "another job's rank 0 has that port: "
                                                             "set SIDEWIRE_JOIN_PORT"));
        send_verdict(spoke, &stranger, 0);
        return false;
    }
    if (status != SW_OK)
        sw_fail(status, "rank %u cannot join: %s", (unsigned)rank, sw_error());
    note_failure(allgather, status == SW_OK ? check_rank(bootstrap, rank, count, ranks) : status);
    if (allgather->failure.status != SW_OK) {
        send_verdict(spoke, &allgather->failure, 0);
        return false;
    }
    spoke->rank = (uint32_t)rank;
    spoke->count = (uint32_t)count;
    spoke_t *places = &allgather->spokes[rank - bootstrap->rank];
    for (uint32_t i = 1; i < count; i++)
        places[i].count = 1; /* taken */
    places[0] = *spoke;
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
    uint32_t place = 1;
    while (allgather->spokes[place].count)
        place++;
    return sw_fail(SW_ERR_TIMEOUT,
                   "rank %u did not join within %" PRId64 " ms (%u of %u are missing; see "
                   "SIDEWIRE_JOIN_TIMEOUT_MS%s)",
                   bootstrap->rank + place, bootstrap->timeout_ms, allgather->count - arrived,
                   allgather->count, meeting->hint && bootstrap->rank == 0 ? meeting->hint : "");
}

static void await_ranks(sw_bootstrap_t *bootstrap, const sw_meeting_t *meeting, int listener,
                        sw_acceptor_t *acceptor)
{
    root_allgather_t *allgather = bootstrap->state;
    sw_failure_t *failure = &allgather->failure;
    sw_deadline_t deadline = deadline_of(bootstrap, 0);
    sw_message_t hello = {0};
    for (uint32_t arrived = 1; arrived < allgather->count || failure->status != SW_OK;) {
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
            arrived += spoke.count;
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

/* ---- Meeting: calling a hub --------------------------------------------------------------- */

static void name_socket(const root_allgather_t *allgather, uint32_t hub, char name[NAME_BYTES])
{
    snprintf(name, NAME_BYTES, "job/%016" PRIx64 "/%u", allgather->job, hub);
}

static sw_status_t reach_hub(sw_bootstrap_t *bootstrap, const sw_meeting_t *meeting, spoke_t *spoke,
                             sw_deadline_t deadline)
{
    bool far = spoke->rank == 0 && *meeting->master;
    sw_status_t status;
    if (far) {
        status = sw_conn_dial(meeting->master, meeting->port, &meeting->key, deadline, deadline,
                              &spoke->conn);
        if (status == SW_OK)
            sw_tcp_expire(sw_conn_pipe(spoke->conn), bootstrap->silence_ms);
    } else {
        char name[NAME_BYTES];
        name_socket(bootstrap->state, spoke->rank, name);
        while (
            ((status = sw_socket_connect(name, SOCK_SEQPACKET, &spoke->fd)) == SW_ERR_NOT_FOUND ||
             status == SW_ERR_AGAIN) &&
            sw_now() < deadline)
            sw_nap(RETRY_MS * SW_MS);
    }
    if (status == SW_OK || sw_now() < deadline)
        return status;
    return sw_fail(SW_ERR_TIMEOUT,
                   "rank %u did not join within %" PRId64 " ms (see SIDEWIRE_JOIN_TIMEOUT_MS)%s%s",
                   spoke->rank, bootstrap->timeout_ms, far ? ": " : "", far ? sw_error() : "");
}

static sw_status_t call_hub(sw_bootstrap_t *bootstrap, const sw_meeting_t *meeting, uint32_t hub)
{
    root_allgather_t *allgather = bootstrap->state;
    sw_deadline_t deadline = deadline_of(bootstrap, 0);
    allgather->spokes[0].rank = hub;
    sw_status_t status = reach_hub(bootstrap, meeting, allgather->spokes, deadline);
    if (status != SW_OK)
        return status;
    sw_message_t hello = sw_greeting(MAGIC);
    sw_add_number(&hello, allgather->job);
    sw_add_number(&hello, bootstrap->rank);
    sw_add_number(&hello, bootstrap->ranks);
    sw_add_number(&hello, allgather->count);
    return say(allgather->spokes, &hello, deadline);
}

static sw_status_t hear_verdict(sw_bootstrap_t *bootstrap, spoke_t *spoke, unsigned grace_ms)
{
    return receive_bytes(spoke, NULL, 0, deadline_of(bootstrap, grace_ms));
}

/* ---- Meeting ------------------------------------------------------------------------------ */

/* A relay calls rank 0 before it waits for its own ranks, and reports on those afterwards, so that
 * it is not taken for the missing one. */
static sw_status_t be_hub(sw_bootstrap_t *bootstrap, const sw_meeting_t *meeting, int listener)
{
    root_allgather_t *allgather = bootstrap->state;
    sw_failure_t *failure = &allgather->failure;
    spoke_t *hub = allgather->spokes;
    spoke_t *end = hub + allgather->count;
    sw_acceptor_t *acceptor = NULL;
    note_failure(allgather, bootstrap->rank == 0 ? open_acceptor(meeting, &acceptor)
                                                 : call_hub(bootstrap, meeting, 0));
    await_ranks(bootstrap, meeting, listener, acceptor);
    /* Before anyone may go on, so that a rank's next join cannot reach this one's listeners. */
    shutdown(listener, SHUT_RDWR);
    sw_close(&listener);
    sw_acceptor_close(acceptor);

    for (spoke_t *spoke = hub + 1; spoke < end && failure->status == SW_OK; spoke += spoke->count)
        if (spoke->count > 1)
            note_failure(allgather, hear_verdict(bootstrap, spoke, GRACE_MS / 2));
    note_failure(allgather, send_verdict(hub, failure, 0));
    if (bootstrap->rank != 0 && failure->status == SW_OK)
        note_failure(allgather, hear_verdict(bootstrap, hub, GRACE_MS));
    for (spoke_t *spoke = hub + 1; spoke < end; spoke++)
        note_failure(allgather, send_verdict(spoke, failure, 0));
    return sw_failure_raise(failure);
}

/* The run of ranks that this one is in, if they share a hub; otherwise the whole job. */
static void find_run(const sw_meeting_t *meeting, const sw_bootstrap_t *bootstrap, uint32_t *first,
                     uint32_t *count)
{
    *first = meeting->port ? meeting->host_first : bootstrap->rank / FAN_OUT * FAN_OUT;
    *count =
        (uint32_t)sw_min(meeting->port ? meeting->host_ranks : FAN_OUT, bootstrap->ranks - *first);
    if (*first == 0 || *count == 1 || bootstrap->ranks <= FAN_OUT) {
        *first = 0;
        *count = bootstrap->ranks;
    }
}

sw_status_t sw_root_allgather_open(const sw_meeting_t *meeting, sw_bootstrap_t *bootstrap)
{
    uint32_t first;
    uint32_t count;
    find_run(meeting, bootstrap, &first, &count);
    count = bootstrap->rank == first ? count : 1;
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

    char name[NAME_BYTES];
    name_socket(allgather, first, name);
    int listener = -1;
    sw_status_t status = bootstrap->rank == first
                             ? sw_socket_listen(name, SOCK_SEQPACKET, &listener)
                             : SW_ERR_EXISTS;
    /* A second claimant to a hub's rank calls the first, which then tells everyone. */
    if (status != SW_ERR_EXISTS)
        return status == SW_OK ? be_hub(bootstrap, meeting, listener) : status;
    status = call_hub(bootstrap, meeting, first);
    return status == SW_OK ? hear_verdict(bootstrap, allgather->spokes, GRACE_MS) : status;
}
