/* Contexts: what tasks are submitted to. */
#ifndef DOCA_CTX_H
#define DOCA_CTX_H

#include <doca_compat.h>

DOCA_BEGIN_DECLS

enum doca_ctx_states {
    DOCA_CTX_STATE_IDLE,
    DOCA_CTX_STATE_STARTING,
    DOCA_CTX_STATE_RUNNING,
    DOCA_CTX_STATE_STOPPING
};

/** The context is already in `next`. When that is IDLE, the callback may destroy it. */
typedef void (*doca_ctx_state_changed_callback_t)(const union doca_data user_data,
                                                  struct doca_ctx *ctx,
                                                  enum doca_ctx_states previous,
                                                  enum doca_ctx_states next);

/** DOCA_ERROR_IN_PROGRESS from either: progress calls finish the change. A stop ends once every
 * task has been reported and freed. */
doca_error_t doca_ctx_start(struct doca_ctx *ctx);
doca_error_t doca_ctx_stop(struct doca_ctx *ctx);

doca_error_t doca_ctx_get_state(const struct doca_ctx *ctx, enum doca_ctx_states *state);
doca_error_t doca_ctx_set_user_data(struct doca_ctx *ctx, union doca_data data);
doca_error_t doca_ctx_get_user_data(const struct doca_ctx *ctx, union doca_data *data);
doca_error_t doca_ctx_set_state_changed_cb(struct doca_ctx *ctx,
                                           doca_ctx_state_changed_callback_t callback);
doca_error_t doca_ctx_get_num_inflight_tasks(const struct doca_ctx *ctx, size_t *count);

/** RDMA contexts only: operations then come from kernels, and an engine is optional. */
doca_error_t doca_ctx_set_datapath_on_gpu(struct doca_ctx *ctx, struct doca_gpu *gpu);

/** Has nothing to do, since no submission is ever deferred. */
void doca_ctx_flush_tasks(struct doca_ctx *ctx);

DOCA_END_DECLS

#endif
