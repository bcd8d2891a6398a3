/* The program's requests: everything that is not a command. See sw_control_op_t for their fields.
 */
#include "base/socket.h"
#include "base/system.h"
#include "engine/connect/connect.h"
#include "engine/parts.h"
#include "engine/queue/wq.h"
#include "engine/share/share.h"
#include "plugins/builtin.h"

#include <sidewire/collective.h>

typedef sw_status_t handler_fn(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply);

static sw_status_t set_stage(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    (void)reply;
    sw_program_memory_t *program = &engine->space.program;
    if (program->stage.data)
        return sw_fail(SW_ERR_EXISTS, "the worker already has a stage");
    program->stage_socket = sw_take_fd(request);
    int file = sw_take_fd(request);
    sw_status_t status = sw_segment_map(file, SW_STAGE_BYTES, &program->stage);
    sw_close(&file);
    return status;
}

static sw_status_t probe(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    (void)reply;
    uint64_t address = sw_take_number(request);
    /* The kernel's word for who made the socket: a worker writes to no other process. */
    return sw_program_memory_probe(&engine->space.program, sw_socket_pid(engine->loop.control.fd),
                                   address, sw_take_number(request));
}

static sw_status_t find_plugin(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    const char *name = sw_take_string(request);
    int number = sw_plugin_number(engine, name);
    if (number < 0)
        return sw_fail(SW_ERR_NOT_FOUND,
                       "the worker has no plugin \"%s\": name it in sw_worker_options_t.plugins",
                       name);
    sw_add_number(reply, (uint64_t)number);
    return SW_OK;
}

static sw_status_t remove_queue(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    (void)reply;
    sw_wq_remove(engine, sw_take_number(request));
    return SW_OK;
}

static sw_status_t add_region(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    (void)reply;
    return sw_space_add(&engine->space, request);
}

/* Refuses new operations at once, and returns SW_ERR_AGAIN while a link still reads from it. */
static sw_status_t withdraw(sw_engine_t *engine, sw_space_region_t *region)
{
    if (!region)
        return sw_fail(SW_ERR_KEY, "the worker does not know this region");
    if (!region->revoked) {
        engine->generation++;
        sw_space_revoke(region);
        sw_space_settle(&engine->space);
        if ((region->key & SW_KEY_MAPPABLE) || region->on_gpu)
            sw_exports_recall(engine, region->key);
    }
    const void *data = sw_space_pointer(&engine->space, region->address, region->length);
    if (data && sw_transports_use(engine, data, region->length))
        return sw_fail(SW_ERR_AGAIN, "a network link is still sending from the region");
    return SW_OK;
}

static sw_status_t revoke_region(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    (void)reply;
    uint64_t key = sw_take_number(request);
    sw_status_t status = withdraw(engine, sw_map_get(&engine->space.regions, key));
    return status == SW_OK ? sw_exports_returned(engine, key) : status;
}

static sw_status_t remove_region(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    (void)reply;
    sw_space_region_t *region = sw_map_get(&engine->space.regions, sw_take_number(request));
    sw_status_t status = withdraw(engine, region);
    if (status == SW_OK && region->on_gpu)
        status = sw_exports_idle(engine, region);
    if (status == SW_OK)
        sw_space_remove(&engine->space, region);
    return status;
}

static sw_status_t add_group(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    uint32_t ranks = (uint32_t)sw_take_number(request);
    uint32_t rank = (uint32_t)sw_take_number(request);
    uint32_t flags = (uint32_t)sw_take_number(request);
    sw_group_t *group;
    sw_status_t status = sw_group_add(engine, ranks, rank, flags, &group);
    if (status != SW_OK)
        return status;

    sw_message_t addr = {0};
    const char *device = sw_take_string(request);
    if (*device) {
        sw_encryption_t encryption;
        sw_take_exact(request, &encryption, sizeof encryption);
        status = sw_group_attach(engine, group, device, &encryption);
    }
    if (status == SW_OK)
        status = sw_group_address(engine, group, group->domain, &addr);
    sw_add_number(reply, group->eps[0].peer);
    sw_add_bytes(reply, addr.data, addr.length);
    sw_message_free(&addr);
    if (status != SW_OK)
        sw_group_free(group);
    return status;
}

static sw_status_t find_group(sw_engine_t *engine, sw_message_t *request, sw_group_t **group)
{
    sw_ep_t *ep;
    sw_status_t status = sw_ep_find(engine, sw_take_number(request), &ep);
    if (status != SW_OK)
        return status;
    *group = ep->group;
    bool domain = sw_take_number(request);
    if (ep->group->domain != domain || ep->group->refusal)
        return sw_fail(SW_ERR_INVALID, "%s belongs to a domain, not to a connection",
                       sw_ep_name(ep));
    return SW_OK;
}

static sw_status_t meet_group(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    (void)reply;
    sw_group_t *group;
    sw_status_t status = find_group(engine, request, &group);
    for (uint64_t rank = sw_take_number(request);
         status == SW_OK && rank < group->size && request->cursor < request->length; rank++) {
        size_t length;
        const void *addr = sw_take_bytes(request, &length);
        status = sw_ep_meet(&group->eps[rank], addr, length);
    }
    /* A connection opens at once, so that the other end hears of it; a rank, on first use. */
    return status == SW_OK && !group->domain ? sw_ep_open(&group->eps[0]) : status;
}

