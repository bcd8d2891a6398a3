/* The connection manager: listening, dialing, and the callbacks that follow. */
#include "rdma/rdma.h"

#include <arpa/inet.h>

/* A client may be started just before its server listens. */
enum { RETRY_MS = 2000 };

/* One address of a port. It lasts until the context stops, since a completion may name it. */
typedef struct sd_port {
    sd_rdma_t *rdma;
    struct sd_port *next;
    uint16_t number;
    sw_listener_t *listener; /* NULL once closed */
} port_t;

doca_error_t
doca_rdma_set_connection_state_callbacks(sd_rdma_t *rdma, doca_rdma_connection_request_cb_t request,
                                         doca_rdma_connection_established_cb_t established,
                                         doca_rdma_connection_failure_cb_t failure,
                                         doca_rdma_connection_disconnection_cb_t disconnect)
{
    doca_error_t error = sd_ctx_require(doca_rdma_as_ctx(rdma), DOCA_CTX_STATE_IDLE);
    if (error)
        return error;
    rdma->on_request = request;
    rdma->on_established = established;
    rdma->on_failure = failure;
    rdma->on_disconnect = disconnect;
    return DOCA_SUCCESS;
}

static doca_error_t may_manage(sd_rdma_t *rdma)
{
    doca_error_t error = sd_ctx_require(doca_rdma_as_ctx(rdma), DOCA_CTX_STATE_RUNNING);
    if (!error && !rdma->ctx.pe)
        return sd_fail(DOCA_ERROR_BAD_STATE, "the connection manager needs a progress engine");
    return error;
}

static doca_error_t await_outcome(sd_connection_t *connection)
{
    return sd_check(sw_peer_await(connection->rdma->ctx.queue, connection->peer, 0,
                                  (uintptr_t)connection | SD_COOKIE_OUTCOME));
}

/* `address` may be NULL. */
static bool read_greeting(sd_rdma_t *rdma, sw_peer_t peer, sd_greeting_t *greeting,
                          struct doca_rdma_addr *address)
{
    sw_peer_info_t info = {.size = sizeof info};
    if (sd_check(sw_peer_query(rdma->worker, peer, &info)))
        return false;
    if (address) {
        snprintf(address->text, sizeof address->text, "%s", info.address);
        address->type =
            strchr(info.address, ':') ? DOCA_RDMA_ADDR_TYPE_IPv6 : DOCA_RDMA_ADDR_TYPE_IPv4;
    }
    if (sd_greeting_read(info.data, info.data_length, greeting))
        return true;
    sd_log(DOCA_LOG_LEVEL_ERROR,
           "the program at %s does not use this version of Sidewire's DOCA layer", info.address);
    return false;
}

bool sd_manager_outcome(sd_connection_t *connection, sw_status_t status)
{
    sd_rdma_t *rdma = connection->rdma;
    if (connection->state == SD_CLOSED)
        return false;
    /* A peer that has already closed in good order was connected, and the watch will say the rest.
     */
    if ((status != SW_ERR_CLOSED && sd_check(status)) ||
        (connection->state == SD_DIALING &&
         !read_greeting(rdma, connection->peer, &connection->theirs, NULL)) ||
        sd_connection_watch(connection)) {
        sd_connection_close(connection);
        return sd_connection_tell(connection, rdma->on_failure);
    }
    sd_connection_ready(connection);
    return sd_connection_tell(connection, rdma->on_established);
}

/* ---- The server --------------------------------------------------------------------------- */

static sw_status_t await_request(port_t *port)
{
    return sw_listener_next(port->rdma->ctx.queue, port->listener, 0,
                            (uintptr_t)port | SD_COOKIE_REQUEST);
}

static void close_port(port_t *port)
{
    sw_listener_destroy(port->listener);
    port->listener = NULL;
}

