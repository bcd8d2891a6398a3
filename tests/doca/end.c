#include "end.h"

static void on_task(struct doca_task *task, union doca_data task_data, union doca_data ctx_data)
{
    (void)task_data;
    end_t *end = ctx_data.ptr;
    end->reported = task;
    if (end->disconnects)
        OK(doca_rdma_connection_disconnect(end->connection));
    doca_task_free(task);
}

#define ENABLE(kind)                                                                               \
    OK(doca_rdma_cap_task_##kind##_is_supported(doca_dev_as_devinfo(end->dev)));                   \
    OK(doca_rdma_task_##kind##_set_conf(                                                           \
        end->rdma, (doca_rdma_task_##kind##_completion_cb_t)on_task,                               \
        (doca_rdma_task_##kind##_completion_cb_t)on_task, END_POOL))

void end_open(end_t *end, uint32_t permissions)
{
    *end = (end_t){.dev = open_device(), .bytes = calloc(1, END_BYTES)};
    end->map = make_map(end->dev, end->bytes, END_BYTES, REMOTE_ALL);
    OK(doca_buf_inventory_create(sizeof end->buffers / sizeof *end->buffers, &end->inventory));
    OK(doca_buf_inventory_start(end->inventory));
    OK(doca_pe_create(&end->pe));
    OK(doca_rdma_create(end->dev, &end->rdma));
    end->ctx = doca_rdma_as_ctx(end->rdma);
    OK(doca_pe_connect_ctx(end->pe, end->ctx));
    OK(doca_ctx_set_user_data(end->ctx, (union doca_data){.ptr = end}));
    OK(doca_rdma_set_permissions(end->rdma, permissions));
    ENABLE(receive);
    ENABLE(send);
    ENABLE(send_imm);
    ENABLE(write);
    ENABLE(write_imm);
    ENABLE(read);
    ENABLE(atomic_cmp_swp);
    ENABLE(atomic_fetch_add);
    ENABLE(remote_net_sync_event_get);
    ENABLE(remote_net_sync_event_notify_set);
    ENABLE(remote_net_sync_event_notify_add);
}

void end_close(end_t *end)
{
    doca_ctx_stop(end->ctx);
    progress_to(end->pe, end->ctx, DOCA_CTX_STATE_IDLE);
    OK(doca_rdma_destroy(end->rdma));
    OK(doca_pe_destroy(end->pe));
    /* A chain's later members refuse, and go with their head. */
    while (end->buffer_count > 0)
        doca_buf_dec_refcount(end->buffers[--end->buffer_count], NULL);
    OK(doca_buf_inventory_destroy(end->inventory));
    if (end->theirs)
        OK(doca_mmap_destroy(end->theirs));
    OK(doca_mmap_destroy(end->map));
    OK(doca_dev_close(end->dev));
    free(end->bytes);
}

void ends_pair(end_t *a, end_t *b)
{
    end_t *ends[] = {a, b};
    const void *descs[2];
    size_t lengths[2];
    for (int i = 0; i < 2; i++)
        OK(doca_rdma_export(ends[i]->rdma, &descs[i], &lengths[i], &ends[i]->connection));
    for (int i = 0; i < 2; i++) {
        OK(doca_rdma_connect(ends[i]->rdma, descs[!i], lengths[!i], ends[i]->connection));
        if (!ends[i]->theirs)
            ends[i]->theirs = import_map(ends[i]->dev, ends[!i]->map);
    }
}

struct doca_buf *window(end_t *end, struct doca_mmap *map, size_t at, size_t length,
                        size_t data_length)
{
    void *start;
    OK(doca_mmap_get_memrange(map, &start, &(size_t){0}));
    char *address = (char *)start + at;
    struct doca_buf **buf = &end->buffers[end->buffer_count++];
    OK(doca_buf_inventory_buf_get_by_args(end->inventory, map, address, length, address,
                                          data_length, buf));
    return *buf;
}

size_t data_length(const struct doca_buf *buf)
{
    size_t length;
    OK(doca_buf_get_data_len(buf, &length));
    return length;
}

doca_error_t next_report(end_t *end)
{
    for (end->reported = NULL; !end->reported;)
        progress_once(end->pe);
    return doca_task_get_status(end->reported);
}
