/* Part of <sidewire/device.cuh>, and no API: a group's way to the direct path or the worker's. */
#ifndef SIDEWIRE_DEVICE_PATHS_CUH
#define SIDEWIRE_DEVICE_PATHS_CUH

#include <sidewire/device/queue.cuh>

namespace sw_detail
{

SW_DEVICE sw_window_t read_window(const sw_dev_queue_t *queue, uint64_t key, unsigned probe)
{
    const sw_window_t *window = (const sw_window_t *)(queue + 1) + SW_WINDOW_AT(key, probe);
    /* In no order: nobody names a region while it is being mapped. */
    return {load(&window->key), load(&window->address), load(&window->length),
            load(&window->peer_rights)};
}

/* Where this GPU sees the range, or null. A range that the region would refuse is left to the
 * worker too, which has words for that. `window` is the first to look at. */
SW_DEVICE uint8_t *search_windows(const sw_dev_queue_t *queue, sw_window_t window, sw_peer_t peer,
                                  sw_remote_t place, uint64_t length, uint64_t rights)
{
    for (unsigned probe = 1; window.key != place.key || (sw_peer_t)window.peer_rights != peer;) {
        if (window.key == 0 || probe == SW_WINDOW_PROBES)
            return nullptr;
        window = read_window(queue, place.key, probe++);
    }
    bool fits = place.offset <= window.length && length <= window.length - place.offset;
    bool allowed = (window.peer_rights >> 32 & rights) == rights;
    return fits && allowed ? (uint8_t *)(uintptr_t)(window.address + place.offset) : nullptr;
}

struct mapped {
    uint8_t *data;
    uint64_t *word;
};

/* Looks for a range and for an aligned word; one whose rights are zero is not wanted. The loads go
 * out together, since each takes as long as the rest of a small put. One thread decides, so that
 * the whole group takes the same path whatever the host is doing. */
template <sw_scope_t scope>
SW_DEVICE mapped look_up(const sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t data,
                         uint64_t length, uint64_t data_rights, sw_remote_t word = {},
                         uint64_t word_rights = 0)
{
    mapped found = {nullptr, nullptr};
    if (group_rank<scope>() == 0) {
        sw_window_t first = data_rights ? read_window(queue, data.key, 0) : sw_window_t{};
        sw_window_t second = word_rights ? read_window(queue, word.key, 0) : sw_window_t{};
        bool running = load(&queue->state) == SW_FORMAT_VERSION;
        if (running && data_rights)
            found.data = search_windows(queue, first, peer, data, length, data_rights);
        if (running && word_rights)
            found.word = (uint64_t *)search_windows(queue, second, peer, word, 8, word_rights);
        if ((uintptr_t)found.word % 8 != 0)
            found = {nullptr, nullptr};
    }
    group_share<scope>(found); /* and what the group wrote before is there to be copied */
    return found;
}

template <sw_scope_t scope> SW_DEVICE void copy_directly(void *to, const void *from, size_t length)
{
    group_copy<scope>(to, from, length);
    group_sync<scope>();
}

/* These two are true if they did the work. */
template <sw_scope_t scope>
SW_DEVICE bool put_directly(const sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t target,
                            const void *buffer, size_t length)
{
    uint8_t *to = look_up<scope>(queue, peer, target, length, SW_ACCESS_WRITE).data;
    if (to)
        copy_directly<scope>(to, buffer, length);
    return to;
}

/* If it has moved only the data, `length` becomes zero. */
template <sw_scope_t scope>
SW_DEVICE bool put_signal_directly(const sw_dev_queue_t *queue, sw_peer_t peer, sw_remote_t target,
                                   const void *buffer, size_t &length, sw_remote_t signal,
                                   uint64_t value, unsigned flags)
{
    bool add = flags & SW_SIGNAL_ADD;
    mapped to = look_up<scope>(queue, peer, target, length, SW_ACCESS_WRITE, signal,
                               (uint64_t)SW_ACCESS_WRITE | (add ? SW_WINDOW_NATIVE : 0));
    if (length > 0 && !to.data)
        return false;
    copy_directly<scope>(to.data, buffer, length);
    length = 0;
    if (to.word && group_rank<scope>() == 0) {
        fence(); /* pairs with the acquire of whoever reads the signal: the data is visible first */
        if (add)
            fetch_add(to.word, value);
        else
            store(to.word, value);
    }
    return to.word;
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
