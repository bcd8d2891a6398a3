/* Progress engines, and sleeping until one has work. */
#include "common/ctx.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static doca_error_t watch(int epoll, int operation, int fd, uint32_t events)
{
    if (epoll_ctl(epoll, operation, fd, &(struct epoll_event){.events = events}) == 0)
        return DOCA_SUCCESS;
    return sd_fail(DOCA_ERROR_OPERATING_SYSTEM, "cannot watch a descriptor: %m");
}

doca_error_t doca_pe_create(struct doca_pe **out)
{
    if (!out)
        return DOCA_ERROR_INVALID_VALUE;
    struct doca_pe *pe = malloc(sizeof *pe);
    if (!pe)
        return DOCA_ERROR_NO_MEMORY;
    *pe = (struct doca_pe){.handle = epoll_create1(EPOLL_CLOEXEC),
                           .sources = epoll_create1(EPOLL_CLOEXEC),
                           .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    sw_list_init(&pe->contexts);
    if (watch(pe->handle, EPOLL_CTL_ADD, pe->sources, 0) ||
        watch(pe->sources, EPOLL_CTL_ADD, pe->bell, EPOLLIN)) {
        doca_pe_destroy(pe);
        return DOCA_ERROR_OPERATING_SYSTEM;
    }
    *out = pe;
    return DOCA_SUCCESS;
}

doca_error_t doca_pe_destroy(struct doca_pe *pe)
{
    if (!pe)
        return DOCA_ERROR_INVALID_VALUE;
    if (pe->count > 0)
        return sd_fail(DOCA_ERROR_IN_USE, "the engine still has %zu contexts", pe->count);
    close(pe->handle);
    close(pe->sources);
    close(pe->bell);
    free(pe);
    return DOCA_SUCCESS;
}

doca_error_t doca_pe_connect_ctx(struct doca_pe *pe, sd_ctx_t *ctx)
{
    doca_error_t error = sd_ctx_may_set(ctx, pe);
    if (error)
        return error;
    if (ctx->pe)
        return sd_fail(DOCA_ERROR_BAD_STATE, "the context already has an engine");
    ctx->pe = pe;
    pe->count++;
    sw_list_append(&pe->contexts, &ctx->node);
    return DOCA_SUCCESS;
}

uint8_t doca_pe_progress(struct doca_pe *pe)
{
    if (sw_unlikely(!pe || pe->calling))
        return 0;
    for (size_t left = pe->count; left > 0; left--) {
        /* Each goes to the back, so that a busy context cannot starve the others. */
        sd_ctx_t *ctx = sw_list_first(&pe->contexts, sd_ctx_t, node);
        sw_list_remove(&ctx->node);
        sw_list_append(&pe->contexts, &ctx->node);
        if (sd_ctx_step(ctx))
            return 1;
    }
    return 0;
}

doca_error_t doca_pe_get_num_inflight_tasks(const struct doca_pe *pe, size_t *count)
{
    if (!pe || !count)
        return DOCA_ERROR_INVALID_VALUE;
    *count = 0;
    sw_list_each (ctx, &pe->contexts, sd_ctx_t, node)
        *count += ctx->in_flight;
    return DOCA_SUCCESS;
}

/* ---- Notification ------------------------------------------------------------------------- */

doca_error_t sd_ctx_open_queue(sd_ctx_t *ctx, sw_worker_t *worker, uint64_t depth)
{
    sw_queue_options_t options = {.size = sizeof options, .depth = depth};
    doca_error_t error = sd_check(sw_queue_create(worker, &options, &ctx->queue));
    if (!error && ctx->pe)
        error = watch(ctx->pe->sources, EPOLL_CTL_ADD, sw_queue_fd(ctx->queue), EPOLLIN);
    if (error)
        sd_ctx_close_queue(ctx);
    return error;
}

void sd_ctx_forget_queue(sd_ctx_t *ctx)
{
    /* Closing it would not do, while the worker has a copy. */
    if (ctx->queue && ctx->pe)
        epoll_ctl(ctx->pe->sources, EPOLL_CTL_DEL, sw_queue_fd(ctx->queue), NULL);
    ctx->queue = NULL;
}

void sd_ctx_close_queue(sd_ctx_t *ctx)
{
    sw_queue_t *queue = ctx->queue;
    sd_ctx_forget_queue(ctx);
    sw_queue_destroy(queue);
}

doca_error_t sd_ctx_watch_fd(const sd_ctx_t *ctx, int fd)
{
    return watch(ctx->pe->sources, EPOLL_CTL_ADD, fd, EPOLLIN);
}

void sd_ctx_close_fd(const sd_ctx_t *ctx, int *fd)
{
    if (*fd < 0)
        return;
    epoll_ctl(ctx->pe->sources, EPOLL_CTL_DEL, *fd, NULL); /* a forked child may have a copy */
    close(*fd);
    *fd = -1;
}

void sd_pe_wake(const struct doca_pe *pe)
{
    if (pe && pe->armed)
        eventfd_write(pe->bell, 1);
}

doca_error_t doca_pe_get_notification_handle(const struct doca_pe *pe,
                                             doca_notification_handle_t *handle)
{
    SD_GET(pe, handle, pe->handle);
}

doca_error_t doca_pe_request_notification(struct doca_pe *pe)
{
    if (!pe)
        return DOCA_ERROR_INVALID_VALUE;
    eventfd_read(pe->bell, &(eventfd_t){0});
    pe->armed = true;
    sw_list_each (ctx, &pe->contexts, sd_ctx_t, node)
        if (sd_ctx_is_due(ctx) || (ctx->queue && sw_queue_arm(ctx->queue) != SW_OK))
            sd_pe_wake(pe);
    return watch(pe->handle, EPOLL_CTL_MOD, pe->sources, EPOLLIN);
}

doca_error_t doca_pe_clear_notification(struct doca_pe *pe, doca_notification_handle_t ignored)
{
    (void)ignored;
    if (!pe)
        return DOCA_ERROR_INVALID_VALUE;
    pe->armed = false;
    return watch(pe->handle, EPOLL_CTL_MOD, pe->sources, 0);
}

/* The modes are alike here: arming always clears, and progress always visits every context. */
doca_error_t doca_pe_set_event_mode(struct doca_pe *pe, enum doca_pe_event_mode mode)
{
    return pe && (unsigned)mode <= DOCA_PE_EVENT_MODE_PROGRESS_ALL ? DOCA_SUCCESS
                                                                   : DOCA_ERROR_INVALID_VALUE;
}
