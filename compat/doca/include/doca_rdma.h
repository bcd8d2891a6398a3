/* RDMA between contexts. A target takes no part in one-sided operations, and a connection's
 * operations run and are reported in the order submitted. */
#ifndef DOCA_RDMA_H
#define DOCA_RDMA_H

#include <doca_ctx.h>

DOCA_BEGIN_DECLS

struct doca_gpu_dev_rdma;
struct doca_rdma;
struct doca_rdma_addr;
struct doca_rdma_connection;
struct doca_sync_event_remote_net;

enum doca_rdma_transport_type { DOCA_RDMA_TRANSPORT_TYPE_RC, DOCA_RDMA_TRANSPORT_TYPE_DC };
enum doca_rdma_addr_type {
    DOCA_RDMA_ADDR_TYPE_IPv4,
    DOCA_RDMA_ADDR_TYPE_IPv6,
    DOCA_RDMA_ADDR_TYPE_GID
};
enum doca_rdma_opcode {
    DOCA_RDMA_OPCODE_RECV_SEND,
    DOCA_RDMA_OPCODE_RECV_SEND_WITH_IMM,
    DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM
};

doca_error_t doca_rdma_create(struct doca_dev *dev, struct doca_rdma **rdma);
doca_error_t doca_rdma_destroy(struct doca_rdma *rdma);
struct doca_ctx *doca_rdma_as_ctx(struct doca_rdma *rdma);

/* Each has doca_rdma_set_NAME(), for an idle context, and doca_rdma_get_NAME(). */
#define DOCA_RDMA_SETTING(name, type)                                                              \
    doca_error_t doca_rdma_set_##name(struct doca_rdma *rdma, type value);                         \
    doca_error_t doca_rdma_get_##name(const struct doca_rdma *rdma, __typeof__(type) *value)

DOCA_RDMA_SETTING(permissions, uint32_t);
DOCA_RDMA_SETTING(max_num_connections, uint16_t);
DOCA_RDMA_SETTING(transport_type, enum doca_rdma_transport_type);
DOCA_RDMA_SETTING(send_queue_size, uint32_t);
DOCA_RDMA_SETTING(recv_queue_size, uint32_t);
DOCA_RDMA_SETTING(max_send_buf_list_len, uint32_t);
DOCA_RDMA_SETTING(gid_index, uint32_t); /* these four are only stored */
DOCA_RDMA_SETTING(grh_enabled, uint8_t);
DOCA_RDMA_SETTING(rnr_retry_count, uint8_t);
DOCA_RDMA_SETTING(mtu, enum doca_mtu_size);

doca_error_t doca_rdma_cap_get_max_send_queue_size(const struct doca_devinfo *info, uint32_t *size);
doca_error_t doca_rdma_cap_get_max_recv_queue_size(const struct doca_devinfo *info, uint32_t *size);
doca_error_t doca_rdma_cap_get_max_message_size(const struct doca_devinfo *info, uint32_t *size);
doca_error_t doca_rdma_cap_get_max_send_buf_list_len(const struct doca_devinfo *info,
                                                     uint32_t *length);

/** For a running context with the GPU data path. It serves connections made later, too. */
doca_error_t doca_rdma_get_gpu_handle(struct doca_rdma *rdma, struct doca_gpu_dev_rdma **handle);

/* ---- Connecting by exchanged descriptors -------------------------------------------------- */

/** Reserves a connection. It and the descriptor are the context's until that stops. */
doca_error_t doca_rdma_export(struct doca_rdma *rdma, const void **desc, size_t *length,
                              struct doca_rdma_connection **connection);

/** Does not wait for the peer's call: tasks may be submitted at once. */
doca_error_t doca_rdma_connect(struct doca_rdma *rdma, const void *peer_desc, size_t length,
                               struct doca_rdma_connection *connection);

/* ---- Connecting through the connection manager: callbacks run in progress calls ----------- */

typedef void (*doca_rdma_connection_request_cb_t)(struct doca_rdma_connection *connection,
                                                  union doca_data ctx_user_data);
typedef void (*doca_rdma_connection_established_cb_t)(struct doca_rdma_connection *connection,
                                                      union doca_data connection_user_data,
                                                      union doca_data ctx_user_data);
typedef doca_rdma_connection_established_cb_t doca_rdma_connection_failure_cb_t;
typedef doca_rdma_connection_established_cb_t doca_rdma_connection_disconnection_cb_t;

doca_error_t doca_rdma_set_connection_state_callbacks(
    struct doca_rdma *rdma, doca_rdma_connection_request_cb_t request,
    doca_rdma_connection_established_cb_t established, doca_rdma_connection_failure_cb_t failure,
    doca_rdma_connection_disconnection_cb_t disconnect);

