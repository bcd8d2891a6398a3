/* What SIDEWIRE_MPI_REPORT=1 prints: rank 0's calls, and where its time went. */
#include "base/clock.h"
#include "layer.h"

#include <inttypes.h>
#include <stdio.h>

enum { LONGEST_CALLS = 8 };

static atomic_uint_fast64_t call_counts[1 + REASON_COUNT]; /* offloaded, and for each reason */
static uint64_t started;

void report_start(void)
{
    for (size_t i = 0; i < sw_count(call_counts); i++)
        call_counts[i] = 0;
    started = sw_now();
}

void report_call(int reason, MPI_Comm comm)
{
    int inter = false;
    int size = 0;
    if (reason == FOR_COMMUNICATOR && comm != MPI_COMM_NULL &&
        PMPI_Comm_test_inter(comm, &inter) == MPI_SUCCESS)
        PMPI_Comm_size(comm, &size);
    call_counts[-(inter ? FOR_INTERCOMMUNICATOR : size == 1 ? FOR_ONE_RANK : reason)]++;
}

static int by_time(const void *a, const void *b)
{
    uint64_t first = sidewire_mpi.spent[*(const call_t *)a].ns;
    uint64_t second = sidewire_mpi.spent[*(const call_t *)b].ns;
    return (first < second) - (first > second);
}

static void print_times(void)
{
    call_t calls[CALL_COUNT];
    size_t count = 0;
    uint64_t inside = 0;
    for (call_t call = 0; call < CALL_COUNT; call++) {
        if (call != CALL_Init && call != CALL_Init_thread && sidewire_mpi.spent[call].count > 0) {
            calls[count++] = call;
            inside += sidewire_mpi.spent[call].ns;
        }
    }
    qsort(calls, count, sizeof *calls, by_time);
    double whole = (double)(sw_now() - started);
    fprintf(stderr, "sidewire mpi: %.3f s in MPI, %.1f%% of %.3f s\n", (double)inside / 1e9,
            100 * (double)inside / whole, whole / 1e9);
    for (size_t i = 0; i < sw_min(count, LONGEST_CALLS); i++)
        fprintf(stderr, "sidewire mpi:   %9.3f s in %" PRIuFAST64 " of %s\n",
                (double)sidewire_mpi.spent[calls[i]].ns / 1e9, sidewire_mpi.spent[calls[i]].count,
                sidewire_mpi.names[calls[i]]);
}

void report_print(const char *restriction)
{
    static const char *const reasons[1 + REASON_COUNT] = {
        [-FOR_COMMUNICATOR] = "on communicators that stay with the MPI",
        [-FOR_ONE_RANK] = "on communicators of one rank",
        [-FOR_INTERCOMMUNICATOR] = "on intercommunicators",
        [-FOR_REDUCTION] = "with a reduction or a type that Sidewire lacks",
        [-FOR_ARGUMENT] = "with a bad argument, or probing MPI_PROC_NULL",
        [-FOR_LIMIT] = "past the limit on persistent collectives"};
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != 0)
        return;
    uint64_t native = 0;
    for (size_t i = 1; i < sw_count(call_counts); i++)
        native += call_counts[i];
    fprintf(stderr, "sidewire mpi: rank 0's calls: offloaded %" PRIuFAST64 ", native %" PRIu64 "\n",
            call_counts[0], native);
    for (size_t i = 1; i < sw_count(call_counts); i++)
        if (call_counts[i] > 0)
            fprintf(stderr, "sidewire mpi:   %" PRIuFAST64 " %s\n", call_counts[i], reasons[i]);
    if (restriction)
        fprintf(stderr, "sidewire mpi:   because %s\n", restriction);
    print_times();
}
