/* A sync event's life, its descriptors, and the calls that need no engine. */
#include "event/event.h"

#include "base/clock.h"

typedef struct doca_sync_event event_t;

static doca_error_t require(const event_t *event, bool started)
{
    return !event                      ? DOCA_ERROR_INVALID_VALUE
           : event->started == started ? DOCA_SUCCESS
                                       : DOCA_ERROR_BAD_STATE;
}

doca_error_t doca_sync_event_create(event_t **out)
{
    if (!out)
        return DOCA_ERROR_INVALID_VALUE;
    event_t *event = malloc(sizeof *event);
    if (!event)
        return DOCA_ERROR_NO_MEMORY;
    *event = (event_t){.lock = PTHREAD_MUTEX_INITIALIZER, .timer = -1};
    sd_ctx_init(&event->ctx, &sd_event_ops, NULL);
    sw_list_init(&event->waiting);
    *out = event;
    return DOCA_SUCCESS;
}

sd_ctx_t *doca_sync_event_as_ctx(event_t *event)
{
    return (sd_ctx_t *)event;
}

static doca_error_t may_locate(const event_t *event)
{
    if (event && event->owner)
        return sd_fail(DOCA_ERROR_NOT_PERMITTED, "only its creator says where an event is used");
    return require(event, false);
}

static doca_error_t add_remote(event_t *event)
{
    doca_error_t error = may_locate(event);
    if (!error)
        event->shared = true;
    return error;
}

static doca_error_t add_cpu(event_t *event, struct doca_dev *dev)
{
    doca_error_t error = dev ? may_locate(event) : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    sd_dev_hold(dev);
    sd_dev_release(event->ctx.dev);
    event->ctx.dev = dev;
    return DOCA_SUCCESS;
}

doca_error_t doca_sync_event_add_publisher_location_remote_net(event_t *event)
{
    return add_remote(event);
}

doca_error_t doca_sync_event_add_publisher_location_remote_pci(event_t *event)
{
    return add_remote(event);
}

doca_error_t doca_sync_event_add_subscriber_location_remote_pci(event_t *event)
{
    return add_remote(event);
}

doca_error_t doca_sync_event_add_publisher_location_cpu(event_t *event, struct doca_dev *dev)
{
    return add_cpu(event, dev);
}

doca_error_t doca_sync_event_add_subscriber_location_cpu(event_t *event, struct doca_dev *dev)
{
    return add_cpu(event, dev);
}

static doca_error_t open_word(event_t *event)
{
    if (event->owner) {
        sw_queue_options_t options = {.size = sizeof options, .depth = 1};
        return sd_check(sw_queue_create(event->owner->worker, &options, &event->queue));
    }
    if (!event->ctx.dev)
        return sd_fail(DOCA_ERROR_BAD_STATE, "the event has no subscriber or publisher on the CPU");
    if (!event->shared) {
        event->own_word = 0;
        event->word = &event->own_word;
        return DOCA_SUCCESS;
    }
    sw_worker_t *worker;
    doca_error_t error = sd_dev_worker(event->ctx.dev, &worker);
    if (!error)
        error = sd_check(sw_region_alloc(worker, sizeof *event->word, NULL, &event->region));
    event->word = sw_region_address(event->region);
    return error ? error : sd_check(sw_region_export(event->region, &event->desc.pci));
}

doca_error_t sd_event_open(event_t *event)
{
    doca_error_t error = require(event, false);
    if (!error)
        error = open_word(event);
    if (!error)
        event->started = true;
    return error;
}

void sd_event_close(event_t *event)
{
    sw_queue_destroy(event->queue);
    sw_region_destroy(event->region);
    event->queue = NULL;
    event->region = NULL;
    event->word = NULL;
    event->started = false;
}

doca_error_t doca_sync_event_start(event_t *event)
{
    return sd_event_open(event);
}

doca_error_t doca_sync_event_stop(event_t *event)
{
    doca_error_t error = sd_ctx_require(doca_sync_event_as_ctx(event), DOCA_CTX_STATE_IDLE);
    if (!error)
        sd_event_close(event);
    return error;
}

doca_error_t doca_sync_event_destroy(event_t *event)
{
    doca_sync_event_stop(event); /* before it lets go of the device */
    doca_error_t error = sd_ctx_finish(doca_sync_event_as_ctx(event));
    if (error)
        return error;
    sd_owner_close(event->owner);
    for (size_t kind = 0; kind < SD_EVENT_TASKS; kind++)
        sd_pool_free(&event->pools[kind]);
    free(event);
    return DOCA_SUCCESS;
}

/* ---- Reading, updating and waiting -------------------------------------------------------- */

/* `before` may be NULL. */
static doca_error_t apply(event_t *event, sw_atomic_op_t op, uint64_t operand, uint64_t *before)
{
    doca_error_t error = require(event, true);
    if (error)
        return error;
    sw_completion_t done = {.status = SW_OK};
    if (event->owner) {
        pthread_mutex_lock(&event->lock);
        sw_status_t status =
            sw_atomic(event->queue, event->owner->peer, event->place, op, operand, 0, 0, 0);
        if (status == SW_OK)
            status = sw_wait(event->queue, -1, &done);
        error = sd_check(status == SW_OK ? done.status : status);
        pthread_mutex_unlock(&event->lock);
    } else {
        done.value = sd_event_apply(event, op, operand);
    }
    if (!error && before)
        *before = done.value;
    return error;
}

