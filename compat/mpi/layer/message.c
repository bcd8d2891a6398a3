/* Sends and receives, in all their modes. */
#include "message.h"

typedef enum { STANDARD, SYNCHRONOUS, BUFFERED, REPLACING } send_mode_t;

SW_ALWAYS_INLINE int post_send(request_t *request, const request_t *described)
{
    const comm_t *comm = described->comm;
    return POST(request,
                sw_send(layer.queue, comm_peer(comm, described->message.destination),
                        tag_of(comm, described->message.send_tag), request->out.bytes,
                        request->out.length, described->message.flags, (uintptr_t)request));
}

SW_ALWAYS_INLINE int start_send(request_t *request)
{
    return request->message.destination == MPI_PROC_NULL ? MPI_SUCCESS
                                                         : post_send(request, request);
}

/* The copy goes to a request of its own, so the program's is complete at once. It is in our memory
 * rather than in the attached buffer, which stays with the MPI for its own communicators. */
static int start_buffered(request_t *request)
{
    if (request->message.destination == MPI_PROC_NULL)
        return MPI_SUCCESS;
    progress();
    request_t *carrier = request_create(request->comm, MPI_REQUEST_NULL);
    if (!carrier)
        return MPI_ERR_NO_MEM;
    lock();
    request->comm->users++;
    unlock();
    carrier->out.length = request->out.length;
    carrier->out.bytes = carrier->table = malloc(request->out.length + 1);
    int error = MPI_ERR_NO_MEM;
    if (carrier->table) {
        sw_copy(carrier->out.bytes, request->out.bytes, request->out.length);
        error = post_send(carrier, request);
        submit();
    }
    request_abandon(carrier);
    return error;
}

SW_ALWAYS_INLINE int start_receive(request_t *request)
{
    const comm_t *comm = request->comm;
    int tag = request->message.receive_tag;
    if (request->message.source == MPI_PROC_NULL) {
        request->got.peer = SW_PEER_NONE;
        return MPI_SUCCESS;
    }
    return POST(request, sw_recv(layer.queue, comm_peer(comm, request->message.source),
                                 tag_of(comm, tag), mask_of(tag), request->in.bytes,
                                 request->in.length, 0, (uintptr_t)request + COOKIE_RECEIVES));
}

/* The send goes first, since the peer waits for it. No message is read between the two. */
SW_ALWAYS_INLINE int start_both(request_t *request)
{
    int error = start_send(request);
    return error == MPI_SUCCESS ? start_receive(request) : error;
}

SW_ALWAYS_INLINE int describe_send(request_t *request, const void *buffer, MPI_Count count,
                                   MPI_Datatype type, int rank, int tag, send_mode_t mode)
{
    if (sw_unlikely(!can_send(request->comm, rank, tag) || count < 0))
        return FOR_ARGUMENT;
    request->state |= SENDING;
    request->message.destination = rank;
    request->message.send_tag = tag;
    request->message.flags = mode == SYNCHRONOUS ? SW_SYNC : 0;
    return buffer_set(&request->out, buffer, rank == MPI_PROC_NULL ? 0 : count, type,
                      mode == REPLACING);
}

SW_ALWAYS_INLINE int describe_receive(request_t *request, void *buffer, MPI_Count count,
                                      MPI_Datatype type, int rank, int tag)
{
    if (sw_unlikely(!can_receive(request->comm, rank, tag) || count < 0))
        return FOR_ARGUMENT;
    request->state |= RECEIVES;
    request->message.source = rank;
    request->message.receive_tag = tag;
    return buffer_set(&request->in, buffer, rank == MPI_PROC_NULL ? 0 : count, type, false);
}

SW_ALWAYS_INLINE int call_send(call_mode_t mode, send_mode_t send_mode, const void *buffer,
                               MPI_Count count, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
                               MPI_Request *handle)
{
    request_t local;
    int result;
    request_t *request = call_begin(mode, comm_use(comm), &local, handle, &result);
    if (!request)
        return result;
    result = describe_send(request, buffer, count, type, rank, tag, send_mode);
    return call_finish(mode, request, send_mode == BUFFERED ? start_buffered : start_send, result,
                       MPI_STATUS_IGNORE, handle);
}

SW_ALWAYS_INLINE int call_receive(call_mode_t mode, void *buffer, MPI_Count count,
                                  MPI_Datatype type, int rank, int tag, MPI_Comm comm,
                                  MPI_Status *status, MPI_Request *handle)
{
    request_t local;
    int result;
    request_t *request = call_begin(mode, comm_use(comm), &local, handle, &result);
    if (!request)
        return result;
    result = describe_receive(request, buffer, count, type, rank, tag);
    return call_finish(mode, request, start_receive, result, status, handle);
}

typedef struct {
    const void *buffer;
    MPI_Count count;
    MPI_Datatype type;
    int rank, tag;
} half_t;

SW_ALWAYS_INLINE int call_both(call_mode_t mode, send_mode_t send_mode, half_t out, half_t in,
                               MPI_Comm comm, MPI_Status *status, MPI_Request *handle)
{
    request_t local;
    int result;
    request_t *request = call_begin(mode, comm_use(comm), &local, handle, &result);
    if (!request)
        return result;
    result = describe_send(request, out.buffer, out.count, out.type, out.rank, out.tag, send_mode);
    if (result == MPI_SUCCESS)
        result = describe_receive(request, (void *)in.buffer, in.count, in.type, in.rank, in.tag);
    return call_finish(mode, request, start_both, result, status, handle);
}

