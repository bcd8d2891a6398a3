/* An incoming link's beginning and end. Until a caller has proved a secret, all that is read from
 * it is its greeting, and it can cost no more than one of a few descriptors. */
#include "base/system.h"
#include "link/tcp/tcp.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_CALLERS = 64, SLOW_CALLER_MS = 10000, ACCEPTS_PER_POLL = 64 };

static void tell(const sw_tcp_in_t *in, sw_tcp_verdict_t verdict)
{
    send(in->socket.fd, &verdict, sizeof verdict, MSG_NOSIGNAL);
}

void sw_tcp_in_close(sw_link_t *base, bool dead)
{
    sw_tcp_in_t *in = sw_container(base, sw_tcp_in_t, base);
    sw_tcp_t *tcp = sw_tcp_of(base);
    if (base->owner) {
        if (dead || in->no_files)
            tell(in, in->no_files ? SW_TCP_NO_FILES : SW_TCP_DROPPED);
        tcp->incoming_count -= !sw_list_empty(&in->node);
        sw_tcp_buffer_put(tcp, &in->buffer);
    } else {
        tcp->caller_count--;
    }
    if (in->out)
        in->out->in = NULL;
    shutdown(in->socket.fd, SHUT_RDWR); /* for a forked child's copy too */
    sw_poller_drop(&tcp->poller, &in->socket);
    sw_list_remove(&in->node);
    sw_list_remove(&in->unsettled);
    sw_tcp_session_close(&in->session);
    free(in->buffer);
    free(in);
}

void sw_tcp_in_resume(sw_tcp_in_t *in)
{
    if (!in || !in->held || in->ended)
        return;
    sw_tcp_t *tcp = sw_tcp_of(&in->base);
    in->held = false;
    sw_list_append(&tcp->incoming, &in->node);
    tcp->incoming_count++;
    sw_status_t status = sw_poller_add(&tcp->poller, &in->socket, EPOLLIN | EPOLLET);
    if (status != SW_OK)
        sw_tcp_in_end(in, status);
}

/* Frames are held until the link back has connected. They may complete a command, and a program
 * that exits then would take the answers to them with it. */
static void admit(sw_tcp_in_t *in, const sw_credential_t *credential, const sw_key_t *key)
{
    sw_tcp_t *tcp = sw_tcp_of(&in->base);
    sw_poller_remove(&tcp->poller, &in->socket);
    sw_list_remove(&in->node);
    tcp->caller_count--;
    free(in->buffer);
    in->buffer = NULL;
    in->length = 0;
    in->socket.ready = sw_tcp_receive;
    in->held = true;
    if (in->base.back && in->base.back->transport == &tcp->base) {
        in->out = sw_container(in->base.back, sw_tcp_out_t, base);
        in->out->in = in;
    }

    sw_status_t status = SW_OK;
    if (credential->encrypted)
        status = sw_tcp_session_open(key, in->out ? &in->out->address : &tcp->address.address, true,
                                     &in->session);
    if (status != SW_OK) {
        sw_tcp_in_end(in, status);
    } else if (!in->out || in->out->state >= SW_TCP_OPEN) {
        sw_tcp_in_resume(in);
        sw_tcp_receive(&in->socket);
    }
}

static void judge(sw_tcp_in_t *in, sw_tcp_greeting_t *greeting)
{
    const sw_link_events_t *events = &sw_tcp_of(&in->base)->events;
    sw_credential_t credential;
    sw_key_t key;
    bool known =
        sw_tcp_of(&in->base)->credentials.ours(events->context, greeting->name, &credential);
    bool proved = known && sw_tcp_unseal(greeting, &credential.secret, &key);
    in->base.proved = greeting->name;
    if (proved)
        events->hello(events->context, &in->base, greeting + 1, greeting->hello_length);
    if (in->base.owner) {
        admit(in, &credential, &key);
    } else {
        if (proved || !known)
            tell(in, SW_TCP_REFUSED);
        sw_tcp_in_close(&in->base, true);
    }
    explicit_bzero(&credential, sizeof credential);
    explicit_bzero(&key, sizeof key);
}

