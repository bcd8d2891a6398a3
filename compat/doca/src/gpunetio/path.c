/* An RDMA context's GPU data path: a GPU queue, and the tables that the device calls use. */
#include "gpunetio/gpu.h"
#include "rdma/rdma.h"

typedef struct sd_gpu_path {
    sw_gpu_queue_t *queue;
    sw_region_t *handle; /* pinned */
    sw_region_t *slots;  /* on the GPU */
} path_t;

doca_error_t sd_gpu_path_open(sd_rdma_t *rdma)
{
    struct doca_gpu *gpu = rdma->ctx.gpu;
    path_t *path = rdma->gpu_path = calloc(1, sizeof *path);
    if (!path)
        return DOCA_ERROR_NO_MEMORY;
    gpu->users++;

    struct doca_gpu_dev_rdma handle = {
        .tag = rdma->tag,
        .connections = rdma->max_num_connections,
        .send_slots = (uint32_t)sw_power_of_two(rdma->send_queue_size),
        .receive_slots = (uint32_t)sw_power_of_two(rdma->recv_queue_size)};
    size_t counters = 1 + (size_t)handle.connections;
    size_t slots = handle.receive_slots + (size_t)handle.connections * handle.send_slots;
    sw_gpu_queue_options_t options = {
        .size = sizeof options, .gpu = gpu->pci, .depth = sw_min(2 * slots, SW_GPU_MAX_DEPTH)};
    doca_error_t error = sd_check(sw_gpu_queue_create(rdma->worker, &options, &path->queue));
    if (!error)
        error =
            sd_gpu_region(gpu, SW_MEMORY_PINNED,
                          sizeof handle + handle.connections * sizeof *handle.links, &path->handle);
    if (!error)
        error = sd_gpu_region(gpu, SW_MEMORY_GPU,
                              counters * sizeof *handle.counters + slots * sizeof *handle.sends,
                              &path->slots);
    if (error)
        return error;

    struct doca_gpu_dev_rdma *shared = sw_region_address(path->handle);
    handle.queue = sw_gpu_queue_device(path->queue);
    handle.links = (struct doca_gpu_link *)(shared + 1);
    handle.counters = sw_region_address(path->slots);
    handle.receives = (struct doca_gpu_slot *)(handle.counters + counters);
    handle.sends = handle.receives + handle.receive_slots;
    *shared = handle;
    return DOCA_SUCCESS;
}

void sd_gpu_path_connect(const sd_connection_t *connection)
{
    const path_t *path = connection->rdma->gpu_path;
    if (!path)
        return;
    const struct doca_gpu_dev_rdma *handle = sw_region_address(path->handle);
    volatile struct doca_gpu_link *link = &handle->links[connection->id];
    link->peer = connection->peer;
    link->permissions = connection->theirs.permissions;
    /* Pairs with doca_detail::post(), which reads the rest only once it has seen a tag. */
    atomic_thread_fence(memory_order_release);
    link->tag = connection->theirs.tag;
}

void sd_gpu_path_stop(sd_rdma_t *rdma)
{
    if (rdma->gpu_path)
        sw_gpu_queue_stop(rdma->gpu_path->queue);
}

void sd_gpu_path_close(sd_rdma_t *rdma)
{
    path_t *path = rdma->gpu_path;
    if (!path)
        return;
    /* A kernel gets a code at best, so this is where the cause can be told. */
    sw_status_t status = path->queue ? sw_gpu_queue_check(path->queue) : SW_OK;
    if (status != SW_ERR_CLOSED)
        sd_check(status);
    sw_gpu_queue_destroy(path->queue);
    sw_region_destroy(path->handle);
    sw_region_destroy(path->slots);
    sd_gpu_release(rdma->ctx.gpu);
    free(path);
    rdma->gpu_path = NULL;
}

doca_error_t doca_rdma_get_gpu_handle(sd_rdma_t *rdma, struct doca_gpu_dev_rdma **handle)
{
    if (rdma && !rdma->gpu_path)
        return sd_fail(DOCA_ERROR_BAD_STATE, "the context does not run with the GPU data path");
    SD_GET(rdma, handle, sw_region_address(rdma->gpu_path->handle));
}