doca_error_t doca_sync_event_update_set(event_t *event, uint64_t value)
{
    return apply(event, SW_ATOMIC_SWAP, value, NULL);
}

doca_error_t doca_sync_event_update_add(event_t *event, uint64_t value, uint64_t *before)
{
    return apply(event, SW_ATOMIC_ADD, value, before);
}

doca_error_t doca_sync_event_get(event_t *event, uint64_t *value)
{
    return value ? apply(event, SW_ATOMIC_ADD, 0, value) : DOCA_ERROR_INVALID_VALUE;
}

/* Not sw_signal_wait(), which has no mask. The naps grow, so that a long wait costs little. */
static doca_error_t wait_for(event_t *event, uint64_t value, uint64_t mask, bool equal)
{
    for (uint64_t start = sw_now(), seen;;) {
        doca_error_t error = doca_sync_event_get(event, &seen);
        if (error || (equal ? (seen & mask) == value : (seen & mask) > value))
            return error;
        uint64_t waited = sw_now() - start;
        if (waited > 50 * SW_US)
            sw_nap(sw_min(waited / 8, 2 * SW_MS));
    }
}

doca_error_t doca_sync_event_wait_gt(event_t *event, uint64_t value, uint64_t mask)
{
    return wait_for(event, value, mask, false);
}

doca_error_t doca_sync_event_wait_gt_yield(event_t *event, uint64_t value, uint64_t mask)
{
    return wait_for(event, value, mask, false);
}

doca_error_t doca_sync_event_wait_eq(event_t *event, uint64_t value, uint64_t mask)
{
    return wait_for(event, value, mask, true);
}

doca_error_t doca_sync_event_wait_eq_yield(event_t *event, uint64_t value, uint64_t mask)
{
    return wait_for(event, value, mask, true);
}

/* ---- Descriptors -------------------------------------------------------------------------- */

static doca_error_t may_export(const event_t *event)
{
    doca_error_t error = require(event, true);
    if (!error && !event->region)
        return sd_fail(DOCA_ERROR_NOT_PERMITTED,
                       "the event has no remote publisher or subscriber, or is imported");
    return error;
}

static doca_error_t read_word(const sw_region_desc_t *desc, sw_remote_t *place)
{
    sw_region_info_t info = {.size = sizeof info};
    if (!desc || sw_region_import(desc, &info) != SW_OK || info.length != sizeof(uint64_t) ||
        !(info.access & SW_ACCESS_ATOMIC))
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "these bytes are not a sync event's descriptor");
    *place = info.start;
    return DOCA_SUCCESS;
}

SD_SUPPORTED(doca_sync_event_cap_is_export_to_remote_pci_supported)
SD_SUPPORTED(doca_sync_event_cap_is_create_from_export_supported)

doca_error_t doca_sync_event_export_to_remote_pci(event_t *event, struct doca_dev *dev,
                                                  const uint8_t **desc, size_t *length)
{
    if (!dev || !desc || !length)
        return DOCA_ERROR_INVALID_VALUE;
    doca_error_t error = may_export(event);
    if (!error)
        error = sd_pci_export(event->ctx.dev, &event->desc);
    if (error)
        return error;
    *desc = (const uint8_t *)&event->desc;
    *length = sizeof event->desc;
    return DOCA_SUCCESS;
}

doca_error_t doca_sync_event_create_from_export(struct doca_dev *dev, const uint8_t *bytes,
                                                size_t length, event_t **out)
{
    event_t *event;
    sd_pci_desc_t desc;
    doca_error_t error =
        dev && bytes && out ? doca_sync_event_create(&event) : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    error = read_word(sd_pci_read(bytes, length, &desc) ? &desc.pci : NULL, &event->place);
    if (!error)
        error = sd_owner_open(dev, &desc, &event->owner);
    if (error)
        doca_sync_event_destroy(event);
    else
        *out = event;
    return error;
}

doca_error_t doca_sync_event_export_to_remote_net(event_t *event, const uint8_t **desc,
                                                  size_t *length)
{
    if (!desc || !length)
        return DOCA_ERROR_INVALID_VALUE;
    doca_error_t error = may_export(event);
    if (error)
        return error;
    *desc = event->desc.pci.bytes;
    *length = sizeof event->desc.pci;
    return DOCA_SUCCESS;
}

doca_error_t
doca_sync_event_remote_net_create_from_export(struct doca_dev *dev, const uint8_t *desc,
                                              size_t length,
                                              struct doca_sync_event_remote_net **event)
{
    sw_remote_t word;
    doca_error_t error =
        dev && desc && event
            ? read_word(length < sizeof(sw_region_desc_t) ? NULL : (const void *)desc, &word)
            : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    *event = malloc(sizeof **event);
    if (!*event)
        return DOCA_ERROR_NO_MEMORY;
    (*event)->word = word;
    return DOCA_SUCCESS;
}

doca_error_t doca_sync_event_remote_net_destroy(struct doca_sync_event_remote_net *event)
{
    doca_error_t error = event ? DOCA_SUCCESS : DOCA_ERROR_INVALID_VALUE;
    free(event);
    return error;
}
