/* Inventories: the pools that buffers come from. */
#include "common/memory.h"

/* Buffers never move, so an inventory grows by whole blocks. */
typedef struct block {
    struct block *next;
    struct doca_buf buffers[];
} block_t;

struct doca_buf_inventory {
    block_t *blocks;
    struct doca_buf *free;
    uint32_t size, out;
    bool started;
    union doca_data user_data;
};

doca_error_t doca_buf_inventory_expand(struct doca_buf_inventory *inventory, uint32_t count)
{
    if (!inventory || count == 0 || count > UINT32_MAX - inventory->size)
        return DOCA_ERROR_INVALID_VALUE;
    block_t *block = calloc(1, sizeof *block + count * sizeof *block->buffers);
    if (!block)
        return DOCA_ERROR_NO_MEMORY;
    block->next = inventory->blocks;
    inventory->blocks = block;
    inventory->size += count;
    while (count-- > 0) {
        block->buffers[count].next = inventory->free;
        inventory->free = &block->buffers[count];
    }
    return DOCA_SUCCESS;
}

doca_error_t doca_buf_inventory_create(size_t count, struct doca_buf_inventory **out)
{
    if (count > UINT32_MAX || !out)
        return DOCA_ERROR_INVALID_VALUE;
    struct doca_buf_inventory *inventory = calloc(1, sizeof *inventory);
    doca_error_t error =
        inventory ? doca_buf_inventory_expand(inventory, (uint32_t)count) : DOCA_ERROR_NO_MEMORY;
    if (error)
        free(inventory);
    else
        *out = inventory;
    return error;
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
        return sd_fail(DOCA_ERROR_IN_USE, "%u buffers are still out", inventory->out);
    for (block_t *block = inventory->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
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
    if (!sd_range_holds(map->address, map->length, address, length) ||
        !sd_range_holds(address, length, data, data_length))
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

void sd_inventory_return(struct doca_buf *buf)
{
    buf->map->buffers--;
    buf->inventory->out--;
    buf->next = buf->inventory->free;
    buf->inventory->free = buf;
}

static doca_error_t reuse(struct doca_buf *buf, void *address, size_t length, size_t data_length)
{
    if (!buf || buf->references == 0 || !buf->inventory)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "the program does not hold this buffer");
    if (!sd_range_holds(buf->map->address, buf->map->length, address, length))
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "the buffer is not inside its map");
    buf->head = buf->data = address;
    buf->length = length;
    buf->data_length = data_length;
    return DOCA_SUCCESS;
}

doca_error_t doca_buf_inventory_buf_reuse_by_addr(struct doca_buf *buf, void *address,
                                                  size_t length)
{
    return reuse(buf, address, length, 0);
}

doca_error_t doca_buf_inventory_buf_reuse_by_data(struct doca_buf *buf, void *data, size_t length)
{
    return reuse(buf, data, length, length);
}

doca_error_t doca_buf_inventory_get_num_elements(const struct doca_buf_inventory *inventory,
                                                 uint32_t *count)
{
    SD_GET(inventory, count, inventory->size);
}

doca_error_t doca_buf_inventory_get_num_free_elements(const struct doca_buf_inventory *inventory,
                                                      uint32_t *count)
{
    SD_GET(inventory, count, inventory->size - inventory->out);
}

doca_error_t doca_buf_inventory_set_user_data(struct doca_buf_inventory *inventory,
                                              union doca_data data)
{
    if (!inventory)
        return DOCA_ERROR_INVALID_VALUE;
    inventory->user_data = data;
    return DOCA_SUCCESS;
}

doca_error_t doca_buf_inventory_get_user_data(const struct doca_buf_inventory *inventory,
                                              union doca_data *data)
{
    SD_GET(inventory, data, inventory->user_data);
}
