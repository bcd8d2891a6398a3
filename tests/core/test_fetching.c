/* Large messages, which a receiver on this host reads from the sender's memory. */
#include "support/pair.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/uio.h>

static const sw_worker_options_t inline_worker = {.size = sizeof inline_worker,
                                                  .placement = SW_WORKER_INLINE};

/* Returns once the offer has left, since the message behind it has. */
static void offer(end_t *end, const void *bytes)
{
    assert_ok(sw_send(end->queue, end->peer, 1, bytes, PAIR_BYTES, 0, 0));
    assert_ok(sw_send(end->queue, end->peer, 2, NULL, 0, 0, 0));
    finish(end->queue);
    tell(end, 0);
}

static void await_offer(end_t *end)
{
    assert_ok(sw_recv(end->queue, end->peer, 2, SW_TAG_EXACT, NULL, 0, 0, 0));
    finish(end->queue);
    hear(end);
}

static void post_receive(end_t *end)
{
    assert_ok(sw_recv(end->queue, end->peer, 1, SW_TAG_EXACT, end->ordinary, PAIR_BYTES, 0, 0));
}

static void offer_and_wait(end_t *end)
{
    fill_pattern(end->ordinary, PAIR_BYTES, 1);
    tell(end, (uintptr_t)end->ordinary);
    offer(end, end->ordinary);
    hear(end);
    finish(end->queue);
}

static void skip_if_unreadable(const end_t *end)
{
    char byte;
    struct iovec here = {&byte, 1};
    struct iovec there = {(void *)(uintptr_t)hear(end), 1};
    if (process_vm_readv(end->their_program, &here, 1, &there, 1, 0) != 1)
        skip_alone("this kernel does not let a program read its child's memory");
}

ALONE_TEST(a_message_arrives_while_its_senders_worker_stands_still)
{
    end_t end = pair_fork(&inline_worker, 0, offer_and_wait);
    pair_connect(&end, options);
    skip_if_unreadable(&end);
    await_offer(&end);
    post_receive(&end);
    finish(end.queue);
    assert_true(has_pattern(end.ordinary, PAIR_BYTES, 1));
    assert_int_equal(path_bytes(end.worker, "process_vm"), PAIR_BYTES);
    tell(&end, 0);
    pair_finish(&end, 0);
}

static void offer_and_reuse(end_t *end, sw_status_t ending)
{
    fill_pattern(end->ordinary, PAIR_BYTES, 1);
    offer(end, end->ordinary);
    hear(end);
    if (ending == SW_ERR_WORKER_LOST)
        kill(worker_pid(end->worker), SIGKILL);
    finish_as(end->queue, ending, NULL);
    fill_pattern(end->ordinary, PAIR_BYTES, 2);
    tell(end, 0);
    hear(end);
}

static void lose_own_worker(end_t *end)
{
    offer_and_reuse(end, SW_ERR_WORKER_LOST);
}

static void give_up_on_the_receiver(end_t *end)
{
    offer_and_reuse(end, SW_ERR_PEER_LOST);
}

/* The receiver is inline, and so hears of nothing until it has posted. */
static void receive_too_late(uint32_t timeout_ms, void (*sender)(end_t *))
{
    sw_worker_options_t theirs = {
        .size = sizeof theirs, .placement = SW_WORKER_PROCESS, .timeout_ms = timeout_ms};
    end_t end = pair_fork(&theirs, 0, sender);
    pair_connect(&end, &inline_worker);
    await_offer(&end);
    tell(&end, 0);
    hear(&end);
    post_receive(&end);
    finish_as(end.queue, SW_ERR_PEER_LOST, NULL);
    tell(&end, 0);
    pair_finish(&end, 0);
}

ALONE_TEST(a_buffer_taken_back_from_a_lost_worker_is_not_delivered)
{
    receive_too_late(0, lose_own_worker);
}

ALONE_TEST(a_buffer_taken_back_from_a_silent_peer_is_not_delivered)
{
    receive_too_late((uint32_t)allowing_for_load(500), give_up_on_the_receiver);
}

static void lose_own_worker_with_a_region(end_t *end)
{
    end->ordinary = end->allocated;
    lose_own_worker(end);
}

static void give_up_with_a_region(end_t *end)
{
    end->ordinary = end->allocated;
    give_up_on_the_receiver(end);
}

/* The receiver stands in the middle of its copy until the sender has used its buffer again. */
static void receive_slowly(uint32_t timeout_ms, void (*sender)(end_t *))
{
    sw_worker_options_t theirs = {
        .size = sizeof theirs, .placement = SW_WORKER_PROCESS, .timeout_ms = timeout_ms};
    end_t end = pair_fork(&theirs, 0, sender);
    pair_connect(&end, &inline_worker);
    await_offer(&end);
    /* In the last turn of the copy, so that no later one finds the offer gone before it starts. */
    size_t tail = PAIR_BYTES / 16;
    stall_at(&end, end.allocated + PAIR_BYTES - tail, tail);
    assert_ok(sw_recv(end.queue, end.peer, 1, SW_TAG_EXACT, end.allocated, PAIR_BYTES, 0, 0));
    finish_as(end.queue, SW_ERR_PEER_LOST, NULL);
    assert_int_equal(path_bytes(end.worker, "mapped"), PAIR_BYTES);
    tell(&end, 0);
    pair_finish(&end, 0);
}

ALONE_TEST(a_region_taken_back_from_a_lost_worker_during_the_copy_is_not_delivered)
{
    receive_slowly(0, lose_own_worker_with_a_region);
}

ALONE_TEST(a_region_taken_back_from_a_silent_peer_during_the_copy_is_not_delivered)
{
    receive_slowly((uint32_t)allowing_for_load(500), give_up_with_a_region);
}

static void offer_a_hole(end_t *end)
{
    uint8_t *bytes = mmap(NULL, PAIR_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(bytes + PAIR_BYTES / 2, PAIR_BYTES / 2, PROT_NONE), 0);
    offer(end, bytes);
    finish_as(end->queue, SW_ERR_RANGE, "not readable memory");
    hear(end);
}

ALONE_TEST(an_unreadable_buffer_fails_at_both_ends)
{
    end_t end = pair_start(options, offer_a_hole);
    await_offer(&end);
    post_receive(&end);
    finish_as(end.queue, SW_ERR_RANGE, "not readable memory");
    tell(&end, 0);
    pair_finish(&end, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(a_message_arrives_while_its_senders_worker_stands_still, PROCESS, SHM),
        ON(a_message_arrives_while_its_senders_worker_stands_still, INLINE, SHM),
        cmocka_unit_test(a_buffer_taken_back_from_a_lost_worker_is_not_delivered),
        cmocka_unit_test(a_buffer_taken_back_from_a_silent_peer_is_not_delivered),
        cmocka_unit_test(a_region_taken_back_from_a_lost_worker_during_the_copy_is_not_delivered),
        cmocka_unit_test(a_region_taken_back_from_a_silent_peer_during_the_copy_is_not_delivered),
        ON(an_unreadable_buffer_fails_at_both_ends, PROCESS, SHM),
    };
    return RUN_TESTS(tests);
}
