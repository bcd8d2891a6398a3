/* The RDMA context: its settings and its life. */
#include "rdma/rdma.h"

enum { DEFAULT_QUEUE_SIZE = 1024, MAX_QUEUE_SIZE = 32768 };

static bool release(sd_ctx_t *ctx)
{
    sd_rdma_t *rdma = (sd_rdma_t *)ctx;
    sd_gpu_path_close(rdma);
    sd_ctx_close_queue(ctx);
    sd_connections_free(rdma);
    sd_ports_free(rdma);
    return true;
}

static doca_error_t start(sd_ctx_t *ctx)
{
    static _Atomic uint64_t last_tag;
    sd_rdma_t *rdma = (sd_rdma_t *)ctx;
    /* Room for every task at once, so that a submission is never refused. The rest is for events,
     * of which a closed connection or port may leave some behind. */
    uint64_t depth = 4 * (rdma->max_num_connections + SD_MAX_PORTS);
    for (size_t kind = 0; kind < SD_KINDS; kind++)
        depth += rdma->pools[kind].size *
                 (kind == SD_WRITE || kind == SD_READ ? SD_FENCED_COMMANDS : 1ull);
    rdma->tag = ++last_tag;
    rdma->broken = false;
    rdma->lost = 0;
    rdma->by_id = calloc(rdma->max_num_connections, sizeof *rdma->by_id);
    doca_error_t error =
        rdma->by_id ? sd_dev_worker(ctx->dev, &rdma->worker) : DOCA_ERROR_NO_MEMORY;
    if (!error)
        error = sd_ctx_open_queue(ctx, rdma->worker, sw_min(depth, SD_MAX_TASKS));
    if (!error && ctx->gpu)
        error = sd_gpu_path_open(rdma);
    if (error)
        release(ctx);
    return error == DOCA_ERROR_NO_MEMORY || !error ? error : DOCA_ERROR_INITIALIZATION;
}

static void halt(sd_ctx_t *ctx)
{
    sd_rdma_t *rdma = (sd_rdma_t *)ctx;
    sd_ports_close(rdma);
    for (sd_connection_t *connection = rdma->newest; connection; connection = connection->older)
        sd_connection_close(connection);
    sd_receives_cancel(rdma);
    sd_gpu_path_stop(rdma);
}

static bool dispatch(sd_ctx_t *ctx, const sw_completion_t *done)
{
    void *subject = (void *)(uintptr_t)(done->cookie & ~(uint64_t)SD_COOKIE_BITS);
    switch (done->cookie & SD_COOKIE_BITS) {
    case SD_COOKIE_TASK:
        if (sw_likely(subject)) /* or else a fence, whose failure is that of a task */
            sd_transfer_complete((sd_rdma_t *)ctx, subject, done);
        return false;
    case SD_COOKIE_GONE:
        return sd_connection_gone(subject, done->status);
    case SD_COOKIE_OUTCOME:
        return sd_manager_outcome(subject, done->status);
    default:
        return sd_manager_request(subject, done);
    }
}

static const sd_ctx_ops_t ops = {.start = start,
                                 .halt = halt,
                                 .release = release,
                                 .fault = sd_transfer_fault,
                                 .submit = sd_transfer_submit,
                                 .report = sd_transfer_report,
                                 .poll = sd_ctx_poll_queue,
                                 .complete = dispatch,
                                 .failure_stops = true,
                                 .may_run_on_gpu = true};

doca_error_t doca_rdma_create(struct doca_dev *dev, sd_rdma_t **out)
{
    if (!dev || !out)
        return DOCA_ERROR_INVALID_VALUE;
    sd_rdma_t *rdma = malloc(sizeof *rdma);
    if (!rdma)
        return DOCA_ERROR_NO_MEMORY;
    *rdma = (sd_rdma_t){.send_queue_size = DEFAULT_QUEUE_SIZE,
                        .recv_queue_size = DEFAULT_QUEUE_SIZE,
                        .max_send_buf_list_len = SW_MAX_IOV,
                        .max_num_connections = 1,
                        .rnr_retry_count = 7,
                        .mtu = DOCA_MTU_SIZE_4K_BYTES};
    sd_ctx_init(&rdma->ctx, &ops, dev);
    sw_list_init(&rdma->receives);
    *out = rdma;
    return DOCA_SUCCESS;
}

doca_error_t doca_rdma_destroy(sd_rdma_t *rdma)
{
    doca_error_t error = sd_ctx_finish(doca_rdma_as_ctx(rdma));
    if (error)
        return error;
    for (size_t kind = 0; kind < SD_KINDS; kind++)
        sd_pool_free(&rdma->pools[kind]);
    free(rdma);
    return DOCA_SUCCESS;
}

sd_ctx_t *doca_rdma_as_ctx(sd_rdma_t *rdma)
{
    return (sd_ctx_t *)rdma;
}

static doca_error_t may_set(sd_rdma_t *rdma, const char *name, uint64_t value, uint64_t least,
                            uint64_t most)
{
    if (value < least || value > most)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "%s is %llu to %llu, not %llu", name,
                       (unsigned long long)least, (unsigned long long)most,
                       (unsigned long long)value);
    return sd_ctx_require(doca_rdma_as_ctx(rdma), DOCA_CTX_STATE_IDLE);
}

#define SETTING(name, type, least, most)                                                           \
    doca_error_t doca_rdma_set_##name(sd_rdma_t *rdma, type value)                                 \
    {                                                                                              \
        doca_error_t error = may_set(rdma, #name, value, least, most);                             \
        if (!error)                                                                                \
            rdma->name = value;                                                                    \
        return error;                                                                              \
    }                                                                                              \
    doca_error_t doca_rdma_get_##name(const sd_rdma_t *rdma, __typeof__(type) *value)              \
    {                                                                                              \
        SD_GET(rdma, value, rdma->name);                                                           \
    }

SETTING(permissions, uint32_t, 0, 2 * DOCA_ACCESS_FLAG_PCI_RELAXED_ORDERING - 1)
SETTING(max_num_connections, uint16_t, 1, UINT16_MAX)
SETTING(transport_type, enum doca_rdma_transport_type, 0, DOCA_RDMA_TRANSPORT_TYPE_DC)
SETTING(send_queue_size, uint32_t, 1, MAX_QUEUE_SIZE)
SETTING(recv_queue_size, uint32_t, 1, MAX_QUEUE_SIZE)
SETTING(max_send_buf_list_len, uint32_t, 1, SW_MAX_IOV)
SETTING(gid_index, uint32_t, 0, UINT32_MAX)
SETTING(grh_enabled, uint8_t, 0, UINT8_MAX)
SETTING(rnr_retry_count, uint8_t, 0, 7)
SETTING(mtu, enum doca_mtu_size, 0, DOCA_MTU_SIZE_RAW_ETHERNET)

SD_LIMIT(doca_rdma_cap_get_max_send_queue_size, uint32_t, MAX_QUEUE_SIZE)
SD_LIMIT(doca_rdma_cap_get_max_recv_queue_size, uint32_t, MAX_QUEUE_SIZE)
SD_LIMIT(doca_rdma_cap_get_max_message_size, uint32_t, SD_MAX_TRANSFER)
SD_LIMIT(doca_rdma_cap_get_max_send_buf_list_len, uint32_t, SW_MAX_IOV)
