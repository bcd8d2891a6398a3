/* The MPI calls that pass through Sidewire, and what the preload and a layer tell each other.
 *
 * The preload knows no MPI: it sees a call as so many machine words, which holds because none of
 * these takes a floating-point argument or a struct. */
#ifndef SW_MPI_CALLS_H
#define SW_MPI_CALLS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* clang-format off */
#define BOTH_COUNTS(X, name, words) X(name, words) X(name##_c, words)

#define THREE_MODES(X, blocking, immediate, words, more, most)                                     \
    BOTH_COUNTS(X, blocking, words) BOTH_COUNTS(X, immediate, more)                                \
    BOTH_COUNTS(X, blocking##_init, most)

#define EACH_STANDARD_CALL(X)                                                                      \
    X(Init, 2) X(Init_thread, 4) X(Finalize, 0)                                                    \
    X(Alloc_mem, 3) X(Free_mem, 1) X(Type_free, 1) X(File_open, 5)                                 \
                                                                                                   \
    X(Comm_dup, 2) X(Comm_dup_with_info, 3) X(Comm_idup, 3) X(Comm_idup_with_info, 4)              \
    X(Comm_split, 4) X(Comm_split_type, 5) X(Comm_create, 3) X(Comm_create_group, 4)               \
    X(Comm_create_from_group, 5) X(Intercomm_merge, 3) X(Cart_create, 6) X(Cart_sub, 3)            \
    X(Graph_create, 6) X(Dist_graph_create, 9) X(Dist_graph_create_adjacent, 10)                   \
                                                                                                   \
    THREE_MODES(X, Send, Isend, 6, 7, 7) THREE_MODES(X, Ssend, Issend, 6, 7, 7)                    \
    THREE_MODES(X, Bsend, Ibsend, 6, 7, 7) THREE_MODES(X, Rsend, Irsend, 6, 7, 7)                  \
    THREE_MODES(X, Recv, Irecv, 7, 7, 7)                                                           \
    BOTH_COUNTS(X, Sendrecv, 12) BOTH_COUNTS(X, Isendrecv, 12)                                     \
    BOTH_COUNTS(X, Sendrecv_replace, 9) BOTH_COUNTS(X, Isendrecv_replace, 9)                       \
    X(Probe, 4) X(Iprobe, 5) X(Mprobe, 5) X(Improbe, 6)                                            \
    BOTH_COUNTS(X, Mrecv, 5) BOTH_COUNTS(X, Imrecv, 5)                                             \
                                                                                                   \
    X(Start, 1) X(Startall, 2) X(Cancel, 1) X(Request_free, 1)                                     \
    X(Wait, 2) X(Waitall, 3) X(Waitany, 4) X(Waitsome, 5)                                          \
    X(Test, 3) X(Testall, 4) X(Testany, 5) X(Testsome, 5)                                          \
    X(Request_get_status, 3) X(Request_get_status_all, 4) X(Request_get_status_any, 5)             \
    X(Request_get_status_some, 5)                                                                  \
                                                                                                   \
    X(Barrier, 1) X(Ibarrier, 2) X(Barrier_init, 3)                                                \
    THREE_MODES(X, Bcast, Ibcast, 5, 6, 7)                                                         \
    THREE_MODES(X, Gather, Igather, 8, 9, 10) THREE_MODES(X, Gatherv, Igatherv, 9, 10, 11)         \
    THREE_MODES(X, Scatter, Iscatter, 8, 9, 10) THREE_MODES(X, Scatterv, Iscatterv, 9, 10, 11)     \
    THREE_MODES(X, Allgather, Iallgather, 7, 8, 9)                                                 \
    THREE_MODES(X, Allgatherv, Iallgatherv, 8, 9, 10)                                              \
    THREE_MODES(X, Alltoall, Ialltoall, 7, 8, 9) THREE_MODES(X, Alltoallv, Ialltoallv, 9, 10, 11)  \
    THREE_MODES(X, Alltoallw, Ialltoallw, 9, 10, 11)                                               \
    THREE_MODES(X, Reduce, Ireduce, 7, 8, 9) THREE_MODES(X, Allreduce, Iallreduce, 6, 7, 8)        \
    THREE_MODES(X, Reduce_scatter, Ireduce_scatter, 6, 7, 8)                                       \
    THREE_MODES(X, Reduce_scatter_block, Ireduce_scatter_block, 6, 7, 8)                           \
    THREE_MODES(X, Scan, Iscan, 6, 7, 8) THREE_MODES(X, Exscan, Iexscan, 6, 7, 8)

/* Its name begins with MPIX_. */
#define EACH_EXTENSION(X) X(Comm_revoke, 1)

#define EACH_CALL(X) EACH_STANDARD_CALL(X) EACH_EXTENSION(X)
/* clang-format on */

#define CALL_NUMBER(name, words) CALL_##name,
typedef enum { EACH_CALL(CALL_NUMBER) CALL_COUNT } call_t;

typedef void (*function_t)(void);

/* A layer exports one of these as `sidewire_mpi`, and `sidewire_MPI_NAME` for each call. */
typedef struct {
    function_t native[CALL_COUNT]; /* the MPI's own, or NULL where it has none */
    const char *const *names;
    bool reports; /* and only then does the preload keep the rest */
    struct {
        atomic_uint_fast64_t count, ns;
    } spent[CALL_COUNT];
} binding_t;

#endif
