/* Messages of middle size between inline workers on one host, and how much one call may copy. */
#include "plugins/transfer/transfer.h"
#include "support/pair.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONGEST = SW_MAX_EAGER, SLACK = LONGEST / 16 };

static const size_t lengths[] = {
    2049,   SW_POST_BYTES, SW_POST_BYTES + 1, SW_FRAGMENT_BYTES, SW_FRAGMENT_BYTES + 1, 65536,
    100001, LONGEST};

/* No receive is posted until every send has completed, which a rendezvous would not survive. */
RANKS_TEST(they_complete_unmatched_and_arrive_in_order, 2)
{
    uint8_t *bytes = make_buffer(self, LONGEST + 1, false, 0).bytes + 1;
    for (size_t i = 0; i < sw_count(lengths); i++) {
        fill_pattern(bytes, lengths[i], i);
        assert_ok(sw_send_imm(self->queue, self->other, 7, (uint32_t)i, bytes, lengths[i], 0, 0));
        finish(self->queue);
    }
    barrier(self);
    for (size_t i = 0; i < sw_count(lengths); i++) {
        assert_ok(sw_recv(self->queue, SW_PEER_ANY, 0, 0, bytes, LONGEST, 0, 0));
        sw_completion_t done = finish(self->queue);
        assert_int_equal(done.length, lengths[i]);
        assert_int_equal(done.immediate, i);
        assert_int_equal(done.tag, 7);
        assert_true(has_pattern(bytes, lengths[i], i));
    }
    assert_int_equal(path_bytes(self->worker, "process_vm"), 0);
    barrier(self);
}

/* A helper with a CPU of its own would send the longer ones as a rendezvous. */
static void they_do_so_beside_a_helper_that_sleeps(void **state)
{
    setenv("SIDEWIRE_SPIN_US", "0", 1);
    they_complete_unmatched_and_arrive_in_order(state);
    unsetenv("SIDEWIRE_SPIN_US");
}

static int computed[2]; /* a pipe that keeps the sender out of the library */

static void send_while_computing(rank_t *self)
{
    enum { LENGTH = 4 * SW_FRAGMENT_BYTES };
    uint8_t *bytes = make_buffer(self, LENGTH, true, 0).bytes;
    barrier(self);
    if (self->rank == 0) {
        fill_pattern(bytes, LENGTH, 1);
        assert_ok(sw_send(self->queue, self->other, 0, bytes, LENGTH, 0, 0));
        assert_int_equal(read(computed[0], &(char){0}, 1), 1);
        finish(self->queue);
    } else {
        assert_ok(sw_recv(self->queue, self->other, 0, SW_TAG_EXACT, bytes, LENGTH, 0, 0));
        finish(self->queue);
        assert_int_equal(write(computed[1], "", 1), 1);
        assert_true(has_pattern(bytes, LENGTH, 1));
        assert_int_equal(path_bytes(self->worker, "mapped"), LENGTH);
    }
    barrier(self);
}

static void a_helper_that_spins_lets_the_receiver_pull(void **state)
{
    assert_int_equal(pipe(computed), 0);
    setenv("SIDEWIRE_SPIN_US", "1000", 1);
    run_ranks(2, *state, send_while_computing);
    unsetenv("SIDEWIRE_SPIN_US");
    close(computed[0]);
    close(computed[1]);
}

/* For more than a peer's credit, which has to come back. */
RANKS_TEST(exchanges_go_as_frames_up_to_a_length_and_are_pulled_beyond, 2)
{
    for (int shared = 0; shared < 2; shared++) {
        size_t limit = shared ? 65536 : LONGEST;
        uint8_t *out = make_buffer(self, limit + 1, shared, 0).bytes;
        uint8_t *in = make_buffer(self, limit + 1, shared, 0).bytes;
        uint64_t rounds = SW_CREDIT / limit + 8;
        uint64_t pulled = path_bytes(self->worker, shared ? "mapped" : "process_vm");
        for (uint64_t round = 0; round <= rounds; round++) {
            size_t length = limit + (round == rounds);
            fill_pattern(out, length, round);
            assert_ok(sw_recv(self->queue, self->other, 0, SW_TAG_EXACT, in, length, 0, 0));
            assert_ok(sw_send(self->queue, self->other, 0, out, length, 0, 0));
            finish(self->queue);
            finish(self->queue);
            assert_true(has_pattern(in, length, round));
        }
        pulled = path_bytes(self->worker, shared ? "mapped" : "process_vm") - pulled;
        assert_true(pulled == limit + 1 || (!shared && pulled == 0)); /* the kernel may refuse */
    }
    barrier(self);
}

