#include "net/acceptor.h"

#include "base/error.h"
#include "base/list.h"
#include "base/poller.h"
#include "base/system.h"

#include <stdlib.h>
#include <sys/timerfd.h>

/* Time is counted in ticks that the gate has seen, so that its owner's pauses cost no caller. */
enum { TICK_MS = 250, SILENT_TICKS = 40, CROWDED_TICKS = 2, MAX_CALLERS = 128 };

typedef struct {
    sw_gate_t *gate;
    sw_pipe_t *pipe;
    sw_watch_t watch;
} door_t;

typedef struct {
    sw_gate_t *gate;
    sw_stream_t *stream;
    sw_message_t first;
    sw_watch_t watch;
    sw_list_t node;
    unsigned ticks;
} caller_t;

struct sw_gate {
    sw_key_t key;
    sw_poller_t poller;
    sw_watch_t timer;
    bool ticking, paused;
    sw_list_t callers, admitted; /* oldest first */
    unsigned caller_count;       /* on both lists */
    unsigned door_count;
    door_t doors[sw_count(((sw_addresses_t *)0)->each)];
};

static void set_ticking(sw_gate_t *gate, bool ticking)
{
    struct timespec tick = {.tv_nsec = ticking ? TICK_MS * (long)SW_MS : 0};
    if (gate->ticking != ticking)
        timerfd_settime(gate->timer.fd, 0, &(struct itimerspec){tick, tick}, NULL);
    gate->ticking = ticking;
}

/* While the gate is paused, new callers wait in the kernel's backlog. */
static void set_paused(sw_gate_t *gate, bool paused)
{
    bool stuck = false;
    for (unsigned i = 0; gate->paused != paused && i < gate->door_count; i++)
        stuck |= sw_poller_add(&gate->poller, &gate->doors[i].watch, paused ? 0 : EPOLLIN) != SW_OK;
    gate->paused = paused || stuck; /* and then the next tick tries again */
}

static void forget(caller_t *caller)
{
    sw_gate_t *gate = caller->gate;
    sw_poller_remove(&gate->poller, &caller->watch);
    sw_list_remove(&caller->node);
    sw_stream_close(caller->stream);
    sw_message_free(&caller->first);
    free(caller);
    gate->caller_count--;
    set_paused(gate, false);
}

static void on_caller(sw_watch_t *watch)
{
    caller_t *caller = sw_container(watch, caller_t, watch);
    sw_gate_t *gate = caller->gate;
    sw_status_t status = sw_stream_receive(caller->stream, &caller->first, 0);
    if (status == SW_OK) {
        sw_poller_remove(&gate->poller, watch);
        watch->fd = -1;
        sw_list_remove(&caller->node);
        sw_list_append(&gate->admitted, &caller->node);
    } else if (status != SW_ERR_TIMEOUT ||
               sw_poller_add(&gate->poller, watch, sw_stream_events(caller->stream)) != SW_OK) {
        forget(caller);
    }
}

static sw_status_t let_in(door_t *door)
{
    sw_gate_t *gate = door->gate;
    sw_pipe_t *pipe;
    sw_stream_t *stream;
    sw_status_t status = door->pipe->ops->accept(door->pipe, &pipe);
    if (status == SW_OK)
        status = sw_stream_open(pipe, &gate->key, true, &stream);
    if (status != SW_OK)
        return status;
    caller_t *caller = malloc(sizeof *caller);
    if (!caller) {
        sw_stream_close(stream);
        return sw_fail_memory();
    }
    *caller = (caller_t){.gate = gate, .stream = stream, .watch = {pipe->fd, on_caller}};
    sw_list_append(&gate->callers, &caller->node);
    gate->caller_count++;
    on_caller(&caller->watch);
    return SW_OK;
}

static void on_door(sw_watch_t *watch)
{
    door_t *door = sw_container(watch, door_t, watch);
    sw_gate_t *gate = door->gate;
    sw_status_t status = gate->caller_count < MAX_CALLERS ? let_in(door) : SW_ERR_LIMIT;
    if (status != SW_OK && status != SW_ERR_AGAIN)
        set_paused(gate, true);
    set_ticking(gate, true);
}

static void on_tick(sw_watch_t *watch)
{
    sw_gate_t *gate = sw_container(watch, sw_gate_t, timer);
    sw_event_clear(watch->fd);
    unsigned limit = gate->paused ? CROWDED_TICKS : SILENT_TICKS;
    sw_list_each (caller, &gate->callers, caller_t, node)
        if (++caller->ticks > limit)
            forget(caller);
    set_paused(gate, false);
    set_ticking(gate, gate->caller_count > 0 || gate->paused);
}

