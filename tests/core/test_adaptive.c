/* Who drives an adaptive worker's engine, and that nothing is lost or reordered when that changes.
 * The helper spins only on a spare CPU, so each test runs with and without that. */
#include "client/queue/queue.h"
#include "support/pair.h"

#include <stdlib.h>

/* Round trips until the lock is biased toward this end's queue, where the kernel allows that. */
static void earn_bias(end_t *end)
{
    for (bool mine = false, theirs = false; !mine || !theirs;) {
        mine = end->queue->driver.biased || !end->worker->adaptive->may_bias;
        assert_ok(sw_recv(end->queue, end->peer, 9, SW_TAG_EXACT, &theirs, 1, 0, 0));
        assert_ok(sw_send(end->queue, end->peer, 9, &mine, 1, 0, 0));
        finish(end->queue);
        finish(end->queue);
    }
}

/* It makes no Sidewire call from its posts until the other end has everything. */
static void post_and_leave(end_t *end)
{
    fill_pattern(end->ordinary, PAIR_BYTES, 1);
    earn_bias(end);
    for (uint64_t i = 0; i < 8; i++)
        assert_ok(sw_send(end->queue, end->peer, 1, end->ordinary + 8 * i, 8, SW_QUIET, 0));
    assert_ok(sw_send(end->queue, end->peer, 2, end->ordinary, PAIR_BYTES, 0, 0));
    hear(end);
    assert_false(end->queue->driver.biased);
    finish(end->queue);

    earn_bias(end); /* and now it leaves nothing in flight */
    tell(end, 0);
    hear(end);
    pair_meet(end); /* which orders the reading after the helper's writing */
    assert_true(has_pattern(end->ordinary, PAIR_BYTES, 2));
}

ALONE_TEST(the_helper_takes_over_from_a_program_that_leaves)
{
    end_t end = pair_start(options, post_and_leave);
    earn_bias(&end);
    for (uint64_t i = 0; i < 8; i++) {
        assert_ok(sw_recv(end.queue, end.peer, 1, SW_TAG_EXACT, end.allocated + 8 * i, 8, 0, 0));
        finish(end.queue);
    }
    assert_true(has_pattern(end.allocated, 64, 1));
    assert_ok(sw_recv(end.queue, end.peer, 2, SW_TAG_EXACT, end.ordinary, PAIR_BYTES, 0, 0));
    finish(end.queue);
    assert_true(has_pattern(end.ordinary, PAIR_BYTES, 1));
    tell(&end, 0);

    earn_bias(&end);
    hear(&end);
    fill_pattern(end.ordinary, PAIR_BYTES, 2);
    assert_ok(sw_put(end.queue, end.peer, end.their_ordinary, end.ordinary, PAIR_BYTES, 0, 0));
    finish(end.queue);
    tell(&end, 0);
    pair_meet(&end);
    pair_finish(&end, 0);
}

enum { THREADS = 3, MESSAGES = 1500, WINDOW = 8, LONGEST = 40000 };

typedef struct {
    rank_t *self;
    uint64_t tag;
    pthread_t thread;
} stream_t;

/* Mostly none, so that a bias can form, and then lengths on each side of the helper's patience. */
static void pause_at_random(uint64_t *dice)
{
    static const uint64_t pauses[] = {SW_US, 10 * SW_US, 600 * SW_US, 5 * SW_MS};
    uint64_t roll = next_random(dice) % 400;
    if (roll < sw_count(pauses))
        for (uint64_t end = sw_now() + pauses[roll]; sw_now() < end;) {
        }
}

static size_t length_of(uint64_t message)
{
    return message % 61 == 0 ? LONGEST : 8 + message % 200;
}

/* Every message has the same tag, so each buffer is right only if both ends kept their order. */
static void *exchange_in_order(void *argument)
{
    const stream_t *stream = argument;
    const rank_t *self = stream->self;
    uint64_t dice = stream->tag * 2 + self->rank;
    uint8_t(*out)[LONGEST] = malloc(WINDOW * sizeof *out);
    uint8_t(*in)[LONGEST] = malloc(WINDOW * sizeof *in);
    sw_queue_t *queue;
    assert_ok(sw_queue_create(self->worker, NULL, &queue));
    for (uint64_t first = 0; first < MESSAGES; first += WINDOW) {
        for (uint64_t i = 0; i < WINDOW; i++) {
            size_t length = length_of(first + i);
            fill_pattern(out[i], length, first + i);
            assert_ok(sw_recv(queue, self->other, stream->tag, SW_TAG_EXACT, in[i], length, 0, 0));
            pause_at_random(&dice);
            assert_ok(sw_send(queue, self->other, stream->tag, out[i], length, 0, 0));
        }
        if (next_random(&dice) % 32 == 0) {
            sw_peer_info_t info = {.size = sizeof info};
            assert_ok(sw_peer_query(self->worker, self->other, &info));
        }
        for (uint64_t i = 0; i < 2 * WINDOW; i++) {
            sw_completion_t done;
            pause_at_random(&dice);
            if (next_random(&dice) % 2 && sw_poll(queue, &done) == SW_OK)
                assert_ok(done.status);
            else
                finish(queue);
        }
        for (uint64_t i = 0; i < WINDOW; i++)
            assert_true(has_pattern(in[i], length_of(first + i), first + i));
    }
    sw_queue_destroy(queue);
    free(out);
    free(in);
    return NULL;
}

RANKS_TEST(order_holds_while_the_engine_changes_hands, 2)
{
    exchange_in_order(&(stream_t){.self = self, .tag = THREADS});
    stream_t streams[THREADS];
    for (uint64_t i = 0; i < THREADS; i++) {
        streams[i] = (stream_t){.self = self, .tag = i};
        assert_int_equal(pthread_create(&streams[i].thread, NULL, exchange_in_order, &streams[i]),
                         0);
    }
    for (uint64_t i = 0; i < THREADS; i++)
        pthread_join(streams[i].thread, NULL);
}

static int with_a_spare_cpu(void **state)
{
    (void)state;
    return setenv("SIDEWIRE_SPIN_US", "200", 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(the_helper_takes_over_from_a_program_that_leaves, ADAPTIVE, SHM),
        ON(the_helper_takes_over_from_a_program_that_leaves, ADAPTIVE, TCP),
        ON(order_holds_while_the_engine_changes_hands, ADAPTIVE, SHM),
        ON(order_holds_while_the_engine_changes_hands, ADAPTIVE, TCP),
    };
    harness_start(argc, argv);
    int failed = cmocka_run_group_tests_name("by default", tests, NULL, NULL);
    return failed + cmocka_run_group_tests_name("spinning", tests, with_a_spare_cpu, NULL);
}
