#include "remote/gateway.h"

#include "base/service_protocol.h"
#include "base/spin.h"
#include "base/system.h"
#include "memory/shared.h"
#include "net/route.h"
#include "remote/handover.h"
#include "ring/queue_memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static sw_page_t *page_of(const sw_gateway_t *gateway)
{
    return gateway->page.data;
}

static sw_status_t take(sw_tunnel_t *tunnel, const sw_item_t *item, const void *bytes)
{
    if (item->kind == SW_ITEM_END)
        return sw_fail(SW_ERR_CLOSED, "the program has finished with its worker");
    return sw_tunnel_memory_take(sw_container(tunnel, sw_gateway_t, tunnel), item, bytes);
}

/* ---- Starting ----------------------------------------------------------------------------- */

/* The program's request, with this host's CPUs and descriptors in place of its own. */
static sw_status_t restate(sw_gateway_t *gateway, sw_message_t *theirs, sw_engine_config_t *config,
                           const char *cpus, sw_message_t *ours)
{
    uint64_t id = config->id;
    cpu_set_t set;
    sw_add_number(ours, sw_take_number(theirs));
    sw_take_exact(theirs, config, sizeof *config);
    sw_take_exact(theirs, &set, sizeof set);
    config->id = id;
    config->token = 0; /* the program is not on this host, and may read nothing on it */
    config->binding = (sw_binding_t){0};
    if (sw_message_check(theirs) != SW_OK || config->timeout_ms < SW_BEATS ||
        config->timeout_ms > INT32_MAX || config->link > SW_LINK_RDMA)
        return sw_fail(SW_ERR_PROTOCOL, "the request for a worker is malformed");
    if (sw_cpus_parse(cpus, &set) != SW_OK || sched_setaffinity(0, sizeof set, &set) != 0)
        return sw_fail(SW_ERR_INVALID, "CPUs %s are not all available on this machine", cpus);
    sw_add_bytes(ours, config, sizeof *config);
    sw_add_bytes(ours, &set, sizeof set);
    uint64_t names = sw_take_number(theirs);
    sw_add_number(ours, names);
    for (; names > 0 && theirs->status == SW_OK; names--)
        sw_add_string(ours, sw_take_string(theirs));

    int wake_event = -1;
    sw_status_t status = sw_message_check(theirs);
    if (status == SW_OK)
        status = sw_event_create(&wake_event);
    if (status == SW_OK)
        status = sw_segment_create(SW_STATS_FILE, sizeof(sw_page_t), &gateway->page,
                                   &gateway->page_file);
    if (status == SW_OK) {
        sw_add_fd(ours, gateway->page_file);
        sw_add_fd(ours, wake_event);
    }
    sw_close(&wake_event);
    return status;
}

/* Peers are most likely to be found where the program is. */
static void choose_device(const sw_gateway_t *gateway, char device[SW_DEVICE_MAX])
{
    char program[SW_ADDRESS_TEXT];
    sw_address_host(&sw_conn_pipe(gateway->tunnel.conn)->remote, program);
    if (sw_env("SIDEWIRE_DEVICE"))
        snprintf(device, SW_DEVICE_MAX, "%s", sw_env("SIDEWIRE_DEVICE"));
    else if (sw_route_toward(program, device) != SW_OK || strcmp(device, "lo") == 0)
        device[0] = '\0';
}

static sw_status_t start(sw_gateway_t *gateway, sw_message_t *request, const char *plugin_path,
                         const char *cpus, uint64_t id)
{
    sw_engine_config_t config = {.id = id};
    sw_message_t ours = {0};
    sw_status_t status = restate(gateway, request, &config, cpus, &ours);
    /* As a process worker's, its engine takes no address for one of its own. */
    if (status == SW_OK)
        status = sw_engine_create(&ours, plugin_path, SW_WORKER_PROCESS, &gateway->engine);
    sw_message_free(&ours);
    if (status != SW_OK)
        return status;
    sw_tunnel_memory_attach(gateway);

    const sw_pipe_t *pipe = sw_conn_pipe(gateway->tunnel.conn);
    sw_tunnel_set_timeout(&gateway->tunnel, config.timeout_ms);
    /* So that the service hears of a dead host even while a plugin has this thread. */
    sw_tcp_expire(pipe, (uint32_t)sw_min(2ull * config.timeout_ms + 5000, INT32_MAX));

    sw_stats_t *stats = &page_of(gateway)->stats;
    sw_address_host(&pipe->remote, stats->program_host);
    sw_address_text(&pipe->local, stats->service);
    sw_stats_publish(stats, &config, getpid(), cpus);

    char device[SW_DEVICE_MAX];
    choose_device(gateway, device);
    sw_add_number(&gateway->tunnel.outgoing, sw_host_identity());
    sw_add_string(&gateway->tunnel.outgoing, device);
    return SW_OK;
}

