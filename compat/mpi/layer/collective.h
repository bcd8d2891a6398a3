/* What the two families of collectives share: each describes a request, and these run it. */
#ifndef SW_MPI_COLLECTIVE_H
#define SW_MPI_COLLECTIVE_H

#include "request.h"

int collective_start(request_t *request);
int collective_skip(request_t *request); /* for one that every rank knows to move nothing */

/* direct.c: has a described blocking collective go as messages, if that is faster. */
void direct_consider(request_t *request);

static inline sw_collective_args_t *collective_describe(request_t *request, sw_collective_t kind)
{
    request->start = collective_start;
    request->collective.kind = kind;
    request->collective.args = (sw_collective_args_t){0};
    return &request->collective.args;
}

static inline bool is_rank(const comm_t *comm, int rank)
{
    return (unsigned)rank < (unsigned)comm->size;
}

/* An array of counts or displacements, of `int` or of a large type. */
typedef struct {
    const void *values;
    bool large;
} numbers_t;

#define NUMBERS(array) ((numbers_t){array, sizeof *(array) > sizeof(int)})

static inline int64_t number_at(numbers_t numbers, int index)
{
    int64_t value = 0;
    if (!numbers.large)
        return ((const int *)numbers.values)[index];
    memcpy(&value, (const char *)numbers.values + (size_t)index * sizeof value, sizeof value);
    return value;
}

/* NULL, with a reason or a raised error in `*result`, if the call is over. It is nonblocking unless
 * `local` is given. */
request_t *collective_begin(MPI_Comm comm, request_t *local, const MPI_Request *handle,
                            int *result);
int collective_finish(request_t *request, int result, MPI_Request *handle);

/* A persistent collective is first made by the MPI, which checks its arguments, and whose request
 * is then the program's handle. NULL if it stays the MPI's, or `*result` has a raised error. */
request_t *persistent_begin(MPI_Comm handle, MPI_Request native, int *result);
int persistent_finish(request_t *request, int result);

/* `described` is an expression that fills in `request`, and gives an error code or a reason. */
#define COLLECTIVE(blocking, immediate, persistent, parameters, arguments, described)              \
    WRAPPER(blocking, UNWRAP parameters)                                                           \
    {                                                                                              \
        request_t local;                                                                           \
        int result;                                                                                \
        request_t *request = collective_begin(comm, &local, NULL, &result);                        \
        RETURN_OR_NATIVE(request ? collective_finish(request, described, NULL) : result, blocking, \
                         UNWRAP arguments);                                                        \
    }                                                                                              \
    WRAPPER(immediate, UNWRAP parameters, MPI_Request *handle)                                     \
    {                                                                                              \
        int result;                                                                                \
        request_t *request = collective_begin(comm, NULL, handle, &result);                        \
        RETURN_OR_NATIVE(request ? collective_finish(request, described, handle) : result,         \
                         immediate, UNWRAP arguments, handle);                                     \
    }                                                                                              \
    WRAPPER(persistent, UNWRAP parameters, MPI_Info info, MPI_Request *handle)                     \
    {                                                                                              \
        int result = NATIVE(persistent)(UNWRAP arguments, info, handle);                           \
        request_t *request = result ? NULL : persistent_begin(comm, *handle, &result);             \
        return request ? persistent_finish(request, described) : result;                           \
    }

/* Its six calls. `parameters` is a macro of the types of counts and of displacements. */
#define COLLECTIVES(name, immediate, parameters, arguments, described)                             \
    COLLECTIVE(name, immediate, name##_init, parameters(int, int), arguments, described)           \
    COLLECTIVE(name##_c, immediate##_c, name##_init_c, parameters(MPI_Count, MPI_Aint), arguments, \
               described)

#endif
