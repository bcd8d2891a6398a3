/* Collectives that only move data. They move bytes, so ranks may differ in their datatypes. */
#include "collective.h"

/* A buffer with a block for each rank. */
typedef struct {
    bool even;
    const void *address;
    MPI_Datatype type;
    MPI_Count count;
    numbers_t counts, displacements;
    const MPI_Datatype *types; /* with these, displacements are in bytes */
} blocks_t;

/* A buffer with only this rank's block, or MPI_IN_PLACE. */
typedef struct {
    const void *address;
    MPI_Count count;
    MPI_Datatype type;
} block_t;

#define EVEN(address, count, type) ((blocks_t){true, address, type, count, {0}, {0}, NULL})
#define UNEVEN(address, counts, displacements, type, types)                                        \
    ((blocks_t){false, address, type, 0, NUMBERS(counts), NUMBERS(displacements), types})

static int find_pieces(const blocks_t *blocks, int ranks, piece_t *pieces)
{
    for (int rank = 0; rank < ranks; rank++) {
        piece_t *piece = &pieces[rank];
        int64_t displacement = number_at(blocks->displacements, rank);
        /* Any address but NULL will do until the real one is known. */
        int result = piece_set(piece, pieces, number_at(blocks->counts, rank),
                               blocks->types ? blocks->types[rank] : blocks->type);
        if (result != MPI_SUCCESS)
            return result;
        if (!blocks->types && piece->type)
            displacement *= piece->type->extent;
        piece->address = (char *)((uintptr_t)blocks->address + (uintptr_t)displacement);
        if (piece_length(piece) > 0 && !piece_bytes(piece))
            return FOR_ARGUMENT;
    }
    return MPI_SUCCESS;
}

/* MPI forbids that for received blocks, but every MPI lets it pass. */
static bool overlap(const piece_t *pieces, int ranks)
{
    uintptr_t highest = 0;
    for (int rank = 0; rank < ranks; rank++) {
        uintptr_t start = (uintptr_t)piece_bytes(&pieces[rank]);
        uintptr_t end = start + piece_length(&pieces[rank]);
        for (int other = 0; start < sw_min(end, highest) && other < rank; other++) {
            uintptr_t first = (uintptr_t)piece_bytes(&pieces[other]);
            if (sw_max(start, first) < sw_min(end, first + piece_length(&pieces[other])))
                return true;
        }
        highest = end > start ? sw_max(highest, end) : highest;
    }
    return false;
}

/* Fills in every `stride`th extent, from the buffer's `bytes`. `pieces` is room to work in. */
static int set_uneven(request_t *request, buffer_t *buffer, const blocks_t *blocks, piece_t *pieces,
                      sw_extent_t *extents, int stride)
{
    int ranks = request->comm->size;
    if (!blocks->counts.values || !blocks->displacements.values)
        return FOR_ARGUMENT;
    int result = find_pieces(blocks, ranks, pieces);
    if (result != MPI_SUCCESS)
        return result;
    bool dense = buffer == &request->out || !overlap(pieces, ranks);
    uintptr_t lowest = UINTPTR_MAX;
    for (int rank = 0; rank < ranks; rank++) {
        dense &= piece_is_dense(&pieces[rank]);
        if (piece_length(&pieces[rank]) > 0)
            lowest = sw_min(lowest, (uintptr_t)piece_bytes(&pieces[rank]));
    }
    size_t packed = 0;
    for (int rank = 0; rank < ranks; rank++) {
        size_t length = piece_length(&pieces[rank]);
        size_t offset = dense ? (uintptr_t)piece_bytes(&pieces[rank]) - lowest : packed;
        extents[rank * stride] = (sw_extent_t){length > 0 ? offset : 0, length};
        packed += length;
    }
    buffer->bytes = packed > 0 ? (char *)lowest : NULL;
    buffer->length = packed;
    return dense ? MPI_SUCCESS : buffer_stage(buffer, pieces, ranks);
}

/* The table has two extents for each rank, and then a piece for each. */
static piece_t *make_table(request_t *request)
{
    size_t ranks = (size_t)request->comm->size;
    sw_blocks_t *table = request->table = malloc(ranks * (sizeof *table + sizeof(piece_t)));
    request->collective.args.blocks = table;
    return table ? (piece_t *)(table + ranks) : NULL;
}

/* Sets a buffer that has a block for each rank, and finds this rank's. */
static int set_blocks(request_t *request, buffer_t *buffer, blocks_t blocks, sw_extent_t *own)
{
    const comm_t *comm = request->comm;
    if (blocks.address == MPI_IN_PLACE)
        return FOR_ARGUMENT;
    if (blocks.even) {
        int result =
            buffer_set(buffer, blocks.address, blocks.count * comm->size, blocks.type, false);
        own->count = buffer->length / (size_t)comm->size;
        own->offset = own->count * (size_t)comm->rank;
        return result;
    }
    piece_t *pieces = make_table(request);
    int result =
        pieces ? set_uneven(request, buffer, &blocks, pieces, request->table, 1) : MPI_ERR_NO_MEM;
    if (result == MPI_SUCCESS)
        *own = ((const sw_extent_t *)request->table)[comm->rank];
    return result;
}

