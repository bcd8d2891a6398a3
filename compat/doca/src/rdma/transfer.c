/* RDMA tasks as commands: checking, posting, and reporting them in order. */
#include "rdma/rdma.h"

enum { WORD = sizeof(uint64_t) };

/* What the target must allow. */
static const uint32_t needs[SD_KINDS] = {
    [SD_WRITE] = DOCA_ACCESS_FLAG_RDMA_WRITE,      [SD_WRITE_IMM] = DOCA_ACCESS_FLAG_RDMA_WRITE,
    [SD_READ] = DOCA_ACCESS_FLAG_RDMA_READ,        [SD_CMP_SWP] = DOCA_ACCESS_FLAG_RDMA_ATOMIC,
    [SD_FETCH_ADD] = DOCA_ACCESS_FLAG_RDMA_ATOMIC, [SD_EVENT_GET] = DOCA_ACCESS_FLAG_RDMA_READ,
    [SD_EVENT_SET] = DOCA_ACCESS_FLAG_RDMA_WRITE,  [SD_EVENT_ADD] = DOCA_ACCESS_FLAG_RDMA_ATOMIC};

static sd_rdma_t *rdma_of(const sd_rdma_task_t *task)
{
    return (sd_rdma_t *)task->task.pool->ctx;
}

static bool is_atomic(const sd_rdma_task_t *task)
{
    return needs[task->kind] == DOCA_ACCESS_FLAG_RDMA_ATOMIC;
}

static bool fills_dst(const sd_rdma_task_t *task)
{
    return task->kind == SD_RECEIVE || needs[task->kind] == DOCA_ACCESS_FLAG_RDMA_READ;
}

static const struct doca_buf *local_of(const sd_rdma_task_t *task)
{
    return is_atomic(task) ? task->result_buf : fills_dst(task) ? task->dst_buf : task->src_buf;
}

/* ---- Checking ----------------------------------------------------------------------------- */

static size_t span_of(const struct doca_buf *buf)
{
    return buf->data_length + sd_buf_room(buf);
}

static const char *remote_fault(const sd_rdma_task_t *task, const struct doca_buf *buf)
{
    if (!buf || buf->references == 0 || !buf->map || !buf->map->imported)
        return "the remote buffer is missing, or not on an imported map";
    if (sw_unlikely(buf->map->owner)) {
        if (task->kind != SD_WRITE && task->kind != SD_READ)
            return "a map that came over PCI takes only plain reads and writes";
        if (buf->map->owner->dev != rdma_of(task)->ctx.dev)
            return "the remote map was imported on another device";
    }
    return buf->map->access & needs[task->kind] ? NULL : "the peer's map does not permit it";
}

static const char *buffer_fault(const sd_rdma_task_t *task)
{
    const char *problem;
    switch (task->kind) {
    case SD_WRITE:
    case SD_WRITE_IMM:
        if (!task->src_buf && !task->dst_buf)
            return NULL;
        if ((problem = remote_fault(task, task->dst_buf)))
            return problem;
        return sd_chain_data(task->src_buf) > sd_buf_room(task->dst_buf)
                   ? "the destination is too small"
                   : NULL;
    case SD_READ:
        return task->dst_buf ? remote_fault(task, task->src_buf) : "the destination is missing";
    case SD_CMP_SWP:
    case SD_FETCH_ADD:
        if ((problem = remote_fault(task, task->dst_buf)))
            return problem;
        return span_of(task->dst_buf) < WORD || (uintptr_t)task->dst_buf->data % WORD != 0
                   ? "an atomic needs an aligned word"
                   : NULL;
    case SD_EVENT_GET:
        return sd_chain_room(task->dst_buf) < WORD ? "the destination is too small" : NULL;
    case SD_EVENT_SET:
        return !task->src_buf || task->src_buf->data_length < WORD ? "the source is too short"
                                                                   : NULL;
    default:
        return NULL;
    }
}

const char *sd_transfer_fault(const sd_task_t *generic)
{
    const sd_rdma_task_t *task = (const sd_rdma_task_t *)generic;
    const sd_connection_t *connection = task->connection;
    const char *problem =
        sd_chain_fault(local_of(task), is_atomic(task) || fills_dst(task) ? SD_CHAIN_WRITTEN : 0);
    if (problem || task->kind == SD_RECEIVE)
        return problem;
    if (!connection || connection->rdma != rdma_of(task) || connection->state != SD_CONNECTED)
        return "the task's connection is not connected, or is another context's";
    if (needs[task->kind] & ~connection->theirs.permissions)
        return "the peer's context does not permit it";
    if (task->kind >= SD_EVENT_GET && !task->sync_event)
        return "the sync event is missing";
    if (is_atomic(task) && (!task->result_buf || span_of(task->result_buf) < WORD))
        return "the result buffer is missing or too small";
    return buffer_fault(task);
}

