/* Listen and connect. The worker does the talking; names and key files are read here. */
#include "client/connect/connect.h"

#include "client/queue/queue.h"
#include "engine/engine.h"
#include "net/acceptor.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DEFAULT_RETRY_MS = 1000 };

struct sw_listener {
    sw_owned_t owned;
    sw_worker_t *worker;
    uint64_t id;
    uint16_t port;
};

sw_status_t sw_connect_options_read(const sw_connect_options_t *given, uint64_t allowed,
                                    sw_connect_options_t *options, sw_key_t *key)
{
    sw_status_t status = sw_options_read(options, sizeof *options, given, "sw_connect_options_t");
    if (status != SW_OK)
        return status;
    if (options->flags & ~allowed)
        return sw_fail(SW_ERR_INVALID, "0x%" PRIx64 " is not a valid set of flags for this call",
                       options->flags);
    if (!options->retry_ms)
        options->retry_ms = DEFAULT_RETRY_MS;
    return sw_key_load(options->key_file, key);
}

static sw_message_t connect_request(sw_connect_op_t ask)
{
    sw_message_t request = sw_control_request(SW_CONTROL_CONNECT);
    sw_add_number(&request, ask);
    return request;
}

static sw_status_t check_data(const void *data, size_t length)
{
    if (!data && length > 0)
        return sw_fail(SW_ERR_INVALID, "private data of %zu bytes is null", length);
    if (length > SW_MAX_PRIVATE_DATA)
        return sw_fail(SW_ERR_LIMIT, "private data is at most %d bytes, not %zu",
                       SW_MAX_PRIVATE_DATA, length);
    return SW_OK;
}

/* Leaves `request` alone if it fails. */
static sw_status_t params_request(const sw_worker_t *worker, sw_connect_op_t ask,
                                  const char *address, uint16_t port,
                                  const sw_connect_options_t *given, sw_message_t *request)
{
    sw_connect_options_t options;
    sw_conn_params_t params = {0};
    sw_status_t status = sw_connect_options_read(
        given, SW_PEER_STRICT | SW_CONNECT_OPEN | SW_CONNECT_RDMA_CM, &options, &params.key);
    if (status == SW_OK)
        status = sw_encryption_choose(&params.key, &params.encryption);
    if (status == SW_OK)
        status = ask == SW_CONNECT_DIAL
                     ? sw_address_resolve(address, port, &params.addresses)
                     : sw_acceptor_addresses(address, port, &params.key,
                                             options.flags & SW_CONNECT_OPEN, &params.addresses);
    if (status != SW_OK)
        return status;
    params.flags = (uint32_t)options.flags;
    params.retry_ms = options.retry_ms;
    params.timeout_ms = options.timeout_ms;
    memcpy(params.device, worker->device, sizeof params.device);
    *request = connect_request(ask);
    sw_add_bytes(request, &params, sizeof params);
    return SW_OK;
}

static void release(sw_owned_t *owned)
{
    free(sw_container(owned, sw_listener_t, owned));
}

sw_status_t sw_listener_create(sw_worker_t *worker, const char *address, uint16_t port,
                               const sw_connect_options_t *options, sw_listener_t **out)
{
    if (!worker || !out)
        return sw_fail_null(__func__);
    sw_listener_t *listener = malloc(sizeof *listener);
    if (!listener)
        return sw_fail_memory();
    sw_message_t request;
    sw_message_t reply = {0};
    sw_status_t status =
        params_request(worker, SW_CONNECT_LISTEN, address, port, options, &request);
    if (status == SW_OK)
        status = sw_worker_control(worker, &request, &reply);
    *listener = (sw_listener_t){.owned = {.release = release, .event = -1}, .worker = worker};
    listener->id = sw_take_number(&reply);
    listener->port = (uint16_t)sw_take_number(&reply);
    sw_message_free(&reply);
    if (status != SW_OK) {
        free(listener);
        return status;
    }
    sw_worker_own(worker, &listener->owned);
    *out = listener;
    return SW_OK;
}

void sw_listener_destroy(sw_listener_t *listener)
{
    if (!listener || listener->worker->generation != sw_generation)
        return;
    sw_failure_t earlier;
    sw_failure_keep(&earlier, SW_ERR_INVALID);
    sw_message_t request = connect_request(SW_CONNECT_UNLISTEN);
    sw_add_number(&request, listener->id);
    sw_worker_control(listener->worker, &request, NULL);
    sw_worker_disown(listener->worker, &listener->owned);
    release(&listener->owned);
    sw_failure_raise(&earlier);
}

uint16_t sw_listener_port(const sw_listener_t *listener)
{
    return listener ? listener->port : 0;
}

sw_status_t sw_listener_next(sw_queue_t *queue, sw_listener_t *listener, unsigned flags,
                             uint64_t cookie)
{
    if (!queue || !listener)
        return sw_fail_null(__func__);
    if (queue->worker != listener->worker)
        return sw_fail(SW_ERR_INVALID, "the queue and the listener belong to different workers");
    if (flags)
        return sw_fail(SW_ERR_INVALID, "sw_listener_next takes no flags");
    return sw_queue_expect(queue, SW_OP_NEXT_REQUEST, listener->id, SW_PEER_NONE, 0, cookie);
}

static sw_status_t answer(sw_worker_t *worker, sw_connect_op_t ask, sw_peer_t peer,
                          const void *data, size_t length)
{
    sw_status_t status = check_data(data, length);
    if (status != SW_OK)
        return status;
    sw_message_t request = connect_request(ask);
    sw_add_number(&request, peer);
    sw_add_bytes(&request, data, length);
    return sw_worker_control(worker, &request, NULL);
}

sw_status_t sw_peer_accept(sw_worker_t *worker, sw_peer_t peer, const void *data, size_t length)
{
    return worker ? answer(worker, SW_CONNECT_ACCEPT, peer, data, length) : sw_fail_null(__func__);
}

sw_status_t sw_peer_reject(sw_worker_t *worker, sw_peer_t peer, const void *data, size_t length)
{
    if (!worker)
        return sw_fail_null(__func__);
    sw_status_t status = answer(worker, SW_CONNECT_REJECT, peer, data, length);
    return status == SW_OK ? sw_peer_close(worker, peer) : status;
}

sw_status_t sw_peer_dial(sw_worker_t *worker, const char *address, uint16_t port, const void *data,
                         size_t length, const sw_connect_options_t *options, sw_peer_t *peer)
{
    if (!worker || !address || !peer)
        return sw_fail_null(__func__);
    sw_message_t request;
    sw_status_t status = port ? check_data(data, length)
                              : sw_fail(SW_ERR_INVALID, "there is no port 0 to connect to");
    if (status == SW_OK)
        status = params_request(worker, SW_CONNECT_DIAL, address, port, options, &request);
    if (status != SW_OK)
        return status;
    sw_message_t reply = {0};
    sw_add_bytes(&request, data, length);
    status = sw_worker_control(worker, &request, &reply);
    if (status == SW_OK)
        *peer = (sw_peer_t)sw_take_number(&reply);
    sw_message_free(&reply);
    return status;
}

sw_status_t sw_peer_await(sw_queue_t *queue, sw_peer_t peer, unsigned flags, uint64_t cookie)
{
    return sw_queue_expect(queue, SW_OP_AWAIT, peer, peer, flags, cookie);
}