static void on_caller(sw_watch_t *watch)
{
    sw_tcp_in_t *in = sw_container(watch, sw_tcp_in_t, socket);
    sw_tcp_greeting_t *greeting = (sw_tcp_greeting_t *)in->buffer;
    for (;;) {
        size_t wanted = sizeof *greeting;
        if (in->length >= sizeof *greeting) {
            if (greeting->listener != sw_tcp_of(&in->base)->address.listener ||
                greeting->hello_length > SW_MAX_HELLO)
                break;
            wanted += greeting->hello_length;
        }
        if (in->length == wanted) {
            judge(in, greeting);
            return;
        }
        ssize_t length = recv(watch->fd, in->buffer + in->length, wanted - in->length, 0);
        if (length < 0 && errno == EAGAIN)
            return;
        if (length <= 0)
            break;
        in->length += (size_t)length;
    }
    sw_tcp_in_close(&in->base, true);
}

static void drop_oldest_caller(sw_tcp_t *tcp)
{
    sw_tcp_in_close(&sw_list_first(&tcp->callers, sw_tcp_in_t, node)->base, true);
}

void sw_tcp_greet(sw_tcp_t *tcp, int fd)
{
    static const sw_link_ops_t ops = {.close = sw_tcp_in_close};
    sw_tcp_in_t *in = malloc(sizeof *in);
    uint8_t *buffer = malloc(sizeof(sw_tcp_greeting_t) + SW_MAX_HELLO);
    if (!in || !buffer) {
        free(in);
        free(buffer);
        close(fd);
        return;
    }
    *in = (sw_tcp_in_t){.base = {.ops = &ops, .transport = &tcp->base},
                        .socket = {fd, on_caller},
                        .buffer = buffer};
    sw_list_init(&in->unsettled);
    sw_list_append(&tcp->callers, &in->node);
    tcp->caller_count++;
    if (sw_poller_add(&tcp->poller, &in->socket, EPOLLIN) == SW_OK)
        on_caller(&in->socket);
    else
        sw_tcp_in_close(&in->base, true);
    /* A worker's greeting is there when it is accepted, so it never waits among these. */
    if (tcp->caller_count > MAX_CALLERS)
        drop_oldest_caller(tcp);
    if (tcp->caller_count > 0)
        sw_tcp_tick_soon(tcp);
}

static void set_listening(sw_tcp_t *tcp, bool listening)
{
    if (tcp->listening != listening &&
        sw_poller_add(&tcp->poller, &tcp->listener, listening ? EPOLLIN : 0) == SW_OK)
        tcp->listening = listening;
    if (!tcp->listening || tcp->spare_fd < 0)
        sw_tcp_tick_soon(tcp);
}

void sw_tcp_accept(sw_watch_t *listener)
{
    sw_tcp_t *tcp = sw_container(listener, sw_tcp_t, listener);
    /* The kernel wants a descriptor before it looks for a caller. */
    for (int turn = 0; turn < ACCEPTS_PER_POLL && sw_fd_wait(listener->fd, EPOLLIN, 0); turn++) {
        sw_streams_hold();
        int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        bool no_files = fd < 0 && (errno == EMFILE || errno == ENFILE);
        if (fd >= 0) {
            sw_tcp_greet(tcp, fd);
        } else if (no_files && tcp->caller_count > 0) {
            drop_oldest_caller(tcp);
        } else if (no_files && tcp->spare_fd >= 0) {
            sw_close(&tcp->spare_fd);
            sw_tcp_tick_soon(tcp);
        } else if (errno != EAGAIN && errno != ECONNABORTED) {
            set_listening(tcp, false); /* callers wait in the kernel until the next tick */
            return;
        }
    }
}

void sw_tcp_callers_tick(sw_tcp_t *tcp)
{
    sw_list_each (caller, &tcp->callers, sw_tcp_in_t, node)
        if (++caller->ticks > SLOW_CALLER_MS / SW_TCP_TICK_MS)
            sw_tcp_in_close(&caller->base, true);
    if (tcp->spare_fd < 0)
        sw_event_create(&tcp->spare_fd);
    set_listening(tcp, true);
    if (tcp->caller_count > 0)
        sw_tcp_tick_soon(tcp);
}