/** Listens on the device's own address only, and admits whoever the program accepts. */
doca_error_t doca_rdma_start_listen_to_port(struct doca_rdma *rdma, uint16_t port);
doca_error_t doca_rdma_stop_listen_to_port(struct doca_rdma *rdma, uint16_t port);

doca_error_t doca_rdma_addr_create(enum doca_rdma_addr_type type, const char *address,
                                   uint16_t port, struct doca_rdma_addr **addr);
doca_error_t doca_rdma_addr_destroy(struct doca_rdma_addr *addr);
doca_error_t doca_rdma_addr_get_params(const struct doca_rdma_addr *addr,
                                       enum doca_rdma_addr_type *type, const char **address,
                                       uint16_t *port);
doca_error_t doca_rdma_connect_to_addr(struct doca_rdma *rdma, struct doca_rdma_addr *addr,
                                       union doca_data connection_user_data);

/** The other end's address, with the port at which the server listens. It stays the connection's.
 * DOCA_ERROR_BAD_STATE for a connection that was made from descriptors. */
doca_error_t doca_rdma_connection_get_addr(const struct doca_rdma_connection *connection,
                                           struct doca_rdma_addr **addr);

/** The private data is not delivered, since the interface has no call that reads it. */
doca_error_t doca_rdma_connection_accept(struct doca_rdma_connection *connection,
                                         void *private_data, uint8_t length);
doca_error_t doca_rdma_connection_reject(struct doca_rdma_connection *connection);

/** Harmless when repeated. The handle stays valid until the context stops. */
doca_error_t doca_rdma_connection_disconnect(struct doca_rdma_connection *connection);
doca_error_t doca_rdma_connection_set_user_data(struct doca_rdma_connection *connection,
                                                union doca_data data);
doca_error_t doca_rdma_connection_get_user_data(const struct doca_rdma_connection *connection,
                                                union doca_data *data);

/** The index that kernels use: the lowest that was free when the connection was made. */
doca_error_t doca_rdma_connection_get_id(const struct doca_rdma_connection *connection,
                                         uint32_t *id);

/* ---- Tasks -------------------------------------------------------------------------------- */

/* What every kind has. The arguments after `kind` are those of its allocate_init(). */
#define DOCA_RDMA_TASK(kind, ...)                                                                  \
    struct doca_rdma_task_##kind;                                                                  \
    typedef void (*doca_rdma_task_##kind##_completion_cb_t)(struct doca_rdma_task_##kind * task,   \
                                                            union doca_data task_user_data,        \
                                                            union doca_data ctx_user_data);        \
    doca_error_t doca_rdma_cap_task_##kind##_is_supported(const struct doca_devinfo *info);        \
    doca_error_t doca_rdma_task_##kind##_set_conf(                                                 \
        struct doca_rdma *rdma, doca_rdma_task_##kind##_completion_cb_t on_success,                \
        doca_rdma_task_##kind##_completion_cb_t on_error, uint32_t pool_size);                     \
    doca_error_t doca_rdma_task_##kind##_allocate_init(struct doca_rdma *rdma, __VA_ARGS__,        \
                                                       union doca_data user_data,                  \
                                                       struct doca_rdma_task_##kind **task);       \
    struct doca_task *doca_rdma_task_##kind##_as_task(struct doca_rdma_task_##kind *task)

#define DOCA_RDMA_FIELD(kind, field, type)                                                         \
    type doca_rdma_task_##kind##_get_##field(const struct doca_rdma_task_##kind *task);            \
    void doca_rdma_task_##kind##_set_##field(struct doca_rdma_task_##kind *task, type value)

/* Every kind but a receive takes a connection first. */
#define DOCA_RDMA_TASK_ON_CONNECTION(kind, ...)                                                    \
    DOCA_RDMA_TASK(kind, struct doca_rdma_connection *connection, __VA_ARGS__);                    \
    const struct doca_rdma_connection *doca_rdma_task_##kind##_get_rdma_connection(                \
        const struct doca_rdma_task_##kind *task);                                                 \
    void doca_rdma_task_##kind##_set_rdma_connection(struct doca_rdma_task_##kind *task,           \
                                                     struct doca_rdma_connection *connection)

/** Takes the next message from any connection of the context. */
DOCA_RDMA_TASK(receive, struct doca_buf *dst_buf);
DOCA_RDMA_FIELD(receive, dst_buf, struct doca_buf *);
enum doca_rdma_opcode
doca_rdma_task_receive_get_result_opcode(const struct doca_rdma_task_receive *task);
doca_be32_t
doca_rdma_task_receive_get_result_immediate_data(const struct doca_rdma_task_receive *task);
const struct doca_rdma_connection *
doca_rdma_task_receive_get_result_rdma_connection(const struct doca_rdma_task_receive *task);
uint32_t doca_rdma_task_receive_get_result_len(const struct doca_rdma_task_receive *task);

