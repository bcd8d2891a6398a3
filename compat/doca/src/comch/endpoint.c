/* Comch servers and clients, and the messages that they send. */
#include "comch/comch.h"

#include "base/clock.h"

#define PREFIX "comch/"

/* A client may be started just before its server. */
enum { RETRY_MS = 2000 };

typedef struct doca_comch_task_send {
    sd_task_t task;
    sd_comch_t *connection;
    uint32_t length;
    uint8_t bytes[SD_COMCH_MAX_MESSAGE];
} send_t;

/* ---- The context -------------------------------------------------------------------------- */

static bool release(sd_ctx_t *ctx)
{
    sd_endpoint_t *endpoint = (sd_endpoint_t *)ctx;
    sd_ctx_close_fd(ctx, &endpoint->socket);
    sd_ctx_close_queue(ctx);
    endpoint->busy = 0;
    return true;
}

static doca_error_t start(sd_ctx_t *ctx)
{
    sd_endpoint_t *endpoint = (sd_endpoint_t *)ctx;
    uint64_t depth = endpoint->pool.size + (endpoint->serves ? SD_COMCH_MAX_CLIENTS : 1);
    doca_error_t error = sd_dev_worker(ctx->dev, &endpoint->worker);
    if (!error)
        error = sd_ctx_open_queue(ctx, endpoint->worker, sw_min(depth, SD_MAX_TASKS));
    if (!error)
        error = endpoint->serves ? sd_local_listen(endpoint->name, &endpoint->socket)
                                 : sd_local_dial(endpoint->name, RETRY_MS, &endpoint->socket);
    if (!error)
        error = sd_ctx_watch_fd(ctx, endpoint->socket);
    if (error)
        release(ctx);
    return error || endpoint->serves ? error : DOCA_ERROR_IN_PROGRESS;
}

static doca_error_t continue_start(sd_ctx_t *ctx)
{
    sd_endpoint_t *client = (sd_endpoint_t *)ctx;
    if (client->socket >= 0) {
        sw_peer_t peer;
        doca_error_t error = sd_local_join(client->socket, client->worker, &peer);
        if (error == DOCA_ERROR_AGAIN)
            return DOCA_ERROR_IN_PROGRESS;
        sd_ctx_close_fd(ctx, &client->socket);
        if (error || (error = sd_comch_add(client, peer)))
            return error;
    }
    /* One completion only, since the program must see RUNNING before any message. */
    sw_completion_t done;
    doca_error_t error = sd_check(sw_poll(ctx->queue, &done));
    if (error)
        return error == DOCA_ERROR_AGAIN ? DOCA_ERROR_IN_PROGRESS : error;
    sd_comch_complete(&done);
    return client->newest->ended ? DOCA_ERROR_CONNECTION_ABORTED : DOCA_SUCCESS;
}

static void halt(sd_ctx_t *ctx)
{
    sd_endpoint_t *endpoint = (sd_endpoint_t *)ctx;
    sd_ctx_close_fd(ctx, &endpoint->socket);
    for (sd_comch_t *connection = endpoint->newest; connection; connection = connection->older)
        sd_comch_disconnect(connection);
}

static bool poll_endpoint(sd_ctx_t *ctx)
{
    sd_endpoint_t *server = (sd_endpoint_t *)ctx;
    /* Looking for callers is a system call, which a busy server should seldom pay for. */
    if (server->socket >= 0 && sw_now() - server->looked > 100 * SW_US) {
        sw_peer_t peer;
        server->looked = sw_now();
        if (!sd_local_admit(server->socket,
                            server->busy < SD_COMCH_MAX_CLIENTS ? server->worker : NULL, &peer))
            sd_comch_add(server, peer);
    }
    return sd_ctx_poll_queue(ctx);
}

static doca_error_t submit(sd_task_t *task)
{
    const send_t *send = (send_t *)task;
    const sd_comch_t *connection = send->connection;
    if (connection->ended)
        return sd_fail(DOCA_ERROR_NOT_CONNECTED, "the task's connection has ended");
    doca_error_t error =
        sd_comch_check(connection, sw_send(task->pool->ctx->queue, connection->peer, SD_COMCH_TAG,
                                           send->bytes, send->length, 0, (uintptr_t)task));
    if (error && error != DOCA_ERROR_AGAIN)
        sd_task_end(task, error);
    return error == DOCA_ERROR_AGAIN ? error : DOCA_SUCCESS;
}

