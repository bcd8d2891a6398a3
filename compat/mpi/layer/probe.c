/* Probes, and receives for the messages that they claim. */
#include "message.h"

enum { HANDLE_TAG = 32767 };

/* The program holds a real message, which the layer has sent to itself, so that the MPI's Fortran
 * bindings can convert the handle. */
typedef struct claimed {
    MPI_Message handle;
    MPI_Request send;
    comm_t *comm;
    sw_claim_t claim;
    struct claimed *next;
} claimed_t;

static claimed_t *spare;

static claimed_t *claimed_create(void)
{
    lock();
    claimed_t *claimed = spare;
    if (claimed)
        spare = claimed->next;
    unlock();
    if (claimed || !(claimed = malloc(sizeof *claimed)))
        return claimed;
    if (OWN(Isend)(NULL, 0, MPI_BYTE, 0, HANDLE_TAG, layer.self, &claimed->send) == MPI_SUCCESS &&
        OWN(Mprobe)(0, HANDLE_TAG, layer.self, &claimed->handle, MPI_STATUS_IGNORE) ==
            MPI_SUCCESS &&
        enter_in(&layer.messages, KEY(claimed->handle), claimed))
        return claimed;
    free(claimed);
    return NULL;
}

static void claimed_destroy(claimed_t *claimed)
{
    lock();
    claimed->next = spare;
    spare = claimed;
    unlock();
}

void probes_stop(void)
{
    while (spare) {
        claimed_t *claimed = spare;
        spare = claimed->next;
        sw_map_take(&layer.messages, KEY(claimed->handle));
        OWN(Mrecv)(NULL, 0, MPI_BYTE, &claimed->handle, MPI_STATUS_IGNORE);
        OWN(Wait)(&claimed->send, MPI_STATUS_IGNORE);
        free(claimed);
    }
}

static int look(request_t *request, int rank, int tag, sw_claim_t *claim, unsigned flags)
{
    const comm_t *comm = request->comm;
    int error =
        POST(request, sw_probe(layer.queue, comm_peer(comm, rank), tag_of(comm, tag), mask_of(tag),
                               claim, flags, (uintptr_t)request + COOKIE_RECEIVES));
    request_wait(request);
    return error == MPI_SUCCESS ? request->error : error;
}

/* The last probe that found nothing. Only that one may be skipped, or it could starve another. */
static struct {
    uint32_t context;
    int rank, tag;
} missed = {.rank = MPI_PROC_NULL};

static bool repeats_too_soon(const comm_t *comm, int rank, int tag)
{
    static uint64_t next_look;
    return !layer.threaded && missed.context == comm->context && missed.rank == rank &&
           missed.tag == tag && polls_too_often(&next_look);
}

/* It waits unless there is a `flag`, and claims if there is a `message`. */
static int probe(int rank, int tag, MPI_Comm handle, int *flag, MPI_Message *message,
                 MPI_Status *status)
{
    comm_t *comm = comm_use(handle);
    if (!comm)
        return FOR_COMMUNICATOR;
    if (rank == MPI_PROC_NULL || !can_receive(comm, rank, tag)) {
        comm_release(comm);
        return FOR_ARGUMENT;
    }
    count_offloaded();
    if (flag && !message && repeats_too_soon(comm, rank, tag)) {
        *flag = false;
        comm_release(comm);
        return MPI_SUCCESS;
    }
    request_t request;
    request_begin(&request, comm);
    claimed_t *claimed = message ? claimed_create() : NULL;
    int error = message && !claimed ? MPI_ERR_NO_MEM
                                    : look(&request, rank, tag, claimed ? &claimed->claim : NULL,
                                           flag ? SW_NO_WAIT : 0);
    bool found = error == MPI_SUCCESS && request.got.peer != SW_PEER_NONE;
    if (flag)
        *flag = found;
    if (found && status != MPI_STATUS_IGNORE)
        status_set(status, comm_rank_of(comm, request.got.peer), request.got.tag,
                   request.got.length, false);
    if (message)
        *message = found ? claimed->handle : MPI_MESSAGE_NULL;
    if (found && claimed) {
        claimed->comm = comm;
        return MPI_SUCCESS;
    }
    if (claimed)
        claimed_destroy(claimed);
    if (!found && !layer.threaded)
        missed = (__typeof__(missed)){comm->context, rank, tag};
    if (!found)
        idle(IDLE_TESTING);
    comm_raise(comm, error);
    comm_release(comm);
    return error;
}

