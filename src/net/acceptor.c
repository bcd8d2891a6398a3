#include "net/acceptor.h"

#include "base/error.h"
#include "base/list.h"
#include "base/poller.h"
#include "base/system.h"

#include <stdlib.h>
#include <sys/timerfd.h>

/* Time is counted in ticks that the acceptor has seen, so that its owner's pauses cost no caller.
 */
enum { TICK_MS = 250, SILENT_TICKS = 40, CROWDED_TICKS = 2, MAX_CALLERS = 128 };

typedef struct {
    sw_acceptor_t *acceptor;
    sw_pipe_t *pipe;
    sw_watch_t watch;
} listener_t;

typedef struct {
    sw_acceptor_t *acceptor;
    sw_conn_t *conn;
    sw_message_t first;
    sw_watch_t watch;
    sw_list_t node;
    unsigned ticks;
} caller_t;

struct sw_acceptor {
    sw_key_t key;
    sw_poller_t poller;
    sw_watch_t timer;
    bool ticking, paused;
    sw_list_t callers, admitted; /* oldest first */
    unsigned caller_count;       /* on both lists */
    unsigned listener_count;
    listener_t listeners[sw_count(((sw_addresses_t *)0)->each)];
};

static void set_ticking(sw_acceptor_t *acceptor, bool ticking)
{
    struct timespec tick = {.tv_nsec = ticking ? TICK_MS * (long)SW_MS : 0};
    if (acceptor->ticking != ticking)
        timerfd_settime(acceptor->timer.fd, 0, &(struct itimerspec){tick, tick}, NULL);
    acceptor->ticking = ticking;
}

/* While the acceptor is paused, new callers wait in the kernel's backlog. */
static void set_paused(sw_acceptor_t *acceptor, bool paused)
{
    bool stuck = false;
    for (unsigned i = 0; acceptor->paused != paused && i < acceptor->listener_count; i++)
        stuck |= sw_poller_add(&acceptor->poller, &acceptor->listeners[i].watch,
                               paused ? 0 : EPOLLIN) != SW_OK;
    acceptor->paused = paused || stuck; /* and then the next tick tries again */
}

static void forget(caller_t *caller)
{
    sw_acceptor_t *acceptor = caller->acceptor;
    sw_poller_remove(&acceptor->poller, &caller->watch);
    sw_list_remove(&caller->node);
    sw_conn_close(caller->conn);
    sw_message_free(&caller->first);
    free(caller);
    acceptor->caller_count--;
    set_paused(acceptor, false);
}

static void on_caller(sw_watch_t *watch)
{
    caller_t *caller = sw_container(watch, caller_t, watch);
    sw_acceptor_t *acceptor = caller->acceptor;
    sw_status_t status = sw_conn_receive(caller->conn, &caller->first, 0);
    if (status == SW_OK) {
        sw_poller_remove(&acceptor->poller, watch);
        watch->fd = -1;
        sw_list_remove(&caller->node);
        sw_list_append(&acceptor->admitted, &caller->node);
    } else if (status != SW_ERR_TIMEOUT ||
               sw_poller_add(&acceptor->poller, watch, sw_conn_events(caller->conn)) != SW_OK) {
        forget(caller);
    }
}

static sw_status_t accept_one(listener_t *listener)
{
    sw_acceptor_t *acceptor = listener->acceptor;
    sw_pipe_t *pipe;
    sw_conn_t *conn;
    sw_status_t status = listener->pipe->ops->accept(listener->pipe, &pipe);
    if (status == SW_OK)
        status = sw_conn_open(pipe, &acceptor->key, true, &conn);
    if (status != SW_OK)
        return status;
    caller_t *caller = malloc(sizeof *caller);
    if (!caller) {
        sw_conn_close(conn);
        return sw_fail_memory();
    }
    *caller = (caller_t){.acceptor = acceptor, .conn = conn, .watch = {pipe->fd, on_caller}};
    sw_list_append(&acceptor->callers, &caller->node);
    acceptor->caller_count++;
    on_caller(&caller->watch);
    return SW_OK;
}

static void on_listener(sw_watch_t *watch)
{
    listener_t *listener = sw_container(watch, listener_t, watch);
    sw_acceptor_t *acceptor = listener->acceptor;
    sw_status_t status = acceptor->caller_count < MAX_CALLERS ? accept_one(listener) : SW_ERR_LIMIT;
    if (status != SW_OK && status != SW_ERR_AGAIN)
        set_paused(acceptor, true);
    set_ticking(acceptor, true);
}

static void on_tick(sw_watch_t *watch)
{
    sw_acceptor_t *acceptor = sw_container(watch, sw_acceptor_t, timer);
    sw_event_clear(watch->fd);
    unsigned limit = acceptor->paused ? CROWDED_TICKS : SILENT_TICKS;
    sw_list_each (caller, &acceptor->callers, caller_t, node)
        if (++caller->ticks > limit)
            forget(caller);
    set_paused(acceptor, false);
    set_ticking(acceptor, acceptor->caller_count > 0 || acceptor->paused);
}

sw_status_t sw_acceptor_take(sw_acceptor_t *acceptor, sw_deadline_t deadline, sw_conn_t **conn,
                             sw_message_t *first)
{
    for (bool late = false; sw_list_empty(&acceptor->admitted); late = sw_now() >= deadline) {
        if (late)
            return SW_ERR_TIMEOUT;
        sw_poller_run(&acceptor->poller, sw_remaining_ms(deadline));
    }
    caller_t *caller = sw_list_first(&acceptor->admitted, caller_t, node);
    sw_message_free(first);
    *conn = caller->conn;
    *first = caller->first;
    caller->conn = NULL;
    caller->first = (sw_message_t){0};
    forget(caller);
    return SW_OK;
}

