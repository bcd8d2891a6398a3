/* Collectives over any subset of a job's ranks: those whose number is a prime join a second domain,
 * by messages in the first.
 *
 *     cc subset.c $(pkg-config --cflags --libs sidewire) -o subset
 *     sidewire run -n 6 ./subset
 */
#include <sidewire/collective.h>
#include <stdio.h>
#include <stdlib.h>

enum { TAG = 0x5b5e7, TIMEOUT_MS = 30000 }; /* no other receive may match this tag */

typedef struct {
    sw_queue_t *queue; /* for nothing else */
    sw_peer_t *peers;  /* the members, in the first domain */
    uint32_t count;
} subset_t;

static void check(sw_status_t status, const char *what)
{
    if (status != SW_OK) {
        fprintf(stderr, "subset: %s: %s\n", what, sw_error());
        exit(1);
    }
}

static void finish_two(sw_queue_t *queue, const char *what)
{
    for (int i = 0; i < 2; i++) {
        sw_completion_t done;
        check(sw_wait(queue, TIMEOUT_MS, &done), what);
        check(done.status, what);
    }
}

/* All take the members in the same order, so the lowest pair that is left can always meet. */
static int allgather(void *context, const void *mine, void *all, size_t length)
{
    const subset_t *subset = context;
    for (uint32_t i = 0; i < subset->count; i++) {
        sw_peer_t peer = subset->peers[i];
        char *theirs = (char *)all + i * length;
        check(sw_recv(subset->queue, peer, TAG, SW_TAG_EXACT, theirs, length, 0, 0), "receive");
        check(sw_send(subset->queue, peer, TAG, mine, length, 0, 0), "send");
        finish_two(subset->queue, "gather");
    }
    return 0;
}

static bool is_prime(uint32_t number)
{
    for (uint32_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return number > 1;
}

int main(void)
{
    sw_worker_t *worker;
    sw_worker_info_t info = {.size = sizeof info};
    sw_worker_options_t how = {.size = sizeof how};
    if (!getenv("SIDEWIRE_WORKER")) /* which can choose another placement */
        how.placement = SW_WORKER_ADAPTIVE;
    check(sw_worker_create(&how, &worker), "start a worker");
    check(sw_worker_query(worker, &info), "query the worker");
    if (info.placement == SW_WORKER_INLINE) {
        fprintf(stderr, "subset: an inline worker cannot be used while it joins a domain\n");
        sw_worker_destroy(worker);
        return 1;
    }
    sw_domain_t *world;
    sw_queue_t *queue;
    check(sw_domain_join(worker, NULL, &world), "join the domain");
    check(sw_queue_create(worker, NULL, &queue), "create a queue");
    uint32_t rank = sw_domain_rank(world);

    subset_t subset = {.peers = calloc(sw_domain_size(world), sizeof(sw_peer_t))};
    if (!subset.peers)
        abort();
    sw_domain_options_t options = {
        .size = sizeof options, .allgather = allgather, .context = &subset};
    for (uint32_t other = 0; other < sw_domain_size(world); other++) {
        if (other == rank)
            options.rank = subset.count;
        if (is_prime(other))
            subset.peers[subset.count++] = sw_domain_peer(world, other);
    }
    options.ranks = subset.count;

    /* The others take no part in the join. Each goes on in a team of its own. */
    sw_team_t team = sw_team_slice(sw_team_all(world), rank, 1, 1);
    if (is_prime(rank)) {
        sw_domain_t *primes;
        check(sw_queue_create(worker, NULL, &subset.queue), "create a queue");
        check(sw_domain_join(worker, &options, &primes), "join the subset");
        team = sw_team_all(primes);
    }

    uint32_t of_team;
    uint32_t of_all;
    check(sw_allreduce(queue, team, &rank, &of_team, 1, SW_UINT32, SW_SUM, 0, 0), "add");
    check(sw_allreduce(queue, sw_team_all(world), &rank, &of_all, 1, SW_UINT32, SW_SUM, 0, 0),
          "add");
    finish_two(queue, "add");
    printf("rank %u: its team's ranks add up to %u, and all to %u\n", rank, of_team, of_all);

    sw_worker_destroy(worker);
    free(subset.peers);
    return 0;
}
