/* Connections, and making them from exchanged descriptors. */
#include "rdma/rdma.h"

#define MAGIC "SWdoca1" /* with its zero byte, for programs that print a descriptor */

typedef struct {
    sd_greeting_t greeting;
    sw_peer_desc_t peer; /* sent without its trailing zeros */
    char end;
} descriptor_t;

sd_greeting_t sd_greeting(const sd_rdma_t *rdma)
{
    return (sd_greeting_t){MAGIC, rdma->tag, rdma->permissions, 0};
}

bool sd_greeting_read(const void *bytes, size_t length, sd_greeting_t *greeting)
{
    if (length < sizeof *greeting)
        return false;
    memcpy(greeting, bytes, sizeof *greeting);
    return memcmp(greeting->magic, MAGIC, sizeof MAGIC) == 0 &&
           greeting->length <= sw_min(length - sizeof *greeting, sizeof(sw_peer_desc_t));
}

static uint32_t free_id(const sd_rdma_t *rdma)
{
    uint32_t id = 0;
    while (id < rdma->max_num_connections && rdma->by_id[id])
        id++;
    return id;
}

bool sd_connection_has_room(const sd_rdma_t *rdma)
{
    if (free_id(rdma) < rdma->max_num_connections)
        return true;
    sd_log(DOCA_LOG_LEVEL_WARNING, "the context is at its limit of %u connections",
           rdma->max_num_connections);
    return false;
}

doca_error_t sd_connection_add(sd_rdma_t *rdma, sw_peer_t peer, sd_connection_t **out)
{
    sd_connection_t *connection = malloc(sizeof *connection);
    if (!connection || sw_map_put(&rdma->by_peer, peer, connection) != SW_OK) {
        free(connection);
        sw_peer_close(rdma->worker, peer);
        return DOCA_ERROR_NO_MEMORY;
    }
    *connection =
        (sd_connection_t){.rdma = rdma, .older = rdma->newest, .id = free_id(rdma), .peer = peer};
    sw_list_init(&connection->tasks);
    *out = rdma->newest = rdma->by_id[connection->id] = connection;
    sd_gpu_path_connect(connection);
    return DOCA_SUCCESS;
}

void sd_connection_ready(sd_connection_t *connection)
{
    connection->state = SD_CONNECTED;
    sd_gpu_path_connect(connection);
}

doca_error_t sd_connection_watch(sd_connection_t *connection)
{
    return sd_check(sw_peer_watch(connection->rdma->ctx.queue, connection->peer, 0,
                                  (uintptr_t)connection | SD_COOKIE_GONE));
}

void sd_connection_close(sd_connection_t *connection)
{
    sd_rdma_t *rdma = connection->rdma;
    if (connection->state == SD_CLOSED)
        return;
    if (connection->state == SD_REQUESTED)
        sw_peer_reject(rdma->worker, connection->peer, NULL, 0);
    else
        sw_peer_close(rdma->worker, connection->peer);
    /* Kernels count a connection's slots from 0, and the host cannot reset their counters. */
    if (!rdma->gpu_path || connection->state != SD_CONNECTED)
        rdma->by_id[connection->id] = NULL;
    rdma->lost -= connection->lost;
    connection->state = SD_CLOSED;
}

void sd_connections_free(sd_rdma_t *rdma)
{
    while (rdma->newest) {
        sd_connection_t *connection = rdma->newest;
        rdma->newest = connection->older;
        free(connection->desc);
        free(connection);
    }
    sw_map_free(&rdma->by_peer);
    free(rdma->by_id);
    rdma->by_id = NULL;
}

bool sd_connection_tell(sd_connection_t *connection, doca_rdma_connection_established_cb_t callback)
{
    sd_ctx_t *ctx = &connection->rdma->ctx;
    if (!callback || ctx->state != DOCA_CTX_STATE_RUNNING)
        return false;
    ctx->pe->calling = true;
    callback(connection, connection->user_data, ctx->user_data);
    ctx->pe->calling = false;
    return true;
}

