/* random SEED STEPS: a random legal MPI program. Rank 0 prints a digest of every rank's buffers and
 * statuses after each step, which no MPI and no timing may change.
 *
 * All ranks draw the same numbers. Every datatype here is a run of UNIT ints, laid out its own way,
 * so each rank may pick any for either side of a call. */
#include "check.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { UNIT = 4, WIDEST = 8, MOST_RANKS = 8, MOST_UNITS = 20000, COMMS = 4, TYPES = 6 };
enum { ROOM = MOST_RANKS * (MOST_UNITS + 1) * WIDEST };

static uint64_t shared_state, own_state, digest;
static MPI_Datatype types[TYPES];
static int out[ROOM], in[ROOM];

typedef struct {
    MPI_Comm comm;
    int rank, size;
    int units;
    int mode; /* blocking, immediate or persistent */
    MPI_Datatype out_type, in_type;
} step_t;

static int draw_from(uint64_t *state, int limit)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (int)((*state >> 33) % (uint64_t)limit);
}

static int draw(int limit)
{
    return draw_from(&shared_state, limit);
}

static void note(int value)
{
    digest = (digest ^ (uint32_t)value) * 0x100000001b3u;
}

static void note_status(const MPI_Status *status)
{
    int bytes;
    MPI_Get_count(status, MPI_BYTE, &bytes);
    note(status->MPI_SOURCE);
    note(status->MPI_TAG);
    note(bytes);
}

static MPI_Datatype make_type(int kind)
{
    MPI_Datatype type;
    MPI_Datatype part;
    if (kind == 0) {
        MPI_Type_contiguous(UNIT, MPI_INT, &type);
    } else if (kind == 1) {
        MPI_Type_vector(UNIT, 1, 2, MPI_INT, &type);
    } else if (kind == 2) { /* no gaps, but out of order */
        MPI_Type_create_indexed_block(UNIT, 1, (int[]){3, 1, 2, 0}, MPI_INT, &type);
    } else if (kind == 3) { /* dense, but not at its start */
        MPI_Type_create_indexed_block(2, 2, (int[]){1, 3}, MPI_INT, &type);
    } else {
        part = make_type(kind == 4 ? 0 : 2);
        MPI_Type_create_resized(part, 0, (kind == 4 ? WIDEST : UNIT) * (MPI_Aint)sizeof(int),
                                &type);
        MPI_Type_free(&part);
    }
    MPI_Type_commit(&type);
    return type;
}

static void finish(MPI_Request *request, MPI_Status *status)
{
    int way = draw_from(&own_state, 4);
    int index;
    if (way == 0)
        MPI_Wait(request, status);
    if (way == 1)
        MPI_Waitany(1, request, &index, status);
    for (int done = way != 2; !done;)
        MPI_Test(request, &done, status);
    for (int done = way != 3; !done;)
        MPI_Testany(1, request, &index, &done, status);
    if (*request != MPI_REQUEST_NULL)
        MPI_Request_free(request);
}

/* ---- Messages, around a ring -------------------------------------------------------------- */

static void send_somehow(const step_t *step, int to, int tag, MPI_Request *request)
{
    static int (*const calls[])(const void *, int, MPI_Datatype, int, int, MPI_Comm,
                                MPI_Request *) = {MPI_Isend,     MPI_Issend,     MPI_Ibsend,
                                                  MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init};
    int way = draw_from(&own_state, COUNT(calls));
    calls[way](out, step->units, step->out_type, to, tag, step->comm, request);
    if (way >= 3)
        MPI_Start(request);
}

static void receive_somehow(const step_t *step, int from, int tag, MPI_Status *status)
{
    int way = draw_from(&own_state, 5);
    int units = step->units + 1;
    MPI_Request request;
    MPI_Message message;
    if (way == 0)
        MPI_Probe(from, tag, step->comm, status);
    for (int found = way != 1; !found;)
        MPI_Improbe(from, tag, step->comm, &found, &message, status);
    if (way <= 1)
        note_status(status);
    if (way == 1)
        MPI_Imrecv(in, units, step->in_type, &message, &request);
    else if (way == 2)
        MPI_Irecv(in, units, step->in_type, from, tag, step->comm, &request);
    else if (way == 3)
        MPI_Recv_init(in, units, step->in_type, from, tag, step->comm, &request);
    else
        MPI_Recv(in, units, step->in_type, from, tag, step->comm, status);
    if (way == 3)
        MPI_Start(&request);
    if (way >= 1 && way <= 3)
        finish(&request, status);
}

