/* Who drives an adaptive worker's engine, and that nothing is lost or reordered when that changes.
 * The helper spins only on a spare CPU, so each test runs with and without that. */
#include "client/queue/queue.h"
#include "support/pair.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Where the kernel allows a bias. A wait would not do, since sleeping ends the bias. */
static void poll_until_biased(end_t *end)
{
    sw_completion_t done;
    while (!end->queue->driver.biased && end->worker->adaptive->may_bias)
        assert_int_equal(sw_poll(end->queue, &done), SW_ERR_AGAIN);
}

static void earn_bias(end_t *end)
{
    pair_meet(end);
    poll_until_biased(end);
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

static void put_when_told(end_t *end)
{
    earn_bias(end);
    hear(end);
    fill_pattern(end->ordinary, PAIR_BYTES, 3);
    assert_ok(sw_put(end->queue, end->peer, end->their_ordinary, end->ordinary, PAIR_BYTES, 0, 0));
    finish(end->queue);
    tell(end, 0);
    pair_meet(end);
}

static void expect_put(end_t *end)
{
    hear(end);
    pair_meet(end);
    assert_true(has_pattern(end->ordinary, PAIR_BYTES, 3));
    pair_finish(end, 0);
}

/* A cancel is the one post that a queue's depth does not bound. */
ALONE_TEST(the_helper_takes_over_from_a_program_that_only_posts)
{
    end_t end = pair_start(options, put_when_told);
    earn_bias(&end);
    assert_ok(sw_recv(end.queue, end.peer, 1, SW_TAG_EXACT, NULL, 0, 0, 7));
    tell(&end, 0);
    do
        assert_int_not_equal(sw_cancel(end.queue, 7), SW_ERR_NOT_FOUND);
    while (poll(&(struct pollfd){end.socket, POLLIN, 0}, 1, 0) == 0);
    finish_as(end.queue, SW_ERR_CANCELED, NULL);
    expect_put(&end);
}

/* Only being wanted makes a helper alert again once it has dozed. */
ALONE_TEST(submitting_alerts_a_helper_that_dozes)
{
    setenv("SIDEWIRE_SPIN_US", "200", 1);
    end_t end = pair_start(options, put_when_told);
    const sw_adaptive_t *adaptive = end.worker->adaptive;
    sw_completion_t done;
    pair_meet(&end);
    while (adaptive->alertness != SW_HELPER_DOZING)
        assert_int_equal(sw_poll(end.queue, &done), SW_ERR_AGAIN);
    sw_queue_submit(end.queue);
    assert_int_equal(adaptive->alertness, SW_HELPER_DOZING); /* nothing is in flight */

    assert_ok(sw_recv(end.queue, end.peer, 1, SW_TAG_EXACT, NULL, 0, 0, 7));
    for (sw_alertness_t seen; (seen = adaptive->alertness) != SW_HELPER_ALERT;) {
        if (seen == SW_HELPER_DOZING)
            sw_queue_submit(end.queue);
        assert_int_equal(sw_poll(end.queue, &done), SW_ERR_AGAIN);
    }
    assert_ok(sw_cancel(end.queue, 7));
    finish_as(end.queue, SW_ERR_CANCELED, NULL);
    tell(&end, 0);
    expect_put(&end);
}

static void deny_membarrier(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)};
    struct sock_fprog filter = {sw_count(steps), steps};
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter), 0);
}

ALONE_TEST(biasing_ends_when_the_kernel_starts_to_refuse_the_fence)
{
    if (prctl(PR_GET_SECCOMP) < 0)
        skip_alone("this kernel has no seccomp filters");
    end_t end = pair_start(options, put_when_told);
    deny_membarrier();
    while (end.worker->adaptive->may_bias) {
        poll_until_biased(&end);
        while (end.queue->driver.biased)
            sw_nap(SW_MS);
    }
    earn_bias(&end);
    tell(&end, 0);
    expect_put(&end);
}

/* An engine ends at a damaged command, as it does when it has no memory for a completion. */
ALONE_TEST(a_program_that_never_sleeps_learns_that_its_engine_has_ended)
{
    end_t end;
    assert_ok(sw_worker_create(options, &end.worker));
    assert_ok(sw_queue_create(end.worker, NULL, &end.queue));
    assert_ok(sw_recv(end.queue, SW_PEER_ANY, 1, SW_TAG_EXACT, NULL, 0, 0, 7));
    while (!sw_helper_parked(end.worker->adaptive))
        sw_nap(SW_MS);
    poll_until_biased(&end);
    end_engine(end.queue);
    sw_completion_t done;
    while (sw_poll(end.queue, &done) == SW_ERR_AGAIN) {
    }
    assert_int_equal(done.cookie, 7);
    assert_int_equal(done.status, SW_ERR_WORKER_LOST);
    sw_worker_destroy(end.worker);
}

static _Thread_local bool out_of_memory;

#if !SANITIZED
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__libc_realloc(void *ptr, size_t size);

SW_API void *realloc(void *ptr, size_t size)
{
    return out_of_memory ? NULL : __libc_realloc(ptr, size);
}
#endif

ALONE_TEST(a_queue_destroyed_without_memory_gives_up_its_bias)
{
    if (SANITIZED)
        skip_alone("the sanitizers replace realloc");
    end_t end;
    assert_ok(sw_worker_create(options, &end.worker));
    assert_ok(sw_queue_create(end.worker, NULL, &end.queue));
    poll_until_biased(&end);
    out_of_memory = true;
    sw_queue_destroy(end.queue);
    out_of_memory = false;
    assert_null(end.worker->adaptive->owner);
    sw_worker_destroy(end.worker);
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
        ON(the_helper_takes_over_from_a_program_that_only_posts, ADAPTIVE, TCP),
        ON(submitting_alerts_a_helper_that_dozes, ADAPTIVE, SHM),
        ON(biasing_ends_when_the_kernel_starts_to_refuse_the_fence, ADAPTIVE, SHM),
        ON(a_program_that_never_sleeps_learns_that_its_engine_has_ended, ADAPTIVE, SHM),
        ON(a_queue_destroyed_without_memory_gives_up_its_bias, ADAPTIVE, SHM),
        ON(order_holds_while_the_engine_changes_hands, ADAPTIVE, SHM),
        ON(order_holds_while_the_engine_changes_hands, ADAPTIVE, TCP),
    };
    harness_start(argc, argv);
    int failed = cmocka_run_group_tests_name("by default", tests, NULL, NULL);
    return failed + cmocka_run_group_tests_name("spinning", tests, with_a_spare_cpu, NULL);
}
