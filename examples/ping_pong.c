/* Two ranks bounce a message, and check every byte of it.
 *
 *     cc ping_pong.c $(pkg-config --cflags --libs sidewire) -o ping_pong
 *     sidewire run -n 2 ./ping_pong        or        mpirun -n 2 ./ping_pong
 */
#include <sidewire/sidewire.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 1000, LENGTH = 64, TAG = 7, TIMEOUT_MS = 10000 };

static void check(sw_status_t status, const char *what)
{
    if (status != SW_OK) {
        fprintf(stderr, "ping_pong: %s: %s\n", what, sw_error());
        exit(1); /* the worker ends with its program, however that ends */
    }
}

static sw_completion_t finish(sw_queue_t *queue, const char *what)
{
    sw_completion_t done;
    check(sw_wait(queue, TIMEOUT_MS, &done), what);
    check(done.status, what);
    return done;
}

static void send_round(sw_queue_t *queue, sw_peer_t peer, int round)
{
    char message[LENGTH];
    memset(message, round, sizeof message);
    check(sw_send(queue, peer, TAG, message, sizeof message, 0, 0), "send");
    finish(queue, "send");
}

static void receive_round(sw_queue_t *queue, sw_peer_t peer, int round)
{
    char message[LENGTH];
    char expected[LENGTH];
    memset(expected, round, sizeof expected);
    check(sw_recv(queue, peer, TAG, SW_TAG_EXACT, message, sizeof message, 0, 0), "receive");
    if (finish(queue, "receive").length != LENGTH || memcmp(message, expected, LENGTH) != 0) {
        fprintf(stderr, "ping_pong: wrong data in round %d\n", round);
        exit(1);
    }
}

int main(void)
{
    sw_worker_t *worker;
    sw_domain_t *domain;
    sw_queue_t *queue;
    sw_worker_options_t how = {.size = sizeof how};
    if (!getenv("SIDEWIRE_WORKER")) /* which can choose another placement */
        how.placement = SW_WORKER_ADAPTIVE;
    check(sw_worker_create(&how, &worker), "start a worker");
    check(sw_domain_join(worker, NULL, &domain), "join the domain");
    check(sw_queue_create(worker, NULL, &queue), "create a queue");
    if (sw_domain_size(domain) != 2) {
        fprintf(stderr, "ping_pong: needs two ranks: sidewire run -n 2 ping_pong\n");
        sw_worker_destroy(worker);
        return 1;
    }

    uint32_t rank = sw_domain_rank(domain);
    sw_peer_t peer = sw_domain_peer(domain, 1 - rank);
    for (int round = 0; round < ROUNDS; round++) {
        if (rank == 0)
            send_round(queue, peer, round);
        receive_round(queue, peer, round);
        if (rank == 1)
            send_round(queue, peer, round);
    }
    printf("rank %u: %d round trips, data verified\n", rank, ROUNDS);

    sw_worker_destroy(worker); /* and with it the queue and the domain */
    return 0;
}
