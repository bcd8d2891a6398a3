/* An operation, from its call to its status. A blocking one lives on its caller's stack. */
#ifndef SW_MPI_REQUEST_H
#define SW_MPI_REQUEST_H

#include "buffer.h"

typedef enum { BLOCKING, IMMEDIATE, PERSISTENT } call_mode_t;

enum {
    ACTIVE = 1,
    REUSABLE = 2,
    ABANDONED = 4, /* by the program, so whoever takes its completion frees it */
    CANCELED = 8,
    RECEIVES = 16,    /* a message, whose sender, tag and length go in the status */
    OWNS_HANDLE = 32, /* which the MPI made for this operation, so it cannot serve another */
    OWNS_TEAM = 64,
    UNPACKED = 128,
    IN_PLACE = 256,    /* `in` holds input too */
    SENDING = 512,     /* a message */
    NONBLOCKING = 1024 /* collective */
};

/* In place of an error code: a cancellation took effect. */
enum { WITHDRAWN = -1 };

typedef struct request request_t;
typedef int start_t(request_t *request);

struct request {
    atomic_int open; /* commands in flight */
    unsigned state;
    int error;
    comm_t *comm;
    void *table; /* of blocks, which is freed with it */
    start_t *start;
    void (*advance)(request_t *request); /* for one that also waits for the MPI, or NULL */
    buffer_t out, in;
    sw_queue_t *queue;

    /* The program holds an inactive persistent request of the MPI's. So the MPI passes over it in
     * an array of mixed requests, and its Fortran bindings can convert it. */
    MPI_Request handle;
    request_t *next; /* among the spare ones */

    struct {
        sw_peer_t peer;
        int tag;
        size_t length;
    } got;
    union {
        struct {
            int destination, source; /* MPI_PROC_NULL for a half that does not take place */
            int send_tag, receive_tag;
            unsigned flags;
            sw_claim_t claim;
        } message;
        struct {
            sw_collective_t kind;
            sw_collective_args_t args;
        } collective;
        struct {
            MPI_Request native;
            MPI_Comm handle;
            comm_t *comm;
            vote_t vote;
        } duplicate;
    };
};

/* ---- progress.c --------------------------------------------------------------------------- */

/* A command's cookie is its request's address, plus this for one whose result goes in `got`, where
 * the lengths of several add up. */
enum { COOKIE_RECEIVES = 1 };

sw_status_t queues_start(void);
void queues_stop(void); /* before their worker goes */

/* Takes one completion, if there is one. The second never calls the MPI. */
bool progress(void);
bool progress_alone(void);

/* For a call that returns with sends in flight, for which a peer may be waiting. */
SW_ALWAYS_INLINE void submit(void)
{
    lock();
    sw_queue_submit(layer.queue);
    unlock();
}

/* The MPI's own transfers move only inside its calls, and a peer may be waiting for one. */
void poke(void);

/* For a caller that found nothing to do, in a wait or in a test. */
typedef enum { IDLE_WAITING, IDLE_TESTING } idler_t;
void idle(idler_t idler);

/* Whether a test had better not look again yet. Only callers whose looks serve each other may share
 * `next_look`, or one could starve another. */
bool polls_too_often(uint64_t *next_look);

/* These two are called with the lock held. The second returns an MPI error code. */
void make_room(void);
int request_posted(request_t *request, sw_status_t status);

/* `command` posts on `layer.queue`. */
#define POST(request, command)                                                                     \
    __extension__({                                                                                \
        sw_status_t status_;                                                                       \
        lock();                                                                                    \
        while (sw_unlikely((status_ = (command)) == SW_ERR_AGAIN))                                 \
            make_room();                                                                           \
        int error_ = request_posted(request, status_);                                             \
        unlock();                                                                                  \
        error_;                                                                                    \
    })

/* Pairs with the store in settle(), which another thread may have run. */
SW_ALWAYS_INLINE bool request_is_done(request_t *request)
{
    if (sw_unlikely(request->advance))
        request->advance(request);
    return !request->advance && atomic_load_explicit(&request->open, memory_order_acquire) == 0;
}

SW_ALWAYS_INLINE void request_wait(request_t *request)
{
    while (!request_is_done(request))
        if (!progress())
            idle(IDLE_WAITING);
}

/* Says what went wrong, which an MPI error code cannot. */
int explain_failure(const char *message);