/* Gathers and scatters: `many` is used only if this rank `has_many`. */
static int describe_fan(request_t *request, sw_collective_t kind, block_t one, blocks_t many,
                        int root)
{
    bool scatters = kind == SW_SCATTER || kind == SW_SCATTERV;
    bool has_many = kind == SW_ALLGATHER || kind == SW_ALLGATHERV || root == request->comm->rank;
    buffer_t *one_buffer = scatters ? &request->in : &request->out;
    buffer_t *many_buffer = scatters ? &request->out : &request->in;
    sw_collective_args_t *args = collective_describe(request, kind);
    if (!is_rank(request->comm, root) || (!has_many && one.address == MPI_IN_PLACE))
        return FOR_ARGUMENT;
    sw_extent_t own = {0};
    int result = has_many ? set_blocks(request, many_buffer, many, &own) : MPI_SUCCESS;
    if (result != MPI_SUCCESS)
        return result;
    if (one.address == MPI_IN_PLACE) {
        request->state |= IN_PLACE;
        one_buffer->bytes = (char *)((uintptr_t)many_buffer->bytes + own.offset);
        one_buffer->length = own.count;
    } else {
        result = buffer_set(one_buffer, one.address, one.count, one.type, false);
        /* A root's own block need not fill its room in an uneven form, as MPIs allow. */
        bool fits = scatters ? own.count <= one_buffer->length : one_buffer->length <= own.count;
        if (result == MPI_SUCCESS && has_many && one_buffer->length != own.count &&
            !(fits && (kind == SW_GATHERV || kind == SW_SCATTERV)))
            return MPI_ERR_TRUNCATE;
    }
    args->send = request->out.bytes;
    args->recv = request->in.bytes;
    args->count = one_buffer->length;
    args->root = (uint32_t)root;
    if (args->count == 0 && many.even)
        request->start = collective_skip;
    return result;
}

static int describe_broadcast(request_t *request, block_t block, int root)
{
    sw_collective_args_t *args = collective_describe(request, SW_BROADCAST);
    buffer_t *buffer = root == request->comm->rank ? &request->out : &request->in;
    if (!is_rank(request->comm, root) || block.address == MPI_IN_PLACE)
        return FOR_ARGUMENT;
    int result = buffer_set(buffer, block.address, block.count, block.type, false);
    args->recv = buffer->bytes;
    args->count = buffer->length;
    args->root = (uint32_t)root;
    if (args->count == 0)
        request->start = collective_skip;
    return result;
}

static int describe_alltoall(request_t *request, blocks_t out, blocks_t in)
{
    sw_collective_args_t *args = collective_describe(request, SW_ALLTOALL);
    bool in_place = out.address == MPI_IN_PLACE;
    sw_extent_t own = {0};
    int result = set_blocks(request, &request->in, in, &own);
    if (result == MPI_SUCCESS && !in_place)
        result = set_blocks(request, &request->out, out, &own);
    if (result == MPI_SUCCESS && !in_place && request->out.length != request->in.length)
        return MPI_ERR_TRUNCATE;
    request->state |= in_place ? IN_PLACE : 0;
    args->send = in_place ? request->in.bytes : request->out.bytes;
    args->recv = request->in.bytes;
    args->count = own.count;
    if (args->count == 0)
        request->start = collective_skip;
    return result;
}

static int describe_alltoallv(request_t *request, blocks_t out, blocks_t in)
{
    sw_collective_args_t *args = collective_describe(request, SW_ALLTOALLV);
    int ranks = request->comm->size;
    bool in_place = out.address == MPI_IN_PLACE;
    piece_t *pieces = make_table(request);
    if (!pieces)
        return MPI_ERR_NO_MEM;
    _Static_assert(sizeof(sw_blocks_t) == 2 * sizeof(sw_extent_t), "what goes, and what comes");
    sw_extent_t *extents = request->table;
    int result = in.address == MPI_IN_PLACE
                     ? FOR_ARGUMENT
                     : set_uneven(request, &request->in, &in, pieces, extents + 1, 2);
    if (result == MPI_SUCCESS && !in_place)
        result = set_uneven(request, &request->out, &out, pieces, extents, 2);
    for (int rank = 0; result == MPI_SUCCESS && in_place && rank < ranks; rank++)
        extents[2 * rank] = extents[2 * rank + 1];
    request->state |= in_place ? IN_PLACE : 0;
    args->send = in_place ? request->in.bytes : request->out.bytes;
    args->recv = request->in.bytes;
    return result;
}

