/* Buffers and their chains. */
#include "common/memory.h"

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
    if (!buf || !sd_range_holds(buf->head, buf->length, data, length))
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
        sd_inventory_return(buf);
        if (next)
            next->follows = false;
    }
    return DOCA_SUCCESS;
}

/* ---- Chains ------------------------------------------------------------------------------- */

static struct doca_buf *last_of(struct doca_buf *buf)
{
    while (buf && buf->next)
        buf = buf->next;
    return buf;
}

doca_error_t doca_buf_chain_list_tail(struct doca_buf *first, struct doca_buf *last,
                                      struct doca_buf *second)
{
    doca_error_t error = first == second ? DOCA_ERROR_INVALID_VALUE : may_count(first);
    DOCA_ERROR_PROPAGATE(error, may_count(second));
    if (error)
        return error;
    if (!last || last->references == 0 || last->next || (last != first && !last->follows) ||
        last == last_of(second))
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "this buffer does not end the first chain");
    last->next = second;
    second->follows = true;
    return DOCA_SUCCESS;
}

doca_error_t doca_buf_chain_list(struct doca_buf *first, struct doca_buf *second)
{
    return doca_buf_chain_list_tail(first, last_of(first), second);
}

doca_error_t doca_buf_unchain_list(struct doca_buf *first, struct doca_buf *second)
{
    doca_error_t error = second ? may_count(first) : DOCA_ERROR_INVALID_VALUE;
    if (error)
        return error;
    while (first && first->next != second)
        first = first->next;
    if (!first)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "the second buffer does not follow the first");
    first->next = NULL;
    second->follows = false;
    return DOCA_SUCCESS;
}

doca_error_t doca_buf_get_next_in_list(struct doca_buf *buf, struct doca_buf **next)
{
    SD_GET(buf, next, buf->next);
}

doca_error_t doca_buf_get_last_in_list(struct doca_buf *buf, struct doca_buf **last)
{
    SD_GET(buf, last, last_of(buf));
}

doca_error_t doca_buf_is_in_list(const struct doca_buf *buf, uint8_t *answer)
{
    SD_GET(buf, answer, buf->follows || buf->next);
}

doca_error_t doca_buf_is_first_in_list(const struct doca_buf *buf, uint8_t *answer)
{
    SD_GET(buf, answer, !buf->follows);
}

doca_error_t doca_buf_is_last_in_list(const struct doca_buf *buf, uint8_t *answer)
{
    SD_GET(buf, answer, !buf->next);
}

doca_error_t doca_buf_get_list_len(const struct doca_buf *buf, uint32_t *length)
{
    uint32_t count = 0;
    for (const struct doca_buf *member = buf; member; member = member->next)
        count++;
    SD_GET(buf, length, count);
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

const char *sd_chain_fault(const struct doca_buf *chain, unsigned use)
{
    for (unsigned count = 1; chain; chain = chain->next, count++) {
        if (chain->references == 0 || !chain->map)
            return "a buffer of the task has been released";
        uint32_t access = chain->map->access;
        if (chain->map->imported && !(use & SD_CHAIN_OVER_PCI))
            return "a buffer that must be local is on an imported map";
        if (chain->map->imported && !(access & SD_ACCESS_PCI))
            return "a buffer is on a map that was exported for RDMA, not for PCI";
        if ((use & SD_CHAIN_WRITTEN) &&
            !(access & (DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_PCI_READ_WRITE)))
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
