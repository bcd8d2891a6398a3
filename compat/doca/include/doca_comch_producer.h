/* A producer sends buffers to the consumers at the other end of a connection. It may have an engine
 * and a thread of its own. */
#ifndef DOCA_COMCH_PRODUCER_H
#define DOCA_COMCH_PRODUCER_H

#include <doca_comch.h>

DOCA_BEGIN_DECLS

struct doca_comch_producer;
struct doca_comch_producer_task_send;

typedef void (*doca_comch_producer_task_send_completion_cb_t)(
    struct doca_comch_producer_task_send *task, union doca_data task_user_data,
    union doca_data ctx_user_data);

doca_error_t doca_comch_producer_cap_is_supported(const struct doca_devinfo *info);
doca_error_t doca_comch_producer_cap_get_max_buf_size(const struct doca_devinfo *info,
                                                      uint32_t *size);
doca_error_t doca_comch_producer_create(struct doca_comch_connection *connection,
                                        struct doca_comch_producer **producer);
doca_error_t doca_comch_producer_destroy(struct doca_comch_producer *producer);
struct doca_ctx *doca_comch_producer_as_ctx(struct doca_comch_producer *producer);
doca_error_t doca_comch_producer_get_id(const struct doca_comch_producer *producer, uint32_t *id);

doca_error_t doca_comch_producer_task_send_set_conf(
    struct doca_comch_producer *producer, doca_comch_producer_task_send_completion_cb_t on_success,
    doca_comch_producer_task_send_completion_cb_t on_error, uint32_t pool_size);

/** `buf` may be NULL. Up to 128 bytes of `immediate` are read at each submission, which never gives
 * DOCA_ERROR_AGAIN: a message waits until the consumer posts a receive. */
doca_error_t doca_comch_producer_task_send_alloc_init(struct doca_comch_producer *producer,
                                                      const struct doca_buf *buf,
                                                      uint8_t *immediate, uint32_t immediate_length,
                                                      uint32_t consumer_id,
                                                      struct doca_comch_producer_task_send **task);
struct doca_task *doca_comch_producer_task_send_as_task(struct doca_comch_producer_task_send *task);
const struct doca_buf *
doca_comch_producer_task_send_get_buf(const struct doca_comch_producer_task_send *task);
void doca_comch_producer_task_send_set_buf(struct doca_comch_producer_task_send *task,
                                           const struct doca_buf *buf);
void doca_comch_producer_task_send_set_imm_data(struct doca_comch_producer_task_send *task,
                                                uint8_t *immediate, uint32_t length);
void doca_comch_producer_task_send_set_consumer_id(struct doca_comch_producer_task_send *task,
                                                   uint32_t id);

DOCA_END_DECLS

#endif
