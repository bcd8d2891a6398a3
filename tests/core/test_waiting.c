/* Full queues, sleeping and waking. */
#include "support/pair.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

/* A worker wakes by itself eight times per timeout, which would cover up a lost wake-up. */
static sw_worker_options_t never_waking(const sw_worker_options_t *options)
{
    sw_worker_options_t changed = *options;
    changed.timeout_ms = INT32_MAX;
    return changed;
}

static sw_status_t post_loopback(sw_queue_t *queue, uint32_t plugin, unsigned flags,
                                 uint64_t cookie)
{
    return sw_call(queue, SW_PEER_NONE, plugin, 0, NULL, 0, NULL, 0, flags, cookie);
}

ALONE_TEST(a_queue_takes_exactly_its_depth)
{
    static const uint64_t depths[] = {1, 2, 15, 1024};
    sw_worker_t *worker;
    uint32_t loopback;
    assert_ok(sw_worker_create(options, &worker));
    assert_ok(sw_worker_plugin(worker, "loopback", &loopback));
    for (size_t i = 0; i < sizeof depths / sizeof depths[0]; i++) {
        uint64_t depth = depths[i];
        sw_queue_t *queue;
        sw_completion_t done;
        assert_ok(sw_queue_create(worker, &(sw_queue_options_t){sizeof(sw_queue_options_t), depth},
                                  &queue));
        /* Often enough for the deepest queue's rings to go round. */
        for (uint64_t round = 0; round < 6; round++) {
            uint64_t burst = depth - 1 + round % 3;
            for (uint64_t n = 0; n < burst; n++)
                assert_fails(post_loopback(queue, loopback, 0, n), n < depth ? SW_OK : SW_ERR_AGAIN,
                             NULL);
            for (uint64_t n = 0; n < burst && n < depth; n++)
                assert_int_equal(finish(queue).cookie, n);
            assert_fails(sw_poll(queue, &done), SW_ERR_AGAIN, NULL);
        }
        /* Quiet commands make room without any completion to wake for. */
        for (uint64_t n = 0; n < 3 * depth; n++)
            while (post_loopback(queue, loopback, SW_QUIET, n) == SW_ERR_AGAIN)
                assert_fails(sw_wait(queue, PATIENCE_MS, &done), SW_ERR_AGAIN, NULL);
    }
    sw_worker_destroy(worker);
}

/* Long lists fill the ring before the depth is reached, and none of these receives ever completes.
 */
ALONE_TEST(a_wait_ends_when_the_ring_has_room_again)
{
    sw_worker_t *worker;
    sw_queue_t *queue;
    assert_ok(sw_worker_create(options, &worker));
    assert_ok(sw_queue_create(worker, NULL, &queue));
    struct iovec list[SW_MAX_IOV] = {0};
    stop_process(worker_pid(worker));
    unsigned posted = 0;
    while (sw_recv(queue, SW_PEER_ANY, 0, 0, list, SW_MAX_IOV, SW_IOV, 0) == SW_OK)
        posted++;
    assert_in_range(posted, 1, 1023);

    sw_completion_t done;
    assert_fails(sw_wait(queue, 10, &done), SW_ERR_TIMEOUT, NULL);
    kill(worker_pid(worker), SIGCONT);
    assert_fails(sw_wait(queue, PATIENCE_MS / 4, &done), SW_ERR_AGAIN, NULL);
    assert_ok(sw_recv(queue, SW_PEER_ANY, 0, 0, list, SW_MAX_IOV, SW_IOV, 0));
    assert_fails(sw_wait(queue, 10, &done), SW_ERR_TIMEOUT, NULL);
    sw_worker_destroy(worker);
}

static void ignore(int number)
{
    (void)number;
}

