/* An RDMA context is a queue on its device's worker, and a connection is a strict peer. Contexts
 * share that worker, so each has a tag of its own, which its peers put on their messages. */
#ifndef SW_DOCA_RDMA_H
#define SW_DOCA_RDMA_H

#include "base/map.h"
#include "common/ctx.h"
#include "common/memory.h"

#include <doca_rdma.h>

typedef struct doca_rdma sd_rdma_t;
typedef struct doca_rdma_connection sd_connection_t;

typedef enum {
    SD_RECEIVE,
    SD_SEND,
    SD_SEND_IMM,
    SD_WRITE,
    SD_WRITE_IMM,
    SD_READ,
    SD_CMP_SWP,
    SD_FETCH_ADD,
    SD_EVENT_GET,
    SD_EVENT_SET,
    SD_EVENT_ADD,
    SD_KINDS
} sd_kind_t;

/* One layout for every kind. */
typedef struct {
    sd_task_t task;
    sd_kind_t kind;
    doca_be32_t immediate_data;
    sd_connection_t *connection; /* a result, for a receive */
    const struct doca_buf *src_buf;
    struct doca_buf *dst_buf, *result_buf;
    const struct doca_sync_event_remote_net *sync_event;
    uint64_t cmp_data, swap_data, add_data;
    uint64_t length, old_value;
    enum doca_rdma_opcode opcode;
} sd_rdma_task_t;

/* What each end tells the other about its context. */
typedef struct {
    char magic[8];
    uint64_t tag;
    uint32_t permissions;
    uint32_t length; /* of what follows in a descriptor */
} sd_greeting_t;

struct doca_rdma_addr {
    enum doca_rdma_addr_type type;
    uint16_t port;
    char text[80];
};

struct doca_rdma_connection {
    sd_rdma_t *rdma;
    sd_connection_t *older;
    enum {
        SD_EXPORTED,
        SD_REQUESTED,
        SD_DIALING,
        SD_CONNECTED, /* also once the peer has gone, until the program disconnects */
        SD_CLOSED
    } state;
    bool managed;                  /* by the connection manager, so it has callbacks */
    struct doca_rdma_addr address; /* if it is managed */
    bool lost;
    uint32_t id;
    sw_peer_t peer;
    sd_greeting_t theirs;
    sw_list_t tasks; /* in flight, oldest first */
    union doca_data user_data;
    void *desc;
};

struct doca_rdma {
    sd_ctx_t ctx;
    sd_pool_t pools[SD_KINDS];
    uint32_t permissions, send_queue_size, recv_queue_size, max_send_buf_list_len, gid_index;
    uint16_t max_num_connections;
    uint8_t grh_enabled, rnr_retry_count;
    enum doca_rdma_transport_type transport_type;
    enum doca_mtu_size mtu;
    doca_rdma_connection_request_cb_t on_request;
    doca_rdma_connection_established_cb_t on_established, on_failure, on_disconnect;

    /* From the start until IDLE. */
    sw_worker_t *worker;
    uint64_t tag;
    bool broken;             /* a task has failed, so no later one may take effect */
    sw_list_t receives;      /* in flight, oldest first */
    sd_connection_t *newest; /* closed ones too */
    sd_connection_t **by_id;
    sw_map_t by_peer;
    uint32_t lost; /* connections that hold an id and whose peer died */
    struct sd_port *ports;
    struct sd_gpu_path *gpu_path;
};

/* A cookie is a pointer, with one of these in its low bits. */
enum { SD_COOKIE_TASK, SD_COOKIE_GONE, SD_COOKIE_OUTCOME, SD_COOKIE_REQUEST, SD_COOKIE_BITS = 3 };
enum { SD_MAX_PORTS = 32 };
enum { SD_FENCED_COMMANDS = 3 }; /* for a task on a map that was exported again: see transfer.c */

/* transfer.c */
const char *sd_transfer_fault(const sd_task_t *task);
doca_error_t sd_transfer_submit(sd_task_t *task);
void sd_transfer_complete(sd_rdma_t *rdma, sd_rdma_task_t *task, const sw_completion_t *done);
void sd_transfer_report(sd_task_t *task);
void sd_receives_cancel(sd_rdma_t *rdma);

/* connection.c */
sd_greeting_t sd_greeting(const sd_rdma_t *rdma);
bool sd_greeting_read(const void *bytes, size_t length, sd_greeting_t *greeting);
bool sd_connection_has_room(const sd_rdma_t *rdma);
/* Takes the peer over, even when it fails. */
doca_error_t sd_connection_add(sd_rdma_t *rdma, sw_peer_t peer, sd_connection_t **connection);
/* From here on tasks and kernels may use it. */
void sd_connection_ready(sd_connection_t *connection);
doca_error_t sd_connection_watch(sd_connection_t *connection);
void sd_connection_close(sd_connection_t *connection);
void sd_connections_free(sd_rdma_t *rdma);

/* These three take a completion, and are true if they ran a callback. */
bool sd_connection_gone(sd_connection_t *connection, sw_status_t status);
bool sd_manager_outcome(sd_connection_t *connection, sw_status_t status);
bool sd_manager_request(struct sd_port *port, const sw_completion_t *done);

/* False if there is no callback, or the context no longer runs. */
bool sd_connection_tell(sd_connection_t *connection,
                        doca_rdma_connection_established_cb_t callback);

void sd_ports_close(sd_rdma_t *rdma);
void sd_ports_free(sd_rdma_t *rdma);

/* gpunetio/path.c */
doca_error_t sd_gpu_path_open(sd_rdma_t *rdma);
void sd_gpu_path_connect(const sd_connection_t *connection);
void sd_gpu_path_stop(sd_rdma_t *rdma);
void sd_gpu_path_close(sd_rdma_t *rdma);

#endif
