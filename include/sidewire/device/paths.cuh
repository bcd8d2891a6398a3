/* Part of <sidewire/device.cuh>, and no API: a group's way to the direct path or the worker's. */
#ifndef SIDEWIRE_DEVICE_PATHS_CUH
#define SIDEWIRE_DEVICE_PATHS_CUH

#include <sidewire/device/queue.cuh>

namespace sw_detail
{

/* Where this GPU sees the range, or null. A range that the region would refuse is left to the
 * worker too, which has words for that. */
SW_DEVICE_COLD uint8_t *search_windows(const sw_dev_queue_t *queue, sw_peer_t peer,
                                       sw_remote_t place, uint64_t length, uint64_t rights)
{
    for (unsigned probe = 0; probe < SW_WINDOW_PROBES; probe++) {
        const sw_window_t *window = &queue->windows[SW_WINDOW_AT(place.key, probe)];
        /* All at once: nobody names a region while it is being mapped. */
        uint64_t key = load(&window->key), address = load(&window->address);
        uint64_t limit = load(&window->length), peer_rights = load(&window->peer_rights);
        if (key == 0)
            break;
        if (key != place.key || (sw_peer_t)peer_rights != peer)
            continue;
        bool fits = place.offset <= limit && length <= limit - place.offset;
        bool allowed = (peer_rights >> 32 & rights) == rights;
        return fits && allowed ? (uint8_t *)(uintptr_t)(address + place.offset) : nullptr;
    }
    return nullptr;
}

/* One thread decides, so that the whole group takes the same path whatever the host is doing. */
template <sw_scope_t scope>
SW_DEVICE uint8_t *window(const sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t place,
                          uint64_t length, uint64_t rights)
{
    uint8_t *found = nullptr;
    if (group_rank<scope>() == 0) {
        uint64_t mapped = load(&queue->mapped), state = load(&queue->state);
        if (mapped && state == SW_FORMAT_VERSION)
            found = search_windows(queue, peer, place, length, rights);
    }
    group_share<scope>(found);
    return found;
}

template <sw_scope_t scope>
SW_DEVICE uint64_t *word_window(const sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t place,
                                uint64_t rights)
{
    uint8_t *found = window<scope>(queue, peer, place, sizeof(uint64_t), rights);
    return (uintptr_t)found % sizeof(uint64_t) == 0 ? (uint64_t *)found : nullptr;
}

/* These are true if they did the work. */
template <sw_scope_t scope>
SW_DEVICE bool put_directly(const sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t target,
                            const void *buffer, size_t length)
{
    group_sync<scope>();
    uint8_t *to = buffer ? window<scope>(queue, peer, target, length, SW_ACCESS_WRITE) : nullptr;
    if (to) {
        group_copy<scope>(to, buffer, length);
        group_sync<scope>();
    }
    return to;
}

template <sw_scope_t scope>
SW_DEVICE bool signal_directly(const sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t signal,
                               uint64_t value, bool add)
{
    uint64_t *word = word_window<scope>(queue, peer, signal,
                                        (uint64_t)SW_ACCESS_WRITE | (add ? SW_WINDOW_NATIVE : 0));
    if (word && group_rank<scope>() == 0) {
        fence(); /* pairs with the acquire of whoever reads the signal: the data is visible first */
        if (add)
            fetch_add(word, value);
        else
            store(word, value);
    }
    return word;
}

/* Does what it can of a put with signal. If it has moved only the data, `length` becomes zero. */
template <sw_scope_t scope>
SW_DEVICE bool put_signal_directly(const sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t target,
                                   const void *buffer, size_t &length, sw_remote_t signal,
                                   uint64_t value, unsigned flags)
{
    if (length == 0)
        group_sync<scope>();
    else if (!put_directly<scope>(queue, peer, target, buffer, length))
        return false;
    length = 0;
    return signal_directly<scope>(queue, peer, signal, value, flags & SW_SIGNAL_ADD);
}

SW_DEVICE sw_status_t done_directly(sw_dev_ticket_t *ticket, sw_peer_t peer, uint64_t length,
                                    uint64_t value = 0)
{
    if (ticket)
        *ticket = {SW_ID_NONE, peer, length, nullptr, value};
    return SW_OK;
}

/* A command of the transfer plugin. Small data that goes out rides in the ring. */
template <uint32_t count>
SW_DEVICE command transfer(uint32_t op, sw_peer_t peer, uint32_t flags,
                           const uint64_t (&args)[count], const void *buffer, size_t length)
{
    command c = bare(SW_LABEL((uint32_t)SW_PLUGIN_TRANSFER, op), peer, args);
    c.flags = flags;
    c.tail = buffer;
    if (op != SW_OP_GET && op != SW_OP_RECV && length <= SW_DEV_INLINE) {
        c.flags |= SW_CARRIED;
        c.tail_length = (uint32_t)length;
    } else {
        c.args[count] = (uintptr_t)buffer;
        c.args[count + 1] = length;
        c.arg_count += 2;
        c.names_memory = true;
    }
    return c;
}

SW_DEVICE command put_signal_command(sw_peer_t peer, sw_remote_t target, const void *buffer,
                                     size_t length, sw_remote_t signal, uint64_t value,
                                     unsigned flags)
{
    return transfer(SW_OP_PUT_SIGNAL, peer, flags,
                    {target.key, target.offset, signal.key, signal.offset, value}, buffer, length);
}

SW_DEVICE bool is_sound(sw_peer_t peer, const void *buffer, size_t length)
{
    return peer != SW_PEER_NONE && (buffer || length == 0);
}

/* Hands a command to the worker. `wanted` is the ticket but for its id. */
template <sw_scope_t scope>
SW_DEVICE sw_status_t post(sw_dev_queue_t *queue, const command &c, sw_dev_ticket_t wanted,
                           sw_dev_ticket_t *ticket)
{
    struct {
        sw_status_t status;
        uint32_t id;
    } outcome = {SW_OK, SW_ID_NONE};
    group_sync<scope>();
    if (group_rank<scope>() == 0) {
        uint64_t position;
        if (ticket)
            outcome.status = take_mailbox(queue, outcome.id);
        if (outcome.status == SW_OK)
            outcome.status = write(queue, c, outcome.id, position);
    }
    group_share<scope>(outcome);
    wanted.id = outcome.id;
    if (ticket && outcome.status == SW_OK)
        *ticket = wanted;
    return outcome.status;
}

template <sw_scope_t scope>
SW_DEVICE sw_status_t post(sw_dev_queue_t *queue, const command &c, uint64_t length,
                           sw_dev_ticket_t *ticket)
{
    return post<scope>(queue, c, {0, c.peer, length, nullptr, 0}, ticket);
}

} // namespace sw_detail

#endif