/* ---- request.c ---------------------------------------------------------------------------- */

SW_ALWAYS_INLINE void request_begin(request_t *request, comm_t *comm)
{
    atomic_init(&request->open, 0);
    request->state = 0;
    request->error = MPI_SUCCESS;
    request->comm = comm;
    request->table = NULL;
    request->advance = NULL;
    request->got.length = 0;
    request->out = request->in = (buffer_t){0};
}

void request_free_parts(request_t *request);

/* Lets go of all that it holds, its communicator included. */
SW_ALWAYS_INLINE void request_end(request_t *request)
{
    if (sw_unlikely(request->out.pieces || request->in.pieces || request->table ||
                    (request->state & OWNS_TEAM)))
        request_free_parts(request);
    comm_release(request->comm);
}

/* One that outlives its call. With MPI_REQUEST_NULL it gets any handle. NULL without memory. */
request_t *request_create(comm_t *comm, MPI_Request handle);
void request_destroy(request_t *request);
void request_disown(request_t *request); /* destroys it, and leaves its handle to the MPI */
void request_abandon(request_t *request);
void requests_stop(void);

/* NULL for one of the MPI's own. */
static inline request_t *request_find(MPI_Request handle)
{
    return look_up(&layer.requests, KEY(handle));
}

int request_pack(request_t *request);

SW_ALWAYS_INLINE int request_start(request_t *request, start_t *start, call_mode_t mode)
{
    request->state |= ACTIVE;
    int error = sw_unlikely(request->out.pieces || request->in.pieces) ? request_pack(request)
                                                                       : MPI_SUCCESS;
    if (sw_likely(error == MPI_SUCCESS))
        error = start(request);
    if (mode != BLOCKING && (request->state & (SENDING | NONBLOCKING | OWNS_TEAM)))
        submit();
    return error;
}

/* For one that is done: unpacks, fills in the status but for MPI_ERROR, and returns the error. */
int request_result(request_t *request, MPI_Status *status);

void status_set(MPI_Status *status, int source, int tag, size_t length, bool canceled);

/* The start of every call. NULL, with a reason or a raised error in `*result`, if it is over. */
SW_ALWAYS_INLINE request_t *call_begin(call_mode_t mode, comm_t *comm, request_t *local,
                                       const MPI_Request *handle, int *result)
{
    *result = comm ? FOR_ARGUMENT : FOR_COMMUNICATOR;
    if (!comm)
        return NULL;
    if (mode == BLOCKING) {
        request_begin(local, comm);
        return local;
    }
    request_t *request = sw_likely(handle) ? request_create(comm, MPI_REQUEST_NULL) : NULL;
    if (sw_unlikely(!request)) {
        if (handle)
            *result = comm_raise(comm, MPI_ERR_NO_MEM);
        comm_release(comm);
    }
    return request;
}

/* The rest of it, given the result of describing the request. Returns an error code or a reason. */
SW_ALWAYS_INLINE int call_finish(call_mode_t mode, request_t *request, start_t *start, int result,
                                 MPI_Status *status, MPI_Request *handle)
{
    if (sw_likely(result == MPI_SUCCESS)) {
        count_offloaded();
        if (mode == PERSISTENT) {
            request->start = start;
            request->state |= REUSABLE;
        } else {
            result = request_start(request, start, mode);
        }
    }
    if (mode != BLOCKING && sw_likely(result == MPI_SUCCESS)) {
        *handle = request->handle;
        return result;
    }
    request_wait(request);
    if (result == MPI_SUCCESS)
        result = request_result(request, status);
    if (sw_unlikely(result > 0))
        comm_raise(request->comm, result);
    if (mode == BLOCKING)
        request_end(request);
    else
        request_destroy(request);
    return result;
}

/* Ends a wrapper that has a `comm`, by the MPI's own call if `result` is a reason. */
#define RETURN_OR_NATIVE(result, name, ...)                                                        \
    int result_ = (result);                                                                        \
    if (sw_likely(result_ >= 0))                                                                   \
        return result_;                                                                            \
    count_native(result_, comm);                                                                   \
    return NATIVE(name)(__VA_ARGS__)

/* hook.c */
void hook_start(void);

/* probe.c */
void probes_stop(void);

/* collective.c: starts the ranks' vote as a command of `request`. */
int vote_start(request_t *request, vote_t *vote);

#endif
