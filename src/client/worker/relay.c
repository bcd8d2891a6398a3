/* The program's end of the tunnel: a thread that stands in for the worker. It alone touches the
 * program's memory for the worker, so once it has ended nothing does. */
#include "base/socket.h"
#include "base/spin.h"
#include "base/system.h"
#include "client/worker/service.h"
#include "memory/program.h"
#include "remote/tunnel.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    sw_tunnel_t tunnel;
    sw_worker_t *worker;
    int control; /* the worker's end */
    bool started, ending;

    bool asking;
    uint64_t ask, subject;
    sw_replica_t *replica; /* of the queue that is being added */

    sw_map_t spoiled; /* transfers with an unwritable piece, by where they end */
} relay_t;

/* ---- The program's memory ----------------------------------------------------------------- */

static void serve_read(relay_t *relay, uint64_t address, uint64_t length)
{
    for (uint64_t done = 0; done < length; done += SW_ITEM_MAX) {
        uint32_t part = (uint32_t)sw_min(length - done, SW_ITEM_MAX);
        void *room = sw_tunnel_reserve(&relay->tunnel, part);
        bool read = sw_program_memory_copy_own(relay->worker->stage_file, address + done, room,
                                               part, false);
        sw_tunnel_commit(&relay->tunnel, (sw_item_t){SW_ITEM_DATA, read ? part : 0, !read, 0});
        if (!read)
            break;
    }
}

static sw_status_t serve_write(relay_t *relay, const sw_item_t *item, const void *bytes)
{
    uint64_t end = sw_max(item->a + item->length + item->b, 1);
    bool spoiled = sw_map_get(&relay->spoiled, end);
    bool written = sw_program_memory_copy_own(relay->worker->stage_file, item->a, (void *)bytes,
                                              item->length, true);
    if (item->b > 0)
        return written || spoiled ? SW_OK : sw_map_put(&relay->spoiled, end, relay);
    if (spoiled)
        sw_map_take(&relay->spoiled, end);
    sw_tunnel_put(&relay->tunnel, (sw_item_t){SW_ITEM_WRITTEN, 0, spoiled || !written, 0}, NULL);
    return SW_OK;
}

static sw_status_t take(sw_tunnel_t *tunnel, const sw_item_t *item, const void *bytes)
{
    relay_t *relay = sw_container(tunnel, relay_t, tunnel);
    if (item->kind == SW_ITEM_WRITE)
        return serve_write(relay, item, bytes);
    if (item->kind == SW_ITEM_READ && item->b <= SW_READ_MAX) {
        serve_read(relay, item->a, item->b);
        return SW_OK;
    }
    if (item->kind != SW_ITEM_STATS)
        return sw_fail(SW_ERR_PROTOCOL, "it sent something malformed");
    _Static_assert(sizeof(sw_stats_t) - offsetof(sw_stats_t, errors) >= SW_ITEM_MAX, "any fits");
    if (item->a == sw_stats_layout())
        memcpy((char *)&relay->worker->page->stats + offsetof(sw_stats_t, errors), bytes,
               item->length);
    return SW_OK;
}

/* ---- Requests ----------------------------------------------------------------------------- */

static sw_status_t prepare(relay_t *relay, sw_message_t *request)
{
    relay->ask = relay->started ? sw_take_number(request) : 0;
    if (relay->ask == SW_CONTROL_QUEUE_ADD || relay->ask == SW_CONTROL_QUEUE_REMOVE)
        relay->subject = sw_take_number(request);
    if (relay->ask != SW_CONTROL_QUEUE_ADD)
        return sw_message_check(request);
    if (request->cursor != request->length)
        return sw_fail(SW_ERR_UNSUPPORTED, "a kernel cannot post to a remote worker");
    int file = sw_take_fd(request);
    int event = sw_take_fd(request);
    sw_status_t status = sw_message_check(request);
    if (status == SW_OK)
        status = sw_replica_create(file, event, relay->subject, true, &relay->replica);
    sw_close(&file);
    return status;
}

static void forward_request(relay_t *relay)
{
    sw_message_t *request = &relay->tunnel.outgoing;
    sw_status_t status = sw_message_receive(relay->control, request, 0);
    if (status == SW_ERR_TIMEOUT)
        return;
    relay->ending = status != SW_OK;
    if (relay->ending) {
        sw_tunnel_put(&relay->tunnel, (sw_item_t){.kind = SW_ITEM_END}, NULL);
        return;
    }
    status = prepare(relay, request);
    relay->asking = status == SW_OK;
    if (status != SW_OK) {
        sw_reply_end(request, status);
        sw_tunnel_fail(&relay->tunnel, sw_message_send(relay->control, request, SW_NEVER));
        sw_message_free(request);
    }
}

static void forward_reply(relay_t *relay, sw_message_t *reply)
{
    sw_tunnel_t *tunnel = &relay->tunnel;
    if (!relay->asking || reply->length == 0) {
        sw_tunnel_fail(tunnel, sw_fail(SW_ERR_PROTOCOL, "it answered what was not asked"));
        return;
    }
    bool done = sw_reply_open(reply) == SW_OK;
    if (relay->replica && done)
        sw_tunnel_add(tunnel, sw_take_number(reply), relay->replica);
    else
        sw_replica_free(relay->replica);
    if (relay->ask == SW_CONTROL_QUEUE_REMOVE)
        sw_tunnel_remove(tunnel, relay->subject);
    if (!relay->started)
        sw_tunnel_set_timeout(tunnel, relay->worker->config.timeout_ms);
    relay->replica = NULL;
    relay->asking = false;
    relay->started = true;
    sw_message_t whole = sw_message_view(reply->data, reply->length);
    sw_tunnel_fail(tunnel, sw_message_send(relay->control, &whole, SW_NEVER));
}

