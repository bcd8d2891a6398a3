#include "engine/peer/worker_address.h"

#include "base/error.h"
#include "base/util.h"

#include <inttypes.h>

#define MAGIC 0x726565705753u /* "SWpeer" */

void sw_worker_addr_write(const sw_worker_addr_t *addr, sw_message_t *message)
{
    sw_add_number(message, MAGIC);
    sw_add_number(message, SW_PROTOCOL_VERSION);
    sw_add_bytes(message, &addr->head, sizeof addr->head);
    sw_add_bytes(message, addr->tcp, addr->tcp_length);
    sw_add_bytes(message, addr->rdma, addr->rdma_length);
    sw_add_bytes(message, addr->blobs, addr->blobs_length);
    /* UCX trusts the address inside, so damage must not get that far. */
    sw_add_number(message, sw_hash(message->data, message->length));
}

sw_status_t sw_worker_addr_read(const void *bytes, size_t length, sw_worker_addr_t *addr)
{
    *addr = (sw_worker_addr_t){0};
    sw_message_t message = sw_message_view(bytes, length);
    if (sw_take_number(&message) != MAGIC)
        return sw_fail(SW_ERR_PROTOCOL, "these bytes are not a Sidewire peer descriptor");
    uint64_t version = sw_take_number(&message);
    if (version != SW_PROTOCOL_VERSION)
        return sw_fail(SW_ERR_PROTOCOL,
                       "the peer speaks protocol version %" PRIu64 ", and this Sidewire version %d",
                       version, SW_PROTOCOL_VERSION);
    sw_take_exact(&message, &addr->head, sizeof addr->head);
    addr->head.host_name[sizeof addr->head.host_name - 1] = '\0';
    addr->tcp = sw_take_bytes(&message, &addr->tcp_length);
    addr->rdma = sw_take_bytes(&message, &addr->rdma_length);
    addr->blobs = sw_take_bytes(&message, &addr->blobs_length);
    uint64_t hash = sw_hash(bytes, message.cursor);
    if (sw_take_number(&message) != hash || message.status != SW_OK)
        return sw_fail(SW_ERR_PROTOCOL, "the peer descriptor is damaged");
    return SW_OK;
}

bool sw_secret_equal(const uint8_t *a, const uint8_t *b)
{
    volatile uint8_t difference = 0;
    for (size_t i = 0; i < SW_SECRET_BYTES; i++)
        difference |= a[i] ^ b[i];
    return difference == 0;
}
