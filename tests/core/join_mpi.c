/* Run by test_mpirun.sh: joins over a communicator whose ranks are not the world's. */
#include "support/harness.h"

#include <sidewire/mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int world_rank;
    int rank;
    MPI_Comm reversed;
    harness_in_child();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &reversed);
    MPI_Comm_rank(reversed, &rank);

    sw_worker_t *worker;
    sw_domain_t *domain;
    sw_queue_t *queue;
    assert_ok(sw_worker_create(NULL, &worker));
    assert_ok(sw_domain_join_mpi(worker, reversed, &domain));
    assert_ok(sw_queue_create(worker, NULL, &queue));
    assert_int_equal(sw_domain_rank(domain), rank);

    uint32_t size = sw_domain_size(domain);
    int got = -1;
    assert_ok(sw_send(queue, sw_domain_peer(domain, (rank + 1) % size), 0, &rank, sizeof rank,
                      SW_QUIET, 0));
    assert_ok(sw_recv(queue, SW_PEER_ANY, 0, 0, &got, sizeof got, 0, 0));
    finish(queue);
    assert_int_equal(got, (rank + size - 1) % size);
    assert_ok(sw_domain_exchange(domain, NULL, NULL, 0));
    printf("rank %d of %u heard from rank %d\n", rank, size, got);
    sw_worker_destroy(worker);
    MPI_Finalize();
    return 0;
}
