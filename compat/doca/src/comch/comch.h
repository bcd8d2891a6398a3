/* A Comch connection is a peer. Its messages and its news of consumers share one tag, so they stay
 * in order, and each consumer has a tag of its own. Every context has its own queue. */
#ifndef SW_DOCA_COMCH_H
#define SW_DOCA_COMCH_H

#include "base/map.h"
#include "common/ctx.h"
#include "common/local.h"
#include "common/memory.h"

#include <doca_comch_consumer.h>
#include <doca_comch_producer.h>
#include <pthread.h>

/* A consumer's tag is this plus its id. RDMA contexts on the same worker count theirs from 1. */
#define SD_COMCH_TAG (1ull << 63)

/* The immediate of a message with SD_COMCH_TAG: zero, a new consumer's id, or that plus this. */
#define SD_COMCH_EXPIRED (1u << 31)

enum { SD_COMCH_MAX_MESSAGE = 4080, SD_COMCH_MAX_CLIENTS = 512, SD_COMCH_MAX_IMMEDIATE = 128 };

typedef struct doca_comch_connection sd_comch_t;

/* A server or a client. */
typedef struct {
    sd_ctx_t ctx;
    sd_pool_t pool;
    bool serves;
    char name[SD_LOCAL_NAME];
    uint32_t max_msg_size, recv_queue_size;
    doca_comch_event_msg_recv_cb_t on_message;
    doca_comch_event_consumer_cb_t on_added, on_expired;
    doca_comch_event_connection_status_changed_cb_t on_up, on_down;
    sd_comch_t *newest; /* ended ones too, until it is destroyed */
    atomic_uint users;  /* producers and consumers */

    /* From the start until IDLE. */
    sw_worker_t *worker;
    int socket;      /* a server's listener, or a client's call until it is admitted */
    uint64_t looked; /* at that socket */
    unsigned busy;   /* connections with a command in flight, of which each has one at most */
} sd_endpoint_t;

struct doca_comch_connection {
    sd_endpoint_t *endpoint;
    sd_comch_t *older;
    sw_worker_t *worker;
    sw_peer_t peer;
    union doca_data user_data;
    bool established;
    uint8_t *inbox; /* while it has a command in flight */

    /* The rest is shared with the threads of producers and consumers. */
    atomic_bool ended, closed;
    atomic_uint readers; /* itself until it has ended, and running consumers */
    atomic_uint last_id;
    pthread_mutex_t lock;
    sw_map_t consumers;  /* the other end's, by id, under the lock */
    sw_list_t producers; /* running ones, under the lock */
};

/* connection.c */

/* Takes the peer over, even when it fails, and awaits the other end. */
doca_error_t sd_comch_add(sd_endpoint_t *endpoint, sw_peer_t peer);
/* Takes a completion whose cookie has SD_COOKIE_CONNECTION. True if the program was told anything.
 */
bool sd_comch_complete(const sw_completion_t *done);
enum { SD_COOKIE_CONNECTION = 1 };
void sd_comch_disconnect(sd_comch_t *connection);
void sd_comch_free(sd_comch_t *connection);
/* What the other end sent before it went can be received until the last reader has left. */
void sd_comch_leave(sd_comch_t *connection);
/* The code for a post's or a completion's status. */
doca_error_t sd_comch_check(const sd_comch_t *connection, sw_status_t status);

/* datapath.c */

/* What producers and consumers share. Their tasks are reported in the order submitted. */
typedef struct {
    sd_ctx_t ctx;
    sd_pool_t pool;
    sd_comch_t *connection;
    uint32_t id;
    sw_list_t posted;
} sd_path_t;

/* The first member of their tasks. A message is the header and then the buffer's data. */
typedef struct {
    sd_task_t task;
    struct doca_buf *buf;
    struct {
        uint32_t producer_id, immediate_length;
        uint8_t immediate[SD_COMCH_MAX_IMMEDIATE];
    } header;
} sd_path_task_t;

/* `bytes` is the size of the struct that begins with the path. */
doca_error_t sd_path_create(sd_comch_t *connection, const sd_ctx_ops_t *ops, size_t bytes,
                            sd_path_t **path);
doca_error_t sd_path_destroy(sd_path_t *path);
void sd_path_renew_id(sd_path_t *path);
doca_error_t sd_path_open(sd_path_t *path);
void sd_path_halt(sd_ctx_t *ctx);
doca_error_t sd_path_allocate(sd_path_t *path, const struct doca_buf *buf, sd_path_task_t **task);
/* Why the task's buffer cannot be used, or NULL. */
const char *sd_path_fault(const sd_path_task_t *task, bool receives);
/* Sends to or receives for a consumer. A task that fails at once is reported too. */
doca_error_t sd_path_post(sd_path_task_t *task, bool receives, uint32_t consumer_id);
void sd_path_finish(sd_path_task_t *task, doca_error_t status);

/* producer.c */

/* Tells the running producers that a consumer has expired. The caller holds the lock. */
void sd_producers_alert(sd_comch_t *connection);

#endif
