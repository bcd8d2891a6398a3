/* Sync events: one word, in a region of its own if peers update it. */
#include "base/clock.h"
#include "common/memory.h"

struct doca_sync_event {
    struct doca_dev *dev;
    bool remote;
    _Atomic uint64_t *word; /* NULL until started */
    _Atomic uint64_t own_word;
    sw_region_t *region;
    sw_region_desc_t desc;
};

static doca_error_t require(const struct doca_sync_event *event, bool started)
{
    return !event                             ? DOCA_ERROR_INVALID_VALUE
           : (event->word != NULL) == started ? DOCA_SUCCESS
                                              : DOCA_ERROR_BAD_STATE;
}

doca_error_t doca_sync_event_create(struct doca_sync_event **event)
{
    if (!event)
        return DOCA_ERROR_INVALID_VALUE;
    *event = calloc(1, sizeof **event);
    return *event ? DOCA_SUCCESS : DOCA_ERROR_NO_MEMORY;
}

doca_error_t doca_sync_event_add_publisher_location_remote_net(struct doca_sync_event *event)
{
    doca_error_t error = require(event, false);
    if (!error)
        event->remote = true;
    return error;
}

doca_error_t doca_sync_event_add_subscriber_location_cpu(struct doca_sync_event *event,
                                                         struct doca_dev *dev)
{
    doca_error_t error = dev ? require(event, false) : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    sd_dev_hold(dev);
    sd_dev_release(event->dev);
    event->dev = dev;
    return DOCA_SUCCESS;
}

doca_error_t doca_sync_event_start(struct doca_sync_event *event)
{
    doca_error_t error = require(event, false);
    if (error)
        return error;
    if (!event->dev)
        return sd_fail(DOCA_ERROR_BAD_STATE, "the event has no subscriber");
    if (!event->remote) {
        event->own_word = 0;
        event->word = &event->own_word;
        return DOCA_SUCCESS;
    }
    sw_worker_t *worker;
    error = sd_dev_worker(event->dev, &worker);
    if (!error)
        error = sd_check(sw_region_alloc(worker, sizeof *event->word, NULL, &event->region));
    event->word = sw_region_address(event->region);
    return error;
}

doca_error_t doca_sync_event_stop(struct doca_sync_event *event)
{
    if (!event)
        return DOCA_ERROR_INVALID_VALUE;
    sw_region_destroy(event->region);
    event->region = NULL;
    event->word = NULL;
    return DOCA_SUCCESS;
}

doca_error_t doca_sync_event_destroy(struct doca_sync_event *event)
{
    doca_error_t error = doca_sync_event_stop(event);
    if (!error) {
        sd_dev_release(event->dev);
        free(event);
    }
    return error;
}

doca_error_t doca_sync_event_export_to_remote_net(struct doca_sync_event *event,
                                                  const uint8_t **desc, size_t *length)
{
    doca_error_t error = desc && length ? require(event, true) : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    if (!event->region)
        return sd_fail(DOCA_ERROR_NOT_PERMITTED, "the event has no remote publisher");
    *desc = event->desc.bytes;
    *length = sizeof event->desc;
    return sd_check(sw_region_export(event->region, &event->desc));
}

doca_error_t doca_sync_event_update_set(struct doca_sync_event *event, uint64_t value)
{
    doca_error_t error = require(event, true);
    if (!error)
        *event->word = value;
    return error;
}

doca_error_t doca_sync_event_get(struct doca_sync_event *event, uint64_t *value)
{
    doca_error_t error = value ? require(event, true) : DOCA_ERROR_INVALID_VALUE;
    if (!error)
        *value = *event->word;
    return error;
}

/* Not sw_signal_wait(), which has no mask. The naps grow, so that a long wait costs little. */
static doca_error_t wait_for(struct doca_sync_event *event, uint64_t value, uint64_t mask,
                             bool equal)
{
    doca_error_t error = require(event, true);
    for (uint64_t start = sw_now(); !error;) {
        uint64_t seen = *event->word & mask;
        if (equal ? seen == value : seen > value)
            break;
        uint64_t waited = sw_now() - start;
        if (waited > 50 * SW_US)
            sw_nap(sw_min(waited / 8, 2 * SW_MS));
    }
    return error;
}

doca_error_t doca_sync_event_wait_gt(struct doca_sync_event *event, uint64_t value, uint64_t mask)
{
    return wait_for(event, value, mask, false);
}

doca_error_t doca_sync_event_wait_eq(struct doca_sync_event *event, uint64_t value, uint64_t mask)
{
    return wait_for(event, value, mask, true);
}

doca_error_t
doca_sync_event_remote_net_create_from_export(struct doca_dev *dev, const uint8_t *desc,
                                              size_t length,
                                              struct doca_sync_event_remote_net **event)
{
    sw_region_info_t info = {.size = sizeof info};
    if (!dev || !desc || !event)
        return DOCA_ERROR_INVALID_VALUE;
    if (length < sizeof(sw_region_desc_t) || sw_region_import((const void *)desc, &info) != SW_OK ||
        info.length != sizeof(uint64_t))
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "these bytes are not a sync event's descriptor");
    *event = malloc(sizeof **event);
    if (!*event)
        return DOCA_ERROR_NO_MEMORY;
    (*event)->word = info.start;
    return DOCA_SUCCESS;
}

doca_error_t doca_sync_event_remote_net_destroy(struct doca_sync_event_remote_net *event)
{
    doca_error_t error = event ? DOCA_SUCCESS : DOCA_ERROR_INVALID_VALUE;
    free(event);
    return error;
}