static void exchange(const step_t *step, int number)
{
    int shift = draw(step->size);
    int to = (step->rank + shift) % step->size;
    int from = (step->rank + step->size - shift) % step->size;
    int wild = draw_from(&own_state, 3);
    int source = wild == 1 ? MPI_ANY_SOURCE : from;
    int tag = wild == 2 ? MPI_ANY_TAG : number;
    int way = draw_from(&own_state, 4);
    MPI_Status status;
    MPI_Request request;
    if (way == 0) {
        MPI_Sendrecv(out, step->units, step->out_type, to, number, in, step->units, step->in_type,
                     source, tag, step->comm, &status);
    } else if (way == 1) {
        MPI_Sendrecv_replace(in, step->units, step->in_type, to, number, source, tag, step->comm,
                             &status);
    } else {
        send_somehow(step, to, number, &request);
        receive_somehow(step, source, tag, &status);
        finish(&request, MPI_STATUS_IGNORE);
    }
    note_status(&status);
}

/* ---- Collectives -------------------------------------------------------------------------- */

#if MPI_VERSION >= 4
#define PERSISTENT(name, ...)                                                                      \
    (MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request), MPI_Start(&request))
enum { MODES = 3 };
#else
#define PERSISTENT(name, ...) 0
enum { MODES = 2 };
#endif

#define RUN(name, immediate, ...)                                                                  \
    do {                                                                                           \
        MPI_Request request = MPI_REQUEST_NULL;                                                    \
        step->mode == 0   ? MPI_##name(__VA_ARGS__, step->comm)                                    \
        : step->mode == 1 ? MPI_##immediate(__VA_ARGS__, step->comm, &request)                     \
                          : PERSISTENT(name, __VA_ARGS__, step->comm);                             \
        finish(&request, MPI_STATUS_IGNORE);                                                       \
    } while (0)

/* Some counts are zero, and the blocks lie backwards with gaps. */
static void lay_out(const step_t *step, int salt, int *counts, int *offsets)
{
    for (int rank = 0; rank < step->size; rank++) {
        counts[rank] = step->units * ((rank + salt) % 3) / 2;
        offsets[rank] = (step->size - 1 - rank) * (step->units + 1);
    }
}

static void move(const step_t *step)
{
    int root = draw(step->size);
    bool in_place = draw(3) == 0;
    int kind = draw(10);
    int units = step->units;
    MPI_Datatype from = step->out_type;
    MPI_Datatype to = step->in_type;
    /* Open MPI 4 loses count of its collectives if only some ranks' MPI_Ialltoallv is empty. */
    in_place &= kind != 8 || units > 1;
    void *all_out = in_place ? MPI_IN_PLACE : out;
    void *root_out = step->rank == root ? all_out : out;
    void *root_in = in_place && step->rank == root ? MPI_IN_PLACE : in;
    int counts[MOST_RANKS];
    int offsets[MOST_RANKS];
    lay_out(step, kind >= 8 ? step->rank : root, counts, offsets);
    int own = counts[step->rank];
    int bytes[MOST_RANKS];
    MPI_Datatype each[MOST_RANKS];
    for (int rank = 0; rank < step->size; rank++) {
        bytes[rank] = offsets[rank] * WIDEST * (int)sizeof(int);
        each[rank] = types[draw_from(&own_state, TYPES)];
    }
    if (kind == 0)
        RUN(Bcast, Ibcast, in, units, to, root);
    else if (kind == 1)
        RUN(Gather, Igather, root_out, units, from, in, units, to, root);
    else if (kind == 2)
        RUN(Scatter, Iscatter, out, units, from, root_in, units, to, root);
    else if (kind == 3)
        RUN(Allgather, Iallgather, all_out, units, from, in, units, to);
    else if (kind == 4)
        RUN(Alltoall, Ialltoall, all_out, units, from, in, units, to);
    else if (kind == 5)
        RUN(Gatherv, Igatherv, root_out, own, from, in, counts, offsets, to, root);
    else if (kind == 6)
        RUN(Scatterv, Iscatterv, out, counts, offsets, from, root_in, own, to, root);
    else if (kind == 7)
        RUN(Allgatherv, Iallgatherv, all_out, own, from, in, counts, offsets, to);
    else if (kind == 8)
        RUN(Alltoallv, Ialltoallv, all_out, counts, offsets, from, in, counts, offsets, to);
    else
        RUN(Alltoallw, Ialltoallw, out, counts, bytes, each, in, counts, bytes, each);
}

static void add_unsigned(void *from, void *to, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((unsigned *)to)[i] += ((const unsigned *)from)[i];
}