static sw_status_t listen_at(sd_rdma_t *rdma, const char *address, uint16_t number)
{
    port_t *port = malloc(sizeof *port);
    if (!port)
        return SW_ERR_NO_MEMORY;
    *port = (port_t){.rdma = rdma, .next = rdma->ports, .number = number};
    sw_connect_options_t options = {.size = sizeof options,
                                    .flags = SW_PEER_STRICT | SW_CONNECT_OPEN};
    sw_status_t status =
        sw_listener_create(rdma->worker, address, number, &options, &port->listener);
    if (status == SW_OK)
        status = await_request(port);
    if (status == SW_OK) {
        rdma->ports = port;
    } else {
        close_port(port);
        free(port);
    }
    return status;
}

doca_error_t doca_rdma_start_listen_to_port(sd_rdma_t *rdma, uint16_t number)
{
    doca_error_t error = number ? may_manage(rdma) : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    if (!rdma->on_request)
        return sd_fail(DOCA_ERROR_BAD_STATE, "a listener needs a request callback");
    unsigned open = 0;
    for (const port_t *port = rdma->ports; port; port = port->next)
        open += port->listener != NULL;
    if (open >= SD_MAX_PORTS)
        return sd_fail(DOCA_ERROR_FULL, "a context listens at %d addresses at most", SD_MAX_PORTS);

    const struct doca_devinfo *info = &rdma->ctx.dev->info;
    const char *ipv4 = info->device.ipv4;
    const char *ipv6 = info->device.ipv6;
    if (!*ipv4 && !*ipv6)
        return sd_fail(DOCA_ERROR_NOT_SUPPORTED, "device %s has no IP address", info->name);
    error = sd_check(listen_at(rdma, *ipv4 ? ipv4 : ipv6, number));
    if (!error && *ipv4 && *ipv6 && listen_at(rdma, ipv6, number) != SW_OK)
        sd_log(DOCA_LOG_LEVEL_INFO, "listening by IPv4 only: %s", sw_error());
    return error;
}

doca_error_t doca_rdma_stop_listen_to_port(sd_rdma_t *rdma, uint16_t number)
{
    if (!rdma)
        return DOCA_ERROR_INVALID_VALUE;
    doca_error_t error = DOCA_ERROR_NOT_FOUND;
    for (port_t *port = rdma->ports; port; port = port->next) {
        if (port->number == number) {
            close_port(port);
            error = DOCA_SUCCESS;
        }
    }
    return error;
}

void sd_ports_close(sd_rdma_t *rdma)
{
    for (port_t *port = rdma->ports; port; port = port->next)
        close_port(port);
}

void sd_ports_free(sd_rdma_t *rdma)
{
    while (rdma->ports) {
        port_t *port = rdma->ports;
        rdma->ports = port->next;
        free(port);
    }
}

bool sd_manager_request(port_t *port, const sw_completion_t *done)
{
    sd_rdma_t *rdma = port->rdma;
    if (sd_check(done->status))
        return false;
    sd_greeting_t greeting;
    struct doca_rdma_addr address = {.port = port->number};
    if (port->listener)
        sd_check(await_request(port));
    if (!port->listener || !read_greeting(rdma, done->peer, &greeting, &address) ||
        !sd_connection_has_room(rdma)) {
        sw_peer_reject(rdma->worker, done->peer, NULL, 0);
        return false;
    }
    sd_connection_t *connection;
    if (sd_connection_add(rdma, done->peer, &connection))
        return false;
    connection->state = SD_REQUESTED;
    connection->managed = true;
    connection->theirs = greeting;
    connection->address = address;
    rdma->ctx.pe->calling = true;
    rdma->on_request(connection, rdma->ctx.user_data);
    rdma->ctx.pe->calling = false;
    return true;
}

static doca_error_t may_answer(const sd_connection_t *connection)
{
    return !connection                         ? DOCA_ERROR_INVALID_VALUE
           : connection->state == SD_REQUESTED ? DOCA_SUCCESS
                                               : DOCA_ERROR_BAD_STATE;
}

doca_error_t doca_rdma_connection_accept(sd_connection_t *connection, void *private_data,
                                         uint8_t length)
{
    doca_error_t error =
        private_data || length == 0 ? may_answer(connection) : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    sd_greeting_t ours = sd_greeting(connection->rdma);
    sd_connection_ready(connection);
    /* A caller that has given up is a failed attempt, which the outcome reports. Programs take an
     * error here for a reason to stop serving. */
    sd_check(sw_peer_accept(connection->rdma->worker, connection->peer, &ours, sizeof ours));
    return await_outcome(connection);
}

