/* Legal MPI programs that an interposer can get wrong, for two ranks. Each passes on an MPI alone.
 */
#include "check.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5
#include <mpi-ext.h>
#define REVOKES
#endif

#define WORLD MPI_COMM_WORLD

enum { LARGE = 1 << 20, MANY = 20000 };

static int me, other;
static int numbers[LARGE], more[LARGE];
static MPI_Request requests[MANY];

static int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

static MPI_Datatype every_other(int count)
{
    MPI_Datatype type;
    MPI_Type_vector(count, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

/* An intercommunicator always stays with the MPI. */
static MPI_Comm bridge(void)
{
    MPI_Comm inter;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, other, 77, &inter);
    return inter;
}

static void a_probe_keeps_the_order(void)
{
    MPI_Status status;
    for (int tag = 1; me == 1 && tag <= 2; tag++)
        MPI_Send(numbers, tag, MPI_INT, 0, tag, WORLD);
    if (me == 1)
        return;
    MPI_Probe(1, 2, WORLD, &status);
    CHECK(count_of(&status, MPI_INT) == 2);
    for (int tag = 1; tag <= 2; tag++) {
        MPI_Recv(numbers, 2, MPI_INT, 1, MPI_ANY_TAG, WORLD, &status);
        CHECK(status.MPI_TAG == tag);
    }
}

/* However fast and in whatever pattern a program polls, each kind of test comes true. */
static void polling_starves_nothing(void)
{
    for (int way = 0; way < 5; way++) {
        int done = false;
        int index;
        if (way < 4)
            MPI_Irecv(numbers, 1, MPI_INT, other, 1, WORLD, requests);
        for (int turn = 0; !done; turn++) {
            if (me == 0 && turn == 100)
                MPI_Send(&me, 1, MPI_INT, other, 1, WORLD);
            MPI_Iprobe(other, 2, WORLD, &done, MPI_STATUS_IGNORE);
            CHECK(!done);
            if (way == 0)
                MPI_Test(requests, &done, MPI_STATUS_IGNORE);
            else if (way == 1)
                MPI_Testall(1, requests, &done, MPI_STATUSES_IGNORE);
            else if (way == 2)
                MPI_Testany(1, requests, &index, &done, MPI_STATUS_IGNORE);
            else if (way == 3)
                MPI_Testsome(1, requests, &done, &index, MPI_STATUSES_IGNORE);
            else
                MPI_Iprobe(other, 1, WORLD, &done, MPI_STATUS_IGNORE);
        }
        if (way == 4)
            MPI_Recv(numbers, 1, MPI_INT, other, 1, WORLD, MPI_STATUS_IGNORE);
        if (me == 1)
            MPI_Send(&me, 1, MPI_INT, other, 1, WORLD);
    }
}

static void a_test_does_not_starve_the_probe_behind_it(void)
{
    MPI_Irecv(numbers, 1, MPI_INT, other, 2, WORLD, requests);
    for (int turn = 0, found = false; !found; turn++) {
        if (me == 0 && turn == 50)
            MPI_Send(&me, 1, MPI_INT, other, 1, WORLD);
        for (double end = MPI_Wtime() + 5e-6; MPI_Wtime() < end;)
            ;
        MPI_Test(requests, &found, MPI_STATUS_IGNORE);
        MPI_Iprobe(other, 1, WORLD, &found, MPI_STATUS_IGNORE);
    }
    MPI_Recv(more, 1, MPI_INT, other, 1, WORLD, MPI_STATUS_IGNORE);
    if (me == 1)
        MPI_Send(&me, 1, MPI_INT, other, 1, WORLD);
    MPI_Send(&me, 1, MPI_INT, other, 2, WORLD);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void sends_finish_while_the_receiver_is_in_the_mpi(void)
{
    MPI_Comm inter = bridge();
    for (int count = 1; count <= LARGE; count += LARGE - 1) {
        numbers[count - 1] = me;
        if (me == 1)
            MPI_Ssend(numbers, count, MPI_INT, 0, 1, WORLD);
        else
            MPI_Irecv(numbers, count, MPI_INT, 1, 1, WORLD, requests);
        MPI_Barrier(inter);
        if (me == 0)
            MPI_Wait(requests, MPI_STATUS_IGNORE);
        CHECK(numbers[count - 1] == 1);
    }
    MPI_Comm_free(&inter);
}

static void the_mpi_moves_while_the_receiver_is_in_sidewire(void)
{
    MPI_Comm inter = bridge();
    numbers[LARGE - 1] = me;
    if (me == 1) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Ssend(numbers, LARGE, MPI_INT, 0, 1, inter);
        MPI_Send(NULL, 0, MPI_INT, 0, 1, WORLD);
    } else {
        MPI_Irecv(numbers, LARGE, MPI_INT, 0, 1, inter, requests);
        MPI_Sendrecv(NULL, 0, MPI_INT, 1, 1, NULL, 0, MPI_INT, 1, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
    }
    CHECK(numbers[LARGE - 1] == 1);
    MPI_Comm_free(&inter);
}

static void a_synchronous_send_waits(void)
{
    int done;
    MPI_Issend(&me, 1, MPI_INT, other, 1, WORLD, requests);
    MPI_Probe(other, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_Test(requests, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Barrier(WORLD);
    MPI_Recv(numbers, 1, MPI_INT, other, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
}

/* Each MPI buffers this much, and many programs count on it. */
static void small_sends_need_no_receive_yet(void)
{
    int *memory;
    MPI_Alloc_mem(4000, MPI_INFO_NULL, &memory);
    memory[999] = me;
    MPI_Send(memory, 1000, MPI_INT, other, 1, WORLD);
    MPI_Recv(numbers, 1000, MPI_INT, other, 1, WORLD, MPI_STATUS_IGNORE);
    CHECK(numbers[999] == other);
    MPI_Free_mem(memory);
}

static void many_receives_block_no_send(void)
{
    for (int i = 0; i < MANY; i++)
        MPI_Irecv(numbers + i, 1, MPI_INT, other, 1, WORLD, requests + i);
    for (int i = 0; i < MANY; i++)
        MPI_Send(&i, 1, MPI_INT, other, 1, WORLD);
    MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MANY; i++)
        CHECK(numbers[i] == i);
}

static void any_source_includes_oneself(void)
{
    MPI_Status status;
    MPI_Irecv(numbers, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, requests);
    MPI_Send(&me, 1, MPI_INT, me, 1, WORLD);
    MPI_Wait(requests, &status);
    CHECK(status.MPI_SOURCE == me && numbers[0] == me);
}

static void requests_of_both_kinds_mix(void)
{
    enum { REQUESTS = 5 };
    static const int three[] = {1, 2, 3};
    MPI_Comm inter = bridge();
    for (int way = 0; way < 3; way++) {
        MPI_Datatype type = every_other(3);
        MPI_Status statuses[REQUESTS];
        memset(numbers, 0, 5 * sizeof(int));
        MPI_Irecv(numbers, 1, type, other, 1, WORLD, requests);
        MPI_Type_free(&type);
        MPI_Ibarrier(inter, requests + 1);
        MPI_Isend(three, 3, MPI_INT, other, 1, WORLD, requests + 2);
        requests[3] = MPI_REQUEST_NULL;
        MPI_Recv_init(more, 1, MPI_INT, other, 2, WORLD, requests + 4);
        int indexes[REQUESTS];
        int seen = 0;
        for (int count = 0; count != MPI_UNDEFINED && way > 0;) {
            if (way == 1)
                MPI_Waitany(REQUESTS, requests, &count, statuses);
            else
                MPI_Waitsome(REQUESTS, requests, &count, indexes, statuses);
            seen += count == MPI_UNDEFINED ? 0 : way == 1 ? 1 : count;
        }
        MPI_Waitall(REQUESTS, requests, statuses);
        CHECK(way > 0 ? seen == 3
                      : statuses->MPI_SOURCE == other && count_of(statuses, MPI_INT) == 3);
        CHECK(statuses[4].MPI_SOURCE == MPI_ANY_SOURCE && requests[0] == MPI_REQUEST_NULL);
        CHECK(numbers[1] == 0 && numbers[4] == 3);
        MPI_Request_free(requests + 4);
    }
    MPI_Comm_free(&inter);
}

static void a_short_message_fills_part_of_an_element(void)
{
    MPI_Datatype type = every_other(4);
    MPI_Status status;
    int got[7] = {0, 0, 0, 0, 0, 0, 9};
    int elements;
    MPI_Sendrecv((int[]){1, 2, 3}, 3, MPI_INT, other, 1, got, 1, type, other, 1, WORLD, &status);
    MPI_Get_elements(&status, type, &elements);
    CHECK(elements == 3 && count_of(&status, type) == MPI_UNDEFINED);
    CHECK(memcmp(got, (int[]){1, 0, 2, 0, 3, 0, 9}, sizeof got) == 0);
    MPI_Type_free(&type);
}

static void absolute_addresses_work(void)
{
    int first = me;
    int second = me + 10;
    int got[2];
    MPI_Aint addresses[2];
    MPI_Datatype type;
    MPI_Get_address(&first, &addresses[0]);
    MPI_Get_address(&second, &addresses[1]);
    MPI_Type_create_hindexed_block(2, 1, addresses, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv(MPI_BOTTOM, 1, type, other, 1, got, 2, MPI_INT, other, 1, WORLD,
                 MPI_STATUS_IGNORE);
    CHECK(got[0] == other && got[1] == other + 10);
    MPI_Type_free(&type);
}

/* The standard forbids this one, but every MPI allows it. */
static void received_blocks_may_overlap(void)
{
    int got = 0;
    MPI_Allgatherv(&(int){7}, 1, MPI_INT, &got, (int[]){1, 1}, (int[]){0, 0}, MPI_INT, WORLD);
    CHECK(got == 7);
}

/* And this one, which many programs rely on. */
static void uneven_blocks_need_not_fill_their_room(void)
{
    static const int sent[] = {1, 2, 3, 4};
    MPI_Datatype type = every_other(4);
    for (int strided = 0; strided < 2; strided++) {
        int got[8] = {0};
        MPI_Scatterv(sent, (int[]){1, 2}, (int[]){0, 2}, MPI_INT, got, strided ? 1 : 8,
                     strided ? type : MPI_INT, 0, WORLD);
        CHECK(got[0] == 1 + 2 * me && got[1 + strided] == 4 * me && got[4] == 0 && got[6] == 0);
    }
    int got[8] = {0};
    MPI_Gatherv(sent, 1 + me, MPI_INT, got, (int[]){4, 4}, (int[]){0, 4}, MPI_INT, 0, WORLD);
    CHECK(me == 1 || memcmp(got, (int[]){1, 0, 0, 0, 1, 2, 0, 0}, sizeof got) == 0);
    MPI_Type_free(&type);
}

/* And this one, which mpi4py relies on. */
static void a_barrier_may_pass_a_nonblocking_collective(void)
{
    int sum = 1;
    if (me == 1)
        MPI_Barrier(WORLD);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD, requests);
    if (me == 0)
        MPI_Barrier(WORLD);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    CHECK(sum == 2);
}

/* The root joins the gather only once the other rank has left it, as MPIs allow for short blocks.
 */
static void wildcards_miss_the_blocks_of_a_collective(void)
{
    static const int counts[] = {1, 1};
    static const int offsets[] = {1, 0};
    int got[2] = {0};
    int found = false;
    MPI_Status status;
    if (me == 0) {
        MPI_Recv(numbers, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
        CHECK(status.MPI_TAG == 6 && !found);
    }
    MPI_Gatherv(&(int){me + 5}, 1, MPI_INT, got, counts, offsets, MPI_INT, 0, WORLD);
    if (me == 1)
        MPI_Send(&me, 1, MPI_INT, 0, 6, WORLD);
    CHECK(me == 1 || (got[0] == 6 && got[1] == 5));
}

static void persistent_collectives_start_in_any_order(void)
{
#if MPI_VERSION >= 4
    int values[2];
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &(int){0});
    int first = strstr(version, "Intel") ? 0 : me; /* which gets this wrong by itself */
    for (int i = 0; i < 2; i++)
        MPI_Allreduce_init(MPI_IN_PLACE, values + i, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL,
                           requests + i);
    for (int turn = 1; turn < 3; turn++) {
        values[0] = turn, values[1] = 10 * turn;
        MPI_Start(requests + first);
        MPI_Start(requests + 1 - first);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK(values[0] == 2 * turn && values[1] == 20 * turn);
    }
    for (int i = 0; i < 2; i++)
        MPI_Request_free(requests + i);
#endif
}

static int count_team_segments(void)
{
    char line[512];
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    while (fgets(line, sizeof line, maps))
        count += strstr(line, "sidewire-team") != NULL;
    fclose(maps);
    return count;
}

static void add_up_ranks(MPI_Comm comm)
{
    int rank;
    int ranks[2];
    MPI_Comm_rank(comm, &rank);
    MPI_Allgather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, comm);
    MPI_Iallreduce(MPI_IN_PLACE, ranks, 2, MPI_INT, MPI_SUM, comm, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    CHECK(ranks[0] == 0 && ranks[1] == 2);
}

/* A request keeps its communicator alive, so the ranks come to have different ones to spare. */
static void a_communicator_takes_over_the_teams_of_a_freed_one(void)
{
    MPI_Comm comm;
    for (int turn = 0; turn < 40; turn++) {
        MPI_Comm_split(WORLD, 0, turn % 3 ? me : other, &comm);
        add_up_ranks(comm);
        if (turn % 5 == 0 && me == turn % 2)
            MPI_Recv_init(numbers, 1, MPI_INT, 0, 1, comm, requests + 1);
        MPI_Comm_free(&comm);
        if (turn % 5 == 3 && me == (turn - 3) % 2)
            MPI_Request_free(requests + 1);
    }
    for (int turn = 0; turn < 12; turn++) {
        MPI_Comm_dup(WORLD, &comm);
        int at_first = count_team_segments();
        add_up_ranks(comm);
        CHECK(turn < 11 || count_team_segments() <= at_first);
        MPI_Comm_free(&comm);
    }
}

/* Long enough to reuse the memory that they are packed in. One subarray is dense. */
static void planes_of_an_array_travel(void)
{
    static const int sizes[] = {4, 512, 512};
    static const int planes[][3] = {{1, 512, 512}, {4, 512, 64}, {2, 512, 256}, {4, 512, 48}};
    for (int turn = 0; turn < 2 * COUNT(planes); turn++) {
        const int *plane = planes[turn % COUNT(planes)];
        int start = 4 - plane[0];
        MPI_Datatype type;
        MPI_Type_create_subarray(3, sizes, plane, (int[]){start, 0, 0}, MPI_ORDER_C, MPI_INT,
                                 &type);
        MPI_Type_commit(&type);
        for (int i = 0; i < LARGE; i++)
            numbers[i] = i + turn, more[i] = -1;
        MPI_Sendrecv(numbers, 1, type, other, 1, more, 1, type, other, 1, WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < LARGE; i++)
            CHECK(more[i] == (i >> 18 >= start && i % 512 < plane[2] ? i + turn : -1));
        MPI_Type_free(&type);
    }
}

static void a_receive_can_be_canceled(void)
{
    MPI_Status status;
    int canceled;
    MPI_Irecv(numbers, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, requests);
    MPI_Cancel(requests);
    MPI_Wait(requests, &status);
    MPI_Test_cancelled(&status, &canceled);
    CHECK(canceled);
}

static void canceling_a_send_to_oneself_is_decided_at_once(void)
{
    MPI_Status status;
    int done;
    int canceled = false;
    MPI_Issend(&me, 1, MPI_INT, me, 1, WORLD, requests);
    MPI_Cancel(requests);
    MPI_Request_get_status(requests[0], &done, &status);
    if (done)
        MPI_Test_cancelled(&status, &canceled);
    if (!canceled)
        MPI_Recv(numbers, 1, MPI_INT, me, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static int handled;

static void count_error(MPI_Comm *comm, int *error, ...)
{
    (void)comm, (void)error;
    handled++;
}

static int class_of(int error)
{
    MPI_Error_class(error, &error);
    return error;
}

static void make_errors(MPI_Comm comm)
{
    MPI_Status statuses[2];
    CHECK(class_of(MPI_Send(numbers, 1, MPI_INT, 2, 1, comm)) == MPI_ERR_RANK);
    CHECK(class_of(MPI_Send(numbers, 1, MPI_INT, other, -5, comm)) == MPI_ERR_TAG);
    CHECK(class_of(MPI_Send(numbers, 1, MPI_DATATYPE_NULL, other, 1, comm)) == MPI_ERR_TYPE);
    CHECK(class_of(MPI_Bcast(numbers, 1, MPI_INT, 2, comm)) == MPI_ERR_ROOT);
    CHECK(class_of(MPI_Allreduce(numbers, more, 1, MPI_FLOAT, MPI_BOR, comm)) == MPI_ERR_OP);
    MPI_Send(numbers, 2, MPI_INT, other, 1, comm);
    CHECK(class_of(MPI_Recv(more, 1, MPI_INT, other, 1, comm, statuses)) == MPI_ERR_TRUNCATE);
    MPI_Send(numbers, 2, MPI_INT, other, 1, comm);
    MPI_Irecv(more, 1, MPI_INT, other, 1, comm, requests + 1);
    requests[0] = MPI_REQUEST_NULL;
    int error = MPI_SUCCESS;
    for (int done = false; !done && error == MPI_SUCCESS;)
        error = MPI_Testall(2, requests, &done, statuses);
    CHECK(class_of(error) == MPI_ERR_IN_STATUS);
    CHECK(class_of(statuses[1].MPI_ERROR) == MPI_ERR_TRUNCATE && handled == 8);
}

static void errors_reach_the_programs_handler(void)
{
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Comm_dup(WORLD, &comm);
    /* An MPI may be built to check nothing. */
    if (MPI_Iprobe(other, -5, comm, &(int){0}, MPI_STATUS_IGNORE) != MPI_SUCCESS)
        make_errors(comm);
    MPI_Comm_free(&comm);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
}

#ifdef REVOKES
static void a_revoked_communicator_fails_its_calls(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Barrier(comm);
    MPI_Barrier(WORLD);
    MPIX_Comm_revoke(comm);
    CHECK(class_of(MPI_Barrier(comm)) == MPIX_ERR_REVOKED);
    CHECK(class_of(MPI_Send(numbers, 1, MPI_INT, other, 1, comm)) == MPIX_ERR_REVOKED);
    MPI_Comm_free(&comm);
}
#endif

/* The standard does not promise it, but mpi4py's tests rely on it. */
static void a_barrier_delivers_the_end_of_an_epoch(void)
{
    MPI_Win window;
    MPI_Group world;
    MPI_Group peer;
    int ended = true;
    MPI_Win_create(numbers, sizeof(int), 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &other, &peer);
    if (me == 0) {
        MPI_Win_start(peer, 0, window);
        MPI_Win_complete(window);
    } else {
        MPI_Win_post(peer, 0, window);
    }
    MPI_Barrier(WORLD);
    if (me == 1)
        MPI_Win_test(window, &ended);
    /* An MPI alone may be unlucky in the order in which it polls. */
    const char *preload = getenv("LD_PRELOAD");
    CHECK(ended || !preload || !strstr(preload, "libsidewire-mpi"));
    if (!ended)
        MPI_Win_wait(window);
    MPI_Group_free(&peer);
    MPI_Group_free(&world);
    MPI_Win_free(&window);
}

static void windows_and_files_still_work(void)
{
    MPI_Win window;
    int *word;
    MPI_Win_allocate(64, sizeof(int), MPI_INFO_NULL, WORLD, &word, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&me, 1, MPI_INT, other, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    CHECK(*word == other);
    MPI_Win_free(&window);

    MPI_File file;
    CHECK(MPI_File_open(WORLD, "cases.data",
                        MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                        &file) == MPI_SUCCESS);
    MPI_File_write_at_all(file, me * 4L, &me, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_read_at_all(file, other * 4L, numbers, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(numbers[0] == other);
    MPI_File_close(&file);
}

static void *converse(void *argument)
{
    MPI_Comm comm;
    MPI_Comm_dup(*(MPI_Comm *)argument, &comm);
    for (int i = 0; i < 50; i++) {
        int got;
        MPI_Sendrecv(&i, 1, MPI_INT, other, 1, &got, 1, MPI_INT, other, 1, comm, MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &got, 1, MPI_INT, MPI_SUM, comm);
        CHECK(got == 2 * i);
    }
    MPI_Comm_free(&comm);
    return NULL;
}

static void threads_call_at_once(void)
{
    pthread_t threads[3];
    MPI_Comm comms[COUNT(threads)];
    for (int i = 0; i < COUNT(threads); i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        CHECK(pthread_create(&threads[i], NULL, converse, &comms[i]) == 0);
    }
    for (int i = 0; i < COUNT(threads); i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
}

static void wait_sees_only_the_programs_children(void)
{
    if (fork() == 0)
        _exit(0);
    int children = 0;
    while (wait(NULL) > 0)
        children++;
    CHECK(children == 1);
}

/* Its message was sent before MPI_Finalize began. */
static int receive_while_finalizing(MPI_Comm comm, int key, void *value, void *context)
{
    (void)comm, (void)key, (void)value, (void)context;
    MPI_Recv(numbers, 1, MPI_INT, other, 9, WORLD, MPI_STATUS_IGNORE);
    if (me == 0 && numbers[0] == other)
        puts("finished");
    return MPI_SUCCESS;
}

int main(int argc, char **argv)
{
    static void (*const cases[])(void) = {a_probe_keeps_the_order,
                                          polling_starves_nothing,
                                          a_test_does_not_starve_the_probe_behind_it,
                                          sends_finish_while_the_receiver_is_in_the_mpi,
                                          the_mpi_moves_while_the_receiver_is_in_sidewire,
                                          a_synchronous_send_waits,
                                          small_sends_need_no_receive_yet,
                                          many_receives_block_no_send,
                                          any_source_includes_oneself,
                                          requests_of_both_kinds_mix,
                                          a_short_message_fills_part_of_an_element,
                                          absolute_addresses_work,
                                          received_blocks_may_overlap,
                                          uneven_blocks_need_not_fill_their_room,
                                          a_barrier_may_pass_a_nonblocking_collective,
                                          wildcards_miss_the_blocks_of_a_collective,
                                          persistent_collectives_start_in_any_order,
                                          a_communicator_takes_over_the_teams_of_a_freed_one,
                                          planes_of_an_array_travel,
                                          a_receive_can_be_canceled,
                                          canceling_a_send_to_oneself_is_decided_at_once,
                                          errors_reach_the_programs_handler,
#ifdef REVOKES
                                          a_revoked_communicator_fails_its_calls,
#endif
                                          a_barrier_delivers_the_end_of_an_epoch,
                                          windows_and_files_still_work,
                                          threads_call_at_once,
                                          wait_sees_only_the_programs_children};
    int level;
    int keyval;
    /* The layer takes other paths for a program with threads. */
    int wanted = getenv("ONE_THREAD") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE;
    MPI_Init_thread(&argc, &argv, wanted, &level);
    CHECK(level >= wanted);
    MPI_Comm_rank(WORLD, &me);
    other = 1 - me;
    if (argc > 1) /* for `sidewire ps` to find */
        MPI_Recv(numbers, 1, MPI_INT, other, 4321, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT(cases); i++) {
        if (me == 0)
            fprintf(stderr, "case %d\n", i);
        if (cases[i] != threads_call_at_once || level == MPI_THREAD_MULTIPLE)
            cases[i]();
        MPI_Barrier(WORLD);
    }
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, receive_while_finalizing, &keyval, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
    MPI_Send(&me, 1, MPI_INT, other, 9, WORLD);
    return MPI_Finalize();
}