/** Waits for a receive at the peer, and holds up the connection until then. */
DOCA_RDMA_TASK_ON_CONNECTION(send, const struct doca_buf *src_buf);
DOCA_RDMA_FIELD(send, src_buf, const struct doca_buf *);

DOCA_RDMA_TASK_ON_CONNECTION(send_imm, const struct doca_buf *src_buf, doca_be32_t immediate_data);
DOCA_RDMA_FIELD(send_imm, src_buf, const struct doca_buf *);
DOCA_RDMA_FIELD(send_imm, immediate_data, doca_be32_t);

DOCA_RDMA_TASK_ON_CONNECTION(write, const struct doca_buf *src_buf, struct doca_buf *dst_buf);
DOCA_RDMA_FIELD(write, src_buf, const struct doca_buf *);
DOCA_RDMA_FIELD(write, dst_buf, struct doca_buf *);

/** Once the data is in place, completes a receive at the peer and leaves its buffer alone. */
DOCA_RDMA_TASK_ON_CONNECTION(write_imm, const struct doca_buf *src_buf, struct doca_buf *dst_buf,
                             doca_be32_t immediate_data);
DOCA_RDMA_FIELD(write_imm, src_buf, const struct doca_buf *);
DOCA_RDMA_FIELD(write_imm, dst_buf, struct doca_buf *);
DOCA_RDMA_FIELD(write_imm, immediate_data, doca_be32_t);

/** Reads as much of the source's data as fits. */
DOCA_RDMA_TASK_ON_CONNECTION(read, const struct doca_buf *src_buf, struct doca_buf *dst_buf);
DOCA_RDMA_FIELD(read, src_buf, const struct doca_buf *);
DOCA_RDMA_FIELD(read, dst_buf, struct doca_buf *);
uint32_t doca_rdma_task_read_get_result_len(const struct doca_rdma_task_read *task);

/** Atomics work on the aligned word where the data of `dst_buf` starts, in host byte order. */
DOCA_RDMA_TASK_ON_CONNECTION(atomic_cmp_swp, struct doca_buf *dst_buf, struct doca_buf *result_buf,
                             uint64_t cmp_data, uint64_t swap_data);
DOCA_RDMA_FIELD(atomic_cmp_swp, dst_buf, struct doca_buf *);
DOCA_RDMA_FIELD(atomic_cmp_swp, result_buf, struct doca_buf *);
DOCA_RDMA_FIELD(atomic_cmp_swp, cmp_data, uint64_t);
DOCA_RDMA_FIELD(atomic_cmp_swp, swap_data, uint64_t);

DOCA_RDMA_TASK_ON_CONNECTION(atomic_fetch_add, struct doca_buf *dst_buf,
                             struct doca_buf *result_buf, uint64_t add_data);
DOCA_RDMA_FIELD(atomic_fetch_add, dst_buf, struct doca_buf *);
DOCA_RDMA_FIELD(atomic_fetch_add, result_buf, struct doca_buf *);
DOCA_RDMA_FIELD(atomic_fetch_add, add_data, uint64_t);

DOCA_RDMA_TASK_ON_CONNECTION(remote_net_sync_event_get,
                             const struct doca_sync_event_remote_net *sync_event,
                             struct doca_buf *dst_buf);
DOCA_RDMA_FIELD(remote_net_sync_event_get, sync_event, const struct doca_sync_event_remote_net *);
DOCA_RDMA_FIELD(remote_net_sync_event_get, dst_buf, struct doca_buf *);

DOCA_RDMA_TASK_ON_CONNECTION(remote_net_sync_event_notify_set,
                             struct doca_sync_event_remote_net *sync_event,
                             const struct doca_buf *src_buf);
DOCA_RDMA_FIELD(remote_net_sync_event_notify_set, sync_event, struct doca_sync_event_remote_net *);
DOCA_RDMA_FIELD(remote_net_sync_event_notify_set, src_buf, const struct doca_buf *);

DOCA_RDMA_TASK_ON_CONNECTION(remote_net_sync_event_notify_add,
                             struct doca_sync_event_remote_net *sync_event,
                             struct doca_buf *result_buf, uint64_t add_data);
DOCA_RDMA_FIELD(remote_net_sync_event_notify_add, sync_event, struct doca_sync_event_remote_net *);
DOCA_RDMA_FIELD(remote_net_sync_event_notify_add, result_buf, struct doca_buf *);
DOCA_RDMA_FIELD(remote_net_sync_event_notify_add, add_data, uint64_t);

#undef DOCA_RDMA_SETTING
#undef DOCA_RDMA_TASK
#undef DOCA_RDMA_TASK_ON_CONNECTION
#undef DOCA_RDMA_FIELD

DOCA_END_DECLS

#endif
