/* A 64-bit value, 0 at first, that this process and its RDMA peers set, read and wait for. */
#ifndef DOCA_SYNC_EVENT_H
#define DOCA_SYNC_EVENT_H

#include <doca_compat.h>

DOCA_BEGIN_DECLS

struct doca_sync_event;
struct doca_sync_event_remote_net;

doca_error_t doca_sync_event_create(struct doca_sync_event **event);
doca_error_t doca_sync_event_add_publisher_location_remote_net(struct doca_sync_event *event);
doca_error_t doca_sync_event_add_subscriber_location_cpu(struct doca_sync_event *event,
                                                         struct doca_dev *dev);
doca_error_t doca_sync_event_start(struct doca_sync_event *event);
doca_error_t doca_sync_event_stop(struct doca_sync_event *event);
doca_error_t doca_sync_event_destroy(struct doca_sync_event *event);

/** The descriptor is the event's until that stops. */
doca_error_t doca_sync_event_export_to_remote_net(struct doca_sync_event *event,
                                                  const uint8_t **desc, size_t *length);

/** From any thread, with no engine. The waits compare `value & mask`, unsigned, and have no end. */
doca_error_t doca_sync_event_update_set(struct doca_sync_event *event, uint64_t value);
doca_error_t doca_sync_event_get(struct doca_sync_event *event, uint64_t *value);
doca_error_t doca_sync_event_wait_gt(struct doca_sync_event *event, uint64_t value, uint64_t mask);
doca_error_t doca_sync_event_wait_eq(struct doca_sync_event *event, uint64_t value, uint64_t mask);

/** A peer's event, for RDMA tasks. */
doca_error_t
doca_sync_event_remote_net_create_from_export(struct doca_dev *dev, const uint8_t *desc,
                                              size_t length,
                                              struct doca_sync_event_remote_net **event);
doca_error_t doca_sync_event_remote_net_destroy(struct doca_sync_event_remote_net *event);

DOCA_END_DECLS

#endif
