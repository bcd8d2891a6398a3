/* A rank of test_launched.sh. It joins through PMIx, or with an argument through MPI, and says how
 * its link to the other rank is protected. */
#include "support/harness.h"

#include <sidewire/mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    harness_in_child();
    bool by_mpi = argc > 1;
    if (by_mpi)
        MPI_Init(&argc, &argv);
    sw_worker_t *worker;
    sw_domain_t *domain;
    sw_queue_t *queue;
    assert_ok(sw_worker_create(NULL, &worker));
    assert_ok(by_mpi ? sw_domain_join_mpi(worker, MPI_COMM_WORLD, &domain)
                     : sw_domain_join(worker, NULL, &domain));
    assert_ok(sw_queue_create(worker, NULL, &queue));
    assert_int_equal(sw_domain_size(domain), 2);

    /* More than may be sent before the TLS handshake ends. */
    static uint8_t sent[100000];
    static uint8_t got[sizeof sent];
    uint32_t rank = sw_domain_rank(domain);
    sw_peer_t other = sw_domain_peer(domain, !rank);
    fill_pattern(sent, sizeof sent, rank);
    assert_ok(sw_recv(queue, other, 0, 0, got, sizeof got, 0, 0));
    assert_ok(sw_send(queue, other, 0, sent, sizeof sent, 0, 0));
    finish(queue);
    finish(queue);
    assert_true(has_pattern(got, sizeof got, !rank));

    sw_peer_info_t info = {.size = sizeof info};
    assert_ok(sw_peer_query(worker, other, &info));
    printf("rank %u: %s, %s.\n", rank, info.transport, info.encrypted ? "encrypted" : "plain");
    assert_ok(sw_domain_exchange(domain, NULL, NULL, 0));
    sw_worker_destroy(worker);
    if (by_mpi)
        MPI_Finalize();
    return 0;
}
