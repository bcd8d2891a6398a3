/* Adopting communicators: all the ranks of one agree on its context, or all leave it to the MPI. */
#include "request.h"

/* Each may come to need two teams, of which a worker has 4,096. */
enum { MOST_CONTEXTS = 2000, MOST_RETIRED = 8 };

static MPI_Group scope_group = MPI_GROUP_NULL;
static int keyval = MPI_KEYVAL_INVALID;
static atomic_uint_fast64_t contexts_made;
static atomic_int contexts_used;
static _Thread_local bool opening_file;

/* Freed communicators, newest first, whose teams the next one of the same ranks may take over. A
 * new team's shared memory costs several times what the MPI takes to make a communicator. */
static comm_t *retired[MOST_RETIRED];

/* The first rank draws from numbers that no other rank of the domain has. */
vote_t vote_cast(int rank, bool willing)
{
    uint64_t context =
        rank != 0 ? 0
                  : contexts_made++ * sw_domain_size(layer.domain) + sw_domain_rank(layer.domain);
    bool full = willing && contexts_used++ >= MOST_CONTEXTS;
    return (vote_t){(int64_t)context, !willing || full || context > UINT32_MAX / 2, 0, ~0};
}

void vote_release(void)
{
    contexts_used--;
}

static int ascending(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

SW_HOT int comm_rank_of(const comm_t *comm, sw_peer_t peer)
{
    uint32_t member = peer - layer.first_peer;
    if (member < (uint32_t)comm->size && comm->members[member] == member)
        return (int)member;
    const uint64_t *at = comm->by_member;
    for (int left = comm->size; left > 1; left -= left / 2)
        at += at[left / 2] >> 32 <= member ? left / 2 : 0;
    return (int)(uint32_t)*at;
}

/* Whether it has several ranks, all in the domain. Each of its ranks finds the same. */
static bool is_in_scope(MPI_Comm handle, MPI_Group *group)
{
    int inter = true;
    int size = 0;
    int shared = 0;
    MPI_Group common;
    if (!layer.queue || handle == MPI_COMM_NULL || PMPI_Comm_test_inter(handle, &inter) || inter ||
        PMPI_Comm_size(handle, &size) || size == 1)
        return false;
    PMPI_Comm_group(handle, group);
    PMPI_Group_intersection(*group, scope_group, &common);
    PMPI_Group_size(common, &shared);
    PMPI_Group_free(&common);
    if (shared != size)
        PMPI_Group_free(group);
    return shared == size;
}

static comm_t *comm_create(int rank, int size)
{
    comm_t *comm = malloc(sizeof *comm + (size_t)size * (sizeof(uint64_t) + sizeof(uint32_t)));
    if (comm)
        *comm = (comm_t){.rank = rank,
                         .size = size,
                         .users = 1,
                         .members = (uint32_t *)(comm->by_member + size)};
    return comm;
}

static void find_members(comm_t *comm, MPI_Group group)
{
    int *ranks = (int *)comm->by_member;
    for (int rank = 0; rank < comm->size; rank++)
        ranks[rank] = rank;
    PMPI_Group_translate_ranks(group, comm->size, ranks, scope_group, (int *)comm->members);
    for (int rank = 0; rank < comm->size; rank++)
        comm->by_member[rank] = (uint64_t)comm->members[rank] << 32 | (uint32_t)rank;
    qsort(comm->by_member, (size_t)comm->size, sizeof(uint64_t), ascending);
}

static void discard(comm_t *comm)
{
    for (size_t i = 0; comm && i < sw_count(comm->teams); i++)
        if (comm->teams[i].ranks > 0 && layer.queue)
            sw_team_free(layer.domain, comm->teams[i]);
    free(comm);
}

void comm_destroy(comm_t *comm)
{
    vote_release();
    if (layer.queue && (comm->teams[0].ranks > 0 || comm->teams[1].ranks > 0)) {
        for (size_t i = 0; i < MOST_RETIRED && comm; i++) {
            comm_t *older = retired[i];
            retired[i] = comm;
            comm = older;
        }
    }
    discard(comm);
}

/* NULL if none had these members. */
static comm_t *take_retired(const comm_t *like)
{
    comm_t *found = NULL;
    lock();
    for (size_t i = 0; i < MOST_RETIRED && !found; i++) {
        if (retired[i] && retired[i]->size == like->size &&
            memcmp(retired[i]->members, like->members, (size_t)like->size * sizeof(uint32_t)) ==
                0) {
            found = retired[i];
            retired[i] = NULL;
        }
    }
    unlock();
    return found;
}

static int64_t history_of(const comm_t *comm)
{
    return (int64_t)comm->context << 32 | (int64_t)comm->runs[1] << 16 | comm->runs[0];
}

/* Only if every rank has offered the same teams, at the same place in their order. */
static void inherit(comm_t *comm, comm_t *old, vote_t vote)
{
    if (!vote.refusal && vote.history == ~vote.not_history) {
        memcpy(comm->teams, old->teams, sizeof comm->teams);
        memset(old->teams, 0, sizeof old->teams);
    }
    lock();
    discard(old);
    unlock();
}

/* The MPI calls this before it can give the handle to another communicator. */
static int forget(MPI_Comm handle, int key, void *value, void *context)
{
    (void)key, (void)context;
    comm_t *comm = value;
    lock();
    sw_map_take(&layer.comms, KEY(handle));
    comm->handle = MPI_COMM_NULL;
    unlock();
    comm_release(comm);
    return MPI_SUCCESS;
}

/* Acts on the vote. From here on the other ranks count on us, so a failure is an error. */
static int conclude(comm_t *comm, MPI_Comm handle, vote_t vote)
{
    if (!comm)
        return MPI_SUCCESS;
    if (vote.refusal) {
        comm_release(comm);
        return MPI_SUCCESS;
    }
    comm->handle = handle;
    comm->context = (uint32_t)vote.context;
    if (handle == MPI_COMM_WORLD) {
        layer.world = comm;
        return MPI_SUCCESS;
    }
    if (enter_in(&layer.comms, KEY(handle), comm))
        return PMPI_Comm_set_attr(handle, keyval, comm);
    comm_raise(comm, MPI_ERR_NO_MEM);
    comm_release(comm);
    return MPI_ERR_NO_MEM;
}

static int adopt(MPI_Comm handle)
{
    MPI_Group group;
    if (opening_file || !is_in_scope(handle, &group))
        return MPI_SUCCESS;
    int rank;
    int size;
    PMPI_Comm_rank(handle, &rank);
    PMPI_Comm_size(handle, &size);
    comm_t *comm = comm_create(rank, size);
    if (comm)
        find_members(comm, group);
    PMPI_Group_free(&group);
    vote_t vote = vote_cast(rank, comm);
    comm_t *old = comm ? take_retired(comm) : NULL;
    vote.history = old ? history_of(old) : 0;
    vote.not_history = ~vote.history;
    int error = OWN(Allreduce)(MPI_IN_PLACE, &vote, VOTE_WORDS, MPI_INT64_T, MPI_MAX, handle);
    vote.refusal |= error != MPI_SUCCESS;
    if (old)
        inherit(comm, old, vote);
    int failure = conclude(comm, handle, vote);
    return error == MPI_SUCCESS ? failure : error;
}

void comms_start(void)
{
    PMPI_Comm_group(layer.scope, &scope_group);
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &keyval, NULL);
    adopt(MPI_COMM_WORLD);
    contexts_made = 1; /* context 0 is the world's, so that `sidewire ps` shows its tags plainly */
}

