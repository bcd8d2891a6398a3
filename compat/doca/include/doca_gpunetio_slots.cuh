/* How posts wait for their commit. Private to <doca_gpunetio_dev_rdma.cuh>. */
#ifndef DOCA_GPUNETIO_SLOTS_CUH
#define DOCA_GPUNETIO_SLOTS_CUH

#include <doca_gpunetio_dev_buf.cuh>
#include <string.h>

struct doca_gpu_dev_rdma_r; /* the context under another name */

namespace doca_detail
{

enum operation : uint32_t { EMPTY, WRITE, WRITE_IMM, SEND, SEND_IMM, READ, RECEIVE };

constexpr int64_t NEXT = -1; /* as a position: a strong post */

static_assert(sizeof(sw_dev_ticket_t) <= sizeof(doca_gpu_slot::bytes), "a slot holds a ticket");

#ifdef __CUDACC__
SW_DEVICE uint32_t add(uint32_t *word, uint32_t amount)
{
    return atomicAdd(word, amount);
}

SW_DEVICE uint32_t take(uint32_t *word)
{
    return atomicExch(word, 0);
}

SW_DEVICE void fence()
{
    __threadfence();
}

/* When two lanes post from the two sides of a branch, the compiler decides which side runs first.
 * Programs are written as if the first lane's did, so the other side sleeps, which lets the warp
 * run that one. A slot is still claimed inside its call, so a barrier orders posts as before. */
SW_DEVICE void let_first_lane_lead(int64_t position)
{
#if __CUDA_ARCH__ >= 700
    constexpr unsigned LEAD_NS = 1000;
    if (position == NEXT && !(__activemask() & 1))
        __nanosleep(LEAD_NS);
#endif
    (void)position;
}
#else
SW_DEVICE uint32_t add(uint32_t *word, uint32_t amount)
{
    return __atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
}

SW_DEVICE uint32_t take(uint32_t *word)
{
    return __atomic_exchange_n(word, 0, __ATOMIC_RELAXED);
}

SW_DEVICE void fence()
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

SW_DEVICE void let_first_lane_lead(int64_t)
{
}
#endif

SW_DEVICE doca_error_t translate(sw_status_t status)
{
    switch (status) {
    case SW_OK:
        return DOCA_SUCCESS;
    case SW_ERR_TIMEOUT:
        return DOCA_ERROR_TIME_OUT;
    case SW_ERR_CANCELED:
        return DOCA_ERROR_SHUTDOWN;
    case SW_ERR_CLOSED:
    case SW_ERR_PEER_LOST:
    case SW_ERR_WORKER_LOST:
    case SW_ERR_SERVICE_LOST:
        return DOCA_ERROR_CONNECTION_RESET;
    default:
        return DOCA_ERROR_IO_FAILED;
    }
}

SW_DEVICE doca_gpu_dev_rdma *context_of(doca_gpu_dev_rdma_r *receives)
{
    return reinterpret_cast<doca_gpu_dev_rdma *>(receives);
}

/* Reads an element over the bus once. A null one is an empty local buffer. */
SW_DEVICE doca_gpu_buf load(const volatile doca_gpu_buf *buf)
{
    if (!buf)
        return {};
    return {buf->address, buf->length, {buf->place.key, buf->place.offset}, buf->access};
}

SW_DEVICE bool holds(const doca_gpu_buf &buf, uint64_t offset, uint64_t length, bool remote)
{
    return (buf.place.key != 0) == remote && offset <= buf.length && length <= buf.length - offset;
}

/* Points a slot at the local side of its transfer, if that lies in the buffer's map. */
SW_DEVICE bool locate(doca_gpu_slot &slot, const doca_gpu_buf *local, uint64_t offset)
{
    const doca_gpu_buf buf = load(local);
    offset = local ? offset : 0;
    slot.address = buf.address + offset;
    return holds(buf, offset, slot.length, false);
}

/* `oldest` is the first slot that is still in use. */
SW_DEVICE doca_error_t stage(doca_gpu_counters *counters, doca_gpu_slot *slots, uint32_t count,
                             uint32_t oldest, int64_t position, const doca_gpu_slot &slot)
{
    if (position == NEXT) {
        uint32_t claimed = add(&counters->posted, 1);
        if (claimed - oldest >= count) {
            add(&counters->posted, UINT32_MAX);
            return DOCA_ERROR_FULL;
        }
        position = claimed;
    }
    slots[position & (count - 1)] = slot;
    fence(); /* pairs with uncommitted(): the thread that commits may be another block's */
    return DOCA_SUCCESS;
}

/* Counts weak posts in, and says how many slots to commit. */
SW_DEVICE uint32_t uncommitted(doca_gpu_counters *counters, int64_t weak)
{
    fence(); /* pairs with stage() */
    uint32_t strong =
        DOCA_GPUNETIO_VOLATILE(counters->posted) - DOCA_GPUNETIO_VOLATILE(counters->committed);
    if (weak > strong)
        add(&counters->posted, (uint32_t)weak - strong);
    return weak == NEXT ? strong : (uint32_t)weak;
}

SW_DEVICE doca_error_t post(doca_gpu_dev_rdma *rdma, uint32_t connection,
                            const doca_gpu_buf *remote, uint64_t offset, int64_t position,
                            doca_gpu_slot &slot)
{
    if (!rdma || connection >= rdma->connections)
        return DOCA_ERROR_INVALID_VALUE;
    const volatile doca_gpu_link *link = &rdma->links[connection];
    if (link->tag == 0)
        return DOCA_ERROR_NOT_CONNECTED;
    bool sends = slot.operation == SEND || slot.operation == SEND_IMM;
    if (!sends && !remote && (slot.operation != WRITE_IMM || slot.length > 0))
        return DOCA_ERROR_INVALID_VALUE;
    if (remote) {
        const doca_gpu_buf buf = load(remote);
        uint32_t need =
            slot.operation == READ ? DOCA_ACCESS_FLAG_RDMA_READ : DOCA_ACCESS_FLAG_RDMA_WRITE;
        if (!holds(buf, offset, slot.length, true))
            return DOCA_ERROR_INVALID_VALUE;
        if (!(buf.access & link->permissions & need))
            return DOCA_ERROR_NOT_PERMITTED;
        slot.place = sw_remote_at(buf.place, offset);
    }
    doca_gpu_counters *counters = &rdma->counters[1 + connection];
    return stage(counters, rdma->sends + (uint64_t)connection * rdma->send_slots, rdma->send_slots,
                 DOCA_GPUNETIO_VOLATILE(counters->committed), position, slot);
}

SW_DEVICE doca_error_t post_buffer(doca_gpu_dev_rdma *rdma, uint32_t connection, operation what,
                                   const doca_gpu_buf *remote, uint64_t remote_offset,
                                   const doca_gpu_buf *local, uint64_t offset, size_t length,
                                   uint32_t immediate, int64_t position)
{
    let_first_lane_lead(position);
    doca_gpu_slot slot = {what, immediate, 0, length, {}, {}};
    if (!locate(slot, local, offset))
        return DOCA_ERROR_INVALID_VALUE;
    return post(rdma, connection, remote, remote_offset, position, slot);
}

SW_DEVICE doca_error_t post_inline(doca_gpu_dev_rdma *rdma, uint32_t connection, operation what,
                                   const doca_gpu_buf *remote, uint64_t remote_offset,
                                   const uint8_t *data, uint32_t length, uint32_t immediate,
                                   int64_t position)
{
    let_first_lane_lead(position);
    if (length > (what == SEND || what == SEND_IMM ? 44u : 28u) || (!data && length > 0))
        return DOCA_ERROR_INVALID_VALUE;
    doca_gpu_slot slot = {what, immediate, 0, length, {}, {}};
    if (length > 0)
        memcpy(slot.bytes, data, length);
    return post(rdma, connection, remote, remote_offset, position, slot);
}

SW_DEVICE doca_error_t post_receive(doca_gpu_dev_rdma *rdma, const doca_gpu_buf *local,
                                    size_t length, uint64_t offset, uint32_t flags,
                                    int64_t position)
{
    let_first_lane_lead(position);
    doca_gpu_slot slot = {RECEIVE, 0, 0, length, {}, {}};
    if (!rdma || flags != 0 || !locate(slot, local, offset))
        return DOCA_ERROR_INVALID_VALUE;
    return stage(rdma->counters, rdma->receives, rdma->receive_slots,
                 DOCA_GPUNETIO_VOLATILE(rdma->counters->reported), position, slot);
}

SW_DEVICE sw_status_t launch(sw_dev_queue_t *queue, sw_peer_t peer, uint64_t tag,
                             doca_gpu_slot &slot)
{
    void *data = slot.address ? reinterpret_cast<void *>(slot.address) : slot.bytes;
    switch (slot.operation) {
    case WRITE:
        return sw_dev_put(queue, peer, slot.place, data, slot.length);
    case WRITE_IMM:
        return sw_dev_put_imm(queue, peer, slot.place, data, slot.length, tag, slot.immediate);
    case SEND:
        return sw_dev_send(queue, peer, tag, data, slot.length);
    case SEND_IMM:
        return sw_dev_send_imm(queue, peer, tag, slot.immediate, data, slot.length);
    default:
        return sw_dev_get(queue, peer, slot.place, data, slot.length);
    }
}

SW_DEVICE_COLD doca_error_t commit(doca_gpu_dev_rdma *rdma, uint32_t connection, int64_t weak)
{
    if (!rdma || connection >= rdma->connections || weak > rdma->send_slots)
        return DOCA_ERROR_INVALID_VALUE;
    const doca_gpu_dev_rdma view = *rdma; /* read over the bus once */
    const volatile doca_gpu_link *link = &view.links[connection];
    uint64_t tag = link->tag;
    sw_peer_t peer = link->peer;
    doca_gpu_counters *counters = &view.counters[1 + connection];
    doca_gpu_slot *slots = view.sends + (uint64_t)connection * view.send_slots;

    uint32_t count = uncommitted(counters, weak);
    uint32_t first = DOCA_GPUNETIO_VOLATILE(counters->committed);
    sw_status_t status = SW_OK;
    bool gap = false;
    for (uint32_t i = 0; i < count; i++) {
        /* A refused weak post leaves its slot as it was, which must not run a second time. */
        doca_gpu_slot &slot = slots[(first + i) & (view.send_slots - 1)];
        gap |= slot.operation == EMPTY;
        if (slot.operation != EMPTY && status == SW_OK)
            status = launch(view.queue, peer, tag, slot);
        slot.operation = EMPTY;
    }
    fence(); /* the slots are empty before stage() can see that they are free */
    add(&counters->committed, count);
    add(&view.counters->commits, 1);
    return gap && status == SW_OK ? DOCA_ERROR_INVALID_VALUE : translate(status);
}

SW_DEVICE_COLD doca_error_t commit_receives(doca_gpu_dev_rdma *rdma, int64_t weak)
{
    if (!rdma)
        return DOCA_ERROR_INVALID_VALUE;
    const doca_gpu_dev_rdma view = *rdma;
    uint32_t next = DOCA_GPUNETIO_VOLATILE(view.counters->committed);
    if (weak > view.receive_slots - (next - DOCA_GPUNETIO_VOLATILE(view.counters->reported)))
        return DOCA_ERROR_INVALID_VALUE;
    for (uint32_t left = uncommitted(view.counters, weak); left > 0; left--) {
        doca_gpu_slot &slot = view.receives[next++ & (view.receive_slots - 1)];
        sw_dev_ticket_t ticket;
        sw_status_t status =
            sw_dev_recv(view.queue, SW_PEER_ANY, view.tag, SW_TAG_EXACT,
                        reinterpret_cast<void *>(slot.address), slot.length, &ticket);
        if (status != SW_OK)
            return translate(status);
        slot.address = slot.length = 0; /* all that a later, refused weak post may receive into */
        memcpy(slot.bytes, &ticket, sizeof ticket);
        fence(); /* pairs with await_receives(): the ticket is there before it is counted */
        add(&view.counters->committed, 1);
    }
    return DOCA_SUCCESS;
}

/* SW_OK while a message may yet come: some peer lives, or none has connected so far. */
SW_DEVICE sw_status_t hope(const doca_gpu_dev_rdma &view)
{
    sw_status_t status = SW_OK;
    for (uint32_t i = 0; i < view.connections; i++) {
        const volatile doca_gpu_link *link = &view.links[i];
        if (link->tag == 0)
            continue;
        status = sw_dev_signal_wait(view.queue, link->peer, &view.counters->zero, SW_CMP_NE, 0, 0);
        if (status == SW_ERR_TIMEOUT)
            return SW_OK;
    }
    return status;
}

SW_DEVICE sw_status_t await_receive(const doca_gpu_dev_rdma &view, const sw_dev_ticket_t &ticket,
                                    sw_completion_t *done)
{
    constexpr int LOOK_MS = 100;
    /* One more look follows the last peer's end, for what it sent before. */
    for (sw_status_t gone = SW_OK;; gone = hope(view)) {
        sw_status_t status = sw_dev_wait(view.queue, ticket, done, LOOK_MS);
        if (status == SW_ERR_TIMEOUT)
            status = sw_dev_status(view.queue);
        else
            return status;
        if (status != SW_OK || gone != SW_OK)
            return status != SW_OK ? status : SW_ERR_PEER_LOST;
    }
}

SW_DEVICE uint32_t index_of(const doca_gpu_dev_rdma &view, sw_peer_t peer)
{
    uint32_t index = 0;
    while (index < view.connections && DOCA_GPUNETIO_VOLATILE(view.links[index].peer) != peer)
        index++;
    return index;
}

SW_DEVICE_COLD doca_error_t await_receives(doca_gpu_dev_rdma *rdma, bool block, uint32_t *count,
                                           uint32_t *immediates, uint32_t *connections)
{
    const doca_gpu_dev_rdma view = *rdma;
    uint32_t first = DOCA_GPUNETIO_VOLATILE(view.counters->reported);
    uint32_t waiting = DOCA_GPUNETIO_VOLATILE(view.counters->committed) - first;
    fence(); /* pairs with commit_receives() */
    for (*count = 0; *count < waiting; ++*count) {
        sw_dev_ticket_t ticket;
        memcpy(&ticket, view.receives[(first + *count) & (view.receive_slots - 1)].bytes,
               sizeof ticket);
        sw_completion_t done;
        sw_status_t status =
            block ? await_receive(view, ticket, &done) : sw_dev_test(view.queue, ticket, &done);
        if (status != SW_OK)
            return status == SW_ERR_AGAIN ? DOCA_SUCCESS : translate(status);
        add(&view.counters->reported, 1);
        if (done.status != SW_OK)
            return translate(done.status);
        if (immediates)
            immediates[*count] = done.immediate;
        if (connections)
            connections[*count] = index_of(view, done.peer);
    }
    return DOCA_SUCCESS;
}

} // namespace doca_detail

#endif