/* Only the commonest calls get their own copy of the above. */
SW_RARE int any_send(call_mode_t mode, send_mode_t send_mode, const void *buffer, MPI_Count count,
                     MPI_Datatype type, int rank, int tag, MPI_Comm comm, MPI_Request *handle)
{
    return call_send(mode, send_mode, buffer, count, type, rank, tag, comm, handle);
}

SW_RARE int any_receive(call_mode_t mode, void *buffer, MPI_Count count, MPI_Datatype type,
                        int rank, int tag, MPI_Comm comm, MPI_Status *status, MPI_Request *handle)
{
    return call_receive(mode, buffer, count, type, rank, tag, comm, status, handle);
}

SW_RARE int any_both(call_mode_t mode, send_mode_t send_mode, half_t out, half_t in, MPI_Comm comm,
                     MPI_Status *status, MPI_Request *handle)
{
    return call_both(mode, send_mode, out, in, comm, status, handle);
}

/* ---- The calls, each with `int` counts and with large ones -------------------------------- */

#define MESSAGE_PARAMETERS(count_t)                                                                \
    void *buffer, count_t count, MPI_Datatype type, int rank, int tag, MPI_Comm comm
#define MESSAGE_ARGUMENTS buffer, count, type, rank, tag, comm

#define SENDS(how, blocking, immediate, persistent, count_t, mode)                                 \
    WRAPPER(blocking, MESSAGE_PARAMETERS(count_t))                                                 \
    {                                                                                              \
        RETURN_OR_NATIVE(how##_send(BLOCKING, mode, MESSAGE_ARGUMENTS, NULL), blocking,            \
                         MESSAGE_ARGUMENTS);                                                       \
    }                                                                                              \
    WRAPPER(immediate, MESSAGE_PARAMETERS(count_t), MPI_Request *handle)                           \
    {                                                                                              \
        RETURN_OR_NATIVE(how##_send(IMMEDIATE, mode, MESSAGE_ARGUMENTS, handle), immediate,        \
                         MESSAGE_ARGUMENTS, handle);                                               \
    }                                                                                              \
    WRAPPER(persistent, MESSAGE_PARAMETERS(count_t), MPI_Request *handle)                          \
    {                                                                                              \
        RETURN_OR_NATIVE(any_send(PERSISTENT, mode, MESSAGE_ARGUMENTS, handle), persistent,        \
                         MESSAGE_ARGUMENTS, handle);                                               \
    }

#define RECEIVE(how, name, count_t, mode, last_t, status, handle)                                  \
    WRAPPER(name, MESSAGE_PARAMETERS(count_t), last_t last)                                        \
    {                                                                                              \
        RETURN_OR_NATIVE(how##_receive(mode, MESSAGE_ARGUMENTS, status, handle), name,             \
                         MESSAGE_ARGUMENTS, last);                                                 \
    }

#define EXCHANGES(how, name, replacing, count_t, mode, last_t, status, handle)                     \
    WRAPPER(name, const void *out, count_t out_count, MPI_Datatype out_type, int destination,      \
            int out_tag, MESSAGE_PARAMETERS(count_t), last_t last)                                 \
    {                                                                                              \
        RETURN_OR_NATIVE(                                                                          \
            how##_both(mode, STANDARD, (half_t){out, out_count, out_type, destination, out_tag},   \
                       (half_t){buffer, count, type, rank, tag}, comm, status, handle),            \
            name, out, out_count, out_type, destination, out_tag, MESSAGE_ARGUMENTS, last);        \
    }                                                                                              \
    WRAPPER(replacing, void *buffer, count_t count, MPI_Datatype type, int destination,            \
            int out_tag, int rank, int tag, MPI_Comm comm, last_t last)                            \
    {                                                                                              \
        RETURN_OR_NATIVE(                                                                          \
            any_both(mode, REPLACING, (half_t){buffer, count, type, destination, out_tag},         \
                     (half_t){buffer, count, type, rank, tag}, comm, status, handle),              \
            replacing, buffer, count, type, destination, out_tag, rank, tag, comm, last);          \
    }

#define MESSAGE_CALLS(c, count_t, how)                                                             \
    SENDS(how, Send##c, Isend##c, Send_init##c, count_t, STANDARD)                                 \
    SENDS(any, Rsend##c, Irsend##c, Rsend_init##c, count_t, STANDARD)                              \
    SENDS(any, Ssend##c, Issend##c, Ssend_init##c, count_t, SYNCHRONOUS)                           \
    SENDS(any, Bsend##c, Ibsend##c, Bsend_init##c, count_t, BUFFERED)                              \
    RECEIVE(how, Recv##c, count_t, BLOCKING, MPI_Status *, last, NULL)                             \
    RECEIVE(how, Irecv##c, count_t, IMMEDIATE, MPI_Request *, MPI_STATUS_IGNORE, last)             \
    RECEIVE(any, Recv_init##c, count_t, PERSISTENT, MPI_Request *, MPI_STATUS_IGNORE, last)        \
    EXCHANGES(how, Sendrecv##c, Sendrecv_replace##c, count_t, BLOCKING, MPI_Status *, last, NULL)  \
    EXCHANGES(any, Isendrecv##c, Isendrecv_replace##c, count_t, IMMEDIATE, MPI_Request *,          \
              MPI_STATUS_IGNORE, last)

MESSAGE_CALLS(, int, call)
MESSAGE_CALLS(_c, MPI_Count, any)