void comms_stop(void)
{
    layer.world = NULL;
    for (size_t i = 0; i < MOST_RETIRED; i++)
        free(retired[i]);
    sw_map_free(&layer.comms);
    PMPI_Group_free(&scope_group);
    PMPI_Comm_free_keyval(&keyval);
}

/* ---- The calls that make communicators ---------------------------------------------------- */

#define MAKES_COMM(name, parameters, arguments)                                                    \
    WRAPPER(name, UNWRAP parameters, MPI_Comm *made)                                               \
    {                                                                                              \
        int error = NATIVE(name)(UNWRAP arguments, made);                                          \
        return error == MPI_SUCCESS ? adopt(*made) : error;                                        \
    }

MAKES_COMM(Comm_dup, (MPI_Comm comm), (comm))
MAKES_COMM(Comm_dup_with_info, (MPI_Comm comm, MPI_Info info), (comm, info))
MAKES_COMM(Comm_split, (MPI_Comm comm, int color, int key), (comm, color, key))
MAKES_COMM(Comm_split_type, (MPI_Comm comm, int type, int key, MPI_Info info),
           (comm, type, key, info))
MAKES_COMM(Comm_create, (MPI_Comm comm, MPI_Group group), (comm, group))
MAKES_COMM(Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag), (comm, group, tag))
MAKES_COMM(Comm_create_from_group,
           (MPI_Group group, const char *tag, MPI_Info info, MPI_Errhandler handler),
           (group, tag, info, handler))