ALONE_TEST(signals_neither_end_a_wait_nor_prolong_it)
{
    sw_worker_t *worker;
    sw_queue_t *queue;
    sw_completion_t done;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    assert_ok(sw_worker_create(options, &worker));
    assert_ok(sw_queue_create(worker, NULL, &queue));
    assert_fails(sw_wait(queue, 0, &done), SW_ERR_TIMEOUT, "0 ms");
    uint64_t start = now_ms();
    assert_fails(sw_wait(queue, 40, &done), SW_ERR_TIMEOUT, "40 ms");
    assert_in_range(now_ms() - start, 40, allowing_for_load(1000));
    sw_worker_destroy(worker);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

/* As an event loop would. */
static sw_completion_t finish_by_descriptor(sw_queue_t *queue)
{
    sw_completion_t done;
    struct pollfd entry = {.fd = sw_queue_fd(queue), .events = POLLIN};
    while (sw_poll(queue, &done) == SW_ERR_AGAIN)
        if (sw_queue_arm(queue) == SW_OK)
            assert_int_equal(poll(&entry, 1, PATIENCE_MS), 1);
    return done;
}

static void send_when_told(end_t *end)
{
    hear(end);
    assert_ok(sw_send(end->queue, end->peer, 1, "wake", 5, 0, 0));
    finish(end->queue);
    hear(end);
    raise(SIGKILL);
}

ALONE_TEST(the_descriptor_is_readable_only_when_something_may_have_come)
{
    sw_worker_options_t sleepy = never_waking(options);
    end_t end = pair_start(&sleepy, send_when_told);
    struct pollfd entry = {.fd = sw_queue_fd(end.queue), .events = POLLIN};
    sw_completion_t done;
    for (int round = 0; round < 2; round++) {
        assert_ok(sw_recv(end.queue, end.peer, 1, SW_TAG_EXACT, end.ordinary, 8, 0, 0));
        assert_soon(sw_poll(end.queue, &done) == SW_ERR_AGAIN && sw_queue_arm(end.queue) == SW_OK &&
                    poll(&entry, 1, 20) == 0);
        tell(&end, 0);
        assert_int_equal(poll(&entry, 1, PATIENCE_MS), 1);
        assert_int_equal(finish_by_descriptor(end.queue).status, round ? SW_ERR_PEER_LOST : SW_OK);
    }
    if (options->placement == SW_WORKER_PROCESS) {
        assert_ok(sw_queue_arm(end.queue));
        kill(worker_pid(end.worker), SIGKILL);
        assert_int_equal(poll(&entry, 1, PATIENCE_MS), 1);
        assert_fails(sw_poll(end.queue, &done), SW_ERR_WORKER_LOST, NULL);
    }
    pair_finish(&end, 128 + SIGKILL);
}

/* Gaps on both sides of the moments at which a spinner dozes and then sleeps. */
static void pause_at_random(uint64_t *seed)
{
    uint64_t choice = next_random(seed);
    if (choice % 16 == 0)
        usleep(1000 + choice / 16 % 300);
    else if (choice % 2)
        usleep(choice / 16 % 60);
}

enum { ROUNDS = 200 };

static void bounce(end_t *end, bool first)
{
    uint64_t seed = first;
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        /* A message that fits a link, one that fills it, and a signal that passes no link. */
        size_t length = round % 8 == 1 ? 200000 : 8;
        for (int turn = 0; turn < 2; turn++) {
            pause_at_random(&seed);
            if (turn != first && round % 2)
                assert_ok(sw_send(end->queue, end->peer, round, end->ordinary, length, 0, 0));
            else if (turn != first)
                assert_ok(sw_put_signal(end->queue, end->peer, end->their_allocated, NULL, 0,
                                        end->their_allocated, round, 0, 0));
            else if (round % 2)
                assert_ok(sw_recv(end->queue, end->peer, round, SW_TAG_EXACT, end->ordinary, length,
                                  0, 0));
            else
                assert_ok(sw_signal_wait(end->queue, end->peer, (uint64_t *)end->allocated,
                                         SW_CMP_EQ, round, 0, 0));
            assert_ok((first ? finish_by_descriptor(end->queue) : finish(end->queue)).status);
        }
    }
}

static void bounce_back(end_t *end)
{
    bounce(end, false);
    serve_until_closed(end);
}

ALONE_TEST(no_wake_up_is_lost_at_random_gaps)
{
    setenv("SIDEWIRE_SPIN_US", "20", 1);
    sw_worker_options_t sleepy = never_waking(options);
    end_t end = pair_start(&sleepy, bounce_back);
    bounce(&end, true);
    pair_finish(&end, 0);
}

