/* RDMA from inside a kernel. Any threads may post; once they have synchronized, one commits, and
 * only then does anything run. A strong post takes the next slot, or gives DOCA_ERROR_FULL. A weak
 * one names its slot, counted from 0 on each connection, and the caller leaves no gaps. Offsets are
 * from the element's start, and a transfer may run on to the end of the map. */
#ifndef DOCA_GPUNETIO_DEV_RDMA_CUH
#define DOCA_GPUNETIO_DEV_RDMA_CUH

#include <doca_gpunetio_slots.cuh>

enum doca_gpu_dev_rdma_write_flags { DOCA_GPU_RDMA_WRITE_FLAG_NONE, DOCA_GPU_RDMA_WRITE_FLAG_IMM };
enum doca_gpu_dev_rdma_send_flags { DOCA_GPU_RDMA_SEND_FLAG_NONE, DOCA_GPU_RDMA_SEND_FLAG_IMM };
enum doca_gpu_dev_rdma_recv_wait_flags {
    DOCA_GPU_RDMA_RECV_WAIT_FLAG_NB,
    DOCA_GPU_RDMA_RECV_WAIT_FLAG_B
};

namespace doca_detail
{

SW_DEVICE operation kind_of(doca_gpu_dev_rdma_write_flags flags)
{
    return flags == DOCA_GPU_RDMA_WRITE_FLAG_IMM ? WRITE_IMM : WRITE;
}

SW_DEVICE operation kind_of(doca_gpu_dev_rdma_send_flags flags)
{
    return flags == DOCA_GPU_RDMA_SEND_FLAG_IMM ? SEND_IMM : SEND;
}

} // namespace doca_detail

/** With the IMM flag, it also completes a receive at the peer. */
SW_DEVICE doca_error_t doca_gpu_dev_rdma_write_strong(doca_gpu_dev_rdma *rdma, uint32_t connection,
                                                      doca_gpu_buf *remote, uint64_t remote_offset,
                                                      doca_gpu_buf *local, uint64_t local_offset,
                                                      size_t length, uint32_t immediate,
                                                      enum doca_gpu_dev_rdma_write_flags flags)
{
    return doca_detail::post_buffer(rdma, connection, doca_detail::kind_of(flags), remote,
                                    remote_offset, local, local_offset, length, immediate,
                                    doca_detail::NEXT);
}

SW_DEVICE doca_error_t doca_gpu_dev_rdma_write_weak(doca_gpu_dev_rdma *rdma, uint32_t connection,
                                                    doca_gpu_buf *remote, uint64_t remote_offset,
                                                    doca_gpu_buf *local, uint64_t local_offset,
                                                    size_t length, uint32_t immediate,
                                                    enum doca_gpu_dev_rdma_write_flags flags,
                                                    uint32_t position)
{
    return doca_detail::post_buffer(rdma, connection, doca_detail::kind_of(flags), remote,
                                    remote_offset, local, local_offset, length, immediate,
                                    position);
}

/** Copies up to 28 bytes during the call. */
SW_DEVICE doca_error_t doca_gpu_dev_rdma_write_inline_strong(
    doca_gpu_dev_rdma *rdma, uint32_t connection, doca_gpu_buf *remote, uint64_t remote_offset,
    const uint8_t *data, uint32_t length, uint32_t immediate,
    enum doca_gpu_dev_rdma_write_flags flags)
{
    return doca_detail::post_inline(rdma, connection, doca_detail::kind_of(flags), remote,
                                    remote_offset, data, length, immediate, doca_detail::NEXT);
}

SW_DEVICE doca_error_t doca_gpu_dev_rdma_write_inline_weak(
    doca_gpu_dev_rdma *rdma, uint32_t connection, doca_gpu_buf *remote, uint64_t remote_offset,
    const uint8_t *data, uint32_t length, uint32_t immediate,
    enum doca_gpu_dev_rdma_write_flags flags, uint32_t position)
{
    return doca_detail::post_inline(rdma, connection, doca_detail::kind_of(flags), remote,
                                    remote_offset, data, length, immediate, position);
}