MAKES_COMM(Intercomm_merge, (MPI_Comm comm, int high), (comm, high))
MAKES_COMM(Cart_create, (MPI_Comm comm, int count, int *sizes, int *periods, int reorder),
           (comm, count, sizes, periods, reorder))
MAKES_COMM(Cart_sub, (MPI_Comm comm, int *kept), (comm, kept))
MAKES_COMM(Graph_create, (MPI_Comm comm, int count, int *index, int *edges, int reorder),
           (comm, count, index, edges, reorder))
MAKES_COMM(Dist_graph_create,
           (MPI_Comm comm, int count, int *sources, int *degrees, int *targets, int *weights,
            MPI_Info info, int reorder),
           (comm, count, sources, degrees, targets, weights, info, reorder))
MAKES_COMM(Dist_graph_create_adjacent,
           (MPI_Comm comm, int in, int *sources, int *in_weights, int out, int *targets,
            int *out_weights, MPI_Info info, int reorder),
           (comm, in, sources, in_weights, out, targets, out_weights, info, reorder))

/* An MPI's file code uses its communicators partly through private names, so they stay its own. */
WRAPPER(File_open, MPI_Comm comm, const char *name, int mode, MPI_Info info, void *file)
{
    opening_file = true;
    int error = NATIVE(File_open)(comm, name, mode, info, file);
    opening_file = false;
    return error;
}

/* Only the MPI can fail the later calls on a revoked communicator in its own way. */
SW_API int sidewire_MPIX_Comm_revoke(MPI_Comm handle);
int sidewire_MPIX_Comm_revoke(MPI_Comm handle)
{
    int error = NATIVE_AS(Comm_revoke, sidewire_MPIX_Comm_revoke)(handle);
    if (error != MPI_SUCCESS)
        return error;
    lock();
    if (handle == MPI_COMM_WORLD)
        layer.world = NULL;
    unlock();
    return look_up(&layer.comms, KEY(handle)) ? PMPI_Comm_delete_attr(handle, keyval) : MPI_SUCCESS;
}

/* ---- Duplicating without waiting: the vote runs on the old communicator meanwhile --------- */

static void advance_duplicate(request_t *request)
{
    int done = false;
    int error = OWN(Test)(&request->duplicate.native, &done, MPI_STATUS_IGNORE);
    if (error == MPI_SUCCESS && (!done || request->open > 0))
        return;
    request->advance = NULL;
    request_wait(request);
    request->duplicate.vote.refusal |= error != MPI_SUCCESS || request->error != MPI_SUCCESS;
    int failure =
        conclude(request->duplicate.comm, request->duplicate.handle, request->duplicate.vote);
    if (request->error == MPI_SUCCESS)
        request->error = error == MPI_SUCCESS ? failure : error;
}

static int start_duplicate(request_t *request)
{
    const comm_t *old = request->comm;
    comm_t *comm = request->duplicate.comm = comm_create(old->rank, old->size);
    if (comm)
        memcpy(comm->by_member, old->by_member,
               (size_t)old->size * (sizeof(uint64_t) + sizeof(uint32_t)));
    request->duplicate.vote = vote_cast(old->rank, comm);
    request->advance = advance_duplicate;
    request->state |= NONBLOCKING;
    return vote_start(request, &request->duplicate.vote);
}

static int duplicate(int error, MPI_Comm old, const MPI_Comm *made, MPI_Request *handle)
{
    if (error != MPI_SUCCESS)
        return error;
    request_t *request = call_begin(IMMEDIATE, comm_use(old), NULL, handle, &error);
    if (!request)
        return error < 0 ? MPI_SUCCESS : error;
    request->duplicate.native = *handle;
    request->duplicate.handle = *made;
    return call_finish(IMMEDIATE, request, start_duplicate, MPI_SUCCESS, MPI_STATUS_IGNORE, handle);
}

WRAPPER(Comm_idup, MPI_Comm comm, MPI_Comm *made, MPI_Request *handle)
{
    return duplicate(NATIVE(Comm_idup)(comm, made, handle), comm, made, handle);
}

WRAPPER(Comm_idup_with_info, MPI_Comm comm, MPI_Info info, MPI_Comm *made, MPI_Request *handle)
{
    return duplicate(NATIVE(Comm_idup_with_info)(comm, info, made, handle), comm, made, handle);
}