doca_error_t doca_rdma_connection_reject(sd_connection_t *connection)
{
    doca_error_t error = may_answer(connection);
    if (!error)
        sd_connection_close(connection);
    return error;
}

/* ---- The client --------------------------------------------------------------------------- */

doca_error_t doca_rdma_addr_create(enum doca_rdma_addr_type type, const char *text, uint16_t port,
                                   struct doca_rdma_addr **out)
{
    struct doca_rdma_addr address = {.type = type, .port = port};
    if (!text || !out || (unsigned)type > DOCA_RDMA_ADDR_TYPE_GID ||
        strlen(text) >= sizeof address.text)
        return DOCA_ERROR_INVALID_VALUE;
    struct in6_addr bytes;
    bool ipv4 = type == DOCA_RDMA_ADDR_TYPE_IPv4;
    snprintf(address.text, sizeof address.text, "%.*s", (int)strcspn(text, ipv4 ? "" : "%"), text);
    if (inet_pton(ipv4 ? AF_INET : AF_INET6, address.text, &bytes) != 1)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "\"%s\" is not an address of this type", text);
    snprintf(address.text, sizeof address.text, "%s", text);
    *out = malloc(sizeof **out);
    if (!*out)
        return DOCA_ERROR_NO_MEMORY;
    **out = address;
    return DOCA_SUCCESS;
}

doca_error_t doca_rdma_addr_destroy(struct doca_rdma_addr *address)
{
    doca_error_t error = address ? DOCA_SUCCESS : DOCA_ERROR_INVALID_VALUE;
    free(address);
    return error;
}

doca_error_t doca_rdma_addr_get_params(const struct doca_rdma_addr *address,
                                       enum doca_rdma_addr_type *type, const char **text,
                                       uint16_t *port)
{
    if (!address || !type || !text || !port)
        return DOCA_ERROR_INVALID_VALUE;
    *type = address->type;
    *text = address->text;
    *port = address->port;
    return DOCA_SUCCESS;
}

doca_error_t doca_rdma_connection_get_addr(const sd_connection_t *connection,
                                           struct doca_rdma_addr **address)
{
    if (connection && !connection->managed)
        return sd_fail(DOCA_ERROR_BAD_STATE, "a connection made from descriptors has no address");
    SD_GET(connection, address, (struct doca_rdma_addr *)&connection->address);
}

doca_error_t doca_rdma_connect_to_addr(sd_rdma_t *rdma, struct doca_rdma_addr *address,
                                       union doca_data user_data)
{
    doca_error_t error = address ? may_manage(rdma) : DOCA_ERROR_INVALID_VALUE;
    if (error || !sd_connection_has_room(rdma))
        return error ? error : DOCA_ERROR_FULL;
    sw_connect_options_t options = {
        .size = sizeof options, .flags = SW_PEER_STRICT, .retry_ms = RETRY_MS};
    sd_greeting_t ours = sd_greeting(rdma);
    sw_peer_t peer;
    sd_connection_t *connection;
    /* A RoCE GID is its interface's IP address. */
    struct in6_addr bytes;
    char ipv4[INET_ADDRSTRLEN];
    const char *host =
        inet_pton(AF_INET6, address->text, &bytes) == 1 && IN6_IS_ADDR_V4MAPPED(&bytes)
            ? inet_ntop(AF_INET, &bytes.s6_addr[12], ipv4, sizeof ipv4)
            : address->text;
    if (sd_check(
            sw_peer_dial(rdma->worker, host, address->port, &ours, sizeof ours, &options, &peer)))
        return DOCA_ERROR_CONNECTION_ABORTED;
    error = sd_connection_add(rdma, peer, &connection);
    if (error)
        return error;
    connection->state = SD_DIALING;
    connection->managed = true;
    connection->user_data = user_data;
    connection->address = *address;
    error = await_outcome(connection);
    if (error)
        sd_connection_close(connection);
    return error;
}
