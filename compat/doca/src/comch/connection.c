/* A connection always has one command in flight: first the wait for the other end, and then a
 * receive. That receive fails only after the last message, which keeps the events in order. */
#include "comch/comch.h"

/* Runs one of the program's callbacks, if it has set it, and says so. */
#define TELL(connection, callback, ...)                                                            \
    ((connection)->endpoint->callback && ((connection)->endpoint->ctx.pe->calling = true,          \
                                          (connection)->endpoint->callback(NULL, __VA_ARGS__),     \
                                          (connection)->endpoint->ctx.pe->calling = false, true))

static void close_peer(sd_comch_t *connection)
{
    if (!atomic_exchange(&connection->closed, true))
        sw_peer_close(connection->worker, connection->peer);
}

void sd_comch_leave(sd_comch_t *connection)
{
    if (--connection->readers == 0)
        close_peer(connection);
}

void sd_comch_disconnect(sd_comch_t *connection)
{
    if (!atomic_exchange(&connection->ended, true))
        close_peer(connection);
}

doca_error_t sd_comch_check(const sd_comch_t *connection, sw_status_t status)
{
    if (sw_likely(status == SW_OK))
        return DOCA_SUCCESS;
    /* Receives that are still posted when a connection ends in good order are no news. */
    return status == SW_ERR_CLOSED || connection->closed ? DOCA_ERROR_CONNECTION_RESET
                                                         : sd_check(status);
}

static void retire(sd_comch_t *connection)
{
    connection->endpoint->busy--;
    free(connection->inbox);
    connection->inbox = NULL;
}

void sd_comch_free(sd_comch_t *connection)
{
    sw_map_free(&connection->consumers);
    free(connection->inbox);
    free(connection);
}

doca_error_t sd_comch_add(sd_endpoint_t *endpoint, sw_peer_t peer)
{
    sd_comch_t *connection = malloc(sizeof *connection);
    uint8_t *inbox = malloc(SD_COMCH_MAX_MESSAGE);
    doca_error_t error = connection && inbox
                             ? sd_check(sw_peer_await(endpoint->ctx.queue, peer, 0,
                                                      (uintptr_t)connection | SD_COOKIE_CONNECTION))
                             : DOCA_ERROR_NO_MEMORY;
    if (error) {
        sw_peer_close(endpoint->worker, peer);
        free(connection);
        free(inbox);
        return error;
    }
    *connection = (sd_comch_t){.endpoint = endpoint,
                               .older = endpoint->newest,
                               .worker = endpoint->worker,
                               .peer = peer,
                               .inbox = inbox,
                               .readers = 1,
                               .lock = PTHREAD_MUTEX_INITIALIZER};
    sw_list_init(&connection->producers);
    endpoint->newest = connection;
    endpoint->busy++;
    return DOCA_SUCCESS;
}

/* The other end has gone. */
static bool end(sd_comch_t *connection, sw_status_t status)
{
    if (status != SW_ERR_CLOSED)
        sd_log(DOCA_LOG_LEVEL_WARNING, "%s", sw_error());
    retire(connection);
    connection->ended = true;
    sd_comch_leave(connection);
    if (connection->endpoint->serves)
        return connection->established && TELL(connection, on_down, connection, true);
    if (connection->endpoint->ctx.state == DOCA_CTX_STATE_STARTING)
        return false; /* its start fails */
    sd_ctx_abort(&connection->endpoint->ctx);
    return true;
}

static bool take_news(sd_comch_t *connection, uint32_t news)
{
    uint32_t id = news & ~SD_COMCH_EXPIRED;
    bool added = news == id;
    pthread_mutex_lock(&connection->lock);
    bool known = sw_map_get(&connection->consumers, id);
    if (added && !known) {
        known = !sd_check(sw_map_put(&connection->consumers, id, connection));
    } else if (!added && known) {
        sw_map_take(&connection->consumers, id);
        sd_producers_alert(connection);
    }
    pthread_mutex_unlock(&connection->lock);
    return known && (added ? TELL(connection, on_added, connection, id)
                           : TELL(connection, on_expired, connection, id));
}

static bool take(sd_comch_t *connection, const sw_completion_t *done)
{
    if (!connection->established) {
        connection->established = true;
        return TELL(connection, on_up, connection, true);
    }
    if (done->immediate)
        return take_news(connection, done->immediate);
    return TELL(connection, on_message, connection->inbox, (uint32_t)done->length, connection);
}

bool sd_comch_complete(const sw_completion_t *done)
{
    sd_comch_t *connection = (sd_comch_t *)(uintptr_t)(done->cookie - SD_COOKIE_CONNECTION);
    /* An end that has already closed in good order was connected, and may have left messages. */
    bool failed =
        done->status != SW_OK && (connection->established || done->status != SW_ERR_CLOSED);
    if (failed && !connection->ended)
        return end(connection, done->status);
    bool told = !connection->ended && take(connection, done);
    if (connection->ended) {
        retire(connection);
        return told;
    }
    sw_status_t status =
        sw_recv(connection->endpoint->ctx.queue, connection->peer, SD_COMCH_TAG, SW_TAG_EXACT,
                connection->inbox, SD_COMCH_MAX_MESSAGE, 0, done->cookie);
    return (status != SW_OK && end(connection, status)) || told;
}

doca_error_t doca_comch_connection_set_user_data(sd_comch_t *connection, union doca_data data)
{
    if (!connection)
        return DOCA_ERROR_INVALID_VALUE;
    connection->user_data = data;
    return DOCA_SUCCESS;
}

union doca_data doca_comch_connection_get_user_data(const sd_comch_t *connection)
{
    return connection ? connection->user_data : (union doca_data){0};
}
