/* Peers and workers that stop answering, for good or for a while. */
#include "support/pair.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

enum { KILLED = 128 + SIGKILL, MiB = 1 << 20 };

static sw_worker_options_t impatient(const sw_worker_options_t *options)
{
    sw_worker_options_t changed = *options;
    changed.timeout_ms = (uint32_t)allowing_for_load(400);
    return changed;
}

/* The other end keeps the default timeout. */
static end_t start_impatient(const sw_worker_options_t *mine, const sw_worker_options_t *theirs,
                             void (*body)(end_t *))
{
    end_t end = pair_fork(theirs, 0, body);
    pair_connect(&end, mine);
    return end;
}

/* The silence may have begun up to two beats before `start`. */
static void assert_timed_out(uint64_t start, const sw_worker_options_t *options)
{
    assert_in_range(now_ms() - start, options->timeout_ms / 2, options->timeout_ms * 4);
}

static void expect_to_be_dropped(end_t *end)
{
    assert_ok(sw_peer_watch(end->queue, end->peer, 0, 0));
    finish_as(end->queue, SW_ERR_PEER_LOST, NULL);
}

ALONE_TEST(a_stopped_peer_fails_at_the_timeout)
{
    sw_worker_options_t mine = impatient(options);
    end_t end = start_impatient(&mine, options, expect_to_be_dropped);
    uint64_t start = now_ms();
    stop_process(end.their_worker);
    assert_ok(sw_put(end.queue, end.peer, end.their_ordinary, end.allocated, PAIR_BYTES, 0, 0));
    assert_ok(sw_recv(end.queue, end.peer, 0, 0, NULL, 0, 0, 0));
    for (int i = 0; i < 2; i++)
        finish_as(end.queue, SW_ERR_PEER_LOST, "silent");
    assert_timed_out(start, &mine);
    kill(end.their_worker, SIGCONT);
    pair_finish(&end, 0);
}

ALONE_TEST(a_stopped_worker_is_killed_at_the_timeout)
{
    sw_worker_options_t mine = impatient(options);
    end_t end = start_impatient(&mine, options, expect_to_be_dropped);
    uint64_t start = now_ms();
    stop_process(worker_pid(end.worker));
    assert_ok(sw_recv(end.queue, end.peer, 0, 0, NULL, 0, 0, 0));
    sw_queue_t *queue;
    assert_fails(sw_queue_create(end.worker, NULL, &queue), SW_ERR_WORKER_LOST, "silent");
    finish_as(end.queue, SW_ERR_WORKER_LOST, "silent");
    assert_timed_out(start, &mine);
    await_end(worker_pid(end.worker));
    pair_finish(&end, 0);
}

/* Together the outages are longer than the timeout. */
ALONE_TEST(shorter_outages_lose_nothing)
{
    sw_worker_options_t mine = impatient(options);
    end_t end = start_impatient(&mine, options, serve_until_closed);
    for (uint64_t round = 0; round < 4; round++) {
        pid_t stopped = round % 2 ? worker_pid(end.worker) : end.their_worker;
        fill_pattern(end.ordinary, PAIR_BYTES, round);
        stop_process(stopped);
        assert_ok(sw_put(end.queue, end.peer, end.their_ordinary, end.ordinary, PAIR_BYTES, 0, 0));
        assert_ok(sw_get(end.queue, end.peer, end.their_ordinary, end.allocated, PAIR_BYTES, 0, 0));
        nap_ms(mine.timeout_ms / 3);
        kill(stopped, SIGCONT);
        finish(end.queue);
        finish(end.queue);
        assert_true(has_pattern(end.allocated, PAIR_BYTES, round));
    }
    pair_finish(&end, 0);
}

static void close_unanswered(end_t *end)
{
    hear(end);
    tell(end, 0);
    assert_ok(sw_peer_close(end->worker, end->peer));
}

/* This end is inline and does not poll, so the other's goodbye gets no answer. */
static void let_it_close(const sw_worker_options_t *options, unsigned timeouts_stopped)
{
    sw_worker_options_t theirs = *options;
    theirs.timeout_ms = (uint32_t)allowing_for_load(300);
    end_t end = start_impatient(options, &theirs, close_unanswered);
    tell(&end, 0);
    hear(&end);
    nap_ms(20);
    kill(end.their_program, SIGSTOP);
    nap_ms(timeouts_stopped * theirs.timeout_ms);
    kill(end.their_program, SIGCONT);
    assert_int_equal(reap(end.their_program), 0);
    sw_worker_destroy(end.worker);
}

ALONE_TEST(closing_waits_no_longer_than_a_short_timeout)
{
    let_it_close(options, 0);
}

ALONE_TEST(a_pause_of_ones_own_does_not_fail_a_close)
{
    let_it_close(options, 4);
}

enum { LONG_BYTES = 1024 * MiB };

/* Takes a message slowly, as over a slow network, until told to hurry. */
static void receive_slowly(end_t *end)
{
    uint64_t slow_until = hear(end);
    struct iovec list[SW_MAX_IOV];
    sw_region_t *region;
    assert_ok(sw_region_alloc(end->worker, LONG_BYTES / SW_MAX_IOV, NULL, &region));
    for (int i = 0; i < SW_MAX_IOV; i++)
        list[i] = (struct iovec){sw_region_address(region), LONG_BYTES / SW_MAX_IOV};
    assert_ok(sw_recv(end->queue, end->peer, 1, SW_TAG_EXACT, list, SW_MAX_IOV, SW_IOV, 0));
    /* However long the timeout, too few polls to take it all. */
    enum { POLLS = 500 };
    uint64_t pause_ms = 1 + (slow_until > now_ms() ? slow_until - now_ms() : 0) / POLLS;
    for (sw_completion_t done; now_ms() < slow_until; nap_ms(pause_ms))
        assert_fails(sw_poll(end->queue, &done), SW_ERR_AGAIN, NULL);
    finish(end->queue);
    serve_until_closed(end);
}