static doca_error_t prepare(const sd_rdma_task_t *task)
{
    const char *problem = sd_transfer_fault(&task->task);
    const struct doca_buf *local = local_of(task);
    for (const struct doca_buf *buf = local; buf && !problem; buf = buf->next)
        if (sd_map_register(buf->map, rdma_of(task)->ctx.dev))
            return DOCA_ERROR_IO_FAILED;
    if (!problem && local && (is_atomic(task) || task->kind == SD_EVENT_SET) &&
        local->map->memory == SW_MEMORY_GPU)
        return sd_fail(DOCA_ERROR_NOT_SUPPORTED, "the local word must be in host memory");
    return sw_unlikely(problem) ? sd_fail(DOCA_ERROR_IO_FAILED, "%s", problem) : DOCA_SUCCESS;
}

/* ---- Posting ------------------------------------------------------------------------------ */

static sw_status_t post_word(const sd_rdma_task_t *task, sw_queue_t *queue)
{
    sw_peer_t peer = task->connection->peer;
    uint64_t cookie = (uintptr_t)task;
    sw_remote_t word = task->kind >= SD_EVENT_GET
                           ? task->sync_event->word
                           : sd_map_place(task->dst_buf->map, task->dst_buf->data);
    if (task->kind == SD_CMP_SWP)
        return sw_atomic(queue, peer, word, SW_ATOMIC_CSWAP, task->swap_data, task->cmp_data, 0,
                         cookie);
    if (task->kind != SD_EVENT_SET)
        return sw_atomic(queue, peer, word, SW_ATOMIC_ADD, task->add_data, 0, 0, cookie);
    uint64_t value;
    memcpy(&value, task->src_buf->data, sizeof value);
    return sw_put_signal(queue, peer, word, NULL, 0, word, value, 0, cookie);
}

/* A map that was exported again is a third process's memory, which has a peer of its own. Fences
 * keep such a task in order with the connection's other tasks. */
static sw_status_t post_to_owner(const sd_rdma_task_t *task, const struct doca_buf *remote,
                                 void *buffer, size_t length, unsigned flags)
{
    sw_queue_t *queue = rdma_of(task)->ctx.queue;
    sw_peer_t peer = remote->map->owner->peer;
    sw_status_t status = sw_fence(queue, SW_QUIET, 0);
    if (status != SW_OK)
        return status;
    status =
        task->kind == SD_READ
            ? sw_get(queue, peer, sd_map_place(remote->map, remote->data), buffer, length, flags,
                     (uintptr_t)task)
            : sw_put(queue, peer, sd_map_place(remote->map, remote->data + remote->data_length),
                     buffer, length, flags, (uintptr_t)task);
    if (status == SW_OK)
        sd_check(sw_fence(queue, SW_QUIET, 0));
    return status;
}

static sw_status_t post(sd_rdma_task_t *task)
{
    sd_rdma_t *rdma = rdma_of(task);
    sw_queue_t *queue = rdma->ctx.queue;
    if (is_atomic(task) || task->kind == SD_EVENT_SET)
        return post_word(task, queue);

    struct iovec list[SW_MAX_IOV];
    size_t limit = task->kind == SD_READ        ? task->src_buf->data_length
                   : task->kind == SD_EVENT_GET ? WORD
                                                : SIZE_MAX;
    size_t count = sd_chain_list(local_of(task), fills_dst(task), limit, list);
    const void *source = count == 1 ? list->iov_base : count ? list : NULL;
    void *sink = (void *)source;
    size_t length = count == 1 ? list->iov_len : count;
    unsigned flags = count > 1 ? SW_IOV : 0;
    uint64_t cookie = (uintptr_t)task;
    if (task->kind == SD_RECEIVE)
        return sw_recv(queue, SW_PEER_ANY, rdma->tag, SW_TAG_EXACT, sink, length, flags, cookie);

    sw_peer_t peer = task->connection->peer;
    uint64_t tag = task->connection->theirs.tag;
    if (task->kind == SD_SEND)
        return sw_send(queue, peer, tag, source, length, flags, cookie);
    if (task->kind == SD_SEND_IMM)
        return sw_send_imm(queue, peer, tag, task->immediate_data, source, length, flags, cookie);
    if (task->kind == SD_EVENT_GET)
        return sw_get(queue, peer, task->sync_event->word, sink, length, flags, cookie);
    const struct doca_buf *remote = task->kind == SD_READ ? task->src_buf : task->dst_buf;
    if (sw_unlikely(remote && remote->map->owner))
        return post_to_owner(task, remote, sink, length, flags);
    if (task->kind == SD_READ)
        return sw_get(queue, peer, sd_map_place(task->src_buf->map, task->src_buf->data), sink,
                      length, flags, cookie);

    const struct doca_buf *dst = task->dst_buf;
    sw_remote_t target =
        dst ? sd_map_place(dst->map, dst->data + dst->data_length) : (sw_remote_t){0};
    if (task->kind == SD_WRITE_IMM)
        return sw_put_imm(queue, peer, target, source, length, tag, task->immediate_data, flags,
                          cookie);
    if (dst)
        return sw_put(queue, peer, target, source, length, flags, cookie);
    task->task.finished = true; /* it names no memory, so there is only its turn to wait for */
    return SW_OK;
}