static bool complete(sd_ctx_t *ctx, const sw_completion_t *done)
{
    (void)ctx;
    if (done->cookie & SD_COOKIE_CONNECTION)
        return sd_comch_complete(done);
    send_t *send = sd_cookie(done);
    sd_task_end(&send->task, sd_comch_check(send->connection, done->status));
    return false;
}

static const sd_ctx_ops_t ops = {.start = start,
                                 .continue_start = continue_start,
                                 .halt = halt,
                                 .release = release,
                                 .submit = submit,
                                 .poll = poll_endpoint,
                                 .complete = complete};

static doca_error_t create(struct doca_dev *dev, const char *name, bool serves, void *out)
{
    if (!dev || !name || !out)
        return DOCA_ERROR_INVALID_VALUE;
    if (!*name || strlen(name) > SD_LOCAL_NAME - sizeof PREFIX)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "a server's name has 1 to %zu bytes, not %zu",
                       SD_LOCAL_NAME - sizeof PREFIX, strlen(name));
    sd_endpoint_t *endpoint = malloc(sizeof *endpoint);
    if (!endpoint)
        return DOCA_ERROR_NO_MEMORY;
    *endpoint = (sd_endpoint_t){
        .serves = serves, .max_msg_size = SD_COMCH_MAX_MESSAGE, .recv_queue_size = 1, .socket = -1};
    snprintf(endpoint->name, sizeof endpoint->name, PREFIX "%s", name);
    sd_ctx_init(&endpoint->ctx, &ops, dev);
    memcpy(out, &endpoint, sizeof(void *));
    return DOCA_SUCCESS;
}

static doca_error_t destroy(sd_endpoint_t *endpoint)
{
    if (!endpoint)
        return DOCA_ERROR_INVALID_VALUE;
    if (endpoint->users > 0)
        return sd_fail(DOCA_ERROR_IN_USE, "a producer or consumer still has a connection");
    doca_error_t error = sd_ctx_finish(&endpoint->ctx);
    if (error)
        return error;
    for (sd_comch_t *connection = endpoint->newest, *older; connection; connection = older) {
        older = connection->older;
        sd_comch_free(connection);
    }
    sd_pool_free(&endpoint->pool);
    free(endpoint);
    return DOCA_SUCCESS;
}

static doca_error_t allocate(sd_endpoint_t *endpoint, sd_comch_t *connection, const void *bytes,
                             uint32_t length, send_t **out)
{
    if (!endpoint || !connection || connection->endpoint != endpoint || (!bytes && length > 0) ||
        !out)
        return DOCA_ERROR_INVALID_VALUE;
    if (length > endpoint->max_msg_size)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "a message has at most %u bytes, not %u",
                       endpoint->max_msg_size, length);
    sd_task_t *task;
    doca_error_t error = sd_task_allocate(&endpoint->pool, (union doca_data){0}, &task);
    if (error)
        return error;
    send_t *send = *out = (send_t *)task;
    send->connection = connection;
    send->length = length;
    if (length > 0)
        memcpy(send->bytes, bytes, length);
    return DOCA_SUCCESS;
}

/* ---- The interface, most of which is the same for both sides ------------------------------ */

#define SELF ((sd_endpoint_t *)self)

#define SETTING(side, name, most)                                                                  \
    doca_error_t doca_comch_##side##_set_##name(struct doca_comch_##side *self, uint32_t size)     \
    {                                                                                              \
        if (size == 0 || size > (most))                                                            \
            return sd_fail(DOCA_ERROR_INVALID_VALUE, #name " is 1 to %d, not %u", most, size);     \
        doca_error_t error = sd_ctx_may_set((sd_ctx_t *)self, true);                               \
        if (!error)                                                                                \
            SELF->name = size;                                                                     \
        return error;                                                                              \
    }                                                                                              \
    doca_error_t doca_comch_##side##_get_##name(const struct doca_comch_##side *self,              \
                                                uint32_t *size)                                    \
    {                                                                                              \
        SD_GET(self, size, SELF->name);                                                            \
    }