static void meet_often(end_t *end)
{
    for (int round = 0; round < ROUNDS; round++)
        pair_meet(end);
}

static void meet_often_and_serve(end_t *end)
{
    meet_often(end);
    serve_until_closed(end);
}

/* Judged by CPU time, which other load does not add to. A waiter that spins costs a millisecond. */
ALONE_TEST(nobody_spins_on_one_core)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    end_t end = pair_start(options, meet_often_and_serve);
    uint64_t before = process_cpu_ns(worker_pid(end.worker));
    meet_often(&end);
    assert_in_range((process_cpu_ns(worker_pid(end.worker)) - before) / ROUNDS, 0, 1000000);
    pair_finish(&end, 0);
}

ALONE_TEST(an_idle_worker_sleeps)
{
    enum { IDLE_MS = 300 };
    end_t end = pair_start(options, serve_until_closed);
    pid_t worker = worker_pid(end.worker);
    sw_completion_t done;
    assert_ok(sw_recv(end.queue, end.peer, 0, 0, NULL, 0, 0, 0));
    assert_fails(sw_wait(end.queue, 20, &done), SW_ERR_TIMEOUT, NULL);
    /* The first look may catch the end of a spin that was held up. */
    uint64_t used = UINT64_MAX;
    for (int look = 0; look < 5 && used >= IDLE_MS * 10000; look++) {
        used = process_cpu_ns(worker);
        assert_fails(sw_wait(end.queue, IDLE_MS, &done), SW_ERR_TIMEOUT, NULL);
        used = process_cpu_ns(worker) - used;
    }
    assert_in_range(used, 0, IDLE_MS * 10000); /* 1% */
    if (!SANITIZED && options->placement == SW_WORKER_PROCESS && options->link == SW_LINK_SHM)
        assert_in_range(process_status(worker, "VmRSS"), 0, 16000);
    pair_finish(&end, 0);
}

static void *wake_later(void *queue)
{
    usleep(20000); /* so that the waiter is usually asleep by then */
    sw_queue_wake(queue);
    return NULL;
}

RANKS_TEST(another_thread_ends_a_wait, 1)
{
    sw_completion_t done;
    assert_ok(sw_recv(self->queue, self->other, 0, SW_TAG_EXACT, NULL, 0, 0, 7));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, wake_later, self->queue), 0);
    assert_int_equal(sw_wait(self->queue, PATIENCE_MS, &done), SW_ERR_AGAIN);
    pthread_join(thread, NULL);

    sw_queue_wake(self->queue); /* it is kept for the next wait, and ends only that one */
    assert_int_equal(sw_wait(self->queue, PATIENCE_MS, &done), SW_ERR_AGAIN);
    assert_int_equal(sw_wait(self->queue, 5, &done), SW_ERR_TIMEOUT);

    while (sw_queue_arm(self->queue) != SW_OK)
        assert_int_equal(sw_poll(self->queue, &done), SW_ERR_AGAIN);
    sw_queue_wake(self->queue);
    assert_int_equal(poll(&(struct pollfd){sw_queue_fd(self->queue), POLLIN, 0}, 1, 0), 1);
    assert_int_equal(sw_queue_arm(self->queue), SW_ERR_AGAIN);

    assert_ok(sw_send(self->queue, self->other, 0, NULL, 0, SW_QUIET, 0));
    assert_int_equal(finish(self->queue).cookie, 7);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EACH_PLACEMENT(another_thread_ends_a_wait, SHM),
        EACH_PLACEMENT(a_queue_takes_exactly_its_depth, SHM),
        ON(a_wait_ends_when_the_ring_has_room_again, PROCESS, SHM),
        EACH_PLACEMENT(signals_neither_end_a_wait_nor_prolong_it, SHM),
        EVERYWHERE(the_descriptor_is_readable_only_when_something_may_have_come),
        EVERYWHERE(no_wake_up_is_lost_at_random_gaps),
        EVERYWHERE(nobody_spins_on_one_core),
        ON(an_idle_worker_sleeps, PROCESS, SHM),
        ON(an_idle_worker_sleeps, INLINE, TCP),
    };
    return RUN_TESTS(tests);
}
