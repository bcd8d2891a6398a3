/* The calls that each kind of RDMA task has. All kinds share one layout. */
#include "rdma/rdma.h"

static doca_error_t allocate(sd_rdma_t *rdma, const sd_rdma_task_t *fields,
                             union doca_data user_data, sd_task_t **out)
{
    doca_error_t error = rdma ? sd_task_allocate(&rdma->pools[fields->kind], user_data, out)
                              : DOCA_ERROR_INVALID_VALUE;
    if (!error)
        memcpy(*out + 1, &fields->task + 1, sizeof *fields - sizeof fields->task);
    return error;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists of declarations
#define LIST(...) __VA_ARGS__

#define TASK(name, KIND, parameters, fields)                                                       \
    doca_error_t doca_rdma_cap_task_##name##_is_supported(const struct doca_devinfo *info)         \
    {                                                                                              \
        return info ? DOCA_SUCCESS : DOCA_ERROR_INVALID_VALUE;                                     \
    }                                                                                              \
    doca_error_t doca_rdma_task_##name##_set_conf(                                                 \
        sd_rdma_t *rdma, doca_rdma_task_##name##_completion_cb_t on_success,                       \
        doca_rdma_task_##name##_completion_cb_t on_error, uint32_t pool_size)                      \
    {                                                                                              \
        if (!rdma)                                                                                 \
            return DOCA_ERROR_INVALID_VALUE;                                                       \
        return sd_pool_configure(&rdma->pools[KIND], &rdma->ctx, sizeof(sd_rdma_task_t),           \
                                 pool_size, (sd_callback_t)on_success, (sd_callback_t)on_error);   \
    }                                                                                              \
    doca_error_t doca_rdma_task_##name##_allocate_init(sd_rdma_t *rdma, LIST parameters,           \
                                                       union doca_data user_data,                  \
                                                       struct doca_rdma_task_##name **out)         \
    {                                                                                              \
        sd_task_t *task;                                                                           \
        doca_error_t error =                                                                       \
            out ? allocate(rdma, &(sd_rdma_task_t){.kind = KIND, LIST fields}, user_data, &task)   \
                : DOCA_ERROR_INVALID_VALUE;                                                        \
        if (!error)                                                                                \
            *out = (struct doca_rdma_task_##name *)task;                                           \
        return error;                                                                              \
    }                                                                                              \
    sd_task_t *doca_rdma_task_##name##_as_task(struct doca_rdma_task_##name *task)                 \
    {                                                                                              \
        return (sd_task_t *)task;                                                                  \
    }

#define GETTER(name, label, type, member)                                                          \
    type doca_rdma_task_##name##_get_##label(const struct doca_rdma_task_##name *task)             \
    {                                                                                              \
        return (type)((const sd_rdma_task_t *)task)->member;                                       \
    }

#define SETTER(name, label, type, member)                                                          \
    void doca_rdma_task_##name##_set_##label(struct doca_rdma_task_##name *task, type value)       \
    {                                                                                              \
        ((sd_rdma_task_t *)task)->member = value;                                                  \
    }

#define FIELD(name, field, type)                                                                   \
    GETTER(name, field, type, field)                                                               \
    SETTER(name, field, type, field)

#define TASK_ON_CONNECTION(name, KIND, parameters, fields)                                         \
    TASK(name, KIND, (sd_connection_t * connection, LIST parameters),                              \
         (.connection = connection, LIST fields))                                                  \
    GETTER(name, rdma_connection, const sd_connection_t *, connection)                             \
    SETTER(name, rdma_connection, sd_connection_t *, connection)
// NOLINTEND(bugprone-macro-parentheses)

typedef const struct doca_buf *source_t;
typedef struct doca_buf *sink_t;
typedef struct doca_sync_event_remote_net event_t;

TASK(receive, SD_RECEIVE, (sink_t dst), (.dst_buf = dst))
FIELD(receive, dst_buf, sink_t)
GETTER(receive, result_opcode, enum doca_rdma_opcode, opcode)
GETTER(receive, result_immediate_data, doca_be32_t, immediate_data)
GETTER(receive, result_rdma_connection, const sd_connection_t *, connection)
GETTER(receive, result_len, uint32_t, length)

TASK_ON_CONNECTION(send, SD_SEND, (source_t src), (.src_buf = src))
FIELD(send, src_buf, source_t)

TASK_ON_CONNECTION(send_imm, SD_SEND_IMM, (source_t src, doca_be32_t immediate),
                   (.src_buf = src, .immediate_data = immediate))
FIELD(send_imm, src_buf, source_t)
FIELD(send_imm, immediate_data, doca_be32_t)

TASK_ON_CONNECTION(write, SD_WRITE, (source_t src, sink_t dst), (.src_buf = src, .dst_buf = dst))
FIELD(write, src_buf, source_t)
FIELD(write, dst_buf, sink_t)

TASK_ON_CONNECTION(write_imm, SD_WRITE_IMM, (source_t src, sink_t dst, doca_be32_t immediate),
                   (.src_buf = src, .dst_buf = dst, .immediate_data = immediate))
FIELD(write_imm, src_buf, source_t)
FIELD(write_imm, dst_buf, sink_t)
FIELD(write_imm, immediate_data, doca_be32_t)

TASK_ON_CONNECTION(read, SD_READ, (source_t src, sink_t dst), (.src_buf = src, .dst_buf = dst))
FIELD(read, src_buf, source_t)
FIELD(read, dst_buf, sink_t)
GETTER(read, result_len, uint32_t, length)

TASK_ON_CONNECTION(atomic_cmp_swp, SD_CMP_SWP,
                   (sink_t dst, sink_t result, uint64_t compare, uint64_t swap),
                   (.dst_buf = dst, .result_buf = result, .cmp_data = compare, .swap_data = swap))
FIELD(atomic_cmp_swp, dst_buf, sink_t)
FIELD(atomic_cmp_swp, result_buf, sink_t)
FIELD(atomic_cmp_swp, cmp_data, uint64_t)
FIELD(atomic_cmp_swp, swap_data, uint64_t)

TASK_ON_CONNECTION(atomic_fetch_add, SD_FETCH_ADD, (sink_t dst, sink_t result, uint64_t add),
                   (.dst_buf = dst, .result_buf = result, .add_data = add))
FIELD(atomic_fetch_add, dst_buf, sink_t)
FIELD(atomic_fetch_add, result_buf, sink_t)
FIELD(atomic_fetch_add, add_data, uint64_t)

TASK_ON_CONNECTION(remote_net_sync_event_get, SD_EVENT_GET, (const event_t *event, sink_t dst),
                   (.sync_event = event, .dst_buf = dst))
FIELD(remote_net_sync_event_get, sync_event, const event_t *)
FIELD(remote_net_sync_event_get, dst_buf, sink_t)

TASK_ON_CONNECTION(remote_net_sync_event_notify_set, SD_EVENT_SET, (event_t * event, source_t src),
                   (.sync_event = event, .src_buf = src))
FIELD(remote_net_sync_event_notify_set, sync_event, event_t *)
FIELD(remote_net_sync_event_notify_set, src_buf, source_t)

TASK_ON_CONNECTION(remote_net_sync_event_notify_add, SD_EVENT_ADD,
                   (event_t * event, sink_t result, uint64_t add),
                   (.sync_event = event, .result_buf = result, .add_data = add))
FIELD(remote_net_sync_event_notify_add, sync_event, event_t *)
FIELD(remote_net_sync_event_notify_add, result_buf, sink_t)
FIELD(remote_net_sync_event_notify_add, add_data, uint64_t)