/* Where a task waits for its turn to be reported; NULL if it has no valid connection. */
static sw_list_t *lane_of(sd_rdma_t *rdma, const sd_rdma_task_t *task)
{
    if (task->kind == SD_RECEIVE)
        return &rdma->receives;
    return task->connection && task->connection->rdma == rdma ? &task->connection->tasks : NULL;
}

void sd_receives_cancel(sd_rdma_t *rdma)
{
    sw_list_each (task, &rdma->receives, sd_rdma_task_t, task.node)
        sd_task_cancel(&task->task);
}

doca_error_t sd_transfer_submit(sd_task_t *generic)
{
    sd_rdma_task_t *task = (sd_rdma_task_t *)generic;
    sd_rdma_t *rdma = rdma_of(task);
    if (sw_unlikely(rdma->ctx.gpu))
        return sd_fail(DOCA_ERROR_NOT_SUPPORTED, "this context's operations come from kernels");
    task->length = 0;
    doca_error_t error = sw_unlikely(rdma->broken) ? DOCA_ERROR_SHUTDOWN : prepare(task);
    if (sw_likely(!error)) {
        sw_status_t status = post(task);
        if (sw_unlikely(status == SW_ERR_AGAIN))
            return DOCA_ERROR_AGAIN;
        error = sw_likely(status == SW_OK) ? DOCA_SUCCESS : sd_check(status);
    }
    generic->status = error;
    if (sw_unlikely(error))
        task->task.finished = rdma->broken = true;

    sw_list_t *lane = lane_of(rdma, task);
    /* A failed receive does not wait behind those that no message may ever come for. */
    if (sw_unlikely(!lane || (error && task->kind == SD_RECEIVE))) {
        sd_task_end(generic, error);
        return DOCA_SUCCESS;
    }
    sw_list_append(lane, &generic->node);
    if (sw_unlikely(task->task.finished))
        sd_tasks_advance(lane);
    else if (task->kind == SD_RECEIVE && rdma->lost == rdma->max_num_connections)
        sd_task_cancel(&task->task); /* it still takes what a peer sent before it died */
    return DOCA_SUCCESS;
}

/* ---- Results ------------------------------------------------------------------------------ */

void sd_transfer_complete(sd_rdma_t *rdma, sd_rdma_task_t *task, const sw_completion_t *done)
{
    task->task.finished = true;
    task->length = done->length;
    task->old_value = done->value;
    if (sw_unlikely(done->status != SW_OK)) {
        bool deserted = done->status == SW_ERR_CANCELED && rdma->lost == rdma->max_num_connections;
        task->task.status = deserted ? DOCA_ERROR_CONNECTION_RESET : sd_check(done->status);
        rdma->broken = true;
    }
    if (task->kind == SD_RECEIVE) {
        task->connection =
            done->peer && done->peer != SW_PEER_ANY ? sw_map_get(&rdma->by_peer, done->peer) : NULL;
        task->immediate_data = done->immediate;
        task->opcode = done->flags & SW_GOT_PUT         ? DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM
                       : done->flags & SW_GOT_IMMEDIATE ? DOCA_RDMA_OPCODE_RECV_SEND_WITH_IMM
                                                        : DOCA_RDMA_OPCODE_RECV_SEND;
    }
    sd_tasks_advance(lane_of(rdma, task));
}

void sd_transfer_report(sd_task_t *generic)
{
    sd_rdma_task_t *task = (sd_rdma_task_t *)generic;
    if (generic->status)
        return;
    if (is_atomic(task)) {
        struct doca_buf *result = task->result_buf;
        /* Programs pass an empty buffer or a full one, and read its data either way. */
        if (sd_buf_room(result) < WORD)
            result->data_length = 0;
        memcpy(result->data + result->data_length, &task->old_value, WORD);
        result->data_length += WORD;
    } else if (fills_dst(task)) {
        bool untouched =
            task->kind == SD_RECEIVE && task->opcode == DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM;
        sd_chain_grow(task->dst_buf, untouched ? 0 : task->length);
    } else if (task->dst_buf) {
        task->dst_buf->data_length += sw_min(task->length, sd_buf_room(task->dst_buf));
    }
}