static sw_status_t close_group(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    (void)reply;
    sw_group_t *group;
    sw_status_t status = find_group(engine, request, &group);
    return status == SW_OK ? sw_group_close(group) : status;
}

static sw_status_t query_peer(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    sw_ep_t *ep;
    sw_status_t status = sw_ep_find(engine, sw_take_number(request), &ep);
    if (status == SW_OK) {
        sw_peer_info_t info;
        sw_ep_query(ep, &info);
        if (ep->connect.handshake)
            sw_connect_describe(ep->connect.handshake, &info);
        sw_add_bytes(reply, &info, sizeof info);
    }
    return status;
}

static sw_status_t add_team_ranks(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    return sw_collective_add_ranks(engine->hosts[SW_PLUGIN_COLLECTIVE].state, request, reply);
}

static sw_status_t free_team(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    (void)reply;
    return sw_collective_free_team(engine->hosts[SW_PLUGIN_COLLECTIVE].state, request);
}

static sw_status_t stop(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    (void)request;
    (void)reply;
    engine->stopping = true;
    sw_status_t status = sw_exports_stop(engine);
    if (status != SW_OK)
        return status;
    bool gone = true;
    sw_ep_t *ep;
    for (size_t cursor = 0; (ep = sw_map_next(&engine->peers.eps, &cursor));) {
        sw_ep_close(ep);
        gone &= ep->state == SW_EP_GONE;
    }
    return gone ? SW_OK : SW_ERR_AGAIN;
}

/* Commands posted before a request must not find it already carried out, and a peer that is
 * knocking should be told goodbye rather than find nobody there. */
static void catch_up(sw_engine_t *engine, uint64_t ask)
{
    sw_list_each (wq, &engine->queues.all, sw_wq_t, node) {
        uint64_t end = wq->shared.commands.position + wq->shared.commands.capacity;
        while (sw_wq_intake(wq) && wq->shared.commands.position < end) {
        }
    }
    if (ask == SW_CONTROL_GROUP_CLOSE || ask == SW_CONTROL_STOP)
        sw_poller_run(&engine->poller, 0);
}

void sw_engine_answer(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    static handler_fn *const handlers[] = {
        [SW_CONTROL_STAGE] = set_stage,
        [SW_CONTROL_PROBE] = probe,
        [SW_CONTROL_PLUGIN] = find_plugin,
        [SW_CONTROL_QUEUE_ADD] = sw_wq_add,
        [SW_CONTROL_QUEUE_REMOVE] = remove_queue,
        [SW_CONTROL_REGION_ADD] = add_region,
        [SW_CONTROL_REGION_REVOKE] = revoke_region,
        [SW_CONTROL_REGION_REMOVE] = remove_region,
        [SW_CONTROL_GROUP_ADD] = add_group,
        [SW_CONTROL_GROUP_MEET] = meet_group,
        [SW_CONTROL_GROUP_CLOSE] = close_group,
        [SW_CONTROL_CONNECT] = sw_connect_answer,
        [SW_CONTROL_PEER_QUERY] = query_peer,
        [SW_CONTROL_IMPORT] = sw_import_for_program,
        [SW_CONTROL_UNIMPORT] = sw_unimport_for_program,
        [SW_CONTROL_STOP] = stop,
        [SW_CONTROL_TEAM_RANKS] = add_team_ranks,
        [SW_CONTROL_TEAM_FREE] = free_team,
    };
    uint64_t ask = sw_take_number(request);
    sw_status_t status = sw_message_check(request);
    if (status == SW_OK && (ask >= sw_count(handlers) || !handlers[ask]))
        status = sw_fail(SW_ERR_PROTOCOL, "the worker does not know this request");

    /* Room for the answer first: a request that was carried out must not be reported as failed. */
    sw_reply_begin(reply);
    if (status == SW_OK)
        status = sw_message_check(reply);
    if (status == SW_OK) {
        if (ask >= SW_CONTROL_QUEUE_REMOVE && ask != SW_CONTROL_REGION_ADD)
            catch_up(engine, ask);
        status = handlers[ask](engine, request, reply);
    }
    sw_reply_end(reply, status);
    if (engine->peers.changed)
        sw_oversubscription_update(engine);
}

void sw_control_serve(sw_engine_t *engine)
{
    engine->loop.control_ready = false;
    sw_message_t request = {0};
    sw_message_t reply = {0};
    sw_status_t status = sw_message_receive(engine->loop.control.fd, &request, 0);
    if (status == SW_OK) {
        sw_engine_answer(engine, &request, &reply);
        status = sw_message_send(engine->loop.control.fd, &reply, SW_NEVER);
    }
    if (status != SW_OK && status != SW_ERR_TIMEOUT)
        engine->finished = true;
    sw_message_free(&request);
    sw_message_free(&reply);
}
