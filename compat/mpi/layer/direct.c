/* Blocking collectives that are faster as plain messages. In a team, the ranks of an uneven form
 * must first all meet to compare their counts, and a scatter's root copies every block itself. */
#include "collective.h"
#include "message.h"

enum {
    MOST_RANKS = 64,         /* that one rank opens links to */
    PULLED_BLOCK = 16 << 10, /* from which a sender of many leaves the copying to its receivers */
    LONG_BLOCK = 256 << 10   /* from which an even scatter gains too */
};

/* This rank's block for another, or from it. */
static sw_extent_t block_of(const request_t *request, int rank, bool sent)
{
    const sw_collective_args_t *args = &request->collective.args;
    const sw_extent_t *extents = request->table;
    sw_collective_t kind = request->collective.kind;
    if (kind == SW_ALLTOALLV)
        return extents[2 * rank + !sent];
    if (sent == (kind == SW_GATHERV))
        return (sw_extent_t){0, rank == (int)args->root ? args->count : 0};
    if (request->comm->rank != (int)args->root)
        return (sw_extent_t){0};
    return extents ? extents[rank] : (sw_extent_t){(uint64_t)rank * args->count, args->count};
}

static int send_block(request_t *request, int rank)
{
    const comm_t *comm = request->comm;
    sw_extent_t block = block_of(request, rank, true);
    if (block.count == 0)
        return MPI_SUCCESS;
    /* A synchronous send is always pulled. */
    bool pulled =
        request->collective.kind != SW_GATHERV && comm->size > 2 && block.count >= PULLED_BLOCK;
    return POST(request, sw_send(layer.queue, comm_peer(comm, rank), collective_tag_of(comm),
                                 request->out.bytes + block.offset, block.count,
                                 pulled ? SW_SYNC : 0, (uintptr_t)request));
}

static int receive_block(request_t *request, int rank)
{
    const comm_t *comm = request->comm;
    sw_extent_t block = block_of(request, rank, false);
    if (block.count == 0)
        return MPI_SUCCESS;
    return POST(request, sw_recv(layer.queue, comm_peer(comm, rank), collective_tag_of(comm),
                                 SW_TAG_EXACT, request->in.bytes + block.offset, block.count, 0,
                                 (uintptr_t)request + COOKIE_RECEIVES));
}

static int keep_own_block(request_t *request)
{
    sw_extent_t out = block_of(request, request->comm->rank, true);
    sw_extent_t in = block_of(request, request->comm->rank, false);
    if (out.count > in.count)
        return MPI_ERR_TRUNCATE;
    if (out.count > 0 && !(request->state & IN_PLACE))
        memmove(request->in.bytes + in.offset, request->out.bytes + out.offset, out.count);
    return MPI_SUCCESS;
}

/* MPIs let a block be shorter than its room. The rest of a staged one must not be unpacked. */
static int allow_short_blocks(request_t *request)
{
    request_wait(request);
    int own = request->comm->rank;
    size_t got = request->got.length + block_of(request, own, true).count;
    if (request->error != MPI_SUCCESS || got >= request->in.length)
        return MPI_SUCCESS;
    request->in.length = got;
    return request->in.piece_count == 1
               ? MPI_SUCCESS
               : explain_failure("a block is shorter than the count that its receiver gave");
}

/* In rotation, so that no rank hears from all the others at once. */
static int start_direct(request_t *request)
{
    int own = request->comm->rank;
    int ranks = request->comm->size;
    int error = MPI_SUCCESS;
    for (int turn = 1; turn < ranks && error == MPI_SUCCESS; turn++)
        error = send_block(request, (own + turn) % ranks);
    for (int turn = ranks - 1; turn > 0 && error == MPI_SUCCESS; turn--)
        error = receive_block(request, (own + turn) % ranks);
    if (error == MPI_SUCCESS)
        error = keep_own_block(request);
    return error == MPI_SUCCESS && request->in.pieces ? allow_short_blocks(request) : error;
}

void direct_consider(request_t *request)
{
    sw_collective_t kind = request->collective.kind;
    bool gains = kind == SW_GATHERV || kind == SW_SCATTERV ||
                 (kind == SW_SCATTER && request->collective.args.count >= LONG_BLOCK) ||
                 (kind == SW_ALLTOALLV && !(request->state & IN_PLACE));
    if (gains && request->comm->size <= MOST_RANKS)
        request->start = start_direct;
}