WRAPPER(Probe, int rank, int tag, MPI_Comm comm, MPI_Status *status)
{
    RETURN_OR_NATIVE(probe(rank, tag, comm, NULL, NULL, status), Probe, rank, tag, comm, status);
}

WRAPPER(Iprobe, int rank, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    RETURN_OR_NATIVE(flag ? probe(rank, tag, comm, flag, NULL, status) : FOR_ARGUMENT, Iprobe, rank,
                     tag, comm, flag, status);
}

WRAPPER(Mprobe, int rank, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    RETURN_OR_NATIVE(message ? probe(rank, tag, comm, NULL, message, status) : FOR_ARGUMENT, Mprobe,
                     rank, tag, comm, message, status);
}

WRAPPER(Improbe, int rank, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
        MPI_Status *status)
{
    RETURN_OR_NATIVE(flag && message ? probe(rank, tag, comm, flag, message, status) : FOR_ARGUMENT,
                     Improbe, rank, tag, comm, flag, message, status);
}

static int start_claimed(request_t *request)
{
    return POST(request,
                sw_recv_claimed(layer.queue, request->message.claim, request->in.bytes,
                                request->in.length, 0, (uintptr_t)request + COOKIE_RECEIVES));
}

SW_RARE int receive(call_mode_t mode, void *buffer, MPI_Count count, MPI_Datatype type,
                    MPI_Message *message, MPI_Status *status, MPI_Request *handle)
{
    claimed_t *claimed = message ? look_up(&layer.messages, KEY(*message)) : NULL;
    if (!claimed)
        return FOR_COMMUNICATOR;
    comm_t *comm = claimed->comm;
    sw_claim_t claim = claimed->claim;
    if (mode == IMMEDIATE && !handle)
        return comm_raise(comm, MPI_ERR_ARG);
    claimed_destroy(claimed);
    *message = MPI_MESSAGE_NULL;

    request_t local;
    int result;
    request_t *request = call_begin(mode, comm, &local, handle, &result);
    if (!request)
        return result;
    request->state |= RECEIVES;
    request->message.claim = claim;
    result = buffer_set(&request->in, buffer, count, type, false);
    /* The MPI cannot be left to refuse these, since it does not have the message. */
    if (result == FOR_ARGUMENT)
        result = count < 0 ? MPI_ERR_COUNT : buffer ? MPI_ERR_TYPE : MPI_ERR_BUFFER;
    return call_finish(mode, request, start_claimed, result, status, handle);
}

#define CLAIMED_RECEIVE(name, count_t, mode, last_t, status, handle)                               \
    WRAPPER(name, void *buffer, count_t count, MPI_Datatype type, MPI_Message *message,            \
            last_t last)                                                                           \
    {                                                                                              \
        MPI_Comm comm = MPI_COMM_NULL;                                                             \
        RETURN_OR_NATIVE(receive(mode, buffer, count, type, message, status, handle), name,        \
                         buffer, count, type, message, last);                                      \
    }

CLAIMED_RECEIVE(Mrecv, int, BLOCKING, MPI_Status *, last, NULL)
CLAIMED_RECEIVE(Mrecv_c, MPI_Count, BLOCKING, MPI_Status *, last, NULL)
CLAIMED_RECEIVE(Imrecv, int, IMMEDIATE, MPI_Request *, MPI_STATUS_IGNORE, last)
CLAIMED_RECEIVE(Imrecv_c, MPI_Count, IMMEDIATE, MPI_Request *, MPI_STATUS_IGNORE, last)
