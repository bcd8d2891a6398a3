/* Buffers, their chains and their inventories. */
#include "common/memory.h"

struct doca_buf_inventory {
    struct doca_buf *free;
    size_t out;
    bool started;
    struct doca_buf buffers[];
};

static bool holds(const void *start, size_t length, const void *part, size_t part_length)
{
    return (uintptr_t)part >= (uintptr_t)start &&
           sw_within((uintptr_t)part - (uintptr_t)start, part_length, length);
}

/* ---- Inventories -------------------------------------------------------------------------- */

doca_error_t doca_buf_inventory_create(size_t count, struct doca_buf_inventory **out)
{
    if (count == 0 || count > UINT32_MAX || !out)
        return DOCA_ERROR_INVALID_VALUE;
    struct doca_buf_inventory *inventory =
        calloc(1, sizeof *inventory + count * sizeof(struct doca_buf));
    if (!inventory)
        return DOCA_ERROR_NO_MEMORY;
    while (count-- > 0) {
        inventory->buffers[count].next = inventory->free;
        inventory->free = &inventory->buffers[count];
    }
    *out = inventory;
    return DOCA_SUCCESS;
}

static doca_error_t set_started(struct doca_buf_inventory *inventory, bool started)
{
    if (!inventory)
        return DOCA_ERROR_INVALID_VALUE;
    inventory->started = started;
    return DOCA_SUCCESS;
}

doca_error_t doca_buf_inventory_start(struct doca_buf_inventory *inventory)
{
    return set_started(inventory, true);
}

doca_error_t doca_buf_inventory_stop(struct doca_buf_inventory *inventory)
{
    return set_started(inventory, false);
}

doca_error_t doca_buf_inventory_destroy(struct doca_buf_inventory *inventory)
{
    if (!inventory)
        return DOCA_ERROR_INVALID_VALUE;
    if (inventory->out > 0)
        return sd_fail(DOCA_ERROR_IN_USE, "%zu buffers are still out", inventory->out);
    free(inventory);
    return DOCA_SUCCESS;
}

doca_error_t doca_buf_inventory_buf_get_by_args(struct doca_buf_inventory *inventory,
                                                struct doca_mmap *map, void *address, size_t length,
                                                void *data, size_t data_length,
                                                struct doca_buf **out)
{
    if (!inventory || !map || !out)
        return DOCA_ERROR_INVALID_VALUE;
    if (!inventory->started || !map->started)
        return sd_fail(DOCA_ERROR_BAD_STATE, "the inventory or the map has not been started");
    if (!holds(map->address, map->length, address, length) ||
        !holds(address, length, data, data_length))
        return sd_fail(DOCA_ERROR_INVALID_VALUE,
                       "the buffer is not inside its map, or its data not inside it");
    struct doca_buf *buf = inventory->free;
    if (!buf)
        return DOCA_ERROR_NO_MEMORY;
    inventory->free = buf->next;
    inventory->out++;
    map->buffers++;
    *buf = (struct doca_buf){.head = address,
                             .length = length,
                             .data = data,
                             .data_length = data_length,
                             .map = map,
                             .inventory = inventory,
                             .references = 1};
    *out = buf;
    return DOCA_SUCCESS;
}

doca_error_t doca_buf_inventory_buf_get_by_addr(struct doca_buf_inventory *inventory,
                                                struct doca_mmap *map, void *address, size_t length,
                                                struct doca_buf **buf)
{
    return doca_buf_inventory_buf_get_by_args(inventory, map, address, length, address, 0, buf);
}

doca_error_t doca_buf_inventory_buf_get_by_data(struct doca_buf_inventory *inventory,
                                                struct doca_mmap *map, void *data, size_t length,
                                                struct doca_buf **buf)
{
    return doca_buf_inventory_buf_get_by_args(inventory, map, data, length, data, length, buf);
}

doca_error_t doca_buf_inventory_buf_dup(struct doca_buf_inventory *inventory,
                                        const struct doca_buf *original, struct doca_buf **buf)
{
    if (!original)
        return DOCA_ERROR_INVALID_VALUE;
    return doca_buf_inventory_buf_get_by_args(inventory, original->map, original->head,
                                              original->length, original->data,
                                              original->data_length, buf);
}

/* ---- One buffer --------------------------------------------------------------------------- */

doca_error_t doca_buf_get_head(const struct doca_buf *buf, void **head)
{
    SD_GET(buf, head, buf->head);
}

doca_error_t doca_buf_get_len(const struct doca_buf *buf, size_t *length)
{
    SD_GET(buf, length, buf->length);
}