/** Waits for a receive at the peer, and holds up the connection until then. */
SW_DEVICE doca_error_t doca_gpu_dev_rdma_send_strong(doca_gpu_dev_rdma *rdma, uint32_t connection,
                                                     doca_gpu_buf *local, uint64_t offset,
                                                     size_t length, uint32_t immediate,
                                                     enum doca_gpu_dev_rdma_send_flags flags)
{
    return doca_detail::post_buffer(rdma, connection, doca_detail::kind_of(flags), nullptr, 0,
                                    local, offset, length, immediate, doca_detail::NEXT);
}

SW_DEVICE doca_error_t doca_gpu_dev_rdma_send_weak(doca_gpu_dev_rdma *rdma, uint32_t connection,
                                                   doca_gpu_buf *local, uint64_t offset,
                                                   size_t length, uint32_t immediate,
                                                   enum doca_gpu_dev_rdma_send_flags flags,
                                                   uint32_t position)
{
    return doca_detail::post_buffer(rdma, connection, doca_detail::kind_of(flags), nullptr, 0,
                                    local, offset, length, immediate, position);
}

/** Copies up to 44 bytes during the call. */
SW_DEVICE doca_error_t doca_gpu_dev_rdma_send_inline_strong(doca_gpu_dev_rdma *rdma,
                                                            uint32_t connection,
                                                            const uint8_t *data, uint32_t length,
                                                            uint32_t immediate,
                                                            enum doca_gpu_dev_rdma_send_flags flags)
{
    return doca_detail::post_inline(rdma, connection, doca_detail::kind_of(flags), nullptr, 0, data,
                                    length, immediate, doca_detail::NEXT);
}

SW_DEVICE doca_error_t doca_gpu_dev_rdma_send_inline_weak(doca_gpu_dev_rdma *rdma,
                                                          uint32_t connection, const uint8_t *data,
                                                          uint32_t length, uint32_t immediate,
                                                          enum doca_gpu_dev_rdma_send_flags flags,
                                                          uint32_t position)
{
    return doca_detail::post_inline(rdma, connection, doca_detail::kind_of(flags), nullptr, 0, data,
                                    length, immediate, position);
}

/** `flags` is 0. */
SW_DEVICE doca_error_t doca_gpu_dev_rdma_read_strong(doca_gpu_dev_rdma *rdma, uint32_t connection,
                                                     doca_gpu_buf *remote, uint64_t remote_offset,
                                                     doca_gpu_buf *local, uint64_t local_offset,
                                                     size_t length, uint32_t flags)
{
    if (flags != 0)
        return DOCA_ERROR_INVALID_VALUE;
    return doca_detail::post_buffer(rdma, connection, doca_detail::READ, remote, remote_offset,
                                    local, local_offset, length, 0, doca_detail::NEXT);
}

SW_DEVICE doca_error_t doca_gpu_dev_rdma_read_weak(doca_gpu_dev_rdma *rdma, uint32_t connection,
                                                   doca_gpu_buf *remote, uint64_t remote_offset,
                                                   doca_gpu_buf *local, uint64_t local_offset,
                                                   size_t length, uint32_t flags, uint32_t position)
{
    if (flags != 0)
        return DOCA_ERROR_INVALID_VALUE;
    return doca_detail::post_buffer(rdma, connection, doca_detail::READ, remote, remote_offset,
                                    local, local_offset, length, 0, position);
}

/** The length comes before the offset. A null buffer suits a write with immediate. */
SW_DEVICE doca_error_t doca_gpu_dev_rdma_recv_strong(doca_gpu_dev_rdma_r *receives,
                                                     doca_gpu_buf *local, size_t length,
                                                     uint64_t offset, uint32_t flags)
{
    return doca_detail::post_receive(doca_detail::context_of(receives), local, length, offset,
                                     flags, doca_detail::NEXT);
}