static void reduce(const step_t *step, MPI_Op own_op)
{
    const struct {
        MPI_Datatype type;
        MPI_Op op;
    } pairs[] = {{MPI_INT, MPI_SUM},
                 {MPI_UNSIGNED, MPI_PROD},
                 {MPI_LONG, MPI_MIN},
                 {MPI_SHORT, MPI_MAX},
                 {MPI_BYTE, MPI_BXOR},
                 {MPI_UINT8_T, MPI_BAND},
                 {MPI_UINT64_T, MPI_BOR},
                 {MPI_INT, MPI_LAND},
                 {MPI_2INT, MPI_MAXLOC},
                 {MPI_2INT, MPI_MINLOC},
                 {MPI_DOUBLE, MPI_MAX},
                 {MPI_FLOAT, MPI_SUM},
                 {MPI_C_FLOAT_COMPLEX, MPI_SUM},
                 {MPI_UNSIGNED, own_op}};
    int pick = draw(COUNT(pairs));
    MPI_Datatype type = pairs[pick].type;
    MPI_Op op = pairs[pick].op;
    int root = draw(step->size);
    void *source = draw(3) == 0 ? MPI_IN_PLACE : out;
    int kind = draw(6);
    int count = step->units;
    int counts[MOST_RANKS];
    int offsets[MOST_RANKS];
    lay_out(step, root, counts, offsets);
    /* As floats, the buffers' small integers are denormal, and so add up exactly in any order. */
    if (kind == 0)
        RUN(Allreduce, Iallreduce, source, in, count, type, op);
    else if (kind == 1)
        RUN(Reduce, Ireduce, step->rank == root && root == 0 ? source : out, in, count, type, op,
            root);
    else if (kind == 2)
        RUN(Scan, Iscan, source, in, count, type, op);
    else if (kind == 3)
        RUN(Exscan, Iexscan, source, in, count, type, op);
    else if (kind == 4)
        RUN(Reduce_scatter_block, Ireduce_scatter_block, source, in, count, type, op);
    else
        RUN(Reduce_scatter, Ireduce_scatter, source, in, counts, type, op);

    int width;
    MPI_Type_size(type, &width);
    bool undefined = (kind == 1 && step->rank != root) || (kind == 3 && step->rank == 0);
    size_t defined =
        undefined ? 0 : (size_t)(kind == 5 ? counts[step->rank] : count) * (size_t)width;
    memset((char *)in + defined, 0, (size_t)count * (size_t)step->size * (size_t)width - defined);
}

static void replace(MPI_Comm *comm, MPI_Comm parent)
{
    MPI_Comm made;
    MPI_Request request;
    int color = draw_from(&own_state, 4) == 0;
    int key = draw_from(&own_state, 100);
    int way = draw(3);
    if (way == 0) {
        MPI_Comm_split(parent, color, key, &made);
    } else if (way == 1) {
        MPI_Comm_split(parent, 0, key, &made);
    } else {
        MPI_Comm_idup(parent, &made, &request);
        finish(&request, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(comm);
    *comm = made;
}

static void take_step(int number, MPI_Comm *comms, MPI_Op own_op)
{
    static const int most_units[] = {2, 8, 300, 3000, MOST_UNITS};
    int which = draw(COMMS);
    int kind = draw(16);
    step_t step = {.comm = comms[which], .mode = draw(MODES)};
    step.units = draw(most_units[draw(COUNT(most_units))]);
    step.out_type = types[draw_from(&own_state, TYPES)];
    step.in_type = types[draw_from(&own_state, TYPES)];
    MPI_Comm_rank(step.comm, &step.rank);
    MPI_Comm_size(step.comm, &step.size);
    int used = step.size * (step.units + 1) * WIDEST;
    for (int i = 0; i < used; i++) {
        out[i] = draw_from(&own_state, 1000);
        in[i] = 1000 - out[i] / 2;
    }
    if (kind == 0)
        replace(&comms[which], draw(2) ? MPI_COMM_WORLD : step.comm);
    else if (kind < 6)
        exchange(&step, number);
    else if (kind < 12)
        move(&step);
    else
        reduce(&step, own_op);
    for (int i = 0; i < used; i++)
        note(in[i]);
}

int main(int argc, char **argv)
{
    static char attached[4 * MOST_UNITS * UNIT * sizeof(int)];
    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    CHECK(argc == 3 && size <= MOST_RANKS);
    shared_state = strtoull(argv[1], NULL, 10);
    own_state = shared_state * 1000 + (uint64_t)rank;
    MPI_Buffer_attach(attached, sizeof attached);
    MPI_Comm comms[COMMS];
    MPI_Op own_op;
    MPI_Op_create(add_unsigned, true, &own_op);
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < TYPES; i++)
        types[i] = make_type(i);

    for (int number = 0; number < strtol(argv[2], NULL, 10); number++) {
        take_step(number, comms, own_op);
        int kind = draw(TYPES); /* so that handles come to mean other types */
        MPI_Type_free(&types[kind]);
        types[kind] = make_type(draw(TYPES));
        uint64_t all = 0;
        MPI_Reduce(&digest, &all, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
        if (rank == 0)
            printf("step %d: %016" PRIx64 "\n", number, all);
    }
    for (int i = 0; i < TYPES; i++)
        MPI_Type_free(&types[i]);
    return MPI_Finalize();
}
