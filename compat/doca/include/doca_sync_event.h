/* A 64-bit value, 0 at first, that this process and others set, read and wait for. */
#ifndef DOCA_SYNC_EVENT_H
#define DOCA_SYNC_EVENT_H

#include <doca_ctx.h>

DOCA_BEGIN_DECLS

struct doca_sync_event;
struct doca_sync_event_remote_net;

doca_error_t doca_sync_event_create(struct doca_sync_event **event);
doca_error_t doca_sync_event_add_publisher_location_remote_net(struct doca_sync_event *event);
doca_error_t doca_sync_event_add_subscriber_location_cpu(struct doca_sync_event *event,
                                                         struct doca_dev *dev);
doca_error_t doca_sync_event_add_publisher_location_cpu(struct doca_sync_event *event,
                                                        struct doca_dev *dev);
doca_error_t doca_sync_event_add_publisher_location_remote_pci(struct doca_sync_event *event);
doca_error_t doca_sync_event_add_subscriber_location_remote_pci(struct doca_sync_event *event);

/** For tasks, start and stop the event as a context instead. */
struct doca_ctx *doca_sync_event_as_ctx(struct doca_sync_event *event);
doca_error_t doca_sync_event_start(struct doca_sync_event *event);
doca_error_t doca_sync_event_stop(struct doca_sync_event *event);
doca_error_t doca_sync_event_destroy(struct doca_sync_event *event);

/** The descriptor is the event's until that stops. */
doca_error_t doca_sync_event_export_to_remote_net(struct doca_sync_event *event,
                                                  const uint8_t **desc, size_t *length);

/** The same for this user's processes on this machine, each of which gets an event of its own for
 * the one value. That needs starting too. */
doca_error_t doca_sync_event_export_to_remote_pci(struct doca_sync_event *event,
                                                  struct doca_dev *dev, const uint8_t **desc,
                                                  size_t *length);
doca_error_t doca_sync_event_create_from_export(struct doca_dev *dev, const uint8_t *desc,
                                                size_t length, struct doca_sync_event **event);
doca_error_t doca_sync_event_cap_is_export_to_remote_pci_supported(const struct doca_devinfo *info);
doca_error_t doca_sync_event_cap_is_create_from_export_supported(const struct doca_devinfo *info);

/** From any thread, with no engine. The waits compare `value & mask`, unsigned. They have no end,
 * except that an importer's fail once the creator's event is gone. */
doca_error_t doca_sync_event_update_add(struct doca_sync_event *event, uint64_t value,
                                        uint64_t *before);
doca_error_t doca_sync_event_update_set(struct doca_sync_event *event, uint64_t value);
doca_error_t doca_sync_event_get(struct doca_sync_event *event, uint64_t *value);
doca_error_t doca_sync_event_wait_gt(struct doca_sync_event *event, uint64_t value, uint64_t mask);
doca_error_t doca_sync_event_wait_eq(struct doca_sync_event *event, uint64_t value, uint64_t mask);
doca_error_t doca_sync_event_wait_gt_yield(struct doca_sync_event *event, uint64_t value,
                                           uint64_t mask);
doca_error_t doca_sync_event_wait_eq_yield(struct doca_sync_event *event, uint64_t value,
                                           uint64_t mask);

/* What every kind of task has. The arguments after `kind` are those of its alloc_init(). */
#define DOCA_SYNC_EVENT_TASK(kind, ...)                                                            \
    struct doca_sync_event_task_##kind;                                                            \
    typedef void (*doca_sync_event_task_##kind##_completion_cb_t)(                                 \
        struct doca_sync_event_task_##kind * task, union doca_data task_user_data,                 \
        union doca_data ctx_user_data);                                                            \
    doca_error_t doca_sync_event_cap_task_##kind##_is_supported(const struct doca_devinfo *info);  \
    doca_error_t doca_sync_event_task_##kind##_set_conf(                                           \
        struct doca_sync_event *event, doca_sync_event_task_##kind##_completion_cb_t on_success,   \
        doca_sync_event_task_##kind##_completion_cb_t on_error, uint32_t pool_size);               \
    doca_error_t doca_sync_event_task_##kind##_alloc_init(                                         \
        struct doca_sync_event *event, __VA_ARGS__, union doca_data user_data,                     \
        struct doca_sync_event_task_##kind **task);                                                \
    struct doca_task *doca_sync_event_task_##kind##_as_doca_task(                                  \
        struct doca_sync_event_task_##kind *task)

DOCA_SYNC_EVENT_TASK(get, uint64_t *value);
DOCA_SYNC_EVENT_TASK(notify_set, uint64_t value);
DOCA_SYNC_EVENT_TASK(notify_add, uint64_t value, uint64_t *before);
DOCA_SYNC_EVENT_TASK(wait_eq, uint64_t value, uint64_t mask);
DOCA_SYNC_EVENT_TASK(wait_neq, uint64_t value, uint64_t mask);

/** A peer's event, for RDMA tasks. */
doca_error_t
doca_sync_event_remote_net_create_from_export(struct doca_dev *dev, const uint8_t *desc,
                                              size_t length,
                                              struct doca_sync_event_remote_net **event);
doca_error_t doca_sync_event_remote_net_destroy(struct doca_sync_event_remote_net *event);

DOCA_END_DECLS

#endif
