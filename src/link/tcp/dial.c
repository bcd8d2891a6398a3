/* An outgoing link's beginning and end. */
#include "base/system.h"
#include "link/tcp/tcp.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>

#ifndef SO_BUF_LOCK
#define SO_BUF_LOCK 72 /* Linux 5.14 */
#endif

enum {
    NO_SOCKET_MS = 3000,   /* for the program to close a descriptor, if it has none left */
    LAST_FRAMES_MS = 2000, /* for more of a lost peer's frames, which a retransmission may delay */
    EARLY_BYTES = 48 * 1024, /* within TCP's first window, so that they need no reader */
    SEND_BUFFER = 208 * 1024 /* the most that Linux allows by default */
};

static sw_tcp_out_t *out_of(const sw_link_t *base)
{
    return sw_container(base, sw_tcp_out_t, base);
}

static void drop_socket(sw_tcp_out_t *out)
{
    if (out->socket.fd >= 0)
        shutdown(out->socket.fd, SHUT_WR); /* for a forked child's copy too */
    sw_poller_drop(&sw_tcp_of(&out->base)->poller, &out->socket);
}

static void wait_in(sw_tcp_out_t *out, unsigned state)
{
    sw_tcp_t *tcp = sw_tcp_of(&out->base);
    out->state = state;
    out->ticks = 0;
    sw_list_enlist(&tcp->waiting, &out->node);
    tcp->polls = 0;
    sw_tcp_tick_soon(tcp);
}

/* ---- Failing ------------------------------------------------------------------------------ */

void sw_tcp_out_fail(sw_tcp_out_t *out, sw_status_t status)
{
    if (out->state == SW_TCP_FAILED)
        return;
    out->status = status;
    out->reason = strdup(sw_error());
    out->room = 0;
    drop_socket(out);
    wait_in(out, SW_TCP_FAILED);
    sw_tcp_of(&out->base)->failures = true;
    sw_tcp_in_resume(out->in);
}

static void explain_end(sw_tcp_out_t *out, int error)
{
    const char *name = out->base.transport->name;
    char there[SW_ADDRESS_TEXT];
    char here[SW_ADDRESS_TEXT];
    sw_address_text(&out->address, there);
    sw_address_host(&sw_tcp_of(&out->base)->address.address, here);
    sw_status_t status = SW_ERR_PEER_LOST;
    errno = error;
    /* A verdict is not authenticated, and a refusal may be taken for a rank's orderly leaving. An
     * end that has finished the handshake has admitted the link, so that one would be forged. */
    if (out->verdict == SW_TCP_REFUSED && !(out->session && out->session->tls.secured))
        status = sw_fail(SW_ERR_REFUSED, "it refused the link");
    else if (out->verdict == SW_TCP_DROPPED)
        sw_fail(status, "it has dropped this end");
    else if (out->verdict == SW_TCP_NO_FILES)
        sw_fail(status, "it has run out of descriptors (raise its limit with `ulimit -n`)");
    else if (out->state != SW_TCP_OPEN)
        sw_fail_errno("the link over %s failed: cannot connect from %s to %s", name, here, there);
    else if (error == 0 || error == ECONNRESET || error == EPIPE)
        sw_fail(status, "the link over %s failed: the connection was closed", name);
    else
        sw_fail_errno("the link over %s to %s failed", name, there);
    sw_tcp_out_fail(out, status);
}

/* Not while frames are still coming from the peer: the two sockets end in any order. */
void sw_tcp_out_report(sw_tcp_out_t *out)
{
    sw_tcp_t *tcp = sw_tcp_of(&out->base);
    if (out->state != SW_TCP_FAILED)
        return;
    if (out->in && !out->in->ended && out->status == SW_ERR_PEER_LOST &&
        out->ticks < LAST_FRAMES_MS / SW_TCP_TICK_MS)
        return;
    sw_list_remove(&out->node);
    if (out->status == SW_ERR_REFUSED)
        tcp->credentials.refused(out->base.owner);
    else
        tcp->events.lost(out->base.owner,
                         sw_fail(out->status, "%s", out->reason ?: "its link failed"));
}

/* ---- What comes back ---------------------------------------------------------------------- */

static void shake_hands(sw_tcp_out_t *out, const uint8_t *bytes, size_t length)
{
    /* A packet that was begun as early data could not leave in the middle of the handshake. */
    sw_tcp_flush(&out->base, true);
    if (out->state != SW_TCP_OPEN)
        return;
    out->session->input = bytes;
    out->session->input_length = length;
    if (sw_tcp_encrypt(out, NULL, 0))
        sw_tcp_send_unsent(out);
}