sw_status_t sw_acceptor_addresses(const char *host, uint16_t port, const sw_key_t *key, bool open,
                                  sw_addresses_t *addresses)
{
    bool anywhere = open || sw_key_is_set(key);
    if (!host || !*host) {
        /* The IPv6 wildcard covers both families; the other is for kernels without IPv6. */
        memset(addresses, 0, sizeof *addresses);
        addresses->count = 2;
        addresses->each[0].v6.sin6_family = AF_INET6;
        addresses->each[0].v6.sin6_addr = anywhere ? in6addr_any : in6addr_loopback;
        addresses->each[1].v4.sin_family = AF_INET;
        addresses->each[1].v4.sin_addr.s_addr = htonl(anywhere ? INADDR_ANY : INADDR_LOOPBACK);
        for (uint32_t i = 0; i < addresses->count; i++)
            sw_address_set_port(&addresses->each[i], port);
        return SW_OK;
    }
    sw_status_t status = sw_address_resolve(host, port, addresses);
    for (uint32_t i = 0; i < addresses->count && status == SW_OK; i++)
        if (!anywhere && !sw_address_is_loopback(&addresses->each[i]))
            status =
                sw_fail(SW_ERR_REFUSED,
                        "listening on %s needs a key: make one with `sidewire key` and name it "
                        "in SIDEWIRE_KEY_FILE, or ask for an open listener",
                        host);
    return status;
}

static bool covered(const sw_acceptor_t *acceptor, const sw_address_t *address)
{
    for (unsigned i = 0; i < acceptor->listener_count; i++) {
        const sw_address_t *local = &acceptor->listeners[i].pipe->local;
        if (sw_address_same_host(local, address) ||
            (local->any.sa_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&local->v6.sin6_addr)))
            return true;
    }
    return false;
}

static void close_doors(sw_acceptor_t *acceptor)
{
    while (acceptor->listener_count > 0) {
        listener_t *listener = &acceptor->listeners[--acceptor->listener_count];
        sw_poller_remove(&acceptor->poller, &listener->watch);
        listener->pipe->ops->close(listener->pipe);
    }
}

static sw_status_t open_doors(sw_acceptor_t *acceptor, const sw_pipe_ops_t *kind,
                              const sw_addresses_t *addresses)
{
    close_doors(acceptor);
    for (uint32_t i = 0; i < sw_min(addresses->count, sw_count(acceptor->listeners)); i++) {
        sw_address_t address = addresses->each[i];
        if (covered(acceptor, &address))
            continue;
        if (acceptor->listener_count > 0)
            sw_address_set_port(&address, sw_acceptor_port(acceptor));
        listener_t *listener = &acceptor->listeners[acceptor->listener_count];
        sw_status_t status = kind->listen(&address, &listener->pipe);
        if (status == SW_OK) {
            *listener = (listener_t){acceptor, listener->pipe, {listener->pipe->fd, on_listener}};
            acceptor->listener_count++;
            status = sw_poller_add(&acceptor->poller, &listener->watch, EPOLLIN);
        }
        if (status != SW_OK && status != SW_ERR_NOT_FOUND)
            return status;
    }
    return acceptor->listener_count > 0 ? SW_OK : SW_ERR_NOT_FOUND;
}

sw_status_t sw_acceptor_open(const sw_pipe_ops_t *kind, const sw_addresses_t *addresses,
                             const sw_key_t *key, sw_acceptor_t **out)
{
    sw_acceptor_t *acceptor = malloc(sizeof *acceptor);
    if (!acceptor)
        return sw_fail_memory();
    *acceptor = (sw_acceptor_t){.key = *key, .timer = {-1, on_tick}};
    sw_list_init(&acceptor->callers);
    sw_list_init(&acceptor->admitted);
    sw_status_t status = sw_poller_open(&acceptor->poller);
    if (status == SW_OK) {
        acceptor->timer.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
        status = acceptor->timer.fd >= 0
                     ? sw_poller_add(&acceptor->poller, &acceptor->timer, EPOLLIN)
                     : sw_fail_errno("cannot create a timer");
    }
    if (status == SW_OK)
        status = open_doors(acceptor, kind, addresses);
    /* A port that is free at one address may be taken at the next. */
    for (int tries = 8; status == SW_ERR_EXISTS && !sw_address_port(addresses->each) && tries--;)
        status = open_doors(acceptor, kind, addresses);
    if (status == SW_OK)
        *out = acceptor;
    else
        sw_acceptor_close(acceptor);
    return status;
}

void sw_acceptor_close(sw_acceptor_t *acceptor)
{
    if (!acceptor)
        return;
    sw_list_each (caller, &acceptor->callers, caller_t, node)
        forget(caller);
    sw_list_each (caller, &acceptor->admitted, caller_t, node)
        forget(caller);
    close_doors(acceptor);
    sw_poller_drop(&acceptor->poller, &acceptor->timer);
    sw_poller_close(&acceptor->poller);
    explicit_bzero(&acceptor->key, sizeof acceptor->key);
    free(acceptor);
}

uint16_t sw_acceptor_port(const sw_acceptor_t *acceptor)
{
    return sw_address_port(&acceptor->listeners[0].pipe->local);
}

int sw_acceptor_fd(const sw_acceptor_t *acceptor)
{
    return acceptor->poller.fd;
}
