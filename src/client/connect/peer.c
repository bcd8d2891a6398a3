/* Connections made by exchanging descriptors. */
#include "client/connect/connect.h"

#include <inttypes.h>
#include <stdio.h>

static sw_status_t add_group(sw_worker_t *worker, uint32_t ranks, uint32_t rank, uint64_t flags,
                             const char *device, const sw_key_t *key, sw_peer_t *first,
                             sw_message_t *reply)
{
    sw_encryption_t encryption = {0};
    sw_status_t status = *device ? sw_encryption_choose(key, &encryption) : SW_OK;
    if (status != SW_OK)
        return status;
    sw_message_t request = sw_control_request(SW_CONTROL_GROUP_ADD);
    sw_add_number(&request, ranks);
    sw_add_number(&request, rank);
    sw_add_number(&request, flags);
    sw_add_string(&request, device);
    if (*device)
        sw_add_bytes(&request, &encryption, sizeof encryption);
    status = sw_worker_control(worker, &request, reply);
    if (status == SW_OK)
        *first = (sw_peer_t)sw_take_number(reply);
    return status;
}

sw_status_t sw_peers_add(sw_worker_t *worker, uint32_t ranks, uint32_t rank, uint64_t flags,
                         const char *device, sw_peer_t *first, sw_message_t *reply)
{
    return add_group(worker, ranks, rank, flags, device, NULL, first, reply);
}

sw_status_t sw_peers_close(sw_worker_t *worker, sw_peer_t first, bool domain)
{
    sw_message_t request = sw_control_request(SW_CONTROL_GROUP_CLOSE);
    sw_add_number(&request, first);
    sw_add_number(&request, domain);
    return sw_worker_control_retry(worker, &request, SW_CLOSE_TIMEOUTS);
}

/* Leaves `device` empty if shared memory will do. */
static sw_status_t choose_device(const sw_worker_t *worker, const char *toward,
                                 char device[SW_DEVICE_MAX])
{
    device[0] = '\0';
    if (worker->config.link == SW_LINK_SHM)
        return SW_OK;
    snprintf(device, SW_DEVICE_MAX, "%s", *worker->device ? worker->device : "lo");
    sw_status_t status = toward && !*worker->device ? sw_route_toward(toward, device) : SW_OK;
    char routed[SW_DEVICE_MAX];
    if (toward && *worker->device && sw_route_toward(toward, routed) == SW_OK)
        sw_route_refine(device, routed);
    if (worker->config.link == SW_LINK_AUTO && !*worker->device && strcmp(device, "lo") == 0)
        device[0] = '\0';
    return status;
}

sw_status_t sw_peer_create_on(sw_worker_t *worker, const char *device, const sw_key_t *key,
                              uint64_t flags, sw_peer_t *peer, sw_peer_desc_t *desc)
{
    if (flags & ~(uint64_t)SW_PEER_STRICT)
        return sw_fail(SW_ERR_INVALID, "0x%" PRIx64 " is not a valid set of SW_PEER_ flags", flags);
    sw_peer_t made = SW_PEER_NONE;
    sw_message_t reply = {0};
    sw_status_t status = add_group(worker, 0, 0, flags, device, key, &made, &reply);
    size_t length = 0;
    const void *addr = status == SW_OK ? sw_take_bytes(&reply, &length) : "";
    if (length > sizeof *desc) {
        sw_peers_close(worker, made, false);
        status = sw_fail(SW_ERR_LIMIT, "the address of %s does not fit a peer descriptor", device);
    }
    if (status == SW_OK) {
        memset(desc, 0, sizeof *desc);
        memcpy(desc, addr, length);
        *peer = made;
    }
    sw_message_free(&reply);
    return status;
}

sw_status_t sw_peer_create(sw_worker_t *worker, const sw_peer_options_t *given, sw_peer_t *peer,
                           sw_peer_desc_t *desc)
{
    if (!worker || !peer || !desc)
        return sw_fail_null(__func__);
    sw_peer_options_t options;
    char device[SW_DEVICE_MAX];
    sw_status_t status = sw_options_read(&options, sizeof options, given, "sw_peer_options_t");
    if (status == SW_OK)
        status = choose_device(worker, options.toward, device);
    return status == SW_OK ? sw_peer_create_on(worker, device, NULL, options.flags, peer, desc)
                           : status;
}

sw_status_t sw_peer_connect(sw_worker_t *worker, sw_peer_t peer, const sw_peer_desc_t *other)
{
    if (!worker || !other)
        return sw_fail_null(__func__);
    sw_message_t request = sw_control_request(SW_CONTROL_GROUP_MEET);
    sw_add_number(&request, peer);
    sw_add_number(&request, false);
    sw_add_number(&request, 0);
    sw_add_bytes(&request, other, sizeof *other);
    return sw_worker_control(worker, &request, NULL);
}

sw_status_t sw_peer_close(sw_worker_t *worker, sw_peer_t peer)
{
    return worker ? sw_peers_close(worker, peer, false) : sw_fail_null(__func__);
}

sw_status_t sw_peer_query(sw_worker_t *worker, sw_peer_t peer, sw_peer_info_t *info)
{
    if (!worker || !info)
        return sw_fail_null(__func__);
    sw_message_t request = sw_control_request(SW_CONTROL_PEER_QUERY);
    sw_message_t reply = {0};
    sw_add_number(&request, peer);
    sw_status_t status = sw_worker_control(worker, &request, &reply);
    if (status == SW_OK) {
        sw_peer_info_t ours;
        sw_take_exact(&reply, &ours, sizeof ours);
        status = sw_info_write(info, &ours, sizeof ours, "sw_peer_info_t");
    }
    sw_message_free(&reply);
    return status;
}
