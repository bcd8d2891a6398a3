/* A consumer receives buffers from the producers at the other end of a connection. It may have an
 * engine and a thread of its own. */
#ifndef DOCA_COMCH_CONSUMER_H
#define DOCA_COMCH_CONSUMER_H

#include <doca_comch.h>

DOCA_BEGIN_DECLS

struct doca_comch_consumer;
struct doca_comch_consumer_task_post_recv;

typedef void (*doca_comch_consumer_task_post_recv_completion_cb_t)(
    struct doca_comch_consumer_task_post_recv *task, union doca_data task_user_data,
    union doca_data ctx_user_data);

doca_error_t doca_comch_consumer_cap_is_supported(const struct doca_devinfo *info);
doca_error_t doca_comch_consumer_cap_get_max_buf_size(const struct doca_devinfo *info,
                                                      uint32_t *size);

/** Its start gives DOCA_ERROR_IN_PROGRESS. The other end is told its id then, and again when it
 * stops. After a stop it has a new id. */
doca_error_t doca_comch_consumer_create(struct doca_comch_connection *connection,
                                        struct doca_mmap *map,
                                        struct doca_comch_consumer **consumer);
doca_error_t doca_comch_consumer_destroy(struct doca_comch_consumer *consumer);
struct doca_ctx *doca_comch_consumer_as_ctx(struct doca_comch_consumer *consumer);
doca_error_t doca_comch_consumer_get_id(const struct doca_comch_consumer *consumer, uint32_t *id);

doca_error_t doca_comch_consumer_task_post_recv_set_conf(
    struct doca_comch_consumer *consumer,
    doca_comch_consumer_task_post_recv_completion_cb_t on_success,
    doca_comch_consumer_task_post_recv_completion_cb_t on_error, uint32_t pool_size);

/** `buf` may be NULL. Freeing a task that is still posted withdraws it. */
doca_error_t
doca_comch_consumer_task_post_recv_alloc_init(struct doca_comch_consumer *consumer,
                                              struct doca_buf *buf,
                                              struct doca_comch_consumer_task_post_recv **task);
struct doca_task *
doca_comch_consumer_task_post_recv_as_task(struct doca_comch_consumer_task_post_recv *task);
struct doca_buf *
doca_comch_consumer_task_post_recv_get_buf(const struct doca_comch_consumer_task_post_recv *task);
void doca_comch_consumer_task_post_recv_set_buf(struct doca_comch_consumer_task_post_recv *task,
                                                struct doca_buf *buf);

/** What arrived, until the task is submitted again. */
const uint8_t *doca_comch_consumer_task_post_recv_get_imm_data(
    const struct doca_comch_consumer_task_post_recv *task);
uint32_t doca_comch_consumer_task_post_recv_get_imm_data_len(
    const struct doca_comch_consumer_task_post_recv *task);
uint32_t doca_comch_consumer_task_post_recv_get_producer_id(
    const struct doca_comch_consumer_task_post_recv *task);

DOCA_END_DECLS

#endif
