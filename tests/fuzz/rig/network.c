/* Stands in for TCP and TLS, and lets tamper() at what they and local links carry. */
#include "base/socket.h"
#include "engine/peer/endpoint.h"
#include "input.h"
#include "net/conn.h"
#include "net/tls.h"
#include "system.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

/* An edit may leave both ends waiting with good heartbeats, so every connection ends after this. */
enum { STREAM_LIFE_MS = 3000, FIRST_PORT = 1000 };

static uint16_t last_port;
static sw_link_events_t engines_events;
static bool has_nic;

void network_begin(void)
{
    last_port = FIRST_PORT;
    has_nic = false;
}

/* ---- TCP: a port is a local socket, whatever the address ------------------------------------ */

extern const sw_pipe_ops_t __wrap_sw_tcp; /* MOCK(const sw_pipe_ops_t, sw_tcp, ) */

static const char *name_of(const sw_address_t *address)
{
    static char name[32];
    snprintf(name, sizeof name, "port/%d/%u", address->any.sa_family, sw_address_port(address));
    return name;
}

static sw_status_t make_pipe(sw_status_t status, int fd, sw_address_t address, sw_pipe_t **pipe)
{
    if (status == SW_OK) {
        require((*pipe = malloc(sizeof **pipe)));
        **pipe = (sw_pipe_t){&__wrap_sw_tcp, fd, address, address};
    }
    return status;
}

static sw_status_t pipe_listen(const sw_address_t *asked, sw_pipe_t **listener)
{
    sw_address_t address = *asked;
    if (sw_address_port(&address) == 0)
        sw_address_set_port(&address, ++last_port);
    int fd;
    sw_status_t status = sw_socket_listen(name_of(&address), SOCK_STREAM, &fd);
    return make_pipe(status, fd, address, listener);
}

static sw_status_t pipe_accept(sw_pipe_t *listener, sw_pipe_t **pipe)
{
    int fd;
    sw_status_t status = sw_socket_accept(listener->fd, &fd);
    return make_pipe(status, fd, listener->local, pipe);
}

static sw_status_t pipe_connect(const sw_address_t *address, sw_pipe_t **pipe)
{
    int fd;
    sw_status_t status = sw_socket_connect(name_of(address), SOCK_STREAM, &fd);
    sw_address_t wildcard = {.v6 = {.sin6_family = AF_INET6, .sin6_port = address->v4.sin_port}};
    if (status == SW_ERR_NOT_FOUND)
        status = sw_socket_connect(name_of(&wildcard), SOCK_STREAM, &fd);
    return make_pipe(status, fd, *address, pipe);
}

static void pipe_close(sw_pipe_t *pipe)
{
    shutdown(pipe->fd, SHUT_RDWR);
    close(pipe->fd);
    free(pipe);
}

const sw_pipe_ops_t __wrap_sw_tcp = {.listen = pipe_listen,
                                     .accept = pipe_accept,
                                     .connect = pipe_connect,
                                     .room = POLLOUT,
                                     .close = pipe_close};

/* ---- TLS: the other end holds the key, and may say anything --------------------------------- */

/* A link's session is over memory, and tcp_links.c fuzzes the real one. */
static bool is_real(const sw_pipe_t *pipe)
{
    return pipe->ops != &__wrap_sw_tcp;
}

MOCK(sw_status_t, sw_tls_start, sw_tls_t *tls, sw_pipe_t *pipe, const sw_key_t *key, bool server)
{
    if (is_real(pipe))
        return __real_sw_tls_start(tls, pipe, key, server);
    *tls = (sw_tls_t){.pipe = pipe, .secured = true};
    return SW_OK;
}

MOCK(void, sw_tls_stop, sw_tls_t *tls)
{
    if (is_real(tls->pipe))
        __real_sw_tls_stop(tls);
    else
        pipe_close(tls->pipe);
}

MOCK(sw_status_t, sw_tls_secure, sw_tls_t *tls)
{
    return is_real(tls->pipe) ? __real_sw_tls_secure(tls) : SW_OK;
}

static sw_status_t account(sw_tls_t *tls, ssize_t moved, short wants, size_t *done)
{
    tls->wants = wants;
    if (moved == 0 || (moved < 0 && errno != EAGAIN) || elapsed_ms() > STREAM_LIFE_MS)
        return sw_fail(SW_ERR_CLOSED, "the other end closed the connection");
    *done += moved < 0 ? 0 : (size_t)moved;
    return moved < 0 ? SW_ERR_AGAIN : SW_OK;
}

/* In two parts, so that every length and message arrives short at first. */
MOCK(sw_status_t, sw_tls_read, sw_tls_t *tls, void *bytes, size_t capacity, size_t *done)
{
    if (is_real(tls->pipe))
        return __real_sw_tls_read(tls, bytes, capacity, done);
    size_t part = *done == 0 ? (capacity + 1) / 2 : capacity;
    return account(tls, recv(tls->pipe->fd, bytes, part, 0), POLLIN, done);
}

/* The odd edit of its own reaches the length in front of a message. */
MOCK(sw_status_t, sw_tls_write, sw_tls_t *tls, const void *bytes, size_t length, size_t *done)
{
    if (is_real(tls->pipe))
        return __real_sw_tls_write(tls, bytes, length, done);
    if ((tampering & AT_STREAMS) && length >= 4 && tampered && tamper_byte() == UINT8_MAX) {
        size_t at = tamper_byte() % 4;
        ((uint8_t *)bytes)[at] = tamper_byte();
    }
    return account(tls, send(tls->pipe->fd, bytes, length, MSG_NOSIGNAL), POLLOUT, done);
}

/* ---- Messages ------------------------------------------------------------------------------ */

