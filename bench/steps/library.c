/* Buffers and communication, from MPI or from Sidewire. */
#include <dlfcn.h>
#include <sidewire/collective.h>
#include <sidewire/mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* Last, since its globals have the names of locals in sidewire/mpi.h. */
#include "steps.h"

enum { TIMEOUT_MS = 30000 };

static sw_worker_t *worker;
static sw_queue_t *queue;
static sw_team_t team;
static unsigned flags; /* of collectives */
static MPI_Request requests[WINDOW];
static MPI_Status statuses[WINDOW];
static int posted;

void require(bool holds, const char *problem)
{
    if (!holds) {
        fprintf(stderr, "steps: rank %d: %s\n", rank, problem);
        exit(1);
    }
}

static void check(sw_status_t status)
{
    if (status != SW_OK)
        require(false, sw_error());
}

void start_sidewire(const char *worker_cpus, bool relaxed)
{
    flags = relaxed ? SW_FIXED_ORDER | SW_NO_AGREEMENT : 0;
    sw_domain_t *domain;
    sw_worker_options_t options = {.size = sizeof options, .cpus = worker_cpus};
    check(sw_worker_create(&options, &worker));
    check(sw_domain_join_mpi(worker, MPI_COMM_WORLD, &domain));
    check(sw_queue_create(worker, NULL, &queue));
    team = sw_team_all(domain);
}

void stop_sidewire(void)
{
    sw_worker_destroy(worker);
}

bool uses_sidewire(void)
{
    return queue != NULL;
}

float *make_buffer(const char *memory, size_t bytes)
{
    void *buffer = NULL;
    if (strcmp(memory, "region") == 0) {
        sw_region_t *region;
        check(sw_region_alloc(worker, bytes, NULL, &region));
        buffer = sw_region_address(region);
    } else if (strcmp(memory, "heap") == 0) {
        /* Looked up, so that one program can compare releases from before the heap too. */
        sw_status_t (*allocate)(size_t, size_t, void **);
        *(void **)&allocate = dlsym(RTLD_DEFAULT, "sw_heap_alloc");
        require(allocate, "this Sidewire has no shared heap");
        check(allocate(bytes, 0, &buffer));
    } else {
        buffer = malloc(bytes);
    }
    require(buffer, "out of memory");
    return memset(buffer, 0, bytes);
}

void post_receive(float *buffer, int count, int from)
{
    if (queue)
        check(sw_recv(queue, team.first + (sw_peer_t)from, 0, SW_TAG_EXACT, buffer,
                      (size_t)count * sizeof *buffer, 0, 0));
    else
        MPI_Irecv(buffer, count, MPI_FLOAT, from, 0, MPI_COMM_WORLD, &requests[posted]);
    posted++;
}

void post_send(const float *buffer, int count, int to)
{
    if (queue)
        check(sw_send(queue, team.first + (sw_peer_t)to, 0, buffer, (size_t)count * sizeof *buffer,
                      0, 0));
    else
        MPI_Isend(buffer, count, MPI_FLOAT, to, 0, MPI_COMM_WORLD, &requests[posted]);
    posted++;
}

static sw_status_t post_to_sidewire(const cell_t *cell)
{
    size_t count = (size_t)cell->count;
    size_t block = (size_t)block_of(cell);
    switch (cell->operation) {
    case ALLREDUCE:
        return sw_allreduce(queue, team, out, in, count, SW_FLOAT, SW_SUM, flags, 0);
    case ALLTOALL:
        return sw_alltoall(queue, team, out, in, block, SW_FLOAT, flags, 0);
    case ALLGATHER:
        return sw_allgather(queue, team, out, in, block, SW_FLOAT, flags, 0);
    default:
        return sw_broadcast(queue, team, rank == 0 ? out : in, count, SW_FLOAT, 0, flags, 0);
    }
}

static int post_to_mpi(const cell_t *cell, MPI_Request *request)
{
    int block = block_of(cell);
    switch (cell->operation) {
    case ALLREDUCE:
        return MPI_Iallreduce(out, in, cell->count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, request);
    case ALLTOALL:
        return MPI_Ialltoall(out, block, MPI_FLOAT, in, block, MPI_FLOAT, MPI_COMM_WORLD, request);
    case ALLGATHER:
        return MPI_Iallgather(out, block, MPI_FLOAT, in, block, MPI_FLOAT, MPI_COMM_WORLD, request);
    default:
        return MPI_Ibcast(rank == 0 ? out : in, cell->count, MPI_FLOAT, 0, MPI_COMM_WORLD, request);
    }
}

void post(const cell_t *cell)
{
    if (cell->operation == EXCHANGE) {
        post_receive(in, cell->count, rank ^ 1);
        post_send(out, cell->count, rank ^ 1);
        return;
    }
    if (queue)
        check(post_to_sidewire(cell));
    else
        post_to_mpi(cell, &requests[posted]);
    posted++;
}

void wait_for_all(void)
{
    if (!queue)
        MPI_Waitall(posted, requests, statuses);
    for (sw_completion_t done; queue && posted > 0; posted--) {
        check(sw_wait(queue, TIMEOUT_MS, &done));
        check(done.status);
    }
    posted = 0;
}

void receive(float *buffer, int count, int from)
{
    if (queue) {
        post_receive(buffer, count, from);
        wait_for_all();
    } else {
        MPI_Recv(buffer, count, MPI_FLOAT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

void transmit(const float *buffer, int count, int to)
{
    if (queue) {
        post_send(buffer, count, to);
        wait_for_all();
    } else {
        MPI_Send(buffer, count, MPI_FLOAT, to, 0, MPI_COMM_WORLD);
    }
}

void communicate(const cell_t *cell)
{
    int count = cell->count;
    if (queue) {
        post(cell);
        wait_for_all();
    } else if (cell->operation == EXCHANGE) {
        MPI_Sendrecv(out, count, MPI_FLOAT, rank ^ 1, 0, in, count, MPI_FLOAT, rank ^ 1, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (cell->operation == ALLREDUCE) {
        MPI_Allreduce(out, in, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    } else if (cell->operation == ALLTOALL) {
        MPI_Alltoall(out, block_of(cell), MPI_FLOAT, in, block_of(cell), MPI_FLOAT, MPI_COMM_WORLD);
    } else if (cell->operation == ALLGATHER) {
        MPI_Allgather(out, block_of(cell), MPI_FLOAT, in, block_of(cell), MPI_FLOAT,
                      MPI_COMM_WORLD);
    } else {
        MPI_Bcast(rank == 0 ? out : in, count, MPI_FLOAT, 0, MPI_COMM_WORLD);
    }
}