SW_DEVICE doca_error_t doca_gpu_dev_rdma_recv_weak(doca_gpu_dev_rdma_r *receives,
                                                   doca_gpu_buf *local, size_t length,
                                                   uint64_t offset, uint32_t flags,
                                                   uint32_t position)
{
    return doca_detail::post_receive(doca_detail::context_of(receives), local, length, offset,
                                     flags, position);
}

SW_DEVICE doca_error_t doca_gpu_dev_rdma_commit_strong(doca_gpu_dev_rdma *rdma, uint32_t connection)
{
    return doca_detail::commit(rdma, connection, doca_detail::NEXT);
}

/** Skips a slot that no post has filled, and then gives DOCA_ERROR_INVALID_VALUE. */
SW_DEVICE doca_error_t doca_gpu_dev_rdma_commit_weak(doca_gpu_dev_rdma *rdma, uint32_t connection,
                                                     uint32_t count)
{
    return doca_detail::commit(rdma, connection, count);
}

/** The slot for the next weak post, which moves at each commit, and the mask that wraps it. */
SW_DEVICE doca_error_t doca_gpu_dev_rdma_get_info(doca_gpu_dev_rdma *rdma, uint32_t connection,
                                                  uint32_t *position, uint32_t *mask)
{
    if (!rdma || connection >= rdma->connections || !position || !mask)
        return DOCA_ERROR_INVALID_VALUE;
    *mask = rdma->send_slots - 1;
    *position = DOCA_GPUNETIO_VOLATILE(rdma->counters[1 + connection].committed) & *mask;
    return DOCA_SUCCESS;
}

/** Waits for what was committed on every connection, and says how many commits that was since the
 * last call. Slots are reused without it. */
SW_DEVICE doca_error_t doca_gpu_dev_rdma_wait_all(doca_gpu_dev_rdma *rdma, uint32_t *commits)
{
    if (!rdma || !commits)
        return DOCA_ERROR_INVALID_VALUE;
    *commits = doca_detail::take(&rdma->counters->commits);
    return doca_detail::translate(sw_dev_flush(rdma->queue));
}

/** The context's receives, which all its connections share. */
SW_DEVICE doca_error_t doca_gpu_dev_rdma_get_recv(doca_gpu_dev_rdma *rdma,
                                                  doca_gpu_dev_rdma_r **receives)
{
    if (!rdma || !receives)
        return DOCA_ERROR_INVALID_VALUE;
    *receives = reinterpret_cast<doca_gpu_dev_rdma_r *>(rdma);
    return DOCA_SUCCESS;
}

SW_DEVICE doca_error_t doca_gpu_dev_rdma_recv_commit_strong(doca_gpu_dev_rdma_r *receives)
{
    return doca_detail::commit_receives(doca_detail::context_of(receives), doca_detail::NEXT);
}

SW_DEVICE doca_error_t doca_gpu_dev_rdma_recv_commit_weak(doca_gpu_dev_rdma_r *receives,
                                                          uint32_t count)
{
    return doca_detail::commit_receives(doca_detail::context_of(receives), count);
}

/** One thread's call. Reports committed receives in order, all of them or those that are done, and
 * their data is in place then. The arrays may be null. Blocking ends with an error when the context
 * stops or every connection's peer is gone. */
SW_DEVICE doca_error_t doca_gpu_dev_rdma_recv_wait_all(doca_gpu_dev_rdma_r *receives,
                                                       enum doca_gpu_dev_rdma_recv_wait_flags flags,
                                                       uint32_t *count, uint32_t *immediates,
                                                       uint32_t *connections = nullptr)
{
    if (!receives || !count)
        return DOCA_ERROR_INVALID_VALUE;
    return doca_detail::await_receives(doca_detail::context_of(receives),
                                       flags == DOCA_GPU_RDMA_RECV_WAIT_FLAG_B, count, immediates,
                                       connections);
}

#endif
