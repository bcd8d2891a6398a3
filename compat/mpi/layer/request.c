/* Requests that the program holds, and their statuses. */
#include "request.h"
#include "base/clock.h"

static request_t *spare;

static request_t *allocate(MPI_Request handle)
{
    request_t *request = calloc(1, sizeof *request);
    if (!request)
        return NULL;
    request->handle = handle;
    if (handle == MPI_REQUEST_NULL &&
        OWN(Recv_init)(NULL, 0, MPI_BYTE, 0, 0, layer.self, &request->handle) != MPI_SUCCESS)
        request->handle = MPI_REQUEST_NULL;
    if (request->handle != MPI_REQUEST_NULL &&
        enter_in(&layer.requests, KEY(request->handle), request))
        return request;
    if (request->handle != handle)
        OWN(Request_free)(&request->handle);
    free(request);
    return NULL;
}

SW_HOT request_t *request_create(comm_t *comm, MPI_Request handle)
{
    lock();
    request_t *request = handle == MPI_REQUEST_NULL ? spare : NULL;
    if (sw_likely(request))
        spare = request->next;
    unlock();
    if (sw_unlikely(!request) && !(request = allocate(handle)))
        return NULL;
    request_begin(request, comm);
    request->state = handle == MPI_REQUEST_NULL ? 0 : OWNS_HANDLE;
    return request;
}

void request_free_parts(request_t *request)
{
    if (request->out.pieces)
        buffer_free(&request->out);
    if (request->in.pieces)
        buffer_free(&request->in);
    free(request->table);
    if (request->state & OWNS_TEAM) {
        lock();
        if (layer.queue)
            sw_team_free(layer.domain, request->collective.args.team);
        unlock();
        vote_release();
    }
}

static MPI_Request forget(request_t *request)
{
    MPI_Request handle = request->handle;
    lock();
    sw_map_take(&layer.requests, KEY(handle));
    unlock();
    free(request);
    return handle;
}

static void discard(request_t *request)
{
    OWN(Request_free)(&(MPI_Request){forget(request)});
}

void request_disown(request_t *request)
{
    request_end(request);
    forget(request);
}

SW_HOT void request_destroy(request_t *request)
{
    request_end(request);
    if (sw_unlikely(request->state & OWNS_HANDLE)) {
        discard(request);
        return;
    }
    request->state = 0;
    lock();
    request->next = spare;
    spare = request;
    unlock();
}

void request_abandon(request_t *request)
{
    if (request->advance)
        request_wait(request);
    lock();
    bool open = request->open > 0;
    if (open)
        request->state |= ABANDONED;
    unlock();
    if (open)
        return;
    if (request->state & ACTIVE)
        request_result(request, MPI_STATUS_IGNORE);
    request_destroy(request);
}

void requests_stop(void)
{
    while (spare) {
        request_t *request = spare;
        spare = request->next;
        discard(request);
    }
}

SW_HOT void status_set(MPI_Status *status, int source, int tag, size_t length, bool canceled)
{
    status->MPI_SOURCE = source;
    status->MPI_TAG = tag;
    /* These fields are part of each binary interface, and the calls cost as much as a receive. */
#if defined(OPEN_MPI)
    status->_ucount = length;
    status->_cancelled = canceled;
#elif !defined(MPI_ABI_VERSION)
    status->count_lo = (int)(uint32_t)length;
    status->count_hi_and_cancelled = (int)(length >> 32 << 1 | canceled);
#else
    PMPI_Status_set_elements_x(status, MPI_BYTE, (MPI_Count)length);
    PMPI_Status_set_cancelled(status, canceled);
#endif
}

__attribute__((noinline)) int request_pack(request_t *request)
{
    int error = request->out.pieces ? buffer_pack(&request->out) : MPI_SUCCESS;
    if (request->in.pieces && (request->state & IN_PLACE) && error == MPI_SUCCESS)
        error = buffer_pack(&request->in);
    return error;
}

SW_ALWAYS_INLINE int result_of(request_t *request, MPI_Status *status)
{
    bool canceled = request->error == WITHDRAWN;
    int error = canceled ? MPI_SUCCESS : request->error;
    bool arrived = request->error == MPI_SUCCESS || error == MPI_ERR_TRUNCATE;
    bool receives = (request->state & RECEIVES) && arrived;
    size_t length = receives ? sw_min(request->got.length, request->in.length) : request->in.length;
    if (sw_unlikely(request->in.pieces) && arrived && !(request->state & UNPACKED)) {
        int failure = buffer_unpack(&request->in, length);
        error = error == MPI_SUCCESS ? failure : error;
    }
    if (status == MPI_STATUS_IGNORE)
        return error;
    if (!receives)
        status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, canceled);
    else if (request->got.peer == SW_PEER_NONE)
        status_set(status, MPI_PROC_NULL, MPI_ANY_TAG, 0, false);
    else
        status_set(status, comm_rank_of(request->comm, request->got.peer), request->got.tag, length,
                   false);
    return error;
}

SW_RARE int rare_result_of(request_t *request, MPI_Status *status)
{
    return result_of(request, status);
}

/* Most of it folds away in the usual case. */
SW_HOT int request_result(request_t *request, MPI_Status *status)
{
    return sw_likely(request->error == MPI_SUCCESS && !request->in.pieces)
               ? result_of(request, status)
               : rare_result_of(request, status);
}

WRAPPER(Start, MPI_Request *handle)
{
    request_t *request = handle ? request_find(*handle) : NULL;
    if (!request)
        return NATIVE(Start)(handle);
    if ((request->state & (REUSABLE | ACTIVE)) != REUSABLE)
        return comm_raise(request->comm, MPI_ERR_REQUEST);
    count_offloaded();
    request->state &= ~(unsigned)(CANCELED | UNPACKED);
    request->error = MPI_SUCCESS;
    request->got.length = 0;
    return comm_raise(request->comm, request_start(request, request->start, PERSISTENT));
}

WRAPPER(Startall, int count, MPI_Request *handles)
{
    if (count <= 0 || !handles)
        return NATIVE(Startall)(count, handles);
    int error = MPI_SUCCESS;
    for (int i = 0; i < count && error == MPI_SUCCESS; i++)
        error = sidewire_MPI_Start(&handles[i]);
    return error;
}

WRAPPER(Cancel, MPI_Request *handle)
{
    request_t *request = handle ? request_find(*handle) : NULL;
    if (!request)
        return NATIVE(Cancel)(handle);
    uint64_t cookie = (uintptr_t)request + (request->state & RECEIVES ? COOKIE_RECEIVES : 0);
    lock();
    request->state |= CANCELED;
    while (request->open > 0 && sw_cancel(request->queue, cookie) == SW_ERR_AGAIN)
        make_room();
    unlock();
    /* An MPI knows at once whether it has canceled a send to oneself, and programs ask at once. */
    bool to_self =
        (request->state & SENDING) && request->message.destination == request->comm->rank;
    /* The deadline is for one that a matched probe holds, which cannot end before its receive. */
    for (sw_deadline_t end = sw_deadline_ms(1000); to_self && request->open > 0 && sw_now() < end;)
        if (!progress())
            idle(IDLE_WAITING);
    return MPI_SUCCESS;
}

WRAPPER(Request_free, MPI_Request *handle)
{
    request_t *request = handle ? request_find(*handle) : NULL;
    if (!request)
        return NATIVE(Request_free)(handle);
    request_abandon(request);
    *handle = MPI_REQUEST_NULL;
    progress(); /* or a program that never waits would never get its requests back */
    return MPI_SUCCESS;
}
