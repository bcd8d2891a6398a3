/* Joins whatever job the environment describes, checks that it reaches the next rank, and says
 * where it stands. With an argument it does so twice. */
#include <sidewire/sidewire.h>
#include <stdio.h>

static int join(void)
{
    sw_worker_t *worker = NULL;
    sw_domain_t *domain;
    sw_queue_t *queue;
    sw_worker_info_t info = {.size = sizeof info};
    bool failed = sw_worker_create(NULL, &worker) || sw_worker_query(worker, &info) ||
                  sw_queue_create(worker, NULL, &queue) || sw_domain_join(worker, NULL, &domain);
    if (!failed) {
        uint32_t rank = sw_domain_rank(domain);
        uint32_t size = sw_domain_size(domain);
        uint32_t heard = UINT32_MAX;
        failed = sw_recv(queue, SW_PEER_ANY, 0, 0, &heard, sizeof heard, 0, 0) ||
                 sw_send(queue, sw_domain_peer(domain, (rank + 1) % size), 0, &rank, 4, 0, 0);
        for (int i = 0; i < 2 && !failed; i++) {
            sw_completion_t done;
            failed = sw_wait(queue, 60000, &done) || done.status;
        }
        failed = failed || sw_domain_exchange(domain, NULL, NULL, 0) || (heard + 1) % size != rank;
        if (!failed)
            printf("rank %u of %u, with a worker on CPUs %s.\n", rank, size, info.cpus);
    }
    if (failed)
        printf("failed: %s\n", sw_error());
    sw_worker_destroy(worker);
    return failed;
}

int main(int argc, char **argv)
{
    (void)argv;
    return join() || (argc > 1 && join());
}