/* The link holds less than two such messages, so one pass leaves the second unfinished. */
static void send_a_part(end_t *end)
{
    fill_pattern(end->ordinary, LONGEST, 1);
    hear(end);
    assert_ok(sw_send(end->queue, end->peer, 2, end->ordinary, LONGEST, 0, 0));
    finish(end->queue);
    uint64_t before = path_bytes(end->worker, "frames");
    assert_ok(sw_send(end->queue, end->peer, 1, end->ordinary, LONGEST, 0, 0));
    assert_int_equal(path_bytes(end->worker, "frames"), before);
    assert_fails(sw_poll(end->queue, &(sw_completion_t){0}), SW_ERR_AGAIN, NULL);
    assert_in_range(path_bytes(end->worker, "frames") - before, SW_FRAGMENT_BYTES, LONGEST - 1);
    tell(end, 0);
    hear(end);
    finish(end->queue);
    hear(end);
}

static void take_the_part(end_t *end)
{
    tell(end, 0);
    hear(end);
    for (int pass = 0; pass < 100; pass++)
        assert_fails(sw_poll(end->queue, &(sw_completion_t){0}), SW_ERR_AGAIN, NULL);
}

static void post_receive(end_t *end, size_t length)
{
    assert_ok(sw_recv(end->queue, end->peer, 1, SW_TAG_EXACT, end->ordinary, length, 0, 0));
}

ALONE_TEST(a_receive_may_come_in_the_middle_and_be_too_short)
{
    const size_t rooms[] = {LONGEST, LONGEST - 100, 100};
    for (size_t i = 0; i < sw_count(rooms); i++) {
        end_t end = pair_start(options, send_a_part);
        take_the_part(&end);
        post_receive(&end, rooms[i]);
        tell(&end, 0);
        assert_int_equal(finish_as(end.queue, i ? SW_ERR_TRUNCATED : SW_OK, NULL).length, LONGEST);
        assert_true(has_pattern(end.ordinary, rooms[i], 1));
        for (size_t at = rooms[i]; at < LONGEST + SLACK; at++)
            assert_int_equal(end.ordinary[at], 0);
        tell(&end, 0);
        pair_finish(&end, 0);
    }
}

ALONE_TEST(a_probe_that_waits_claims_the_whole)
{
    end_t end = pair_start(options, send_a_part);
    sw_claim_t claim;
    assert_ok(sw_probe(end.queue, end.peer, 1, SW_TAG_EXACT, &claim, 0, 0));
    take_the_part(&end);
    tell(&end, 0);
    assert_int_equal(finish(end.queue).length, LONGEST);
    assert_ok(sw_recv_claimed(end.queue, claim, end.ordinary, LONGEST, 0, 0));
    finish(end.queue);
    assert_true(has_pattern(end.ordinary, LONGEST, 1));
    tell(&end, 0);
    pair_finish(&end, 0);
}

ALONE_TEST(a_sender_that_dies_in_the_middle_fails_the_receive)
{
    for (int early = 0; early < 2; early++) {
        end_t end = pair_start(options, send_a_part);
        if (early)
            post_receive(&end, LONGEST);
        take_the_part(&end);
        kill(end.their_program, SIGKILL);
        if (!early)
            post_receive(&end, LONGEST);
        finish_as(end.queue, SW_ERR_PEER_LOST, NULL);
        pair_finish(&end, 128 + SIGKILL);
    }
}

ALONE_TEST(a_post_leaves_a_long_copy_to_passes_that_each_take_a_turn)
{
    end_t end = pair_start(options, serve_until_closed);
    assert_ok(sw_put(end.queue, end.peer, end.their_allocated, end.ordinary, 8, 0, 0));
    finish(end.queue);
    for (int get = 0; get < 2; get++) {
        uint64_t before = path_bytes(end.worker, "mapped");
        sw_remote_t theirs = end.their_allocated;
        assert_ok(get ? sw_get(end.queue, end.peer, theirs, end.ordinary, PAIR_BYTES, 0, 0)
                      : sw_put(end.queue, end.peer, theirs, end.ordinary, PAIR_BYTES, 0, 0));
        assert_int_equal(path_bytes(end.worker, "mapped"), before);
        assert_fails(sw_poll(end.queue, &(sw_completion_t){0}), SW_ERR_AGAIN, NULL);
        assert_int_equal(path_bytes(end.worker, "mapped") - before, SW_TURN_BYTES);
        finish(end.queue);
    }
    pair_finish(&end, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(they_complete_unmatched_and_arrive_in_order, INLINE, SHM),
        ON(they_do_so_beside_a_helper_that_sleeps, ADAPTIVE, SHM),
        ON(a_helper_that_spins_lets_the_receiver_pull, ADAPTIVE, SHM),
        ON(exchanges_go_as_frames_up_to_a_length_and_are_pulled_beyond, INLINE, SHM),
        ON(a_receive_may_come_in_the_middle_and_be_too_short, INLINE, SHM),
        ON(a_probe_that_waits_claims_the_whole, INLINE, SHM),
        ON(a_sender_that_dies_in_the_middle_fails_the_receive, INLINE, SHM),
        ON(a_post_leaves_a_long_copy_to_passes_that_each_take_a_turn, INLINE, SHM),
    };
    return RUN_TESTS(tests);
}