/* The receiver has nothing to say meanwhile, and the link never has room to spare for asking. */
ALONE_TEST(a_transfer_may_take_longer_than_the_timeout)
{
    sw_worker_options_t mine = impatient(options);
    sw_worker_options_t theirs = *options;
    theirs.placement = SW_WORKER_INLINE;
    end_t end = start_impatient(&mine, &theirs, receive_slowly);
    void *zeros = mmap(NULL, LONG_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    tell(&end, now_ms() + mine.timeout_ms * 2);
    assert_ok(sw_send(end.queue, end.peer, 1, zeros, LONG_BYTES, 0, 0));
    finish(end.queue);
    pair_finish(&end, 0);
}

/* ---- A buffer that came back with a failure is the program's again -------------------------- */

/* Each test moves one that succeeds first, so that the other end has this one's region mapped. */
static void move_message(end_t *end, bool sending, uint8_t *bytes, sw_status_t status)
{
    if (sending)
        assert_ok(sw_send(end->queue, end->peer, 1, bytes, PAIR_BYTES, 0, 0));
    else
        assert_ok(sw_recv(end->queue, end->peer, 1, SW_TAG_EXACT, bytes, PAIR_BYTES, 0, 0));
    finish_as(end->queue, status, NULL);
}

/* While this end's regions are still good. */
static void let_it_resume(const end_t *end)
{
    tell(end, 0);
    assert_int_equal(reap(end->their_program), 0);
}

static void receive_too_late(end_t *end)
{
    move_message(end, false, end->ordinary, SW_OK);
    hear(end);
    move_message(end, false, end->ordinary, SW_ERR_PEER_LOST);
}

ALONE_TEST(a_send_that_timed_out_is_not_read_afterwards)
{
    sw_worker_options_t mine = impatient(options);
    end_t end = start_impatient(&mine, options, receive_too_late);
    move_message(&end, true, end.allocated, SW_OK);
    move_message(&end, true, end.allocated, SW_ERR_PEER_LOST);
    let_it_resume(&end);
    sw_worker_destroy(end.worker);
}

ALONE_TEST(a_send_whose_worker_died_is_not_read_afterwards)
{
    sw_worker_options_t theirs = *options;
    theirs.placement = SW_WORKER_INLINE;
    end_t end = start_impatient(options, &theirs, receive_too_late);
    move_message(&end, true, end.allocated, SW_OK);
    assert_ok(sw_send(end.queue, end.peer, 1, end.allocated, PAIR_BYTES, 0, 0));
    assert_ok(sw_send(end.queue, end.peer, 2, NULL, 0, 0, 0));
    finish(end.queue);
    kill(worker_pid(end.worker), SIGKILL);
    finish_as(end.queue, SW_ERR_WORKER_LOST, NULL);
    let_it_resume(&end);
    sw_worker_destroy(end.worker);
}

static void send_too_late(end_t *end)
{
    move_message(end, true, end->ordinary, SW_OK);
    memset(end->ordinary, 1, PAIR_BYTES);
    /* A list, which the receiver cannot pull by itself. */
    struct iovec halves[] = {{end->ordinary, PAIR_BYTES / 2}, {end->ordinary, PAIR_BYTES / 2}};
    assert_ok(sw_send(end->queue, end->peer, 1, halves, 2, SW_IOV, 0));
    sw_completion_t done;
    assert_fails(sw_poll(end->queue, &done), SW_ERR_AGAIN, NULL);
    tell(end, 0);
    hear(end);
    finish_as(end->queue, SW_ERR_PEER_LOST, NULL);
}

ALONE_TEST(a_receive_that_timed_out_is_not_written_afterwards)
{
    sw_worker_options_t mine = impatient(options);
    end_t end = start_impatient(&mine, options, send_too_late);
    move_message(&end, false, end.allocated, SW_OK);
    hear(&end);
    move_message(&end, false, end.allocated, SW_ERR_PEER_LOST);
    let_it_resume(&end);
    assert_null(memchr(end.allocated, 1, PAIR_BYTES));
    sw_worker_destroy(end.worker);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(a_stopped_peer_fails_at_the_timeout, PROCESS, SHM),
        ON(a_stopped_peer_fails_at_the_timeout, INLINE, SHM),
        ON(a_stopped_peer_fails_at_the_timeout, THREAD, TCP),
        ON(a_stopped_worker_is_killed_at_the_timeout, PROCESS, SHM),
        ON(shorter_outages_lose_nothing, PROCESS, SHM),
        ON(shorter_outages_lose_nothing, PROCESS, TCP),
        ON(closing_waits_no_longer_than_a_short_timeout, INLINE, TCP),
        ON(a_pause_of_ones_own_does_not_fail_a_close, INLINE, TCP),
        ON(a_transfer_may_take_longer_than_the_timeout, THREAD, TCP),
        ON(a_send_that_timed_out_is_not_read_afterwards, INLINE, SHM),
        ON(a_send_whose_worker_died_is_not_read_afterwards, PROCESS, SHM),
        ON(a_receive_that_timed_out_is_not_written_afterwards, INLINE, SHM),
    };
    return RUN_TESTS(tests);
}
