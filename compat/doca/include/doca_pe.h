/* Progress engines and tasks. A task is the library's from submission until its callback starts. */
#ifndef DOCA_PE_H
#define DOCA_PE_H

#include <doca_ctx.h>

DOCA_BEGIN_DECLS

enum doca_pe_event_mode { DOCA_PE_EVENT_MODE_PROGRESS_SELECTIVE, DOCA_PE_EVENT_MODE_PROGRESS_ALL };

/** Hints, which change nothing here. */
enum doca_task_submit_flag {
    DOCA_TASK_SUBMIT_FLAG_NONE = 0,
    DOCA_TASK_SUBMIT_FLAG_FLUSH = 1,
    DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS = 2
};

doca_error_t doca_pe_create(struct doca_pe **pe);
doca_error_t doca_pe_destroy(struct doca_pe *pe);
doca_error_t doca_pe_connect_ctx(struct doca_pe *pe, struct doca_ctx *ctx);

/** 1 exactly when a callback ran or a context changed state. Runs at most one task's callback, and
 * must not be called from a callback. */
uint8_t doca_pe_progress(struct doca_pe *pe);

/** The engine's descriptor: once requested, readable when there may be progress, until cleared. */
doca_error_t doca_pe_get_notification_handle(const struct doca_pe *pe,
                                             doca_notification_handle_t *handle);
doca_error_t doca_pe_request_notification(struct doca_pe *pe);
doca_error_t doca_pe_clear_notification(struct doca_pe *pe, doca_notification_handle_t ignored);
doca_error_t doca_pe_set_event_mode(struct doca_pe *pe, enum doca_pe_event_mode mode);
doca_error_t doca_pe_get_num_inflight_tasks(const struct doca_pe *pe, size_t *count);

/** A bad task fails later, in its error callback. After a refusal it is still the program's. */
doca_error_t doca_task_submit(struct doca_task *task);
doca_error_t doca_task_submit_ex(struct doca_task *task, uint32_t flags);

/** Refuses a bad task with DOCA_ERROR_INVALID_VALUE instead. */
doca_error_t doca_task_try_submit(struct doca_task *task);

/** Its buffers are not released, and its getters work until it is allocated again. */
void doca_task_free(struct doca_task *task);

doca_error_t doca_task_get_status(const struct doca_task *task);
void doca_task_set_user_data(struct doca_task *task, union doca_data data);
union doca_data doca_task_get_user_data(const struct doca_task *task);
struct doca_ctx *doca_task_get_ctx(const struct doca_task *task);

DOCA_END_DECLS

#endif