doca_error_t doca_buf_get_data(const struct doca_buf *buf, void **data)
{
    SD_GET(buf, data, buf->data);
}

doca_error_t doca_buf_get_data_len(const struct doca_buf *buf, size_t *length)
{
    SD_GET(buf, length, buf->data_length);
}

doca_error_t doca_buf_get_refcount(const struct doca_buf *buf, uint16_t *count)
{
    SD_GET(buf, count, buf->references);
}

doca_error_t doca_buf_set_data(struct doca_buf *buf, void *data, size_t length)
{
    if (!buf || !holds(buf->head, buf->length, data, length))
        return DOCA_ERROR_INVALID_VALUE;
    buf->data = data;
    buf->data_length = length;
    return DOCA_SUCCESS;
}

doca_error_t doca_buf_set_data_len(struct doca_buf *buf, size_t length)
{
    return buf ? doca_buf_set_data(buf, buf->data, length) : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_buf_reset_data_len(struct doca_buf *buf)
{
    return doca_buf_set_data_len(buf, 0);
}

static doca_error_t may_count(const struct doca_buf *buf)
{
    if (!buf)
        return DOCA_ERROR_INVALID_VALUE;
    if (buf->references == 0)
        return DOCA_ERROR_BAD_STATE;
    return buf->follows || !buf->inventory ? DOCA_ERROR_NOT_PERMITTED : DOCA_SUCCESS;
}

doca_error_t doca_buf_inc_refcount(struct doca_buf *buf, uint16_t *before)
{
    doca_error_t error = may_count(buf);
    if (error || buf->references == UINT16_MAX)
        return error ? error : DOCA_ERROR_TOO_BIG;
    if (before)
        *before = buf->references;
    buf->references++;
    return DOCA_SUCCESS;
}

doca_error_t doca_buf_dec_refcount(struct doca_buf *buf, uint16_t *before)
{
    doca_error_t error = may_count(buf);
    if (error)
        return error;
    if (before)
        *before = buf->references;
    /* A member that was counted up before it was chained lives on, as the head of the rest. */
    for (struct doca_buf *next; buf && --buf->references == 0; buf = next) {
        next = buf->next;
        buf->map->buffers--;
        buf->inventory->out--;
        buf->next = buf->inventory->free;
        buf->inventory->free = buf;
        if (next)
            next->follows = false;
    }
    return DOCA_SUCCESS;
}

/* ---- Chains ------------------------------------------------------------------------------- */

doca_error_t doca_buf_chain_list(struct doca_buf *first, struct doca_buf *second)
{
    doca_error_t error = first == second ? DOCA_ERROR_INVALID_VALUE : may_count(first);
    DOCA_ERROR_PROPAGATE(error, may_count(second));
    if (error)
        return error;
    while (first->next)
        first = first->next;
    first->next = second;
    second->follows = true;
    return DOCA_SUCCESS;
}

size_t sd_chain_data(const struct doca_buf *chain)
{
    size_t length = 0;
    for (; chain; chain = chain->next)
        length += chain->data_length;
    return length;
}

size_t sd_chain_room(const struct doca_buf *chain)
{
    size_t length = 0;
    for (; chain; chain = chain->next)
        length += sd_buf_room(chain);
    return length;
}

const char *sd_chain_fault(const struct doca_buf *chain, bool written)
{
    for (unsigned count = 1; chain; chain = chain->next, count++) {
        if (chain->references == 0 || !chain->map)
            return "a buffer of the task has been released";
        if (chain->map->imported)
            return "a buffer that must be local is on an imported map";
        if (written && !(chain->map->access & DOCA_ACCESS_FLAG_LOCAL_READ_WRITE))
            return "the destination's map is read-only";
        if (count > SW_MAX_IOV)
            return "a chain has more than 64 buffers";
    }
    return NULL;
}

size_t sd_chain_list(const struct doca_buf *chain, bool room, size_t limit,
                     struct iovec list[SW_MAX_IOV])
{
    size_t count = 0;
    for (; chain && count < SW_MAX_IOV; chain = chain->next) {
        size_t length = sw_min(room ? sd_buf_room(chain) : chain->data_length, limit);
        if (length > 0)
            list[count++] = (struct iovec){chain->data + (room ? chain->data_length : 0), length};
        limit -= length;
    }
    return count;
}

void sd_chain_grow(struct doca_buf *chain, size_t length)
{
    for (; chain && length > 0; chain = chain->next) {
        size_t part = sw_min(length, sd_buf_room(chain));
        chain->data_length += part;
        length -= part;
    }
}
