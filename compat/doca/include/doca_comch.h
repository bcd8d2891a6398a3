/* Comch: messages between a named server and its clients, which are this user's processes on this
 * machine. All callbacks run in progress calls. */
#ifndef DOCA_COMCH_H
#define DOCA_COMCH_H

#include <doca_ctx.h>

DOCA_BEGIN_DECLS

struct doca_comch_client;
struct doca_comch_connection;
struct doca_comch_server;
struct doca_comch_task_send;

/* Callbacks get a null pointer for these, since no call takes one. */
struct doca_comch_event_connection_status_changed;
struct doca_comch_event_consumer;
struct doca_comch_event_msg_recv;

typedef void (*doca_comch_task_send_completion_cb_t)(struct doca_comch_task_send *task,
                                                     union doca_data task_user_data,
                                                     union doca_data ctx_user_data);

/** `bytes` are valid during the call only. */
typedef void (*doca_comch_event_msg_recv_cb_t)(struct doca_comch_event_msg_recv *event,
                                               uint8_t *bytes, uint32_t length,
                                               struct doca_comch_connection *connection);
typedef void (*doca_comch_event_consumer_cb_t)(struct doca_comch_event_consumer *event,
                                               struct doca_comch_connection *connection,
                                               uint32_t id);
typedef void (*doca_comch_event_connection_status_changed_cb_t)(
    struct doca_comch_event_connection_status_changed *event,
    struct doca_comch_connection *connection, uint8_t success);

doca_error_t doca_comch_cap_get_max_msg_size(const struct doca_devinfo *info, uint32_t *size);

/** Its start gives DOCA_ERROR_ALREADY_EXIST if another server of this user runs under the name. */
doca_error_t doca_comch_server_create(struct doca_dev *dev, struct doca_dev_rep *rep,
                                      const char *name, struct doca_comch_server **server);

/** Its start gives DOCA_ERROR_IN_PROGRESS, and it runs once the server's progress has admitted it.
 * It stops when the server goes. */
doca_error_t doca_comch_client_create(struct doca_dev *dev, const char *name,
                                      struct doca_comch_client **client);

/* What servers and clients both have. Setters need an idle context, and the size of the receive
 * queue is only stored. A send's alloc_init() copies the message. Destroying gives
 * DOCA_ERROR_IN_USE while a producer or consumer has one of the connections. */
#define DOCA_COMCH_SIDE(side)                                                                      \
    doca_error_t doca_comch_cap_##side##_is_supported(const struct doca_devinfo *info);            \
    doca_error_t doca_comch_##side##_destroy(struct doca_comch_##side *self);                      \
    struct doca_ctx *doca_comch_##side##_as_ctx(struct doca_comch_##side *self);                   \
    struct doca_comch_##side *doca_comch_##side##_get_##side##_ctx(                                \
        const struct doca_comch_connection *connection);                                           \
    doca_error_t doca_comch_##side##_set_max_msg_size(struct doca_comch_##side *self,              \
                                                      uint32_t size);                              \
    doca_error_t doca_comch_##side##_get_max_msg_size(const struct doca_comch_##side *self,        \
                                                      uint32_t *size);                             \
    doca_error_t doca_comch_##side##_set_recv_queue_size(struct doca_comch_##side *self,           \
                                                         uint32_t size);                           \
    doca_error_t doca_comch_##side##_get_recv_queue_size(const struct doca_comch_##side *self,     \
                                                         uint32_t *size);                          \
    doca_error_t doca_comch_##side##_event_msg_recv_register(                                      \
        struct doca_comch_##side *self, doca_comch_event_msg_recv_cb_t callback);                  \
    doca_error_t doca_comch_##side##_event_consumer_register(                                      \
        struct doca_comch_##side *self, doca_comch_event_consumer_cb_t added,                      \
        doca_comch_event_consumer_cb_t expired);                                                   \
    doca_error_t doca_comch_##side##_task_send_set_conf(                                           \
        struct doca_comch_##side *self, doca_comch_task_send_completion_cb_t on_success,           \
        doca_comch_task_send_completion_cb_t on_error, uint32_t pool_size);                        \
    doca_error_t doca_comch_##side##_task_send_alloc_init(                                         \
        struct doca_comch_##side *self, struct doca_comch_connection *connection,                  \
        const void *bytes, uint32_t length, struct doca_comch_task_send **task)

DOCA_COMCH_SIDE(server);
DOCA_COMCH_SIDE(client);

struct doca_task *doca_comch_task_send_as_task(struct doca_comch_task_send *task);

/** `down` follows a client's last message, whether the client stopped or died. */
doca_error_t doca_comch_server_event_connection_status_changed_register(
    struct doca_comch_server *server, doca_comch_event_connection_status_changed_cb_t up,
    doca_comch_event_connection_status_changed_cb_t down);

/** Delivers what has been submitted first. It runs no callback. */
doca_error_t doca_comch_server_disconnect(struct doca_comch_server *server,
                                          struct doca_comch_connection *connection);

/** A connection's handle stays valid until its server or client is destroyed. */
doca_error_t doca_comch_client_get_connection(const struct doca_comch_client *client,
                                              struct doca_comch_connection **connection);
doca_error_t doca_comch_connection_set_user_data(struct doca_comch_connection *connection,
                                                 union doca_data data);
union doca_data doca_comch_connection_get_user_data(const struct doca_comch_connection *connection);

DOCA_END_DECLS

#endif