static bool is_verdict(sw_tcp_verdict_t word)
{
    return word == SW_TCP_REFUSED || word == SW_TCP_DROPPED || word == SW_TCP_NO_FILES;
}

void sw_tcp_out_hear(sw_tcp_out_t *out)
{
    while (out->state == SW_TCP_OPEN) {
        uint8_t bytes[1024];
        ssize_t length = recv(out->socket.fd, bytes, sizeof bytes, 0);
        if (length < 0 && errno == EAGAIN)
            return;
        if (length >= (ssize_t)sizeof out->verdict)
            memcpy(&out->verdict, bytes + length - sizeof out->verdict, sizeof out->verdict);
        /* Other bytes are not a worker's: a socket that is given a dead peer's port calls itself.
         */
        if (length <= 0 || is_verdict(out->verdict) || !out->session || out->session->tls.secured)
            explain_end(out, length < 0 ? errno : 0);
        else
            shake_hands(out, bytes, (size_t)length);
    }
}

void sw_tcp_out_broken(sw_tcp_out_t *out, int error)
{
    if (error == EPIPE || error == ECONNRESET)
        sw_tcp_out_hear(out);
    if (out->state != SW_TCP_FAILED)
        explain_end(out, error);
}

/* ---- Connecting --------------------------------------------------------------------------- */

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

static void tune(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    /* So that a writable socket has room for any eager message: see send.c. Setting the size would
     * keep the kernel from raising it, unless it can be unlocked again. */
    set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, INT_MAX);
    if (setsockopt(fd, SOL_SOCKET, SO_BUF_LOCK, &(int){0}, sizeof(int)) == 0) {
        set_option(fd, SOL_SOCKET, SO_SNDBUF, SEND_BUFFER);
        set_option(fd, SOL_SOCKET, SO_BUF_LOCK, 0);
    }
}

