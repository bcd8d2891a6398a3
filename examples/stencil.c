/* An MPI heat solver, run twice: on MPI alone, and with its halo exchange and its residual going
 * through Sidewire while it computes. The two must agree to the last bit.
 *
 *     mpirun -n 4 ./stencil [CELLS_A_SIDE [STEPS]]
 *
 * Each rank holds a band of rows, with a halo row above and below. The plate's top edge is hot.
 */
#include <math.h>
#include <sidewire/collective.h>
#include <sidewire/mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { HALO, RESIDUAL, KINDS }; /* cookies */
enum { TIMEOUT_MS = 60000 };

typedef struct {
    double *now, *next;
    double change, residual; /* the largest change in the last step: here, and anywhere */
} plate_t;

static int rank, ranks;
static int width, rows;
static int neighbours[2]; /* above and below, or MPI_PROC_NULL */

static sw_domain_t *domain;
static sw_queue_t *queue;
static int in_flight[KINDS];

static void require(bool holds, const char *problem)
{
    if (!holds) {
        fprintf(stderr, "stencil: rank %d: %s\n", rank, problem);
        MPI_Abort(MPI_COMM_WORLD, 1);
        exit(1);
    }
}

static void check(sw_status_t status)
{
    if (status != SW_OK)
        require(false, sw_error());
}

/* ---- The solver ---------------------------------------------------------------------------- */

static double *row(double *cells, int index)
{
    return cells + (size_t)index * (size_t)width;
}

static size_t band_cells(void)
{
    return (size_t)(rows + 2) * (size_t)width;
}

/* `memory` holds two bands of zeros. */
static plate_t heat_top_edge(double *memory)
{
    plate_t plate = {memory, memory + band_cells(), 0, 0};
    for (int x = 0; rank == 0 && x < width; x++)
        plate.now[x] = plate.next[x] = 100;
    return plate;
}

/* Computes rows `first` to `last`, and returns the largest change. */
static double relax(const plate_t *plate, int first, int last)
{
    double change = 0;
    for (int y = first; y <= last; y++) {
        const double *old = row(plate->now, y);
        double *cells = row(plate->next, y);
        for (int x = 1; x < width - 1; x++) {
            cells[x] = (old[x - 1] + old[x + 1] + old[x - width] + old[x + width]) / 4;
            double difference = fabs(cells[x] - old[x]);
            change = difference > change ? difference : change;
        }
    }
    return change;
}

static void advance(plate_t *plate, double change)
{
    double *old = plate->now;
    plate->now = plate->next;
    plate->next = old;
    plate->change = change;
}

static void solve_on_mpi(plate_t *plate, int steps)
{
    for (int step = 0; step < steps; step++) {
        for (int side = 0; side < 2; side++)
            MPI_Sendrecv(row(plate->now, side ? rows : 1), width, MPI_DOUBLE, neighbours[side], 0,
                         row(plate->now, side ? 0 : rows + 1), width, MPI_DOUBLE, neighbours[!side],
                         0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        advance(plate, relax(plate, 1, rows));
        MPI_Allreduce(&plate->change, &plate->residual, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
}

/* ---- The same through Sidewire ------------------------------------------------------------- */

static void wait_for(int kind)
{
    while (in_flight[kind] > 0) {
        sw_completion_t done;
        check(sw_wait(queue, TIMEOUT_MS, &done));
        check(done.status);
        in_flight[done.cookie]--;
    }
}

static void post_halos(const plate_t *plate)
{
    size_t bytes = (size_t)width * sizeof(double);
    for (int side = 0; side < 2; side++) {
        if (neighbours[side] == MPI_PROC_NULL)
            continue;
        sw_peer_t peer = sw_domain_peer(domain, (uint32_t)neighbours[side]);
        check(sw_recv(queue, peer, 0, SW_TAG_EXACT, row(plate->now, side ? rows + 1 : 0), bytes, 0,
                      HALO));
        check(sw_send(queue, peer, 0, row(plate->now, side ? rows : 1), bytes, 0, HALO));
        in_flight[HALO] += 2;
    }
}

static void solve_on_sidewire(plate_t *plate, int steps)
{
    for (int step = 0; step < steps; step++) {
        /* The inner rows need no halo. Meanwhile the halos move, and so does the last residual. */
        post_halos(plate);
        double change = relax(plate, 2, rows - 1);
        wait_for(HALO);
        change = fmax(change, fmax(relax(plate, 1, 1), relax(plate, rows, rows)));

        wait_for(RESIDUAL);
        advance(plate, change);
        check(sw_allreduce(queue, sw_team_all(domain), &plate->change, &plate->residual, 1,
                           SW_DOUBLE, SW_MAX, 0, RESIDUAL));
        in_flight[RESIDUAL]++;
    }
    wait_for(RESIDUAL);
}

static double time_ms(void (*solve)(plate_t *, int), plate_t *plate, int steps)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    solve(plate, steps);
    return (MPI_Wtime() - start) * 1e3;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long side = argc > 1 ? strtol(argv[1], NULL, 10) : 512;
    long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 1000;
    require(side >= ranks && side <= 100000 && steps > 0 && steps <= INT_MAX,
            "usage: stencil [CELLS_A_SIDE [STEPS]], with a row for each rank and 100000 at most");
    width = (int)side + 2;
    rows = (int)(side / ranks + (rank < side % ranks));
    neighbours[0] = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    neighbours[1] = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;

    sw_worker_t *worker;
    sw_region_t *region;
    sw_worker_options_t how = {.size = sizeof how};
    if (!getenv("SIDEWIRE_WORKER")) /* which can choose another placement */
        how.placement = SW_WORKER_ADAPTIVE;
    check(sw_worker_create(&how, &worker));
    check(sw_domain_join_mpi(worker, MPI_COMM_WORLD, &domain));
    check(sw_queue_create(worker, NULL, &queue));
    check(sw_region_alloc(worker, 2 * band_cells() * sizeof(double), NULL, &region));
    double *memory = calloc(2 * band_cells(), sizeof *memory);
    require(memory, "out of memory");

    plate_t plain = heat_top_edge(memory);
    plate_t offloaded = heat_top_edge(sw_region_address(region));
    double plain_ms = time_ms(solve_on_mpi, &plain, (int)steps);
    double offloaded_ms = time_ms(solve_on_sidewire, &offloaded, (int)steps);

    int same = plain.residual == offloaded.residual &&
               memcmp(row(plain.now, 1), row(offloaded.now, 1),
                      (size_t)rows * (size_t)width * sizeof(double)) == 0;
    MPI_Allreduce(MPI_IN_PLACE, &same, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%ld steps on %d ranks, residual %g: MPI %.1f ms, Sidewire %.1f ms, results %s\n",
               steps, ranks, offloaded.residual, plain_ms, offloaded_ms,
               same ? "identical" : "DIFFER");
    free(memory);
    sw_worker_destroy(worker);
    MPI_Finalize();
    return !same;
}