/* ---- Requests ----------------------------------------------------------------------------- */

static sw_status_t add_queue(sw_gateway_t *gateway, sw_message_t *request, sw_message_t *reply)
{
    uint64_t depth = sw_take_number(request);
    if (depth == 0 || depth > SW_MAX_DEPTH)
        return sw_fail(SW_ERR_LIMIT, "a queue's depth is 1 to %u", SW_MAX_DEPTH);
    sw_segment_t memory = {0};
    sw_replica_t *replica = NULL;
    int file = -1;
    int event = -1;
    sw_status_t status =
        sw_segment_create("sidewire-mirror", sw_queue_bytes(depth), &memory, &file);
    if (status == SW_OK)
        status = sw_event_create(&event);
    if (status == SW_OK)
        status = sw_replica_create(file, event, depth, false, &replica);
    if (status == SW_OK) {
        sw_message_t ours = sw_control_request(SW_CONTROL_QUEUE_ADD);
        sw_add_number(&ours, depth);
        sw_add_fd(&ours, file);
        sw_add_fd(&ours, event);
        sw_engine_answer(gateway->engine, &ours, reply);
        sw_message_free(&ours);
        status = sw_reply_open(reply);
    }
    if (status == SW_OK)
        sw_tunnel_add(&gateway->tunnel, sw_take_number(reply), replica);
    else
        sw_replica_free(replica);
    sw_segment_unmap(&memory);
    sw_close(&file);
    return status;
}

/* Only these requests reach the engine: the others name descriptors, processes or GPU memory,
 * which would be this host's. */
static sw_status_t answer(sw_gateway_t *gateway, sw_message_t *request, sw_message_t *reply)
{
    enum { PLAIN_REGION_BYTES = 5 * sizeof(uint64_t) };
    switch (sw_take_number(request)) {
    case SW_CONTROL_QUEUE_ADD:
        return add_queue(gateway, request, reply);
    case SW_CONTROL_QUEUE_REMOVE:
        sw_tunnel_remove(&gateway->tunnel, sw_take_number(request));
        break;
    case SW_CONTROL_REGION_ADD:
        if (request->length != PLAIN_REGION_BYTES || (sw_take_number(request) & SW_KEY_MAPPABLE))
            return sw_fail(SW_ERR_UNSUPPORTED, "a remote worker's regions are host memory only");
        break;
    case SW_CONTROL_REGION_REVOKE:
    case SW_CONTROL_REGION_REMOVE:
    case SW_CONTROL_PLUGIN:
    case SW_CONTROL_GROUP_ADD:
    case SW_CONTROL_GROUP_MEET:
    case SW_CONTROL_GROUP_CLOSE:
    case SW_CONTROL_PEER_QUERY:
    case SW_CONTROL_CONNECT:
    case SW_CONTROL_STOP:
        break;
    default:
        return sw_fail(SW_ERR_UNSUPPORTED, "a remote worker does not take this request");
    }
    request->cursor = 0;
    sw_engine_answer(gateway->engine, request, reply);
    return SW_OK;
}

static void serve_control(sw_gateway_t *gateway)
{
    sw_tunnel_t *tunnel = &gateway->tunnel;
    sw_message_t control;
    if (!sw_tunnel_take_control(tunnel, &control))
        return;
    /* A copy, because the engine may wait on the tunnel while it reads this. */
    void *bytes = malloc(control.length + 1);
    sw_message_free(&tunnel->outgoing);
    sw_status_t status = bytes ? SW_OK : sw_fail_memory();
    if (bytes) {
        control.data = memcpy(bytes, control.data, control.length);
        status = answer(gateway, &control, &tunnel->outgoing);
    }
    if (status != SW_OK)
        sw_reply_end(&tunnel->outgoing, status);
    free(bytes);
}

/* ---- The loop ----------------------------------------------------------------------------- */