/* ---- The calls ---------------------------------------------------------------------------- */

// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations
/* A side of a call, as parameters and as arguments. */
#define ONE(side, count_t) void *side, count_t side##_count, MPI_Datatype side##_type
#define ONE_OF(side) side, side##_count, side##_type
#define MANY(side, count_t, offset_t)                                                              \
    void *side, const count_t *side##_counts, const offset_t *side##_offsets
#define MANY_OF(side) side, side##_counts, side##_offsets

#define BLOCK(side) ((block_t){ONE_OF(side)})
#define EVEN_OF(side) EVEN(side, side##_count, side##_type)
#define UNEVEN_OF(side) UNEVEN(side, side##_counts, side##_offsets, side##_type, NULL)
#define TYPED_OF(side) UNEVEN(side, side##_counts, side##_offsets, MPI_DATATYPE_NULL, side##_types)

#define BROADCAST(count_t, offset_t) (ONE(in, count_t), int root, MPI_Comm comm)
COLLECTIVES(Bcast, Ibcast, BROADCAST, (ONE_OF(in), root, comm),
            describe_broadcast(request, BLOCK(in), root))

#define ROOTED(count_t, offset_t) (ONE(out, count_t), ONE(in, count_t), int root, MPI_Comm comm)
COLLECTIVES(Gather, Igather, ROOTED, (ONE_OF(out), ONE_OF(in), root, comm),
            describe_fan(request, SW_GATHER, BLOCK(out), EVEN_OF(in), root))
COLLECTIVES(Scatter, Iscatter, ROOTED, (ONE_OF(out), ONE_OF(in), root, comm),
            describe_fan(request, SW_SCATTER, BLOCK(in), EVEN_OF(out), root))

#define GATHERV(count_t, offset_t)                                                                 \
    (ONE(out, count_t), MANY(in, count_t, offset_t), MPI_Datatype in_type, int root, MPI_Comm comm)
COLLECTIVES(Gatherv, Igatherv, GATHERV, (ONE_OF(out), MANY_OF(in), in_type, root, comm),
            describe_fan(request, SW_GATHERV, BLOCK(out), UNEVEN_OF(in), root))

#define SCATTERV(count_t, offset_t)                                                                \
    (MANY(out, count_t, offset_t), MPI_Datatype out_type, ONE(in, count_t), int root, MPI_Comm comm)
COLLECTIVES(Scatterv, Iscatterv, SCATTERV, (MANY_OF(out), out_type, ONE_OF(in), root, comm),
            describe_fan(request, SW_SCATTERV, BLOCK(in), UNEVEN_OF(out), root))

#define ALL(count_t, offset_t) (ONE(out, count_t), ONE(in, count_t), MPI_Comm comm)
COLLECTIVES(Allgather, Iallgather, ALL, (ONE_OF(out), ONE_OF(in), comm),
            describe_fan(request, SW_ALLGATHER, BLOCK(out), EVEN_OF(in), 0))
COLLECTIVES(Alltoall, Ialltoall, ALL, (ONE_OF(out), ONE_OF(in), comm),
            describe_alltoall(request, EVEN_OF(out), EVEN_OF(in)))

#define ALLGATHERV(count_t, offset_t)                                                              \
    (ONE(out, count_t), MANY(in, count_t, offset_t), MPI_Datatype in_type, MPI_Comm comm)
COLLECTIVES(Allgatherv, Iallgatherv, ALLGATHERV, (ONE_OF(out), MANY_OF(in), in_type, comm),
            describe_fan(request, SW_ALLGATHERV, BLOCK(out), UNEVEN_OF(in), 0))

#define ALLTOALLV(count_t, offset_t)                                                               \
    (MANY(out, count_t, offset_t), MPI_Datatype out_type, MANY(in, count_t, offset_t),             \
     MPI_Datatype in_type, MPI_Comm comm)
COLLECTIVES(Alltoallv, Ialltoallv, ALLTOALLV, (MANY_OF(out), out_type, MANY_OF(in), in_type, comm),
            describe_alltoallv(request, UNEVEN_OF(out), UNEVEN_OF(in)))

#define ALLTOALLW(count_t, offset_t)                                                               \
    (MANY(out, count_t, offset_t), const MPI_Datatype *out_types, MANY(in, count_t, offset_t),     \
     const MPI_Datatype *in_types, MPI_Comm comm)
COLLECTIVES(Alltoallw, Ialltoallw, ALLTOALLW,
            (MANY_OF(out), out_types, MANY_OF(in), in_types, comm),
            describe_alltoallv(request, TYPED_OF(out), TYPED_OF(in)))
// NOLINTEND(bugprone-macro-parentheses)