static sw_message_t in_flight(const sw_message_t *message, unsigned where)
{
    sw_message_t copy = *message;
    copy.capacity = 0;
    if (tampering & where)
        tamper_message(&copy);
    copy.fd_cursor = copy.fd_count; /* they stay the original's */
    return copy;
}

MOCK(sw_status_t, sw_conn_send, sw_conn_t *conn, const sw_message_t *message,
     sw_deadline_t deadline)
{
    sw_message_t copy = in_flight(message, AT_STREAMS);
    sw_status_t status = __real_sw_conn_send(conn, &copy, deadline);
    sw_message_free(&copy);
    return status;
}

MOCK(sw_status_t, sw_message_send, int socket, const sw_message_t *message, sw_deadline_t deadline)
{
    sw_message_t copy = in_flight(message, AT_PACKETS);
    sw_status_t status = __real_sw_message_send(socket, &copy, deadline);
    sw_message_free(&copy);
    return status;
}

/* ---- Links --------------------------------------------------------------------------------- */

static void on_hello(void *engine, sw_link_t *incoming, const void *bytes, size_t length)
{
    sw_message_t original = sw_message_view(bytes, length);
    sw_message_t hello = in_flight(&original, AT_HELLOS);
    /* Over TCP, the caller has proved the secret that the hello held before it was edited. */
    uint8_t secret[SW_SECRET_BYTES];
    sw_take_bytes(&original, &(size_t){0});
    sw_take_exact(&original, secret, sizeof secret);
    incoming->proved = sw_secret_name(secret);
    engines_events.hello(engine, incoming, hello.data, hello.length);
    sw_message_free(&hello);
}

/* As a NIC does with a large frame: its data goes to its place before the frame is delivered. */
static bool deliver_as_loan(void *owner, const uint8_t *bytes, size_t length)
{
    enum { LARGE = 8192 };
    sw_frame_header_t header;
    if (!has_nic || length < LARGE)
        return false;
    memcpy(&header, bytes, sizeof header);
    if (sw_frame_bytes(header) != length || header.head_length > SW_MAX_FRAME_HEAD)
        return false;
    const uint8_t *head = bytes + sizeof header;
    uint64_t ahead = 0;
    uint8_t *place = engines_events.land(owner, header, head, &ahead);
    if (place)
        memcpy(place, head + header.head_length, header.data_length);
    if (place && ahead > 0)
        (void)*(volatile uint8_t *)(place + header.data_length + ahead - 1);
    engines_events.frame(owner, header, head, place ? place : head + header.head_length);
    return true;
}

/* SW_ERR_AGAIN if the engine would rather have them later. */
static sw_status_t deliver(void *owner, const uint8_t *bytes, size_t length)
{
    if (deliver_as_loan(owner, bytes, length))
        return SW_OK;
    for (size_t at = 0, taken; at < length; at += taken) {
        taken = engines_events.frames(owner, bytes + at, length - at, &(bool){true});
        if (taken == SW_MALFORMED || taken == 0)
            return taken ? SW_ERR_PROTOCOL : SW_ERR_AGAIN;
    }
    return SW_OK;
}

/* Mostly, an edited frame's header is made to agree with its length. */
static sw_status_t deliver_tampered(void *owner, const uint8_t *original, size_t length)
{
    size_t before = length;
    uint8_t *frame = tamper(original, &length);
    sw_frame_header_t header;
    bool edited = length != before || memcmp(frame, original, length) != 0;
    uint8_t choice = edited ? tamper_byte() : 0;
    if (edited && choice < 224 && length >= sizeof header) {
        memcpy(&header, frame, sizeof header);
        header.head_length = (uint16_t)sw_min(header.head_length, length - sizeof header);
        header.data_length = (uint32_t)(length - sizeof header - header.head_length);
        memcpy(frame, &header, sizeof header);
    }
    sw_status_t status = deliver(owner, frame, length);
    if (status == SW_OK && choice % 4 == 1)
        status = deliver(owner, original, before);
    free(frame);
    return status;
}

static size_t on_frames(void *owner, const uint8_t *bytes, size_t length, bool *more)
{
    if (!(tampering & AT_FRAMES))
        return engines_events.frames(owner, bytes, length, more);
    for (size_t at = 0; at < length;) {
        sw_frame_header_t header;
        memcpy(&header, bytes + at, sizeof header);
        sw_status_t status = deliver_tampered(owner, bytes + at, sw_frame_bytes(header));
        *more = status == SW_OK;
        if (!*more)
            return status == SW_ERR_AGAIN ? at : SW_MALFORMED;
        at += sw_round_up(sw_frame_bytes(header), 8);
    }
    return length;
}

MOCK(sw_status_t, sw_shm_open, sw_poller_t *poller, const sw_link_events_t *events,
     sw_transport_t **transport)
{
    sw_link_events_t ours = engines_events = *events;
    ours.hello = on_hello;
    ours.frames = on_frames;
    return __real_sw_shm_open(poller, &ours, transport);
}

/* The world has no interfaces to list. */
MOCK(sw_status_t, sw_route_device, const char *device, sw_route_t *route)
{
    (void)device;
    *route = (sw_route_t){.interface = "lo", .address.v4.sin_family = AF_INET};
    return SW_OK;
}

/* To the engine it is a network, over which nothing can be mapped. */
MOCK(sw_status_t, sw_tcp_open, const sw_route_t *route, uint32_t timeout_ms,
     const sw_link_events_t *events, const sw_credentials_t *credentials,
     sw_transport_t **transport)
{
    (void)route, (void)timeout_ms, (void)credentials;
    has_nic = true;
    sw_engine_t *engine = events->context;
    sw_status_t status = __wrap_sw_shm_open(&engine->poller, events, transport);
    if (status == SW_OK)
        (*transport)->kind = SW_LINK_TCP;
    return status;
}