#define SIDE(side, serving)                                                                        \
    SD_SUPPORTED(doca_comch_cap_##side##_is_supported)                                             \
    SETTING(side, max_msg_size, SD_COMCH_MAX_MESSAGE)                                              \
    SETTING(side, recv_queue_size, SD_MAX_TASKS)                                                   \
    doca_error_t doca_comch_##side##_destroy(struct doca_comch_##side *self)                       \
    {                                                                                              \
        return destroy(SELF);                                                                      \
    }                                                                                              \
    sd_ctx_t *doca_comch_##side##_as_ctx(struct doca_comch_##side *self)                           \
    {                                                                                              \
        return (sd_ctx_t *)self;                                                                   \
    }                                                                                              \
    struct doca_comch_##side *doca_comch_##side##_get_##side##_ctx(const sd_comch_t *connection)   \
    {                                                                                              \
        return connection && connection->endpoint->serves == (serving)                             \
                   ? (void *)connection->endpoint                                                  \
                   : NULL;                                                                         \
    }                                                                                              \
    doca_error_t doca_comch_##side##_event_msg_recv_register(                                      \
        struct doca_comch_##side *self, doca_comch_event_msg_recv_cb_t callback)                   \
    {                                                                                              \
        doca_error_t error = sd_ctx_may_set((sd_ctx_t *)self, callback);                           \
        if (!error)                                                                                \
            SELF->on_message = callback;                                                           \
        return error;                                                                              \
    }                                                                                              \
    doca_error_t doca_comch_##side##_event_consumer_register(                                      \
        struct doca_comch_##side *self, doca_comch_event_consumer_cb_t added,                      \
        doca_comch_event_consumer_cb_t expired)                                                    \
    {                                                                                              \
        doca_error_t error = sd_ctx_may_set((sd_ctx_t *)self, added || expired);                   \
        if (!error) {                                                                              \
            SELF->on_added = added;                                                                \
            SELF->on_expired = expired;                                                            \
        }                                                                                          \
        return error;                                                                              \
    }                                                                                              \
    doca_error_t doca_comch_##side##_task_send_set_conf(                                           \
        struct doca_comch_##side *self, doca_comch_task_send_completion_cb_t on_success,           \
        doca_comch_task_send_completion_cb_t on_error, uint32_t pool_size)                         \
    {                                                                                              \
        if (!self)                                                                                 \
            return DOCA_ERROR_INVALID_VALUE;                                                       \
        return sd_pool_configure(&SELF->pool, &SELF->ctx, sizeof(send_t), pool_size,               \
                                 (sd_callback_t)on_success, (sd_callback_t)on_error);              \
    }                                                                                              \
    doca_error_t doca_comch_##side##_task_send_alloc_init(                                         \
        struct doca_comch_##side *self, sd_comch_t *connection, const void *bytes,                 \
        uint32_t length, send_t **task)                                                            \
    {                                                                                              \
        return allocate(SELF, connection, bytes, length, task);                                    \
    }

SIDE(server, true)
SIDE(client, false)
SD_LIMIT(doca_comch_cap_get_max_msg_size, uint32_t, SD_COMCH_MAX_MESSAGE)

sd_task_t *doca_comch_task_send_as_task(send_t *task)
{
    return (sd_task_t *)task;
}

doca_error_t doca_comch_server_create(struct doca_dev *dev, struct doca_dev_rep *rep,
                                      const char *name, struct doca_comch_server **server)
{
    return rep ? create(dev, name, true, server) : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_comch_server_event_connection_status_changed_register(
    struct doca_comch_server *self, doca_comch_event_connection_status_changed_cb_t up,
    doca_comch_event_connection_status_changed_cb_t down)
{
    doca_error_t error = sd_ctx_may_set((sd_ctx_t *)self, up || down);
    if (!error) {
        SELF->on_up = up;
        SELF->on_down = down;
    }
    return error;
}

doca_error_t doca_comch_server_disconnect(struct doca_comch_server *self, sd_comch_t *connection)
{
    if (!connection || connection->endpoint != SELF)
        return DOCA_ERROR_INVALID_VALUE;
    sd_comch_disconnect(connection);
    return DOCA_SUCCESS;
}

doca_error_t doca_comch_client_create(struct doca_dev *dev, const char *name,
                                      struct doca_comch_client **client)
{
    return create(dev, name, false, client);
}

doca_error_t doca_comch_client_get_connection(const struct doca_comch_client *self,
                                              sd_comch_t **connection)
{
    if (self && SELF->ctx.state != DOCA_CTX_STATE_RUNNING)
        return sd_fail(DOCA_ERROR_BAD_STATE, "the client is not connected");
    SD_GET(self, connection, SELF->newest);
}
