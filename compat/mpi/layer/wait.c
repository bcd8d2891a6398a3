/* Waiting for and testing requests, among which ours and the MPI's may be mixed. */
#include "request.h"

/* Whether a call completes the requests that it reports, or only looks as MPI_Request_get_status
 * does. The MPI's own calls of the two kinds have the same parameters. */
typedef enum { COMPLETES, LOOKS } action_t;

#define NATIVE_FOR(action, test, look)                                                             \
    ((action) == COMPLETES ? OWN(test) : NATIVE_AS(look, PMPI_##test))

/* What each MPI gives the error handler when one of several requests has failed. */
#ifdef OPEN_MPI
#define SEVERAL_ERRORS(error) (error)
#else
#define SEVERAL_ERRORS(error) MPI_ERR_IN_STATUS
#endif

static uint64_t next_look; /* of any test */

static MPI_Status *status_at(MPI_Status *statuses, int index)
{
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index];
}

/* NULL unless it is ours and active. To the MPI, one of ours is always inactive. */
SW_ALWAYS_INLINE request_t *active(MPI_Request handle)
{
    request_t *request = request_find(handle);
    return request && (request->state & ACTIVE) ? request : NULL;
}

/* Runs the error handler only if `raises`: a call on many requests runs it once. */
SW_ALWAYS_INLINE int collect(request_t *request, MPI_Request *handle, MPI_Status *status,
                             action_t action, bool raises)
{
    int error = request_result(request, status);
    if (raises)
        comm_raise(request->comm, error);
    if (action == LOOKS) {
        /* The program may write to its buffer from now on, so it must not be unpacked again. */
        request->state |= UNPACKED;
    } else if (request->state & REUSABLE) {
        request->state &= ~(unsigned)ACTIVE;
    } else {
        request_destroy(request);
        *handle = MPI_REQUEST_NULL;
    }
    return error;
}

/* ---- One request -------------------------------------------------------------------------- */

WRAPPER(Wait, MPI_Request *handle, MPI_Status *status)
{
    request_t *request = handle ? active(*handle) : NULL;
    if (!request)
        return NATIVE(Wait)(handle, status);
    request_wait(request);
    return collect(request, handle, status, COMPLETES, true);
}

static bool test(request_t *request)
{
    while (!request_is_done(request)) {
        if (polls_too_often(&next_look))
            return false;
        if (!progress()) {
            idle(IDLE_TESTING);
            return false;
        }
    }
    return true;
}

WRAPPER(Test, MPI_Request *handle, int *flag, MPI_Status *status)
{
    request_t *request = handle && flag ? active(*handle) : NULL;
    if (!request)
        return NATIVE(Test)(handle, flag, status);
    *flag = test(request);
    return *flag ? collect(request, handle, status, COMPLETES, true) : MPI_SUCCESS;
}

WRAPPER(Request_get_status, MPI_Request handle, int *flag, MPI_Status *status)
{
    request_t *request = flag ? active(handle) : NULL;
    if (!request)
        return NATIVE(Request_get_status)(handle, flag, status);
    *flag = test(request);
    return *flag ? collect(request, &handle, status, LOOKS, true) : MPI_SUCCESS;
}

/* ---- Arrays ------------------------------------------------------------------------------- */

typedef struct {
    int ours;       /* that are active */
    int theirs;     /* the MPI's, active or not */
    int done;       /* of ours */
    int first_done; /* its index */
} census_t;

/* The last array whose requests were all ours and in flight. A program that polls passes it again
 * and again, and nothing about it changes until a command completes. */
static struct {
    uint64_t settled;
    int count, ours;
    MPI_Request handles[64];
} pending;

SW_RARE census_t count_requests(int count, const MPI_Request *handles)
{
    census_t census = {0};
    bool steady = !layer.threaded && (unsigned)count <= sw_count(pending.handles);
    for (int i = 0; handles && i < count; i++) {
        if (handles[i] == MPI_REQUEST_NULL)
            continue;
        request_t *request = request_find(handles[i]);
        census.theirs += !request;
        steady &= request && (request->state & ACTIVE) && !request->advance;
        if (!request || !(request->state & ACTIVE))
            continue;
        census.ours++;
        if (request_is_done(request) && census.done++ == 0)
            census.first_done = i;
    }
    if (steady && census.ours > 0 && census.done == 0) {
        pending.settled = layer.settled;
        pending.count = count;
        pending.ours = census.ours;
        memcpy(pending.handles, handles, (size_t)count * sizeof(MPI_Request));
    }
    return census;
}

SW_ALWAYS_INLINE bool is_pending(int count, const MPI_Request *handles)
{
    return !layer.threaded && handles && count > 0 && count == pending.count &&
           layer.settled == pending.settled &&
           memcmp(handles, pending.handles, (size_t)count * sizeof(MPI_Request)) == 0;
}

SW_ALWAYS_INLINE census_t take_census(int count, const MPI_Request *handles)
{
    return is_pending(count, handles) ? (census_t){.ours = pending.ours}
                                      : count_requests(count, handles);
}

/* Whether a test may say at once that none is done. */
SW_ALWAYS_INLINE bool may_skip(int count, const MPI_Request *handles)
{
    return is_pending(count, handles) && polls_too_often(&next_look);
}

static bool drain(void)
{
    bool any = false;
    while (progress())
        any = true;
    return any;
}

/* Adds one of ours to a call's statuses, of which `count` are filled so far. Their MPI_ERROR fields
 * are set only if the call fails. */
SW_ALWAYS_INLINE int collect_among(request_t *request, MPI_Request *handle, MPI_Status *statuses,
                                   int index, int count, action_t action, int result)
{
    bool first_failure = sw_unlikely(request->error > 0) && result == MPI_SUCCESS;
    if (first_failure)
        comm_raise(request->comm, SEVERAL_ERRORS(request->error));
    int error = collect(request, handle, status_at(statuses, index), action, false);
    if (sw_likely(error == MPI_SUCCESS && result == MPI_SUCCESS))
        return MPI_SUCCESS;
    for (int i = 0; statuses != MPI_STATUSES_IGNORE && result == MPI_SUCCESS && i < count; i++)
        statuses[i].MPI_ERROR = MPI_SUCCESS;
    if (statuses != MPI_STATUSES_IGNORE)
        statuses[index].MPI_ERROR = error;
    return MPI_ERR_IN_STATUS;
}

/* `result` is that of the MPI's call on the array, if `theirs` says that it needed one. */
SW_ALWAYS_INLINE int collect_all(int count, MPI_Request *handles, MPI_Status *statuses,
                                 action_t action, bool theirs, int result)
{
    for (int i = 0; i < count; i++) {
        request_t *request = active(handles[i]);
        if (request) {
            request_wait(request);
            result = collect_among(request, &handles[i], statuses, i, count, action, result);
        } else if (!theirs && statuses != MPI_STATUSES_IGNORE) {
            status_set(&statuses[i], MPI_ANY_SOURCE, MPI_ANY_TAG, 0, false);
            statuses[i].MPI_ERROR = MPI_SUCCESS;
        }
    }
    return result;
}

/* The common case: a few requests, all ours and active. False, with nothing done, otherwise. */
SW_ALWAYS_INLINE bool wait_for_few(int count, MPI_Request *handles, MPI_Status *statuses,
                                   int *result)
{
    request_t *requests[64];
    if ((unsigned)count > sw_count(requests) || !handles)
        return false;
    for (int i = 0; i < count; i++)
        if (!(requests[i] = active(handles[i])))
            return false;
    *result = MPI_SUCCESS;
    for (int i = 0; i < count; i++) {
        request_wait(requests[i]);
        *result = collect_among(requests[i], &handles[i], statuses, i, count, COMPLETES, *result);
    }
    return true;
}

WRAPPER(Waitall, int count, MPI_Request *handles, MPI_Status *statuses)
{
    int result = MPI_SUCCESS;
    if (wait_for_few(count, handles, statuses, &result))
        return result;
    census_t census = take_census(count, handles);
    if (census.ours == 0)
        return NATIVE(Waitall)(count, handles, statuses);
    for (int done = census.theirs == 0; !done && result == MPI_SUCCESS;) {
        result = OWN(Testall)(count, handles, &done, statuses);
        if (!done && !drain())
            idle(IDLE_WAITING);
    }
    return collect_all(count, handles, statuses, COMPLETES, census.theirs > 0, result);
}

static int test_all(int count, MPI_Request *handles, int *flag, MPI_Status *statuses,
                    action_t action)
{
    drain();
    census_t census = flag ? take_census(count, handles) : (census_t){0};
    if (census.done < census.ours) {
        idle(IDLE_TESTING);
        *flag = false;
        return MPI_SUCCESS;
    }
    int result =
        NATIVE_FOR(action, Testall, Request_get_status_all)(count, handles, flag, statuses);
    if (census.ours == 0 || (!*flag && result == MPI_SUCCESS))
        return result;
    return collect_all(count, handles, statuses, action, true, result);
}

static int test_any(int count, MPI_Request *handles, int *index, int *flag, MPI_Status *status,
                    action_t action, census_t *census)
{
    *census = (census_t){0};
    if (!index || !flag)
        return NATIVE_FOR(action, Testany, Request_get_status_any)(count, handles, index, flag,
                                                                   status);
    *census = take_census(count, handles);
    if (census->ours > 0 && census->done == 0 && drain())
        *census = take_census(count, handles);
    if (census->done > 0) {
        *flag = true;
        *index = census->first_done;
        return collect(active(handles[*index]), &handles[*index], status, action, true);
    }
    int result = MPI_SUCCESS;
    if (census->ours == 0 || census->theirs > 0)
        result = NATIVE_FOR(action, Testany, Request_get_status_any)(count, handles, index, flag,
                                                                     status);
    if (census->ours > 0 && (census->theirs == 0 || *index == MPI_UNDEFINED)) {
        *flag = false;
        *index = MPI_UNDEFINED;
    }
    return result;
}

static int test_some(int count, MPI_Request *handles, int *done, int *indexes, MPI_Status *statuses,
                     action_t action, census_t *census)
{
    drain();
    *census = (census_t){0};
    if (!done || !indexes)
        return NATIVE_FOR(action, Testsome, Request_get_status_some)(count, handles, done, indexes,
                                                                     statuses);
    *census = take_census(count, handles);
    int result = MPI_SUCCESS;
    if (census->ours == 0 || census->theirs > 0)
        result = NATIVE_FOR(action, Testsome, Request_get_status_some)(count, handles, done,
                                                                       indexes, statuses);
    if (census->ours > 0 && (census->theirs == 0 || *done == MPI_UNDEFINED))
        *done = 0;
    for (int i = census->first_done; census->done > 0 && i < count; i++) {
        request_t *request = active(handles[i]);
        if (request && request_is_done(request)) {
            result = collect_among(request, &handles[i], statuses, *done, *done, action, result);
            indexes[(*done)++] = i;
        }
    }
    return result;
}

WRAPPER(Waitany, int count, MPI_Request *handles, int *index, MPI_Status *status)
{
    for (census_t census;; idle(IDLE_WAITING)) {
        int flag = false;
        int result = test_any(count, handles, index, &flag, status, COMPLETES, &census);
        if (flag || result != MPI_SUCCESS)
            return result;
        if (census.ours == 0)
            return NATIVE(Waitany)(count, handles, index, status);
    }
}

WRAPPER(Waitsome, int count, MPI_Request *handles, int *done, int *indexes, MPI_Status *statuses)
{
    for (census_t census;; idle(IDLE_WAITING)) {
        int result = test_some(count, handles, done, indexes, statuses, COMPLETES, &census);
        if (result != MPI_SUCCESS || *done != 0)
            return result;
        if (census.ours == 0)
            return NATIVE(Waitsome)(count, handles, done, indexes, statuses);
    }
}

#define ARRAY_TESTS(all, any, some, action)                                                        \
    WRAPPER(all, int count, MPI_Request *handles, int *flag, MPI_Status *statuses)                 \
    {                                                                                              \
        if (flag && may_skip(count, handles)) {                                                    \
            *flag = false;                                                                         \
            return MPI_SUCCESS;                                                                    \
        }                                                                                          \
        return test_all(count, handles, flag, statuses, action);                                   \
    }                                                                                              \
    WRAPPER(any, int count, MPI_Request *handles, int *index, int *flag, MPI_Status *status)       \
    {                                                                                              \
        if (index && flag && may_skip(count, handles)) {                                           \
            *index = MPI_UNDEFINED;                                                                \
            *flag = false;                                                                         \
            return MPI_SUCCESS;                                                                    \
        }                                                                                          \
        census_t census;                                                                           \
        int result = test_any(count, handles, index, flag, status, action, &census);               \
        if (flag && census.ours > 0 && !*flag)                                                     \
            idle(IDLE_TESTING);                                                                    \
        return result;                                                                             \
    }                                                                                              \
    WRAPPER(some, int count, MPI_Request *handles, int *done, int *indexes, MPI_Status *statuses)  \
    {                                                                                              \
        if (done && indexes && may_skip(count, handles)) {                                         \
            *done = 0;                                                                             \
            return MPI_SUCCESS;                                                                    \
        }                                                                                          \
        census_t census;                                                                           \
        int result = test_some(count, handles, done, indexes, statuses, action, &census);          \
        if (done && census.ours > 0 && *done == 0)                                                 \
            idle(IDLE_TESTING);                                                                    \
        return result;                                                                             \
    }

ARRAY_TESTS(Testall, Testany, Testsome, COMPLETES)
ARRAY_TESTS(Request_get_status_all, Request_get_status_any, Request_get_status_some, LOOKS)
