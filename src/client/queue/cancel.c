/* Finding a command by its cookie. Posts must not pay for an index that most programs never use, so
 * there is a look at the newest commands, and otherwise a search. Only once searching has cost as
 * much as an index would is one made, and it is merely a hint: posts do not keep it current. */
#include "client/queue/queue.h"

#include <inttypes.h>

enum { STEPS_PER_INDEXED = 8 };

static bool has_cookie(const sw_queue_t *queue, uint32_t id, uint64_t cookie)
{
    return (queue->slots[id].flags & SW_SLOT_BUSY) && queue->slots[id].cookie == cookie;
}

/* Commands may share a cookie, and each call should withdraw another. */
static bool is_wanted(const sw_queue_t *queue, uint32_t id, uint64_t cookie)
{
    return has_cookie(queue, id, cookie) && !(queue->slots[id].flags & SW_SLOT_CANCELED);
}

/* No key may be zero, and a clash only spoils a hint. */
static uint64_t key_of(uint64_t cookie)
{
    return cookie ? cookie : UINT64_MAX;
}

static void make_index(sw_queue_t *queue)
{
    sw_map_free(&queue->by_cookie);
    queue->searched = 0;
    for (sw_slot_t *slot = queue->slots; slot < queue->slots + queue->depth; slot++)
        if ((slot->flags & SW_SLOT_BUSY) && !sw_map_get(&queue->by_cookie, key_of(slot->cookie)) &&
            sw_map_put(&queue->by_cookie, key_of(slot->cookie), slot) != SW_OK)
            return;
}

/* From where the last one ended, which suits canceling in the order of posting. */
static uint32_t search(sw_queue_t *queue, uint64_t cookie)
{
    uint32_t asked_before = SW_ID_NONE;
    for (uint32_t step = 1; step <= queue->depth; step++) {
        uint32_t id = queue->search;
        queue->search = id + 1 < queue->depth ? id + 1 : 0;
        if (is_wanted(queue, id, cookie)) {
            queue->searched += step;
            return id;
        }
        asked_before = has_cookie(queue, id, cookie) ? id : asked_before;
    }
    return asked_before;
}

static uint32_t find(sw_queue_t *queue, uint64_t cookie)
{
    for (uint64_t age = 1; age <= SW_NEWEST_KEPT; age++) {
        uint32_t id = queue->newest[(queue->posted - age) % SW_NEWEST_KEPT];
        if (is_wanted(queue, id, cookie))
            return id;
    }
    if (queue->searched > (uint64_t)STEPS_PER_INDEXED * queue->depth)
        make_index(queue);
    const sw_slot_t *hint = sw_map_get(&queue->by_cookie, key_of(cookie));
    if (hint && is_wanted(queue, (uint32_t)(hint - queue->slots), cookie))
        return (uint32_t)(hint - queue->slots);
    return search(queue, cookie);
}

sw_status_t sw_cancel(sw_queue_t *queue, uint64_t cookie)
{
    if (!queue)
        return sw_fail_null(__func__);
    /* The queue lies in memory that a forked child shares with its parent. */
    if (queue->worker->generation != sw_generation)
        return sw_fail_forked();
    uint32_t id = find(queue, cookie);
    if (id == SW_ID_NONE)
        return sw_fail(SW_ERR_NOT_FOUND, "no command with cookie %" PRIu64 " is in flight", cookie);
    sw_status_t status = sw_queue_withdraw(queue, id);
    if (status == SW_OK)
        queue->slots[id].flags |= SW_SLOT_CANCELED;
    return status;
}
