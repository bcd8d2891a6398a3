/* Creating and destroying an engine. */
#include "base/system.h"
#include "engine/connect/connect.h"
#include "engine/parts.h"
#include "engine/queue/wq.h"
#include "engine/share/share.h"
#include "plugins/builtin.h"

#include <inttypes.h>
#include <sys/timerfd.h>

static void on_gone(sw_ep_t *ep)
{
    sw_requests_fail(ep);
    sw_imports_drop(ep);
    sw_exports_drop(ep);
}

static void on_freed(sw_ep_t *ep)
{
    if (ep->connect.handshake)
        sw_handshake_forget(ep->connect.handshake);
}

static const sw_ep_events_t ep_events = {
    .heard = sw_ep_announce, .needed = sw_requests_await, .gone = on_gone, .freed = on_freed};

static sw_status_t read_request(sw_engine_t *engine, sw_message_t *request)
{
    uint64_t version = sw_take_number(request);
    if (request->status == SW_OK && version != SW_PROTOCOL_VERSION)
        return sw_fail(SW_ERR_PROTOCOL,
                       "the program speaks protocol version %" PRIu64 ", and the worker version %d",
                       version, SW_PROTOCOL_VERSION);
    sw_take_exact(request, &engine->config, sizeof engine->config);
    sw_take_exact(request, &engine->cpus.all, sizeof engine->cpus.all);
    engine->cpus.binding = engine->config.binding;
    int page = sw_take_fd(request);
    engine->loop.wake_event.fd = sw_take_fd(request);

    sw_status_t status = sw_message_check(request);
    if (status == SW_OK)
        status = sw_segment_map(page, sizeof *engine->page, &engine->page_memory);
    sw_close(&page);
    engine->page = engine->page_memory.data;
    return status;
}

static sw_status_t open_descriptors(sw_engine_t *engine)
{
    sw_status_t status = sw_poller_open(&engine->poller);
    /* By edge, which spares the read that would reset them. */
    if (status == SW_OK)
        status = sw_poller_add(&engine->poller, &engine->loop.wake_event, EPOLLIN | EPOLLET);
    if (status != SW_OK)
        return status;
    /* For sw_engine_arm(), which inline and remote workers use. */
    engine->loop.timer.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (engine->loop.timer.fd < 0)
        return sw_fail_errno("cannot create a timer");
    return sw_poller_add(&engine->poller, &engine->loop.timer, EPOLLIN | EPOLLET);
}

sw_status_t sw_engine_create(sw_message_t *request, const char *plugin_path,
                             sw_placement_t placement, sw_engine_t **out)
{
    sw_engine_t *engine = calloc(1, sizeof *engine);
    if (!engine)
        return sw_fail_memory();
    sw_list_t *lists[] = {
        &engine->queues.all,         &engine->queues.dirty,    &engine->peers.dirty,
        &engine->queues.pending_eps, &engine->peers.unsettled, &engine->peers.unopened,
        &engine->peers.linked,       &engine->shares.mappings, &engine->shares.orphans};
    for (size_t i = 0; i < sw_count(lists); i++)
        sw_list_init(lists[i]);
    engine->poller.fd = engine->loop.wake_event.fd = engine->loop.timer.fd =
        engine->loop.control.fd = -1;
    engine->peers.events = &ep_events;
    engine->peers.link_events = sw_dispatch_events(engine);
    engine->queues.start_other = sw_connect_start;
    engine->queues.return_import = sw_import_return;
    engine->machine = sw_machine_identity();
    engine->host = sw_host_identity();

    sw_status_t status = read_request(engine, request);
    engine->config.placement = placement;
    engine->queues.in_call = placement == SW_WORKER_INLINE;
    sw_space_init(&engine->space, placement != SW_WORKER_PROCESS);
    if (status == SW_OK) {
        engine->space.program.paths = engine->page->stats.paths;
        status = open_descriptors(engine);
    }
    if (status == SW_OK)
        status = sw_plugins_open(engine, sw_builtins, request, plugin_path);
    if (status != SW_OK) {
        sw_failure_t failure;
        sw_failure_keep(&failure, status);
        sw_engine_destroy(engine);
        return sw_failure_raise(&failure);
    }
    sw_oversubscription_update(engine);
    *out = engine;
    return SW_OK;
}

void sw_engine_close(sw_engine_t *engine)
{
    if (engine->closed)
        return;
    engine->stopping = engine->closed = true;
    sw_space_settle(&engine->space); /* a kernel has its buffers back once its queue has stopped */
    while (engine->peers.groups.count > 0) {
        size_t cursor = 0;
        sw_group_free(sw_map_next(&engine->peers.groups, &cursor));
    }
    sw_connect_close(engine);
    sw_plugins_close(engine);
    sw_wqs_free(engine);
    sw_transports_close(engine);
    sw_exports_free(engine);
    sw_space_close(&engine->space);
    sw_map_free(&engine->peers.groups);
    sw_map_free(&engine->peers.eps);
    sw_pool_empty(&engine->pool);
}

void sw_engine_destroy(sw_engine_t *engine)
{
    sw_engine_close(engine);
    sw_space_free(&engine->space);
    sw_segment_unmap(&engine->page_memory);
    sw_close(&engine->loop.wake_event.fd);
    sw_close(&engine->loop.timer.fd);
    sw_poller_close(&engine->poller);
    free(engine);
}

sw_engine_t *sw_engine_serve(int control, const char *plugin_path, const char *cpus,
                             sw_placement_t placement)
{
    sw_message_t message = {0};
    sw_engine_t *engine = NULL;
    sw_status_t status = sw_message_receive(control, &message, SW_NEVER);
    if (status == SW_OK)
        status = sw_thread_move(pthread_self(), cpus);
    if (status == SW_OK)
        status = sw_engine_create(&message, plugin_path, placement, &engine);
    sw_message_free(&message);

    sw_reply_begin(&message);
    sw_reply_end(&message, status);
    status = sw_message_send(control, &message, SW_NEVER);
    sw_message_free(&message);
    if (engine && status == SW_OK)
        sw_engine_run(engine, control);
    return engine;
}

void sw_describe_builtins(sw_message_t *list)
{
    for (size_t i = 0; sw_builtins[i]; i++)
        sw_plugin_describe(sw_builtins[i], list);
}

bool sw_engine_finished(const sw_engine_t *engine)
{
    return engine->finished;
}

void sw_engine_set_remote_copy(sw_engine_t *engine, sw_remote_copy_fn *copy, void *context)
{
    engine->space.program.remote_copy = copy;
    engine->space.program.context = context;
}

uint64_t sw_engine_generation(const sw_engine_t *engine)
{
    return engine->generation;
}