/* For `sidewire ps` on the program's host. */
static void send_stats(sw_gateway_t *gateway)
{
    const sw_stats_t *stats = &page_of(gateway)->stats;
    const char *end = (const char *)&stats->rows[stats->rows_used + 1];
    uint32_t length = (uint32_t)sw_min((size_t)(end - (const char *)&stats->errors), SW_ITEM_MAX);
    uint64_t hash = sw_hash(&stats->errors, length);
    if (hash != gateway->stats_hash && !sw_tunnel_congested(&gateway->tunnel)) {
        gateway->stats_hash = hash;
        sw_tunnel_put(&gateway->tunnel, (sw_item_t){SW_ITEM_STATS, length, sw_stats_layout(), 0},
                      &stats->errors);
    }
}

static void run(sw_gateway_t *gateway)
{
    sw_tunnel_t *tunnel = &gateway->tunnel;
    sw_engine_t *engine = gateway->engine;
    sw_spin_t spin = {0};
    while (sw_tunnel_ok(tunnel) && !sw_engine_finished(engine)) {
        uint64_t work = tunnel->work + sw_engine_work(engine);
        bool heard = sw_tunnel_receive(tunnel);
        serve_control(gateway);
        sw_engine_pass(engine);
        if (sw_tunnel_beat(tunnel))
            send_stats(gateway);
        sw_tunnel_pump(tunnel);

        uint32_t spin_ns = atomic_load_explicit(&page_of(gateway)->spin_ns, memory_order_relaxed);
        if (work != tunnel->work + sw_engine_work(engine)) {
            spin = (sw_spin_t){0};
        } else if (!heard && !sw_spin(&spin, spin_ns)) {
            /* Arming makes a pass, which may itself take a message from the tunnel. */
            if (sw_engine_arm(engine) && work == tunnel->work + sw_engine_work(engine))
                sw_tunnel_sleep(tunnel, sw_engine_fd(engine), -1);
            else
                sched_yield();
        }
    }
}

static void live(sw_gateway_t *gateway, const char *plugin_path, const char *cpus, uint64_t id)
{
    sw_tunnel_t *tunnel = &gateway->tunnel;
    sw_deadline_t deadline = sw_deadline_ms(SW_TUNNEL_STARTING_MS);
    sw_tunnel_fail(tunnel, sw_conn_flush(tunnel->conn, deadline));
    sw_message_t request;
    while (!sw_tunnel_take_control(tunnel, &request)) {
        if (!sw_tunnel_ok(tunnel))
            return;
        sw_tunnel_beat(tunnel);
        if (!sw_tunnel_receive(tunnel))
            sw_tunnel_sleep(tunnel, -1, -1);
    }
    sw_reply_begin(&tunnel->outgoing);
    sw_reply_end(&tunnel->outgoing, start(gateway, &request, plugin_path, cpus, id));
    sw_tunnel_pump(tunnel);
    if (gateway->engine) {
        run(gateway);
        sw_engine_destroy(gateway->engine);
    }
    /* Leaving with bytes unread would reset the connection, and could lose the reason. */
    while (!gateway->engine && sw_tunnel_ok(tunnel) && sw_now() < deadline) {
        sw_tunnel_beat(tunnel);
        if (!sw_tunnel_receive(tunnel))
            sw_tunnel_sleep(tunnel, -1, -1);
    }
}

int sw_gateway_serve(int socket, const char *plugin_path, const char *cpus, uint64_t id)
{
    sw_gateway_t *gateway = calloc(1, sizeof *gateway);
    if (!gateway || sw_handover_take(socket, &gateway->tunnel.conn) != SW_OK) {
        free(gateway);
        return 1;
    }
    gateway->page_file = -1;
    gateway->tunnel.take = take;
    sw_tunnel_open(&gateway->tunnel);
    live(gateway, plugin_path, cpus, id);

    /* Not shut down: the service's copy ends the connection, once this process is reaped. */
    sw_pipe_t pipe = sw_conn_detach(gateway->tunnel.conn);
    sw_close(&pipe.fd);
    const sw_failure_t *failure = &gateway->tunnel.failure;
    bool orderly = failure->status == SW_ERR_CLOSED;
    int exit_status = failure->status == SW_ERR_TIMEOUT ? SW_EXIT_ABANDONED : !orderly;
    if (!orderly && failure->status != SW_OK) {
        char program[SW_ADDRESS_TEXT];
        fprintf(stderr, "sidewire serve: worker %" PRIu64 " gives up on the program at %s: %s\n",
                id, sw_address_text(&pipe.remote, program), failure->text);
    }
    sw_tunnel_close(&gateway->tunnel);
    sw_tunnel_memory_free(gateway);
    sw_segment_unmap(&gateway->page);
    sw_close(&gateway->page_file);
    free(gateway);
    return exit_status;
}
