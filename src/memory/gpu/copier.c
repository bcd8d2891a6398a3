#include "memory/gpu/copier.h"

#include "base/error.h"
#include "base/spin.h"
#include "base/util.h"
#include "memory/gpu/driver.h"
#include "memory/gpu/proxy.h"

#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, SPIN_US = 500, NAP_US = 50 };

/* In huge pages if there are any: the buffer is more than a TLB holds of small ones. */
static sw_status_t map_buffer(sw_copier_t *copier, int file)
{
    if (file >= 0) {
        sw_status_t status = sw_segment_map(file, copier->length, &copier->memory);
        copier->buffer = copier->memory.data;
        return status;
    }
    size_t length = copier->length + HUGE_PAGE;
    void *data = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return sw_fail_errno("cannot map %zu bytes to stage GPU memory in", copier->length);
    copier->memory = (sw_segment_t){data, length};
    copier->buffer = (uint8_t *)sw_round_up((uintptr_t)data, HUGE_PAGE);
    madvise(copier->buffer, copier->length, MADV_HUGEPAGE);
    /* Or a fork could leave the GPU with the child's copy of a page. */
    madvise(copier->buffer, copier->length, MADV_DONTFORK);
    return SW_OK;
}

sw_status_t sw_copier_open(sw_copier_t *copier, const sw_copier_site_t *site, size_t length,
                           int file)
{
    *copier = (sw_copier_t){.site = *site, .length = length};
    if (!site->gpu)
        return sw_proxy_open(copier);
    site->gpu->has_copier = true;
    sw_status_t status = map_buffer(copier, file);
    if (status == SW_OK)
        status = sw_gpu_pin(site->gpu, copier->buffer, length);
    copier->pinned = status == SW_OK;
    if (status == SW_OK && !site->home->own_process)
        status = sw_driver_status(SW_ON(site->gpu, cuMemAlloc_v2(&copier->scratch, SW_COPY_SPARE)),
                                  "allocate GPU memory");
    for (size_t i = 0; i < sw_count(copier->lanes) && status == SW_OK; i++)
        status = sw_gpu_stream_create(site->gpu, &copier->lanes[i].stream);
    return status;
}

void sw_copier_close(sw_copier_t *copier)
{
    sw_gpu_t *gpu = copier->site.gpu;
    for (sw_copy_way_t way = SW_COPY_IN; way <= SW_COPY_OUT; way++) {
        sw_copy_lane_t *lane = &copier->lanes[way];
        sw_copier_wait(copier, way, lane->started);
        for (size_t i = 0; i < SW_COPIER_EVENTS; i++)
            if (lane->events[i])
                (void)SW_ON(gpu, cuEventDestroy_v2(lane->events[i]));
        if (lane->stream)
            sw_gpu_stream_destroy(gpu, lane->stream);
    }
    if (copier->scratch)
        sw_gpu_free(gpu, (void *)(uintptr_t)copier->scratch);
    if (copier->pinned)
        sw_gpu_unpin(gpu, copier->buffer);
    sw_segment_unmap(&copier->memory);
    *copier = (sw_copier_t){0};
}

sw_status_t sw_copier_start(sw_copier_t *copier, sw_copy_job_t job, uint64_t *ticket)
{
    sw_copy_lane_t *lane = &copier->lanes[job.way == SW_COPY_OUT];
    sw_gpu_t *gpu = copier->site.gpu;
    /* The stream itself says when its newest job is over, so only an older one needs an event. */
    if (gpu && lane->finished < lane->started) {
        void **event = &lane->events[lane->started % SW_COPIER_EVENTS];
        if ((!*event && SW_ON(gpu, cuEventCreate(event, CU_EVENT_UNTIMED)) != 0) ||
            SW_ON(gpu, cuEventRecord(*event, lane->stream)) != 0)
            sw_copier_wait(copier, (sw_copy_way_t)job.way, lane->started);
    }
    *ticket = ++lane->started;
    return gpu ? sw_copies_enqueue(copier, lane->stream, job)
               : sw_proxy_start(copier, job, *ticket);
}

sw_status_t sw_copier_poll(sw_copier_t *copier, sw_copy_way_t way, uint64_t ticket)
{
    sw_copy_lane_t *lane = &copier->lanes[way == SW_COPY_OUT];
    sw_gpu_t *gpu = copier->site.gpu;
    if (ticket <= lane->finished)
        return SW_OK;
    sw_status_t status;
    if (gpu) {
        int result = ticket == lane->started
                         ? SW_ON(gpu, cuStreamQuery(lane->stream))
                         : SW_ON(gpu, cuEventQuery(lane->events[ticket % SW_COPIER_EVENTS]));
        status = result == CU_NOT_READY ? SW_ERR_AGAIN
                                        : sw_driver_status(result, "finish a copy on the GPU");
    } else {
        status = sw_proxy_poll(copier, way == SW_COPY_OUT, ticket);
    }
    if (status != SW_ERR_AGAIN)
        lane->finished = ticket;
    return status;
}

sw_status_t sw_copier_wait(sw_copier_t *copier, sw_copy_way_t way, uint64_t ticket)
{
    sw_copy_lane_t *lane = &copier->lanes[way == SW_COPY_OUT];
    sw_gpu_t *gpu = copier->site.gpu;
    if (ticket <= lane->finished)
        return SW_OK;
    if (gpu && ticket == lane->started && !gpu->streams_wait) {
        lane->finished = ticket;
        return sw_gpu_finish(gpu, lane->stream);
    }
    const sw_copier_home_t *home = copier->site.home;
    uint64_t start = sw_now();
    sw_status_t status;
    while ((status = sw_copier_poll(copier, way, ticket)) == SW_ERR_AGAIN) {
        uint64_t waited = sw_now() - start;
        if (waited < SPIN_US * SW_US)
            sched_yield();
        else
            sw_nap(NAP_US * SW_US);
        if (home->stalled && waited > home->patience_ns) {
            home->stalled(home->context);
            start = sw_now();
        }
    }
    return status;
}