/* From the address that this worker publishes, so that traffic keeps to the chosen network. */
static bool bind_source(const sw_tcp_out_t *out)
{
    sw_address_t source = sw_tcp_of(&out->base)->address.address;
    if (source.any.sa_family != out->address.any.sa_family || sw_address_is_loopback(&source))
        return true;
    sw_address_set_port(&source, 0);
    set_option(out->socket.fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
    return bind(out->socket.fd, &source.any, sw_address_length(&source)) == 0;
}

static void check_connected(sw_tcp_out_t *out)
{
    char byte;
    sw_address_t remote;
    ssize_t length = recv(out->socket.fd, &byte, sizeof byte, MSG_PEEK);
    if (length == 0 || (length < 0 && errno == ECONNRESET)) {
        /* This worker stood still for so long that it was taken for a silent stranger. */
        drop_socket(out);
        out->state = SW_TCP_NO_SOCKET;
    } else if (length < 0 && errno != EAGAIN) {
        explain_end(out, errno);
    } else if (getpeername(out->socket.fd, &remote.any, &(socklen_t){sizeof remote}) == 0) {
        out->state = SW_TCP_OPEN;
        sw_list_remove(&out->node);
        sw_tcp_send_unsent(out);
        sw_tcp_in_resume(out->in);
    }
}

static void on_socket(sw_watch_t *watch)
{
    sw_tcp_out_t *out = sw_container(watch, sw_tcp_out_t, socket);
    if (out->state == SW_TCP_CONNECTING) {
        check_connected(out);
        return;
    }
    sw_tcp_out_hear(out);
    if (out->blocked)
        sw_tcp_send_unsent(out);
}

static void call(sw_tcp_out_t *out)
{
    sw_streams_hold();
    int fd = out->socket.fd =
        socket(out->address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0) {
        if ((errno != EMFILE && errno != ENFILE) || out->ticks >= NO_SOCKET_MS / SW_TCP_TICK_MS)
            sw_tcp_out_fail(out, sw_fail_errno("cannot open a socket for its link"));
        return;
    }
    tune(fd);
    out->state = SW_TCP_CONNECTING;
    if (!bind_source(out) ||
        (connect(fd, &out->address.any, sw_address_length(&out->address)) != 0 &&
         errno != EINPROGRESS)) {
        explain_end(out, errno);
        return;
    }
    out->blocked = false;
    sw_tcp_out_watch(out, true);
    if (out->state == SW_TCP_CONNECTING)
        check_connected(out);
}

void sw_tcp_out_tick(sw_tcp_out_t *out)
{
    sw_tcp_t *tcp = sw_tcp_of(&out->base);
    out->ticks++;
    if (out->state == SW_TCP_FAILED)
        tcp->failures = true;
    else if (out->ticks > tcp->timeout_ms / SW_TCP_TICK_MS && out->state == SW_TCP_CONNECTING)
        explain_end(out, ETIMEDOUT);
    else if (out->state == SW_TCP_NO_SOCKET)
        call(out);
}

static bool tcp_idle(const sw_link_t *base)
{
    return !out_of(base)->unsent;
}

static void tcp_close(sw_link_t *base, bool dead)
{
    (void)dead;
    sw_tcp_out_t *out = out_of(base);
    sw_tcp_t *tcp = sw_tcp_of(base);
    if (out->in) {
        out->in->out = NULL;
        out->in->no_files = out->status == SW_ERR_LIMIT;
    }
    drop_socket(out);
    sw_list_remove(&out->node);
    sw_tcp_session_close(&out->session);
    sw_tcp_buffer_put(tcp, &out->packet);
    sw_tcp_buffer_put(tcp, &out->unsent);
    free(out->reason);
    free(out);
}

static sw_status_t write_greeting(sw_tcp_out_t *out, uint64_t listener,
                                  const sw_credential_t *credential, const void *hello,
                                  size_t hello_length)
{
    out->unsent = sw_tcp_buffer_get(sw_tcp_of(&out->base));
    if (!out->unsent)
        return sw_fail_memory();
    sw_tcp_greeting_t *greeting = (sw_tcp_greeting_t *)out->unsent;
    *greeting = (sw_tcp_greeting_t){
        .listener = listener, .name = credential->name, .hello_length = (uint32_t)hello_length};
    memcpy(greeting + 1, hello, hello_length);
    out->unsent_end = sizeof *greeting + hello_length;
    sw_key_t key;
    sw_status_t status = sw_tcp_seal(greeting, &credential->secret, &key);
    if (status == SW_OK && credential->encrypted)
        status = sw_tcp_session_open(&key, &out->address, false, &out->session);
    explicit_bzero(&key, sizeof key);
    return status;
}

sw_status_t sw_tcp_connect(sw_transport_t *base, const void *address, size_t address_length,
                           const void *hello, size_t hello_length, void *owner, sw_link_t **link)
{
    static const sw_link_ops_t ops = {.reserve = sw_tcp_reserve,
                                      .commit = sw_tcp_commit,
                                      .send_zero_copy = sw_tcp_send_zero_copy,
                                      .gather = sw_tcp_gather,
                                      .flush = sw_tcp_flush,
                                      .idle = tcp_idle,
                                      .close = tcp_close};
    sw_tcp_t *tcp = sw_container(base, sw_tcp_t, base);
    sw_tcp_address_t theirs;
    if (address_length != sizeof theirs || hello_length > SW_MAX_HELLO)
        return sw_fail(SW_ERR_PROTOCOL, "its address is malformed");
    memcpy(&theirs, address, sizeof theirs);
    sw_tcp_out_t *out = malloc(sizeof *out);
    if (!out)
        return sw_fail_memory();
    *out = (sw_tcp_out_t){.base = {.ops = &ops, .transport = base, .owner = owner},
                          .socket = {-1, on_socket},
                          .address = sw_address_of(&theirs.address.any),
                          .early = EARLY_BYTES};
    sw_list_init(&out->node);
    /* The other host's number for its interface means nothing here. */
    if (sw_address_is_link_local(&out->address))
        out->address.v6.sin6_scope_id = tcp->interface_index;

    sw_credential_t credential;
    sw_status_t status = tcp->credentials.theirs(owner, &credential);
    if (status == SW_OK)
        status = write_greeting(out, theirs.listener, &credential, hello, hello_length);
    explicit_bzero(&credential, sizeof credential);
    if (status != SW_OK) {
        tcp_close(&out->base, true);
        return status;
    }
    /* An empty packet begins the TLS handshake, which no frame then has to wait for. */
    wait_in(out, SW_TCP_NO_SOCKET);
    sw_tcp_packet_t empty = {0};
    if (!out->session || sw_tcp_encrypt(out, &(struct iovec){&empty, sizeof empty}, 1))
        call(out);
    *link = &out->base;
    return SW_OK;
}