/* ---- The loop ----------------------------------------------------------------------------- */

static void sleep_once(relay_t *relay)
{
    sw_tunnel_t *tunnel = &relay->tunnel;
    sw_worker_t *worker = relay->worker;
    uint64_t work = tunnel->work;
    sw_doorbell_set(&worker->page->doorbell, SW_DOORBELL_ASLEEP | SW_DOORBELL_SOON);
    sw_tunnel_pump(tunnel);
    if (tunnel->work == work)
        sw_tunnel_sleep(tunnel, worker->wake_event,
                        relay->asking || relay->ending ? -1 : relay->control);
    sw_doorbell_reset(&worker->page->doorbell, SW_DOORBELL_SOON);
    sw_event_clear(worker->wake_event);
}

static void run(relay_t *relay)
{
    sw_tunnel_t *tunnel = &relay->tunnel;
    const sw_engine_config_t *config = &relay->worker->config;
    sw_spin_t spin = {0};
    while (sw_tunnel_ok(tunnel)) {
        uint64_t work = tunnel->work;
        sw_message_t reply;
        sw_tunnel_beat(tunnel);
        sw_tunnel_pump(tunnel);
        bool heard = sw_tunnel_receive(tunnel);
        if (sw_tunnel_take_control(tunnel, &reply))
            forward_reply(relay, &reply);
        sw_tunnel_flush(tunnel);
        if (!relay->asking && !relay->ending)
            forward_request(relay);

        /* The point of a remote worker is to leave this host's cores alone, so it spins on request
         * only. */
        if (tunnel->work != work)
            spin = (sw_spin_t){0};
        else if (!heard && !sw_spin(&spin, config->spin_given ? config->spin_ns : 0))
            sleep_once(relay);
    }
}

static sw_status_t explain(const relay_t *relay)
{
    const sw_worker_t *worker = relay->worker;
    const sw_failure_t *failure = &relay->tunnel.failure;
    if (failure->status == SW_ERR_CLOSED && !relay->ending) {
        sw_status_t status = sw_service_fate(worker->service, worker->config.id, worker->pid);
        if (status != SW_OK)
            return status;
    }
    return sw_fail(SW_ERR_WORKER_LOST, "worker %" PRIu64 " (pid %d at %s) %s%s", worker->config.id,
                   worker->pid, sw_service_name(worker->service),
                   failure->status == SW_ERR_TIMEOUT ? "" : "is cut off: ", failure->text);
}

static void *run_thread(void *argument)
{
    relay_t *relay = argument;
    cpu_set_t cpus;
    sw_job_cpus(&cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    run(relay);

    /* The service kills a worker whose connection has ended. */
    sw_conn_close(relay->tunnel.conn);
    sw_worker_lose(relay->worker, explain(relay));
    sw_tunnel_close(&relay->tunnel);
    sw_replica_free(relay->replica);
    sw_map_free(&relay->spoiled);
    sw_close(&relay->control);
    free(relay);
    return NULL;
}

/* Takes the connection over. */
static sw_status_t start_relay(sw_worker_t *worker, sw_conn_t *conn)
{
    int sockets[2] = {-1, -1};
    relay_t *relay = calloc(1, sizeof *relay);
    sw_status_t status = relay ? sw_socket_pair(sockets) : sw_fail_memory();
    worker->control = sockets[0];
    if (status == SW_OK) {
        relay->worker = worker;
        relay->control = sockets[1];
        relay->tunnel.conn = conn;
        relay->tunnel.take = take;
        sw_tunnel_open(&relay->tunnel);
        /* It may sleep at any time, so every post must fence: see sw_doorbell_ring_unfenced(). */
        sw_doorbell_reset(&worker->page->doorbell, SW_DOORBELL_SOON);
        status = sw_thread_start(&worker->thread, "sidewire-relay", run_thread, relay);
    }
    worker->has_thread = status == SW_OK;
    if (status != SW_OK) {
        sw_conn_close(conn);
        sw_close(&sockets[1]);
        free(relay);
    }
    return status;
}

sw_status_t sw_relay_start(sw_worker_t *worker, const sw_worker_options_t *options, sw_conn_t *conn)
{
    worker->memory_path = "network";
    snprintf(worker->memory_reason, sizeof worker->memory_reason, "the worker's service is at %s",
             sw_service_name(worker->service));

    sw_message_t create = {0};
    sw_message_t reply = {0};
    sw_segment_t stage = {0};
    sw_status_t status =
        sw_segment_create("sidewire-stage", SW_ITEM_MAX, &stage, &worker->stage_file);
    sw_segment_unmap(&stage);
    if (status == SW_OK)
        status = sw_engine_request(worker, options, &create);
    if (status == SW_OK) {
        cpu_set_t cpus;
        sw_job_cpus(&cpus);
        /* A waiter that spins must leave a core for the relay and one for the network. */
        if (worker->config.spin_given || CPU_COUNT(&cpus) > 2)
            worker->page->spin_ns = (uint32_t)worker->config.spin_ns;
        sw_address_host(&sw_conn_pipe(conn)->remote, worker->page->stats.worker_host);
        status = start_relay(worker, conn);
    } else {
        sw_conn_close(conn);
    }
    if (status == SW_OK)
        status = sw_worker_control(worker, &create, &reply);
    if (status == SW_OK) {
        worker->host = sw_take_number(&reply);
        /* This program's SIDEWIRE_DEVICE names one of this host's. */
        const char *device = sw_take_string(&reply);
        if (!options->device)
            snprintf(worker->device, sizeof worker->device, "%s", device);
        status = sw_message_check(&reply);
    }
    sw_message_free(&create);
    sw_message_free(&reply);
    return status;
}