bool sd_connection_gone(sd_connection_t *connection, sw_status_t status)
{
    sd_rdma_t *rdma = connection->rdma;
    if (connection->state == SD_CLOSED)
        return false;
    if (status != SW_ERR_CLOSED)
        sd_log(DOCA_LOG_LEVEL_WARNING, "%s", sw_error());
    if (connection->managed)
        return sd_connection_tell(connection, rdma->on_disconnect);
    /* Nothing tells such a program, so do not let it wait for what can never come. */
    connection->lost = status != SW_ERR_CLOSED;
    rdma->lost += connection->lost;
    if (rdma->lost == rdma->max_num_connections)
        sd_receives_cancel(rdma);
    return false;
}

doca_error_t doca_rdma_export(sd_rdma_t *rdma, const void **desc, size_t *length,
                              sd_connection_t **out)
{
    doca_error_t error = desc && length && out
                             ? sd_ctx_require(doca_rdma_as_ctx(rdma), DOCA_CTX_STATE_RUNNING)
                             : DOCA_ERROR_INVALID_VALUE;
    if (error || !sd_connection_has_room(rdma))
        return error ? error : DOCA_ERROR_FULL;
    descriptor_t *descriptor = calloc(1, sizeof *descriptor);
    if (!descriptor)
        return DOCA_ERROR_NO_MEMORY;
    sw_peer_options_t options = {.size = sizeof options, .flags = SW_PEER_STRICT};
    sw_peer_t peer;
    sd_connection_t *connection = NULL;
    error = sd_check(sw_peer_create(rdma->worker, &options, &peer, &descriptor->peer));
    if (!error)
        error = sd_connection_add(rdma, peer, &connection);
    if (error) {
        free(descriptor);
        return error;
    }

    uint32_t used = sizeof descriptor->peer.bytes;
    while (used > 0 && descriptor->peer.bytes[used - 1] == 0)
        used--;
    descriptor->greeting = sd_greeting(rdma);
    descriptor->greeting.length = used;
    *desc = connection->desc = descriptor;
    *length = sizeof descriptor->greeting + used;
    *out = connection;
    return DOCA_SUCCESS;
}

doca_error_t doca_rdma_connect(sd_rdma_t *rdma, const void *desc, size_t length,
                               sd_connection_t *connection)
{
    if (!rdma || !desc || !connection)
        return DOCA_ERROR_INVALID_VALUE;
    if (rdma->ctx.state != DOCA_CTX_STATE_RUNNING || connection->state != SD_EXPORTED)
        return sd_fail(DOCA_ERROR_BAD_STATE,
                       "the context is not running, or the connection is not a fresh export");
    if (connection->rdma != rdma)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "the connection is another context's");
    if (!sd_greeting_read(desc, length, &connection->theirs))
        return sd_fail(DOCA_ERROR_CONNECTION_ABORTED,
                       "these bytes are not a whole descriptor from this version of Sidewire's "
                       "doca_rdma_export()");
    sw_peer_desc_t other = {0};
    memcpy(&other, (const char *)desc + sizeof(sd_greeting_t), connection->theirs.length);
    if (sd_check(sw_peer_connect(rdma->worker, connection->peer, &other)))
        return DOCA_ERROR_CONNECTION_ABORTED;
    sd_connection_ready(connection);
    return sd_connection_watch(connection);
}

doca_error_t doca_rdma_connection_disconnect(sd_connection_t *connection)
{
    if (!connection)
        return DOCA_ERROR_INVALID_VALUE;
    sd_connection_close(connection);
    return DOCA_SUCCESS;
}

doca_error_t doca_rdma_connection_set_user_data(sd_connection_t *connection, union doca_data data)
{
    if (!connection)
        return DOCA_ERROR_INVALID_VALUE;
    connection->user_data = data;
    return DOCA_SUCCESS;
}

doca_error_t doca_rdma_connection_get_user_data(const sd_connection_t *connection,
                                                union doca_data *data)
{
    SD_GET(connection, data, connection->user_data);
}

doca_error_t doca_rdma_connection_get_id(const sd_connection_t *connection, uint32_t *id)
{
    SD_GET(connection, id, connection->id);
}
