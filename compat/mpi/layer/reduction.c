/* Reductions. MPI has every rank give the same type and operation, so all choose alike whether
 * Sidewire can do one. */
#include "collective.h"

enum { ORDERED = 1, ADDS = 2, MULTIPLIES = 4, LOGICAL = 8, BITWISE = 16, LOCATES = 32 };
enum { REAL = ORDERED | ADDS | MULTIPLIES, INTEGER = REAL | LOGICAL | BITWISE };

typedef struct {
    MPI_Datatype handle;
    sw_type_t type;
    uint8_t width, abilities;
    uint8_t size; /* that the MPI must confirm, since a Fortran type's depends on its compiler */
} element_t;

/* The commonest come first. */
static const element_t elements[] = {{MPI_DOUBLE, SW_DOUBLE, 8, REAL, 8},
                                     {MPI_INT, SW_INT32, 4, INTEGER, 4},
                                     {MPI_FLOAT, SW_FLOAT, 4, REAL, 4},
                                     {MPI_LONG, SW_INT64, 8, INTEGER, 8},
                                     {MPI_LONG_LONG, SW_INT64, 8, INTEGER, 8},
                                     {MPI_DOUBLE_PRECISION, SW_DOUBLE, 8, REAL, 8},
                                     {MPI_INTEGER, SW_INT32, 4, REAL | BITWISE, 4},
                                     {MPI_REAL, SW_FLOAT, 4, REAL, 4},
                                     {MPI_UNSIGNED, SW_UINT32, 4, INTEGER, 4},
                                     {MPI_UNSIGNED_LONG, SW_UINT64, 8, INTEGER, 8},
                                     {MPI_UNSIGNED_LONG_LONG, SW_UINT64, 8, INTEGER, 8},
                                     {MPI_INT64_T, SW_INT64, 8, INTEGER, 8},
                                     {MPI_UINT64_T, SW_UINT64, 8, INTEGER, 8},
                                     {MPI_INT32_T, SW_INT32, 4, INTEGER, 4},
                                     {MPI_UINT32_T, SW_UINT32, 4, INTEGER, 4},
                                     {MPI_INT16_T, SW_INT16, 2, INTEGER, 2},
                                     {MPI_UINT16_T, SW_UINT16, 2, INTEGER, 2},
                                     {MPI_INT8_T, SW_INT8, 1, INTEGER, 1},
                                     {MPI_UINT8_T, SW_UINT8, 1, INTEGER, 1},
                                     {MPI_SHORT, SW_INT16, 2, INTEGER, 2},
                                     {MPI_UNSIGNED_SHORT, SW_UINT16, 2, INTEGER, 2},
                                     {MPI_SIGNED_CHAR, SW_INT8, 1, INTEGER, 1},
                                     {MPI_UNSIGNED_CHAR, SW_UINT8, 1, INTEGER, 1},
                                     {MPI_AINT, SW_INT64, 8, REAL | BITWISE, 8},
                                     {MPI_OFFSET, SW_INT64, 8, REAL | BITWISE, 8},
                                     {MPI_COUNT, SW_INT64, 8, REAL | BITWISE, 8},
                                     {MPI_BYTE, SW_BYTE, 1, BITWISE, 1},
                                     {MPI_C_BOOL, SW_UINT8, 1, LOGICAL, 1},
                                     {MPI_CXX_BOOL, SW_UINT8, 1, LOGICAL, 1},
                                     {MPI_REAL8, SW_DOUBLE, 8, REAL, 8},
                                     {MPI_REAL4, SW_FLOAT, 4, REAL, 4},
                                     {MPI_INTEGER8, SW_INT64, 8, REAL | BITWISE, 8},
                                     {MPI_INTEGER4, SW_INT32, 4, REAL | BITWISE, 4},
                                     {MPI_C_DOUBLE_COMPLEX, SW_COMPLEX_DOUBLE, 16, ADDS, 16},
                                     {MPI_C_FLOAT_COMPLEX, SW_COMPLEX_FLOAT, 8, ADDS, 8},
                                     {MPI_CXX_DOUBLE_COMPLEX, SW_COMPLEX_DOUBLE, 16, ADDS, 16},
                                     {MPI_CXX_FLOAT_COMPLEX, SW_COMPLEX_FLOAT, 8, ADDS, 8},
                                     {MPI_DOUBLE_COMPLEX, SW_COMPLEX_DOUBLE, 16, ADDS, 16},
                                     {MPI_COMPLEX, SW_COMPLEX_FLOAT, 8, ADDS, 8},
                                     {MPI_DOUBLE_INT, SW_DOUBLE_INDEX, 16, LOCATES, 12},
                                     {MPI_FLOAT_INT, SW_FLOAT_INDEX, 8, LOCATES, 8},
                                     {MPI_2INT, SW_INT32_INDEX, 8, LOCATES, 8},
                                     {MPI_LONG_INT, SW_INT64_INDEX, 16, LOCATES, 12}};

static const struct {
    MPI_Op handle;
    sw_reduction_t reduction;
    unsigned needs;
} operations[] = {{MPI_SUM, SW_SUM, ADDS},
                  {MPI_MAX, SW_MAX, ORDERED},
                  {MPI_MIN, SW_MIN, ORDERED},
                  {MPI_PROD, SW_PRODUCT, MULTIPLIES},
                  {MPI_LAND, SW_LOGICAL_AND, LOGICAL},
                  {MPI_LOR, SW_LOGICAL_OR, LOGICAL},
                  {MPI_LXOR, SW_LOGICAL_XOR, LOGICAL},
                  {MPI_BAND, SW_BITWISE_AND, BITWISE},
                  {MPI_BOR, SW_BITWISE_OR, BITWISE},
                  {MPI_BXOR, SW_BITWISE_XOR, BITWISE},
                  {MPI_MINLOC, SW_MINLOC, LOCATES},
                  {MPI_MAXLOC, SW_MAXLOC, LOCATES}};

