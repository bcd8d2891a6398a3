#include "plugins/common/mover.h"

#include "base/copy.h"
#include "base/error.h"

#include <stdatomic.h>

enum {
    KERNEL_FROM = 16 * 1024, /* below this, a frame is cheaper than a system call */
    /* Enough to spread the cost of a system call, and little enough to stay in the core's cache. */
    BOUNCE_BYTES = 256 * 1024
};

sw_remote_t sw_mover_offer(sw_host_t *host, uint64_t address, uint64_t length)
{
    sw_remote_t place = {0};
    if (!sw_host_locate(host, address, length, &place) && length >= KERNEL_FROM)
        sw_host_expose(host, address, length, &place);
    return place;
}

sw_status_t sw_mover_write(sw_host_t *host, const sw_piece_t *to, const void *from, uint64_t total)
{
    void *own = sw_host_pointer(host, to->address, to->length);
    if (!own)
        return sw_host_write(host, to, from);
    sw_copy_piece(own, from, to->length, total);
    return SW_OK;
}

sw_status_t sw_mover_copy(sw_host_t *host, const sw_piece_t *ours, void *theirs, uint64_t total,
                          bool to_peer)
{
    sw_host_count(host, SW_BY_MAPPED, ours->length);
    if (!to_peer)
        return sw_mover_write(host, ours, theirs, total);
    const void *own = sw_host_pointer(host, ours->address, ours->length);
    if (!own)
        return sw_host_read(host, ours, theirs);
    sw_copy_piece(theirs, own, ours->length, total);
    return SW_OK;
}

/* The kernel copies only into the worker's own address space, so other memory takes a second copy.
 */
static sw_status_t fetch(sw_host_t *host, sw_contact_t *contact, sw_remote_t from,
                         const sw_piece_t *to)
{
    void *target = sw_host_pointer(host, to->address, to->length);
    if (target)
        return sw_host_fetch(contact, from, to->length, target);

    size_t room = sw_min(to->length, BOUNCE_BYTES);
    void *bounce = sw_host_alloc(host, room);
    sw_status_t status = bounce ? SW_OK : SW_ERR_UNSUPPORTED;
    for (uint64_t done = 0; done < to->length && status == SW_OK; done += room) {
        uint64_t length = sw_min(to->length - done, room);
        sw_piece_t part = {to->address + done, length, to->length - done - length + to->ahead};
        status = sw_host_fetch(contact, sw_remote_at(from, done), length, bounce);
        if (status == SW_OK)
            status = sw_host_write(host, &part, bounce);
    }
    sw_host_free(host, bounce, room);
    return status;
}

/* If a region is refused, its owner can still send the buffer, or say what is wrong with it. */
static sw_status_t map(sw_contact_t *contact, sw_remote_t from, uint64_t length, void **mapped)
{
    sw_status_t status = sw_host_map(contact, from, length, 0, mapped);
    return status == SW_OK || status == SW_ERR_AGAIN ? status : SW_ERR_UNSUPPORTED;
}

sw_status_t sw_mover_pull(sw_host_t *host, sw_contact_t *contact, sw_remote_t from,
                          const sw_piece_t *to, uint64_t total)
{
    void *mapped = NULL;
    sw_status_t status = map(contact, from, to->length, &mapped);
    if (status == SW_ERR_UNSUPPORTED)
        return fetch(host, contact, from, to);
    if (status == SW_OK)
        status = sw_mover_copy(host, to, mapped, total, false);
    if (status != SW_OK)
        return status;
    /* Had the peer's command failed during the copy, its buffer could hold something else by now.
     * Pairs with the stores in shm_close() and sw_worker_lose(). */
    atomic_thread_fence(memory_order_acquire);
    return map(contact, from, to->length, &mapped);
}