sw_status_t sw_gate_take(sw_gate_t *gate, sw_deadline_t deadline, sw_stream_t **stream,
                         sw_message_t *first)
{
    for (bool late = false; sw_list_empty(&gate->admitted); late = sw_now() >= deadline) {
        if (late)
            return SW_ERR_TIMEOUT;
        sw_poller_run(&gate->poller, sw_remaining_ms(deadline));
    }
    caller_t *caller = sw_list_first(&gate->admitted, caller_t, node);
    sw_message_free(first);
    *stream = caller->stream;
    *first = caller->first;
    caller->stream = NULL;
    caller->first = (sw_message_t){0};
    forget(caller);
    return SW_OK;
}

sw_status_t sw_gate_addresses(const char *host, uint16_t port, const sw_key_t *key, bool open,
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

static bool covered(const sw_gate_t *gate, const sw_address_t *address)
{
    for (unsigned i = 0; i < gate->door_count; i++) {
        const sw_address_t *local = &gate->doors[i].pipe->local;
        if (sw_address_same_host(local, address) ||
            (local->any.sa_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&local->v6.sin6_addr)))
            return true;
    }
    return false;
}

static void close_doors(sw_gate_t *gate)
{
    while (gate->door_count > 0) {
        door_t *door = &gate->doors[--gate->door_count];
        sw_poller_remove(&gate->poller, &door->watch);
        door->pipe->ops->close(door->pipe);
    }
}

static sw_status_t open_doors(sw_gate_t *gate, const sw_pipe_ops_t *kind,
                              const sw_addresses_t *addresses)
{
    close_doors(gate);
    for (uint32_t i = 0; i < sw_min(addresses->count, sw_count(gate->doors)); i++) {
        sw_address_t address = addresses->each[i];
        if (covered(gate, &address))
            continue;
        if (gate->door_count > 0)
            sw_address_set_port(&address, sw_gate_port(gate));
        door_t *door = &gate->doors[gate->door_count];
        sw_status_t status = kind->listen(&address, &door->pipe);
        if (status == SW_OK) {
            *door = (door_t){gate, door->pipe, {door->pipe->fd, on_door}};
            gate->door_count++;
            status = sw_poller_add(&gate->poller, &door->watch, EPOLLIN);
        }
        if (status != SW_OK && status != SW_ERR_NOT_FOUND)
            return status;
    }
    return gate->door_count > 0 ? SW_OK : SW_ERR_NOT_FOUND;
}

sw_status_t sw_gate_open(const sw_pipe_ops_t *kind, const sw_addresses_t *addresses,
                         const sw_key_t *key, sw_gate_t **out)
{
    sw_gate_t *gate = malloc(sizeof *gate);
    if (!gate)
        return sw_fail_memory();
    *gate = (sw_gate_t){.key = *key, .timer = {-1, on_tick}};
    sw_list_init(&gate->callers);
    sw_list_init(&gate->admitted);
    sw_status_t status = sw_poller_open(&gate->poller);
    if (status == SW_OK) {
        gate->timer.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
        status = gate->timer.fd >= 0 ? sw_poller_add(&gate->poller, &gate->timer, EPOLLIN)
                                     : sw_fail_errno("cannot create a timer");
    }
    if (status == SW_OK)
        status = open_doors(gate, kind, addresses);
    /* A port that is free at one address may be taken at the next. */
    for (int tries = 8; status == SW_ERR_EXISTS && !sw_address_port(addresses->each) && tries--;)
        status = open_doors(gate, kind, addresses);
    if (status == SW_OK)
        *out = gate;
    else
        sw_gate_close(gate);
    return status;
}

void sw_gate_close(sw_gate_t *gate)
{
    if (!gate)
        return;
    sw_list_each (caller, &gate->callers, caller_t, node)
        forget(caller);
    sw_list_each (caller, &gate->admitted, caller_t, node)
        forget(caller);
    close_doors(gate);
    sw_poller_drop(&gate->poller, &gate->timer);
    sw_poller_close(&gate->poller);
    explicit_bzero(&gate->key, sizeof gate->key);
    free(gate);
}

uint16_t sw_gate_port(const sw_gate_t *gate)
{
    return sw_address_port(&gate->doors[0].pipe->local);
}

int sw_gate_fd(const sw_gate_t *gate)
{
    return gate->poller.fd;
}
