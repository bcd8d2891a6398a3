/* What may be used from any threads at once, used so. `make test-threads` makes the most of it. */
#include "support/processes.h"

#include <pthread.h>
#include <sidewire/connect.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, ROUNDS = 6, LENGTH = 40000 };

typedef struct {
    sw_worker_t *workers[2];
    sw_listener_t *listener;
    sw_remote_t counter; /* in the second worker */
} shared_t;

/* One connection from the first worker to the second, each end with a queue. */
typedef struct {
    sw_queue_t *queues[2];
    sw_peer_t peers[2];
} line_t;

static void connect_line(const shared_t *shared, line_t *line)
{
    sw_peer_desc_t descs[2];
    for (int i = 0; i < 2; i++) {
        assert_ok(sw_queue_create(shared->workers[i], NULL, &line->queues[i]));
        assert_ok(sw_peer_create(shared->workers[i], NULL, &line->peers[i], &descs[i]));
    }
    for (int i = 0; i < 2; i++)
        assert_ok(sw_peer_connect(shared->workers[i], line->peers[i], &descs[1 - i]));
}

/* Each buffer changes hands by a completion alone, which is what the sanitizer must see. */
static void use_line(const shared_t *shared, const line_t *line, uint64_t seed)
{
    sw_region_t *region;
    uint8_t *ordinary = malloc(LENGTH);
    assert_ok(sw_region_alloc(shared->workers[1], LENGTH, NULL, &region));
    uint8_t *allocated = sw_region_address(region);
    fill_pattern(ordinary, LENGTH, seed);
    assert_ok(sw_recv(line->queues[1], line->peers[1], 0, 0, allocated, LENGTH, 0, 0));
    assert_ok(sw_send(line->queues[0], line->peers[0], 0, ordinary, LENGTH, 0, 0));
    finish(line->queues[0]);
    memset(ordinary, 0, LENGTH);
    finish(line->queues[1]);
    assert_true(has_pattern(allocated, LENGTH, seed));

    assert_ok(
        sw_get(line->queues[0], line->peers[0], region_start(region), ordinary, LENGTH, 0, 0));
    finish(line->queues[0]);
    assert_true(has_pattern(ordinary, LENGTH, seed));
    assert_ok(
        sw_atomic(line->queues[0], line->peers[0], shared->counter, SW_ATOMIC_ADD, 1, 0, 0, 0));
    finish(line->queues[0]);
    assert_ok(sw_region_revoke(region));
    sw_region_destroy(region);
    free(ordinary);
}

/* The request that a thread answers may be another's. */
static void call_and_answer(const shared_t *shared, const line_t *line)
{
    sw_peer_t caller;
    assert_ok(sw_peer_dial(shared->workers[0], "127.0.0.1", sw_listener_port(shared->listener),
                           NULL, 0, NULL, &caller));
    assert_ok(sw_listener_next(line->queues[1], shared->listener, 0, 0));
    assert_ok(sw_peer_reject(shared->workers[1], finish(line->queues[1]).peer, NULL, 0));
    assert_ok(sw_peer_await(line->queues[0], caller, 0, 0));
    finish_as(line->queues[0], SW_ERR_REFUSED, "rejected");
    assert_ok(sw_peer_close(shared->workers[0], caller));
}

static void *work(void *argument)
{
    const shared_t *shared = argument;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        line_t line;
        connect_line(shared, &line);
        use_line(shared, &line, (uintptr_t)&line + round);
        call_and_answer(shared, &line);
        for (int i = 0; i < 2; i++) {
            assert_true(worker_pid(shared->workers[i]) > 0);
            assert_ok(sw_peer_close(shared->workers[i], line.peers[i]));
            sw_queue_destroy(line.queues[i]);
        }
    }
    return NULL;
}

ALONE_TEST(threads_share_workers_regions_and_listeners)
{
    shared_t shared;
    sw_region_t *counter;
    for (int i = 0; i < 2; i++)
        assert_ok(sw_worker_create(options, &shared.workers[i]));
    assert_ok(sw_listener_create(shared.workers[1], "127.0.0.1", 0, NULL, &shared.listener));
    assert_ok(sw_region_alloc(shared.workers[1], sizeof(uint64_t), NULL, &counter));
    shared.counter = region_start(counter);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, &shared), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(*(_Atomic uint64_t *)sw_region_address(counter), THREADS * ROUNDS);
    for (int i = 0; i < 2; i++)
        sw_worker_destroy(shared.workers[i]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(threads_share_workers_regions_and_listeners, THREAD, SHM),
        ON(threads_share_workers_regions_and_listeners, THREAD, TCP),
        ON(threads_share_workers_regions_and_listeners, ADAPTIVE, SHM),
        ON(threads_share_workers_regions_and_listeners, ADAPTIVE, TCP),
        ON(threads_share_workers_regions_and_listeners, PROCESS, SHM)};
    return RUN_TESTS(tests);
}