/* Sets the type and the reduction, and `*width` to an element's. */
static int choose(sw_collective_args_t *args, MPI_Datatype handle, MPI_Op op, size_t *width)
{
    size_t e = 0;
    size_t o = 0;
    while (e < sw_count(elements) && elements[e].handle != handle)
        e++;
    while (o < sw_count(operations) && operations[o].handle != op)
        o++;
    if (e == sw_count(elements) || o == sw_count(operations) ||
        !(elements[e].abilities & operations[o].needs))
        return FOR_REDUCTION;
    int result = FOR_REDUCTION;
    const type_t *type = type_find(handle, &result);
    if (!type || type->size != elements[e].size)
        return type ? FOR_REDUCTION : result;
    args->type = elements[e].type;
    args->reduction = operations[o].reduction;
    *width = elements[e].width;
    return MPI_SUCCESS;
}

static int describe(request_t *request, sw_collective_t kind, const void *out, void *in,
                    MPI_Count count, MPI_Datatype type, MPI_Op op, int root)
{
    sw_collective_args_t *args = collective_describe(request, kind);
    int rank = request->comm->rank;
    bool gets = kind == SW_REDUCE ? rank == root : kind != SW_EXSCAN || rank > 0;
    size_t width = 0;
    int result = choose(args, type, op, &width);
    if (result != MPI_SUCCESS)
        return result;
    /* MPI leaves a lone operand as it is, where Sidewire would make it 0 or 1. */
    if ((kind == SW_SCAN || kind == SW_EXSCAN) &&
        (op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR))
        return FOR_REDUCTION;
    args->send = out == MPI_IN_PLACE ? in : out;
    args->recv = gets ? in : NULL;
    args->count = (uint64_t)count;
    args->root = (uint32_t)root;
    if (count == 0)
        request->start = collective_skip;
    if (count < 0 || !is_rank(request->comm, root) || (gets && in == MPI_IN_PLACE) ||
        (kind == SW_REDUCE && !gets && out == MPI_IN_PLACE) ||
        (count > 0 && (!args->send || (gets && !in))))
        return FOR_ARGUMENT;
    return MPI_SUCCESS;
}

/* Without `counts`, every rank gets `count`. */
static int describe_scattered(request_t *request, const void *out, void *in, MPI_Count count,
                              const numbers_t *counts, MPI_Datatype type, MPI_Op op)
{
    const comm_t *comm = request->comm;
    sw_collective_args_t *args =
        collective_describe(request, counts ? SW_REDUCE_SCATTERV : SW_REDUCE_SCATTER);
    size_t width = 0;
    int result = choose(args, type, op, &width);
    if (result != MPI_SUCCESS)
        return result;
    uint64_t total = (uint64_t)count * (uint64_t)comm->size;
    if (counts) {
        sw_extent_t *extents = request->table = calloc((size_t)comm->size, sizeof *extents);
        if (!extents || !counts->values)
            return extents ? FOR_ARGUMENT : MPI_ERR_NO_MEM;
        for (int rank = 0; rank < comm->size; total += extents[rank++].count) {
            if (number_at(*counts, rank) < 0)
                return FOR_ARGUMENT;
            extents[rank] = (sw_extent_t){total, (uint64_t)number_at(*counts, rank)};
        }
        args->blocks = request->table;
        count = (MPI_Count)extents[comm->rank].count;
    }
    args->send = out == MPI_IN_PLACE ? in : out;
    args->count = counts ? 0 : (uint64_t)count;
    if (count < 0 || in == MPI_IN_PLACE || (total > 0 && !args->send))
        return FOR_ARGUMENT;
    if (total == 0)
        request->start = collective_skip;
    /* In place, MPI wants the result at the front, where other ranks may still be reading. */
    result = buffer_set(&request->in, in, count * (MPI_Count)width, MPI_BYTE, args->send == in);
    args->recv = request->in.bytes;
    return result;
}

/* ---- The calls ---------------------------------------------------------------------------- */

#define ROOTED(count_t, offset_t)                                                                  \
    (const void *out, void *in, count_t count, MPI_Datatype type, MPI_Op op, int root,             \
     MPI_Comm comm)
COLLECTIVES(Reduce, Ireduce, ROOTED, (out, in, count, type, op, root, comm),
            describe(request, SW_REDUCE, out, in, count, type, op, root))

#define EVEN(count_t, offset_t)                                                                    \
    (const void *out, void *in, count_t count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
COLLECTIVES(Allreduce, Iallreduce, EVEN, (out, in, count, type, op, comm),
            describe(request, SW_ALLREDUCE, out, in, count, type, op, 0))
COLLECTIVES(Scan, Iscan, EVEN, (out, in, count, type, op, comm),
            describe(request, SW_SCAN, out, in, count, type, op, 0))
COLLECTIVES(Exscan, Iexscan, EVEN, (out, in, count, type, op, comm),
            describe(request, SW_EXSCAN, out, in, count, type, op, 0))
COLLECTIVES(Reduce_scatter_block, Ireduce_scatter_block, EVEN, (out, in, count, type, op, comm),
            describe_scattered(request, out, in, count, NULL, type, op))

#define UNEVEN(count_t, offset_t)                                                                  \
    (const void *out, void *in, const count_t *counts, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
COLLECTIVES(Reduce_scatter, Ireduce_scatter, UNEVEN, (out, in, counts, type, op, comm),
            describe_scattered(request, out, in, 0, &NUMBERS(counts), type, op))
